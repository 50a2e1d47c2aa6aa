"""The scale that turns points into probabilities."""

import numpy as np

from dgp.data.numerals import significant
from dgp.data.target import MAX_SCALE, MIN_SCALE


def fit_scale(scores: np.ndarray, targets: np.ndarray) -> float:
    """The scale of least log loss, for `scores` and weighted class shares `targets`, both (classes, rows)."""
    scores = scores - scores.max(axis=0)
    weights, wanted = targets.sum(axis=0), (targets * scores).sum()
    low, high = MIN_SCALE, MAX_SCALE
    for _ in range(14):  # the loss is convex, and its slope is the expected score less the wanted one
        scale = (low * high) ** 0.5
        odds = np.exp(scale * scores)
        expected = weights @ ((odds * scores).sum(axis=0) / odds.sum(axis=0))
        low, high = (scale, high) if expected < wanted else (low, scale)
    return significant((low * high) ** 0.5, 3)
