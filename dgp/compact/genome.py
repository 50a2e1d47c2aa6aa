"""The compact method's individual: a scorecard's structure, written as genes."""

import hashlib
from typing import Any

import numpy as np

from dgp.compact.kernels import MAX_BANDS, N_CODES
from dgp.compact.objective import Objective
from dgp.compact.structure import Split, Stretch, Structure, assemble
from dgp.data.wording import name
from dgp.evolution.individual import Individual, Layout
from dgp.scorecard.bands import labels

_ROOT, _COLUMN, _PARENT, _FIRST, _LAST, _CUTS = range(6)
_CLASSES = _CUTS + MAX_BANDS - 1


class CompactGraph(Individual):
    """A scorecard of up to `max_tests` tests. Points are fitted, and are no genes.

    The properties are views of `genes`, with a row for each test: write to them to change the card. A test
    is left out if it has only one band, or hangs under no usable test, or breaks a constraint.
    """

    layout: Genome

    @property
    def roots(self) -> np.ndarray:
        """1 for each test that is on the card, and 0 for the others."""
        return self._tests[:, _ROOT]

    @property
    def attributes(self) -> np.ndarray:
        """Each test's column, as a position in `toolbox.questions`."""
        return self._tests[:, _COLUMN]

    @property
    def cuts(self) -> np.ndarray:
        """The branches of that column's question at which bands start, in any order; 0 for none."""
        return self._tests[:, _CUTS:_CLASSES]

    @property
    def connections(self) -> np.ndarray:
        """The test that each hangs under (from 1; 0 for none), and the first and last band there."""
        return self._tests[:, _PARENT:_CUTS]

    @property
    def classes(self) -> np.ndarray:
        """With more than two classes, those that each test counts for, from 1; 0 for none."""
        return self._tests[:, _CLASSES:]

    @property
    def n_tests(self) -> int:
        """The usable tests."""
        return len(self.layout.decode(self.genes))

    @property
    def active(self) -> np.ndarray:
        """For each test, whether it is on the card and hangs under a usable test or under none."""
        return np.isin(np.arange(len(self.roots)), list(self.layout.usable(self.genes)))

    def subgraph(self, test: int) -> list[int]:
        """A test, and all that hang under it."""
        found = [int(test)]
        for later in range(test + 1, len(self.roots)):
            found += [later] * bool(self.roots[later] and self.connections[later, 0] - 1 in found)
        return found

    def __str__(self) -> str:
        def said(column: int, cuts: Any) -> str:
            coding = self.layout.codings[column]
            question = coding.question(column, np.searchsorted(cuts, np.arange(N_CODES), "right"), 0, 0)[0]
            return f"{name(coding.column.name)}: {' | '.join(labels(coding.column, question))}"

        lines = []
        for place, split in self.layout.usable(self.genes).items():
            parent, first, last = self.connections[place].tolist()
            where = f"  (under bands {first} to {last} of {parent - 1})" if parent else ""
            lines.append(f"{place}  {said(split.column, split.cuts)}{where}")
        return "\n".join(lines) or "no tests"

    @property
    def _tests(self) -> np.ndarray:
        return self.genes.reshape(self.layout.shape)


class Genome(Layout):
    """The layout of an objective's scorecards, which also reads and writes their genes."""

    def __init__(self, objective: Objective, labels: tuple[object, ...]) -> None:
        codings, n_totals, max_tests = objective.codings, objective.loss.n_totals, objective.max_tests
        self.codings, self.labels, self.n_codes = codings, labels, objective.n_codes.tolist()
        test = [2, len(codings), max_tests, MAX_BANDS, MAX_BANDS, *[max(self.n_codes)] * (MAX_BANDS - 1)]
        test += [n_totals + 1] * objective.max_voted * (n_totals > 1)
        shape, columns = (max_tests, len(test)), [coding.column for coding in codings]
        key = hashlib.sha1(repr((shape, columns, labels)).encode(errors="replace"))
        for coding in codings:
            key.update(coding.cuts.tobytes() + coding.categories.tobytes())
        questions = tuple(coding.finest_question(place) for place, coding in enumerate(codings))
        super().__init__(np.tile(test, max_tests), shape, questions, columns, key.digest())

    def encode(self, structure: Structure) -> np.ndarray:
        genes = np.zeros(self.shape, np.int32)
        places = {split.place: place for place, split in enumerate(structure)}
        for test, split in zip(genes, structure, strict=False):
            test[[_ROOT, _COLUMN]], test[_CUTS : _CUTS + len(split.cuts)] = (1, split.column), split.cuts
            if split.parent:
                edges, (_, low, high) = structure[places[split.parent]].band_edges, split.path[-1]
                test[_PARENT:_CUTS] = 1 + places[split.parent], edges.index(low), edges.index(high) - 1
            if len(test) > _CLASSES:
                test[_CLASSES : _CLASSES + len(split.voted)] = np.add(split.voted, 1)
        return genes.ravel()

    def decode(self, genes: np.ndarray) -> Structure:
        """The tests of any genes within their limits."""
        return assemble(self._splits(genes).values())

    def usable(self, genes: np.ndarray) -> dict[int, Split]:
        """The same, by their rows in the genes."""
        kept = self.decode(genes)
        return {place - 1: split for place, split in self._splits(genes).items() if split in kept}

    def _splits(self, genes: np.ndarray) -> dict[int, Split]:
        splits: dict[int, Split] = {}
        for place, test in enumerate(genes.reshape(self.shape).tolist(), 1):
            is_on, column, parent, first, last = test[:_CUTS]
            if not is_on or (parent and parent not in splits):
                continue
            path: tuple[Stretch, ...] = ()
            if parent:
                starts = (above := splits[parent]).band_edges
                low, high = sorted(min(band, len(starts) - 2) for band in (first, last))
                path = (*above.path, Stretch(above.column, starts[low], starts[high + 1]))
            cuts = sorted({cut for cut in test[_CUTS:_CLASSES] if 0 < cut < self.n_codes[column]})
            voted = sorted({label - 1 for label in test[_CLASSES:] if label}) if len(test) > _CLASSES else [0]
            splits[place] = Split(path, column, tuple(cuts), tuple(voted))
        return splits
