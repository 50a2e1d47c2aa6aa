"""A compact graph's structure, and the rows on each of its branches.

A structure is an array with one slot for each test. Links never form a cycle and there is no cap on votes, so
the rows at a test are the union of the branches that lead to it, found in one pass of ANDs and ORs.

Each slot has two places for its branches' rows. A trial structure fills the one that the current structure
does not use, and only for tests whose KEY, a hash of everything upstream, has changed.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from dgp.kernels.blocks import WORDS, fill, has_rows, load, new_blocks, store, tally, total
from dgp.kernels.jit import step

# The first four are genes. KEY is 0 in a slot that no root leads to.
QUESTION, ROOT, YES, NO, KEY, PLACE, SHARED, FRESH = range(8)
NOWHERE = -1


class Flow(NamedTuple):
    """The rows on the branches of a structure."""

    answers: np.ndarray  # (questions, blocks, WORDS) the rows that take each question's first branch
    sets: np.ndarray  # (4 * slots + 1, blocks, WORDS); the last is all rows
    order: np.ndarray  # (slots,) the live slots, each before those it leads to
    scratch: np.ndarray  # (2, slots)


@register_jitable
def new_flow(answers: np.ndarray, rows: np.ndarray, n_slots: int) -> Flow:
    sets = new_blocks((4 * n_slots + 1) * len(rows)).reshape(4 * n_slots + 1, len(rows), WORDS)
    for block in range(len(rows)):
        store(sets[-1], block, load(rows, block))
    return Flow(answers, sets, np.empty(n_slots, np.int64), np.empty((2, n_slots), np.int64))


@step
def branch_set(graph: np.ndarray, slot: int, branch: int) -> int:
    """Where in `Flow.sets` a branch's rows are."""
    return 4 * slot + 2 * graph[slot, PLACE] + branch


@step
def copy_graph(source: np.ndarray, target: np.ndarray) -> None:
    for slot in range(len(source)):
        for field in range(8):
            target[slot, field] = source[slot, field]


@step
def decode(genes: np.ndarray, graph: np.ndarray) -> None:
    """Genes give each link as a step forward; a step of 0, or past the end, leads nowhere."""
    n_tests = len(genes) // 4
    for slot in range(len(graph)):
        for field in range(8):
            graph[slot, field] = NOWHERE if field in (YES, NO) else 0
    for slot in range(n_tests):
        for field in (QUESTION, ROOT):
            graph[slot, field] = genes[4 * slot + field]
        for field in (YES, NO):
            if 0 < genes[4 * slot + field] < n_tests - slot:
                graph[slot, field] = slot + genes[4 * slot + field]


@step
def encode(graph: np.ndarray, flow: Flow, size: int, genes: np.ndarray) -> None:
    """Write the live tests, in the order that `trace` last found, to the front of the genes."""
    positions = flow.scratch[0]
    for gene in range(len(genes)):
        genes[gene] = 0
    for position in range(size):
        positions[flow.order[position]] = position
    for position in range(size):
        slot = flow.order[position]
        for field in range(4):
            value = graph[slot, field]
            if field >= YES:
                value = 0 if value == NOWHERE else positions[value] - position
            genes[4 * position + field] = value


@step
def _sort(graph: np.ndarray, flow: Flow) -> int:
    """Fill `flow.order`, and cut idle links. Returns the number of live tests, or -1 for a cycle."""
    order, waiting = flow.order, flow.scratch[0]
    n_roots = 0
    for slot in range(len(graph)):
        waiting[slot] = 0
        order[n_roots] = slot
        n_roots += graph[slot, ROOT] if n_roots < len(graph) - 1 else 0
    size, position = n_roots, 0
    while position < size:
        for field in range(YES, NO + 1):
            target = graph[order[position], field]
            if target != NOWHERE and graph[target, ROOT]:  # every row passes a root anyway
                graph[order[position], field] = NOWHERE
            elif target != NOWHERE:
                if not waiting[target]:
                    order[size] = target
                    size += 1
                waiting[target] += 1
        position += 1
    n_sorted, position = n_roots, 0
    while position < n_sorted:
        for field in range(YES, NO + 1):
            target = graph[order[position], field]
            if target != NOWHERE:
                waiting[target] -= 1
                if not waiting[target]:
                    order[n_sorted] = target
                    n_sorted += 1
        position += 1
    return size if n_sorted == size else -1


@step
def _split_rows(graph: np.ndarray, flow: Flow, position: int) -> None:
    """Fill one test's two branches, and note whether a row can come to it in two ways."""
    slot, sets, n_blocks = flow.order[position], flow.sets, flow.sets.shape[1]
    yes, no = branch_set(graph, slot, 0) * n_blocks, branch_set(graph, slot, 1) * n_blocks
    arriving, twice = (len(sets) - 1) * n_blocks, fill(0)
    n_parents = 0
    for earlier in range(0 if graph[slot, ROOT] else position):
        for branch in range(2):
            if graph[flow.order[earlier], YES + branch] == slot:
                source = branch_set(graph, flow.order[earlier], branch) * n_blocks
                for block in range(n_blocks if n_parents else 0):
                    twice |= load(sets, arriving + block) & load(sets, source + block)
                    store(sets, no + block, load(sets, arriving + block) | load(sets, source + block))
                arriving = no if n_parents else source
                n_parents += 1
    for block in range(n_blocks):
        rows, answer = (
            load(sets, arriving + block),
            load(flow.answers, graph[slot, QUESTION] * n_blocks + block),
        )
        store(sets, yes + block, rows & answer)
        store(sets, no + block, rows & ~answer)
    graph[slot, SHARED] = has_rows(twice)


@step
def trace(graph: np.ndarray, current: np.ndarray, flow: Flow) -> int:
    """Bring the rows of `graph` up to date, sparing those of `current`. Returns its size; -1 for a cycle."""
    size, upstream = _sort(graph, flow), flow.scratch[1]
    for slot in range(len(graph)):
        upstream[slot] = graph[slot, KEY] = 0
    for position in range(size):
        slot = flow.order[position]
        key = (upstream[slot] + graph[slot, QUESTION] + 1) * 0x5851F42D4C957F2D
        key = (key ^ key >> 29) * 0x14057B7EF767814F | 1
        fresh = key != current[slot, KEY]
        graph[slot, KEY], graph[slot, FRESH] = key, fresh
        graph[slot, PLACE], graph[slot, SHARED] = current[slot, PLACE] ^ fresh, current[slot, SHARED]
        if fresh:
            _split_rows(graph, flow, position)
        for branch in range(2):
            if graph[slot, YES + branch] != NOWHERE:
                upstream[graph[slot, YES + branch]] += key ^ key >> 23 + 9 * branch
    return size


@step
def count_merges(graph: np.ndarray, order: np.ndarray, size: int) -> int:
    """How many more links a traced structure has than trees side by side would."""
    ways_in = 0
    for slot in order[:size]:
        ways_in += graph[slot, ROOT] + (graph[slot, YES] != NOWHERE) + (graph[slot, NO] != NOWHERE)
    return ways_in - size


@step
def count_shared(first: np.ndarray, second: np.ndarray) -> int:
    """The number of rows that two sets have in common."""
    lanes = fill(0)
    for block in range(len(first)):
        lanes += tally(load(first, block) & load(second, block))
    return total(lanes)
