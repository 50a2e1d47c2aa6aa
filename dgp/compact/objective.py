"""What a scorecard is judged by: its loss, and the price of reading it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import pairwise, starmap
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.coding import Coding
from dgp.compact.kernels import MAX_BANDS, MISSING, N_CODES
from dgp.compact.structure import Path, Split, Structure, asked_rows, assemble
from dgp.data.losses import Loss, Terms
from dgp.data.settings import require_number
from dgp.scorecard.fitting import START_RIDGE
from dgp.scorecard.newton import Block, Solution, solve

RIDGE = 0.05  # on each step between two bands
MAX_VOTED = MAX_BANDS - 1  # classes that one test counts for, so that each band can have its own winner
_TOLERANCE = 0.1  # nats
_ENOUGH_MISSING = 10  # rows, for a band of their own
_CACHED_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Prices:
    """What a reader pays for each part of a scorecard, in units of the evidence that a test needs.

    A part is kept if it lowers the loss by more than its price. `math.inf` rules it out.

    Parameters
    ----------
    test : a test.
    number : each band of a test after its first; with many classes, for each class that it counts for.
    condition : each condition that a test hangs under.
    turn : points that rise and then fall along a column, or a column that is asked again of the same rows.
    """

    test: float = 1.0
    number: float = 1.0
    condition: float = 1.0
    turn: float = 2.0

    def __post_init__(self) -> None:
        require_number(0, np.inf, **{f"prices.{name}": price for name, price in vars(self).items()})

    def in_nats(self, unit: float) -> Prices:
        """Each times this `unit`. Infinity becomes finite, so that none of it costs nothing."""
        return Prices(*(min(unit * price, 1e12) for price in vars(self).values()))


# A coefficient's key is a start's score; or a test's path and column, a cut, and its total.
Steps = Mapping[Any, float]


class Fit(NamedTuple):
    """A structure with its best steps, and its cost in nats."""

    structure: Structure
    steps: dict[Any, float]  # in the order of the solution's coefficients
    solution: Solution
    cost: float


@dataclass(eq=False)
class Objective:
    """The loss of coded rows, the prices and the constraints. Synthetic rows follow the real ones."""

    codings: Sequence[Coding]
    codes: np.ndarray  # (columns, rows)
    response: np.ndarray
    weights: np.ndarray  # such that the loss is in nats
    copies: np.ndarray  # of the real rows
    loss: Loss
    prices: Prices  # in nats
    optimism: float  # the share of a coding's own that reaches the response
    directions: Sequence[int]  # for each column; 0 where it is free
    required: frozenset[int]
    max_tests: int
    max_depth: int
    scatter: np.ndarray | None = None  # of a number: each real row's squared residual, and that expected

    def __post_init__(self) -> None:
        remembered = lru_cache(max(_CACHED_BYTES // (4 * len(self.weights)), 1))
        self.feature, self.asked = remembered(self._feature), remembered(self._asked)
        self.rows_below = lru_cache(2**12)(self._rows_below)
        self.n_codes = np.array([coding.n_codes for coding in self.codings])
        self.prices_on = lru_cache(2**10)(self._prices_on)
        self.optimism_of = lru_cache(2**12)(self._optimism_of)
        self.max_voted = min(MAX_VOTED, max(self.loss.n_totals - 1, 1))
        self.may_ask_again = self.loss.n_totals >= MAX_BANDS  # a column, under its own bands
        self._ones = np.ones(len(self.weights), np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Objective, tuple(getattr(self, part.name) for part in fields(self))

    @cached_property
    def cells(self) -> np.ndarray:
        """Where each row adds to the histograms of all columns, as (rows, columns)."""
        return np.ascontiguousarray(self.codes.T + N_CODES * np.arange(len(self.codes), dtype=np.uint16))

    @cached_property
    def central_cuts(self) -> list[list[int]]:
        """For each column, the cuts nearest to a third, a half and two thirds of the weight."""
        found = []
        for codes, n_codes in zip(self.codes, self.n_codes.tolist(), strict=True):
            below = np.bincount(codes, self.weights, N_CODES)[: max(n_codes, 2)].cumsum()
            misses = np.abs(below[:-1, None] - below[-1] * np.array([1 / 3, 1 / 2, 2 / 3]))
            found.append((misses.argmin(axis=0) + 1).tolist())
        return found

    @cached_property
    def halves(self) -> np.ndarray:
        """Whether a row is in each column's upper half, less the share that is, as (columns, rows)."""
        is_upper = (self.codes >= np.array(self.central_cuts)[:, 1:2]).astype(np.float32)
        return is_upper - (is_upper @ self.weights / self.weights.sum())[:, None]

    @cached_property
    def usual_optimism(self) -> np.ndarray:
        """For each column, what a cut in the middle gains by chance."""
        middles = [(size // 2,) * (size > 1) for size in self.n_codes.tolist()]
        return np.array([self.optimism_of(column, cuts) for column, cuts in enumerate(middles)])

    def _asked(self, path: Path) -> np.ndarray:
        return asked_rows(path, self.codes)

    def _prices_on(self, path: Path, column: int = 0, cuts: tuple[int, ...] = ()) -> Prices:
        """Where a number scatters more than elsewhere, chance gains more, and so a test costs more."""
        if self.scatter is None:
            return self.prices
        features = [self.feature(path, column, cut) for cut in cuts] or [self.asked(path)]
        on_real_rows = np.square(features, dtype=np.float32)[:, : self.scatter.shape[1]]
        squares, curvatures = self.scatter @ on_real_rows.T
        return self.prices.in_nats(max(float(np.mean(squares / (curvatures + 1e-30))), 1))

    def _optimism_of(self, column: int, cuts: tuple[int, ...]) -> float:
        return self.optimism * self.codings[column].optimism(cuts)

    def _rows_below(self, path: Path, column: int) -> list[float]:
        """For each code and the one after the last, the real rows on a path that have a lower one."""
        real = slice(len(self.copies))
        by_code = np.bincount(self.codes[column, real], self.copies * self.asked(path)[real], N_CODES)
        return [0, *by_code.cumsum().tolist()]

    def has_missing_band(self, path: Path, column: int) -> bool:
        present, all_rows = self.rows_below(path, column)[MISSING:]
        return present > 0 and all_rows - present >= _ENOUGH_MISSING

    def idle_cuts(self, split: Split) -> list[bool]:
        """Whether each cut borders a band without real rows, which only synthetic ones could have made."""
        below = self.rows_below(*split.place)
        is_empty = [below[low] == below[high] for low, high in pairwise([0, *split.cuts, MISSING])]
        return list(map(any, pairwise(is_empty)))

    def share_above(self, path: Path, column: int, cut: int) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows that a step is for, those of them that lie above it, and their share."""
        codes, asked = self.codes[column], self.asked(path)
        among = (asked if cut == MISSING else asked & (codes != MISSING)).astype(np.float32)
        above = (codes >= cut) * among
        return among, above, float(above @ self.weights / max(among @ self.weights, 1e-9))

    def _feature(self, path: Path, column: int, cut: int) -> np.ndarray:
        """A step, less its mean. So missing values are at that mean, unless they have a step of their own."""
        among, above, share = self.share_above(path, column, cut)
        return above - share * among

    def band_starts(self, split: Split) -> tuple[int, ...]:
        """A test's cuts, with that of the band for missing values if it has one."""
        return (*split.cuts, MISSING) if self.has_missing_band(split.path, split.column) else split.cuts

    def keys(self, split: Split) -> list[list[Any]]:
        """Of a test's coefficients, by band and by total."""
        path, column, _, voted = split
        return [[(path, column, cut, total) for total in voted] for cut in self.band_starts(split)]

    def heights(self, split: Split, steps: Steps) -> list[list[float]]:
        """A test's steps, by band and by total."""
        return [[steps[key] for key in keys] for keys in self.keys(split)]

    def fit(self, structure: Structure, near: Steps | None = None, larger: Fit | None = None) -> Fit:
        """Fit a structure's steps, starting from those that are `near`. A `larger` fit lends its Hessian."""
        keys = [key for split in structure for by_total in self.keys(split) for key in by_total]
        numbers = dict[Any, int]()  # one feature serves all the totals that a step counts for
        places = [numbers.setdefault(key[:-1], len(numbers)) for key in keys]
        voted = [key[-1] for key in keys]
        features = np.array([self._ones, *starmap(self.feature, numbers)], np.float32)
        starts = self.loss.starts(np.array(voted, int))
        terms, keys = Terms.of(starts, voted, places), [*starts.tolist(), *keys]
        ridges, hessian = np.repeat([START_RIDGE, RIDGE], [len(starts), len(voted)]), None
        if larger is not None:
            places = list(map({key: place for place, key in enumerate(larger.steps)}.__getitem__, keys))
            hessian = larger.solution.hessian[places][:, places]
        block = Block(features, self.response, self.weights)
        first = np.array([(near or {}).get(key, 0.0) for key in keys])
        solution = solve(self.loss, [block], terms, ridges, first, _TOLERANCE, hessian)
        steps = dict(zip(keys, solution.coefficients.tolist(), strict=True))
        reading = 0.0
        for place, split in enumerate(structure):
            n_turns = self.n_turns(split, self.heights(split, steps))
            reading += self.price(split, n_turns + split.n_repeats(structure[:place]))
        return Fit(structure, steps, solution, solution.loss + reading)

    def price(self, split: Split, n_turns: int) -> float:
        """What a reader pays for a test, and what its sorted categories gain by chance."""
        prices, n_numbers = self.prices_on(*split[:3]), len(self.band_starts(split)) * len(split.voted)
        reading = prices.test + prices.number * n_numbers + prices.condition * len(split.path)
        return reading + prices.turn * n_turns + self.optimism_of(split.column, split.cuts)

    def n_turns(self, split: Split, heights: Sequence[Sequence[float]]) -> int:
        """How often the points change direction along the column."""
        if not self.codings[split.column].is_ordered:
            return 0
        neighbours = pairwise(heights[: len(split.cuts)])
        return sum(sum(map(mul, one, other, strict=True)) < 0 for one, other in neighbours)

    def lacking(self, structure: Iterable[Split]) -> frozenset[int]:
        """The required columns that no test reads."""
        return self.required.difference(split.column for split in structure)

    def rank(self, fit: Fit) -> tuple[int, float]:
        """Less is better. Meeting the constraints comes before any cost."""
        return len(self.lacking(fit.structure)), fit.cost

    def allowed(self, splits: Iterable[Split]) -> Structure:
        return assemble(filter(self.allows, splits))

    def allows(self, split: Split) -> bool:
        """A column with a direction leads to no test, whose points could turn that direction round."""
        asked = [stretch.column for stretch in split.path]
        if split.column in asked and not self.may_ask_again:
            return False
        is_free = not any(self.directions[column] for column in asked)
        is_whole = split.voted and 0 < len(self.band_starts(split)) < MAX_BANDS
        is_whole = is_whole and all(
            stretch[1:] not in ((0, MISSING), (0, N_CODES))
            or self.has_missing_band(split.path[:at], stretch.column)
            for at, stretch in enumerate(split.path)
        )
        return bool(is_free and is_whole and len(asked) < self.max_depth)
