"""Individuals whose genes are one array of whole numbers, and populations of them."""

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from functools import cached_property
from typing import Any, Self

import numpy as np
from deap import base

from dgp.data.columns import Column
from dgp.evolution.kernels import within_limits


class Fitness(base.Fitness):
    """A DEAP fitness that carries its own weights, so that no class need be created for it."""

    def __init__(self, values: Sequence[float] = (), weights: Sequence[float] = (1.0,)) -> None:
        self.weights = weights
        if len(values):
            self.values = values

    def __deepcopy__(self, memo: Any) -> Fitness:
        twin = Fitness((), self.weights)
        twin.wvalues = self.wvalues
        return twin


class Limits(np.ndarray):
    """An array that DEAP's operators accept as a sequence of bounds."""

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(Limits) if array.ndim else array.view(np.ndarray)[()]


Sequence.register(Limits)


class Layout:
    """What the genes of one kind of graph mean, and which values they may take: 0 up to their `limits`.

    A gene that names a question is a position in `questions`, which ask about `columns`. Two layouts with
    the same `key` give the same genes the same meaning.
    """

    scoring: Any = None  # what knows the training rows, which a pickled individual leaves behind

    def __init__(
        self,
        limits: np.ndarray,
        shape: Any,
        questions: Any = (),
        columns: Sequence[Column] = (),
        key: Any = None,
    ) -> None:
        self.limits = limits.astype(np.uint32)
        self.shape, self.questions, self.columns, self.key = shape, tuple(questions), columns, key

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "scoring"}

    def __deepcopy__(self, memo: Any) -> Layout:
        return self

    def matrix(self, individuals: Sequence[Any]) -> np.ndarray:
        """The genes as (individuals, genes), checked, since kernels trust them."""
        owners = [individuals.like] if isinstance(individuals, Brood) else individuals
        if any(getattr(owner, "layout", self).key != self.key for owner in owners):
            raise ValueError(
                "This graph is of a toolbox with other questions or sizes. `toolbox.adopt` translates it."
            )
        if isinstance(individuals, Brood):
            genes = individuals.genes
        else:
            rows: list[Any] = [getattr(individual, "genes", None) for individual in individuals]
            are_arrays = all(isinstance(row, np.ndarray) and row.dtype.kind in "iu" for row in rows)
            if not are_arrays or any(row.shape != self.limits.shape for row in rows):
                raise ValueError(
                    f"Malformed genome: `genes` must be an array of {len(self.limits)} integers."
                )
            genes = np.array(rows).reshape(len(rows), len(self.limits))
        narrow = genes if genes.dtype == np.int32 else genes.astype(int).clip(-1, 2**31 - 1).astype(np.int32)
        if not within_limits(narrow.view(np.uint32), self.limits):
            row, gene = np.argwhere(narrow.view(np.uint32) >= self.limits)[0]
            raise ValueError(
                f"Malformed genome: gene {gene} is {genes[row, gene]}, outside 0 to {self.limits[gene] - 1}."
            )
        return narrow.view(np.uint32)


class Individual:
    """A graph's genes and fitness. It is a sequence of its genes, so DEAP's own operators can work on it.

    `Individual(other)` copies another's genes, which is how a class from `deap.creator` is filled.
    """

    genes: np.ndarray
    layout: Layout
    fitness: Any

    def __init__(
        self, genes: np.ndarray | Individual, layout: Layout | None = None, fitness: Any = None
    ) -> None:
        if isinstance(genes, Individual):
            layout, fitness = genes.layout, Fitness((), genes.fitness.weights)
            genes = genes.genes.copy()
        if layout is None:
            raise TypeError("Give another individual to copy, such as `toolbox.individual()`.")
        self.genes, self.layout = genes, layout
        if "fitness" not in self.__dict__:  # `deap.creator` has set the user's own by now
            self.fitness = Fitness() if fitness is None else fitness

    @property
    def limits(self) -> np.ndarray:
        """Gene i may take the values 0 to `limits[i] - 1`."""
        return self.layout.limits.astype(int).view(Limits)

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: Any) -> Any:
        return copy(self.genes[index])  # a view would corrupt `a[i:j], b[i:j] = b[i:j], a[i:j]`

    def __setitem__(self, index: Any, value: Any) -> None:
        self.genes[index] = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Individual) and np.array_equal(self.genes, other.genes)

    def __deepcopy__(self, memo: Any = None) -> Self:
        twin = object.__new__(type(self))
        twin.genes, twin.layout, twin.fitness = self.genes.copy(), self.layout, self.fitness.__deepcopy__({})
        if len(self.__dict__) > 3:
            for name in self.__dict__.keys() - twin.__dict__.keys():
                setattr(twin, name, deepcopy(getattr(self, name), memo))
        return twin

    def is_plain(self) -> bool:
        """Whether it is only genes and dgp's own fitness, with nothing of the user's riding on it."""
        return type(self.fitness) is Fitness and len(self.__dict__) == 3

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with fitness {self.fitness.values}>"


