"""How many observations a table is worth, when its weights or repeated rows may overstate that."""

import numpy as np

from dgp.compact.objective import Objective
from dgp.compact.search import LocalSearch
from dgp.data.training import Training

_FEW_PATTERNS = 8  # so few cannot tell a weight from a count
_MANY_PATTERNS = 100  # so many counts share no factor by chance
_NEGLIGIBLE = 1.2


def design_effect(training: Training, objective: Objective, rng: np.random.Generator) -> float:
    """By what factor the objective's weights overstate the evidence of its real rows.

    A *pattern* is a set of rows with equal codes. Independent rows' residuals partly cancel within a pattern,
    while those of copies, or of one heavy row, add up. This is the sandwich estimate of that ratio, under a
    model that is large enough for real effects and too small to learn the patterns by heart.
    """
    n_patterns = int(training.patterns.max()) + 1
    if n_patterns <= _FEW_PATTERNS:
        return 1.0
    n_mixed = int(np.count_nonzero(np.bincount(training.patterns) > 1))
    most_lines = int(np.clip(max(n_patterns // 16, n_mixed // 3), 3, 16))
    least = float(np.gcd.reduce(training.copies)) if n_patterns >= _MANY_PATTERNS else 1.0
    most, fit = max(least, _unnatural_copies(training, objective.loss.targets.sum(axis=0))), objective.fit({})
    for max_tests in (most_lines // 3, most_lines, None):
        apart, together = objective.loss.squared_residuals(training.patterns, fit.votes)
        effect = min(most, float(together / max(apart, 1)))
        if effect < _NEGLIGIBLE * least:
            return least
        if max_tests:
            fit = LocalSearch(objective, fit.structure, max_tests, rng).run()
    return effect


def _unnatural_copies(training: Training, weights: np.ndarray) -> float:
    """How many more equals a row has than independent columns would give it. Few yes/no columns give many."""
    weights = weights.astype(float)
    total = weights.sum()
    chance_of_equals = np.prod(
        [((np.bincount(codes, weights) / total) ** 2).sum() for codes in training.codes]
    )
    return float((np.bincount(training.patterns, weights) ** 2).sum() / total - total * chance_of_equals)
