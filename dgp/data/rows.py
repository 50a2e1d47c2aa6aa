"""The truth of labelled rows, and how much each of them counts."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from dgp.data.extras import pd
from dgp.data.target import encode_amounts

ClassWeight = Mapping[Any, float] | str | None
ClassFactors = tuple[float, ...] | Literal["balanced"] | None  # by the classes' positions


class Rows(NamedTuple):
    """With an exposure, the truth is a rate, and a row weighs in proportion to its exposure."""

    truth: np.ndarray
    weights: np.ndarray  # they add up to the copies
    copies: np.ndarray  # how many observations each row is
    masses: np.ndarray  # the user's weights times the exposure, by which observed rates are counted

    def take(self, rows: np.ndarray | slice) -> Rows:
        return Rows(*(part[rows] for part in self))


def weigh(
    truth: np.ndarray, sample_weight: Any = None, factors: ClassFactors = None, exposure: Any = None
) -> Rows:
    """Rows with the user's weights, the classes' factors and the exposure."""
    masses, copies = check_weights(sample_weight, len(truth))
    if exposure is not None:
        lengths = encode_amounts(exposure, len(truth), "exposure")
        if (is_impossible := (lengths < 0) | ((lengths == 0) & (truth != 0))).any():
            raise ValueError(
                f"The exposure must be above 0, or 0 with a target of 0; see row {is_impossible.argmax()}."
            )
        truth, masses = truth / np.where(lengths > 0, lengths, 1), masses * lengths
    weights = masses
    if factors == "balanced":
        weights = masses / np.maximum(np.bincount(truth, masses), 1e-300)[truth]
    elif factors is not None:
        weights = masses * np.take(factors, truth)
    if not (counts := weights > 0).any():
        raise ValueError("No row has any weight.")
    copies *= counts
    scale = copies.sum() / weights[counts].sum()
    return Rows(truth, weights if scale == 1 else weights * scale, copies, masses)


def check_weights(sample_weight: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, and how many observations it is."""
    if sample_weight is None:
        return np.ones(n_rows), np.ones(n_rows, np.int64)
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    are_counts = weights.sum() < 2**40 and (weights == weights.round()).all()
    return weights, weights.astype(np.int64) if are_counts else np.ones(n_rows, np.int64)


def class_factors(classes: Any, class_weight: ClassWeight) -> ClassFactors:
    """The setting `class_weight`, checked."""
    if class_weight is None or class_weight == "balanced":
        return class_weight  # type: ignore[return-value]
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    labels = pd.Index(classes).tolist()
    strange = [key for key in class_weight if key not in labels]
    if strange and set(labels) - set(class_weight):
        raise ValueError(f"class_weight names {strange[0]!r}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1) for label in labels], float)
    if not (np.isfinite(factors) & (factors >= 0)).all() or not factors.any():
        raise ValueError("class_weight must be finite, not negative and not all zero.")
    return tuple(factors.tolist())
