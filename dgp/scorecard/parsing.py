"""Bands as an analyst writes them, back into a question."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dgp.data.columns import UNSEEN, Column
from dgp.data.questions import Question
from dgp.data.wording import category_name, spoken_bound
from dgp.scorecard.bands import ANY_OTHER, ANY_VALUE, MISSING, interval

_LOW = r"(?:(?P<above>above|>(?!=)) ?|>= ?)?(?P<low>.+?)"
_HIGH = r"(?:(?P<below>below|before|<(?!=)) ?|<= ?)?(?P<high>.+?)"
_FORMS = [
    f"{_LOW} to {_HIGH}",
    f"{_LOW} or (?:more|later)",
    f"{_HIGH} or less",
    f"(?=above|>){_LOW}",
    f"(?=below|before|<){_HIGH}",
]
_EXAMPLE, _DATE_EXAMPLE = "below 30, 30 to below 50, or 50 or more", "2024-01-01 to before 2025-01-01"
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_ITEM = re.compile(r"""\s*('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.+?)(?:, |$)""")


class Entry(NamedTuple):
    """One row of an edited table."""

    row: object  # its name in a message
    band: str
    is_marked: bool

    def fault(self, text: str) -> ValueError:
        return ValueError(f"Row {self.row}: {text}.")


def parse_bands(
    place: int, column: Column, entries: Sequence[Entry], known_cuts: Sequence[float]
) -> tuple[Question, list[int]]:
    """The question, and for each of its branches the entry that it comes from."""
    missing = [at for at, entry in enumerate(entries) if entry.band.lower() == MISSING]
    present = [at for at in range(len(entries)) if at not in missing]
    marks = [at for at in present if entries[at].is_marked]
    if len(missing) > 1 or not present or len(entries) < 2:
        raise entries[-1].fault("a test needs two bands or more, and at most one for missing values")
    if len(marks) != (n_marks := column.kind == "category" or not missing):
        wanted = "exactly one band must be marked" if n_marks else "no other band may be marked"
        raise entries[(marks or present)[-1]].fault(
            f"missing values of {column.name!r} need one place, so {wanted}"
        )
    if column.kind == "category":
        unlisted = present.index(marks[0])
        groups = _groups(column, [entries[at] for at in present])
        return Question(place, (), groups, len(present) if missing else unlisted, unlisted), present + missing
    spans = {at: _span(column, entries[at], known_cuts) for at in present}
    present.sort(key=spans.__getitem__)
    reached = -math.inf
    for at in present:
        low, high = spans[at]
        if low < reached:
            raise entries[at].fault(f"{entries[at].band!r} overlaps the band before it")
        if low > reached:
            raise entries[at].fault(f"no band holds {_said(column, reached, low)}")
        reached = high
    if reached < math.inf:
        raise entries[present[-1]].fault(f"no band holds {_said(column, reached, math.inf)}")
    cuts = tuple(spans[at][1] for at in present[:-1])
    of_missing = len(present) if missing else present.index(marks[0])
    return Question(place, cuts, missing=of_missing), present + missing


def _said(column: Column, *ends: float) -> str:
    return f"the values {interval(column, *(None if math.isinf(end) else end for end in ends))}"


def is_interval(text: str) -> bool:
    return any(re.fullmatch(form, text, re.IGNORECASE) for form in _FORMS) and any(map(str.isdigit, text))


def _span(column: Column, entry: Entry, known_cuts: Sequence[float]) -> tuple[float, float]:
    """The cuts below and above a band."""
    text, words = entry.band, [word.lower() for word in column.words]
    if text.lower() == ANY_VALUE:
        return -math.inf, math.inf
    if text.lower() in words:
        text = "1 or more" if words.index(text.lower()) else "below 1"
    found = next(filter(None, (re.fullmatch(form, text, re.IGNORECASE) for form in _FORMS)), None)
    example = _DATE_EXAMPLE if column.kind == "date" else _EXAMPLE

    def cut(edge: str | None, starts_band: bool, otherwise: float) -> float:
        if edge is None:
            return otherwise
        try:
            digits = edge.replace(",", "") if _GROUPED.fullmatch(edge) else edge
            value = column.encode_cell(edge) if column.kind == "date" or ":" in edge else float(digits)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise entry.fault(f"{edge!r} in {entry.band!r} is no {column.kind}; write a band as {example}")
        if column.kind == "date":
            return value - starts_band
        same = (known for known in known_cuts if spoken_bound(known) == (value, starts_band))
        return next(same, math.nextafter(value, -math.inf) if starts_band else value)

    if found is None:
        raise entry.fault(f"{entry.band!r} is no band of {column.name!r}; write one as {example}")
    parts: Callable[[str], str | None] = found.groupdict().get
    low = cut(parts("low"), not parts("above"), -math.inf)
    high = cut(parts("high"), bool(parts("below")), math.inf)
    if low >= high:
        raise entry.fault(f"{entry.band!r} holds no value")
    return low, high


def listed(text: str) -> Iterator[str]:
    """The categories in a list. One that holds a comma is in quotes."""
    for item in _ITEM.findall(text):
        is_quoted = len(item) > 1 and item[0] == item[-1] in "'\""
        try:
            yield ast.literal_eval(item) if is_quoted else item.strip()
        except SyntaxError, ValueError:
            yield item


def _groups(column: Column, entries: Sequence[Entry]) -> tuple[tuple[int, ...], ...]:
    owners: dict[int, int] = {}
    others = [at for at, entry in enumerate(entries) if entry.band.lower() in (ANY_OTHER, ANY_VALUE)]
    for at, entry in enumerate(entries):
        for member in () if at in others[:1] else _members(column, entry):
            if owners.setdefault(member, at) != at:
                shown = category_name(column, column.categories[member])
                raise entry.fault(f"{shown} is also in row {entries[owners[member]].row}")
    for member in sorted(set(range(len(column.categories))) - owners.keys()):
        if not others:
            raise entries[-1].fault(f"no band holds {category_name(column, column.categories[member])}")
        owners[member] = others[0]
    groups = tuple(
        tuple(sorted(member for member in owners if owners[member] == at)) for at in range(len(entries))
    )
    for entry, group in zip(entries, groups, strict=True):
        if not (group or entry.is_marked):
            raise entry.fault(f"no category is left for {entry.band!r}")
    return groups


def _members(column: Column, entry: Entry) -> list[int]:
    def find(text: str) -> int:
        place = column.encode_cell(text)
        return int(place) if place == place else UNSEEN

    members = list(map(find, listed(entry.band)))
    ranged = re.fullmatch(r"(.+) or (below)|(.+) or (above)|(.+) to (.+)", entry.band)
    if UNSEEN in members and column.ordered and ranged:
        first, last = filter(None, ranged.groups())
        extremes = {"below": 0, "above": len(column.categories) - 1}
        ends = [find(next(listed(first))), extremes.get(last, find(next(listed(last))))]
        members = members if UNSEEN in ends else list(range(min(ends), max(ends) + 1))
    if UNSEEN in members or not members:
        stranger = [*listed(entry.band), ""][members.index(UNSEEN) if members else 0]
        raise entry.fault(f"{column.name!r} has no category {stranger!r}")
    return members
