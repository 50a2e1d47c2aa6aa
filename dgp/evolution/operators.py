"""What the operators of both toolboxes share.

Each has DEAP's signature, and also a form that takes a whole matrix of genes. A generation is bred and scored
in that form only while the toolbox still holds these very operators, and both forms draw the same random
numbers, so wrapping an operator changes the speed of a run and not its result.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dgp.evolution.individual import Brood, Fitness, Layout, best, best_places, clone, merits
from dgp.evolution.kernels import tournaments
from dgp.evolution.workers import Workers
from dgp.kernels.chance import generator


def unwrap(registered: Any) -> Any:
    """The function that was registered in a toolbox, unless arguments were bound to it."""
    while isinstance(registered, partial) and not registered.args and not registered.keywords:
        registered = registered.func
    return registered


class Operator:
    """One of dgp's own operators. Its settings are among those of the toolbox that made it."""


@dataclass(eq=False)
class Variation(Operator, ABC):
    """A crossover, which takes two individuals, or a mutation, which takes one. It changes them in place."""

    layout: Layout
    stream: np.ndarray

    @abstractmethod
    def vary(self, genes: np.ndarray) -> None:
        """Change each row, or each pair of rows, in place."""

    def __call__(self, *individuals: Any) -> tuple[Any, ...]:
        genes = self.layout.matrix(individuals)
        self.vary(genes)
        for individual, row in zip(individuals, genes.view(np.int32), strict=True):
            individual.genes = row
        return individuals


class Evaluation(Operator, ABC):
    """A fitness function."""

    layout: Layout

    @abstractmethod
    def values(self, genes: np.ndarray) -> np.ndarray:
        """The fitness of each row, as (rows, objectives)."""

    def __call__(self, individual: Any) -> tuple[float, ...]:
        return tuple(self.values(self.layout.matrix([individual]))[0].tolist())


class Tournament(Operator):
    """Tournament selection, like DEAP's but on the toolbox's own random numbers."""

    def __init__(self, size: int, stream: np.ndarray) -> None:
        self.size, self.stream = size, stream

    def places(self, individuals: Sequence[Any], k: int) -> np.ndarray:
        if not len(individuals):
            raise ValueError("There are no individuals to select from.")
        return tournaments(merits(individuals), k, self.size, self.stream)

    def __call__(self, individuals: Sequence[Any], k: int) -> list[Any]:
        return [individuals[place] for place in self.places(individuals, k).tolist()]


