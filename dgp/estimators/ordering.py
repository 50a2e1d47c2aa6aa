"""Whether labels that are whole numbers are grades, or only codes."""

from typing import Any

import numpy as np
import pandas as pd

from dgp.estimators.classifiers import CompactGraphClassifier
from dgp.estimators.holdout import fitted, make_sample, outcomes_of
from dgp.estimators.splits import make_folds

_MOST_ROWS, _FOLDS = 4000, 3
_KEPT = 0.85  # of what separate totals explain, that one total must explain too
_LEAST_CHANCE = 1e-3


def are_grades(frame: pd.DataFrame, labels: pd.Series, groups: Any = None) -> bool:
    """True unless a total for each class does clearly better on held-out rows than one total for all."""
    pilot = CompactGraphClassifier(generations=0, population_size=2, teacher=None, random_state=0)
    rows = np.sort(np.random.default_rng(0).permutation(len(frame))[:_MOST_ROWS])
    losses = []
    for choice in (pd.Categorical(labels, ordered=True), labels):
        sample = make_sample(pilot, frame, choice, groups=groups)[0].take(rows)
        chances = [np.ones(1)]
        for fold in make_folds(sample.truth, _FOLDS, 0, np.unique(sample.units, return_inverse=True)[1]):
            if np.ptp(sample.truth[rest := np.delete(np.arange(len(rows)), fold)]):
                found = outcomes_of(fitted(pilot, sample.take(rest)), sample.take(fold))
                chances.append(found.chances[np.arange(len(found.truth)), found.truth])
        losses.append(-np.log(np.concatenate(chances).clip(_LEAST_CHANCE)))
    shares, lags = np.bincount(sample.truth) / len(rows), losses[0] - losses[1]
    explained = -np.log(shares[sample.truth]).mean() - losses[1].mean()
    return bool(lags.mean() <= max((1 - _KEPT) * explained, 2 * lags.std() / len(lags) ** 0.5))
