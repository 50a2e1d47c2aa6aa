"""Walking many rows through a frozen graph, by the same kernel that scores genomes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd

from dgp.data.frames import as_frame, locate
from dgp.data.questions import Question
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.kernels.blocks import ROWS, WORDS, count_blocks, new_blocks, pack
from dgp.kernels.walk import Answers, Shape, visit

_CHUNK = 128 * ROWS  # rows at a time: a column's share stays in the cache
_FEW_ROWS = 4  # up to here, a plain walk is over before a kernel has started

Values = Sequence[np.ndarray]  # the encoded cells of each of a graph's columns


class Predictor:
    """A graph, laid out as genes.

    The kernel wants each terminal to lead to a test, and has no link to nowhere. One-branch tests serve for
    both: one that stands before each terminal which follows a terminal, and one that leads to itself.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        tests = {number: node for number, node in enumerate(graph.nodes) if isinstance(node, Test)}
        terminals = {number: node for number, node in enumerate(graph.nodes) if isinstance(node, Terminal)}
        self.questions = list(dict.fromkeys(test.question for test in tests.values()))
        self.terminals = list(terminals)
        chained = list({node.next: None for node in terminals.values() if node.next in terminals})
        slots = [*tests, None, *(("before", number) for number in chained), *terminals]
        self.slot: dict[Any, int] = {key: slot for slot, key in enumerate(slots)}
        nowhere = self.slot[
            graph.roots[0] if graph.roots and graph.roots[0] in tests else None
        ]  # always seen

        def slot_of(link: Any) -> int:
            return nowhere if link is None else self.slot[link]

        width = max((len(test.next) for test in tests.values()), default=1)
        asked = {question: number for number, question in enumerate(self.questions)}
        rows = [[asked[test.question], *map(slot_of, test.next)] for test in tests.values()]
        rows += [[len(asked), self.slot[link]] for link in (None, *chained)]
        genes = [self.slot[root] for root in graph.roots]
        genes += [gene for row in rows for gene in row + [0] * (1 + width - len(row))]
        genes += [
            slot_of(("before", node.next) if node.next in terminals else node.next)
            for node in terminals.values()
        ]
        self.genes = np.array(genes, np.uint32)
        self.shape = Shape(len(graph.roots), len(rows), len(terminals), width, graph.max_votes or 0)
        self._first_set = np.cumsum([0, *(question.n_branches - 1 for question in asked), 0], dtype=np.uint32)
        self._points = np.array([node.points for node in terminals.values()], np.int32).reshape(
            -1, len(graph.base)
        )
        self._places: tuple[Any, list[int]] = (None, [])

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
        elif not isinstance(row, Mapping | pd.Series) and np.ndim(row) == 1:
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
        return np.hstack(
            [
                self._visit(self.answers(chunk, size), False)[0][:, :size]
                for chunk, size in _chunks(values, n_rows)
            ]
        )

    def traffic(self, values: Values, copies: np.ndarray) -> tuple[tuple[int, ...], ...]:
        """How many rows take each branch of each node."""
        first_set = dict(zip(self.questions, self._first_set.tolist(), strict=False))
        slots, sets = [], []  # for each branch, the rows at its node that take it or an earlier one
        for number, node in enumerate(self.graph.nodes):
            first = first_set[node.question] if isinstance(node, Test) else 0
            slots += [self.slot[number]] * len(node.links)
            sets += [*range(first, first + len(node.links) - 1), -1]
        counts = np.zeros(len(slots), np.int64)
        for (*chunk, chunk_copies), size in _chunks([*values, copies], len(copies)):
            answers = self.answers(chunk, size)
            rows = np.concatenate([answers.sets, answers.rows[:, None]], axis=1)[:, sets]
            rows &= self._visit(answers, True)[1][:, slots]
            for plane in range(int(chunk_copies.max()).bit_length()):
                counted = rows & pack(chunk_copies >> plane & 1 > 0)[:, None]
                counts += np.bitwise_count(counted).sum(axis=(0, 2), dtype=np.int64) << plane
        running = iter(counts.tolist())
        totals = [[0, *islice(running, len(node.links))] for node in self.graph.nodes]
        return tuple(tuple(after - before for before, after in pairwise(node)) for node in totals)

    def answers(self, values: Values, n_rows: int) -> Answers:
        """Encoded rows as the kernels take them."""
        return ask(self.questions, self._first_set, values, n_rows)

    def _few_scores(self, rows: Any) -> list[list[int]]:
        return [self.graph.score(self.encode_row(cells)) for cells in self.cells(rows)]

    def _chunk_scores(self, values: Values, n_rows: int) -> Iterator[np.ndarray]:
        for chunk, size in _chunks(values, n_rows):
            for column, cells in zip(self.graph.columns, chunk, strict=True):
                if column.kind == "number" and np.isinf(cells).any():
                    raise column.refuse_infinity()
            yield self._visit(self.answers(chunk, size), False)[0][:, :size]

    def _visit(self, answers: Answers, keep_seen: bool) -> tuple[np.ndarray, np.ndarray]:
        scores = np.repeat(np.array(self.graph.base, np.int32)[:, None], len(answers.rows) * ROWS, axis=1)
        seen = np.empty((len(answers.rows) * keep_seen, len(self.slot), WORDS), np.uint64)
        visit(self.genes, self.shape, answers, self._points, scores, seen)
        return scores, seen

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


def ask(questions: Sequence[Question], first_set: np.ndarray, values: Values, n_rows: int) -> Answers:
    """The answers of encoded rows. `first_set` says where each question's sets start, and where all end."""
    size = (count_blocks(n_rows), int(first_set[-1]), WORDS)
    sets = new_blocks(size[0] * size[1]).reshape(size)
    for first, question in zip(first_set.tolist(), questions, strict=False):
        for branch in range(question.n_branches - 1):
            sets[:, first + branch] = pack(question.takes(branch, values[question.column]))
    return Answers(first_set, sets, pack(np.ones(n_rows, bool)))


def _chunks(values: Values, n_rows: int) -> Iterator[tuple[Values, int]]:
    for start in range(0, n_rows, _CHUNK):
        chunk = [np.ascontiguousarray(column[start : start + _CHUNK]) for column in values]
        yield chunk, min(_CHUNK, n_rows - start)
