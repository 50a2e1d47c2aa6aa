"""From a structure to the page that is printed, in the order in which it is read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dgp.compact.objective import Fit, Objective
from dgp.compact.pointing import Draft, with_points
from dgp.compact.structure import Clause, Structure
from dgp.data.training import Training
from dgp.graph.nodes import Graph, Line


def freeze(objective: Objective, structure: Structure, training: Training, blank: Graph) -> Graph:
    """The page of a structure. `blank` has the columns and classes."""
    fit = objective.fit(structure)
    order, lines = list(_reading_order(fit, objective.candidates.column)), []
    for own in order:
        question, steps = objective.candidates.question(own.question)
        marks = tuple(int(label in fit.structure[own]) for label in range(len(blank.classes)))
        lines.append(Line(question, steps, marks, tuple(sorted(map(order.index, own.after))), own.negated))
    draft = Draft(lines, list(map(objective.steps, order)), list(range(len(order))))
    return with_points(blank, draft, objective.loss, training.labels, training.weights)[0]


def _reading_order(fit: Fit, column_of: np.ndarray) -> Iterator[Clause]:
    """The weightiest first. Nested lines follow their parent, and a column's other lines follow those."""
    features, sizes = fit.votes.features[1:].astype(float), fit.votes.sizes / fit.votes.sizes.sum()
    spreads = np.abs(features - (features @ sizes)[:, None]) @ sizes * np.ptp(fit.votes.values[1:], axis=1)
    weight = dict(zip(fit.structure, spreads.round(3).tolist(), strict=True))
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
