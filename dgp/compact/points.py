"""Turning fitted votes into a few whole points."""

import numpy as np

from dgp.kernels.votes import Fit

_MOST_POINTS = (5, 9, 15, 25, 50)
_TOLERANCE = 0.005  # the share by which rounding may raise the loss
_CLUTTER = 1e-4  # the share of the loss that a vote must save, or be 0


def whole_points(fit: Fit, ridge: float) -> tuple[np.ndarray, float]:
    """The smallest points (classes, features) that keep the loss, and one point's worth in log odds."""
    members, weights = fit.members.astype(float), fit.targets.sum(axis=0, dtype=float)
    n_classes, n_features = fit.votes.shape
    votes = fit.votes
    if n_classes > 2:  # adding a number to every class changes nothing, so let the middle class have none
        votes = votes - np.sort(votes, axis=0)[(n_classes - 1) // 2]

    def log_shares(votes: np.ndarray) -> np.ndarray:
        scores = votes @ members
        scores -= scores.max(axis=0)
        return scores - np.log(np.exp(scores).sum(axis=0))

    shares, least = np.exp(exact := log_shares(votes)), -(fit.targets * exact).sum()
    order = np.argsort(members @ weights, kind="stable")  # broad votes come last, to make up for the others
    curvature = [(members[order] * (weights * p * (1 - p))) @ members[order].T for p in shares]
    spread = np.linalg.cholesky(np.linalg.inv(np.add(curvature, ridge * np.eye(n_features))))
    for most in _MOST_POINTS:
        unit = max(np.abs(votes[:, 1:] if n_features > 1 else votes).max(), 0.01) / most
        points, left = np.zeros(votes.shape, int), votes[:, order] / unit
        for step, feature in enumerate(order):
            needed = (left[:, step] * unit / spread[:, step, step]) ** 2 / 2 > _CLUTTER * least / most * 5
            points[:, feature] = np.where(needed, left[:, step].round(), 0)
            left -= ((left[:, step] - points[:, feature]) / spread[:, step, step])[:, None] * spread[
                :, :, step
            ]
        if -(fit.targets * log_shares(points * unit)).sum() <= (1 + _TOLERANCE) * least:
            break
    return points, unit
