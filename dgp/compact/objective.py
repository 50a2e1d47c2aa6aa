"""What a compact graph is judged by: its loss, and the price of reading it."""

from __future__ import annotations

from collections import defaultdict
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from dgp.compact.candidates import Candidates
from dgp.compact.loss import Loss, SquaredLoss, Votes
from dgp.compact.monotony import opposition
from dgp.compact.structure import Clause, Structure, ancestors, without
from dgp.evolution.settings import require_number

MAX_VOTES = 3  # classes that one line names
_LONG_LIST = 8  # categories; more are read as one named group
_CLEAR_REVERSAL = 0.5  # log odds; a smaller one pays its part of the price
_STARTLING_REVERSAL = 2.0  # log odds; a larger one pays more than the price
_TANGLES = ("nesting", "negation", "shared", "digit", "inversion", "repeat", "reversal", "overlap")
_MOST_ROWS = 0.75  # a plus for more than this share of the rows reads better as a minus for the others
_NEARLY_ALL, _LOPSIDED = 0.85, 4  # the share of a line's rows, and the inversions that it then pays
FORBIDDEN = 1e20  # nats; no allowed graph costs as much
LACK = 1e7  # nats, for a required column that is not read; more than any line gains
_UNSUPPORTED = 1e5  # nats; less than LACK, since a required column comes first
_CACHED_BYTES, _CACHED_PRICES = 32 * 2**20, 2**14


@dataclass(frozen=True)
class Prices:
    """What a reader pays for each part of a page, in units of the least evidence that a line must have.

    On a large table nearly anything has that much evidence, so there the unit of `nesting`, `negation`,
    `shared`, `digit`, `inversion`, `repeat`, `reversal` and `overlap` grows with the loss. `math.inf`
    forbids a part.

    Attributes
    ----------
    line : any line.
    nesting : each question that a line lies under.
    negation : a line that reads "line 2 does not apply, and".
    shared : a line that reads "line 1 or 2 applies, and".
    ladder : a ladder, beyond a yes/no question.
    number : each class that a line names after the first.
    category : each category that a line names after the first.
    digit : each digit of a threshold after the first.
    inversion : a question that would read better turned round, with a plus or for fewer rows.
    repeat : a question that another line asks too.
    reversal : a line that pushes against its column's trend in the data.
    overlap : two ladders that climb over the same values of a column.
    """

    line: float = 1.0
    nesting: float = 0.15
    negation: float = 0.4
    shared: float = 0.8
    ladder: float = 0.1
    number: float = 0.4
    category: float = 0.05
    digit: float = 0.2
    inversion: float = 0.25
    repeat: float = 2.0
    reversal: float = 1.0
    overlap: float = 1.0

    def __post_init__(self) -> None:
        require_number(
            0, np.inf, **{f"prices.{each.name}": getattr(self, each.name) for each in fields(self)}
        )


class Units(NamedTuple):
    """What a price of 1 is, in nats."""

    evidence: float  # for a line and its details: what chance alone could gain
    tangle: float  # for all that makes a page harder to follow; on a large table far more than that


class Fit(NamedTuple):
    """A structure with its best votes, and its cost in nats."""

    structure: Structure
    votes: Votes
    cost: float


