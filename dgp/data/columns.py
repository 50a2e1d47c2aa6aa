"""What a column is, and how a frame's cells become numbers."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

Kind = Literal["number", "date", "category"]
Scalar = str | bool | int | float

UNSEEN = -1
_PAIRS = "true/false yes/no t/f y/n 1/0 1.0/0.0 ja/nein oui/non sí/no si/no wahr/falsch vrai/faux"
TRUTH = {word: not place for pair in _PAIRS.split() for place, word in enumerate(pair.split("/"))}
_NUMBER_CELLS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_CELLS = {"datetime", "datetime64", "date"}


@dataclass(frozen=True)
class Column:
    """A named input. Its `categories` are all text, all booleans or all numbers.

    Every cell is encoded as one float: a number as itself, a date as whole seconds since 1970 (UTC where it
    has a time zone), a category as its position or `UNSEEN`, and a missing value as NaN.
    """

    name: str
    kind: Kind
    categories: tuple[Scalar, ...] = ()
    # A checkpoint's name holds the repr, and the published method's search reads neither of these.
    ordered: bool = field(default=False, repr=False)  # whether the categories rise from first to last
    words: tuple[str, ...] = field(default=(), repr=False)  # the user's own for False and True

    def encode(self, cells: pd.Series | np.ndarray) -> np.ndarray:
        """Encode a column of cells, without a copy where they are floats already."""
        if self.kind == "number" and cells.dtype.kind in "fiub":
            if isinstance(cells, pd.Series) and not isinstance(cells.dtype, np.dtype):
                return cells.to_numpy(np.float64, na_value=np.nan)
            return np.asarray(cells, np.float64)
        if self.kind == "date" and cells.dtype.kind == "M":
            index = pd.DatetimeIndex(cells)
            moments = (index.tz_convert(None) if index.tz else index).to_numpy()
            return np.where(np.isnat(moments), np.nan, moments.astype("datetime64[s]").view(np.int64))
        positions, distinct = factorize(cells)
        return np.array([*map(self.encode_cell, distinct), np.nan])[positions]

    def encode_cell(self, cell: Any) -> float:
        """Encode one cell."""
        if cell is None or cell is pd.NA or cell is pd.NaT or (not isinstance(cell, str) and cell != cell):
            return math.nan
        if self.kind == "category":
            return self._positions.get(as_text(cell), UNSEEN)
        try:
            if self.kind == "number":
                return float(cell)
            # Text must be ISO 8601: any other spelling leaves day and month to a guess.
            moment = datetime.datetime.fromisoformat(cell) if isinstance(cell, str) else cell
            if isinstance(moment, datetime.date | np.datetime64):
                return float(pd.Timestamp(moment).asm8.astype("datetime64[s]").view(np.int64))
        except (TypeError, ValueError, OverflowError):
            pass
        wanted = "numbers" if self.kind == "number" else "dates (as text: YYYY-MM-DD)"
        raise ValueError(f"Column {self.name!r} should hold {wanted}, but it has {cell!r}.")

    def recode(self, other: Column, values: np.ndarray) -> np.ndarray:
        """Values that another column of the same kind has encoded, as this one would have."""
        if self.kind != "category":
            return values
        codes = np.array([*map(self.encode_cell, other.categories), math.nan])
        return codes[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def refuse_infinity(self) -> ValueError:
        """The error for an infinite value in this column."""
        return ValueError(f"Column {self.name!r} has an infinite value (inf); make it missing or finite.")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {text: place for place, category in enumerate(self.categories) for text in spellings(category)}


def spellings(category: Scalar) -> list[str]:
    """The texts that stand for a category. A boolean comes back from files and databases in many words."""
    if not isinstance(category, bool):
        return [as_text(category)]
    words = [word for word, meaning in TRUTH.items() if meaning is category]
    return list(dict.fromkeys(form for word in words for form in (word, word.title(), word.upper())))


def as_text(cell: Any) -> str:
    """The spelling by which categories are matched: 1, 1.0 and "1" are one category."""
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if cell.is_integer() else repr(float(cell))
    return str(cell)


def factorize(cells: pd.Series | np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the distinct cells (-1 where missing), and those cells."""
    try:
        positions, distinct = pd.factorize(cells)
    except TypeError:  # a list or dict in a cell is text
        positions, distinct = pd.factorize(pd.Series(cells).map(str, na_action="ignore"))
    return positions, list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()


def class_places(classes: Sequence[Any], labels: Any, n_rows: int) -> np.ndarray:
    """Each label's position among a model's classes, or `UNSEEN`."""
    cells = labels if isinstance(labels, pd.Series) else np.ravel(np.asarray(labels, object))
    if len(cells) != n_rows or not n_rows:
        raise ValueError(f"There are {n_rows:,} rows and {len(cells):,} labels.")
    codes, distinct = factorize(cells)
    if (codes < 0).any():
        raise ValueError(f"A label is missing in row {codes.argmin()}.")
    known = Column("label", "category", tuple(classes))
    places = np.array([classes.index(x) if x in classes else known.encode_cell(x) for x in distinct], int)
    if (places < 0).all():
        raise ValueError(f"None of the labels, such as {distinct[0]!r}, is one of the model's classes.")
    return places[codes]


def infer_column(name: str, cells: pd.Series) -> Column:
    """Decide from its dtype, or for objects from its cells, what kind of column this is."""
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if cells.dtype.kind == "m":
        raise ValueError(f"Column {name!r} holds durations; give them a unit, as in `.dt.total_seconds()`.")
    content = types.infer_dtype(cells, skipna=True)
    if cells.dtype.kind in "fiu" or content in _NUMBER_CELLS:
        return Column(name, "number")
    if cells.dtype.kind == "M" or content in _DATE_CELLS:
        return Column(name, "date")
    return Column(name, "category", _categories(name, factorize(cells)[1]))


def _categories(name: str, distinct: Sequence[Any]) -> tuple[Scalar, ...]:
    words = [cell for cell in distinct if not isinstance(cell, Real | Decimal | np.bool_)]
    if words and all(isinstance(word, str) for word in words) and len(distinct) > 10 * len(words):
        raise ValueError(f"Column {name!r} holds numbers but also {words[0]!r}; make that a missing value.")
    return tuple(sorted(typed_categories(distinct)))


def typed_categories(distinct: Sequence[Any]) -> tuple[Any, ...]:
    """Cells in the same order, as all booleans, all numbers or else all text."""
    cells = [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in distinct]
    if all(type(cell) is bool for cell in cells) or all(_is_finite_number(cell) for cell in cells):
        return tuple(cells)
    return tuple(dict.fromkeys(map(as_text, cells)))


def _is_finite_number(cell: Any) -> bool:
    return type(cell) in (int, float) and math.isfinite(cell)
