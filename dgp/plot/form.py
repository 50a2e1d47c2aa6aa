"""What the report's form needs to know: its fields, and the words for each step of a walk."""

from collections.abc import Iterator
from typing import Any

from dgp.data.columns import as_text
from dgp.export.cards import link_id
from dgp.graph.lines import landmarks
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, rule_names
from dgp.graph.phrases import Phrases, times, votes
from dgp.graph.record import Record
from dgp.graph.wording import category_name, condition, moment, name, number, vote

_MANY_CATEGORIES = 50  # more may be people's names or numbers, so the form offers only those that tests list


def fields(graph: Graph, record: Record) -> list[dict[str, Any]]:
    """A field for each column that the graph reads."""
    spans = [profile.span for profile in record.profiles] or [None] * len(graph.columns)
    return [_field(graph, place, span) for place, span in enumerate(spans)]


def _field(graph: Graph, place: int, span: tuple[float, float] | None) -> dict[str, Any]:
    column = graph.columns[place]
    categories = column.categories
    if len(categories) > _MANY_CATEGORIES:
        questions = [node.question for node in graph.nodes if isinstance(node, Test)]
        listed = {at for own in questions if own.column == place for group in own.groups for at in group}
        categories = tuple(categories[at] for at in sorted(listed))
    return {
        "column": column.name,
        "label": name(column.name),
        "kind": column.kind,
        "categories": [as_text(category) for category in categories],
        "shown": [category_name(column, own) for own in categories],
        "is_complete": len(categories) == len(column.categories),
        "unit": column.reading.unit or "",
        "gaps": sorted(column.reading.gaps),
        "missing": column.reading.missing_numbers,
        "span": span,
        "range": " to ".join(map(moment if column.kind == "date" else number, span or ())),
    }


def steps(graph: Graph, record: Record) -> dict[str, dict[str, Any]]:
    """The rows of the table of steps, by the id of the link taken or of the terminal met."""
    return dict(_rule_steps(graph) if graph.lines is None else _line_steps(graph, record))


def _line_steps(graph: Graph, record: Record) -> Iterator[tuple[str, dict[str, Any]]]:
    phrases = Phrases(graph, record.traffic)
    for place, (line, (own, *terminals)) in enumerate(zip(phrases.lines, landmarks(graph), strict=True)):
        for n_steps, terminal in enumerate([None, *terminals]):
            step = {
                "rule": str(place + 1),
                "text": phrases.texts[place],
                "field": line.question.column,
                "answer": "no" if not n_steps else times(n_steps) if line.is_ladder else "yes",
                "points": votes(graph, [n_steps * amount for amount in line.points]) if n_steps else "",
            }
            yield link_id(own, terminal), step


def _rule_steps(graph: Graph) -> Iterator[tuple[str, dict[str, Any]]]:
    """A terminal that starts no rule has no text: its points belong to the step before it."""
    names = rule_names(graph)
    for place, node in enumerate(graph.nodes):
        rule = names.get(place)
        if isinstance(node, Terminal):
            yield f"n{place}", {"rule": rule, "text": rule and "always", "points": vote(graph, node.points)}
            continue
        for link, branches in forks(node).items():
            text = condition(graph.columns[node.question.column], node.question, branches)
            yield link_id(place, link), {"rule": rule, "text": text, "field": node.question.column}
