"""The decision graph for numeric targets."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from dgp.compact.objective import Prices
from dgp.compact.toolbox import make_compact_toolbox
from dgp.data.amounts import encode_amounts
from dgp.estimators.base import Finish, Given, GraphEstimator
from dgp.evolution.loop import Callback
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.graph.errors import measure_errors
from dgp.model import Model

_FEW_ROWS = 10  # fewer say nothing of the error
_MOSTLY_UNSEEN = 5  # times as many rows as thinning kept
_ERROR_ROWS = 50_000


class CompactGraphRegressor(RegressorMixin, GraphEstimator):
    """A page that predicts a number: a start, and a round amount for each line that applies.

    The parameters and attributes are those of `CompactGraphClassifier`, less those about classes. A
    direction of 1 in `monotonic_cst` means that the prediction may only rise with the column. Up to five
    short fits on parts of the rows measure the error that `model_` states.
    """

    _make_toolbox = staticmethod(partial(make_compact_toolbox, task="number"))
    _SEARCH_SHARE = 0.85

    def __init__(
        self,
        max_tests: int = 20,
        *,
        max_depth: int = 3,
        monotonic_cst: Any = None,
        require: Any = None,
        exclude: Any = None,
        cuts: Mapping[Any, Sequence[Any]] | None = None,
        prices: Prices | None = None,
        population_size: int = 4,
        generations: int = 4,
        crossover_share: float = 0.33,
        selection: str = "tournament",
        tournament_size: int = 4,
        customize: Callable[[Toolbox], object] | None = None,
        seeds: Any = None,
        stats: Any = None,
        halloffame: Any = None,
        callback: Callback | None = None,
        islands: int = 1,
        migrate_every: int | None = None,
        time_limit: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = 1,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> np.ndarray:
        """Each row's number."""
        rows = self._checked(X)
        return self.model_.predict(rows)

    def _finish(self, toolbox: Toolbox, given: Given, deadline: float) -> Finish:
        frame, weights = given.frame, given.weights
        truth = encode_amounts(given.y, len(frame))
        predictions = np.full(len(frame), np.nan)
        is_mostly_unseen = (
            len(frame) > _MOSTLY_UNSEEN * toolbox.training.copies.sum() and len(frame) > _ERROR_ROWS
        )
        if not is_mostly_unseen and len(frame) >= _FEW_ROWS:
            short = {
                "generations": 0,
                "population_size": 2,
                "islands": 1,
                "migrate_every": None,
                "checkpoint": None,
            }
            for fold, model in self._held_out_models(
                given._replace(y=truth), np.zeros(len(frame)), len(frame), deadline, **short
            ):
                predictions[fold] = model.predict(frame.iloc[fold])

        def with_errors(model: Model, is_best: bool) -> Model:
            if is_best and is_mostly_unseen:  # so small a graph cannot flatter itself on the few that it saw
                rows = np.random.default_rng(0).choice(len(frame), _ERROR_ROWS, replace=False)
                predictions[rows] = model.predict(frame.iloc[rows])
            if not is_best or not (known := ~np.isnan(predictions) & (weights > 0)).any():
                return model
            errors = measure_errors(predictions[known], truth[known], weights[known], is_held_out=True)
            return Model(model.graph, replace(model.record, errors=errors))

        return with_errors
