"""From the user's table to coded rows: which columns take part, their order, and their thresholds."""

from dataclasses import replace

import numpy as np

from dgp.compact.steering import with_order
from dgp.compact.thresholds import Thresholds, find_thresholds, given_thresholds
from dgp.data.levels import with_levels
from dgp.data.table import Table
from dgp.data.training import Training, make_training
from dgp.graph.policy import Steering

MAX_COLUMNS = 256  # of a wider table, those that tell most by themselves
MAX_CATEGORIES = 20_000  # rarer ones share a code
_SCREENING_ROWS, _SCREENING_BINS = 8192, 4


def code_table(
    table: Table, steering: Steering, max_columns: int = MAX_COLUMNS
) -> tuple[Training, dict[str, Thresholds]]:
    """The distinct coded rows, and the thresholds of each column of numbers or dates."""
    if len(table.columns) > max_columns:
        merits = np.where(
            [own.name in steering.require for own in table.columns], np.inf, _association(table)
        )
        kept = np.sort(np.argsort(-merits, kind="stable")[: max(max_columns, len(steering.require))])
        table = replace(
            table, frame=table.frame.iloc[:, kept], columns=tuple(table.columns[at] for at in kept)
        )
    columns = tuple(
        with_order(
            with_levels(column, table.frame.iloc[:, place]),
            steering,
            len(table.classes),
        )
        for place, column in enumerate(table.columns)
    )
    table = replace(table, columns=columns)
    weights, given = table.weights * table.chances, dict(steering.cuts)
    thresholds = {
        column.name: given_thresholds(table, place, given[column.name])
        if column.name in given
        else find_thresholds(table, place, weights)
        for place, column in enumerate(columns)
        if column.kind != "category"
    }
    return make_training(
        table, lambda column, *_: thresholds[column.name].tops.tolist(), MAX_CATEGORIES
    ), thresholds


def _association(table: Table) -> np.ndarray:
    """Each column's chi-squared against the classes, in standard deviations: sure independence screening."""
    n_classes, weights = len(table.classes), table.weights * table.chances
    weights = weights / weights.mean()
    priors = np.bincount(table.labels, weights, n_classes) / weights.sum()
    scores = np.empty(len(table.columns))
    for place, column in enumerate(table.columns):
        values = table.values(place)
        if column.kind == "category":
            bins = np.nan_to_num(values + 1).astype(np.intp)
        else:
            sample = np.sort(values[:: 1 + len(values) // _SCREENING_ROWS])
            edges = [*sample[len(sample) * np.arange(1, _SCREENING_BINS) // _SCREENING_BINS], np.inf]
            bins = np.searchsorted(np.sort(edges), values)
        counts = np.bincount(bins * n_classes + table.labels, weights, (bins.max() + 1) * n_classes)
        scores[place] = heterogeneity(counts.reshape(-1, n_classes), priors)
    return scores


def heterogeneity(counts: np.ndarray, priors: np.ndarray) -> float:
    """Pearson's chi-squared of `counts` (groups, classes), in its standard deviations above pure chance."""
    counts, priors = counts[counts.any(axis=1)][:, priors > 0], priors[priors > 0]
    sizes, n_classes = counts.sum(axis=1), len(priors)
    expected, freedom = np.outer(sizes, priors), (len(sizes) - 1) * (n_classes - 1)
    # Small groups and rare classes widen the usual 2 x freedom (Haldane).
    widening = ((1 / priors).sum() - n_classes**2 - 2 * n_classes + 2) * (1 / np.maximum(sizes, 1)).sum()
    return float(
        (((counts - expected) ** 2 / expected).sum() - freedom) / np.sqrt(2 * freedom + max(widening, 1))
    )
