"""The coded table, and the distinct rows of it that the search learns from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.compact.coding import Coder, Coding
from dgp.compact.steering import warn_of_trend, with_order
from dgp.data.columns import Column, infer_column
from dgp.data.derived import PARTS, varied_parts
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

    def take(self, places: np.ndarray) -> Coded:
        groups = None if self.groups is None else self.groups[places]
        return self._replace(
            codes=self.codes.take(places, axis=1), rows=self.rows.take(places), groups=groups
        )


def code_table(table: Table, steering: Steering, max_columns: int = MAX_COLUMNS) -> Coded:
    """All rows, in the columns that take part."""
    coder, places, given = Coder(table.rows, table.target), np.arange(len(table.columns)), dict(steering.cuts)
    if len(places) > max_columns:
        merits = [
            np.inf if column.name in steering.require else coder.association(column, table.values(place))
            for place, column in enumerate(table.columns)
        ]
        places = np.sort(
            np.argsort(np.negative(merits), kind="stable")[: max(max_columns, len(steering.require))]
        )
    codings, codes = [], []
    for place in places.tolist():
        for column, values in _offered(table, place, steering):
            codings.append(coder.code(column, values, given.get(column.name)))
            codes.append(codings[-1].encode(values))
            warn_of_trend(column.name, codes[-1], table.rows, steering, table.target)
    return Coded(
        tuple(codings),
        np.array(codes),
        table.rows,
        table.groups,
        len(table.columns) + len(codes) - len(places),
    )


def _offered(table: Table, place: int, steering: Steering) -> Iterator[tuple[Column, np.ndarray]]:
    """What the search may ask of an input, with its values: the input itself and, of dates, their parts."""
    column, cells = table.columns[place], table.cells[place]
    is_free = column.name not in dict(steering.monotonic) | dict(steering.cuts)
    if is_free and column.kind == "number" and names_owners(column.name, cells):
        column = replace(infer_column(column.name, cells.astype("category")), reading=column.reading)
    column = with_order(with_levels(column, cells), steering, table.target)
    yield column, (values := np.require(column.encode_finite(cells), None, ["C", "W"]))
    for part in varied_parts(values) if is_free and column.kind == "date" else ():
        if (derived := column.derived(part)).name not in table.inputs:
            yield derived, PARTS[part].of_seconds(values)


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
    order = np.lexsort((coded.rows.truth, keys := signatures(coded.codes)))
    is_new = (np.diff(keys[order], prepend=~keys[order[0]]) != 0) | (
        np.diff(coded.rows.truth[order], prepend=0) != 0
    )
    starts = np.flatnonzero(is_new)
    weights, copies, masses = (np.add.reduceat(part[order], starts) for part in coded.rows[1:])
    distinct = coded.take(order[starts])
    # Rounding hides the order of summing.
    return distinct._replace(
        rows=Rows(distinct.rows.truth, weights.round(9).clip(1e-9), copies, masses),
        groups=None if coded.groups is None else np.maximum.reduceat(coded.groups[order], starts),
    )
