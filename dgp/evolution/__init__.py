"""The published method as a DEAP toolbox, and the loop that runs any toolbox."""
