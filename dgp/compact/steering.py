"""Checking the analyst's constraints against the table."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgp.compact.kernels import MISSING
from dgp.data.columns import Column, infer_column
from dgp.data.cuts import encode_cuts
from dgp.data.frames import column_names
from dgp.data.rows import Rows
from dgp.data.target import Classes, Target
from dgp.data.wording import hint
from dgp.scorecard.card import Steering

_MOST_CUTS = 64
_CLEAR = 4.0  # standard errors of a correlation


def make_steering(frame: pd.DataFrame, monotonic_cst: Any, require: Any, exclude: Any, cuts: Any) -> Steering:
    """The settings by column name. A column may also be given by its position."""
    names = column_names(frame)

    def find(column: Any, setting: str) -> str:
        if str(column) in names:
            return str(column)
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            return names[column]
        raise ValueError(f"{setting} names {column!r}, which is not a column.{hint(str(column), names)}")

    def listed(columns: Any, setting: str) -> tuple[str, ...]:
        columns = [] if columns is None else columns if pd.api.types.is_list_like(columns) else [columns]
        return tuple(dict.fromkeys(find(column, setting) for column in columns))

    if monotonic_cst is not None and not isinstance(monotonic_cst, Mapping):
        if np.shape(monotonic_cst) != (len(names),):
            raise ValueError("monotonic_cst must be a dict by column, or have one entry for each column.")
        monotonic_cst = dict(zip(names, monotonic_cst, strict=True))
    directions = {find(column, "monotonic_cst"): sign for column, sign in (monotonic_cst or {}).items()}
    for name, direction in directions.items():
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be 1, -1 or 0, but that of {name!r} is {direction!r}.")
    if not isinstance(cuts, Mapping | None):
        raise ValueError(f"cuts must be a dict from column to thresholds; got {cuts!r}.")
    given = {find(column, "cuts"): edges for column, edges in (cuts or {}).items()}
    columns = {name: infer_column(name, frame.iloc[:, names.index(name)]) for name in given}
    steering = Steering(
        tuple((name, 1 if sign > 0 else -1) for name, sign in directions.items() if sign),
        listed(require, "require"),
        listed(exclude, "exclude"),
        tuple((name, encode_cuts(columns[name], edges, _MOST_CUTS)) for name, edges in given.items()),
    )
    for name in steering.require:
        if name in steering.exclude:
            raise ValueError(f"{name!r} is in both require and exclude.")
    if len(steering.exclude) == len(names) > 0:
        raise ValueError("exclude leaves no column to learn from.")
    return steering


def warn_of_trend(name: str, codes: np.ndarray, rows: Rows, steering: Steering, target: Target) -> None:
    """A direction that goes against a column's clear trend all but removes the column."""
    direction, known = dict(steering.monotonic).get(name), codes != MISSING
    if not direction or known.sum() < 3:
        return
    ranks = target.ranks if isinstance(target, Classes) and len(target.labels) > 2 else None
    truth = np.take(ranks, rows.truth) if ranks else rows.truth
    (spread, shared), (_, other) = np.cov(codes[known], truth[known], aweights=rows.weights[known], ddof=0)
    if direction * shared * known.sum() ** 0.5 < -_CLEAR * (spread * other) ** 0.5:
        subject = repr(target.name or "the target")
        if isinstance(target, Classes):
            subject = f"the chance of {target.labels[target.order[-1]]!r}"
        rises, falls = ("rise", "falls") if direction > 0 else ("fall", "rises")
        warnings.warn(
            f"monotonic_cst lets {subject} only {rises} with {name!r}, but in these rows it clearly {falls}, "
            f"so the card may not use that column. Did you mean {-direction}?",
            stacklevel=6,
        )


def with_order(column: Column, steering: Steering, target: Target) -> Column:
    """The column, known to have an order if it must be monotonic. No comes before yes."""
    if column.name not in dict(steering.monotonic):
        return column
    if len(target.point_titles) > 1:
        raise ValueError("monotonic_cst needs two classes, ordered grades or a number.")
    if column.kind != "category" or column.ordered:
        return column
    if not any(isinstance(category, str) for category in column.categories):
        return replace(column, ordered=True)
    raise ValueError(
        f"monotonic_cst names {column.name!r}, whose categories have no order. "
        "Make it an ordered categorical, or on the command line give --order."
    )
