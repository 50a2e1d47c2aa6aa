"""What a test asks of a column."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Question:
    """Which encoded values of a column take which branch.

    With `cuts`, branch b takes the values up to and including cut b. With `groups` of category positions, it
    takes those of group b. One more branch takes all other values, unseen categories among them. Missing
    values take branch `missing`, which is one of those or the next number: a branch of their own.
    """

    column: int
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    missing: int = 0

    @property
    def otherwise(self) -> int:
        """The branch of the values that no cut or group claims."""
        return len(self.cuts) + len(self.groups)

    @property
    def n_branches(self) -> int:
        return max(self.otherwise, self.missing) + 1

    def branch(self, value: float) -> int:
        """The branch that one value takes."""
        if value != value:
            return self.missing
        if self.groups:
            return self._group_of.get(int(value), self.otherwise)
        return bisect_left(self.cuts, value)

    def branches(self, values: np.ndarray) -> np.ndarray:
        """The branch that each value takes."""
        taken = np.zeros(len(values), np.intp)
        for branch in range(self.n_branches - 1):
            taken += ~self.takes(branch, values)
        return taken

    def takes(self, branch: int, values: np.ndarray) -> np.ndarray:
        """Which values take this branch or an earlier one; `branch` is not the last."""
        missing_does = self.missing <= branch
        if branch == self.otherwise:
            return ~np.isnan(values)
        if self.cuts:
            return ~(values > self.cuts[branch]) if missing_does else values <= self.cuts[branch]
        members = [position for group in self.groups[: branch + 1] for position in group]
        listed = np.zeros(max(members) + 3, bool)  # ends with a place for later categories and one for unseen
        listed[members] = True
        taken = listed[np.fmin(values, len(listed) - 2).astype(np.intp)]
        return taken | np.isnan(values) if missing_does else taken

    @cached_property
    def _group_of(self) -> dict[int, int]:
        return {position: branch for branch, group in enumerate(self.groups) for position in group}
