"""Each column as at most 65 ordered codes and one for missing values, found on all rows.

A column is first summed in thousands of *bins*. Its codes then start at round numbers near the quantiles, and
wherever the target changes, however few rows that is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dgp.compact.kernels import MISSING, N_CODES, best_window, find_bins, sum_bins
from dgp.data.columns import UNSEEN, Column
from dgp.data.cuts import cut_at, quantile_gaps, round_edges, round_moments
from dgp.data.questions import Question
from dgp.data.rows import Rows
from dgp.data.target import Classes, Target
from dgp.scorecard.bands import band_by

_BINS = 2**14 - 1
_QUANTILES = 32
_END_ROWS = 5  # that a cut leaves at either end, unless the target changes there
_MOST_SLOTS = 16  # further classes share them
_CHANGE = 16.0  # the squared z-score of a window whose ends become cuts
_RARE_SHARE, _TELLING = 0.01, 30.0  # a code that a sample must not thin: its rows, and its squared z-score
_FEW_CATEGORIES = 12  # more must show that they differ
_DIFFER = 3.0  # standard deviations of the chi-squared
_SMOOTHING = 10.0  # rows, that draw a category's effect to the mean


@dataclass(frozen=True, eq=False)
class Coding:
    """How one column's values become codes."""

    column: Column
    medians: np.ndarray  # an encoded value that stands for each code
    cuts: np.ndarray  # of numbers and dates, between each code and the next, as a `Question` has them
    digits: np.ndarray  # that each cut takes to write
    categories: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))  # the code of each
    sorted_counts: np.ndarray | None = None  # the categories below each code, if the target put them in order
    rare: tuple[int, ...] = ()  # codes of few rows that tell much

    @property
    def n_codes(self) -> int:
        return len(self.medians)

    @property
    def is_ordered(self) -> bool:
        return self.column.kind != "category" or self.column.ordered

    def optimism(self, cuts: Sequence[int]) -> float:
        """The nats that these bands gain on noise, merely since the categories were sorted by the target.

        Each category is then a standard normal draw, and a band gains by the square of its draws' mean.
        """
        if self.sorted_counts is None or not cuts:
            return 0.0
        counts = self.sorted_counts[[0, *cuts, -1]]
        densities = np.exp(-(ndtri(counts / counts[-1]) ** 2) / 2) / math.sqrt(2 * math.pi)
        squares = (np.diff(counts[-1] * densities) ** 2 / np.diff(counts)).sum()
        return float(squares * (counts[-1] - 2) / counts[-1] / 2)

    def encode(self, values: np.ndarray) -> np.ndarray:
        if self.column.kind == "category":
            places = np.nan_to_num(values, nan=UNSEEN).astype(np.intp)
            return np.append(self.categories, np.uint8(MISSING)).take(places)
        return _bins(values, np.nextafter(self.cuts, np.inf), MISSING).astype(np.uint8)

    @cached_property
    def values(self) -> np.ndarray:
        """The `medians` of all codes. Those that no value has are missing."""
        return np.append(self.medians, np.full(N_CODES - self.n_codes, np.nan))

    def question(
        self, place: int, by_code: np.ndarray, unknown: Any, missing: Any, order: Any = None
    ) -> tuple[Question, list[Any]]:
        """The question whose bands join the codes with equal keys, and each band's key; see `band_by`."""
        if self.column.kind != "category":
            keys = by_code[: self.n_codes].tolist()
            return band_by(place, self.column, np.append(self.cuts, [np.inf, np.nan]), [*keys, missing])
        keys = by_code[self.categories].tolist()
        order = order or by_code.tolist().index
        return band_by(place, self.column, np.empty(0), [*keys, unknown, missing], order=order)

    def finest_question(self, place: int) -> Question:
        """With a branch for each code."""
        return self.question(place, np.arange(self.n_codes), 0, MISSING)[0]

    def decode(self, codes: np.ndarray) -> Any:
        """Cells that have these codes."""
        values = self.values.take(codes)
        if self.column.kind == "category":
            return pd.Index([*self.column.categories, None]).take(np.nan_to_num(values, nan=-1).astype(int))
        return pd.to_datetime(values, unit="s") if self.column.kind == "date" else values


