"""Small dense arithmetic for the compact graph's fits, where a library call would cost more than the work."""

import numpy as np

from dgp.kernels.blocks import WORDS, add_products, fill, float_total, load, subtract_multiple
from dgp.kernels.jit import step

ONE = np.float32(1)


@step
def softmax(scores: np.ndarray, shares: np.ndarray, room: np.ndarray) -> None:
    """Over the first axis, with an exponential that the compiler can vectorise: a series, squared 6 times."""
    most, sums = room[0], room[1]
    for cell in range(len(most)):
        most[cell], sums[cell] = scores[0, cell], 0
    for label in range(1, len(scores)):
        for cell in range(len(most)):
            most[cell] = max(most[cell], scores[label, cell])
    for label in range(len(scores)):
        for cell in range(len(most)):
            x = max(scores[label, cell] - most[cell], np.float32(-30)) * np.float32(1 / 64)
            x = ONE + x * (ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
            for _ in range(6):
                x *= x
            shares[label, cell] = x
            sums[cell] += x
    for label in range(len(scores)):
        for cell in range(len(most)):
            shares[label, cell] /= sums[cell]


@step
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Of `float32` arrays whose length is a multiple of 32, summed in one order on any processor."""
    even = odd = fill(0)
    for index in range(0, len(first) // 16, 2):
        even = add_products(even, load(first, index), load(second, index))
        odd = add_products(odd, load(first, index + 1), load(second, index + 1))
    return float_total(even, odd)


@step
def add_multiple(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    for cell in range(len(target)):
        target[cell] += source[cell] * np.float32(factor)


@step
def back_substitute(system: np.ndarray, size: int, column: int, solution: np.ndarray) -> None:
    """Solve an upper triangular system whose right-hand side is one of its later columns."""
    for row in range(size - 1, -1, -1):
        rest = system[row, column]
        for later in range(row + 1, size):
            rest -= system[row, later] * solution[later]
        solution[row] = rest / system[row, row]


@step
def eliminate(system: np.ndarray, size: int, n_columns: int) -> None:
    """Make a symmetric system upper triangular. Only its upper half and right-hand sides need be filled."""
    stride, stop = system.shape[1] // WORDS, -(-n_columns // WORDS)
    for pivot in range(size):
        inverse = 1 / system[pivot, pivot]
        for row in range(pivot + 1, size):
            factor = system[np.uint64(pivot), np.uint64(row)] * inverse
            for eight in range(row >> 3, stop):
                subtract_multiple(system, row * stride + eight, pivot * stride + eight, factor)
