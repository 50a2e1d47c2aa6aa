"""What the two classifiers share: everything but their toolbox."""

from __future__ import annotations

import inspect
import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.data.columns import class_places
from dgp.data.frames import as_frame
from dgp.data.table import check_weights
from dgp.estimators.holdout import make_folds
from dgp.evolution.loop import Models, Result, evolve
from dgp.evolution.settings import require_number
from dgp.evolution.toolbox import Toolbox, plain_classes
from dgp.graph import deciding
from dgp.graph.policy import Decision
from dgp.model import Model

_RECALL_FOLDS = 5
_ENOUGH_FOUND = 1000  # held-out rows of the class whose recall is wanted


def decided(toolbox: Toolbox, model: Model, decision: Decision | None) -> Model:
    """The model with this decision, and its training rows counted again."""
    if decision is None:
        return model
    recounted = toolbox.as_model(replace(model.graph, decision=decision))
    return Model(recounted.graph, replace(recounted.record, history=model.record.history))


class GraphClassifier(ClassifierMixin, BaseEstimator):
    """Builds a toolbox from its parameters, evolves it, and predicts by the resulting `Model`."""

    _make_toolbox: Callable[..., Toolbox]
    _SEARCH_SHARE = 0.95  # of a time limit; the rest is for finishing the model

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep `__init__`'s arguments as they came, as scikit-learn asks."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: tuple[Any, Any] | None = None
    ) -> Self:
        """Evolve a graph on a raw table. A row with weight w counts as w rows.

        With `validation`, a `(frame, labels)` pair, the logbook has the elite's `validation_accuracy`.

        Ctrl-C leaves the estimator fitted with the best graph so far, and is then raised as usual.
        """
        started, frame, settings = time.monotonic(), as_frame(X), self.get_params(deep=False)
        time_limit = math.inf if self.time_limit is None else self.time_limit
        require_number(0, math.inf, time_limit=time_limit)
        if not (self.customize is None or callable(self.customize)):
            raise ValueError("customize must be a function that takes the toolbox.")
        accepted = inspect.signature(self._make_toolbox).parameters
        toolbox = self._make_toolbox(
            frame,
            y,
            sample_weight=sample_weight,
            **{name: settings[name] for name in settings if name in accepted},
        )
        validate_data(BaseEstimator(), frame, skip_check_array=True)  # refused now, not after the search
        if self.customize is not None:
            self.customize(toolbox)
        deadline = started + time_limit
        decision = self._decision(frame, y, sample_weight, plain_classes(toolbox.training.classes), deadline)
        try:
            result = evolve(
                toolbox,
                self.generations,
                seeds=self.seeds,
                stats=self.stats,
                halloffame=deepcopy(self.halloffame),
                callback=self.callback,
                validation=validation,
                islands=self.islands,
                migrate_every=self.migrate_every,
                time_limit=max(0.0, started + self._SEARCH_SHARE * time_limit - time.monotonic()),
                checkpoint=self.checkpoint,
                verbose=self.verbose,
            )
        except KeyboardInterrupt as interruption:
            if hasattr(interruption, "result"):
                self._keep(frame, toolbox, interruption.result, decision, time.monotonic() + 1)
            raise
        self._keep(frame, toolbox, result, decision, deadline)
        return self

    def _decision(
        self, frame: pd.DataFrame, y: Any, sample_weight: Any, classes: tuple[Any, ...], deadline: float
    ) -> Decision | None:
        if self.recall is None:
            return None if self.costs is None else deciding.by_costs(classes, self.costs)
        if self.costs is not None:
            raise ValueError("Give costs or recall, not both: each of them sets the cut-off.")
        wanted, places = deciding.wanted_recall(classes, self.recall), class_places(classes, y, len(frame))
        weights, seed = check_weights(sample_weight, len(frame))[0], self.random_state
        folds = make_folds(pd.Series(places), _RECALL_FOLDS, seed if isinstance(seed, int) else 0)
        folds = folds[: max(1, _ENOUGH_FOUND * _RECALL_FOLDS // max(np.sum(places == wanted[0]), 1))]
        share = (deadline - time.monotonic()) / (len(folds) + 1)
        plain = clone(self).set_params(
            recall=None, callback=None, time_limit=None if self.time_limit is None else max(share, 0)
        )
        labels = np.ravel(np.asarray(y))
        found, chances = [np.empty(0, np.intp)], [np.empty((0, len(classes)))]
        for fold in folds:
            rest = np.delete(np.arange(len(frame)), fold)
            plain.fit(frame.iloc[rest], labels[rest], weights[rest])
            found.append(fold[places[fold] == wanted[0]])
            chances.append(plain.model_.predict_proba(frame.iloc[found[-1]]))
        return deciding.by_recall(
            wanted, np.vstack(chances), weights[np.concatenate(found)], is_held_out=True
        )

    def _keep(
        self,
        frame: pd.DataFrame,
        toolbox: Toolbox,
        result: Result,
        decision: Decision | None,
        deadline: float,
    ) -> None:
        validate_data(self, frame, skip_check_array=True)
        self._labels_of_columns = frame.columns.tolist()
        self.classes_ = toolbox.training.classes
        self.logbook_, self.hall_of_fame_ = result.logbook, result.hall_of_fame
        self.model_, famous = decided(toolbox, result.model, decision), result.hall_of_fame_models
        self.hall_of_fame_models_ = Models(
            lambda at: decided(toolbox, famous[at], decision), range(len(famous))
        )
        self.n_tests_ = self.model_.n_tests
        importances = self.model_.importances
        self.feature_importances_ = np.array(
            [importances.get(name, 0.0) for name in self.model_.graph.inputs]
        )

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        rows = self._checked(X)
        return self.classes_.take(self.model_.predictor.winners(rows))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class in `classes_`."""
        rows = self._checked(X)
        return self.model_.predict_proba(rows)

    def _checked(self, X: Any) -> Any:
        """The rows, once their columns are known to be those of training. The usual cases are quick."""
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            if X.columns.tolist() == self._labels_of_columns:
                return X
        elif getattr(X, "shape", ())[1:] == (self.n_features_in_,) and not hasattr(self, "feature_names_in_"):
            return X
        return validate_data(self, as_frame(X), reset=False, skip_check_array=True)
