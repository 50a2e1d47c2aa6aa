"""SEI for any fitted tree or graph, and as a scikit-learn scorer."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from dgp.data.table import encode_labels
from dgp.estimators.base import GraphEstimator
from dgp.estimators.hsom import HSOMTreeClassifier
from dgp.model import Model
from dgp.structure.index import StructuralEvaluation, evaluate, make_parameters, safe_lopsided
from dgp.structure.leaves import model_leaves, tree_leaves


def sei(
    model: Any, frame: Any, labels: Any, lopsided: float = 0.7, kappa: float = 1.0, lambda_: float = 1.0
) -> StructuralEvaluation:
    """The Structural Evaluation Index of a fitted model on these rows, with a table of its leaves.

    Parameters
    ----------
    model : a scikit-learn classification tree, one of dgp's classifiers or a `Model`; or a pipeline or search
        that ends in one.
    frame, labels : the rows, and their classes.
    lopsided, kappa, lambda_ : as in `sei_from_leaves`.

    Returns
    -------
    The evaluation, with the index as `value` and the table as `leaves`. It prints as text.
    """
    parameters = make_parameters(lopsided, kappa, lambda_)
    model, frame = _unwrap(model, frame)
    if isinstance(model, Model):
        model.scorer.target.of_classes("SEI")
        values, n_rows = model.scorer.encode(frame)
        classes, codes = encode_labels(labels, n_rows)
        if not n_rows:
            raise ValueError("There are no rows to measure the model on.")
        leaves = model_leaves(model.scorer, values, codes, np.ones(n_rows, np.int64), len(classes))
    else:
        reached = model.apply(frame)
        classes, codes = encode_labels(labels, len(reached))
        # scikit-learn puts the root at depth 1.
        levels = (
            model.levels_ if isinstance(model, HSOMTreeClassifier) else model.tree_.compute_node_depths() - 1
        )
        leaves = tree_leaves(reached, np.asarray(levels), codes, len(classes))
    return evaluate(leaves, classes.tolist(), parameters)


def sei_scorer(estimator: Any, X: Any, y: Any, lopsided: float | None = None, **more: float) -> float:
    """SEI as `scoring=` for `GridSearchCV` or `cross_validate`; bind other settings by `functools.partial`.

    Parameters
    ----------
    estimator, X, y : a fitted model, and the rows and labels to judge it on, as for `sei`.
    lopsided : the paper's R. By default it is halfway from the largest class's share to 1, and at least 0.7,
        so that a tree which never splits cannot win as one big lopsided leaf.
    more : `kappa` and `lambda_`, as for `sei`.

    Returns
    -------
    The index; more is better.
    """
    if lopsided is None:
        lopsided = safe_lopsided(np.bincount(encode_labels(y, len(y))[1]))
    return sei(estimator, X, y, lopsided, **more).value


def _unwrap(model: Any, frame: Any) -> tuple[Any, Any]:
    if hasattr(model, "best_estimator_"):
        return _unwrap(model.best_estimator_, frame)
    if isinstance(model, Pipeline):
        return _unwrap(model[-1], model[:-1].transform(frame) if len(model) > 1 else frame)
    if isinstance(model, GraphEstimator | DecisionTreeClassifier | HSOMTreeClassifier):
        check_is_fitted(model)
    elif not isinstance(model, Model):
        raise TypeError(
            f"SEI judges one classification tree or graph, not a {type(model).__name__}; see sei_from_leaves."
        )
    return getattr(model, "model_", model), frame
