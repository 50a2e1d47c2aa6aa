"""A graph that is walked, in Graphviz's DOT language.

A test is a card: its question, and a cell for each outcome. A terminal with only one way in is drawn
inside that cell, which halves the picture's depth. Ids name nodes (n3) and links (n3-n7, n3-end).
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dgp.data.wording import count, name, predicate
from dgp.export import markup
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, forward_order, rule_names
from dgp.text.explanation import Explanation
from dgp.text.printout import headline
from dgp.validation.record import Record

_MANY_TESTS = 40  # beyond this, arrows between rules are a tangle, and the rules' names stand in for them


class _Outcome(NamedTuple):
    id: str
    answer: str
    rows: int
    taken: bool
    points: tuple[int, ...] | None
    last: int  # the test, or the terminal in this cell
    link: int | None  # the card that follows it


class GraphDrawing:
    def __init__(self, graph: Graph, record: Record, walk: Explanation | None, downward: bool) -> None:
        self.graph, self.record, self.walk, self.downward = graph, record, walk, downward
        self.names, self.one_score = rule_names(graph), graph.has_one_total
        self.n_rows = max(1, record.n_rows)
        self.branches = dict(graph.walk(walk.row)) if walk else {}
        votes = [number for number in self.branches if isinstance(graph.nodes[number], Terminal)]
        self.last_vote = votes[-1] if len(votes) == graph.max_votes else None
        self.is_large = graph.n_tests + graph.n_idle_tests > _MANY_TESTS
        self.is_cyclic = forward_order(graph) is None

    def lines(self, grid: bool) -> Iterator[str]:
        n_parts = len(self.names) if self.is_large else len(self.graph.roots) * grid
        leave, enter = "sn" if self.downward else "ew"
        yield from markup.opening(self._title(), self.downward, n_parts and math.isqrt(n_parts) + 1)
        drawn = list(self.names)
        for number in drawn:  # it grows as arrows find more
            outcomes = list(self._outcomes(number))
            yield f"  n{number} {markup.attributes(id=f'n{number}', label=self._card(number, outcomes))}"
            for port, outcome in enumerate(outcomes):
                if outcome.link is not None and not self._is_jump(outcome):
                    yield f"  n{number}:p{port}:{leave} -> n{outcome.link}:{enter} {self._arrow(outcome)}"
                    drawn += [] if outcome.link in self.names else [outcome.link]
        yield "}"

    def _outcomes(self, number: int) -> Iterator[_Outcome]:
        node, traffic = self.graph.nodes[number], self.graph.traffic[number]
        if isinstance(node, Terminal):
            is_taken = number in self.branches
            yield _Outcome(f"n{number}", "", traffic[0], is_taken, node.points, number, node.next)
            return
        for (link, branches), answer in zip(forks(node).items(), self._answers(node), strict=True):
            answer += "*" * (node.question.missing in branches)
            rows = sum(traffic[branch] for branch in branches)
            is_taken = self.branches.get(number) in branches
            outcome = _Outcome(markup.link_id(number, link), answer, rows, is_taken, None, number, link)
            after = None if link is None or link in self.names else self.graph.nodes[link]
            if link is not None and isinstance(after, Terminal):
                outcome = outcome._replace(points=after.points, last=link, link=after.next)
            yield outcome

    def _answers(self, test: Test) -> list[str]:
        if len(forks(test)) == 2:
            return ["yes", "no"]
        return [self._asked(test, branches).removeprefix("is ") for branches in forks(test).values()]

    def _asked(self, test: Test, branches: Sequence[int]) -> str:
        column = self.graph.columns[test.question.column]
        return predicate(column, test.question, branches, "≤") or "is missing"

    def _is_jump(self, outcome: _Outcome) -> bool:
        """Whether a rule's name stands in for an arrow: in a large graph, and on a cycle's way back."""
        if outcome.link not in self.names:
            return False
        return self.is_large or (self.is_cyclic and outcome.link <= outcome.last)

    def _title(self) -> str:
        graph, shares = self.graph, "Percentages are of the" if self.is_large else "Wider arrows carry more"
        notes = [f"* Missing values go here. {shares} training rows."]
        texts = (self._instructions(), notes) if graph.n_tests else ([], [])
        return markup.title(headline(graph, self.record), *texts, self.walk)

    def _instructions(self) -> list[str]:
        graph = self.graph
        whose = f" for {name(graph.target.labels[1])}" if self.one_score else ""
        walking = f"From each numbered card in turn, follow the arrows and add up the points{whose}."
        if any(link in self.names for node in graph.nodes for link in node.links):
            walking += " No card counts twice."
        if graph.max_votes:
            walking += f" Stop after {count(graph.max_votes, 'vote')}."
        start = f"Start with {graph.vote(graph.start)}. " * any(graph.start)
        return [walking, start + graph.rule()]

    def _card(self, number: int, outcomes: Sequence[_Outcome]) -> str:
        node, lit = self.graph.nodes[number], not self.walk or number in self.branches
        cells = [self._outcome(port, outcome) for port, outcome in enumerate(outcomes)]
        rows = [cells] if self.downward else [[cell] for cell in cells]
        if isinstance(node, Test):
            question = markup.font(self._question(node), markup.INK if lit else markup.PALE)
            rows.insert(0, [markup.cell(question, colspan=len(rows[0]), bgcolor=markup.PAPER)])
        shade = markup.INK if number in self.graph.roots else markup.LINE
        return markup.card(rows, self.names.get(number), shade, lit)

    def _question(self, test: Test) -> str:
        subject, (yes, *others) = name(self.graph.columns[test.question.column].name), forks(test).values()
        if len(others) != 1:
            return f"<b>{markup.text(subject)}</b>"
        asked = f"{self._asked(test, yes)}?"
        gap = " " if len(subject + asked) < markup.WIDTH else "<br/>"
        return f"<b>{markup.text(subject)}</b>{gap}{markup.text(asked)}"

    def _outcome(self, port: int, outcome: _Outcome) -> str:
        lit, points = outcome.taken or not self.walk, outcome.points
        parts = [markup.text(outcome.answer)]
        if self.is_large:
            share = outcome.rows / self.n_rows
            parts.append(markup.font(f"{share:.0%}", markup.GREY if lit else markup.PALE, 9))
        if points is not None:
            is_below = sum(map(bool, points)) > 1 and any(parts)
            parts.append("<br/>" * is_below + markup.votes(self.graph, points))
        if outcome.link is not None and self._is_jump(outcome):
            parts.append(f"→ <b>{self.names[outcome.link]}</b>")
        label, colour = "  ".join(filter(None, parts)), markup.vote_colour(self.graph, points or ())
        title = count(outcome.rows, "training row")
        return markup.outcome(label, colour, lit, outcome.taken, id=outcome.id, title=title, port=f"p{port}")

    def _arrow(self, outcome: _Outcome) -> str:
        followed = outcome.taken and outcome.last != self.last_vote
        return markup.attributes(
            id=markup.link_id(outcome.last, outcome.link),
            penwidth=round(0.7 + 4 * min(outcome.rows / self.n_rows, 1), 2),
            arrowsize=0.55,
            color=markup.arrow_colour(followed, self.walk is not None),
        )
