"""Setting up a table's objective: its loss, how much its rows prove, and whether a teacher helps."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.design_effect import design_effect, dispersion, find_clusters
from dgp.compact.objective import Fit, Objective, Prices
from dgp.compact.sample import Coded
from dgp.compact.search import pilot
from dgp.compact.shifting import banded
from dgp.compact.teacher import Classroom
from dgp.data.losses import Tweedie
from dgp.data.target import POWERS, Number, Target, number_target
from dgp.scorecard.card import Steering

_FILLED_ROWS = (6000, 4000)  # a smaller table is filled up to this: for one total, and for more
_SOFT = 0.3  # how far a real row's target moves towards the teacher's, if there is no noise
_CLEAR_LEAD = 6.0  # nats, that a teacher seldom gains on noise
_SUSPICION = 1.3  # times the prices, where the teacher finds nothing at all
_PILOT_MARGIN = 1.1  # the pilot is judged on its own rows
_CHANCE_SHARE = 0.4  # of what chance gains, in the unit of prices; a test and its number make up the rest
_TAUGHT_UNIT = 0.19  # nats
_RESOLUTION = 4.5e-4  # of the loss that is explained; a smaller gain is not worth reading
_LIGHT = 0.6  # of a real row's weight; lighter synthetic rows are thinned, to save time
# Standard deviations over the mean, from which factors: can be fitted, differ from sums, and come first.
_LEAST_SPREAD, _SOME_SPREAD, _SPREAD = 0.001, 0.1, 0.5
_FAR_CLOSER = 0.8  # of the squared error; the deviance alone is too hard on sums that reach 0
_LOSS_ROWS = 2000  # that are held out to choose a loss


class Problem(NamedTuple):
    objective: Objective
    pilot: Fit
    nats: float  # that a real row's weight of 1 is worth


@dataclass(frozen=True)
class Brief:
    """What the user has asked of the search."""

    steering: Steering
    prices: Prices
    teacher: Any
    max_tests: int
    max_depth: int


def make_problem(
    sample: Coded, target: Target, brief: Brief, is_whole: bool, rng: np.random.Generator, deadline: float
) -> Problem:
    """The objective on the real rows or, where a teacher does better than they do alone, on its lesson.

    A pilot search checks the teacher. Where the pilot's card, its tests paid for, matches the teacher's
    held-out loss, the teacher has missed something (XOR, say) and would only mislead. Nor is it needed where
    the pilot has found a nearly exact rule, or where the table is so large that the sample `is_whole` no
    more.
    """
    real, first = _on_real_rows(sample, target, brief, rng)
    ignorance, weights = real.fit(()).solution.loss, real.weights
    explained = max(ignorance - first.solution.loss, 0)
    nats = float(weights.sum() / sample.rows.weights.sum())
    # One dear group may explain nearly all of a number, and must not drown the rest.
    at_stake = (explained * first.solution.loss / 2) ** 0.5 if real.loss.has_free_dispersion else explained
    resolution = _RESOLUTION * at_stake
    is_exact = first.solution.loss < ignorance / 20 and not real.loss.has_free_dispersion
    objective = replace(
        real, prices=brief.prices.in_nats(_chance_unit(sample, real.loss.n_totals) + resolution)
    )
    if brief.teacher is not None and is_whole and not is_exact:
        n_real = len(weights)
        n_rows = n_real if real.loss.has_free_dispersion else max(n_real, round(weights.sum()))
        classroom = Classroom(sample, weights, real.loss, find_clusters(sample), rng, deadline)
        lesson = classroom.teach(brief.teacher, max(_FILLED_ROWS[real.loss.n_totals > 1] - n_rows, 0))
        if lesson.loss < min(_PILOT_MARGIN * first.cost, ignorance - _CLEAR_LEAD):
            noise = max(lesson.loss / ignorance, 1e-6)  # a faultless teacher's loss rounds to 0
            softness = _SOFT + (1 - _SOFT) * noise
            of_real = lesson.response[:, :n_real]
            of_real[:] = softness * of_real + (1 - softness) * real.response
            # Synthetic rows are there to average noise away, so they weigh less where there is less of it.
            stride = max(int(_LIGHT / noise), 1)
            kept = np.append(np.arange(n_real), np.arange(n_real, lesson.codes.shape[1], stride))
            synthetic = np.full(len(kept) - n_real, weights.sum() / n_rows * noise * stride)
            shares = np.append(weights, synthetic) / (weights.sum() + synthetic.sum())
            objective = replace(
                real,
                codes=lesson.codes.take(kept, axis=1),
                response=lesson.response.take(kept, axis=1).astype(np.float32),
                weights=(shares * weights.sum()).astype(np.float32),
                prices=brief.prices.in_nats(_TAUGHT_UNIT + resolution),
                optimism=1 - softness,
            )
        elif lesson.loss > ignorance - 1:
            objective = replace(objective, prices=objective.prices.in_nats(_SUSPICION))
    return Problem(objective, objective.fit(first.structure, first.steps), nats)


def _chance_unit(sample: Coded, n_totals: int) -> float:
    """From about the most that the best cut gains on pure noise, in nats."""
    n_cuts = sum(min(coding.n_codes, 16) for coding in sample.codings) * sample.n_inputs / len(sample.codings)
    return _CHANCE_SHARE * (2 + math.log(n_cuts * max(n_totals - 1, 1)))


def _on_real_rows(
    sample: Coded, target: Target, brief: Brief, rng: np.random.Generator, is_quick: bool = False
) -> tuple[Objective, Fit]:
    """The objective in nats, and a pilot's fit. A number's scatter is known only once there is a fit."""
    rows, names = sample.rows, [coding.column.name for coding in sample.codings]
    loss = target.loss(rows.truth, rows.weights)
    objective = Objective(
        sample.codings,
        sample.codes,
        loss.response(rows.truth),
        rows.weights.astype(np.float32),
        rows.copies,
        loss,
        brief.prices.in_nats(_chance_unit(sample, loss.n_totals)),
        sample.share,  # categories were sorted on all rows
        [dict(brief.steering.monotonic).get(name, 0) for name in names],
        frozenset(map(names.index, brief.steering.require)),
        brief.max_tests,
        brief.max_depth,
    )

    def rescaled(fit: Fit, effect: float) -> Objective:
        weights = rows.weights / effect / dispersion(sample, objective, fit)
        return replace(objective, weights=weights.astype(np.float32))

    def search(max_tests: int) -> Fit:
        if not max_tests:
            return objective.fit(())
        return pilot(replace(objective, max_tests=max_tests, required=frozenset()), rng)

    objective = rescaled(objective.fit(()), 1)
    if not is_quick and (effect := design_effect(sample, objective, search)) > 1:
        objective = rescaled(objective.fit(()), effect)
    fit = pilot(objective, rng)
    if loss.has_free_dispersion:
        objective = rescaled(fit, 1 if is_quick else effect)
        fit = objective.fit(fit.structure, fit.steps)
        at = fit.solution.slopes
        scatter = np.array([at.residuals[0] ** 2 / rows.copies, at.curvatures[0]]) + 1e-30
        objective = replace(objective, scatter=scatter / scatter.sum(axis=1, keepdims=True))
        fit = pilot(objective, rng, objective.fit(fit.structure, fit.steps))
    return objective, fit


def with_loss(sample: Coded, blank: Number, family: str, brief: Brief, rng: np.random.Generator) -> Number:
    """The target with this loss; for "auto", with the one whose pilots have the least held-out deviance.

    The deviance is Poisson's, which lies between the others. A loss must beat the one before it by two
    standard errors, or have far less squared error. The first is the squared error; or, for a target so
    spread that sums could fall below 0, Poisson's.
    """
    truth = sample.rows.truth
    fields = {"name": blank.name, "has_floor": blank.has_floor, "exposure": blank.exposure}
    may_multiply = bool(truth.min() >= 0 and truth.max() > 0)
    if family != "auto":
        if POWERS[family] and not (truth.min() > 0 if family == "gamma" else may_multiply):
            wanted = "above 0" if family == "gamma" else "never negative, nor always 0"
            raise ValueError(f"loss={family!r} needs a target that is {wanted}.")
        if POWERS[family] and 0 < truth.std() < _LEAST_SPREAD * truth.mean():
            raise ValueError(f"The target varies too little beside its size for loss={family!r}.")
        return number_target(family, **fields)
    may_multiply &= bool(blank.exposure or truth.std() > _SOME_SPREAD * truth.mean())
    families = ["poisson", "gamma" if truth.min() > 0 else "tweedie"] * may_multiply
    if not (blank.exposure and may_multiply):
        families.insert(int(truth.std() > _SPREAD * truth.mean()), "squared_error")
    targets = [number_target(choice, is_automatic=may_multiply, **fields) for choice in families]
    folds = (rng.permutation(len(truth)) % 4)[find_clusters(sample)]
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(4)]
    n_splits = math.ceil(4 * _LOSS_ROWS / len(truth))
    usable = [(learned, tested) for learned, tested in splits if len(tested) and truth[learned].any()]
    if len(targets) == 1 or not usable:
        return targets[0]
    judge, free = Tweedie(truth, sample.rows.weights, 1), replace(brief, steering=Steering())

    def deviances(target: Number, learned: Coded, held_out: Coded) -> np.ndarray:
        objective, fit = _on_real_rows(learned, target, free, rng, is_quick=True)
        amounts = objective.loss.amounts(banded(objective, fit).scores(held_out.codes))
        scores = judge.link(np.maximum(amounts / judge.average, 1e-3))
        truth, weights, *_ = held_out.rows
        squares = weights * (amounts[0] - truth) ** 2
        return np.array([judge.slopes(scores, judge.response(truth), weights).losses, squares])

    pairs = [list(map(sample.take, split)) for split in usable[:n_splits]]
    losses = [np.hstack([deviances(target, *pair) for pair in pairs]) for target in targets]
    best = 0
    for rival in range(1, len(targets)):
        gains = losses[best] - losses[rival]
        of_deviance, of_squares = gains.sum(axis=1) / (gains.std(axis=1) * gains.shape[1] ** 0.5 + 1e-300)
        is_far_closer = of_squares > 2 and losses[rival][1].sum() < _FAR_CLOSER * losses[best][1].sum()
        best = rival if (of_deviance > 2 and of_squares > 0) or is_far_closer else best
    return targets[best]
