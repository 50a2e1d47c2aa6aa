"""Dropping the cuts, classes and tests that do not pay or break a constraint, by Wald's test on one fit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.kernels import MAX_BANDS, wald
from dgp.compact.objective import MAX_VOTED, Fit, Objective
from dgp.compact.structure import Split, children

_WIDEST = MAX_BANDS * MAX_VOTED  # coefficients of one test


class _Option(NamedTuple):
    """A way to make a test simpler. With no cuts and no classes left, the test is gone."""

    split: Split
    cuts: tuple[int, ...]
    voted: tuple[int, ...]
    places: list[int]  # of the coefficients that go
    saving: float


def pruned(objective: Objective, fit: Fit, max_tests: int | None = None, is_thrifty: bool = True) -> Fit:
    """The fit within its constraints and `max_tests`; if `is_thrifty`, also without what does not pay."""
    max_tests = objective.max_tests if max_tests is None else max_tests
    pruning = _Pruning(objective, fit, is_thrifty)
    while pruning.drop_one(max_tests):
        pass
    if (structure := tuple(pruning.splits.values())) == fit.structure:
        return fit
    fit = objective.fit(structure, dict(zip(fit.steps, pruning.coefficients.tolist(), strict=True)), fit)
    # A refit moves steps.
    return pruned(objective, fit, max_tests, is_thrifty=False) if any(objective.directions) else fit


class _Pruning:
    """The quadratic model of a fit, which follows each drop exactly."""

    def __init__(self, objective: Objective, fit: Fit, is_thrifty: bool) -> None:
        self.objective, self.is_thrifty = objective, is_thrifty
        self.places = {key: place for place, key in enumerate(fit.steps)}
        self.splits = {split.place: split for split in fit.structure}
        self.coefficients = fit.solution.coefficients.copy()
        self.covariance = np.linalg.inv(fit.solution.hessian)
        self._room = np.empty((_WIDEST + 1, _WIDEST))
        self._known: dict[Any, tuple[list[_Option], np.ndarray]] = {}

    def drop_one(self, max_tests: int) -> bool:
        """Take the best option, if any is worth it or must be taken."""
        for place in self.splits.keys() - self._known.keys():
            options = list(self._options(self.splits[place]))
            groups = [option.places + [-1] * (_WIDEST - len(option.places)) for option in options]
            self._known[place] = options, np.array(groups, np.int64).reshape(-1, _WIDEST)
        known = [self._known[place] for place in self.splits]
        if not (options := [option for choices, _ in known for option in choices]):
            return False
        losses, members = np.empty(len(options)), np.concatenate([group for _, group in known])
        wald(self.objective.loss.stretched(self.coefficients), self.covariance, members, self._room, losses)
        losses -= np.array([option.saving for option in options])
        if losses.min() >= (0 if self.is_thrifty else -np.inf) and losses.min() > -np.inf:
            if len(self.splits) <= max_tests:
                return False
            losses[[bool(option.voted) for option in options]] = np.inf
        if losses.min() == np.inf:
            return False
        self._take(options[losses.argmin()])
        return True

    def _take(self, option: _Option) -> None:
        split, gone = option.split, self.covariance[option.places]
        shared = np.linalg.solve(gone[:, option.places], gone)
        self.coefficients -= self.coefficients[option.places] @ shared
        self.covariance -= gone.T @ shared
        if option.voted:
            self.splits[split.place] = split._replace(cuts=option.cuts, voted=option.voted)
        else:
            del self.splits[split.place]
        for place in [other for other in self._known if other == split.parent or other[1] == split.column]:
            del self._known[place]

    def _options(self, split: Split) -> Iterator[_Option]:
        objective = self.objective
        prices = self.objective.prices_on(*split[:3])
        _, column, cuts, voted = split
        places = [[self.places[key] for key in keys] for keys in objective.keys(split)]
        heights = self.coefficients[np.array(places)].tolist()[: len(cuts)]
        n_turns, under = objective.n_turns(split, heights), children(self.splits.values(), split)
        needed = {cut for child in under for cut in child.path[-1].cuts}
        against = [height[0] * objective.directions[column] < 0 for height in heights]
        idle = objective.idle_cuts(split)
        for at, cut in enumerate(cuts if len(places) > 1 else ()):
            if cut not in needed:
                others = heights[:at] + heights[at + 1 :]
                straightened = n_turns and n_turns - objective.n_turns(split, others)
                fewer = cuts[:at] + cuts[at + 1 :]
                luck = objective.optimism_of(column, cuts) - objective.optimism_of(column, fewer)
                saving = prices.number * len(voted) + prices.turn * straightened + luck
                yield _Option(split, fewer, voted, places[at], np.inf if against[at] or idle[at] else saving)
        for at in range(len(voted) * (len(voted) > 1)):
            dropped = [by_total[at] for by_total in places]
            yield _Option(split, cuts, voted[:at] + voted[at + 1 :], dropped, prices.number * len(places))
        is_broken = against == [True] and len(places) == 1
        is_required = column in objective.required and sum(place[1] == column for place in self.splits) == 1
        if is_broken or not (under or is_required):
            saving = objective.price(split, n_turns + split.n_repeats(self.splits.values()))
            must_go = is_broken or (idle == [True] and len(places) == 1)
            dropped = [place for by_total in places for place in by_total]
            yield _Option(split, (), (), dropped, np.inf if must_go else saving)
