"""From fitted levels to the points that are printed, and to the start that makes those add up."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy.optimize import brentq

from dgp.data.losses import Loss
from dgp.data.numerals import significant
from dgp.data.rows import Rows
from dgp.data.target import MAX_SCALE, MIN_SCALE, Classes, Number, Tariff
from dgp.scorecard.bands import band_by, probes
from dgp.scorecard.card import MAX_POINTS, MAX_START, Scorecard, Test
from dgp.scorecard.fitting import Cells, Levels, fit_levels, keep_directions

PRIOR = 30.0  # nats, on the square of a level's distance from where the search or the analyst had it
_ROUNDING_LOSS = 0.004  # of what the levels explain
_LARGEST_POINT = 100  # that the search for a scale goes up to
_SLIGHT = 0.1  # log odds, by which any band may be rounded; others by their standard error


def normalise(card: Scorecard, levels: Levels, cells: Cells) -> None:
    """Give 0 to each test's lowest band, or for a number its commonest. Its parent makes up for that."""
    for place in reversed(range(card.n_tests)):
        level = levels.by_test[place]
        if isinstance(card.target, Classes):
            zero = level.min(axis=1) if card.target.link(1) > 0 else level.max(axis=1)
        else:
            masses = np.bincount(cells.bands[place], cells.rows.masses)
            zero = level[:, masses[: card.tests[place].question.n_present].argmax()].copy()
        if parent := card.parent(place):
            levels.by_test[parent[0]][:, parent[1]] += zero[:, None]
        elif card.tests[place].conditions:
            continue
        else:
            levels.starts[: len(zero)] += zero
        level -= zero[:, None]


def choose_point(
    card: Scorecard, levels: Levels, curvatures: Sequence[np.ndarray], spread: float
) -> Scorecard:
    """The card with the largest worth of a point at which rounding costs next to nothing."""
    target = card.target
    if getattr(target, "scaling", None):
        return card
    by_total = zip(chain(*levels.by_test), chain(*curvatures), strict=True)
    flat = [(level, weights) for level, weights in by_total if weights.any()]
    largest = max((np.abs(level).max() for level, _ in flat), default=0) or 1.0
    if isinstance(target, Tariff):  # two decimals, or two digits of the largest factor's distance from 1
        unit = 10.0 ** min(math.floor(math.log10(largest)) - 1, -2)
        return replace(card, target=replace(target, unit=unit))
    if isinstance(target, Classes):
        shares = (largest / np.arange(1, _LARGEST_POINT, 0.25)).clip(MIN_SCALE, MAX_SCALE)
        sizes = [significant(size, 3) for size in shares]
    else:
        powers = math.floor(math.log10(largest * spread)) - np.arange(4)
        sizes = [float(f"{digit}e{power}") for power in powers for digit in (5, 2, 1)]
    steps = np.array(sizes)[:, None] / spread
    losses, is_close, explained = np.zeros(len(sizes)), np.ones(len(sizes), bool), 0.0
    for level, weights in flat:
        errors = (level / steps).round() * steps - level
        errors -= (errors @ weights / weights.sum())[:, None]  # the start takes that up
        losses += errors**2 @ weights
        is_slight = np.abs(errors) <= _SLIGHT * isinstance(target, Classes)
        is_close &= ((errors**2 * weights <= 1) | is_slight).all(axis=1)
        explained += (level - np.average(level, weights=weights)) ** 2 @ weights
    size = sizes[int(np.argmax([*(is_close & (losses <= _ROUNDING_LOSS * explained))[:-1], True]))]
    worth: dict[str, Any] = {"scale" if isinstance(target, Classes) else "unit": size}
    return replace(card, target=replace(target, **worth))


def whole_points(card: Scorecard, levels: np.ndarray, spread: float) -> tuple[tuple[Any, ...], ...]:
    """One test's levels as points, by band and by total."""
    if isinstance(card.target, Tariff):
        return tuple((_rounded_factor(factor, card.target),) for factor in np.exp(levels[0]).tolist())
    points = (levels.T * spread / card.target.link(1)).round().clip(-MAX_POINTS, MAX_POINTS)
    return tuple(map(tuple, points.astype(int).tolist()))


def _rounded_factor(factor: float, target: Tariff) -> float:
    return round(factor, target.decimals) if 0.1 <= factor < 10 else significant(factor, 2 + (factor > 1))


def levels_of(card: Scorecard, loss: Loss) -> Levels:
    """The levels that a card's points stand for, with starts at which the average row scores about 0."""
    by_test = [card.target.link(table[:, :-1].astype(float)) / loss.spread for table in card.tables]
    starts = np.zeros(loss.n_scores)
    n_rows = max((sum(tally.rows for tally in test.tallies) for test in card.tests), default=0)
    for test, level in zip(card.tests, by_test, strict=True):
        if test.tallies:
            starts[: len(level)] -= level @ [tally.rows / (n_rows or 1) for tally in test.tallies]
    return Levels(starts, by_test)


def merged(card: Scorecard) -> Iterator[Test]:
    """The tests with neighbouring bands of equal points joined, and without those that give none."""
    for test in card.tests:
        question, column = test.question, card.column_of(test)
        values = probes(column, [question])
        keys = [test.points[band] for band in question.branches(values).tolist()]
        has_own = question.missing == question.n_present
        if not has_own and column.kind != "category":  # its band is known by place, not by points
            joined, points = band_by(question.column, column, values, keys)
            joined = replace(joined, missing=joined.branch(values[question.missing]))
        else:
            joined, points = band_by(question.column, column, values, keys, has_own, test.points.index)
        if any(amount != card.target.neutral for band in points for amount in band):
            is_same = joined.n_branches == test.n_bands
            yield test if is_same else replace(test, question=joined, points=tuple(points), tallies=())


