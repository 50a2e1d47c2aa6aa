"""From a structure to the page that is printed: its order, its points and its calibration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dgp.compact.objective import Fit, Objective
from dgp.compact.rounding import fit_starts, whole_points
from dgp.compact.structure import Clause, Structure, parents, without
from dgp.data.training import Training
from dgp.graph.lines import with_lines
from dgp.graph.nodes import Graph, Line


def freeze(objective: Objective, structure: Structure, training: Training, blank: Graph) -> Graph:
    """The page of a structure, less any line that changes nothing. `blank` has the columns and classes."""
    fit, ignorance = objective.fit(structure), objective.fit({}).cost
    while True:
        needed = np.array([own not in parents(fit.structure) for own in fit.structure], bool)
        points, unit = whole_points(fit.votes, needed, ignorance)
        if not (idle := needed & ~points.any(axis=1)).any():
            break
        fit = objective.fit(without(fit.structure, list(fit.structure)[idle.argmax()]), fit)

    scale = float(f"{unit:.3g}")
    cells = fit.votes.cells[: len(training.labels)]  # the real rows come first
    totals = points.T @ fit.votes.features[1:].astype(float)
    used, cells = np.unique(cells, return_inverse=True)
    wanted = np.bincount(training.labels, training.weights, len(training.classes))
    starts = fit_starts(
        scale * totals[:, used], np.bincount(cells, training.weights), wanted, fit.votes.values[0]
    )
    # Of two classes the second starts from nothing, and the first holds the total to beat.
    starts = (starts - (starts[1] if len(starts) == 2 else starts.min())) / scale
    base, thousandths = np.divmod((1000 * starts).round().astype(int), 1000)

    order = list(_reading_order(fit, points, objective.candidates.column))
    points_of = dict(zip(fit.structure, map(tuple, points.tolist()), strict=True))
    read = sorted({int(objective.candidates.column[own.question]) for own in order})
    lines = []
    for own in order:
        question, steps = objective.candidates.question(own.question)
        after = tuple(sorted(map(order.index, own.after)))
        lines.append(
            Line(
                replace(question, column=read.index(question.column)),
                steps,
                points_of[own],
                after,
                own.negated,
            )
        )
    graph = replace(
        blank,
        columns=tuple(blank.columns[place] for place in read),
        base=tuple(base.tolist()),
        fractions=tuple((thousandths / 1000).tolist()),
        scale=scale,
    )
    return with_lines(graph, lines)


def _reading_order(fit: Fit, points: np.ndarray, column_of: np.ndarray) -> Iterator[Clause]:
    """The weightiest first. Nested lines follow their parent, and a column's other lines follow those."""
    features, sizes = fit.votes.features[1:].astype(float), fit.votes.sizes / fit.votes.sizes.sum()
    spreads = np.abs(features - (features @ sizes)[:, None]) @ sizes * np.ptp(points, axis=1)
    weight = dict(zip(fit.structure, spreads.round(6).tolist(), strict=True))
    for own in reversed(fit.structure):
        for parent in own.after:
            weight[parent] += weight[own]
    waiting, done = sorted(weight, key=lambda own: -weight[own]), set[Clause]()

    def block(own: Clause) -> Iterator[Clause]:
        waiting.remove(own)
        done.add(own)
        yield own
        for child in [child for child in waiting if child.after == (own,) and not child.negated]:
            yield from block(child)

    column = None
    while waiting:
        ready = [own for own in waiting if done.issuperset(own.after)]
        head = min(ready, key=lambda own: (not own.after, column_of[own.question] != column))
        column = column if head.after else column_of[head.question]
        yield from block(head)
