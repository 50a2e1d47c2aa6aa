"""The compact graph's mutation and crossover: a short local search on the surrogate loss.

A child is first shaken: it loses some tests, gains some beyond its allowance, or takes in a subgraph of
another parent. It is then grown or pruned to size, a test at a time, and annealed by small moves.
"""

import math
from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import WORDS, new_blocks
from dgp.kernels.chance import below, uniform
from dgp.kernels.dag import (
    NO,
    NOWHERE,
    QUESTION,
    ROOT,
    YES,
    Flow,
    branch_set,
    copy_graph,
    count_merges,
    decode,
    encode,
    new_flow,
    trace,
)
from dgp.kernels.guidance import Menu, Residuals, any_question, find_residuals, neighbour, telling_question
from dgp.kernels.jit import kernel, step
from dgp.kernels.moves import MOST_GRAFTED, claim_slot, graft, remove
from dgp.kernels.surrogate import Equations, Surrogate, count_feature, explained
from dgp.kernels.votes import Lesson

# These are numpy's integers, since numba would compile `_round` anew for each of Python's.
_N_MOVES, _N_GROWTHS, _N_GRAFTS = np.array([50, 24, 4], np.int64)  # the trials in a round
GRAFT, DROP, GROW, PRUNE, MOVE = np.arange(5, dtype=np.int64)
CURRENT, TRIAL, BEST, DONOR = range(4)
COST, SIZE, FEATURES = range(3)


class Plan(NamedTuple):
    """What to do to one child."""

    max_tests: int
    shake: int  # tests to lose (below 0) or to gain
    donor_size: int  # 0 for a mutation
    price: float  # the loss that a test must save
    merge_price: float  # and a second way into a test
    temperature: float


class Search(NamedTuple):
    """The state of one child's search."""

    flow: Flow
    surrogate: Surrogate
    equations: Equations
    residuals: Residuals
    menu: Menu
    plan: Plan
    stream: np.ndarray
    graphs: np.ndarray  # the structures CURRENT, TRIAL, BEST and DONOR
    facts: np.ndarray  # the current structure's COST, SIZE and FEATURES
    live: np.ndarray  # (2, slots) the current structure's slots, and their questions


@step
def _any_test(live: np.ndarray, size: float, stream: np.ndarray) -> int:
    return live[0, below(stream, int(size))] if size else NOWHERE


@step
def _insert(search: Search, guided: bool) -> None:
    """Add a test as a root or on a branch. What followed there now follows one or both of its answers."""
    trial, stream, size = search.graphs[TRIAL], search.stream, search.facts[SIZE]
    slot, other, branch = claim_slot(trial), _any_test(search.live, size, stream), below(stream, 2)
    rows, following = search.flow.sets[-1], NOWHERE
    if size and uniform(stream) < 0.8:
        rows, following = search.flow.sets[branch_set(trial, other, branch)], trial[other, YES + branch]
        trial[other, YES + branch] = slot
    else:
        trial[slot, ROOT] = 1
        if size and branch:
            following, trial[other, ROOT] = other, 0
    asked = search.live[1, : max(int(size), 1)]
    if guided:
        trial[slot, QUESTION] = telling_question(
            search.menu, asked, rows, search.flow.answers, search.residuals.planes, stream
        )
    else:
        trial[slot, QUESTION] = any_question(search.menu, asked, stream)
    trial[slot, YES] = trial[slot, NO] = following
    if below(stream, 2):
        trial[slot, YES + below(stream, 2)] = (
            _any_test(search.live, size, stream) if uniform(stream) < 0.3 else NOWHERE
        )


@step
def _move(search: Search) -> None:
    """Make one small change to the trial."""
    trial, stream, size = search.graphs[TRIAL], search.stream, search.facts[SIZE]
    slot, other = _any_test(search.live, size, stream), _any_test(search.live, size, stream)
    branch, coin, draw = below(stream, 2), below(stream, 2), uniform(stream) if size else 1.0
    if draw < 0.22:
        trial[slot, QUESTION] = neighbour(search.menu, trial[slot, QUESTION], stream)
    elif draw < 0.44:
        trial[slot, QUESTION] = any_question(search.menu, search.live[1, : int(size)], stream)
        trial[slot, YES], trial[slot, NO] = trial[slot, YES + branch], trial[slot, NO - branch]
    elif draw < 0.65:
        trial[slot, YES + branch] = other
        trial[other, ROOT] &= coin
    elif draw < 0.68:
        trial[slot, ROOT] = 1
    elif draw < 0.75:
        trial[slot, YES + branch] = NOWHERE if coin else trial[slot, NO - branch]
    elif draw < 0.78:
        remove(trial, slot, branch)
    else:
        _insert(search, draw > 0.89)
        if size >= search.plan.max_tests:
            remove(trial, slot, branch)


