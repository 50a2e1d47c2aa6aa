"""Which type a column of text has."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.files.cells import Cells
from dgp.data.files.dates import are_serials, is_date
from dgp.data.files.options import MAX_CATEGORIES, STRAY_SHARE
from dgp.data.identifiers import name_words
from dgp.data.numerals import is_number, shared_unit
from dgp.data.words import are_yes_and_no, is_present, no_category

_DATE_NAME = re.compile(r"(?<!to )\bdate\b|\b(datum|fecha|dob|born|birth ?da(y|te)|timestamp)\b|ed (at|on)$")
_FEW, _MOST_WORDS = 10, 1000  # distinct values: that may well be categories, and that are looked at


def infer_type(cells: Cells, shown_as: str | None) -> str:
    """One of `options.TYPES`. Stray words do not change it, so that reading the column reports them."""
    sample = cells.sample
    if not sample:
        return "category" if set(cells.words) - no_category([]) - {"NaT"} else "number"
    if are_serials(sample) and (shown_as == "date" or _DATE_NAME.search(name_words(cells.name))):
        return "date"
    if all(map(str.isdigit, sample)) and _are_codes(cells.trimmed):
        return type_of_words(cells)
    unit = shared_unit(sample)
    if unit and not all(map(is_date, sample)) and _are_labels(cells, unit):
        return type_of_words(cells)
    for kind, fits in (("date", is_date), ("number", lambda word: is_number(word) or is_number(word, unit))):
        fitting = list(map(fits, sample))
        if all(fitting) and (len(sample) > 20 or cells.n_distinct > MAX_CATEGORIES):
            return kind
        worth_a_look = any(fitting) and (cells.n_distinct <= MAX_CATEGORIES or np.mean(fitting) > 0.5)
        if worth_a_look and _are_strays(cells, np.array([fits(word) for word in cells.words])):
            return kind
    return type_of_words(cells)


def type_of_words(cells: Cells) -> str:
    """The type of a column that holds neither numbers nor dates."""
    if cells.n_distinct > min(MAX_CATEGORIES, max(20, 0.9 * len(cells.rows))):
        return "text"
    return "boolean" if are_yes_and_no(set(cells.words) - no_category([])) else "category"


def _are_labels(cells: Cells, unit: str) -> bool:
    """Whether numbers with different texts are few or have no main unit, as `1. Married` or `12 High St`."""
    words = cells.words[:_MOST_WORDS]
    others = [word for word in words if is_present(word) and not is_number(word, unit)]
    are_few = len(words) - len(others) <= _FEW and len(cells.rows) >= 2 * len(words)
    return any(map(is_number, others)) and (are_few or len(others) > len(words) * 2 / 3)


def _are_codes(cells: pa.ChunkedArray) -> bool:
    """Whether digits are labels: they are padded with zeros, or too long for a float to hold."""
    lengths = pc.binary_length(cells)
    shortest, longest = pc.min_max(lengths).as_py().values()
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))
    if shortest <= 15 and pc.mean(padded).as_py() <= (0 if shortest == longest else 0.05):
        return False
    return bool(pc.all(pc.ascii_is_alnum(cells)).as_py())


def _are_strays(cells: Cells, fits: np.ndarray) -> bool:
    """Whether the words that do not fit are slips among values, unlike `5more` among 2, 3 and 4."""
    strays = ~fits & np.array([is_present(word) for word in cells.words])
    n_strays, n_values = cells.counts[strays].sum(), cells.counts[fits].sum()
    if not n_strays:
        return True
    words = np.array(cells.words, object)
    if are_yes_and_no(words[strays | fits]):
        return False
    if strays.sum() > 5 and all(word.isalnum() and not word.isalpha() for word in words[strays | fits]):
        return False  # codes, some of them with a letter
    rare = n_strays <= max(1, STRAY_SHARE * n_values) < n_values
    return bool(rare or (n_values > n_strays and fits.sum() > _FEW))
