"""Scoring the published method's graphs, on a sample that may change with each generation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dgp.data.target import preference
from dgp.data.training import Questionnaire, Training, whole_numbers
from dgp.evolution.fitness import FitnessChoice, measure_names
from dgp.evolution.individual import Layout
from dgp.evolution.operators import Evaluation
from dgp.evolution.workers import Workers
from dgp.kernels.blocks import WORDS, unpack
from dgp.kernels.index import Parameters
from dgp.kernels.score import (
    MEASURES,
    NO_HITS,
    PRUNED,
    STRUCTURE,
    VOTE,
    Details,
    Sample,
    new_sample,
    score_graphs,
)
from dgp.kernels.walk import Answers
from dgp.structure.index import safe_lopsided

FitnessFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], float | Sequence[float]]

_HARD_SHARE = 0.1
_BLOCKS_AT_A_TIME = 4096  # some tens of milliseconds of walking


class Drawn(NamedTuple):
    answers: Answers
    sample: Sample
    copies: np.ndarray  # of each of its distinct rows


class Samples:
    """The whole training set, and the sample that graphs are scored on at present."""

    def __init__(self, training: Training, questionnaire: Questionnaire) -> None:
        self.training, self.questionnaire = training, questionnaire
        self._preference = preference(training.class_weights)
        self._chances = training.weights / training.weights.sum()
        self._size = min(round(training.weights.sum()), 2**31)
        self.current = self.whole = self._sample(whole_numbers(training.weights))

    def draw(self, right: np.ndarray, rng: np.random.Generator) -> None:
        """Section 4: nine tenths are a bootstrap, and a tenth are rows that the elite did not get right."""
        wrong = np.flatnonzero(~unpack(right, len(self._chances)))
        n_hard = round(_HARD_SHARE * self._size) if len(wrong) else 0
        copies = rng.multinomial(self._size - n_hard, self._chances)
        if n_hard:
            copies[wrong] += rng.multinomial(n_hard, self._chances[wrong] / self._chances[wrong].sum())
        self.current = self._sample(copies)

    def _sample(self, copies: np.ndarray) -> Drawn:
        rows = np.flatnonzero(copies)
        answers = self.questionnaire.answers(self.training.codes, rows)
        return Drawn(
            answers, new_sample(self.training.labels[rows], copies[rows], self._preference), copies[rows]
        )


class GraphFitness(Evaluation):
    """Accuracy, SEI or another measure of a graph on the current sample."""

    def __init__(
        self, layout: Layout, samples: Samples, fitness: FitnessChoice, prune: bool, workers: Workers
    ) -> None:
        self.layout, self.samples, self.fitness, self.prune, self.workers = (
            layout,
            samples,
            fitness,
            prune,
            workers,
        )
        self.parameters = Parameters(safe_lopsided(samples.training.class_weights))

    def values(self, genes: np.ndarray) -> np.ndarray:
        if callable(self.fitness):
            return np.array([self._ask_user(self.fitness, row) for row in genes[:, None]], float)
        columns = [MEASURES.index(name) for name in measure_names(self.fitness)]
        measures = self._score(
            genes, sum({VOTE if column < 2 else STRUCTURE for column in columns}), NO_HITS
        )[:, columns]
        if isinstance(self.fitness, Mapping):
            return (measures * list(self.fitness.values())).sum(axis=1, keepdims=True)
        return measures

    def hits(self, genes: np.ndarray) -> np.ndarray:
        """Which of the current sample's distinct rows each graph gets right."""
        answers, _, copies = self.samples.current
        hits = np.empty((len(genes), len(answers.rows), WORDS), np.uint64)
        self._score(genes, VOTE, hits)
        packed = hits.reshape(len(genes), len(answers.rows) * WORDS).view(np.uint8)
        return np.unpackbits(packed, axis=1, count=len(copies), bitorder="little").view(bool)

    def _score(self, genes: np.ndarray, work: int, hits: np.ndarray) -> np.ndarray:
        measures, drawn = np.empty((len(genes), len(MEASURES))), self.samples.current
        self.workers.run(
            lambda part: self._run(genes[part], drawn, work, measures[part], hits[part]),
            len(genes),
            _BLOCKS_AT_A_TIME // len(drawn.answers.rows),
        )
        return measures

    def _run(
        self, genes: np.ndarray, drawn: Drawn, work: int, measures: np.ndarray, hits: np.ndarray
    ) -> Details:
        work |= PRUNED * self.prune
        return score_graphs(
            genes, self.layout.shape, drawn.answers, drawn.sample, self.parameters, work, measures, hits
        )

    def inspect(self, individual: Any, work: int = VOTE | STRUCTURE) -> tuple[np.ndarray, Details]:
        """One graph's measures and details on the whole training set."""
        measures = np.empty((1, len(MEASURES)))
        return measures[0], self._run(
            self.layout.matrix([individual]), self.samples.whole, work, measures, NO_HITS
        )

    def _ask_user(self, function: FitnessFunction, genes: np.ndarray) -> np.ndarray:
        self.workers.check_time()
        details = self._run(
            genes, self.samples.current, VOTE | STRUCTURE, np.empty((1, len(MEASURES))), NO_HITS
        )
        reached = details.terminal_classes >= 0
        levels = details.levels[self.layout.shape.n_tests : -1]
        value = np.array(
            function(details.counts[:-1][reached], levels[reached], details.confusion), float, ndmin=1
        )
        if np.isnan(value).any():
            raise ValueError("The fitness function returned NaN or nothing, which cannot be ranked.")
        return value
