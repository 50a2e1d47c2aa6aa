"""From rows as users give them to points, probabilities and classes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data.extras import pd
from dgp.data.frames import Values, as_frame, chunks, locate
from dgp.graph.lines import add_up
from dgp.graph.nodes import Graph

if TYPE_CHECKING:
    from dgp.graph.walker import Walker

_FEW_ROWS = 4  # up to here, a plain walk is over before any arrays are ready


class Predictor:
    """Predicts by a graph: a page is added up line by line, and any other graph is walked."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._places: tuple[Any, list[int]] = (None, [])

    @cached_property
    def walker(self) -> Walker:
        """The graph, laid out for the kernels."""
        from dgp.graph.walker import Walker  # numba is slow to import

        return Walker(self.graph)

    def encode(self, rows: Any) -> tuple[Values, int]:
        """The encoded columns that the graph reads, and the number of rows."""
        rows, places = self._locate(rows)
        cells = [rows[:, place] if isinstance(rows, np.ndarray) else rows.iloc[:, place] for place in places]
        return [
            column.encode(column_cells)
            for column, column_cells in zip(self.graph.columns, cells, strict=True)
        ], len(rows)

    def encode_row(self, cells: Sequence[Any]) -> list[float]:
        """One row's cells, given in the order of the graph's columns, encoded."""
        row = [column.encode_cell(cell) for column, cell in zip(self.graph.columns, cells, strict=True)]
        for column, value in zip(self.graph.columns, row, strict=True):
            if math.isinf(value):
                raise column.refuse_infinity()
        return row

    def cells(self, rows: Any) -> list[list[Any]]:
        """For each of a few rows, the cells that the graph reads."""
        rows, places = self._locate(rows)
        table = rows if isinstance(rows, np.ndarray) else rows.to_numpy(object)
        return [[row[place] for place in places] for row in table.tolist()]

    def one_row(self, row: Any) -> list[Any]:
        """The same of a dict, a Series, a list of cells, or a table of one row."""
        if isinstance(row, tuple) and hasattr(row, "_asdict"):  # from `itertuples`
            row = row._asdict()
        elif not isinstance(row, Mapping | pd.Series) and not hasattr(row, "columns") and np.ndim(row) == 1:
            row = row if any(isinstance(cell, Mapping) for cell in row) else [list(row)]
        rows = self.cells(row)
        if len(rows) != 1:
            raise ValueError(f"One row is needed, but there are {len(rows):,}.")
        return rows[0]

    def winners(self, rows: Any) -> np.ndarray:
        """Each row's class, as a position."""
        rows = self._locate(rows)[0]
        if len(rows) <= _FEW_ROWS:
            return np.array(list(map(self.graph.winner, self._few_scores(rows))), np.intp)
        return np.concatenate([self.winners_of(scores) for scores in self._chunk_scores(*self.encode(rows))])

    def winners_of(self, scores: np.ndarray) -> np.ndarray:
        """The winning class of each column of `scores` (classes, rows)."""
        first, *others = self.graph.preference
        if any(self.graph.bonus):
            scores = scores + np.array(self.graph.bonus, scores.dtype)[:, None]
        best, winners = scores[first], np.full(scores.shape[1], first, np.int16)
        for label in others:
            winners += (scores[label] > best) * (label - winners)
            best = np.maximum(best, scores[label])
        return winners

    def outcomes(self, values: Values, n_rows: int) -> np.ndarray:
        """Each encoded row's class as a position, or its number."""
        scores = self.scores(values, n_rows)
        return self.graph.amounts(scores[0]) if self.graph.is_numeric else self.winners_of(scores)

    def probabilities(self, rows: Any) -> np.ndarray:
        """(rows, classes)."""
        rows = self._locate(rows)[0]
        if len(rows) <= _FEW_ROWS:
            return self.graph.probabilities(
                np.array(self._few_scores(rows)).reshape(-1, len(self.graph.base)).T
            )
        return np.concatenate(
            [self.graph.probabilities(scores) for scores in self._chunk_scores(*self.encode(rows))]
        )

    def points(self, rows: Any) -> np.ndarray:
        """Each class's points, as (classes, rows)."""
        return np.hstack(
            [np.empty((len(self.graph.classes), 0), np.int32), *self._chunk_scores(*self.encode(rows))]
        )

    def scores(self, values: Values, n_rows: int) -> np.ndarray:
        """The points of encoded rows, as (classes, rows)."""
        return np.hstack([self._scores(*chunk) for chunk in chunks(values, n_rows)])

    def _scores(self, values: Values, n_rows: int) -> np.ndarray:
        return (
            self.walker.scores(values, n_rows)
            if self.graph.lines is None
            else add_up(self.graph, values, n_rows)
        )

    def _few_scores(self, rows: Any) -> list[list[int]]:
        return [self.graph.score(self.encode_row(cells)) for cells in self.cells(rows)]

    def _chunk_scores(self, values: Values, n_rows: int) -> Iterator[np.ndarray]:
        for chunk, size in chunks(values, n_rows):
            for column, cells in zip(self.graph.columns, chunk, strict=True):
                if column.kind == "number" and np.isinf(cells).any():
                    raise column.refuse_infinity()
            yield self._scores(chunk, size)

    def _locate(self, rows: Any) -> tuple[pd.DataFrame | np.ndarray, list[int]]:
        if (
            type(rows) is np.ndarray
            and rows.shape[1:] == (len(self.graph.inputs),)
            and rows.dtype.kind in "fiu"
        ):
            return rows, self._trained_places
        frame = rows.to_frame().T if isinstance(rows, pd.Series) else as_frame(rows)  # a Series is one row
        labels, places = self._places
        if labels != (given := frame.columns.tolist()):  # a service sends the same columns time after time
            places = locate([column.name for column in self.graph.columns], frame, self.graph.inputs)
            self._places = (given, places)
        return frame, places

    @cached_property
    def _trained_places(self) -> list[int]:
        return [self.graph.inputs.index(column.name) for column in self.graph.columns]
