"""The frozen scorecard: a start, and tests that each give the points of one band."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Literal, Self

import numpy as np

from dgp.data.columns import Column
from dgp.data.frames import Values
from dgp.data.numerals import significant
from dgp.data.questions import Question
from dgp.data.rows import Rows
from dgp.data.scorer import Scorer, Step
from dgp.scorecard.bands import describe, probes

MAX_TESTS = 128  # that a search may be asked for
MAX_POINTS, MAX_START = 30_000, 2**30  # of a band; the difference of two totals then fits in 32 bits


@dataclass(frozen=True)
class Steering:
    """Constraints, by column name. A direction of 1 never lowers the number, or the last class's chance."""

    monotonic: tuple[tuple[str, Literal[-1, 1]], ...] = ()
    require: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    cuts: tuple[tuple[str, tuple[float, ...]], ...] = ()  # each band starts at one of these


@dataclass(frozen=True)
class Condition:
    """It holds for the rows that take one of these branches of a question."""

    question: Question
    branches: tuple[int, ...]

    def holds(self, values: np.ndarray) -> np.ndarray:
        by_branch = [int(branch in self.branches) for branch in range(self.question.n_branches)]
        return self.question.outcomes(values, by_branch).view(bool)


@dataclass(frozen=True)
class Tally:
    """The training rows of one band."""

    rows: int
    mass: float = 0.0  # their weight or exposure
    observed: tuple[float, ...] = ()  # see `Target.observe`; empty if there are no rows, or that is not known


@dataclass(frozen=True)
class Test:
    """One column in bands, which are its question's branches. It counts where all its conditions hold."""

    __test__ = False  # not one of pytest's

    question: Question
    points: tuple[tuple[int | float, ...], ...]  # by band, and by total
    conditions: tuple[Condition, ...] = ()
    code: str = ""  # of its reason, which edits to other tests leave as it is
    reason: str = ""  # the analyst's own words for that
    tallies: tuple[Tally, ...] = field(default=(), compare=False)  # by band, if they are known

    @property
    def n_bands(self) -> int:
        return len(self.points)

    @property
    def questions(self) -> list[Question]:
        """Those of its conditions, and then its own."""
        return [*(condition.question for condition in self.conditions), self.question]

    def bands(self, values: Values) -> np.ndarray:
        """Each encoded row's band, or the number after the last where the test does not count."""
        bands = self.question.outcomes(values[self.question.column], range(self.n_bands + 1))
        for condition in self.conditions:
            is_idle = ~condition.holds(values[condition.question.column])
            np.maximum(bands, is_idle * bands.dtype.type(self.n_bands), out=bands)
        return bands

    def band(self, row: Sequence[float]) -> int | None:
        """The same of one row, with None where the test does not count."""
        for condition in self.conditions:
            if condition.question.branch(row[condition.question.column]) not in condition.branches:
                return None
        return self.question.branch(row[self.question.column])


