"""A teacher that labels made-up rows with soft targets, so that a small table cannot be learned by heart.

The teacher is a forest and a logistic regression, stacked by their loss on rows that they did not see.
"""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from dgp.data.training import Training

TEACHERS = {"blend": ("forest", "linear"), "forest": ("forest",), "linear": ("linear",)}
_LEAST_TREES, _N_TREES = 10, 100
_FOREST_WORK = 6e5  # trees x rows x features tried at a node; a large table gets fewer trees
_FOREST_SHARES = 2.5e7  # trees x rows x classes; each node keeps a share for every class
_HELD_OUT = 0.3  # of the rows, for each tree
_LINEAR_FOLDS = 4
_NEIGHBOURS = 15
_BORROWED = 0.35  # the share of a made-up row's cells that come from a neighbour
_METRIC_FEATURES = 64
_SPREAD_CATEGORIES = 16  # up to so many get a feature each
_TINY_CLASS = 5  # rows; a teacher would wash out so few
_LOOSENESSES = (0.1, 30)  # the inverse ridges of the logistic regressions


class SoftTargets(NamedTuple):
    """Made-up rows, and what the teacher says of them."""

    codes: np.ndarray  # (columns, made-up rows)
    shares: np.ndarray  # (made-up rows, classes)
    loss: float  # on the real rows, each judged without it


class _Member(NamedTuple):
    """One of the teacher's models. It gives log odds against the class priors, as (rows, classes)."""

    held_out: np.ndarray
    predict: Callable[[np.ndarray], np.ndarray]


def distil(
    training: Training,
    weights: np.ndarray,
    columns: np.ndarray,
    teacher: str,
    n_made_up: int,
    rng: np.random.Generator,
    deadline: float,
) -> SoftTargets:
    """Fit the teacher to these columns, make up rows between neighbours, and label them."""
    encode, labels = _encoder(training, weights, columns), training.labels
    priors = np.maximum(np.bincount(labels, weights, len(training.classes)) / weights.sum(), 1e-12)
    features, clusters = encode(training.codes), training.clusters
    forest, importances = _fit_forest(features, labels, weights, clusters, priors, rng, deadline)
    members = [forest] * ("forest" in TEACHERS[teacher])
    if "linear" in TEACHERS[teacher] and (not members or time.monotonic() < deadline):
        members += [_fit_linear(features, labels, weights, clusters, priors, rng, C) for C in _LOOSENESSES]
    blend, loss = _stack(np.array([member.held_out for member in members]), labels, weights, priors)

    sources = np.searchsorted(weights.cumsum(), (np.arange(n_made_up) + 0.5) / n_made_up * weights.sum())
    neighbours = _neighbours(features, importances)
    others = neighbours[sources, rng.integers(neighbours.shape[1], size=n_made_up)]
    is_tiny = (priors * weights.sum() <= _TINY_CLASS)[labels[sources]]
    borrowed = (rng.random((len(training.columns), n_made_up), np.float32) < _BORROWED) & ~is_tiny
    codes = np.where(borrowed, training.codes[:, others], training.codes[:, sources])

    made_up = encode(codes)
    odds = sum(part * member.predict(made_up) for part, member in zip(blend, members, strict=True) if part)
    shares = softmax(np.log(priors) + odds + np.zeros((n_made_up, 1)), axis=1)
    shares[is_tiny] = np.arange(len(priors)) == labels[sources[is_tiny], None]
    return SoftTargets(codes, shares, loss)


