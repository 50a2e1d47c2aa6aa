"""What the estimators share: everything but their toolbox and their kind of target."""

import inspect
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.compact.objective import Prices
from dgp.compact.steering import make_steering
from dgp.data.frames import as_frame, column_names
from dgp.data.identifiers import part_of_groups, screen
from dgp.data.rows import check_weights
from dgp.data.settings import require_number
from dgp.estimators.splits import find_units, make_folds
from dgp.evolution.fitness import FitnessChoice
from dgp.evolution.individual import best
from dgp.evolution.loop import Callback, Models, Result, evolve
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.model import Model
from dgp.validation.drift import make_profile

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # rows

Finish = Callable[[Model], Model]  # gives a run's model what lies outside the search


def as_labels(y: Any) -> Any:
    """One array, in which grades keep their order."""
    is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    return pd.Categorical(y) if is_categorical else np.ravel(np.asarray(y))


class Given(NamedTuple):
    """The arguments of `fit`."""

    frame: pd.DataFrame
    y: Any
    sample_weight: Any
    groups: Any
    exposure: Any

    @property
    def weights(self) -> np.ndarray:
        return check_weights(self.sample_weight, len(self.frame))[0]


@dataclass(eq=False, repr=False, kw_only=True)
class GraphEstimator(BaseEstimator):
    """Builds a toolbox from its parameters, evolves it, and predicts by the resulting `Model`."""

    selection: str = "tournament"
    customize: Callable[[Toolbox], object] | None = None
    seeds: Any = None
    stats: Any = None
    halloffame: Any = None
    callback: Callback | None = None
    islands: int = 1
    migrate_every: int | None = None
    time_limit: float | None = None
    checkpoint: str | os.PathLike[str] | None = None
    random_state: Seed = None
    n_jobs: int | None = 1
    verbose: bool = False

    _make_toolbox: ClassVar[Callable[..., Toolbox]]
    __metadata_request__fit: ClassVar = {"groups": True}  # as scikit-learn's splitters by group do
    _is_part = False  # True for the fits on a part of the rows, which serve the real one
    _SEARCH_SHARE = 0.95  # of a time limit; the rest is for finishing the model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: tuple[Any, Any] | None = None,
        groups: Any = None,
    ) -> Self:
        """Evolve a model, and return the estimator.

        Ctrl-C leaves it fitted with the best model so far, and is then raised as usual.

        Parameters
        ----------
        X, y : the rows, as a table with its text, dates and missing values or as an array; and their labels.
        sample_weight : a row with weight w counts as w rows.
        validation : a `(frame, labels)` pair. The logbook then has the elite's `validation_accuracy`, or for
            a numeric target its `validation_r2`.
        groups : whose row each is, as a value for each row or as the name of a column, which is then left
            out. By default it is a repeated ID. A scorecard asks more evidence of such rows.
        """
        return self._fit(Given(as_frame(X), y, sample_weight, groups, None), validation)

    def _fit(self, given: Given, validation: tuple[Any, Any] | None) -> Self:
        started, (frame, y, *_) = time.monotonic(), given
        settings = self.get_params(deep=False) | given._asdict()
        del settings["frame"]
        time_limit = math.inf if self.time_limit is None else self.time_limit
        require_number(0, math.inf, time_limit=time_limit)
        if not (self.customize is None or callable(self.customize)):
            raise ValueError("customize must be a function that takes the toolbox.")
        accepted = inspect.signature(self._make_toolbox).parameters
        toolbox = self._make_toolbox(
            frame, y, **{name: settings[name] for name in settings if name in accepted}
        )
        validate_data(BaseEstimator(), frame, skip_check_array=True)  # refused now, not after the search
        if self.customize is not None:
            self.customize(toolbox)
        finish = (
            (lambda model: model) if self._is_part else self._finish(toolbox, given, started + time_limit)
        )
        of_run = {name: settings[name] for name in settings.keys() & inspect.signature(evolve).parameters}
        of_run["time_limit"] = max(0.0, started + self._SEARCH_SHARE * time_limit - time.monotonic())
        of_run["halloffame"] = deepcopy(self.halloffame)
        try:
            result = evolve(toolbox, validation=validation, **of_run)
        except KeyboardInterrupt as interruption:
            if hasattr(interruption, "result"):
                self._keep(frame, toolbox, interruption.result, finish)
            raise
        self._keep(frame, toolbox, result, finish)
        return self

    def _finish(self, toolbox: Toolbox, given: Given, deadline: float) -> Finish:
        raise NotImplementedError

    @property
    def _fold_seed(self) -> int:
        return self.random_state if isinstance(self.random_state, int) else 0

    def _screen(self, frame: pd.DataFrame, labels: Any, groups: Any) -> tuple[list[int], pd.Series | None]:
        """The positions of the columns that are neither IDs nor excluded, and whose row each is."""
        require, exclude = (getattr(self, name, None) for name in ("require", "exclude"))
        steering = make_steering(frame, None, require, exclude, None)
        ids, owners = screen(frame, labels, groups, steering.require)
        read = [at for at, name in enumerate(column_names(frame)) if name not in steering.exclude]
        return [at for at in read if at not in ids] or read, owners

    def _held_out_models(
        self, given: Given, strata: np.ndarray, n_useful: int, deadline: float
    ) -> Iterator[tuple[np.ndarray, Model]]:
        """Folds, each with a model that did not see it; as many as hold enough of the `n_useful` rows."""
        frame, targets, weights = given.frame, as_labels(given.y), given.weights
        read, owners = self._screen(frame, strata, given.groups)
        units = find_units(frame.iloc[:, read], strata, owners).numbers
        n_folds = max(1, _ENOUGH_HELD_OUT * _FOLDS // max(n_useful, 1))
        folds = make_folds(strata, _FOLDS, self._fold_seed, units)[:n_folds]
        share = None if self.time_limit is None else max(deadline - time.monotonic(), 0) / (len(folds) + 1)
        plain = clone(self).set_params(callback=None, time_limit=share)
        plain._is_part = True
        for fold in folds:
            if weights[rest := np.delete(np.arange(len(frame)), fold)].any():
                groups = part_of_groups(given.groups, rest)
                yield fold, plain.fit(frame.iloc[rest], targets[rest], weights[rest], groups=groups).model_

    def _keep(self, frame: pd.DataFrame, toolbox: Any, result: Result, finish: Finish) -> None:
        validate_data(self, frame, skip_check_array=True)
        self._labels_of_columns = frame.columns.tolist()
        self.logbook_, self.hall_of_fame_ = result.logbook, result.hall_of_fame
        used = toolbox.positions

        def finished(model: Model) -> Model:
            model = finish(model)
            if self._is_part:
                return model
            values = model.scorer.encode(frame if toolbox.n_rows == len(used) else frame.iloc[used])[0]
            profiles = tuple(map(make_profile, model.scorer.columns, values, strict=True))
            return Model(model.scorer, replace(model.record, profiles=profiles))

        self.model_, famous = finished(result.model), result.hall_of_fame_models
        self.hall_of_fame_models_ = Models(lambda at: finished(famous[at]), range(len(famous)))
        self.n_tests_, importances = self.model_.n_tests, self.model_.importances
        self.feature_importances_ = np.array([importances.get(name, 0.0) for name in toolbox.inputs])
        if len(toolbox.classes):
            self.classes_ = toolbox.classes
        if hasattr(toolbox, "smaller_models") and not self._is_part:
            self.__dict__.pop("front_", None)
            elite = best(result.population, 1)[0]
            self._smaller_models = lambda: [
                finished(model) for model in toolbox.smaller_models(elite) if model.n_tests < self.n_tests_
            ]

    @cached_property
    def front_(self) -> list[Model]:
        """Of a scorecard, the best model of each size up to `model_`; made when first asked for."""
        if "_smaller_models" not in vars(self):
            raise AttributeError("Only a fitted scorecard has a front_.")
        return [*self._smaller_models(), self.model_]

    def __getstate__(self) -> dict[str, Any]:
        """With the front in place of the training rows that it is made from."""
        state = super().__getstate__() | ({"front_": self.front_} if hasattr(self, "front_") else {})
        state.pop("_smaller_models", None)
        return state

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


@dataclass(eq=False, repr=False, kw_only=True)
class CompactEstimator(GraphEstimator):
    """The parameters that the scorecard's two estimators share."""

    max_depth: int = 2
    monotonic_cst: Any = None
    require: Any = None
    exclude: Any = None
    cuts: Mapping[Any, Sequence[Any]] | None = None
    prices: Prices | None = None
    teacher: Any = "blend"
    fitness: FitnessChoice = "cost"
    population_size: int = 3
    generations: int = 1
    crossover_share: float = 0.5
    crossover_rate: float = 0.3
    mutation_rate: float = 0.1
    tournament_size: int = 2

    _SEARCH_SHARE = 0.85
