"""The published method's crossover and three mutations, on a scorecard's tests."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from dgp.compact.genome import Genome
from dgp.compact.kernels import MISSING
from dgp.compact.objective import Objective
from dgp.compact.structure import Split, Stretch, Structure, family, with_cut_moved
from dgp.evolution.operators import Variation
from dgp.kernels.rng import generator


def read(genes: np.ndarray, layout: Genome, objective: Objective) -> Structure:
    """The tests of these genes that the objective allows."""
    return objective.allowed(layout.decode(genes))


def random_test(objective: Objective, rng: np.random.Generator, path: tuple[Stretch, ...] = ()) -> Split:
    """Any column, with one to three cuts."""
    column = int(rng.integers(len(objective.codings)))
    cuts = rng.permutation(objective.n_codes[column] - 1)[: rng.integers(1, 4)] + 1
    voted = rng.permutation(objective.loss.n_totals)[: rng.integers(objective.max_voted) + 1]
    return Split(path, column, tuple(sorted(cuts.tolist())), tuple(sorted(voted.tolist())))


@dataclass(eq=False)
class _TestVariation(Variation):
    layout: Genome
    objective: Objective
    rate: float  # for each test

    def write(self, genes: np.ndarray, splits: list[Split]) -> None:
        genes[:] = self.layout.encode(self.objective.allowed(splits)[: self.objective.max_tests])


class TestExchange(_TestVariation):
    """Each root test goes to the other parent with probability P_c, with the tests under it.

    It takes the place of that parent's own test of the column, which goes the other way.
    """

    __test__ = False  # not one of pytest's

    def vary(self, genes: np.ndarray) -> None:
        for pair in genes[: len(genes) // 2 * 2].reshape(-1, 2, genes.shape[1]):
            rng, parents = generator(self.stream), [read(row, self.layout, self.objective) for row in pair]
            is_exchanged = rng.random(len(self.objective.codings)) < self.rate
            for row, mine, other in zip(pair, parents, parents[::-1], strict=True):
                kept = [split for split in mine if not is_exchanged[split.root]]
                self.write(row, [*kept, *(split for split in other if is_exchanged[split.root])])


class _TestMutation(_TestVariation):
    """Changes each test with probability P_m."""

    def vary(self, genes: np.ndarray) -> None:
        for row in genes:
            rng, splits = generator(self.stream), list(read(row, self.layout, self.objective))
            for place in np.flatnonzero(rng.random(len(splits) + 1) < self.rate)[::-1].tolist():
                splits = self.change(splits, place, rng)
            self.write(row, splits)

    @abstractmethod
    def change(self, splits: list[Split], place: int, rng: np.random.Generator) -> list[Split]:
        """The tests with one of them changed; `place` may also be the empty one after the last."""


class AttributeMutation(_TestMutation):
    """A test reads another column, or moves a cut."""

    def change(self, splits: list[Split], place: int, rng: np.random.Generator) -> list[Split]:
        if place >= len(splits):
            return splits
        split = splits[place]
        if not split.cuts or rng.random() < 0.5:
            return [*splits[:place], random_test(self.objective, rng, split.path), *splits[place + 1 :]]
        at, ends = int(rng.integers(len(split.cuts))), [0, *split.cuts, self.objective.n_codes[split.column]]
        return with_cut_moved(splits, split, split.cuts[at], int(rng.integers(ends[at] + 1, ends[at + 2])))


class ConnectionMutation(_TestMutation):
    """A test hangs under other bands, or under none."""

    def change(self, splits: list[Split], place: int, rng: np.random.Generator) -> list[Split]:
        if place >= len(splits):
            return splits
        split, paths = splits[place], list[tuple[Stretch, ...]]([()])
        for parent in splits:
            halves = (
                Stretch(parent.column, *ends) for cut in parent.cuts for ends in ((0, cut), (cut, MISSING))
            )
            paths += [(*parent.path, half) for half in halves if parent not in family(splits, split)]
        elsewhere = (split._replace(path=path) for path in paths if path != split.path)
        options = list(filter(self.objective.allows, elsewhere))
        moved = options[rng.integers(len(options))] if options else split
        return [*splits[:place], moved, *splits[place + 1 :]]


class RootMutation(_TestMutation):
    """A test is dropped, or one is added; as often the one as the other."""

    def change(self, splits: list[Split], place: int, rng: np.random.Generator) -> list[Split]:
        if place < len(splits) and rng.random() < 0.5:
            return [*splits[:place], *splits[place + 1 :]]
        new = random_test(self.objective, rng)
        return splits if any(split.place == new.place for split in splits) else [*splits, new]
