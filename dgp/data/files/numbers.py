"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = "[$€£¥₹]"
_UNITS = "[kmμ]?g|lbs?|[kcm]?m|ft|in|mi|m?l|m?s|min|h|°[CF]|days|months|years|USD|EUR|GBP|CHF"
_UNIT = re.compile(rf"^(?P<sign>[-+(]?){_CURRENCY} ?|(?: ?(?:{_CURRENCY}|%)| (?:{_UNITS}))(?P<end>\)?)$")
_SIGNED = re.compile(r"\((?P<owed>.+)\)|(?P<trailing>.+)-")
_GROUPED = "[1-9][0-9]{0,2}(?:(?:[G '’][0-9]{3})+|(?:,[0-9]{2})+[G][0-9]{3})"  # 1,234,567 or 12,34,567
_NUMBER = f"[-+]?(?:[0-9]*|{_GROUPED})(?:[M][0-9]*)?(?:[eE][-+]?[0-9]+)?"
_PATTERNS = {mark: re.compile(_NUMBER.replace("M", mark).replace("G", group)) for mark, group in (".,", ",.")}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{group} '’") for mark, group in (".,", ",.")}


@lru_cache(maxsize=1024)  # a column's sample is asked more than once
def parse_number(word: str, mark: str) -> float | None:
    """The finite number that a word spells with this decimal mark, or None."""
    if not _PATTERNS[mark].fullmatch(word):
        if not word.lstrip("-").strip("0123456789.,"):  # there is no sign or unit to take off
            return None
        word = _UNIT.sub(r"\g<sign>\g<end>", unicodedata.normalize("NFKC", word).replace("−", "-"))
        if signed := _SIGNED.fullmatch(word):
            word = "-" + (signed["owed"] or signed["trailing"])
        if not _PATTERNS[mark].fullmatch(word):
            return None
    try:
        number = float(word.translate(_TO_PLAIN[mark]))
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


def cast_numbers(cells: pa.ChunkedArray, mark: str | None) -> np.ndarray:
    """The quick way, for cells with nothing but digits and the mark, if any; others raise `ArrowInvalid`."""
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid
    plain = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    numbers = plain.cast(pa.float64()).to_numpy()
    if np.isinf(numbers).any():
        raise pa.ArrowInvalid
    return numbers


def are_codes(cells: pa.ChunkedArray) -> bool:
    """Whether digits are labels: they are padded with zeros, or too long for a float to hold."""
    lengths = pc.binary_length(cells)
    shortest, longest = pc.min_max(lengths).as_py().values()
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))
    if shortest <= 15 and pc.mean(padded).as_py() <= (0 if shortest == longest else 0.05):
        return False
    return bool(pc.all(pc.ascii_is_alnum(cells)).as_py())
