"""Accuracy on rows that a model did not train on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone

from dgp.estimators.baselines import count_tests
from dgp.evolution.cluster import Shared, sent_once


def make_folds(labels: pd.Series, n_folds: int, seed: int) -> list[np.ndarray]:
    """The test rows of stratified folds. A class's only row is in none, so all folds train on it."""
    codes = pd.factorize(labels, sort=True)[0]
    order = np.random.default_rng(seed).permutation(np.flatnonzero(np.bincount(codes)[codes] > 1))
    order = order[np.argsort(codes[order], kind="stable")]
    return [np.sort(order[fold::n_folds]) for fold in range(min(n_folds, len(order)))]


def held_out(
    estimator: Any, frame: pd.DataFrame, labels: pd.Series, folds: Iterable[np.ndarray]
) -> Iterator[pd.DataFrame]:
    """For each fold, its rows' `truth` and `right`, and the `tests` of the model that did not see them.

    The folds run one after another, each on the estimator's own threads, unless joblib has a cluster.
    """
    with sent_once((estimator, frame, labels, list(folds))) as shared:
        yield from Parallel(return_as="generator")(
            delayed(_test)(shared, fold) for fold in range(len(shared.thing[-1]))
        )


def _test(shared: Shared, fold: int) -> pd.DataFrame:
    estimator, frame, labels, folds = shared.thing
    estimator, rows = clone(estimator), folds[fold]
    training = np.delete(np.arange(len(frame)), rows)
    estimator.fit(frame.iloc[training], labels.iloc[training])
    truth = labels.iloc[rows]
    predicted = estimator.predict(frame.iloc[rows])
    return pd.DataFrame(
        {"truth": truth, "predicted": predicted, "right": truth == predicted, "tests": count_tests(estimator)}
    )


def summarise(outcomes: pd.DataFrame) -> dict[str, float]:
    """Accuracy with its standard error, the mean of the classes' recalls, and the mean size."""
    accuracy = outcomes["right"].mean()
    smoothed = (outcomes["right"].sum() + 1) / (len(outcomes) + 2)  # no few rows prove an error of 0
    return {
        "accuracy": accuracy,
        "error": (smoothed * (1 - smoothed) / len(outcomes)) ** 0.5,
        "balanced": outcomes.groupby("truth")["right"].mean().mean(),
        "tests": outcomes["tests"].mean(),
    }
