"""What the report's form needs to know: its fields, and the words for each step that a row can take."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from dgp.data.columns import Column, as_text
from dgp.data.scorer import Scorer
from dgp.data.wording import category_name, condition, moment, name, number
from dgp.export.markup import link_id
from dgp.graph.nodes import Graph, Terminal
from dgp.graph.outline import forks, rule_names
from dgp.scorecard.bands import describe
from dgp.scorecard.card import Scorecard
from dgp.validation.record import Record

_MANY_CATEGORIES = 50  # more may be people's names or numbers, so the form offers only those that tests list
_DAY = 86_400


def form(scorer: Scorer, record: Record) -> dict[str, Any]:
    """What the form's script is told."""
    spans = {column: profile.span for column, profile in zip(scorer.columns, record.profiles, strict=False)}
    is_card, has_one_total = isinstance(scorer, Scorecard), len(scorer.spoken_target.point_titles) == 1
    return {
        "fields": [_field(scorer, column, spans.get(column)) for column in scorer.sources],
        "steps": dict(_band_steps(scorer) if isinstance(scorer, Scorecard) else _rule_steps(scorer)),
        "start": scorer.vote(scorer.start).removeprefix("× ") if any(scorer.start) else "",
        "isCard": is_card,
        "total": len(scorer.start) - 1 if has_one_total else None,
        "unit": getattr(scorer.target, "ratio", (1, 1)),
        "errors": record.errors and asdict(record.errors),
        "floor": 0 if getattr(scorer.target, "has_floor", False) else None,
        "maxVotes": getattr(scorer, "max_votes", None),
    }


def _field(scorer: Scorer, column: Column, span: tuple[float, float] | None) -> dict[str, Any]:
    categories, is_flag = column.categories, column.kind == "number" and bool(column.words)
    if len(categories) > _MANY_CATEGORIES:
        categories = tuple(categories[at] for at in sorted(scorer.named_categories(column)))
    if span and column.kind == "date" and span[1] - span[0] > 7 * _DAY:
        span = np.floor(span[0] / _DAY) * _DAY, np.ceil(span[1] / _DAY) * _DAY
    return {
        "column": column.name,
        "label": name(column.name),
        "kind": "category" if is_flag else column.kind,
        "categories": ["0", "1"] if is_flag else [as_text(category) for category in categories],
        "shown": column.words if is_flag else [category_name(column, category) for category in categories],
        "has_other": not is_flag,
        "is_complete": len(categories) == len(column.categories),
        "unit": column.reading.unit or "",
        "gaps": sorted(column.reading.gaps),
        "missing": column.reading.missing_numbers,
        "span": span,
        "range": " to ".join(map(moment if column.kind == "date" else number, span or ())),
    }


def _band_steps(card: Scorecard) -> Iterator[tuple[str, dict[str, Any]]]:
    """By the id of each band."""
    fields = [source.name for source in card.sources]
    for place, test in enumerate(card.tests):
        column = card.column_of(test)
        of_test = {"rule": str(place + 1), "field": fields.index(column.sources[0].name)}
        for band, points in enumerate(test.points):
            text = describe(column, test.question, [band], is_brief=True)
            yield f"n{place}-{band}", of_test | {"text": text, "points": card.vote(points)}


def _rule_steps(graph: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """By the id of each link and terminal. One that starts no rule adds its points to the step before."""
    assert isinstance(graph, Graph)
    names = rule_names(graph)
    for place, node in enumerate(graph.nodes):
        rule = names.get(place)
        if isinstance(node, Terminal):
            yield f"n{place}", {"rule": rule, "text": rule and "always", "points": graph.vote(node.points)}
            continue
        for link, branches in forks(node).items():
            text = condition(graph.columns[node.question.column], node.question, branches)
            yield link_id(place, link), {"rule": rule, "text": text, "field": node.question.column}
