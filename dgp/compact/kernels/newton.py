"""Fitting votes: a sparse multinomial logistic regression by Newton's method.

Rows that count the same steps on every line are merged into one *cell* first. Arrays over cells are padded
with empty ones to a multiple of two blocks.
"""

import math

import numpy as np

from dgp.compact.kernels.lanes import LANES, add_multiple, dot, minus, part_dot, spread, times
from dgp.kernels.blocks import load, store
from dgp.kernels.jit import kernel, step

_ONE = np.float32(1)
_TILE = 32  # blocks
_MOST_ITERATIONS = 40
_CONVERGED = 0.02  # nats that a further step promises
_LONGEST_STEP = 6.0  # log odds; a rare class's first step would overshoot


@kernel
def find_cells(
    steps: np.ndarray, hashes: np.ndarray, slots: np.ndarray, cells: np.ndarray, first_rows: np.ndarray
) -> int:
    """Number the distinct columns of `steps` (lines, rows). `hashes` and the table `slots` start as zeros."""
    factor = np.uint64(1)
    for line in range(len(steps)):
        factor = (factor ^ factor >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)
        for row in range(len(hashes)):
            hashes[row] += factor * steps[line, row]
    n_cells, last_slot = 0, np.uint64(len(slots) - 1)
    for row in range(len(hashes)):
        slot = hashes[row] >> np.uint64(40) & last_slot
        while slots[slot] and hashes[np.uint64(slots[slot] - 1)] != hashes[row]:
            slot = (slot + np.uint64(1)) & last_slot
        if slots[slot]:
            cells[row] = cells[np.uint64(slots[slot] - 1)]
        else:
            slots[slot], cells[row], first_rows[n_cells] = row + 1, n_cells, row
            n_cells += 1
    return n_cells


