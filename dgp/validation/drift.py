"""Whether new rows are like the training rows, by the population stability index (PSI)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data.columns import UNSEEN, Column
from dgp.data.extras import pd
from dgp.data.frames import Values

if TYPE_CHECKING:
    from dgp.data.scorer import Scorer
    from dgp.validation.record import Record

TOTAL = "total"
_SMALL_PSI, _LARGE_PSI = 0.1, 0.25  # the usual signs of a minor and a major shift
_ANY = 1e300
_BANDS, _CATEGORIES = 10, 20
_SAMPLE = 20_000  # rows
_NOTABLE = 0.05  # of the rows


@dataclass(frozen=True)
class Profile:
    """How a column's training values were spread.

    `edges` are deciles, or the positions of the commonest categories. `rows` has a count for each band, then
    for all other values, then for gaps. `span` is a round range that holds all numbers or dates.
    """

    edges: tuple[float, ...]
    rows: tuple[int, ...]
    span: tuple[float, float] | None = None

    @property
    def n_bands(self) -> int:
        return len(self.edges) + (self.span is not None) + 2

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        return values == UNSEEN if self.span is None else (values < self.span[0]) | (values > self.span[1])

    def count(self, values: np.ndarray) -> np.ndarray:
        is_other = ~np.isin(values, self.edges) if self.span is None else self.is_outside(values)
        bands = np.where(is_other, self.n_bands - 2, np.searchsorted(self.edges, values))
        return np.bincount(np.where(np.isnan(values), self.n_bands - 1, bands), minlength=self.n_bands)


def equal_shares(values: np.ndarray, n_bands: int, copies: np.ndarray | None = None) -> np.ndarray:
    """The last value of each band but the highest. Ties go by their middle rank, so a flag has two bands."""
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.bincount(places, copies)
    bands = (counts.cumsum() - counts / 2) * n_bands // max(counts.sum(), 1)
    return distinct[np.flatnonzero(np.diff(bands))]


def ranked_total(totals: np.ndarray) -> np.ndarray:
    """Each row's total, or the lead of the second of two, or else the class with the most points."""
    if len(totals) > 2:
        return totals.argmax(axis=0)
    return totals[1] - totals[0] if len(totals) == 2 else totals[0]


def total_profile(totals: np.ndarray, copies: np.ndarray) -> Profile:
    keys = ranked_total(totals).astype(float)
    edges = np.arange(len(totals) - 1) if len(totals) > 2 else equal_shares(keys, _BANDS, copies)
    counts = np.bincount(np.searchsorted(edges, keys), copies, len(edges) + 3)
    return Profile(tuple(edges.astype(float).tolist()), tuple(counts.astype(int).tolist()), (-_ANY, _ANY))


def make_profile(column: Column, values: np.ndarray) -> Profile:
    """The profile of a column's encoded training values."""
    sample = np.random.default_rng(0).choice(values, _SAMPLE) if len(values) > _SAMPLE else values
    known, span = sample[~np.isnan(sample)], None
    if column.kind == "category" or not len(known):
        edges = np.sort(pd.Series(known).value_counts().sort_index().nlargest(_CATEGORIES).index)
    else:
        edges = equal_shares(known, _BANDS)
        span = _rounded_outward(float(np.nanmin(values)), float(np.nanmax(values)))
    blank = Profile(tuple(edges.tolist()), (), span)
    return Profile(blank.edges, tuple(blank.count(sample).tolist()), span)


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    """So that the file does not give away the most unusual rows."""
    if not 1e-300 < high - low < 1e300:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    below, above = math.floor(low / step) * step, math.ceil(high / step) * step
    return min(low, round(below, digits)), max(high, round(above, digits))


