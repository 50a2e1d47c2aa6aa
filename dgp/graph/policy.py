"""What the analyst has laid down for a model: constraints, the scale of its points, and how it decides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dgp.data.columns import UNSEEN, Column


@dataclass(frozen=True)
class Steering:
    """Constraints, by column name. A direction is 1 if the second class's chance never falls as it rises."""

    monotonic: tuple[tuple[str, Literal[-1, 1]], ...] = ()
    require: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    cuts: tuple[tuple[str, tuple[float, ...]], ...] = ()  # each band starts at one of these


@dataclass(frozen=True)
class Scaling:
    """A scorecard's scale: so many `points` at `odds` to 1 for a class, and `double` more to double them.

    The class is `label`, by default the commoner of the two.
    """

    points: float = 600
    odds: float = 50
    double: float = 20
    label: bool | int | float | str | None = None

    @property
    def unit(self) -> float:
        """One point, in log odds."""
        return math.log(2) / self.double

    @property
    def even_total(self) -> float:
        """The total at odds of 1 to 1."""
        return self.points - math.log(self.odds) / self.unit


@dataclass(frozen=True)
class Decision:
    """The prediction is the class whose probability times its weight is largest.

    The weights are the costs of missing each class, or were set to reach a `recall` of one class, or by hand.
    """

    weights: tuple[float, ...]
    basis: Literal["costs", "held-out recall", "recall", "hand"]
    recall: tuple[int, float] | None = None  # a class, and the share of it to find


def find_class(classes: Sequence[Any], label: Any, setting: str) -> int:
    """Where a label stands among the classes. It may be spelled as text, as on a command line."""
    if label in list(classes):
        return list(classes).index(label)
    if (place := Column("", "category", tuple(classes)).encode_cell(label)) == UNSEEN or place != place:
        raise ValueError(f"{setting} names {label!r}, but the classes are {', '.join(map(repr, classes))}.")
    return int(place)
