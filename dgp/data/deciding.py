"""Setting a model's decision: from costs, from a wanted recall, or by hand."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from dgp.data.target import Classes, Decision, find_class

MOST_ODDS = 30.0  # the log of the largest ratio of weights


def by_costs(classes: Sequence[Any], costs: Any) -> Decision:
    """From the cost of missing a row of each class. One that is not named costs 1."""
    weights = [1.0] * len(classes)
    if not isinstance(costs, Mapping):
        raise ValueError(f"costs must be a dict from label to the cost of missing such a row; got {costs!r}.")
    for label, cost in costs.items():
        if not isinstance(cost, Real) or not 0 < float(cost) < math.inf:
            raise ValueError(f"costs must be positive numbers, but that of {label!r} is {cost!r}.")
        weights[find_class(classes, label, "costs")] = float(cost)
    if math.log(max(weights)) - math.log(min(weights)) > MOST_ODDS:
        raise ValueError("costs differ so much that one class would always be predicted.")
    return Decision(tuple(weights), "costs")


def wanted_recall(classes: Sequence[Any], recall: Any) -> tuple[int, float]:
    """The class and the share of a setting such as {"present": 0.9}."""
    if isinstance(recall, Mapping) and len(recall) == 1:
        ((label, share),) = recall.items()
        if isinstance(share, Real) and 0 < float(share) <= 1:
            return find_class(classes, label, "recall"), float(share)
    raise ValueError(
        f"recall must be one label with a share above 0 and up to 1, as {{'ill': 0.9}}; got {recall!r}."
    )


def by_recall(
    wanted: tuple[int, float], chances: np.ndarray, weights: np.ndarray | None, is_held_out: bool
) -> Decision:
    """From the probabilities (rows, classes) of rows of the wanted class.

    As in conformal prediction, the share is of one more row than there are, so a new row is found that often.
    """
    (label, share), n_rows = wanted, len(chances)
    if not n_rows:
        raise ValueError("recall cannot be set: no row is of that class.")
    odds = np.log(np.maximum(chances, 1e-300))
    leads = odds[:, label] - np.delete(odds, label, axis=1).max(axis=1)
    share_needed = min(1, share * (n_rows + 1) / n_rows)
    shortfall = np.quantile(-leads, share_needed, method="inverted_cdf", weights=weights)
    weight = math.exp(np.clip(shortfall + 1e-6, -MOST_ODDS, MOST_ODDS))
    factors = tuple(weight if other == label else 1.0 for other in range(chances.shape[1]))
    return Decision(factors, "held-out recall" if is_held_out else "recall", wanted)


def by_cutoff(target: Classes, total: Any) -> Decision:
    """From the least total that predicts the class which the points are for."""
    if len(target.labels) != 2 or not target.ranks:
        raise ValueError("cutoff needs two classes and one total; give costs instead.")
    if not isinstance(total, Integral):
        raise ValueError(f"cutoff must be a whole number of points; got {total!r}.")
    counted, other = target.counted, 1 - target.counted
    odds = target.scale * (int(total) - 0.5) + target.offsets[counted] - target.offsets[other]
    if abs(odds) > MOST_ODDS:
        raise ValueError(f"A cutoff of {total} lies far outside this model's totals.")
    return Decision(tuple(math.exp(odds) if label == other else 1.0 for label in range(2)), "hand")