class Drift:
    """Counts rows as they come, and compares them with the training rows."""

    def __init__(self, scorer: Scorer, record: Record) -> None:
        if not self.is_possible(scorer, record):
            raise ValueError("This model does not know its training rows' spread; fit or refit it anew.")
        self._scorer, self._record, self._tests = scorer, record, getattr(scorer, "tests", ())
        self._columns = [np.zeros(profile.n_bands, int) for profile in record.profiles]
        self._outside = np.zeros(len(record.profiles), int)
        self._bands = [np.zeros(test.n_bands + 1, int) for test in self._tests]
        self._totals: Any = 0

    @staticmethod
    def is_possible(scorer: Scorer, record: Record) -> bool:
        return len(record.profiles) == len(scorer.columns)

    def add(self, rows: Any) -> Drift:
        values, n_rows = self._scorer.encode(rows)
        return self.count(values, self._scorer.totals(values, n_rows))

    def count(self, values: Values, totals: np.ndarray) -> Drift:
        """The same for encoded rows, with their totals."""
        for place, (profile, cells) in enumerate(zip(self._record.profiles, values, strict=True)):
            self._columns[place] += profile.count(cells)
            self._outside[place] += profile.is_outside(cells).sum()
        for counts, test in zip(self._bands, self._tests, strict=True):
            counts += np.bincount(test.bands(values), minlength=len(counts))
        if self._record.spread:
            self._totals += self._record.spread.count(ranked_total(totals))
        return self

    def table(self) -> pd.DataFrame:
        columns, record = self._scorer.columns, self._record
        by_column = list(map(_compare_column, record.profiles, self._columns, self._outside, strict=True))
        found = {} if self._tests else dict(zip((column.name for column in columns), by_column, strict=True))
        for number, (test, now) in enumerate(zip(self._tests, self._bands, strict=True), 1):
            title, row = columns[test.question.column].name, dict(by_column[test.question.column])
            if test.tallies:  # else it was edited without rows, and its column's deciles stand in
                before = [tally.rows for tally in test.tallies]
                shift = _shift([*before, max(record.n_rows - sum(before), 0)], now)
                row |= shift | {"has_moved": shift["has_moved"] or (row["has_moved"] and bool(row["how"]))}
            found[f"{title} (test {number})" if title in found or title == TOTAL else title] = row
        if record.spread and TOTAL not in found:
            found[TOTAL] = _shift(record.spread.rows[:-2], self._totals[:-2])
        titles = ["psi", "level", "missing_before", "missing_now", "outside", "has_moved", "how"]
        table = pd.DataFrame(found.values(), pd.Index(found, name="column"), titles).astype(
            {"has_moved": bool}
        )
        how = table["how"].fillna("").replace("", "its values have other shares")
        return table.assign(how=how.where(table["has_moved"], ""))


def _shift(trained: Sequence[int], rows: np.ndarray) -> dict[str, Any]:
    n_before, n_now, n_bands = max(sum(trained), 1), max(rows.sum(), 1), len(rows)
    # A row is spread over the bands, so that an empty one has a logarithm.
    before = (np.array(trained) + 1 / n_bands) / (n_before + 1)
    now = (rows + before) / (rows.sum() + 1)
    psi = float((now - before) @ np.log(now / before))
    # Between samples of one population, the index is a chi-square in these units.
    by_chance = (1 / n_before + 1 / n_now) * (n_bands + 5 * math.sqrt(2 * n_bands) + 5)
    level = "moved" if psi > _LARGE_PSI else "watch" if psi > _SMALL_PSI else "stable"
    return {"psi": psi, "level": level, "has_moved": psi > max(_LARGE_PSI, by_chance)}


def _compare_column(profile: Profile, rows: np.ndarray, n_outside: int) -> dict[str, Any]:
    n_now, signs = max(rows.sum(), 1), []
    gaps_before = profile.rows[-1] / max(sum(profile.rows), 1)
    gaps = rows[-1] / n_now
    outside = n_outside / n_now
    if abs(gaps - gaps_before) > _NOTABLE:
        signs.append(f"{gaps:.0%} missing, against {gaps_before:.0%} in training")
    if outside > _NOTABLE:
        signs.append(f"{outside:.0%} {'outside the training range' if profile.span else 'unseen categories'}")
    shares = {"missing_before": gaps_before, "missing_now": gaps, "outside": outside}
    return _shift(profile.rows, rows) | shares | {"how": " and ".join(signs)}