def _stack(
    odds: np.ndarray, labels: np.ndarray, weights: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, float]:
    """The members' weights, none negative, of least loss; and that loss."""
    rows = np.arange(len(labels))

    def loss_and_slope(blend: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(np.log(priors) + np.einsum("m,mrk->rk", blend, odds), axis=1)
        residuals = np.exp(log_shares)
        residuals[rows, labels] -= 1
        return -(weights * log_shares[rows, labels]).sum(), np.einsum(
            "mrk,rk->m", odds, residuals * weights[:, None]
        )

    start = np.full(len(odds), 1 / len(odds))
    found = minimize(loss_and_slope, start, jac=True, bounds=[(0, 4)] * len(odds), options={"ftol": 1e-5})
    return found.x.round(2), round(found.fun, 3)


def _neighbours(features: np.ndarray, importances: np.ndarray) -> np.ndarray:
    telling = np.argsort(-importances, kind="stable")[:_METRIC_FEATURES]
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, max(1, len(features) // 4)), algorithm="brute")
    metric = features[:, telling] * (importances[telling] ** 0.25).astype(np.float32)
    return search.fit(metric).kneighbors(return_distance=False)


def _encoder(
    training: Training, weights: np.ndarray, columns: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from codes (columns, rows) to features of like scale (rows, features)."""
    tables = [
        (place, table.astype(np.float32))
        for place in columns
        for table in _features(training, weights, place)
    ]
    return lambda codes: np.ascontiguousarray(
        np.transpose([table.take(codes[place]) for place, table in tables])
    )


def _features(training: Training, weights: np.ndarray, place: int) -> list[np.ndarray]:
    """A column's features, each as its value for every code."""
    column, counts = training.columns[place], training.class_counts(place, weights)
    sizes, codes = counts.sum(axis=1), np.arange(len(counts))
    if column.kind != "category" or column.ordered:
        below = sizes[:-1].cumsum() / sizes[:-1].sum()
        low, median, high = np.searchsorted(below, [0.005, 0.5, 0.995])
        values = training.code_values[place][np.append(codes[:-1].clip(max(low - 1, 0), high), median)]
        values = values if values.min() < values.max() else np.minimum(codes, np.flatnonzero(sizes)[-1]) * 1.0
        return [_standardised(values, sizes)] + [codes == codes[-1]] * bool(sizes[-1])
    if len(counts) - 1 <= _SPREAD_CATEGORIES:
        return [codes == code for code in np.flatnonzero(sizes)[: None if np.count_nonzero(sizes) > 2 else 1]]
    priors = counts.sum(axis=0) / sizes.sum()
    shares = (counts + 10 * priors) / (sizes + 10)[:, None]
    return [
        _standardised(shares[:, label], sizes) for label in np.argsort(-priors)[: min(4, len(priors) - 1)]
    ]


def _standardised(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """With the spread of an even yes/no column."""
    values = values / (np.abs(values).max() or 1)
    values = values - np.average(values, weights=sizes)
    return values / (2 * np.average(values**2, weights=sizes) ** 0.5 or 1)


def _fit_forest(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    priors: np.ndarray,
    rng: np.random.Generator,
    deadline: float,
) -> tuple[_Member, np.ndarray]:
    """The forest and its features' importances. Unlike scikit-learn's, it leaves whole clusters out."""
    trees: list[DecisionTreeClassifier] = []
    importances, held_out = np.full(features.shape[1], 1e-9), np.tile(1e-3 * priors, (len(labels), 1))
    state = np.random.RandomState(rng.integers(2**32))

    def shares(tree: DecisionTreeClassifier, rows: np.ndarray) -> np.ndarray:
        by_node = np.zeros((tree.tree_.node_count, len(priors)))
        by_node[:, tree.classes_] = tree.tree_.value[:, 0]
        return by_node.take(tree.tree_.apply(rows), axis=0)

    def log_odds(votes: np.ndarray) -> np.ndarray:
        return np.log(votes / votes.sum(axis=1, keepdims=True) / priors + 0.02)

    within_work = max(_FOREST_WORK / len(features) / features.shape[1] ** 0.5, 30)
    within_memory = max(_FOREST_SHARES / len(features) / len(priors), _LEAST_TREES)
    with config_context(skip_parameter_validation=True):
        for _ in range(int(min(within_work, within_memory, _N_TREES))):
            if len(trees) >= _LEAST_TREES and time.monotonic() > deadline:
                break
            left_out = (rng.random(len(clusters)) < _HELD_OUT)[clusters]
            if not left_out.all():
                tree = DecisionTreeClassifier(max_features="sqrt", random_state=state)
                trees.append(tree.fit(features, labels, weights * ~left_out, check_input=False))
                held_out[left_out] += shares(tree, features[left_out])
                importances += tree.tree_.compute_feature_importances()
    member = _Member(
        log_odds(held_out), lambda rows: log_odds(reduce(np.add, (shares(tree, rows) for tree in trees)))
    )
    return member, importances / importances.sum()


def _fit_linear(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    priors: np.ndarray,
    rng: np.random.Generator,
    C: float,
) -> _Member:
    """The mean of logistic regressions, each fitted without one fold."""
    folds = (rng.permutation(len(clusters)) % _LINEAR_FOLDS)[clusters]
    slopes, starts = (
        np.zeros((_LINEAR_FOLDS, features.shape[1], len(priors))),
        np.zeros((_LINEAR_FOLDS, len(priors))),
    )
    held_out = np.zeros((len(labels), len(priors)))
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for fold in range(_LINEAR_FOLDS):
            used = folds != fold
            if len(seen := np.unique(labels[used])) > 1:
                model = LogisticRegression(C=C, max_iter=60).fit(features[used], labels[used], weights[used])
                voted = seen[-len(model.coef_) :]
                slopes[fold][:, voted], starts[fold, voted] = model.coef_.T, model.intercept_
                starts[fold, seen] -= np.log(priors[seen])
            held_out[~used] = features[~used] @ slopes[fold] + starts[fold]
    return _Member(held_out, lambda rows: rows @ slopes.mean(axis=0) + starts.mean(axis=0))
