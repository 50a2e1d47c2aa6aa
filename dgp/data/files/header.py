"""Whether a row near the top of a file holds names, units or data, judged by the columns beneath it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from dgp.data.files.dates import is_date
from dgp.data.files.grid import Row
from dgp.data.numerals import is_number, parse_hours, parse_number
from dgp.data.words import fold, is_present, tidy

_ASKED = 20  # so many columns from each end, and so many cells of each


class Votes(NamedTuple):
    """A row's cells by what they suggest. A value is a number or a date."""

    words: list[str]  # in a column of values
    values: list[str]  # in a column of values
    alone: int  # in a column whose other words recur
    recurring: int

    @property
    def for_names(self) -> int:
        """The weight of the evidence for a header."""
        return 2 * len(self.words) + self.alone

    @property
    def for_data(self) -> int:
        """The weight of the evidence against one."""
        return len(self.values) + self.recurring


class Evidence:
    """The first rows of a file, seen as columns of values and columns of words."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._valued: list[int] = []
        self._worded: dict[int, Counter[str]] = {}
        columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
        positions = range(len(columns))
        for at in sorted({*positions[:_ASKED], *positions[-_ASKED:]}):
            cells = list(map(tidy, columns[at]))
            lowest = list(filter(is_present, cells[1:]))[-_ASKED:]
            if lowest and sum(map(_is_value, lowest)) >= len(lowest) / 2:
                self._valued.append(at)
            else:
                self._worded[at] = Counter(map(fold, filter(None, cells)))

    def votes(self, row: Row) -> Votes:
        """What each of the row's cells suggests."""
        cells = [cell for at in self._valued if is_present(cell := _cell(row, at))]
        alone = recurring = 0
        for at, counts in self._worded.items():
            if is_present(word := fold(_cell(row, at))):
                others_alone = list(counts.values()).count(1) - 1
                recurring += counts[word] > 1
                alone += counts[word] <= 1 and others_alone < (counts.total() - 1) / 10
        values = list(filter(_is_value, cells))
        return Votes([cell for cell in cells if cell not in values], values, alone, recurring)

    def is_header(self, row: Row) -> bool:
        """Whether a row holds names. Where the evidence is split, the user is asked."""
        votes = self.votes(row)
        if self._are_labels(votes):
            return votes.recurring <= votes.for_names
        if votes.for_names > votes.for_data:
            return True
        if not votes.for_names:
            return not votes.for_data and not any(_is_value(tidy(cell)) for cell in row.cells)
        if votes.for_names < votes.recurring:
            return False
        shown = ", ".join(map(tidy, row.cells[:4]))
        raise ValueError(f"Row {row.number} ({shown}, ...) could be names or data; set the header option.")

    def are_units(self, row: Row) -> bool:
        """Whether a row has words or dashes above values, and nothing much elsewhere."""
        votes = self.votes(row)
        bare = all(re.fullmatch(r"-?|[(\[].*[)\]]", _cell(row, at)) for at in self._worded)
        return bare and not votes.values and bool(votes.words or "-" in map(tidy, row.cells))

    def _are_labels(self, votes: Votes) -> bool:
        """Whether numbers rise, as years or wavelengths do in a header, while those of most rows do not."""
        beyond_chance = len(votes.values) > 7 or votes.values[:4] == ["0", "1", "2", "3"] or votes.alone > 0
        if not (beyond_chance and _rise(votes.values)):
            return False
        others = self._rows[1:][-_ASKED:]
        return sum(_rise(self.votes(row).values) for row in others) <= len(others) / 3


def _rise(values: list[str]) -> bool:
    numbers = [parse_number(value, ".") or 0 for value in values]
    return len(numbers) > 1 and all(low < high for low, high in pairwise(numbers))


def _cell(row: Row, at: int) -> str:
    return tidy(row.cells[at]) if at < len(row.cells) else ""


def _is_value(word: str) -> bool:
    return is_number(word) or is_date(word) or parse_hours(word) is not None