class BatchMap(Operator):
    """`map`, except that dgp's own fitness function gets all the individuals at once."""

    def __init__(self, workers: Workers) -> None:
        self.workers = workers

    def __call__(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        if isinstance(evaluation := unwrap(function), Evaluation):
            return list(map(tuple, evaluation.values(evaluation.layout.matrix(list(*iterables))).tolist()))
        results = []
        for arguments in zip(*iterables, strict=False):
            self.workers.check_time()
            results.append(function(*arguments))
        return results


class Breeding(Operator):
    """The next generation: elites, children of crossover and children of mutation, in fixed shares."""

    def __init__(self, toolbox: Any, elite_share: float, crossover_share: float) -> None:
        self.toolbox, self.elite_share, self.crossover_share = toolbox, elite_share, crossover_share

    def __call__(self, population: Sequence[Any]) -> list[Any]:
        return list(self.brood(population))

    def brood(self, population: Sequence[Any]) -> Sequence[Any]:
        """The next generation, as one matrix if no operator of the user's needs individuals."""
        toolbox, size = self.toolbox, len(population)
        n_elites = max(1, round(size * self.elite_share))
        n_crossed = 2 * min(round(size * self.crossover_share / 2), (size - n_elites) // 2)
        select, mate, mutate = unwrap(toolbox.select), unwrap(toolbox.mate), unwrap(toolbox.mutate)
        like = population.like if isinstance(population, Brood) else population[0]
        if (
            isinstance(select, Tournament)
            and isinstance(mate, Variation)
            and isinstance(mutate, Variation)
            and unwrap(toolbox.clone) is clone
            and type(like.fitness) is Fitness
            and len(vars(like)) == 3  # nothing of the user's rides on the individuals
        ):
            places = np.append(best_places(population, n_elites), select.places(population, size - n_elites))
            genes = mutate.layout.matrix(population).take(places, axis=0)
            mate.vary(genes[n_elites : n_elites + n_crossed])
            mutate.vary(genes[n_elites + n_crossed :])
            return Brood(like, genes.view(np.int32))

        if len(like.fitness.weights) > 1 and not isinstance(select, Tournament):
            # A selection by dominance, as in NSGA-II, chooses who survives: half, who then breed the others.
            elites = selected(toolbox, population, size - size // 2)
            parents = [
                elites[place] for place in generator(toolbox.stream).permutation(len(elites))[: size // 2]
            ]
            n_crossed = 2 * int(len(parents) * self.crossover_share / 2)
        else:
            elites, parents = best(population, n_elites), selected(toolbox, population, size - n_elites)
        children = list(map(toolbox.clone, elites))
        for elite in children:
            del elite.fitness.values
        return children + offspring(toolbox, parents, n_crossed)


def selected(toolbox: Any, population: Sequence[Any], count: int) -> list[Any]:
    """What the toolbox's `select` chooses."""
    chosen = list(toolbox.select(list(population), count))
    if len(chosen) != count:
        raise ValueError(f"toolbox.select was asked for {count} individuals, and returned {len(chosen)}.")
    return chosen


def offspring(toolbox: Any, parents: Sequence[Any], n_crossed: int) -> list[Any]:
    """Copies of the parents without fitness: the first ones crossed in pairs, and the others mutated."""
    parents, children = list(map(toolbox.clone, parents)), list[Any]()
    pairs = zip(parents[:n_crossed:2], parents[1:n_crossed:2], strict=True)
    for name, families in (("mate", pairs), ("mutate", zip(parents[n_crossed:]))):
        for family in families:
            children += varied(toolbox, name, *family)
    for child in children:
        del child.fitness.values
    return children


def varied(toolbox: Any, name: str, *family: Any) -> Sequence[Any]:
    """What one of the toolbox's operators makes of these individuals."""
    toolbox.workers.check_time()
    children = getattr(toolbox, name)(*family)
    if not isinstance(children, tuple | list) or len(children) != len(family):
        raise TypeError(f"toolbox.{name} must return a tuple of {len(family)} individual(s).")
    return children


def breed(population: Sequence[Any], toolbox: Any) -> Sequence[Any]:
    """The toolbox's next generation."""
    breeding = unwrap(toolbox.breed)
    return breeding.brood(population) if isinstance(breeding, Breeding) else toolbox.breed(list(population))


def score(population: Sequence[Any], toolbox: Any) -> None:
    """Give every individual its fitness on the current sample."""
    evaluation, batched = unwrap(toolbox.evaluate), isinstance(unwrap(toolbox.map), BatchMap)
    if isinstance(population, Brood) and isinstance(evaluation, Evaluation) and batched:
        values = evaluation.values(evaluation.layout.matrix(population))
    else:
        values = np.array(list(toolbox.map(toolbox.evaluate, list(population))), float)
    weights = (population.like if isinstance(population, Brood) else population[0]).fitness.weights
    if values.shape != (len(population), len(weights)):
        raise ValueError(
            f"The fitness function must return a tuple of {len(weights)} number(s), one for each weight."
        )
    if np.isnan(values).any():
        raise ValueError("The fitness function returned NaN, which cannot be ranked.")
    if isinstance(population, Brood):
        population.set_fitness(values * weights)
    else:
        for individual, row in zip(population, values.tolist(), strict=True):
            individual.fitness.values = row
