"""The frozen graph: nodes, roots and a cap on votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dgp.data.frames import Values
from dgp.data.questions import Question
from dgp.data.rows import Rows
from dgp.data.scorer import Scorer, Step
from dgp.data.target import Classes
from dgp.data.wording import condition
from dgp.graph.outline import forks, rule_names

if TYPE_CHECKING:
    from dgp.graph.walker import Walker


@dataclass(frozen=True)
class Test:
    """A root or internal node: a question, and the node that follows each branch (None: the next root)."""

    __test__ = False  # not one of pytest's

    question: Question
    next: tuple[int | None, ...]

    @property
    def links(self) -> tuple[int | None, ...]:
        return self.next


@dataclass(frozen=True)
class Terminal:
    """A vote: whole points for each class, and the node that follows (None: the next root)."""

    points: tuple[int, ...]
    next: int | None = None

    @property
    def links(self) -> tuple[int | None, ...]:
        return (self.next,)


Node = Test | Terminal


def relink(node: Node, links: Sequence[int | None]) -> Node:
    """The same node, leading elsewhere."""
    return Test(node.question, tuple(links)) if isinstance(node, Test) else Terminal(node.points, links[0])


@dataclass(frozen=True, kw_only=True)
class Graph(Scorer):
    """A row starts at each root in turn and follows links until it meets a node for the second time, or a
    link to nowhere. It stops when roots run out or it has passed `max_votes` terminals. Each class's total is
    its start plus the points of those terminals.
    """

    target: Classes
    nodes: tuple[Node, ...] = ()
    roots: tuple[int, ...] = ()
    max_votes: int | None = None
    # For each node, the training rows that took each branch.
    traffic: tuple[tuple[int, ...], ...] = field(default=(), compare=False)

    kind, part = "decision graph", "rule"

    @property
    def n_tests(self) -> int:
        """Those that training rows reach. A test with k branches counts k - 1."""
        reached = map(any, self.traffic) if self.traffic else [True] * len(self.nodes)
        return sum(len(node.links) - 1 for node in compress(self.nodes, reached))

    @property
    def n_idle_tests(self) -> int:
        """Those that only new rows can reach."""
        return sum(len(node.links) - 1 for node in self.nodes) - self.n_tests

    @property
    def questions(self) -> list[Question]:
        return [node.question for node in self.nodes if isinstance(node, Test)]

    @cached_property
    def walker(self) -> Walker:
        """The graph, laid out for the kernels."""
        from dgp.graph.walker import Walker  # numba is slow to import

        return Walker(self)

    @cached_property
    def has_one_total(self) -> bool:
        """Whether there are two classes and all points go to the second, so that one sum decides."""
        votes = [self.start, *(node.points for node in self.nodes if isinstance(node, Terminal))]
        return len(self.start) == 2 and not any(points[0] for points in votes)

    def shown(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        return {"total": totals[1]} if self.has_one_total else super().shown(totals)

    def vote(self, points: Sequence[Any]) -> str:
        return super().vote(points[self.has_one_total :])

    @property
    def spoken_target(self) -> Classes:
        return replace(self.target, ranks=(0, 1)) if self.has_one_total else self.target

    def chunk_totals(self, values: Values, n_rows: int) -> np.ndarray:
        return self.walker.scores(values, n_rows) if n_rows else np.empty((len(self.start), 0), np.int32)

    def counted(self, values: Values, rows: Rows) -> Self:
        return replace(self, traffic=self.walker.traffic(values, rows.copies))

    def walk(self, row: Sequence[float]) -> Iterator[tuple[int, int]]:
        """The nodes that one encoded row passes, in order, each with the branch that it takes."""
        seen: set[int] = set()
        votes = 0
        for root in self.roots:
            number: int | None = root
            while number is not None and number not in seen:
                seen.add(number)
                node = self.nodes[number]
                if isinstance(node, Test):
                    branch = node.question.branch(row[node.question.column])
                    yield number, branch
                    number = node.next[branch]
                else:
                    yield number, 0
                    votes += 1
                    if votes == self.max_votes:
                        return
                    number = node.next

    def row_totals(self, row: Sequence[float]) -> list[int]:
        passed = [self.nodes[number] for number, _ in self.walk(row)]
        votes = [node.points for node in passed if isinstance(node, Terminal)]
        return list(map(sum, zip(self.start, *votes, strict=True)))

    def steps(self, row: Sequence[float], cells: Sequence[Any]) -> Iterator[Step]:
        names, rule, steps = rule_names(self), "", list[Step]()
        for place, branch in self.walk(row):
            node, rule = self.nodes[place], names.get(place, rule)
            if isinstance(node, Test):
                column = self.columns[node.question.column]
                met = condition(column, node.question, forks(node)[node.next[branch]])
                steps.append(Step(rule, column.name, cells[node.question.column], met, None))
            elif place not in names and steps[-1].points is None:
                steps[-1] = steps[-1]._replace(points=node.points)
            else:
                steps.append(Step(rule, None, None, "always", node.points))
        return iter(steps)
