"""The model as the report's table: the same lines as in the printout, but free to wrap."""

from typing import NamedTuple

from dgp.graph.errors import COVERAGE, Errors
from dgp.graph.nodes import Graph
from dgp.graph.outline import rule_names
from dgp.graph.page import band_titles, chosen_totals, indents, line_points, share_of_rows, start
from dgp.graph.phrases import Phrases, gate
from dgp.graph.record import Record
from dgp.graph.rules import accuracy, constant_note, decision, instructions, rule_lines, rule_notes
from dgp.graph.wording import amount, grouped, has_one_score, number, vote

_MOST_TOTALS = 20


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


def scorecard(graph: Graph, record: Record) -> Scorecard:
    """All that a person needs to work out a prediction."""
    if not graph.n_tests:
        return Scorecard("The model reads no column.", [], [*accuracy(record.errors)])
    return _rules(graph, record) if graph.lines is None else _page(graph, record)


def _page(graph: Graph, record: Record) -> Scorecard:
    phrases, rows = Phrases(graph, record.traffic), []
    for place, (line, depth) in enumerate(zip(phrases.lines, indents(phrases.lines), strict=True)):
        lead_in = "" if not line.after else "and " if depth else f"{gate(line)}, and "
        share = share_of_rows(line, record.traffic[place], record)
        rows.append(
            Row(str(place + 1), depth, lead_in + phrases.texts[place], line_points(graph, line), share)
        )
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
        own = list(rule_lines(graph, names, head, 0))
        lines += own
        rows += [Row(rule, 0, "always", "")] * (not own)
        for place, line in enumerate(own):
            points = [] if line.points is None else [vote(graph, line.points)]
            outcome = "; ".join([*points, *[f"go to {line.go_to}"] * bool(line.go_to)])
            rows.append(Row("" if place else rule, line.depth, line.condition, outcome))
    lettered = ["Take a lettered rule only when sent there."] * ("A" in names.values())
    return Scorecard(
        " ".join([*instructions(graph, lines), *lettered]), rows, [*rule_notes(graph, record, lines)]
    )


def chances(graph: Graph) -> list[tuple[int, str, bool]]:
    """Of a two-class page: some totals, the counted class's probability, and whether it is predicted."""
    if not graph.lines or len(graph.classes) != 2:
        return []
    sides = chosen_totals(graph, _MOST_TOTALS)
    return [(total, f"{chance}%", side is sides[1]) for side in sides for total, chance in side]


def intervals(errors: Errors | None) -> tuple[str, list[tuple[str, str]]]:
    """A heading, and for each band of a numeric model's predictions where the truth mostly lies."""
    if errors is None:
        return "", []
    spans = (f"{grouped(low, '+')} to {grouped(high, '+')}" for low, high in errors.intervals)
    return f"{COVERAGE:.0%} of true values differ from it by", list(
        zip(band_titles(errors), spans, strict=True)
    )
