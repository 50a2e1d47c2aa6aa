"""Predictions for rows that an estimator did not train on."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from dgp.data.deciding import by_costs
from dgp.data.frames import as_frame
from dgp.data.identifiers import by_row, is_id_name, part_of_groups
from dgp.data.rows import check_weights, weigh
from dgp.data.target import encode_amounts, plain_labels
from dgp.data.threads import one_blas_thread
from dgp.data.wording import name
from dgp.estimators.base import GraphEstimator, as_labels
from dgp.estimators.baselines import count_tests
from dgp.estimators.splits import find_units
from dgp.evolution.cluster import Shared, sent_once
from dgp.validation.metrics import Outcomes

Split = tuple[np.ndarray, np.ndarray]  # the training rows and the test rows


class Sample(NamedTuple):
    """Labelled rows. `truth` is each label's place among `classes`, or without classes its number or rate."""

    frame: pd.DataFrame
    labels: Any
    truth: np.ndarray
    weights: np.ndarray  # the user's
    masses: np.ndarray  # those times the exposure
    units: np.ndarray
    classes: np.ndarray
    costs: np.ndarray | None
    columns: list[Any]  # those that a baseline may read
    groups: Any = None  # as `fit` takes them
    exposure: Any = None  # likewise

    def take(self, rows: np.ndarray) -> Sample:
        by_row = {
            field: getattr(self, field)[rows] for field in ("labels", "truth", "weights", "masses", "units")
        }
        settings = {field: part_of_groups(getattr(self, field), rows) for field in ("groups", "exposure")}
        return self._replace(frame=self.frame.iloc[rows], **by_row, **settings)

    @property
    def features(self) -> pd.DataFrame:
        return self.frame[self.columns]


def make_sample(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, exposure: Any = None
) -> tuple[Sample, list[str]]:
    """The rows, and notes on which of them stay together."""
    frame, labels, costs = as_frame(X), as_labels(y), None
    if is_regressor(estimator):
        classes, truth = np.empty(0), encode_amounts(y, len(frame))
    else:
        truth, classes = pd.factorize(np.asarray(labels), sort=True)
        if len(truth) != len(frame) or (truth < 0).any():
            raise ValueError("Each row needs a label.")
        if exposure is not None:
            raise ValueError("exposure is for a numeric target.")
        if estimator.costs is not None:
            costs = np.array(by_costs(plain_labels(classes), estimator.costs).weights)
    read, owners = estimator._screen(frame, truth, groups)
    units = find_units(frame.iloc[:, read], truth, owners)
    rows = weigh(truth, sample_weight, None, by_row("exposure", exposure, frame))
    notes = [] if owners is None else [f"Rows with the same {name(str(owners.name))} stayed in one fold."]
    named = [given for given in (groups, exposure) if np.ndim(given) == 0]
    columns = [label for label in frame.columns[read] if label not in named]
    frame = frame.copy()  # in one block, whose rows are quick to take
    # An ID that is a category here stays one in a fold, which has fewer rows of each value.
    frame.attrs["chosen"] = [str(label) for label in columns if is_id_name(label)]
    if units.n_copies:
        notes.append(f"Copies of a row stayed in one fold; {units.n_copies:,} of the rows repeat another.")
    weights = check_weights(sample_weight, len(frame))[0]
    of_rows = rows.truth, weights, rows.masses, units.numbers
    return Sample(frame, labels, *of_rows, classes, costs, columns, groups, exposure), notes


@one_blas_thread()
def fitted(estimator: Any, sample: Sample) -> Any:
    """A clone that is fitted to the sample."""
    estimator, is_graph = clone(estimator), isinstance(estimator, GraphEstimator)
    given = sample.weights if is_graph else sample.masses
    weights = None if (given == 1).all() else given
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The column .* is left out|monotonic_cst lets|The target is")
        warnings.simplefilter("ignore", ConvergenceWarning)
        if is_graph:
            estimator._is_part = not len(sample.classes)  # nobody reads a fold's intervals
            more = {} if sample.exposure is None else {"exposure": sample.exposure}
            return estimator.fit(sample.frame, sample.labels, weights, groups=sample.groups, **more)
        keyword = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        with config_context(enable_metadata_routing=False):  # the user's setting is for their own pipelines
            return estimator.fit(sample.features, sample.truth, **{f"{keyword}sample_weight": weights})


def outcomes_of(estimator: Any, sample: Sample, fold: int = 0) -> Outcomes:
    """A baseline decides by the same costs as the graph."""
    sample = sample if sample.masses.all() else sample.take(np.flatnonzero(sample.masses))
    n_rows, chances = len(sample.truth), np.zeros((len(sample.truth), len(sample.classes)))
    if isinstance(estimator, GraphEstimator):
        scorer = estimator.model_.scorer
        predicted = scorer.target.outcomes(totals := scorer.apply(sample.frame, np.asarray))
        if len(sample.classes):
            places = pd.Index(sample.classes).get_indexer(estimator.classes_)
            chances[:, places], predicted = scorer.target.expected(totals).T, places[predicted]
    elif len(sample.classes):
        chances[:, estimator.classes_] = estimator.predict_proba(sample.features)
        predicted = (chances if sample.costs is None else chances * sample.costs).argmax(axis=1)
    else:
        predicted = estimator.predict(sample.features)
    tests, folds = np.full(n_rows, count_tests(estimator)), np.full(n_rows, fold)
    return Outcomes(sample.truth, predicted, chances, sample.masses, sample.units, tests, folds)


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
    return outcomes_of(estimator, sample.take(test), at), getattr(estimator, "model_", None)
