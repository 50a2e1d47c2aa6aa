"""Scoring the published method's graphs, on a sample that may change with each generation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dgp.data.target import preference
from dgp.data.training import Questionnaire, Training, whole_numbers
from dgp.evolution.batch import areas_under_curve
from dgp.evolution.fitness import FitnessChoice, measure_names
from dgp.evolution.individual import Layout
from dgp.evolution.operators import Evaluation
from dgp.evolution.workers import Workers
from dgp.kernels.blocks import ROWS, WORDS, unpack
from dgp.kernels.index import Parameters
from dgp.kernels.score import (
    GINI,
    MEASURES,
    NO_HITS,
    PLANES,
    PRUNED,
    STRUCTURE,
    VOTE,
    Details,
    Sample,
    new_sample,
    score_graphs,
    spread_planes,
)
from dgp.kernels.walk import Answers, rows_at_nodes
from dgp.structure.index import safe_lopsided

FitnessFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], float | Sequence[float]]

CHOICES = (*MEASURES, "gini", "auc")
_WORK = (VOTE, VOTE, STRUCTURE, STRUCTURE, GINI, 0)
_HARD_SHARE = 0.1
_MOST_VOTES = 2**20
_BLOCKS_AT_A_TIME = 4096  # some tens of milliseconds of walking


class Drawn(NamedTuple):
    answers: Answers
    sample: Sample
    copies: np.ndarray  # of each of its distinct rows
    rows: np.ndarray  # their places among those of the training set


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
        sample = new_sample(self.training.labels[rows], copies[rows], self._preference)
        return Drawn(self.questionnaire.answers(self.training.codes, rows), sample, copies[rows], rows)


@dataclass(eq=False)
class GraphFitness(Evaluation):
    """Accuracy, SEI or another measure of a graph on the current sample."""

    layout: Layout
    samples: Samples
    fitness: FitnessChoice
    prune: bool
    workers: Workers

    def __post_init__(self) -> None:
        self.parameters = Parameters(safe_lopsided(self.samples.training.class_weights))

    def values(self, genes: np.ndarray) -> np.ndarray:
        if callable(self.fitness):
            return np.array([self._ask_user(self.fitness, row) for row in genes[:, None]], float)
        columns = list(map(CHOICES.index, measure_names(self.fitness)))
        work = sum({_WORK[column] for column in columns})
        measures = self._score(genes, work, NO_HITS) if work else np.empty((len(genes), len(CHOICES)))
        if CHOICES.index("auc") in columns:
            self._measure_areas(genes, measures[:, -1])
        measures = measures[:, columns]
        if isinstance(self.fitness, Mapping):
            return (measures * list(self.fitness.values())).sum(axis=1, keepdims=True)
        return measures

    def hits(self, genes: np.ndarray) -> np.ndarray:
        """Which of the current sample's distinct rows each graph gets right."""
        answers, _, copies, _ = self.samples.current
        hits = np.empty((len(genes), len(answers.rows), WORDS), np.uint64)
        self._score(genes, VOTE, hits)
        packed = hits.reshape(len(genes), len(answers.rows) * WORDS).view(np.uint8)
        return np.unpackbits(packed, axis=1, count=len(copies), bitorder="little").view(bool)

    def votes(self, genes: np.ndarray, drawn: Drawn) -> np.ndarray:
        """The votes for a sample's distinct rows, as (graphs, classes, padded rows)."""
        size = (len(genes), len(drawn.answers.rows), len(drawn.sample.preference))
        planes = np.empty((*size, self.layout.shape.n_votes.bit_length() + 1, WORDS), np.uint64)
        by_graph = planes.reshape(size[0], math.prod(planes.shape[1:-1]), WORDS)
        self._run(genes, drawn, VOTE | PLANES, np.empty((len(genes), len(MEASURES))), by_graph)
        spread_planes(planes, votes := np.zeros((size[0], size[2], size[1] * ROWS), np.int32))
        return votes

    def _measure_areas(self, genes: np.ndarray, areas: np.ndarray) -> None:
        drawn = self.samples.current
        labels = self.samples.training.labels[drawn.rows]

        def measure(part: slice) -> None:
            for first in range(part.start, min(part.stop, len(genes)), size):
                some = slice(first, min(first + size, part.stop))
                areas[some] = areas_under_curve(self.votes(genes[some], drawn), labels, drawn.copies)

        size = max(_MOST_VOTES // (len(drawn.answers.rows) * ROWS * len(drawn.sample.preference)), 1)
        self.workers.run(measure, len(genes), size)

    def traffic(self, individual: Any) -> tuple[np.ndarray, list[Any]]:
        """The training rows that reach each node, and the label that each terminal votes for, if any."""
        training, genes = self.samples.training, self.layout.matrix([individual])[0]
        seen = rows_at_nodes(genes, self.layout.shape, self.samples.whole.answers)
        rows = [training.copies[unpack(blocks, len(training.copies))].sum() for blocks in seen.swapaxes(0, 1)]
        voted = self.inspect(individual, VOTE)[1].terminal_classes.tolist()
        return np.array(rows), [None if at < 0 else training.classes.tolist()[at] for at in voted]

    def _score(self, genes: np.ndarray, work: int, hits: np.ndarray) -> np.ndarray:
        measures, drawn = np.empty((len(genes), len(CHOICES))), self.samples.current

        def score(part: slice) -> None:
            self._run(genes[part], drawn, work, measures[part], hits[part])

        self.workers.run(score, len(genes), _BLOCKS_AT_A_TIME // len(drawn.answers.rows))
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
        genes, measures = self.layout.matrix([individual]), np.empty((1, len(MEASURES)))
        return measures[0], self._run(genes, self.samples.whole, work, measures, NO_HITS)

    def _ask_user(self, function: FitnessFunction, genes: np.ndarray) -> np.ndarray:
        self.workers.check_time()
        measures = np.empty((1, len(MEASURES)))
        details = self._run(genes, self.samples.current, VOTE | STRUCTURE, measures, NO_HITS)
        reached = details.terminal_classes >= 0
        levels = details.levels[self.layout.shape.n_tests : -1]
        counts = details.counts[:-1][reached]
        value = np.array(function(counts, levels[reached], details.confusion), float, ndmin=1)
        if np.isnan(value).any():
            raise ValueError("The fitness function returned NaN or nothing, which cannot be ranked.")
        return value
