"""Why one row got its prediction."""

import html
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgp.data.columns import Column
from dgp.data.extras import pd
from dgp.data.scorer import Scorer, Step
from dgp.data.target import Classes
from dgp.data.wording import category_name, moment, name, number, rounded, wrap
from dgp.scorecard.card import Scorecard
from dgp.validation.intervals import COVERAGE
from dgp.validation.record import Record


@dataclass(frozen=True, repr=False)
class Explanation:
    """One row's way through a model. Its `steps` add up to its `totals`, which decide the `prediction`."""

    scorer: Scorer
    row: list[float]  # encoded
    steps: tuple[Step, ...]
    interval: tuple[float, float] | None = None  # of a number

    @property
    def _totals(self) -> np.ndarray:
        return np.array([self.scorer.row_totals(self.row)]).T

    @property
    def totals(self) -> dict[Any, Any]:
        """Each label's points, or a number's total under the target's name."""
        return self._by_label(self._totals, has_start=True).iloc[0].to_dict()

    def _by_label(self, points: np.ndarray, has_start: bool) -> pd.DataFrame:
        """With one total, a class's start is the whole of its intercept, so that the most points win."""
        target = self.scorer.target
        if not isinstance(target, Classes):
            return pd.DataFrame({target.name or "target": target.worth(points[0])})
        points = target.class_points(points).copy()
        points[:, 0] += np.floor(target.intercepts or 0).astype(int) * has_start
        return pd.DataFrame(points.T, columns=pd.Index(target.labels, dtype=object))

    @property
    def probabilities(self) -> dict[Any, float]:
        """Each label's probability."""
        target = self.scorer.target.of_classes("probabilities")
        return dict(zip(target.labels, target.expected(self._totals)[:, 0].tolist(), strict=True))

    @property
    def prediction(self) -> Any:
        """The predicted label or number."""
        target, (outcome,) = self.scorer.target, self.scorer.target.outcomes(self._totals)
        return target.labels[outcome] if isinstance(target, Classes) else float(outcome)

    @property
    def verdict(self) -> str:
        """The prediction with its probability or its interval, in words."""
        if isinstance(self.scorer.target, Classes):
            return (
                f"Prediction: {name(self.prediction)} (probability {self.probabilities[self.prediction]:.3f})"
            )
        ends = (
            f" ({COVERAGE:.0%} lie from {rounded(self.interval[0])} to {rounded(self.interval[1])})"
            if self.interval
            else ""
        )
        return f"Prediction: {self.prediction:,.10g}{ends}"

    @property
    def total(self) -> str:
        """The totals, in words."""
        return self.scorer.vote(self.scorer.row_totals(self.row)).removeprefix("× ")

    def to_frame(self) -> pd.DataFrame:
        """The steps: rule, column, value, condition, `points_<label>` and the running `total_<label>`."""
        target, idle = self.scorer.target, (self.scorer.target.neutral,) * len(self.scorer.start)
        points = np.array([step.points or idle for step in self.steps]).T
        by_label = self._by_label(points, has_start=True)
        running = (
            by_label.cumsum()
            if isinstance(target, Classes)
            else self._by_label(target.combine.accumulate(points, axis=1), True)
        )
        steps = pd.DataFrame(self.steps, dtype=object).drop(columns="points")
        return pd.concat([steps, by_label.add_prefix("points_"), running.add_prefix("total_")], axis=1)

    def __repr__(self) -> str:
        rows = []
        for rule, text, value, points in self._table():
            first, *more = wrap(text, 64)
            rows += [(rule, first, value, points), *(("", line, "", "") for line in more)]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        return "\n".join([self.verdict, "", *table, "", self.scorer.rule()])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        table = pd.DataFrame(rows, columns=header).to_html(index=False, border=0)
        return f"<p><b>{html.escape(self.verdict)}</b></p>{table}<p>{html.escape(self.scorer.rule())}</p>"

    def _table(self) -> list[tuple[str, str, str, str]]:
        scorer = self.scorer
        values = {
            column.name: _shown(column, value) for column, value in zip(scorer.columns, self.row, strict=True)
        }
        rows = [
            (
                step.rule,
                step.condition,
                "" if step.column is None else values[step.column] or name(step.value),
                "" if step.points is None else scorer.vote(step.points),
            )
            for step in self.steps[isinstance(scorer, Scorecard) and not any(scorer.start) :]
        ]
        return [
            (scorer.part, "condition", "value", scorer.spoken_target.points_heading),
            *rows,
            ("", "total", "", self.total),
        ]


def _shown(column: Column, value: float) -> str | None:
    """An encoded value in words; None for a category, which its code does not always name."""
    if math.isnan(value):
        return "missing"
    if column.kind == "category":
        return (
            category_name(column, column.categories[int(value)])
            if (column.words or column.derivation) and value >= 0
            else None
        )
    return moment(value) if column.kind == "date" else number(value)


def explain(scorer: Scorer, record: Record, row: Any) -> Explanation:
    """Follow one row: a dict, a Series, a list of cells, or a table of one row."""
    cells, interval = scorer.one_row(row), None
    encoded = scorer.encode_row(cells)
    if record.errors and isinstance(scorer, Scorecard):
        predicted = scorer.target.outcomes(np.array([scorer.row_totals(encoded)]))
        interval = tuple(
            record.errors.around(predicted, scorer, list(np.array(encoded)[:, None]))[0].tolist()
        )
    return Explanation(
        scorer,
        encoded,
        (Step("", None, None, "start", scorer.start), *scorer.steps(encoded, cells)),
        interval,
    )