class Bins(NamedTuple):
    """Sums over the rows of each bin. Missing values are in none."""

    lows: np.ndarray
    highs: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray  # (bins, slots)
    squares: np.ndarray

    def take(self, places: np.ndarray) -> Bins:
        return Bins(*(sums[places] for sums in self))

    def excess(self) -> tuple[np.ndarray, np.ndarray]:
        """The amounts beyond what the mean would give, and the variance of one row; by slot."""
        weight = max(self.weights.sum(), 1e-300)
        means = self.amounts.sum(axis=0) / weight
        variances = np.maximum(self.squares.sum(axis=0) / weight - means**2, 0)  # rounding may go below
        return self.amounts - np.outer(self.weights, means), variances + 1e-12


class Coder:
    """Codes labelled rows' columns. A row adds an *amount* to a *slot*: 1 to its class's, or its number."""

    def __init__(self, rows: Rows, target: Target) -> None:
        self.weights = np.ascontiguousarray(rows.weights)
        ranks = getattr(target, "ranks", None) or ()
        if isinstance(target, Classes) and not ranks and len(target.labels) > 2:
            self.slots, self.amounts = (rows.truth % _MOST_SLOTS).astype(np.uint8), np.ones(len(rows.truth))
            shares = np.bincount(self.slots, self.weights).clip(1e-9) / self.weights.sum()
            self.kurtosis = 1 / (shares * (1 - shares) + 1e-12) - 6
        else:
            amounts = np.take(ranks, rows.truth) if len(ranks) > 2 else rows.truth
            centred = amounts - np.average(amounts, weights=self.weights)
            self.amounts = centred / (np.average(centred**2, weights=self.weights) ** 0.5 or 1)
            self.slots = np.zeros(len(centred), np.uint8)
            self.kurtosis = np.average(np.square(self.amounts**2), weights=self.weights, keepdims=True) - 3
        self.n_slots = len(self.kurtosis)
        drawn = np.random.default_rng(0).integers(len(self.weights), size=_BINS)
        self.probe = drawn if len(self.weights) > _BINS else slice(None)

    def code(self, column: Column, values: np.ndarray, edges: tuple[float, ...] | None = None) -> Coding:
        """A column's coding. `edges` are the user's own cuts."""
        if column.kind == "category":
            return self._code_categories(column, values)
        values = np.require(values, None, ["C", "W"])
        bins = self._number_bins(values)
        if len(bins.weights) == 2 and [*bins.lows, *bins.highs] == [0, 1, 0, 1] and column.kind == "number":
            column = replace(column, words=("no", "yes"))
        if edges is None:
            cuts, digits = _round_cuts(column, bins, _changes(bins))
        else:
            cuts = _given_cuts(column, values, edges)
            digits = np.zeros(len(cuts))
        codes = np.searchsorted(cuts, bins.lows)
        leasts, greatests = np.nextafter(np.append(-np.inf, cuts), np.inf), np.append(cuts, np.inf)
        medians = _medians(bins, codes, len(cuts) + 1).clip(leasts, greatests)
        return Coding(column, medians, cuts, digits, rare=_rare_codes(bins, codes))

    def association(self, column: Column, values: np.ndarray) -> float:
        """How much a column tells by itself, in standard deviations above chance."""
        if column.kind == "category":
            return self._heterogeneity(self._category_bins(column, values))
        sample = np.sort(values[self.probe])
        edges = np.nan_to_num(sample[len(sample) * np.arange(1, 4) // 4], nan=np.inf)
        values = np.require(values, None, ["C", "W"])
        return self._heterogeneity(self._sums(values, _bins(values, edges, 4), 5))

    def _sums(self, values: np.ndarray, bins: np.ndarray, n_bins: int) -> Bins:
        sums = np.zeros((n_bins, 3 + 2 * self.n_slots))
        sums[:, 0], sums[:, 1] = np.inf, -np.inf
        sum_bins(values, bins, self.slots, self.amounts, self.weights, sums)
        summed = sums[:, 2:].round(9)
        return Bins(sums[:, 0], sums[:, 1], summed[:, 0], summed[:, 1::2], summed[:, 2::2])

    def _number_bins(self, values: np.ndarray) -> Bins:
        """The bins that hold any row. In a small table each is one value."""
        edges = np.unique(values[self.probe])
        edges = edges[~np.isnan(edges)]
        if len(values) > _BINS > 2 * len(edges):  # a value that the probe has missed gets a bin of its own
            edges = np.union1d(edges, np.nextafter(edges, np.inf))
        bins = self._sums(values, _bins(values, edges, len(edges) + 1), len(edges) + 2)
        return bins.take(np.flatnonzero(bins.weights[:-1]))

    def _category_bins(self, column: Column, values: np.ndarray) -> Bins:
        places = np.nan_to_num(values, nan=len(column.categories))
        return self._sums(places, places.astype(np.uint32), len(column.categories) + 1)

    def _heterogeneity(self, bins: Bins) -> float:
        """Pearson's chi-squared of the slot that differs most, in its standard deviations above chance."""
        bins = bins.take(np.flatnonzero(bins.weights))
        (excess, variances), freedom = bins.excess(), max(len(bins.weights) - 1, 1)
        chi_squared = (excess**2 / bins.weights[:, None]).sum(axis=0) / variances
        # Small groups widen the usual 2 x freedom where the target has long tails (Haldane).
        widening = self.kurtosis.clip(0) * (1 / bins.weights.clip(1)).sum()
        return float(((chi_squared - freedom) / np.sqrt(2 * freedom + widening)).max())

    def _code_categories(self, column: Column, values: np.ndarray) -> Coding:
        bins = self._category_bins(column, values)
        seen, none = np.flatnonzero(bins.weights[:-1]), np.empty(0)
        must_differ = not column.ordered and len(seen) > _FEW_CATEGORIES
        if len(seen) < 2 or (must_differ and self._heterogeneity(bins.take(seen)) < _DIFFER):
            return Coding(column, np.zeros(1), none, none, np.zeros(len(column.categories), np.uint8))
        is_free = not column.ordered and len(seen) > 2
        order = seen[_by_effect(bins.take(seen))] if is_free else seen
        bins = bins.take(order)
        starts = np.arange(1, len(order))
        if len(order) > MISSING:
            starts = np.union1d(quantile_gaps(bins.weights, _QUANTILES) + 1, _changes(bins))
        codes = np.searchsorted(starts, np.arange(len(order)), "right")
        categories = np.zeros(len(column.categories), np.uint8)
        categories[order] = codes
        if column.ordered:  # a level that training lacks goes with the one below it
            categories = np.maximum.accumulate(categories)
        counts = np.array([0, *starts, len(order)]) if is_free else None
        medians, rare = _medians(bins, codes, len(starts) + 1), _rare_codes(bins, codes)
        return Coding(column, medians, none, np.zeros(len(starts)), categories, counts, rare)


def _bins(values: np.ndarray, edges: np.ndarray, absent: int) -> np.ndarray:
    """Each value's bin, of those that start at the edges. Missing values get the bin `absent`."""
    padded = np.full(2 ** len(edges).bit_length() - 1, np.inf)
    padded[: len(edges)] = edges
    bins = np.empty(len(values), np.uint32)
    find_bins(np.require(values, None, ["C", "W"]), padded, absent, bins)
    return bins


def _medians(bins: Bins, codes: np.ndarray, n_codes: int) -> np.ndarray:
    """The least value of the bin in the middle of each code's rows."""
    if not len(codes):
        return np.zeros(n_codes)
    weights = np.bincount(codes, bins.weights, n_codes)
    return bins.lows.take(np.searchsorted(bins.weights.cumsum(), weights.cumsum() - weights / 2), mode="clip")


def _by_effect(bins: Bins) -> np.ndarray:
    """Categories in the order of their smoothed effect; with many classes, of its principal component."""
    excess, variances = bins.excess()
    effects = excess / variances**0.5 / (bins.weights + _SMOOTHING)[:, None]
    direction = np.linalg.eigh(effects.T @ (effects * bins.weights[:, None]))[1][:, -1]
    return np.argsort((effects @ direction * np.sign(direction.sum() or 1)).round(9), kind="stable")


def _changes(bins: Bins) -> np.ndarray:
    """The bins at which the target changes, by circular binary segmentation; the clearest come first."""
    found, window = dict[int, float](), np.zeros(2, np.int64)
    for amounts, squares in zip(bins.amounts.T, bins.squares.T, strict=True):
        running = np.zeros((len(amounts) + 1, 3))
        np.cumsum(np.column_stack([bins.weights, amounts, squares]), axis=0, out=running[1:])
        waiting = [(0, len(amounts))]
        for start, stop in waiting:
            surprise = best_window(running, start, stop, window) if len(waiting) < _QUANTILES else 0
            if surprise > _CHANGE:
                low, high = window.tolist()
                found |= {end: max(surprise, found.get(end, 0)) for end in (low, high) if start < end < stop}
                waiting += [part for part in pairwise((start, low, high, stop)) if part[1] > part[0] + 1]
    return np.array(sorted(found, key=found.__getitem__, reverse=True)[: MISSING - _QUANTILES - 1], np.intp)


def _round_cuts(column: Column, bins: Bins, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roundest cut in each quantile's stretch and in the gap at each change; and their digits."""
    if len(bins.weights) < 2:
        return np.empty(0), np.empty(0)
    ends = np.array([0, *quantile_gaps(bins.weights, _QUANTILES) + 1, len(bins.weights) - 1])
    below = bins.weights.cumsum()
    least = min(_END_ROWS, below[-1] / _QUANTILES)
    first, last = np.searchsorted(below, least), np.searchsorted(below, below[-1] - least, "right")
    ends = np.unique(ends.clip(first, last) if first < last else ends)
    lows, highs = bins.highs[np.append(ends[:-1], changes - 1)], bins.lows[np.append(ends[1:], changes)]
    if column.kind == "date":
        cuts, digits = round_moments(lows, highs)
    else:
        edges, digits = round_edges(lows, highs, bins.lows, bins.highs)
        cuts, digits = np.nextafter(edges[~np.isnan(edges)], -np.inf), digits[~np.isnan(edges)]
    by_roundness = np.argsort(digits, kind="stable")
    splits = np.searchsorted(bins.highs, cuts, "right") + np.searchsorted(bins.lows, cuts, "right")
    kept = by_roundness[np.unique(splits[by_roundness], return_index=True)[1]]
    return cuts[kept], digits[kept]


def _given_cuts(column: Column, values: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    """Those of the user's edges that part the values. Each starts a band."""
    distinct = np.unique(values[~np.isnan(values)])
    above, firsts = np.unique(np.searchsorted(distinct, edges), return_index=True)
    inside = (above > 0) & (above < len(distinct))
    if not inside.any():
        raise ValueError(f"None of the cuts of {column.name!r} lies within its values.")
    starts, above = np.take(edges, firsts[inside]), above[inside]
    return starts - 1 if column.kind == "date" else cut_at(starts, True, distinct[above - 1], distinct[above])


def _rare_codes(bins: Bins, codes: np.ndarray) -> tuple[int, ...]:
    excess, variances = bins.excess()
    weights = np.bincount(codes, bins.weights)
    if not len(weights) or weights.min() >= _RARE_SHARE * weights.sum():
        return ()
    surprises = [
        np.bincount(codes, amounts) ** 2
        / np.maximum(weights * variance, np.bincount(codes, squares)).clip(1e-9)
        for amounts, squares, variance in zip(excess.T, bins.squares.T, variances, strict=True)
    ]
    is_rare = weights < _RARE_SHARE * weights.sum()
    return tuple(np.flatnonzero(is_rare & (np.max(surprises, axis=0) > _TELLING)).tolist())
