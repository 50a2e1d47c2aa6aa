"""Deciding what a compact graph learns from: the real rows alone, or with a teacher's made-up ones."""

from __future__ import annotations

import math
import time

import numpy as np

from dgp.compact.search import Search
from dgp.compact.teacher import Teaching, log_loss, teach
from dgp.data.training import Questionnaire, Training

N_ROWS = 8192  # a smaller table is filled up to this
_SHARPNESS = 1.5
_BLEND = 0.0
_REAL_BOOST = 1.0
_LEAST_PRICE = 0.5
_PILOT_CHILDREN = 30
_PILOT_PRICE = 1.0
_RARE = 0.0
INFO = {}


def plan_search(
    training: Training,
    questionnaire: Questionnaire,
    max_tests: int,
    rng: np.random.Generator,
    deadline: float,
) -> tuple[Search, np.ndarray]:
    """The search, and the genes of a first graph for it.

    A short pilot search on the real rows checks the teacher. Where the pilot's graph, with its tests paid for,
    beats the forest's held-out loss, the forest has missed something (XOR, say) and would only mislead.
    """
    n_classes, n_real = len(training.classes), int(training.copies.sum())
    # About the most that the best of all candidate tests gains on pure noise, in nats.
    luck = math.log(len(questionnaire.questions)) + n_classes
    labels = np.eye(n_classes)[training.labels]
    alone = _search(training, questionnaire, labels, None, luck)
    genes = np.zeros(4 * max_tests, np.uint32)
    if n_real > 0.9 * N_ROWS or len(training.labels) < 2:
        return alone, genes

    teaching = teach(training, N_ROWS - n_real, rng, deadline)
    for _ in range(_PILOT_CHILDREN):
        if time.monotonic() > deadline:
            break
        genes = min(alone.child(genes, rng, shake=None if genes.any() else max_tests), genes, key=alone.cost)
    INFO.update(pilot=alone.cost(genes), teacher=log_loss(training, teaching.held_out_shares) / alone.weight)
    if alone.cost(genes) * alone.weight < log_loss(training, teaching.held_out_shares):
        return alone, genes
    return _search(training, questionnaire, labels, teaching, luck), genes


def _search(
    training: Training,
    questionnaire: Questionnaire,
    labels: np.ndarray,
    teaching: Teaching | None,
    luck: float,
) -> Search:
    weights, n_columns = training.weights, len(training.columns)
    real_share = (
        1.0
        if teaching is None
        else _REAL_BOOST * weights.sum() / (N_ROWS + (_REAL_BOOST - 1) * weights.sum())
    )
    # The surrogate has three bits for a row's weight, so heavy rows are split.
    usual = weights.mean() if teaching is None else 1.0
    repeats = np.ceil(weights / (2 * usual)).astype(int)
    rows = np.arange(len(weights)).repeat(repeats)
    if teaching is not None:
        labels = (1 - _BLEND) * labels + _BLEND * teaching.held_out_shares
    codes, targets = training.codes[:, rows], (labels * (real_share * weights / repeats)[:, None])[rows]
    importances = np.zeros(n_columns)
    if teaching is not None:
        shares = teaching.shares**_SHARPNESS
        shares *= (1 - real_share) * weights.sum() / len(shares) / shares.sum(axis=1, keepdims=True)
        codes, targets = np.hstack([codes, teaching.codes]), np.vstack([targets, shares])
        importances = teaching.importances
    price = max(_LEAST_PRICE, real_share**2 * luck)
    return Search(questionnaire, np.ascontiguousarray(codes), targets, price, importances)
