"""A row's main reasons: the columns whose answers move its total most, against a reference.

A total is a sum of products of the lines' steps, since a nested line counts only where others apply.
A column's *cost* is how the total changes when that column alone gets the row's own answer in place of the
reference. Costs are whole thousandths of a point, so that Python and SQL rank them alike.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from dgp.data.extras import pd
from dgp.data.frames import Values
from dgp.graph.bands import Bands, find_bands
from dgp.graph.nodes import Graph, Line
from dgp.graph.phrases import Phrases
from dgp.graph.policy import find_class
from dgp.graph.predict import Predictor
from dgp.graph.record import Record
from dgp.graph.wording import name, predicate

THOUSANDTHS = 1000
_CHUNK = 32_768  # rows

Polynomial = dict[frozenset[int], int]  # a factor for the product of each set of lines' steps


class Term(NamedTuple):
    """A part of a column's cost: an amount for its band, times the steps of other columns' lines."""

    amounts: np.ndarray  # (classes, bands), towards each class
    others: tuple[int, ...]


class Reasons:
    """The costs of a page's columns. They count towards class `label`; if None, towards each row's own."""

    def __init__(self, predictor: Predictor, record: Record, label: Any, reference: Any) -> None:
        self.predictor, self.graph, self.record = predictor, predictor.graph, record
        if self.graph.lines is None:
            raise ValueError("Only a compact graph's page gives reasons; `explain` shows a row's walk.")
        self.lines = self.graph.lines
        self._sign = 1
        if self.graph.is_numeric:
            self.label: int | None = 0
            self._sign -= 2 * find_class(["higher", "lower"], label or "higher", "label")
        else:
            self.label = (
                _event(self.graph) if label is None else find_class(self.graph.classes, label, "label")
            )
        self.bands = [find_bands(self.graph, column) for column in range(len(self.graph.columns))]
        self._is_average = reference is None
        if reference is None:
            self._shares = [np.divide(rows, max(sum(rows), 1)) for rows in record.bands]
        else:
            row = predictor.encode_row(predictor.one_row(reference))
            questions = [bands.question for bands in self.bands]
            self._shares = [np.eye(own.n_branches)[own.branch(row[own.column])] for own in questions]

    @property
    def meaning(self) -> str:
        """What the reasons are, in a sentence."""
        whose = "the predicted class" if self.label is None else name(self.graph.classes[self.label])
        reference = "its average over the training rows" if self._is_average else "the reference row's answer"
        if self.graph.is_numeric:
            verb = "raise" if self._sign > 0 else "lower"
            return f"Reasons are the columns that {verb} a row's {whose} most, against {reference}."
        return f"Reasons are the columns that move a row most towards {whose}, in points against {reference}."

    @property
    def per_unit(self) -> float:
        """How many of a cost's thousandths make a point, or one of a numeric target's units."""
        return THOUSANDTHS * self.graph.unit[1] / self.graph.unit[0]

    @cached_property
    def terms(self) -> list[list[Term]]:
        """Each column's cost."""
        points = np.array([line.points for line in self.lines], float).reshape(-1, len(self.graph.classes))
        leads = points - (points.sum(axis=1, keepdims=True) - points) / max(
            points.shape[1] - 1, 1
        )  # over the others
        products = list(zip(self._sign * leads, _products(self.lines), strict=True))
        found = []
        for bands, shares in zip(self.bands, self._shares, strict=True):
            amounts: dict[tuple[int, ...], Any] = defaultdict(float)
            for lead, polynomial in products:
                for members, factor in polynomial.items():
                    if own := members & bands.branches.keys():
                        steps = prod(np.take(self.lines[at].steps, bands.branches[at]) for at in own)
                        amounts[tuple(sorted(members - own))] += factor * np.outer(
                            lead, steps - steps @ shares
                        )
            found.append(
                [Term((THOUSANDTHS * own).round().astype(int), others) for others, own in amounts.items()]
            )
        return found

    @cached_property
    def texts(self) -> list[list[str]]:
        """For each column, each band in the page's words."""
        phrases = Phrases(self.graph, self.record.traffic)
        return [list(_describe(self.graph, phrases, bands, self._trend(bands))) for bands in self.bands]

    def _trend(self, bands: Bands) -> int:
        """1 if a column's cost only rises with its value, whatever the other answers; -1 if it only falls."""
        terms = self.terms[bands.question.column]
        if self.label is None or [term.others for term in terms] != [()]:
            return 0
        changes = np.diff(terms[0].amounts[self.label, :-1])
        return int((changes >= 0).all()) - int((changes <= 0).all())

    def table(self, rows: Any, n: int) -> pd.DataFrame:
        """The `n` main reasons of each row, and their points. A row with fewer has gaps."""
        values, n_rows = self.predictor.encode(rows)
        labels = self.predictor.winners(rows) if self.label is None else np.full(n_rows, self.label)
        codes, costs = np.full((n, n_rows), -1), np.zeros((n, n_rows))
        for start in range(0, n_rows if self.bands else 0, _CHUNK):
            part = slice(start, start + _CHUNK)
            self._rank([column[part] for column in values], labels[part], codes[:, part], costs[:, part])
        places, texts = pd.factorize(pd.Series([text for own in self.texts for text in own], dtype=object))
        table = pd.DataFrame(index=rows.index if isinstance(rows, pd.DataFrame) else range(n_rows))
        for rank, (own_codes, own_costs) in enumerate(zip(codes, costs, strict=True), 1):
            table[f"reason_{rank}"] = pd.Categorical.from_codes(np.append(places, -1)[own_codes], texts)
            table[f"reason_{rank}_points"] = np.where(own_codes < 0, np.nan, own_costs / self.per_unit)
        table.attrs["meaning"] = self.meaning
        return table

    def _rank(self, values: Values, labels: np.ndarray, codes: np.ndarray, largest: np.ndarray) -> None:
        """Fill `codes`, which number all columns' bands, and `largest`; both are (ranks, rows)."""
        taken = np.array(
            [bands.question.branches(own) for bands, own in zip(self.bands, values, strict=True)]
        )
        steps = {
            place: np.take(self.lines[place].steps, branches)[own]
            for bands, own in zip(self.bands, taken, strict=True)
            for place, branches in bands.branches.items()
        }
        costs, rows = np.zeros(taken.shape[::-1], np.int64), np.arange(len(labels))
        for column, terms in enumerate(self.terms):
            for amounts, others in terms:
                costs[:, column] += amounts[labels, taken[column]] * prod(steps[place] for place in others)
        firsts = np.cumsum([0, *map(len, self.texts)])
        for rank in range(min(len(codes), len(self.bands))):
            columns = costs.argmax(axis=1)
            largest[rank], costs[rows, columns] = costs[rows, columns], 0
            codes[rank] = np.where(largest[rank] > 0, firsts[columns] + taken[columns, rows], -1)


