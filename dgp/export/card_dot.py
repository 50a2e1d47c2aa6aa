"""A scorecard as a decision graph: each test a node with its branches, and an arrow to each test under it.

Ids name tests (n0) and their bands (n0-2).
"""

from collections.abc import Iterator

from dgp.data.wording import count, name, percent
from dgp.export import markup
from dgp.scorecard.card import Scorecard
from dgp.scorecard.printing import Line, sheet_of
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
    notes = [note for note in sheet.notes if note[0] in "*G"]
    yield from markup.opening(markup.title(headline(card, record), sentences, notes, walk), False, across)
    yield from _in_reading_order([place for place, parent in enumerate(parents) if not parent], across)
    for place, (test, lines, parent) in enumerate(zip(card.tests, sheet.tests, parents, strict=True)):
        taken = test.band(walk.row) if walk else None
        is_lit = not walk or taken is not None
        title = f"<b>{markup.text(name(lines[0].band.column), _WIDTH)}</b>"
        if test.conditions and not parent:  # no single test's bands stand for its condition
            title += "<br/>" + markup.text(f"only if {lines[0].band.condition}", _WIDTH, None)
        title = markup.font(title, markup.INK if is_lit else markup.PALE)
        rows = [[markup.cell(title, colspan=3, bgcolor=markup.PAPER, **markup.LEFT)]]
        for at, line in enumerate(lines):
            rows.append(_cells(card, line, f"n{place}-{at}", at == taken if walk else None, record.n_rows))
        label = markup.card(rows, str(place + 1), markup.LINE if test.conditions else markup.INK, is_lit)
        yield f"  n{place} {markup.attributes(id=f'n{place}', label=label)}"
        above, leading = parent or (0, [])
        for at in leading:
            is_followed = walk is not None and card.tests[above].band(walk.row) == at
            colour = markup.arrow_colour(is_followed, walk is not None)
            style = markup.attributes(id=f"n{above}-{at}~{place}", arrowsize=0.6, color=colour)
            yield f'  n{above}:"n{above}-{at}":e -> n{place}:tag:w {style}'
    yield "}"


def _in_reading_order(roots: list[int], n_rows: int) -> Iterator[str]:
    """Graphviz packs parts in the order in which they are named, and fills each column from the bottom."""
    for first in range(0, len(roots), n_rows):
        column = roots[first : first + n_rows]
        yield from (f'  blank{row} [label=""]' for row in range(len(column), n_rows))
        yield from (f"  n{place}" for place in reversed(column))


def _cells(card: Scorecard, line: Line, key: str, is_taken: bool | None, n_rows: int) -> list[str]:
    """`is_taken` is None if no row's walk is shown."""
    is_lit, tally, points = is_taken is not False, line.band.tally, line.band.points
    label = markup.font(markup.text(line.label, _WIDTH, None) or " ", markup.INK if is_lit else markup.PALE)
    share = f"{percent(tally.rows / max(n_rows, 1))}%" if tally else " "
    title = count(tally.rows, "training row") if tally else "points"
    style = {"id": key, "title": title, "port": key, "align": "right", "balign": "right"}
    votes, colour = markup.votes(card, points), markup.vote_colour(card, points)
    return [
        markup.cell(label, **markup.LEFT),
        markup.cell(markup.font(share, markup.GREY if is_lit else markup.PALE, 9), align="right"),
        markup.outcome(votes, colour, is_lit, bool(is_taken), **style),
    ]
