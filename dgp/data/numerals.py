"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

HOURS = "h:mm"  # the unit of clock times and durations, which are counted in hours
_CURRENCY = "[$¢-¥₠-⃀]"
_PREFIX = rf"[^\W\d_]{{0,3}}{_CURRENCY}|[^\W\d_]{{1,12}}\.?"
_SUFFIX = rf"(?:[^\W\d_]|{_CURRENCY}|[%°/\"])(?:[^\d()]{{0,19}}|[^\W\d_]{{0,3}}[23])"
_WITH_UNIT = re.compile(
    rf"([-+(]?)(?:({_PREFIX}) ?)?([-+(]?[\d.,][\d.,'’ ]*?(?:[eE][-+]?\d+)?|-)(?: ?({_SUFFIX}))?([-)]?)"
)
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?: ?([ap])\.?m\.?)?", re.IGNORECASE)
_DURATION = re.compile(
    "".join(
        rf"(?:(\d+) ?{unit}\b,? ?)?"
        for unit in ("d(?:ays?)?", "h(?:ou)?r?s?", "m(?:in(?:ute)?s?)?", "s(?:ec(?:ond)?s?)?")
    ),
    re.IGNORECASE,
)
_UNLIKE_CODE = re.compile(r"[.,'’ ]|^[-+(]|0$")
_SIGNED = re.compile(r"\((?P<owed>.+)\)|(?P<trailing>.+)-")
_GROUPED = "[1-9][0-9]{0,2}(?:(?:[G '’][0-9]{3})+|(?:,[0-9]{2})+[G][0-9]{3})"  # 1,234,567 or 12,34,567
_NUMBER = f"[-+]?(?:[0-9]*|{_GROUPED})(?:[M][0-9]*)?(?:[eE][-+]?[0-9]+)?"
_PATTERNS = {mark: re.compile(_NUMBER.replace("M", mark).replace("G", group)) for mark, group in (".,", ",.")}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{group} '’") for mark, group in (".,", ",.")}


@lru_cache(maxsize=1024)  # a column's sample is asked more than once
def _parts(word: str) -> tuple[str, str, str]:
    """A word's number, prefix and suffix. An accountant's dash beside a currency is 0."""
    found = _WITH_UNIT.fullmatch(word := unicodedata.normalize("NFKC", word).replace("−", "-"))
    if not found or not (found[2] or found[4]):
        return word, "", ""
    sign, prefix, digits, suffix, end = found.groups("")
    return "0" if digits == "-" and is_money(word) else sign + digits + end, prefix, suffix


def parse_number(word: str, way: str) -> float | None:
    """The finite number that a word spells with `way` as its decimal mark, in whatever unit; or None."""
    if not _PATTERNS[way].fullmatch(word):
        if signed := _SIGNED.fullmatch(word := _parts(word)[0]):
            word = "-" + (signed["owed"] or signed["trailing"])
        if not _PATTERNS[way].fullmatch(word):
            return None
    try:
        number = float(word.translate(_TO_PLAIN[way]))
    except ValueError:  # a sign or a mark with no digit
        return None
    return number if math.isfinite(number) else None


def parse_hours(word: str) -> float | None:
    """Of 17:05, 5:05 PM or 7h 50m."""
    if clock := _CLOCK.fullmatch(word):
        hours = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
        return (3600 * hours + 60 * int(clock[2]) + int(clock[3] or 0)) / 3600
    if not (word and (spans := _DURATION.fullmatch(re.sub(r"(?<=[a-z])(?=\d)", " ", word)))):
        return None
    return math.sumprod(map(int, spans.groups("0")), (86_400, 3600, 60, 1)) / 3600


def is_number(word: str, unit: str | None = None) -> bool:
    """Whether a word is a number under either decimal mark, in this `unit` or none; by default in any."""
    if unit == HOURS:
        return parse_hours(word) is not None
    _, prefix, suffix = _parts(word)
    is_name = prefix.rstrip(".").isalpha() or (suffix[:1].isalpha() and f" {suffix}" not in word)  # Q1, 2nd
    is_fitting = not is_name if unit is None else is_same_unit(prefix + suffix, unit) or not prefix + suffix
    return is_fitting and (parse_number(word, ".") is not None or parse_number(word, ",") is not None)


def unit_of(word: str) -> str:
    """What is written before and after a number."""
    return "".join(_parts(word)[1:])


def is_same_unit(unit: str, other: str) -> bool:
    """As are "minute" and "Minutes"; but not "m" and "M"."""
    stems = {one.lower().rstrip("s.") for one in (unit, other)}
    return unit == other or (min(len(unit), len(other)) > 1 and len(stems) == 1)


def shared_unit(words: Iterable[str]) -> str:
    """The unit of most of these words, or a sign such as $ on any. Letters before codes are none."""
    words = list(words)
    numbers = (word for word in words if any(parse_number(word, way) is not None for way in ".,"))
    units = Counter(map(unit_of, numbers))
    times = [word for word in words if parse_hours(word) is not None]
    if 2 * len(times) > len(words) and any(parse_number(word, ".") is None for word in times):
        return HOURS
    for unit, _ in units.most_common():
        parts = [_parts(word) for word in words if unit_of(word) and is_same_unit(unit_of(word), unit)]
        if unit and (is_money(unit) or unit == "%"):
            return unit
        n_amounts = sum(not prefix or bool(_UNLIKE_CODE.search(digits)) for digits, prefix, _ in parts)
        are_amounts = 2 * n_amounts > len(parts) > 2 * bool(parts and parts[0][1])
        if unit and are_amounts and len(parts) > units[""]:
            return unit
    return ""


def is_money(word: str) -> bool:
    return bool(re.search(f"{_CURRENCY}|USD|EUR|GBP|CHF", word))


def significant(value: float, digits: int) -> float:
    """The value, rounded to so many significant digits."""
    return float(f"{value:.{digits}g}")
