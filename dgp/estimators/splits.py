"""Test rows that a model cannot know from its training rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_BY_CHANCE = 0.5  # rows; a pattern that independent columns would give less often does not recur by nature
_MANY_PATTERNS = 10  # so many counts hardly share a factor by chance
_LATEST = 0.2  # of the rows


class Units(NamedTuple):
    """For each row, the number of the unit that stays in one fold; and how many rows are copies."""

    numbers: np.ndarray
    n_copies: int


def find_units(frame: pd.DataFrame, labels: np.ndarray, groups: pd.Series | None) -> Units:
    """Rows are joined by being copies, or by their group."""
    copies = _copies(frame, labels)
    rows, firsts = np.arange(len(frame)), []
    for keys in [copies] if groups is None else [copies, pd.factorize(groups)[0]]:
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(np.where(keys < 0, rows, first[places]))
    ends = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(rows), len(rows)))
    return Units(connected_components(links, directed=False)[1], int((firsts[0] != rows).sum()))


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _copies(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """A key that copies share. Rows of a few yes/no columns recur by nature, and are no copies."""
    patterns = pd.factorize(row_hashes(frame))[0]
    if patterns.max() + 1 == len(frame):
        return patterns
    expected = np.full(len(frame), float(len(frame)))
    for _, cells in frame.items():
        codes = pd.factorize(cells)[0] + 1
        expected *= np.bincount(codes)[codes] / len(frame)
    # A table that was saved several times over has copies even among those.
    equals = pd.factorize(patterns * len(frame) + pd.factorize(labels)[0])[0]
    times_saved = np.gcd.reduce(counts := np.bincount(equals))
    if len(counts) < _MANY_PATTERNS or (counts == times_saved).all() and _is_full_design(frame, len(counts)):
        times_saved = 1
    blocks = pd.Series(equals).groupby(equals).cumcount().to_numpy() // times_saved
    return np.where(expected < _BY_CHANCE, patterns, (equals + 1) * len(frame) + blocks)


def _is_full_design(frame: pd.DataFrame, n_patterns: int) -> bool:
    """Whether every combination of values occurs, as in an experiment with replicates."""
    return frame.shape[1] > 1 and np.log(frame.nunique(dropna=False)).sum() <= np.log(n_patterns + 0.5)


def make_folds(strata: np.ndarray, n_folds: int, seed: int, units: np.ndarray) -> list[np.ndarray]:
    """The test rows of stratified folds of whole units. A class's only unit is in none."""
    codes = pd.factorize(strata, sort=True)[0]
    # A unit stands for its rarest class, so that this is spread over the folds.
    by_rarity = np.argsort(np.bincount(codes)[codes], kind="stable")
    codes = codes[by_rarity[np.unique(units[by_rarity], return_index=True)[1]]]
    order = np.random.default_rng(seed).permutation(np.flatnonzero(np.bincount(codes)[codes] > 1))
    order = order[np.argsort(codes[order], kind="stable")]
    return [np.flatnonzero(np.isin(units, order[fold::n_folds])) for fold in range(min(n_folds, len(order)))]


def latest_rows(times: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The earlier rows, and about the latest fifth. No moment is in both, and a gap is in neither."""
    ranks = pd.factorize(times, sort=True)[0]
    known = ranks[ranks >= 0]
    first = max(1, int(np.quantile(known, 1 - _LATEST, method="higher"))) if len(known) else 1
    return np.flatnonzero((ranks >= 0) & (ranks < first)), np.flatnonzero(ranks >= first)
