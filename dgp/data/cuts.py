"""Cut points that people can read."""

import math
from typing import Any

import numpy as np
import pandas as pd

from dgp.data.columns import Column
from dgp.data.mdl import mdl_gaps, midpoint
from dgp.data.rows import Rows

_DAY = 86_400
_DIGITS = np.arange(0, 16.5, 0.5)  # a last 5 is half of one


def entropy_cuts(column: Column, values: np.ndarray, rows: Rows) -> list[float]:
    """The MDL cuts, less the noise in their last digits."""
    gaps = mdl_gaps(values, rows.truth, rows.weights)
    if column.kind == "date":
        return _round_cuts(column, gaps)
    tidy = [float(f"{midpoint(*gap):.14g}") for gap in gaps]
    lows, highs = np.reshape(gaps, (-1, 2)).T
    are_fit = (lows < tidy) & survives_float32(np.array(tidy), lows, highs) & (tidy < highs)
    return np.where(are_fit, tidy, _round_cuts(column, gaps)).tolist()


def quantile_cuts(column: Column, values: np.ndarray, rows: Rows, n_bins: int) -> list[float]:
    """Round cuts near the quantiles, or in every gap of a column with few values."""
    present = ~np.isnan(values)
    distinct, places = np.unique(values[present], return_inverse=True)
    below = quantile_gaps(np.bincount(places, rows.weights[present]), n_bins)
    return _round_cuts(column, list(zip(distinct[below].tolist(), distinct[below + 1].tolist(), strict=True)))


def encode_cuts(column: Column, given: Any, most: int) -> tuple[float, ...]:
    """The user's own thresholds for a column, checked and sorted."""
    if column.kind == "category":
        raise ValueError(f"cuts are for numbers and dates, but {column.name!r} holds categories.")
    try:
        encoded = sorted(set(map(column.encode_cell, given if pd.api.types.is_list_like(given) else [given])))
    except ValueError as error:
        raise ValueError(f"cuts: {error}") from None
    if not 0 < len(encoded) <= most or not np.isfinite(encoded).all():
        raise ValueError(f"cuts must give {column.name!r} from 1 to {most} finite thresholds.")
    return tuple(encoded)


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
    return round_numbers(*np.transpose(gaps)).tolist()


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


def _multiples(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each gap and each of `_DIGITS`: its middle in last digits, that digit and its place."""
    magnitude = np.floor(np.log10(np.maximum(np.maximum(-lows, highs), 1e-290)))[:, None]
    exponents, last_digit = magnitude - np.ceil(_DIGITS) + 1, np.where(_DIGITS % 1, 5, 1)
    return (lows / 2 + highs / 2)[:, None] / decimals(last_digit, exponents), last_digit, exponents


def _tidied(chosen: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Very large and very small powers of ten are not exact."""
    for place in np.flatnonzero(np.abs(np.log10(np.abs(chosen) + (chosen == 0))) > 20):
        tidy = float(f"{chosen[place]:.15g}")
        chosen[place] = tidy if lows[place] < tidy < highs[place] else chosen[place]
    return chosen


def round_numbers(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """For each gap, the most central of its roundest cuts. A value equal to a cut lies below it.

    A cut survives float32 if any cut in its gap can.
    """
    (middles, last_digit, exponents), low, high = _multiples(lows, highs), lows[:, None], highs[:, None]
    cuts = decimals(middles.round() * last_digit, exponents)
    # Of two equally central multiples, rounding may have taken the one outside the gap.
    with np.errstate(over="ignore"):
        is_too_high = (cuts >= high) | (cuts.astype(np.float32) == high)
    cuts = np.where(is_too_high, decimals((middles.round() - 1) * last_digit, exponents), cuts)
    cuts[:, 0], cuts[:, -1] = 0.0, lows
    inside = (low <= cuts) & (cuts < high)
    roundest = np.argmax(inside * (1 + survives_float32(cuts, low, high)), axis=1)
    return _tidied(cuts[np.arange(len(cuts)), roundest], lows, highs)


def round_edges(
    lows: np.ndarray, highs: np.ndarray, least: np.ndarray, greatest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each gap, a roundest number above `low` and up to `high` at which a band may start; and its digits.

    The column's values lie in sorted bins, each from its `least` to its `greatest`. None of them may cross
    the edge as a float32; where every edge would let one, the result is NaN, unless no gap has an edge.
    """
    (middles, last_digit, exponents), low, high = _multiples(lows, highs), lows[:, None], highs[:, None]
    edges = decimals(np.floor(middles + 0.5 + 1e-9) * last_digit, exponents)
    edges[:, 0], edges[:, -1] = 0.0, highs
    above = np.searchsorted(greatest, edges).clip(1, len(greatest) - 1)
    neighbours = greatest[above - 1], np.maximum(least[above], edges)
    fits = (low < edges) & (edges <= high) & survives_float32(np.nextafter(edges, -np.inf), *neighbours)
    fits = fits if fits.any() else (low < edges) & (edges <= high)
    roundest = np.argmax(fits, axis=1)
    chosen = _tidied(edges[np.arange(len(edges)), roundest], lows, highs)
    return np.where(fits.any(axis=1), chosen, np.nan), _DIGITS[roundest]


def round_moment(low: float, high: float) -> float:
    """The last second before a round moment that is after `low` and not after `high`."""
    for unit in (_DAY, 3600, 60):
        first, last = math.floor(low / unit) + 1, math.floor(high / unit)
        if first <= last:
            return (first + last) // 2 * unit - 1.0
    return float(math.floor(midpoint(low, high)))


def round_moments(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for many gaps, where the start of a year or a month is rounder still; and their "digits"."""
    cuts = np.array([round_moment(*gap) for gap in zip(lows.tolist(), highs.tolist(), strict=True)])
    digits = np.full(len(cuts), 3.0)
    for unit, n_digits in (("M", 2), ("Y", 1)):
        low, high = (
            np.array([lows, highs]).astype("datetime64[s]").astype(f"datetime64[{unit}]").view(np.int64)
        )
        start = ((low + high + 1) // 2).view(f"datetime64[{unit}]").astype("datetime64[s]").astype(float)
        cuts[high > low], digits[high > low] = start[high > low] - 1, n_digits
    return cuts, digits
