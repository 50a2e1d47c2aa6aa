"""The questions that a line may ask: thresholds, sets of categories, and ladders of either."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.coding import heterogeneity
from dgp.compact.kernels.scan import QuestionTable
from dgp.compact.thresholds import Thresholds
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.training import Training
from dgp.graph.policy import Steering

MAX_STEPS = 10
_ALL_SUBSETS = 5  # a column with up to this many categories gets every subset
_MANY_CATEGORIES = 12  # a column with more must show by itself that they differ
_SIGNIFICANT = 3.0  # standard deviations
_MOST_SETS, _MOST_ORDERS, _LADDER_RUNGS = 32, 8, 6
_SAME_CUT = 1e-4  # of a ladder's length; "below 20" and "from 20" are one place
_PRIOR_ROWS = 10.0

_CANDIDATE = np.dtype(
    [
        ("rung", np.uint32),  # these four are explained in `QuestionTable`
        ("inverted", bool),
        ("n_steps", np.uint8),
        ("missing_steps", np.uint8),
        ("offered", bool),  # a ladder's first step is not: it is a yes/no question
        ("cut", float),
        ("digits", np.float32),
        ("n_listed", np.uint16),  # categories that the line names
        ("optimism", np.float32),  # nats that a set gains just from being chosen by the labels
        ("direction", np.int8),  # 1 if it counts high values, -1 if low ones, 0 if they have no order
        ("share", np.float32),  # of the rows, in its widest rung
        ("excess", np.float32),  # the sign of the last class's surplus there
    ]
)


class _Offer(NamedTuple):
    """One column's chains and candidates. Yes/no questions come first, each beside its opposite."""

    chains: list[np.ndarray]
    yes_no: np.ndarray
    ladders: list[np.ndarray]


class Summary(NamedTuple):
    """All that the candidates are made from: totals for each code of each column, and never a row."""

    columns: tuple[Column, ...]
    classes: np.ndarray
    code_values: tuple[np.ndarray, ...]
    code_weights: list[np.ndarray]
    class_counts: list[np.ndarray]  # as the search weighs the rows
    thresholds: dict[str, Thresholds]
    steering: Steering


def summarise(
    training: Training, thresholds: dict[str, Thresholds], steering: Steering, weights: np.ndarray
) -> Summary:
    counts = [training.class_counts(place, weights) for place in range(len(training.columns))]
    if training.amounts is not None:  # as shares of two classes that vary as much as even ones would
        centred = training.amounts - np.average(training.amounts, weights=weights)
        high = 0.5 + centred / (2 * np.average(centred**2, weights=weights) ** 0.5 or 1)
        counts = [
            np.column_stack(
                [np.bincount(codes, weights * share, len(own)) for share in (1 - high, high)]
            ).round(6)
            for codes, own in zip(training.codes, counts, strict=True)
        ]
    return Summary(
        training.columns,
        training.classes,
        training.code_values,
        training.code_weights,
        counts,
        thresholds,
        steering,
    )


