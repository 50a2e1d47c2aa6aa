"""The Structural Evaluation Index and its report on leaves."""
