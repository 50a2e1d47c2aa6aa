"""The compact graph's mutation and crossover: a short local search on the surrogate loss.

A child is first shaken: it loses some tests, gains some beyond its allowance, or takes in a subgraph of
another parent. It is then pruned or grown to size, a test at a time, and annealed by small moves.
"""

import math
from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import WORDS, new_blocks
from dgp.kernels.chance import below, uniform
from dgp.kernels.dag import (
    KEY,
    NO,
    NOWHERE,
    QUESTION,
    ROOT,
    YES,
    Flow,
    branch_set,
    copy_graph,
    decode,
    encode,
    new_flow,
    trace,
)
from dgp.kernels.jit import kernel, step
from dgp.kernels.surrogate import (
    RESIDUAL_PLANES,
    Equations,
    Residuals,
    Surrogate,
    count_set,
    explained,
    find_residuals,
    residual_sum,
)
from dgp.kernels.votes import Lesson

SPARE_SLOTS = 10


class Menu(NamedTuple):
    """The questions to choose from."""

    draws: np.ndarray  # questions, each listed in proportion to its chance of being tried
    family: np.ndarray  # (questions, 2) the range of questions on the same column, in order of their cuts
    prices: np.ndarray  # (questions,) the loss that a test must save


class Plan(NamedTuple):
    """What to do to one child."""

    max_tests: int
    shake: int  # tests to lose (below 0) or to gain
    n_moves: int
    temperature: float
    sharing: bool
    knobs: np.ndarray


class Search(NamedTuple):
    flow: Flow
    surrogate: Surrogate
    equations: Equations
    residuals: Residuals
    menu: Menu
    stream: np.ndarray
    current: np.ndarray
    trial: np.ndarray
    best: np.ndarray
    live: np.ndarray  # the current structure's slots
    state: np.ndarray  # the current structure's cost and size, and the trial's size and features
    plan: Plan


COST, SIZE, TRIAL_SIZE, TRIAL_FEATURES = range(4)


@step
def _cost(search: Search) -> float:
    """The trial's price less the loss that it explains."""
    trial, flow = search.trial, search.flow
    size = trace(trial, search.current, flow)
    if size < 0:
        return np.inf
    price = 0.0
    for position in range(size):
        price += search.menu.prices[trial[flow.order[position], QUESTION]]
    if not search.plan.sharing:
        links = size
        for position in range(size):
            slot = flow.order[position]
            links -= trial[slot, ROOT] + (trial[slot, YES] != NOWHERE) + (trial[slot, NO] != NOWHERE)
        price -= 1e6 * links
    saved, n_features = explained(trial, size, flow, search.surrogate, search.equations)
    search.state[TRIAL_SIZE], search.state[TRIAL_FEATURES] = size, n_features
    return price - saved


@step
def _accept(search: Search, cost: float) -> None:
    copy_graph(search.trial, search.current)
    search.state[COST], search.state[SIZE] = cost, search.state[TRIAL_SIZE]
    for position in range(len(search.live)):
        search.live[position] = search.flow.order[position]


@step
def _adopt(search: Search, graph: np.ndarray) -> None:
    copy_graph(graph, search.trial)
    _accept(search, _cost(search))


@step
def _look_at_residuals(search: Search) -> None:
    _adopt(search, search.current)
    output, n_features = (
        below(search.stream, len(search.surrogate.targets)),
        int(search.state[TRIAL_FEATURES]),
    )
    find_residuals(output, n_features, search.flow, search.surrogate, search.equations, search.residuals)


@step
def _any_test(search: Search) -> int:
    return search.live[below(search.stream, int(search.state[SIZE]))]


@step
def _any_question(search: Search) -> int:
    """From the menu, or one that the graph asks elsewhere."""
    if search.state[SIZE] and uniform(search.stream) < search.plan.knobs[0]:
        return search.current[_any_test(search), QUESTION]
    return search.menu.draws[below(search.stream, len(search.menu.draws))]


@step
def _neighbour(search: Search, question: int) -> int:
    """A question on the same column, most often a near one."""
    first, stop = search.menu.family[question, 0], search.menu.family[question, 1]
    distance = 1 + int(uniform(search.stream) ** 3 * (stop - first) / 2)
    return first + (question - first + distance * (2 * below(search.stream, 2) - 1)) % (stop - first)


