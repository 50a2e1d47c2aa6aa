"""The graph in Graphviz's DOT language, from which every picture of it is made.

A test is a card: its question, and a cell for each outcome. A terminal with only one way in is drawn
inside that cell, which halves the picture's depth. Ids name nodes (n3) and links (n3-n7, n3-end).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dgp.export import cards
from dgp.export.page_dot import PageDrawing
from dgp.graph.explain import Explanation
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, forward_order, rule_names
from dgp.graph.record import Record
from dgp.graph.rules import decision, headline
from dgp.graph.wording import count, has_one_score, name, predicate, vote

_MANY_TESTS = 40  # beyond this, arrows between rules are a tangle, and the rules' names stand in for them


class _Outcome(NamedTuple):
    id: str
    answer: str
    rows: int
    taken: bool
    points: tuple[int, ...] | None
    last: int  # the test, or the terminal in this cell
    link: int | None  # the card that follows it


def to_dot(
    graph: Graph, record: Record, walk: Explanation | None = None, downward: bool = True, grid: bool = False
) -> str:
    """DOT text, pale but for a row's `walk` if there is one. `grid` packs the parts that no arrow joins."""
    if graph.lines:
        return "\n".join(PageDrawing(graph, record, walk).lines()) + "\n"
    return "\n".join(_Drawing(graph, record, walk, downward).lines(grid)) + "\n"


