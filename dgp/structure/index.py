"""The Structural Evaluation Index of Zhang, Song, Xia, Hu and Yu, with a report on each leaf."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dgp.data.mdl import entropy
from dgp.kernels.index import CONFUSED, Parameters, structural_index

KINDS = ("pure", "lopsided", "confused")
SICK_BELOW = 5
NEVER_CAST = "never cast"


class Leaves(NamedTuple):
    """The leaves of a tree, or the terminals of a graph."""

    counts: np.ndarray  # (leaves, classes)
    levels: np.ndarray
    names: Sequence[Any]
    never_cast: np.ndarray | None = None  # a graph's, by class
    class_rows: np.ndarray | None = None  # a graph's, whose rows reach several leaves


@dataclass(frozen=True, eq=False)
class StructuralEvaluation:
    """The index `value`, with what it is made of and two older measures beside it.

    `information` holds S_T,P, S_T,L and S_T,C, and `saliency` alpha, beta and gamma, each under "pure",
    "lopsided" and "confused". `error_rate` is the share of samples outside their leaf's largest class, and
    `strict_error_rate` also counts all samples of confused leaves. `information_gain` is in bits.
    """

    value: float
    information: dict[str, float]
    saliency: dict[str, float]
    classes: tuple[Any, ...] = field(repr=False)
    counts: np.ndarray = field(repr=False)  # (leaves, classes)
    _columns: dict[str, np.ndarray] = field(repr=False)

    def __float__(self) -> float:
        return self.value

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """Each reached leaf's level, class counts, kind and contribution, and whether it is sick."""
        counts = self.counts.astype(int) if (self.counts % 1 == 0).all() else self.counts
        columns = self._columns
        table = {
            "level": columns["level"],
            **{f"n_{label}": n for label, n in zip(self.classes, counts.T, strict=True)},
        }
        table |= {
            "samples": counts.sum(axis=1),
            "kind": np.take(KINDS, columns["kind"]),
            "contribution": columns["contribution"],
        }
        table["sick"] = (counts.sum(axis=1) < SICK_BELOW) & (columns["leaf"] != NEVER_CAST)
        return pd.DataFrame(table, index=pd.Index(columns["leaf"], name="leaf"))

    @property
    def error_rate(self) -> float:
        return float(1 - self.counts.max(axis=1).sum() / self.counts.sum())

    @property
    def strict_error_rate(self) -> float:
        return float(1 - self.counts.max(axis=1)[self._columns["kind"] != CONFUSED].sum() / self.counts.sum())

    @property
    def information_gain(self) -> float:
        left = self.counts.sum(axis=1) @ entropy(self.counts) / self.counts.sum()
        return float(entropy(self.counts.sum(axis=0)) - left)

    def __str__(self) -> str:
        return (
            f"SEI {self.value:.4f}, error rate {self.error_rate:.1%}, "
            f"information gain {self.information_gain:.4f} bits\n"
            + self.leaves.to_string(float_format="{:.4f}".format)
        )


def safe_lopsided(class_weights: np.ndarray) -> float:
    """An R above the largest class's share, or a constant model would be one big lopsided leaf."""
    return max(0.7, float(1 + class_weights.max() / class_weights.sum()) / 2)


def make_parameters(lopsided: float, kappa: float, lambda_: float) -> Parameters:
    if not 0.5 < lopsided <= 1:
        raise ValueError(f"lopsided (the paper's R) must be above 0.5 and at most 1; got {lopsided!r}.")
    if not (math.isfinite(kappa) and math.isfinite(lambda_)):
        raise ValueError("kappa and lambda_ must be finite.")
    return Parameters(float(lopsided), float(kappa), float(lambda_))


def evaluate(
    leaves: Leaves, classes: Sequence[Any] | np.ndarray, parameters: Parameters
) -> StructuralEvaluation:
    """The index of these leaves."""
    counts = np.vstack(
        [leaves.counts, np.zeros(len(classes)) if leaves.never_cast is None else leaves.never_cast]
    )
    levels = np.append(leaves.levels, 1).astype(np.int64)
    class_rows = counts.sum(axis=0) if leaves.class_rows is None else leaves.class_rows
    by_leaf, sums = np.empty((2, len(counts))), np.empty((2, len(KINDS)))
    value = structural_index(np.ascontiguousarray(counts), levels, class_rows, parameters, by_leaf, sums)
    columns = {"leaf": np.array([*leaves.names, NEVER_CAST], object), "level": levels}
    columns |= {"kind": by_leaf[0].astype(int), "contribution": by_leaf[1] / counts.sum()}
    reached = counts.any(axis=1)
    information, saliency = (dict(zip(KINDS, row, strict=True)) for row in sums.tolist())
    kept = {name: cells[reached] for name, cells in columns.items()}
    return StructuralEvaluation(value, information, saliency, tuple(classes), counts[reached], kept)


def sei_from_leaves(
    class_counts: ArrayLike,
    levels: ArrayLike,
    lopsided: float = 0.7,
    kappa: float = 1.0,
    lambda_: float = 1.0,
) -> StructuralEvaluation:
    """The index of any tree, from its leaves' `class_counts` (leaves, classes) and `levels` (the root: 0).

    A leaf is lopsided if its largest class has at least the share `lopsided`, the paper's R. `kappa` and
    `lambda_` are the level factor's scale and transition.
    """
    counts, depths = np.asarray(class_counts, float), np.asarray(levels, float)
    if counts.ndim != 2 or depths.shape != counts.shape[:1]:
        raise ValueError(
            "class_counts must be (leaves, classes), and levels must have one entry for each leaf."
        )
    if not (np.isfinite(counts) & (counts >= 0)).all() or not counts.any():
        raise ValueError("class_counts must be finite, not negative and not all zero.")
    if not (np.isfinite(depths) & (depths >= 0) & (depths == depths.round())).all():
        raise ValueError("levels must be whole numbers, 0 or more.")
    classes = list(getattr(class_counts, "columns", range(counts.shape[1])))
    return evaluate(
        Leaves(counts, depths, range(len(counts))), classes, make_parameters(lopsided, kappa, lambda_)
    )
