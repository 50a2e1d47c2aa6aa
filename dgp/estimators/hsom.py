"""The hierarchical SOM tree on which the SEI paper tries its index."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.data.extras import import_extra
from dgp.data.settings import require_choice, require_whole
from dgp.data.table import encode_labels
from dgp.structure.index import Leaves, evaluate, make_parameters, safe_lopsided

_MAPS = ((1, 2), (1, 3), (2, 2))
_UPDATES = 200


@dataclass(eq=False, repr=False, kw_only=True)
class HSOMTreeClassifier(ClassifierMixin, BaseEstimator):
    """A tree with a small self-organising map at each node, whose units are the node's children.

    The paper gives no details, so these are ours. Columns are scaled to 0..1. Level by level, each impure
    node with enough rows trains maps of 1x2, 1x3 and 2x2 units, without labels. It branches by the map that
    most raises the whole tree's `criterion`, or stays a leaf if none does.

    Parameters
    ----------
    criterion : "information_gain" or "sei".
    max_depth : the deepest level of a leaf.
    min_samples_split : a node with fewer rows stays a leaf.
    lopsided : the R of SEI; by default as in `sei_scorer`.
    random_state : a seed for the maps.

    Attributes
    ----------
    levels_, counts_, children_, centres_ : each node's level, class counts, children and unit's weights.
    """

    criterion: str = field(default="information_gain", kw_only=False)
    max_depth: int = 4
    min_samples_split: int = 10
    lopsided: float | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the tree on the numeric columns `X` and the labels `y`, and return it."""
        require_choice(("information_gain", "sei"), criterion=self.criterion)
        require_whole(1, max_depth=self.max_depth, min_samples_split=self.min_samples_split)
        self.scaler_ = MinMaxScaler().set_output(transform="default")
        points = self.scaler_.fit_transform(validate_data(self, X, dtype=float))
        self.classes_, labels = encode_labels(y, len(points))
        rng = check_random_state(self.random_state)
        self.levels_, self.counts_, self.centres_ = [0], [self._count(labels)], [points.mean(axis=0)]
        self.children_: list[list[int]] = [[]]
        members = [np.arange(len(points))]
        for node, rows in enumerate(members):  # grows as nodes branch
            impure = np.count_nonzero(self.counts_[node]) > 1
            if impure and len(rows) >= self.min_samples_split and self.levels_[node] < self.max_depth:
                members += [rows[part] for part in self._branch(node, points[rows], labels[rows], rng)]
        return self

    def _branch(
        self, node: int, points: np.ndarray, labels: np.ndarray, rng: np.random.RandomState
    ) -> list[np.ndarray]:
        """Give a node the children of its best map. Returns which of its rows each child takes."""
        others = [leaf for leaf, children in enumerate(self.children_) if not children and leaf != node]
        counts, levels = [self.counts_[leaf] for leaf in others], [self.levels_[leaf] for leaf in others]
        parameters = make_parameters(self.lopsided or safe_lopsided(self.counts_[0]), 1, 1)
        level = self.levels_[node]

        def merit(new_counts: list[np.ndarray], new_level: int) -> float:
            leaves = np.array(counts + new_counts)
            depths = np.array(levels + [new_level] * len(new_counts))
            tree = evaluate(Leaves(leaves, depths, range(len(leaves))), self.classes_, parameters)
            return tree.value if self.criterion == "sei" else tree.information_gain

        most, best = merit([self.counts_[node]], level) + 1e-12, []
        for shape in _MAPS:
            som = import_extra("minisom", "hsom").MiniSom(
                *shape, points.shape[1], sigma=0.6, learning_rate=0.3, random_seed=rng.randint(1, 2**31 - 1)
            )
            shown = points[rng.randint(len(points), size=_UPDATES)]
            som.random_weights_init(shown)
            som.train(shown, _UPDATES)
            centres = som.get_weights().reshape(-1, points.shape[1])
            units = _nearest(points, centres)
            children = [(centres[unit], units == unit) for unit in np.unique(units)]
            value = merit([self._count(labels[part]) for _, part in children], level + 1)
            if len(children) > 1 and value > most:
                most, best = value, children
        for centre, part in best:
            self.children_[node].append(len(self.levels_))
            self.children_.append([])
            self.levels_.append(level + 1)
            self.counts_.append(self._count(labels[part]))
            self.centres_.append(centre)
        return [part for _, part in best]

    def _count(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=len(self.classes_))

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row of `X` ends in."""
        check_is_fitted(self)
        points = self.scaler_.transform(validate_data(self, X, dtype=float, reset=False))
        reached, waiting = np.zeros(len(points), int), [(0, np.arange(len(points)))]
        while waiting:
            node, rows = waiting.pop()
            if children := self.children_[node]:
                units = _nearest(points[rows], np.array([self.centres_[child] for child in children]))
                waiting += [(child, rows[units == at]) for at, child in enumerate(children) if at in units]
            else:
                reached[rows] = node
        return reached

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row of `X`, the class shares of the training rows in its leaf."""
        reached, counts = self.apply(X), np.array(self.counts_)
        return (counts / counts.sum(axis=1, keepdims=True))[reached]

    def predict(self, X: Any) -> np.ndarray:
        """For each row of `X`, the largest class of its leaf."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(axis=1) / 2 - points @ centres.T).argmin(axis=1)