@step
def _telling_question(search: Search, rows: np.ndarray) -> int:
    """The best of some questions at splitting these rows' residuals."""
    planes, n_draws = search.residuals.planes, int(search.plan.knobs[1])
    n_rows, all_sum = residual_sum(rows, rows, planes)
    best, most = 0, -1.0
    for draw in range(n_draws + n_draws // 4):
        question = _any_question(search) if draw < n_draws else _neighbour(search, best)
        n_yes, yes_sum = residual_sum(rows, search.flow.answers[question], planes)
        gain = (yes_sum * n_rows - all_sum * n_yes + 0.0) ** 2 / (n_yes * (n_rows - n_yes) + 1)
        if gain > most:
            best, most = question, gain
    return best


@step
def _free_slot(search: Search) -> int:
    """Claim a slot that neither structure uses."""
    slot = 0
    while search.trial[slot, KEY]:
        slot += 1
    search.trial[slot, KEY], search.trial[slot, ROOT] = 1, 0
    return slot


@step
def _insert(search: Search, guided: bool) -> int:
    """Add a test as a root or on a branch. What followed there now follows one or both of its answers."""
    trial, stream, slot = search.trial, search.stream, _free_slot(search)
    rows, following = search.flow.sets[-1], NOWHERE
    if not search.state[SIZE] or uniform(stream) < search.plan.knobs[2]:
        trial[slot, ROOT] = 1
        if search.state[SIZE] and below(stream, 2):
            following = _any_test(search)
            trial[following, ROOT] = 0
    else:
        parent, branch = _any_test(search), below(stream, 2)
        rows, following = (
            search.flow.sets[branch_set(search.current, parent, branch)],
            trial[parent, YES + branch],
        )
        trial[parent, YES + branch] = slot
    trial[slot, QUESTION] = _telling_question(search, rows) if guided else _any_question(search)
    trial[slot, YES] = trial[slot, NO] = following
    if uniform(stream) < search.plan.knobs[3] or not search.plan.sharing:
        trial[slot, YES + below(stream, 2)] = (
            _any_test(search) if search.state[SIZE] and uniform(stream) < search.plan.knobs[4] else NOWHERE
        )
    return slot


@step
def _remove(graph: np.ndarray, slot: int, kept: int) -> None:
    """Take a test out. What led to it leads to its `kept` branch's test; the other's hangs on below."""
    heir, other = graph[slot, YES + kept], graph[slot, NO - kept]
    heir = other if heir == NOWHERE else heir
    for source in range(len(graph)):
        for field in range(YES, NO + 1):
            if graph[source, field] == slot:
                graph[source, field] = heir
    if heir != NOWHERE:
        graph[heir, ROOT] |= graph[slot, ROOT]
    graph[slot, ROOT] = 0
    if other not in (NOWHERE, heir):
        for field in range(YES, NO + 1):
            if graph[heir, field] == NOWHERE:
                graph[heir, field] = other
                break


@step
def _move(search: Search) -> None:
    """Make one small change to the trial."""
    trial, stream, knobs = search.trial, search.stream, search.plan.knobs
    if not search.state[SIZE]:
        _insert(search, True)
        return
    slot, other, link = _any_test(search), _any_test(search), YES + below(stream, 2)
    kind, draw = 0, uniform(stream) * knobs[20:30].sum()
    while draw >= knobs[20 + kind] and kind < 9:
        draw -= knobs[20 + kind]
        kind += 1
    if kind == 0:
        trial[slot, QUESTION] = _neighbour(search, trial[slot, QUESTION])
    elif kind == 1:
        trial[slot, QUESTION] = _any_question(search)
        if below(stream, 2):
            trial[slot, YES], trial[slot, NO] = trial[slot, NO], trial[slot, YES]
    elif kind == 2:  # link a branch elsewhere
        trial[slot, link] = other if other != slot else NOWHERE
        if below(stream, 2) and other != slot:
            trial[other, ROOT] = 0
    elif kind == 3:
        trial[slot, ROOT] = 1
    elif kind == 4:
        trial[slot, link] = NOWHERE if below(stream, 2) else trial[slot, YES + NO - link]
    elif kind == 5:  # swap with a child
        child = trial[slot, link] if trial[slot, link] != NOWHERE else other
        trial[slot, QUESTION], trial[child, QUESTION] = trial[child, QUESTION], trial[slot, QUESTION]
        for test in (slot, child):
            if below(stream, 2):
                trial[test, YES], trial[test, NO] = trial[test, NO], trial[test, YES]
    elif kind == 6:
        _remove(trial, slot, link - YES)
    elif kind == 7:  # move a test
        added = _insert(search, False)
        trial[added, QUESTION] = trial[slot, QUESTION]
        _remove(trial, slot, link - YES)
    else:
        _insert(search, kind == 8)
        if search.state[SIZE] >= search.plan.max_tests:
            _remove(trial, slot, link - YES)


@step
def _grow(search: Search) -> None:
    """Add the best of some guided tests."""
    _look_at_residuals(search)
    least = np.inf
    copy_graph(search.current, search.best)
    for _ in range(int(search.plan.knobs[5])):
        copy_graph(search.current, search.trial)
        _insert(search, True)
        cost = _cost(search)
        if cost < least and search.state[TRIAL_SIZE] > search.state[SIZE]:
            least = cost
            copy_graph(search.trial, search.best)
    _adopt(search, search.best)


@step
def _prune(search: Search) -> None:
    """Remove the test that is missed least."""
    least = np.inf
    for position in range(int(search.state[SIZE])):
        slot = search.live[position]
        for kept in range(1 + (min(search.current[slot, YES], search.current[slot, NO]) != NOWHERE)):
            copy_graph(search.current, search.trial)
            _remove(search.trial, slot, kept)
            cost = _cost(search)
            if cost < least:
                least = cost
                copy_graph(search.trial, search.best)
    _adopt(search, search.best)


@step
def _anneal(search: Search, n_moves: int, temperature: float) -> None:
    for move in range(n_moves):
        if move % 64 == 0:
            _look_at_residuals(search)
        copy_graph(search.current, search.trial)
        _move(search)
        cost = _cost(search)
        slack = -temperature * (1 - move / n_moves) * math.log(1 - uniform(search.stream))
        if cost <= search.state[COST] + slack + 1e-9 and search.state[TRIAL_SIZE] <= max(
            search.state[SIZE], search.plan.max_tests
        ):
            _accept(search, cost)


@step
def _graft(search: Search, donor: np.ndarray, n_donor: int) -> None:
    """Copy in a test of the donor with those below it, as a root or in place of what a branch led to."""
    trial, stream, copies = search.trial, search.stream, search.flow.scratch[0]
    copy_graph(search.current, trial)
    top, n_copied = below(stream, n_donor), 1
    if uniform(stream) < search.plan.knobs[7]:
        while not donor[top, ROOT] and top:
            top -= 1
    for slot in range(n_donor):
        copies[slot] = NOWHERE
    copies[top] = _free_slot(search)
    for slot in range(top, n_donor):
        if copies[slot] != NOWHERE:
            trial[copies[slot], QUESTION] = donor[slot, QUESTION]
            for field in range(YES, NO + 1):
                target = donor[slot, field]
                if target != NOWHERE and copies[target] == NOWHERE and n_copied < SPARE_SLOTS - 3:
                    copies[target] = _free_slot(search)
                    n_copied += 1
                trial[copies[slot], field] = NOWHERE if target == NOWHERE else copies[target]
    if donor[top, ROOT] or not search.state[SIZE]:
        trial[copies[top], ROOT] = 1
    else:
        trial[_any_test(search), YES + below(stream, 2)] = copies[top]


@kernel
def breed_child(
    genes: np.ndarray,
    donor_genes: np.ndarray,
    lesson: Lesson,
    surrogate: Surrogate,
    menu: Menu,
    plan: Plan,
    stream: np.ndarray,
) -> None:
    """Change `genes` in place. `donor_genes` are empty for a mutation."""
    n_slots, n_rows, n_outputs = len(genes) // 4 + SPARE_SLOTS, len(surrogate.weights), len(surrogate.targets)
    flow = new_flow(lesson.answers, lesson.rows, n_slots)
    n_sets, n_features, n_blocks = len(flow.sets), 2 * n_slots + 1, len(lesson.rows)
    width = -(-(n_features + n_outputs) // WORDS)
    equations = Equations(
        np.empty((n_sets, n_sets)),
        np.empty((n_sets, n_outputs)),
        np.empty(n_features, np.uint32),
        new_blocks((n_features + 1) * width).view(np.float64).reshape(n_features + 1, width * WORDS),
    )
    planes = new_blocks(n_blocks * RESIDUAL_PLANES).reshape(n_blocks, RESIDUAL_PLANES, WORDS)
    residuals = Residuals(np.empty(n_rows, np.int32), np.empty(n_rows, np.uint8), planes)
    graphs = np.zeros((4, n_slots, 8), np.int64)
    live, state = np.empty(n_slots, np.int64), np.zeros(4)
    search = Search(
        flow,
        surrogate,
        equations,
        residuals,
        menu,
        stream,
        graphs[0],
        graphs[1],
        graphs[2],
        live,
        state,
        plan,
    )
    equations.features[0] = n_sets - 1
    count_set(n_sets - 1, np.int64(1), flow, surrogate, equations)
    decode(genes, search.best)
    _adopt(search, search.best)

    n_donor = len(donor_genes) // 4
    if n_donor:
        decode(donor_genes, graphs[3])
        least = np.inf
        for _ in range(int(plan.knobs[8])):
            _graft(search, graphs[3], n_donor)
            cost = _cost(search) + plan.knobs[9] * plan.temperature * state[TRIAL_SIZE]
            if cost < least:
                least = cost
                copy_graph(search.trial, search.best)
        _adopt(search, search.best)
    wanted = min(state[SIZE] + max(plan.shake, 0), max(state[SIZE], plan.max_tests + max(plan.shake, 0)))
    for _ in range(-plan.shake):
        if state[SIZE]:
            copy_graph(search.current, search.best)
            _remove(search.best, _any_test(search), below(stream, 2))
            _adopt(search, search.best)
    for _ in range(int(wanted - state[SIZE])):
        if state[SIZE] < wanted:
            _grow(search)
    if state[SIZE] > plan.max_tests:
        _anneal(search, int(plan.n_moves * plan.knobs[6]), plan.temperature)
    while state[SIZE] > plan.max_tests:
        _prune(search)
    _anneal(search, plan.n_moves, plan.temperature)
    _adopt(search, search.current)
    encode(search.current, flow, int(state[SIZE]), genes)