@kernel
def fill_cells(
    steps: np.ndarray,
    cells: np.ndarray,
    first_rows: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    features: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Fill `features` (1 + lines, cells), and `targets` (groups of classes, cells) from a CSR matrix."""
    for cell in range(len(first_rows)):
        features[0, cell] = 1
    for line in range(len(steps)):
        for cell in range(len(first_rows)):
            features[1 + line, cell] = steps[line, first_rows[cell]]
    for label in range(len(groups)):
        own = targets[groups[label]]
        for entry in range(np.uint64(starts[label]), np.uint64(starts[label + 1])):
            own[cells[rows[entry]]] += weights[entry]


@step
def _log_loss(scores: np.ndarray, targets: np.ndarray, sizes: np.ndarray, room: np.ndarray) -> float:
    """Turn `scores` into their softmax. The exponential is a series squared six times, which vectorises."""
    most, sums, loss = room[0], room[1], 0.0
    for cell in range(len(most)):
        most[cell], sums[cell] = scores[0, cell], 0
    for label in range(1, len(scores)):
        for cell in range(len(most)):
            most[cell] = max(most[cell], scores[label, cell])
    for label in range(len(scores)):
        own = scores[label]
        add_multiple(own, most, -_ONE)
        loss -= dot(own, targets[label])
        for cell in range(len(most)):
            x = max(own[cell], np.float32(-30)) * np.float32(1 / 64)
            x = _ONE + x * (_ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
            for _ in range(6):
                x *= x
            own[cell] = x
            sums[cell] += x
    for label in range(len(scores)):
        for cell in range(len(most)):
            scores[label, cell] /= sums[cell]
    for cell in range(len(most)):  # log s is 16 artanh(t), with t from the eighth root of s
        root = np.sqrt(np.sqrt(np.sqrt(sums[cell])))
        t = (root - _ONE) / (root + _ONE)
        series = np.float32(1 / 3) + t * t * (np.float32(1 / 5) + t * t * np.float32(1 / 7))
        sums[cell] = np.float32(16) * t * (_ONE + t * t * series)
    return loss + dot(sums, sizes)


@step
def _differentiate(
    features: np.ndarray,
    targets: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    places: np.ndarray,
    room: np.ndarray,
    descent: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """The negative gradient, and the Hessian's lower half. A tile of cells at a time stays in the cache."""
    residuals, weighted, n_blocks = room[0], room[1], len(sizes) // LANES
    for first in range(0, n_blocks, _TILE):
        stop = min(first + _TILE, n_blocks)
        for vote in range(len(places)):
            feature, label = features[places[vote, 0]], places[vote, 1]
            own = shares[label]
            if vote == 0 or label != places[vote - 1, 1]:
                for at in range(first, stop):
                    store(
                        residuals, at, minus(load(targets[label], at), times(load(sizes, at), load(own, at)))
                    )
            descent[vote] = (descent[vote] if first else 0) + part_dot(residuals, feature, first, stop)
            for other in range(vote + 1):
                if other == 0 or places[other, 1] != places[other - 1, 1]:
                    is_same, theirs = spread(np.float32(places[other, 1] == label)), shares[places[other, 1]]
                    for at in range(first, stop):
                        expected = times(times(load(feature, at), load(sizes, at)), load(own, at))
                        store(weighted, at, times(expected, minus(is_same, load(theirs, at))))
                so_far = hessian[vote, other] if first else 0
                hessian[vote, other] = so_far + part_dot(weighted, features[places[other, 0]], first, stop)


@step
def _solve(matrix: np.ndarray, vector: np.ndarray) -> float:
    """Cholesky's method, in place. Returns half the vector times the solution: the Newton decrement."""
    decrement = 0.0
    for row in range(len(vector)):
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= matrix[row, earlier] * matrix[column, earlier]
            if column < row:
                matrix[row, column] = rest / matrix[column, column]
                vector[row] -= matrix[row, column] * vector[column]
            else:
                matrix[row, row] = math.sqrt(max(rest, 1e-5 * matrix[row, row], 1e-12))
        vector[row] /= matrix[row, row]
        decrement += vector[row] * vector[row] / 2
    for row in range(len(vector) - 1, -1, -1):
        for later in range(row + 1, len(vector)):
            vector[row] -= matrix[later, row] * vector[later]
        vector[row] /= matrix[row, row]
    return decrement


@kernel
def fit_votes(
    features: np.ndarray,
    targets: np.ndarray,
    places: np.ndarray,
    ridges: np.ndarray,
    votes: np.ndarray,
    shares: np.ndarray,
    factor: np.ndarray,
    change: np.ndarray,
    room: np.ndarray,
) -> float:
    """Improve `votes`, whose `places` are (feature, class) sorted by class, and return the penalised loss.

    It leaves the cells' probabilities in `shares`, the Hessian's Cholesky factor in `factor`, and the cells'
    weights in the last of the three rows of `room`, which start as zeros.
    """
    sizes, least = room[2], np.inf
    for label in range(len(targets)):
        add_multiple(sizes, targets[label], _ONE)
    for _ in range(_MOST_ITERATIONS):
        for label in range(len(shares)):
            for cell in range(len(sizes)):
                shares[label, cell] = 0
        loss = 0.0
        for vote in range(len(votes)):
            add_multiple(shares[places[vote, 1]], features[places[vote, 0]], np.float32(votes[vote]))
            loss += ridges[vote] * votes[vote] * votes[vote] / 2
        loss += _log_loss(shares, targets, sizes, room)
        if loss > least + _CONVERGED:  # it overshot: take half of the step back
            for vote in range(len(votes)):
                change[vote] /= 2
                votes[vote] -= change[vote]
            continue
        least = loss
        _differentiate(features, targets, sizes, shares, places, room, change, factor)
        for vote in range(len(votes)):
            change[vote] -= ridges[vote] * votes[vote]
            factor[vote, vote] += ridges[vote]
        decrement, longest = _solve(factor, change), _LONGEST_STEP
        for vote in range(len(votes)):
            longest = max(longest, abs(change[vote]))
        for vote in range(len(votes)):
            change[vote] *= _LONGEST_STEP / longest
            votes[vote] += change[vote]
        if decrement < _CONVERGED + 1e-4 * loss:
            return loss - decrement
    return least
