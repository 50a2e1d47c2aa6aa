"""Where the table starts among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dgp.data.files.grid import Row
from dgp.data.files.header import Evidence
from dgp.data.files.names import are_positional, name_matcher
from dgp.data.files.options import Options

_COMMENT = re.compile(r"\s*(#+(\s|$)|#[^\W\d]+:?\s|% |// |```)")
_RULE = re.compile(r"[-=+|: ]*(---|===)[-=+|: ]*")
_TOP = 50  # a header lies within this many rows, not counting empty ones


class TableLayout(NamedTuple):
    """The header as typed (None if there is none), the table's width, and its first data row's number."""

    header: list[str] | None
    width: int
    first: int
    notes: list[str]


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row starts as comments and code fences do."""
    return bool(_COMMENT.match(",".join(cells[:2])))


def find_layout(head: Sequence[Row], options: Options, expected: Sequence[str] = ()) -> TableLayout:
    """Find the header, past any title.

    A row that holds a model's `expected` names is the header for certain. If no row does and the names are
    positional, there is none.
    """
    rows = everything = [row for row in head if row.number > (options.skip or 0) and _filled(row)]
    if not everything:
        raise ValueError("The file has no rows.")
    if options.skip is None:
        rows = _without_preface([row for row in everything if not is_comment(row.cells)] or everything)
    evidence = Evidence(rows)
    header = None if options.header is False else _named_row(everything, expected)
    if header is None and (options.header or (options.header is None and not are_positional(expected))):
        top = _likeliest_header(rows, evidence) if options.skip is None else rows[0]
        header = top if options.header or evidence.is_header(top) else _commented(top, everything, evidence)

    top = header or (_first_data(rows, evidence) if options.skip is None else rows[0])
    notes = [f"The table starts at row {top.number}; the text above it was skipped."] * (top != everything[0])
    body = [row for row in rows if row.number > top.number]
    if header is None:
        widths = Counter(len(row.cells) for row in [top, *body] if len(row.cells) >= len(top.cells))
        return TableLayout(None, widths.most_common(1)[0][0], top.number, notes)

    names = [""] * _has_row_names(header, body) + list(header.cells)
    if body and _RULE.fullmatch("".join(body[0].cells)):
        top = body[0]
    elif len(body) > 2 and evidence.are_units(body[0]):
        top = body[0]
        notes.append(f"Row {top.number} was skipped as a row of units.")
    return TableLayout(names, len(names), top.next_number, notes)


def _without_preface(rows: list[Row]) -> list[Row]:
    """The rows from one that follows an empty row, is the fullest so far, and is plainly a header."""
    starts = [at for at in range(1, min(_TOP, len(rows) - 2)) if rows[at].number > rows[at - 1].next_number]
    for at in reversed(starts[:5]):
        if _filled(rows[at]) >= max(map(_filled, rows[:at])):
            votes = Evidence(rows[at:]).votes(rows[at])
            if votes.for_names > 1 and not votes.for_data:
                return rows[at:]
    return rows


def _named_row(rows: list[Row], expected: Sequence[str]) -> Row | None:
    find = name_matcher(expected)

    def matches(row: Row) -> tuple[int, int]:
        return len({find(cell) for cell in row.cells} - {None}), _filled(row)

    best = max(rows[:_TOP], key=matches) if expected else None
    return best if best and matches(best)[0] else None


def _likeliest_header(rows: list[Row], evidence: Evidence) -> Row:
    fullest = max(rows[:_TOP], key=_filled)
    if len((votes := evidence.votes(fullest)).words) > len(votes.values):
        return fullest
    full = _first_full(rows)
    above = rows[max(rows.index(full) - 1, 0)]  # a header too, if it leaves only the last columns nameless
    names = evidence.votes(above)
    return above if len(names.words) > 1 and not names.for_data and evidence.votes(full).values else full


def _commented(top: Row, rows: list[Row], evidence: Evidence) -> Row | None:
    """A header that looks like a comment, as one does that starts with `# of children`."""
    for row in rows:
        if row.next_number == top.number and _filled(row) == len(row.cells) == len(top.cells):
            return row if evidence.is_header(row) else None
    return None


def _first_data(rows: list[Row], evidence: Evidence) -> Row:
    """In a file with no header, a sparse row at the top is a title unless it is like the rest."""
    full = _first_full(rows)
    return next(
        row for row in rows if row is full or ((seen := evidence.votes(row)).for_data and not seen.words)
    )


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """Whether each row starts with a label that the header has no name for, as R writes them."""
    longer = all(len(row.cells) == len(header.cells) + 1 for row in body)
    distinct = len({row.cells[0] for row in body}) == len(body) > 1
    return longer and distinct and any(row.cells[-1].strip() for row in body)


def _first_full(rows: list[Row]) -> Row:
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    return next(row for row in rows if _filled(row) > usual / 2)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
