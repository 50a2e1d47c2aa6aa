"""How far off a numeric model's predictions are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dgp.data.numerals import significant

COVERAGE = 0.8
_MOST_BANDS, _BAND_ROWS = 5, 150


@dataclass(frozen=True)
class Errors:
    """Larger predictions often miss by more, so each band of them has its own interval."""

    typical: float  # the median distance from the truth
    r2: float
    edges: tuple[float, ...]  # each band but the first starts at one
    intervals: tuple[tuple[float, float], ...]  # for each band, what to add to a prediction
    is_held_out: bool

    def around(self, predictions: np.ndarray) -> np.ndarray:
        """The intervals, as (rows, 2)."""
        return (
            predictions[:, None] + np.array(self.intervals)[np.searchsorted(self.edges, predictions, "right")]
        )


def r_squared(
    predictions: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None, scatter: float = 0
) -> float:
    weights = np.ones(len(truth)) if weights is None else weights
    whole = weights @ (truth - np.average(truth, weights=weights)) ** 2 + scatter
    return float(1 - (weights @ (truth - predictions) ** 2 + scatter) / whole) if whole else 0.0


def measure_errors(
    predictions: np.ndarray, truth: np.ndarray, weights: np.ndarray, is_held_out: bool
) -> Errors:
    predictions, truth, weights = (own[weights > 0] for own in (predictions, truth, weights))

    def quantiles(
        values: np.ndarray, shares: list[float], rows: np.ndarray | slice = slice(None)
    ) -> list[float]:
        found = np.quantile(values[rows], shares, method="inverted_cdf", weights=weights[rows])
        return [significant(value, 2) for value in found]

    n_bands = int(np.clip(len(truth) // _BAND_ROWS, 1, _MOST_BANDS))
    edges: list[float] = []
    for edge in quantiles(predictions, [place / n_bands for place in range(1, n_bands)]):
        n_below = np.count_nonzero((predictions < edge) & (predictions >= max(edges, default=-np.inf)))
        edges += [edge] * bool(min(n_below, np.count_nonzero(predictions >= edge)) >= _BAND_ROWS / 2)
    bands, tail = np.searchsorted(edges, predictions, "right"), (1 - COVERAGE) / 2
    intervals = (
        quantiles(truth - predictions, [tail, 1 - tail], bands == band) for band in range(len(edges) + 1)
    )
    return Errors(
        quantiles(np.abs(truth - predictions), [0.5])[0],
        round(r_squared(predictions, truth, weights), 4),
        tuple(edges),
        tuple((low, high) for low, high in intervals),
        is_held_out,
    )
