"""How a column's values are read. A model keeps this, and every way in derives from it."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

from dgp.data.numerals import HOURS, is_money, is_number, is_same_unit, parse_hours, parse_number, unit_of
from dgp.data.words import NO_VALUE, TRUTH, no_category

MISSING = -2  # in place of a category's position
LAST_YEAR = 2039  # that two digits mean, unless a column says otherwise

# Ever looser forms of a text. SQL and JavaScript have the same three.
KEYS: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: text.strip(" "),
    lambda text: text.strip(" ").lower(),
)


@dataclass(frozen=True)
class Reading:
    """What training showed, or the user said, about the way a column is written."""

    missing: tuple[str, ...] = ()  # the user's own words for a gap
    unit: str | None = None  # written with its numbers: "" for none, and None if that is not known
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    last_year: int = LAST_YEAR
    aliases: tuple[tuple[str, str], ...] = ()  # another spelling, and its category
    has_strays: bool = False  # whether training had other text, which then counts as missing
    n_columns: int | None = None  # of its file, if that had no header

    @cached_property
    def gaps(self) -> frozenset[str]:
        """In lower case, the texts that are no number or date."""
        return NO_VALUE | {word.strip().lower() for word in self.missing}

    @cached_property
    def missing_numbers(self) -> list[float]:
        """The numbers that stand for a gap, such as -999."""
        numbers = (parse_number(word, self.decimal or ".") for word in self.missing if is_number(word))
        return sorted({number for number in numbers if number is not None})

    def unit_fault(self, word: str) -> str | None:
        """What is wrong with the unit that a number is written in. 90% may be 90 or 0.9."""
        unit = unit_of(word)
        is_free = self.unit in (None, HOURS) or not (self.unit or unit == "%")
        if is_free or not unit or is_same_unit(unit, self.unit or "") or not is_number(word):
            return None
        return f"is in {unit}, but the model was fitted on " + (self.unit or "plain numbers")

    def number(self, word: str) -> float | None:
        """The number that one text spells; None if it spells none, or could be two."""
        if self.unit == HOURS and (hours := parse_hours(word)) is not None:
            return hours
        takes_any = self.unit is None or (not self.unit and is_money(word))
        if not is_number(word, None if takes_any else str(self.unit).replace(HOURS, "")):
            return None
        with_point, with_comma = parse_number(word, "."), parse_number(word, ",")
        if with_point is None or with_comma is None:
            return with_comma if with_point is None else with_point
        if self.decimal is None and "," in word:
            return None
        return with_comma if self.decimal == "," else with_point


def category_keys(texts: Sequence[str], reading: Reading) -> list[dict[str, int]]:
    """For each of `KEYS`, the keys that mean a category, with its position or `MISSING`.

    A spelling is matched as loosely as it can be without meeting another category, so in just one table.
    """
    positions = {text: place for place, text in enumerate(texts)}
    known = {alias: positions[category] for alias, category in reading.aliases if category in positions}
    known |= positions
    meanings: list[dict[str, set[int]]] = [defaultdict(set) for _ in KEYS]
    for text, place in known.items():
        for key, found in zip(KEYS, meanings, strict=True):
            found[key(text)].add(place)
    tables: list[dict[str, int]] = [{} for _ in KEYS]
    for text, place in known.items():
        level = max(level for level, key in enumerate(KEYS) if len(meanings[level][key(text)]) == 1)
        tables[level][KEYS[level](text)] = place

    implied: dict[str, set[int]] = defaultdict(set)
    for text, place in _other_spellings(texts):
        implied[KEYS[-1](text)].add(place)
    implied |= {KEYS[-1](word): {MISSING} for word in (*sorted(no_category(texts)), *reading.missing)}
    tables[-1] |= {
        key: min(places) for key, places in implied.items() if len(places) == 1 and key not in meanings[-1]
    }
    return tables


def _other_spellings(texts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """As files and databases hand a category back: 007 as 7 or 7.0, and yes as TRUE."""
    are_digits = all(text[:1].isdigit() for text in texts)
    are_answers = all(text.lower() in TRUTH for text in texts) and not are_digits
    width = max((len(text) for text in texts if text.isascii() and text.isdigit()), default=0)
    for place, text in enumerate(texts):
        forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
        if are_answers:
            forms += [word for word, meaning in TRUTH.items() if meaning is TRUTH[text.lower()]]
        elif text.isascii() and (whole := text.removesuffix(".0")).isdigit():
            whole = whole.lstrip("0") or "0"
            forms += [f"{whole}.0", f"{whole}.00", *map(whole.zfill, range(max(width, 3) + 1))]
        elif len(text) > 2 and text[0] == text[-1] == "'":
            forms.append(text[1:-1])
        yield from ((form, place) for form in forms)


def as_attribute(usual: Reading, by_name: Mapping[str, Mapping[str, Any]]) -> str:
    """A table's readings, for `frame.attrs`. As text they cost pandas nothing to copy, and can be saved."""
    return json.dumps([asdict(usual), {name: fields for name, fields in by_name.items() if fields}])


def readings_of(attrs: Mapping[Any, Any], names: Sequence[str]) -> list[Reading]:
    """The readings of a frame's columns. Numbers that came as numbers have no unit."""
    usual, by_name = json.loads(attrs.get("readings", "[{}, {}]"))

    def changed(reading: Reading, fields: dict[str, Any]) -> Reading:
        frozen = {name: _frozen(value) for name, value in fields.items()}
        return replace(reading, **frozen) if fields else reading

    plain = changed(Reading(), usual | {"unit": ""})
    return [changed(plain, by_name.get(name, {})) for name in names]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
