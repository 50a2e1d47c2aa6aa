"""The best bands of one column, from the residuals of a fit."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from dgp.compact.kernels import (
    MAX_BANDS,
    MISSING,
    N_CODES,
    best_partitions,
    fill_histograms,
    trace_partitions,
)
from dgp.compact.objective import RIDGE, Fit, Objective
from dgp.compact.structure import Path, Split

# Residuals understate what a change gains once the other tests are refitted. So changes are proposed at this
# share of their price, and pruning then asks the whole.
DISCOUNT = 0.5
_SUPPORT = 5  # rows of a band, for a number; fewer would only fit an outlier
_NEGLIGIBLE = 0.02  # of the mean curvature: a row whose class is beyond doubt


class Proposal(NamedTuple):
    split: Split
    gain: float  # less the price of its numbers and turns
    heights: np.ndarray  # (bands after the first, voted totals)


class Residuals:
    """A fit's residuals and curvatures. They follow each change to second order, with all else held."""

    def __init__(self, objective: Objective, fit: Fit) -> None:
        self.objective, at, n_totals = objective, fit.solution.slopes, objective.loss.n_totals
        self.slopes = np.empty((n_totals, len(objective.weights)), np.complex64)
        self.slopes.real, self.slopes.imag = at.residuals[:n_totals], at.curvatures[:n_totals]
        if not objective.loss.has_free_dispersion:
            self.slopes.imag = np.maximum(self.slopes.imag, np.abs(self.slopes.real) / objective.loss.reach)
        curvature = float(at.curvatures[:n_totals].sum())
        self.support = objective.loss.has_free_dispersion * _SUPPORT * curvature / objective.copies.sum()
        self._negligible = _NEGLIGIBLE * curvature / self.slopes.size
        self._room = np.empty(len(objective.weights) + 1, np.uint32)

    def count(self, split: Split, heights: np.ndarray) -> None:
        """Take these steps of a test off the residuals."""
        objective = self.objective
        features = np.array([objective.feature(*split.place, cut) for cut in objective.band_starts(split)])
        for total, change in zip(split.voted, heights.T.astype(np.float32) @ features, strict=True):
            self.slopes.real[total] -= change * self.slopes.imag[total]

    def on_path(self, path: Path) -> np.ndarray:
        """One band for the rows on a path, and none for the others."""
        return self.objective.asked(path).view(np.uint8) - np.uint8(1)

    def histograms(
        self, bands: np.ndarray, n_bands: int, totals: Sequence[int], column: int | None = None
    ) -> np.ndarray:
        """The sums of each code as (bands, totals, columns, codes), for one column or all."""
        objective = self.objective
        cells = objective.cells if column is None else objective.codes[column, :, None].astype(np.uint16)
        slopes = self.slopes if len(totals) == len(self.slopes) else self.slopes[list(totals)]
        sums = np.zeros((len(totals), n_bands, cells.shape[1] * N_CODES), np.complex64)
        fill_histograms(cells, bands, slopes, self._negligible, self._room, sums)
        return sums.reshape(len(totals), n_bands, -1, N_CODES).swapaxes(0, 1)

    def best_bands(
        self, split: Split, sums: np.ndarray | None = None, kept: Collection[int] = ()
    ) -> Proposal:
        """The test with its best cuts, among them those `kept`. `sums` is its histogram, if that is known."""
        if sums is None:
            sums = self.histograms(self.on_path(split.path), 1, split.voted, split.column)[0, :, 0]
        objective, coding = self.objective, self.objective.codings[split.column]
        running = np.zeros((coding.n_codes + 1, len(sums)), complex)
        np.cumsum(sums[:, : coding.n_codes].T, axis=0, out=running[1:])
        mean = running[-1].real / (running[-1].imag + 1e-9)
        running -= mean * running.imag
        rules = _allowed_cuts(running, objective.directions[split.column])
        rules[[0, *kept, -1]] = 2

        has_missing = objective.has_missing_band(*split.place)
        size = MAX_BANDS + 1 - has_missing
        gains, lasts = np.full((len(running), size), -np.inf), np.zeros((len(running), size), np.int64)
        starts = np.empty((size, size), np.int64)
        levels = np.empty((size, size, len(sums)))
        turns = np.zeros(size)
        gains[0, 0] = 0
        best_partitions(running, rules, RIDGE, self.support, gains, lasts)
        trace_partitions(running, lasts, RIDGE, starts, levels, turns)
        prices = objective.prices_on(split.path)
        number, turn = prices.number * len(sums), prices.turn * coding.is_ordered
        merits = gains[-1] - DISCOUNT * (number * np.arange(has_missing - 1, MAX_BANDS) + turn * turns)
        for n_bands in np.flatnonzero(np.isfinite(merits) & (coding.sorted_counts is not None)).tolist():
            merits[n_bands] -= objective.optimism_of(split.column, tuple(starts[n_bands, 1:n_bands].tolist()))
        n_bands = 2 - has_missing + int(merits[2 - has_missing :].argmax())
        levels = levels.clip(-(reach := objective.loss.reach), reach)
        gain, heights = merits[n_bands], levels[n_bands, 1:n_bands] - levels[n_bands, : n_bands - 1]
        if has_missing:
            absent, present = sums[:, MISSING], running[-1].imag
            height = (absent.real - mean * absent.imag) / (absent.imag + RIDGE)
            gain += (absent.imag * present / (absent.imag + present + 1e-9)) @ height**2 / 2
            heights = np.vstack([heights, height.clip(-reach, reach)])
        cuts = tuple(starts[n_bands, 1:n_bands].tolist())
        return Proposal(Split(split.path, split.column, cuts, split.voted), float(gain), heights)


def _allowed_cuts(running: np.ndarray, direction: int) -> np.ndarray:
    """1 where a band may start. For a direction, that is where its isotonic regression steps."""
    allowed = np.full(len(running), not direction, np.uint8)
    if direction:
        sums = np.diff(running[:, 0])
        weights = sums.imag + 1e-9
        allowed[isotonic_regression(direction * sums.real / weights, weights=weights).blocks] = 1
    return allowed
