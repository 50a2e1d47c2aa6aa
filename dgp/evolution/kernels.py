"""Tournaments, and the check of a whole population's genes."""

import numpy as np

from dgp.kernels.chance import below
from dgp.kernels.jit import kernel


@kernel
def tournaments(merits: np.ndarray, count: int, size: int, stream: np.ndarray) -> np.ndarray:
    """The winners of `count` tournaments among `size` entrants drawn with replacement."""
    winners = np.empty(count, np.int64)
    for tournament in range(count):
        winner = below(stream, len(merits))
        for _ in range(size - 1):
            entrant = below(stream, len(merits))
            winner = entrant if merits[entrant] > merits[winner] else winner
        winners[tournament] = winner
    return winners


@kernel
def within_limits(population: np.ndarray, limits: np.ndarray) -> bool:
    """Whether every (unsigned) gene is below its limit."""
    outside = False
    for graph in range(len(population)):
        for gene in range(len(limits)):
            outside |= population[graph, gene] >= limits[gene]
    return not outside
