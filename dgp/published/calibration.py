"""The scale that turns points into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from dgp.data.numerals import significant
from dgp.data.target import MAX_SCALE, MIN_SCALE


def fit_scale(scores: np.ndarray, targets: np.ndarray) -> float:
    """The scale of least log loss, for `scores` and weighted class shares `targets`, both (classes, rows)."""
    scores = scores - scores.max(axis=0)
    weights, wanted = targets.sum(axis=0), (targets * scores).sum()

    def log_loss(log_scale: float) -> float:
        scale = np.exp(log_scale)
        return weights @ np.log(np.exp(scale * scores).sum(axis=0)) - scale * wanted

    best = minimize_scalar(log_loss, bounds=np.log([MIN_SCALE, MAX_SCALE]), options={"xatol": 1e-4})
    return significant(np.exp(best.x), 3)
