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


def count_steps(lines: Sequence[Line], values: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each line, how many times each encoded row counts its points."""
    counted: list[np.ndarray] = []
    for line in lines:
        steps = line.question.outcomes(values[line.question.column], line.steps)
        counted.append(steps * _is_asked(line, counted) if line.after else steps)
    return counted


def _is_asked(line: Line, counted: Sequence[np.ndarray]) -> np.ndarray:
    applies = counted[line.after[0]] | counted[line.after[-1]]
    return applies == 0 if line.negated else applies != 0


def answer(lines: Sequence[Line], values: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each line, the branch of each encoded row (-1 where it is not asked) and its steps."""
    counted, answers = count_steps(lines, values), []
    for line, steps in zip(lines, counted, strict=True):
        branches = line.question.branches(values[line.question.column])
        branches = np.where(_is_asked(line, counted), branches, -1) if line.after else branches
        answers.append((branches, steps.astype(np.intp)))
    return answers


def add_up(graph: Graph, values: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """A page's points for encoded rows, as (classes, rows)."""
    scores = np.repeat(np.array(graph.base, np.int32)[:, None], n_rows, axis=1)
    for line, steps in zip(graph.lines or (), count_steps(graph.lines or (), values), strict=True):
        for own, amount in zip(scores, line.points, strict=True):
            if amount:
                own += steps * np.int32(amount)
    return scores


def direction(line: Line, column: Column) -> int:
    """1 if a line counts more steps as its column rises, -1 if fewer, and 0 if its values have no order."""
    if column.kind != "category":
        steps = line.steps[: line.question.otherwise + 1]
    elif column.ordered:
        steps = tuple(line.steps[line.question.branch(level)] for level in range(len(column.categories)))
    else:
        return 0
    return int(np.sign(steps[-1] - steps[0]))
