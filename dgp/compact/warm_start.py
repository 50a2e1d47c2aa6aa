"""The structure that comes nearest to a scorecard that was found on other rows."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from dgp.compact.genome import CompactGraph, Genome
from dgp.compact.kernels import MAX_BANDS, MISSING, N_CODES
from dgp.compact.objective import Objective
from dgp.compact.structure import Split, Stretch, Structure
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.model import Model
from dgp.scorecard.card import Condition, Scorecard, Test


def translate(source: Any, layout: Genome, objective: Objective) -> Structure:
    """Each cut moves to the nearest that this table offers. A test whose column it lacks is left out."""
    columns: Sequence[Column]
    tests: Sequence[Test]
    if isinstance(source, Model) and isinstance(source.scorer, Scorecard):
        columns = source.scorer.columns
        labels = getattr(source.scorer.target, "labels", ())
        tests = source.scorer.tests
    elif isinstance(source, CompactGraph):
        columns, labels, tests = source.layout.columns, source.layout.labels, _tests(source)
    else:
        raise ValueError("Only a scorecard can seed a compact toolbox.")
    places = {(column.name, column.kind): place for place, column in enumerate(layout.columns)}
    if tests and not {column.name for column in columns} & {name for name, _ in places}:
        raise ValueError("The seed reads none of this table's columns.")

    def branches(question: Question) -> tuple[int, np.ndarray]:
        """The column here, and the branch that each of its codes takes."""
        column: Column = columns[question.column]
        coding = layout.codings[place := places[column.name, column.kind]]
        return place, question.branches(column.recode(coding.column, coding.medians))

    def stretch(condition: Condition) -> Stretch:
        place, taken = branches(condition.question)
        if not len(met := np.flatnonzero(np.isin(taken, condition.branches))):
            return Stretch(place, MISSING, N_CODES)
        return Stretch(place, int(met[0]), int(met[-1]) + 1 if met[-1] + 1 < len(taken) else MISSING)

    splits = []
    for test in tests:
        try:
            path, (place, taken) = tuple(map(stretch, test.conditions)), branches(test.question)
        except KeyError:
            continue
        cuts = np.flatnonzero(np.diff(taken))[: MAX_BANDS - 1] + 1
        named = list(compress(labels, np.any(test.points, axis=0)))
        voted = [at for at, label in enumerate(layout.labels) if label in named]
        kept = voted[: objective.max_voted] if objective.loss.n_totals > 1 else [0]
        splits.append(Split(path, place, tuple(cuts.tolist()), tuple(kept)))
    return objective.allowed(splits)


def _tests(graph: Any) -> Sequence[Test]:
    """An individual's tests, whose points only tell which classes they count for."""
    codings, codes, tests = graph.layout.codings, np.arange(N_CODES), []
    for path, column, cuts, voted in graph.layout.decode(graph.genes):
        conditions = []
        for at, low, high in path:
            question, order = codings[at].question(
                at, (low <= codes) & (codes < high), False, high == N_CODES
            )
            conditions.append(Condition(question, tuple(np.flatnonzero(order).tolist())))
        question, _ = codings[column].question(column, np.searchsorted(cuts, codes, "right"), 0, 0)
        points = tuple(int(at in voted) for at in range(len(graph.layout.labels)))
        tests.append(Test(question, (points,), tuple(conditions)))
    return tests
