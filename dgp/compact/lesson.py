"""Deciding what a compact graph learns from: the real rows alone, or with a teacher's made-up ones."""

from __future__ import annotations

import math
import time

import numpy as np

from dgp.compact.search import Search
from dgp.compact.teacher import Teaching, teach
from dgp.data.training import Questionnaire, Training

N_ROWS = 12_288  # a smaller table is filled up to this
RARE_SHARE = 0.3  # a class is rare below this part of an equal share
_SHARPNESS = 1.5  # a teacher that is surer than it should be gives better boundaries...
_TRUST = 0.88  # ...and the model's scale takes that back
_LEAST_PRICE = 0.5
_PILOT_CHILDREN = 30


def plan_search(
    training: Training,
    questionnaire: Questionnaire,
    max_tests: int,
    rng: np.random.Generator,
    deadline: float,
) -> tuple[Search, np.ndarray, float]:
    """The search, the genes of a first graph for it, and the factor that calibrates its votes.

    A short pilot search on the real rows checks the teacher. Where the pilot's graph, with its tests paid for,
    beats the forest's held-out loss, the forest has missed something (XOR, say) and would only mislead.
    """
    alone, genes = _search(training, questionnaire, None), np.zeros(4 * max_tests, np.uint32)
    n_made_up = N_ROWS - int(training.copies.sum())
    if n_made_up <= N_ROWS / 10:
        return alone, genes, 1.0
    teaching = teach(training, n_made_up, rng, deadline)
    for _ in range(_PILOT_CHILDREN):
        if time.monotonic() < deadline:
            genes = min(
                alone.child(genes, rng, shake=None if genes.any() else max_tests), genes, key=alone.cost
            )
    pilot = alone.fit(genes)
    if pilot.loss + pilot.size * alone.price < teaching.loss:
        return alone, genes, 1.0
    return _search(training, questionnaire, teaching), genes, _TRUST


def _search(training: Training, questionnaire: Questionnaire, teaching: Teaching | None) -> Search:
    """Real and made-up rows weigh the same each, and together as much as the real ones did."""
    weights, n_classes = training.weights, len(training.classes)
    # The surrogate has three bits for a row's weight, so heavy rows are split.
    repeats = np.ceil(weights / (2 * weights.mean() if teaching is None else 2)).astype(int)
    rows = np.arange(len(weights)).repeat(repeats)
    codes, targets = training.codes[:, rows], np.zeros((len(rows), n_classes), np.float32)
    targets[np.arange(len(rows)), training.labels[rows]] = (weights / repeats)[rows]
    real_share, importances = 1.0, np.zeros(len(training.columns))
    if teaching is not None:
        shares = teaching.shares**_SHARPNESS
        codes = np.hstack([codes, teaching.codes])
        targets = np.vstack([targets, shares / shares.sum(axis=1, keepdims=True)])
        real_share, importances = weights.sum() / N_ROWS, teaching.importances

    # A rare class is lifted half of the way, on a log scale, or no test would be spent on it.
    usual = RARE_SHARE * weights.sum() / n_classes
    targets *= np.sqrt(np.maximum(usual / np.maximum(training.class_weights, 1), 1))
    targets *= weights.sum() / targets.sum()
    # About the most that the best of all candidate tests gains on pure noise, in nats.
    luck = math.log(len(questionnaire.questions)) + n_classes
    price = max(_LEAST_PRICE, float(real_share**2 * luck))
    return Search(questionnaire, np.ascontiguousarray(codes), targets, price, importances)
