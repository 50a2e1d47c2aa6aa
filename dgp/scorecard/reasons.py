"""A row's main reasons: the tests whose bands move its total most, against a reference.

A test's *cost* is its points for the row, less its points for the reference. Whether a row is asked a further
test is its parent's doing, so that test's reference points count as the parent's. Costs are whole
thousandths, so that Python and SQL rank them alike.
"""

from functools import cached_property
from itertools import starmap
from numbers import Integral
from typing import Any

import numpy as np

from dgp.data.extras import pd
from dgp.data.frames import chunks
from dgp.data.target import Classes, find_class
from dgp.data.wording import name
from dgp.scorecard.bands import describe
from dgp.scorecard.card import MAX_TESTS, Scorecard
from dgp.scorecard.table import condition_of

THOUSANDTHS = 1000


class Reasons:
    """The `n` main reasons towards class `label`; of many classes, by default towards each row's own."""

    card: Scorecard
    n: int
    label: int | None
    _row: list[float] | None
    _towards: np.ndarray  # (labels, totals) what a point counts
    _whose: str

    def __init__(self, card: Scorecard, n: int, label: Any, reference: Any) -> None:
        if not isinstance(n, Integral) or not 1 <= n <= MAX_TESTS:
            raise ValueError(f"The number of reasons must be from 1 to {MAX_TESTS}; got {n!r}.")
        self.card, self.n, target = card, int(n), card.target
        self._row = None if reference is None else card.encode_row(card.one_row(reference))
        if isinstance(target, Classes):
            usual = target.event if len(target.labels) == 2 else target.counted if target.ranks else None
            self.label = usual if label is None else find_class(target.labels, label, "label")
            loadings = target.class_points(np.eye(len(card.start)))
            # A class's lead is over the mean of the others.
            leads = (loadings - loadings.mean(axis=0)) * len(loadings) / (len(loadings) - 1)
            self._towards = np.sign(leads) if target.ranks else leads
            self._whose = "the predicted class" if self.label is None else name(target.labels[self.label])
        else:
            self.label = find_class(["higher", "lower"], label or "higher", "label")
            self._towards = np.array([[1], [-1]])
            self._whose = f"a {label or 'higher'} {name(target.name or 'number')}"

    @property
    def meaning(self) -> str:
        """What the reasons are, in a sentence."""
        reference = "the average training row" if self._row is None else "the reference row"
        unit = "as a factor" if self.card.target.combine is np.multiply else "in points"
        return (
            f"Reasons are the tests that move a row most towards {self._whose}, {unit} against {reference}."
        )

    @cached_property
    def costs(self) -> list[np.ndarray]:
        """For each test (labels, bands), with a last band for the rows that it does not count for."""
        card = self.card
        as_sums: Any = np.array if card.target.combine is np.add else np.log
        points = [as_sums(table[:, :-1] * 1.0) for table in card.tables]
        for place, test in reversed(list(enumerate(card.tests))):
            shares = np.array([tally.rows for tally in test.tallies] or [1] * test.n_bands) + 1e-9
            if self._row is not None:
                shares = np.eye(test.n_bands)[test.question.branch(self._row[test.question.column])]
            usual = points[place] @ shares[:, None] / shares.sum()
            points[place] -= usual
            if parent := card.parent(place):
                points[parent[0]][:, parent[1]] += usual
        costs = ((THOUSANDTHS * self._towards @ excess).round().astype(np.int64) for excess in points)
        return [np.pad(by_band, ((0, 0), (0, 1))) for by_band in costs]

    def sizes(self, costs: Any) -> Any:
        """Costs as the user reads them: in points, in a number's units, or as factors."""
        if self.card.target.combine is np.multiply:
            return np.exp(costs * self._towards[self.label, 0] / THOUSANDTHS)
        return self.card.target.worth(costs) / THOUSANDTHS

    def text(self, place: int, label: int) -> str:
        """One test's reason. It holds for every row that gets it."""
        test, card = self.card.tests[place], self.card
        costly = np.flatnonzero(self.costs[place][label] > 0).tolist()
        names_missing = test.question.missing == test.question.n_present
        said = describe(card.column_of(test), test.question, costly, names_missing, is_brief=True)
        return test.reason or ", and ".join(filter(None, [condition_of(card, test), said]))

    def table(self, rows: Any) -> pd.DataFrame:
        """Each row's reasons, with their codes and points. A row with fewer has gaps."""
        card, n_labels = self.card, len(self._towards)
        ranked_chunks = starmap(self._rank, chunks(*card.encode(rows)))
        places, costs, labels = map(np.hstack, zip(*ranked_chunks, strict=True))
        keys = np.where(costs > 0, places * n_labels + labels, -1)
        used = np.unique(keys[keys >= 0]).tolist()
        words = {
            "": [self.text(*divmod(key, n_labels)) for key in used],
            "_code": [card.tests[key // n_labels].code for key in used],
        }
        table = pd.DataFrame(index=rows.index if isinstance(rows, pd.DataFrame) else range(len(labels)))
        for rank, (ranked, amounts) in enumerate(zip(keys, costs, strict=True), 1):
            at = np.where(ranked < 0, -1, np.searchsorted(used, ranked))
            for ending, texts in words.items():
                codes, distinct = pd.factorize(pd.Series(texts, dtype=object))
                table[f"reason_{rank}{ending}"] = pd.Categorical.from_codes(
                    np.append(codes, -1)[at], distinct
                )
            table[f"reason_{rank}_points"] = np.where(ranked < 0, np.nan, self.sizes(amounts))
        table.attrs["meaning"] = self.meaning
        return table

    def _rank(self, values: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tests and their costs, as (ranks, rows); and each row's label."""
        card, bands = self.card, [test.bands(values) for test in self.card.tests]
        labels = np.full(n_rows, self.label or 0)
        if self.label is None:
            labels = card.target.outcomes(card.add_up(bands, n_rows))
        costs = np.zeros((n_rows, max(card.n_tests, self.n)), np.int64)
        for place, band in enumerate(bands):
            costs[:, place] = self.costs[place][labels, band]
        places = np.empty((self.n, n_rows), np.intp)
        largest = np.empty((self.n, n_rows), np.int64)
        every = np.arange(n_rows)
        for rank in range(self.n):
            places[rank] = costs.argmax(axis=1)
            largest[rank], costs[every, places[rank]] = costs[every, places[rank]], 0
        return places, largest, labels
