"""What every format is turned into: numbered rows of text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dgp.data.files.options import MAX_COLUMNS

HEAD_ROWS = 500
BLOCK_CELLS = 500_000


class Row(NamedTuple):
    """A row's cells, and its number counted from the top of the file."""

    number: int
    cells: Sequence[str]
    n_lines: int = 1

    @property
    def next_number(self) -> int:
        """The number of the row that follows."""
        return self.number + self.n_lines


class RowBatch(NamedTuple):
    """Rows held by column: an Arrow table of text with no nulls, and each row's number."""

    table: pa.Table
    rows: np.ndarray

    def keep(self, wanted: np.ndarray) -> RowBatch:
        """The rows for which `wanted` is true."""
        return self if wanted.all() else RowBatch(self.table.filter(wanted), self.rows[wanted])


@dataclass(frozen=True)
class Grid:
    """A file's cells. `blocks(first, width)` reads them from row `first` on, afresh at each call.

    Most formats show their first rows as `head`, in which the table is yet to be found. Those that describe
    themselves give `names` and `types` instead.
    """

    blocks: Callable[[int, int], Iterator[RowBatch]]
    head: Sequence[Row] = ()
    names: Sequence[str] | None = None
    types: Mapping[int, str] = field(default_factory=dict)
    separator: str | None = None
    formats: Mapping[int, str] = field(default_factory=dict)  # "%" or "date", where a workbook shows that


def make_table(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    """Columns as a table in which their positions are their names."""
    return pa.table(list(columns), names=list(map(str, range(len(columns)))))


def gather(rows: Iterator[Row], width: int) -> Iterator[RowBatch]:
    """Rows as blocks of `width` columns. Cells left off the end of a row are empty."""
    numbers, flat = [], list[str]()
    for number, cells, _ in rows:
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise ValueError(
                    f"Row {number} has {len(cells)} cells, but the table has {width} columns; "
                    "put quotes around a value that holds the separator, or set the separator option."
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        numbers.append(number)
        flat += cells
        if len(flat) >= BLOCK_CELLS:
            yield _block(numbers, flat, width)
            numbers, flat = [], []
    if numbers:
        yield _block(numbers, flat, width)


def check_width(width: int) -> None:
    """Refuse a table with too many columns."""
    if width > MAX_COLUMNS:
        raise ValueError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


def _block(numbers: list[int], flat: list[str], width: int) -> RowBatch:
    columns = [pa.array(flat[position::width], pa.string()) for position in range(width)]
    return RowBatch(make_table(columns), np.array(numbers))
