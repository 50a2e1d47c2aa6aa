"""`dgp.validate`: how a graph's settings do on rows that were not trained on."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import clone

from dgp.data.columns import class_places
from dgp.data.frames import as_frame, column_names
from dgp.data.identifiers import by_row
from dgp.data.rows import Rows, check_weights, weigh
from dgp.data.settings import require_whole
from dgp.data.target import POWERS, encode_amounts, plain_labels
from dgp.data.wording import count, name
from dgp.estimators import baselines
from dgp.estimators.base import GraphEstimator
from dgp.estimators.holdout import Sample, Split, fitted, held_out, make_sample, outcomes_of
from dgp.estimators.splits import latest_rows, make_folds, row_hashes
from dgp.model import Model
from dgp.validation.intervals import measure_errors
from dgp.validation.metrics import Outcomes, figures, tables
from dgp.validation.results import GRAPH, Trial, Validation

_ENOUGH_UNITS, _ENOUGH_RARER = 2000, 200  # to test on; the latter are rows without the commonest label
_SUSPECTS, _LEAK_ROWS, _FEW_ROWS = 3, 5000, 30
_GIVES_AWAY = 0.98  # balanced accuracy or R², from one column
_FALLEN = {"accuracy": "an accuracy of {:.1%}", "auc": "an AUC of {:.3f}", "r2": "an R² of {:.3f}"}
_CLEAR_FALL = 0.05  # of accuracy, AUC or R²


class TooFewRows(ValueError):
    """No row can be held out."""


def validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    test: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    exposure: Any = None,
    folds: int = 5,
    quick: bool = False,
) -> Validation:
    """Cross-validate a graph estimator beside baselines. If it was fitted, its `model_` keeps the result.

    Copies of a row stay in one fold, and so do rows with the same value of `groups` or of a repeated ID.

    Parameters
    ----------
    estimator : one of dgp's. Its `time_limit` is shared among its fits.
    X, y, groups, sample_weight, exposure : as in its `fit`.
    time : a column's name or a value for each row. With it, or if the model reads a date, the model is also
        tested on the latest rows.
    test : further rows, as `(frame, labels)`. A third part may give their weights, and a fourth the exposure.
    folds : of the cross-validation.
    quick : keeps to the cheap baselines, and to as few folds as test 2,000 rows.

    Returns
    -------
    A `Validation`, which prints as text. Each of its `trials` has the `figures` of each model.
    """
    if not isinstance(estimator, GraphEstimator):
        raise TypeError("validate needs one of dgp's graph estimators.")
    require_whole(2, folds=folds)
    sample, notes = make_sample(estimator, X, y, sample_weight, groups, exposure)
    times = by_row("time", time, sample.frame)
    if times is not None and times.dtype.kind not in "Mmfiu":
        raise ValueError(f"time must hold dates or numbers, but {times.name!r} does not.")
    study = _Study(estimator, sample, quick)
    splits = study.folds(folds)
    has_dates = any(dtype.kind == "M" for dtype in sample.frame.dtypes)
    study.share_time(len(splits) + (times is not None or has_dates) + (test is not None))

    method = f"{len(splits)}-fold cross-validation"
    if (n_tested := sum(len(test) for _, test in splits)) < len(sample.frame) * (1 - 0.5 / folds):
        method = f"{count(n_tested, 'row')} held out"
    shuffled, outcomes, models = study.trial(method, splits)
    results, warnings = [(shuffled, outcomes, _tested(sample, splits))], []
    models_read = [estimator.model_] if hasattr(estimator, "model_") else models
    read = _columns_read(models_read, sample.frame)
    if times is None:
        dates = (cells for cells in read.values() if cells.dtype.kind == "M")
        times = next(dates, None)
    if times is not None and study.can_learn(*(latest := latest_rows(times))):
        method = f"the latest {count(len(latest[1]), 'row')} by {name(str(times.name))}"
        later, later_outcomes, _ = study.trial(method, [latest])
        results.insert(time is None, (later, later_outcomes, _tested(sample, [latest])))
        warnings += _fall(shuffled, later)
    elif time is not None:
        raise ValueError("time does not part the rows into earlier ones to learn from and later ones.")
    if test is not None:
        given = _given_sample(sample, *test)
        results.insert(0, (*study.trial_on(given), given.take(np.flatnonzero(given.masses))))
        warnings += _overlap(sample, given)
    warnings += _leaks(sample, splits, read)

    (_, outcomes, tested), label = results[0], _wanted_class(sample)
    if getattr(estimator, "costs", None) or getattr(estimator, "recall", None):
        found = (f"{share:.1%} of {name(sample.classes[at])}" for at, share in outcomes.recalls().items())
        notes.append(f"Found in rows not trained on: {', '.join(found)}.")
    readers = Counter(column.name for model in models for column in model.columns)
    validation = Validation(
        tuple(trial for trial, *_ in results),
        label,
        **tables(outcomes, label),
        stability={column: round(readers[column] / len(models), 4) for column in read if len(models) > 2},
        notes=(*notes, *study.notes),
        warnings=tuple(warnings),
    )
    if hasattr(estimator, "model_"):
        _store(estimator, validation, tested, outcomes)
    return validation


class _Study:
    """The graph and its baselines, put to the same tests."""

    def __init__(self, estimator: Any, sample: Sample, is_quick: bool) -> None:
        self._given, self._sample, self._is_quick = estimator, sample, is_quick
        self._graph = clone(estimator).set_params(verbose=False, callback=None)
        self._seed = estimator._fold_seed
        self._family: str | None = _family(estimator.model_) if hasattr(estimator, "model_") else None
        self._most_rows = baselines.quick_rows(sample.frame) if is_quick else len(sample.frame)
        self.notes: dict[str, None] = {}

    def folds(self, n_folds: int) -> list[Split]:
        sample, rows = self._sample, np.arange(len(self._sample.frame))
        strata = sample.truth if len(sample.classes) else np.zeros(len(rows))
        folds = make_folds(strata, n_folds, self._seed, sample.units)
        splits = [split for fold in folds if self.can_learn(*(split := (np.delete(rows, fold), fold)))]
        if not splits:
            raise TooFewRows("There are too few rows or groups to test on any.")
        if not self._is_quick:
            return splits
        if not hasattr(self._graph, "max_tests") or self._graph.time_limit is not None:
            return splits[:1]
        n_rarer = len(rows) - pd.Series(sample.truth).value_counts().max()
        share = max(_ENOUGH_UNITS / (sample.units.max() + 1), _ENOUGH_RARER / n_rarer)
        return splits[: math.ceil(share * n_folds)]

    def can_learn(self, training: np.ndarray, test: np.ndarray) -> bool:
        counts = self._sample.masses > 0
        return bool(counts[test].any()) and len(np.unique(self._sample.truth[training[counts[training]]])) > 1

    def share_time(self, n_fits: int) -> None:
        if self._graph.time_limit is not None:
            self._graph.time_limit /= n_fits

    def _thinned(self, rows: np.ndarray) -> np.ndarray:
        """The baselines' training rows, with every class among them."""
        if len(rows) <= self._most_rows:
            return rows
        self.notes[f"The baselines learned from about {self._most_rows:,} of the rows."] = None
        drawn = np.random.default_rng(self._seed).choice(rows, self._most_rows, replace=False)
        firsts = np.unique(self._sample.truth[rows], return_index=True)[1]
        return np.union1d(drawn, rows[firsts]) if len(self._sample.classes) else drawn

    def trial(self, method: str, splits: Sequence[Split]) -> tuple[Trial, Outcomes, list[Model]]:
        def run(title: str, estimator: Any, splits: Sequence[Split]) -> tuple[Outcomes, list[Model]]:
            return held_out(estimator, self._sample, splits, title if self._given.verbose else None)

        thinned = [(self._thinned(training), test) for training, test in splits]
        outcomes, models = run(GRAPH, self._graph, splits)
        self._family = self._family or _family(models[0])
        others = {title: run(title, estimator, thinned)[0] for title, estimator in self._baselines().items()}
        return self._summary(method, {GRAPH: outcomes, **others}), outcomes, models

    def trial_on(self, given: Sample) -> tuple[Trial, Outcomes]:
        graph = self._given if hasattr(self._given, "model_") else fitted(self._graph, self._sample)
        training = self._sample.take(self._thinned(np.arange(len(self._sample.frame))))
        found = {GRAPH: outcomes_of(graph, given)}
        for title, estimator in self._baselines().items():
            found[title] = outcomes_of(fitted(estimator, training), given)
        return self._summary(f"the {count(len(given.frame), 'test row')}", found), found[GRAPH]

    def _baselines(self) -> dict[str, Any]:
        family = self._family or "squared_error"
        return baselines.beside(self._given, self._seed, self._is_quick, self._sample.frame.shape[1], family)

    def _summary(self, method: str, found: dict[str, Outcomes]) -> Trial:
        judged_by = self._sample.costs, POWERS[self._family or "squared_error"], _wanted_class(self._sample)
        by_model = {title: figures(outcomes, *judged_by) for title, outcomes in found.items()}
        return Trial(method, len(found[GRAPH].truth), by_model)


