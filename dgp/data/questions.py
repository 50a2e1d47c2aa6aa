"""What a test asks of a column."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Question:
    """Which encoded values of a column take which branch.

    With `cuts`, branch b takes the values up to and including cut b. With `groups` of category positions, it
    takes those of group b. One more branch takes all other values, unseen categories among them. Missing
    values take branch `missing`, which is one of those or the next number: a branch of their own.

    If `unlisted` names a group, that takes all other values, and there is no further branch for them.
    """

    column: int
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    missing: int = 0
    unlisted: int | None = field(default=None, repr=False)  # a layout's key holds the repr

    @property
    def otherwise(self) -> int:
        """The branch of the values that no cut or group claims."""
        return len(self.cuts) + len(self.groups) if self.unlisted is None else self.unlisted

    @property
    def n_present(self) -> int:
        """How many branches take values that are not missing."""
        return len(self.cuts) + len(self.groups) + (self.unlisted is None)

    @property
    def n_branches(self) -> int:
        return max(self.n_present, self.missing + 1)

    def branch(self, value: float) -> int:
        """The branch that one value takes."""
        if value != value:
            return self.missing
        if self.groups:
            return self._group_of.get(int(value), self.otherwise)
        return bisect_left(self.cuts, value)

    def branches(self, values: np.ndarray) -> np.ndarray:
        """The branch that each value takes."""
        return self.outcomes(values, range(self.n_branches)).astype(np.intp)

    def outcomes(self, values: np.ndarray, by_branch: Sequence[int]) -> np.ndarray:
        """For each value, its branch's entry. The entries are not negative, and come in the smallest type."""
        entries = np.array(by_branch, np.min_scalar_type(max(by_branch)))
        if self.groups:
            by_category = entries[self._category_branches]
            later, missing = len(by_category) - 3, len(by_category) - 2
            return by_category.take(np.fmin(np.minimum(values, later), missing).astype(np.intp))
        # A missing value meets no comparison. So all start in its branch, and move out from there.
        home = self.missing % self.n_present
        found = np.full(len(values), entries[home])
        for branch, (cut, rise) in enumerate(zip(self.cuts, entries[1:] - entries[:-1], strict=False)):
            if rise:  # a fall has wrapped round
                is_beyond, move = (values > cut, np.add) if branch >= home else (values <= cut, np.subtract)
                move(found, is_beyond.view(np.uint8) if rise == 1 else is_beyond.view(np.uint8) * rise, found)
        if entries[self.missing] != entries[home]:
            found += np.isnan(values).view(np.uint8) * (entries[[self.missing]] - entries[home])
        return found

    def takes(self, branch: int, values: np.ndarray) -> np.ndarray:
        """Which values take this branch or an earlier one; `branch` is not the last."""
        if self.groups or branch == len(self.cuts):
            by_branch = [int(other <= branch) for other in range(self.n_branches)]
            return self.outcomes(values, by_branch).view(bool)
        return ~(values > self.cuts[branch]) if self.missing <= branch else values <= self.cuts[branch]

    @cached_property
    def _category_branches(self) -> np.ndarray:
        """By position, and then for all later categories, for missing values and for unseen ones (-1)."""
        listed = [self.branch(place) for place in range(max(self._group_of, default=0) + 1)]
        return np.array([*listed, self.otherwise, self.missing, self.otherwise])

    @cached_property
    def _group_of(self) -> dict[int, int]:
        return {position: branch for branch, group in enumerate(self.groups) for position in group}
