"""The choices of fitness and of rates that both toolboxes take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dgp.data.settings import require_choice, require_number
from dgp.evolution.batch import BatchFitness
from dgp.evolution.operators import GENE_KINDS

FitnessChoice = str | Sequence[str] | Mapping[str, float] | Callable[..., Any]
_MINIMISED = ("size", "cost", "gini")


def measure_names(fitness: FitnessChoice, choices: tuple[str, ...] | None = None) -> list[str]:
    """The measures that a choice of fitness reads, checked against any `choices`."""
    if callable(fitness):
        return []
    names: Any = list(fitness) if isinstance(fitness, tuple | list | Mapping) and fitness else [fitness]
    for name in names if choices else ():
        require_choice(choices or (), fitness=name)
    for factor in fitness.values() if isinstance(fitness, Mapping) else ():
        require_number(-1e300, 1e300, **{"Each factor of fitness": factor})
    return names


def fitness_weights(fitness: FitnessChoice) -> tuple[float, ...]:
    """DEAP's weights for a choice of fitness. Only size, cost and Gini's index are minimised."""
    if isinstance(fitness, BatchFitness):
        return fitness.weights
    if callable(fitness) or isinstance(fitness, Mapping):
        return (1.0,)
    return tuple(-1.0 if name in _MINIMISED else 1.0 for name in measure_names(fitness))


def mutation_rates(usual: float, *by_kind: float | None) -> dict[str, float]:
    """P_m of attributes, connections and roots; each is the `usual` unless it has its own."""
    require_number(0, 1, mutation_rate=usual)
    rates = {kind: usual if rate is None else rate for kind, rate in zip(GENE_KINDS, by_kind, strict=True)}
    require_number(0, 1, **{f"{kind[:-1]}_mutation_rate": rate for kind, rate in rates.items()})
    return {kind: float(rate) for kind, rate in rates.items()}
