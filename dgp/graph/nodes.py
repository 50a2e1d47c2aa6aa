"""The frozen graph that both methods end in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.policy import Decision, Scaling, Steering

MIN_SCALE, MAX_SCALE = 1e-4, 20.0
MAX_START = 2**30
TIE_STEP = 1e-9  # times a class's rank, this is far below one point at the least scale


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


@dataclass(frozen=True)
class Line:
    """A line of a page: a question, and how many times each of its branches counts the points.

    A line is asked of all rows, or of those to which one of the earlier lines `after` applies, or if
    `negated` of the others. It applies to the rows that are asked and count its points at least once.
    """

    question: Question
    steps: tuple[int, ...]
    points: tuple[int, ...]
    after: tuple[int, ...] = ()
    negated: bool = False

    @property
    def is_ladder(self) -> bool:
        return max(self.steps) > 1


def relink(node: Node, links: Sequence[int | None]) -> Node:
    """The same node, leading elsewhere."""
    return Test(node.question, tuple(links)) if isinstance(node, Test) else Terminal(node.points, links[0])


def preference(frequencies: Sequence[float] | np.ndarray) -> np.ndarray:
    """The classes in the order in which they win ties: the more frequent first."""
    return np.argsort(-np.asarray(frequencies), kind="stable")


@dataclass(frozen=True)
class Graph:
    """A row starts at each root in turn and follows links until it meets a node for the second time, or a
    link to nowhere. It stops when roots run out or it has passed `max_votes` terminals. Its score is `base`
    plus the points of those terminals.

    A compact graph is a page of `lines`, from which `dgp.graph.lines.with_lines` derives its nodes.
    """

    inputs: tuple[str, ...]  # all the training table's column names, to find columns that come without names
    columns: tuple[Column, ...]  # those that questions refer to
    classes: tuple[Any, ...]
    frequencies: tuple[float, ...]  # of the classes in training
    nodes: tuple[Node, ...]
    roots: tuple[int, ...]
    base: tuple[int, ...]
    max_votes: int | None = None
    scale: float = 1.0
    lines: tuple[Line, ...] | None = None
    fractions: tuple[float, ...] = ()  # of a point, added to `base`; too small to do more than break a tie
    steering: Steering = Steering()
    scaling: Scaling | None = None  # with its label filled in
    decision: Decision | None = None
    has_floor: bool = False  # whether a numeric prediction below 0 counts as 0

    @property
    def is_numeric(self) -> bool:
        """Whether it predicts a number. Its one class is then the target, and a point is worth `scale`."""
        return len(self.classes) == 1

    @cached_property
    def unit(self) -> tuple[int, int]:
        """A point's worth as a whole number over another, so that amounts come out as they are printed."""
        return Decimal(repr(self.scale)).as_integer_ratio() if self.is_numeric else (1, 1)

    def amounts(self, totals: Any) -> Any:
        """The numbers that these totals of points predict."""
        return self.worth(np.maximum(totals, 0) if self.has_floor else totals)

    def worth(self, points: Any) -> Any:
        """Points in a numeric target's units."""
        return points * float(self.unit[0]) / float(self.unit[1])

    @property
    def counted(self) -> int:
        """Of two classes, the one that a total is for."""
        return int(not self.is_numeric) if self.scaling is None else self.classes.index(self.scaling.label)

    @property
    def n_tests(self) -> int:
        """A test with k branches counts k - 1, and a page's line counts 1."""
        if self.lines is not None:
            return len(self.lines)
        return sum(len(node.links) - 1 for node in self.nodes)

    @cached_property
    def tie_offsets(self) -> np.ndarray:
        """What is added to each class's scaled score, so that equal scores never give equal probabilities."""
        return np.multiply(self.fractions or 0, self.scale) - TIE_STEP * np.argsort(self._likelier_first)

    @property
    def _likelier_first(self) -> np.ndarray:
        return preference(self.fractions or self.frequencies)

    @cached_property
    def _head_starts(self) -> np.ndarray:
        """The decision's weights in points, with the fractions."""
        weights = np.array(self.decision.weights if self.decision else [1.0] * len(self.classes))
        return (np.log(weights / weights.min()) / self.scale + (self.fractions or 0.0)).round(9)

    @cached_property
    def bonus(self) -> list[int]:
        """Whole points that each class gets for the decision alone."""
        return np.floor(self._head_starts).astype(int).tolist()

    @cached_property
    def preference(self) -> list[int]:
        """The classes in the order in which they win a tied decision."""
        order = self._likelier_first
        return order[preference((self._head_starts % 1)[order])].tolist()

    @property
    def cutoff(self) -> int:
        """Of two classes, the least lead that predicts the counted one."""
        counted = self.counted
        return self.bonus[1 - counted] - self.bonus[counted] + (self.preference[0] != counted)

    def winner(self, score: Sequence[int]) -> int:
        """The class that one row's points predict."""
        return max(self.preference, key=lambda label: score[label] + self.bonus[label])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The softmax of `scores` (classes, rows), as (rows, classes)."""
        if self.is_numeric:
            raise ValueError(
                "This model predicts a number, so it has no probabilities; see predict_interval."
            )
        odds = (scores - scores.max(axis=0)) * self.scale
        odds += self.tie_offsets[:, None]
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds.T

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

    def score(self, row: Sequence[float]) -> list[int]:
        """One encoded row's points for each class."""
        passed = [self.nodes[number] for number, _ in self.walk(row)]
        votes = [node.points for node in passed if isinstance(node, Terminal)]
        return list(map(sum, zip(self.base, *votes, strict=True)))
