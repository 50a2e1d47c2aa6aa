"""Labelled rows that training did not see, encoded as its own were."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgp.data.frames import as_frame, locate
from dgp.data.table import encode_labels
from dgp.data.training import Training


class Labelled(NamedTuple):
    values: dict[str, np.ndarray]  # by column name
    labels: np.ndarray  # positions among the training classes; -1 for another class


def label_rows(training: Training, frame: Any, labels: Any) -> Labelled:
    frame = as_frame(frame)
    classes, codes = encode_labels(labels, len(frame))
    known = pd.Index(training.classes.tolist(), dtype=object).get_indexer(classes.tolist())
    if not (known >= 0).any():
        raise ValueError(f"None of these labels, {classes.tolist()[:5]}, is a class of the training rows.")
    places = locate([column.name for column in training.columns], frame, training.inputs)
    values = {}
    for column, place in zip(training.columns, places, strict=True):
        values[column.name] = column.encode(frame.iloc[:, place])
        if np.isinf(values[column.name]).any():
            raise column.refuse_infinity()
    return Labelled(values, known[codes])
