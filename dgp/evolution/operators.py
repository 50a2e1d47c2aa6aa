"""What the operators of both toolboxes share.

Each has DEAP's signature, and also a form that takes a whole matrix of genes. A generation is bred and scored
in that form only while the toolbox still holds these very operators, and both forms draw the same random
numbers, so wrapping an operator changes the speed of a run and not its result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from dgp.data.settings import require_number
from dgp.evolution.individual import Brood, Layout, example
from dgp.evolution.workers import Workers

GENE_KINDS = ("attributes", "connections", "roots")


def unwrap(registered: Any) -> Any:
    """The function that was registered in a toolbox, unless arguments were bound to it."""
    while isinstance(registered, partial) and not registered.args and not registered.keywords:
        registered = registered.func
    return registered


class Registered(partial):
    """A registered function. One of dgp's operators has its settings here, even if it is decorated."""

    operator: Any = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.func if self.operator is None else self.operator, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name == "operator":
            super().__setattr__(name, value)
        elif self.operator is None or hasattr(self.operator, name):
            setattr(self.func if self.operator is None else self.operator, name, value)
        else:
            raise AttributeError(f"toolbox.{self.__name__} has no setting {name!r}.")


class Operator:
    """One of dgp's own operators."""

    def settings(self) -> dict[str, Any]:
        """What decides its behaviour, besides the toolbox that it works for."""
        kinds = (bool, int, float, str, tuple, list, dict, np.generic, FunctionType, partial)
        return {
            name: value for name, value in vars(self).items() if isinstance(value, kinds) and name[0] != "_"
        }


@dataclass(eq=False)
class Variation(Operator, ABC):
    """A crossover, which takes two individuals, or a mutation, which takes one. It changes them in place."""

    layout: Layout
    stream: np.ndarray

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "rate":
            require_number(0, 1, rate=value)
        super().__setattr__(name, float(value) if name == "rate" else value)

    @abstractmethod
    def vary(self, genes: np.ndarray) -> None:
        """Change each row, or each pair of rows, in place."""

    def takes_matrices(self) -> bool:
        """Whether `vary` does all that a call would."""
        return True

    def __call__(self, *individuals: Any) -> tuple[Any, ...]:
        genes = self.layout.matrix(individuals)
        self.vary(genes)
        for individual, row in zip(individuals, genes.view(np.int32), strict=True):
            individual.genes[:] = row
        return individuals


@dataclass(eq=False)
class Mutation(Variation):
    """The toolbox's three mutations, one after another."""

    toolbox: Any

    def parts(self) -> dict[str, Any]:
        """Those that are registered, by name."""
        names = (f"mutate_{kind}" for kind in GENE_KINDS)
        return {name: unwrap(getattr(self.toolbox, name)) for name in names if hasattr(self.toolbox, name)}

    @property
    def rate(self) -> float | None:
        """P_m of all three, or None if they differ. Setting it sets them all."""
        rates = {getattr(self.toolbox, name).rate for name in self.parts()}
        return rates.pop() if len(rates) == 1 else None

    @rate.setter
    def rate(self, rate: float) -> None:
        for name in self.parts():
            getattr(self.toolbox, name).rate = rate

    def takes_matrices(self) -> bool:
        return all(isinstance(part, Variation) for part in self.parts().values())

    def vary(self, genes: np.ndarray) -> None:
        for part in self.parts().values():
            part.vary(genes)

    def __call__(self, *individuals: Any) -> tuple[Any, ...]:
        if self.takes_matrices():
            return super().__call__(*individuals)
        for name in self.parts():
            individuals = tuple(varied(self.toolbox, name, *individuals))
        return individuals


def varied(toolbox: Any, name: str, *family: Any) -> Sequence[Any]:
    """What one of the toolbox's operators makes of these individuals."""
    toolbox.workers.check_time()
    children = getattr(toolbox, name)(*family)
    if not isinstance(children, tuple | list) or len(children) != len(family):
        raise TypeError(f"toolbox.{name} must return a tuple of {len(family)} individual(s).")
    return children


class Evaluation(Operator, ABC):
    """A fitness function."""

    layout: Layout

    @abstractmethod
    def values(self, genes: np.ndarray) -> np.ndarray:
        """The fitness of each row, as (rows, objectives)."""

    def __call__(self, individual: Any) -> tuple[float, ...]:
        return tuple(self.values(self.layout.matrix([individual]))[0].tolist())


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


def score(population: Sequence[Any], toolbox: Any) -> None:
    """Give every individual its fitness on the current sample."""
    evaluation, batched = unwrap(toolbox.evaluate), isinstance(unwrap(toolbox.map), BatchMap)
    if isinstance(population, Brood) and isinstance(evaluation, Evaluation) and batched:
        values = evaluation.values(evaluation.layout.matrix(population))
    else:
        values = np.array(list(toolbox.map(toolbox.evaluate, list(population))), float)
    weights = example(population).fitness.weights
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
