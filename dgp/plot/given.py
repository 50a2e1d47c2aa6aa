"""How a model does on the labelled rows that are given for its report."""

from typing import Any, NamedTuple

import numpy as np

from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.validation.record import Record

_R2_ROUNDING = 1e-4  # of the record's


class Given(NamedTuple):
    n_rows: int
    figure: str
    confusion: list[list[int]]  # (true, predicted); labels that the model does not know share an extra row
    looks_trained_on: bool


def judge(scorer: Scorer, record: Record, frame: Any, labels: Any) -> Given:
    """The rows' accuracy or R², and whether their totals are those of the training table."""
    target, trained = scorer.target, np.array(record.confusion)
    outcomes = scorer.apply(frame, target.outcomes)
    truth = target.encode(labels, len(outcomes))
    score = target.score(outcomes, truth)
    if not isinstance(target, Classes):
        return Given(len(truth), f"R² is {score:.3f}", [], abs(score - record.score) <= _R2_ROUNDING)
    n_classes = len(target.labels)
    counts = np.zeros((n_classes + 1, n_classes), int)  # the last row is at UNSEEN
    np.add.at(counts, (truth, outcomes), 1)
    counts = counts[: n_classes + counts[-1].any()]
    # Once the decision has changed, only the classes' sizes can still be compared.
    own, former = (counts, trained) if record.is_current else (counts.sum(axis=1), trained.sum(axis=1))
    return Given(len(truth), f"accuracy is {score:.1%}", counts.tolist(), np.array_equal(own, former))
