"""Predictions for rows that an estimator did not train on."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from dgp.data.identifiers import part_of_groups
from dgp.estimators.base import GraphEstimator
from dgp.estimators.baselines import count_tests
from dgp.estimators.figures import Outcomes
from dgp.evolution.cluster import Shared, sent_once

Split = tuple[np.ndarray, np.ndarray]  # the training rows and the test rows


class Sample(NamedTuple):
    """Labelled rows. `truth` is each label's place among `classes`, or without classes its number."""

    frame: pd.DataFrame
    labels: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    classes: np.ndarray
    costs: np.ndarray | None
    groups: Any = None  # as `fit` takes them

    def take(self, rows: np.ndarray) -> Sample:
        by_row = (self.labels, self.truth, self.weights, self.units)
        labels, truth, weights, units = (values[rows] for values in by_row)
        groups = part_of_groups(self.groups, rows)
        return Sample(self.frame.iloc[rows], labels, truth, weights, units, self.classes, self.costs, groups)


def fitted(estimator: Any, sample: Sample) -> Any:
    """A clone that is fitted to the sample."""
    estimator, weights = clone(estimator), None if (sample.weights == 1).all() else sample.weights
    keyword = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    is_graph = isinstance(estimator, GraphEstimator)
    if is_graph:
        estimator._is_part = not len(sample.classes)  # nobody reads a fold's intervals
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The column .* is left out")
        warnings.simplefilter("ignore", ConvergenceWarning)
        if is_graph:
            return estimator.fit(sample.frame, sample.labels, weights, groups=sample.groups)
        return estimator.fit(sample.frame, sample.truth, **{f"{keyword}sample_weight": weights})


def outcomes_of(estimator: Any, sample: Sample) -> Outcomes:
    """A baseline decides by the same costs as the graph."""
    sample = sample if sample.weights.all() else sample.take(np.flatnonzero(sample.weights))
    n_rows, is_graph = len(sample.truth), isinstance(estimator, GraphEstimator)
    predictor, chances = estimator.model_ if is_graph else estimator, np.zeros((n_rows, len(sample.classes)))
    if not len(sample.classes):
        predicted = predictor.predict(sample.frame)
    elif is_graph:
        places = pd.Index(sample.classes).get_indexer(estimator.classes_)
        chances[:, places] = predictor.predict_proba(sample.frame)
        predicted = places[predictor.predictor.winners(sample.frame)]
    else:
        chances[:, estimator.classes_] = predictor.predict_proba(sample.frame)
        predicted = (chances if sample.costs is None else chances * sample.costs).argmax(axis=1)
    tests = np.full(n_rows, count_tests(estimator))
    return Outcomes(sample.truth, predicted, chances, sample.weights, sample.units, tests)


def held_out(
    estimator: Any, sample: Sample, splits: Sequence[Split], title: str | None = None
) -> tuple[Outcomes, list[Any]]:
    """The outcomes of all splits' test rows, and each split's `Model`, if it has one.

    The splits run one after another, each on the estimator's own threads, unless joblib has a cluster.
    """
    with sent_once((estimator, sample, splits)) as shared:
        jobs = Parallel(return_as="generator")(delayed(_test)(shared, at) for at in range(len(splits)))
        bar = tqdm(jobs, title, len(splits), unit="fold", leave=False, disable=None if title else True)
        outcomes, models = zip(*bar, strict=True)
    return Outcomes(*map(np.concatenate, zip(*outcomes, strict=True))), list(models)


def _test(shared: Shared, at: int) -> tuple[Outcomes, Any]:
    estimator, sample, splits = shared.thing
    training, test = splits[at]
    estimator = fitted(estimator, sample.take(training))
    return outcomes_of(estimator, sample.take(test)), getattr(estimator, "model_", None)
