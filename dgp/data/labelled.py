"""Labelled rows that training did not see, encoded as its own were."""

from typing import Any, NamedTuple

import numpy as np

from dgp.data.amounts import encode_amounts
from dgp.data.columns import class_places
from dgp.data.frames import as_frame, locate
from dgp.data.training import Training


class Labelled(NamedTuple):
    values: dict[str, np.ndarray]  # by column name
    labels: np.ndarray  # positions among the training classes; -1 for another class. Or a numeric target.


def label_rows(training: Training, frame: Any, labels: Any) -> Labelled:
    frame = as_frame(frame)
    is_numeric = training.amounts is not None
    truth = (
        encode_amounts(labels, len(frame))
        if is_numeric
        else class_places(list(training.classes), labels, len(frame))
    )
    places = locate([column.name for column in training.columns], frame, training.inputs)
    values = {}
    for column, place in zip(training.columns, places, strict=True):
        values[column.name] = column.encode(frame.iloc[:, place])
        if np.isinf(values[column.name]).any():
            raise column.refuse_infinity()
    return Labelled(values, truth)
