"""From coded columns to sets of rows, and the scans that MDL cuts need."""

import math
from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import ROWS, fill, load, store
from dgp.kernels.jit import kernel, step


class CodeSets(NamedTuple):
    """Sets of rows, each given as the codes of one column that belong to it; sorted by column."""

    column: np.ndarray  # (sets,)
    first_code: np.ndarray  # (sets + 1,) where each set's codes start
    codes: np.ndarray
    n_codes: np.ndarray  # (columns,)


@kernel
def fill_sets(
    codes: np.ndarray, rows: np.ndarray, wanted: CodeSets, by_code: np.ndarray, sets: np.ndarray
) -> None:
    """Fill `sets` (blocks, sets, WORDS) for these rows of `codes` (columns, rows).

    Each column is first split into one block a code, in `by_code`; a set is then a union of those.
    """
    for block in range(len(sets)):
        column = -1
        for index in range(len(wanted.column)):
            if wanted.column[index] != column:
                column = wanted.column[index]
                for code in range(wanted.n_codes[column]):
                    store(by_code, code, fill(0))
                for offset in range(min(ROWS, len(rows) - block * ROWS)):
                    code = codes[column, rows[block * ROWS + offset]]
                    by_code[code, offset >> 6] |= np.uint64(1) << np.uint64(offset & 63)
            members = fill(0)
            for entry in range(wanted.first_code[index], wanted.first_code[index + 1]):
                members |= load(by_code, wanted.codes[entry])
            store(sets, block * sets.shape[1] + index, members)


@step
def _x_log_x(count: float) -> float:
    return count * math.log2(count) if count > 1e-9 else 0.0


@kernel
def least_entropy_split(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, counts: np.ndarray, room: np.ndarray
) -> int:
    """Where to split sorted `values` for the least class entropy: the lowest such place, or 0 for none.

    `counts` is the weight of each class. A best cut never lies inside a run of one class (Fayyad and Irani's
    boundary points), so logarithms are taken only where a run ends. `room` is zeros, as (2, classes).
    """
    lower, terms = room[0], room[1]
    n_rows = n_lower = all_terms = 0.0
    for label in range(len(counts)):
        terms[label] = _x_log_x(counts[label])
        all_terms += terms[label]
        n_rows += counts[label]
    best, least = 0, np.inf
    for row in range(len(values) - 1):
        label = labels[row]
        lower[label] += weights[row]
        n_lower += weights[row]
        if labels[row + 1] != label:
            all_terms -= terms[label]
            terms[label] = _x_log_x(lower[label]) + _x_log_x(counts[label] - lower[label])
            all_terms += terms[label]
        if values[row] == values[row + 1]:
            continue
        tied = (row > 0 and values[row - 1] == values[row]) or (
            row + 2 < len(values) and values[row + 1] == values[row + 2]
        )
        if labels[row + 1] != label or tied:
            term = _x_log_x(lower[label]) + _x_log_x(counts[label] - lower[label]) if tied else terms[label]
            entropy = _x_log_x(n_lower) + _x_log_x(n_rows - n_lower) - (all_terms - terms[label] + term)
            if entropy < least - 1e-12 * n_rows:
                best, least = row + 1, entropy
    return best
