"""A scorecard as the search edits it: tests on codes, without points."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dgp.compact.kernels import MISSING, N_CODES


class Stretch(NamedTuple):
    """The rows whose code in a column is at least `low`, and below `high`."""

    column: int
    low: int
    high: int

    @property
    def cuts(self) -> set[int]:
        """Those that a test must have, for this to be some of its bands."""
        return {self.low, self.high} - {0, MISSING, N_CODES}


Path = tuple[Stretch, ...]
Place = tuple[Path, int]


class Split(NamedTuple):
    """A test of the rows on its `path`. Each band starts at a cut. Sorted, parents come first."""

    path: Path
    column: int
    cuts: tuple[int, ...]
    voted: tuple[int, ...] = (0,)  # the totals that it counts for

    @property
    def place(self) -> Place:
        return self.path, self.column

    @property
    def parent(self) -> Place | None:
        return (self.path[:-1], self.path[-1].column) if self.path else None

    @property
    def band_edges(self) -> list[int]:
        """The code at which each band starts, missing values last; and where that ends."""
        return [0, *self.cuts, MISSING, N_CODES]

    @property
    def root(self) -> int:
        """The column at the top of its path."""
        return self.path[0].column if self.path else self.column

    def is_under(self, other: Split) -> bool:
        depth = len(other.path)
        return (
            len(self.path) > depth
            and self.path[:depth] == other.path
            and self.path[depth].column == other.column
        )

    def n_repeats(self, others: Iterable[Split]) -> int:
        """How many other tests ask its column of some of the same rows."""
        rivals = (other.path for other in others if other.column == self.column)
        return sum(overlap(self.path, path) for path in rivals if path != self.path)


Structure = tuple[Split, ...]  # sorted, with at most one test in each place


def assemble(splits: Iterable[Split]) -> Structure:
    """The last test in each place, and only those that hang under whole bands or under none."""
    kept: dict[Place, Split] = {}
    for split in sorted({split.place: split for split in splits}.values()):
        parent = split.parent and kept.get(split.parent)
        if not split.path or (parent and split.path[-1].cuts <= set(parent.cuts)):
            kept[split.place] = split
    return tuple(kept.values())


def overlap(path: Path, other: Path) -> bool:
    """Whether a row can lie on both paths."""
    for column, low, high in path:
        for other_column, other_low, other_high in other:
            if column == other_column and (high <= other_low or other_high <= low):
                return False
    return True


def asked_rows(path: Path, codes: np.ndarray) -> np.ndarray:
    """Which rows of `codes` (columns, rows) lie on a path."""
    asked = np.ones(codes.shape[1], bool)
    for column, low, high in path:
        asked &= codes[column] - np.uint8(low) < high - low  # a lower code wraps round
    return asked


def children(structure: Iterable[Split], split: Split) -> list[Split]:
    """The tests that hang under a test's bands."""
    return [other for other in structure if other.path and other.parent == split.place]


def family(structure: Iterable[Split], head: Split) -> list[Split]:
    """A test, and those under it."""
    return [split for split in structure if split == head or split.is_under(head)]


def with_cut_moved(structure: Iterable[Split], split: Split, old: int, new: int) -> list[Split]:
    """In the same order. The tests under the bands follow them."""
    depth = len(split.path)

    def moved(other: Split) -> Split:
        if other.place == split.place:
            return other._replace(cuts=tuple(new if cut == old else cut for cut in other.cuts))
        if not other.is_under(split):
            return other
        ends = (new if end == old else end for end in other.path[depth][1:])
        return other._replace(path=(*split.path, Stretch(split.column, *ends), *other.path[depth + 1 :]))

    return list(map(moved, structure))
