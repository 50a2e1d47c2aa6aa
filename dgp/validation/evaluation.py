"""How a frozen model does on given rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dgp.data.frames import Values, as_frame, take
from dgp.data.identifiers import by_row
from dgp.data.rows import Rows, weigh
from dgp.data.scorer import Scorer
from dgp.data.target import POWERS, Classes
from dgp.data.wording import aligned, count, name, rounded
from dgp.scorecard.card import Scorecard
from dgp.scorecard.table import bands_of
from dgp.validation.drift import TOTAL, Drift, equal_shares, ranked_total
from dgp.validation.metrics import Outcomes, figures
from dgp.validation.record import Record
from dgp.validation.results import TITLES, headline_key, shown

_RANGES, _RANGE_ROWS = 10, 30
_SAME = 1e-5  # of a score, as the record rounds it
_MORE_TITLES = {
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "slope": "calibration slope",
    "intercept": "calibration intercept",
    "coverage": "within the 80% interval",
}
_WORDS = ("column", "band", "how", "level", "moved")
_SHARES = ("share", "rate", "expected rate", "flagged", "recall", "precision")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `Model.evaluate` finds. It prints as text. Without labels, only the drift is filled in.

    Attributes
    ----------
    figures : by name, as in a `Validation`. `headline` names the one that says most of this target.
    bands : for each band of a scorecard, its rows, and what was observed against what was expected.
    ranges : the same for about ten ranges of the total. For two classes each is also a cut-off in points.
    confusion : (true, predicted), with a last row for labels that the model does not know, if there are any.
    drift : as from `Model.drift`; None if the model does not know its training rows' spread.
    months : with `time`, each month's rows, drift and headline figure.
    """

    n_rows: int
    figures: dict[str, float]
    headline: str
    bands: pd.DataFrame | None
    ranges: pd.DataFrame | None
    confusion: list[list[int]]
    drift: pd.DataFrame | None
    months: pd.DataFrame | None
    subject: str  # what is observed and expected
    looks_trained_on: bool

    def cells(self) -> dict[str, str]:
        """The figures as text, by title, with the headline first."""
        titles = TITLES | _MORE_TITLES
        keys = sorted(filter(self.figures.__contains__, titles), key=lambda key: key != self.headline)
        found = {titles[key]: shown(key, self.figures) for key in keys if key != "tests"}
        if "auc_low" in self.figures:
            found["AUC"] += f" (95%: {self.figures['auc_low']:.3f} to {self.figures['auc_high']:.3f})"
        return found

    def tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each table as text, with its title."""
        drift = None if self.drift is None else self.drift.reset_index()[["column", "psi", "level", "how"]]
        for title, table in (
            (f"{self.subject}, by total", self.ranges),
            (f"{self.subject}, by band", self.bands),
            ("Drift from the training rows, as the population stability index", drift),
            ("By month", self.months),
        ):
            if table is not None and len(table):
                yield title, table.apply(lambda cells: cells.map(lambda cell: _cell(str(cells.name), cell)))

    def __repr__(self) -> str:
        listed = (f"  {title:<25}{cell}" for title, cell in self.cells().items())
        parts = [[f"On {count(self.n_rows, 'row')}:", *listed]]
        for title, table in self.tables():
            rows = [list(table), *table.to_numpy().tolist()]
            parts.append([f"{title}:", aligned(rows, table.columns.isin(_WORDS))])
        if self.looks_trained_on:
            parts.append(["Warning: these look like the training rows, whose figures flatter the model."])
        return "\n\n".join(map("\n".join, parts))


def _cell(title: str, cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell != cell:
        return ""
    if title in _SHARES:
        return f"{cell:.1%}"
    return f"{cell:.3f}" if "psi" in title.lower() or title in TITLES.values() else rounded(cell)


def evaluate(
    scorer: Scorer, record: Record, frame: Any, labels: Any, sample_weight: Any, exposure: Any, time: Any
) -> Evaluation:
    """See `Model.evaluate`."""
    (values, n_rows), table, target = scorer.encode(frame), as_frame(frame), scorer.target
    if not n_rows:
        raise ValueError("There are no rows to evaluate the model on.")
    study = _Study(scorer, record, values, scorer.totals(values, n_rows))
    if labels is not None:
        sample_weight = record.weight if sample_weight is None and record.weight in table else sample_weight
        exposure = getattr(target, "exposure", None) if exposure is None else exposure
        if isinstance(sample_weight, str):
            sample_weight = by_row("sample_weight", sample_weight, table)
        study.rows = weigh(
            target.encode(labels, n_rows), sample_weight, None, by_row("exposure", exposure, table)
        )
    found = study.figures(np.arange(n_rows))
    headline = headline_key(found, study.guessing)
    tables = study.bands(), study.ranges(), study.confusion(), study.drift(slice(None))
    months = None if time is None else study.months(by_row("time", time, table), headline)
    return Evaluation(n_rows, found, headline, *tables, months, study.subject, study.looks_trained_on())


@dataclass
class _Study:
    scorer: Scorer
    record: Record
    values: Values
    totals: np.ndarray
    rows: Rows | None = None

    def __post_init__(self) -> None:
        self.target = self.scorer.target
        self.classes = self.target if isinstance(self.target, Classes) else None
        self.n_classes = len(self.classes.labels) if self.classes else 0
        self.predicted, self.expected = self.target.outcomes(self.totals), self.target.expected(self.totals)
        self.event = self.classes.event if self.classes else 0
        self.subject = "Actual against expected"
        if self.classes:
            event = name(self.classes.labels[self.event]) if self.n_classes == 2 else "right predictions"
            self.subject = f"Observed against expected {event}"

    @property
    def guessing(self) -> float:
        """The share of the commonest class."""
        if self.rows is None or not self.n_classes:
            return 0.0
        return float(np.bincount(self.rows.truth + 1, self.rows.masses).max() / self.rows.masses.sum())

    def figures(self, chosen: np.ndarray) -> dict[str, float]:
        if self.rows is None or not len(kept := chosen[self.rows.masses[chosen] > 0]):
            return {}
        truth, _, _, masses = self.rows.take(kept)
        chances, tests = self.expected[: self.n_classes, kept].T, np.full(len(kept), self.scorer.n_tests)
        outcomes = Outcomes(
            truth, self.predicted[kept], chances, masses, np.arange(len(kept)), tests, 0 * tests
        )
        decision = self.classes and self.classes.decision
        costs = np.array(decision.weights) if decision and decision.basis == "costs" else None
        found = figures(outcomes, costs, POWERS[getattr(self.target, "family", "squared_error")], self.event)
        if self.record.errors and isinstance(self.scorer, Scorecard):
            low, high = self.record.errors.around(self.predicted, self.scorer, self.values)[kept].T
            found["coverage"] = outcomes.mean((low <= truth) & (truth <= high))
        return found

    def _by(self, groups: np.ndarray, size: int) -> pd.DataFrame:
        """Observed against expected. Of many classes, that is of right predictions."""
        assert self.rows is not None
        seen, said = self.rows.truth, self.expected[self.event]
        if self.n_classes:
            wanted = np.full(len(seen), self.event) if self.n_classes == 2 else self.predicted
            seen, said = seen == wanted, self.expected[wanted, np.arange(len(seen))]
        mass, observed, expected = (
            np.bincount(groups, self.rows.masses * amounts, size + 1)[:size] for amounts in (1, seen, said)
        )
        table = pd.DataFrame({"rows": np.bincount(groups, self.rows.copies, size + 1)[:size].astype(int)})
        table["observed" if self.n_classes else "actual"], table["expected"] = observed, expected
        rate = "rate" if self.n_classes else "mean"
        table[rate], table[f"expected {rate}"] = (
            sums / np.where(mass > 0, mass, np.nan) for sums in (observed, expected)
        )
        return table

    def bands(self) -> pd.DataFrame | None:
        if self.rows is None or not (isinstance(self.scorer, Scorecard) and self.scorer.tests):
            return None
        said = pd.DataFrame(bands_of(self.scorer))[["test", "column", "band"]]
        said["column"] = said["column"].map(name)
        said["band"] = said["band"].map(lambda text: text[:40] + "…" * (len(text) > 40))
        found = [
            self._by(test.bands(self.values).astype(np.intp), test.n_bands) for test in self.scorer.tests
        ]
        return said.join(pd.concat(found, ignore_index=True))

    def ranges(self) -> pd.DataFrame | None:
        if self.rows is None:
            return None
        if len(self.scorer.start) == 1 or self.n_classes == 2:
            title, keys = "from", self.target.worth(ranked_total(self.totals))
        else:
            title, keys = "lead from", np.diff(np.sort(self.totals, axis=0)[-2:], axis=0)[0]
        edges = equal_shares(keys, int(np.clip(len(keys) // _RANGE_ROWS, 2, _RANGES)))
        groups = np.searchsorted(edges, keys)
        ends = pd.Series(keys).groupby(groups).agg(**{title: "min", "to": "max"})
        table = ends.join(self._by(groups, len(ends)))
        if self.classes and self.n_classes == 2:  # flagged are this range and all that are riskier
            order = slice(None, None, -1 if self.event == self.classes.counted else 1)
            flagged = np.bincount(groups, self.rows.masses)[order].cumsum()[order]
            caught = table["observed"].to_numpy()[order].cumsum()[order]
            table["flagged"] = flagged / flagged.max()
            table["recall"] = caught / (caught.max() or np.nan)
            table["precision"] = caught / flagged.clip(1e-300)
        return table

    def confusion(self) -> list[list[int]]:
        if self.rows is None or not self.n_classes:
            return []
        counts = np.zeros((self.n_classes + 1, self.n_classes), int)  # the last row is at UNSEEN
        np.add.at(counts, (self.rows.truth, self.predicted), self.rows.copies)
        return counts[: self.n_classes + counts[-1].any()].tolist()

    def looks_trained_on(self) -> bool:
        record = self.record
        if self.rows is None or self.rows.copies.sum() != record.n_rows:
            return False
        known = self.rows._replace(truth=self.rows.truth.clip(0 if self.n_classes else -np.inf))
        if isinstance(self.scorer, Scorecard) and self.scorer.has_seen(self.values, known):
            return True
        if self.n_classes and not record.is_current:  # only the classes' sizes can still be compared
            return np.array_equal(np.sum(self.confusion(), axis=1), np.sum(record.confusion, axis=1))
        score = self.target.score(self.predicted, self.rows.truth, self.rows.masses)
        is_same = record.score is not None and abs(score - record.score) <= _SAME
        return is_same and self.confusion() == list(map(list, record.confusion))

    def drift(self, chosen: Any) -> pd.DataFrame | None:
        if not Drift.is_possible(self.scorer, self.record):
            return None
        drift = Drift(self.scorer, self.record)
        return drift.count(take(self.values, chosen), self.totals[:, chosen]).table()

    def months(self, times: pd.Series, headline: str) -> pd.DataFrame:
        if times.dtype.kind != "M":
            raise ValueError(f"time must hold dates, but {times.name!r} does not.")
        found = []
        for month, chosen in pd.Series(np.arange(len(times))).groupby(times.dt.strftime("%Y-%m").to_numpy()):
            row, measured = {"month": month, "rows": len(chosen)}, self.figures(chosen.to_numpy())
            if (drift := self.drift(chosen.to_numpy())) is not None:
                tests = drift.drop(index=TOTAL, errors="ignore")
                row |= {"PSI of total": drift["psi"].get(TOTAL, np.nan), "largest PSI": tests["psi"].max()}
                row["moved"] = ", ".join(map(name, drift.index[drift["has_moved"]]))
            keys = (headline, "actual_expected") if self.rows else ()
            found.append(row | {TITLES[key]: measured.get(key, np.nan) for key in keys})
        return pd.DataFrame(found)
