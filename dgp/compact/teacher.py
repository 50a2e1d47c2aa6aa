"""A teacher, whose soft targets keep the search from learning a small or noisy table by heart.

It labels the real rows, each without having seen it, and synthetic rows that fill up a small table. Its
members give scores, and are stacked by their loss on the real rows.
"""

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from dgp.compact.coding import Coding
from dgp.compact.forest import Forest
from dgp.compact.kernels import MISSING, N_CODES
from dgp.compact.sample import Coded
from dgp.data.losses import Loss, SquaredError, Terms
from dgp.scorecard.fitting import START_RIDGE
from dgp.scorecard.newton import Block, scores_of, solve

TEACHERS = {"blend": ("forest", "linear"), "forest": ("forest",), "linear": ("linear",)}
_LEAST_TREES, _MOST_TREES, _TREE_ROWS = 20, 100, 1.5e5  # the last is over all trees
_HELD_OUT = 0.3  # of the rows, for each tree
_FOLDS = 4  # for the other members
_DOUBT = 0.02  # the share of the average in a member's answer, so that none is certain
_N_ORDERS, _REACH = 4, 20  # trees in whose leaves neighbours are sought, and how many rows away
_BORROWED = 0.4  # the share of a synthetic row's cells that come from a neighbour
_TINY_CLASS = 5  # rows; a teacher would wash out so few
_LINEAR_RIDGE, _SMOOTH_RIDGES = 0.1, (10, 30)  # the latter on a column's slope, and on its bends
_PIECES, _SPREAD_CATEGORIES = 6, 16  # of a smooth column; up to so many categories get a feature each
_MOST_COEFFICIENTS = 600


class Lesson(NamedTuple):
    """The real rows and then the synthetic ones, with what the teacher says of them."""

    codes: np.ndarray
    response: np.ndarray
    loss: float  # on the real rows


