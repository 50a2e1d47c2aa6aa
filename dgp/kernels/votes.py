"""The votes of a compact graph: a logistic regression of the class on its branches.

One branch of each test is enough, since the other is its parent less that one; only a test that a row can
come to in two ways needs both. Rows that take the same branches are merged into one cell, and Newton's method
goes round the classes. With two classes, only the second has votes.
"""

import math
from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import ROWS, WORDS, add_to_rows
from dgp.kernels.chance import word
from dgp.kernels.dag import SHARED, branch_set, count_merges, count_shared, decode, new_flow, trace
from dgp.kernels.jit import step, tuple_kernel
from dgp.kernels.linear import ONE, add_multiple, back_substitute, dot, eliminate, softmax
from dgp.kernels.walk import bit_length

_SHARPNESS = 8  # errors are counted by a softmax this much steeper: nearly by the winner, but smoothly


class Lesson(NamedTuple):
    """The rows that graphs are fitted to. Arrays over rows are padded with zeros to whole blocks."""

    answers: np.ndarray  # (questions, blocks, WORDS)
    rows: np.ndarray  # (blocks, WORDS)
    targets: np.ndarray  # (classes, rows) each row's weight, shared among the classes
    weights: np.ndarray  # (rows,)
    ridge: float


class Fit(NamedTuple):
    """A structure's fitted votes."""

    loss: float  # the log loss, summed over the rows
    errors: float  # the weight of the rows that it gets wrong
    size: int
    n_merges: int
    branches: np.ndarray  # (features,) 2 * test + branch; the first is -1, for the base
    votes: np.ndarray  # (classes, features)
    members: np.ndarray  # (features, cells)
    targets: np.ndarray  # (classes, cells)
    cells: np.ndarray  # (rows,)


@step
def _newton_step(
    fit: Fit,
    label: int,
    ridge: float,
    scores: np.ndarray,
    shares: np.ndarray,
    room: np.ndarray,
    system: np.ndarray,
) -> float:
    """Move one class's votes. Returns the fall in loss that the step promised."""
    members, n_features = fit.members, len(fit.members)
    slopes, curves, weights, product = room[0], room[1], room[2], room[3]
    for cell in range(len(weights)):
        share = shares[label, cell]
        slopes[cell] = fit.targets[label, cell] - weights[cell] * share
        # No cell's own step may be longer than 4, or a confident mistake would throw the votes far off.
        curves[cell] = max(weights[cell] * share * (ONE - share), abs(slopes[cell]) * np.float32(0.25))
    for row in range(n_features):
        for cell in range(len(weights)):
            product[cell] = members[row, cell] * curves[cell]
        for column in range(row, n_features):
            system[row, column] = dot(product, members[column])
        penalty = ridge if row else ridge / 100
        system[row, row] = system[row, row] * (1 + 1e-5) + penalty
        system[row, n_features] = dot(slopes, members[row]) - penalty * fit.votes[label, row]
    eliminate(system, n_features, n_features + 1)
    change, promise = system[n_features], 0.0
    back_substitute(system, n_features, n_features, change)
    for row in range(n_features):
        promise += system[row, n_features] ** 2 / system[row, row] / 2
        fit.votes[label, row] += change[row]
        add_multiple(scores[label], members[row], change[row])
    return promise


@step
def _find_cells(signatures: np.ndarray, table: np.ndarray, cells: np.ndarray, first_rows: np.ndarray) -> int:
    """Number the distinct signatures, through an open hash table whose size is a power of two."""
    n_cells = 0
    for row in range(len(signatures)):
        place = np.uint32(signatures[row] >> 8 & len(table) - 1)
        while table[place] and signatures[first_rows[table[place] - 1]] != signatures[row]:
            place = np.uint32(place + 1 & len(table) - 1)
        if not table[place]:
            first_rows[n_cells] = row
            n_cells += 1
            table[place] = n_cells
        cells[row] = table[place] - 1
    return n_cells


@tuple_kernel
def fit_votes(genes: np.ndarray, lesson: Lesson, max_rounds: int, tolerance: float) -> Fit:
    """Fit until a round over the classes promises to save less loss than `tolerance`."""
    n_slots, n_classes, n_rows = len(genes) // 4 + 1, len(lesson.targets), len(lesson.rows) * ROWS
    graph, flow = np.empty((n_slots, 8), np.int64), new_flow(lesson.answers, lesson.rows, n_slots)
    decode(genes, graph)
    size = trace(graph, np.zeros((n_slots, 8), np.int64), flow)

    branches, sets = np.empty(2 * size + 1, np.int64), np.empty(2 * size + 1, np.int64)
    branches[0], sets[0], n_features = -1, len(flow.sets) - 1, 1
    for slot in flow.order[:size]:
        yes, no = flow.sets[branch_set(graph, slot, 0)], flow.sets[branch_set(graph, slot, 1)]
        rarer = count_shared(no, no) < count_shared(yes, yes)
        for branch in range(2):
            if branch == rarer or graph[slot, SHARED]:
                branches[n_features], sets[n_features] = 2 * slot + branch, branch_set(graph, slot, branch)
                n_features += 1

    signatures, stream = np.zeros(n_rows, np.int32), np.zeros(1, np.uint64)
    for feature in range(n_features):
        words, mark = flow.sets[sets[feature]].ravel(), np.int32(word(stream))
        for index in range(len(words)):
            add_to_rows(signatures, index, words[index], mark)
    cells, first_rows = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    table = np.zeros(2 << bit_length(min(n_rows, 1 << min(size + 1, 30))), np.uint32)
    n_cells = _find_cells(signatures, table, cells, first_rows)

    padded = -(-n_cells // 64) * 64
    members, targets = np.zeros((n_features, padded), np.float32), np.zeros((n_classes, padded), np.float32)
    for feature in range(n_features):
        words = flow.sets[sets[feature]].ravel()
        for cell in range(n_cells):
            members[feature, cell] = np.int32(
                words[first_rows[cell] >> np.uint32(6)] >> np.uint64(first_rows[cell] & 63) & np.uint64(1)
            )
    room = np.zeros((4, padded), np.float32)
    scores, shares = np.zeros((n_classes, padded), np.float32), np.empty((n_classes, padded), np.float32)
    for label in range(n_classes):
        for row in range(n_rows):
            targets[label, cells[row]] += lesson.targets[label, row]
        add_multiple(room[2], targets[label], 1.0)

    votes = np.zeros((n_classes, n_features))
    fit = Fit(
        0.0,
        0.0,
        size,
        count_merges(graph, flow.order, size),
        branches[:n_features],
        votes,
        members,
        targets,
        cells,
    )
    system = np.zeros((n_features + 1, (n_features // WORDS + 1) * WORDS))
    for _ in range(max_rounds):
        promise = 0.0
        for label in range(n_classes == 2, n_classes):
            softmax(scores, shares, room)
            promise += _newton_step(fit, label, lesson.ridge, scores, shares, room, system)
        if promise < tolerance:
            break
    softmax(scores, shares, room)
    loss = errors = 0.0
    for label in range(n_classes):
        for cell in range(n_cells):
            loss -= targets[label, cell] * math.log(shares[label, cell])
        for feature in range(1, n_features):
            loss += lesson.ridge / 2 * votes[label, feature] ** 2
    for label in range(n_classes):
        add_multiple(scores[label], scores[label], _SHARPNESS - 1.0)
    softmax(scores, shares, room)
    for label in range(n_classes):
        for cell in range(n_cells):
            errors += targets[label, cell] * (1 - shares[label, cell])
    return Fit(loss, errors, size, fit.n_merges, fit.branches, votes, members, targets, cells)
