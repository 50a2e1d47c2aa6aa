"""The shapes in which users hand over rows: frames, arrays, lists and dicts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dgp.data.extras import pd

_CHUNK = 2**17  # rows at a time: a column's share stays in the cache

Values = Sequence[np.ndarray]  # the encoded cells of each of a model's columns


def as_frame(rows: Any) -> pd.DataFrame:
    """Any two-dimensional input as a frame, without copying arrays."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if hasattr(rows, "with_columns") and hasattr(rows, "to_pandas"):
        # Every Enum of Polars would count as ordered, and Arrow has no integers so long.
        plain = {"Enum": str, "Int128": float, "UInt128": float}
        titles = {name: type(kind).__name__ for name, kind in rows.schema.items()}
        return rows.cast({name: plain[title] for name, title in titles.items() if title in plain}).to_pandas()
    if hasattr(rows, "to_pandas"):  # Arrow
        return rows.to_pandas()
    if hasattr(rows, "collect"):
        raise TypeError("A lazy table has no rows yet; call `.collect()` first.")
    if hasattr(rows, "toarray"):
        raise TypeError("Sparse input is not supported; call `.toarray()` first.")
    if isinstance(rows, Mapping):
        if not rows:
            return pd.DataFrame(index=[0])
        are_columns = all(map(pd.api.types.is_list_like, rows.values()))
        return pd.DataFrame(rows if are_columns else [rows])
    if isinstance(rows, list | tuple) and all(pd.api.types.is_list_like(row) for row in rows):
        if len({len(row) for row in rows if not isinstance(row, Mapping)}) > 1:
            raise ValueError("The rows differ in length.")
        return pd.DataFrame(list(rows))  # unlike numpy, it keeps each column's type
    array = np.asarray(rows)
    if array.ndim != 2 and not array.dtype.names:
        raise ValueError(
            f"Expected a 2D table, got a {array.ndim}D array. Reshape your data to (rows, columns)."
        )
    return pd.DataFrame(array, copy=False)


def default_names(n_columns: int) -> tuple[str, ...]:
    """The names of columns that came without any."""
    return tuple(f"x{position}" for position in range(n_columns))


def column_names(frame: pd.DataFrame) -> tuple[str, ...]:
    """The frame's column names as text. Columns that are only numbered 0, 1, ... are x0, x1, ..."""
    labels = frame.columns.tolist()
    numbered = all(type(label) is int for label in labels) and sorted(labels) == list(range(len(labels)))
    names = tuple(f"x{label}" if numbered else str(label) for label in labels)
    if len(set(names)) < len(names):
        raise ValueError(f"More than one column is named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def each_column(frame: pd.DataFrame) -> list[pd.Series]:
    """The columns in order, without the frame's `attrs`, which pandas would copy for each."""
    return [cells for _, cells in pd.DataFrame(frame, copy=False).items()]


def locate(wanted: Sequence[str], frame: pd.DataFrame, trained_on: tuple[str, ...]) -> list[int]:
    """Where the wanted columns stand in a frame: by name, or by place where either side has no names."""
    given, is_unnamed = column_names(frame), frame.columns.tolist() == list(range(frame.shape[1]))
    lacking = [name for name in wanted if name not in given]
    if (is_unnamed and wanted) or (lacking and trained_on == default_names(len(trained_on))):
        if len(given) != len(trained_on):
            raise ValueError(
                f"The table has {len(given)} columns, but the model was fitted on {len(trained_on)}."
            )
        given = trained_on
    elif lacking:
        raise ValueError(f"The model reads columns that the table lacks: {', '.join(map(repr, lacking))}.")
    return [given.index(name) for name in wanted]


def take(values: Values, rows: Any) -> Values:
    """Some of the encoded rows."""
    return [column[rows] for column in values]


def chunks(values: Values, n_rows: int) -> Iterator[tuple[Values, int]]:
    """The rows in parts, each with its length. No rows are one empty part."""
    for start in range(0, n_rows or 1, _CHUNK):
        chunk = [np.ascontiguousarray(column[start : start + _CHUNK]) for column in values]
        yield chunk, min(_CHUNK, n_rows - start)
