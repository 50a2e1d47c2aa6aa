"""The models that decision graphs are set beside."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import dgp
from dgp.estimators.baselines import OneHot


def decision_tree() -> Any:
    """The nearest that scikit-learn has to C4.5: entropy, and two rows a leaf, but no pruning."""
    return make_pipeline(OneHot(), DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2))


def linear_svm() -> Any:
    """As WEKA's SMO by default: columns scaled to 0..1, and C = 1."""
    return make_pipeline(OneHot(), MinMaxScaler(), SVC(kernel="linear"))


def naive_bayes() -> Any:
    return make_pipeline(Intervals(), CategoricalNB())


class Intervals(TransformerMixin, BaseEstimator):
    """Numbers each column's MDL intervals or categories. Missing and unseen values get the most common."""

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.cuts_ = {name: dgp.mdl_cuts(X[name], y) for name in X.select_dtypes("number")}
        self.categories_ = {name: pd.Index(X[name].dropna().unique()) for name in X if name not in self.cuts_}
        self.commonest_ = self._codes(X).mode().iloc[0].fillna(0)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._codes(X).fillna(self.commonest_)

    def _codes(self, X: pd.DataFrame) -> pd.DataFrame:
        codes = {
            name: np.where(X[name].isna(), -1, cuts.searchsorted(X[name]))
            for name, cuts in self.cuts_.items()
        }
        codes |= {name: categories.get_indexer(X[name]) for name, categories in self.categories_.items()}
        return pd.DataFrame(codes).replace(-1, np.nan)
