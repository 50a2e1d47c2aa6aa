"""A scorecard as a form that is filled in once, from top to bottom."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, zip_longest
from typing import NamedTuple

import numpy as np
from wcwidth import ljust, rjust, width

from dgp.data.levels import sorted_ranges
from dgp.data.target import Classes, Number
from dgp.data.wording import PAGE_WIDTH, either, grouped, letters, name, number, percent, wrap
from dgp.scorecard.bands import marked
from dgp.scorecard.card import Scorecard, Tally
from dgp.scorecard.lookup import Lookup
from dgp.scorecard.table import Band, bands_of

_WIDEST_NAME, _NARROWEST_BAND, _WIDEST_VOTES = 24, 26, 44  # characters
_LONGEST_LIST = 160  # characters; a longer one is a named group
_MOST_COLUMNS = 10  # of points; more classes are named beside theirs


class Line(NamedTuple):
    band: Band
    label: str
    cells: list[str]  # under the sheet's `titles`


class Sheet(NamedTuple):
    """A card in words, before it is laid out as text or as HTML."""

    instruction: str
    titles: list[str]
    n_points: int  # how many of the titles are over points
    start: list[str]  # its points, if there is a column for each class
    tests: list[list[Line]]
    notes: list[str]


def sheet_of(card: Scorecard, n_rows: int) -> Sheet:
    target, groups, names = card.target, dict[str, str](), letters()
    has_columns = 1 < len(card.start) <= _MOST_COLUMNS

    def points(by_total: Sequence[int]) -> list[str]:
        if has_columns:
            return [str(one or "") for one in by_total]
        if len(by_total) > 1:
            return [target.votes(by_total)]
        return [target.show(by_total[0], "+" * isinstance(target, Number))]

    def line(band: Band) -> Line:
        label, tally = band.band, band.tally or Tally(0)
        if len(label) > _LONGEST_LIST:
            label = f"group {groups.setdefault(label, groups.get(label) or next(names))}"
        share = f"{percent(tally.rows / max(n_rows, 1))}%" if band.tally else ""
        rates = target.printed_rates(tally.mass, tally.observed).values()
        return Line(band, label + " *" * band.is_marked, [*points(band.points), share, *rates])

    tests = [list(map(line, bands)) for _, bands in groupby(bands_of(card), lambda band: band.test)]
    headings = ["points" if isinstance(target, Classes) else target.points_heading]
    if has_columns:
        headings = list(map(name, target.of_classes("columns").labels))
    notes = [*_marks(card), *(f"Group {letter}: {members}." for members, letter in groups.items())]
    notes += [*_levels(card), *filter(None, [" ".join(_policy(card))])]
    titles, start = [*headings, "rows", *target.printed_rates(0, ())], points(card.start) * has_columns
    return Sheet(_instruction(card, has_columns), titles, len(headings), start, tests, notes)


def _instruction(card: Scorecard, has_columns: bool) -> str:
    target = card.target
    if len(card.start) > 1:
        start = "" if has_columns else f"Start with {target.votes(card.start)}. "
        return f"{start}For each class, add the points of your band in each test."
    start = grouped(target.worth(card.start[0]))
    if target.combine is np.multiply:
        return f"Start at {start}, and multiply by the factor of your band in each test."
    added = f"the {'amount' if isinstance(target, Number) else 'points'} of your band in each test."
    return f"Start at {start}, and add {added}" if card.start[0] else f"Add {added}"


def _marks(card: Scorecard) -> Iterator[str]:
    if starred := [
        test.question for test in card.tests if marked(card.column_of(test), test.question) is not None
    ]:
        has_own = any(question.missing == question.n_present for question in starred)
        yield "* A missing or unknown value takes this band" + ", unless one is named missing" * has_own + "."


def _levels(card: Scorecard) -> Iterator[str]:
    """The order of a column's levels, where the card relies on it and they do not speak for themselves."""
    ranged = {one.column for one in card.questions if max(map(len, one.groups), default=0) > 3}
    for column in (card.columns[place] for place in sorted(ranged)):
        if (
            column.ordered
            and tuple(span.text for span in sorted_ranges(column.categories)) != column.categories
        ):
            levels = ", ".join(map(name, column.categories))
            yield f"The levels of {name(column.name)}, from the lowest: {levels}."