@dataclass
class Classroom:
    """The rows that a teacher learns from. Those of one cluster are held out together."""

    sample: Coded
    weights: np.ndarray  # in nats
    loss: Loss
    clusters: np.ndarray
    rng: np.random.Generator
    deadline: float

    def teach(self, teacher: Any, n_synthetic: int) -> Lesson:
        """Fit one of `TEACHERS` or an estimator, add synthetic rows between neighbours, and label all."""
        truth, loss = self.sample.rows.truth, self.loss
        self.response, self.n_real = loss.response(truth), len(truth)
        self.average = (self.response @ self.weights / self.weights.sum())[:, None]
        self.folds = (self.rng.permutation(self.n_real) % _FOLDS)[self.clusters]
        self.forest = Forest(truth, self.weights, loss, self.rng)
        running = self.weights.cumsum(dtype=float)
        sources = np.searchsorted(running, np.linspace(0, running[-1], 2 * n_synthetic + 1)[1::2])
        is_tiny = np.zeros(self.n_real, bool)
        if not loss.has_free_dispersion:
            is_tiny = np.bincount(truth, self.sample.rows.copies)[truth] <= _TINY_CLASS
        self.codes = np.hstack([self.sample.codes, self._synthetic_rows(sources, is_tiny[sources])])

        if isinstance(teacher, str):
            members = [self._forest()] * ("forest" in TEACHERS[teacher])
            members += self._linear_models() if "linear" in TEACHERS[teacher] else []
        else:
            members = [self._estimator(teacher)]
        scores, stacked_loss = self._stack(np.array(members or [self._forest()], np.float32))
        origins = np.append(np.arange(self.n_real), sources)
        response = np.where(is_tiny[origins], self.response[:, origins], loss.mean(scores))
        return Lesson(self.codes, response, stacked_loss)

    def _synthetic_rows(self, sources: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        codes, others = self.sample.codes, sources.copy()
        for part in range(min(_N_ORDERS, len(sources))):
            order, members = self.forest.order(codes), sources[part::_N_ORDERS]
            offsets = self.rng.integers(1, _REACH + 1, len(members)) * self.rng.choice([-1, 1], len(members))
            others[part::_N_ORDERS] = order.take(np.argsort(order)[members] + offsets, mode="clip")
        is_borrowed = (self.rng.random((len(codes), len(sources)), np.float32) < _BORROWED) & ~is_kept
        return np.where(is_borrowed, codes.take(others, axis=1), codes.take(sources, axis=1))

    def _scores(self, mean: np.ndarray) -> np.ndarray:
        doubt = 0 if isinstance(self.loss, SquaredError) else _DOUBT
        return self.loss.link((1 - doubt) * mean + doubt * self.average)

    def _forest(self) -> np.ndarray:
        n_rows = self.codes.shape[1]
        answers, counts = np.zeros((n_rows, len(self.response)), np.float32), np.zeros(n_rows, np.float32)
        for number in range(int(np.clip(_TREE_ROWS / self.n_real, _LEAST_TREES, _MOST_TREES))):
            if number >= _LEAST_TREES and time.monotonic() > self.deadline:
                break
            is_held_out = (self.rng.random(self.n_real) < _HELD_OUT)[self.clusters]
            if not is_held_out.all():
                asked = np.append(np.flatnonzero(is_held_out), np.arange(self.n_real, n_rows))
                self.forest.grow(self.codes, np.flatnonzero(~is_held_out), asked, answers)
                counts[asked] += 1
        return self._scores((answers.T + 1e-3 * self.average) / (counts + 1e-3))

    def _splits(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each fold: the rows to learn from, the rows to answer for, and the share of each answer."""
        synthetic = np.arange(self.n_real, self.codes.shape[1])
        for fold in range(_FOLDS):
            held_out = np.flatnonzero(self.folds == fold)
            shares = np.repeat(np.array([1, 1 / _FOLDS], np.float32), [len(held_out), len(synthetic)])
            yield np.flatnonzero(self.folds != fold), np.append(held_out, synthetic), shares

    def _features(self) -> tuple[np.ndarray, np.ndarray]:
        """All rows' linear features (features, rows), and which of them are bends."""
        features, are_bends = [], []
        for coding, codes in zip(self.sample.codings, self.codes, strict=True):
            for table, is_bend in _feature_tables(
                coding, np.bincount(codes[: self.n_real], self.weights, N_CODES)
            ):
                features.append(np.asarray(table, np.float32).take(codes))
                are_bends.append(is_bend)
        return np.reshape(features, (-1, self.codes.shape[1])), np.array(are_bends, bool)

    def _linear_models(self) -> list[np.ndarray]:
        """One that is straight in each column; for one total, also one that bends smoothly."""
        features, is_bend = self._features()
        designs = [(features[~is_bend], np.full(np.count_nonzero(~is_bend), _LINEAR_RIDGE))]
        designs += [(features, np.take(_SMOOTH_RIDGES, is_bend))] * (self.loss.n_totals == 1)
        most = _MOST_COEFFICIENTS / self.loss.n_totals
        return [self._linear(chosen, ridges) for chosen, ridges in designs if len(chosen) <= most]

    def _linear(self, features: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        loss, totals = self.loss, np.arange(self.loss.n_totals)
        starts = loss.starts(totals)
        terms = Terms.of(starts, totals.repeat(len(features)), [*range(len(features))] * len(totals))
        design = np.vstack([np.ones(features.shape[1], np.float32), features])
        ridges = np.append(np.full(len(starts), START_RIDGE), np.tile(ridges, len(totals)))
        scores = np.zeros((loss.n_scores, design.shape[1]), np.float32)
        coefficients, hessian = 0 * ridges, None
        for used, asked, shares in self._splits():
            block = Block(design.take(used, axis=1), self.response[:, used], self.weights[used])
            coefficients, _, _, hessian, _ = solve(loss, [block], terms, ridges, coefficients, 0.3, hessian)
            scores[:, asked] += shares * scores_of(loss, design, terms, coefficients)[:, asked]
        return scores

    def _estimator(self, estimator: Any) -> np.ndarray:
        """It gets numbers, or the table's own columns if it has a `ColumnTransformer`."""
        truth = self.sample.rows.truth
        if is_classifier(estimator) == self.loss.has_free_dispersion:
            raise ValueError("teacher must be a classifier for classes, and a regressor for a number.")
        if any(isinstance(part, ColumnTransformer) for part in estimator.get_params().values()):
            pairs = zip(self.sample.codings, self.codes, strict=True)
            table = pd.DataFrame({coding.column.name: coding.decode(codes) for coding, codes in pairs})
        else:
            features, is_bend = self._features()
            table = pd.DataFrame(features[~is_bend].T, dtype=float)
        mean = np.zeros((len(self.response), len(table)), np.float32)
        for used, asked, shares in self._splits():
            if len(np.unique(truth[used])) < 2 or not table.size:
                mean[:, asked] += shares * self.average
                continue
            member = clone(estimator)
            unset = (key for key, setting in member.get_params().items() if setting is None)
            unseeded = [key for key in unset if key.endswith("random_state")]
            member.set_params(**dict.fromkeys(unseeded, int(self.rng.integers(2**31))))
            weights = self.sample.rows.weights[used]
            keywords = {"sample_weight": weights} if has_fit_parameter(member, "sample_weight") else {}
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                member.fit(table.iloc[used], truth[used], **keywords)
            if hasattr(member, "predict_proba"):
                answers = self.loss.response(member.classes_) @ member.predict_proba(table.iloc[asked]).T
            else:
                answers = self.loss.response(member.predict(table.iloc[asked]))
            mean[:, asked] += shares * answers
        return self._scores(mean if isinstance(self.loss, SquaredError) else mean.clip(0))

    def _stack(self, members: np.ndarray) -> tuple[np.ndarray, float]:
        """The sum of the members' scores, with the weights of least loss, none negative; and that loss."""
        held_out = np.ascontiguousarray(members[:, :, : self.n_real])

        def loss_and_slope(blend: np.ndarray) -> tuple[float, np.ndarray]:
            scores = np.tensordot(blend.astype(np.float32), held_out, 1)
            at = self.loss.slopes(scores, self.response, self.weights)
            return at.losses.sum(dtype=float), -np.tensordot(held_out, at.residuals, 2).astype(float)

        start, bounds = np.full(len(members), 1 / len(members)), [(0, 4)] * len(members)
        found = minimize(loss_and_slope, start, jac=True, bounds=bounds, options={"ftol": 1e-4})
        return np.tensordot(found.x.astype(np.float32), members, 1), float(found.fun)


def _feature_tables(coding: Coding, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """A column's features, each as its value for every code, and whether it is a bend."""
    codes, n_codes = np.arange(N_CODES), coding.n_codes
    if sizes[MISSING]:
        yield codes == MISSING, False
    if n_codes < 2:
        return
    if not coding.is_ordered and n_codes <= _SPREAD_CATEGORIES:
        yield from ((codes == code, False) for code in range(n_codes if n_codes > 2 else 1))
        return
    shares = sizes[:n_codes] / sizes[:n_codes].sum()

    def centred(values: np.ndarray) -> np.ndarray:
        return np.append(values - shares @ values, np.zeros(N_CODES - n_codes))

    values = centred(coding.medians / np.abs(coding.medians).max() if len(coding.cuts) else codes[:n_codes])
    # It is scaled to spread as an even yes/no column does.
    yield values / (2 * (shares @ values[:n_codes] ** 2) ** 0.5 or 1), False
    ranks = shares.cumsum() - shares / 2
    knots = np.unique(np.interp(np.linspace(0, 1, _PIECES + 1), ranks, codes[:n_codes]).round().astype(int))
    for low, high in zip(ranks[knots[:-1]], ranks[knots[1:]], strict=True) if n_codes > 2 else ():
        yield centred(((ranks - low) / (high - low + 1e-9)).clip(0, 1)), True
