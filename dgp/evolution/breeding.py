"""From one generation to the next: who is kept, who are the parents, and their children."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dgp.evolution.individual import Brood, best_places, clone, example, part, weighted_values
from dgp.evolution.operators import Operator, Variation, unwrap, varied
from dgp.evolution.selection import choose, picks_survivors
from dgp.kernels.rng import generator


class Breeding(Operator):
    """The next generation: elites, children of crossover and children of mutation, in fixed shares.

    If the toolbox chooses survivors, half of the population survives, and breeds the other half.
    """

    def __init__(self, toolbox: Any, elite_share: float, crossover_share: float) -> None:
        self.toolbox, self.elite_share, self.crossover_share = toolbox, elite_share, crossover_share

    def __call__(self, population: Sequence[Any]) -> list[Any]:
        return list(self.brood(population))

    def brood(self, population: Sequence[Any]) -> Sequence[Any]:
        """The next generation, as one matrix unless the individuals carry more than genes."""
        toolbox, size = self.toolbox, len(population)
        if name := survival(toolbox):
            kept = choose(toolbox, name, population, size - size // 2)
            parents = kept[choose_parents(toolbox, part(population, kept), size // 2)]
            n_crossed = 2 * int(len(parents) * self.crossover_share / 2)
        else:
            kept = best_places(population, max(1, round(size * self.elite_share)))
            parents = choose_parents(toolbox, population, size - len(kept))
            n_crossed = 2 * min(round(size * self.crossover_share / 2), len(parents) // 2)

        kinds = [population.like] if isinstance(population, Brood) else population
        if unwrap(toolbox.clone) is not clone or not all(parent.is_plain() for parent in kinds):
            survivors = list(map(toolbox.clone, part(population, kept)))
            for survivor in survivors:
                del survivor.fitness.values
            return survivors + offspring(toolbox, part(population, parents), n_crossed)
        chosen, first_mutant = np.append(kept, parents), len(kept) + n_crossed
        children = Brood(
            example(population), toolbox.layout.matrix(population).take(chosen, axis=0).view(np.int32)
        )
        children.wvalues = weighted_values(population)[chosen]
        unusual = _vary(toolbox, "mate", children, slice(len(kept), first_mutant), 2)
        unusual |= _vary(toolbox, "mutate", children, slice(first_mutant, size), 1)
        children.wvalues = None
        return [unusual.get(place) or children.make(place) for place in range(size)] if unusual else children


def _vary(toolbox: Any, name: str, brood: Brood, rows: slice, n_parents: int) -> dict[int, Any]:
    """Vary these rows in place. Returns, by row, the children that carry more than genes."""
    if isinstance(operator := unwrap(getattr(toolbox, name)), Variation) and operator.takes_matrices():
        operator.vary(brood.genes[rows].view(np.uint32))
        return {}
    parents, children = brood.views(rows), list[Any]()
    views = [parent.genes for parent in parents]
    for family in zip(*[iter(parents)] * n_parents, strict=True):
        children += varied(toolbox, name, *family)
    unusual = {}
    for place, (child, view) in enumerate(zip(children, views, strict=True), rows.start):
        if getattr(child, "genes", None) is not view:
            view[:] = toolbox.layout.matrix([child])[0]
        if not child.is_plain():
            del child.fitness.values
            unusual[place] = child
    return unusual


def survival(toolbox: Any) -> str | None:
    """The name of the operator that chooses who survives, if there is one."""
    return "survive" if hasattr(toolbox, "survive") else "select" if picks_survivors(toolbox.select) else None


def choose_parents(toolbox: Any, population: Sequence[Any], count: int) -> np.ndarray:
    """Where the parents stand. If `select` is busy choosing survivors, all have the same chance."""
    if picks_survivors(toolbox.select):
        return np.resize(generator(toolbox.stream).permutation(len(population)), count)
    return choose(toolbox, "select", population, count)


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


def breed(population: Sequence[Any], toolbox: Any) -> Sequence[Any]:
    """The toolbox's next generation."""
    breeding = unwrap(toolbox.breed)
    return breeding.brood(population) if isinstance(breeding, Breeding) else toolbox.breed(list(population))
