"""Fitting a finished card's points again, all of them or some, and dropping a test or moving a cut first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from dgp.data.frames import Values
from dgp.data.losses import Loss
from dgp.data.rows import Rows
from dgp.data.target import Target
from dgp.scorecard.card import Scorecard
from dgp.scorecard.fitting import START_RIDGE, Cells, fit_levels, keep_directions
from dgp.scorecard.points import levels_of, whole_points, with_points, with_start

_HELD = 1e12
_FREE = 0.5  # the ridge on a level that has no earlier value to keep to

Blanks = list[np.ndarray]  # for each test (totals, bands), True where the points are to be fitted


def no_blanks(card: Scorecard) -> Blanks:
    return [np.zeros((len(card.start), test.n_bands), bool) for test in card.tests]


def changed(card: Scorecard, drop: Sequence[int], move: Mapping[int, Any]) -> tuple[Scorecard, Blanks]:
    """The card without some tests and with some cuts moved; and which points are left to be fitted."""
    for number in (*drop, *move):
        if not isinstance(number, Integral) or not 1 <= number <= card.n_tests:
            raise ValueError(f"There is no test {number!r}; the card has tests 1 to {card.n_tests}.")
    blanks = no_blanks(card)
    for number, threshold in move.items():
        card, table = _with_cut_moved(card, number - 1, threshold), card.tables[number - 1][:, :-1]
        blanks[number - 1] = (table != card.target.neutral) | (table == card.target.neutral).all()
    dropped = {place for number in drop for place in card.family(number - 1)}
    kept = [place for place in range(card.n_tests) if place not in dropped]
    (card := card.with_tests(card.tests[place] for place in kept)).check_required()
    return card, [blanks[place] for place in kept]


def _with_cut_moved(card: Scorecard, place: int, threshold: Any) -> Scorecard:
    """The nearest cut goes, and a band starts at the threshold. The tests under it follow."""
    question = card.tests[place].question
    column = card.columns[question.column]
    if not question.cuts:
        raise ValueError(f"Test {place + 1} has no threshold to move.")
    if not np.isfinite(edge := column.encode_cell(threshold)):
        raise ValueError(f"Test {place + 1} needs a finite threshold; got {threshold!r}.")
    if edge not in dict(card.steering.cuts).get(column.name, [edge]):
        raise ValueError(f"{threshold!r} is not among the given cuts of {column.name!r}.")
    new = edge - 1 if column.kind == "date" else float(np.nextafter(edge, -np.inf))
    old = min(question.cuts, key=lambda cut: abs(cut - new))

    def moved(asking: Any) -> Any:
        if asking.question.column != question.column:
            return asking
        cuts = tuple(sorted(new if cut == old else cut for cut in asking.question.cuts))
        return replace(asking, question=replace(asking.question, cuts=cuts))

    tests = list(card.tests)
    for member in card.family(place):
        conditions = tuple(map(moved, tests[member].conditions))
        tests[member] = replace(
            moved(tests[member]) if member == place else tests[member], conditions=conditions
        )
    return card.with_tests(tests)


def _nats(card: Scorecard, bands: list[np.ndarray], rows: Rows, loss: Loss) -> float:
    """What a weight of 1 is worth, going by the card's own scatter on these rows."""
    if not loss.has_free_dispersion:
        return 1.0
    predicted = card.target.outcomes(card.add_up(bands, len(rows.truth)))
    at = loss.slopes(loss.link(loss.response(predicted)), loss.response(rows.truth), rows.weights)
    curvature, scatter = at.curvatures.sum(), (at.residuals[0] ** 2 / rows.weights).sum()
    return float(curvature / max(scatter, 1e-4 * curvature))


def with_all_points(card: Scorecard, values: Values, rows: Rows, target: Target) -> Scorecard:
    """The same tests, on the scale of `target`. Points keep to the old ones unless the rows differ."""
    by_name = dict(zip((column.name for column in card.columns), values, strict=True))

    def find_bands(draft: Scorecard) -> list[np.ndarray]:
        return [test.bands([by_name[column.name] for column in draft.columns]) for test in draft.tests]

    loss = target.loss(rows.truth, rows.weights)
    nats = _nats(card, find_bands(card), rows, loss)
    return with_points(replace(card, target=target), levels_of(card, loss), find_bands, rows, loss, nats)[0]


def with_blanks_filled(
    card: Scorecard, blanks: Blanks, values: Values, rows: Rows, fits_start: bool
) -> Scorecard:
    """These points are fitted, while all others are held."""
    target, bands = card.target, [test.bands(values) for test in card.tests]
    loss = target.loss(rows.truth, rows.weights)
    cells, levels = Cells(bands, rows, loss, _nats(card, bands, rows, loss)), levels_of(card, loss)
    if not fits_start:
        levels = levels._replace(starts=loss.link(target.response(loss, np.array([card.start]).T))[:, 0])
    ridges = [np.where(blank, _FREE, np.inf) for blank in blanks]
    levels, curvatures = fit_levels(cells, levels, ridges, START_RIDGE if fits_start else _HELD)
    keep_directions(card, levels, curvatures)
    tests = []
    for test, level, is_blank in zip(card.tests, levels.by_test, blanks, strict=True):
        if fits_start and not test.conditions and is_blank.all():  # the start makes up for it
            level -= (level.min(axis=1) if target.link(2) > 0 else level.max(axis=1))[:, None]
        fitted = np.array(whole_points(card, level, loss.spread), object)
        points = np.where(is_blank.T, fitted, np.array(test.points, object))
        tests.append(replace(test, points=tuple(map(tuple, points.tolist()))))
    card = card.with_tests(tests)
    return (with_start(card, cells, levels.starts) if fits_start else card).tallied(bands, rows)
