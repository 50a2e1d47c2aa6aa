"""From the totals to the prediction and the probabilities."""

from collections.abc import Sequence
from dataclasses import replace

from dgp.data.columns import as_text
from dgp.data.target import Classes
from dgp.export.source import plain_labels
from dgp.export.sql.query import Query, case, chain, packed, plus

_MAX_EXPONENT = 700  # PostgreSQL's exp raises an error where it would overflow or underflow
_LIMITS = ("<", -_MAX_EXPONENT), (">", _MAX_EXPONENT)


class Outcomes:
    """`reach` is the most by which one class's points can exceed another's."""

    def __init__(self, query: Query, target: Classes, totals: Sequence[str], reach: int) -> None:
        self.query, self.target, self.totals = query, target, totals
        self.may_overflow = reach * target.scale + 2 * max(abs(target.offsets)) + 100 > _MAX_EXPONENT
        self.points = [f"{rank} * {totals[0]}" for rank in target.ranks] if target.ranks else list(totals)
        self.merits = [
            plus(points, str(bonus)) for points, bonus in zip(self.points, target.bonus, strict=True)
        ]
        if len(target.labels) > 2:
            self.best = query.column("best")
            largest = query.dialect.largest(self.merits)
            query.step("leaders", "the most points of any class", [f"{largest} AS {self.best}"])

    def by_prediction(self, results: Sequence[str]) -> str:
        """The result of the class that is predicted."""
        target = self.target
        if not target.ranks and len(target.labels) > 2:
            whens = (f"WHEN {self.merits[label]} THEN {results[label]}" for label in target.preference)
            return packed([f"CASE {self.best}", *whens, "END"], "", "\n    ")
        (_, lowest), *higher = (target if target.ranks else replace(target, ranks=(0, 1))).cutoffs
        steps = [(f"{self._lead} >= {least}", results[label]) for least, label in reversed(higher)]
        return case([*steps, (f"{self._lead} < {higher[0][0]}", results[lowest])])

    @property
    def _lead(self) -> str:
        return self.totals[0] if self.target.ranks else f"({self.totals[1]} - {self.totals[0]})"

    def add(self) -> None:
        query, target = self.query, self.target
        query.output("prediction", self.by_prediction(list(map(query.dialect.literal, plain_labels(target)))))
        shares = self._of_two() if len(target.labels) == 2 else self._of_many()
        for label, share in zip(target.labels, shares, strict=True):
            query.output(f"probability_{as_text(label)}", share)

    def _exp(self, scale: float, points: str, offset: float) -> str:
        dialect = self.query.dialect
        exponent = plus(f"{dialect.real(scale)} * {points}", dialect.literal(round(float(offset), 13)))
        limits = [(f"{exponent} {sign} {limit}", str(limit)) for sign, limit in _LIMITS]
        return f"exp({case(limits if self.may_overflow else [], exponent)})"

    def _of_two(self) -> list[str]:
        counted, offsets = self.target.counted, self.target.offsets
        scales = [self.target.scale * (-1 if label == counted else 1) for label in range(2)]
        return [
            f"1 / (1 + {self._exp(scales[label], self._lead, offsets[1 - label] - offsets[label])})"
            for label in range(2)
        ]

    def _of_many(self) -> list[str]:
        query, target = self.query, self.target
        odds = [query.column(f"odds_{label + 1}") for label in range(len(target.labels))]
        whole = query.column("all_odds")
        leads = [f"({points} - {self.best})" for points in self.points]
        terms = (self._exp(target.scale, *pair) for pair in zip(leads, target.offsets, strict=True))
        query.step("odds", "", [f"{term} AS {column}" for term, column in zip(terms, odds, strict=True)])
        query.step("sums", "", [f"{chain(odds, '+')} AS {whole}"])
        return [f"{column} / {whole}" for column in odds]
