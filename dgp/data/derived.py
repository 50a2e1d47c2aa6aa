"""Columns that are worked out from others: a date's weekday, month and hour, in UTC.

A new kind needs an entry here, and its formula in each export.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

_HOUR, _DAY = 3600, 86_400
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"


class Derivation(NamedTuple):
    """Its functions take the encoded values of each input."""

    title: str  # with {} for each input's name
    input_kind: Literal["number", "date"]
    compute: Callable[..., Any]
    is_useful: Callable[..., Any]  # whether the search is offered it, on these training rows
    categories: tuple[str, ...] = ()  # none for a number

    @property
    def n_inputs(self) -> int:
        return self.title.count("{}")


def _date_part(title: str, compute: Callable[[Any], Any], least_days: float, names: str = "") -> Derivation:
    """Within fewer days, the part would only repeat the date."""

    def comes_round(seconds: np.ndarray) -> Any:
        known = seconds[~np.isnan(seconds)]
        return len(known) and np.ptp(known) >= least_days * _DAY and np.ptp(compute(known))

    return Derivation(f"{title} of {{}}", "date", compute, comes_round, tuple(names.split()))


def _month(seconds: Any) -> Any:
    months = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, months % 12)


DERIVATIONS = {
    "weekday": _date_part("weekday", lambda seconds: (seconds // _DAY + 3) % 7, 14, _WEEKDAYS),
    "month": _date_part("month", _month, 400, _MONTHS),
    "hour": _date_part("hour", lambda seconds: seconds % _DAY // _HOUR, 2),
}
