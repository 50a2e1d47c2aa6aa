"""The frozen graph: what it predicts, how it reads, and its file."""
