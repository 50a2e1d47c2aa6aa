"""Checking the user's table, labels and weights, and encoding them for training."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from dgp.data.columns import Column, infer_column
from dgp.data.frames import as_frame, column_names, each_column
from dgp.data.identifiers import by_row, screen
from dgp.data.reading import readings_of
from dgp.data.rows import ClassWeight, Rows, class_factors, weigh
from dgp.data.target import MAX_CLASSES, Classes, Number, Target, encode_amounts, plain_labels, require_length


@dataclass(frozen=True)
class Table:
    """Labelled rows. Whole sample weights are counts of rows; other weights are only relative."""

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    inputs: tuple[str, ...]  # the names of all the user's columns
    target: Target
    classes: np.ndarray  # the labels in the user's own type; none for a number
    rows: Rows
    positions: np.ndarray  # of the rows in the user's table; those without weight are left out
    n_rows: int  # of the user's table
    groups: np.ndarray | None = None  # whose row each is, as a number; -1 if that is not known
    grades: tuple[int, ...] | None = None  # each class's rank, if the labels have an order
    provenance: dict[str, Any] = field(default_factory=dict)  # for its models' records

    @cached_property
    def cells(self) -> list[pd.Series]:
        """Those of each column."""
        return each_column(self.frame)

    def values(self, column: int) -> np.ndarray:
        """One column, encoded."""
        return self.columns[column].encode_finite(self.cells[column])


def make_table(
    frame: Any,
    labels: Any,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    exclude: Collection[str] = (),
    require: Collection[str] = (),
    is_numeric: bool = False,
    groups: Any = None,
    exposure: Any = None,
) -> Table:
    """Check the training data.

    A column of IDs is left out, unless it is required or `dgp.data.files` has already judged the columns.
    So is a column that `groups` or `exposure` names. Without `groups`, a repeated ID stands in.
    """
    frame = as_frame(frame)
    for size, things in zip(frame.shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"The table has no {'rows' if things == 'sample(s)' else 'columns'}: "
                f"0 {things} (shape={frame.shape}) while a minimum of 1 is required."
            )
    title = None if getattr(labels, "name", None) is None else str(labels.name)
    if is_numeric:
        classes, truth = np.empty(0), encode_amounts(labels, len(frame))
    else:
        classes, truth = encode_labels(labels, len(frame))
    exposures = by_row("exposure", exposure, frame)
    factors = class_factors(classes, class_weight)
    rows = weigh(truth, sample_weight, factors, exposures)
    positions, n_rows = np.flatnonzero(rows.weights), len(frame)
    if len(positions) < len(frame):
        groups = groups if np.ndim(groups) == 0 else by_row("groups", groups, frame).iloc[positions]
        frame, rows = frame.iloc[positions], rows.take(positions)
    ids, owners = screen(frame, rows.truth, groups, require)
    if is_numeric:
        unit = None if exposures is None else str(exposures.name)
        target: Target = Number(name=title, has_floor=bool(rows.truth.min() >= 0), exposure=unit)
    else:
        target = Classes(name=title, labels=plain_labels(classes), frequencies=()).with_frequencies(rows)
    inputs = column_names(frame)
    named = [given for given in (groups, exposure) if given is not None and np.ndim(given) == 0]
    exclude = {*exclude, *{inputs[frame.columns.get_loc(label)] for label in named}.difference(require)}
    for place, why in ids.items() if len(inputs) > len(exclude) + 1 else ():
        if inputs[place] not in exclude:
            use = " Its rows count as groups." if owners is not None and owners.name == inputs[place] else ""
            warnings.warn(f"The column {inputs[place]!r} is left out: it is {why}.{use}", stacklevel=4)
            exclude.add(inputs[place])
    columns = _columns(frame, exclude)
    weight = getattr(sample_weight, "name", None)
    provenance = {"source": frame.attrs.get("source"), "class_weight": factors}
    provenance["weight"] = weight if isinstance(weight, str) else None
    frame = pd.DataFrame(frame, copy=False)  # without `attrs`, which pandas would copy at every step
    frame = frame.iloc[:, list(columns)] if len(columns) < len(inputs) else frame
    numbers = None if owners is None else pd.factorize(owners, sort=True)[0]
    kept, grades = tuple(columns.values()), _grades(labels, classes)
    return Table(frame, kept, inputs, target, classes, rows, positions, n_rows, numbers, grades, provenance)


def _grades(labels: Any, classes: np.ndarray) -> tuple[int, ...] | None:
    dtype = getattr(labels, "dtype", None)
    if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
        return None
    return tuple(np.argsort(np.argsort(dtype.categories.get_indexer(classes))).tolist())


def _columns(frame: pd.DataFrame, exclude: Collection[str]) -> dict[int, Column]:
    """By position, those that are not excluded."""
    inputs, attrs = column_names(frame), frame.attrs
    cells, answers = each_column(frame), attrs.get("answers", {})
    found = {
        place: replace(infer_column(name, cells[place]), reading=reading, words=tuple(answers.get(name, ())))
        for place, (name, reading) in enumerate(zip(inputs, readings_of(attrs, inputs), strict=True))
        if name not in exclude
    }
    if not found:
        raise ValueError("Every column is an ID, or is excluded.")
    return found


def encode_labels(labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each label's position among them."""
    if labels is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if not isinstance(labels, pd.Series):
        cells = pd.Series(labels) if isinstance(labels, list | tuple) and np.ndim(labels) == 1 else labels
        labels = cells if isinstance(cells, pd.Series) else column_or_1d(np.asarray(cells), warn=True)
    require_length(labels, n_rows, "label")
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
