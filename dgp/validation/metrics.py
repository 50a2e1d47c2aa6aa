"""Figures and tables from predictions, for validation and for a frozen model alike."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import d2_tweedie_score, r2_score, roc_auc_score, roc_curve

from dgp.data.numerals import significant
from dgp.validation.drift import equal_shares
from dgp.validation.results import Rows

_LEAST_CHANCE = 1e-3  # in the log loss, or a tree's one wrong certainty would be all of it
_MOST_BANDS, _BAND_ROWS = 10, 40
_CUTOFFS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ROC_POINTS = 50


class Outcomes(NamedTuple):
    """Held-out rows. Classes are given by their places, and -1 is a label that training did not have."""

    truth: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray  # (rows, classes); of no classes for a numeric target
    weights: np.ndarray
    units: np.ndarray
    tests: np.ndarray  # of the model that predicted the row
    folds: np.ndarray  # that model's number

    @property
    def n_classes(self) -> int:
        return self.chances.shape[1]

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def recalls(self) -> dict[int, float]:
        return {
            int(place): float(np.average(self.predicted[members] == place, weights=self.weights[members]))
            for place in np.unique(self.truth)
            if (members := self.truth == place).any() and place >= 0
        }

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([*self.recalls().values()] or 0))


def figures(
    outcomes: Outcomes, costs: np.ndarray | None = None, power: float = 0, event: int | None = None
) -> dict[str, float]:
    """`power` is that of a Tweedie deviance. Of two classes, the `event` is by default the second."""
    truth, predicted, chances, weights, *_ = outcomes
    found = {"tests": float(outcomes.tests.mean())}
    if not outcomes.n_classes:
        found |= {"mean_error": outcomes.mean(abs(predicted - truth))}
        if len(truth) > 1:
            found["r2"] = r2_score(truth, predicted, sample_weight=weights)
        if truth.min() >= 0 and min(mean := outcomes.mean(truth), outcomes.mean(predicted)) > 0:
            found["actual_expected"] = mean / outcomes.mean(predicted)
            if power and np.ptp(truth) and (power < 2 or truth.min() > 0):
                found["deviance"] = d2_tweedie_score(
                    truth, predicted.clip(_LEAST_CHANCE * mean), sample_weight=weights, power=power
                )
        return _rounded(found)
    is_right, bands = truth == predicted, np.array(_calibration(outcomes, 1))
    of_truth = np.where(truth < 0, 0, chances[np.arange(len(truth)), truth])
    found |= {
        "accuracy": outcomes.mean(is_right),
        "error": _standard_error(outcomes, is_right),
        "balanced": outcomes.balanced_accuracy,
        "log_loss": outcomes.mean(-np.log(of_truth.clip(_LEAST_CHANCE))),
        "calibration": float(abs(bands[:, 0] - bands[:, 1]) @ bands[:, 2]),
    }
    found["auc"] = _auc(outcomes)
    if outcomes.n_classes == 2 and np.isfinite(found["auc"]):
        found |= _of_two_classes(outcomes, 1 if event is None else event, found["auc"])
    if costs is not None:
        found["cost"] = outcomes.mean(~is_right * np.append(costs, 1)[truth])
    return _rounded(found)


def _of_two_classes(outcomes: Outcomes, event: int, auc: float) -> dict[str, float]:
    is_event, weights = outcomes.truth == event, outcomes.weights
    chances = outcomes.chances[:, event].clip(1e-9, 1 - 1e-9)
    false_alarms, found, _ = roc_curve(is_event, chances, sample_weight=weights, drop_intermediate=False)
    # DeLong's variance: how far the rows of each class differ in the share of the other that they outrank.
    steps, variance = np.diff([found, false_alarms]), 0.0
    for shares, others, sizes in zip(
        steps, (false_alarms, found), (weights[is_event], weights[~is_event]), strict=True
    ):
        placements = (others[1:] + others[:-1]) / 2
        variance += shares @ (placements - shares @ placements) ** 2 * (sizes**2).sum() / sizes.sum() ** 2
    logits, rate = logit(chances), outcomes.mean(is_event)
    line = LogisticRegression(alpha=1e-9, solver="newton-cholesky")
    with warnings.catch_warnings(action="ignore"):  # where the classes are apart, the slope has no limit
        slope = line.fit(logits[:, None], is_event, weights).coef_.item() if np.ptp(logits) > 1e-6 else np.nan
    return {
        "auc_low": max(auc - 1.96 * variance**0.5, 0),
        "auc_high": min(auc + 1.96 * variance**0.5, 1),
        "gini": 2 * auc - 1,
        "ks": np.abs(found - false_alarms).max(),
        "brier": outcomes.mean((chances - is_event) ** 2),
        "slope": slope,
        "intercept": brentq(lambda shift: outcomes.mean(expit(logits + shift)) - rate, -60, 60),
        "actual_expected": rate / outcomes.mean(chances),
    }


def _auc(outcomes: Outcomes) -> float:
    """The mean of each class against the rest, by fold: two models' probabilities do not compare."""
    areas, tests = [], [np.flatnonzero(outcomes.folds == fold) for fold in np.unique(outcomes.folds)]
    for label in list(outcomes.recalls())[-1 if outcomes.n_classes == 2 else 0 :]:
        by_fold = [
            roc_auc_score(is_label, outcomes.chances[test, label], sample_weight=outcomes.weights[test])
            for test in tests
            if 0 < (is_label := outcomes.truth[test] == label).mean() < 1
        ]
        areas += [np.mean(by_fold)] if by_fold else []
    return float(np.mean(areas or np.nan))


