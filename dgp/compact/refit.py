"""A page's questions, perhaps edited, with points that are fitted anew."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from dgp.compact.loss import make_loss
from dgp.compact.pointing import Draft, with_points
from dgp.compact.steering import make_scaling
from dgp.data.amounts import encode_amounts, tamed
from dgp.data.columns import Column, class_places
from dgp.data.cuts import cut_at
from dgp.data.frames import Values, as_frame
from dgp.data.table import check_weights
from dgp.graph import deciding
from dgp.graph.drift import make_profile
from dgp.graph.errors import measure_errors
from dgp.graph.lines import count_steps, direction
from dgp.graph.nodes import Graph, Line
from dgp.graph.predict import Predictor
from dgp.graph.record import make_record
from dgp.graph.wording import spoken_bound
from dgp.model import Model


def refit(
    model: Model,
    frame: Any,
    labels: Any,
    drop: Sequence[int],
    move: Mapping[int, Any],
    scaling: Any,
    sample_weight: Any,
) -> Model:
    """See `Model.refit`."""
    graph, drop = model.graph, np.atleast_1d(drop).tolist()
    if graph.lines is None:
        raise ValueError("Only a compact graph's page can be refitted.")
    for setting, numbers in (("drop", drop), ("move", move)):
        for number in numbers:
            if number not in range(1, len(graph.lines) + 1):
                raise ValueError(
                    f"{setting} names line {number!r}, but the page has {len(graph.lines)} lines."
                )
    truth = encode_amounts(labels, len(as_frame(frame))) if graph.is_numeric else None
    values, places, weights, copies = _rows(model, frame, labels, sample_weight)
    lines = list(graph.lines)
    for number, threshold in move.items():
        column = lines[number - 1].question.column
        lines[number - 1] = _moved(
            lines[number - 1], graph.columns[column], threshold, values[column], number
        )

    draft = Draft(lines, count_steps(lines, values), list(range(1, len(lines) + 1)))
    frequencies = np.bincount(places, weights, len(graph.classes)).tolist()
    blank = replace(
        graph,
        frequencies=tuple(frequencies),
        has_floor=truth is not None and bool(truth.min() >= 0),
        scaling=make_scaling(scaling, graph.classes, frequencies) or graph.scaling,
    )
    amounts = None if truth is None else tamed(truth, weights, copies.sum())[0]
    loss = make_loss(places, len(graph.classes), weights, amounts)
    page, kept = with_points(blank, draft.without([number - 1 for number in drop]), loss, places, weights)
    if lost := sorted(set(draft.origins) - set(kept) - set(drop)):
        warnings.warn(
            f"Also left out: line {', '.join(map(str, lost))}. Such a line lies under one that is gone, "
            "changes nothing on these rows, or would go against monotonic_cst.",
            stacklevel=3,
        )
    page = _still_true(page, {graph.columns[lines[number - 1].question.column].name for number in move})
    values = [values[graph.columns.index(column)] for column in page.columns]
    if page.decision and page.decision.recall:
        is_wanted = places == page.decision.recall[0]
        chances = page.probabilities(Predictor(page).scores(values, len(places)))[is_wanted]
        page = replace(
            page, decision=deciding.by_recall(page.decision.recall, chances, weights[is_wanted], False)
        )
    record = make_record(Predictor(page), values, places, copies, model.record.target, truth)
    record = replace(record, profiles=tuple(map(make_profile, page.columns, values)))
    if truth is not None:
        predictions = page.amounts(Predictor(page).scores(values, len(places))[0])
        record = replace(record, errors=measure_errors(predictions, truth, weights, is_held_out=False))
    return Model(page, record)


def _rows(
    model: Model, frame: Any, labels: Any, sample_weight: Any
) -> tuple[Values, np.ndarray, np.ndarray, np.ndarray]:
    values, n_rows = model.predictor.encode(frame)
    for column, own in zip(model.columns, values, strict=True):
        if np.isinf(own).any():
            raise column.refuse_infinity()
    places = (
        np.zeros(n_rows, int) if model.graph.is_numeric else class_places(model.graph.classes, labels, n_rows)
    )
    if (places < 0).any():
        raise ValueError(f"The label of row {places.argmin()} is not one of the model's classes.")
    weights, copies = check_weights(sample_weight, n_rows)
    if not (present := np.bincount(places, weights, len(model.classes)) > 0).all():
        raise ValueError(f"No row is of the class {model.graph.classes[present.argmin()]!r}.")
    return values, places, weights * (copies.sum() / weights.sum()), copies


def _moved(line: Line, column: Column, threshold: Any, values: np.ndarray, number: int) -> Line:
    """The line with this as the number that it prints: its threshold, or where its ladder starts."""
    if not line.question.cuts:
        raise ValueError(f"move names line {number}, which has no threshold.")
    if not math.isfinite(edge := column.encode_cell(threshold)):
        raise ValueError(f"move must give line {number} a finite threshold; got {threshold!r}.")
    edges, is_strict = (
        [Decimal(repr(spoken_bound(cut)[0])) for cut in line.question.cuts],
        spoken_bound(line.question.cuts[0])[1],
    )
    strides = {high - low for low, high in zip(edges, edges[1:], strict=False)} or {Decimal(0)}
    if len(strides) > 1 or (line.is_ladder and is_strict != (direction(line, column) > 0)):
        raise ValueError(f"move names line {number}, which has several thresholds.")
    stride, cuts = strides.pop() * direction(line, column), []
    for step in range(1, len(edges) + 1):
        own = float(Decimal(repr(edge)) + step * stride)
        is_below, is_above = (values < own, values >= own) if is_strict else (values <= own, values > own)
        neighbours = values[is_below].max(initial=-np.inf), values[is_above].min(initial=np.inf)
        cuts.append(own - 1 if column.kind == "date" else float(cut_at(own, is_strict, *neighbours)))
    return replace(line, question=replace(line.question, cuts=tuple(sorted(cuts))))


def _still_true(page: Graph, moved: set[str]) -> Graph:
    """The page without constraints that the analyst's own edits have overruled."""
    read, steering = {column.name for column in page.columns}, page.steering
    require = tuple(name for name in steering.require if name in read)
    cuts = tuple((name, edges) for name, edges in steering.cuts if name not in moved)
    return replace(page, steering=replace(steering, require=require, cuts=cuts))
