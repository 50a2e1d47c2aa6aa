"""What a model did on its training rows: totals only, never a row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dgp.data.frames import Values
from dgp.data.numerals import significant
from dgp.data.rows import ClassFactors, Rows
from dgp.data.scorer import Scorer
from dgp.data.target import Classes, Target, cross_table
from dgp.validation.drift import Profile, total_profile
from dgp.validation.intervals import Errors
from dgp.validation.results import Validation

_IMPORTANCE_ROWS = 2048
_FORMER = "The cut-off has been changed since. Accuracy, cost and the confusion matrix are of the former one."

Counts = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Record:
    """The figures that printouts, pictures and reports show beside a model."""

    n_rows: int
    score: float | None  # accuracy or R²; None if it was edited without rows
    importances: tuple[float, ...]  # for each of the model's columns
    confusion: Counts = ()  # (true class, predicted class)
    leads: Counts = ()  # of two classes, each lead of the second that occurred, and its rows of each class
    is_current: bool = True  # False if `confusion` was counted before the decision was changed
    source: str | None = None  # the data file's name
    weight: str | None = None  # the name of the column of sample weights
    class_weight: ClassFactors = None
    # The logbook's columns, thinned.
    history: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    errors: Errors | None = None
    validation: Validation | None = None
    # For each of the model's columns, unless it is straight from a toolbox.
    profiles: tuple[Profile, ...] = ()
    spread: Profile | None = None  # of the total; see `drift.ranked_total`
    edits: tuple[str, ...] = ()

    def with_figures(self, figures: Record, **more: Any) -> Record:
        """The record of the same model's next version, which was weighted in the same way."""
        return replace(figures, weight=self.weight, class_weight=self.class_weight, **more)


def make_record(
    scorer: Scorer, totals: np.ndarray, rows: Rows, values: Callable[[np.ndarray], Values]
) -> Record:
    """The record of rows with these totals. `values(rows)` gives some of them, encoded."""
    target, outcomes, copies = scorer.target, scorer.target.outcomes(totals), rows.copies
    draws = np.random.default_rng(0).integers(copies.sum(), size=_IMPORTANCE_ROWS)
    drawn = np.searchsorted(copies.cumsum(), draws, "right")
    importances = _importances(scorer, values(drawn))
    record = Record(int(copies.sum()), 0, importances, spread=total_profile(totals, copies))
    record = with_outcomes(record, target, outcomes, rows)
    if not isinstance(target, Classes) or len(target.labels) > 2:
        return record
    leads = np.diff(target.class_points(totals), axis=0)[0]
    span = np.arange(leads.min(), leads.max() + 1)
    table = cross_table(leads - span[0], len(span), rows.truth, 2, copies)
    return replace(record, leads=_counts(np.column_stack([span, table])[table.any(axis=1)]))


def with_outcomes(record: Record, target: Target, outcomes: np.ndarray, rows: Rows) -> Record:
    """With the score and the confusion matrix of these predictions."""
    n_classes = len(getattr(target, "labels", ()))
    confusion = cross_table(outcomes, n_classes, rows.truth, n_classes, rows.copies).T if n_classes else ()
    score = target.score(outcomes, rows.truth, rows.masses)
    return replace(record, score=significant(score, 6), confusion=_counts(confusion))


def recounted(record: Record, target: Classes) -> Record:
    """The record of the same model with another decision."""
    if record.validation and _FORMER not in (warnings := record.validation.warnings):
        record = replace(record, validation=replace(record.validation, warnings=(*warnings, _FORMER)))
    if not record.leads:
        return replace(record, is_current=False)
    leads, *rows = np.transpose(record.leads)
    winners = replace(target, ranks=None).outcomes(np.array([0 * leads, leads]))
    confusion = np.array([np.bincount(winners, counts, 2) for counts in rows])
    accuracy = confusion.trace() / confusion.sum()
    return replace(record, confusion=_counts(confusion), score=significant(accuracy, 6))


def _counts(table: Any) -> Counts:
    return tuple(map(tuple, np.asarray(table).astype(int).tolist()))


def _importances(scorer: Scorer, values: Values) -> tuple[float, ...]:
    """How far the predictions move when one column's values come from other rows, as shares."""

    def expected(columns: Values) -> np.ndarray:
        return scorer.target.expected(scorer.totals(columns, _IMPORTANCE_ROWS))

    usual = expected(values)
    moves = [
        float(np.abs(expected([*values[:i], np.roll(values[i], 1), *values[i + 1 :]]) - usual).sum())
        for i in range(len(values))
    ]
    return tuple(move / (sum(moves) or 1) for move in moves)