def _policy(card: Scorecard) -> Iterator[str]:
    target, steering = card.target, card.steering
    if scaling := getattr(target, "scaling", None):
        yield (
            f"A total of {number(scaling.points)} is odds of {number(scaling.odds)} to 1 for "
            f"{name(scaling.label)}, and each {number(scaling.double)} points double them."
        )
    if isinstance(target, Number) and (target.is_automatic or target.combine is np.multiply):
        yield f"The loss is {target.family}" + ", which did best on rows held out" * target.is_automatic + "."
    for direction, never in ((1, "lowers"), (-1, "raises")):
        if names := [
            name(column) for column, sign in steering.monotonic if sign * target.link(2) * direction > 0
        ]:
            result = "total" if target.combine is np.add else "product"
            yield f"By design, more {either(names)} never {never} the {result}."
    for title, columns in (("Required", steering.require), ("Left out", steering.exclude)):
        if columns:
            yield f"{title}: {', '.join(map(name, columns))}."
    if given := [name(column) for column, _ in steering.cuts]:
        yield f"The cuts of {either(given, 'and')} were chosen from a given list."


def paragraph(text: str, indent: str = "") -> list[str]:
    return wrap(text, indent=indent, hang=2)


def table_lines(sheet: Sheet) -> Iterator[str]:
    """The bands as aligned text. A long name takes a line of its own, and a long band several."""
    lines = [line for test in sheet.tests for line in test]
    is_used = [
        at < sheet.n_points or any(line.cells[at] for line in lines) for at in range(len(sheet.titles))
    ]
    rows = [sheet.titles, sheet.start, *(cells for line in lines for cells in _wrapped(line.cells))]
    widths = [2 + max(map(width, texts)) for texts in zip_longest(*rows, fillvalue="")]
    margin, names = len(str(len(sheet.tests))) + 2, [name(test[0].band.column) for test in sheet.tests]
    room = PAGE_WIDTH - margin - sum(compress(widths, is_used))
    longest = max(width(line.label) for line in lines)
    widest = min(_WIDEST_NAME, room - 2 - min(longest, _NARROWEST_BAND))
    name_width = 2 + max((size for size in map(width, names) if size <= widest), default=0)
    band_width = min(longest, max(room - name_width, _NARROWEST_BAND))

    def row(left: str, cells: Sequence[str]) -> str:
        figures = compress(map(rjust, cells, widths, strict=False), is_used)
        return (ljust(left, margin + name_width + band_width) + "".join(figures)).rstrip()

    yield row("", sheet.titles)
    if sheet.start:
        yield row(" " * margin + "start", sheet.start)
    for (first, *_), test, column in zip(sheet.tests, sheet.tests, names, strict=True):
        left = str(first.band.test).ljust(margin)
        if first.band.condition:
            yield from paragraph(f"only if {first.band.condition}:", f"{left}  ")
            left = " " * margin
        if width(left := left + column) + 2 > margin + name_width:
            yield left
            left = ""
        for line in test:
            *above, last = wrap(line.label, band_width, hang=2)
            for text in above:
                yield ljust(left, margin + name_width) + text
                left = ""
            figures, *more = _wrapped(line.cells)
            yield row(ljust(left, margin + name_width) + last, figures)
            yield from (row("", cells) for cells in more)
            left = ""


def _wrapped(cells: list[str]) -> list[list[str]]:
    """A long list of classes' points goes on below the band's other figures."""
    first, *more = re.findall(rf"(?:.{{1,{_WIDEST_VOTES}}}|.+?)(?:(?<=\d),|$) ?", cells[0]) or [""]
    return [[first.strip(), *cells[1:]], *([text.strip()] for text in more)]


def lookup_lines(lookup: Lookup) -> Iterator[str]:
    """A lookup table as aligned text, in as many parts as the width needs. A bar marks each cut-off."""
    columns = []
    for at, cell in enumerate(lookup.cells):
        columns += [["|"] * len(cell), cell] if at in lookup.turns else [cell]
    margins = [ljust(title, max(map(width, lookup.titles))) for title in lookup.titles]
    sizes = [max(map(len, column)) + 2 for column in columns]
    room: float = PAGE_WIDTH - width(margins[0])
    # Even parts, so that the last is not a lone total.
    room = min(room, sum(sizes) / math.ceil(sum(sizes) / max(room, 1)) + max(sizes))
    lines = margins
    for column, size in zip(columns, sizes, strict=True):
        if len(lines[0]) - len(margins[0]) + size > room and lines is not margins:
            yield from [*lines, ""]
            lines = margins
        lines = [line + cell.rjust(size) for line, cell in zip(lines, column, strict=True)]
    yield from lines
