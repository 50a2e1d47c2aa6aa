"""Cut points that people can read."""

import math

import numpy as np

from dgp.data.columns import Column
from dgp.data.mdl import mdl_gaps, midpoint
from dgp.data.table import Table

_DAY = 86_400


def entropy_cuts(column: Column, values: np.ndarray, table: Table) -> list[float]:
    """The MDL cuts, less the noise in their last digits."""
    gaps = mdl_gaps(values, table.labels, table.weights)
    if column.kind == "date":
        return _round_cuts(column, gaps)
    middles = [midpoint(*gap) for gap in gaps]
    tidy = [float(f"{middle:.14g}") for middle in middles]
    return [
        cut if low < cut < high else middle
        for cut, middle, (low, high) in zip(tidy, middles, gaps, strict=True)
    ]


def quantile_cuts(column: Column, values: np.ndarray, table: Table, n_bins: int) -> list[float]:
    """Round cuts near the quantiles, or in every gap of a column with few values."""
    return _round_cuts(column, _quantile_gaps(values, table.weights, n_bins))


def fine_cuts(column: Column, values: np.ndarray, table: Table, n_bins: int) -> list[float]:
    """Round cuts near the quantiles, and exactly where the classes change, if MDL finds few such places."""
    changes = mdl_gaps(values, table.labels, table.weights)
    gaps = _quantile_gaps(values, table.weights, n_bins) + (changes if len(changes) <= n_bins else [])
    return _round_cuts(column, sorted(set(gaps)))


def _quantile_gaps(values: np.ndarray, weights: np.ndarray, n_bins: int) -> list[tuple[float, float]]:
    present = np.flatnonzero(~np.isnan(values))
    order = present[np.argsort(values[present])]
    ordered, shares = values[order], np.cumsum(weights[order])
    gaps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(gaps) >= n_bins:
        # No one value takes more than a bin's share, or a column of mostly zeros would get few cuts.
        masses = np.diff(shares[gaps], prepend=0, append=shares[-1]).round(6).clip(1e-9)
        for _ in range(4):
            masses = np.minimum(masses, masses.sum() / n_bins)
        below = (masses.cumsum() / masses.sum())[:-1].round(9)
        gaps = gaps[np.unique(np.searchsorted(below, np.arange(1, n_bins) / n_bins).clip(max=len(gaps) - 1))]
    return list(zip(ordered[gaps].tolist(), ordered[gaps + 1].tolist(), strict=True))


def _round_cuts(column: Column, gaps: list[tuple[float, float]]) -> list[float]:
    return [(_round_moment if column.kind == "date" else round_number)(*gap) for gap in gaps]


def round_number(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but clear of, `high`; the most central of those."""
    if low <= 0 < high:
        return 0.0
    middle = midpoint(low, high)
    # A cut that only float noise keeps below `high` would look equal to it in print.
    limit = high - (high / 2 - low / 2) / 50
    for digits in range(17):
        for candidate in (float(f"{middle:.{digits}e}"), float(f"{low:.{digits}e}")):
            if low <= candidate < limit:
                return candidate
    return low


def _round_moment(low: float, high: float) -> float:
    """The last second before a round moment that is after `low` and not after `high`."""
    for unit in (_DAY, 3600, 60):
        first, last = math.floor(low / unit) + 1, math.floor(high / unit)
        if first <= last:
            return (first + last) // 2 * unit - 1.0
    return float(math.floor(midpoint(low, high)))
