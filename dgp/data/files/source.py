"""The table in a file: its named columns and its rows of data, still as text."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from gzip import BadGzipFile
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.files.formats import read_grid
from dgp.data.files.grid import RowBatch, check_width, make_table
from dgp.data.files.layout import find_layout
from dgp.data.files.names import name_columns
from dgp.data.files.options import MAX_CELL, Options
from dgp.data.numerals import is_number
from dgp.data.words import tidy

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_REMARK = re.compile(r"(sources?|notes?): |\(\d+ rows|```|\x1a", re.IGNORECASE)
_FOOT_ROWS = 10


class Source:
    """An open table. `notes` gathers what the user should know about rows that were skipped."""

    def __init__(self, path: str | PathLike[str], options: Options, expected: Sequence[str] = ()) -> None:
        with _plain_errors():
            self._grid = read_grid(Path(path).expanduser(), options)
        self.options = options
        self.header: Sequence[str] | None = self._grid.names
        self.notes: list[str] = []
        self._first, width = 1, len(self.header or ())
        if self.header is None:
            self.header, width, self._first, self.notes = find_layout(self._grid.head, options, expected)
        check_width(width)
        self.names = name_columns(self.header or [""] * width)
        self.separator, self.types, self.formats = self._grid.separator, self._grid.types, self._grid.formats

    def blocks(self, keep_empty: bool = False) -> Iterator[RowBatch]:
        """The rows of data, in at least one block, read afresh at each call.

        With `keep_empty`, a line of bare separators is a row of missing values if data follows it.
        """
        with _plain_errors():
            blocks: Iterator[RowBatch] = map(_checked, self._grid.blocks(self._first, len(self.names)))
            if self._grid.names is None:  # typed by people, so that not every row is data
                blocks = self._data_only(blocks, keep_empty and self.separator is not None)
            no_rows = RowBatch(make_table([pa.array([], pa.string())] * len(self.names)), np.zeros(0, int))
            yield next(blocks, no_rows)
            yield from blocks

    def used_columns(self, blocks: Iterable[RowBatch]) -> list[int]:
        """The positions of all columns but those with neither a name nor a value."""
        idle = {at for at in range(len(self.names)) if not (self.header and self.header[at].strip())}
        blocks = iter(blocks)
        while idle and (block := next(blocks, None)):
            idle = {at for at in idle if pc.all(_is_blank(block.table[at]), min_count=0).as_py()}
        used = [at for at in range(len(self.names)) if at not in idle]
        return used if self.header else list(range(max(used, default=0) + 1))

    def _data_only(self, blocks: Iterator[RowBatch], keep_empty: bool) -> Iterator[RowBatch]:
        """Without empty rows, a footer, or the header and its title again where tables were joined."""
        header = self.header or ()
        held: list[RowBatch] = []  # the last block with data, and those after it
        last = None
        for block in blocks:
            if len(header) > 1:
                is_header = _rows_where(block.table, lambda at, cells: pc.equal(cells, header[at]))
                block = block.keep(~_with_titles(block, is_header))
            data = block.keep(~_rows_where(block.table, lambda at, cells: _is_blank(cells)))
            if len(data.rows):
                yield from held
                held, last = [], data
            held.append(block if keep_empty else data)
        if last is None:
            yield from held
            return
        if (footer := _footer_start(last)) < len(last.rows):
            note = f"The table ends at row {last.rows[footer - 1]}; the text below it was skipped."
            self.notes += [note] * (note not in self.notes)
        yield held[0].keep(held[0].rows <= last.rows[footer - 1])


def _with_titles(block: RowBatch, is_header: np.ndarray) -> np.ndarray:
    """The headers, and the rows just above them that are empty or hold one piece of text at their start."""
    for at in np.flatnonzero(is_header).tolist():
        while (at := at - 1) >= 0:
            first, *rest = block.table.slice(at, 1).to_pylist()[0].values()
            if "".join(rest).strip() or is_number(first):
                break
            is_header[at] = True
    return is_header


def _footer_start(block: RowBatch) -> int:
    """The position of a last row of totals, or of the remarks at the end."""
    foot = [[tidy(cell) for cell in row.values()] for row in block.table[-_FOOT_ROWS:].to_pylist()]
    filled = [list(filter(None, cells)) or [""] for cells in foot]
    numbers = block.rows[-_FOOT_ROWS:]
    end = len(foot)
    for at in reversed(range(1, len(foot))):
        if len(filled[at]) > 1 or max(map(len, filled)) == 1:
            break
        if (numbers[at] > numbers[at - 1] + 1 and " " in filled[at][0]) or _REMARK.match(filled[at][0]):
            end = at
    label, *rest = filled[end - 1]
    if end > 1 and _TOTAL.fullmatch(label) and rest and all(map(is_number, rest)):
        column = block.table[foot[end - 1].index(label)]
        end -= pc.sum(pc.equal(pc.utf8_trim_whitespace(column), label)).as_py() == 1  # not a category
    return len(block.rows) - len(foot) + end


def _rows_where(table: pa.Table, test: Callable[[int, pa.ChunkedArray], pa.ChunkedArray]) -> np.ndarray:
    """Which rows pass the test in every column. As a rule the first column settles it."""
    passing = np.ones(len(table), bool)
    for at in range(table.num_columns):
        passing &= test(at, table[at]).to_numpy()
        if not passing.any():
            break
    return passing


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells))


def _checked(block: RowBatch) -> RowBatch:
    for cells in block.table.columns:
        if cells.get_total_buffer_size() > MAX_CELL and pc.max(pc.binary_length(cells)).as_py() > MAX_CELL:
            too_long = block.rows[pc.utf8_length(cells).to_numpy() > MAX_CELL]
            if len(too_long):
                raise ValueError(f"Row {too_long[0]} has a cell of over {MAX_CELL:,} characters.")
    return block


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "that")
        raise ValueError(f"The file is not {encoding} text throughout; set the encoding option.") from None
    except (EOFError, BadGzipFile, zlib.error, pa.ArrowInvalid) as error:
        raise ValueError("The file is damaged or cut short.") from error
