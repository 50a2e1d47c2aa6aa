"""Checking the user's table, labels and weights, and encoding them for training."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from dgp.data.amounts import encode_amounts, tamed
from dgp.data.columns import Column, infer_column
from dgp.data.frames import as_frame, column_names
from dgp.data.identifiers import group_columns, identifies_rows
from dgp.data.reading import readings_of
from dgp.data.thinning import thin

MAX_CLASSES = 1000
_FEW_ROWS = 20  # in fewer, any column may differ in every row
_CELLS_A_SECOND = 2_000_000  # so many are prepared in a fraction of a second

ClassWeight = Mapping[Any, float] | str | None


@dataclass(frozen=True)
class Table:
    """Labelled rows. Whole sample weights are counts of rows; other weights are only relative."""

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    classes: np.ndarray
    labels: np.ndarray  # (rows,) positions in `classes`
    weights: np.ndarray  # (rows,) all positive; they add up to the copies
    copies: np.ndarray  # (rows,) how many observations each row is
    target: str | None
    kept: np.ndarray | slice  # the rows of `frame` that are in use
    chances: np.ndarray  # (rows,) of each row's being kept; the weights make up for them
    inputs: tuple[str, ...]  # the names of all the user's columns
    amounts: np.ndarray | None  # (rows,) a numeric target; the two classes are then its low and high values
    groups: np.ndarray | None = None  # (rows,) whose row each is, as a number; -1 if that is not known

    def values(self, column: int) -> np.ndarray:
        """One column, encoded."""
        return self.all_values(column)[self.kept]

    def all_values(self, column: int) -> np.ndarray:
        """The same, with the rows that thinning left out."""
        values = self.columns[column].encode(self.frame.iloc[:, column])
        if np.isinf(values).any():
            raise self.columns[column].refuse_infinity()
        return values


def make_table(
    frame: Any,
    labels: Any,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    max_rows: float = math.inf,
    time_limit: float | None = None,
    exclude: Collection[str] = (),
    require: Collection[str] = (),
    is_numeric: bool = False,
    groups: Any = None,
) -> Table:
    """Check the training data, and thin it to about `max_rows`, or to what a time limit leaves room for.

    A column of IDs is left out, unless it is required or `dgp.data.files` has already judged the columns.
    So is a column that `groups` names. Without `groups`, a repeated ID stands in.
    """
    frame = as_frame(frame)
    for size, things in zip(frame.shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"The table has no {'rows' if things == 'sample(s)' else 'columns'}: "
                f"0 {things} (shape={frame.shape}) while a minimum of 1 is required."
            )
    amounts = encode_amounts(labels, len(frame)) if is_numeric else None
    classes, codes = (
        (np.arange(2), np.zeros(len(frame), np.intp)) if is_numeric else encode_labels(labels, len(frame))
    )
    weights, copies = _weights(classes, codes, sample_weight, class_weight)
    keys = [pd.factorize(cells, sort=True)[0] for cells in group_columns(frame, groups, require)]
    owners = min(keys, key=np.max, default=None)  # the largest groups
    if not (used := weights > 0).all():
        frame, codes, weights, copies = frame[used], codes[used], weights[used], copies[used]
    if amounts is not None:
        amounts, is_high = tamed(amounts[used], weights, copies.sum())
        codes = is_high.astype(np.intp)
    elif codes.min() == codes.max():
        raise ValueError(f"The labels hold only one class, {classes.tolist()[codes[0]]!r}; two are needed.")
    inputs, attrs = column_names(frame), frame.attrs
    frame = pd.DataFrame(frame, copy=False)  # without `attrs`, which pandas would copy at every step
    if (
        groups is not None
        and np.ndim(groups) == 0
        and (own := inputs[frame.columns.get_loc(groups)]) not in require
    ):
        exclude = {*exclude, own}
    places, found = [], []
    for place, (name, reading) in enumerate(zip(inputs, readings_of(attrs, inputs), strict=True)):
        if name in exclude:
            continue
        column = infer_column(name, cells := frame.iloc[:, place])
        is_trusted = name in require or attrs.get("screened") or name in attrs.get("chosen", ())
        is_trusted = (
            is_trusted or column.kind == "date" or (column.kind == "number" and cells.dtype.kind == "O")
        )
        if (
            len(inputs) > len(exclude) + 1
            and not is_trusted
            and len(frame) >= _FEW_ROWS
            and (why := identifies_rows(name, cells))
        ):
            warnings.warn(f"The column {name!r} is left out: it is {why}.", stacklevel=4)
            continue
        places.append(place)
        found.append(replace(column, reading=reading, words=tuple(attrs.get("answers", {}).get(name, ()))))
    if not found:
        raise ValueError("Every column is an ID, or is excluded.")
    frame, columns = frame.iloc[:, places] if len(places) < len(inputs) else frame, tuple(found)
    kept: np.ndarray | slice = slice(None)
    chances = np.ones(len(frame))
    if time_limit is not None:
        max_rows = min(max_rows, max(2000, time_limit * _CELLS_A_SECOND / (len(columns) + 1)))
    if len(frame) > max_rows:
        kept, chances, weights = thin(frame, columns, codes, weights, max_rows)
    weights = weights * (copies[kept].sum() / weights.sum())
    target = None if getattr(labels, "name", None) is None else str(labels.name)
    return Table(
        frame,
        columns,
        classes,
        codes[kept],
        weights,
        copies[kept],
        target,
        kept,
        chances,
        inputs,
        None if amounts is None else amounts[kept],
        None if owners is None else owners[used][kept],
    )


def encode_labels(labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each label's position among them."""
    if labels is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if not isinstance(labels, pd.Series):
        cells = pd.Series(labels) if isinstance(labels, list | tuple) and np.ndim(labels) == 1 else labels
        labels = cells if isinstance(cells, pd.Series) else column_or_1d(np.asarray(cells), warn=True)
    if len(labels) != n_rows:
        raise ValueError(
            f"There are {n_rows} rows but {len(labels)} labels: inconsistent numbers of samples."
        )
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise ValueError(f"{(codes < 0).sum()} labels are missing (NaN), the first in row {codes.argmin()}.")
    classes = np.asarray(distinct)
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        if len({isinstance(label, str) for label in classes}) > 1:
            raise ValueError("Unknown label type: the labels mix text with other values.")
        classes = np.array(classes.tolist())
    if classes.ndim > 1:
        raise ValueError("Unknown label type: a label must be one value, not a tuple.")
    if classes.dtype.kind in "fc" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise ValueError(
            "Unknown label type: the labels are continuous or infinite numbers, not classes. "
            "`dgp.CompactGraphRegressor` predicts numbers."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"The labels hold {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    order = np.argsort(classes)
    return classes[order], np.argsort(order)[codes]


def check_weights(sample_weight: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, and how many observations it is."""
    weights = np.ones(n_rows) if sample_weight is None else np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    are_counts = weights.sum() < 2**40 and (weights == weights.round()).all()
    return weights, weights.astype(np.int64) if are_counts else np.ones(n_rows, np.int64)


def _weights(
    classes: np.ndarray, codes: np.ndarray, sample_weight: Any, class_weight: ClassWeight
) -> tuple[np.ndarray, np.ndarray]:
    weights, copies = check_weights(sample_weight, len(codes))
    if class_weight == "balanced":
        weights /= np.maximum(np.bincount(codes, weights), 1e-300)[codes]
    elif class_weight is not None:
        if not isinstance(class_weight, Mapping):
            raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
        labels = pd.Index(classes).tolist()
        if (strange := [key for key in class_weight if key not in labels]) and set(labels) - set(
            class_weight
        ):
            raise ValueError(f"class_weight names {strange[0]!r}, but the classes are {labels}.")
        factors = np.array([class_weight.get(label, 1) for label in labels], float)
        if not (np.isfinite(factors) & (factors >= 0)).all() or not (factors[codes] * weights).any():
            raise ValueError("class_weight must be finite, not negative and not all zero.")
        weights *= factors[codes]
    return weights, copies
