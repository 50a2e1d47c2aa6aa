"""The public model: what both estimators freeze into."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from dgp.data.columns import Column
from dgp.graph.nodes import Graph
from dgp.graph.predict import Predictor
from dgp.graph.record import Record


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
        """The model's size. A test with k branches counts k - 1."""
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