class _Drawing:
    def __init__(self, graph: Graph, record: Record, walk: Explanation | None, downward: bool) -> None:
        self.graph, self.record, self.walk, self.downward = graph, record, walk, downward
        self.names, self.one_score = rule_names(graph), has_one_score(graph)
        self.n_rows = max(1, sum(map(sum, record.confusion)))
        self.branches = dict(graph.walk(walk.row)) if walk else {}
        votes = [number for number in self.branches if isinstance(graph.nodes[number], Terminal)]
        self.last_vote = votes[-1] if len(votes) == graph.max_votes else None
        self.is_large, self.is_cyclic = graph.n_tests > _MANY_TESTS, forward_order(graph) is None

    def lines(self, grid: bool) -> Iterator[str]:
        n_parts = len(self.names) if self.is_large else len(self.graph.roots) * grid
        leave, enter = "sn" if self.downward else "ew"
        yield from cards.opening(self._title(), self.downward, n_parts)
        drawn = list(self.names)
        for number in drawn:  # it grows as arrows find more
            outcomes = list(self._outcomes(number))
            yield f"  n{number} {cards.attributes(id=f'n{number}', label=self._card(number, outcomes))}"
            for port, outcome in enumerate(outcomes):
                if outcome.link is not None and not self._is_jump(outcome):
                    yield f"  n{number}:p{port}:{leave} -> n{outcome.link}:{enter} {self._arrow(outcome)}"
                    drawn += [] if outcome.link in self.names else [outcome.link]
        yield "}"

    def _outcomes(self, number: int) -> Iterator[_Outcome]:
        node, traffic = self.graph.nodes[number], self.record.traffic[number]
        if isinstance(node, Terminal):
            yield _Outcome(
                f"n{number}", "", traffic[0], number in self.branches, node.points, number, node.next
            )
            return
        for (link, branches), answer in zip(forks(node).items(), self._answers(node), strict=True):
            outcome = _Outcome(
                id=cards.link_id(number, link),
                answer=answer + "*" * (node.question.missing in branches),
                rows=sum(traffic[branch] for branch in branches),
                taken=self.branches.get(number) in branches,
                points=None,
                last=number,
                link=link,
            )
            if (
                link is not None
                and link not in self.names
                and isinstance(after := self.graph.nodes[link], Terminal)
            ):
                outcome = outcome._replace(points=after.points, last=link, link=after.next)
            yield outcome

    def _answers(self, test: Test) -> list[str]:
        if len(forks(test)) == 2:
            return ["yes", "no"]
        return [self._asked(test, branches).removeprefix("is ") for branches in forks(test).values()]

    def _asked(self, test: Test, branches: Sequence[int]) -> str:
        return (
            predicate(self.graph.columns[test.question.column], test.question, branches, "≤") or "is missing"
        )

    def _is_jump(self, outcome: _Outcome) -> bool:
        """Whether a rule's name stands in for an arrow: in a large graph, and on a cycle's way back."""
        if outcome.link not in self.names:
            return False
        return self.is_large or (self.is_cyclic and outcome.link <= outcome.last)

    def _title(self) -> str:
        graph, shares = self.graph, "Percentages are of the" if self.is_large else "Wider arrows carry more"
        notes = [f"* Missing values go here. {shares} training rows."]
        texts = (self._instructions(), notes) if graph.n_tests else ([], [])
        return cards.title(headline(graph, self.record), *texts, self.walk)

    def _instructions(self) -> list[str]:
        graph = self.graph
        whose = f" for {name(graph.classes[1])}" if self.one_score else ""
        walking = f"From each numbered card in turn, follow the arrows and add up the points{whose}."
        if any(link in self.names for node in graph.nodes for link in node.links):
            walking += " No card counts twice."
        if graph.max_votes:
            walking += f" Stop after {count(graph.max_votes, 'vote')}."
        start = f"Start with {vote(graph, graph.base)}. " * any(graph.base)
        return [walking, start + decision(graph)]

    def _card(self, number: int, outcomes: Sequence[_Outcome]) -> str:
        node, lit = self.graph.nodes[number], not self.walk or number in self.branches
        cells = [self._outcome(port, outcome) for port, outcome in enumerate(outcomes)]
        rows = [cells] if self.downward else [[cell] for cell in cells]
        if isinstance(node, Test):
            question = cards.font(self._question(node), cards.INK if lit else cards.PALE)
            rows.insert(0, [cards.cell(question, colspan=len(rows[0]), bgcolor=cards.PAPER)])
        return cards.card(
            rows, self.names.get(number), cards.INK if number in self.graph.roots else cards.LINE, lit
        )

    def _question(self, test: Test) -> str:
        subject, (yes, *others) = name(self.graph.columns[test.question.column].name), forks(test).values()
        if len(others) != 1:
            return f"<b>{cards.text(subject)}</b>"
        asked = f"{self._asked(test, yes)}?"
        gap = " " if len(subject + asked) < cards.WIDTH else "<br/>"
        return f"<b>{cards.text(subject)}</b>{gap}{cards.text(asked)}"

    def _outcome(self, port: int, outcome: _Outcome) -> str:
        lit, points = outcome.taken or not self.walk, outcome.points
        parts = [cards.text(outcome.answer)]
        if self.is_large:
            parts.append(
                cards.font(f"{outcome.rows / self.n_rows:.0%}", cards.GREY if lit else cards.PALE, 9)
            )
        if points is not None:
            parts.append("<br/>" * (sum(map(bool, points)) > 1 and any(parts)) + self._vote(points))
        if outcome.link is not None and self._is_jump(outcome):
            parts.append(f"→ <b>{self.names[outcome.link]}</b>")
        return cards.outcome(
            "  ".join(filter(None, parts)),
            cards.vote_colour(self.graph, points or ()),
            is_lit=lit,
            is_taken=outcome.taken,
            id=outcome.id,
            title=count(outcome.rows, "training row"),
            port=f"p{port}",
        )

    def _vote(self, points: Sequence[int]) -> str:
        if self.one_score or not any(points):
            return f"<b>{_signed(points[-1])}</b>"
        given = sorted(
            (label for label, amount in enumerate(points) if amount), key=lambda label: -points[label]
        )
        parts = [
            f"{cards.text(name(self.graph.classes[label]))} <b>{_signed(points[label])}</b>"
            for label in given
        ]
        lines = [", ".join(parts[start : start + 2]) for start in range(0, len(parts), 2)]
        return "<br/>".join(lines[: cards.LINES] + ["…"] * (len(lines) > cards.LINES))

    def _arrow(self, outcome: _Outcome) -> str:
        followed = outcome.taken and outcome.last != self.last_vote
        return cards.attributes(
            id=cards.link_id(outcome.last, outcome.link),
            penwidth=round(0.7 + 4 * min(outcome.rows / self.n_rows, 1), 2),
            arrowsize=0.55,
            color=cards.arrow_colour(followed, self.walk is not None),
        )


def _signed(points: int) -> str:
    return f"{points:+}".replace("-", "\N{MINUS SIGN}") if points else "0"
