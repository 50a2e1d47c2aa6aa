"""Setting up a table's objective: how much its rows prove, and whether a teacher should add to them."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from dgp.compact.candidates import Candidates, summarise
from dgp.compact.distillation import SoftTargets, distil
from dgp.compact.evidence import design_effect
from dgp.compact.loss import LogLoss, SquaredLoss, make_loss
from dgp.compact.objective import LACK, Objective, Prices, Units
from dgp.compact.search import LocalSearch
from dgp.compact.structure import Structure
from dgp.compact.thresholds import Thresholds
from dgp.data.numerals import significant
from dgp.data.training import Training
from dgp.graph.policy import Steering

_N_ROWS = 8192  # a smaller table is filled up to this
_CLEAR_LEAD = 3.0  # nats
_TAUGHT_UNIT = 2.0  # nats
_NOISE_ROUNDS, _LEAST_NOISE = 2, 0.02  # the latter in the target's standard deviations
_NUMERIC_UNIT = 3.0  # nats, once a first line has beaten chance; a needless one does a number little harm
_NUMERIC_LOSS = 0.2  # nats a row, as the price of tangles counts them
_PILOT_ROUNDS = 4
_PILOT_MARGIN = 1.1  # the pilot is judged on its own rows
_TANGLE_SHARE = 0.008  # of a flat graph's loss


class Problem(NamedTuple):
    objective: Objective
    pilot: Structure  # a first graph, found on the real rows


def make_problem(
    training: Training,
    thresholds: dict[str, Thresholds],
    steering: Steering,
    prices: Prices,
    teacher: str | None,
    max_tests: int,
    max_depth: int,
    rng: np.random.Generator,
    deadline: float,
) -> Problem:
    """The objective on the real rows or, where a teacher does better than they do alone, with made-up ones.

    A short pilot search checks the teacher. Where the pilot's graph, its lines paid for, matches the
    teacher's held-out loss, the teacher has missed something (XOR, say) and would only mislead. Nor is it
    needed where the pilot has found a nearly exact rule.
    """

    def on_real_rows(weights: np.ndarray) -> Objective:
        candidates = Candidates(summarise(training, thresholds, steering, weights))
        unit = _chance_gain(candidates, len(training.inputs))
        loss = make_loss(
            training.labels, len(training.classes), weights, training.amounts, _scatter(training, weights)
        )
        return Objective(candidates, training.codes, loss, prices, Units(unit, unit), max_depth)

    # Rows count as they were sampled, and the model's start makes up for that, as in a case-control study.
    weights = training.weights * training.chances
    weights *= training.copies.sum() / weights.sum()
    real = on_real_rows(weights)
    if (effect := design_effect(training, real, rng)) > 1:
        real = on_real_rows(weights := (weights / effect).round(9).clip(1e-9))

    if training.amounts is not None:
        return _with_noise_known(real, training, weights, prices, max_tests, rng)
    n_made_up = _N_ROWS - max(round(weights.sum()), len(weights))
    columns = np.unique(real.candidates.column[real.question_prices < np.inf])
    if teacher is None or n_made_up < _N_ROWS / 10 or not len(columns):
        flat = LocalSearch(real.flattened(), {}, max_tests, rng).run()
        return Problem(_with_tangles_priced(real, prices, flat.votes.loss), flat.structure)
    soft = distil(training, weights, columns, teacher, n_made_up, rng, deadline)
    pilot = real.fit({})
    ignorance = pilot.votes.loss
    for _ in range(_PILOT_ROUNDS):
        if time.monotonic() < deadline:
            pilot = LocalSearch(real, pilot.structure, max_tests, rng).run()
    if (
        soft.loss > min(_PILOT_MARGIN * (pilot.cost % LACK), ignorance - _CLEAR_LEAD)
        or pilot.votes.loss < ignorance / 20
    ):
        return Problem(_with_tangles_priced(real, prices, pilot.votes.loss), pilot.structure)
    return Problem(_with_soft_targets(real, soft, prices), pilot.structure)


def _scatter(training: Training, weights: np.ndarray) -> float:
    return 0.0 if training.scatter is None else float(training.scatter @ (weights / training.weights))


def _with_noise_known(
    real: Objective,
    training: Training,
    weights: np.ndarray,
    prices: Prices,
    max_tests: int,
    rng: np.random.Generator,
) -> Problem:
    """Squared errors are nats only in units of the noise, which ever better flat graphs measure."""
    loss, flat = real.loss, real.fit({})
    assert isinstance(loss, SquaredLoss) and training.amounts is not None
    least = _LEAST_NOISE * loss.spread
    for _ in range(_NOISE_ROUNDS):
        flat = LocalSearch(real.flattened(), flat.structure, max_tests, rng).run()
        spread = significant(max(loss.typical_error(flat.votes), least), 3)
        loss = SquaredLoss(training.amounts, weights, _scatter(training, weights), spread)
        units = _units(_NUMERIC_UNIT if flat.structure else real.units.evidence, _NUMERIC_LOSS * loss.weight)
        real = Objective(real.candidates, real.codes, loss, prices, units, real.max_depth)
    return Problem(real, flat.structure)


def _chance_gain(candidates: Candidates, n_columns: int) -> float:
    """About the most that the best question gains on pure noise, in nats."""
    n_questions = np.minimum(np.diff(candidates.table.first_candidate) / 2 - 1, 16).clip(0).mean()
    return 1 + math.log(max(n_questions * n_columns, 1)) + math.log(len(candidates.summary.classes) - 1)


def _units(evidence: float, loss: float) -> Units:
    return Units(evidence, max(evidence, round(_TANGLE_SHARE * loss, 1)))


def _with_tangles_priced(real: Objective, prices: Prices, loss: float) -> Objective:
    units = _units(real.units.evidence, loss)
    return Objective(real.candidates, real.codes, real.loss, prices, units, real.max_depth)


def _with_soft_targets(real: Objective, soft: SoftTargets, prices: Prices) -> Objective:
    """Real and made-up rows together weigh as much as the real ones did.

    The less noise the labels have, the less a made-up row weighs: it is there to average noise away.
    """
    shares = soft.shares * min(1, soft.loss / real.fit({}).votes.loss)
    targets = hstack([real.loss.targets, csr_array(np.where(shares > 1e-5, shares, 0).T)], "csr")
    loss = LogLoss(targets * (real.loss.weight / targets.sum()))
    codes, units = np.hstack([real.codes, soft.codes]), _units(_TAUGHT_UNIT, soft.loss)
    return Objective(real.candidates, codes, loss, prices, units, real.max_depth)
