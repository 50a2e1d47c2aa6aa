"""One population's evolution: the loop, and what is kept of it."""

import time
from collections import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from dgp.evolution.breeding import breed
from dgp.evolution.individual import Brood, best, clone, example, part, weighted_values
from dgp.evolution.logbook import Entry, Scribe
from dgp.evolution.operators import score
from dgp.evolution.selection import pareto_ranks
from dgp.evolution.toolbox import Toolbox

HALL_OF_FAME_SIZE = 10
N_LEADERS = 3  # offered to the hall of fame in each generation, or as many as the user's own holds

Steps = abc.Generator[None]


class Generation(NamedTuple):
    """A scored population, with all that is needed to breed the next. This is what a callback is given."""

    number: int
    population: Sequence[Any]
    elite: Any
    entry: Entry  # of the logbook
    randomness: np.ndarray
    island: int = 0


def next_population(toolbox: Toolbox, population: Sequence[Any], elite: Any) -> Sequence[Any]:
    """The loop of Figure 3."""
    toolbox.resample(elite)
    children = breed(population, toolbox)
    score(children, toolbox)
    return children


def _equally_fit(first: Any, second: Any) -> bool:
    return first.fitness == second.fitness


class Run:
    """The last whole generation of a population, with its logbook's entries and its hall of fame."""

    def __init__(self, hall_of_fame: tools.HallOfFame | None = None) -> None:
        self.last: Generation | None = None
        self.entries: list[Entry] = []
        self.was_stopped = False  # by the callback
        self._has_own_hall = hall_of_fame is None
        self.hall_of_fame = tools.HallOfFame(HALL_OF_FAME_SIZE) if hall_of_fame is None else hall_of_fame

    @property
    def number(self) -> int:
        return -1 if self.last is None else self.last.number

    def honour(self, entrants: Sequence[Any]) -> None:
        """Offer individuals to the hall of fame."""
        self._hall_for(entrants[0]).update(entrants)

    def _hall_for(self, like: Any) -> tools.HallOfFame:
        """For several objectives, the default is their Pareto front."""
        if self._has_own_hall and not self.hall_of_fame and len(like.fitness.weights) > 1:
            self.hall_of_fame = tools.ParetoFront(_equally_fit)
        return self.hall_of_fame

    def advance(
        self, toolbox: Toolbox, until: int, scribe: Scribe, start: Callable[[Toolbox], Sequence[Any]]
    ) -> Steps:
        """Evolve up to generation `until`, yielding after each. It may be stopped at any moment."""
        origin = time.perf_counter() - (self.entries[-1]["time"] if self.entries else 0.0)
        try:
            while self.number < until:
                if self.last is not None:
                    toolbox.workers.check_time()
                    toolbox.stream[0] = self.last.randomness[0]
                with toolbox.seeded_globals(self.number + 1):
                    if self.last is None:
                        score(population := start(toolbox), toolbox)
                    else:
                        population = next_population(toolbox, self.last.population, self.last.elite)
                    self._record(toolbox, population, scribe, origin)
                yield
        finally:
            if self.entries and self.entries[-1]["gen"] > self.number:  # stopped while recording
                self.entries.pop()
            toolbox.use_all_rows()

    def _record(self, toolbox: Toolbox, population: Sequence[Any], scribe: Scribe, origin: float) -> None:
        randomness, hall = toolbox.stream.copy(), self._hall_for(example(population))
        is_front = isinstance(hall, tools.ParetoFront)
        leaders = best(
            population, N_LEADERS if self._has_own_hall or is_front else max(hall.maxsize, N_LEADERS)
        )
        entrants = population if is_front else leaders
        if toolbox.use_all_rows():  # scores from different samples do not compare
            is_matrix = isinstance(entrants, Brood)
            entrants = part(entrants, np.arange(len(entrants))) if is_matrix else list(map(clone, entrants))
            score(entrants, toolbox)
        if is_front:
            entrants = part(entrants, np.flatnonzero(pareto_ranks(weighted_values(entrants)) == 0))
        entry = scribe.entry(toolbox, self.number + 1, population, leaders[0])
        self.honour(entrants)
        entry["time"] = time.perf_counter() - origin
        self.entries.append(entry)
        self.last = Generation(entry["gen"], population, leaders[0], entry, randomness)
