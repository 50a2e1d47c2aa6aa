"""From the search's fit to a scorecard whose bands, points and figures are those of all rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from dgp.compact.kernels import MISSING, N_CODES
from dgp.compact.objective import Fit, Objective
from dgp.compact.pruning import pruned
from dgp.compact.sample import Coded
from dgp.compact.shifting import Banded, banded, flip_losses, shifted, with_cuts_shifted
from dgp.compact.structure import Split, asked_rows, family
from dgp.data.losses import Loss
from dgp.data.questions import Question
from dgp.scorecard.card import Condition, Scorecard, Test
from dgp.scorecard.fitting import Levels
from dgp.scorecard.points import with_points

_DIGIT_PRICE = 1.0  # of a number's, for each digit of a cut
_FREEDOM = 3  # degrees, of a step whose place was searched for
_BLOCK_ROWS = 2**15


class Frozen(NamedTuple):
    card: Scorecard
    coded: Coded  # the rows that it was fitted to
    totals: np.ndarray


def freeze(
    blank: Scorecard, objective: Objective, fit: Fit, coded: Coded, nats: float, is_sample: bool
) -> Frozen:
    """`blank` has the target and constraints. If the objective `is_sample`, all rows now place the cuts."""
    with_cuts = [place for place, split in enumerate(fit.structure) if split.cuts]
    fit = with_cuts_shifted(objective, fit, with_cuts, _DIGIT_PRICE * objective.prices.number)
    levels = banded(objective, pruned(objective, fit, is_thrifty=False))
    if is_sample:
        levels = _placed_by_all_rows(levels, objective, coded)
        coded = _told_apart(levels.splits, coded)
    else:
        levels = _sharpened(levels, objective.loss, coded, nats)
    codings, places = coded.codings, {coding.column.name: place for place, coding in enumerate(coded.codings)}
    tests, by_test = _drafts(levels, objective)
    card = blank.with_tests(tests, columns=tuple(coding.column for coding in objective.codings))

    def bands(card: Scorecard) -> list[np.ndarray]:
        """Questions are put to each code's stand-in, which is far quicker than to each row."""

        def by_row(question: Question, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            place = places[card.columns[question.column].name]
            return answer(codings[place].values).astype(np.uint8).take(coded.codes[place])

        found = [by_row(test.question, test.question.branches) for test in card.tests]
        for test, band in zip(card.tests, found, strict=True):
            for condition in test.conditions:
                np.maximum(band, (1 - by_row(condition.question, condition.holds)) * test.n_bands, out=band)
        return found

    card, totals = with_points(card, Levels(levels.starts, by_test), bands, coded.rows, objective.loss, nats)
    return Frozen(card, coded, totals)


def _told_apart(splits: Sequence[Split], coded: Coded) -> Coded:
    """In the columns that these tests read, one row for all that differ in no band and not in their truth."""
    read = sorted({split.column for split in splits})
    codes = np.empty((len(read), len(coded.rows.truth)), np.uint8)
    for coarse, column in zip(codes, read, strict=True):
        edges = sorted({edge for split in splits if split.column == column for edge in split.band_edges})
        np.repeat(np.array(edges[:-1], np.uint8), np.diff(edges)).take(coded.codes[column], out=coarse)
    codings = tuple(coded.codings[column] for column in read)
    return coded._replace(codings=codings, codes=codes, groups=None).merged()


def _sharpened(levels: Banded, loss: Loss, coded: Coded, nats: float) -> Banded:
    """A teacher that is less sure than the card could be makes all levels too small, by about one factor.

    The rows' own best factor is too large, and is shrunk as van Houwelingen and le Cessie do.
    """
    scores, response = levels.scores(coded.codes), loss.response(coded.rows.truth)
    weights = (coded.rows.weights * nats).astype(np.float32)

    def loss_at(factor: float) -> float:
        return float(loss.slopes(np.float32(factor) * scores, response, weights).losses.sum(dtype=float))

    best = minimize_scalar(loss_at, bounds=(1, 2), options={"xatol": 0.01})
    chi_squared = 2 * (loss_at(0) - best.fun)
    freedom = _FREEDOM * sum(len(split.cuts) * len(split.voted) for split in levels.splits)
    factor = max(best.x * (1 - freedom / max(chi_squared, 1)), 1)
    return levels._replace(starts=factor * levels.starts, values=[factor * level for level in levels.values])


def _placed_by_all_rows(levels: Banded, objective: Objective, coded: Coded) -> Banded:
    """A cut may move to one that is no less round."""
    places, rows = [place for place, split in enumerate(levels.splits) if split.cuts], coded.rows
    losses = np.zeros((len(places), N_CODES))
    for first in range(0, len(rows.truth), _BLOCK_ROWS):
        part = slice(first, first + _BLOCK_ROWS)
        response, weights = objective.loss.response(rows.truth[part]), rows.weights[part].astype(np.float32)
        losses += flip_losses(levels, places, objective.loss, coded.codes[:, part], response, weights)

    def prices(column: int, cut: int) -> np.ndarray:
        digits = coded.codings[column].digits
        return np.where(digits > digits[cut - 1], np.inf, 0)

    return shifted(levels, places, losses, prices)


def _drafts(levels: Banded, objective: Objective) -> tuple[list[Test], list[np.ndarray]]:
    """Tests without points, and their levels. The weightiest come first, each with those under it."""
    n_totals, questions, tests, tables, sizes = objective.loss.n_totals, {}, {}, {}, {}
    for split, values in zip(levels.splits, levels.values, strict=True):
        coding, asked = objective.codings[split.column], asked_rows(split.path, objective.codes)
        by_code = np.repeat(np.arange(len(values)), np.diff(split.band_edges))
        bands = by_code[objective.codes[split.column, asked]]
        weights = np.bincount(bands, objective.weights[asked], len(values)) + 1e-9
        distances = ((values - np.average(values[:-1], 0, weights[:-1])) ** 2).sum(axis=1)
        usual = int(np.argmin(distances[:-1].round(9) - 1e-12 * weights[:-1]))  # of equals, the larger
        has_own = objective.has_missing_band(*split.place)
        by_level = values[:, 0].item if n_totals == 1 else None
        missing = len(values) - 1 if has_own else usual
        for column, low, high in () if coding.is_ordered else split.path:
            if column == split.column:  # the categories that never come here need no mention
                by_code[:low] = by_code[high:MISSING] = usual
        question, order = coding.question(split.column, by_code, usual, missing, by_level)
        questions[split.place] = question, np.take(split.band_edges, order).tolist()
        by_total = np.zeros((n_totals, len(order)))
        by_total[list(split.voted)] = values[order].T
        conditions = tuple(
            _condition(*questions[split.path[:depth], column], low, high)
            for depth, (column, low, high) in enumerate(split.path)
        )
        tests[split] = Test(question, ((0,) * n_totals,) * len(order), conditions)
        tables[split], sizes[split] = by_total, distances @ weights

    def rank(split: Split) -> list[tuple[float, int]]:
        heads = sorted(head for head in levels.splits if head == split or split.is_under(head))
        return [
            (-sum(sizes[one] for one in family(sizes, head)), levels.splits.index(head)) for head in heads
        ]

    ranked = sorted(levels.splits, key=rank)
    return [tests[split] for split in ranked], [tables[split] for split in ranked]


def _condition(question: Question, branch_starts: Sequence[int], low: int, high: int) -> Condition:
    return Condition(question, tuple(at for at, start in enumerate(branch_starts) if low <= start < high))
