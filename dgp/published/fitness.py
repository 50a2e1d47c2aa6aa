"""Scoring the published method's graphs, on a sample that may change with each generation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dgp.data.training import Questionnaire, Training, whole_numbers
from dgp.evolution.individual import Layout
from dgp.evolution.operators import Evaluation
from dgp.evolution.settings import require_choice
from dgp.evolution.workers import Workers
from dgp.graph.nodes import preference
from dgp.kernels.blocks import unpack
from dgp.kernels.index import Parameters
from dgp.kernels.score import MEASURES, STRUCTURE, VOTE, Details, Sample, new_sample, score_graphs
from dgp.kernels.walk import Answers
from dgp.structure.index import safe_lopsided

FitnessFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], float | Sequence[float]]
FitnessChoice = str | Sequence[str] | FitnessFunction

_HARD_SHARE = 0.1
_BLOCKS_AT_A_TIME = 4096  # some tens of milliseconds of walking


def fitness_weights(fitness: FitnessChoice) -> tuple[float, ...]:
    """DEAP's weights for a choice of fitness: size is minimised, and all else maximised."""
    if callable(fitness):
        return (1.0,)
    names = fitness if isinstance(fitness, tuple | list) and fitness else [fitness]
    for name in names:
        require_choice(MEASURES, fitness=name)
    return tuple(-1.0 if name == "size" else 1.0 for name in names)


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

    def _sample(self, copies: np.ndarray) -> tuple[Answers, Sample]:
        rows = np.flatnonzero(copies)
        answers = self.questionnaire.answers(self.training.codes, rows)
        return answers, new_sample(self.training.labels[rows], copies[rows], self._preference)


class GraphFitness(Evaluation):
    """Accuracy, SEI or another measure of a graph on the current sample."""

    def __init__(self, layout: Layout, samples: Samples, fitness: FitnessChoice, workers: Workers) -> None:
        self.layout, self.samples, self.fitness, self.workers = layout, samples, fitness, workers
        self.parameters = Parameters(safe_lopsided(samples.training.class_weights))

    def values(self, genes: np.ndarray) -> np.ndarray:
        if callable(self.fitness):
            return np.array([self._ask_user(self.fitness, row) for row in genes[:, None]], float)
        names = [self.fitness] if isinstance(self.fitness, str) else self.fitness
        columns = [MEASURES.index(name) for name in names]
        work = sum({VOTE if column < 2 else STRUCTURE for column in columns})
        measures, sample = np.empty((len(genes), len(MEASURES))), self.samples.current
        self.workers.run(
            lambda part: score_graphs(
                genes[part], self.layout.shape, *sample, self.parameters, work, measures[part]
            ),
            len(genes),
            _BLOCKS_AT_A_TIME // len(sample[0].rows),
        )
        return measures[:, columns]

    def inspect(self, individual: Any, work: int = VOTE | STRUCTURE) -> tuple[np.ndarray, Details]:
        """One graph's measures and details on the whole training set."""
        return self._inspect(self.layout.matrix([individual]), self.samples.whole, work)

    def _inspect(
        self, genes: np.ndarray, sample: tuple[Answers, Sample], work: int
    ) -> tuple[np.ndarray, Details]:
        measures = np.empty((1, len(MEASURES)))
        return measures[0], score_graphs(genes, self.layout.shape, *sample, self.parameters, work, measures)

    def _ask_user(self, function: FitnessFunction, genes: np.ndarray) -> np.ndarray:
        self.workers.check_time()
        details = self._inspect(genes, self.samples.current, VOTE | STRUCTURE)[1]
        reached = details.terminal_classes >= 0
        levels = details.levels[self.layout.shape.n_tests : -1]
        value = np.array(
            function(details.counts[:-1][reached], levels[reached], details.confusion), float, ndmin=1
        )
        if np.isnan(value).any():
            raise ValueError("The fitness function returned NaN or nothing, which cannot be ranked.")
        return value
