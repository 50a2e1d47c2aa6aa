"""How far the walk is from what the processor can do.

Moving a block of rows through a test takes two stores of 64 bytes, and through a terminal one.
No sweep is faster than its stores, so the limit is a graph's stores at the processor's best store rate.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import njit
from sklearn.datasets import load_breast_cancer

import dgp
from dgp.kernels.blocks import fill, new_blocks, store
from dgp.kernels.walk import FIRST_TEST, N_TERMINALS, forget_graph, new_walk, walk_block
from experiments.speed.timing import duration, in_turns


@njit
def _store_everywhere(blocks: np.ndarray, rounds: int) -> None:
    for number in range(rounds):
        for index in range(len(blocks)):
            store(blocks, index, fill(number + index))


@njit
def _walk_all(population: np.ndarray, shape: Any, answers: Any) -> int:
    """Walk one block through each graph, and count the stores as if all nodes were listed at once."""
    walk, stores = new_walk(shape), 0
    for genes in population:
        forget_graph(shape, walk)
        sweeps = walk_block(genes, shape, answers, 0, walk, False)
        stores += sweeps * (2 * (shape.n_tests - walk.extent[FIRST_TEST]) + walk.extent[N_TERMINALS])
        stores += len(walk.marks)
    return stores


def limit(quick: bool) -> list[str]:
    toolbox: Any = dgp.make_toolbox(*load_breast_cancer(return_X_y=True), random_state=0)
    genes = toolbox.layout.matrix(dgp.evolve(toolbox, 5 if quick else 200).population)
    walks = partial(_walk_all, genes, toolbox.layout.shape, toolbox.samples.whole[0])
    stores, blocks = walks() / len(genes), new_blocks(400)
    walking, storing = in_turns(walks, partial(_store_everywhere, blocks, 1000))
    taken, least = walking / len(genes), stores * storing / 1000 / len(blocks)
    return [
        "## The walk against the processor's limit",
        f"One graph on one block takes {duration(taken)} and at most {stores:,.0f} stores, "
        f"which alone would take {duration(least)}: the walk runs at {least / taken:.0%} of the store rate.",
    ]
