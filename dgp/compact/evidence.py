"""How many observations a table is worth, when its weights, copies or groups may overstate that."""

from dataclasses import replace

import numpy as np

from dgp.compact.objective import Objective
from dgp.compact.search import LocalSearch
from dgp.data.training import FEW_CLUSTERS, Training

_MANY_CLUSTERS = 100  # so many counts share no factor by chance
_NEGLIGIBLE = 1.2


def design_effect(training: Training, objective: Objective, rng: np.random.Generator) -> float:
    """By what factor the objective's weights overstate the evidence of its real rows.

    A *cluster* is the rows with equal codes, or those of one group, such as a customer. Independent rows'
    residuals partly cancel within a cluster, while those of copies, or of one heavy row, add up. This is the
    sandwich estimate of that ratio, under a model that is large enough for real effects and too small to
    learn the clusters by heart.
    """
    if training.groups is None:
        return _clusters_effect(training, objective, 1.0, rng)
    ungrouped = replace(training, groups=None)
    of_copies = _clusters_effect(ungrouped, objective, 1.0, rng)
    if training.clusters.max() == ungrouped.clusters.max():
        return of_copies
    likeness = _likeness(training, objective.loss.targets.sum(axis=0).astype(float))
    return max(of_copies, _clusters_effect(training, objective, likeness, rng))


def _clusters_effect(
    training: Training, objective: Objective, likeness: float, rng: np.random.Generator
) -> float:
    n_clusters = int(training.clusters.max()) + 1
    if n_clusters <= FEW_CLUSTERS:
        return 1.0
    pairs = np.unique(training.clusters * len(training.classes) + training.labels)
    n_mixed = int(np.count_nonzero(np.bincount(pairs // len(training.classes)) > 1))
    most_lines = int(np.clip(max(n_clusters // 16, n_mixed // 3), 3, 16))
    least = float(np.gcd.reduce(training.copies)) if n_clusters >= _MANY_CLUSTERS else 1.0
    weights = objective.loss.targets.sum(axis=0).astype(float)
    most, fit = max(least, _unnatural_copies(training, weights)), objective.fit({})
    for max_tests in (most_lines // 3, most_lines, None):
        apart, together = objective.loss.squared_residuals(training.clusters, fit.votes)
        effect = min(most, 1 + likeness * (float(together / max(apart, 1)) - 1))
        if effect < _NEGLIGIBLE * least:
            return least
        if max_tests:
            fit = LocalSearch(objective, fit.structure, max_tests, rng).run()
    return effect


def _likeness(training: Training, weights: np.ndarray) -> float:
    """The columns' mean correlation between two rows of a cluster, as in Moulton's factor.

    A hospital's patients may share its death rate, and yet each tell as much about age as a stranger does.
    """
    pairs = (np.bincount(training.clusters, weights) ** 2).sum() - weights.sum()
    correlations = []
    for codes in training.codes:
        centred = codes - np.average(codes, weights=weights)
        if (squares := weights @ centred**2) > 1e-9:
            products = (np.bincount(training.clusters, weights * centred) ** 2).sum() - squares
            correlations.append(products / max(pairs, 1e-9) / (squares / weights.sum()))
    return round(float(np.clip(np.mean(correlations or [1]), 0, 1)), 6)


def _unnatural_copies(training: Training, weights: np.ndarray) -> float:
    """How many more equals a row has than independent columns would give it. Few yes/no columns give many."""
    total = weights.sum()
    chance_of_equals = np.prod(
        [((np.bincount(codes, weights) / total) ** 2).sum() for codes in training.codes]
    )
    return float((np.bincount(training.clusters, weights) ** 2).sum() / total - total * chance_of_equals)
