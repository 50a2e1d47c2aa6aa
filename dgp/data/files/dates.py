"""Dates as people and spreadsheets write them."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.identifiers import name_words
from dgp.data.reading import LAST_YEAR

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
    rf"{_MONTH},?[-/ ](?P<y>\d{{4}})",
    rf"(?P<y>\d{{4}}),?[-/ ]{_MONTH}",
]
_THREE_NUMBERS = r"(?!\d\.\d+\.\d\d$)(?P<{}>\d\d?)([-/.])(?P<{}>\d\d?)\2(?P<{}>\d{{4}}|\d\d)"  # not 1.2.10
_FORMS = {
    order: [re.compile(form) for form in (*_SURE_FORMS, _THREE_NUMBERS.format(*order))]
    for order in ("dmy", "mdy", "ymd")
}
_SERIAL = re.compile(r"[1-6]\d{4}([.,]\d+)?")  # a spreadsheet's days, from 1927 to 2091
_BIRTH = re.compile(r"\b(born|birth\w*|dob|geb\w*|naissance)\b")


def parse_date(word: str, way: str, last_year: int = LAST_YEAR) -> datetime | None:
    """The moment that a word spells with this order of day, month and year, in UTC if it has a zone."""
    word = word.lower()
    time = _TIME.search(word)
    day = _parse_day(word[: time.start()] if time else word, way, last_year)
    if day is None or time is None:
        return day
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    zone = int(f"{time['sign'] or '+'}1") * (60 * int(time["hours"] or 0) + int(time["minutes"] or 0))
    clock = timedelta(hours=hour, minutes=int(time["minute"]) - zone, seconds=float(time["second"] or 0))
    try:
        return day + clock if hour < 24 else None
    except OverflowError:
        return None


def is_date(word: str) -> bool:
    """Whether a word is a date with the day or the month first."""
    return any(parse_date(word, order) for order in ("dmy", "mdy"))


def last_year(name: str, words: list[str], parse: Callable[..., datetime | None]) -> int:
    """The latest year that two digits mean. No birth lies ahead, nor any date beside those of the 1960s."""
    is_old = any(day and day.year < 1970 for day in map(parse, words[:1000]))
    return datetime.now().year if is_old or _BIRTH.search(name_words(name)) else LAST_YEAR


def are_serials(words: list[str]) -> bool:
    return bool(words) and all(map(_SERIAL.fullmatch, words))


def from_serials(days: np.ndarray) -> np.ndarray:
    return np.datetime64("1899-12-30", "us") + (days * 86_400).round().astype("m8[s]")


def cast_dates(cells: pa.ChunkedArray, order: str | None) -> np.ndarray:
    """The quick way, for ISO 8601 whatever the order; others raise `ArrowInvalid`."""
    zoned = pc.any(pc.match_substring_regex(cells[:100], r":\d\d.*[-+Z]")).as_py()
    return cells.cast(pa.timestamp("us", "UTC" if zoned else None)).to_numpy()


@lru_cache(maxsize=1 << 16)  # many moments share a day
def _parse_day(word: str, order: str, last_year: int) -> datetime | None:
    parts = next(filter(None, (form.fullmatch(word) for form in _FORMS[order])), None)
    if parts is None:
        return None
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year = last_year - (last_year - year) % 100
    try:
        return datetime(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts.groupdict().get("d", 1)))
    except ValueError:
        return None
