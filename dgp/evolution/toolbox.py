"""What the loop needs of a toolbox, beyond DEAP's operators."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools

from dgp.data.frames import Values
from dgp.data.labelled import Labelled, label_rows
from dgp.data.questions import Question
from dgp.data.training import Training, whole_numbers
from dgp.evolution.individual import Fitness, Individual, Layout, clone
from dgp.evolution.operators import BatchMap, Operator, unwrap
from dgp.evolution.randomness import borrowed_globals
from dgp.evolution.selection import SELECTIONS, Lexicase, Nsga2, Tournament
from dgp.evolution.settings import require_choice, require_whole
from dgp.evolution.workers import Workers
from dgp.graph.errors import r_squared
from dgp.graph.nodes import Graph, Node
from dgp.graph.predict import Predictor
from dgp.graph.record import make_record
from dgp.kernels.chance import new_stream
from dgp.model import Model

Seed = int | np.random.RandomState | np.random.Generator | None


def plain_classes(classes: np.ndarray) -> tuple[Any, ...]:
    """The labels as Python's own values, where it has such."""
    return tuple(
        label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label for label in classes
    )


class Toolbox(base.Toolbox, ABC):
    """A DEAP toolbox that is bound to one training set.

    Besides DEAP's usual operators it has `breed(population)`, `resample(elite)`, `measure(individual)` and
    `freeze(individual)`. Any of them can be registered anew or decorated.
    """

    generations: int  # what `dgp.evolve` runs by default
    layout: Layout
    weights: tuple[float, ...]  # of the fitness

    def __init__(
        self, training: Training, random_state: Seed, n_jobs: int | None, selection: str, **settings: Any
    ) -> None:
        super().__init__()
        require_choice(SELECTIONS, selection=selection)
        require_whole(2, population_size=settings["population_size"])
        require_whole(1, tournament_size=settings["tournament_size"])
        if isinstance(random_state, int | np.integer | float | str):
            require_whole(0, random_state=random_state)
        self.training = training
        self.stream = new_stream(random_state)
        self.settings: dict[str, Any] = settings | {
            "seed": None if random_state is None else int(self.stream[0])
        }
        self.workers = Workers(n_jobs)
        self.stock: dict[str, tuple[Any, dict[str, Any]]] = {}
        self.lexicase = Lexicase(self)
        tournament = Tournament(int(settings["tournament_size"]), self.stream)
        select = {"tournament": tournament, "lexicase": self.lexicase, "nsga2": Nsga2()}[selection]
        self.equip(clone=clone, map=BatchMap(self.workers), select=select)
        names = ("individual", "population", "resample", "measure", "freeze")
        self.equip(**{name: getattr(self, f"_{name}") for name in names})

    @property
    def questions(self) -> Sequence[Question]:
        """The questions that a test's gene chooses from."""
        return self.layout.questions

    def register(self, alias: str, function: Any, *args: Any, **kargs: Any) -> None:
        """As in DEAP. A plain `tools.selNSGA2` is replaced by an equal that is far faster."""
        is_nsga2 = function is tools.selNSGA2 and not args and not kargs
        super().register(alias, Nsga2() if is_nsga2 else function, *args, **kargs)

    def equip(self, **operators: Any) -> None:
        """Register the operators that the toolbox comes with, and note how they were set."""
        for name, operator in operators.items():
            self.register(name, operator)
            self.stock[name] = operator, operator.settings() if isinstance(operator, Operator) else {}

    def operators(self) -> dict[str, Any]:
        """What is registered, by name."""
        return {name: function for name, function in vars(self).items() if isinstance(function, partial)}

    def _is_customised(self) -> bool:
        own = (unwrap(function) for name, function in self.operators().items() if name != "map")
        return callable(self.settings.get("fitness")) or not all(
            isinstance(f, Operator) or f is clone or getattr(f, "__self__", None) is self for f in own
        )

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

        The rows are a `(frame, labels)` pair, or by default the distinct rows of the current sample.
        """
        if rows is None:
            return self._sample_hits(individuals)
        labelled = label_rows(self.training, *rows)
        predict = self._predictions(labelled)
        return np.array([self._are_right(predict(individual), labelled.labels) for individual in individuals])

    def validator(self, frame: Any, labels: Any) -> Callable[[Any], dict[str, float]]:
        """A function that measures a graph's model on these rows, for the logbook."""
        rows = label_rows(self.training, frame, labels)
        predict = self._predictions(rows)
        if self.training.amounts is not None:
            return lambda individual: {"validation_r2": r_squared(predict(individual), rows.labels)}
        return lambda individual: {"validation_accuracy": float(np.mean(predict(individual) == rows.labels))}

    def _are_right(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return predictions == truth

    def _predictions(self, rows: Labelled) -> Callable[[Any], np.ndarray]:
        def predict(individual: Any) -> np.ndarray:
            predictor = Predictor(self.fitted_graph(individual))
            values = [rows.values[column.name] for column in predictor.graph.columns]
            return predictor.outcomes(values, len(rows.labels))

        return predict

    @abstractmethod
    def _sample_hits(self, individuals: Sequence[Any]) -> np.ndarray: ...

    def sample_copies(self) -> np.ndarray:
        """How often each of the current sample's distinct rows is in it."""
        return whole_numbers(self.training.weights)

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
        return self.as_model(self.fitted_graph(individual))

    def check(self, model: Model) -> None:
        """Refuse a run's model if it does not meet the settings."""

    def as_model(self, graph: Graph) -> Model:
        """A frozen graph, with what it does on the training rows."""
        training = self.training
        labels, copies = training.labels * (not graph.is_numeric), training.represented
        scatter = (
            0 if training.scatter is None else training.scatter.sum() * copies.sum() / training.weights.sum()
        )
        record = make_record(
            Predictor(graph), self.values(graph), labels, copies, training.target, training.amounts, scatter
        )
        return Model(graph, record)

    @abstractmethod
    def fitted_graph(self, individual: Any) -> Graph:
        """A graph with its votes and scale set, simplified."""

    def new_graph(
        self, nodes: Sequence[Node], roots: Sequence[int], base: Sequence[int], **more: Any
    ) -> Graph:
        """A graph over the training set's columns and classes."""
        training = self.training
        frequencies = tuple(training.class_weights.tolist())
        return Graph(
            training.inputs,
            training.columns,
            plain_classes(training.classes),
            frequencies,
            tuple(nodes),
            tuple(roots),
            tuple(base),
            **more,
        )

    def values(self, graph: Graph) -> Values:
        """The training rows, as a graph reads them."""
        places = {column.name: place for place, column in enumerate(self.training.columns)}
        return [self.training.values(places[column.name]) for column in graph.columns]
