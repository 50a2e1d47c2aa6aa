"""Initialisation (section 3.1), crossover and mutation (3.4), on rows of genes.

Gene i takes the values 0 to `limits[i] - 1`. Rates are small, so the loops jump from one change to the next
by geometric gaps.
"""

import math

import numpy as np

from dgp.kernels.jit import kernel, step
from dgp.kernels.rng import below, uniform
from dgp.kernels.walk import Shape


@step
def _gap(stream: np.ndarray, log_of_staying: float) -> int:
    """How many places are passed over before the next change."""
    if log_of_staying == 0:
        return 2**40
    return int(min(math.log(1.0 - uniform(stream)) / log_of_staying, 2.0**40))


@kernel
def mutate(population: np.ndarray, limits: np.ndarray, rates: np.ndarray, stream: np.ndarray) -> None:
    """Draw each gene anew at its own rate. The gaps are of the highest, and are thinned for the others."""
    highest = 0.0
    for rate in rates:
        highest = max(highest, rate)
    log_of_staying = np.log1p(-highest)
    for genes in population:
        gene = _gap(stream, log_of_staying)
        while gene < len(limits):
            if rates[gene] == highest or uniform(stream) * highest < rates[gene]:
                genes[gene] = below(stream, limits[gene])
            gene += 1 + _gap(stream, log_of_staying)


@kernel
def exchange_nodes(population: np.ndarray, shape: Shape, rate: float, stream: np.ndarray) -> None:
    """Within each pair of rows, swap each node and each entry of the root list with probability `rate`."""
    log_of_staying = np.log1p(-rate)
    for pair in range(0, len(population) - 1, 2):
        unit = _gap(stream, log_of_staying)
        while unit < shape.n_roots + shape.n_tests + shape.n_terminals:
            test = unit - shape.n_roots
            start = unit + min(max(test, 0), shape.n_tests) * shape.width
            for gene in range(start, start + 1 + (shape.width if 0 <= test < shape.n_tests else 0)):
                first, second = population[pair, gene], population[pair + 1, gene]
                population[pair, gene], population[pair + 1, gene] = second, first
            unit += 1 + _gap(stream, log_of_staying)
