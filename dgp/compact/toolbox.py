"""The compact graph's toolbox."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgp.compact.adoption import translate
from dgp.compact.coding import MAX_COLUMNS, code_table
from dgp.compact.distillation import TEACHERS
from dgp.compact.freezing import freeze
from dgp.compact.genome import CompactGraph, Genome, decode
from dgp.compact.objective import Fit, Prices
from dgp.compact.operators import ArchiveBreeding, DropLines, Improvement, PricedLoss, SubgraphCrossover
from dgp.compact.problem import make_problem
from dgp.compact.search import LocalSearch, pruned
from dgp.compact.steering import make_scaling, make_steering
from dgp.compact.structure import Structure
from dgp.compact.thresholds import Thresholds
from dgp.data.columns import Column
from dgp.data.frames import as_frame
from dgp.data.table import ClassWeight, make_table
from dgp.data.training import Training, whole_numbers
from dgp.evolution.individual import Fitness, best
from dgp.evolution.settings import require_choice, require_number, require_whole
from dgp.evolution.toolbox import Seed, Toolbox, plain_classes
from dgp.graph.errors import r_squared
from dgp.graph.file import MAX_LINES
from dgp.graph.lines import MAX_DEPTH
from dgp.graph.nodes import Graph
from dgp.graph.predict import Predictor
from dgp.kernels.chance import generator
from dgp.kernels.index import Parameters
from dgp.model import Model
from dgp.structure.index import evaluate, safe_lopsided
from dgp.structure.leaves import graph_leaves

MAX_ROWS = 30_000  # more would hardly change so small a graph
_MAX_NUMERIC_ROWS = 20_000  # a number tells more than a class does
_FLAT_STARTS = 0.5  # of the first generation
_COLUMNS_A_SECOND = 100  # so many are prepared in a fraction of a second


def make_compact_toolbox(
    frame: Any,
    labels: Any,
    *,
    task: str = "classes",
    max_tests: int = 16,
    max_depth: int = 3,
    monotonic_cst: Any = None,
    require: Any = None,
    exclude: Any = None,
    cuts: Mapping[Any, Sequence[Any]] | None = None,
    scaling: Any = None,
    prices: Prices | None = None,
    teacher: str | None = "blend",
    population_size: int = 4,
    crossover_share: float = 0.33,
    selection: str = "tournament",
    tournament_size: int = 4,
    sample_weight: Any = None,
    groups: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> CompactToolbox:
    """The twin of `make_toolbox` for compact graphs, with the settings of `CompactGraphClassifier`.

    It also holds `improve`, a local search. Fitness is a cost, so its weight is -1. With
    `task="number"` it is the toolbox of `CompactGraphRegressor`.
    """
    require_whole(1, MAX_LINES, max_tests=max_tests)
    require_whole(1, MAX_DEPTH, max_depth=max_depth)
    require_choice(("classes", "number"), task=task)
    if task == "number" and not (scaling is None and class_weight is None):
        raise ValueError("scaling and class_weight are for classes.")
    require_number(0, 1, crossover_share=crossover_share)
    require_choice((*TEACHERS, None), teacher=teacher)
    if not isinstance(prices, Prices | None):
        raise ValueError(f"prices must be a dgp.Prices or None; got {prices!r}.")
    seconds = math.inf if time_limit is None else time_limit
    deadline = time.monotonic() + seconds / 2
    steering = make_steering(frame := as_frame(frame), monotonic_cst, require, exclude, cuts)
    if len(steering.require) > max_tests:
        raise ValueError(f"require names {len(steering.require)} columns, but max_tests is {max_tests}.")
    table = make_table(
        frame,
        labels,
        sample_weight,
        class_weight,
        _MAX_NUMERIC_ROWS if task == "number" else MAX_ROWS,
        time_limit,
        steering.exclude,
        steering.require,
        task == "number",
        groups,
    )
    frequencies = np.bincount(table.labels, table.weights, len(table.classes)).tolist()
    return CompactToolbox(
        *code_table(
            table, steering, int(np.clip(seconds * _COLUMNS_A_SECOND, MAX_COLUMNS // 8, MAX_COLUMNS))
        ),
        random_state,
        n_jobs,
        selection,
        deadline,
        max_tests=int(max_tests),
        max_depth=int(max_depth),
        steering=steering,
        scaling=make_scaling(scaling, plain_classes(table.classes), frequencies),
        prices=prices or Prices(),
        teacher=teacher,
        population_size=population_size,
        crossover_share=crossover_share,
        tournament_size=tournament_size,
    )


@dataclass
class _Page:
    graph: Graph
    outcomes: np.ndarray  # on the training rows
    sei: float | None = None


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
        selection: str,
        deadline: float,
        **settings: Any,
    ) -> None:
        super().__init__(training, random_state, n_jobs, selection, **settings)
        # An unseeded run must meet the same made-up rows again when it resumes from a checkpoint.
        rng = np.random.default_rng(self.settings["seed"] or 0)
        chosen = {
            name: settings[name] for name in ("steering", "prices", "teacher", "max_tests", "max_depth")
        }
        self.objective, self._pilot = make_problem(training, thresholds, rng=rng, deadline=deadline, **chosen)
        self.settings["targets"] = self.objective.loss.targets.data  # a hurried teacher makes another run
        self.layout = Genome(self.objective, settings["max_tests"])
        self._pages: dict[bytes, _Page] = {}
        self._breeding = ArchiveBreeding(self, settings["population_size"], settings["crossover_share"])
        self.equip(
            evaluate=PricedLoss(self.layout, self.objective, self.workers),
            mate=SubgraphCrossover(self.layout, self.stream, self.objective),
            mutate=DropLines(self.layout, self.stream, self.objective),
            improve=Improvement(self),
            breed=self._breeding,
        )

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
        return self._holder(self.layout.encode(fit.structure))

    def _holder(self, genes: np.ndarray) -> CompactGraph:
        return CompactGraph(genes, self.layout, Fitness((), self.weights))

    def _translated(self, graph: Any) -> np.ndarray:
        fit = self.objective.fit(translate(graph, self.objective))
        return self.layout.encode(pruned(self.objective, fit, self.layout.max_tests).structure)

    def first_generation(self, seeds: Sequence[Any] = ()) -> list[Any]:
        grown = super().first_generation()
        return self._breeding.archive([*grown, *(self._with_genes(grown[0], seed.genes) for seed in seeds)])

    def _with_genes(self, like: Any, genes: np.ndarray) -> Any:
        twin = self.clone(like)
        twin.genes = genes.copy()
        return twin

    def _sample_hits(self, individuals: Sequence[Any]) -> np.ndarray:
        truth = self.training.labels if self.training.amounts is None else self.training.amounts
        return np.array(
            [self._are_right(self._page(individual).outcomes, truth) for individual in individuals]
        )

    def _are_right(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """A number is right if it is within the noise, as in epsilon-lexicase selection."""
        return np.abs(predictions - truth) <= getattr(self.objective.loss, "spread", 0)

    def _measure(self, individual: Any) -> dict[str, float]:
        page, training = self._page(individual), self.training
        if training.amounts is not None and training.scatter is not None:
            r2 = r_squared(page.outcomes, training.amounts, training.weights, training.scatter.sum())
            return {"r2": r2, "size": page.graph.n_tests}
        if page.sei is None:
            copies, classes = whole_numbers(training.weights), page.graph.classes
            leaves = graph_leaves(
                Predictor(page.graph), self.values(page.graph), training.labels, copies, len(classes)
            )
            page.sei = evaluate(leaves, classes, Parameters(safe_lopsided(training.class_weights))).value
        accuracy = float(np.average(page.outcomes == training.labels, weights=training.weights))
        return {"accuracy": accuracy, "sei": page.sei, "size": page.graph.n_tests}

    def fitted_graph(self, individual: Any) -> Graph:
        return self._page(individual).graph

    def _page(self, individual: Any) -> _Page:
        """Remembered, since a graph often lasts for generations."""
        if (page := self._pages.get(key := self.layout.matrix([individual]).tobytes())) is None:
            if len(self._pages) > 2 * self.layout.max_tests:
                del self._pages[next(iter(self._pages))]
            graph = freeze(self.objective, self.structure(individual), self.training, self._blank())
            outcomes = Predictor(graph).outcomes(self.values(graph), len(self.training.labels))
            page = self._pages[key] = _Page(graph, outcomes)
        return page

    def _blank(self) -> Graph:
        training, settings = self.training, self.settings
        blank = self.new_graph([], [], [], steering=settings["steering"], scaling=settings["scaling"])
        if training.amounts is None:
            return blank
        classes, weight = (training.target or "target",), float(training.weights.sum())
        return replace(blank, classes=classes, frequencies=(weight,), has_floor=not training.may_be_negative)

    def check(self, model: Model) -> None:
        if unread := [name for name in model.graph.steering.require if name not in model.importances]:
            raise ValueError(
                f"require cannot be met: no line on {unread[0]!r} counts, within the other settings."
            )

    def columns_read(self, population: Sequence[Any]) -> set[Column]:
        """The columns that any of these graphs asks about."""
        questions = [own.question for individual in population for own in self.structure(individual)]
        return {
            self.training.columns[place]
            for place in set(self.objective.candidates.column[questions].tolist())
        }

    def smaller_models(self, population: Sequence[Any], n_tests: int) -> list[Model]:
        """The population's best model of each size below `n_tests`, the smallest first."""
        models: dict[int, Model] = {}
        for individual in best(population, len(population)):
            structure = self.structure(individual)
            if 0 < len(structure) < n_tests and not self.objective.lacking(structure):
                model = self.freeze(individual)
                models.setdefault(model.n_tests, model)
        return [models[size] for size in sorted(models) if size]
