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
ERROR_WEIGHT = 3.0  # in the cost, beside the log loss
_CLEAR_LEAD = 3.0  # nats
_SHARPNESS = 1.5  # a teacher that is surer than it should be gives better boundaries...
_TRUST = 0.88  # ...and the model's scale takes that back
_PILOT_CHILDREN = 30


def plan_search(
    training: Training,
    questionnaire: Questionnaire,
    max_tests: int,
    rng: np.random.Generator,
    deadline: float,
) -> tuple[Search, np.ndarray, float]:
    """The search, the genes of a first graph for it, and the factor that calibrates its votes.

    A short pilot search on the real rows checks the teacher. Where the pilot's graph, its tests paid for,
    matches the forest's held-out loss, the forest has missed something (XOR, say) and would only mislead.
    Nor is it needed where the pilot has found a nearly exact rule.
    """
    search, genes, trust = _search(training, questionnaire, None), np.zeros(4 * max_tests, np.uint32), 1.0
    ignorance, n_made_up = search.fit(genes).loss, N_ROWS - int(training.copies.sum())
    teaching = teach(training, n_made_up, rng, deadline) if n_made_up > N_ROWS / 10 else None
    for _ in range(_PILOT_CHILDREN):
        if time.monotonic() < deadline:
            child = search.child(genes, rng, shake=None if genes.any() else max_tests)
            genes = min(child, genes, key=search.cost)
    loss = search.cost(genes) * search.weight
    if teaching and teaching.loss < min(loss, ignorance - _CLEAR_LEAD) and loss > ignorance / 10:
        search, loss, trust = _search(training, questionnaire, teaching), teaching.loss, _TRUST
    # Errors are noisier than the log loss, so they count only as far as there is something to learn.
    search.error_weight = ERROR_WEIGHT * float(np.clip(20 * (1 - loss / ignorance), 0, 1))
    return search, genes, trust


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
    luck = float(real_share**2 * (math.log(len(questionnaire.questions)) + n_classes))
    return Search(questionnaire, np.ascontiguousarray(codes), targets, luck, importances)
