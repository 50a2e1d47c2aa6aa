"""Local search: the objective proposes changes, and a judge decides which of them stay."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from dgp.compact.loss import add_gains, drop_losses
from dgp.compact.objective import FORBIDDEN, LACK, Fit, Objective
from dgp.compact.proposals import proposals, with_proposal
from dgp.compact.structure import Clause, Structure, parents, replaced, without

Judge = Callable[[Fit], Any]  # less is better

_TRIES = 3  # proposals that are fitted after each scan


def own_cost(fit: Fit) -> float:
    return fit.cost


class LocalSearch:
    """A descent from one structure. `fit` is the best so far."""

    def __init__(
        self,
        objective: Objective,
        start: Structure,
        max_tests: int,
        rng: np.random.Generator,
        judge: Judge = own_cost,
    ) -> None:
        self.objective, self.max_tests, self.rng, self.judge = objective, max_tests, rng, judge
        self.fit = pruned(objective, objective.fit(start), max_tests)
        self.verdict = judge(self.fit)

    def run(self) -> Fit:
        """Change the structure until no change helps."""
        self._drop_lines()
        for _ in range(2 * self.max_tests + 4):
            if not self._add_lines():
                break
            self._drop_lines()
        self._move_a_threshold()
        for _ in range(3 * (self.objective.loss.n_classes > 2)):
            if not self._change_classes():
                break
        return self.fit

    def _offer(self, structure: Structure, spared: Clause | None = None) -> bool:
        """Take a structure, pruned to size, if the judge prefers it."""
        fit = self.objective.fit(structure, self.fit)
        if len(structure) > self.max_tests:
            fit = pruned(self.objective, fit, self.max_tests, spared)
        if fit.structure == self.fit.structure or len(fit.structure) > self.max_tests or fit.cost > FORBIDDEN:
            return False
        if is_better := (verdict := self.judge(fit)) < self.verdict:
            self.fit, self.verdict = fit, verdict
        return is_better

    def _add_lines(self) -> bool:
        """Try the most promising new lines. Later ones must promise nearly as much as the first."""
        before, wanted = self.fit, -np.inf
        found = proposals(self.objective, self.fit, self.rng)
        for proposal in islice((own for own in found if self.objective.is_supported(own.clause)), _TRIES):
            if proposal.worth < wanted:
                break
            known = self.fit.structure
            if self._offer(with_proposal(self.objective, known, proposal), proposal.clause):
                wanted = max(wanted, 0.6 * proposal.worth)
                for parent in parents(self.fit.structure).difference(parents(known)):
                    self._move_threshold(parent)
            wanted = max(wanted, 0)
        return self.fit is not before

    def _drop_lines(self) -> None:
        while self.fit.structure and self._offer(
            without(self.fit.structure, weakest(self.objective, self.fit)[0])
        ):
            pass

    def _move_a_threshold(self) -> None:
        """A scan cannot see what a line's threshold does to the lines under it."""
        if named := sorted(parents(self.fit.structure)):
            self._move_threshold(named[self.rng.integers(len(named))])

    def _move_threshold(self, own: Clause) -> None:
        """A pattern search: go on while it helps, then turn back with a shorter stride."""
        for stride in (4, -4, 1, -1):
            while own in self.fit.structure:
                question = self.objective.candidates.shifted(own.question, stride)
                if question is None or not self._offer(
                    replaced(self.fit.structure, own, moved := own._replace(question=question))
                ):
                    break
                own = moved

    def _change_classes(self) -> bool:
        """Give a line a promising vote, in place of its weakest if need be, or take a weak one away."""
        structure, price = self.fit.structure, self.objective.prices.number
        if not structure:
            return False
        losses, gains = drop_losses(self.fit.votes)[1:], add_gains(self.fit.votes)[1:]
        named, changes = parents(structure), []
        for (own, voted), lost, gained in zip(structure.items(), losses, gains, strict=True):
            gained[list(voted)] = -np.inf
            new, kept = int(gained.argmax()), sorted(voted, key=lost.__getitem__)
            if len(voted) < self.objective.max_votes:
                changes.append((gained[new] - price, own, (*kept, new)))
            elif voted:
                changes.append((gained[new] - lost[kept[0]] / 2, own, (*kept[1:], new)))
            if len(voted) > (own not in named):
                changes.append((price - lost[kept[0]], own, tuple(kept[1:])))
        before = self.fit
        for worth, own, voted in sorted(changes, reverse=True)[:_TRIES]:
            if worth > 0 and self.fit.structure[own] == structure[own]:
                self._offer(self.fit.structure | {own: tuple(sorted(voted))})
        return self.fit is not before


def weakest(objective: Objective, fit: Fit) -> list[Clause]:
    """The lines that no other names, from the one that is least worth its price."""
    losses, named = drop_losses(fit.votes)[1:].sum(axis=1).tolist(), parents(fit.structure)
    worths = [
        (loss - objective.line_price(*line) + _lack_without(objective, fit.structure, line[0]), line[0])
        for loss, line in zip(losses, fit.structure.items(), strict=True)
        if line[0] not in named
    ]
    return [own for _, own in sorted(worths)]


def _lack_without(objective: Objective, structure: Structure, own: Clause) -> float:
    return LACK * len(objective.lacking(without(structure, own))) if objective.required else 0.0


def pruned(objective: Objective, fit: Fit, max_tests: int, spared: Clause | None = None) -> Fit:
    """Backward elimination, down to this size."""
    while len(fit.structure) > max_tests:
        first, *others = weakest(objective, fit)
        fit = objective.fit(without(fit.structure, others[0] if first == spared and others else first), fit)
    return fit
