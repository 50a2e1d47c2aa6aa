"""What a column is, and how a frame's cells become numbers."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, cast

import numpy as np

from dgp.data.derived import DERIVATIONS
from dgp.data.extras import pd
from dgp.data.reading import KEYS, MISSING, Reading, category_keys
from dgp.data.words import tidy

Kind = Literal["number", "date", "category"]
Scalar = str | bool | int | float

UNSEEN = -1
PLAIN_NUMBER = re.compile(r" *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *")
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
    # A checkpoint's name holds the repr, and the published method's search reads none of these.
    ordered: bool = field(default=False, repr=False)  # whether the categories rise from first to last
    words: tuple[str, ...] = field(default=(), repr=False)  # the user's own for False and True
    reading: Reading = field(default=Reading(), repr=False)
    derivation: str | None = field(default=None, repr=False)  # one of `DERIVATIONS`
    inputs: tuple[Column, ...] = field(default=(), repr=False)  # that it is derived from

    @property
    def sources(self) -> tuple[Column, ...]:
        """The inputs that it is read from: itself, unless it is derived."""
        return self.inputs or (self,)

    def read(self, by_name: Mapping[str, Any]) -> Any:
        """Its values, from the encoded values of its sources."""
        given = [by_name[source.name] for source in self.sources]
        return DERIVATIONS[self.derivation].compute(*given) if self.derivation else given[0]

    def encode(self, cells: pd.Series | np.ndarray) -> np.ndarray:
        """Encode a column of cells, without a copy where they are floats already."""
        if self.kind == "number" and cells.dtype.kind in "fiub":
            if isinstance(cells, pd.Series) and not isinstance(cells.dtype, np.dtype):
                cells = cells.to_numpy(np.float64, na_value=np.nan)
            values, gaps = np.asarray(cells, np.float64), self.reading.missing_numbers
            return np.where(np.isin(values, gaps), np.nan, values) if gaps else values
        if self.kind == "date" and cells.dtype.kind == "M":
            index = pd.DatetimeIndex(cells)
            moments = (index.tz_convert(None) if index.tz else index).to_numpy()
            return np.where(np.isnat(moments), np.nan, moments.astype("datetime64[s]").view(np.int64))
        positions, distinct = factorize(cells)
        return np.array([*map(self.encode_cell, distinct), np.nan])[positions]

    def encode_finite(self, cells: pd.Series | np.ndarray) -> np.ndarray:
        """The same, refusing infinite values."""
        if np.isinf(values := self.encode(cells)).any():
            raise self.refuse_infinity()
        return values

    def encode_cell(self, cell: Any) -> float:
        """Encode one cell."""
        if cell is None or cell is pd.NA or cell is pd.NaT or (not isinstance(cell, str) and cell != cell):
            return math.nan
        if self.kind == "category":
            return self._position(cell)
        if isinstance(cell, str) and (cell := tidy(cell)).lower() in self.reading.gaps:
            return math.nan
        is_stray = isinstance(cell, str) and self.reading.has_strays and self.kind == "number"
        if is_stray and self.reading.number(cell) is None:
            return math.nan
        if isinstance(cell, str) and self.kind == "number" and (fault := self.reading.unit_fault(cell)):
            raise ValueError(f"Column {self.name!r}: {cell!r} {fault}.")
        try:
            if self.kind == "number":
                number = float(self.reading.number(cell) if isinstance(cell, str) else cell)  # type: ignore[arg-type]
                return math.nan if number in self.reading.missing_numbers else number
            # Text must be ISO 8601: any other spelling leaves day and month to a guess.
            moment = datetime.datetime.fromisoformat(cell) if isinstance(cell, str) else cell
            if isinstance(moment, datetime.date | np.datetime64):
                return float(pd.Timestamp(moment).asm8.astype("datetime64[s]").view(np.int64))
        except TypeError, ValueError, OverflowError:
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
    def has_numbers(self) -> bool:
        """Whether its values, or its categories, are numbers."""
        return self.kind == "number" or any(type(x) in (int, float) for x in self.categories[:1])

    @cached_property
    def keys(self) -> list[dict[str, int]]:
        """The texts that mean each category; see `dgp.data.reading.category_keys`."""
        return category_keys([as_text(category) for category in self.categories], self.reading)

    def _position(self, cell: Any) -> float:
        text = as_text(cell)
        if self.has_numbers and PLAIN_NUMBER.fullmatch(text) and text not in self.keys[-1]:
            text = as_text(float(text))
        for key, table in zip(KEYS[::-1], self.keys[::-1], strict=True):
            if table and (place := table.get(key(text))) is not None:
                return math.nan if place == MISSING else place
        return UNSEEN


def derived(derivation: str, inputs: Sequence[Column]) -> Column:
    """One of the `DERIVATIONS` of these inputs."""
    title, *_, categories = DERIVATIONS[derivation]
    name, kind = title.format(*(column.name for column in inputs)), "category" if categories else "number"
    return Column(name, cast(Kind, kind), categories, derivation=derivation, inputs=tuple(inputs))


def derived_by_name(name: str) -> Column | None:
    """The derived column that has this name, if there is one."""
    for key, derivation in DERIVATIONS.items():
        if found := re.fullmatch("(.+)".join(map(re.escape, derivation.title.split("{}"))), name):
            return derived(key, [Column(source, derivation.input_kind) for source in found.groups()])
    return None


def sources_of(columns: Iterable[Column]) -> tuple[Column, ...]:
    """The inputs that these columns are read from, each once."""
    return tuple({source.name: source for column in columns for source in column.sources}.values())


def as_text(cell: Any) -> str:
    """The spelling by which categories are matched: 1, 1.0 and "1" are one category."""
    if isinstance(cell, Decimal):
        cell = int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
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
    found = [classes.index(label) if label in classes else known.encode_cell(label) for label in distinct]
    places = np.nan_to_num(found, nan=UNSEEN).astype(int)
    if (places < 0).all():
        raise ValueError(f"None of the labels, such as {distinct[0]!r}, is one of the model's classes.")
    return places[codes]


def infer_column(name: str, cells: pd.Series) -> Column:
    """Decide from its dtype, or for objects from its cells, what kind of column this is."""
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if cells.dtype.kind == "m":
        raise ValueError(f"Column {name!r} holds durations; give them a unit, as in `.dt.total_seconds()`.")
    content = pd.api.types.infer_dtype(cells, skipna=True)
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
