"""Newton's method for the coefficients of a penalised generalised linear model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from dgp.data.losses import Loss, Slopes, Terms

_MOST_STEPS = 60
_STEPS_A_HESSIAN = 4  # it costs far more than a gradient, so BFGS updates stand in between
_ROUNDING = 1e-5  # of float32 sums, which must not make features that say the same look independent


class Block(NamedTuple):
    """Some rows. A large table comes as many blocks, so that its features never exist all at once."""

    features: np.ndarray  # (features, rows)
    response: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray | None = None  # scores that are held as they are


class Solution(NamedTuple):
    coefficients: np.ndarray
    loss: float  # with the ridge
    descent: np.ndarray  # the gradient's negative
    hessian: np.ndarray
    slopes: Slopes  # of the last block


def scores_of(loss: Loss, features: np.ndarray, terms: Terms, coefficients: np.ndarray) -> np.ndarray:
    """Each term's feature times its coefficient, added to its score."""
    matrix = np.zeros((loss.n_scores, len(features)), np.float32)
    matrix[terms] = coefficients
    return matrix @ features


def solve(
    loss: Loss,
    blocks: Iterable[Block],
    terms: Terms,
    ridges: np.ndarray,
    start: np.ndarray,
    tolerance: float | None,
    hessian: np.ndarray | None = None,
) -> Solution:
    """The coefficients of least loss, to within `tolerance`. The `ridges` draw them towards 0.

    Without a tolerance, the loss and its derivatives are only measured at the `start`.

    `blocks` is gone through several times. A `hessian` of a similar problem spares computing the first.
    """

    def measure(coefficients: np.ndarray, known: np.ndarray | None) -> Solution:
        descent, summed = -ridges * coefficients, np.diag(ridges) if known is None else known
        value = -descent @ coefficients / 2
        for features, response, weights, offsets in blocks:
            scores = scores_of(loss, features, terms, coefficients)
            at = loss.slopes(scores if offsets is None else scores + offsets, response, weights)
            value += at.losses.sum(dtype=float)
            descent += (at.residuals @ features.T)[terms]
            if known is None:
                summed += loss.hessian(features, terms, at, weights)
        if known is None:
            summed.flat[:: len(summed) + 1] *= 1 + _ROUNDING
        return Solution(coefficients, float(value), descent, summed, at)

    best, damping = measure(start, hessian), 1.0
    for number in range(1, _MOST_STEPS if tolerance else 0):
        step = damping * _newton_step(best)
        if not abs(step @ best.descent) / 2 > (tolerance or 0):
            break
        step *= min(1, damping * loss.reach / np.abs(step).max())
        is_due = number % _STEPS_A_HESSIAN == 0
        trial = measure(best.coefficients + step, None if is_due else best.hessian)
        if not trial.loss < best.loss:
            damping /= 3
            continue
        best, damping = trial if is_due else _updated(trial, step, best.descent - trial.descent), 1.0
    return best


def _newton_step(at: Solution) -> np.ndarray:
    """By Cholesky's factor, unless rounding has made the Hessian indefinite."""
    _, step, has_failed = dposv(at.hessian, at.descent) if len(at.descent) else (None, at.descent, False)
    return np.linalg.solve(at.hessian, at.descent) if has_failed else step


def _updated(solution: Solution, step: np.ndarray, change: np.ndarray) -> Solution:
    """With the Hessian that explains the gradient's `change` over this step."""
    foreseen = solution.hessian @ step
    if step @ change <= 0:  # only by rounding
        return solution
    correction = np.outer(change, change / (step @ change)) - np.outer(foreseen, foreseen / (step @ foreseen))
    return solution._replace(hessian=solution.hessian + correction)
