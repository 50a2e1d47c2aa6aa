"""The public model: what both estimators freeze into."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data.columns import Column
from dgp.export import export
from dgp.graph import file
from dgp.graph.atomic import write_atomically
from dgp.graph.explain import Explanation, explain
from dgp.graph.nodes import Graph
from dgp.graph.page import page
from dgp.graph.predict import Predictor
from dgp.graph.record import Record
from dgp.graph.rules import headline, rules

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
        """The graph, laid out for the kernels."""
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

    def predict(self, rows: Any) -> np.ndarray:
        """Each row's label."""
        return self.classes.take(self.predictor.winners(rows))

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Each row's probability of each class, as (rows, classes)."""
        return self.predictor.probabilities(rows)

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

    def report(self, path: Path | None = None, frame: Any = None, labels: Any = None) -> str:
        """One self-contained HTML page, which is also written to `path` if one is given.

        Its confusion matrix is of `frame` and `labels`, or without them of the training rows.
        """
        from dgp.plot.report import report

        text = report(self.predictor, self.record, self.rules(), frame, labels)
        if path is not None:
            write_atomically(path, text.encode())
        return text

    def export(self, language: str, table: str | Sequence[str] = "data") -> str:
        """The model as "sql", "python", "javascript" or "dot" text. SQL reads from `table`."""
        return export(self.graph, self.record, language, table)

    def save(self, path: Path) -> None:
        """Write the model as JSON, for `dgp.load`. If writing fails, an older file stays as it was."""
        file.save(self.graph, self.record, path)


def load(path: Path) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is run, and all of it is checked."""
    return Model(*file.load(path))
