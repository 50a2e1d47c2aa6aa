"""Whether new rows are like the training rows, by each column's population stability index (PSI)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data.columns import UNSEEN, Column
from dgp.data.extras import pd

if TYPE_CHECKING:
    from dgp.data.scorer import Scorer
    from dgp.validation.record import Record

_LARGE_PSI = 0.25  # the usual sign of a major shift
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


def equal_shares(values: np.ndarray, n_bands: int) -> np.ndarray:
    """The last value of each band but the highest. Ties go by their middle rank, so a flag has two bands."""
    distinct, counts = np.unique(values, return_counts=True)
    bands = (counts.cumsum() - counts / 2) * n_bands // len(values)
    return distinct[np.flatnonzero(np.diff(bands))]


def make_profile(column: Column, values: np.ndarray) -> Profile:
    """The profile of a column's encoded training values."""
    sample = np.random.default_rng(0).choice(values, _SAMPLE) if len(values) > _SAMPLE else values
    known, span = sample[np.isfinite(sample)], None
    if column.kind == "category" or not len(known):
        edges = np.sort(pd.Series(known).value_counts().sort_index().nlargest(_CATEGORIES).index)
    else:
        edges = equal_shares(known, _BANDS)
        finite = values[np.isfinite(values)]
        span = _rounded_outward(float(finite.min()), float(finite.max()))
    blank = Profile(tuple(edges.tolist()), (), span)
    return Profile(blank.edges, tuple(blank.count(sample).tolist()), span)


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    """So that the file does not give away the most unusual rows."""
    if not 1e-300 < high - low < 1e300:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    return (
        min(low, round(math.floor(low / step) * step, digits)),
        max(high, round(math.ceil(high / step) * step, digits)),
    )


class Drift:
    """Counts rows as they come, and compares them with the training rows."""

    def __init__(self, scorer: Scorer, record: Record) -> None:
        if len(record.profiles) != len(scorer.columns):
            raise ValueError("This model does not know its training rows' spread; fit or refit it anew.")
        self._scorer, self._profiles = scorer, record.profiles
        self._rows = [np.zeros(profile.n_bands, int) for profile in record.profiles]
        self._outside = np.zeros(len(record.profiles), int)

    def add(self, rows: Any) -> Drift:
        for place, values in enumerate(self._scorer.encode(rows)[0]):
            self._rows[place] += self._profiles[place].count(values)
            self._outside[place] += self._profiles[place].is_outside(values).sum()
        return self

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            map(_compare, self._profiles, self._rows, self._outside),
            pd.Index([column.name for column in self._scorer.columns], name="column"),
            ["psi", "missing_before", "missing_now", "outside", "has_moved", "how"],
        ).astype({"has_moved": bool})


def drift(scorer: Scorer, record: Record, rows: Any) -> pd.DataFrame:
    """See `Model.drift`."""
    return Drift(scorer, record).add(rows).table()


def _compare(profile: Profile, rows: np.ndarray, n_outside: int) -> tuple[Any, ...]:
    n_before, n_now, n_bands = max(sum(profile.rows), 1), max(rows.sum(), 1), profile.n_bands
    # A row is spread over the bands, so that an empty one has a logarithm.
    before = (np.array(profile.rows) + 1 / n_bands) / (n_before + 1)
    now = (rows + before) / (rows.sum() + 1)
    psi = float((now - before) @ np.log(now / before))
    # Between samples of one population, the index is a chi-square in these units.
    by_chance = (1 / n_before + 1 / n_now) * (n_bands + 5 * math.sqrt(2 * n_bands) + 5)
    gaps_before, gaps, outside = profile.rows[-1] / n_before, rows[-1] / n_now, n_outside / n_now
    has_moved, signs = psi > max(_LARGE_PSI, by_chance), []
    if abs(gaps - gaps_before) > _NOTABLE:
        signs.append(f"{gaps:.0%} missing, against {gaps_before:.0%} in training")
    if outside > _NOTABLE:
        signs.append(f"{outside:.0%} {'outside the training range' if profile.span else 'unseen categories'}")
    how = " and ".join(signs) or "its values have other shares"
    return psi, gaps_before, gaps, outside, has_moved, how if has_moved else ""
