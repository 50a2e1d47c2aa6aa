"""The cards, titles and colours that pictures of graphs are made of, as Graphviz's HTML-like labels."""

import html
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.data.wording import name
from dgp.text.explanation import Explanation

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#777777")
INK, GREY, LINE, PALE, PAPER = "#1B2733", "#5B6773", "#8A95A1", "#B9C0C8", "#EEF1F4"
WIDTH, LINES = 30, 8  # of a card's text
LEFT = {"align": "left", "balign": "left"}


def class_colours(n_classes: int) -> list[str]:
    """They repeat after eight, but a vote also names its class."""
    return list(islice(cycle(COLOURS), n_classes))


def vote_colour(scorer: Scorer, points: Sequence[Any]) -> str:
    """A tint of the class that the points help most. One total has a colour up and another down."""
    if all(amount == scorer.target.neutral for amount in points):
        return "white"
    if len(points) == 1:
        size, tables = scorer.target.linear(points[0]), getattr(scorer, "tables", ())
        largest = max(np.abs(scorer.target.linear(table)).max() for table in tables)
        return _tint(COLOURS[int(size > 0)], 0.1 + 0.35 * abs(size) / largest)
    if len(points) > 2 and max(points) == 0:  # it helps none
        return _tint(PALE)
    return _tint(class_colours(len(points))[list(points).index(max(points))])


def votes(scorer: Scorer, points: Sequence[Any]) -> str:
    """Points for one total, or two classes' to a line."""
    if (
        not (isinstance(scorer.target, Classes) and any(points))
        or len(scorer.spoken_target.point_titles) == 1
    ):
        return f"<b>{_with_minus(scorer.vote(points))}</b>"
    given = sorted((label for label, amount in enumerate(points) if amount), key=lambda label: -points[label])
    parts = [
        f"{text(name(scorer.target.labels[at]))} <b>{_with_minus(f'{points[at]:+}')}</b>" for at in given
    ]
    return "<br/>".join(", ".join(parts[start : start + 2]) for start in range(0, len(parts), 2))


def _with_minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")


def arrow_colour(is_followed: bool, has_walk: bool) -> str:
    return INK if is_followed else "#D5DAE0" if has_walk else LINE


def opening(label: str, downward: bool, across: int) -> Iterator[str]:
    """The start of the DOT text. Parts that no arrow joins are packed in rows of `across`."""
    lettering: dict[str, Any] = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": INK, "fontsize": 12}
    direction = "TB" if downward else "LR"
    layout: dict[str, Any] = {"rankdir": direction, "nodesep": 0.2, "ranksep": 0.5, "pad": 0.2}
    if across:
        layout |= {"pack": 14, "packmode": f"array_it{across}"}
    yield "digraph model {"
    yield f"  graph {attributes(**layout, **lettering, labelloc='t', labeljust='l', label=label)}"
    yield f"  node {attributes(**lettering, shape='plain')}"


def title(headline: str, sentences: Sequence[str], notes: Sequence[str], walk: Explanation | None) -> str:
    rows = [font(f"<b>{text(headline, 90)}</b>", size=17)]
    rows += [text(sentence, 125, None) for sentence in sentences]
    rows += [font(text(note, 150, None), GREY, 10) for note in notes]
    if walk:
        rows += [f"<b>{text(f'This row totals {walk.total}. {walk.verdict}', 120)}</b>"]
    return table(([cell(row, **LEFT)] for row in [*rows, " "]), cellpadding=1)


def card(rows: list[list[str]], tag: str | None, shade: str, is_lit: bool) -> str:
    """Rows of cells, with a tag at their left."""
    if tag is not None:
        shade = shade if is_lit else PALE
        tag = font(f"<b>{tag}</b>", "white")
        rows[0].insert(0, cell(tag, rowspan=len(rows), bgcolor=shade, color=shade, port="tag"))
    return table(rows, cellborder=1, cellpadding=4, color=LINE if is_lit else PALE)


def outcome(markup: str, colour: str, is_lit: bool, is_taken: bool, **style: Any) -> str:
    """A card's cell for one answer. Graphviz gives it its `id` only if it has a `title`."""
    frame = {"border": 2, "color": INK} if is_taken else {}
    return cell(
        font(markup, INK if is_lit else PALE), **style, bgcolor=colour if is_lit else "white", **frame
    )


def link_id(source: int, target: int | None) -> str:
    return f"n{source}-{'end' if target is None else f'n{target}'}"


def _tint(colour: str, strength: float = 0.3) -> str:
    return "#" + bytes(round(255 - (255 - part) * strength) for part in bytes.fromhex(colour[1:])).hex()


def text(text: str, width: int = WIDTH, max_lines: int | None = LINES) -> str:
    """Wrapped, and escaped for an HTML-like label, in which Graphviz still expands backslash sequences."""
    width = max([width, *(len(word) for word in text.split() if len(word) <= 2 * WIDTH)])
    words = text.removesuffix(" *")  # a band's mark stays with its last word
    lines = textwrap.wrap(words, width, max_lines=max_lines, placeholder=" …", break_on_hyphens=False)
    lines[-1:] = [line + text[len(words) :] for line in lines[-1:]]
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)


def font(markup: str, colour: str = INK, size: int = 12) -> str:
    return f'<font color="{colour}" point-size="{size}">{markup}</font>'


def cell(markup: str, **style: Any) -> str:
    return f"<td{_pairs(style)}>{markup}</td>"


def table(rows: Iterable[Iterable[str]], **style: Any) -> str:
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return f'<table border="0" cellspacing="0"{_pairs(style)}>{body}</table>'


def attributes(label: str = "", **style: Any) -> str:
    return f"[{_pairs(style).lstrip()}{f' label=<{label}>' if label else ''}]"


def _pairs(style: dict[str, Any]) -> str:
    """No value here holds the user's text."""
    return "".join(f' {key}="{value}"' for key, value in style.items())
