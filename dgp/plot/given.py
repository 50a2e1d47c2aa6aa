"""How a model does on the labelled rows that are given for its report."""

from typing import Any, NamedTuple

import numpy as np

from dgp.data.amounts import encode_amounts
from dgp.data.columns import class_places
from dgp.graph.errors import r_squared
from dgp.graph.predict import Predictor
from dgp.graph.record import Record

_R2_ROUNDING = 1e-4  # of the record's


class Given(NamedTuple):
    n_rows: int
    figure: str
    confusion: list[list[int]]  # (true, predicted); labels that the model does not know share an extra row
    looks_trained_on: bool


def judge(predictor: Predictor, record: Record, frame: Any, labels: Any) -> Given:
    """The rows' accuracy or R², and whether their totals are those of the training table."""
    graph, trained = predictor.graph, np.array(record.confusion)
    if graph.is_numeric:
        predictions = predictor.outcomes(*predictor.encode(frame))
        r2 = r_squared(predictions, encode_amounts(labels, len(predictions)))
        is_same = record.r2 is not None and abs(r2 - record.r2) <= _R2_ROUNDING
        return Given(len(predictions), f"R² is {r2:.3f}", [], is_same)
    winners, n_classes = predictor.winners(frame), len(graph.classes)
    counts = np.zeros((n_classes + 1, n_classes), int)  # the last row is at UNSEEN
    np.add.at(counts, (class_places(graph.classes, labels, len(winners)), winners), 1)
    counts = counts[: n_classes + counts[-1].any()]
    # Once the decision has changed, only the classes' sizes can still be compared.
    own, former = (counts, trained) if record.is_current else (counts.sum(axis=1), trained.sum(axis=1))
    figure = f"accuracy is {counts.trace() / len(winners):.1%}"
    return Given(len(winners), figure, counts.tolist(), np.array_equal(own, former))
