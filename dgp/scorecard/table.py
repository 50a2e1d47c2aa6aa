"""The table of bands, which the printout, the report, the workbook and the edits all read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dgp.data.extras import pd
from dgp.scorecard.bands import describe, labels, marked
from dgp.scorecard.card import Scorecard, Tally, Test

START = "start"


class Band(NamedTuple):
    test: int  # from 1
    column: str
    condition: str
    band: str
    is_marked: bool
    points: tuple[Any, ...]
    tally: Tally | None  # None if the training rows are not known


def condition_of(card: Scorecard, test: Test) -> str:
    """Which rows a test counts for; empty for all. Where missing values go is said by the test above it."""
    has_parent = card.parent(card.tests.index(test)) is not None
    said = []
    for condition in test.conditions:
        names_missing = not has_parent or condition.question.missing == condition.question.n_present
        said.append(
            describe(card.column_of(condition), condition.question, condition.branches, names_missing)
        )
    return ("; and " if any(", " in text or " or " in text for text in said) else " and ").join(said)


def bands_of(card: Scorecard) -> Iterator[Band]:
    """A row for each band of each test."""
    for number, test in enumerate(card.tests, 1):
        column, condition = card.column_of(test), condition_of(card, test)
        for band, label in enumerate(labels(column, test.question)):
            is_marked = band == marked(column, test.question)
            tally = test.tallies[band] if test.tallies else None
            yield Band(number, column.name, condition, label, is_marked, test.points[band], tally)


def to_frame(card: Scorecard, n_rows: int) -> pd.DataFrame:
    """See `Model.to_frame`."""
    target, bands = card.target, list(bands_of(card))
    has_start = any(amount != target.neutral for amount in card.start) or not bands
    bands = [Band(0, "", "", START, False, card.start, None)] * has_start + bands

    def row(band: Band) -> dict[str, Any]:
        tally, test = band.tally or Tally(0), card.tests[band.test - 1] if band.test else None
        rows = tally.rows if band.tally else None if band.test else n_rows
        return {
            **{field: getattr(band, field) for field in ("test", "column", "condition", "band")},
            "marked": band.is_marked,
            **dict(zip(target.point_titles, map(target.worth, band.points), strict=True)),
            "rows": rows,
            "share": None if rows is None else rows / max(n_rows, 1),
            **target.rates(tally.mass, tally.observed),
            "reason_code": test.code if test else "",
            "reason": test.reason if test else "",
        }

    return pd.DataFrame(list(map(row, bands)))
