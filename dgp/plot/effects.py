"""What each column does: how much it matters, and on a page what each band of its values adds."""

from typing import NamedTuple

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.bands import find_bands
from dgp.graph.nodes import Graph
from dgp.graph.phrases import either, gate, votes
from dgp.graph.record import Record
from dgp.graph.wording import category_name, has_one_score, name, predicate


class Band(NamedTuple):
    values: str
    share: float  # of the training rows
    points: list[str]  # those for every row, then those that depend on other lines
    score: int  # the first of these as one number, where there is one


class Effect(NamedTuple):
    column: str
    importance: float
    bands: list[Band]


def effects(graph: Graph, record: Record) -> list[Effect]:
    """The columns, from the most important."""
    found = [
        Effect(name(column.name), importance, _bands(graph, record, place) if graph.lines else [])
        for place, (column, importance) in enumerate(zip(graph.columns, record.importances, strict=True))
    ]
    return sorted(found, key=lambda effect: -effect.importance)


def _bands(graph: Graph, record: Record, column: int) -> list[Band]:
    (question, branches), lines, bands = find_bands(graph, column), graph.lines or (), []
    for band in range(question.missing + 1):
        sums = {"": np.zeros(len(graph.classes), int)}
        for place, taken in branches.items():
            line = lines[place]
            proviso = f" if {gate(line)}" if line.after else ""
            sums[proviso] = sums.get(proviso, 0) + np.multiply(line.points, line.steps[taken[band]])
        points = [votes(graph, own.tolist()) + proviso for proviso, own in sums.items() if own.any()]
        share = record.bands[column][band] / max(sum(record.bands[column]), 1)
        if band != question.missing or share or points:
            score = int(sums[""][graph.counted]) if has_one_score(graph) else 0
            bands.append(Band(_values(graph.columns[column], question, band), share, points or ["0"], score))
    return bands


def _values(column: Column, question: Question, band: int) -> str:
    if band == question.missing:
        return "missing"
    if column.kind != "category" or not question.groups:
        return predicate(column, question, [band], strict=True).removeprefix("is ")
    if band < len(question.groups):
        members = [column.categories[at] for at in question.groups[band]]
        return either([category_name(column, own) for own in members])
    return "any other"
