"""Columns that are worked out from another: a date's weekday, month and hour, in UTC."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_HOUR, _DAY = 3600, 86_400
_MONTHS = "January February March April May June July August September October November December"


class Part(NamedTuple):
    categories: tuple[str, ...]  # none for a number
    of_seconds: Callable[[Any], Any]
    least_span: float  # of the training dates, in days; within less, the part would only repeat the date


def _month(seconds: Any) -> Any:
    return (
        np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
        + 0 * seconds
    )


PARTS = {
    "weekday": Part(
        ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
        lambda seconds: (seconds // _DAY + 3) % 7,
        14,
    ),
    "month": Part(tuple(_MONTHS.split()), _month, 400),
    "hour": Part((), lambda seconds: seconds % _DAY // _HOUR, 2),
}


def varied_parts(seconds: np.ndarray) -> list[str]:
    """The parts that come round again within these moments, and are not always the same."""
    known = seconds[~np.isnan(seconds)]
    span = np.ptp(known) / _DAY if len(known) else 0
    return [
        name for name, part in PARTS.items() if span >= part.least_span and np.ptp(part.of_seconds(known))
    ]
