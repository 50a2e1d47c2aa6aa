"""A graph as source text in other languages."""
