"""Where the table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from dgp.data.files.dates import is_date
from dgp.data.files.grid import Row
from dgp.data.files.numbers import is_number, parse_number
from dgp.data.files.options import Options
from dgp.data.files.words import NO_VALUE, fold, name_matcher, tidy

_COMMENT = re.compile(r"\s*(#+(\s|$)|#[^\W\d]+:?\s|% |// |```)")
_TOP = 30  # a header lies within this many rows, not counting comments and empty rows
_PROBES = 40  # the columns that are asked whether a row is the header


class Layout(NamedTuple):
    """The header as typed (None if there is none), the table's width, and the number of its first data row."""

    header: list[str] | None
    width: int
    first: int
    notes: list[str]


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row starts as comments and code fences do."""
    return bool(_COMMENT.match(",".join(cells[:2])))


def positional_name(position: int) -> str:
    """The name of a column that has none."""
    return f"column_{position + 1}"


def is_positional(name: str) -> bool:
    """Whether `positional_name` gives such a name."""
    return bool(re.fullmatch(r"column_\d+", name))


def name_columns(header: Sequence[str]) -> list[str]:
    """Tidy names, none empty and no two alike: a second `age` is `age_2`."""
    names = [tidy(cell) or positional_name(position) for position, cell in enumerate(header)]
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[position] = f"{name}_{seen[name]}"
    return names


def find_layout(head: Sequence[Row], options: Options, expected: Sequence[str] = ()) -> Layout:
    """Find the header, past any title.

    A row that holds a model's `expected` names is the header for certain. If no row does and the names are
    positional, there is none.
    """
    everything = [row for row in head if row.number > (options.skip or 0) and _filled(row)]
    if not everything:
        raise ValueError("The file has no rows.")
    rows = [row for row in everything if options.skip is not None or not is_comment(row.cells)] or everything
    columns = _Columns(rows)
    header = None if options.header is False else _named_row(everything, expected)
    by_position = bool(expected) and all(map(is_positional, expected))
    if header is None and (options.header or (options.header is None and not by_position)):
        header = _find_header(rows, everything, columns, options)

    if header is None:
        body = rows if options.skip is not None else _without_title(rows, columns)
        top = body[0]
        width = Counter(len(row.cells) for row in body if len(row.cells) >= len(top.cells)).most_common(1)[0][
            0
        ]
        return Layout(None, width, top.number, _skipped(everything, top))

    names, notes = list(header.cells), _skipped(everything, header)
    body = [row for row in rows if row.number > header.number]
    if (
        body
        and all(len(row.cells) == len(names) + 1 for row in body)
        and any(row.cells[-1].strip() for row in body)
    ):
        if len({row.cells[0] for row in body}) == len(body) > 1:
            names.insert(0, "")  # R leaves the column of row names out of the header
    last = header
    if len(body) > 2 and columns.are_units(body[0]):
        last = body[0]
        notes.append(f"Row {last.number} was skipped as a row of units.")
    return Layout(names, len(names), last.number + 1 + "".join(last.cells).count("\n"), notes)


class _Columns:
    """What the first rows say of each column: whether it holds values (numbers or dates), or which words."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.valued: list[int] = []
        self.worded: dict[int, Counter[str]] = {}
        columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
        for at in sorted({*range(len(columns))[: _PROBES - 5], *range(len(columns))[-5:]}):
            words = [word for word in map(tidy, columns[at][1:]) if word.lower() not in NO_VALUE][-20:]
            if words and sum(map(_is_value, words)) >= 0.5 * len(words):
                self.valued.append(at)
            else:
                self.worded[at] = Counter(fold(tidy(cell)) for cell in columns[at] if cell.strip())

    def over_values(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's words, and its values, in the columns of values."""
        cells = [tidy(row.cells[at]) for at in self.valued if at < len(row.cells)]
        cells = [cell for cell in cells if cell.lower() not in NO_VALUE]
        return [cell for cell in cells if not _is_value(cell)], list(filter(_is_value, cells))

    def over_words(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells stand alone among words that otherwise recur, and how many recur."""
        alone = recurring = 0
        for at, counts in self.worded.items():
            if at < len(row.cells) and (word := fold(tidy(row.cells[at]))) not in NO_VALUE:
                others = counts.total() - 1
                recurring += counts[word] > 1
                alone += counts[word] <= 1 and list(counts.values()).count(1) - 1 < 0.1 * others
        return alone, recurring

    def are_units(self, row: Row) -> bool:
        """Whether a row has short words or dashes above values, and nothing much elsewhere."""
        words, values = self.over_values(row)
        rest = [tidy(row.cells[at]) for at in self.worded if at < len(row.cells)]
        bare = all(re.fullmatch(r"-?|[(\[].*[)\]]", cell) for cell in rest)
        return bare and not values and bool(words or "-" in map(tidy, row.cells))

    def are_labels(self, row: Row) -> bool:
        """Whether a row's numbers rise, as years or wavelengths do in a header, and those of most rows do not."""

        def rise(row: Row) -> bool:
            numbers = [parse_number(value, ".") or 0 for value in self.over_values(row)[1]]
            return len(numbers) > 1 and all(low < high for low, high in pairwise(numbers))

        numbers, others = self.over_values(row)[1], [other for other in self.rows[:_TOP] if other is not row]
        beyond_chance = len(numbers) > 7 or numbers[:4] == ["0", "1", "2", "3"] or self.over_words(row)[0] > 0
        return beyond_chance and rise(row) and sum(map(rise, others)) <= len(others) / 3


def _find_header(rows: list[Row], everything: list[Row], columns: _Columns, options: Options) -> Row | None:
    top = rows[0]
    if options.skip is None:
        fullest = max(rows[:_TOP], key=_filled)
        words, values = columns.over_values(fullest)
        top = fullest if len(words) > len(values) else _first_full(rows)
    if options.header or _is_header(top, columns):
        return top
    above = [row for row in everything if row.number == top.number - 1 and _filled(row) == len(top.cells)]
    return above[0] if above and _is_header(above[0], columns) else None  # numpy starts a header with #


def _is_header(row: Row, columns: _Columns) -> bool:
    """Names are words above values, or do not recur among categories; data is like what lies below."""
    words, values = columns.over_values(row)
    alone, recurring = columns.over_words(row)
    for_names = 2 * len(words) + alone
    for_data = recurring + (0 if columns.are_labels(row) else len(values))
    if for_names > for_data:
        return True
    if not for_names:
        return not for_data and (bool(values) or not any(_is_value(tidy(cell)) for cell in row.cells))
    if for_names < recurring:
        return False
    shown = ", ".join(map(tidy, row.cells[:4]))
    raise ValueError(f"Row {row.number} ({shown}, ...) could be column names or data; set the header option.")


def _named_row(rows: list[Row], expected: Sequence[str]) -> Row | None:
    find = name_matcher(expected)

    def matches(row: Row) -> tuple[int, int]:
        return len({find(cell) for cell in row.cells} - {None}), _filled(row)

    best = max(rows[:_TOP], key=matches) if expected else None
    return best if best and matches(best)[0] else None


def _without_title(rows: list[Row], columns: _Columns) -> list[Row]:
    """In a file with no header, a sparse row at the top is a title unless it is like the rest."""
    full = _first_full(rows)
    for at, row in enumerate(rows):
        words, values = columns.over_values(row)
        if row is full or (not words and (values or columns.over_words(row)[1])):
            return rows[at:]
    return rows


def _first_full(rows: list[Row]) -> Row:
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    return next(row for row in rows if _filled(row) > usual / 2)


def _skipped(rows: list[Row], top: Row) -> list[str]:
    above = [row for row in rows if row.number < top.number]
    return [f"The table starts at row {top.number}; the text above it was skipped."] if above else []


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_value(word: str) -> bool:
    return is_number(word) or is_date(word)
