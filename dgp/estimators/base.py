"""What the two classifiers share: everything but their toolbox."""

from __future__ import annotations

import inspect
import math
import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.data.frames import as_frame
from dgp.evolution.loop import Result, evolve
from dgp.evolution.settings import require_number
from dgp.evolution.toolbox import Toolbox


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
                self._keep(frame, toolbox, interruption.result, time.monotonic() + 1)
            raise
        self._keep(frame, toolbox, result, deadline)
        return self

    def _keep(self, frame: pd.DataFrame, toolbox: Toolbox, result: Result, deadline: float) -> None:
        validate_data(self, frame, skip_check_array=True)
        self._labels_of_columns = frame.columns.tolist()
        self.classes_ = toolbox.training.classes
        self.logbook_, self.hall_of_fame_, self.model_ = result.logbook, result.hall_of_fame, result.model
        self.hall_of_fame_models_ = result.hall_of_fame_models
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
