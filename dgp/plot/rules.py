"""A graph as the report's table: the same rules as in the printout, but free to wrap."""

from typing import NamedTuple

from dgp.graph.nodes import Graph
from dgp.graph.rules import instructions, outline, rule_notes


class Row(NamedTuple):
    number: str
    depth: int
    condition: str
    points: str


class Rules(NamedTuple):
    opening: str
    rows: list[Row]
    notes: list[str]


def rules_of(graph: Graph) -> Rules:
    """All that a person needs to work out a prediction."""
    lines, rows = outline(graph), []
    for line in lines:
        outcome = [
            *([] if line.points is None else [graph.vote(line.points)]),
            *[f"go to {line.go_to}"] * bool(line.go_to),
        ]
        rows.append(Row(line.rule.rstrip("."), line.depth, line.condition, "; ".join(outcome)))
    lettered = ["Take a lettered rule only when sent there."] * any(row.number == "A" for row in rows)
    return Rules(" ".join([*instructions(graph, lines), *lettered]), rows, [*rule_notes(graph, lines)])
