"""The order of a column's categories: the user's own, or that of ranges such as 735-739."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from dgp.data.columns import Column, as_text, typed_categories
from dgp.data.extras import pd

_NUMBER = r"(?:(?<![\w.%] )(?<![\w.%])-)?\d+(?:,\d{3})*(?:\.\d+)?"
_UNIT = r"\s*(?:%|[^\W\d_]{1,9})?\s*"
_SIGN = r"\s*[$€£¥]?\s*"
_BETWEEN = re.compile(
    rf"[(\[]?{_SIGN}({_NUMBER}){_UNIT}(?:[-–—]|\.\.|to|,\s|<=?\s*\w+\s*<=?){_SIGN}(-?{_NUMBER}){_UNIT}[)\]]?",
    re.I,
)
_ONE_NUMBER = re.compile(
    rf"(?:(?P<below><=?|≤|under|below|less than|up to)|(?P<above>>=?|≥|over|above|more than))?{_SIGN}"
    rf"(?P<number>{_NUMBER})(?P<plus>\+|\s*more)?{_UNIT}"
    r"(?:(?P<less>or (?:less|fewer|under))|(?P<more>\+|(?:or|and) (?:more|over|above|older)))?",
    re.I,
)
_RANGE_WORDS = "to up or and than les fewer under below more over above older x"
_MOST_FILLED = 200  # levels that training lacks


class _Range(NamedTuple):
    low: Decimal
    high: Decimal
    text: str


def with_levels(column: Column, cells: pd.Series) -> Column:
    """The column with its categories in their own order, if they have one."""
    if column.kind != "category" or all(isinstance(category, bool) for category in column.categories):
        return column
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return replace(column, categories=typed_categories(cells.dtype.categories.tolist()), ordered=True)
    ranges = sorted_ranges(column.categories)
    return replace(column, categories=_filled(ranges), ordered=True) if ranges else column


def sorted_ranges(categories: tuple[object, ...]) -> list[_Range]:
    """The categories as ranges that do not overlap, from the lowest; empty if they are anything else."""
    ranges = []
    for category in categories:
        if (found := _parse(as_text(category))) is None:
            return []
        ranges.append(found)
    ranges.sort()
    units = {unit for span in ranges for unit in _units(span.text)}
    apart = all(lower.high <= upper.low and lower[:2] != upper[:2] for lower, upper in pairwise(ranges))
    return ranges if apart and len(units) <= 1 and any(span.low < span.high for span in ranges) else []


def _units(text: str) -> set[str]:
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", text.lower())}
    return words - set(_RANGE_WORDS.split())


def _parse(text: str) -> _Range | None:
    if between := _BETWEEN.fullmatch(text):
        low, high = (Decimal(part.replace(",", "").replace("--", "-")) for part in between.groups())
        return _Range(low, high, text) if low <= high else None
    if not (one := _ONE_NUMBER.fullmatch(text)):
        return None
    number, endless = Decimal(one["number"].replace(",", "")), Decimal(math.inf)
    is_below, is_above = one["below"] or one["less"], one["above"] or one["plus"] or one["more"]
    return _Range(-endless if is_below else number, endless if is_above else number, text)


def _filled(ranges: list[_Range]) -> tuple[str, ...]:
    """The ranges' names, with those that training lacks: between them and, if they are even, beyond them."""
    closed = [span for span in ranges if _BETWEEN.fullmatch(span.text)]
    if len(closed) < 2:
        return tuple(span.text for span in ranges)
    joint = min(upper.low - lower.high for lower, upper in pairwise(closed))  # 1 for 735-739, 740-744
    digit = Decimal(1).scaleb(int(closed[0].high.as_tuple().exponent))
    joint = min(joint, digit) if joint > digit and (closed[0].high / digit) % 5 else joint * (joint <= digit)
    widths = {span.high - span.low for span in closed}
    if len(widths) == 1 and (stride := min(widths) + joint):
        reach = min(_MOST_FILLED, int((closed[-1].low - closed[0].low) / stride) + 1 + _MOST_FILLED // 10)
        lows = [closed[0].low + stride * place for place in range(-_MOST_FILLED // 10, reach)]
        wanted = [(low, low + min(widths)) for low in lows if low >= min(Decimal(0), closed[0].low * 2)]
    else:
        wanted = [(lower.high + joint, upper.low - joint) for lower, upper in pairwise(ranges)]
    lacking = [
        _Range(low, high, _like(closed[-1].text, low, high))
        for low, high in wanted
        if low < high and all(high <= span.low or span.high <= low for span in ranges)
    ]
    return tuple(span.text for span in sorted(ranges + lacking))


def _like(model: str, low: Decimal, high: Decimal) -> str:
    """Another range, spelled as this one is."""
    match = _BETWEEN.fullmatch(model)
    assert match is not None
    style = ",f" if "," in match[1] + match[2] else "f"
    before, between = model[: match.start(1)], model[match.end(1) : match.start(2)]
    return f"{before}{low:{style}}{between}{high:{style}}{model[match.end(2) :]}"
