"""The method of Mabu, Obayashi and Kuremoto: its genome, operators, fitness and toolbox."""
