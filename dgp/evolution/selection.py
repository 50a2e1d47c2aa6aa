"""Choosing parents and survivors: tournaments, lexicase selection and NSGA-II."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import tools

from dgp.evolution import kernels
from dgp.evolution.individual import Brood, merits, weighted_values
from dgp.evolution.operators import Operator, unwrap
from dgp.kernels.blocks import pack
from dgp.kernels.rng import generator

SELECTIONS = ("tournament", "lexicase", "nsga2")
_CASES_A_ROW = 4  # on average, where rows have many copies


class Selection(Operator, ABC):
    """It has DEAP's signature, and can also choose from a population that is one matrix."""

    @abstractmethod
    def places(self, individuals: Sequence[Any], k: int) -> np.ndarray:
        """Where the chosen stand."""

    def __call__(self, individuals: Sequence[Any], k: int) -> list[Any]:
        if k and not len(individuals):
            raise ValueError("There are no individuals to select from.")
        return [individuals[place] for place in self.places(individuals, k).tolist()] if k else []


class Tournament(Selection):
    """Tournament selection, like DEAP's but on the toolbox's own random numbers."""

    def __init__(self, size: int, stream: np.ndarray) -> None:
        self.size, self.stream = size, stream

    def places(self, individuals: Sequence[Any], k: int) -> np.ndarray:
        kernels.tournaments(merits(individuals), self.size, self.stream, winners := np.empty(k, np.int64))
        return winners


class Lexicase(Selection):
    """Spector's lexicase selection. The cases are the rows of the current sample, with their copies."""

    def __init__(self, toolbox: Any) -> None:
        self.toolbox = toolbox

    def places(self, individuals: Sequence[Any], k: int) -> np.ndarray:
        hits, rng = self.toolbox.sample_hits(individuals), generator(self.toolbox.stream)
        # Those who get the same rows right count as one, so that a choice ends when one kind is left.
        packed = np.packbits(hits, axis=1)
        _, firsts, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        hits, copies = hits[firsts], self.toolbox.sample_copies()
        copies = np.ceil(copies / max(1, copies.mean() / _CASES_A_ROW)).astype(int)
        cases = np.repeat(np.arange(len(copies)), copies * (hits.any(axis=0) & ~hits.all(axis=0)))

        everyone = _words(np.ones(len(firsts), bool))
        finalists = np.empty((k, len(everyone)), np.uint64)
        kernels.lexicase(_words(hits.T), cases, everyone, self.toolbox.stream, finalists)
        winners = np.unpackbits(finalists.view(np.uint8), axis=1, bitorder="little").argmax(axis=1)
        sizes = np.bincount(kinds)
        firsts = sizes.cumsum() - sizes
        return np.argsort(kinds, kind="stable")[firsts[winners] + rng.integers(sizes[winners])]


def _words(members: np.ndarray) -> np.ndarray:
    """Booleans as bits, along the last axis."""
    return pack(members).reshape(*members.shape[:-1], -1)


class Nsga2(Selection):
    """Deb's NSGA-II, as `deap.tools.selNSGA2`: by front, and within a front by crowding distance."""

    def places(self, individuals: Sequence[Any], k: int) -> np.ndarray:
        values = weighted_values(individuals)
        ranks = pareto_ranks(values)
        distances = _crowding_distances(values, ranks)
        if not isinstance(individuals, Brood):  # `selTournamentDCD` reads them
            for individual, distance in zip(individuals, distances.tolist(), strict=True):
                individual.fitness.crowding_dist = distance
        return np.lexsort((-distances, ranks))[:k]


def pareto_ranks(values: np.ndarray) -> np.ndarray:
    """The front of each row of weighted values, from 0."""
    distinct, places = np.unique(-values, axis=0, return_inverse=True)
    return kernels.pareto_ranks(-distinct.astype(float))[places.ravel()]


def _crowding_distances(values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    distances, sizes = np.zeros(len(values)), np.bincount(ranks)
    lasts = sizes.cumsum() - 1
    firsts = lasts + 1 - sizes
    for objective in values.T:
        order = np.lexsort((objective, ranks))
        ordered = objective[order]
        spans = np.repeat(ordered[lasts] - ordered[firsts], sizes) * values.shape[1]
        gaps = (np.roll(ordered, -1) - np.roll(ordered, 1)) / np.where(spans > 0, spans, np.inf)
        gaps[firsts] = gaps[lasts] = np.inf
        distances[order] += gaps
    return distances


def _bare(registered: Any) -> Any:
    """A registered function without its arguments and decorators."""
    while isinstance(registered, partial):
        registered = registered.func
    return inspect.unwrap(registered)


def picks_survivors(select: Any) -> bool:
    """Whether this is one of the selections that DEAP calls `select`, though they choose who survives."""
    function = _bare(select)
    known = (tools.selNSGA2, tools.selSPEA2, tools.selNSGA3)
    return function in known or isinstance(function, Nsga2 | tools.selNSGA3WithMemory)


def choose(toolbox: Any, name: str, population: Sequence[Any], k: int) -> np.ndarray:
    """Where those stand whom the toolbox's `select` or `survive` chooses."""
    selector = getattr(toolbox, name)
    if isinstance(operator := unwrap(selector), Selection):
        places = operator.places(population, k).tolist()
    else:
        individuals = list(population)
        if _bare(selector) is tools.selTournamentDCD:
            chosen = _crowded_tournaments(selector, individuals, k)
        else:
            chosen = selector(list(individuals), k)
        place_of = {id(individual): place for place, individual in enumerate(individuals)}
        places = [place_of[id(one)] if id(one) in place_of else individuals.index(one) for one in chosen]
    if len(places) != k:
        raise ValueError(f"toolbox.{name} was asked for {k} individuals, and returned {len(places)}.")
    return np.array(places, np.intp)


def _crowded_tournaments(selector: Any, individuals: list[Any], k: int) -> list[Any]:
    """DEAP's needs crowding distances, chooses in fours, and chooses no more than it is given."""
    Nsga2().places(individuals, 0)
    n_chosen = -(-k // 4) * 4
    return selector(individuals * -(-n_chosen // len(individuals)), n_chosen)[:k]
