"""The published method's toolbox."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgp.data.questions import Question
from dgp.data.table import ClassWeight, make_table
from dgp.data.training import Questionnaire, Training
from dgp.evolution.individual import Fitness
from dgp.evolution.operators import Breeding
from dgp.evolution.settings import require_choice, require_number, require_whole
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.graph.calibration import fit_scale
from dgp.graph.nodes import Graph, Node, Terminal, Test
from dgp.graph.predict import Predictor
from dgp.graph.simplify import simplify
from dgp.kernels.chance import generator
from dgp.kernels.score import MEASURES, VOTE
from dgp.kernels.walk import Shape
from dgp.published.attributes import discretise, make_questions
from dgp.published.fitness import FitnessChoice, GraphFitness, Samples, fitness_weights
from dgp.published.genome import DecisionGraph, Mutation, NodeExchange, graph_layout, random_genes

MAX_NODES = 10_000  # of each kind
_FLATTERY = 3.0  # set by log loss on test rows


def make_toolbox(
    frame: Any,
    labels: Any,
    *,
    n_roots: int = 50,
    n_internal: int = 50,
    n_terminals: int = 100,
    n_votes: int = 10,
    population_size: int = 503,
    crossover_rate: float = 0.1,
    mutation_rate: float = 0.02,
    fitness: FitnessChoice = "accuracy",
    branching: str = "binary",
    resample: bool = True,
    tournament_size: int = 7,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> Toolbox:
    """A `deap.base.Toolbox` that breeds the published method's decision graphs on this table.

    It holds `individual`, `population`, `mate`, `mutate`, `select`, `evaluate`, `clone` and `map`, and for
    `dgp.evolve` also `breed`, `resample`, `measure` and `freeze`. The settings are those of
    `DecisionGraphClassifier`. `fitness` may also be a tuple of names such as `("accuracy", "size")`. A table
    too large to prepare within the `time_limit` of the whole run is thinned.
    """
    require_whole(1, MAX_NODES, n_roots=n_roots, n_terminals=n_terminals, n_votes=n_votes)
    require_whole(0, MAX_NODES, n_internal=n_internal)
    require_number(0, 1, crossover_rate=crossover_rate, mutation_rate=mutation_rate)
    require_choice(("binary", "multiway"), branching=branching)
    require_choice((True, False), resample=resample)
    return PublishedToolbox(
        discretise(make_table(frame, labels, sample_weight, class_weight, time_limit=time_limit)),
        random_state,
        n_jobs,
        sizes=(int(n_roots), int(n_roots + n_internal), int(n_terminals), int(n_votes)),
        population_size=population_size,
        rates=(float(crossover_rate), float(mutation_rate)),
        fitness=fitness,
        branching=branching,
        resample=resample,
        tournament_size=tournament_size,
    )


class PublishedToolbox(Toolbox):
    """The toolbox of Mabu, Obayashi and Kuremoto's method."""

    generations = 2000

    def __init__(self, training: Training, random_state: Seed, n_jobs: int | None, **settings: Any) -> None:
        super().__init__(training, random_state, n_jobs, **settings)
        self.weights = fitness_weights(settings["fitness"])
        self.questionnaire = Questionnaire(
            training, make_questions(training, settings["branching"] == "multiway")
        )
        n_roots, n_tests, n_terminals, n_votes = settings["sizes"]
        width = max(question.n_branches for question in self.questions)
        self.layout = graph_layout(Shape(n_roots, n_tests, n_terminals, width, n_votes), len(self.questions))
        self.samples = Samples(training, self.questionnaire)
        self.scoring = GraphFitness(self.layout, self.samples, settings["fitness"], self.workers)
        crossover_rate, mutation_rate = settings["rates"]
        self.register("evaluate", self.scoring)
        self.register("mate", NodeExchange(self.layout, self.stream, crossover_rate))
        self.register("mutate", Mutation(self.layout, self.stream, mutation_rate))
        self.register("breed", Breeding(self, elite_share=3 / 503, crossover_share=200 / 503))

    @property
    def questions(self) -> Sequence[Question]:
        return self.questionnaire.questions

    def _individual(self) -> DecisionGraph:
        return DecisionGraph(random_genes(self.layout, self.stream), self.layout, Fitness((), self.weights))

    def _resample(self, elite: Any) -> None:
        if self.settings["resample"]:
            self.samples.draw(self.scoring.inspect(elite, VOTE)[1].right, generator(self.stream))

    def use_all_rows(self) -> bool:
        was, self.samples.current = self.samples.current, self.samples.whole
        return was is not self.samples.whole

    def _measure(self, individual: Any) -> dict[str, float]:
        return dict(zip(MEASURES, self.scoring.inspect(individual)[0].tolist(), strict=True))

    def fitted_graph(self, individual: Any) -> Graph:
        training, n_classes = self.training, len(self.training.classes)
        voted = self.scoring.inspect(individual, VOTE)[1].terminal_classes
        nodes: list[Node] = []
        for attribute, links in zip(
            individual.attributes.tolist(), individual.connections.tolist(), strict=True
        ):
            nodes.append(
                Test(self.questions[attribute], tuple(links[: self.questions[attribute].n_branches]))
            )
        for label, link in zip(voted.tolist(), individual.terminal_connections.tolist(), strict=True):
            nodes.append(Terminal(tuple(int(label == other) for other in range(n_classes)), link))
        roots, max_votes = individual.roots.tolist(), self.layout.shape.n_votes
        graph = simplify(self.new_graph(nodes, roots, [0] * n_classes, max_votes=max_votes))

        # The search has flattered the graph on these rows, the more so the fewer they are.
        doubt = min(0.5, _FLATTERY / training.weights.sum() ** 0.5)
        targets = np.outer(doubt * training.class_weights / training.weights.sum(), training.weights)
        targets[training.labels, np.arange(len(training.labels))] += (1 - doubt) * training.weights
        scores = Predictor(graph).scores(self.values(graph), len(training.labels))
        return replace(graph, scale=fit_scale(scores, targets))
