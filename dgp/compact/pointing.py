"""Giving a page's lines their whole points, and the page its start."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.loss import Loss, SquaredLoss, Votes
from dgp.compact.monotony import opposition
from dgp.compact.rounding import fit_starts, whole_points
from dgp.data.numerals import significant
from dgp.graph.lines import direction, with_lines
from dgp.graph.nodes import MAX_START, Graph, Line

_NUMERIC_TOLERANCE, _LEAST_NOISE = 0.003, 0.01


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
    blank: Graph, draft: Draft, loss: Loss, labels: np.ndarray, weights: np.ndarray
) -> tuple[Graph, list[int]]:
    """The page, and the origins of its lines. Any that changes nothing or breaks a bound is left out.

    `blank` has the columns, classes, constraints and scaling. The loss's first rows are the real ones, which
    have these `labels` and `weights`; the page's mean probabilities are true to them.
    """
    ignorance = _fit(Draft([], [], []), loss).loss
    while True:
        votes, signs = _fit(draft, loss), _bounds(blank, draft.lines)
        named = {earlier for line in draft.lines for earlier in line.after}
        needed = np.array([place not in named for place in range(len(draft.lines))], bool)
        useless = [place for place, _ in _opposed(draft.lines, votes.values[1:], signs)]
        if not useless:
            points, scale = whole_points(votes, needed, ignorance, *_sizes_of_point(blank, loss, votes))
            _keep_required(blank, draft.lines, votes.values[1:], points, needed)
            while opposed := _opposed(draft.lines, points, signs):  # rounding has broken a bound
                points[opposed[0][0], 1] += signs[opposed[0][0]]
            useless = np.flatnonzero(needed & ~points.any(axis=1)).tolist()
        if not useless:
            break
        draft = draft.without(useless[:1])

    if isinstance(loss, SquaredLoss):
        blank, points = _with_start(blank, loss, votes, points[:, 1], scale), points[:, 1:]
    else:
        blank, points = _calibrated(blank, votes, points, scale, labels, weights)
    read = sorted({line.question.column for line in draft.lines})
    lines = [
        replace(
            line, question=replace(line.question, column=read.index(line.question.column)), points=tuple(own)
        )
        for line, own in zip(draft.lines, points.tolist(), strict=True)
    ]
    return with_lines(
        replace(blank, columns=tuple(blank.columns[place] for place in read)), lines
    ), draft.origins


def _sizes_of_point(blank: Graph, loss: Loss, votes: Votes) -> tuple[Any, ...]:
    """Where they are not free: a scorecard's own, or for a numeric target 1, 2 and 5 times a power of ten."""
    if not isinstance(loss, SquaredLoss):
        return (np.array([blank.scaling.unit]),) if blank.scaling else ()
    noise = max(loss.typical_error(votes), _LEAST_NOISE * loss.spread)
    sizes = np.outer(10.0 ** (math.floor(math.log10(noise)) - np.arange(4)), [5, 2, 1]).ravel()
    return sizes[sizes <= noise / 4] / loss.spread, _NUMERIC_TOLERANCE


def _with_start(blank: Graph, loss: SquaredLoss, votes: Votes, points: np.ndarray, size: float) -> Graph:
    """With the start at which the mean prediction is the mean target."""
    unit = float(f"{size * loss.spread:.0e}")
    if not len(points):  # the start alone may be as exact as it likes
        unit = 10.0 ** (math.floor(math.log10(loss.spread)) - 2)
    mean_points = points @ (votes.features[1:].astype(float) @ votes.sizes) / votes.sizes.sum()
    if abs(start := round(loss.centre / unit - mean_points)) > MAX_START:
        raise ValueError("The target varies too little beside its size; subtract a constant from it.")
    return replace(blank, base=(start,), scale=unit)


def _calibrated(
    blank: Graph, votes: Votes, points: np.ndarray, scale: float, labels: np.ndarray, weights: np.ndarray
) -> tuple[Graph, np.ndarray]:
    scale = scale if blank.scaling else significant(scale, 3)
    used, cells = np.unique(votes.cells[: len(labels)], return_inverse=True)
    odds = scale * points.T @ votes.features[1:, used].astype(float)
    wanted = np.bincount(labels, weights, len(blank.classes))
    starts = fit_starts(odds, np.bincount(cells, weights), wanted, votes.values[0]) / scale
    points, starts = (
        _one_total(blank, points, starts) if len(starts) == 2 else (points, starts - starts.min())
    )
    base, thousandths = np.divmod((1000 * starts).round().astype(int), 1000)
    return replace(
        blank, base=tuple(base.tolist()), fractions=tuple((thousandths / 1000).tolist()), scale=scale
    ), points


def _fit(draft: Draft, loss: Loss) -> Votes:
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
