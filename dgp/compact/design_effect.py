"""How many nats a loss is worth, when scatter, weights, copies or groups overstate or understate that."""

from collections.abc import Callable

import numpy as np

from dgp.compact.objective import Fit, Objective
from dgp.compact.sample import Coded
from dgp.data.training import signatures

_FEW_CLUSTERS = 8  # so few cannot show how alike their rows are
_MANY_CLUSTERS = 100  # so many counts share no factor by chance
_CLUSTERS_A_CUT = 8  # with fewer, the cuts may have learned them by heart
_NEGLIGIBLE = 1.2
_LEAST_NOISE = 1e-4  # of a number's variance


def find_clusters(sample: Coded, by_group: bool = True) -> np.ndarray:
    """A number for each row, which those share that differ only in their target, or are of one group."""
    patterns = np.unique(signatures(sample.codes), return_inverse=True)[1]
    if sample.groups is None or not by_group:
        return patterns
    owners = -1 - np.arange(patterns.max() + 1)  # each its own, unless its group is known
    np.maximum.at(owners, patterns[sample.groups >= 0], sample.groups[sample.groups >= 0])
    distinct, numbers = np.unique(owners, return_inverse=True)
    return numbers[patterns] if len(distinct) > _FEW_CLUSTERS else patterns


def dispersion(sample: Coded, objective: Objective, fit: Fit) -> float:
    """The sandwich estimate for independent rows: how much more the residuals vary than the loss supposes."""
    weights, at = sample.rows.weights, fit.solution.slopes
    squares = ((at.residuals / objective.weights) ** 2).sum(axis=0) + 1e-30
    of_weights = (weights**2 / sample.rows.copies) @ squares / (weights @ squares)
    if not objective.loss.has_free_dispersion:
        return float(of_weights)
    variance = float(np.cov(objective.response[0], aweights=weights, ddof=0))
    noise = weights @ squares / (weights @ (at.curvatures[0] / objective.weights))
    return float(of_weights * max(noise, _LEAST_NOISE * min(variance, 1), 1e-12))


def design_effect(sample: Coded, objective: Objective, search: Callable[[int], Fit]) -> float:
    """By what factor copied rows, large weights and groups overstate the evidence.

    Independent rows' residuals partly cancel within a cluster, while those of copies, or of one heavy row,
    add up. That ratio is taken under a model that is large enough for real effects, and too small to learn
    the clusters by heart. `search` fits one with at most so many tests.
    """
    patterns, groups = find_clusters(sample, by_group=False), find_clusters(sample)
    of_copies = _clusters_effect(sample, patterns, objective, search, 1.0)
    if groups.max() == patterns.max():
        return of_copies
    return max(of_copies, _clusters_effect(sample, groups, objective, search, _likeness(sample, groups)))


def _clusters_effect(
    sample: Coded, clusters: np.ndarray, objective: Objective, search: Callable[[int], Fit], likeness: float
) -> float:
    n_clusters, copies = int(clusters.max()) + 1, sample.rows.copies
    if n_clusters <= _FEW_CLUSTERS:
        return 1.0
    least = float(np.gcd.reduce(copies)) if n_clusters >= _MANY_CLUSTERS else 1.0
    most = max(least, _unnatural_copies(sample, clusters))
    lows, highs = np.full(n_clusters, np.inf), np.full(n_clusters, -np.inf)
    np.minimum.at(lows, clusters, sample.rows.truth.astype(float))
    np.maximum.at(highs, clusters, sample.rows.truth.astype(float))
    most_tests = min(max(n_clusters // 32, int(np.count_nonzero(lows < highs)) // 6, 3), 12)
    for max_tests in (0, most_tests // 3, most_tests):
        if most < _NEGLIGIBLE * least:
            return least
        residuals = (fit := search(max_tests)).solution.slopes.residuals.astype(float)
        together = sum((np.bincount(clusters, residual) ** 2).sum() for residual in residuals)
        # An exact fit leaves nothing to add up, but shows a real rule only if it has few cuts.
        is_small = sum(len(split.cuts) for split in fit.structure) * _CLUSTERS_A_CUT <= n_clusters
        apart = max((residuals**2 / copies).sum(), 1 if is_small else 1e-300)
        most = min(most, 1 + likeness * (together / apart - 1))
    return max(most, least)


def _likeness(sample: Coded, clusters: np.ndarray) -> float:
    """The columns' usual correlation between two rows of a cluster, as in Moulton's factor.

    A hospital's patients may share its death rate, and yet each tell as much about age as a stranger does.
    """
    copies, correlations = sample.rows.copies.astype(float), []
    pairs = (np.bincount(clusters, copies) ** 2).sum() - copies.sum()
    for codes in sample.codes:
        centred = codes - np.average(codes, weights=copies)
        if (squares := copies @ centred**2) > 1e-9:
            products = (np.bincount(clusters, copies * centred) ** 2).sum() - squares
            correlations.append(products / max(pairs, 1e-9) / (squares / copies.sum()))
    return round(float(np.clip(max(np.mean(correlations or [1]), np.median(correlations or [1])), 0, 1)), 6)


def _unnatural_copies(sample: Coded, clusters: np.ndarray) -> float:
    """How many more equals a row has than independent columns would give it. Few yes/no columns give many."""
    copies = sample.rows.copies.astype(float)
    total = copies.sum()
    chance_of_equals = np.prod([((np.bincount(codes, copies) / total) ** 2).sum() for codes in sample.codes])
    return float((np.bincount(clusters, copies) ** 2).sum() / total - total * chance_of_equals)