def _family(model: Model) -> str:
    return getattr(model.scorer.target, "family", "squared_error")


def _given_sample(like: Sample, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Sample:
    frame = as_frame(X)
    if lacking := [column for column in like.frame if column not in frame]:
        raise ValueError(f"The test rows lack the column {lacking[0]!r}.")
    if exposure is None and np.ndim(exposure := like.exposure):
        raise ValueError("test needs an exposure as its fourth part, unless exposure names a column.")
    n_rows, classes = len(frame), plain_labels(like.classes)
    truth = class_places(classes, y, n_rows) if classes else encode_amounts(y, n_rows)
    truth, _, _, masses = weigh(truth, sample_weight, None, by_row("exposure", exposure, frame))
    weights, groups = check_weights(sample_weight, n_rows)[0], None if np.ndim(like.groups) else like.groups
    given = like._replace(frame=frame[like.frame.columns], labels=truth, truth=truth, units=np.arange(n_rows))
    return given._replace(weights=weights, masses=masses, groups=groups, exposure=exposure)


def _tested(sample: Sample, splits: Sequence[Split]) -> Sample:
    """The rows of these splits' outcomes, in the same order."""
    rows = np.concatenate([test for _, test in splits])
    return sample.take(rows[sample.masses[rows] > 0])


def _columns_read(models: Sequence[Model], frame: pd.DataFrame) -> dict[str, pd.Series]:
    """By name, the most important first."""
    importances: Counter[str] = Counter()
    for model in models:
        importances.update(model.importances)
    places = {column: place for place, column in enumerate(column_names(frame))}
    if lacking := importances.keys() - places.keys():
        raise ValueError(f"The estimator was fitted on another table, with the column {min(lacking)!r}.")
    return {column: frame.iloc[:, places[column]] for column, _ in importances.most_common()}


def _wanted_class(sample: Sample) -> int | None:
    """Of two classes, the costlier or else the rarer."""
    if len(sample.classes) != 2:
        return None
    if sample.costs is not None and sample.costs[0] != sample.costs[1]:
        return int(sample.costs.argmax())
    return 1 - int(np.bincount(sample.truth, sample.weights).argmax())


def _fall(shuffled: Trial, later: Trial) -> list[str]:
    margin = max(_CLEAR_FALL, 2 * later.own.get("error", 0))
    keys = _FALLEN.keys() & shuffled.own.keys() & later.own.keys()
    fallen = sorted(key for key in keys if later.own[key] < shuffled.own[key] - margin)
    return [
        f"The model does clearly worse on the latest rows, with {_FALLEN[key].format(later.own[key])}. "
        "Expect no more of new rows."
        for key in fallen[:1]
    ]


def _overlap(sample: Sample, given: Sample) -> Iterator[str]:
    """Rows that recur by nature recur in training too, so only an excess is told."""
    known, new = (row_hashes(rows.features.astype(object)) for rows in (sample, given))
    share = np.isin(new, known).mean()
    if share > pd.Series(known).duplicated(keep=False).mean() + 0.1:
        yield f"{share:.0%} of the test rows are also training rows, so their figures are too good."


def _leaks(sample: Sample, splits: Sequence[Split], read: dict[str, pd.Series]) -> Iterator[str]:
    rng, n_classes = np.random.default_rng(0), len(sample.classes)
    splits = [
        (rng.permutation(rows)[:_LEAK_ROWS], rng.permutation(test)[:_LEAK_ROWS]) for rows, test in splits
    ]
    tree = baselines.small_tree(max(32, 2 * n_classes), is_numeric=not n_classes)
    tree[-1].set_params(random_state=0)
    if not n_classes:  # or a few very large amounts would be all that counts
        sample = sample._replace(truth=rankdata(sample.truth))
    for column in list(read)[: _SUSPECTS * (len(sample.frame) >= _FEW_ROWS)]:
        outcomes = held_out(tree, sample._replace(columns=[read[column].name], costs=None), splits)[0]
        if (outcomes.balanced_accuracy if n_classes else figures(outcomes).get("r2", 0)) >= _GIVES_AWAY:
            yield (
                f"{name(column)} alone gives away the target, so it is a likely leak. "
                "Leave it out unless it is known before the target is."
            )


def _store(estimator: Any, validation: Validation, sample: Sample, outcomes: Outcomes) -> None:
    model = estimator.model_
    record = replace(model.record, validation=validation)
    if record.errors:  # so that the card and the figures are of the same rows
        rows = Rows(sample.truth, sample.masses, np.ones(len(sample.truth), int), sample.masses)
        values = model.scorer.encode(sample.frame)[0]
        record = replace(record, errors=measure_errors(model.scorer, values, rows, outcomes.predicted))
    estimator.model_ = Model(model.scorer, record)
    if "front_" in vars(estimator):
        estimator.front_[-1] = estimator.model_