@dataclass(frozen=True, kw_only=True)
class Scorecard(Scorer):
    """The compact method's model."""

    tests: tuple[Test, ...] = ()
    steering: Steering = Steering()

    kind, part = "scorecard", "test"

    @property
    def n_tests(self) -> int:
        return len(self.tests)

    @property
    def questions(self) -> list[Question]:
        return [question for test in self.tests for question in test.questions]

    @cached_property
    def tables(self) -> list[np.ndarray]:
        """Each test's points as (totals, bands), with a last band for the rows that it does not count for."""
        kind = np.int32 if self.target.combine is np.add else float
        neutral = (self.target.neutral,) * len(self.start)
        return [np.array([*test.points, neutral], kind).T.copy() for test in self.tests]

    @property
    def least_total(self) -> float:
        lows = [table[0, :-1].copy() for table in self.tables]
        least = self.start[0]
        combine = self.target.combine
        for place, test in reversed(list(enumerate(self.tests))):
            if parent := self.parent(place):
                lows[parent[0]][parent[1]] = combine(lows[parent[0]][parent[1]], lows[place].min())
            else:
                least = combine(least, min([*lows[place], *[self.target.neutral] * bool(test.conditions)]))
        return float(least)

    def parent(self, place: int) -> tuple[int, list[int]] | None:
        """The earlier test, and those of its bands, that a test hangs under; None if there is no such."""
        if not self.tests[place].conditions:
            return None
        *above, last = self.tests[place].conditions
        for earlier, test in enumerate(self.tests[:place]):
            if list(test.conditions) == above and test.question.column == last.question.column:
                values = probes(self.columns[last.question.column], [test.question, last.question])
                bands, holds = test.question.branches(values), last.holds(values)
                if not set(bands[holds].tolist()) & set(bands[~holds].tolist()):
                    return earlier, sorted(set(bands[holds].tolist()))
        return None

    def family(self, place: int) -> list[int]:
        """A test, and all those under it."""
        members = [place]
        for later in range(place + 1, self.n_tests):
            members += [later] * bool((parent := self.parent(later)) and parent[0] in members)
        return members

    def add_up(self, bands: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        """The totals of rows whose band in each test is known."""
        combine = self.target.combine
        start = np.array(self.start, np.int32 if combine is np.add else float)
        totals = np.repeat(start[:, None], n_rows, axis=1)
        for table, band in zip(self.tables, bands, strict=True):
            for total in np.flatnonzero((table != self.target.neutral).any(axis=1)):
                combine(totals[total], table[total].take(band), out=totals[total])
        return totals

    def chunk_totals(self, values: Values, n_rows: int) -> np.ndarray:
        if len(self.start) > 1 or self.target.combine is not np.add:
            return self.add_up([test.bands(values) for test in self.tests], n_rows)
        # Comparisons give whole points as quickly as they give bands, and then nothing need be looked up.
        # Sums count from the least there is, so that most fit in a byte; what is negative wraps round.
        least, kind = self._reach
        excess = np.full(n_rows, np.int64(-least).astype(kind))
        for test, table in zip(self.tests, self.tables, strict=True):
            points = test.question.outcomes(values[test.question.column], table[0, :-1].astype(kind).tolist())
            for condition in test.conditions:
                points *= condition.holds(values[condition.question.column]).view(np.uint8)
            excess += points
        return np.add(excess, self.start[0] + least, dtype=np.int32, casting="unsafe")[None]

    @cached_property
    def _reach(self) -> tuple[int, np.dtype]:
        """The least sum of the tests' points, and the smallest type that holds any sum's excess over it."""
        least, most = (sum(int(end(table)) for table in self.tables) for end in (np.min, np.max))
        return least, np.min_scalar_type(most - least)

    def row_totals(self, row: Sequence[float]) -> list[Any]:
        counted = [test.points[band] for test in self.tests if (band := test.band(row)) is not None]
        return self.target.combine.accumulate([self.start, *counted])[-1].tolist()

    def steps(self, row: Sequence[float], cells: Sequence[Any]) -> Iterator[Step]:
        for number, test in enumerate(self.tests, 1):
            if (band := test.band(row)) is not None:
                place = test.question.column
                column, is_missing = self.columns[place], row[place] != row[place]
                said = describe(column, test.question, [band], names_missing=is_missing, is_brief=True)
                yield Step(str(number), column.name, cells[place], said, test.points[band])

    def counted(self, values: Values, rows: Rows) -> Self:
        return self.tallied([test.bands(values) for test in self.tests], rows)

    def tallied(self, bands: Sequence[np.ndarray], rows: Rows) -> Self:
        """The same as `counted`, for rows whose bands are known."""
        totals, tests = self.add_up(bands, len(rows.truth)), []
        for test, band in zip(self.tests, bands, strict=True):
            band, size = band.astype(np.intp), test.n_bands + 1
            counts, masses = np.bincount(band, rows.copies, size), np.bincount(band, rows.masses, size)
            observed = self.target.observe(band, size, rows, totals)
            tallies = [
                Tally(int(n_rows), significant(mass, 9), tuple(significant(one, 9) for one in sums if mass))
                for n_rows, mass, sums in zip(counts, masses, observed, strict=True)
            ]
            tests.append(replace(test, tallies=tuple(tallies[:-1])))
        return self.with_tests(tests)

    def has_seen(self, values: Values, rows: Rows) -> bool:
        """Whether these rows have just the figures of the training rows, so that they tell nothing new."""

        def figures(card: Scorecard) -> list[float]:
            return [
                one for test in card.tests for tally in test.tallies for one in (tally.mass, *tally.observed)
            ]

        kept, found = figures(self), figures(self.counted(values, rows))
        return 0 < len(kept) == len(found) and np.allclose(kept, found, 1e-7, 0)

    def with_tests(self, tests: Iterable[Test], **more: Any) -> Self:
        return replace(self, tests=tuple(tests), **more)

    def column_of(self, asking: Test | Condition) -> Column:
        return self.columns[asking.question.column]

    def check_required(self) -> None:
        if lost := set(self.steering.require) - {self.column_of(test).name for test in self.tests}:
            raise ValueError(f"{min(lost)!r} is required, so a test of it must stay.")

    def with_codes(self) -> Self:
        """With a reason's code for each test that has none."""
        taken = {test.code for test in self.tests}
        codes = (code for number in count(1) if (code := f"R{number:02}") not in taken)
        return self.with_tests(replace(test, code=test.code or next(codes)) for test in self.tests)

    def compacted(self) -> Self:
        """Without the columns that no test reads."""
        read = sorted({question.column for question in self.questions})

        def renumbered(asking: Any) -> Any:
            place = read.index(asking.question.column)
            return replace(asking, question=replace(asking.question, column=place))

        tests = (
            replace(renumbered(test), conditions=tuple(map(renumbered, test.conditions)))
            for test in self.tests
        )
        return self.with_tests(tests, columns=tuple(self.columns[place] for place in read)).with_codes()
