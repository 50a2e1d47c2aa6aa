"""A stand-in for the log loss that takes microseconds: its second-order expansion about a parent's scores.

That is a weighted least-squares problem. With each row's weight and target held in a few bit planes, its
normal equations are population counts, and only those of changed branches need counting again. Every vote is
refitted for every trial structure.
"""

from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import ROWS, WORDS, add_to_rows, fill, load, new_blocks, plane_of, tally, total
from dgp.kernels.dag import FRESH, SHARED, Flow, branch_set
from dgp.kernels.jit import kernel, step
from dgp.kernels.votes import ONE, Fit, back_substitute, eliminate, softmax, add_multiple

WEIGHT_PLANES, TARGET_PLANES, RESIDUAL_PLANES = 3, 7, 3
_MOST_WEIGHT, _TARGET_ZERO = 2**WEIGHT_PLANES - 1, 2 ** (TARGET_PLANES - 1)
_RESIDUAL_ZERO = 2 ** (RESIDUAL_PLANES - 1)


class Surrogate(NamedTuple):
    """Each row's weight and its weighted targets, as whole numbers and as bit planes."""

    weights: np.ndarray  # (rows,)
    targets: np.ndarray  # (outputs, rows)
    weight_planes: np.ndarray  # (blocks, WEIGHT_PLANES, WORDS)
    target_planes: np.ndarray  # (outputs, blocks, TARGET_PLANES, WORDS)
    ridge: float
    nats: float  # the loss that one unit of explained squares stands for


class Equations(NamedTuple):
    """The normal equations, for all of `Flow.sets` and for the structure in hand."""

    products: np.ndarray  # (sets, sets)
    sums: np.ndarray  # (sets, outputs)
    features: np.ndarray  # (2 * slots + 1,) the structure's sets
    system: np.ndarray


@step
def _to_planes(numbers: np.ndarray, planes: np.ndarray) -> None:
    for block in range(planes.shape[0]):
        for plane in range(planes.shape[1]):
            for lane in range(WORDS):
                planes[block, plane, lane] = plane_of(numbers, block * WORDS + lane, plane)


@kernel
def expand(fit: Fit, row_targets: np.ndarray, ridge: float, boldness: float, depth: float) -> Surrogate:
    """The expansion about `boldness` times the fitted scores.

    At 1 it is Newton's, which is exact for small changes. At 0 it is plain least squares on the classes,
    which owes nothing to the parent. One weight serves all of a row's classes.
    """
    n_classes, n_rows = row_targets.shape
    n_blocks, first = n_rows // ROWS, int(n_classes == 2)
    scores, shares = np.zeros_like(fit.targets), np.empty_like(fit.targets)
    room = np.empty((2, scores.shape[1]), np.float32)
    for label in range(first, n_classes):
        for feature in range(len(fit.members)):
            add_multiple(scores[label], fit.members[feature], boldness * fit.votes[label, feature])
    softmax(scores, shares, room)
    curves = room[1]
    for cell in range(scores.shape[1]):
        mean = squares = 0.0
        for label in range(n_classes):
            if not first:
                scores[label, cell] = max(scores[label, cell], room[0, cell] - depth)
            mean += scores[label, cell] / n_classes
            squares += shares[label, cell] ** 2
        for label in range(0 if first else n_classes):
            scores[label, cell] -= mean
        curves[cell] = (1 - squares) / (1 + first)

    masses, exact = np.zeros(n_rows, np.float32), np.empty((n_classes - first, n_rows), np.float32)
    for label in range(n_classes):
        add_multiple(masses, row_targets[label], 1.0)
    heaviest = largest = np.float32(1e-20)
    for row in range(n_rows):
        heaviest = max(heaviest, masses[row] * curves[fit.cells[row]])
    weights, weight_unit = np.empty(n_rows, np.uint8), heaviest / np.float32(_MOST_WEIGHT)
    for row in range(n_rows):  # no weight is 0, or a confident row could be spoilt for free
        weights[row] = max(np.int32(masses[row] * curves[fit.cells[row]] / weight_unit + np.float32(0.5)), 1)
    for label in range(first, n_classes):
        for row in range(n_rows):
            cell = fit.cells[row]
            value = (
                weights[row] * weight_unit * scores[label, cell]
                + row_targets[label, row]
                - masses[row] * shares[label, cell]
            )
            exact[label - first, row] = value
            largest = max(largest, abs(value))
    target_unit = largest / np.float32(_TARGET_ZERO - 2)

    targets = np.empty(exact.shape, np.uint8)
    weight_planes = new_blocks(n_blocks * WEIGHT_PLANES).reshape(n_blocks, WEIGHT_PLANES, WORDS)
    target_planes = new_blocks(len(exact) * n_blocks * TARGET_PLANES).reshape(
        len(exact), n_blocks, TARGET_PLANES, WORDS
    )
    _to_planes(weights, weight_planes)
    for output in range(len(exact)):
        for row in range(n_rows):  # dithered, so that equal rows do not all round the same way
            dither = np.float32(np.uint16(row * 40503)) * np.float32(2.0**-16)
            targets[output, row] = np.int32(
                exact[output, row] / target_unit + np.float32(_TARGET_ZERO) + dither
            )
        _to_planes(targets[output], target_planes[output])
    nats = np.float64(target_unit) ** 2 / weight_unit / 2
    return Surrogate(weights, targets, weight_planes, target_planes, ridge / weight_unit, nats)


