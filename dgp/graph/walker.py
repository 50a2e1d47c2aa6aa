"""Walking many rows through a frozen graph, by the same kernel that scores genomes."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from dgp.data.frames import Values, chunks
from dgp.data.questions import Question
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.kernels.blocks import ROWS, WORDS, count_blocks, new_blocks, pack
from dgp.kernels.walk import Answers, Shape, visit


class Walker:
    """A graph, laid out as genes. Its rows are encoded columns.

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
        # A link to nowhere leads to a node that every row has already seen.
        nowhere = self.slot[graph.roots[0] if graph.roots and graph.roots[0] in tests else None]

        def slot_of(link: Any) -> int:
            return nowhere if link is None else self.slot[link]

        width = max((len(test.next) for test in tests.values()), default=1)
        asked = {question: number for number, question in enumerate(self.questions)}
        rows = [[asked[test.question], *map(slot_of, test.next)] for test in tests.values()]
        rows += [[len(asked), self.slot[link]] for link in (None, *chained)]
        genes = [self.slot[root] for root in graph.roots]
        genes += [gene for row in rows for gene in row + [0] * (1 + width - len(row))]
        following = (node.next for node in terminals.values())
        genes += [slot_of(("before", link) if link in terminals else link) for link in following]
        self.genes = np.array(genes, np.uint32)
        self.shape = Shape(len(graph.roots), len(rows), len(terminals), width, graph.max_votes or 0)
        self._first_set = np.cumsum([0, *(question.n_branches - 1 for question in asked), 0], dtype=np.uint32)
        points = [node.points for node in terminals.values()]
        self._points = np.array(points, np.int32).reshape(-1, len(graph.start))

    def answers(self, values: Values, n_rows: int) -> Answers:
        """The rows as the kernels take them."""
        return ask(self.questions, self._first_set, values, n_rows)

    def scores(self, values: Values, n_rows: int) -> np.ndarray:
        """The rows' points, as (classes, rows)."""
        return self._visit(self.answers(values, n_rows), False)[0][:, :n_rows]

    def traffic(self, values: Values, copies: np.ndarray) -> tuple[tuple[int, ...], ...]:
        """How many rows take each branch of each node."""
        first_set = dict(zip(self.questions, self._first_set.tolist(), strict=False))
        slots, sets = [], []  # for each branch, the rows at its node that take it or an earlier one
        for number, node in enumerate(self.graph.nodes):
            first = first_set[node.question] if isinstance(node, Test) else 0
            slots += [self.slot[number]] * len(node.links)
            sets += [*range(first, first + len(node.links) - 1), -1]
        counts = np.zeros(len(slots), np.int64)
        for (*chunk, chunk_copies), size in chunks([*values, copies], len(copies)):
            answers = self.answers(chunk, size)
            rows = np.concatenate([answers.sets, answers.rows[:, None]], axis=1)[:, sets]
            rows &= self._visit(answers, True)[1][:, slots]
            for plane in range(int(chunk_copies.max()).bit_length()):
                counted = rows & pack(chunk_copies >> plane & 1 > 0)[:, None]
                counts += np.bitwise_count(counted).sum(axis=(0, 2), dtype=np.int64) << plane
        running = iter(counts.tolist())
        totals = [[0, *islice(running, len(node.links))] for node in self.graph.nodes]
        return tuple(tuple(after - before for before, after in pairwise(node)) for node in totals)

    def _visit(self, answers: Answers, keep_seen: bool) -> tuple[np.ndarray, np.ndarray]:
        scores = np.repeat(np.array(self.graph.start, np.int32)[:, None], len(answers.rows) * ROWS, axis=1)
        seen = np.empty((len(answers.rows) * keep_seen, len(self.slot), WORDS), np.uint64)
        visit(self.genes, self.shape, answers, self._points, scores, seen)
        return scores, seen


def ask(questions: Sequence[Question], first_set: np.ndarray, values: Values, n_rows: int) -> Answers:
    """The answers of encoded rows. `first_set` says where each question's sets start, and where all end."""
    size = (count_blocks(n_rows), int(first_set[-1]), WORDS)
    sets = new_blocks(size[0] * size[1]).reshape(size)
    for first, question in zip(first_set.tolist(), questions, strict=False):
        for branch in range(question.n_branches - 1):
            sets[:, first + branch] = pack(question.takes(branch, values[question.column]))
    return Answers(first_set, sets, pack(np.ones(n_rows, bool)))
