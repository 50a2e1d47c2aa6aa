"""Numeric targets."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

_TAIL, _TAIL_ROWS = 0.005, 5  # the share of the rows, and the least number of them, that may be wild
_REACH = 2.0  # how far beyond the others they may lie, in the others' distance from the median


def encode_amounts(target: Any, n_rows: int) -> np.ndarray:
    """The target as finite floats."""
    if target is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    cells = (
        target if isinstance(target, pd.Series) else pd.Series(column_or_1d(np.asarray(target), warn=True))
    )
    if len(cells) != n_rows:
        raise ValueError(
            f"There are {n_rows} rows but {len(cells)} targets: inconsistent numbers of samples."
        )
    try:
        if cells.dtype.kind in "cmM":
            raise TypeError
        amounts = cells.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError("The target must hold real numbers; for classes, use a classifier.") from None
    if not (is_sane := np.abs(amounts) < 1e100).all():
        raise ValueError(f"The target is missing (NaN), infinite or beyond 1e100 in row {is_sane.argmin()}.")
    return amounts


def tamed(amounts: np.ndarray, weights: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The amounts, with the few that lie far beyond all others drawn in; and whether each is a high one."""
    tail = min(max(_TAIL, _TAIL_ROWS / n_rows), 0.05)
    low, median, high = np.quantile(amounts, [tail, 0.5, 1 - tail], method="inverted_cdf", weights=weights)
    reach = _REACH * max(high - median, median - low) or np.inf  # a target may be nearly always the same
    return amounts.clip(
        low - reach, high + reach
    ), amounts > median if median < amounts.max() else amounts == median
