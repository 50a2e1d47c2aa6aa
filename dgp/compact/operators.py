"""The compact method's fitness, local search and breeding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dgp.compact.objective import Fit
from dgp.compact.search import improved, improved_for
from dgp.data.threads import one_blas_thread
from dgp.evolution.breeding import choose_parents, offspring, survival
from dgp.evolution.individual import best, part
from dgp.evolution.operators import Evaluation, Operator, score, unwrap, varied
from dgp.evolution.selection import choose
from dgp.kernels.rng import generator


@dataclass(eq=False)
class CardFitness(Evaluation):
    """Measures of a scorecard whose points are fitted."""

    toolbox: Any
    fitness: Any

    def __post_init__(self) -> None:
        self.layout = self.toolbox.layout

    def values(self, genes: np.ndarray) -> np.ndarray:
        found = []
        for row in genes:
            self.toolbox.workers.check_time()
            found.append(self.toolbox.measures(self.toolbox.fit(row), self.fitness))
        return np.array(found, float).reshape(len(genes), len(self.toolbox.weights))


class Improvement(Operator):
    """Local search, in place. The toolbox's `evaluate` decides which changes stay."""

    def __init__(self, toolbox: Any) -> None:
        self.toolbox = toolbox

    @one_blas_thread()
    def __call__(self, individual: Any) -> tuple[Any]:
        toolbox, rng = self.toolbox, generator(self.toolbox.stream)
        fit, evaluate = toolbox.fit(toolbox.layout.matrix([individual])[0]), unwrap(toolbox.evaluate)
        if isinstance(evaluate, CardFitness) and evaluate.fitness == "cost":  # the search's own measure
            fit = improved(toolbox.objective, fit, rng, toolbox.workers.check_time)
        else:
            fit = improved_for(partial(self._judge, toolbox.clone(individual)), toolbox.objective, fit, rng)
        individual.genes[:] = toolbox.layout.encode(fit.structure)
        del individual.fitness.values
        return (individual,)

    def _judge(self, trial: Any, fit: Fit) -> tuple[float, ...]:
        self.toolbox.workers.check_time()
        trial.genes = self.toolbox.layout.encode(fit.structure)
        trial.fitness.values = self.toolbox.evaluate(trial)
        n_lacking = len(self.toolbox.objective.lacking(fit.structure))
        return n_lacking, *(-value for value in trial.fitness.wvalues)


def improve_all(toolbox: Any, individuals: list[Any]) -> list[Any]:
    return [varied(toolbox, "improve", individual)[0] for individual in individuals]


class MemeticBreeding(Operator):
    """The next generation is the best among the parents and their improved children."""

    def __init__(self, toolbox: Any, n_children: int, crossover_share: float) -> None:
        self.toolbox, self.n_children, self.crossover_share = toolbox, n_children, crossover_share

    def __call__(self, population: Sequence[Any]) -> list[Any]:
        toolbox = self.toolbox
        n_crossed = 2 * min(round(self.n_children * self.crossover_share / 2), self.n_children // 2)
        parents = part(population, choose_parents(toolbox, population, self.n_children))
        children = improve_all(toolbox, offspring(toolbox, parents, n_crossed))
        score(children, toolbox)
        everyone = [*population, *children]
        if name := survival(toolbox):
            n_kept = min(len(everyone), toolbox.objective.max_tests + 1)
            return list(part(everyone, choose(toolbox, name, everyone, n_kept)))
        distinct = {individual.genes.tobytes(): individual for individual in everyone}
        return best(list(distinct.values()), max(self.n_children, len(population)))
