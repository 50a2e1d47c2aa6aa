"""The graph in Graphviz's DOT language, from which every picture of it is made.

A test is a card: its question, and a cell for each outcome. A terminal with only one way in is drawn
inside that cell, which halves the picture's depth. Ids name nodes (n3) and links (n3-n7, n3-end).
"""

import html
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

from dgp.graph.explain import Explanation
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, forward_order, rule_names
from dgp.graph.record import Record
from dgp.graph.rules import decision, headline
from dgp.graph.wording import count, has_one_score, name, predicate, vote

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#777777")
_INK, _GREY, _LINE, _PALE, _PAPER = "#1B2733", "#5B6773", "#8A95A1", "#B9C0C8", "#EEF1F4"
_WIDTH, _LINES = 30, 8  # of a card's text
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
    return "\n".join(_Drawing(graph, record, walk, downward).lines(grid)) + "\n"


def class_colours(graph: Graph) -> list[str]:
    """A colour for each class. They repeat after eight, but a vote also names its class."""
    return list(islice(cycle(COLOURS), len(graph.classes)))


class _Drawing:
    def __init__(self, graph: Graph, record: Record, walk: Explanation | None, downward: bool) -> None:
        self.graph, self.record, self.walk, self.downward = graph, record, walk, downward
        self.names, self.one_score, self.colours = (
            rule_names(graph),
            has_one_score(graph),
            class_colours(graph),
        )
        self.n_rows = max(1, sum(map(sum, record.confusion)))
        self.branches = dict(graph.walk(walk.row)) if walk else {}
        votes = [number for number in self.branches if isinstance(graph.nodes[number], Terminal)]
        self.last_vote = votes[-1] if len(votes) == graph.max_votes else None
        self.is_large, self.is_cyclic = graph.n_tests > _MANY_TESTS, forward_order(graph) is None

    def lines(self, grid: bool) -> Iterator[str]:
        font: dict[str, Any] = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": _INK, "fontsize": 12}
        layout: dict[str, Any] = {
            "rankdir": "TB" if self.downward else "LR",
            "nodesep": 0.2,
            "ranksep": 0.5,
            "pad": 0.2,
        }
        if grid or self.is_large:
            across = math.isqrt(len(self.names if self.is_large else self.graph.roots)) + 1
            layout |= {"pack": 14, "packmode": f"array_it{across}"}
        leave, enter = "sn" if self.downward else "ew"
        yield "digraph model {"
        yield f"  graph {_attributes(**layout, **font, labelloc='t', labeljust='l', label=self._title())}"
        yield f"  node {_attributes(**font, shape='plain')}"
        cards = list(self.names)
        for number in cards:  # it grows as arrows find more
            outcomes = list(self._outcomes(number))
            yield f"  n{number} {_attributes(id=f'n{number}', label=self._card(number, outcomes))}"
            for port, outcome in enumerate(outcomes):
                if outcome.link is not None and not self._is_jump(outcome):
                    yield f"  n{number}:p{port}:{leave} -> n{outcome.link}:{enter} {self._arrow(outcome)}"
                    cards += [] if outcome.link in self.names else [outcome.link]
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
                id=_link_id(number, link),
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
        graph = self.graph
        rows = [_font(f"<b>{_text(headline(graph, self.record), 90)}</b>", size=17)]
        if graph.n_tests:
            shares = "Percentages are of the" if self.is_large else "Wider arrows carry more"
            rows += [_text(line, 125) for line in self._instructions()]
            rows += [_font(f"* Missing values go here. {shares} training rows.", _GREY, 10)]
        if self.walk:
            totals = vote(graph.classes, graph.score(self.walk.row), self.one_score)
            rows += [f"<b>{_text(f'This row totals {totals}. {self.walk.verdict}', 120)}</b>"]
        return _table(([_cell(row, align="left", balign="left")] for row in [*rows, " "]), cellpadding=1)

    def _instructions(self) -> list[str]:
        graph = self.graph
        whose = f" for {name(graph.classes[1])}" if self.one_score else ""
        walking = f"From each numbered card in turn, follow the arrows and add up the points{whose}."
        if any(link in self.names for node in graph.nodes for link in node.links):
            walking += " No card counts twice."
        if graph.max_votes:
            walking += f" Stop after {count(graph.max_votes, 'vote')}."
        start = f"Start with {vote(graph.classes, graph.base, self.one_score)}. " * any(graph.base)
        return [walking, start + decision(graph)]

    def _card(self, number: int, outcomes: Sequence[_Outcome]) -> str:
        node, lit = self.graph.nodes[number], not self.walk or number in self.branches
        cells = [self._outcome(port, outcome) for port, outcome in enumerate(outcomes)]
        rows = [cells] if self.downward else [[cell] for cell in cells]
        if isinstance(node, Test):
            question = _font(self._question(node), _INK if lit else _PALE)
            rows.insert(0, [_cell(question, colspan=len(rows[0]), bgcolor=_PAPER)])
        if number in self.names:
            shade = _PALE if not lit else _INK if number in self.graph.roots else _LINE
            tag = _font(f"<b>{self.names[number]}</b>", "white")
            rows[0].insert(0, _cell(tag, rowspan=len(rows), bgcolor=shade, color=shade))
        return _table(rows, cellborder=1, cellpadding=4, color=_LINE if lit else _PALE)

    def _question(self, test: Test) -> str:
        subject, (yes, *others) = name(self.graph.columns[test.question.column].name), forks(test).values()
        if len(others) != 1:
            return f"<b>{_text(subject)}</b>"
        asked = f"{self._asked(test, yes)}?"
        return f"<b>{_text(subject)}</b>{' ' if len(subject + asked) < _WIDTH else '<br/>'}{_text(asked)}"

    def _outcome(self, port: int, outcome: _Outcome) -> str:
        lit, points = outcome.taken or not self.walk, outcome.points
        parts = [_text(outcome.answer)]
        if self.is_large:
            parts.append(_font(f"{outcome.rows / self.n_rows:.0%}", _GREY if lit else _PALE, 9))
        if points is not None:
            parts.append("<br/>" * (sum(map(bool, points)) > 1 and any(parts)) + self._vote(points))
        if outcome.link is not None and self._is_jump(outcome):
            parts.append(f"→ <b>{self.names[outcome.link]}</b>")
        text = "  ".join(filter(None, parts))
        fill = _tint(self.colours[points.index(max(points))]) if points and any(points) and lit else "white"
        return _cell(
            _font(text, _INK if lit else _PALE),
            id=outcome.id,
            title=count(outcome.rows, "training row"),  # Graphviz gives a cell its id only with a tooltip
            port=f"p{port}",
            bgcolor=fill,
            **({"border": 2, "color": _INK} if outcome.taken else {}),
        )

    def _vote(self, points: Sequence[int]) -> str:
        if self.one_score or not any(points):
            return f"<b>{_signed(points[-1])}</b>"
        given = sorted(
            (label for label, amount in enumerate(points) if amount), key=lambda label: -points[label]
        )
        parts = [
            f"{_text(name(self.graph.classes[label]))} <b>{_signed(points[label])}</b>" for label in given
        ]
        lines = [", ".join(parts[start : start + 2]) for start in range(0, len(parts), 2)]
        return "<br/>".join(lines[:_LINES] + ["…"] * (len(lines) > _LINES))

    def _arrow(self, outcome: _Outcome) -> str:
        followed = outcome.taken and outcome.last != self.last_vote
        return _attributes(
            id=_link_id(outcome.last, outcome.link),
            penwidth=round(0.7 + 4 * min(outcome.rows / self.n_rows, 1), 2),
            arrowsize=0.55,
            color=_INK if followed else "#D5DAE0" if self.walk else _LINE,
        )


