"""Scoring every candidate question at once, from one histogram a column, by Rao's score test.

Each row is a short vector: for each of a few classes its residual, then for each its curvature, then one
weight for all classes, then that weight times the present lines made orthonormal. A question's sum of those
vectors says what it would gain, and how much of it the present lines could say as well.
"""

import math
from typing import NamedTuple

import numpy as np

from dgp.compact.kernels.lanes import LANES, add_multiple, dot, minus, plus, spread, sum_of, times
from dgp.kernels.blocks import fill, load, store
from dgp.kernels.jit import kernel, step

SIDE_BY_SIDE = 4  # columns that are counted in one pass over the rows
_LADDER_HOPE = 4.0  # ladders are tried where this many times a column's best threshold would lead


class QuestionTable(NamedTuple):
    """The candidates, by column. A *chain* lists codes, and a *rung* is a chain's codes up to some entry.

    A candidate counts the rungs that a row is in: its own, and those of the `n_steps - 1` candidates before
    it, each of which lies within the next.
    """

    first_entry: np.ndarray  # (columns + 1,)
    first_candidate: np.ndarray  # (columns + 1,)
    first_ladder: np.ndarray  # (columns,) a column's yes/no questions come first
    n_codes: np.ndarray  # (columns,) the last code is for missing values
    chain_codes: np.ndarray  # (entries,)
    chain_starts: np.ndarray  # (entries,) whether a new chain begins here
    rung: np.ndarray  # (candidates,) an entry, counted from the column's first
    inverted: np.ndarray  # (candidates,) whether the rung is the values that are left
    n_steps: np.ndarray  # (candidates,)
    missing_steps: np.ndarray  # (candidates,)


