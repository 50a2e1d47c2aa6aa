"""Round thresholds for a column of numbers or dates: single ones, and even grids for ladders."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgp.data.cuts import (
    capped,
    cut_at,
    decimals,
    quantile_gaps,
    round_moment,
    round_numbers,
    survives_float32,
)
from dgp.data.mdl import mdl_gaps
from dgp.data.table import Table

_BINS = 32
_MOST_GRIDS, _GRID_POINTS = 5, 16
_LEAST_COVERAGE = 0.45  # of the column, by a grid
_WIDE_GAP = 4  # times the usual one; a threshold keeps to its middle


class Grid(NamedTuple):
    """Even cuts. Those of a ladder that counts upward lie just below the round numbers."""

    cuts: np.ndarray
    upward: bool


class Thresholds(NamedTuple):
    """A column's candidates. No cut tells apart two training values of one code."""

    tops: np.ndarray  # the largest value of each code
    cuts: np.ndarray  # between each code and the next; NaN where float32 would move a value across
    digits: np.ndarray  # of each cut
    grids: list[Grid]


def find_thresholds(table: Table, column: int, weights: np.ndarray) -> Thresholds:
    """Round cuts near the quantiles, exact ones where the classes change, and the ladders' grids."""
    everything = table.all_values(column)
    values, is_date = everything[table.kept], table.columns[column].kind == "date"
    present = np.flatnonzero(~np.isnan(values))
    present = present[np.argsort(values[present])]
    firsts = np.flatnonzero(np.diff(values[present], prepend=-np.inf))
    distinct = values[present[firsts]]
    if len(distinct) < 2:
        return Thresholds(distinct, np.empty(0), np.empty(0), [])
    masses, rounded = np.add.reduceat(weights[present], firsts), _round_moments if is_date else _round_numbers

    gaps = quantile_gaps(masses, _BINS)
    if len(distinct) > _BINS:  # the roundest number of each bin, rather than its edge
        edges = distinct[np.unique([0, *gaps, len(distinct) - 1])]
        gaps = np.searchsorted(distinct, rounded(edges[:-1], edges[1:])[0], "right") - 1
    changes = mdl_gaps(values[present], table.labels[present], weights[present], most=_BINS // 2)
    grids = [] if is_date else list(islice(_grids(distinct, masses), 2 * _MOST_GRIDS))
    marks = np.concatenate([[low for low, _ in changes], *(grid.cuts for grid in grids)])
    gaps = np.union1d(gaps, np.searchsorted(distinct, marks, "right") - 1)

    low, high = distinct[gaps], distinct[gaps + 1]
    width = high / 2 - low / 2
    is_wide = (width > _WIDE_GAP * np.median(np.diff(distinct / 2))) & (low != 0)
    cuts, digits = rounded(low + is_wide * width / 2, high - is_wide * width / 2)
    if not is_date and (safe := survives_float32(cuts, low, high)).any():
        if len(everything) > len(values):  # thinning hid some neighbours
            unsafe = _unsafe(np.concatenate([cuts, marks]), everything)
            safe &= ~np.isin(cuts, unsafe)
            grids = [grid for grid in grids if not np.isin(grid.cuts, unsafe).any()]
        cuts[~safe] = np.nan
    return Thresholds(np.append(low, distinct[-1]), cuts, digits, grids)


def given_thresholds(table: Table, column: int, edges: tuple[float, ...]) -> Thresholds:
    """The analyst's own, each of which starts a band. Any run of them may be a ladder."""
    values, own = table.all_values(column), table.columns[column]
    distinct = np.unique(values[~np.isnan(values)])
    above, firsts = np.unique(np.searchsorted(distinct, edges), return_index=True)
    inside = (above > 0) & (above < len(distinct))
    if not inside.any():
        raise ValueError(f"None of the cuts of {own.name!r} lies within its values.")
    lows, highs, starts = distinct[above[inside] - 1], distinct[above[inside]], np.take(edges, firsts[inside])
    cuts = starts - 1 if own.kind == "date" else cut_at(starts, True, lows, highs)
    grids = [Grid(cuts, upward) for upward in (True, False) if len(cuts) > 1]
    return Thresholds(np.append(lows, distinct[-1]), cuts, np.ones(len(cuts)), grids)


def _round_numbers(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return round_numbers(lows, highs, strict=True)


def _round_moments(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last seconds before the start of a year, a month, or else a day, an hour or a minute."""
    cuts = np.array([round_moment(*gap) for gap in zip(lows.tolist(), highs.tolist(), strict=True)])
    digits = np.full(len(cuts), 3.0)
    for unit, own_digits in (("M", 2), ("Y", 1)):
        low, high = (side.astype("datetime64[s]").astype(f"datetime64[{unit}]") for side in (lows, highs))
        start = (low + (high - low + 1) // 2).astype("datetime64[s]").astype(float)
        cuts[high > low], digits[high > low] = start[high > low] - 1, own_digits
    return cuts, digits


def _unsafe(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The cuts that float32 moves some value across. Such a value and its cut round to the same float32."""
    with np.errstate(over="ignore"):
        near = np.unique(values[pd.Index(values.astype(np.float32)).isin(cuts.astype(np.float32))])
        moves = (near[:, None] <= cuts) != (near.astype(np.float32).astype(float)[:, None] <= cuts)
    return cuts[moves.any(axis=0)]


def _grids(distinct: np.ndarray, masses: np.ndarray) -> Iterator[Grid]:
    """Multiples of 5, 2 and 1 times a power of ten, ever finer, where the column's values are."""
    shares = capped(masses, _BINS).cumsum()
    marks = distinct[np.searchsorted(shares, np.linspace(0.005, 0.995, _BINS))]
    span, resolution = marks[-1] - marks[0], np.diff(distinct).min()
    if not 1e-12 < span < 1e15 or np.abs(marks).max() > 1e9 * span:
        return
    for exponent in count(math.floor(math.log10(span)), -1):
        for digit in (5, 2, 1):
            step = digit * 10.0**exponent
            if step > span / 1.99:
                continue
            covered = np.searchsorted(marks, marks + step * (_GRID_POINTS - 1), "right") - np.arange(_BINS)
            if step < 0.99 * resolution or covered.max() < _LEAST_COVERAGE * _BINS:
                return
            first, last = marks[covered.argmax()] / step, marks[-1] / step
            multiples = digit * np.arange(math.ceil(first), min(last + 1e-6, first + _GRID_POINTS))
            edges = decimals(multiples, exponent)
            yield from filter(None, (_grid(distinct, edges, upward) for upward in (True, False)))


def _grid(distinct: np.ndarray, edges: np.ndarray, upward: bool) -> Grid | None:
    """The edges within the values; None if they are too few, or float32 would move a value across."""
    above = np.searchsorted(distinct, edges, "left" if upward else "right")
    inside = (above > 0) & (above < len(distinct))
    lows, highs = distinct[above[inside] - 1], distinct[above[inside]]
    cuts = cut_at(edges[inside], upward, lows, highs)
    return Grid(cuts, upward) if len(cuts) > 1 and survives_float32(cuts, lows, highs).all() else None