class Candidates(Sequence[Question]):
    """All columns' candidates, as arrays. A `Question` is made when it is asked for."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        offers = [_offer(summary, place) for place in range(len(summary.columns))]
        parts = [np.concatenate([offer.yes_no, *offer.ladders]) for offer in offers]
        chains = [chain for offer in offers for chain in offer.chains]
        self.facts = np.concatenate(parts)
        self.column = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        firsts = np.cumsum([0, *map(len, parts)])
        self.table = QuestionTable(
            np.cumsum([0, *(sum(map(len, offer.chains)) for offer in offers)]),
            firsts,
            firsts[:-1] + [len(offer.yes_no) for offer in offers],
            np.array([len(values) for values in summary.code_values]),
            np.concatenate(chains).astype(np.uint16),
            np.concatenate([np.arange(len(chain)) == 0 for chain in chains]),
            *(self.facts[name].copy() for name in ("rung", "inverted", "n_steps", "missing_steps")),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Candidates, (self.summary,)  # individuals refer to the candidates, whose arrays are large

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        return self.question(range(len(self))[number])[0]

    def is_yes_no(self, number: int) -> bool:
        return bool(number < self.table.first_ladder[self.column[number]])

    def opposite(self, number: int) -> int:
        """The question that says yes wherever this one says no. Each column starts at an even place."""
        return number ^ 1

    def gist(self, number: int) -> tuple[int, int, int]:
        """What two candidates share if they differ only in the way round, or in what missing values do."""
        return self.column[number], self.table.rung[number], self.table.n_steps[number]

    def overlap(self, ladder: int, others: Any) -> Any:
        """Whether other candidates of a ladder's column climb over some of the same values as it does."""
        lows, highs = self._spans
        low, high = lows[ladder], highs[ladder]
        margin, other_lows, other_highs = _SAME_CUT * (high - low), lows[others], highs[others]
        return (
            (low < high)
            & (other_lows < other_highs)
            & (other_lows < high - margin)
            & (other_highs > low + margin)
        )

    @cached_property
    def _spans(self) -> np.ndarray:
        """Each candidate's lowest and highest cut."""
        cuts = self.facts["cut"]
        return np.sort([cuts, cuts[np.arange(len(cuts)) + 1 - self.table.n_steps.clip(1)]], axis=0)

    def shifted(self, number: int, places: int) -> int | None:
        """The same question at a threshold so many places further on, if there is one."""
        column, own = self.column[number], self.facts[number]
        other = number + places * (4 if _has_gaps(self.summary, column) else 2)
        if not (
            own["direction"] and self.table.first_candidate[column] <= other < self.table.first_ladder[column]
        ):
            return None
        return other if self.facts[other]["direction"] else None

    def steps_by_code(self, number: int) -> np.ndarray:
        """How many steps each code of the candidate's column counts."""
        table, column = self.table, self.column[number]
        steps = np.zeros(table.n_codes[column], np.uint8)
        first = table.first_entry[column]
        for rung in table.rung[number + 1 - int(table.n_steps[number]) : number + 1].tolist():
            start = first + rung - table.chain_starts[first : first + rung + 1][::-1].argmax()
            steps[table.chain_codes[start : first + rung + 1]] += 1
        steps = table.n_steps[number] - steps if table.inverted[number] else steps
        steps[-1] = table.missing_steps[number]
        return steps

    def question(self, number: int) -> tuple[Question, tuple[int, ...]]:
        """A candidate as a question, and the steps of each branch. The last branch is for missing values."""
        place, by_code = int(self.column[number]), self.steps_by_code(number)
        weights, n_steps = self.summary.code_weights[place], int(self.table.n_steps[number])
        if not _has_gaps(self.summary, place):  # a missing value then counts as the median row does
            below = np.bincount(by_code, weights).cumsum()
            by_code[-1] = np.searchsorted(below, below[-1] / 2)
        if by_code[:-1].min(initial=n_steps) == by_code[:-1].max(initial=0):
            return Question(place, missing=1), (int(by_code[0]), int(by_code[-1]))
        if self.summary.columns[place].kind != "category":
            cuts = sorted(self.facts["cut"][number + 1 - n_steps : number + 1].tolist())
            steps = range(n_steps + 1) if self.table.inverted[number] else range(n_steps, -1, -1)
            return Question(place, tuple(cuts), missing=n_steps + 1), (*steps, int(by_code[-1]))
        column = self.summary.columns[place]
        by_category = np.full(len(column.categories), by_code[-2])  # the last code holds the rarest ones
        by_category[self.summary.code_values[place][:-1].astype(int)] = by_code[:-1]
        listed = list(range(1, n_steps + 1))
        if n_steps == 1 and not column.ordered and not _lists_yes(by_code[:-1] > 0, weights[:-1]):
            listed = [0]
        groups = tuple(tuple(np.flatnonzero(by_category == steps).tolist()) for steps in listed)
        return Question(place, groups=groups, missing=len(groups) + 1), (
            *listed,
            int(listed == [0]),
            int(by_code[-1]),
        )


