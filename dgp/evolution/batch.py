"""A fitness that sees the votes of many graphs at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgp.data.settings import require_number
from dgp.evolution import kernels
from dgp.evolution.operators import Evaluation

_MOST_VOTES = 2**21  # in one call, so that they stay in the cache and memory is bounded


@dataclass(frozen=True)
class BatchFitness:
    """See `batch_fitness`."""

    function: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]
    weights: tuple[float, ...]

    def __call__(self, *_: Any) -> Any:
        raise TypeError(
            "Give a batch fitness to a toolbox, as `fitness=` or by registering it as `evaluate`."
        )


def batch_fitness(
    function: Callable[[np.ndarray, np.ndarray, np.ndarray], Any], weights: Sequence[float] = (1.0,)
) -> BatchFitness:
    """A fitness of `function(votes, labels, rows)`, for `fitness=` or to register as a toolbox's `evaluate`.

    Parameters
    ----------
    function : gets some graphs' `votes` on the current sample as (graphs, rows, classes), the sample's
        `labels` as positions in `toolbox.classes`, and its `rows` as positions in the user's table. A row
        recurs as often as it was drawn, or as its weight says. It returns (graphs,), or (graphs, objectives).
    weights : DEAP's, one for each objective; a negative one is minimised.
    """
    if not callable(function) or not len(weights) or not all(weights):
        raise ValueError("batch_fitness needs a function, and a weight that is not 0 for each objective.")
    for weight in weights:
        require_number(-1e300, 1e300, weights=weight)
    return BatchFitness(function, tuple(map(float, weights)))


@dataclass(eq=False)
class BatchEvaluation(Evaluation):
    toolbox: Any
    fitness: tuple[BatchFitness]  # in a tuple, where a checkpoint's name finds it

    def __post_init__(self) -> None:
        self.layout = self.toolbox.layout

    def values(self, genes: np.ndarray) -> np.ndarray:
        (fitness,), (rows, labels, votes_of) = self.fitness, self.toolbox.sample_votes()
        found = np.empty((len(genes), len(fitness.weights)))
        size = max(_MOST_VOTES // (len(rows) * max(len(self.toolbox.classes), 1)), 1)
        for first in range(0, len(genes), size):
            self.toolbox.workers.check_time()
            part = found[first : first + size]
            values = np.asarray(fitness.function(votes_of(genes[first : first + size]), labels, rows), float)
            if values.shape not in (part.shape, (len(part),) * (part.shape[1] == 1)) or not values.ndim:
                raise ValueError(
                    f"The fitness function must return an array of shape {part.shape}, not {values.shape}."
                )
            part[:] = values.reshape(part.shape)
        return found


def in_proportion(weights: np.ndarray, most: int) -> np.ndarray:
    """Places, each as often as its weight says; exactly, for whole weights that sum to at most `most`."""
    size = round(min(weights.sum(), most))
    return np.searchsorted(weights.cumsum(), (np.arange(size) + 0.5) * (weights.sum() / size))


def areas_under_curve(votes: np.ndarray, labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The mean one-against-rest AUC of each graph's whole `votes` (graphs, classes, rows)."""
    areas, room = np.empty(len(votes)), np.empty((2, 2 * int(np.ptp(votes)) + 1))
    kernels.areas_under_curve(
        np.ascontiguousarray(votes, np.int32), labels.astype(np.int64), copies.astype(float), room, areas
    )
    return areas