@step
def _weigh(first: np.ndarray, second: np.ndarray, planes: np.ndarray) -> int:
    """The weight of the rows that two sets share."""
    ones = twos = fours = fill(0)
    for block in range(len(first)):
        rows = load(first, block) & load(second, block)
        ones += tally(rows & load(planes, 3 * block))
        twos += tally(rows & load(planes, 3 * block + 1))
        fours += tally(rows & load(planes, 3 * block + 2))
    return total(ones + (twos << fill(1)) + (fours << fill(2)))


@step
def _sum_targets(rows: np.ndarray, planes: np.ndarray) -> int:
    lanes = counts = fill(0)
    for block in range(len(rows)):
        members = load(rows, block)
        counts += tally(members)
        for plane in range(TARGET_PLANES):
            lanes += tally(members & load(planes, TARGET_PLANES * block + plane)) << fill(plane)
    return total(lanes) - _TARGET_ZERO * total(counts)


@step
def count_set(index: int, n_features: int, flow: Flow, surrogate: Surrogate, equations: Equations) -> None:
    """Count one set against the targets and the first `n_features` features."""
    rows = flow.sets[index]
    for feature in range(n_features):
        other = equations.features[feature]
        product = _weigh(rows, flow.sets[other], surrogate.weight_planes)
        equations.products[index, other] = equations.products[other, index] = product
    for output in range(len(surrogate.targets)):
        equations.sums[index, output] = _sum_targets(rows, surrogate.target_planes[output])


@step
def explained(
    graph: np.ndarray, size: int, flow: Flow, surrogate: Surrogate, equations: Equations
) -> tuple[float, int]:
    """How much loss a traced structure explains, and its number of features. It leaves the system triangular."""
    features, system, n_outputs = equations.features, equations.system, len(surrogate.targets)
    n_features = 1
    for fresh in range(2):
        for position in range(size):
            slot = flow.order[position]
            for branch in range(1 + graph[slot, SHARED] if graph[slot, FRESH] == fresh else 0):
                features[n_features] = branch_set(graph, slot, branch)
                n_features += 1
                if fresh:
                    count_set(features[n_features - 1], n_features, flow, surrogate, equations)
    for row in range(np.uint64(n_features)):
        products = equations.products[features[row]]
        for column in range(row, np.uint64(n_features)):
            system[row, column] = products[features[column]]
        system[row, row] += surrogate.ridge
        for output in range(n_outputs):
            system[row, n_features + output] = equations.sums[features[row], output]
    eliminate(system, n_features, n_features + n_outputs)
    squares = 0.0
    for row in range(n_features):
        inverse = 1 / system[row, row]
        for output in range(n_outputs):
            squares += system[row, n_features + output] ** 2 * inverse
    return squares * surrogate.nats, n_features


class Residuals(NamedTuple):
    """What the current structure leaves unexplained of one output."""

    fitted: np.ndarray  # (rows,) int32
    levels: np.ndarray  # (rows,) uint8
    planes: np.ndarray  # (blocks, RESIDUAL_PLANES, WORDS)


@step
def find_residuals(
    output: int, n_features: int, flow: Flow, surrogate: Surrogate, equations: Equations, residuals: Residuals
) -> None:
    """Fill `residuals` for the structure that `explained` saw last."""
    votes, fitted, weights = equations.system[n_features], residuals.fitted, surrogate.weights
    back_substitute(equations.system, n_features, n_features + output, votes)
    for row in range(len(fitted)):
        fitted[row] = 0
    for feature in range(n_features):
        rows, amount = flow.sets[equations.features[feature]], np.int32(256 * votes[feature])
        for block in range(len(rows)):
            for lane in range(WORDS):
                add_to_rows(fitted, block * WORDS + lane, rows[block, lane], amount)
    targets, squares = surrogate.targets[output], ONE
    for row in range(len(fitted)):
        fitted[row] = 256 * (np.int32(targets[row]) - _TARGET_ZERO) - np.int32(weights[row]) * fitted[row]
        squares += np.float32(fitted[row]) * np.float32(fitted[row])
    per_unit = np.float32(1.0 * np.sqrt(len(fitted) / squares))
    for row in range(len(fitted)):
        level = np.float32(fitted[row]) * per_unit + np.float32(_RESIDUAL_ZERO + 0.5)
        residuals.levels[row] = np.int32(min(max(level, ONE), np.float32(2 * _RESIDUAL_ZERO - 1)))
    _to_planes(residuals.levels, residuals.planes)


@step
def residual_sum(first: np.ndarray, second: np.ndarray, planes: np.ndarray) -> tuple[int, int]:
    """The number of rows that two sets share, and the sum of their residual levels."""
    counts = fill(0)
    for block in range(len(first)):
        counts += tally(load(first, block) & load(second, block))
    return total(counts), _weigh(first, second, planes)
