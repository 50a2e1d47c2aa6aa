"""What the loop needs of a toolbox, beyond DEAP's operators."""

from __future__ import annotations

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import base

from dgp.data.questions import Question
from dgp.data.training import Training
from dgp.evolution.individual import Layout, clone
from dgp.evolution.operators import BatchMap, Operator, Tournament, unwrap
from dgp.evolution.settings import require_whole
from dgp.evolution.workers import Workers
from dgp.graph.nodes import Graph, Node
from dgp.graph.predict import Predictor, Values
from dgp.graph.record import make_record
from dgp.kernels.chance import new_stream
from dgp.model import Model

Seed = int | np.random.RandomState | np.random.Generator | None


class Toolbox(base.Toolbox, ABC):
    """A DEAP toolbox that is bound to one training set.

    Besides DEAP's usual operators it has `breed(population)`, `resample(elite)`, `measure(individual)` and
    `freeze(individual)`. Any of them can be registered anew or decorated.
    """

    generations: int  # what `dgp.evolve` runs by default
    layout: Layout
    weights: tuple[float, ...]  # of the fitness

    def __init__(self, training: Training, random_state: Seed, n_jobs: int | None, **settings: Any) -> None:
        super().__init__()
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
        self.register("clone", clone)
        self.register("map", BatchMap(self.workers))
        self.register("select", Tournament(int(settings["tournament_size"]), self.stream))
        for name in ("individual", "population", "resample", "measure", "freeze"):
            self.register(name, getattr(self, f"_{name}"))

    @property
    @abstractmethod
    def questions(self) -> Sequence[Question]:
        """The questions that a test's gene chooses from."""

    def operators(self) -> dict[str, Any]:
        """What is registered, by name."""
        return {name: function for name, function in vars(self).items() if isinstance(function, partial)}

    def _is_customised(self) -> bool:
        own = (unwrap(function) for name, function in self.operators().items() if name != "map")
        return not all(
            isinstance(f, Operator) or f is clone or getattr(f, "__self__", None) is self for f in own
        )

    def seed_randomness(self, seed: int) -> None:
        """Seed the generators. A user's operators may draw from Python's and numpy's global ones."""
        self.stream[0] = seed
        if self._is_customised():
            random.seed(seed)
            np.random.seed(seed % 2**32)

    def get_randomness(self) -> np.ndarray:
        """The state of the generators that `seed_randomness` seeds."""
        if not self._is_customised():
            return self.stream.copy()
        _, keys, position, has_gauss, gauss = np.random.get_state()
        _, words, next_gauss = random.getstate()
        spare = np.array([gauss if has_gauss else np.nan, next_gauss], float).view(np.uint64)
        return np.concatenate([self.stream, spare, keys, np.array([position, *words], np.uint64)])

    def set_randomness(self, state: np.ndarray) -> None:
        self.stream[0] = state[0]
        if len(state) > 1:
            gauss, next_gauss = (
                None if np.isnan(spare) else float(spare) for spare in state[1:3].view(float)
            )
            np.random.set_state(
                ("MT19937", state[3:627].astype(np.uint32), int(state[627]), gauss is not None, gauss or 0.0)
            )
            random.setstate((3, tuple(state[628:].tolist()), next_gauss))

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

    def first_generation(self) -> list[Any]:
        """`population()`, which DEAP's users often register without a default size."""
        size = inspect.signature(self.population).parameters.get("n")
        needs_size = size is not None and size.default is size.empty
        return self.population(n=self.settings["population_size"]) if needs_size else self.population()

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
        graph, training = self.fitted_graph(individual), self.training
        record = make_record(
            Predictor(graph), self.values(graph), training.labels, training.represented, training.target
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
        classes = tuple(
            label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
            for label in training.classes
        )
        frequencies = tuple(training.class_weights.tolist())
        return Graph(
            training.inputs,
            training.columns,
            classes,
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
