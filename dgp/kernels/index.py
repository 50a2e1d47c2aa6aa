"""The Structural Evaluation Index of a set of leaves. Equation numbers are those of Zhang et al."""

import math
from typing import NamedTuple

import numpy as np

from dgp.kernels.jit import kernel, step

PURE, LOPSIDED, CONFUSED = range(3)


class Parameters(NamedTuple):
    """The paper's R, kappa and lambda."""

    lopsided: float
    kappa: float = 1.0
    transition: float = 1.0


@step
def level_factor(level: int, parameters: Parameters) -> float:
    return 2 / (1 + math.exp(parameters.kappa * (level - parameters.transition))) + 0.1  # (5)


@step
def _leaf(counts: np.ndarray, class_rows: np.ndarray, lopsided: float) -> tuple[int, float, float]:
    """A leaf's kind, its samples, and its sample ratio (times N_T) times its discrimination ability."""
    samples = most = ability = own_ability = 0.0
    for label in range(len(counts)):
        share = counts[label] * counts[label] / max(class_rows[label], 1e-300)
        samples += counts[label]
        ability += share
        own_ability = share if counts[label] > most else own_ability
        most = max(most, counts[label])
    if samples == 0:
        return CONFUSED, 0.0, 0.0
    if most / samples >= lopsided:  # (7) and (8), which for a pure leaf are (3) and (4)
        return PURE if most == samples else LOPSIDED, samples, most * (2 * own_ability - ability) / samples
    entropy = 0.0
    for count in counts:
        if count > 0:
            entropy -= count * math.log2(count / samples)  # (9) and (10)
    return CONFUSED, samples, entropy


@step
def measure_leaves(
    counts: np.ndarray, class_rows: np.ndarray, lopsided: float, leaves: np.ndarray, sums: np.ndarray
) -> float:
    """The index of `counts` (leaves, classes), whose last leaf holds the votes never cast and is confused.

    `leaves` (2, leaves) brings each one's level factor in its second row. It gets each one's kind, and its
    structural information times N_T. `sums` (2, 3) gets each kind's information and saliency factor.
    """
    pure = pure_samples = skewed = skewed_samples = confused = confused_samples = 0.0
    for leaf in range(len(counts)):
        least_share = lopsided if leaf < len(counts) - 1 else 2.0
        kind, samples, information = _leaf(counts[leaf], class_rows, least_share)
        information *= leaves[1, leaf]  # (1)
        leaves[0, leaf], leaves[1, leaf] = kind, information
        if kind == PURE:
            pure, pure_samples = pure + information, pure_samples + samples
        elif kind == LOPSIDED:
            skewed, skewed_samples = skewed + information, skewed_samples + samples
        else:
            confused, confused_samples = confused + information, confused_samples + samples
    n_samples = pure_samples + skewed_samples + confused_samples
    sums[0, PURE], sums[0, LOPSIDED], sums[0, CONFUSED] = pure, skewed, confused
    sums[1, PURE], sums[1, LOPSIDED], sums[1, CONFUSED] = pure_samples, skewed_samples, confused_samples
    for kind in range(3):
        sums[0, kind] /= n_samples
        sums[1, kind] /= n_samples  # (11)
    gains = math.exp(sums[0, PURE] * sums[1, PURE]) + math.exp(sums[0, LOPSIDED] * sums[1, LOPSIDED])
    return gains / math.exp(sums[0, CONFUSED] * sums[1, CONFUSED])  # (2)


@kernel
def structural_index(
    counts: np.ndarray,
    levels: np.ndarray,
    class_rows: np.ndarray,
    parameters: Parameters,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> float:
    """`measure_leaves`, from the leaves' levels."""
    for leaf in range(len(counts)):
        leaves[1, leaf] = level_factor(levels[leaf], parameters)
    return measure_leaves(counts, class_rows, parameters.lopsided, leaves, sums)
