"""The new lines that promise most, under all rows and under some of the present lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dgp.compact.kernels.lanes import new_floats
from dgp.compact.kernels.scan import SIDE_BY_SIDE, scan
from dgp.compact.loss import RIDGE
from dgp.compact.objective import FORBIDDEN, LACK, Fit, Objective
from dgp.compact.structure import Clause, Structure, ancestors, clause, joined, parents, replaced

_MOST_VOTERS = 7  # classes in one scan
_PRESENT_GATES, _SHARED_GATES, _NEW_GATES = 8, 1, 1
_FLAT_GATES = 3  # of the present ones, while no nesting has paid


class Proposal(NamedTuple):
    worth: float  # about the nats that it saves, its price paid
    clause: Clause
    voted: tuple[int, ...]


class _Gate(NamedTuple):
    after: tuple[Clause, ...]
    negated: bool = False


def proposals(objective: Objective, fit: Fit, rng: np.random.Generator) -> Iterator[Proposal]:
    """Each column's best new line, the most promising first."""
    table, n_classes = objective.candidates.table, objective.loss.n_classes
    columns = np.flatnonzero(
        np.minimum.reduceat(np.append(objective.question_prices, np.inf), table.first_candidate[:-1]) < np.inf
    )
    columns = rng.permutation(columns)
    voters = np.array([1]) if n_classes == 2 else _voters(objective, rng)
    vectors = objective.loss.row_vectors(fit.votes, voters)

    gates, rows = [(_Gate(()), _Gate((), True))], [np.arange(objective.loss.n_rows)]
    for sides in _gates(objective, fit.structure, columns, rng):
        passing = objective.gate(sides[0].after)
        is_small = 2 * np.count_nonzero(passing) <= len(passing)  # the larger side is found by subtraction
        gates.append(sides if is_small else sides[::-1])
        rows.append(np.flatnonzero(passing if is_small else ~passing))
    gate_prices = np.array([[_price(objective, fit.structure, gate) for gate in sides] for sides in gates])
    gate_prices[0, 1] = np.inf
    is_asked = np.zeros((len(gates), len(table.n_codes)), bool)
    for asked, (gate, _) in zip(is_asked, gates, strict=True):
        asked[list(objective.columns_asked(gate.after))] = True

    room = new_floats(7, vectors.shape[1])
    room[0, 2 * len(voters) + 1 :] = 1
    # An odd length keeps the histograms out of each other's places in the cache.
    histograms = new_floats(2, SIDE_BY_SIDE, int(table.n_codes.max()) | 1, vectors.shape[1])
    best = np.full((len(gates), 2, len(columns)), -1)
    found = np.full((*best.shape, 1 + len(voters)), -np.inf)
    vote_price = objective.prices.number * (n_classes > 2)
    scan(
        objective.codes,
        vectors,
        table,
        np.append(columns, [0] * SIDE_BY_SIDE).astype(np.uint32),
        (objective.prices_beside(fit.structure), objective.question_prices),
        objective.leanings,
        np.array([RIDGE, min(vote_price, 1e4)], np.float32),
        np.concatenate(rows, dtype=np.uint32, casting="unsafe"),
        np.cumsum([0, *map(len, rows)]),
        gate_prices,
        is_asked,
        histograms,
        new_floats(np.diff(table.first_entry).max(), vectors.shape[1]),
        room,
        best,
        found,
    )
    questions = best.reshape(2 * len(gates), -1)
    scores = found.reshape(*questions.shape, 1 + len(voters))
    sides, worths = scores[:, :, 0].argmax(axis=0), scores[:, :, 0].max(axis=0)
    for column in objective.lacking(fit.structure):
        worths[columns == column] += LACK
    for place in np.argsort(-worths, kind="stable")[: np.count_nonzero(worths > -FORBIDDEN / 2)].tolist():
        side = sides[place]
        gains = scores[side, place, 1:]
        leading = np.argsort(-gains, kind="stable")[: objective.max_votes]
        voted = voters[leading[: max(1, np.count_nonzero(gains[leading] > vote_price))]]
        new = clause(int(questions[side, place]), *gates[side // 2][side % 2])
        yield Proposal(float(worths[place]), new, tuple(sorted(voted.tolist())))


def with_proposal(objective: Objective, structure: Structure, proposal: Proposal) -> Structure:
    """The structure with the new line. The line that it lies under is turned round or added if need be."""
    for parent in proposal.clause.after:
        if parent not in structure and (opposite := _opposite(objective, parent)) in structure:
            structure = replaced(structure, opposite, parent)
    lacking = {parent: proposal.voted for parent in ancestors(proposal.clause) if parent not in structure}
    return joined(structure, lacking | {proposal.clause: proposal.voted})


def _opposite(objective: Objective, own: Clause) -> Clause:
    return own._replace(question=objective.candidates.opposite(own.question))


def _voters(objective: Objective, rng: np.random.Generator) -> np.ndarray:
    weights = objective.loss.class_weights**0.5
    if len(weights) <= _MOST_VOTERS:
        return np.arange(len(weights))
    return rng.choice(len(weights), _MOST_VOTERS, replace=False, p=weights / weights.sum())


def _price(objective: Objective, structure: Structure, gate: _Gate) -> float:
    new = [own for own in gate.after if own not in structure and _opposite(objective, own) not in structure]
    return objective.gate_price(*gate) + sum(objective.line_price(own, ()) for own in new)


def _gates(
    objective: Objective, structure: Structure, columns: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[_Gate, _Gate]]:
    """Some places for a new line, each with the place that holds the other rows."""
    candidates, named = objective.candidates, parents(structure)
    open_lines = [
        own for own in structure if own.depth < objective.max_depth and candidates.is_yes_no(own.question)
    ]
    # A line that no other names can be turned round, so that its no reads as a yes.
    turned = [_opposite(objective, own) for own in open_lines if own not in named and own.after]
    present = open_lines + turned
    for place in rng.permutation(len(present))[: _PRESENT_GATES if named else _FLAT_GATES].tolist():
        own = present[place]
        other = _Gate((own,), True) if own in named or own.after else _Gate((_opposite(objective, own),))
        yield _Gate((own,)), other
    for _ in range(_SHARED_GATES * (len(open_lines) > 1)):
        pair = tuple(open_lines[place] for place in sorted(rng.choice(len(open_lines), 2, replace=False)))
        if pair[0] not in ancestors(pair[1]):
            yield _Gate(pair), _Gate(pair, True)
    # A question may tell nothing until a second is asked, as in XOR.
    for column in columns[: _NEW_GATES * (objective.max_depth > 1)]:
        first, stop = candidates.table.first_candidate[column], candidates.table.first_ladder[column]
        imbalance = np.abs(candidates.facts["share"][first:stop] - rng.uniform(0.25, 0.5))
        own = clause(int(first + np.argmin(imbalance + (objective.question_prices[first:stop] == np.inf))))
        if own not in structure and (opposite := _opposite(objective, own)) not in structure:
            yield _Gate((own,)), _Gate((opposite,))
