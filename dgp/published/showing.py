"""An individual in words and as a picture, under the numbers that its genes use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dgp.data.wording import count, name, predicate
from dgp.evolution.questions import in_words
from dgp.export import markup

_KEY = "Ovals are tests, doubled for a root, and boxes are terminals. Dashed arrows leave terminals."
_ARROW: dict[str, Any] = {"color": markup.LINE, "arrowsize": 0.6, "fontname": "Helvetica"}


def links_of(graph: Any, node: int) -> list[int]:
    """The node that follows each branch of a test, or that follows a terminal."""
    if node >= len(graph.attributes):
        return [graph.terminal_connections.item(node - len(graph.attributes))]
    return graph.connections[node, : graph.layout.questions[graph.attributes[node]].n_branches].tolist()


class Shown:
    """`rows` reach each node, and `votes` is each terminal's class; both None without the training rows."""

    rows: Any
    votes: Any

    def __init__(self, graph: Any) -> None:
        self.graph, self.n_tests, scoring = graph, len(graph.attributes), graph.layout.scoring
        self.nodes = range(self.n_tests + len(graph.terminal_connections))
        self.rows, self.votes = scoring.traffic(graph) if scoring else (None, None)

    def title(self, node: int) -> str:
        if node >= self.n_tests:
            vote = self.votes and self.votes[node - self.n_tests]
            return "vote" if vote is None else f"vote {name(vote)}"
        question = self.graph.layout.questions[self.graph.attributes[node]]
        column = self.graph.layout.columns[question.column]
        return f"{in_words(column, question)}?" if question.n_branches == 2 else name(column.name)

    def answers(self, node: int) -> list[str]:
        if node >= self.n_tests:
            return ["then"]
        question = self.graph.layout.questions[self.graph.attributes[node]]
        if question.n_branches == 2:
            return ["no", "yes"]
        column = self.graph.layout.columns[question.column]
        return [predicate(column, question, [at]) or "is missing" for at in range(question.n_branches)]

    def links(self, node: int) -> Iterator[tuple[str, int]]:
        return zip(self.answers(node), links_of(self.graph, node), strict=True)

    def lines(self) -> Iterator[str]:
        yield f"Roots, in order: {' '.join(map(str, self.graph.roots))}"
        if self.rows is not None:
            yield "* marks the nodes that training rows reach."
        for node in self.nodes:
            rows = 0 if self.rows is None else int(self.rows[node])
            links = ", ".join(f"{said} → {link}" for said, link in self.links(node))
            line = f"{node:>{len(str(self.nodes[-1]))}}  {self.title(node)}  {links}"
            yield f"* {line}  ({count(rows, 'row')})" if rows else f"  {line}"

    def dot(self, busiest: int | None, downward: bool) -> str:
        """An arrow to a node that is left out ends in its number."""
        order = np.array(self.nodes)
        if self.rows is not None:
            order = np.argsort(-self.rows, kind="stable")[: np.count_nonzero(self.rows)]
        kept = set(order[:busiest].tolist())
        title = markup.title(f"{count(len(kept), 'node')} of {len(self.nodes):,}", [], [_KEY], None)
        lines = list(markup.opening(title, downward, 0))
        for node in sorted(kept):
            lines.append(f"  n{node} {self._node(node)}")
            for branch, (said, link) in enumerate(self.links(node)):
                target = f"n{link}" if link in kept else f"x{node}_{branch}"
                if link not in kept:
                    lines.append(f"  {target} {markup.attributes(markup.font(str(link), markup.GREY, 10))}")
                words = markup.font(markup.text(said), markup.GREY, 10) if node < self.n_tests else ""
                arrow = markup.attributes(words, style="solid" if words else "dashed", **_ARROW)
                lines.append(f"  n{node} -> {target} {arrow}")
        return "\n".join([*lines, "}"])

    def _node(self, node: int) -> str:
        roots = self.graph.roots.tolist()
        remarks = [f"root {roots.index(node) + 1}"] if node in roots else []
        remarks += [] if self.rows is None else [count(int(self.rows[node]), "row")]
        small = markup.font(", ".join(remarks) or " ", markup.GREY, 9)
        label = f"<b>{node}</b>  {markup.text(self.title(node))}<br/>{small}"
        shape, fill = ("ellipse", "white") if node < self.n_tests else ("box", markup.PAPER)
        look = {"shape": shape, "peripheries": 1 + (node in roots), "fillcolor": fill}
        return markup.attributes(label, id=f"n{node}", style="filled", margin=0.04, color=markup.GREY, **look)
