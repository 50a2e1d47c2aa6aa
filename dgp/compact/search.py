"""The local search: propose a change, refit, prune, and keep it if the judge likes it."""

from collections.abc import Callable
from operator import le

import numpy as np

from dgp.compact.objective import Fit, Objective
from dgp.compact.proposals import WIDEST, Draft
from dgp.compact.pruning import pruned
from dgp.compact.shifting import with_cuts_shifted
from dgp.compact.structure import Split, assemble

_ADDED = 3  # tests in a round
_PILOT_ROUNDS = 3
_LEAP = 0.1  # of the cost; after conditions that gain so much, the pilot looks for more
_SETBACK = 0.01  # of the cost; a round that loses so much is tried again with the old cuts kept
_MOST_ROUNDS = 128

Judge = Callable[[Fit], tuple[float, ...]]  # the unmet constraints, and then objectives; less is better


def grown(
    objective: Objective, fit: Fit, rng: np.random.Generator, n_tests: int, may_nest: bool = True
) -> Fit:
    """One round: new bands for every test, up to so many new tests, and then what does not pay is dropped."""
    # Residuals say nothing of classes that are already parted, so new bands may lose the cuts that part them.
    for keeps_cuts in (False, True):
        draft = Draft(objective, fit, rng)
        for place in rng.permutation(len(fit.structure)):
            draft.reband(fit.structure[place], keeps_cuts)
        draft.add_tests(n_tests, may_nest)
        trial = fit if draft.structure == fit.structure else objective.fit(draft.structure, draft.steps)
        if (trial := pruned(objective, trial)).cost <= (1 + _SETBACK) * fit.cost:
            break
    return trial


def pilot(objective: Objective, rng: np.random.Generator, start: Fit | None = None) -> Fit:
    """A quick first fit. It starts flat, since early conditions would hide what simply adds up."""
    fit = start or objective.fit(())
    for _ in range(1 if start else _PILOT_ROUNDS):
        former, fit = fit, _better(objective, fit, grown(objective, fit, rng, 2 * _ADDED, may_nest=False))
        if fit is former:
            break
    for _ in range(_PILOT_ROUNDS):
        former, fit = fit, _better(objective, fit, grown(objective, fit, rng, _ADDED))
        fit = _with_conditions_placed(objective, fit)
        if fit.cost > (1 - _LEAP) * former.cost:
            break
    return fit


def improved(objective: Objective, fit: Fit, rng: np.random.Generator, check_time: Callable[[], None]) -> Fit:
    """The fit after as many rounds as gain a test's price, once for each total that a test counts for."""
    for _ in range(_MOST_ROUNDS):
        check_time()
        former, fit = fit, _better(objective, fit, grown(objective, fit, rng, _ADDED))
        n_lacking, cost = objective.rank(fit)
        if objective.rank(former) <= (n_lacking, cost + objective.prices.test * objective.max_voted):
            break
    return _with_conditions_placed(objective, fit)


def improved_for(judge: Judge, objective: Objective, fit: Fit, rng: np.random.Generator) -> Fit:
    """The same for a fitness that the search knows nothing of: small steps, each of which that judges."""
    moves: list[Callable[[Fit], Fit]] = [
        lambda fit: grown(objective, fit, rng, 0),
        lambda fit: grown(objective, fit, rng, 1),
        lambda fit: pruned(objective, fit, len(fit.structure) - 1, is_thrifty=False),
    ]
    verdict, n_failures = judge(fit), 0
    for number in range(_MOST_ROUNDS):
        trial = moves[number % len(moves)](fit)
        if trial.structure != fit.structure and _dominates(rating := judge(trial), verdict):
            fit, verdict, n_failures = trial, rating, 0
        elif (n_failures := n_failures + 1) == len(moves):
            break
    return fit


def _dominates(rating: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Trading one objective for another would draw a whole front to one of its ends."""
    return rating[0] < other[0] or (rating != other and all(map(le, rating, other, strict=True)))


def _better(objective: Objective, fit: Fit, trial: Fit) -> Fit:
    return min(fit, trial, key=objective.rank)


def _with_conditions_placed(objective: Objective, fit: Fit) -> Fit:
    """New bands leave alone the cuts that tests hang under, so those are moved here."""
    parents = {split.parent for split in fit.structure}
    movable = (split for split in fit.structure if split.cuts and objective.n_codes[split.column] > 2)
    places = [fit.structure.index(split) for split in movable if split.place in parents]
    if not places:
        return fit
    fit = _better(objective, fit, with_cuts_shifted(objective, fit, places))
    lifted = assemble(_lifted(objective, split) for split in fit.structure)
    if lifted == fit.structure:
        return fit
    return _better(objective, fit, pruned(objective, objective.fit(objective.allowed(lifted), fit.steps)))


def _lifted(objective: Objective, split: Split) -> Split:
    """Without its last condition, if that has come to hold for nearly all rows."""
    asked, above = (objective.weights @ objective.asked(path) for path in (split.path, split.path[:-1]))
    return split._replace(path=split.path[:-1]) if asked > WIDEST * above else split
