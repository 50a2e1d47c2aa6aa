"""The frozen scorecard: how it scores and prints, its reasons, and fitting and editing its points."""