def _event(graph: Graph) -> int | None:
    """Of two classes, the one that needs reasons: that with low scores, the costlier, or the rarer."""
    if len(graph.classes) > 2:
        return None
    if graph.scaling:
        return 1 - graph.counted
    weights = graph.decision.weights if graph.decision and graph.decision.basis == "costs" else (1, 1)
    return max((1, 0), key=lambda label: (weights[label], -graph.frequencies[label]))


def _products(lines: tuple[Line, ...]) -> list[Polynomial]:
    """How many steps each line counts, from the steps that the lines' questions would count alone."""
    found: list[Polynomial] = []
    for place, line in enumerate(lines):
        unmet: Polynomial = {frozenset(): 1}
        for earlier in line.after:
            unmet = _times(unmet, _complement(found[earlier]))
        gate = unmet if line.negated or not line.after else _complement(unmet)
        found.append(_times(gate, {frozenset([place]): 1}))
    return found


def _complement(polynomial: Polynomial) -> Polynomial:
    negative = {members: -factor for members, factor in polynomial.items()}
    return negative | {frozenset(): 1 + negative.get(frozenset(), 0)}


def _times(first: Polynomial, second: Mapping[frozenset[int], int]) -> Polynomial:
    """A yes/no line's steps are 0 or 1, so their square is themselves."""
    product: Polynomial = defaultdict(int)
    for members, factor in first.items():
        for others, other_factor in second.items():
            product[members | others] += factor * other_factor
    return {members: factor for members, factor in product.items() if factor}


def _describe(graph: Graph, phrases: Phrases, bands: Bands, trend: int) -> Iterator[str]:
    """Where only one end of a band is the reason, the other is not named."""
    question, column = bands.question, graph.columns[bands.question.column]
    for band in range(question.missing):
        if column.kind == "category":
            yield " and ".join(
                dict.fromkeys(phrases.outcome(at, own[band]) for at, own in bands.branches.items())
            )
        else:
            as_costly = range(band * (trend >= 0), question.missing if trend > 0 else band + 1)
            named = [band] if len(as_costly) == question.missing else as_costly
            yield f"{name(column.name)} {predicate(column, question, named, strict=True)}"
    yield f"{name(column.name)} is missing"
