"""Extremely randomised trees on coded rows, which answer as they grow."""

import math

import numpy as np

from dgp.compact.kernels import grow_tree
from dgp.data.losses import Loss, Multinomial
from dgp.kernels.rng import new_stream

_TRIES = 3  # splits at a node, times the root of the number of columns
_ROWS_A_SPLIT = 1000  # of the table, for each row that a node needs
_DEEPEST = 64


class Forest:
    """Trees on the first rows of a table of codes, whose truth is known."""

    def __init__(self, truth: np.ndarray, weights: np.ndarray, loss: Loss, rng: np.random.Generator) -> None:
        self.weights, self.stream, self.n_slots = weights, new_stream(rng), len(loss.response(truth[:1]))
        if isinstance(loss, Multinomial):
            self.slots, self.amounts = truth.astype(np.uint32), np.ones(len(truth), np.float32)
        else:
            self.slots, self.amounts = np.zeros(len(truth), np.uint32), loss.response(truth)[0]

    def grow(self, codes: np.ndarray, rows: np.ndarray, asked: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Add a tree's mean response to the asked rows' `answers`. Returns `rows` in its leaves' order."""
        rows, labelled = rows.astype(np.uint32), (self.slots, self.amounts, self.weights)
        n_tries = math.ceil(_TRIES * len(codes) ** 0.5)
        least_rows = max(2, len(self.weights) // _ROWS_A_SPLIT)
        room = np.empty((_DEEPEST, 4), np.int64), np.empty((2, self.n_slots))
        grow_tree(
            codes, rows, asked.astype(np.uint32), *labelled, n_tries, least_rows, self.stream, *room, answers
        )
        return rows

    def order(self, codes: np.ndarray) -> np.ndarray:
        """The rows, such that those which are alike in what tells stand near each other."""
        no_answers = np.empty((0, self.n_slots), np.float32)
        return self.grow(codes, np.arange(len(self.weights)), np.empty(0), no_answers)
