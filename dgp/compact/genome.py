"""The compact graph as an individual: a structure, written as genes."""

from __future__ import annotations

import hashlib

import numpy as np

from dgp.compact.objective import FORBIDDEN, Objective
from dgp.compact.structure import Clause, Structure, clause
from dgp.evolution.individual import Individual, Layout

UNUSED, ALL_ROWS, WHERE_ONE_APPLIES, WHERE_NONE_APPLIES = range(4)
_FIXED_GENES = 4  # the question, the gate and two parents; the classes follow


class CompactGraph(Individual):
    """Up to `max_tests` lines, each of which may lie under earlier ones. Votes are fitted, and are no genes.

    The properties are views of `genes`. A line is unused if it lies under no usable yes/no line, lies deeper
    than `max_depth`, or asks a question that is not allowed.
    """

    @property
    def attributes(self) -> np.ndarray:
        """Each line's question, as a position in `toolbox.questions`."""
        return self._lines[:, 0]

    @property
    def gates(self) -> np.ndarray:
        """Of which rows each line is asked: 0 none, 1 all, 2 where a parent applies, 3 where none does."""
        return self._lines[:, 1]

    @property
    def parents(self) -> np.ndarray:
        """The two earlier lines that each line lies under, as (lines, 2); the same one twice for just one."""
        return self._lines[:, 2:_FIXED_GENES]

    @property
    def classes(self) -> np.ndarray:
        """With more than two classes, those that each line counts for, from 1; 0 for none."""
        return self._lines[:, _FIXED_GENES:]

    @property
    def n_tests(self) -> int:
        """The lines whose gate is not 0."""
        return int(np.count_nonzero(self.gates))

    @property
    def _lines(self) -> np.ndarray:
        return self.genes.reshape(self.layout.shape)


class Genome(Layout):
    """The layout of an objective's graphs, which also reads and writes their genes."""

    def __init__(self, objective: Objective, max_tests: int) -> None:
        n_classes = objective.loss.n_classes
        line = [max(len(objective.candidates), 1), 4, max_tests, max_tests]
        line += [n_classes + 1] * objective.max_votes * (n_classes > 2)
        candidates, shape = objective.candidates, (max_tests, len(line))
        columns, classes = candidates.summary.columns, candidates.summary.classes.tolist()
        key = hashlib.sha1(repr((shape, columns, classes)).encode(errors="replace"))
        for array in (*candidates.table, candidates.facts["cut"], *candidates.summary.code_values):
            key.update(array.tobytes())
        super().__init__(np.tile(line, max_tests), shape, candidates, columns, key.digest())
        self.max_tests = max_tests

    def encode(self, structure: Structure) -> np.ndarray:
        (n_lines, width), places = self.shape, {own: place for place, own in enumerate(structure)}
        genes = [0] * (n_lines * width)
        for start, (own, voted) in zip(range(0, len(genes), width), structure.items(), strict=False):
            gate = (
                (WHERE_ONE_APPLIES + own.negated, places[own.after[0]], places[own.after[-1]])
                if own.after
                else (ALL_ROWS, 0, 0)
            )
            line = [own.question, *gate, *[label + 1 for label in voted]][:width]
            genes[start : start + len(line)] = line
        return np.array(genes, np.int32)


def decode(genes: np.ndarray, genome: Genome, objective: Objective | None) -> Structure:
    """The usable lines of any genes within their limits, less any that the objective forbids."""
    candidates, structure = genome.questions, {}
    gates: dict[int, Clause] = {}
    for place, (question, gate, first, second, *classes) in enumerate(genes.reshape(genome.shape).tolist()):
        is_nested = gate >= WHERE_ONE_APPLIES
        if (
            gate == UNUSED
            or question >= len(candidates)
            or (is_nested and not {first, second} <= gates.keys())
        ):
            continue
        own = clause(question, (gates[first], gates[second]) if is_nested else (), gate == WHERE_NONE_APPLIES)
        voted = tuple(sorted({label - 1 for label in classes if label})) if classes else (1,)
        if objective is None or objective.line_price(own, voted) < FORBIDDEN:
            structure[own] = voted
            if candidates.is_yes_no(question):
                gates[place] = own
    return dict(sorted(structure.items()))
