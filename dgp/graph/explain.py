"""Why one row got its prediction."""

from __future__ import annotations

import html
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dgp.data.columns import Column
from dgp.data.extras import pd
from dgp.graph.lines import landmarks
from dgp.graph.nodes import Graph, Test
from dgp.graph.outline import forks, rule_names
from dgp.graph.page import points_title
from dgp.graph.phrases import Phrases
from dgp.graph.predict import Predictor
from dgp.graph.record import Record
from dgp.graph.rules import decision
from dgp.graph.wording import (
    category_name,
    condition,
    grouped,
    has_one_score,
    moment,
    name,
    number,
    vote,
    wrap,
)


class Step(NamedTuple):
    """A test that the row passed, and the points that followed; or points that came without a test."""

    rule: str  # as named in the rules
    column: str | None
    value: Any
    condition: str
    points: tuple[int, ...] | None  # None: no vote was cast


@dataclass(frozen=True, repr=False)
class Explanation:
    """One row's walk. The points of its `steps` add up to `totals`, which decide the `prediction`."""

    graph: Graph
    row: list[float]  # encoded
    steps: tuple[Step, ...]

    @property
    def totals(self) -> dict[Any, int]:
        """Each label's points."""
        return dict(zip(self.graph.classes, map(self._worth, self.graph.score(self.row)), strict=True))

    def _worth(self, points: Any) -> Any:
        return self.graph.worth(points) if self.graph.is_numeric else points

    @property
    def probabilities(self) -> dict[Any, float]:
        """Each label's probability."""
        shares = self.graph.probabilities(np.array([self.graph.score(self.row)]).T)[0]
        return dict(zip(self.graph.classes, shares.tolist(), strict=True))

    @property
    def prediction(self) -> Any:
        """The predicted label or number."""
        if self.graph.is_numeric:
            return float(self.graph.amounts(self.graph.score(self.row)[0]))
        return self.graph.classes[self.graph.winner(self.graph.score(self.row))]

    @property
    def verdict(self) -> str:
        """The prediction and its probability, in words."""
        if self.graph.is_numeric:
            return f"Prediction: {grouped(self.prediction)}"
        return f"Prediction: {name(self.prediction)} (probability {self.probabilities[self.prediction]:.3f})"

    def to_frame(self) -> pd.DataFrame:
        """The steps: rule, column, value, condition, `points_<label>` and the running `total_<label>`."""
        labels = self.graph.classes
        points = pd.DataFrame([step.points or (0,) * len(labels) for step in self.steps], columns=labels)
        steps = pd.DataFrame(self.steps, dtype=object).drop(columns="points")
        return pd.concat(
            [
                steps,
                self._worth(points).add_prefix("points_"),
                self._worth(points.cumsum()).add_prefix("total_"),
            ],
            axis=1,
        )

    def __repr__(self) -> str:
        rows = []
        for rule, text, value, points in self._table():
            first, *more = wrap(text, 64)
            rows += [(rule, first, value, points), *(("", line, "", "") for line in more)]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.verdict, "", *table, "", decision(self.graph)])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        table = pd.DataFrame(rows, columns=header).to_html(index=False, border=0)
        return f"<p><b>{html.escape(self.verdict)}</b></p>{table}<p>{html.escape(decision(self.graph))}</p>"

    def _table(self) -> list[tuple[str, str, str, str]]:
        one_score = has_one_score(self.graph)
        is_page = self.graph.lines is not None
        values = {
            column.name: _shown(column, value)
            for column, value in zip(self.graph.columns, self.row, strict=True)
        }
        rows = [
            (
                step.rule,
                step.condition,
                "" if step.column is None else values[step.column] or name(step.value),
                "" if step.points is None else vote(self.graph, step.points),
            )
            for step in self.steps[is_page and one_score and not self.graph.base[self.graph.counted] :]
        ]
        header = ("line" if is_page else "rule", "condition", "value", points_title(self.graph))
        return [header, *rows, ("", "total", "", vote(self.graph, self.graph.score(self.row)))]


def _shown(column: Column, value: float) -> str | None:
    """An encoded value in words; None for a category, which its code does not always name."""
    if math.isnan(value):
        return "missing"
    if column.kind == "category":
        return category_name(column, column.categories[int(value)]) if column.words and value >= 0 else None
    return moment(value) if column.kind == "date" else number(value)


def explain(predictor: Predictor, record: Record, row: Any) -> Explanation:
    """Walk one row: a dict, a Series, a list of cells, or a table of one row."""
    graph, cells = predictor.graph, predictor.one_row(row)
    encoded = predictor.encode_row(cells)
    steps = _walk(graph, cells, encoded) if graph.lines is None else _read(graph, record, cells, encoded)
    return Explanation(graph, encoded, (Step("", None, None, "start", graph.base), *steps))


def _read(graph: Graph, record: Record, cells: list[Any], encoded: list[float]) -> list[Step]:
    """A step for each line of a page that is asked."""
    phrases, branches, steps = Phrases(graph, record.traffic), dict(graph.walk(encoded)), []
    for place, (line, (own, *_)) in enumerate(zip(phrases.lines, landmarks(graph), strict=True)):
        if own in branches:
            column, cell = graph.columns[line.question.column], cells[line.question.column]
            n_steps = line.steps[branches[own]]
            points = tuple(n_steps * amount for amount in line.points) if n_steps else None
            steps.append(
                Step(str(place + 1), column.name, cell, phrases.outcome(place, branches[own]), points)
            )
    return steps


def _walk(graph: Graph, cells: list[Any], encoded: list[float]) -> list[Step]:
    names, rule, steps = rule_names(graph), "", list[Step]()
    for place, branch in graph.walk(encoded):
        node, rule = graph.nodes[place], names.get(place, rule)
        if isinstance(node, Test):
            column = graph.columns[node.question.column]
            met = condition(column, node.question, forks(node)[node.next[branch]])
            steps.append(Step(rule, column.name, cells[node.question.column], met, None))
        elif place not in names and steps[-1].points is None:
            steps[-1] = steps[-1]._replace(points=node.points)
        else:
            steps.append(Step(rule, None, None, "always", node.points))
    return steps