@kernel
def fill_vectors(
    features: np.ndarray,
    residuals: np.ndarray,
    rates: np.ndarray,
    sizes: np.ndarray,
    cells: np.ndarray,
    row_sizes: np.ndarray,
    row_targets: np.ndarray,
    room: np.ndarray,
    by_cell: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Fill `vectors` (rows, lanes). `features` (features, cells) and `rates` are overwritten.

    `rates` (2 classes + 1, cells) holds each class's negative prediction, each one's curvature and the common
    weight, all for a row of weight 1. `residuals` (classes, cells) and `row_targets` are of whole weights.
    """
    n_voters, weights, n_blocks = len(residuals), rates[-1], len(sizes) // LANES
    for feature in range(len(features)):  # Gram and Schmidt's process, under the common weight
        own, weighted = features[feature], room[feature]
        for earlier in range(feature):
            add_multiple(own, features[earlier], -dot(own, room[earlier]))
        for at in range(n_blocks):
            store(weighted, at, times(times(load(own, at), load(weights, at)), load(sizes, at)))
        norm = spread(1 / math.sqrt(dot(own, weighted) + 1e-2))
        for at in range(n_blocks):
            store(own, at, times(load(own, at), norm))
            store(weighted, at, times(load(weighted, at), norm))
        for voter in range(n_voters):  # what a present line could gain is no credit to a new one
            slope, rate = spread(dot(residuals[voter], own)), rates[voter]
            for at in range(n_blocks):
                store(rate, at, minus(load(rate, at), times(times(slope, load(own, at)), load(weights, at))))
    for cell in range(len(sizes)):
        for lane in range(len(rates)):
            by_cell[cell, lane] = rates[lane, cell]
        for feature in range(len(features)):
            by_cell[cell, len(rates) + feature] = features[feature, cell] * weights[cell]
    width = vectors.shape[1] // LANES
    for row in range(len(vectors)):
        for part in range(width):
            own_rates = load(by_cell, cells[row] * width + part)
            store(vectors, row * width + part, times(own_rates, spread(row_sizes[row])))
    for row in range(len(vectors)):
        for voter in range(n_voters):
            vectors[row, voter] += row_targets[voter, row]


@step
def _count(
    codes: np.ndarray, columns: np.ndarray, rows: np.ndarray, vectors: np.ndarray, histograms: np.ndarray
) -> None:
    """Add some rows' vectors to the `histograms` of `SIDE_BY_SIDE` columns.

    An addition must wait for the last one to the same code, so one column would leave the processor idle.
    """
    width, n_codes = np.uint64(vectors.shape[1] // LANES), np.uint64(histograms.shape[1])
    for row in rows:
        part = np.uint64(0)
        while part != width:
            vector = load(vectors, row * width + part)
            for place in range(np.uint64(SIDE_BY_SIDE)):
                index = (place * n_codes + codes[columns[place], row]) * width + part
                store(histograms, index, plus(load(histograms, index), vector))
            part += np.uint64(1)


@step
def _sum_rungs(
    table: QuestionTable, column: int, sums: np.ndarray, rungs: np.ndarray, present: np.ndarray
) -> None:
    width, first = len(present) // LANES, table.first_entry[column]
    for part in range(width):
        running = fill(0)
        for code in range(table.n_codes[column] - 1):
            running = plus(running, load(sums, code * width + part))
        store(present, part, running)
        for entry in range(first, table.first_entry[column + 1]):
            running = fill(0) if table.chain_starts[entry] else running
            running = plus(running, load(sums, table.chain_codes[entry] * width + part))
            store(rungs, (entry - first) * width + part, running)


@step
def _best_candidate(
    table: QuestionTable,
    column: int,
    prices: np.ndarray,
    leanings: np.ndarray,
    terms: np.ndarray,
    lead: float,
    sums: np.ndarray,
    rungs: np.ndarray,
    room: np.ndarray,
    found: np.ndarray,
) -> int:
    """The column's best question for one histogram. `found` gets its worth, then its gain for each class."""
    ridge, vote_price, n_voters = terms[0], terms[1], len(found) - 1
    is_line, present, linear, square, first_power, second_power = (
        room[0], room[1], room[2], room[3], room[4], room[5],
    )  # fmt: skip
    gains, width, best, most_gain = room[6], room.shape[1] // LANES, -1, 0.0
    _sum_rungs(table, column, sums, rungs, present)
    found[0], missing = -np.inf, (table.n_codes[column] - 1) * width
    for candidate in range(
        np.uint64(table.first_candidate[column]), np.uint64(table.first_candidate[column + 1])
    ):
        if candidate == table.first_ladder[column] and _LADDER_HOPE * most_gain < lead:
            break
        n_steps, if_missing = table.n_steps[candidate], spread(np.float32(table.missing_steps[candidate]))
        explained = fill(0)
        for part in range(width):
            rung = load(rungs, table.rung[candidate] * width + part)
            rung = minus(load(present, part), rung) if table.inverted[candidate] else rung
            # One more step for the rows of a wider rung: (f + 1)² is f² + 2f + 1.
            before = load(linear, part) if n_steps > 1 else fill(0)
            squared = plus(load(square, part), plus(before, before)) if n_steps > 1 else fill(0)
            store(linear, part, plus(before, rung))
            store(square, part, plus(squared, rung))
            gaps = times(load(sums, missing + part), if_missing)
            total = plus(plus(before, rung), gaps)
            store(first_power, part, total)
            store(second_power, part, plus(plus(squared, rung), times(gaps, if_missing)))
            explained = plus(explained, times(times(total, total), load(is_line, part)))
        if prices[candidate] == np.inf:
            continue
        novelty = max(
            np.float32(1) - sum_of(explained) / (second_power[2 * n_voters] + ridge), np.float32(2e-3)
        )
        gain = np.float32(0)
        for voter in range(n_voters):
            slope, curvature = first_power[voter], abs(second_power[n_voters + voter]) * novelty
            gains[voter] = (
                slope * slope / (np.float32(2) * (curvature + ridge * np.float32(n_steps * n_steps)))
            )
            gain += max(gains[voter] - vote_price, np.float32(0))
        most_gain = max(most_gain, float(gain))
        worth = gain + vote_price - prices[candidate]
        if first_power[0] * leanings[candidate] < 0:
            worth -= abs(leanings[candidate])
        if worth > found[0]:
            best, found[0] = int(np.int64(candidate)), worth
            for voter in range(n_voters):
                found[1 + voter] = gains[voter]
    return best


@kernel
def scan(
    codes: np.ndarray,
    vectors: np.ndarray,
    table: QuestionTable,
    columns: np.ndarray,
    prices: tuple[np.ndarray, np.ndarray],
    leanings: np.ndarray,
    terms: np.ndarray,
    gate_rows: np.ndarray,
    gate_starts: np.ndarray,
    gate_prices: np.ndarray,
    is_asked: np.ndarray,
    histograms: np.ndarray,
    rungs: np.ndarray,
    room: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    """Find the `best` (gates, 2, columns) question under each gate, and under the rest of the rows.

    The first gate is all rows; `prices` has the questions' prices there, and under the other gates. `terms`
    is the ridge and a vote's price. A side whose price is infinite is skipped, and so is a column that
    `is_asked` on the way to a gate. A vote for the first class that goes against a candidate's leaning pays
    that leaning's size. `columns` ends with `SIDE_BY_SIDE` of padding.
    """
    wholes, lead, width = histograms[0], 0.0, vectors.shape[1] // LANES
    for first in range(0, best.shape[2], SIDE_BY_SIDE):
        group = columns[first:]
        for gate in range(len(gate_prices)):
            counted = histograms[min(gate, 1)]
            for place in range(SIDE_BY_SIDE):
                for index in range(table.n_codes[group[place]] * width):
                    store(counted[place], index, fill(0))
            _count(codes, group, gate_rows[gate_starts[gate] : gate_starts[gate + 1]], vectors, counted)
            for place in range(min(SIDE_BY_SIDE, best.shape[2] - first)):
                column, sums = group[place], counted[place]
                for side in range(2):
                    if is_asked[gate, column] or gate_prices[gate, side] == np.inf:
                        continue
                    for index in range(side * table.n_codes[column] * width):
                        store(sums, index, minus(load(wholes[place], index), load(sums, index)))
                    result = found[gate, side, first + place]
                    best[gate, side, first + place] = _best_candidate(
                        table, column, prices[min(gate, 1)], leanings, terms, lead, sums, rungs, room, result
                    )
                    result[0] -= gate_prices[gate, side]
                    lead = max(lead, result[0])
