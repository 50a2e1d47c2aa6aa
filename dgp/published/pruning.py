"""Cutting a graph down to what the training rows use. None of their walks changes."""

import numpy as np

from dgp.evolution.individual import Layout
from dgp.kernels.walk import Answers, rows_at_nodes
from dgp.published.genome import DecisionGraph


def prune_genes(genes: np.ndarray, layout: Layout, answers: Answers) -> np.ndarray:
    """A branch that no row takes joins its test's busiest one. A test that no row reaches leads nowhere."""
    shape, graph = layout.shape, DecisionGraph(genes.copy(), layout)
    seen = rows_at_nodes(genes, shape, answers)
    first, stop = answers.first_set[graph.attributes], answers.first_set[graph.attributes + 1]
    left, rows = seen[:, : shape.n_tests], np.zeros(graph.connections.shape, np.int64)
    for branch in range(shape.width):
        taking, has_set = left.copy(), first + branch < stop  # the last branch takes the rows that are left
        taking[:, has_set] &= answers.sets[:, first[has_set] + branch]
        rows[:, branch], left = np.bitwise_count(taking).sum(axis=(0, 2)), left & ~taking
    tests = np.arange(shape.n_tests)
    busiest = np.where(rows.any(axis=1), graph.connections[tests, rows.argmax(axis=1)], tests)
    graph.connections[:] = np.where(rows > 0, graph.connections, busiest[:, None])
    return graph.genes
