"""Cut points that people can read."""

import math
from typing import Any

import numpy as np

from dgp.data.columns import Column
from dgp.data.mdl import mdl_gaps, midpoint
from dgp.data.table import Table

_DAY = 86_400
_FLOAT32_DIGITS = 6
_DIGITS = np.arange(0, 16.5, 0.5)


def entropy_cuts(column: Column, values: np.ndarray, table: Table) -> list[float]:
    """The MDL cuts, less the noise in their last digits."""
    gaps = mdl_gaps(values, table.labels, table.weights)
    if column.kind == "date":
        return _round_cuts(column, gaps)
    tidy = [float(f"{midpoint(*gap):.14g}") for gap in gaps]
    return [
        cut
        if low < cut < high and survives_float32(cut, low, high)
        else _round_cuts(column, [(low, high)])[0]
        for cut, (low, high) in zip(tidy, gaps, strict=True)
    ]


def quantile_cuts(column: Column, values: np.ndarray, table: Table, n_bins: int) -> list[float]:
    """Round cuts near the quantiles, or in every gap of a column with few values."""
    present = ~np.isnan(values)
    distinct, places = np.unique(values[present], return_inverse=True)
    below = quantile_gaps(np.bincount(places, table.weights[present]), n_bins)
    return _round_cuts(column, list(zip(distinct[below].tolist(), distinct[below + 1].tolist(), strict=True)))


def quantile_gaps(masses: np.ndarray, n_bins: int) -> np.ndarray:
    """After which of the sorted distinct values, of these weights, the quantiles lie."""
    if len(masses) <= n_bins:
        return np.arange(len(masses) - 1)
    shares = capped(masses, n_bins).cumsum()[:-1].round(9)
    return np.unique(np.searchsorted(shares, np.arange(1, n_bins) / n_bins).clip(max=len(shares) - 1))


def capped(masses: np.ndarray, n_bins: int) -> np.ndarray:
    """Shares in which no value takes much more than a bin, or a column of mostly zeros would get few cuts."""
    masses = masses.round(6).clip(1e-9)
    for _ in range(4):
        masses = np.minimum(masses, masses.sum() / n_bins)
    return masses / masses.sum()


def _round_cuts(column: Column, gaps: list[tuple[float, float]]) -> list[float]:
    if column.kind == "date" or not gaps:
        return [round_moment(*gap) for gap in gaps]
    return round_numbers(*np.transpose(gaps))[0].tolist()


def survives_float32(cut: Any, low: Any, high: Any) -> Any:
    """Whether the values on either side of a cut stay there when they are stored in single precision."""
    with np.errstate(over="ignore"):
        low, high = (np.asarray(side, np.float32).astype(float) for side in (low, high))
    return (low <= cut) & (cut < high)


def cut_at(edges: Any, strict: bool, lows: Any, highs: Any) -> Any:
    """The cuts that read as "<= edge" or, if `strict`, as "< edge", between these neighbouring values.

    Where float32 would move a neighbour across, the edge's float32 twin joins its side: 0.699999988 is 0.7.
    """
    with np.errstate(over="ignore"):
        twins = np.asarray(edges, np.float32).astype(float)
    exact = np.nextafter(edges, -np.inf) if strict else edges
    lenient = np.nextafter(np.minimum(edges, twins), -np.inf) if strict else np.maximum(edges, twins)
    is_same_split = (lows <= np.minimum(exact, lenient)) & (np.maximum(exact, lenient) < highs)
    return np.where(is_same_split & ~survives_float32(exact, lows, highs), lenient, exact)


def decimals(multiples: np.ndarray, exponents: Any) -> np.ndarray:
    """Whole `multiples` times ten to the `exponents`, as the floats that print as just that."""
    power = 10.0 ** np.minimum(np.abs(exponents), 308)
    with np.errstate(over="ignore"):
        return np.where(exponents < 0, multiples / power, multiples * power) + 0.0  # never -0.0


def round_numbers(lows: np.ndarray, highs: np.ndarray, strict: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """For each gap, the most central of its roundest cuts and their digits, of which a last 5 is half of one.

    A value equal to a cut lies below it. With `strict`, a cut may also be the last float below a round
    `high`, which reads as "less than". A cut survives float32 if any cut in its gap can.
    """
    low, high = lows[:, None], highs[:, None]
    magnitude = np.floor(np.log10(np.maximum(np.maximum(-low, high), 1e-290)))
    exponents, last_digit = magnitude - np.ceil(_DIGITS) + 1, np.where(_DIGITS % 1, 5, 1)
    multiples = np.round((low / 2 + high / 2) / decimals(last_digit, exponents))
    cuts = decimals(multiples * last_digit, exponents)
    # Of two equally central multiples, rounding may have taken the one outside the gap.
    with np.errstate(over="ignore"):
        is_too_high = (cuts >= high) | (cuts.astype(np.float32) == high)
    cuts = np.where(is_too_high, decimals((multiples - 1) * last_digit, exponents), cuts)
    if strict:
        cuts = np.where(_DIGITS <= _FLOAT32_DIGITS, cut_at(cuts, False, low, high), cuts)
        is_round = decimals(np.round(high / decimals(last_digit, exponents)) * last_digit, exponents) == high
        fits = (low <= cuts) & survives_float32(cuts, low, high)
        cuts = np.where(is_round & ~fits & (_DIGITS <= _FLOAT32_DIGITS), cut_at(high, True, low, high), cuts)
    cuts[:, 0], cuts[:, -1] = 0.0, lows
    inside = (low <= cuts) & (cuts < high)
    roundest = np.argmax(inside * (1 + survives_float32(cuts, low, high)), axis=1)
    chosen = cuts[np.arange(len(cuts)), roundest]
    for place in np.flatnonzero(np.abs(magnitude[:, 0]) > 20):  # powers of ten so large are not exact
        tidy = float(f"{chosen[place]:.15g}")
        chosen[place] = tidy if lows[place] <= tidy < highs[place] else chosen[place]
    return chosen, _DIGITS[roundest]


def round_moment(low: float, high: float) -> float:
    """The last second before a round moment that is after `low` and not after `high`."""
    for unit in (_DAY, 3600, 60):
        first, last = math.floor(low / unit) + 1, math.floor(high / unit)
        if first <= last:
            return (first + last) // 2 * unit - 1.0
    return float(math.floor(midpoint(low, high)))
