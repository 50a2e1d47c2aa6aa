"""Names, numbers and conditions in the user's own words."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from itertools import groupby, product
from string import ascii_uppercase
from typing import Any

import numpy as np
import wcwidth

from dgp.data.columns import Column, as_text
from dgp.data.questions import Question

_MISREADABLE = re.compile(r"""^['"]|,( |$)|  |(^|[ (])(is|or|nor|not|neither|missing|unseen)($|[ )])""")
PAGE_WIDTH = 100
_SHORT_LIST = 12
_LARGEST_FLOAT32 = 3e38


def name(thing: Any) -> str:
    """A column, category or label; in quotes where it could be taken for part of the sentence around it."""
    text = as_text(thing)
    plain = text and text == text.strip() and text.isprintable() and not _MISREADABLE.search(text)
    return text if plain else repr(text)


def number(value: float) -> str:
    """The fewest digits that give exactly this float."""
    return repr(float(value)).removesuffix(".0")


def bound(cut: float) -> tuple[float, bool]:
    """A cut as people say it: the next float and True, for "less than", if that is far shorter."""
    above = math.nextafter(cut, math.inf)
    is_strict = len(repr(above)) + 2 < len(repr(cut))
    return above + 0.0 if is_strict else cut, is_strict


def spoken_bound(cut: float) -> tuple[float, bool]:
    """As `bound`, but a round number's float32 twin reads as that number; see `dgp.data.cuts.cut_at`."""
    for edge, is_strict in ((cut, False), (math.nextafter(cut, math.inf), True)):
        if abs(edge) < _LARGEST_FLOAT32 and float(twin := np.float32(edge)) == edge:
            short = float(str(twin))
            if (short > edge if is_strict else short < edge) and len(repr(short)) + 2 < len(repr(edge)):
                return short, is_strict
    return bound(cut)


def moment(seconds: float) -> str:
    """An encoded date, with as much of its time of day as is not zero."""
    text = str(np.datetime64(int(seconds), "s")).replace("T", " ")
    return text.removesuffix(":00").removesuffix(" 00:00")


def clock(hours: float) -> str:
    """As in 17:30, where that is exact."""
    minutes = round(hours * 60)
    return f"{minutes // 60}:{minutes % 60:02}" if minutes / 60 == hours >= 0 else number(hours)


def count(amount: int, noun: str) -> str:
    """As in "1 test" and "2 tests"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def grouped(value: Decimal | float, sign: str = "") -> str:
    """As in 41,000."""
    return f"{(Decimal(str(value)) + 0).normalize():{sign},f}"


def rounded(value: float) -> str:
    """To three digits, or to a whole number if that is finer."""
    return grouped(float(f"{value:.3g}") if abs(value) < 1000 else round(value))


def percent(share: float) -> str:
    """Whole, but with a digit of what is left where that would hide something."""
    share = min(share, 1)
    rest = 100 * min(share, 1 - share)
    return f"{100 * share:.{min(1 - math.ceil(math.log10(rest)), 4) if 0 < rest < 0.95 else 0}f}"


def either(words: Sequence[str], joint: str = "or") -> str:
    """As in "a, b or c"."""
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else words[0]


def category_name(column: Column, category: Any) -> str:
    """A category as it is shown. Yes and no keep the user's words."""
    return name(column.words[category] if column.words and isinstance(category, bool) else category)


def wrap(text: str, width: int = PAGE_WIDTH, indent: str = "", hang: int = 3) -> list[str]:
    """Lines that break only at spaces. All but the first are set in by `hang`."""
    breaks: dict[str, Any] = {"line_break": "ascii", "break_long_words": False, "break_on_hyphens": False}
    hanging = " " * (len(indent) + hang)
    return wcwidth.wrap(text, width, initial_indent=indent, subsequent_indent=hanging, **breaks)


def aligned(rows: Sequence[Sequence[str]], are_words: Iterable[bool]) -> str:
    """A table as text. The columns that `are_words` go to the left, and figures to the right."""
    from tabulate import tabulate  # `dgp show` has no use for it

    sides = ["left" if is_words else "right" for is_words in are_words]
    return tabulate(rows, tablefmt="plain", disable_numparse=True, preserve_whitespace=True, colalign=sides)


def hint(wanted: str, names: Collection[str]) -> str:
    """For the end of a message about a name that does not exist."""
    return "".join(f" Did you mean {near!r}?" for near in get_close_matches(wanted, names, 1))


def runs(places: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each stretch of consecutive numbers."""
    stretches = (list(run) for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in stretches]


def condition(column: Column, question: Question, branches: Collection[int]) -> str:
    """What is true of the rows that take one of these branches, as in "age <= 54 (or missing)"."""
    values = predicate(column, question, branches)
    if not values:
        return f"{name(column.name)} is missing"
    return f"{name(column.name)} {values}{' (or missing)' if question.missing in branches else ''}"


def predicate(column: Column, question: Question, branches: Collection[int], at_most: str = "<=") -> str:
    """Which of a column's values take these branches, missing values aside; empty where none does."""
    taken = [branch in branches for branch in range(question.otherwise + 1)]
    if not any(taken):
        return ""
    if all(taken):
        return "is not missing"
    if question.groups:
        return _membership(column, question.groups, taken)
    edges = [None, *question.cuts, None]
    spans = runs(np.flatnonzero(taken).tolist())
    return " or ".join(_interval(column, edges[first], edges[last + 1], at_most) for first, last in spans)


def _interval(column: Column, low: float | None, high: float | None, at_most: str) -> str:
    if column.kind == "date":
        ends = [("is on or after", low), ("is before", high)]
        return " and ".join(f"{word} {moment(cut // 1 + 1)}" for word, cut in ends if cut is not None)
    return " and ".join(
        f"{sign} {number(cut)}" for sign, cut in [(">", low), (at_most, high)] if cut is not None
    )


def _membership(column: Column, groups: Sequence[Sequence[int]], taken: Sequence[bool]) -> str:
    negated = taken[-1]
    listed = {at for branch, group in enumerate(groups) if taken[branch] != negated for at in group}
    if len(listed) > max(_SHORT_LIST, 2 * (len(column.categories) - len(listed))):
        rest = [name(category) for place, category in enumerate(column.categories) if place not in listed]
        return _one_of([*rest, "unseen"], not negated)
    return _one_of([name(column.categories[place]) for place in sorted(listed)], negated)


def _one_of(names: Sequence[str], negated: bool) -> str:
    if len(names) == 1:
        return f"is not {names[0]}" if negated else f"is {names[0]}"
    if len(names) == 2:
        return f"is neither {names[0]} nor {names[1]}" if negated else f"is {names[0]} or {names[1]}"
    return f"is {'none' if negated else 'one'} of {', '.join(names)}"


def letters() -> Iterator[str]:
    """A, B, ... Z, AA, AB and so on."""
    return map("".join, (word for size in range(1, 9) for word in product(ascii_uppercase, repeat=size)))