@step
def _propose(search: Search, kind: int, attempt: int) -> None:
    """Change the trial in one of the ways."""
    trial, stream, size = search.graphs[TRIAL], search.stream, search.facts[SIZE]
    if kind == GRAFT:
        graft(
            trial, _any_test(search.live, size, stream), search.graphs[DONOR], search.plan.donor_size, stream
        )
    elif kind == DROP:
        remove(trial, _any_test(search.live, size, stream), below(stream, 2))
    elif kind == GROW:
        _insert(search, np.bool_(True))
    elif kind == PRUNE:
        remove(trial, search.live[0, attempt // 2], attempt % 2)
    else:
        _move(search)


@step
def _round(search: Search, kind: int, n_trials: int, temperature: float) -> int:
    """Make trials of one kind and take the best; of MOVE, take each that Metropolis's rule accepts.

    A last, unchanged trial takes that best one, and leaves `flow` and `equations` describing it. Returns
    its size.
    """
    graphs, facts, flow, plan = search.graphs, search.facts, search.flow, search.plan
    least = np.inf
    if kind in (GROW, MOVE):
        output, n_features = below(search.stream, len(search.surrogate.targets)), int(facts[FEATURES])
        find_residuals(output, n_features, flow.sets, search.surrogate, search.equations, search.residuals)
    for attempt in range(n_trials + 1):
        is_last = attempt == n_trials
        copy_graph(graphs[BEST if is_last and least < np.inf else CURRENT], graphs[TRIAL])
        if not is_last:
            _propose(search, kind, attempt)
        size = trace(graphs[TRIAL], graphs[CURRENT], flow)
        if size < 0:
            continue
        saved, n_features = explained(graphs[TRIAL], size, flow, search.surrogate, search.equations)
        cost = plan.price * size + plan.merge_price * count_merges(graphs[TRIAL], flow.order, size) - saved
        was = facts[SIZE]
        slack = 1e-9 - temperature * math.log(1 - uniform(search.stream))
        if is_last or (kind == MOVE and cost <= facts[COST] + slack and size <= max(was, plan.max_tests)):
            copy_graph(graphs[TRIAL], graphs[CURRENT])
            facts[COST], facts[SIZE], facts[FEATURES] = cost, size, n_features
            for position in range(size):
                search.live[0, position] = flow.order[position]
                search.live[1, position] = graphs[CURRENT, flow.order[position], QUESTION]
        elif kind != MOVE and cost < least and (kind != GROW or size > was):
            least = cost
            copy_graph(graphs[TRIAL], graphs[BEST])
    return int(facts[SIZE])


@kernel
def breed_child(
    genes: np.ndarray,
    donor: np.ndarray,
    lesson: Lesson,
    surrogate: Surrogate,
    menu: Menu,
    plan: Plan,
    stream: np.ndarray,
) -> None:
    """Change `genes` in place."""
    n_slots = len(genes) // 4 + MOST_GRAFTED + 2
    n_rows, n_outputs, n_blocks = len(surrogate.weights), len(surrogate.targets), len(lesson.rows)
    flow = new_flow(lesson.answers, lesson.rows, n_slots)
    n_sets, n_features = len(flow.sets), 2 * n_slots + 1
    width = -(-(n_features + n_outputs) // WORDS)
    system = new_blocks((n_features + 1) * width).view(np.float64).reshape(n_features + 1, width * WORDS)
    equations = Equations(
        np.empty((n_sets, n_sets)), np.empty((n_sets, n_outputs)), np.empty(n_features, np.uint32), system
    )
    planes = new_blocks(n_blocks * 3).reshape(n_blocks, 3, WORDS)
    residuals = Residuals(np.empty(n_rows, np.int32), np.empty(n_rows, np.uint8), planes)
    graphs, facts, live = np.empty((4, n_slots, 8), np.int64), np.zeros(3), np.zeros((2, n_slots), np.int64)
    search = Search(flow, surrogate, equations, residuals, menu, plan, stream, graphs, facts, live)
    equations.features[0] = n_sets - 1
    count_feature(np.int64(0), flow.sets, surrogate, equations)
    decode(genes, graphs[CURRENT])
    decode(donor, graphs[DONOR])

    hot = plan.temperature
    size = _round(search, GRAFT, np.int64(0), hot)  # no trials: this traces the parent
    if plan.donor_size:
        size = _round(search, GRAFT, _N_GRAFTS, hot)
    wanted = min(size + max(plan.shake, 0), max(size, plan.max_tests + MOST_GRAFTED))
    for _ in range(-plan.shake):
        size = _round(search, DROP, min(size, 1), hot)
    for _ in range(wanted - size):
        size = _round(search, GROW, _N_GROWTHS, hot)
    if size > plan.max_tests:
        size = _round(search, MOVE, _N_MOVES // 2, hot / 2)
    while size > plan.max_tests:
        size = _round(search, PRUNE, 2 * size, hot)
    for temperature in (hot * 0.75, hot * 0.2):
        size = _round(search, MOVE, _N_MOVES, temperature)
    encode(graphs[CURRENT], flow, size, genes)
