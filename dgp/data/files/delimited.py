"""Text whose cells are set apart by a separator, or lined up with spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dgp.data.files.aligned import make_splitter, whole_rows
from dgp.data.files.grid import Grid, Row, RowBatch, check_width, gather
from dgp.data.files.layout import is_comment
from dgp.data.files.options import MAX_CELL, Options
from dgp.data.files.text import Opener, lines_of

_BLOCK_CHARACTERS = 1 << 22
_SEPARATORS = "\t;|,"  # the first wins a tie, since a comma is the likeliest to sit inside a value
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_DECIMAL = re.compile(r"(?<!\S)[-+]?[\d.]+,\d+(?!\S)")


def read_delimited(opener: Opener, head: list[str], options: Options) -> Grid:
    """The grid of a text file whose first lines, past any that are to be skipped, are `head`."""
    told = re.fullmatch(r'"?sep=(.)"?\n', head[0])
    separator = options.separator or (told[1] if told else _find_separator(head))
    in_single_quotes = re.compile(f"(^|{re.escape(separator)}) *'[^']*' *({re.escape(separator)}|$)")
    n_quoted = sum(bool(in_single_quotes.search(line)) for line in head)
    quote = "'" if n_quoted > max(len(head) / 2, "".join(head).count('"')) else '"'
    rows_of = make_splitter(head) if separator == " " else partial(_separated, separator, quote)
    skip = (options.skip or 0) + bool(told)
    with opener() as file:
        rows = list(islice(rows_of(islice(lines_of(file), skip, None), skip + 1), len(head)))
    check_width(max((len(row.cells) for row in rows), default=0))

    def blocks(first: int, width: int) -> Iterator[RowBatch]:
        with opener() as file:
            lines = lines_of(file)
            next(islice(lines, first - 1, first - 1), None)  # passes over those above
            if separator == " ":
                yield from gather(whole_rows(_uncommented(rows_of(lines, first), width), width), width)
            else:
                yield from _separated_blocks(file, separator, quote, first, width)

    return Grid(blocks, rows, separator=separator)


def _find_separator(head: list[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    lines = [line.strip(" ") for line in _QUOTED.sub("q", "".join(head)).split("\n")]
    lines = [line for line in lines if line.strip() and not is_comment([line])] or lines
    lines = [_SPACED_DECIMAL.sub("0", line) if " " in line else line for line in lines]

    def agreement(counts: Iterable[int]) -> int:
        return max(Counter(filter(None, counts)).values(), default=0)

    best = max(_SEPARATORS, key=lambda separator: agreement(line.count(separator) for line in lines))
    if best == "\t" and len({len(line.split()) for line in lines}) == 1:
        uneven = len({line.count("\t") for line in lines}) > 1
        if uneven or all(re.search(r"\S {2,}\S", line) for line in lines):
            return " "  # the tabs only line the columns up
    if sum(best in line for line in lines) >= len(lines) / 2:
        return best
    if len(lines[0].split()) > 1 and sum(" " in line for line in lines) >= 0.8 * len(lines):
        return " "
    # Either a long title stands above a short table, or there is one column.
    return best if agreement(line.count(best) for line in lines[-2:]) == 2 else ","


def _separated_blocks(file: TextIO, separator: str, quote: str, first: int, width: int) -> Iterator[RowBatch]:
    """Arrow reads each stretch of plain lines; the slower csv module reads the others."""
    lines = lines_of(file)
    while text := file.read(_BLOCK_CHARACTERS) + next(lines, ""):
        if (table := _plain_table(text, separator, quote, width)) is not None:
            yield RowBatch(table, np.arange(first, first + len(table)))
            first += len(table)
            continue
        stretch = io.StringIO(text).readlines()
        filled = [at for at, line in enumerate(stretch) if line != "\n"]
        if width > 1 and 0 < len(filled) < len(stretch):  # some programs leave a blank line after each row
            table = _plain_table("".join(map(stretch.__getitem__, filled)), separator, quote, width)
        if table is not None:
            yield RowBatch(table, first + np.array(filled))
            first += len(stretch)
            continue
        rows = list(_separated(separator, quote, chain(stretch, lines), first, len(stretch)))
        yield from gather(_uncommented(rows, width), width)
        first = rows[-1].next_number


def _plain_table(text: str, separator: str, quote: str, width: int) -> pa.Table | None:
    """The lines as a table, if each is one row of `width` cells."""
    names = list(map(str, range(width)))
    text = text if text.endswith("\n") else text + "\n"
    quoted = quote in text
    if quoted and f"{separator} {quote}" in text:
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=max(1 << 20, 2000 * width)),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char=quote, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and (len(table) != text.count("\n") or "\n" in table[-1][-1].as_py()):
        return None
    if width > 1 and pc.min(pc.binary_length(table[0])).as_py() == 0 and "\n\n" in "\n" + text:
        return None  # Arrow makes a blank line a row of empty cells
    return table


def _separated(
    separator: str, quote: str, lines: Iterable[str], first: int, enough: float = np.inf
) -> Iterator[Row]:
    """Rows by the csv module, until `enough` lines are read."""
    taken: list[str] = []
    split = partial(csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True)

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    number = first
    try:
        for cells in split(noted()):
            if len(taken) > 1:  # a stray quote would swallow the rows below it
                next(split(taken, strict=True))
            yield Row(number, cells, len(taken))
            number += len(taken)
            taken.clear()
            if number - first >= enough:
                return
    except csv.Error:
        fault = "a quote that is never closed" if taken[1:] else f"a cell of over {MAX_CELL:,} characters"
        raise ValueError(f"Row {number} has {fault}.") from None


def _uncommented(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """Without comments and blank lines, though in a table of one column a blank line is a missing value."""
    for row in rows:
        blank = len(row.cells) < 2 and not "".join(row.cells).strip()
        if len(row.cells) == width or not (is_comment(row.cells) or (blank and width > 1)):
            yield row
