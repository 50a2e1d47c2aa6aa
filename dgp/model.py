"""The public model: what both estimators freeze into."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data.columns import Column, class_places
from dgp.data.extras import pd
from dgp.export import export
from dgp.graph import deciding, file
from dgp.graph.atomic import write_atomically
from dgp.graph.drift import drift
from dgp.graph.explain import Explanation, explain
from dgp.graph.nodes import Graph
from dgp.graph.page import page
from dgp.graph.predict import Predictor
from dgp.graph.reasons import Reasons
from dgp.graph.record import Record, recounted
from dgp.graph.rules import headline, rules
from dgp.graph.sheet import sheet
from dgp.graph.validation import Validation
from dgp.graph.wording import has_one_score

if TYPE_CHECKING:
    from dgp.plot.picture import Picture

Path = str | os.PathLike[str]


class Model:
    """A frozen decision graph. It predicts, explains, draws, saves and exports itself.

    Rows come as a DataFrame, a dict or a list of dicts, matched by column name, or as an array with the
    training table's columns in order.
    """

    def __init__(self, graph: Graph, record: Record) -> None:
        self.graph = graph
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.graph, self.record)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.graph == other.graph

    def __hash__(self) -> int:
        return hash(self.graph)

    def __repr__(self) -> str:
        return f"<{headline(self.graph, self.record)}>"

    def __str__(self) -> str:
        return self.rules()

    @cached_property
    def predictor(self) -> Predictor:
        """What turns rows into points."""
        return Predictor(self.graph)

    @cached_property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(self.graph.classes, object if isinstance(self.graph.classes[0], str) else None)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the model reads, with their kinds and categories."""
        return self.graph.columns

    @property
    def n_tests(self) -> int:
        """The model's size. A test with k branches counts k - 1, and a compact graph's line counts 1."""
        return self.graph.n_tests

    @property
    def importances(self) -> dict[str, float]:
        """For each column read, its share of how far probabilities move when one column is shuffled."""
        return dict(zip((column.name for column in self.columns), self.record.importances, strict=True))

    @property
    def validation(self) -> Validation | None:
        """Its figures on rows not trained on, if `dgp fit` or `dgp.validate` measured them."""
        return self.record.validation

    def drift(self, rows: Any) -> pd.DataFrame:
        """For each column read, how far these rows are from the training rows.

        `psi` is the population stability index. A column `has_moved` if that is above 0.25 and beyond chance,
        and `how` then says in what way. `outside` is the share beyond the training range, or unseen.
        """
        return drift(self.predictor, self.record, rows)

    def predict(self, rows: Any) -> np.ndarray:
        """Each row's label, or for a numeric target its number."""
        if self.graph.is_numeric:
            return self.graph.amounts(self.predictor.points(rows)[0])
        return self.classes.take(self.predictor.winners(rows))

    def predict_interval(self, rows: Any) -> np.ndarray:
        """For a numeric target, the interval that holds the truth for 80 % of rows, as (rows, 2)."""
        if self.record.errors is None:
            raise ValueError("Only a regressor's `model_`, or a refitted page of numbers, has an interval.")
        return self.record.errors.around(self.predict(rows)).clip(0 if self.graph.has_floor else -np.inf)

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Each row's probability of each class, as (rows, classes)."""
        return self.predictor.probabilities(rows)

    def totals(self, rows: Any) -> np.ndarray:
        """Each row's total, as the printout adds it up. Where each class has its own, (rows, classes)."""
        points = self.predictor.points(rows)
        if self.graph.is_numeric:
            return self.graph.worth(points[0])
        return points[self.graph.counted] if has_one_score(self.graph) else points.T

    def reasons(self, rows: Any, n: int = 3, *, label: Any = None, reference: Any = None) -> pd.DataFrame:
        """For each row, the `n` columns that move it most towards class `label`, in the page's words.

        A column's points are how the total changes when it alone has the row's answer in place of its average
        over the training rows, or of the answer in the row `reference`. `label` is by default the rarer or
        costlier of two classes, and of more the predicted one. For a number it is "higher"
        or "lower". `attrs["meaning"]` says so in a sentence.
        """
        return self._reasons(n, label, reference).table(rows, n)

    def _reasons(self, n: int, label: Any, reference: Any) -> Reasons:
        if not isinstance(n, Integral) or not 1 <= n <= file.MAX_LINES:
            raise ValueError(f"The number of reasons must be from 1 to {file.MAX_LINES}; got {n!r}.")
        return Reasons(self.predictor, self.record, label, reference)

    def decide(
        self,
        frame: Any = None,
        labels: Any = None,
        *,
        costs: Mapping[Any, float] | None = None,
        recall: Mapping[Any, float] | None = None,
        cutoff: int | None = None,
    ) -> Model:
        """The same points and probabilities with another decision; with no setting, for the likeliest class.

        `costs` gives the cost of missing a row of each class. `recall`, as {"ill": 0.9}, is the share of one
        class to find among the labelled rows. `cutoff` is the least total that predicts the points' class.
        """
        if self.graph.is_numeric:
            raise ValueError("This model predicts a number, so it has no cut-off.")
        if sum(setting is not None for setting in (costs, recall, cutoff)) > 1:
            raise ValueError("Give only one of costs, recall and cutoff.")
        if (recall is None) != (frame is None) or (frame is None) != (labels is None):
            raise ValueError("recall needs rows with their labels, and the other settings take none.")
        classes, decision = self.graph.classes, None
        if costs is not None:
            decision = deciding.by_costs(classes, costs)
        elif cutoff is not None:
            decision = deciding.by_cutoff(self.graph, cutoff)
        elif recall is not None:
            wanted, chances = deciding.wanted_recall(classes, recall), self.predict_proba(frame)
            is_wanted = class_places(classes, labels, len(chances)) == wanted[0]
            decision = deciding.by_recall(wanted, chances[is_wanted], None, is_held_out=False)
        graph = replace(self.graph, decision=decision)
        return Model(graph, recounted(self.record, Predictor(graph)))

    def refit(
        self,
        frame: Any,
        labels: Any,
        *,
        drop: Sequence[int] = (),
        move: Mapping[int, Any] | None = None,
        scaling: Any = None,
        sample_weight: Any = None,
    ) -> Model:
        """A page with the same questions, whose points and figures are fitted anew to these rows.

        `drop` numbers lines to leave out, with those under them. `move` gives a line's new threshold, or a
        ladder's new starting value. `scaling` replaces the model's own. Constraints and costs still hold.
        """
        from dgp.compact.refit import refit

        return refit(self, frame, labels, drop, move or {}, scaling, sample_weight)

    def to_frame(self) -> pd.DataFrame:
        """The page as a table: each line's points, its training rows, and each class's rate among them."""
        return sheet(self.graph, self.record)

    def rules(self) -> str:
        """The model as a scorecard, from which any row's prediction can be worked out by hand."""
        return (page if self.graph.lines else rules)(self.graph, self.record)

    def explain(self, row: Any) -> Explanation:
        """One row's tests and points. A row is a dict, a Series, a list or a table of one row."""
        return explain(self.predictor, self.record, row)

    def plot(self, path: Any = None, *, row: Any = None) -> Picture:
        """Draw the graph, with a row's walk lit up if one is given, and save it if a path is given.

        A row may also stand in the place of the path.
        """
        from dgp.plot.picture import Picture

        if path is not None and not isinstance(path, str | os.PathLike):
            path, row = None, path
        picture = Picture(self.graph, self.record, None if row is None else self.explain(row))
        if path is not None:
            picture.save(path)
        return picture

    def report(
        self, path: Path | None = None, frame: Any = None, labels: Any = None, *, title: str | None = None
    ) -> str:
        """One self-contained HTML page, which is also written to `path` if one is given.

        It leads with the stored `validation`. With `frame` it shows drift, and with `labels` also accuracy.
        """
        from dgp.plot.report import report

        text = report(self.predictor, self.record, self.rules(), frame, labels, title)
        if path is not None:
            write_atomically(path, text.encode())
        return text

    def export(
        self,
        language: str,
        table: str | Sequence[str] = "data",
        *,
        dialect: str | None = None,
        reasons: int = 0,
        label: Any = None,
        reference: Any = None,
    ) -> str:
        """The model as "sql", "python", "javascript", "esm" (a JavaScript module) or "dot" text.

        SQL reads from `table`. By default it runs on SQLite, DuckDB and PostgreSQL alike; `dialect` names one
        database. It gives so many `reasons`, for which `label` and `reference` are as in that method.
        """
        wanted = (self._reasons(reasons, label, reference), reasons) if reasons else None
        return export(self.graph, self.record, language, table, dialect, wanted)

    def save(self, path: Path) -> None:
        """Write the model as JSON, for `dgp.load`. If writing fails, an older file stays as it was."""
        file.save(self.graph, self.record, path)


def load(path: Path) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is run, and all of it is checked."""
    return Model(*file.load(path))
