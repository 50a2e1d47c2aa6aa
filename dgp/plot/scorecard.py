"""The model as the report's table: the same lines as in the printout, but free to wrap."""

import math
from typing import NamedTuple

import numpy as np

from dgp.graph.errors import COVERAGE, Errors
from dgp.graph.nodes import Graph
from dgp.graph.outline import rule_names
from dgp.graph.page import _indents, _percent, _points, share_of_rows, start
from dgp.graph.phrases import Phrases, gate
from dgp.graph.record import Record
from dgp.graph.rules import _instructions, _lines, _notes, accuracy, constant_note, decision
from dgp.graph.wording import amount, grouped, has_one_score, name, number, vote

_MOST_TOTALS, _SURE = 24, 0.99


class Row(NamedTuple):
    number: str
    depth: int
    condition: str
    points: str
    share: str = ""


class Scorecard(NamedTuple):
    opening: str
    rows: list[Row]
    notes: list[str]


def points_title(graph: Graph) -> str:
    if graph.is_numeric:
        return "amount"
    return f"points for {name(graph.classes[graph.counted])}" if has_one_score(graph) else "points"


def scorecard(graph: Graph, record: Record) -> Scorecard:
    """All that a person needs to work out a prediction."""
    if not graph.n_tests:
        return Scorecard("The model reads no column.", [], [*accuracy(record.errors)])
    return _rules(graph, record) if graph.lines is None else _page(graph, record)


def _page(graph: Graph, record: Record) -> Scorecard:
    phrases, rows = Phrases(graph, record.traffic), []
    for place, (line, depth) in enumerate(zip(phrases.lines, _indents(phrases.lines), strict=True)):
        lead_in = "" if not line.after else "and " if depth else f"{gate(line)}, and "
        share = share_of_rows(line, record.traffic[place], record)
        rows.append(Row(str(place + 1), depth, lead_in + phrases.texts[place], _points(graph, line), share))
    first = f"Start at {amount(graph, graph.base[graph.counted])}." if has_one_score(graph) else start(graph)
    adding = f"Add the {'amount' if graph.is_numeric else 'points'} of each line that applies."
    notes = [*accuracy(record.errors), *phrases.notes]
    if not graph.is_numeric:
        notes += constant_note(graph, record)
    if len(graph.classes) > 2:
        notes.append(f"Probabilities are in proportion to exp({number(graph.scale)} × points).")
    return Scorecard(f"{first} {adding} {decision(graph)}", rows, notes)


def _rules(graph: Graph, record: Record) -> Scorecard:
    names, lines = rule_names(graph), []
    rows = [Row("", 0, "start with", vote(graph, graph.base))] * any(graph.base)
    for head, rule in names.items():
        own = list(_lines(graph, names, head, 0))
        lines += own
        rows += [Row(rule, 0, "always", "")] * (not own)
        for place, line in enumerate(own):
            points = [] if line.points is None else [vote(graph, line.points)]
            outcome = "; ".join([*points, *[f"go to {line.go_to}"] * bool(line.go_to)])
            rows.append(Row("" if place else rule, line.depth, line.condition, outcome))
    lettered = ["Take a lettered rule only when sent there."] * ("A" in names.values())
    return Scorecard(
        " ".join([*_instructions(graph, lines), *lettered]), rows, [*_notes(graph, record, lines)]
    )


def chances(graph: Graph) -> list[tuple[int, str, bool]]:
    """Of a two-class page: some totals, the counted class's probability, and whether it is predicted."""
    if not graph.lines or len(graph.classes) != 2:
        return []
    counted, to_beat = graph.counted, graph.base[1 - graph.counted]
    swings = np.array([max(line.steps) * line.points[counted] for line in graph.lines])
    totals = graph.base[counted] + np.arange(swings[swings < 0].sum(), swings[swings > 0].sum() + 1)
    scores = np.full((2, len(totals)), to_beat)
    scores[counted] = totals
    shares, turn = graph.probabilities(scores), to_beat + graph.cutoff
    least = np.minimum(1 - _SURE, np.divide(graph.frequencies, 5 * sum(graph.frequencies) or 1))
    is_open = (shares >= least).all(axis=1) | (totals == turn)
    stride = max(1, math.ceil(is_open.sum() / _MOST_TOTALS))
    shown = np.flatnonzero(is_open & ((totals - turn) % stride == 0))
    return [(int(totals[at]), f"{_percent(shares[at, counted])}%", bool(totals[at] >= turn)) for at in shown]


def intervals(errors: Errors | None) -> tuple[str, list[tuple[str, str]]]:
    """A heading, and for each band of a numeric model's predictions where the truth mostly lies."""
    if errors is None:
        return "", []
    edges = list(map(grouped, errors.edges))
    bands = [f"below {edges[0]}", *(f"from {edge}" for edge in edges)] if edges else ["any"]
    spans = (f"{grouped(low, '+')} to {grouped(high, '+')}" for low, high in errors.intervals)
    return f"{COVERAGE:.0%} of true values differ from it by", list(zip(bands, spans, strict=True))
