"""A scorecard's totals: a CASE for each test, and their sum."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from dgp.data.target import Number
from dgp.data.wording import name
from dgp.export.sql.query import Query, case, chain, comment
from dgp.export.sql.reading import Reader
from dgp.scorecard.bands import labels
from dgp.scorecard.card import Scorecard, Test
from dgp.scorecard.table import condition_of

_LONGEST_REMARK = 60
_MOST_DECIMALS = 9


def card_totals(
    query: Query, reader: Reader, card: Scorecard, needs_bands: bool
) -> tuple[list[str], list[str]]:
    """The totals' expressions; and each test's column, which holds its points or its band's number."""
    target, has_bands = card.target, needs_bands or len(card.start) > 1
    stem = "band" if has_bands else "points"
    columns = [query.column(f"{stem}_{place + 1}") for place in range(card.n_tests)]

    def amount(points: Any) -> str:
        return query.dialect.literal(target.worth(points))

    def lookup(place: int, test: Test) -> str:
        if has_bands:
            return _lookup(reader, card, place, [str(band) for band in range(1, test.n_bands + 1)], "0")
        amounts = [amount(points) for (points,) in test.points]
        return _lookup(reader, card, place, amounts, amount(target.neutral))

    remark = "the band of each test" if has_bands else f"the {target.points_heading} of each test"
    looked_up = [f"{lookup(place, test)} AS {columns[place]}" for place, test in enumerate(card.tests)]
    query.step("tests", remark, looked_up)

    def term(total: int, test: Test, column: str) -> str:
        by_band = enumerate((points[total] for points in test.points), 1)
        whens = [(str(band), amount(points)) for band, points in by_band if points != target.neutral]
        return case(whens, amount(target.neutral), column) if has_bands else column

    totals = []
    for total, start in enumerate(card.start):
        terms = [term(total, *pair) for pair in zip(card.tests, columns, strict=True)]
        terms = [added for added in terms if added != amount(target.neutral)]
        if target.combine is np.multiply:
            totals.append(chain([query.dialect.real(start), *terms], "*"))
        elif isinstance(target, Number):
            totals.append(_amount(query, target, amount(start), terms))
        else:
            totals.append(chain([amount(start)] * (bool(start) or not terms) + terms, "+"))
    return totals, columns


def _amount(query: Query, target: Number, start: str, terms: list[str]) -> str:
    """A decimal start keeps whole amounts from overflowing, and rounding removes binary noise."""
    total = chain([start + ".0" * start.lstrip("-").isdigit(), *terms], "+")
    decimals = -int(Decimal(repr(target.unit)).normalize().as_tuple().exponent)
    return query.dialect.real(f"round({total}, {decimals})" if 0 < decimals <= _MOST_DECIMALS else total)


def _lookup(reader: Reader, card: Scorecard, place: int, results: Sequence[str], idle: str) -> str:
    """The band of missing values comes last, as the ELSE; of categories, that of unknown ones."""
    test = card.tests[place]
    question, column = test.question, card.column_of(test)
    said = labels(column, question)
    last = question.otherwise if column.kind == "category" else question.missing
    only_if = f", only if {condition}" if (condition := condition_of(card, test)) else ""
    lines, guards = [""], ""
    for guard in test.conditions:
        others = [branch for branch in range(guard.question.n_branches) if branch not in guard.branches]
        guards += f" WHEN {reader.takes(guard.question, others)} THEN {idle}" if others else ""
    for band, result in enumerate(results):
        if band != last:
            remark = card.vote(test.points[band]) if len(card.start) > 1 else ""
            lines.append(f"WHEN {reader.takes(question, [band])} THEN {result}{comment(remark)}")
    rest = said[last][:_LONGEST_REMARK] + ", or missing" * (last == question.missing < question.n_present)
    title = f"{place + 1}. {name(column.name)}{only_if}"[: 2 * _LONGEST_REMARK]
    lines[0] = f"CASE{guards}{comment(f'{title}. ELSE is {rest}')}"
    return "\n    ".join([*lines, f"ELSE {results[last]} END"]) if len(lines) > 1 or guards else results[last]
