"""A scorecard as a decision graph: each test a node with its branches, and an arrow to each test under it.

Ids name tests (n0) and their bands (n0-2).
"""

from collections.abc import Iterator
from itertools import groupby

from dgp.data.wording import count, name, percent
from dgp.export import markup
from dgp.scorecard.card import Scorecard
from dgp.scorecard.printing import sheet_of
from dgp.scorecard.table import Band, bands_of
from dgp.text.explanation import Explanation
from dgp.text.printout import headline
from dgp.validation.record import Record

_WIDTH = 44  # characters of a band's text


def card_lines(card: Scorecard, record: Record, walk: Explanation | None, across: int) -> Iterator[str]:
    """DOT text, with `across` root tests in each column."""
    sheet, parents = sheet_of(card, record.n_rows), [card.parent(place) for place in range(card.n_tests)]
    arrows = " Ask a test with arrows only if one leaves your band." * any(parents)
    start = f"Start with {card.vote(card.start)}. " * (bool(sheet.start) and any(card.start))
    sentences = [start + sheet.instruction + arrows, card.rule()] if card.tests else []
    yield from markup.opening(
        markup.title(
            headline(card, record), sentences, [note for note in sheet.notes if note[0] in "*G"], walk
        ),
        False,
        across,
    )
    yield from _in_reading_order([place for place, parent in enumerate(parents) if not parent], across)
    by_test = [list(bands) for _, bands in groupby(bands_of(card), lambda band: band.test)]
    for place, (test, bands, parent) in enumerate(zip(card.tests, by_test, parents, strict=True)):
        taken = test.band(walk.row) if walk else None
        is_lit = not walk or taken is not None
        title = f"<b>{markup.text(name(bands[0].column), _WIDTH)}</b>"
        if test.conditions and not parent:  # no single test's bands stand for its condition
            title += "<br/>" + markup.text(f"only if {bands[0].condition}", _WIDTH, None)
        rows = [
            [
                markup.cell(
                    markup.font(title, markup.INK if is_lit else markup.PALE),
                    colspan=3,
                    bgcolor=markup.PAPER,
                    align="left",
                    balign="left",
                )
            ]
        ]
        for at, (band, line) in enumerate(zip(bands, sheet.tests[place], strict=True)):
            rows.append(
                _cells(
                    card,
                    band,
                    line.label,
                    f"n{place}-{at}",
                    not walk or at == taken,
                    at == taken,
                    record.n_rows,
                )
            )
        label = markup.card(rows, str(place + 1), markup.LINE if test.conditions else markup.INK, is_lit)
        yield f"  n{place} {markup.attributes(id=f'n{place}', label=label)}"
        above, leading = parent or (0, [])
        for at in leading:
            is_followed = walk is not None and card.tests[above].band(walk.row) == at
            style = markup.attributes(
                id=f"n{above}-{at}~{place}",
                arrowsize=0.6,
                color=markup.arrow_colour(is_followed, walk is not None),
            )
            yield f'  n{above}:"n{above}-{at}":e -> n{place}:tag:w {style}'
    yield "}"


def _in_reading_order(roots: list[int], n_rows: int) -> Iterator[str]:
    """Graphviz packs parts in the order in which they are named, and fills each column from the bottom."""
    for first in range(0, len(roots), n_rows):
        column = roots[first : first + n_rows]
        yield from (f'  blank{row} [label=""]' for row in range(len(column), n_rows))
        yield from (f"  n{place}" for place in reversed(column))


def _cells(
    card: Scorecard, band: Band, label: str, key: str, is_lit: bool, is_taken: bool, n_rows: int
) -> list[str]:
    shade = markup.INK if is_lit else markup.PALE
    share = f"{percent(band.tally.rows / max(n_rows, 1))}%" if band.tally else " "
    return [
        markup.cell(markup.font(markup.text(label, _WIDTH, None) or " ", shade), align="left", balign="left"),
        markup.cell(markup.font(share, markup.GREY if is_lit else markup.PALE, 9), align="right"),
        markup.outcome(
            markup.votes(card, band.points),
            markup.vote_colour(card, band.points),
            is_lit,
            is_taken,
            id=key,
            title=count(band.tally.rows, "training row") if band.tally else "points",
            port=key,
            align="right",
            balign="right",
        ),
    ]
