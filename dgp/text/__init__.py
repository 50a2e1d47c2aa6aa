"""A model in words: its printout, and how one row gets its prediction."""
