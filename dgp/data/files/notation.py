"""Numbers and dates can each be read two ways. A column settles which, or else the file does, or the user."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.files.cells import Cells
from dgp.data.files.dates import are_serials, cast_dates, from_serials, last_year, parse_date
from dgp.data.files.grid import RowBatch
from dgp.data.files.options import STRAY_SHARE
from dgp.data.files.source import Source
from dgp.data.numerals import is_money, parse_number, shared_unit
from dgp.data.reading import Reading
from dgp.data.words import is_present


def _cast_plain(cells: pa.ChunkedArray, mark: str | None) -> np.ndarray:
    """The quick way, for cells with nothing but digits and the mark, if any; others raise `ArrowInvalid`."""
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid
    plain = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    numbers = plain.cast(pa.float64()).to_numpy()
    if np.isinf(numbers).any():
        raise pa.ArrowInvalid
    return numbers


class _Kind(NamedTuple):
    option: str
    ways: tuple[str, str]
    doubt: str
    parse: Callable[..., Any]
    cast: Callable[[pa.ChunkedArray, str | None], np.ndarray]
    dtype: str


_KINDS = {
    "number": _Kind("decimal", (".", ","), "a decimal or a thousands mark", parse_number, _cast_plain, "f8"),
    "date": _Kind("dates", ("dmy", "mdy"), "the day or the month first", parse_date, cast_dates, "M8[us]"),
}


class Notation:
    """Reads a file's numbers and dates, each column the same way from its first block to its last."""

    def __init__(self, source: Source, blocks: Callable[[], Iterable[RowBatch]]) -> None:
        self._source, self._blocks = source, blocks
        self._by_column: dict[str, str] = {}
        self._by_file: dict[str, str | None] = {}

    def read(
        self, cells: Cells, kind_name: str, shown_as: str | None, known: Reading | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """The cells as floats if `kind_name` is "number", or as moments if it is "date"; and their reading.

        `shown_as` is a workbook's format, "%" or "date". `known` is a model's reading of the column.
        """
        kind = _KINDS[kind_name]
        if kind_name == "date" and are_serials(cells.sample):
            return from_serials(self.read(cells, "number", None)[0]), {}
        way = getattr(self._source.options, kind.option) or self._by_column.get(cells.name)
        way = way or _compare(cells.sample, kind)[0]
        values = cells.cast(lambda text: kind.cast(text, way))
        if values is None and way is None:
            way = self._settle(cells, kind, known and getattr(known, kind.option))
            values = cells.cast(lambda text: kind.cast(text, way)) if way else None
        found: dict[str, Any] = {}
        if way:
            self._by_column[cells.name] = found[kind.option] = way
        if values is None:
            parse: Callable[[str], Any] = partial(kind.parse, way=way or kind.ways[0])
            if kind_name == "date":
                found["last_year"] = known.last_year if known else last_year(cells.name, cells.words, parse)
                parse = partial(parse_date, way=way or kind.ways[0], last_year=found["last_year"])
            else:
                found["unit"] = _one_unit(cells, known)
                parse = Reading(unit=found["unit"], decimal="," if way == "," else ".").number
            is_lenient = kind_name == "number" and (known is None or known.has_strays)
            by_word = cells.convert(parse, None if is_lenient else f"a {kind_name}")
            values = np.array(by_word, kind.dtype)[cells.codes]
        if shown_as == "%" and not found.get("unit") and (known is None or known.unit == "%"):
            return (values * 100).round(12), found | {"unit": "%"}
        return values, found

    def _settle(self, cells: Cells, kind: _Kind, trained: Any) -> str | None:
        """The way to read a column whose sample does not show it; None if it makes no difference."""
        words = list(filter(is_present, cells.words))
        way, doubtful = _compare(words, kind)
        if way or not doubtful:
            return way
        separator = self._source.separator
        if kind.option not in self._by_file:
            # Text in a workbook tells nothing about its real numbers, which arrive with a point.
            self._by_file[kind.option] = self._survey(kind) if separator or kind.option == "dates" else None
        may_group = _points_may_group(words, separator)
        is_unlike_training = may_group if trained == "." else trained == "," and not separator
        if way := self._by_file[kind.option] or (None if is_unlike_training else trained):
            return way
        if kind.option == "decimal" and (not may_group if "." in doubtful else is_money(doubtful)):
            return "."
        ways = f"{kind.ways[0]!r} or {kind.ways[1]!r}"
        raise cells.error(doubtful, f"could have {kind.doubt}; set the {kind.option} option to {ways}")

    def _survey(self, kind: _Kind) -> str | None:
        """The way that the file's columns agree on, in the first block in which any of them shows one."""
        for table, rows in self._blocks():
            ways = set()
            for text in table.columns:
                words = Cells("", text, rows, self._source.options.missing).sample
                way = _compare(words, kind)[0]
                if way and all(kind.parse(word, way) is not None for word in words):
                    ways.add(way)
            if ways:
                return ways.pop() if len(ways) == 1 else None
        return None


def _compare(words: list[str], kind: _Kind) -> tuple[str | None, str | None]:
    """The way that reads more of the words than the other does, and the first word on which they differ."""
    lead, doubtful = 0, None
    for word in words:
        first, second = kind.parse(word, kind.ways[0]), kind.parse(word, kind.ways[1])
        if first != second:
            lead += (first is not None) - (second is not None)
            doubtful = doubtful or word
    return kind.ways[lead < 0] if lead else None, doubtful


def _points_may_group(words: list[str], separator: str | None) -> bool:
    """Whether 1.200 may be over a thousand: semicolons hint at decimal commas, as does 950 beside it."""
    padded = any("." in word and word.endswith("0") for word in words)
    return separator == ";" or (separator == "\t" and padded and any(map(str.isdigit, words)))


def _one_unit(cells: Cells, known: Reading | None) -> str:
    """A few cells in another unit are strays in training, but many are ambiguous."""
    words = np.repeat(np.array(cells.words, object), np.minimum(cells.counts, 9))[:20_000]
    unit = (known and known.unit) or shared_unit(words)
    reading = known if known and (known.unit or unit == "%") else Reading(unit=unit)
    others = [at for at, word in enumerate(cells.words) if reading.unit_fault(word)]
    if others and known and not known.has_strays:
        raise cells.error(cells.words[others[0]], str(reading.unit_fault(cells.words[others[0]])))
    if not known and cells.counts[others].sum() > STRAY_SHARE * len(cells.rows):
        raise cells.error(cells.words[others[0]], f"is in another unit than {unit}; give the column one unit")
    return unit
