"""One column's cells, and the numbers, dates or categories that they spell."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.files.options import MAX_CATEGORIES
from dgp.data.words import NO_VALUE, fold, is_present, no_category, tidy, truth

_SAMPLE = 40
_SPOTS = np.sort(np.random.default_rng(0).random(_SAMPLE))
_GAPS = [spell(word) for word in NO_VALUE for spell in (str.lower, str.upper, str.title)]


class Cells:
    """A column of text. Python sees only its distinct `words`, and for plain columns only a `sample`."""

    def __init__(self, name: str, text: pa.ChunkedArray, rows: np.ndarray, missing: Sequence[str]) -> None:
        self.name, self.rows, self.strays = name, rows, list[int]()
        self.text = _null_where(text, missing) if missing else text

    @cached_property
    def sample(self) -> list[str]:
        """Some distinct words from all over the column, none of which stands for a missing value."""
        spots = (_SPOTS * len(self.text)).astype(int)
        cells = self.text.take(spots) if len(self.text) > _SAMPLE else self.text
        words = [word for word in map(tidy, cells.unique().drop_null().to_pylist()) if is_present(word)]
        return words or list(filter(is_present, self.words))[:_SAMPLE]

    @cached_property
    def trimmed(self) -> pa.ChunkedArray:
        """The cells without the spaces around them, and null where a number or date is missing."""
        return _null_where(self.text, _GAPS)

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct cells, in the order of their first rows."""
        return pc.utf8_trim_whitespace(self._encoded.dictionary).fill_null("").to_pylist()

    @cached_property
    def words(self) -> list[str]:
        """The same, tidied."""
        return list(map(tidy, self.spellings))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each of the words."""
        return np.bincount(self.codes, minlength=self.n_distinct)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position in `words`."""
        return self._encoded.indices.to_numpy()

    @property
    def n_distinct(self) -> int:
        """How many words there are, without the cost of making them."""
        return len(self._encoded.dictionary)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode("encode").combine_chunks()

    def error(self, word: str, fault: str) -> ValueError:
        """The error for a word, at its first row."""
        row = self.rows[np.argmax(self.codes == self.words.index(word))]
        return ValueError(f"Row {row}, column {self.name!r}: {word[:60]!r} {fault}.")

    def cast(self, quickly: Callable[[pa.ChunkedArray], np.ndarray]) -> np.ndarray | None:
        """The column through one of Arrow's casts, or None if the cast does not take it."""
        for form in (lambda: self.text, lambda: self.trimmed):
            with suppress(pa.ArrowInvalid):
                quickly(form()[:_SAMPLE])  # a cast is slow to fail, so try a little first
                return np.require(quickly(form()), requirements="W")  # Arrow's memory is read-only
        return None

    def convert(self, parse: Callable[[str], Any], kind: str | None) -> list[Any]:
        """Each word's value, or None. Other words are errors or, without a `kind`, `strays`."""
        values = [parse(word) if is_present(word) else None for word in self.words]
        self.strays = [at for at, word in enumerate(self.words) if values[at] is None and is_present(word)]
        if self.strays and kind:
            remedy = "correct it, or list it in the missing option"
            raise self.error(self.words[self.strays[0]], f"is not {kind}; {remedy}")
        return values

    def as_text(self) -> pd.api.extensions.ExtensionArray:
        """Text, without the spaces around it."""
        return _null_where(self.text, list(no_category([]))).to_pandas().array

    def as_booleans(self) -> pd.api.extensions.ExtensionArray | np.ndarray:
        """Yes and no as booleans, of pandas' nullable type if some are missing."""
        answers = pd.array(self.convert(truth, "yes or no"), "boolean")
        return (answers if answers.isna().any() else answers.to_numpy(bool))[self.codes]

    def as_categories(self, case: str | None, are_declared: bool) -> tuple[pd.Categorical, dict[str, str]]:
        """Sorted categories, each in its commonest spelling; and the category of each other spelling."""
        if self.n_distinct > MAX_CATEGORIES:
            raise ValueError(f"Column {self.name!r} has more than {MAX_CATEGORIES:,} categories, the limit.")
        missing = {""} if are_declared else no_category(self.words)
        groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for word, count in zip(self.words, self.counts, strict=True):
            if word not in missing:
                groups[word if case == "keep" else fold(word)][word] += count
        spelling: dict[str, str] = {}
        # Slips are rare, and in words; codes made of a letter or two (Aa, AaBb) may differ by case alone.
        are_codes = 2 * sum(len(set(filter(str.isalpha, key))) in (1, 2) for key in groups) >= len(groups)
        for group in groups.values():
            usual, *others = sorted(group, key=group.__getitem__, reverse=True)
            slips = sum(group[word] for word in others)
            are_rare = len(groups) > 1 and slips <= max(1, group[usual] / 20)
            if others and case is None and are_codes and not are_rare:
                fault = f"differs from {usual!r} only in case; set the case option to 'keep' or 'merge'"
                raise self.error(others[0], fault)
            spelling |= dict.fromkeys(group, usual)
        categories = pd.Index(sorted(set(spelling.values())), dtype=str)
        values = [spelling.get(word) for word in self.words]
        pairs = zip(self.spellings, values, strict=True)
        aliases = {typed: category for typed, category in pairs if category and typed != category}
        return self.spread(values, categories), aliases

    def spread(self, values: Sequence[Any], categories: pd.Index) -> pd.Categorical:
        """One category, or None, for each word, as a column."""
        position = {category: at for at, category in enumerate(categories)}
        codes = np.array([position.get(value, -1) for value in values], np.int32)
        return pd.Categorical.from_codes(codes[self.codes], categories, validate=False)


def _null_where(text: pa.ChunkedArray, words: Sequence[str]) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(text)
    gaps = pc.is_in(text, pa.array(words, pa.string()))
    return pc.if_else(gaps, pa.scalar(None, pa.string()), text) if pc.any(gaps).as_py() else text
