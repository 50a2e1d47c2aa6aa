"""Moving cuts, with the tests under them, to where the loss is least while all points are held."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dgp.compact.kernels import MISSING, N_CODES
from dgp.compact.objective import Fit, Objective
from dgp.compact.structure import Split, asked_rows, with_cut_moved
from dgp.data.losses import Loss


class Banded(NamedTuple):
    """A fit by bands, which stays the same when a cut moves."""

    starts: np.ndarray  # (scores,)
    splits: list[Split]
    values: list[np.ndarray]  # for each test (bands, voted totals), with missing values in a last band

    def add(self, scores: np.ndarray, place: int, codes: np.ndarray, sign: int = 1) -> None:
        """Add one test's levels to the scores of coded rows."""
        path, column, cuts, voted = self.splits[place]
        by_code = np.repeat(sign * self.values[place].T, np.diff([0, *cuts, MISSING, N_CODES]), axis=1)
        levels = by_code.astype(np.float32).take(codes[column], axis=1)
        for total, level in zip(voted, levels * asked_rows(path, codes) if path else levels, strict=True):
            scores[total] += level

    def scores(self, codes: np.ndarray) -> np.ndarray:
        scores = np.repeat(self.starts.astype(np.float32)[:, None], codes.shape[1], axis=1)
        for place in range(len(self.splits)):
            self.add(scores, place, codes)
        return scores


def banded(objective: Objective, fit: Fit) -> Banded:
    values = []
    for split in fit.structure:
        level = np.zeros((len(split.cuts) + 2, len(split.voted)))
        cuts, heights = objective.band_starts(split), objective.heights(split, fit.steps)
        for band, (cut, height) in enumerate(zip(cuts, np.array(heights), strict=True), 1):
            level[: len(level) - (cut != MISSING)] -= height * objective.share_above(*split.place, cut)[2]
            level[band : len(level) - (cut != MISSING)] += height
        values.append(level)
    starts = np.array([fit.steps.get(score, 0.0) for score in range(objective.loss.n_scores)])
    return Banded(starts, list(fit.structure), values)


def flip_losses(
    levels: Banded,
    places: Sequence[int],
    loss: Loss,
    codes: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """For these tests and each code, what its rows would lose on the other side of the nearest cut."""
    scores, found = levels.scores(codes), np.zeros((len(places), N_CODES))
    losses, flipped = loss.slopes(scores, response, weights).losses, codes.copy()
    for by_test, place in zip(found, places, strict=True):
        split, changed = levels.splits[place], scores.copy()
        nearest = _nearest_cuts(split)
        by_code = np.append(nearest - (np.arange(MISSING) >= nearest), MISSING).astype(np.uint8)
        flipped[split.column] = by_code.take(codes[split.column])
        for member, other in enumerate(levels.splits):
            if member == place or other.is_under(split):
                levels.add(changed, member, codes, -1)
                levels.add(changed, member, flipped)
        flipped[split.column] = codes[split.column]
        rises = loss.slopes(changed, response, weights).losses - losses
        by_test += np.bincount(codes[split.column], rises, N_CODES)
    return found


def _nearest_cuts(split: Split) -> np.ndarray:
    cuts = np.array(split.cuts)
    return cuts[np.abs(np.arange(MISSING)[:, None] + 0.5 - cuts).argmin(axis=1)]


def shifted(
    levels: Banded, places: Sequence[int], losses: np.ndarray, prices: Callable[[int, int], np.ndarray]
) -> Banded:
    """With each cut of these tests where its `flip_losses` plus `prices(column, cut)` are least."""
    splits = levels.splits
    for place, by_code in zip(places, losses, strict=True):
        running, nearest = np.append(0, by_code.cumsum()), _nearest_cuts(splits[place])
        for at, cut in enumerate(splits[place].cuts):
            cut_prices, cuts = prices(splits[place].column, cut), (0, *splits[place].cuts, MISSING)
            codes = np.flatnonzero(nearest == cut)
            low, high = max(codes[0], cuts[at] + 1), min(codes[-1] + 1, cuts[at + 2] - 1, len(cut_prices))
            options = np.arange(low, high + 1)
            costs = np.sign(options - cut) * (running[options] - running[cut]) + cut_prices[options - 1]
            best = int(options[np.argmin(costs + 1e-6 * np.abs(options - cut))])
            splits = with_cut_moved(splits, splits[place], cut, best)
    return levels._replace(splits=splits)


def with_cuts_shifted(objective: Objective, fit: Fit, places: Sequence[int], digit_price: float = 0) -> Fit:
    """The fit with these tests' cuts at their best places, where each digit that a cut takes has a price."""
    levels = banded(objective, fit)
    rows = objective.codes, objective.response, objective.weights
    losses, codings = flip_losses(levels, places, objective.loss, *rows), objective.codings
    splits = shifted(levels, places, losses, lambda column, _: digit_price * codings[column].digits).splits
    if splits == list(fit.structure) or not all(map(objective.allows, splits)):
        return fit
    steps = dict(fit.steps)
    for old, new in zip(fit.structure, splits, strict=True):
        for keys, heights in zip(objective.keys(new), objective.heights(old, fit.steps), strict=False):
            steps.update(zip(keys, heights, strict=True))
    return objective.fit(tuple(sorted(splits)), steps)
