"""Turning fitted votes into small whole points, and those into true probabilities."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from dgp.compact.loss import Votes
from dgp.compact.objective import MAX_VOTES
from dgp.graph.nodes import MAX_SCALE, MIN_SCALE

_MOST_POINTS = np.unique(np.geomspace(1, 60, 24).round(1))  # of the largest vote
_TOLERANCE = 0.01  # rounding may cost this share of the loss, or of what the lines gain if that is less
_LEAST_TOLERANCE = 0.3  # nats


def whole_points(
    votes: Votes,
    needed: np.ndarray,
    ignorance: float,
    units: np.ndarray | None = None,
    share: float = _TOLERANCE,
) -> tuple[np.ndarray, float]:
    """The smallest points (lines, classes) that keep the loss, and one point's worth in log odds.

    `ignorance` is the loss of no lines. Each `needed` line keeps a vote, if any size of point lets it.
    `units` are the only sizes to try, from the largest.

    This is Babai's nearest-plane rounding:
    after each vote is rounded, those still to come move to make up for it, and the starts come last.
    """
    lines, labels = votes.places[:, 0], votes.members[votes.places[:, 1]]
    points = np.zeros((len(_MOST_POINTS if units is None else units), *votes.values.shape), int)
    if not lines.any():
        return points[0, 1:], 1.0 if units is None else float(units[-1])
    hessian, exact = votes.factor @ votes.factor.T, votes.values[lines, labels]
    order = np.lexsort((-hessian.diagonal().round(6), lines == 0))
    covariance_root = np.linalg.cholesky(np.linalg.inv(hessian[np.ix_(order, order)]))
    if units is None:
        units = np.clip(np.abs(exact[lines > 0]).max() / _MOST_POINTS, MIN_SCALE, MAX_SCALE)
    moved, added_loss = np.outer(1 / units, exact[order]), np.zeros(len(units))
    for step, vote in enumerate(order[: np.count_nonzero(lines)]):
        points[:, lines[vote], labels[vote]] = rounded = moved[:, step].round()
        error = (moved[:, step] - rounded) / covariance_root[step, step]
        moved -= np.outer(error, covariance_root[:, step])
        added_loss += (error * units) ** 2 / 2
    n_lost = np.count_nonzero(~points[:, 1:][:, needed].any(axis=2), axis=1)
    n_votes = min(votes.values.shape[1] - 1, MAX_VOTES)  # more numbers to a line must be smaller to be read
    tolerance = share * min(ignorance - votes.loss, n_votes * votes.loss)
    excess = np.maximum(added_loss, max(tolerance, _LEAST_TOLERANCE))
    chosen = np.lexsort((excess, n_lost))[0]
    return points[chosen, 1:], float(units[chosen])


def fit_starts(odds: np.ndarray, weights: np.ndarray, wanted: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each class's start, in log odds, at which its mean probability is its share of the rows.

    `odds` is (classes, rows). Each round is Newton's step for each class alone, damped as they move together.
    """
    wanted = np.maximum(wanted, 1e-9 * weights.sum())
    for _ in range(100):
        shares = softmax(odds + starts[:, None], axis=0)
        predicted, curvature = shares @ weights + 1e-300, (shares * (1 - shares)) @ weights + 1e-300
        if np.abs(np.log(wanted / predicted)).max() < 1e-3:
            break
        starts = starts + np.clip(np.log(wanted / predicted) * predicted / curvature / 2, -1, 1)
    return starts
