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
from dgp.data.wording import aligned, category_name, moment, name, number, rounded, wrap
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
        return self._by_label(self._totals).iloc[0].to_dict()

    def _by_label(self, points: np.ndarray) -> pd.DataFrame:
        """With one total, a class's start is the whole of its intercept, so that the most points win."""
        target = self.scorer.target
        if not isinstance(target, Classes):
            return pd.DataFrame({target.name or "target": target.worth(points[0])})
        points = target.class_points(points).copy()
        points[:, 0] += np.floor(target.intercepts or 0).astype(int)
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
            chance = self.probabilities[self.prediction]
            return f"Prediction: {name(self.prediction)} (probability {chance:.3f})"
        ends = " to ".join(map(rounded, self.interval or ()))
        return f"Prediction: {self.prediction:,.10g}" + f" ({COVERAGE:.0%} lie from {ends})" * bool(ends)

    @property
    def total(self) -> str:
        """The totals, in words."""
        return self.scorer.vote(self.scorer.row_totals(self.row)).removeprefix("× ")

    def to_frame(self) -> pd.DataFrame:
        """The steps: rule, column, value, condition, `points_<label>` and the running `total_<label>`."""
        target, idle = self.scorer.target, (self.scorer.target.neutral,) * len(self.scorer.start)
        points = np.array([step.points or idle for step in self.steps]).T
        by_label = self._by_label(points)
        running = by_label.cumsum()
        if not isinstance(target, Classes):
            running = self._by_label(target.combine.accumulate(points, axis=1))
        steps = pd.DataFrame(self.steps, dtype=object).drop(columns="points")
        return pd.concat([steps, by_label.add_prefix("points_"), running.add_prefix("total_")], axis=1)

    def __repr__(self) -> str:
        rows = []
        for rule, text, value, points in self._table():
            first, *more = wrap(text, 64)
            rows += [(rule, first, value, points), *(("", line, "", "") for line in more)]
        return "\n\n".join([self.verdict, aligned(rows, [True] * len(rows[0])), self.scorer.rule()])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        table = pd.DataFrame(rows, columns=header).to_html(index=False, border=0)
        return f"<p><b>{html.escape(self.verdict)}</b></p>{table}<p>{html.escape(self.scorer.rule())}</p>"

    def _table(self) -> list[tuple[str, str, str, str]]:
        scorer, pairs = self.scorer, zip(self.scorer.columns, self.row, strict=True)
        values = {column.name: _shown(column, value) for column, value in pairs}
        rows = [(scorer.part, "condition", "value", scorer.spoken_target.points_heading)]
        for step in self.steps[isinstance(scorer, Scorecard) and not any(scorer.start) :]:
            value = "" if step.column is None else values[step.column] or name(step.value)
            rows.append((step.rule, step.condition, value, scorer.vote(step.points) if step.points else ""))
        return [*rows, ("", "total", "", self.total)]


def _shown(column: Column, value: float) -> str | None:
    """An encoded value in words; None for a category, which its code does not always name."""
    if math.isnan(value):
        return "missing"
    if column.kind == "category":
        is_named = (column.words or column.derivation) and value >= 0
        return category_name(column, column.categories[int(value)]) if is_named else None
    return moment(value) if column.kind == "date" else number(value)


def explain(scorer: Scorer, record: Record, row: Any) -> Explanation:
    """Follow one row: a dict, a Series, a list of cells, or a table of one row."""
    cells = scorer.one_row(row)
    encoded, interval = scorer.encode_row(cells), None
    by_source = dict(zip((source.name for source in scorer.sources), cells, strict=True))
    if record.errors and isinstance(scorer, Scorecard):
        predicted = scorer.target.outcomes(np.array([scorer.row_totals(encoded)]))
        (ends,) = record.errors.around(predicted, scorer, list(np.array(encoded)[:, None]))
        interval = tuple(ends.tolist())
    steps = scorer.steps(encoded, [by_source[column.sources[0].name] for column in scorer.columns])
    return Explanation(scorer, encoded, (Step("", None, None, "start", scorer.start), *steps), interval)
