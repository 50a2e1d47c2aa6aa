"""The compact graph as an individual, with its operators and fitness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dgp.compact.search import Search
from dgp.evolution.individual import Individual, Layout
from dgp.evolution.operators import Evaluation, Variation
from dgp.evolution.workers import Workers
from dgp.kernels.chance import generator


class CompactGraph(Individual):
    """Up to `max_tests` yes/no tests, with links that only lead forward. Votes are fitted, and are no genes.

    The properties are views of `genes`. A test that no root leads to is unused.
    """

    @property
    def attributes(self) -> np.ndarray:
        """Each test's question, as a position in `toolbox.questions`."""
        return self.genes[0::4]

    @property
    def is_root(self) -> np.ndarray:
        """1 for each test that every row passes, else 0."""
        return self.genes[1::4]

    @property
    def steps(self) -> np.ndarray:
        """How many tests further on each branch leads, as (tests, 2); 0, or past the end, for nowhere."""
        return self.genes.reshape(-1, 4)[:, 2:]


def compact_layout(max_tests: int, n_questions: int) -> Layout:
    return Layout(np.tile([n_questions, 2, max_tests, max_tests], max_tests), None)


@dataclass(eq=False)
class GuidedMutation(Variation):
    """Drop or add a few tests, guided by the residuals, and anneal."""

    search: Search
    workers: Workers

    def vary(self, genes: np.ndarray) -> None:
        rngs, donors = [generator(self.stream) for _ in genes], self._donors(genes)

        def breed(part: slice) -> None:
            row = part.start
            genes[row] = self.search.child(genes[row], rngs[row], donors[row])

        self.workers.run(breed, len(genes), 1)

    def _donors(self, genes: np.ndarray) -> list[np.ndarray | None]:
        return [None] * len(genes)


class SubgraphCrossover(GuidedMutation):
    """Give each parent a subgraph of the other, prune it back to size, and anneal."""

    def _donors(self, genes: np.ndarray) -> list[np.ndarray | None]:
        return [genes[row ^ 1].copy() for row in range(len(genes))]


@dataclass(eq=False)
class PricedLoss(Evaluation):
    """The mean log loss and smoothed error with the best votes, plus a price for each test."""

    layout: Layout
    search: Search
    workers: Workers

    def values(self, genes: np.ndarray) -> np.ndarray:
        costs = np.empty((len(genes), 1))
        self.workers.run(lambda part: costs[part].fill(self.search.cost(genes[part.start])), len(genes), 1)
        return costs
