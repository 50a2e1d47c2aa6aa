"""The models that decision graphs are set beside."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import dgp
from dgp.data.extras import import_extra
from dgp.estimators import baselines
from dgp.estimators.baselines import OneHot


def decision_tree() -> Any:
    """The nearest that scikit-learn has to C4.5: entropy, and two rows a leaf, but no pruning."""
    return make_pipeline(OneHot(), DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2))


def linear_svm() -> Any:
    """As WEKA's SMO by default: columns scaled to 0..1, and C = 1."""
    return make_pipeline(OneHot(), MinMaxScaler(), SVC(kernel="linear"))


def naive_bayes() -> Any:
    return make_pipeline(Intervals(), CategoricalNB())


def tuned_cart(max_tests: int) -> Any:
    """CART, with its size and criterion chosen by an inner cross-validation."""
    sizes = [tests + 1 for tests in (2, 4, 8, 12, 16, 32, 64, 128, 256) if tests <= max_tests]
    grid = {"max_leaf_nodes": sizes, "criterion": ["gini", "entropy"]}
    return make_pipeline(
        OneHot(), GridSearchCV(DecisionTreeClassifier(), grid, cv=KFold(3, shuffle=True, random_state=0))
    )


def figs(max_tests: int) -> Any:
    return make_pipeline(
        OneHot(), NumberedLabels(import_extra("imodels", "peers").FIGSClassifier(max_rules=max_tests))
    )


def streed() -> Any:
    tree = import_extra("pystreed", "peers").STreeDClassifier(
        max_depth=4, cost_complexity=0.002, time_limit=10
    )
    return make_pipeline(OneHot(), NumberedLabels(tree))


def lightgbm() -> Any:
    return make_pipeline(OneHot(), import_extra("lightgbm", "peers").LGBMClassifier(n_jobs=1, verbose=-1))


def count_tests(model: Any) -> int:
    """The size of any of these models, as its number of two-way tests."""
    model = model[-1] if isinstance(model, Pipeline) else model
    model = model.model_ if isinstance(model, NumberedLabels) else getattr(model, "best_estimator_", model)
    if hasattr(model, "booster_"):
        return int(model.booster_.feature_importance("split").sum())
    return int(model.complexity_) if hasattr(model, "complexity_") else baselines.count_tests(model)


class NumberedLabels(ClassifierMixin, BaseEstimator):
    """Fits a model that wants its classes numbered."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.model_ = clone(self.model).fit(X, numbers)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.asarray(self.model_.predict(X), int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(X)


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
