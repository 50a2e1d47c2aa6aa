"""How far a line's answer can move the total, with the lines that lie under it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

_NOTHING = (0.0, 0.0)


def opposition(
    keys: Sequence[Any], lines: Sequence[Any], swings: Sequence[float], signs: Sequence[float]
) -> Iterator[tuple[int, float]]:
    """The place of each line that can move some row's total against its sign, and how far; the last first.

    Lines have `after` and `negated`, and name each other by their `keys`. A swing is the most that a line
    itself adds. The bound takes all other answers to be possible, so a line that passes is monotonic.
    """
    gained: dict[Any, tuple[float, float]] = {}  # by a yes: the least and the most
    for place in reversed(range(len(lines))):
        least, most = gained.get(keys[place], _NOTHING)
        least, most = least + swings[place], most + swings[place]
        if signs[place] and (against := -least if signs[place] > 0 else most) > 0:
            yield place, against
        least, most = (-most, -least) if lines[place].negated else (least, most)
        for parent in lines[place].after:
            fall, rise = gained.get(parent, _NOTHING)
            gained[parent] = fall + min(least, 0), rise + max(most, 0)
