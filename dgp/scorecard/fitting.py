"""Fitting a card's levels to all rows. A *level* is a band's points before rounding, on the link's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from dgp.data.losses import Loss, Terms, Tweedie
from dgp.data.rows import Rows
from dgp.data.threads import one_blas_thread
from dgp.scorecard.card import Scorecard
from dgp.scorecard.newton import Block, Solution, solve

START_RIDGE = 1e-3  # only keeps a class without rows finite
_BLOCK_CELLS = 2**18  # so that a block stays in the cache
_TOLERANCE = 0.01  # nats


class Levels(NamedTuple):
    starts: np.ndarray  # (scores,)
    by_test: list[np.ndarray]  # (totals, bands)


@dataclass
class Cells:
    """Rows with their band in each test."""

    bands: list[np.ndarray]
    rows: Rows
    loss: Loss
    nats: float  # that a weight of 1 is worth


@dataclass
class _Blocks:
    """The rows at some levels, made anew for each pass. The features are a constant, and these bands."""

    cells: Cells
    levels: Levels
    features: list[tuple[int, int]]  # a test and one of its bands

    def __iter__(self) -> Iterator[Block]:
        loss, rows = self.cells.loss, self.cells.rows
        size = max(_BLOCK_CELLS // (len(self.features) + 2 * loss.n_scores), 256)
        tables = [np.pad(level, ((0, 0), (0, 1))).astype(np.float32) for level in self.levels.by_test]
        voted = [np.flatnonzero(table.any(axis=1)).tolist() for table in tables]
        for first in range(0, len(rows.truth), size):
            part = rows.take(slice(first, first + size))
            bands = [band[first : first + size] for band in self.cells.bands]
            scores = np.repeat(self.levels.starts.astype(np.float32)[:, None], len(part.truth), axis=1)
            for table, totals, in_test in zip(tables, voted, bands, strict=True):
                for total in totals:
                    scores[total] += table[total].take(in_test)
            features = np.ones((1 + len(self.features), len(part.truth)), np.float32)
            for feature, (test, band) in zip(features[1:], self.features, strict=True):
                feature[:] = bands[test] == band
            weights = (part.weights * self.cells.nats).astype(np.float32)
            yield Block(features, loss.response(part.truth), weights, scores)


@one_blas_thread()
def fit_levels(
    cells: Cells, levels: Levels, ridges: Sequence[np.ndarray], start_ridge: float = START_RIDGE
) -> tuple[Levels, list[np.ndarray]]:
    """The starts fitted, and the levels drawn to the given ones by `ridges`, of which infinity holds one.

    Also returns each free level's curvature: the inverse of its variance, were all others known.
    """
    loss, numbers = cells.loss, dict[tuple[int, int], int]()
    free = [(test, *at) for test, ridge in enumerate(ridges) for at in np.argwhere(ridge < np.inf).tolist()]
    totals = [total for _, total, _ in free]
    voted = [total for level in levels.by_test for total in np.flatnonzero(level.any(axis=1))]
    starts = loss.starts(np.array(totals + voted, int))
    terms = Terms.of(
        starts, totals, [numbers.setdefault((test, band), len(numbers)) for test, _, band in free]
    )
    pulls = np.array([start_ridge] * len(starts) + [ridges[test][total, band] for test, total, band in free])
    blocks = _Blocks(cells, levels, list(numbers))
    found = solve(loss, blocks, terms, pulls, 0 * pulls, _TOLERANCE)
    if isinstance(loss, Tweedie) and loss.power != 1 and free and start_ridge == START_RIDGE:
        found = _balanced(
            found, solve(loss.with_power(1), blocks, terms, 0 * pulls, found.coefficients, None)
        )
    fitted = Levels(levels.starts.astype(float), [level.astype(float) for level in levels.by_test])
    fitted.starts[starts] += found.coefficients[: len(starts)]
    curvatures = [np.zeros(level.shape) for level in levels.by_test]
    for place, (test, total, band) in enumerate(free, len(starts)):
        fitted.by_test[test][total, band] += found.coefficients[place]
        curvatures[test][total, band] = max(found.hessian[place, place] - pulls[place], 1e-6)
    return fitted, curvatures


def _balanced(found: Solution, poisson: Solution) -> Solution:
    """With the least change that makes the predictions add up, which only Poisson's loss does by itself."""
    shortfall, slopes = poisson.descent[0], poisson.hessian[0]
    direction = np.linalg.solve(found.hessian, slopes)
    return found._replace(
        coefficients=found.coefficients
        + direction * np.log1p(shortfall / slopes[0]) * slopes[0] / (slopes @ direction)
    )


def keep_directions(card: Scorecard, levels: Levels, curvatures: Sequence[np.ndarray]) -> None:
    """Pool neighbouring levels that go against their column's direction."""
    directions = dict(card.steering.monotonic)
    for test, level, weights in zip(card.tests, levels.by_test, curvatures, strict=True):
        if direction := directions.get(card.column_of(test).name):
            present = slice(test.question.n_present)
            weights = np.where(weights[0, present] > 0, weights[0, present], 1e12)  # a held level stays
            level[0, present] = isotonic_regression(
                level[0, present], weights=weights, increasing=direction > 0
            ).x
