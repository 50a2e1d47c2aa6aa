"""Fitting a card's levels to all rows. A *level* is a band's points before rounding, on the link's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from dgp.data.losses import Loss, Tweedie
from dgp.data.rows import Rows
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
    truth: np.ndarray
    weights: np.ndarray  # in nats
    loss: Loss

    @classmethod
    def of(cls, bands: Sequence[np.ndarray], rows: Rows, loss: Loss, nats: float) -> Cells:
        return cls(list(bands), rows.truth, (rows.weights * nats).astype(np.float32), loss)

    def blocks(self, levels: Levels, free: Sequence[tuple[int, int, int]], n_starts: int) -> Iterator[Block]:
        """With a feature for each start and each free (test, total, band)."""
        size = max(_BLOCK_CELLS // (len(free) + n_starts + self.loss.n_scores), 256)
        tests = [test for test, _, _ in free]
        wanted = np.array([band for *_, band in free], np.uint16)[:, None]
        tables = [np.pad(level, ((0, 0), (0, 1))).astype(np.float32) for level in levels.by_test]
        voted = [np.flatnonzero(table.any(axis=1)).tolist() for table in tables]
        for first in range(0, len(self.truth), size):
            part = slice(first, first + size)
            bands = np.array([band[part] for band in self.bands], np.uint16).reshape(
                len(self.bands), len(self.truth[part])
            )
            scores = np.repeat(levels.starts.astype(np.float32)[:, None], bands.shape[1], axis=1)
            for table, totals, in_test in zip(tables, voted, bands, strict=True):
                for total in totals:
                    scores[total] += table[total].take(in_test)
            features = np.ones((n_starts + len(free), bands.shape[1]), np.float32)
            features[n_starts:] = bands[tests] == wanted
            yield Block(features, self.loss.response(self.truth[part]), self.weights[part], scores)


@dataclass
class _Blocks:
    """Made anew for each pass over the rows."""

    cells: Cells
    arguments: tuple

    def __iter__(self) -> Iterator[Block]:
        return self.cells.blocks(*self.arguments)


def fit_levels(
    cells: Cells, levels: Levels, ridges: Sequence[np.ndarray], start_ridge: float = START_RIDGE
) -> tuple[Levels, list[np.ndarray]]:
    """The starts fitted, and the levels drawn to the given ones by `ridges`, of which infinity holds one.

    Also returns each free level's curvature: the inverse of its variance, were all others known.
    """
    free = [
        (test, *place)
        for test, ridge in enumerate(ridges)
        for place in np.argwhere(np.isfinite(ridge)).tolist()
    ]
    free.sort(key=itemgetter(1))
    voted = [total for level in levels.by_test for total in np.flatnonzero(level.any(axis=1))]
    owners = np.array([total for _, total, _ in free], np.intp)
    starts = cells.loss.starts(np.append(owners, voted).astype(np.intp))
    pulls = np.array(
        [*[start_ridge] * len(starts), *(ridges[test][total, band] for test, total, band in free)]
    )
    found = solve(
        cells.loss,
        _Blocks(cells, (levels, free, len(starts))),
        np.append(starts, owners),
        pulls,
        0 * pulls,
        _TOLERANCE,
    )
    if isinstance(cells.loss, Tweedie) and cells.loss.power != 1 and free and start_ridge == START_RIDGE:
        blocks = _Blocks(replace(cells, loss=cells.loss.with_power(1)), (levels, free, len(starts)))
        found = _balanced(
            found,
            solve(blocks.cells.loss, blocks, np.append(starts, owners), 0 * pulls, found.coefficients, None),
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
        if direction := directions.get(card.columns[test.question.column].name):
            present = slice(test.question.n_present)
            weights = np.where(weights[0, present] > 0, weights[0, present], 1e12)  # a held level stays
            level[0, present] = isotonic_regression(
                level[0, present], weights=weights, increasing=direction > 0
            ).x
