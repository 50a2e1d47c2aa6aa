"""The engine that both methods share: individuals, selection, the loop, checkpoints and islands."""
