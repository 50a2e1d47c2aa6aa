"""A page's lines: the nodes that they stand for, and the rows that they apply to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dgp.data.columns import Column
from dgp.graph.nodes import Graph, Line, Node, Terminal, Test

MAX_DEPTH = 6  # questions on the way to a line, its own included


def with_lines(graph: Graph, lines: Sequence[Line]) -> Graph:
    """The graph as this page. Each line is a root, which asks again what leads to that line."""
    nodes: list[Node] = []

    def add(node: Node) -> int:
        nodes.append(node)
        return len(nodes) - 1

    def ask(line: Line, outcomes: Sequence[int | None]) -> int:
        """The first of new nodes that send a row to the outcome for its number of steps."""
        own = add(Test(line.question, tuple(outcomes[steps] for steps in line.steps)))
        if not line.after:
            return own
        met, entry = (outcomes[0], own) if line.negated else (own, outcomes[0])
        for earlier in reversed(line.after):
            own = entry = ask(lines[earlier], [entry, *[met] * max(lines[earlier].steps)])
        return own

    roots = []
    for line in lines:
        votes = [tuple(steps * amount for amount in line.points) for steps in range(1, max(line.steps) + 1)]
        roots.append(ask(line, [None, *(add(Terminal(points)) for points in votes)]))
    return replace(graph, lines=tuple(lines), nodes=tuple(nodes), roots=tuple(roots))


def landmarks(graph: Graph) -> list[list[int]]:
    """For each line, the node that asks its own question, and then the terminal of each number of steps."""
    found, terminals = [], []
    for number, node in enumerate(graph.nodes):
        if isinstance(node, Terminal):
            terminals.append(number)
        elif terminals:
            found.append([number, *terminals])
            terminals = []
    return found


def depths(afters: Sequence[Sequence[int]]) -> list[int]:
    """From the lines that each lies under, the most questions on a way to it, its own included."""
    found: list[int] = []
    for after in afters:
        found.append(1 + max((found[earlier] for earlier in after), default=0))
    return found


def answer(lines: Sequence[Line], values: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each line, the branch of each encoded row (-1 where it is not asked) and its steps."""
    answers: list[tuple[np.ndarray, np.ndarray]] = []
    for line in lines:
        branches = line.question.branches(values[line.question.column])
        if line.after:
            is_met = np.any([answers[earlier][1] for earlier in line.after], axis=0)
            branches[is_met == line.negated] = -1
        answers.append((branches, np.array([*line.steps, 0])[branches]))
    return answers


def direction(line: Line, column: Column) -> int:
    """1 if a line counts more steps as its column rises, -1 if fewer, and 0 if its values have no order."""
    if column.kind != "category":
        steps = line.steps[: line.question.otherwise + 1]
    elif column.ordered:
        steps = tuple(line.steps[line.question.branch(level)] for level in range(len(column.categories)))
    else:
        return 0
    return int(np.sign(steps[-1] - steps[0]))
