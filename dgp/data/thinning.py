"""Choosing the rows of a large table to learn from, without losing what is rare."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgp.data.columns import Column

_PROBE_ROWS, _COMMON = 4096, 4  # a value is rare if so many rows show it less often than this
_FEW_VALUES = 32
_TELLING = 10.0  # nats, by which a group's classes differ from the table's
_RARE_ROWS_SHARE = 0.2  # of `max_rows`, on top of them


def thin(
    frame: pd.DataFrame, columns: Sequence[Column], labels: np.ndarray, weights: np.ndarray, max_rows: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """About `max_rows` rows, their chances of being kept, and weights that make up for the rest.

    Rare classes keep more of their rows. Rare values that tell the classes apart keep all of theirs.
    """
    sizes, rng = np.bincount(labels), np.random.default_rng(0)
    quotas = np.maximum(max_rows * sizes / len(labels), max(30, max_rows / 5 / len(sizes)))
    chances = np.minimum(quotas / np.maximum(sizes, 1), 1)[labels]
    probe, priors = rng.integers(len(labels), size=_PROBE_ROWS), sizes / len(labels)
    groups = [
        group
        for place, column in enumerate(columns)
        for group in _telling_groups(column, column.encode(frame.iloc[:, place]), probe, labels, priors)
    ]
    room = _RARE_ROWS_SHARE * max_rows
    for _, rows in sorted(groups, key=lambda group: -group[0]):
        if len(rows) <= room:
            chances[rows], room = 1, room - len(rows)
    kept = np.flatnonzero(rng.random(len(labels)) < chances)
    restored, kept_labels = weights[kept] / chances[kept], labels[kept]
    restored *= np.bincount(labels, weights)[kept_labels] / np.bincount(kept_labels, restored)[kept_labels]
    return kept, chances[kept], restored


def _telling_groups(
    column: Column, values: np.ndarray, probe: np.ndarray, labels: np.ndarray, priors: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """The nats a row, and the rows, of each rare category, tail or gap whose classes are not the usual."""
    rare, keys = _rare_rows(column, values, np.sort(values[probe]))
    groups = np.unique(keys, return_inverse=True)[1]
    pairs, counts = np.unique(groups * len(priors) + labels[rare], return_counts=True)
    (group_of, label_of), sizes = np.divmod(pairs, len(priors)), np.bincount(groups)
    surprise = np.bincount(group_of, counts * np.log(counts / sizes[group_of] / priors[label_of]))
    by_chance = np.bincount(group_of) * np.log(len(priors)) / 2
    members = np.split(rare[np.argsort(groups, kind="stable")], sizes.cumsum()[:-1])
    return [(surprise[at] / sizes[at], members[at]) for at in np.flatnonzero(surprise > _TELLING + by_chance)]


def _rare_rows(column: Column, values: np.ndarray, probed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with rare values, and a key that like ones share. `probed` is a sorted sample of values."""
    present = probed[~np.isnan(probed)]
    distinct, counts = np.unique(present, return_counts=True)
    if column.kind == "category" or len(distinct) <= _FEW_VALUES:
        common = distinct[counts >= _COMMON]
        is_common = np.isin(values, common) if len(common) <= _FEW_VALUES else pd.Index(values).isin(common)
    else:
        common = present[[_COMMON, -1 - _COMMON]]
        is_common = (values >= common[0]) & (values <= common[1])
    if len(probed) - len(present) >= _COMMON:
        is_common |= np.isnan(values)
    rare = np.flatnonzero(~is_common)
    keys = values[rare] if column.kind == "category" else np.searchsorted(common, values[rare])
    return rare, np.where(np.isnan(values[rare]), -1, keys)
