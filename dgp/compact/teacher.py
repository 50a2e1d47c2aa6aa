"""A forest that labels made-up rows, so that a small table cannot be learned by heart."""

from __future__ import annotations

import time
from functools import reduce
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from dgp.data.training import Training

_N_TREES = 200
_FOREST_WORK = 6e6  # trees x rows x features tried at a node; a large table gets fewer trees
_HELD_OUT = 0.3  # of the rows, for each tree
_NEIGHBOURS = 15
_BORROWED = 0.35  # the share of a made-up row's cells that come from a neighbour
_METRIC_FEATURES = 64
_TINY_CLASS = 5  # rows; a forest would wash out so few
_POWERS = np.append(0, np.geomspace(0.2, 4, 14))


class Teaching(NamedTuple):
    """What the forest has to say."""

    codes: np.ndarray  # (columns, made-up rows)
    shares: np.ndarray  # (made-up rows, classes)
    loss: float  # on the real rows, each judged by the trees that did not see it
    importances: np.ndarray  # (columns,)


def teach(training: Training, n_made_up: int, rng: np.random.Generator, deadline: float) -> Teaching:
    """Fit the forest, make up rows between neighbours, and label them with its calibrated probabilities."""
    features, owners = _features(training, training.codes)
    trees, held_out, importances = _fit_forest(training, features, rng, deadline)

    telling = np.argsort(-importances, kind="stable")[:_METRIC_FEATURES]
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, max(1, len(features) // 4)), algorithm="brute")
    metric = features[:, telling] * (importances[telling] ** 0.25).astype(np.float32)
    neighbours = search.fit(metric).kneighbors(return_distance=False)
    marks = (np.arange(n_made_up) + 0.5) / n_made_up * training.weights.sum()
    rows = np.searchsorted(training.weights.cumsum(), marks)
    others = neighbours[rows, rng.integers(neighbours.shape[1], size=n_made_up)]
    borrowed = rng.random((len(training.columns), n_made_up), np.float32) < _BORROWED
    tiny = (np.bincount(training.labels, training.copies) <= _TINY_CLASS)[training.labels[rows]]
    codes = np.where(borrowed & ~tiny, training.codes[:, others], training.codes[:, rows])

    made_up = _features(training, codes)[0]
    votes = reduce(np.add, (_shares(tree, made_up, len(training.classes)) for tree in trees)) / len(trees)
    power = min(_POWERS, key=lambda power: _log_loss(training, _calibrated(training, held_out, power)))
    shares = _calibrated(training, votes, power)
    shares[tiny] = np.eye(len(training.classes))[training.labels[rows[tiny]]]
    loss = _log_loss(training, _calibrated(training, held_out, power))
    return Teaching(codes, shares, loss, np.bincount(owners, importances, len(training.columns)))


def _log_loss(training: Training, shares: np.ndarray) -> float:
    return float(-training.weights @ np.log(shares[np.arange(len(shares)), training.labels]))


def _calibrated(training: Training, votes: np.ndarray, power: float) -> np.ndarray:
    """The votes' odds against the class priors, to a power: 0 for a forest that knows nothing."""
    priors = np.maximum(training.class_weights / training.class_weights.sum(), 1e-12)
    shares = (votes / priors + 0.02) ** power * priors ** max(1, power)
    return shares / shares.sum(axis=1, keepdims=True)


def _features(training: Training, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coded rows as numbers of like scale, and the column that each feature comes from."""
    features, owners = [], []
    for index, column in enumerate(training.columns):
        weights, cells = training.code_weights[index], codes[index]
        missing = len(weights) - 1
        if column.kind != "category":
            median = np.searchsorted(weights[:-1].cumsum(), weights[:-1].sum() / 2)
            parts = [np.where(cells == missing, median, cells) * (2 / max(missing - 1, 1))]
            parts += [(cells == missing) / 2] if weights[-1] else []
        elif missing > 16:  # too many to spread out: order them by each common class's share
            counts = training.class_counts(index) + training.class_weights / training.class_weights.sum() * 10
            ranks = (
                (counts.T / counts.sum(axis=1))[np.argsort(-training.class_weights)[:4]].argsort().argsort()
            )
            parts = list(ranks[:, cells] * (2 / missing))
        else:
            parts = [cells == code for code in range(missing if np.count_nonzero(weights) > 2 else 1)]
        features += [part.astype(np.float32) for part in parts]
        owners += [index] * len(parts)
    return np.ascontiguousarray(np.transpose(features)), np.array(owners)


def _fit_forest(
    training: Training, features: np.ndarray, rng: np.random.Generator, deadline: float
) -> tuple[list[DecisionTreeClassifier], np.ndarray, np.ndarray]:
    """The trees, each row's held-out votes, and the features' importances.

    scikit-learn's forests leave a merged row out whole, while here each of its copies is left out by itself.
    """
    n_classes, copies = len(training.classes), training.copies
    trees: list[DecisionTreeClassifier] = []
    importances = np.full(features.shape[1], 1e-9)
    held_out = np.tile(1e-3 * training.class_weights / training.class_weights.sum(), (len(copies), 1))
    state = np.random.RandomState(rng.integers(2**32))
    with config_context(skip_parameter_validation=True):
        for _ in range(int(np.clip(_FOREST_WORK / len(features) / features.shape[1] ** 0.5, 30, _N_TREES))):
            if len(trees) >= 10 and time.monotonic() > deadline:
                break
            left_out = rng.binomial(copies, _HELD_OUT) / copies
            if left_out.min() == 1:
                continue
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=state)
            trees.append(
                tree.fit(features, training.labels, training.weights * (1 - left_out), check_input=False)
            )
            held_out += left_out[:, None] * _shares(tree, features, n_classes)
            importances += tree.tree_.compute_feature_importances()
    return trees, held_out / held_out.sum(axis=1, keepdims=True), importances / importances.sum()


def _shares(tree: DecisionTreeClassifier, features: np.ndarray, n_classes: int) -> np.ndarray:
    by_node = np.zeros((tree.tree_.node_count, n_classes))
    by_node[:, tree.classes_] = tree.tree_.value[:, 0]
    return by_node.take(tree.tree_.apply(features), axis=0)
