"""A column's bands: the sets of its values that all of a page's lines treat alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dgp.data.columns import UNSEEN
from dgp.data.questions import Question
from dgp.graph.nodes import Graph


class Bands(NamedTuple):
    """A question with a branch for each band. The last is for missing values."""

    question: Question
    branches: dict[int, np.ndarray]  # for each line on this column, the branch that each band takes


def find_bands(graph: Graph, column: int) -> Bands:
    questions = {
        place: line.question for place, line in enumerate(graph.lines or ()) if line.question.column == column
    }
    if graph.columns[column].kind == "category":
        alike: dict[tuple[int, ...], list[int]] = {}
        for code in range(UNSEEN, len(graph.columns[column].categories)):
            alike.setdefault(tuple(question.branch(code) for question in questions.values()), []).append(code)
        groups = tuple(map(tuple, alike.values()))[1:]  # the first holds the unseen values
        merged = Question(column, groups=groups, missing=len(groups) + 1)
        values = np.array([*(group[0] for group in groups), UNSEEN, np.nan])
    else:
        cuts = tuple(sorted({cut for question in questions.values() for cut in question.cuts}))
        merged, values = Question(column, cuts, missing=len(cuts) + 1), np.array([*cuts, np.inf, np.nan])
    return Bands(merged, {place: question.branches(values) for place, question in questions.items()})
