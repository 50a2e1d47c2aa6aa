"""Cutting a graph down to what the training rows use. None of their walks changes."""

import numpy as np

from dgp.evolution.individual import Layout
from dgp.kernels.blocks import ROWS, WORDS
from dgp.kernels.walk import Answers, visit
from dgp.published.genome import DecisionGraph


def prune_genes(genes: np.ndarray, layout: Layout, answers: Answers) -> np.ndarray:
    """A branch that no row takes joins its test's busiest one. A test that no row reaches leads nowhere."""
    shape, graph = layout.shape, DecisionGraph(genes.copy(), layout)
    seen = np.empty((len(answers.rows), shape.n_tests + shape.n_terminals, WORDS), np.uint64)
    visit(
        genes, shape, answers, np.zeros((shape.n_terminals, 0), np.int32), np.zeros((0, ROWS), np.int32), seen
    )
    first, stop = answers.first_set[graph.attributes], answers.first_set[graph.attributes + 1]
    left, rows = seen[:, : shape.n_tests], np.zeros(graph.connections.shape, np.int64)
    for branch in range(shape.width):
        taking, has_set = left.copy(), first + branch < stop  # the last branch takes the rows that are left
        taking[:, has_set] &= answers.sets[:, first[has_set] + branch]
        rows[:, branch], left = np.bitwise_count(taking).sum(axis=(0, 2)), left & ~taking
    busiest = np.where(
        rows.any(axis=1),
        graph.connections[np.arange(shape.n_tests), rows.argmax(axis=1)],
        np.arange(shape.n_tests),
    )
    graph.connections[:] = np.where(rows > 0, graph.connections, busiest[:, None])
    return graph.genes
