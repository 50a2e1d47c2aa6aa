"""What a graph did on its training rows: totals only, never a row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dgp.data.frames import Values
from dgp.data.numerals import significant
from dgp.graph.bands import find_bands
from dgp.graph.drift import Profile
from dgp.graph.errors import Errors, r_squared
from dgp.graph.lines import answer
from dgp.graph.predict import Predictor
from dgp.graph.validation import Validation

_IMPORTANCE_ROWS = 2048
_FORMER = "The cut-off has been changed since. Accuracy, cost and the confusion matrix are of the former one."

Counts = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Record:
    """The figures that pictures and reports show beside a graph."""

    target: str | None  # the label column's name
    traffic: Counts  # for each node, or each line of a page, the rows that took each branch
    confusion: Counts  # (true class, predicted class)
    importances: tuple[float, ...]  # for each of the graph's columns
    history: dict[str, tuple[float, ...]] = field(default_factory=dict)  # the logbook's columns, thinned
    outcomes: Counts = ()  # for each line of a page, the rows of each class that it applies to
    bands: Counts = ()  # for each column of a page, the rows in each of its bands
    leads: Counts = ()  # of two classes, each lead of the second that occurred, and its rows of each class
    is_current: bool = True  # False if `confusion` was counted before the decision was changed
    means: tuple[float, ...] = ()  # of a numeric target: over all rows, then over those of each line
    r2: float | None = None  # on the training rows
    errors: Errors | None = None
    validation: Validation | None = None
    profiles: tuple[
        Profile, ...
    ] = ()  # for each of the graph's columns, unless it is straight from a toolbox


def make_record(
    predictor: Predictor,
    values: Values,
    labels: np.ndarray,
    copies: np.ndarray,
    target: str | None,
    amounts: np.ndarray | None = None,
    scatter: float = 0,
) -> Record:
    """The record of encoded rows, each of which stands for `copies` of the user's."""
    graph, scores = predictor.graph, predictor.scores(values, len(labels))
    n_classes = len(graph.classes)

    def count(keys: np.ndarray, size: int) -> tuple[int, ...]:
        return tuple(np.bincount(keys, copies, size).astype(int).tolist())

    def cross(keys: np.ndarray, size: int) -> np.ndarray:
        return np.reshape(count(keys * n_classes + labels, size * n_classes), (size, n_classes))

    rows = np.random.default_rng(0).choice(len(labels), _IMPORTANCE_ROWS, p=copies / copies.sum())
    confusion = cross(predictor.winners_of(scores).astype(np.intp), n_classes).T
    record = Record(
        target, (), _counts(confusion), _importances(predictor, [column[rows] for column in values])
    )
    if n_classes == 2:
        leads, places = np.unique(scores[1] - scores[0], return_inverse=True)
        record = replace(record, leads=_counts(np.column_stack([leads, cross(places, len(leads))])))
    if graph.lines is None:
        return replace(record, traffic=predictor.walker.traffic(values, copies))
    answers = list(zip(graph.lines, answer(graph.lines, values), strict=True))
    if amounts is not None:
        shares = [copies, *(copies * (steps > 0) for _, (_, steps) in answers)]
        means = tuple(significant(own @ amounts / max(own.sum(), 1), 6) for own in shares)
        record = replace(
            record, means=means, r2=round(r_squared(graph.amounts(scores[0]), amounts, copies, scatter), 4)
        )
    questions = [find_bands(graph, column).question for column in range(len(graph.columns))]
    return replace(
        record,
        traffic=tuple(count(branches + 1, len(line.steps) + 1)[1:] for line, (branches, _) in answers),
        outcomes=_counts([cross(np.sign(steps), 2)[1] for _, (_, steps) in answers]),
        bands=tuple(count(own.branches(values[own.column]), own.n_branches) for own in questions),
    )


def recounted(record: Record, predictor: Predictor) -> Record:
    """The record of the same graph with another decision."""
    if record.validation and _FORMER not in (warnings := record.validation.warnings):
        record = replace(record, validation=replace(record.validation, warnings=(*warnings, _FORMER)))
    if not record.leads:
        return replace(record, is_current=False)
    leads, *rows = np.transpose(record.leads)
    winners = predictor.winners_of(np.array([0 * leads, leads]))
    return replace(record, confusion=_counts([np.bincount(winners, own, 2).astype(int) for own in rows]))


def _counts(table: Any) -> Counts:
    return tuple(tuple(map(int, row)) for row in table)


def _importances(predictor: Predictor, values: Values) -> tuple[float, ...]:
    """How far the probabilities move when one column's values come from other rows, as shares."""

    def probabilities(columns: Values) -> np.ndarray:
        graph, scores = predictor.graph, predictor.scores(columns, _IMPORTANCE_ROWS)
        return scores if graph.is_numeric else graph.probabilities(scores)

    usual = probabilities(values)
    moves = [
        float(np.abs(probabilities([*values[:i], np.roll(values[i], 1), *values[i + 1 :]]) - usual).sum())
        for i in range(len(values))
    ]
    return tuple(move / (sum(moves) or 1) for move in moves)
