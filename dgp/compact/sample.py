"""The coded table, and the distinct rows of it that the search learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgp.compact.coding import Coder, Coding
from dgp.compact.steering import warn_of_trend, with_order
from dgp.data.columns import Column, derived, infer_column
from dgp.data.derived import DERIVATIONS
from dgp.data.frames import Values
from dgp.data.identifiers import names_owners
from dgp.data.levels import with_levels
from dgp.data.rows import Rows
from dgp.data.table import Table
from dgp.data.target import Classes, Target
from dgp.data.training import signatures
from dgp.scorecard.card import Steering

MAX_COLUMNS = 256  # of a wider table, those that tell most by themselves
_RARE_ROWS = 300  # that a sample keeps of each rare and telling code


class Coded(NamedTuple):
    """Labelled rows as codes."""

    codings: tuple[Coding, ...]
    codes: np.ndarray  # (columns, rows)
    rows: Rows
    groups: np.ndarray | None
    n_inputs: int  # the columns that these were chosen from
    share: float = 1.0  # of the table's information, that these rows hold

    def values(self, columns: Sequence[Column], rows: Any = slice(None)) -> Values:
        """Encoded values that answer every question on these columns as the real ones do."""
        places = {coding.column.name: place for place, coding in enumerate(self.codings)}
        read = (places[column.name] for column in columns)
        return [self.codings[place].values.take(self.codes[place, rows]) for place in read]

    def take(self, places: np.ndarray) -> Coded:
        groups = None if self.groups is None else self.groups[places]
        codes, rows = self.codes.take(places, axis=1), self.rows.take(places)
        return self._replace(codes=codes, rows=rows, groups=groups)

    def merged(self) -> Coded:
        """With one row for all that are equal."""
        keys = signatures(self.codes) + pd.util.hash_array(self.rows.truth)
        numbers, distinct = pd.factorize(keys, size_hint=1)  # or its table would have room for every row
        members, groups = np.empty(len(distinct), np.intp), None
        members[numbers] = np.arange(len(numbers))
        weights, copies, masses = (np.bincount(numbers, part) for part in self.rows[1:])
        # Rounding hides the order of summing.
        rows = Rows(self.rows.truth[members], weights.round(9).clip(1e-9), copies.astype(np.int64), masses)
        if self.groups is not None:
            np.maximum.at(groups := self.groups[members], numbers, self.groups)
        return self._replace(codes=self.codes.take(members, axis=1), rows=rows, groups=groups)


def code_table(table: Table, steering: Steering, max_columns: int = MAX_COLUMNS) -> Coded:
    """All rows, in the columns that take part."""
    coder, places, given = Coder(table.rows, table.target), np.arange(len(table.columns)), dict(steering.cuts)
    if len(places) > max_columns:
        merits = [
            np.inf if column.name in steering.require else coder.association(column, table.values(place))
            for place, column in enumerate(table.columns)
        ]
        n_kept = max(max_columns, len(steering.require))
        places = np.sort(np.argsort(np.negative(merits), kind="stable")[:n_kept])
    codings, codes = [], []
    for column, values in _offered(table, places.tolist(), steering):
        codings.append(coder.code(column, values, given.get(column.name)))
        codes.append(codings[-1].encode(values))
        warn_of_trend(column.name, codes[-1], table.rows, steering, table.target)
    n_inputs = len(table.columns) + len(codes) - len(places)
    return Coded(tuple(codings), np.array(codes), table.rows, table.groups, n_inputs)


def _offered(table: Table, places: list[int], steering: Steering) -> Iterator[tuple[Column, np.ndarray]]:
    """What the search may ask, with its values: these inputs, and what is derived from unsteered ones."""
    steered, free = dict(steering.monotonic) | dict(steering.cuts), []
    for place in places:
        column, cells = table.columns[place], table.cells[place]
        if column.name not in steered and column.kind == "number" and names_owners(column.name, cells):
            column = replace(infer_column(column.name, cells.astype("category")), reading=column.reading)
        elif column.name not in steered:
            free.append(place)
        column = with_order(with_levels(column, cells), steering, table.target)
        yield column, np.require(column.encode_finite(cells), None, ["C", "W"])
    encoded = cache(table.values)
    for key, derivation in DERIVATIONS.items():
        fitting = [place for place in free if table.columns[place].kind == derivation.input_kind]
        for chosen in permutations(fitting, derivation.n_inputs):
            column = derived(key, [table.columns[place] for place in chosen])
            given = list(map(encoded, chosen))
            if column.name not in table.inputs and derivation.is_useful(*given):
                yield column, derivation.compute(*given)


def draw_sample(coded: Coded, target: Target, max_rows: int) -> Coded:
    """The distinct rows, in an order that does not depend on the table's; of a large table, a sample.

    Half of a sample goes to rows in proportion to how unusual their target is, and weights make up for that.
    Rows with a rare and telling code are kept too, and count for more than their share, so that they are
    seen.
    """
    if len(coded.rows.truth) > max_rows:
        truth, weights = coded.rows.truth, coded.rows.weights
        if isinstance(target, Classes):
            unusual = weights / np.take(target.frequencies, truth)
            residuals = weights * (1 - np.take(target.frequencies, truth) / sum(target.frequencies))
        else:
            unusual = residuals = weights * np.abs(truth - np.average(truth, weights=weights)) + 1e-300
        chances = np.minimum((weights / weights.sum() + unusual / unusual.sum()) * (max_rows / 2), 1)
        sampled_weights, lightest = weights / chances, np.quantile(chances, 0.999)
        rare = [(place, code) for place, coding in enumerate(coded.codings) for code in coding.rare]
        for place, code in rare:
            members = np.flatnonzero(coded.codes[place] == code)
            chance = min(_RARE_ROWS, max_rows / 4 / len(rare)) / len(members)
            if chance > chances[members].min():
                chances[members] = np.maximum(chances[members], max(chance, lightest))
                sampled_weights[members] = weights[members] / lightest
        kept = np.flatnonzero(np.random.default_rng(0).random(len(truth)) < chances)
        coded = coded.take(kept)
        scaled = sampled_weights[kept] * (coded.rows.copies.sum() / sampled_weights[kept].sum())
        share = (residuals**2).sum() / ((residuals**2 / chances).sum() or 1)
        coded = coded._replace(rows=coded.rows._replace(weights=scaled), share=float(share))
    coded = coded.merged()
    return coded.take(np.lexsort((coded.rows.truth, signatures(coded.codes))))
