"""What the loop needs of a toolbox, beyond DEAP's operators."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from deap import base, tools

from dgp.data.columns import Column, sources_of
from dgp.data.frames import as_frame, locate
from dgp.data.scorer import Scorer
from dgp.data.settings import require_choice, require_whole
from dgp.data.table import Table
from dgp.evolution.batch import BatchEvaluation, BatchFitness
from dgp.evolution.individual import Fitness, Individual, Layout, clone
from dgp.evolution.operators import BatchMap, Operator, Registered, unwrap
from dgp.evolution.questions import Questions, named
from dgp.evolution.randomness import borrowed_globals
from dgp.evolution.selection import SELECTIONS, Lexicase, Nsga2, Tournament
from dgp.evolution.workers import Workers
from dgp.kernels.rng import new_stream
from dgp.model import Model
from dgp.validation.record import Record

Seed = int | np.random.RandomState | np.random.Generator | None


class Labelled(NamedTuple):
    """Rows that training did not see, encoded as its own were."""

    values: dict[str, np.ndarray]  # by column name
    truth: np.ndarray  # -1 for a class that training did not have


class Toolbox(base.Toolbox, ABC):
    """A DEAP toolbox that is bound to one training set.

    Besides DEAP's usual operators it has `breed(population)`, `resample(elite)`, `measure(individual)` and
    `freeze(individual)`. Any of them can be registered anew or decorated.
    """

    generations: int  # what `dgp.evolve` runs by default
    layout: Layout
    columns: tuple[Column, ...]  # that questions refer to
    weights: tuple[float, ...]  # of the fitness

    def __init__(
        self, table: Table, random_state: Seed, n_jobs: int | None, selection: str, **settings: Any
    ) -> None:
        super().__init__()
        require_choice(SELECTIONS, selection=selection)
        require_whole(2, population_size=settings["population_size"])
        require_whole(1, tournament_size=settings["tournament_size"])
        if isinstance(random_state, int | np.integer | float | str):
            require_whole(0, random_state=random_state)
        self.target, self.classes, self.inputs = table.target, table.classes, table.inputs
        self.provenance, self.positions, self.n_rows = table.provenance, table.positions, table.n_rows
        self.stream = new_stream(random_state)
        seed = None if random_state is None else int(self.stream[0])
        self.settings: dict[str, Any] = settings | {"seed": seed}
        self.workers = Workers(n_jobs)
        self.stock: dict[str, tuple[Any, dict[str, Any]]] = {}
        self.lexicase = Lexicase(self)
        tournament = Tournament(int(settings["tournament_size"]), self.stream)
        select = {"tournament": tournament, "lexicase": self.lexicase, "nsga2": Nsga2()}[selection]
        self.equip(clone=clone, map=BatchMap(self.workers), select=select)
        names = ("individual", "population", "resample", "measure", "freeze")
        self.equip(**{name: getattr(self, f"_{name}") for name in names})

    @property
    def questions(self) -> Questions:
        """The questions that a test's gene chooses from, by gene or by column name. Read-only."""
        if "_questions" not in vars(self):
            self._questions = named(self.layout.questions, self.layout.columns)
        return self._questions

    def register(self, alias: str, function: Any, *args: Any, **kargs: Any) -> None:
        """As in DEAP. A plain `tools.selNSGA2` is replaced by an equal that is far faster."""
        if function is tools.selNSGA2 and not args and not kargs:
            function = Nsga2()
        elif isinstance(function, BatchFitness):
            function, self.weights = BatchEvaluation(self, (function,)), function.weights
        registered: Any = Registered(function, *args, **kargs)
        registered.__name__, registered.__doc__ = alias, function.__doc__
        operator = getattr(function, "operator", None)
        registered.operator = function if isinstance(function, Operator) else operator
        setattr(self, alias, registered)

    def decorate(self, alias: str, *decorators: Any) -> None:
        """As in DEAP."""
        operator = getattr(getattr(self, alias), "operator", None)
        super().decorate(alias, *decorators)
        getattr(self, alias).operator = operator

    def equip(self, **operators: Any) -> None:
        """Register the operators that the toolbox comes with, and note how they were set."""
        for name, operator in operators.items():
            self.register(name, operator)
            operator = getattr(self, name).func
            self.stock[name] = operator, operator.settings() if isinstance(operator, Operator) else {}

    def operators(self) -> dict[str, Any]:
        """What is registered, by name."""
        return {name: function for name, function in vars(self).items() if isinstance(function, partial)}

    def _is_customised(self) -> bool:
        def is_own(function: Any) -> bool:
            if isinstance(function, Operator):
                return not isinstance(function, BatchEvaluation)
            return function is clone or getattr(function, "__self__", None) is self

        registered = (unwrap(function) for name, function in self.operators().items() if name != "map")
        return callable(self.settings.get("fitness")) or not all(map(is_own, registered))

    def seeded_globals(self, number: int) -> AbstractContextManager[None]:
        """For generation `number`, in which a user's operators may draw from the global generators."""
        return borrowed_globals(int(self.stream[0]), number) if self._is_customised() else nullcontext()

    @abstractmethod
    def _individual(self) -> Any:
        """A new graph."""

    def _population(self, n: int | None = None) -> list[Any]:
        """A list of `n` new graphs; by default, `population_size` of them."""
        size: Any = self.settings["population_size"] if n is None else n
        population = []
        for _ in range(size):
            self.workers.check_time()
            population.append(self.individual())
        return population

    def first_generation(self, seeds: Sequence[Any] = ()) -> list[Any]:
        """`population()`, with copies of the seeds in its first places."""
        # DEAP's users often register it without a default size.
        size = inspect.signature(self.population).parameters.get("n")
        needs_size = size is not None and size.default is size.empty
        population = self.population(n=self.settings["population_size"]) if needs_size else self.population()
        for individual, seed in zip(population, seeds, strict=False):
            individual.genes = seed.genes.copy()
        return population

    def adopt(self, graph: Any) -> Any:
        """A `Model`, or any toolbox's individual, as a new one that asks the nearest questions here."""
        if not isinstance(graph, Individual | Model):
            raise TypeError(f"Only individuals and models can be adopted, not a {type(graph).__name__}.")
        if isinstance(graph, Model):
            return self._holder(self._translated(graph))
        adopted = clone(graph)
        if graph.layout.key != self.layout.key:
            adopted.genes = self._translated(graph)
        if type(graph.fitness) is Fitness:  # it may come from a run with other objectives
            adopted.fitness = Fitness((), self.weights)
        adopted.layout = self.layout
        del adopted.fitness.values
        return adopted

    @abstractmethod
    def _holder(self, genes: np.ndarray) -> Any:
        """An individual with these genes."""

    @abstractmethod
    def _translated(self, graph: Any) -> np.ndarray:
        """The genes that come nearest to what a model or another toolbox's individual means."""

    def hits(self, individuals: Sequence[Any], rows: tuple[Any, Any] | None = None) -> np.ndarray:
        """Whether each graph gets each row right, as (individuals, rows).

        The rows are a `(frame, labels)` pair, or by default the training table's, in its own order.
        """
        if rows is None:
            return self._by_user_row(self._training_hits(self.layout.matrix(individuals)))
        labelled = self._labelled(*rows)
        predict = self._predictions(labelled)
        return np.array([self._are_right(predict(individual), labelled.truth) for individual in individuals])

    def votes(self, individuals: Sequence[Any]) -> np.ndarray:
        """Each graph's votes for the training rows, in the table's order, as (individuals, rows, classes).

        A scorecard's votes are its points, and for a number its one prediction. A row that takes no part in
        training, since it has no weight, has none.
        """
        return self._by_user_row(self._training_votes(self.layout.matrix(individuals)))

    def _by_user_row(self, found: np.ndarray) -> np.ndarray:
        if len(self.positions) == self.n_rows:
            return found
        spread = np.zeros((len(found), self.n_rows, *found.shape[2:]), found.dtype)
        spread[:, self.positions] = found
        return spread

    @abstractmethod
    def _training_votes(self, genes: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _training_hits(self, genes: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def sample_votes(self) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The current sample's positions in the table, its truth, and a function from genes to votes."""

    def validator(self, frame: Any, labels: Any) -> Callable[[Any], dict[str, float]]:
        """A function that measures a graph's model on these rows, for the logbook."""
        rows, title = self._labelled(frame, labels), f"validation_{self.target.score_name}"
        predict = self._predictions(rows)
        return lambda individual: {title: self.target.score(predict(individual), rows.truth)}

    def _labelled(self, frame: Any, labels: Any) -> Labelled:
        truth = self.target.encode(labels, len(frame := as_frame(frame)))
        sources = sources_of(self.columns)
        places = locate([source.name for source in sources], frame, self.inputs)
        given = {
            one.name: one.encode_finite(frame.iloc[:, at]) for one, at in zip(sources, places, strict=True)
        }
        return Labelled({column.name: column.read(given) for column in self.columns}, truth)

    def _are_right(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return predictions == truth

    def _predictions(self, rows: Labelled) -> Callable[[Any], np.ndarray]:
        def predict(individual: Any) -> np.ndarray:
            scorer = self.scorer(individual)
            values = [rows.values[column.name] for column in scorer.columns]
            return scorer.target.outcomes(scorer.totals(values, len(rows.truth)))

        return predict

    @abstractmethod
    def sample_hits(self, individuals: Sequence[Any]) -> np.ndarray:
        """Whether each graph gets each of the current sample's distinct rows right."""

    @abstractmethod
    def sample_copies(self) -> np.ndarray:
        """How often each of the current sample's distinct rows is in it."""

    def _resample(self, elite: Any) -> None:
        """Draw the next generation's sample, if samples change."""

    def use_all_rows(self) -> bool:
        """Score on the whole training set until the next `resample`. Returns whether that is a change."""
        return False

    @abstractmethod
    def _measure(self, individual: Any) -> dict[str, float]:
        """A graph's accuracy, SEI and size on the whole training set."""

    def _freeze(self, individual: Any) -> Model:
        """A graph as a simplified `Model`, with its votes set on the whole training set."""
        scorer, record = self._recorded(individual)
        return Model(scorer, replace(record, **self.provenance))

    @abstractmethod
    def _recorded(self, individual: Any) -> tuple[Scorer, Record]: ...

    @abstractmethod
    def scorer(self, individual: Any) -> Scorer:
        """The same without its record."""

    @abstractmethod
    def data(self) -> tuple[Any, ...]:
        """All that the search knows of the table, for a checkpoint's name."""

    def check(self, model: Model) -> None:
        """Refuse a run's model if it does not meet the settings."""
