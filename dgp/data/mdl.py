"""Fayyad and Irani's entropy cuts with the minimum-description-length stop, as WEKA computes them."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dgp.kernels.codes import least_entropy_split


def mdl_cuts(values: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
    """The sorted cut points of one numeric column; a value equal to a cut lies below it.

    Parameters
    ----------
    values, labels : each row's number and class. Rows with a missing value are left out.
    sample_weight : how often each row counts.
    """
    numbers = pd.Series(values).to_numpy(np.float64, na_value=np.nan)
    codes = pd.factorize(pd.Series(labels))[0]
    weights = np.ones(len(numbers)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if not len(numbers) == len(codes) == len(weights):
        raise ValueError("mdl_cuts needs one label, and one weight if any, for each value.")
    if np.isinf(numbers).any() or (codes < 0).any() or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("mdl_cuts needs finite values, no missing label and no negative weight.")
    return np.array([midpoint(*gap) for gap in mdl_gaps(numbers, codes, weights)])


def midpoint(low: float, high: float) -> float:
    """Halfway, or `low` where no float lies between the two."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def mdl_gaps(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, most: float = math.inf
) -> list[tuple[float, float]]:
    """The pairs of neighbouring values that a cut separates, up to the `most` coarsest."""
    present = np.flatnonzero(~np.isnan(values) & (weights > 0))
    order = present[np.argsort(values[present])]
    values, labels, weights = values[order], labels[order].astype(np.int64), weights[order]
    splits: list[int] = []
    intervals = [(0, len(values))] if len(values) else []
    while intervals and len(splits) < most:
        start, stop = intervals.pop(0)
        counts = np.bincount(labels[start:stop], weights[start:stop])
        split = start + least_entropy_split(
            values[start:stop], labels[start:stop], weights[start:stop], counts, np.zeros((2, len(counts)))
        )
        halves = [(start, split), (split, stop)]
        if split > start and split_pays(counts, *(np.bincount(labels[a:b], weights[a:b]) for a, b in halves)):
            splits.append(split)
            intervals += halves
    return [(float(values[split - 1]), float(values[split])) for split in sorted(splits)]


def split_pays(whole: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> bool:
    """The MDL criterion, on the class counts of an interval and its halves."""
    n, k = whole.sum(), int(np.count_nonzero(whole))
    gain = entropy(whole) - (lower.sum() * entropy(lower) + upper.sum() * entropy(upper)) / n
    described = k * entropy(whole) - sum(np.count_nonzero(half) * entropy(half) for half in (lower, upper))
    return n > 1 and gain > 0 and gain > (math.log2(n - 1) + math.log2(3**k - 2) - described) / n


def entropy(counts: np.ndarray) -> Any:
    """The entropy of class counts along the last axis, in bits."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)
