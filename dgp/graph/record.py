"""What a graph did on its training rows: totals only, never a row."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from dgp.graph.lines import line_traffic
from dgp.graph.predict import Predictor, Values

_IMPORTANCE_ROWS = 2048


@dataclass(frozen=True)
class Record:
    """The figures that pictures and reports show beside a graph."""

    target: str | None  # the label column's name
    traffic: tuple[
        tuple[int, ...], ...
    ]  # for each node, or each line of a page, the rows that took each branch
    confusion: tuple[tuple[int, ...], ...]  # (true class, predicted class)
    importances: tuple[float, ...]  # for each of the graph's columns
    history: dict[str, tuple[float, ...]] = field(default_factory=dict)  # the logbook's columns, thinned


def make_record(
    predictor: Predictor, values: Values, labels: np.ndarray, copies: np.ndarray, target: str | None
) -> Record:
    """The record of encoded rows, each of which stands for `copies` of the user's."""
    n_classes, lines = len(predictor.graph.classes), predictor.graph.lines
    pairs = labels * n_classes + predictor.winners_of(predictor.scores(values, len(labels)))
    confusion = np.bincount(pairs, copies, n_classes**2).astype(int).reshape(n_classes, n_classes)
    rows = np.random.default_rng(0).choice(len(labels), _IMPORTANCE_ROWS, p=copies / copies.sum())
    return Record(
        target,
        predictor.traffic(values, copies) if lines is None else line_traffic(lines, values, copies),
        tuple(map(tuple, confusion.tolist())),
        _importances(predictor, [column[rows] for column in values]),
    )


def _importances(predictor: Predictor, values: Values) -> tuple[float, ...]:
    """How far the probabilities move when one column's values come from other rows, as shares."""

    def probabilities(columns: Values) -> np.ndarray:
        return predictor.graph.probabilities(predictor.scores(columns, _IMPORTANCE_ROWS))

    usual = probabilities(values)
    moves = [
        float(np.abs(probabilities([*values[:i], np.roll(values[i], 1), *values[i + 1 :]]) - usual).sum())
        for i in range(len(values))
    ]
    return tuple(move / (sum(moves) or 1) for move in moves)
