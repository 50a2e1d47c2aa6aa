"""The graph in Graphviz's DOT language, from which every picture of it is made."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

from dgp.graph.explain import Explanation
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.record import Record
from dgp.graph.rules import decision, headline, rule_names
from dgp.graph.wording import count, forks, has_one_score, name, predicate, vote

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#777777")
_INK, _LINE, _PALE = "#1B2733", "#7D8996", "#D5DAE0"
_WIDTH, _LINES = 26, 8  # of a box's text
_LARGE = 100  # nodes, beyond which a rough layout has to do


def to_dot(
    graph: Graph, record: Record, walk: Explanation | None = None, direction: str = "LR", across: int = 1
) -> str:
    """The DOT text. Parts that no link joins stand in `across` columns; all but a row's `walk` is pale."""
    return "\n".join(_Drawing(graph, record, walk).lines(direction, across)) + "\n"


def class_colours(graph: Graph) -> list[str]:
    """A colour for each class. They repeat after eight, but a vote also names its class."""
    return list(islice(cycle(COLOURS), len(graph.classes)))


class _Drawing:
    def __init__(self, graph: Graph, record: Record, walk: Explanation | None) -> None:
        self.graph, self.record, self.walk = graph, record, walk
        self.names, self.one_score = rule_names(graph), has_one_score(graph)
        self.colours = class_colours(graph)
        self.n_rows = max(1, sum(map(sum, record.confusion)))
        # For each node of the walk, where it led.
        self.passed = {n: graph.nodes[n].links[branch] for n, branch in graph.walk(walk.row)} if walk else {}
        if sum(isinstance(graph.nodes[number], Terminal) for number in self.passed) == graph.max_votes:
            self.passed[next(reversed(self.passed))] = None

    def lines(self, direction: str, across: int) -> Iterator[str]:
        rough = {"nslimit": 1, "nslimit1": 1, "mclimit": 0.1} if len(self.graph.nodes) > _LARGE else {}
        font = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": _INK}
        layout = {"rankdir": direction, "nodesep": 0.14, "ranksep": 0.16, "pad": 0.2, **rough}
        packing = {"pack": 18, "packmode": f"array_ilt{across}"}
        yield "digraph model {"
        yield f"  graph {_attributes(**layout, **packing, **font, labelloc='t', labeljust='l', label=self._title())}"
        yield f"  node {_attributes(**font, fontsize=13, shape='box', margin='0.1,0.05', width=0.5, height=0.3)}"
        yield f"  edge {_attributes(**font, fontsize=11)}"
        for number in [*self.names, *(n for n in range(len(self.graph.nodes)) if n not in self.names)]:
            yield f"  n{number} {self._node(number)}"
        for number, node in enumerate(self.graph.nodes):
            for link, branches in (forks(node) if isinstance(node, Test) else {node.next: [0]}).items():
                if link is not None:
                    yield f"  n{number} -> n{link} {self._edge(number, link, branches)}"
        yield "}"

    def _title(self) -> str:
        graph = self.graph
        rows = [f'<font point-size="17"><b>{_text(headline(graph, self.record), 90)}</b></font>']
        if graph.n_tests:
            whose = f" for {name(graph.classes[1])}" if self.one_score else ""
            start = f", from {vote(graph.classes, graph.base, self.one_score)}" * any(graph.base)
            cap = f" Stop after {count(graph.max_votes, 'vote')}." if graph.max_votes else ""
            notes = [
                f"Follow the arrows from each numbered box and add up the points{whose}{start}.{cap}",
                decision(graph),
            ]
            key = (
                "A missing value answers no unless marked. "
                + "A lettered box is shared and counts once. " * (len(self.names) > len(set(graph.roots)))
            )
            rows += [_text(note, 110) for note in notes]
            rows += [
                f'<font color="#5B6773">{_text(key + "Wider arrows carry more training rows.", 130)}</font>'
            ]
        if self.walk:
            totals = vote(graph.classes, graph.score(self.walk.row), self.one_score)
            rows += [f"<b>{_text(f'This row totals {totals}. {self.walk.verdict}', 100)}</b>"]
        cells = "".join(f'<tr><td align="left" balign="left">{row}</td></tr>' for row in rows)
        return f'<<font point-size="12"><table border="0" cellpadding="1">{cells}<tr><td> </td></tr></table></font>>'

    def _node(self, number: int) -> str:
        node, lit = self.graph.nodes[number], not self.walk or number in self.passed
        if isinstance(node, Test):
            text, fill, line = self._question(node), "#F3F5F7", _INK if number in self.graph.roots else _LINE
        else:
            text, line = self._vote(node, lit)
            fill = _tint(line)
        if number in self.names:
            shade = _PALE if not lit else _INK if number in self.graph.roots else "#5B6773"
            tag = f'<td bgcolor="{shade}" width="18"><font color="white"><b>{self.names[number]}</b></font></td>'
            text = f'<table border="0" cellspacing="0" cellpadding="2"><tr>{tag}<td width="3"></td><td>{text}</td></tr></table>'
        return _attributes(
            id=f"n{number}",
            label=f"<{text}>",
            style="filled" if isinstance(node, Test) else "filled,rounded",
            **(
                {"color": line, "fillcolor": fill}
                if lit
                else {"color": _PALE, "fillcolor": "white", "fontcolor": "#A9B1BA"}
            ),
            penwidth=2.2 if number in self.passed else 1,
        )

    def _question(self, test: Test) -> str:
        column = self.graph.columns[test.question.column]
        subject = f"<b>{_text(name(column.name))}</b>"
        if (yes := self._yes(test)) is None:
            return subject
        asked = predicate(column, test.question, yes, "≤") or "is missing"
        return subject + (" " if len(name(column.name) + asked) < _WIDTH else "<br/>") + _text(f"{asked}?")

    def _yes(self, test: Test) -> list[int] | None:
        """The branches that answer yes, where a test has two outcomes. If just one leads anywhere, that one."""
        outcomes = forks(test)
        if len(outcomes) != 2:
            return None
        outcomes.pop(None, None)
        return next(iter(outcomes.values()))

    def _vote(self, terminal: Terminal, lit: bool) -> tuple[str, str]:
        """A terminal's text, and the colour of the class that it helps most."""
        points, labels = terminal.points, self.graph.classes
        if not any(points):
            return "0", _LINE
        colour = self.colours[points.index(max(points))]
        if self.one_score:
            return f"<b>{_signed(points[1])}</b>", colour
        given = sorted(
            (label for label, amount in enumerate(points) if amount), key=lambda label: -points[label]
        )
        lines = [f"{_text(name(labels[label]))} <b>{_signed(points[label])}</b>" for label in given]
        more = [f"and {len(lines) - _LINES} more"] * (len(lines) > _LINES)
        return "<br/>".join(lines[:_LINES] + more), colour if max(points) > 0 else _LINE

    def _edge(self, source: int, target: int, branches: Sequence[int]) -> str:
        node, text = self.graph.nodes[source], ""
        if isinstance(node, Test):
            column, yes = self.graph.columns[node.question.column], self._yes(node)
            values = predicate(column, node.question, branches, "≤")
            text = values.removeprefix("is ") if yes is None else "yes" if branches == yes else "no"
            if not values and yes is None:
                text = "missing"
            elif values and text != "no" and node.question.missing in branches:
                text += " or missing"
        share = sum(self.record.traffic[source][branch] for branch in branches) / self.n_rows
        lit = self.passed.get(source) == target
        return _attributes(
            id=f"n{source}-n{target}",
            **({"label": f"< {_text(text, 10 if text == 'yes or missing' else _WIDTH)} >"} if text else {}),
            penwidth=round(0.7 + 4.3 * min(share, 1), 2),
            arrowsize=0.6,
            color=_INK if lit else _PALE if self.walk else _LINE,
            **({"fontcolor": "#A9B1BA"} if self.walk and not lit else {}),
        )


def _signed(points: int) -> str:
    return f"{points:+}".replace("-", "\N{MINUS SIGN}")


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - part) * 3 // 10 for part in bytes.fromhex(colour[1:])).hex()


def _text(text: str, width: int = _WIDTH) -> str:
    """Wrapped, and escaped for an HTML-like label, in which Graphviz still expands backslash sequences."""
    lines = textwrap.wrap(text, width, max_lines=_LINES, placeholder=" …", break_on_hyphens=False)
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)


def _attributes(**values: Any) -> str:
    """Labels come as HTML between angle brackets; no other value holds the user's text."""
    pairs = (f"{key}={value}" if key == "label" else f'{key}="{value}"' for key, value in values.items())
    return f"[{', '.join(pairs)}]"
