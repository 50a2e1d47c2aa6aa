"""Giving a page's lines their whole points, and the page its start."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.compact.loss import LogLoss, Votes
from dgp.compact.monotony import opposition
from dgp.compact.rounding import fit_starts, whole_points
from dgp.graph.lines import direction, with_lines
from dgp.graph.nodes import Graph, Line


class Draft(NamedTuple):
    """Lines whose points only mark the classes that they count for, with the steps of the loss's rows."""

    lines: list[Line]
    steps: list[np.ndarray]
    origins: list[int]  # the lines' places before any was left out

    def without(self, dropped: Collection[int]) -> Draft:
        """Less these lines and those that lie under them."""
        kept: list[int] = []
        for place, line in enumerate(self.lines):
            kept += [place] if place not in dropped and set(line.after) <= set(kept) else []
        lines = [replace(self.lines[at], after=tuple(map(kept.index, self.lines[at].after))) for at in kept]
        return Draft(lines, [self.steps[at] for at in kept], [self.origins[at] for at in kept])


def with_points(
    blank: Graph, draft: Draft, loss: LogLoss, labels: np.ndarray, weights: np.ndarray
) -> tuple[Graph, list[int]]:
    """The page, and the origins of its lines. Any that changes nothing or breaks a bound is left out.

    `blank` has the columns, classes, constraints and scaling. The loss's first rows are the real ones, which
    have these `labels` and `weights`; the page's mean probabilities are true to them.
    """
    ignorance, unit = _fit(Draft([], [], []), loss).loss, blank.scaling.unit if blank.scaling else None
    while True:
        votes, signs = _fit(draft, loss), _bounds(blank, draft.lines)
        named = {earlier for line in draft.lines for earlier in line.after}
        needed = np.array([place not in named for place in range(len(draft.lines))], bool)
        useless = [place for place, _ in _opposed(draft.lines, votes.values[1:], signs)]
        if not useless:
            points, scale = whole_points(votes, needed, ignorance, unit)
            _keep_required(blank, draft.lines, votes.values[1:], points, needed)
            while opposed := _opposed(draft.lines, points, signs):  # rounding has broken a bound
                points[opposed[0][0], 1] += signs[opposed[0][0]]
            useless = np.flatnonzero(needed & ~points.any(axis=1)).tolist()
        if not useless:
            break
        draft = draft.without(useless[:1])

    scale = unit or float(f"{scale:.3g}")
    used, cells = np.unique(votes.cells[: len(labels)], return_inverse=True)
    odds = scale * points.T @ votes.features[1:, used].astype(float)
    wanted = np.bincount(labels, weights, len(blank.classes))
    starts = fit_starts(odds, np.bincount(cells, weights), wanted, votes.values[0]) / scale
    if len(starts) == 2:
        points, starts = _one_total(blank, points, starts)
    else:
        starts -= starts.min()
    base, thousandths = np.divmod((1000 * starts).round().astype(int), 1000)

    read = sorted({line.question.column for line in draft.lines})
    lines = [
        replace(
            line, question=replace(line.question, column=read.index(line.question.column)), points=tuple(own)
        )
        for line, own in zip(draft.lines, points.tolist(), strict=True)
    ]
    graph = replace(
        blank,
        columns=tuple(blank.columns[place] for place in read),
        base=tuple(base.tolist()),
        fractions=tuple((thousandths / 1000).tolist()),
        scale=scale,
    )
    return with_lines(graph, lines), draft.origins


def _fit(draft: Draft, loss: LogLoss) -> Votes:
    voted = [
        tuple(np.flatnonzero(line.points).tolist()) if loss.n_classes > 2 else (1,) for line in draft.lines
    ]
    return loss.fit(np.array(draft.steps, np.uint8).reshape(-1, loss.n_rows), voted)


def _bounds(blank: Graph, lines: Sequence[Line]) -> list[int]:
    """The sign that each line must push the second class with; 0 where it is free."""
    columns, wanted = [blank.columns[line.question.column] for line in lines], dict(blank.steering.monotonic)
    return [
        wanted.get(column.name, 0) * direction(line, column)
        for line, column in zip(lines, columns, strict=True)
    ]


def _opposed(lines: Sequence[Line], votes: np.ndarray, signs: list[int]) -> list[tuple[int, float]]:
    swings = [max(line.steps) * own[-1] for line, own in zip(lines, votes.tolist(), strict=True)]
    return list(opposition(range(len(lines)), lines, swings, signs))


def _keep_required(
    blank: Graph, lines: Sequence[Line], exact: np.ndarray, points: np.ndarray, needed: np.ndarray
) -> None:
    """A required column that would get no points gets one."""
    names = np.array([blank.columns[line.question.column].name for line in lines], object)
    for name in blank.steering.require:
        if (own := names == name).any() and needed[own].all() and not points[own].any():
            place, label = np.unravel_index(np.abs(exact * own[:, None]).argmax(), exact.shape)
            points[place, label] = np.sign(exact[place, label])


def _one_total(blank: Graph, points: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of two classes, one gets all points. The other's start is the total at even odds."""
    counted = blank.counted
    lead = starts[counted] - starts[1 - counted]
    even = blank.scaling.even_total if blank.scaling else -lead
    starts = np.full(2, even)
    starts[counted] = round(even + lead)
    return (points if counted else -points[:, ::-1]), starts
