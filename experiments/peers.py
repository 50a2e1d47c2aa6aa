"""The models that decision graphs are set beside."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import beta
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

import dgp
from dgp.data.extras import import_extra
from dgp.estimators import baselines
from dgp.estimators.baselines import OneHot


def decision_tree() -> Any:
    """The nearest to C4.5: entropy, two rows a leaf, and its error-based pruning."""
    return make_pipeline(OneHot(), PrunedTree(criterion="entropy", min_samples_leaf=2))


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
    _figs_module()
    return make_pipeline(OneHot(), Figs(max_tests))


def _figs_module() -> Any:
    """Without running imodels' own `__init__`, which fails beside scikit-learn 1.10."""
    if package := find_spec("imodels") if "imodels" not in sys.modules else None:
        sys.modules["imodels"] = module_from_spec(package)
    return import_extra("imodels.tree.figs", "peers")


def streed() -> Any:
    _require_unpinned("pystreed")
    tree = import_module("pystreed").STreeDClassifier(max_depth=4, cost_complexity=0.002, time_limit=10)
    return make_pipeline(OneHot(), NumberedLabels(tree))


def lightgbm(kind: str = "LGBMClassifier") -> Any:
    return make_pipeline(OneHot(), getattr(import_extra("lightgbm", "peers"), kind)(n_jobs=1, verbose=-1))


def ebm() -> Any:
    booster = import_extra("interpret.glassbox", "peers").ExplainableBoostingClassifier(
        outer_bags=2, n_jobs=1
    )
    return make_pipeline(OneHot(), NumberedLabels(booster))


def optbinning() -> Any:
    import_extra("optbinning", "peers")
    return NumberedLabels(BinnedScorecard())


def faster_risk(n_thresholds: int) -> Any:
    _require_unpinned("fasterrisk")
    return make_pipeline(OneHot(), FasterRisk(n_thresholds))


def _require_unpinned(module: str) -> None:
    """These peers ask for older libraries than dgp does, but work with the newer."""
    if find_spec(module) is None:
        raise ImportError("This needs `pip install --no-deps fasterrisk pystreed scikit-survival`.")


def size(model: Any) -> dict[str, float]:
    """A model's two-way tests or terms and, where it can be printed, the lines that its library prints."""
    model = model[-1] if isinstance(model, Pipeline) else model
    model = model.model_ if isinstance(model, NumberedLabels) else getattr(model, "best_estimator_", model)
    if hasattr(model, "booster_"):
        return {"tests": int(model.booster_.feature_importance("split").sum())}
    if hasattr(model, "term_scores_"):
        return {"tests": sum(np.unique(scores).size - 1 for scores in model.term_scores_)}
    if hasattr(model, "complexity_"):
        return {"tests": int(model.complexity_)}
    if isinstance(model, BinnedScorecard):
        table = model.card_.table("detailed")
        bands = table["Variable"][table["Count"].to_numpy() > 0].value_counts().loc[lambda sizes: sizes > 1]
        return {"tests": len(bands), "bands": int(bands.sum())}
    tests = {"tests": baselines.count_tests(model)}
    if isinstance(model, DecisionTreeClassifier | DecisionTreeRegressor):
        return tests | {"lines": len(export_text(model, max_depth=999).splitlines())}
    if hasattr(model, "max_tests"):
        bands = sum(test.n_bands for test in model.model_.scorer.tests)
        return tests | {"bands": bands, "lines": len(str(model.model_).splitlines())}
    return dict(tests)


class PrunedTree(DecisionTreeClassifier):
    """A subtree becomes a leaf unless it lowers Quinlan's pessimistic error, at confidence 0.25."""

    def fit(self, X: Any, y: Any) -> Self:
        tree = super().fit(X, y).tree_
        sizes = tree.weighted_n_node_samples
        wrong = sizes * (1 - tree.value[:, 0].max(axis=1))
        errors = sizes * beta.ppf(0.75, wrong + 1, sizes - wrong)
        for node in reversed(range(tree.node_count)):  # children come after their parent
            below = errors[[tree.children_left[node], tree.children_right[node]]].sum()
            if tree.children_left[node] >= 0 and below < errors[node]:
                errors[node] = below
            else:
                tree.children_left[node] = tree.children_right[node] = -1
        return self


class BinnedScorecard(ClassifierMixin, BaseEstimator):
    """optbinning's scorecard: optimal bins, then a logistic regression on their weights of evidence."""

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        library, names = import_module("optbinning"), list(map(str, X))
        words = [str(name) for name in X.select_dtypes(exclude="number")]
        binning = library.BinningProcess(
            names, categorical_variables=words, selection_criteria={"iv": {"min": 0.02}}
        )
        self.classes_ = np.unique(y)
        self.card_ = library.Scorecard(binning, LogisticRegression(max_iter=1000))
        self.card_.fit(self._plain(X), y, metric_missing="empirical")
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.card_.predict_proba(self._plain(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _plain(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object)).rename(columns=str)


class FasterRisk(ClassifierMixin, BaseEstimator):
    """Liu and others' risk score for two classes, which chooses among each column's twentieths."""

    def __init__(self, n_thresholds: int) -> None:
        self.n_thresholds = n_thresholds

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.cuts_ = [
            (place, cut)
            for place, values in enumerate(X.T)
            for cut in np.unique(np.quantile(values, np.arange(1, 20) / 20, method="lower"))
            if cut < values.max()
        ]
        answers, signs = self._answers(X), 2.0 * numbers - 1
        search = import_module("fasterrisk.fasterrisk").RiskScoreOptimizer(answers, signs, self.n_thresholds)
        # The three stages of its `optimize`, which itself calls a method that numpy has removed.
        sparse, pool = search.sparseLogRegModel_object, search.sparseDiversePoolLogRegModel_object
        sparse.get_sparse_sol_via_OMP(k=self.n_thresholds, parent_size=10, child_size=10)
        pool.warm_start_from_beta0_betas_ExpyXB(*sparse.get_beta0_betas_ExpyXB())
        fits = np.column_stack(
            pool.get_sparseDiversePool(gap_tolerance=0.05, select_top_m=50, maxAttempts=50)
        )
        rounded = map(search.starRaySearchModel_object.line_search_scale_and_round, fits)
        votes = min(
            (points / multiplier for multiplier, points in rounded),
            key=lambda votes: np.logaddexp(0, -signs * (votes[0] + answers @ votes[1:])).sum(),
        )
        self.intercept_, self.coef_ = votes[0], votes[1:]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        chances = expit(self.intercept_ + self._answers(X) @ self.coef_)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _answers(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([X[:, place] <= cut for place, cut in self.cuts_]).astype(float)


class NumberedLabels(ClassifierMixin, BaseEstimator):
    """Fits a model that wants its classes numbered."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.model_ = self._unfitted().fit(X, numbers)
        return self

    def _unfitted(self) -> Any:
        return clone(self.model)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.asarray(self.model_.predict(X), int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(X)


class Figs(NumberedLabels):
    """FIGS, made in the process that fits it."""

    def __init__(self, max_rules: int) -> None:
        self.max_rules = max_rules

    def _unfitted(self) -> Any:
        return _figs_module().FIGSClassifier(max_rules=self.max_rules)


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
