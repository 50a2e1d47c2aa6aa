"""The compact method's fitness, local search and breeding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgp.compact.objective import Fit
from dgp.compact.search import improved, improved_for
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
        found: list[Any] = [None] * len(genes)

        def measure(one: slice) -> None:
            found[one.start] = self.toolbox.measures(self.toolbox.fit(genes[one.start]), self.fitness)

        self.toolbox.workers.run(measure, len(genes), 1)
        return np.array(found, float).reshape(len(genes), len(self.toolbox.weights))


class Improvement(Operator):
    """Local search, in place. The toolbox's `evaluate` decides which changes stay."""

    def __init__(self, toolbox: Any) -> None:
        self.toolbox = toolbox

    def __call__(self, individual: Any) -> tuple[Any]:
        self._improve(individual, generator(self.toolbox.stream))
        return (individual,)

    def follows_cost(self) -> bool:
        """Whether the fitness is the objective's own cost, which the search can follow by itself."""
        evaluate = unwrap(self.toolbox.evaluate)
        return isinstance(evaluate, CardFitness) and evaluate.fitness == "cost"

    def each(self, individuals: Sequence[Any]) -> None:
        """The same for several individuals, on the toolbox's threads."""
        rngs = [generator(self.toolbox.stream) for _ in individuals]
        self.toolbox.workers.run(
            lambda one: self._improve(individuals[one.start], rngs[one.start]), len(rngs), 1
        )

    def _improve(self, individual: Any, rng: np.random.Generator) -> None:
        toolbox, layout = self.toolbox, self.toolbox.layout
        fit = toolbox.fit(layout.matrix([individual])[0])
        if self.follows_cost():
            fit = improved(toolbox.objective, fit, rng, toolbox.workers.check_time)
        else:
            fit = improved_for(self._judge(toolbox.clone(individual)), toolbox.objective, fit, rng)
        individual.genes[:] = layout.encode(fit.structure)
        del individual.fitness.values

    def _judge(self, trial: Any) -> Callable[[Fit], Any]:
        def judge(fit: Fit) -> tuple[float, ...]:
            self.toolbox.workers.check_time()
            trial.genes = self.toolbox.layout.encode(fit.structure)
            trial.fitness.values = self.toolbox.evaluate(trial)
            return len(self.toolbox.objective.lacking(fit.structure)), *(
                -value for value in trial.fitness.wvalues
            )

        return judge


def improve_all(toolbox: Any, individuals: list[Any]) -> list[Any]:
    improve = unwrap(toolbox.improve)
    if not (isinstance(improve, Improvement) and improve.follows_cost()):
        return [varied(toolbox, "improve", individual)[0] for individual in individuals]
    improve.each(individuals)
    return individuals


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
            return list(
                part(
                    everyone,
                    choose(toolbox, name, everyone, min(len(everyone), toolbox.objective.max_tests + 1)),
                )
            )
        distinct = {individual.genes.tobytes(): individual for individual in everyone}
        return best(list(distinct.values()), max(self.n_children, len(population)))
