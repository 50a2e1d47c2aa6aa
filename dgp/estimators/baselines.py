"""scikit-learn's own models, made to take the raw tables that decision graphs take."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dgp.data.columns import Column, infer_column
from dgp.data.frames import as_frame, column_names, each_column
from dgp.data.target import POWERS
from dgp.data.training import MAX_CATEGORIES

_QUICK_ROWS, _QUICK_CELLS, _QUICK_COLUMNS = 20_000, 2_000_000, 1000


def small_tree(max_tests: int, is_numeric: bool = False) -> Pipeline:
    tree = DecisionTreeRegressor if is_numeric else DecisionTreeClassifier
    return make_pipeline(OneHot(), tree(max_leaf_nodes=max_tests + 1))


def forest(n_jobs: int = 1) -> Pipeline:
    return make_pipeline(OneHot(), RandomForestClassifier(100, n_jobs=n_jobs))


def logistic_regression() -> Pipeline:
    return make_pipeline(OneHot(), StandardScaler(), LogisticRegression(max_iter=1000))


def regressors(max_tests: int, n_jobs: int = 1, family: str = "squared_error") -> dict[str, Any]:
    """The same for a numeric target, whose linear model has this loss."""
    power = POWERS[family]
    linear = TweedieRegressor(power=power, link="log", alpha=1e-4, max_iter=300) if power else Ridge()
    return {
        f"{family} GLM" if power else "linear model": make_pipeline(OneHot(), StandardScaler(), linear),
        "decision tree": small_tree(max_tests, is_numeric=True),
        "random forest": make_pipeline(OneHot(), RandomForestRegressor(100, n_jobs=n_jobs)),
    }


def beside(
    graph: Any, seed: int, is_quick: bool, n_columns: int, family: str = "squared_error"
) -> dict[str, Any]:
    """The baselines for a graph estimator: the linear one first, and the constant one last."""
    size = getattr(graph, "max_tests", 100)
    if is_regressor(graph):
        models = regressors(size, graph.n_jobs, family) | {"the mean": DummyRegressor()}
    else:
        models = {
            "logistic regression": logistic_regression(),
            "decision tree": small_tree(size),
            "random forest": forest(graph.n_jobs),
            "majority class": DummyClassifier(),
        }
    settings = {"random_state": seed, "class_weight": "balanced" if _is_balanced(graph) else None}
    for model in models.values():
        last = model[-1] if isinstance(model, Pipeline) else model
        last.set_params(**{key: settings[key] for key in settings.keys() & last.get_params().keys()})
    linear, *_, constant = models
    is_hurried = graph.time_limit is not None or n_columns > _QUICK_COLUMNS
    kept = models if not is_quick else [constant] if is_hurried else [linear, constant]
    return {title: models[title] for title in kept}


def _is_balanced(graph: Any) -> bool:
    return getattr(graph, "class_weight", None) == "balanced"


def quick_rows(frame: pd.DataFrame) -> int:
    """How many rows a linear model learns from in a moment."""
    width = sum(
        min(cells.head(_QUICK_ROWS).nunique(), MAX_CATEGORIES) if cells.dtype.kind == "O" else 1
        for _, cells in frame.items()
    )
    return int(np.clip(round(_QUICK_CELLS // max(width, 1), -3), 2000, _QUICK_ROWS))


def count_tests(estimator: Any) -> int:
    """The size of a fitted graph, tree, forest or linear model, as its two-way tests or its terms."""
    if isinstance(estimator, Pipeline):
        return count_tests(estimator[-1])
    if hasattr(estimator, "coef_"):
        return int(np.count_nonzero(estimator.coef_))
    if isinstance(estimator, RandomForestClassifier | RandomForestRegressor):
        return sum(map(count_tests, estimator.estimators_))
    if hasattr(estimator, "get_n_leaves"):
        return int(estimator.get_n_leaves()) - 1
    return getattr(estimator, "n_tests_", 0)


class OneHot(TransformerMixin, BaseEstimator):
    """An indicator for each common category, and the training median for a missing number or date."""

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        self.columns_, self.typical_ = list[Column](), list[Any]()
        for name, cells in zip(column_names(frame), each_column(frame), strict=True):
            self.columns_.append(column := infer_column(name, cells))
            values = column.encode(cells)
            values = values[~np.isnan(values)]
            if column.kind == "category":
                self.typical_.append(np.sort(pd.Series(values).value_counts().index[:MAX_CATEGORIES]))
            else:
                self.typical_.append(np.median(values) if len(values) else 0.0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        parts = []
        for column, typical, cells in zip(
            self.columns_, self.typical_, each_column(as_frame(X)), strict=True
        ):
            values, is_category = column.encode(cells)[:, None], column.kind == "category"
            parts.append(values == typical if is_category else np.where(np.isnan(values), typical, values))
        return np.hstack(parts, dtype=float)