def _lists_yes(yes: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a line names its yeses, rather than saying "is not". New values join the unnamed side."""
    n_yes, n_no = np.count_nonzero(yes), np.count_nonzero(~yes)
    if len(yes) > _MANY_CATEGORIES and max(n_yes, n_no) <= 2 * min(n_yes, n_no):
        return bool(weights[yes].sum() <= weights[~yes].sum())
    return bool(n_yes <= n_no + 1)


def _has_gaps(summary: Summary, column: int) -> bool:
    return bool(summary.code_weights[column][-1] > 0)


def _offer(summary: Summary, place: int) -> _Offer:
    column, counts = summary.columns[place], summary.class_counts[place]
    sizes, n_values = counts.sum(axis=1), len(counts) - 1
    if column.kind != "category":
        offer = _thresholds(summary.thresholds[column.name], n_values)
    else:
        offer = (
            _levels(sizes[:-1])
            if column.ordered
            else _subsets(counts[:-1], column.name in summary.steering.require)
        )
    offer.chains.append(np.arange(n_values))
    is_missing = _rungs([sum(map(len, offer.chains)) - 1] * bool(n_values), inverted=True)
    is_missing["missing_steps"], is_missing["offered"] = 1, 0 < sizes[-1] < sizes.sum()

    excess = counts[:, -1] - sizes * counts[:, -1].sum() / sizes.sum()
    rung_sizes, rung_excess = (
        np.concatenate([part[chain].cumsum() for chain in offer.chains]) for part in (sizes, excess)
    )
    trend = excess[:-1] @ (sizes[:-1].cumsum() - sizes[:-1] / 2 - sizes[:-1].sum() / 2)
    trend = dict(summary.steering.monotonic).get(column.name, trend)
    yes_no, ladders = offer.yes_no, np.concatenate([_rungs([]), *offer.ladders])
    if _has_gaps(summary, place):
        yes_no = yes_no.repeat(2)
        yes_no["missing_steps"][1::2] = 1
        ladders = _with_missing_steps(ladders, rung_sizes > sizes[:-1].sum() / 2)
    yes_no = np.concatenate([yes_no, is_missing]).repeat(2)
    opposites = yes_no[1::2]
    opposites["inverted"], opposites["direction"] = ~opposites["inverted"], -opposites["direction"]
    opposites["missing_steps"] = 1 - opposites["missing_steps"]
    ladders = np.concatenate([ladders, np.zeros(len(ladders) % 2, _CANDIDATE)])
    for part in (yes_no, ladders):
        rung, inverted = part["rung"], part["inverted"]
        inside = np.where(inverted, sizes[:-1].sum() - rung_sizes[rung], rung_sizes[rung])
        surplus = np.where(inverted, excess[:-1].sum() - rung_excess[rung], rung_excess[rung])
        part["share"] = (inside + sizes[-1] * (part["missing_steps"] > 0)) / sizes.sum()
        surplus += excess[-1] * (part["missing_steps"] > 0)
        part["excess"] = np.sign(np.where(part["direction"], part["direction"] * trend, surplus).round(6))
    return _Offer(offer.chains, yes_no, [ladders])


def _rungs(rungs: Any, **facts: Any) -> np.ndarray:
    made = np.zeros(len(rungs), _CANDIDATE)
    for name, value in ({"rung": rungs, "n_steps": 1, "offered": True} | facts).items():
        made[name] = value
    return made


def _with_missing_steps(ladders: np.ndarray, holds_median: np.ndarray) -> np.ndarray:
    """Each ladder three times: missing values count no step, as the median does, or all steps."""
    as_median, as_top = ladders.copy(), ladders.copy()
    passed = np.append(0, np.cumsum(holds_median[ladders["rung"]] != ladders["inverted"]))
    as_median["missing_steps"] = passed[1:] - passed[np.arange(1, len(passed)) - ladders["n_steps"]]
    as_top["missing_steps"] = ladders["n_steps"]
    return np.concatenate([as_median, ladders, as_top])


@cache
def _runs(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Every run of a grid's points, as its last point and length. Each extends the one before or is new."""
    runs = [
        (start + more, more + 1)
        for start in range(n_points - 1)
        for more in range(min(MAX_STEPS, n_points - start))
    ]
    lasts, lengths = np.array(runs, int).reshape(-1, 2).T
    return lasts, lengths


def _grid_ladders(rungs: np.ndarray, upward: bool, cuts: np.ndarray) -> np.ndarray:
    lasts, lengths = _runs(len(rungs))
    lasts = len(rungs) - 1 - lasts if upward else lasts
    firsts = lasts + (lengths - 1) * (1 if upward else -1)
    return _rungs(
        rungs[lasts],
        inverted=upward,
        direction=1 if upward else -1,
        n_steps=lengths,
        offered=rungs[lasts] != rungs[firsts],
        cut=cuts[lasts],
    )


def _thresholds(thresholds: Thresholds, n_values: int) -> _Offer:
    rungs = np.flatnonzero(~np.isnan(thresholds.cuts))
    digits = thresholds.digits[rungs]
    if len(rungs):  # digits that all thresholds need, as in a year, cost nothing
        digits = np.maximum(digits - max(1, digits.min()), 0)
    ladders = [
        _grid_ladders(np.searchsorted(thresholds.tops, cuts, "right") - 1, upward, cuts)
        for cuts, upward in thresholds.grids
    ]
    return _Offer(
        [np.arange(n_values)], _rungs(rungs, cut=thresholds.cuts[rungs], digits=digits, direction=-1), ladders
    )


def _levels(sizes: np.ndarray) -> _Offer:
    """Ordered categories are cut like numbers. Between levels that training has, a cut lies halfway."""
    seen = np.flatnonzero(sizes)
    ladders = []
    if len(seen) > 2:
        strides = [stride for stride in (1, 2, 5, 10, 20, 50) if 2 < (seen[-1] + 1 - seen[0]) / stride <= 40]
        for rungs in (np.arange(seen[0] + stride - 1, seen[-1], stride) for stride in strides):
            ladders += [_grid_ladders(rungs, upward, rungs) for upward in (True, False)]
    return _Offer([np.arange(len(sizes))], _rungs((seen[:-1] + seen[1:] - 1) // 2, direction=-1), ladders)


def _subsets(counts: np.ndarray, is_required: bool) -> _Offer:
    """Single categories, and the leading ones in order of each class's share, as for CART's best split."""
    sizes, n_values = counts.sum(axis=1), len(counts)
    priors, n_seen = counts.sum(axis=0) / max(sizes.sum(), 1e-9), int(np.count_nonzero(sizes))
    chains: list[np.ndarray] = []
    yes_no, ladders = [_rungs([])], []

    def add_chain(codes: Any) -> int:
        chains.append(np.asarray(codes))
        return sum(map(len, chains[:-1]))

    def add_set(codes: Any, optimism: float = 0) -> None:
        yes_no.append(
            _rungs(
                [add_chain(codes) + len(codes) - 1],
                n_listed=min(len(codes), n_values - len(codes)),
                optimism=optimism,
            )
        )

    if n_values <= _ALL_SUBSETS:
        for size in range(1, n_values):
            for codes in combinations(range(n_values - 1), size):
                add_set(codes)
    else:
        surprise = (
            counts * np.log(np.maximum(counts, 1e-9) / np.maximum(np.outer(sizes, priors), 1e-9))
        ).sum(axis=1)
        least = -1 if n_seen <= _MANY_CATEGORIES else math.log(n_seen) + len(priors)
        for code in np.argsort(-surprise.round(6), kind="stable")[:_MOST_SETS]:
            if surprise[code] > least:
                add_set([code], math.log(max(n_seen / _MANY_CATEGORIES, 1)))
    is_doubtful = n_seen > _MANY_CATEGORIES and not is_required
    if n_values < 3 or (is_doubtful and heterogeneity(counts, priors) < _SIGNIFICANT):
        return _Offer(chains, np.concatenate(yes_no), [])

    optimism = max(n_seen - _ALL_SUBSETS, 0) / 2
    for order in _orders(counts, priors):
        first, lengths = add_chain(order), _lengths(counts[order], _MOST_SETS)
        if n_values > _ALL_SUBSETS:
            yes_no.append(
                _rungs(
                    first + lengths - 1, n_listed=np.minimum(lengths, n_values - lengths), optimism=optimism
                )
            )
        lengths = _lengths(counts[order], _LADDER_RUNGS)
        runs = [run for size in (2, 3) for run in combinations(lengths.tolist(), size)]
        steps = np.array([step + 1 for run in runs for step in range(len(run))], int)
        is_last = np.append(steps[1:] == 1, True)[: len(steps)]
        for inverted in (False, True):
            own = np.array([length for run in runs for length in (run[::-1] if inverted else run)], int)
            listed = n_values - own if inverted else own
            ladders.append(
                _rungs(
                    first + own - 1,
                    inverted=inverted,
                    n_steps=steps,
                    offered=is_last,
                    n_listed=listed,
                    optimism=optimism,
                )
            )
    return _Offer(chains, np.concatenate(yes_no), ladders)


def _orders(counts: np.ndarray, priors: np.ndarray) -> Iterator[np.ndarray]:
    """The categories by each common class's share of them. Three categories get all their orders."""
    if len(counts) == 3:
        yield from np.array([[0, 1, 2], [0, 2, 1], [1, 0, 2]])
        return
    shares = (counts + _PRIOR_ROWS * priors) / (counts.sum(axis=1) + _PRIOR_ROWS)[:, None]
    labels = np.argsort(-priors, kind="stable")[: 1 if len(priors) == 2 else _MOST_ORDERS]
    yield from np.unique(np.argsort(shares[:, labels].round(9), axis=0, kind="stable").T, axis=0)


def _lengths(counts: np.ndarray, most: int) -> np.ndarray:
    """About so many lengths of a chain's leading part: evenly spread over its rows, and the best split."""
    if len(counts) <= most + 1:
        return np.arange(1, len(counts))
    below, whole = counts.cumsum(axis=0)[:-1], counts.sum(axis=0)
    shares = below.sum(axis=1) / whole.sum()
    separation = ((below - np.outer(shares, whole)) ** 2).sum(axis=1) / (shares * (1 - shares) + 1e-9)
    even = np.searchsorted(shares, np.arange(1, most) / most).clip(max=len(shares) - 1)
    return 1 + np.union1d(even, [separation.argmax()])
