"""The compact graph's teacher, operators, fitness and toolbox."""
