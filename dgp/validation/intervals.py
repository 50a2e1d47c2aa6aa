"""How far off a numeric model's predictions are, and the interval that holds most true values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgp.data.frames import Values, take
from dgp.data.numerals import significant
from dgp.data.rows import Rows
from dgp.scorecard.card import Scorecard

COVERAGE = 0.8
_MOST_ROWS = 50_000
_MOST_RANGES, _RANGE_ROWS, _RANGE_EVIDENCE = 6, 30, 12.0  # the last is a chi-squared
_MOST_WIDENINGS = 4
_MISS, _MISS_ERRORS = 0.05, 3.5  # a band's coverage is mended if off by so much, and by so many SE


@dataclass(frozen=True)
class Errors:
    """Each range of predictions has its own interval, which a few bands of the card may widen or narrow."""

    typical: float  # the median distance from the truth
    r2: float
    edges: tuple[float, ...]  # each range but the first starts at one
    intervals: tuple[tuple[float, float], ...]  # for each range, what to add to a prediction
    is_held_out: bool
    is_relative: bool = False  # whether that is in multiples of the prediction
    examples: tuple[float, ...] = ()  # a usual prediction of each range
    widenings: tuple[tuple[int, int, float], ...] = ()  # a test, one of its bands, and a factor

    def around(self, predictions: np.ndarray, card: Scorecard, values: Values | None = None) -> np.ndarray:
        """The intervals, as (rows, 2). Without the rows' `values`, those of no particular band."""
        reaches = np.array(self.intervals)[np.searchsorted(self.edges, predictions, "right")]
        for test, band, factor in self.widenings if values is not None else ():
            reaches[card.tests[test].bands(values) == band] *= factor  # type: ignore[arg-type]
        ends = predictions[:, None] + (reaches * predictions[:, None] if self.is_relative else reaches)
        return ends.clip(0 if getattr(card.target, "has_floor", False) else -np.inf)


def measure_errors(card: Any, values: Values, rows: Rows, held_out: np.ndarray | None = None) -> Errors:
    """From the predictions of models that did not see these rows, or else from the card's own.

    A card's own residuals are too small, so they are widened as Akaike's final prediction error says.
    """
    kept = np.flatnonzero(rows.masses)
    if len(kept) > _MOST_ROWS:
        kept = np.random.default_rng(0).choice(kept, _MOST_ROWS, replace=False)
    values, (truth, _, copies, weights) = take(values, kept), rows.take(kept)
    predictions = card.target.outcomes(card.totals(values, len(kept)))
    n_numbers = min(sum(test.n_bands - 1 for test in card.tests) / copies.sum(), 0.5) * (held_out is None)
    optimism = ((1 + n_numbers) / (1 - n_numbers)) ** 0.5
    misses = optimism * (truth - (predictions if held_out is None else held_out[kept]))
    is_relative = card.target.combine is np.multiply and predictions.min() > 0
    units = predictions if is_relative else 1
    # A truth of 0 is the whole of this card's prediction away, whatever a fold's model made of its row.
    is_zero = (truth == 0) & card.target.has_floor
    residuals = np.where(is_zero, -predictions, misses) / units

    edges = _ranges(predictions, residuals, weights)
    ranges, tail = np.searchsorted(edges, predictions, "right"), (1 - COVERAGE) / 2
    members = [ranges == place for place in range(len(edges) + 1)]
    ends = [_quantiles(residuals[rows], weights[rows], [tail, 1 - tail], 3) for rows in members]
    for end, rows in zip(ends, members, strict=True):
        if np.average(is_zero[rows], weights=weights[rows]) > tail:  # then every interval starts at 0
            end[0] = -float((predictions / units)[rows].max())
    errors = Errors(
        _quantiles(np.abs(misses), weights, [0.5], 2)[0],
        round(card.target.score(truth - misses, truth, weights), 4),
        tuple(edges),
        tuple((min(low, 0), max(high, 0)) for low, high in ends),  # a rare claim's prediction lies within too
        held_out is not None,
        bool(is_relative),
        tuple(_quantiles(predictions[rows], weights[rows], [0.5], 3)[0] for rows in members),
    )
    reaches = np.array(errors.intervals)[ranges, (residuals > 0).astype(int)]
    is_spread = reaches != 0  # no factor could widen the others
    stretches = np.abs(residuals) / np.where(is_spread, np.abs(reaches), np.inf)
    bands = [np.where(is_spread, test.bands(values), test.n_bands) for test in card.tests]
    widenings = _widenings(card, bands, stretches, weights) if is_spread.mean() > COVERAGE else ()
    return replace(errors, widenings=widenings)


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: Sequence[float], digits: int) -> list[float]:
    """The least that holds such a share of one more row than there are, as in conformal prediction."""
    widened = 0.5 + (np.array(shares) - 0.5) * (len(values) + 1) / len(values)
    found = np.quantile(values, widened.clip(0, 1), method="inverted_cdf", weights=weights)
    return [significant(value, digits) for value in found]


def _ranges(predictions: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> list[float]:
    """The predictions at which the residuals change in size or side."""
    from scipy.stats import rankdata
    from sklearn.tree import DecisionTreeRegressor

    from dgp.data.cuts import round_numbers

    distinct, places = np.unique(predictions, return_inverse=True)
    ranks = rankdata([residuals, np.abs(residuals)], axis=1).T * (12**0.5 / len(residuals))  # of variance 1
    grower = DecisionTreeRegressor(max_leaf_nodes=_MOST_RANGES, min_samples_leaf=_RANGE_ROWS, random_state=0)
    grower.set_params(min_impurity_decrease=_RANGE_EVIDENCE / 2 / len(residuals))
    tree = grower.fit(places[:, None], ranks, weights).tree_
    below = np.sort(tree.threshold[tree.feature == 0]).astype(int)
    return (-round_numbers(-distinct[below + 1], -distinct[below]) + 0.0).tolist() if len(below) else []


def _widenings(
    card: Scorecard, bands: list[np.ndarray], stretches: np.ndarray, weights: np.ndarray
) -> tuple[tuple[int, int, float], ...]:
    """`stretches` are the factors that each row's interval would need to reach its truth."""
    found = list[tuple[int, int, float]]()
    for _ in range(_MOST_WIDENINGS * bool(card.tests)):
        misses = dict[tuple[int, int], float]()
        for place, (test, in_band) in enumerate(zip(card.tests, bands, strict=True)):
            masses, squares, held = (
                np.bincount(in_band, one, test.n_bands + 1)[:-1]
                for one in (weights, weights**2, weights * (stretches <= 1.01))
            )
            gaps, errors = np.abs(held - COVERAGE * masses), (COVERAGE * (1 - COVERAGE) * squares) ** 0.5
            is_off = (gaps > _MISS * masses) & (gaps > _MISS_ERRORS * errors)
            misses |= {(place, band): gaps[band] / errors[band] for band in np.flatnonzero(is_off).tolist()}
        if not misses:
            break
        place, band = max(misses, key=misses.__getitem__)
        members = bands[place] == band
        factor = _quantiles(stretches[members], weights[members], [COVERAGE], 2)[0]
        before, after = (
            abs(np.average(stretches[members] <= 1.01 * scale, weights=weights[members]) - COVERAGE)
            for scale in (1, factor)
        )
        if not factor or after > before / 2 or any(widening[:2] == (place, band) for widening in found):
            break  # with many equal values, no factor gives the right share
        stretches = np.where(members, stretches / factor, stretches)
        found.append((place, band, factor))
    return tuple(found)
