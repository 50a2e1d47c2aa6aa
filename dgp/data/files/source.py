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
from dgp.data.files.grid import Block, check_width, make_table
from dgp.data.files.layout import find_layout, name_columns
from dgp.data.files.numbers import is_number
from dgp.data.files.options import MAX_CELL, Options
from dgp.data.files.words import tidy

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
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
        self.separator = self._grid.separator
        self.types = self._grid.types

    def blocks(self) -> Iterator[Block]:
        """The rows of data, in at least one block, read afresh at each call."""
        held = Block(make_table([pa.array([], pa.string())] * len(self.names)), np.zeros(0, int))
        loose = self._grid.names is None  # typed by people, so that not every row is data
        with _plain_errors():
            for block in self._grid.blocks(self._first, len(self.names)):
                _check_cells(block)
                block = self._without_filler(block) if loose else block
                if len(block.rows):
                    if len(held.rows):
                        yield held
                    held = block
        yield self._without_footer(held) if loose else held

    def used_columns(self, blocks: Iterable[Block]) -> list[int]:
        """The positions of all columns but those with neither a name nor a value."""
        idle = {at for at in range(len(self.names)) if not (self.header and self.header[at].strip())}
        blocks = iter(blocks)
        while idle and (block := next(blocks, None)):
            idle = {at for at in idle if pc.all(_is_blank(block.table[at]), min_count=0).as_py()}
        used = [at for at in range(len(self.names)) if at not in idle]
        return used if self.header else list(range(max(used, default=0) + 1))

    def _without_filler(self, block: Block) -> Block:
        """Without empty rows, and without the header again where files were joined."""
        block = block.keep(~_rows_where(block.table, lambda at, cells: _is_blank(cells)))
        if (header := self.header) and len(header) > 1:
            return block.keep(~_rows_where(block.table, lambda at, cells: pc.equal(cells, header[at])))
        return block

    def _without_footer(self, block: Block) -> Block:
        """Without the remarks that follow an empty row at the end, and without a last row of totals."""
        foot = [[tidy(cell) for cell in row.values()] for row in block.table[-_FOOT_ROWS:].to_pylist()]
        filled = [list(filter(None, cells)) for cells in foot]
        numbers = block.rows[-_FOOT_ROWS:]
        end = len(foot)
        for at in reversed(range(1, len(foot))):
            if len(filled[at]) > 1 or is_number(filled[at][0]) or max(map(len, filled)) == 1:
                break
            if numbers[at] > numbers[at - 1] + 1 and " " in filled[at][0] or filled[at] == ["```"]:
                end = at
        if end > 1:
            label, *rest = filled[end - 1]
            if _TOTAL.fullmatch(label) and rest and all(map(is_number, rest)):
                column = block.table[foot[end - 1].index(label)]
                end -= pc.sum(pc.equal(pc.utf8_trim_whitespace(column), label)).as_py() == 1
        if end == len(foot):
            return block
        self.notes.append(f"Row {numbers[end]} ({filled[end][0]!r}) and any below it were skipped as a footer.")
        return block.keep(block.rows < numbers[end])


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


def _check_cells(block: Block) -> None:
    for cells in block.table.columns:
        if cells.nbytes > MAX_CELL and pc.max(pc.binary_length(cells)).as_py() > MAX_CELL:
            too_long = block.rows[pc.utf8_length(cells).to_numpy() > MAX_CELL]
            if len(too_long):
                raise ValueError(f"Row {too_long[0]} has a cell of over {MAX_CELL:,} characters.")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "that")
        raise ValueError(f"The file is not {encoding} text throughout; set the encoding option.") from None
    except (EOFError, BadGzipFile, zlib.error, pa.ArrowInvalid) as error:
        raise ValueError("The file is damaged or cut short.") from error
