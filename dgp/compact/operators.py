"""The compact graph's fitness, crossover, mutation, local search and breeding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dgp.compact.genome import Genome, decode
from dgp.compact.objective import Fit, Objective
from dgp.compact.search import LocalSearch, pruned
from dgp.compact.structure import Structure, ancestors, joined, without
from dgp.evolution.breeding import choose_parents, offspring, survival, varied
from dgp.evolution.individual import best, merits, part
from dgp.evolution.operators import Evaluation, Operator, Variation, score, unwrap
from dgp.evolution.selection import choose
from dgp.evolution.workers import Workers
from dgp.kernels.chance import generator

_REMEMBERED = 4096  # costs
_MOST_DROPPED = 3
_DROP_COLUMN = 0.3  # the chance that a mutation drops all the lines of one column


@dataclass(eq=False)
class PricedLoss(Evaluation):
    """The objective's cost for each row of the table."""

    layout: Genome
    objective: Objective
    workers: Workers
    _costs: dict[bytes, float] = field(default_factory=dict)

    def values(self, genes: np.ndarray) -> np.ndarray:
        costs = np.empty((len(genes), 1))
        self.workers.run(lambda one: costs[one].fill(self._cost(genes[one.start])), len(genes), 1)
        return costs / self.objective.loss.weight

    def __call__(self, individual: Any) -> tuple[float, ...]:
        genes, cost = getattr(individual, "known_cost", (None, 0.0))
        if genes == individual.genes.tobytes():  # a trial of `improve`, which has just fitted it
            return (cost / self.objective.loss.weight,)
        return super().__call__(individual)

    def _cost(self, genes: np.ndarray) -> float:
        if (cost := self._costs.get(genes.tobytes())) is None:
            if len(self._costs) > _REMEMBERED:
                self._costs.clear()
            cost = self._costs[genes.tobytes()] = self.objective.fit(
                decode(genes, self.layout, self.objective)
            ).cost
        return cost


@dataclass(eq=False)
class _StructureVariation(Variation):
    layout: Genome
    objective: Objective

    def _read(self, genes: np.ndarray) -> Structure:
        return decode(genes, self.layout, self.objective)


class DropLines(_StructureVariation):
    """Mutation: drop a few lines, or all those of one column, with the lines that lie under them."""

    def vary(self, genes: np.ndarray) -> None:
        for row in genes:
            structure, rng = self._read(row), generator(self.stream)
            lines = list(structure)
            dropped = [lines[at] for at in rng.permutation(len(lines))[: rng.integers(_MOST_DROPPED) + 1]]
            if dropped and rng.random() < _DROP_COLUMN:
                column_of = self.objective.candidates.column
                dropped = [own for own in lines if column_of[own.question] == column_of[dropped[0].question]]
            for own in dropped:
                structure = without(structure, own)
            row[:] = self.layout.encode(structure)


class SubgraphCrossover(_StructureVariation):
    """Give each parent some of the other's lines, with those that lead to them, and prune it back to size."""

    def vary(self, genes: np.ndarray) -> None:
        for pair in genes[: len(genes) // 2 * 2].reshape(-1, 2, genes.shape[1]):
            structures, rng = [self._read(row) for row in pair], generator(self.stream)
            for row, own, donor in zip(pair, structures, structures[::-1], strict=True):
                given = [line for line in donor if line not in own and rng.random() < 0.5]
                graft = {line: donor[line] for last in given for line in (last, *ancestors(last))}
                fit = pruned(self.objective, self.objective.fit(joined(graft, own)), self.layout.max_tests)
                row[:] = self.layout.encode(fit.structure)


class Improvement(Operator):
    """Local search, in place. The toolbox's `evaluate` decides which changes stay."""

    def __init__(self, toolbox: Any) -> None:
        self.toolbox = toolbox

    def __call__(self, individual: Any) -> tuple[Any]:
        self._improve(individual, generator(self.toolbox.stream))
        return (individual,)

    def each(self, individuals: Sequence[Any]) -> None:
        """The same for several individuals, on the toolbox's threads."""
        rngs = [generator(self.toolbox.stream) for _ in individuals]
        self.toolbox.workers.run(
            lambda one: self._improve(individuals[one.start], rngs[one.start]), len(rngs), 1
        )

    def _improve(self, individual: Any, rng: np.random.Generator) -> None:
        toolbox, trial = self.toolbox, self.toolbox.clone(individual)

        def judge(fit: Fit) -> tuple[float, ...]:
            toolbox.workers.check_time()
            trial.genes = toolbox.layout.encode(fit.structure)
            trial.known_cost = (trial.genes.tobytes(), fit.cost)
            trial.fitness.values = toolbox.evaluate(trial)
            return tuple(-value for value in trial.fitness.wvalues)

        search = LocalSearch(
            toolbox.objective, toolbox.structure(individual), toolbox.layout.max_tests, rng, judge
        )
        individual.genes = toolbox.layout.encode(search.run().structure)
        del individual.fitness.values


class ArchiveBreeding(Operator):
    """The next generation is the best graph of each size, among the parents and their improved children.

    If the toolbox chooses survivors, it is as many of those.
    """

    def __init__(self, toolbox: Any, n_children: int, crossover_share: float) -> None:
        self.toolbox, self.n_children, self.crossover_share = toolbox, n_children, crossover_share

    def __call__(self, population: Sequence[Any]) -> list[Any]:
        toolbox = self.toolbox
        n_crossed = 2 * min(round(self.n_children * self.crossover_share / 2), self.n_children // 2)
        parents = part(population, choose_parents(toolbox, population, self.n_children))
        children = offspring(toolbox, parents, n_crossed)
        improve = unwrap(toolbox.improve)
        if isinstance(improve, Improvement) and isinstance(unwrap(toolbox.evaluate), PricedLoss):
            improve.each(children)
        else:
            children = [varied(toolbox, "improve", child)[0] for child in children]
        if not (name := survival(toolbox)):
            return self.archive(children, population)
        score(children, toolbox)
        everyone = [*population, *children]
        return list(
            part(everyone, choose(toolbox, name, everyone, min(len(everyone), toolbox.layout.max_tests + 1)))
        )

    def archive(self, newcomers: list[Any], population: Sequence[Any] = ()) -> list[Any]:
        """The best of each size. A new elite is also pruned line by line, while that fills places."""
        toolbox = self.toolbox
        score(newcomers, toolbox)
        places = self._best_of_each_size([*population, *newcomers])
        elite = best(list(places.values()), 1)[0]
        if any(elite is newcomer for newcomer in newcomers):
            fit = toolbox.objective.fit(toolbox.structure(elite))
            while size := len(fit.structure):
                fit, smaller = pruned(toolbox.objective, fit, size - 1), toolbox.clone(elite)
                smaller.genes = toolbox.layout.encode(fit.structure)
                score([smaller], toolbox)
                if size - 1 not in places or smaller.fitness > places[size - 1].fitness:
                    places[size - 1] = smaller
                elif len(places) > max(places):
                    break
        return [places[size] for size in sorted(places)]

    def _best_of_each_size(self, individuals: list[Any]) -> dict[int, Any]:
        order = np.argsort(-merits(individuals), kind="stable")[::-1]
        return {len(self.toolbox.structure(individuals[at])): individuals[at] for at in order}
