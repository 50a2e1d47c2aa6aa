"""The cards, titles and colours that pictures of graphs are made of, as Graphviz's HTML-like labels."""

import html
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any

from dgp.graph.explain import Explanation
from dgp.graph.nodes import Graph
from dgp.graph.wording import vote

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#777777")
INK, GREY, LINE, PALE, PAPER = "#1B2733", "#5B6773", "#8A95A1", "#B9C0C8", "#EEF1F4"
WIDTH, LINES = 30, 8  # of a card's text


def class_colours(graph: Graph) -> list[str]:
    """A colour for each class. They repeat after eight, but a vote also names its class."""
    return list(islice(cycle(COLOURS), len(graph.classes)))


def vote_colour(graph: Graph, points: Sequence[int]) -> str:
    """A tint of the class that the points help most."""
    if graph.is_numeric and any(points):
        return _tint(COLOURS[points[0] > 0])
    if len(points) > 2 and max(points) == 0 > min(points):  # it helps none
        return _tint(PALE)
    return _tint(class_colours(graph)[list(points).index(max(points))]) if any(points) else "white"


def arrow_colour(is_followed: bool, has_walk: bool) -> str:
    return INK if is_followed else "#D5DAE0" if has_walk else LINE


def opening(label: str, downward: bool, n_packed: int) -> Iterator[str]:
    """The start of the DOT text. Parts that no arrow joins are packed in a grid for about `n_packed`."""
    lettering: dict[str, Any] = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": INK, "fontsize": 12}
    layout: dict[str, Any] = {
        "rankdir": "TB" if downward else "LR",
        "nodesep": 0.2,
        "ranksep": 0.5,
        "pad": 0.2,
    }
    if n_packed:
        layout |= {"pack": 14, "packmode": f"array_it{math.isqrt(n_packed) + 1}"}
    yield "digraph model {"
    yield f"  graph {attributes(**layout, **lettering, labelloc='t', labeljust='l', label=label)}"
    yield f"  node {attributes(**lettering, shape='plain')}"


def title(headline: str, sentences: Sequence[str], notes: Sequence[str], walk: Explanation | None) -> str:
    rows = [font(f"<b>{text(headline, 90)}</b>", size=17)]
    rows += [text(sentence, 125) for sentence in sentences]
    rows += [font(text(note, 150), GREY, 10) for note in notes]
    if walk:
        totals = vote(walk.graph, walk.graph.score(walk.row))
        rows += [f"<b>{text(f'This row totals {totals}. {walk.verdict}', 120)}</b>"]
    return table(([cell(row, align="left", balign="left")] for row in [*rows, " "]), cellpadding=1)


def card(rows: list[list[str]], tag: str | None, shade: str, is_lit: bool) -> str:
    """Rows of cells, with a tag at their left."""
    if tag is not None:
        shade = shade if is_lit else PALE
        rows[0].insert(0, cell(font(f"<b>{tag}</b>", "white"), rowspan=len(rows), bgcolor=shade, color=shade))
    return table(rows, cellborder=1, cellpadding=4, color=LINE if is_lit else PALE)


def outcome(markup: str, colour: str, is_lit: bool, is_taken: bool, **style: Any) -> str:
    """A card's cell for one answer. Graphviz gives it its `id` only if it has a `title`."""
    frame = {"border": 2, "color": INK} if is_taken else {}
    return cell(
        font(markup, INK if is_lit else PALE), **style, bgcolor=colour if is_lit else "white", **frame
    )


def link_id(source: int, target: int | None) -> str:
    return f"n{source}-{'end' if target is None else f'n{target}'}"


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - part) * 3 // 10 for part in bytes.fromhex(colour[1:])).hex()


def text(text: str, width: int = WIDTH) -> str:
    """Wrapped, and escaped for an HTML-like label, in which Graphviz still expands backslash sequences."""
    width = max([width, *(len(word) for word in text.split() if len(word) <= 2 * WIDTH)])
    lines = textwrap.wrap(text, width, max_lines=LINES, placeholder=" …", break_on_hyphens=False)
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
