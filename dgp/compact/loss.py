"""The loss that votes are fitted to, with the slopes and curvatures that the search asks of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array

from dgp.compact.kernels.lanes import LANES, new_floats
from dgp.compact.kernels.newton import fill_cells, find_cells, fit_votes
from dgp.compact.kernels.scan import fill_vectors
from dgp.data.numerals import significant

RIDGE = 0.05  # on the square of the most that a line can add
_START_RIDGE = 1e-4  # only keeps a class without rows finite
_FEW_CLASSES = 8
_LEAST_SUPPORT, _PINNED = (5, 20), 1e9  # rows, and the ridge of a line with fewer
_ROUNDING = 2e-6  # of float32 sums, which must not make lines that say the same look independent
_WILD = 4.0  # times the noise


class Votes(NamedTuple):
    """A fit. Feature 0 is the start, and feature i + 1 counts the steps of line i.

    Rows are merged into cells, and of many classes those without a vote into one group.
    """

    loss: float
    values: np.ndarray  # (features, classes) log odds for each step
    places: np.ndarray  # (fitted values, 2) their features and groups
    factor: np.ndarray  # the lower Cholesky factor of their Hessian
    groups: np.ndarray  # (classes,)
    members: np.ndarray  # (groups,) a class of each
    cells: np.ndarray  # (rows,)
    features: np.ndarray  # (features, cells)
    targets: np.ndarray  # (groups, cells)
    shares: np.ndarray  # (groups, cells)
    sizes: np.ndarray  # (cells,)


class Loss(ABC):
    """A loss, in nats, of rows with weighted class shares `targets` (classes, rows)."""

    def __init__(self, targets: csr_array) -> None:
        self.targets = targets.astype(np.float32)
        self.n_classes, self.n_rows = targets.shape
        self.class_weights = np.maximum(targets.sum(axis=1), 1e-9)
        self.weight = float(self.class_weights.sum())
        self._row_sizes = self.targets.sum(axis=0)
        self._starts, self._rows = targets.indptr.astype(np.int64), targets.indices.astype(np.uint32)

    @abstractmethod
    def fit(
        self, steps: np.ndarray, voted: Sequence[tuple[int, ...]], start: np.ndarray | None = None
    ) -> Votes:
        """The best votes of lines that count `steps` (lines, rows) for the classes `voted`."""

    @abstractmethod
    def _curvatures(self, shares: np.ndarray) -> np.ndarray:
        """The loss's second derivative at these predictions."""

    @abstractmethod
    def squared_residuals(self, clusters: np.ndarray, votes: Votes) -> tuple[float, float]:
        """The sum of the rows' squared residuals; and the same once those of each cluster are added up."""

    def _restrain(self, row_targets: np.ndarray, votes: Votes) -> None:  # noqa: B027
        """Keep wild rows from leading a scan astray. A class's residual is never wild."""

    def _merge(self, steps: np.ndarray, groups: np.ndarray, n_groups: int) -> tuple[np.ndarray, ...]:
        cells, firsts = np.empty((2, self.n_rows), np.uint32)
        slots = np.zeros(2 << self.n_rows.bit_length(), np.uint32)
        n_cells = find_cells(steps, np.zeros(self.n_rows, np.uint64), slots, cells, firsts)
        padded = -(-n_cells // (2 * LANES)) * 2 * LANES
        features, targets = new_floats(1 + len(steps), padded), new_floats(n_groups, padded)
        fill_cells(
            steps,
            cells,
            firsts[:n_cells],
            self._starts,
            self._rows,
            self.targets.data,
            groups,
            features,
            targets,
        )
        return cells, features, targets

    def row_vectors(self, votes: Votes, voters: np.ndarray) -> np.ndarray:
        """Each row's slopes and curvatures for these classes, as `dgp.compact.kernels.scan` takes them."""
        groups, totals = votes.groups[voters], np.bincount(votes.groups, self.class_weights)
        shares = (
            votes.shares[groups] * (self.class_weights[voters] / totals[groups]).astype(np.float32)[:, None]
        )
        curvatures = self._curvatures(shares)
        rates = np.vstack([-shares, curvatures, curvatures.mean(axis=0)])
        row_targets, residuals = np.zeros((len(voters), self.n_rows), np.float32), -shares * votes.sizes
        for place, label in enumerate(voters.tolist()):
            entries = slice(self._starts[label], self._starts[label + 1])
            row_targets[place, self.targets.indices[entries]] = self.targets.data[entries]
            is_alone = totals[groups[place]] == self.class_weights[label]
            residuals[place] += (
                votes.targets[groups[place]]
                if is_alone
                else np.bincount(votes.cells, row_targets[place], len(votes.sizes))
            )
        self._restrain(row_targets, votes)
        width = -(-(len(rates) + len(votes.features)) // LANES) * LANES
        by_cell, vectors = new_floats(len(votes.sizes), width), new_floats(self.n_rows, width)
        features, room = votes.features.copy(), np.empty_like(votes.features)
        fill_vectors(
            features,
            residuals,
            rates,
            votes.sizes,
            votes.cells,
            self._row_sizes,
            row_targets,
            room,
            by_cell,
            vectors,
        )
        return vectors


class LogLoss(Loss):
    """For classes."""

    def fit(
        self, steps: np.ndarray, voted: Sequence[tuple[int, ...]], start: np.ndarray | None = None
    ) -> Votes:
        groups = self._groups(voted)
        totals = np.bincount(groups, self.class_weights)
        within = np.log(self.class_weights / totals[groups])  # a class's share of its group is fixed
        members = np.empty(len(totals), np.intp)
        members[groups] = np.arange(self.n_classes)
        cells, features, targets = self._merge(steps, groups, len(totals))

        group_of = groups.tolist()
        wanted = [(group, 0) for group in range(1, len(totals))]
        wanted += [(group_of[label], line) for line, labels in enumerate(voted, 1) for label in labels]
        places = np.array(sorted(wanted), np.intp).reshape(-1, 2)[:, ::-1].copy()
        fitted = places[:, 0], members[places[:, 1]]
        values = np.zeros((len(features), self.n_classes))
        values[0] = np.log(self.class_weights)
        values = values if start is None else start.copy()
        values[0] -= within
        values[0] -= values[0, members[0]]
        ridges = RIDGE * features.max(axis=1).astype(float) ** 2
        ridges[0] = _START_RIDGE

        votes, factor = values[fitted], np.zeros((len(places), len(places)))
        shares, room = new_floats(*targets.shape), new_floats(3, targets.shape[1])
        loss = fit_votes(
            features, targets, places, ridges[fitted[0]], votes, shares, factor, votes.copy(), room
        )
        values[:] = 0
        values[fitted] = votes
        values[0] = values[0, members[groups]] + within
        loss -= self.class_weights @ within
        return Votes(
            float(loss), values, places, factor, groups, members, cells, features, targets, shares, room[2]
        )

    def _groups(self, voted: Sequence[tuple[int, ...]]) -> np.ndarray:
        if self.n_classes <= _FEW_CLASSES:
            return np.arange(self.n_classes)
        has_votes = np.zeros(self.n_classes, bool)
        has_votes[[label for labels in voted for label in labels]] = True
        return has_votes.cumsum() * has_votes - has_votes.all()

    def _curvatures(self, shares: np.ndarray) -> np.ndarray:
        return shares * (1 - shares) + np.float32(1e-6)

    def squared_residuals(self, clusters: np.ndarray, votes: Votes) -> tuple[float, float]:
        """Each row has one class, so `targets` has one entry a row, in the rows' order."""
        labels = np.repeat(votes.groups, np.diff(self.targets.indptr))
        weights, apart, together = self.targets.data.astype(float), 0.0, 0.0
        for label, shares in enumerate(votes.shares):
            residuals = (labels == label) - shares[votes.cells].astype(float)
            apart += weights @ residuals**2
            together += (np.bincount(clusters, weights * residuals) ** 2).sum()
        return apart, together


class SquaredLoss(Loss):
    """For a numeric target: half the squared error, in units of `spread` about the `centre`.

    The target stands in the place of a second class's share, and votes for that class add to the prediction.
    `scatter` is the weighted squares that merging rows has hidden.
    """

    def __init__(self, amounts: np.ndarray, weights: np.ndarray, scatter: float, spread: float) -> None:
        self.centre, self.spread = float(np.average(amounts, weights=weights)), spread
        self._amounts, self._weights = ((amounts - self.centre) / spread).round(5), weights
        super().__init__(csr_array(np.array([1 - self._amounts, self._amounts]) * weights))
        self._scatter = scatter / spread**2
        self.least_support = min(np.clip(self.weight / 100, *_LEAST_SUPPORT), self.weight / 8)

    def by_step(self, steps: np.ndarray, asked: np.ndarray | slice) -> np.ndarray:
        """The weight of the asked rows on each step of a line."""
        return np.bincount(steps[asked], self._weights[asked], 1)

    def fit(
        self, steps: np.ndarray, voted: Sequence[tuple[int, ...]], start: np.ndarray | None = None
    ) -> Votes:
        both = np.arange(2)
        cells, features, targets = self._merge(steps, both, 2)
        sizes = targets.sum(axis=0)
        ridges = np.append(_START_RIDGE, RIDGE / 10 * features[1:].max(axis=1) ** 2 + _START_RIDGE)
        # A line must rest on several rows, or it would only be there to excuse a wild one.
        ridges[1:] += _PINNED * (np.minimum(features[1:], 1) @ sizes < self.least_support)
        hessian = (features * sizes) @ features.T
        hessian = hessian + np.diag(ridges + _ROUNDING * hessian.diagonal())
        votes = np.linalg.solve(hessian, features @ targets[1])
        predictions = votes.astype(np.float32) @ features
        squares = (
            self._weights @ (self._amounts - predictions[cells]) ** 2 + self._scatter + ridges @ votes**2
        )
        places = np.column_stack([np.arange(len(votes)), np.ones(len(votes), np.intp)])
        values, shares = np.outer(votes, both), np.outer(both, predictions).astype(np.float32)
        factor = np.linalg.cholesky(hessian)
        return Votes(
            round(squares / 2, 3), values, places, factor, both, both, cells, features, targets, shares, sizes
        )

    def _curvatures(self, shares: np.ndarray) -> np.ndarray:
        return np.ones_like(shares)

    def _restrain(self, row_targets: np.ndarray, votes: Votes) -> None:
        residuals = self._amounts - votes.shares[1, votes.cells]
        row_targets -= self._weights * (residuals - residuals.clip(-_WILD, _WILD))

    def squared_residuals(self, clusters: np.ndarray, votes: Votes) -> tuple[float, float]:
        residuals = self._amounts - votes.shares[1, votes.cells]
        return self._weights @ residuals**2 + self._scatter, (
            np.bincount(clusters, self._weights * residuals) ** 2
        ).sum()

    def typical_error(self, votes: Votes) -> float:
        """The root of a fit's mean squared error, in the target's units."""
        return self.spread * (2 * votes.loss / self.weight) ** 0.5


def make_loss(
    labels: np.ndarray, n_classes: int, weights: np.ndarray, amounts: np.ndarray | None, scatter: float = 0
) -> Loss:
    """The loss of real rows. A numeric target's is in units of its standard deviation."""
    if amounts is None:
        return LogLoss(csr_array((weights, (labels, np.arange(len(labels)))), (n_classes, len(labels))))
    squares = weights @ (amounts - np.average(amounts, weights=weights)) ** 2 + scatter
    spread = (
        (squares / weights.sum()) ** 0.5 if np.ptp(amounts) or scatter else np.abs(amounts[0]) / 1000 or 1
    )
    return SquaredLoss(amounts, weights, scatter, significant(spread, 3))


def drop_losses(votes: Votes) -> np.ndarray:
    """About what the loss would rise by without each fitted value, the others being refitted: Wald's test."""
    losses = np.zeros_like(votes.values)
    if not len(votes.places):  # LAPACK would print a complaint
        return losses
    inverse = dtrtri(votes.factor, lower=1)[0]
    fitted = votes.places[:, 0], votes.members[votes.places[:, 1]]
    losses[fitted] = votes.values[fitted] ** 2 / (2 * (inverse**2).sum(axis=0))
    return losses


def add_gains(votes: Votes) -> np.ndarray:
    """About what the loss would fall by with a further vote, as (features, classes): the score test."""
    slopes = np.einsum("fc,gc->fg", votes.features, votes.targets - votes.shares * votes.sizes)
    curvatures = votes.shares * (1 - votes.shares) * votes.sizes
    means, squares = (
        np.einsum("fc,gc->fg", power, curvatures) for power in (votes.features, votes.features**2)
    )
    gains = slopes**2 / (2 * (np.abs(squares - means**2 / (means[0] + 1e-9)) + RIDGE))
    return gains[:, votes.groups] * (np.bincount(votes.groups) == 1)[votes.groups]
