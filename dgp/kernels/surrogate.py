"""A stand-in for the log loss that takes microseconds: its second-order expansion about a parent's scores.

That is a weighted least-squares problem. With each row's weight and target held in a few bit planes, its
normal equations are population counts, and only those of changed branches need counting again. Every vote is
refitted for every trial structure.
"""

from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import ROWS, WORDS, fill, load, new_blocks, plane_of, tally, total
from dgp.kernels.dag import FRESH, SHARED, Flow, branch_set
from dgp.kernels.jit import step, tuple_kernel
from dgp.kernels.linear import ONE, add_multiple, eliminate, softmax
from dgp.kernels.votes import Fit, Lesson

TARGET_PLANES = 7
TARGET_ZERO = 2 ** (TARGET_PLANES - 1)
_HOPELESS = 6.0  # log odds behind the leading class


class Surrogate(NamedTuple):
    """Each row's weight and its weighted targets, as whole numbers and as bit planes."""

    weights: np.ndarray  # (rows,)
    targets: np.ndarray  # (outputs, rows)
    weight_planes: np.ndarray  # (blocks, 3, WORDS)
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
def to_planes(numbers: np.ndarray, planes: np.ndarray) -> None:
    for block in range(planes.shape[0]):
        for plane in range(planes.shape[1]):
            for lane in range(WORDS):
                planes[block, plane, lane] = plane_of(numbers, block * WORDS + lane, plane)


@step
def _centre(scores: np.ndarray, shares: np.ndarray, room: np.ndarray) -> None:
    """Make each cell's scores an easy target, and put its curvature in `room[1]`, as a share of the most."""
    n_classes = len(scores)
    for cell in range(scores.shape[1]):
        mean = squares = 0.0
        for label in range(n_classes):
            if n_classes > 2:  # how far behind a hopeless class is does not matter
                scores[label, cell] = max(scores[label, cell], room[0, cell] - _HOPELESS)
                mean += scores[label, cell] / n_classes
            squares += shares[label, cell] ** 2
        for label in range(n_classes):
            scores[label, cell] -= mean
        room[1, cell] = 2 * (1 - squares)


@tuple_kernel
def expand(fit: Fit, lesson: Lesson, boldness: float, focused: bool) -> Surrogate:
    """The expansion about `boldness` times the fitted scores.

    At 1 it is Newton's, which is exact for small changes. At 0 it is plain least squares on the classes,
    which owes nothing to the parent. One weight serves all of a row's classes. A `focused` expansion heeds
    rows more the nearer they are to a boundary, as accuracy does.
    """
    (n_classes, n_rows), n_cells, cells = lesson.targets.shape, fit.targets.shape[1], fit.cells
    n_blocks, first = n_rows // ROWS, int(n_classes == 2)
    scores, shares = np.zeros((n_classes, n_cells), np.float32), np.zeros((n_classes, n_cells), np.float32)
    room, exact = np.zeros((2, n_cells), np.float32), np.zeros((n_classes + 1, n_rows), np.float32)
    for label in range(first, n_classes):
        for feature in range(len(fit.members)):
            add_multiple(scores[label], fit.members[feature], boldness * fit.votes[label, feature])
    softmax(scores, shares, room)
    _centre(scores, shares, room)

    attention, curves = room[0], exact[-1]
    for cell in range(n_cells):
        attention[cell] = room[1, cell] if focused else ONE
    heaviest = largest = np.float32(1e-20)
    for row in range(n_rows):
        curves[row] = (
            lesson.weights[row] * attention[cells[row]] * room[1, cells[row]] / np.float32(2 + 2 * first)
        )
        heaviest = max(heaviest, curves[row])
    weights, weight_unit = np.empty(n_rows, np.uint8), heaviest / np.float32(7)
    for row in range(n_rows):  # no weight is 0, or a confident row could be spoilt for free
        weights[row] = max(np.int32(curves[row] / weight_unit + np.float32(0.5)), np.int32(1))
    for label in range(first, n_classes):
        for row in range(n_rows):
            slope = lesson.targets[label, row] - lesson.weights[row] * shares[label, cells[row]]
            exact[label, row] = (
                weights[row] * weight_unit * scores[label, cells[row]] + attention[cells[row]] * slope
            )
            largest = max(largest, abs(exact[label, row]))
    target_unit, n_outputs = largest / np.float32(TARGET_ZERO - 2), n_classes - first

    targets = np.empty((n_outputs, n_rows), np.uint8)
    weight_planes = new_blocks(n_blocks * 3).reshape(n_blocks, 3, WORDS)
    target_planes = new_blocks(n_outputs * n_blocks * TARGET_PLANES).reshape(
        -1, n_blocks, TARGET_PLANES, WORDS
    )
    to_planes(weights, weight_planes)
    for output in range(n_outputs):
        for row in range(n_rows):  # dithered, so that equal rows do not all round the same way
            dither = np.float32(np.uint16(row * 40503)) * np.float32(2.0**-16)
            targets[output, row] = np.int32(
                exact[first + output, row] / target_unit + np.float32(TARGET_ZERO) + dither
            )
        to_planes(targets[output], target_planes[output])
    nats = float(target_unit) ** 2 / float(weight_unit) / 2
    return Surrogate(weights, targets, weight_planes, target_planes, lesson.ridge / float(weight_unit), nats)


@step
def weigh_shared(first: np.ndarray, second: np.ndarray, planes: np.ndarray) -> int:
    """The weight of the rows that two sets share, from three bit planes."""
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
    return total(lanes) - TARGET_ZERO * total(counts)


@step
def count_feature(last: int, sets: np.ndarray, surrogate: Surrogate, equations: Equations) -> None:
    """Count one feature against the targets, itself and the features before it."""
    index = equations.features[last]
    rows = sets[index]
    for feature in range(last + 1):
        other = equations.features[feature]
        product = weigh_shared(rows, sets[other], surrogate.weight_planes)
        equations.products[index, other] = equations.products[other, index] = product
    for output in range(len(surrogate.targets)):
        equations.sums[index, output] = _sum_targets(rows, surrogate.target_planes[output])


@step
def explained(
    graph: np.ndarray, size: int, flow: Flow, surrogate: Surrogate, equations: Equations
) -> tuple[float, int]:
    """How much loss a traced structure explains, and its number of features. The system ends triangular."""
    features, system, n_outputs = equations.features, equations.system, len(surrogate.targets)
    n_features = 1
    for fresh in range(2):
        for position in range(size):
            slot = flow.order[position]
            for branch in range(1 + graph[slot, SHARED] if graph[slot, FRESH] == fresh else 0):
                features[n_features] = branch_set(graph, slot, branch)
                n_features += 1
                if fresh:
                    count_feature(np.int64(n_features - 1), flow.sets, surrogate, equations)
    for row in range(np.uint64(n_features)):
        products = equations.products[features[row]]
        for column in range(row, np.uint64(n_features)):
            system[row, column] = products[features[column]]
        system[row, row] += surrogate.ridge
        for output in range(n_outputs):
            system[row, n_features + output] = equations.sums[features[row], output]
    eliminate(system, np.int64(n_features), n_features + n_outputs)
    squares = 0.0
    for row in range(n_features):
        inverse = 1 / system[row, row]
        for output in range(n_outputs):
            squares += system[row, n_features + output] ** 2 * inverse
    return squares * surrogate.nats, n_features
