"""The compact graph's toolbox."""

from __future__ import annotations

import math
import time
from functools import partial
from typing import Any

import numpy as np

from dgp.compact.candidates import make_candidates
from dgp.compact.genome import CompactGraph, GuidedMutation, PricedLoss, SubgraphCrossover, compact_layout
from dgp.compact.lesson import plan_search
from dgp.compact.points import whole_points
from dgp.data.cuts import fine_cuts
from dgp.data.questions import Question
from dgp.data.table import ClassWeight, make_table
from dgp.data.training import Questionnaire, Training, make_training, whole_numbers
from dgp.evolution.individual import Fitness
from dgp.evolution.operators import Breeding
from dgp.evolution.settings import require_number, require_whole
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.graph.nodes import MAX_SCALE, MIN_SCALE, Graph, Node, Terminal, Test
from dgp.graph.predict import Predictor
from dgp.graph.simplify import drop_unread_columns, simplify
from dgp.kernels.chance import generator
from dgp.kernels.index import Parameters
from dgp.model import Model
from dgp.structure.index import evaluate, safe_lopsided
from dgp.structure.leaves import graph_leaves

MAX_TESTS = 128
MAX_ROWS = 50_000  # more would hardly change so small a graph
_BINS = 48
_CUTS_A_SECOND = 5000  # so many are prepared in a fraction of a second


def make_compact_toolbox(
    frame: Any,
    labels: Any,
    *,
    max_tests: int = 16,
    population_size: int = 6,
    crossover_share: float = 0.33,
    tournament_size: int = 4,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> CompactToolbox:
    """The twin of `make_toolbox` for compact graphs, with the settings of `CompactGraphClassifier`.

    Fitness is a loss, so its weight is -1.
    """
    require_whole(1, MAX_TESTS, max_tests=max_tests)
    require_number(0, 1, crossover_share=crossover_share)
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit / 2)
    table = make_table(frame, labels, sample_weight, class_weight, MAX_ROWS, time_limit)
    affordable = math.inf if time_limit is None else time_limit * _CUTS_A_SECOND / len(table.columns)
    return CompactToolbox(
        make_training(table, partial(fine_cuts, n_bins=int(np.clip(affordable, 2, _BINS)))),
        random_state,
        n_jobs,
        deadline,
        max_tests=int(max_tests),
        population_size=population_size,
        crossover_share=crossover_share,
        tournament_size=tournament_size,
    )


class CompactToolbox(Toolbox):
    """The toolbox of compact graphs."""

    generations = 90
    weights = (-1.0,)

    def __init__(
        self, training: Training, random_state: Seed, n_jobs: int | None, deadline: float, **settings: Any
    ) -> None:
        super().__init__(training, random_state, n_jobs, **settings)
        self.questionnaire = Questionnaire(training, make_candidates(training) or [Question(0, missing=1)])
        self.layout = compact_layout(settings["max_tests"], len(self.questions))
        # An unseeded run must meet the same made-up rows again when it resumes from a checkpoint.
        rng = np.random.default_rng(self.settings["seed"] or 0)
        self.search, self._pilot, self._trust = plan_search(
            training, self.questionnaire, settings["max_tests"], rng, deadline
        )
        self.settings["lesson"] = self.search.lesson.targets  # a teacher that was hurried makes another run
        self._measured: tuple[bytes, dict[str, float]] = (b"", {})
        self.register("evaluate", PricedLoss(self.layout, self.search, self.workers))
        self.register("mate", SubgraphCrossover(self.layout, self.stream, self.search, self.workers))
        self.register("mutate", GuidedMutation(self.layout, self.stream, self.search, self.workers))
        self.register("breed", Breeding(self, elite_share=1 / 6, crossover_share=settings["crossover_share"]))

    def _individual(self) -> CompactGraph:
        """A graph grown greedily from nothing, or now and then from the pilot's."""
        rng = generator(self.stream)
        start = self._pilot * (rng.random() < 0.25)
        genes = self.search.child(start, rng, shake=self.settings["max_tests"] - self.search.fit(start).size)
        return CompactGraph(genes.view(np.int32), self.layout, Fitness((), self.weights))

    def _measure(self, individual: Any) -> dict[str, float]:
        if self._measured[0] != individual.genes.tobytes():  # an elite often lasts for generations
            graph, training = drop_unread_columns(self._graph(individual)), self.training
            predictor, values, labels = Predictor(graph), self.values(graph), training.labels
            right = predictor.winners_of(predictor.scores(values, len(labels))) == labels
            leaves = graph_leaves(
                predictor, values, labels, whole_numbers(training.weights), len(graph.classes)
            )
            self._measured = (
                individual.genes.tobytes(),
                {
                    "accuracy": float(np.average(right, weights=training.weights)),
                    "sei": evaluate(
                        leaves, graph.classes, Parameters(safe_lopsided(training.class_weights))
                    ).value,
                    "size": self.search.fit(self.layout.matrix([individual])[0]).size,
                },
            )
        return dict(self._measured[1])

    def fitted_graph(self, individual: Any) -> Graph:
        return simplify(self._graph(individual))

    def _graph(self, individual: Any) -> Graph:
        """The genome with a terminal on every branch."""
        genes = self.layout.matrix([individual])[0]
        fit, tests = self.search.exact_fit(genes), genes.reshape(-1, 4).tolist()
        points, unit = whole_points(fit, self.search.lesson.ridge)
        votes = dict(zip(fit.branches.tolist(), map(tuple, points.T.tolist()), strict=True))
        nodes: list[Node] = []
        terminals: list[Node] = []
        for number, (question, _, *steps) in enumerate(tests):
            links = []
            for branch, step in enumerate(steps):
                following = number + step if 0 < step < len(tests) - number else None
                terminals.append(Terminal(votes.get(2 * number + branch, (0,) * len(points)), following))
                links.append(len(tests) + len(terminals) - 1)
            nodes.append(Test(self.questions[question], tuple(links)))
        roots = [number for number, test in enumerate(tests) if test[1]]
        scale = float(f"{np.clip(unit * self._trust, MIN_SCALE, MAX_SCALE):.3g}")
        return self.new_graph(nodes + terminals, roots, votes[-1], scale=scale)

    def smaller_models(self, individual: Any, n_tests: int, deadline: float = math.inf) -> list[Model]:
        """A model of each size below `n_tests`, found by pruning the individual; the smallest first."""
        rng, smaller = np.random.default_rng(0), self.clone(individual)
        genes = self.layout.matrix([individual])[0]
        models: list[Model] = []
        while (size := self.search.fit(genes).size) > 1 and time.monotonic() < deadline:
            children = [self.search.child(genes, rng, shake=shake, max_tests=size - 1) for shake in (0, 1)]
            genes = min(children, key=self.search.cost)
            smaller.genes = genes.view(np.int32)
            if 0 < (model := self.freeze(smaller)).n_tests < n_tests:
                models.append(model)
                n_tests = model.n_tests
        return models[::-1]
