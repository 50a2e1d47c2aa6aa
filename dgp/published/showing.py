"""An individual in words and as a picture, under the numbers that its genes use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dgp.data.wording import count, name, predicate
from dgp.evolution.questions import in_words
from dgp.export import markup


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
        return [
            predicate(self.graph.layout.columns[question.column], question, [branch]) or "is missing"
            for branch in range(question.n_branches)
        ]

    def lines(self) -> Iterator[str]:
        yield f"Roots, in order: {' '.join(map(str, self.graph.roots))}"
        if self.rows is not None:
            yield "* marks the nodes that training rows reach."
        for node in self.nodes:
            rows = 0 if self.rows is None else int(self.rows[node])
            links = ", ".join(
                f"{said} → {link}"
                for said, link in zip(self.answers(node), links_of(self.graph, node), strict=True)
            )
            yield (
                f"{'*' if rows else ' '} {node:>{len(str(self.nodes[-1]))}}  {self.title(node)}  {links}"
                + f"  ({count(rows, 'row')})" * bool(rows)
            )

    def dot(self, busiest: int | None, downward: bool) -> str:
        """An arrow to a node that is left out ends in its number."""
        order = (
            np.array(self.nodes)
            if self.rows is None
            else np.argsort(-self.rows, kind="stable")[: np.count_nonzero(self.rows)]
        )
        kept, roots = set(order[:busiest].tolist()), self.graph.roots.tolist()
        notes = [
            "Ovals are tests, with a double line for a root, and boxes are terminals. "
            "Dashed arrows leave terminals."
        ]
        lines = [
            *markup.opening(
                markup.title(f"{count(len(kept), 'node')} of {len(self.nodes):,}", [], notes, None),
                downward,
                0,
            )
        ]
        for node in sorted(kept):
            is_test = node < self.n_tests
            remark = [f"root {roots.index(node) + 1}"] if node in roots else []
            remark += [] if self.rows is None else [count(int(self.rows[node]), "row")]
            small = markup.font(", ".join(remark) or " ", markup.GREY, 9)
            label = f"<b>{node}</b>  {markup.text(self.title(node))}<br/>{small}"
            style = {
                "shape": "ellipse" if is_test else "box",
                "peripheries": 1 + (node in roots),
                "fillcolor": "white" if is_test else markup.PAPER,
            }
            lines.append(
                f"  n{node} "
                + markup.attributes(
                    label, id=f"n{node}", style="filled", margin=0.04, color=markup.GREY, **style
                )
            )
            for branch, (said, link) in enumerate(
                zip(self.answers(node), links_of(self.graph, node), strict=True)
            ):
                target = f"n{link}" if link in kept else f"x{node}_{branch}"
                lines += [f"  {target} {markup.attributes(markup.font(str(link), markup.GREY, 10))}"] * (
                    link not in kept
                )
                words = markup.font(markup.text(said), markup.GREY, 10) if is_test else ""
                arrow = markup.attributes(
                    words,
                    color=markup.LINE,
                    arrowsize=0.6,
                    style="solid" if is_test else "dashed",
                    fontname="Helvetica",
                )
                lines.append(f"  n{node} -> {target} {arrow}")
        return "\n".join([*lines, "}"])
