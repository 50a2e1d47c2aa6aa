"""The compact graph's kernels, bound to the rows that they learn from."""

from __future__ import annotations

from typing import Any

import numpy as np

from dgp.data.training import Questionnaire
from dgp.kernels.blocks import ROWS, WORDS, new_blocks
from dgp.kernels.chance import new_stream
from dgp.kernels.guidance import Menu
from dgp.kernels.search import Plan, breed_child
from dgp.kernels.surrogate import expand
from dgp.kernels.votes import Fit, Lesson, fit_votes

# `experiments.ablation` measures what the first three are worth.
MERGE_PRICE = 0.001  # the share of the loss that a second way into a test must save, for it is a jump to read
GUIDING_DRAWS = 24
BOLDNESS = (0.0, 0.5, 1.0)
_SHAKES = (-4, -2, -1, 0, 1, 2, 3)
_LEAST_PRICE = 0.5  # nats
_RIDGE = 0.05
_TEMPERATURE = 1e-3  # of the parent's loss
_ROUNDS = 8
_REMEMBERED = 32


class Search:
    """Fits and varies rows of genes on coded rows with weighted class shares.

    `luck` is what a test can gain by chance alone, which sets the price that each must pay.
    """

    def __init__(
        self,
        questionnaire: Questionnaire,
        codes: np.ndarray,
        targets: np.ndarray,
        luck: float,
        importances: np.ndarray,
    ) -> None:
        self.price, self.weight, self.error_weight = max(luck, _LEAST_PRICE), float(targets.sum()), 0.0
        self._luck = luck
        answers = questionnaire.answers(codes, np.arange(len(targets)))
        n_blocks, n_questions = answers.sets.shape[:2]
        by_question = new_blocks(n_questions * n_blocks).reshape(n_questions, n_blocks, WORDS)
        by_question[:] = answers.sets.transpose(1, 0, 2)
        padded = np.zeros((targets.shape[1], n_blocks * ROWS), np.float32)
        padded[:, : len(targets)] = targets.T
        self.lesson = Lesson(by_question, answers.rows, padded, padded.sum(axis=0), _RIDGE)

        columns = np.array([question.column for question in questionnaire.questions])
        family = np.column_stack([columns.searchsorted(columns), columns.searchsorted(columns, "right")])
        chances = (importances + 1 / len(importances))[columns] / (family[:, 1] - family[:, 0])
        draws = np.arange(n_questions).repeat(np.ceil(8 * n_questions * chances / chances.sum()).astype(int))
        self.menu = Menu(draws, family, GUIDING_DRAWS)
        self._fits: dict[bytes, Fit] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fits": {}}

    def fit(self, genes: np.ndarray) -> Fit:
        """A rough fit of the votes. It is remembered, since a scored child is soon a parent."""
        key = genes.tobytes()
        fit = self._fits.get(key)
        if fit is None:
            fit = fit_votes(genes, self.lesson, _ROUNDS, 1e-4 * self.weight)
            if len(self._fits) >= _REMEMBERED:
                self._fits = dict(list(self._fits.items())[_REMEMBERED // 2 :])
            self._fits[key] = fit
        return fit

    def exact_fit(self, genes: np.ndarray) -> Fit:
        return fit_votes(genes, self.lesson, 5 * _ROUNDS, 1e-6 * self.weight)

    def cost(self, genes: np.ndarray) -> float:
        """The mean log loss and smoothed error, with a price for each test."""
        fit = self.fit(genes)
        price = max(self.price, self._luck * (1 + self.error_weight / 2))  # luck lowers errors too
        return (
            (fit.loss + self.error_weight * fit.errors) * (1 + MERGE_PRICE * fit.n_merges) + price * fit.size
        ) / self.weight

    def child(
        self,
        genes: np.ndarray,
        rng: np.random.Generator,
        donor: np.ndarray | None = None,
        shake: int | None = None,
        max_tests: int | None = None,
    ) -> np.ndarray:
        """The genes after one local search, from a graft of the donor's or else from a shake."""
        fit, child = self.fit(genes), genes.copy()
        surrogate = expand(fit, self.lesson, BOLDNESS[rng.integers(len(BOLDNESS))], rng.random() < 0.5)
        if shake is None:
            shake = _SHAKES[rng.integers(len(_SHAKES))] if donor is None else 0
        donor_size = 0 if donor is None else self.fit(donor).size
        plan = Plan(
            max_tests or len(genes) // 4,
            shake,
            donor_size,
            self.price,
            MERGE_PRICE * fit.loss,
            _TEMPERATURE * fit.loss,
        )
        breed_child(
            child, genes if donor is None else donor, self.lesson, surrogate, self.menu, plan, new_stream(rng)
        )
        return child
