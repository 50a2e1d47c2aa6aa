"""Choosing features by SEI."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin, SequentialFeatureSelector
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.data.settings import require_whole
from dgp.data.table import encode_labels
from dgp.estimators.sei_scorer import sei_scorer

_LEAST_GAIN = 1e-3


@dataclass(eq=False, repr=False, kw_only=True)
class SEISelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Keeps the numeric features on which a tree has the highest cross-validated SEI.

    Parameters
    ----------
    estimator : anything that `dgp.sei` takes; by default, a decision tree of depth 4.
    n_features_to_select : by default, as many as raise the index.
    max_exhaustive : with up to this many features every subset is tried; with more, they are added greedily.
    scoring, cv, n_jobs : as in scikit-learn; the scorer is `dgp.sei_scorer`.

    Attributes
    ----------
    support_ : which features are kept.
    scores_ : after an exhaustive search, the mean index of each tuple of feature positions.
    """

    estimator: Any = field(default=None, kw_only=False)
    n_features_to_select: int | None = None
    max_exhaustive: int = 6
    scoring: Any = sei_scorer
    cv: Any = 3
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = get_tags(self._tree()).input_tags.allow_nan
        return tags

    def _tree(self) -> Any:
        usual = DecisionTreeClassifier(max_depth=4, random_state=0)
        return usual if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Search the subsets of `X`'s columns for the labels `y`, and return the selector."""
        X = validate_data(self, X, ensure_all_finite="allow-nan", ensure_min_samples=2)
        y = encode_labels(y, len(X))[1]
        n_features, wanted = X.shape[1], self.n_features_to_select
        require_whole(1, 20, max_exhaustive=self.max_exhaustive)
        require_whole(1, n_features, n_features_to_select=1 if wanted is None else wanted)
        scoring = {"scoring": self.scoring, "cv": list(check_cv(self.cv, y, classifier=True).split(X, y))}
        self.scores_: dict[tuple[int, ...], float] = {}
        if n_features > self.max_exhaustive and wanted != n_features:
            greedy = SequentialFeatureSelector(self._tree(), tol=_LEAST_GAIN, n_jobs=self.n_jobs, **scoring)
            self.support_ = greedy.set_params(n_features_to_select=wanted or "auto").fit(X, y).get_support()
            return self
        sizes = [wanted] if wanted else range(1, n_features + 1)
        subsets = [subset for size in sizes for subset in combinations(range(n_features), size)]
        folds = Parallel(self.n_jobs)(
            delayed(cross_val_score)(self._tree(), X[:, subset], y, error_score="raise", **scoring)
            for subset in subsets
        )
        self.scores_ = {subset: float(scores.mean()) for subset, scores in zip(subsets, folds, strict=True)}
        best = max(subsets, key=lambda subset: self.scores_[subset] - _LEAST_GAIN * len(subset))
        self.support_ = np.isin(range(n_features), best)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_
