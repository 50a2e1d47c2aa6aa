"""The scorecard for numeric targets."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from dgp.compact.toolbox import make_compact_toolbox
from dgp.data.frames import as_frame
from dgp.data.identifiers import by_row
from dgp.data.rows import weigh
from dgp.data.target import encode_amounts
from dgp.estimators.base import CompactEstimator, Finish, Given
from dgp.evolution.toolbox import Toolbox
from dgp.model import Model
from dgp.validation.intervals import measure_errors

_FEW_ROWS = 10  # fewer say nothing of the error
_SUSPECTS, _LEAP = 3, 30  # so few values that lie so many times further out than all others look mistyped


@dataclass(eq=False, repr=False, kw_only=True)
class CompactGraphRegressor(RegressorMixin, CompactEstimator):
    """A scorecard that predicts a number: a start plus an amount for each test, or times a factor for each.

    Parameters
    ----------
    max_tests : the most tests that the model may have. It has fewer where more would not help.
    loss : "squared_error", for amounts that add up; "poisson", "gamma" or "tweedie", which have a log link,
        for factors that multiply; or "auto", for the one that does best on held-out rows.
    monotonic_cst : by column, 1 if the prediction may only rise with it, and -1 if only fall.
    selection, customize, seeds, stats, halloffame, callback, islands, migrate_every, time_limit, checkpoint,
        random_state, n_jobs, verbose, max_depth, require, exclude, cuts, prices, teacher, fitness,
        population_size, generations, crossover_share, crossover_rate, mutation_rate, tournament_size : as in
        `CompactGraphClassifier`.

    Attributes
    ----------
    Those of `CompactGraphClassifier`, less `classes_`.
    """

    max_tests: int = field(default=20, kw_only=False)
    loss: str = "auto"

    _make_toolbox = staticmethod(partial(make_compact_toolbox, task="number"))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: tuple[Any, Any] | None = None,
        groups: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Evolve a scorecard, and return the estimator.

        Parameters
        ----------
        X, y : the rows, as a table or an array, and their numbers.
        sample_weight, validation, groups : as in the classifiers' `fit`.
        exposure : how long or how much each row was observed, as a value for each row or as the name of a
            column, which is then left out. The model then predicts `y` for one unit of it.
        """
        return self._fit(Given(as_frame(X), y, sample_weight, groups, exposure), validation)

    def predict(self, X: Any) -> np.ndarray:
        """The number of each row of `X`; with an exposure, for one unit of it."""
        rows = self._checked(X)
        return self.model_.predict(rows)

    def _finish(self, toolbox: Toolbox, given: Given, deadline: float) -> Finish:
        truth = encode_amounts(given.y, len(given.frame))
        for place in _mistyped(truth):
            row = given.y.index[place] if isinstance(given.y, pd.Series) else place
            fault = f"The target is {truth[place]:,.6g} in row {row}, far beyond all others"
            warnings.warn(
                f"{fault}. If that is a typing error, mend it: the model takes it as true.", stacklevel=4
            )
        rows = weigh(truth, given.sample_weight, None, by_row("exposure", given.exposure, given.frame))

        def with_errors(model: Model) -> Model:
            errors = measure_errors(model.scorer, model.scorer.encode(given.frame)[0], rows)
            return Model(model.scorer, replace(model.record, errors=errors))

        return with_errors if len(truth) >= _FEW_ROWS else lambda model: model


def _mistyped(truth: np.ndarray) -> list[int]:
    distances = np.abs(truth - np.median(truth))
    if np.count_nonzero(distances) < 2 * _FEW_ROWS:
        return []
    furthest = np.argpartition(-distances, range(_SUSPECTS + 1))[: _SUSPECTS + 1]
    leaps = np.flatnonzero(distances[furthest[:-1]] > _LEAP * distances[furthest[1:]])
    return sorted(furthest[: leaps.max(initial=-1) + 1].tolist())
