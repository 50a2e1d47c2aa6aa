"""Fewer rows of a table that is too large to prepare within a time limit."""

from dataclasses import replace

import numpy as np

from dgp.data.table import Table

_CELLS_A_SECOND = 2_000_000  # so many are prepared in a fraction of a second
_LEAST_ROWS = 2000


def within_time(table: Table, time_limit: float | None) -> Table:
    """A sample in which rare classes keep more of their rows, and weights make up for that."""
    labels, rows = table.rows.truth, table.rows
    max_rows = max(_LEAST_ROWS, (time_limit or 0) * _CELLS_A_SECOND / (len(table.columns) + 1))
    if time_limit is None or len(labels) <= max_rows:
        return table
    sizes = np.bincount(labels)
    quotas = np.maximum(max_rows * sizes / len(labels), max(30, max_rows / 5 / len(sizes)))
    kept = np.flatnonzero(np.random.default_rng(0).random(len(labels)) * sizes[labels] < quotas[labels])
    sample = rows.take(kept)
    of_all, of_sample = (np.bincount(part.truth, part.weights)[sample.truth] for part in (rows, sample))
    restored = sample.weights * of_all / of_sample
    sample = sample._replace(weights=restored * (sample.copies.sum() / restored.sum()))
    return replace(
        table, frame=table.frame.iloc[kept], rows=sample, positions=table.positions[kept], groups=None
    )
