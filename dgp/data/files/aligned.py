"""Text whose columns are set apart by spaces."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile, zip_longest

from dgp.data.files.grid import Row
from dgp.data.files.layout import is_comment

_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_TITLE_LINES = 3


def make_splitter(head: list[str]) -> Callable[[Iterable[str], int], Iterator[Row]]:
    """Lines split at every run of spaces or, if cells are blank or hold spaces, at the gaps they share."""
    lines = [line.expandtabs().rstrip() for line in head if not is_comment([line])]
    title = len(list(takewhile(bool, lines)))
    if title <= _TITLE_LINES and sum(map(bool, lines[title:])) > max(1, title):
        below = list(filter(None, lines[title:]))
        if not title or len(lines[0].split()) != len(below[0].split()):
            lines = below
    lines = list(filter(None, lines))
    n_names, *n_values = [len(_WORD.findall(line)) for line in lines] or [0]
    regular = set(n_values) <= {n_names} or set(n_values) == {n_names + 1}
    cuts = [] if regular else _shared_gaps(lines)

    def split(line: str) -> list[str]:
        line = line.expandtabs().rstrip()
        if is_comment([line]):
            return [line]
        if not (line and cuts) or any(" " not in line[cut - 1 : cut + 1] for cut in cuts if cut < len(line)):
            return [quoted or bare for quoted, bare in _WORD.findall(line)]
        return [line[start:end].strip() for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    return lambda lines, first: (Row(number, split(line)) for number, line in enumerate(lines, first))


def whole_rows(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """The rows, if each has a value for every column: spaces do not show which one is missing."""
    for row in rows:
        if len(row.cells) != width:
            raise ValueError(
                f"Row {row.number} has {len(row.cells)} values between spaces, but the table has {width} "
                "columns; write ? for a missing value and put quotes around one with spaces, or set the "
                "separator option."
            )
        yield row


def _shared_gaps(lines: list[str]) -> list[int]:
    """Where columns start: after the widest gap between two stretches that have a name and values."""
    inked = "".join("x" if "".join(place).strip() else " " for place in zip_longest(*lines, fillvalue=""))
    cuts, gaps = [], list[tuple[int, int]]()
    for found in re.finditer("( *)(x+)", inked):
        gaps.append((len(found[1]), found.start(2)))
        name, *values = (line[slice(*found.span(2))].strip() for line in lines)
        if name and any(values):
            cuts.append(max(gaps)[1])
            gaps = []
    return cuts[1:]
