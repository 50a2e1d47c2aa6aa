"""A graph without cycles as expressions of one row, which a database can stream and filter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from dgp.export.source import plain_labels
from dgp.export.sql.dialects import Dialect, Sql, call, case, chain, pair
from dgp.export.sql.terms import MAX_EXPONENT, by_branch
from dgp.graph.nodes import Graph, Terminal
from dgp.graph.outline import forks, forward_order

_MOST_QUESTIONS = 5000  # written out in a query, each as often as it is needed
_DEEPEST = 24  # questions in one vote's condition; SQLite's parser takes few nested brackets


class _Vote(NamedTuple):
    points: tuple[int, ...]
    times: Callable[[], Sql]  # how often a row gets them
    most_times: int
    n_questions: int


class Plain:
    """The sums of a page, or of any graph without cycles or a cap on votes."""

    def __init__(self, dialect: Dialect, graph: Graph) -> None:
        self.dialect, self.graph = dialect, graph
        self.votes = (
            self._terminal_votes()
            if graph.lines is None
            else list(map(self._line_vote, range(len(graph.lines))))
        )

    def is_possible(self) -> bool:
        """Whether the query would be of a sane length, and no exponential would overflow."""
        if self.votes is None:
            return False
        if self.graph.is_numeric:
            return True
        n_classes, base = len(self.graph.classes), self.graph.base
        asked = sum(vote.n_questions * sum(map(bool, vote.points)) for vote in self.votes)
        widest_lead = (
            max(base)
            - min(base)
            + sum(vote.most_times * (max(vote.points) - min(vote.points)) for vote in self.votes)
        )
        return (
            n_classes * (3 * asked + n_classes) <= _MOST_QUESTIONS
            and widest_lead * self.graph.scale <= MAX_EXPONENT
        )

    def totals(self) -> list[Sql]:
        """The total of a page for two classes, or else each class's."""
        labels = [self.graph.counted] if len(self.graph.classes) <= 2 else range(len(self.graph.classes))
        return [self._sum(label, None) for label in labels]

    def by_prediction(self, results: Sequence[Sql]) -> Sql:
        """The result of the class that is predicted."""
        order, bonus, whens = self.graph.preference, self.graph.bonus, []
        for place, one in enumerate(order[:-1], 1):
            beats = [
                pair(exp.GTE, self._sum(one, other), exp.convert(bonus[other] - bonus[one]))
                for other in order[place:]
            ]
            whens.append((chain(exp.And, beats), results[one]))
        return case(whens, results[order[-1]])

    def outputs(self) -> list[Sql]:
        """The prediction and the probabilities."""
        if self.graph.is_numeric:
            return [self._amount()]
        labels, literal = range(len(self.graph.classes)), self.dialect.literal

        def odds(one: int, other: int) -> Sql:
            tie = float(self.graph.tie_offsets[one] - self.graph.tie_offsets[other])
            return call(
                "exp",
                pair(exp.Add, pair(exp.Mul, literal(self.graph.scale), self._sum(one, other)), literal(tie)),
            )

        inverses = [
            chain(exp.Add, [exp.convert(1), *(odds(other, one) for other in labels if other != one)])
            for one in labels
        ]
        shares = [exp.Div(this=exp.convert(1), expression=inverse, typed=True) for inverse in inverses]
        return [self.by_prediction(list(map(literal, plain_labels(self.graph)))), *shares]

    def _amount(self) -> Sql:
        total, (times, over) = (
            self._sum(0, None),
            (exp.cast(self.dialect.literal(float(own)), "DOUBLE") for own in self.graph.unit),
        )
        if self.graph.has_floor:
            total = case([(pair(exp.LT, self._sum(0, None), exp.convert(0)), exp.convert(0))], total)
        return exp.Div(this=pair(exp.Mul, total, times), expression=over, typed=True)

    def _sum(self, one: int, other: int | None) -> Sql:
        """One class's points, less another's."""

        def amount(points: Sequence[int]) -> int:
            return points[one] - (0 if other is None else points[other])

        terms = [
            pair(exp.Mul, exp.convert(amount(vote.points)), vote.times())
            for vote in self.votes or ()
            if amount(vote.points)
        ]
        return chain(exp.Add, [exp.convert(amount(self.graph.base)), *terms])

    def _line_vote(self, place: int) -> _Vote:
        line = (self.graph.lines or ())[place]
        parents = list(map(self._line_vote, line.after))

        def times() -> Sql:
            steps = by_branch(
                self.dialect, self.graph.columns[line.question.column], line.question, line.steps
            )
            if not parents:
                return steps
            is_asked = pair(
                exp.EQ if line.negated else exp.GT,
                chain(exp.Add, [own.times() for own in parents]),
                exp.convert(0),
            )
            return case([(is_asked, steps)], exp.convert(0))

        return _Vote(line.points, times, max(line.steps), 1 + sum(own.n_questions for own in parents))

    def _terminal_votes(self) -> list[_Vote] | None:
        """None if there is a cycle or a cap, or a condition grows too long."""
        graph = self.graph
        if graph.max_votes or (order := forward_order(graph)) is None:
            return None
        ways_in: dict[int | None, list[_Vote]] = defaultdict(list)
        votes = []
        for number in order:
            if not (ways := ways_in[number]) and number not in graph.roots:
                continue
            node, reached = graph.nodes[number], _ALWAYS if number in graph.roots else _any_of(ways)
            if reached.n_questions > _DEEPEST:
                return None
            if isinstance(node, Terminal):
                votes.append(reached._replace(points=node.points))
                ways_in[node.next].append(reached)
                continue
            for link, branches in forks(node).items():
                taken = [int(branch in branches) for branch in range(len(node.next))]
                ask = partial(
                    by_branch, self.dialect, graph.columns[node.question.column], node.question, taken
                )
                ways_in[link].append(_and_then(reached, ask))
        return votes


_ALWAYS = _Vote((), lambda: exp.convert(1), 1, 0)


def _any_of(ways: list[_Vote]) -> _Vote:
    def times() -> Sql:
        return (
            ways[0].times()
            if len(ways) == 1
            else case(
                [
                    (
                        pair(exp.GT, chain(exp.Add, [way.times() for way in ways]), exp.convert(0)),
                        exp.convert(1),
                    )
                ],
                exp.convert(0),
            )
        )

    return _Vote((), times, 1, sum(way.n_questions for way in ways))


def _and_then(reached: _Vote, ask: Callable[[], Sql]) -> _Vote:
    return _Vote(
        (),
        ask if reached is _ALWAYS else lambda: pair(exp.Mul, reached.times(), ask()),
        1,
        reached.n_questions + 1,
    )