def with_start(card: Scorecard, cells: Cells, near: np.ndarray) -> Scorecard:
    """The card with the start at which its predictions add up to the rows' truth."""
    target, blank = card.target, replace(card, start=(card.target.neutral,) * len(card.start))
    if isinstance(target, Number):
        return _with_base(blank, target, blank.add_up(cells.bands, len(cells.rows.truth))[0], cells.rows)
    assert isinstance(target, Classes)
    rounded = levels_of(card, cells.loss)._replace(starts=near)
    starts = fit_levels(cells, rounded, [np.full(level.shape, np.inf) for level in rounded.by_test])[0].starts
    points = cells.loss.class_logits(starts) / target.scale
    if target.ranks is None:
        start, thousandths = np.divmod((1000 * (points - points.min())).round().astype(int), 1000)
        intercepts = thousandths / 1000
    else:
        start, intercepts = np.zeros(1, int), points - points[target.counted]
    if target.scaling:  # the total at even odds is given, and the start takes up the rest
        start[0] = round(target.scaling.even_total - intercepts[1 - target.counted])
        intercepts[1 - target.counted] = target.scaling.even_total
    target = replace(target, intercepts=tuple((intercepts.round(3) + 0.0).tolist()))
    return replace(card, start=tuple(start.tolist()), target=target)


def _with_base(card: Scorecard, target: Number, totals: np.ndarray, rows: Rows) -> Scorecard:
    mean = float(np.average(rows.truth, weights=rows.weights))
    if isinstance(target, Tariff):
        digits = 3 + int(np.log10(np.clip(mean / (rows.truth.std() or 1e-300), 1, 1e3)))  # 2,003 is not 2,000
        return replace(card, start=(significant(mean / np.average(totals, weights=rows.weights), digits),))
    distinct, places = np.unique(totals, return_inverse=True)
    amounts, weights = target.worth(distinct.astype(float)), np.bincount(places, rows.weights)
    start = mean - np.average(amounts, weights=weights)
    if target.has_floor and amounts[0] + start < 0 < mean:

        def excess(shift: float) -> float:
            return np.average(np.maximum(amounts + shift, 0), weights=weights) - mean

        start = brentq(excess, -amounts[-1], start + 1e-9 * mean, xtol=1e-9 * mean)
    # The start may need finer units than the points do, to bring the sum within half a per cent.
    size = np.average(np.abs(rows.truth), weights=rows.weights) / 20 if not target.has_floor else mean
    finest = max(abs(mean), size) / 200 if card.tests else abs(mean) / (1e4 if np.ptp(rows.truth) else 1e6)
    factor, room = 1, MAX_POINTS // max([1, *(np.abs(table).max() for table in card.tables)])
    while abs(math.remainder(start, target.unit / factor)) > finest and 10 * factor <= room:
        factor *= 10
    unit = significant(target.unit / factor, 9)
    if abs(whole := round(start / unit)) > MAX_START:
        raise ValueError("The target varies too little beside its size; subtract a constant from it.")
    tests = (replace(test, points=tuple((one * factor,) for (one,) in test.points)) for test in card.tests)
    return card.with_tests(tests, start=(whole,), target=replace(target, unit=unit))


def with_points(
    card: Scorecard,
    levels: Levels,
    find_bands: Callable[[Scorecard], list[np.ndarray]],
    rows: Rows,
    loss: Loss,
    nats: float,
) -> tuple[Scorecard, np.ndarray]:
    """The card with points and figures that are fitted to these rows, and the rows' totals.

    The given `levels` are the prior. A band keeps to them unless its own rows say otherwise.
    """
    cells = Cells(find_bands(card), rows, loss, nats)
    voted = (np.broadcast_to(level.any(axis=1)[:, None], level.shape) for level in levels.by_test)
    levels, curvatures = fit_levels(cells, levels, [np.where(is_voted, PRIOR, np.inf) for is_voted in voted])
    keep_directions(card, levels, curvatures)
    normalise(card, levels, cells)
    card = choose_point(card, levels, curvatures, loss.spread)
    points = (whole_points(card, level, loss.spread) for level in levels.by_test)
    card = card.with_tests(replace(test, points=own) for test, own in zip(card.tests, points, strict=True))
    card = card.with_tests(merged(_with_required(card, levels))).compacted()
    cells.bands = find_bands(card)
    card = with_start(card, cells, levels.starts).tallied(cells.bands, rows)
    return card, card.add_up(cells.bands, len(rows.truth))


def _with_required(card: Scorecard, levels: Levels) -> Scorecard:
    """A required column that rounding has left without points gets the least that there are."""
    tests, target = list(card.tests), card.target
    for name in card.steering.require:
        places = [place for place, test in enumerate(tests) if card.column_of(test).name == name]
        if places and all((card.tables[place] == target.neutral).all() for place in places):
            level = levels.by_test[places[0]]
            if largest := np.abs(level).max():
                least = target.unit if isinstance(target, Tariff) else abs(target.link(1))
                points = whole_points(card, level * least / largest, 1)
                tests[places[0]] = replace(tests[places[0]], points=points)
    return card.with_tests(tests)