def _rounded(found: dict[str, float]) -> dict[str, float]:
    return {key: significant(value, 6) for key, value in found.items() if np.isfinite(value)}


def _standard_error(outcomes: Outcomes, is_right: np.ndarray) -> float:
    """Rows of one unit err together, so units are what is counted."""
    shares = outcomes.weights / outcomes.weights.sum()
    residuals = np.bincount(outcomes.units, shares * (is_right - outcomes.mean(is_right)))
    one_miss = 1 / (len(np.unique(outcomes.units)) + 2)  # no few rows prove an error of 0
    return max(float(np.linalg.norm(residuals)), one_miss)


def _calibration(outcomes: Outcomes, label: int) -> Rows:
    said, seen = outcomes.predicted, outcomes.truth
    if outcomes.n_classes == 2:
        said, seen = outcomes.chances[:, label], outcomes.truth == label
    elif outcomes.n_classes:
        said, seen = outcomes.chances.max(axis=1), outcomes.truth == outcomes.chances.argmax(axis=1)
    n_bands = np.clip(len(said) // _BAND_ROWS, 2, _MOST_BANDS)
    bands = np.searchsorted(equal_shares(said, n_bands), said)
    sums = np.array([np.bincount(bands, outcomes.weights * amounts) for amounts in (said, seen, 1)])
    said, seen, weight = sums[:, sums[2] > 0]
    return _rows([said / weight, seen / weight, weight / weight.sum()])


def tables(outcomes: Outcomes, label: int | None) -> dict[str, Any]:
    """The tables of a `Validation`. Of two classes, they are about the one at `label`."""
    found = {"calibration": _calibration(outcomes, label or 0)}
    if outcomes.n_classes:
        places = range(outcomes.n_classes)
        counts = pd.crosstab(outcomes.truth, outcomes.predicted).reindex(places, columns=places, fill_value=0)
        found["confusion"] = tuple(map(tuple, counts.to_numpy().tolist()))
    is_wanted = outcomes.truth == label
    if label is None or is_wanted.all() or not is_wanted.any():
        return found
    chances = outcomes.chances[:, label]
    curve = np.array(roc_curve(is_wanted, chances, sample_weight=outcomes.weights)[:2])
    points = np.searchsorted(curve.sum(axis=0), np.linspace(0, 2, _ROC_POINTS)).clip(0, curve.shape[1] - 1)
    cutoffs = []
    for cutoff in _CUTOFFS:
        flagged, caught = outcomes.mean(chances >= cutoff), outcomes.mean((chances >= cutoff) & is_wanted)
        if 0 < flagged < 1:
            cutoffs.append((cutoff, flagged, caught / outcomes.mean(is_wanted), caught / flagged))
    return found | {"roc": _rows(curve[:, np.unique(points)]), "cutoffs": _rows(np.transpose(cutoffs))}


def _rows(columns: Any) -> Rows:
    return tuple(tuple(significant(value, 4) for value in row) for row in np.transpose(columns))
