"""Dates as people and spreadsheets write them."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_TIME = re.compile(
    r"(?:t|,? )(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_SURE_FORMS = [
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?|[a-z]{3})\2(?P<d>\d\d?)",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
]
_THREE_NUMBERS = r"(?!\d\.\d+\.\d\d$)(?P<{}>\d\d?)([-/.])(?P<{}>\d\d?)\2(?P<{}>\d{{4}}|\d\d)"  # not 1.2.10
_FORMS = {
    order: [re.compile(form) for form in (*_SURE_FORMS, _THREE_NUMBERS.format(*order))]
    for order in ("dmy", "mdy", "ymd")
}
_CENTURY_TURN = 40  # two-digit years run from 1940 to 2039


def parse_date(word: str, order: str) -> datetime | None:
    """The moment that a word spells with this order of day, month and year, in UTC if it has a zone."""
    word = word.lower()
    time = _TIME.search(word)
    day = _parse_day(word[: time.start()] if time else word, order)
    if day is None or time is None:
        return day
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    zone = (
        int(f"{time['sign']}1") * (60 * int(time["hours"]) + int(time["minutes"] or 0)) if time["sign"] else 0
    )
    clock = timedelta(hours=hour, minutes=int(time["minute"]) - zone, seconds=float(time["second"] or 0))
    try:
        return day + clock if hour < 24 else None
    except OverflowError:
        return None


def is_date(word: str) -> bool:
    """Whether a word is a date with the day or the month first."""
    return any(parse_date(word, order) for order in ("dmy", "mdy"))


def cast_dates(cells: pa.ChunkedArray, order: str | None) -> np.ndarray:
    """The quick way, for ISO 8601 whatever the order; others raise `ArrowInvalid`."""
    zoned = pc.any(pc.match_substring_regex(cells[:100], r":\d\d.*[-+Z]")).as_py()
    return cells.cast(pa.timestamp("us", "UTC" if zoned else None)).to_numpy()


@lru_cache(maxsize=1 << 16)  # many moments share a day
def _parse_day(word: str, order: str) -> datetime | None:
    parts = next(filter(None, (form.fullmatch(word) for form in _FORMS[order])), None)
    if parts is None:
        return None
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year += 2000 if year < _CENTURY_TURN else 1900
    try:
        return datetime(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None
