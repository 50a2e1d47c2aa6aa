"""The table from a scorecard's total to its probabilities."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dgp.data.target import Classes
from dgp.data.wording import name, percent
from dgp.scorecard.card import Scorecard

_MOST_CELLS = 44
_SURE = 0.99


class Lookup(NamedTuple):
    """A heading and a row of figures under it, or several rows. `cells` are its columns."""

    titles: list[str]
    cells: list[list[str]]
    turns: set[int] = set()  # the cells at which another class is predicted


def possible_totals(card: Scorecard) -> np.ndarray:
    """All sums of one band from each test; a few may be beyond any row."""
    totals = np.array(card.start[:1])
    for test, table in zip(card.tests, card.tables, strict=True):
        totals = np.unique(totals[:, None] + table[0, : test.n_bands + bool(test.conditions)])
    return totals


def _span(one: str, other: str) -> str:
    """From one printed chance to another. Those beyond what is printed count as 0 and 100."""
    ends = ["0" if text[0] == "<" else "100" if text[0] == ">" else text for text in (one, other)]
    return one if one == other else "-".join(ends)


def totals_lookup(card: Scorecard, target: Classes) -> Lookup:
    """Every total, or ranges that cover them all. No range spans a cut-off. Grades get the middle of each."""
    totals = possible_totals(card)
    shown = [target.counted] if len(target.labels) == 2 else target.order
    chances, winners = target.expected(totals[None])[shown], target.outcomes(totals[None])
    # Where a class is rare, its small chances matter.
    least = min(1 - _SURE, min(target.frequencies) / (sum(target.frequencies) or 1) / 5)
    texts = [
        tuple(_chance(share, least, len(shown) > 1) for share in by_class) for by_class in chances.T.tolist()
    ]
    runs = [list(run) for _, run in groupby(range(len(totals)), lambda at: (winners[at], texts[at]))]
    most = _MOST_CELLS if len(shown) == 1 else _MOST_CELLS * 3 // 4
    if len(runs) > most:
        reach = totals[runs[-1][0]] - totals[runs[0][-1]]
        widths = (digit * 10**power for power in range(9) for digit in (2, 5, 10))
        width = next(width for width in widths if reach < width * most / 1.5)
        ranges = np.clip(totals, totals[runs[0][-1]], totals[runs[-1][0]]) // width
        runs = [list(run) for _, run in groupby(range(len(totals)), lambda at: (winners[at], ranges[at]))]
    cells = []
    for run in runs:
        low, high, joint = totals[run[0]], totals[run[-1]], " to " if totals[0] < 0 else "-"
        first, last = (run[0], run[-1]) if len(shown) == 1 else (run[len(run) // 2],) * 2
        figures = map(_span, texts[first], texts[last], strict=True)
        cells.append([str(low) if low == high else f"{low}{joint}{high}", *figures])
    turns = {at for at in range(1, len(runs)) if winners[runs[at][0]] != winners[runs[at - 1][0]]}
    titles = (f"{name(target.labels[at])}, {'about ' * (len(shown) > 1)}%" for at in shown)
    return Lookup(["total", *titles], cells, turns)


def _chance(share: float, least: float, is_whole: bool) -> str:
    if is_whole:
        return f"{100 * share:.0f}"
    edge = 10.0 ** math.floor(math.log10(max(least, 1e-6)))
    if share < edge:
        return f"<{100 * edge:g}"
    return f">{100 - 100 * edge:g}" if share > 1 - edge else percent(share)


def leads_lookup(target: Classes) -> Lookup:
    """From a class's lead over another to its chance between the two."""
    reach = math.log(_SURE / (1 - _SURE)) / target.scale
    leads = range(0, math.ceil(reach) + 1, math.ceil(reach / 10))
    cells = [[str(lead), percent(1 / (1 + math.exp(-target.scale * lead)))] for lead in leads]
    return Lookup(["lead over another class", "chance of the two, about %"], cells)


def lookup(card: Scorecard) -> Lookup | None:
    """The table under a card of classes."""
    if not isinstance(card.target, Classes):
        return None
    return totals_lookup(card, card.target) if card.target.ranks else leads_lookup(card.target)
