"""One population's evolution: the loop, and what is kept of it."""

from __future__ import annotations

import time
from collections import abc
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from dgp.evolution.individual import best, clone, weighted_values
from dgp.evolution.operators import breed, score
from dgp.evolution.toolbox import Toolbox

HALL_OF_FAME_SIZE = 10
LOGBOOK_FIELDS = ("gen", "nevals", "fitness", "mean_fitness", "accuracy", "sei", "size", "time")
N_LEADERS = 3  # offered to the hall of fame in each generation

Steps = abc.Generator[None, None, None]


class Generation(NamedTuple):
    """A scored population, with all that is needed to breed the next."""

    number: int
    population: Sequence[Any]
    leaders: list[Any]  # the fittest few, the elite first
    randomness: np.ndarray


def scored(toolbox: Toolbox, number: int, population: Sequence[Any]) -> Generation:
    score(population, toolbox)
    return Generation(number, population, best(population, N_LEADERS), toolbox.get_randomness())


def generations_after(toolbox: Toolbox, generation: Generation) -> Iterator[Generation]:
    """The loop of Figure 3."""
    toolbox.set_randomness(generation.randomness)
    for number in count(generation.number + 1):
        toolbox.workers.check_time()
        toolbox.resample(generation.leaders[0])
        generation = scored(toolbox, number, breed(generation.population, toolbox))
        yield generation


def _equally_fit(first: Any, second: Any) -> bool:
    return first.fitness == second.fitness


class Run:
    """The last whole generation of a population, with its logbook and hall of fame."""

    def __init__(self) -> None:
        self.last: Generation | None = None
        self.logbook = tools.Logbook()
        self.logbook.header = LOGBOOK_FIELDS
        self.hall_of_fame = tools.HallOfFame(HALL_OF_FAME_SIZE)

    @property
    def number(self) -> int:
        return -1 if self.last is None else self.last.number

    def honour(self, entrants: Sequence[Any]) -> None:
        """Offer individuals to the hall of fame, which for several objectives is their Pareto front."""
        if not self.hall_of_fame and len(entrants[0].fitness.weights) > 1:
            self.hall_of_fame = tools.ParetoFront(_equally_fit)
        self.hall_of_fame.update(entrants)

    def advance(self, toolbox: Toolbox, until: int, population: Sequence[Any] | None = None) -> Steps:
        """Evolve up to generation `until`, yielding after each. It may be stopped at any moment."""
        origin = time.perf_counter() - (self.logbook[-1]["time"] if self.logbook else 0.0)
        try:
            if self.last is None:
                self._record(toolbox, scored(toolbox, 0, population or toolbox.first_generation()), origin)
                yield
            assert self.last is not None
            for _, generation in zip(
                range(self.number, until), generations_after(toolbox, self.last), strict=False
            ):
                self._record(toolbox, generation, origin)
                yield
        finally:
            if self.logbook and self.logbook[-1]["gen"] > self.number:  # stopped while recording
                self.logbook.pop(len(self.logbook) - 1)
            toolbox.use_all_rows()

    def _record(self, toolbox: Toolbox, generation: Generation, origin: float) -> None:
        elite, entrants = generation.leaders[0], generation.leaders
        if len(elite.fitness.weights) > 1:
            entrants = list(generation.population)
        if toolbox.use_all_rows():  # scores from different samples do not compare
            entrants = [clone(entrant) for entrant in entrants]
            score(entrants, toolbox)
        measures = toolbox.measure(elite)
        self.honour(entrants)
        self.logbook.record(
            gen=generation.number,
            nevals=len(generation.population),
            fitness=elite.fitness.values[0],
            mean_fitness=float(
                weighted_values(generation.population)[:, 0].mean() / elite.fitness.weights[0]
            ),
            accuracy=measures["accuracy"],
            sei=measures["sei"],
            size=int(measures["size"]),
            time=time.perf_counter() - origin,
        )
        self.last = generation
