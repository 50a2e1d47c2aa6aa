"""The structure that comes nearest to a page that was found on other rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dgp.compact.genome import CompactGraph, decode
from dgp.compact.objective import FORBIDDEN, Objective
from dgp.compact.structure import Clause, Structure, clause
from dgp.data.columns import Column
from dgp.graph.nodes import Line
from dgp.model import Model


def translate(source: Any, objective: Objective) -> Structure:
    """Each line asks the nearest allowed question on its column. One that has none is left out."""
    if isinstance(source, Model) and source.graph.lines is not None:
        lines, columns, classes = source.graph.lines, source.graph.columns, source.graph.classes
    elif isinstance(source, CompactGraph):
        lines, columns, classes = _lines(source)
    else:
        raise ValueError("Only a page of lines can seed a compact toolbox.")
    summary = objective.candidates.summary
    if columns and not {column.name for column in columns} & {column.name for column in summary.columns}:
        raise ValueError("The seed reads none of this table's columns.")
    clauses: dict[int, Clause] = {}
    structure: Structure = {}
    for place, line in enumerate(lines):
        question = _nearest(line, columns[line.question.column], objective)
        if question is None or not clauses.keys() >= set(line.after):
            continue
        own = clause(question, tuple(clauses[earlier] for earlier in line.after), line.negated)
        named = [label for label, points in zip(classes, line.points, strict=True) if points]
        voted = tuple(at for at, label in enumerate(summary.classes.tolist()) if label in named)
        voted = (1,) if len(summary.classes) == 2 else voted[: objective.max_votes]
        if objective.line_price(own, voted) < FORBIDDEN:
            structure[own] = voted
            clauses |= {place: own} if objective.candidates.is_yes_no(question) else {}
    return dict(sorted(structure.items()))


def _lines(graph: Any) -> tuple[tuple[Line, ...], tuple[Column, ...], tuple[Any, ...]]:
    """An individual as a page whose points only tell which classes a line counts for."""
    candidates, structure = graph.layout.questions, decode(graph.genes, graph.layout, None)
    order, classes = list(structure), tuple(candidates.summary.classes.tolist())
    lines = []
    for own, voted in structure.items():
        question, steps = candidates.question(own.question)
        points = tuple(int(label in voted) for label in range(len(classes)))
        lines.append(Line(question, steps, points, tuple(map(order.index, own.after)), own.negated))
    return tuple(lines), graph.layout.columns, classes


def _nearest(line: Line, column: Column, objective: Objective) -> int | None:
    """The candidate whose steps differ least from the line's over the rows; of equals, the cheapest."""
    candidates, summary = objective.candidates, objective.candidates.summary
    keys: Sequence[Any] = [(own.name, own.kind) for own in summary.columns]
    if (column.name, column.kind) not in keys:
        return None
    place = keys.index((column.name, column.kind))
    values = summary.code_values[place]
    wanted = line.question.outcomes(column.recode(summary.columns[place], values), line.steps).astype(int)
    numbers = np.flatnonzero((candidates.column == place) & (objective.question_prices < FORBIDDEN))
    alike = numbers[candidates.table.n_steps[numbers] == max(line.steps)]

    def distance(number: int) -> tuple[float, float]:
        differences = np.abs(candidates.steps_by_code(number) - wanted)
        return differences @ summary.code_weights[place], objective.question_prices[number]

    return min((alike if len(alike) else numbers).tolist(), key=distance, default=None)
