"""The compact graph's toolbox."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from dgp.compact.coding import MAX_COLUMNS, code_table
from dgp.compact.distillation import TEACHERS
from dgp.compact.freezing import freeze
from dgp.compact.genome import CompactGraph, Genome, decode
from dgp.compact.objective import Fit, Prices
from dgp.compact.operators import ArchiveBreeding, DropLines, Improvement, PricedLoss, SubgraphCrossover
from dgp.compact.problem import make_problem
from dgp.compact.search import LocalSearch
from dgp.compact.structure import Structure
from dgp.compact.thresholds import Thresholds
from dgp.data.questions import Question
from dgp.data.table import ClassWeight, make_table
from dgp.data.training import Training, whole_numbers
from dgp.evolution.individual import Fitness, best
from dgp.evolution.settings import require_choice, require_number, require_whole
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.graph.lines import MAX_DEPTH
from dgp.graph.nodes import Graph
from dgp.graph.predict import Predictor
from dgp.kernels.chance import generator
from dgp.kernels.index import Parameters
from dgp.model import Model
from dgp.structure.index import evaluate, safe_lopsided
from dgp.structure.leaves import graph_leaves

MAX_TESTS = 128
MAX_ROWS = 50_000  # more would hardly change so small a graph
_FLAT_STARTS = 0.5  # of the first generation
_COLUMNS_A_SECOND = 100  # so many are prepared in a fraction of a second


def make_compact_toolbox(
    frame: Any,
    labels: Any,
    *,
    max_tests: int = 16,
    max_depth: int = 3,
    prices: Prices | None = None,
    teacher: str | None = "blend",
    population_size: int = 4,
    crossover_share: float = 0.33,
    tournament_size: int = 4,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> CompactToolbox:
    """The twin of `make_toolbox` for compact graphs, with the settings of `CompactGraphClassifier`.

    It also holds `improve`, a local search. Fitness is a cost, so its weight is -1.
    """
    require_whole(1, MAX_TESTS, max_tests=max_tests)
    require_whole(1, MAX_DEPTH, max_depth=max_depth)
    require_number(0, 1, crossover_share=crossover_share)
    require_choice((*TEACHERS, None), teacher=teacher)
    if not isinstance(prices, Prices | None):
        raise ValueError(f"prices must be a dgp.Prices or None; got {prices!r}.")
    seconds = math.inf if time_limit is None else time_limit
    deadline = time.monotonic() + seconds / 2
    table = make_table(frame, labels, sample_weight, class_weight, MAX_ROWS, time_limit)
    return CompactToolbox(
        *code_table(table, int(np.clip(seconds * _COLUMNS_A_SECOND, MAX_COLUMNS // 8, MAX_COLUMNS))),
        random_state,
        n_jobs,
        deadline,
        max_tests=int(max_tests),
        max_depth=int(max_depth),
        prices=prices or Prices(),
        teacher=teacher,
        population_size=population_size,
        crossover_share=crossover_share,
        tournament_size=tournament_size,
    )


class CompactToolbox(Toolbox):
    """The toolbox of compact graphs."""

    generations = 6
    weights = (-1.0,)
    layout: Genome

    def __init__(
        self,
        training: Training,
        thresholds: dict[str, Thresholds],
        random_state: Seed,
        n_jobs: int | None,
        deadline: float,
        **settings: Any,
    ) -> None:
        super().__init__(training, random_state, n_jobs, **settings)
        # An unseeded run must meet the same made-up rows again when it resumes from a checkpoint.
        rng = np.random.default_rng(self.settings["seed"] or 0)
        chosen = {name: settings[name] for name in ("prices", "teacher", "max_tests", "max_depth")}
        self.objective, self._pilot = make_problem(training, thresholds, rng=rng, deadline=deadline, **chosen)
        self.settings["targets"] = self.objective.loss.targets.data  # a hurried teacher makes another run
        self.layout = Genome(self.objective, settings["max_tests"])
        self._measured: tuple[bytes, dict[str, float]] = (b"", {})
        self._breeding = ArchiveBreeding(self, settings["population_size"], settings["crossover_share"])
        self.register("evaluate", PricedLoss(self.layout, self.objective, self.workers))
        self.register("mate", SubgraphCrossover(self.layout, self.stream, self.objective))
        self.register("mutate", DropLines(self.layout, self.stream, self.objective))
        self.register("improve", Improvement(self))
        self.register("breed", self._breeding)

    @property
    def questions(self) -> Sequence[Question]:
        return self.objective.candidates

    def structure(self, individual: Any) -> Structure:
        """An individual's usable lines."""
        return decode(self.layout.matrix([individual])[0], self.layout, self.objective)

    def _individual(self) -> CompactGraph:
        """A graph grown from the pilot's, or from a flat one: early nesting hides what simply adds up."""

        def judge(fit: Fit) -> float:
            self.workers.check_time()
            return fit.cost

        rng = generator(self.stream)
        start = self._pilot
        if rng.random() < _FLAT_STARTS:
            start = (
                LocalSearch(self.objective.flattened(), {}, self.layout.max_tests, rng, judge).run().structure
            )
        fit = LocalSearch(self.objective, start, self.layout.max_tests, rng, judge).run()
        return CompactGraph(self.layout.encode(fit.structure), self.layout, Fitness((), self.weights))

    def first_generation(self) -> list[Any]:
        return self._breeding.archive(super().first_generation())

    def _measure(self, individual: Any) -> dict[str, float]:
        if self._measured[0] != individual.genes.tobytes():  # an elite often lasts for generations
            graph, training = self.fitted_graph(individual), self.training
            predictor, values, labels = Predictor(graph), self.values(graph), training.labels
            right = predictor.winners_of(predictor.scores(values, len(labels))) == labels
            leaves = graph_leaves(
                predictor, values, labels, whole_numbers(training.weights), len(graph.classes)
            )
            index = evaluate(leaves, graph.classes, Parameters(safe_lopsided(training.class_weights)))
            accuracy = float(np.average(right, weights=training.weights))
            measures = {"accuracy": accuracy, "sei": index.value, "size": graph.n_tests}
            self._measured = (individual.genes.tobytes(), measures)
        return dict(self._measured[1])

    def fitted_graph(self, individual: Any) -> Graph:
        return freeze(self.objective, self.structure(individual), self.training, self.new_graph([], [], []))

    def smaller_models(
        self, population: Sequence[Any], n_tests: int, deadline: float = math.inf
    ) -> list[Model]:
        """The population's best model of each size below `n_tests`, the smallest first."""
        models: dict[int, Model] = {}
        for individual in best(population, len(population)):
            if 0 < len(self.structure(individual)) < n_tests and time.monotonic() < deadline:
                model = self.freeze(individual)
                models.setdefault(model.n_tests, model)
        return [models[size] for size in sorted(models) if size]
