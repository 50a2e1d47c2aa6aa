"""Words in cells: those for missing, for yes and no, and different spellings of one name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

_PAIRS = "true/false yes/no t/f y/n 1/0 1.0/0.0 ja/nein oui/non sí/no si/no wahr/falsch vrai/faux"
TRUTH = {word: not place for pair in _PAIRS.split() for place, word in enumerate(pair.split("/"))}
_ERRORS = {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
# Among categories only these exact spellings are missing: "None", "unknown" and "Na" mean something.
_NO_CATEGORY = _ERRORS | {
    *("", "?", ".", "-", "--", "–", "—", "\\N", "<NA>", "NA", "na", "N/A", "n/a", "N.A.", "n.a."),
    *("NaN", "nan", "NAN", "NULL", "null", "Null", "(null)"),
}
NO_VALUE = frozenset(word.lower() for word in _NO_CATEGORY) | {"none", "nat", "nil", "missing", "unknown"}


def tidy(cell: str) -> str:
    """A cell without stray spaces, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").replace("\0", "").split())


def fold(word: str) -> str:
    """What is left of a word once case, character width and a final full stop are set aside."""
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def is_present(word: str) -> bool:
    """Whether a word among numbers, dates or answers stands for more than a missing value."""
    return word.lower() not in NO_VALUE


def no_category(words: Iterable[str]) -> set[str]:
    """The spellings that mean missing in a column of categories that holds these words."""
    others = set(words) - _NO_CATEGORY
    meant = {"-", "--"} if "+" in others else set()
    if sum(bool(re.fullmatch("[A-Z]{2}", word)) for word in others) > len(others) / 3:
        meant.add("NA")  # beside EU or ZA it is a place
    return _NO_CATEGORY - meant


def truth(word: str) -> bool | None:
    """What a word for yes or no says, or None for any other word."""
    return TRUTH.get(fold(word))


def are_yes_and_no(words: Iterable[str]) -> bool:
    """Whether these are answers. Lone letters count only as a pair, since F and N stand for much else."""
    folded = set(map(fold, words))
    spelled_out = any(len(word) > 1 for word in folded)
    return folded <= TRUTH.keys() and (spelled_out or folded in ({"y", "n"}, {"t", "f"}))


def matcher(names: Sequence[str], *keys: Callable[[str], Hashable]) -> Callable[[str], int | None]:
    """A look-up of a word's position in `names`: by itself, or else by the first key that fits just one."""
    tables: dict[Callable[[str], Hashable], dict[Hashable, list[int]]] = {}
    for key in (str, tidy, *keys):
        tables[key] = defaultdict(list)
        for position, name in enumerate(names):
            tables[key][key(name)].append(position)

    def find(word: str) -> int | None:
        fits = (table.get(key(word), []) for key, table in tables.items())
        return next((positions[0] for positions in fits if len(positions) == 1), None)

    return find
