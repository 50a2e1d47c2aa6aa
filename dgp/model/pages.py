"""A version 2 page as a scorecard's tests.

The rows that a line is asked of become disjoint *cases*, each a list of conditions: "a or b" is "a", and
"not a, and b". The lines on one column in one case then add up to one test.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.model.checks import MAX_CARD_TESTS
from dgp.scorecard.bands import band_by, probes
from dgp.scorecard.card import Condition, Tally, Test

Case = frozenset[tuple[int, bool]]  # lines' questions, each with whether a row counts a step there


class Line(NamedTuple):
    """Asked of all rows, or of those to which a line `after` applies; if `negated`, of the rest."""

    question: Question
    steps: tuple[int, ...]  # how often each branch counts the points
    points: tuple[int, ...]
    after: tuple[int, ...]
    negated: bool
    rows: tuple[int, ...]  # by branch
    observed: tuple[float, ...]  # of the rows that count a step


def page_tests(
    lines: Sequence[Line], columns: Sequence[Column], observed: tuple[float, ...]
) -> tuple[Test, ...]:
    """`observed` is of all training rows."""
    applies, idles, groups = list[list[Case]](), list[list[Case]](), dict[tuple[Case, int], list[Line]]()
    whole = set[Line]()
    for place, line in enumerate(lines):
        met, unmet = list[Case](), [Case()]
        for earlier in line.after:
            met, unmet = met + _both(unmet, applies[earlier]), _both(unmet, idles[earlier])
        asked, passed = (met, unmet) if line.after and not line.negated else (unmet, met)
        applies.append(_both(asked, [Case({(place, True)})]))
        idles.append(passed + _both(asked, [Case({(place, False)})]))
        whole |= {line} if len(asked) == 1 else set()
        for case in asked:
            groups.setdefault((case, line.question.column), []).append(line)
    tests = []
    for (case, place), members in groups.items():
        conditions, test = _conditions(case, lines, columns), _summed(members, place, columns[place])
        if conditions is not None and np.any(test.points):
            if whole >= set(members):
                test = replace(
                    test, tallies=_tallies(test, members, columns[place], None if case else observed)
                )
            tests.append(replace(test, conditions=conditions))
    return tuple(tests)


def _both(cases: list[Case], others: list[Case]) -> list[Case]:
    if len(cases) * len(others) > 10 * MAX_CARD_TESTS:
        raise ValueError("its lines hang together in too many ways")
    joined = (one | other for one, other in product(cases, others))
    return [case for case in joined if len(dict(case)) == len(case)]


def _conditions(case: Case, lines: Sequence[Line], columns: Sequence[Column]) -> tuple[Condition, ...] | None:
    """One for each column; None if no row can meet them."""
    by_column, found = dict[int, list[tuple[Line, bool]]](), []
    for place, counts in sorted(case):
        by_column.setdefault(lines[place].question.column, []).append((lines[place], counts))
    for place, asked in by_column.items():
        values = probes(columns[place], [line.question for line, _ in asked])
        answers = [(line.question.outcomes(values, line.steps) > 0) == counts for line, counts in asked]
        if not (holds := np.all(answers, axis=0)).any():
            return None
        question, keys = band_by(place, columns[place], values, holds.tolist())
        found += [Condition(question, tuple(np.flatnonzero(keys).tolist()))] * (not holds.all())
    return tuple(found)


def _summed(lines: Sequence[Line], place: int, column: Column) -> Test:
    values = probes(column, [line.question for line in lines])
    sums: Any = sum(np.outer(line.steps, line.points)[line.question.branches(values)] for line in lines)
    has_missing = any(line.rows[line.question.missing] for line in lines)
    question, points = band_by(place, column, values, list(map(tuple, sums.tolist())), has_missing)
    return Test(question, tuple(points))


def _tallies(
    test: Test, lines: Sequence[Line], column: Column, of_all: tuple[float, ...] | None
) -> tuple[Tally, ...]:
    """The bands' figures, as far as they follow from the lines' own."""
    values = probes(column, [line.question for line in lines])
    bands = test.question.branches(values) == np.arange(test.n_bands)[:, None]
    in_branches = np.vstack([line.question.branches(values) == np.c_[: len(line.rows)] for line in lines])
    rows = np.concatenate([line.rows for line in lines])
    counts = _solved(in_branches, rows[:, None].tolist(), bands)[:, 0]
    if np.isnan(counts).any():
        return ()
    known = [(line.question.outcomes(values, line.steps) > 0, line.observed) for line in lines]
    known += [(np.ones(len(values), bool), of_all)] if of_all else []
    known += [(members, (0,) * len(lines[0].observed)) for members in in_branches[rows == 0]]
    sums = _solved(np.array([members for members, _ in known]), [rates for _, rates in known], bands)
    return tuple(
        Tally(n_rows, float(n_rows), tuple(rates.tolist()) if n_rows and np.isfinite(rates).all() else ())
        for n_rows, rates in zip(map(round, counts.tolist()), sums, strict=True)
    )


def _solved(sets: np.ndarray, sums: Sequence[Sequence[float]], wanted: np.ndarray) -> np.ndarray:
    """The sums over the `wanted` sets, from those over other sets; NaN where those leave them open."""
    mixes = np.linalg.lstsq(sets.T.astype(float), wanted.T.astype(float))[0].T
    is_known = np.isclose(mixes @ sets, wanted).all(axis=1, keepdims=True)
    return np.where(is_known, (mixes @ np.array(sums, float)).round(6) + 0.0, np.nan)
