"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from functools import lru_cache

_CURRENCY = "[$€£¥₹]"
_UNITS = "[kmμ]?g|lbs?|[kcm]?m|ft|in|mi|m?l|m?s|min|h|°[CF]|days|months|years|USD|EUR|GBP|CHF"
_UNIT = re.compile(rf"^(?P<sign>[-+(]?){_CURRENCY} ?|(?: ?(?:{_CURRENCY}|%)| (?:{_UNITS}))(?P<end>\)?)$")
_SIGNED = re.compile(r"\((?P<owed>.+)\)|(?P<trailing>.+)-")
_GROUPED = "[1-9][0-9]{0,2}(?:(?:[G '’][0-9]{3})+|(?:,[0-9]{2})+[G][0-9]{3})"  # 1,234,567 or 12,34,567
_NUMBER = f"[-+]?(?:[0-9]*|{_GROUPED})(?:[M][0-9]*)?(?:[eE][-+]?[0-9]+)?"
_PATTERNS = {mark: re.compile(_NUMBER.replace("M", mark).replace("G", group)) for mark, group in (".,", ",.")}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{group} '’") for mark, group in (".,", ",.")}


@lru_cache(maxsize=1024)  # a column's sample is asked more than once
def parse_number(word: str, way: str) -> float | None:
    """The finite number that a word spells with `way` as its decimal mark, or None."""
    if not _PATTERNS[way].fullmatch(word):
        if not word.lstrip("-").strip("0123456789.,"):  # there is no sign or unit to take off
            return None
        word = _UNIT.sub(r"\g<sign>\g<end>", unicodedata.normalize("NFKC", word).replace("−", "-"))
        if signed := _SIGNED.fullmatch(word):
            word = "-" + (signed["owed"] or signed["trailing"])
        if not _PATTERNS[way].fullmatch(word):
            return None
    try:
        number = float(word.translate(_TO_PLAIN[way]))
    except ValueError:  # a sign or a mark with no digit
        return None
    return number if math.isfinite(number) else None


def is_number(word: str) -> bool:
    """Whether a word is a number under either decimal mark."""
    return parse_number(word, ".") is not None or parse_number(word, ",") is not None


def unit_of(word: str) -> str:
    """The currency or unit that is written with a number, or nothing."""
    found = _UNIT.search(unicodedata.normalize("NFKC", word).replace("−", "-"))
    return found[0].strip("-+() ") if found else ""


def is_money(word: str) -> bool:
    return bool(re.search(f"{_CURRENCY}|USD|EUR|GBP|CHF", word))


def significant(value: float, digits: int) -> float:
    """The value, rounded to so many significant digits."""
    return float(f"{value:.{digits}g}")