class Objective:
    """The loss of coded rows (columns, rows), plus prices, within the allowed structures.

    `question_prices` is infinite for a question that is not allowed. For two classes, `leanings` is the sign
    that each question's vote should have, times the price of the other sign; at `FORBIDDEN` it is a bound.
    """

    def __init__(
        self,
        candidates: Candidates,
        codes: np.ndarray,
        loss: Loss,
        prices: Prices,
        units: Units,
        max_depth: int,
    ) -> None:
        self.candidates, self.codes, self.loss, self.max_depth = candidates, codes, loss, max_depth
        self.prices, self.units = _in_nats(prices, units), units
        self.max_votes = min(MAX_VOTES, loss.n_classes - 1)
        facts, prices = candidates.facts, self.prices
        reading = (
            prices.line
            + prices.ladder * (facts["n_steps"] > 1) * (0.9 + facts["n_steps"] / 20)
            + prices.category * (np.clip(facts["n_listed"], 1, _LONG_LIST) - 1)
            + prices.digit * facts["digits"]
            + prices.inversion * _awkwardness(facts, loss.n_classes)
        )
        self.question_prices = np.where(facts["offered"], reading + facts["optimism"], np.inf)
        self.leanings = facts["excess"].astype(float) * prices.reversal * (loss.n_classes == 2)
        steering, names = candidates.summary.steering, [column.name for column in candidates.summary.columns]
        bounds = (
            np.array([dict(steering.monotonic).get(name, 0) for name in names])[candidates.column]
            * facts["direction"]
        )
        self.leanings = np.where(bounds, bounds * FORBIDDEN, self.leanings.clip(-FORBIDDEN, FORBIDDEN))
        self.required = {names.index(name) for name in steering.require}
        for column in self.required - set(candidates.column[self.question_prices < FORBIDDEN].tolist()):
            raise ValueError(f"require names {names[column]!r}, which has nothing to ask about.")
        self._steps: dict[Clause, np.ndarray] = {}
        self._prices: dict[Clause, tuple[float, float]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_steps": {}, "_prices": {}}

    def steps(self, clause: Clause) -> np.ndarray:
        """How many steps each row counts on a line."""
        steps = self._steps.get(clause)
        if steps is None:
            codes = self.codes[self.candidates.column[clause.question]]
            steps = self.candidates.steps_by_code(clause.question).take(codes)
            if clause.after:
                steps *= self.gate(clause.after) ^ clause.negated
            if len(self._steps) * len(steps) > _CACHED_BYTES:
                self._steps.clear()
            self._steps[clause] = steps
        return steps

    def gate(self, after: tuple[Clause, ...]) -> np.ndarray:
        """The rows to which one of these yes/no lines applies."""
        return (self.steps(after[0]) | self.steps(after[-1])).view(bool)

    def fit(self, structure: Structure, near: Fit | None = None) -> Fit:
        """Fit a structure's votes, starting from those of a similar one if given.

        A line that would break a bound is left out.
        """
        start = None
        if near is not None:
            rows = {clause: row for row, clause in enumerate(near.structure, 1)}
            start = np.vstack([near.votes.values, np.zeros(self.loss.n_classes)])
            start = start[[0, *(rows.get(clause, -1) for clause in structure)]]
        steps = np.array([self.steps(clause) for clause in structure], np.uint8).reshape(-1, self.loss.n_rows)
        votes = self.loss.fit(steps, list(structure.values()), start)
        cost, opposed = votes.loss + self.price(structure), self._against_trend(structure, votes.values)
        for clause, against in opposed:
            if abs(leaning := self.leanings[clause.question]) >= FORBIDDEN:  # its vote is bound to zero
                return self.fit(without(structure, clause), Fit(structure, votes, cost))
            cost += abs(leaning) * _reversed_share(against)
        return Fit(
            structure, votes, cost + (self._both_ways(structure, votes.values) if self.max_votes > 1 else 0)
        )

    def flattened(self) -> Objective:
        """The same objective without nested lines."""
        flat = copy(self)
        flat.max_depth, flat._prices = 1, {}
        return flat

    def gate_price(self, after: tuple[Clause, ...], negated: bool) -> float:
        """What a line pays for lying under these."""
        if not after:
            return 0.0
        if after[-1].depth >= self.max_depth:
            return np.inf
        prices = self.prices
        return prices.nesting * after[-1].depth + prices.negation * negated + prices.shared * (len(after) > 1)

    def columns_asked(self, after: tuple[Clause, ...]) -> set[int]:
        """The columns on the way to a line. It may not ask them again: a line of its own says that better."""
        return {
            int(self.candidates.column[own.question]) for last in after for own in (last, *ancestors(last))
        }

    def line_price(self, clause: Clause, voted: tuple[int, ...]) -> float:
        reading, lopsided = self._clause_prices(clause)
        return reading + self.prices.number * (len(voted) - 1 if voted else 0) + lopsided

    def _clause_prices(self, clause: Clause) -> tuple[float, float]:
        """For reading it, and for being lopsided. Each fit asks for them, so they are remembered."""
        if (prices := self._prices.get(clause)) is None:
            reading = self.question_prices[clause.question] + self.gate_price(clause.after, clause.negated)
            if self.candidates.column[clause.question] in self.columns_asked(clause.after):
                reading = np.inf
            if len(self._prices) > _CACHED_PRICES:
                self._prices.clear()
            prices = self._prices[clause] = float(reading), self._lopsided_price(clause)
        return prices

    def is_supported(self, clause: Clause) -> bool:
        """Whether a line tells enough rows apart, or reads a column that must be read."""
        return (
            self._clause_prices(clause)[1] < _UNSUPPORTED
            or self.candidates.column[clause.question] in self.required
        )

    def _lopsided_price(self, clause: Clause) -> float:
        """A line that counts alike for nearly all its rows excuses a few wild amounts by two huge ones."""
        if not isinstance(self.loss, SquaredLoss):
            return 0.0
        asked = self.gate(clause.after) ^ clause.negated if clause.after else slice(None)
        rows = self.loss.by_step(self.steps(clause), asked)
        most, others = rows[1:].max(initial=0), rows.sum() - rows[1:].max(initial=0)
        price = self.prices.inversion * _LOPSIDED * (most > _NEARLY_ALL * rows.sum())
        return float(price + _UNSUPPORTED * (others < self.loss.least_support))

    def lacking(self, structure: Structure) -> set[int]:
        """The required columns that no line reads."""
        return self.required.difference(
            self.candidates.column[own.question] for own in structure if self.required
        )

    def price(self, structure: Structure) -> float:
        """The price of the lines, whatever their votes."""
        asked = {self.candidates.gist(clause.question) for clause in structure}
        repeats = self.prices.repeat * (len(structure) - len(asked))
        return float(
            repeats
            + self.prices.overlap * self._n_overlaps(structure)
            + LACK * len(self.lacking(structure))
            + sum(self.line_price(*line) for line in structure.items())
        )

    def prices_beside(self, structure: Structure) -> np.ndarray:
        """Each question's price as a new line of this structure that is asked of all rows."""
        prices, table = self.question_prices.copy(), self.candidates.table
        for own in structure:
            if table.n_steps[own.question] > 1 and not own.after:
                column = self.candidates.column[own.question]
                ladders = slice(table.first_ladder[column], table.first_candidate[column + 1])
                prices[ladders] += self.prices.overlap * self.candidates.overlap(own.question, ladders)
        return prices

    def _n_overlaps(self, structure: Structure) -> int:
        """The pairs of ladders that are asked of the same rows, and climb over some of the same values."""
        candidates, found = self.candidates, 0
        alike: dict[Any, list[int]] = defaultdict(list)
        for own in structure:
            if candidates.table.n_steps[own.question] > 1:
                others = alike[candidates.column[own.question], own.after, own.negated]
                found += sum(bool(candidates.overlap(own.question, other)) for other in others)
                others.append(own.question)
        return found

    def _against_trend(self, structure: Structure, values: np.ndarray) -> list[tuple[Clause, float]]:
        """The lines that push against their leaning, and by what log odds."""
        if self.loss.n_classes > 2:
            return []
        clauses, questions = list(structure), [clause.question for clause in structure]
        swings = values[1:, -1] * self.candidates.table.n_steps[questions]
        found = opposition(clauses, clauses, swings.tolist(), self.leanings[questions].tolist())
        return [(clauses[place], against) for place, against in found]

    def _both_ways(self, structure: Structure, values: np.ndarray) -> float:
        """The price of each column that both raises and lowers a class. Many classes have no single trend."""
        questions = [clause.question for clause in structure]
        pushes = values[1:] * self.candidates.facts["direction"][questions, None]
        columns = self.candidates.column[questions]
        opposed = np.minimum(pushes[:, None], -pushes[None])[columns[:, None] == columns]
        return float(self.prices.reversal * sum(map(_reversed_share, opposed[opposed > 0])))


def _reversed_share(odds: float) -> float:
    """How many times the price a reversal of these log odds pays."""
    return min(odds / _CLEAR_REVERSAL, 1) + max(odds - _STARTLING_REVERSAL, 0) / _STARTLING_REVERSAL


def _in_nats(prices: Prices, units: Units) -> Prices:
    """An infinite price becomes finite but forbidden, so that zero times it is zero."""
    return Prices(
        **{
            name: min(price * (units.tangle if name in _TANGLES else units.evidence), FORBIDDEN**1.5)
            for name, price in vars(prices).items()
        }
    )


def _awkwardness(facts: np.ndarray, n_classes: int) -> np.ndarray:
    """0 for the better way round of a question. The worse counts 1, or up to 3 if it takes in most rows."""
    is_ladder, share = facts["n_steps"] > 1, facts["share"]
    sign = facts["excess"] * (n_classes == 2)
    is_wide = share > 0.5 + sign * (_MOST_ROWS - 0.5)
    return np.where(is_ladder, sign < 0, is_wide * np.maximum(1, 20 * share - 17))