def clone(individual: Any) -> Any:
    """A deep copy, without `copy.deepcopy`'s bookkeeping."""
    return individual.__deepcopy__({})


class Brood(Sequence[Any]):
    """A population as one matrix of genes. Individuals are made, as copies, only if someone asks for them.

    Making them is Python's work, which threads cannot share.
    """

    def __init__(self, like: Individual, genes: np.ndarray) -> None:
        self.like, self.genes = like, genes
        self.wvalues: np.ndarray | None = None

    def set_fitness(self, wvalues: np.ndarray) -> None:
        self.wvalues = wvalues
        vars(self).pop("_individuals", None)

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: Any) -> Any:
        return self._individuals[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._individuals)

    def views(self, rows: slice) -> list[Any]:
        """Individuals whose genes are these very rows, with their fitness."""
        kind, layout, weights = type(self.like), self.like.layout, self.like.fitness.weights
        found = [kind(genes, layout, Fitness((), weights)) for genes in self.genes[rows]]
        if self.wvalues is not None:
            for individual, values in zip(found, self.wvalues[rows].tolist(), strict=True):
                individual.fitness.wvalues = tuple(values)
        return found

    def make(self, index: int) -> Any:
        """A new individual with one row's genes and fitness."""
        fitness = Fitness((), self.like.fitness.weights)
        if self.wvalues is not None:
            fitness.wvalues = tuple(self.wvalues[index].tolist())
        return type(self.like)(self.genes[index].copy(), self.like.layout, fitness)

    @cached_property
    def _individuals(self) -> list[Any]:
        return self.copy().views(slice(None))

    def copy(self) -> Brood:
        twin = Brood(self.like, self.genes.copy())
        twin.wvalues = self.wvalues
        return twin


def example(population: Sequence[Any]) -> Any:
    """An individual of the population's kind."""
    return population.like if isinstance(population, Brood) else population[0]


def part(population: Sequence[Any], places: np.ndarray) -> Sequence[Any]:
    """Some of a population."""
    if not isinstance(population, Brood):
        return [population[place] for place in places.tolist()]
    chosen = Brood(population.like, population.genes.take(places, axis=0))
    chosen.wvalues = None if population.wvalues is None else population.wvalues[places]
    return chosen


def weighted_values(population: Sequence[Any]) -> np.ndarray:
    """The fitness of scored individuals as (individuals, objectives), where more is always better."""
    if isinstance(population, Brood) and population.wvalues is not None:
        return population.wvalues
    if not all(individual.fitness.valid for individual in population):
        raise ValueError("An individual has no fitness yet; evaluate the population first.")
    return np.array([individual.fitness.wvalues for individual in population])


def merits(population: Sequence[Any]) -> np.ndarray:
    """One number for each individual, in DEAP's order: by the first objective, then the next."""
    values = weighted_values(population)
    if values.shape[1] == 1:
        return np.ascontiguousarray(values[:, 0])
    return np.unique(values, axis=0, return_inverse=True)[1].ravel().astype(float)


def best_places(population: Sequence[Any], count: int) -> np.ndarray:
    """Where the fittest stand, best first; of equals, the earliest."""
    return np.argsort(-merits(population), kind="stable")[:count]


def best(population: Sequence[Any], count: int) -> list[Any]:
    """The fittest individuals, best first."""
    pick = population.make if isinstance(population, Brood) else population.__getitem__
    return [pick(place) for place in best_places(population, count).tolist()]