def _link_id(source: int, target: int | None) -> str:
    return f"n{source}-{'end' if target is None else f'n{target}'}"


def _signed(points: int) -> str:
    return f"{points:+}".replace("-", "\N{MINUS SIGN}") if points else "0"


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - part) * 3 // 10 for part in bytes.fromhex(colour[1:])).hex()


def _text(text: str, width: int = _WIDTH) -> str:
    """Wrapped, and escaped for an HTML-like label, in which Graphviz still expands backslash sequences."""
    width = max([width, *(len(word) for word in text.split() if len(word) <= 2 * _WIDTH)])
    lines = textwrap.wrap(text, width, max_lines=_LINES, placeholder=" …", break_on_hyphens=False)
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)


def _font(markup: str, colour: str = _INK, size: int = 12) -> str:
    return f'<font color="{colour}" point-size="{size}">{markup}</font>'


def _cell(markup: str, **style: Any) -> str:
    return f"<td{_pairs(style)}>{markup}</td>"


def _table(rows: Iterable[Iterable[str]], **style: Any) -> str:
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return f'<table border="0" cellspacing="0"{_pairs(style)}>{body}</table>'


def _attributes(label: str = "", **style: Any) -> str:
    return f"[{_pairs(style).lstrip()}{f' label=<{label}>' if label else ''}]"


def _pairs(style: dict[str, Any]) -> str:
    """No value here holds the user's text."""
    return "".join(f' {key}="{value}"' for key, value in style.items())
