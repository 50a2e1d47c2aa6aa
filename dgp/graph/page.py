"""A compact graph as a form that is filled in once, from top to bottom."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from dgp.graph.errors import COVERAGE, Errors
from dgp.graph.nodes import Graph, Line
from dgp.graph.phrases import Phrases, gate, votes
from dgp.graph.record import Record
from dgp.graph.rules import accuracy, constant_note, decision, headline
from dgp.graph.wording import amount, grouped, has_one_score, name, voted_name

WIDTH = 100
_INDENT = "    "
_MOST_TOTALS = 14  # in the table of probabilities
_WIDEST_LABEL = 24
_SURE = 0.99


def page(graph: Graph, record: Record) -> str:
    """The text from which a person can work out any row's prediction."""
    phrases = Phrases(graph, record.traffic)
    start_at = f"Start at {amount(graph, graph.base[graph.counted])}, and add"
    first_words, notes = start_at if graph.scaling or graph.is_numeric else "Add", phrases.notes
    added = "amount" if graph.is_numeric else "points"
    opening = f"{headline(graph, record)}. {first_words} the {added} of each line that applies."
    if graph.is_numeric:
        chances, notes = (
            _intervals(record.errors),
            [" ".join([decision(graph), *accuracy(record.errors)]), *notes],
        )
    elif len(graph.classes) == 2:
        chances, notes = _totals(graph), [_verdict(graph, record), *notes]
    else:
        chances, opening = _leads(graph), f"{opening} {start(graph)} {decision(graph)}"
        notes = [*constant_note(graph, record), *notes]
    closing = [row for note in notes for row in _wrap(note)]
    opening_rows = textwrap.wrap(opening, WIDTH, break_on_hyphens=False)
    return "\n".join([*opening_rows, *_table(graph, record, phrases), "", *chances, *closing])


def band_titles(errors: Errors) -> list[str]:
    """The bands of predictions that each have their own interval."""
    edges = list(map(grouped, errors.edges))
    return [f"below {edges[0]}", *(f"from {edge}" for edge in edges)] if edges else ["any"]


def points_title(graph: Graph) -> str:
    if graph.is_numeric:
        return "amount"
    return f"points for {name(graph.classes[graph.counted])}" if has_one_score(graph) else "points"


def _intervals(errors: Errors | None) -> list[str]:
    """The table from a prediction to where the truth mostly lies."""
    if errors is None:
        return []
    rows = [
        ("prediction", *band_titles(errors)),
        *(
            (title, *(grouped(own[end], "+") for own in errors.intervals))
            for end, title in enumerate((f"{COVERAGE:.0%} lie from", "to"))
        ),
    ]
    widths = [max(map(len, cells)) + 2 for cells in zip(*rows, strict=True)]
    return [title.ljust(widths[0] - 2) + "".join(map(str.rjust, cells, widths[1:])) for title, *cells in rows]


def _verdict(graph: Graph, record: Record) -> str:
    if np.count_nonzero(np.sum(record.confusion, axis=0)) > 1 or not record.is_current:
        return decision(graph)
    return f"{decision(graph)} All training rows get the same."


def start(graph: Graph) -> str:
    """Each class's points before the first line, in the order in which they win ties."""
    starts = (
        f"{graph.base[label]} for {voted_name(graph, graph.classes[label])}" for label in graph.preference
    )
    return f"Start with {', '.join(starts)}."


def share_of_rows(line: Line, traffic: Sequence[int], record: Record) -> str:
    """Of the training rows, those to which a line applies."""
    share = np.dot(np.sign(line.steps), traffic) / max(np.sum(record.confusion), 1)
    return f"{percent(share)}%"


def percent(share: float) -> str:
    """Whole, but with a digit of what is left where that would hide something."""
    rest = 100 * min(share, 1 - share)
    return f"{100 * share:.{min(1 - math.ceil(math.log10(rest)), 4) if 0 < rest < 0.95 else 0}f}"


def _wrap(text: str, width: int = WIDTH, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent=" " * (len(indent) + 2), break_on_hyphens=False
    )


def _table(graph: Graph, record: Record, phrases: Phrases) -> Iterator[str]:
    lines, margin = phrases.lines, len(str(len(phrases.lines))) + 2
    starts = [f"{place + 1}".ljust(margin) + _INDENT * depth for place, depth in enumerate(indents(lines))]
    texts = [
        text if not line.after else f"and {text}" if len(own) > margin else f"{gate(line)}, and {text}"
        for line, own, text in zip(lines, starts, phrases.texts, strict=True)
    ]
    shares = [share_of_rows(*pair, record) for pair in zip(lines, record.traffic, strict=True)]
    heading = title if len(title := points_title(graph)) <= 2 * _WIDEST_LABEL else "points"
    rows = [
        ("", "", heading, "rows"),
        *zip(starts, texts, (line_points(graph, line) for line in lines), shares, strict=True),
    ]
    share_width = max(len(row[3]) for row in rows) + 2
    width = min(WIDTH - share_width, max(len(own + text + points) for own, text, points, _ in rows) + 3)
    for own, text, points, share in rows:
        body = _wrap(text, width, own) or [""]
        if len(body[-1]) + 2 + len(points) > width:
            body += [*(row.rjust(width) for row in _wrap(points, width - margin))]
        else:
            body[-1] += points.rjust(width - len(body[-1]))
        yield from [*body[:-1], body[-1] + share.rjust(share_width)]


def indents(lines: Sequence[Line]) -> Iterator[int]:
    """A line is set in if it lies under the yes of just one line, and only that line's own come between."""
    path: list[int] = []
    for place, line in enumerate(lines):
        is_nested = len(line.after) == 1 and not line.negated and line.after[0] in path
        path = [*path[: path.index(line.after[0]) + 1 if is_nested else 0], place]
        yield len(path) - 1


def line_points(graph: Graph, line: Line) -> str:
    if line.is_ladder and len(line.points) <= 2:
        return f"0 to {votes(graph, [max(line.steps) * own for own in line.points])}"
    return votes(graph, line.points)


def chosen_totals(graph: Graph, most: int) -> list[list[tuple[int, str]]]:
    """About `most` totals, with the counted class's chance in %: those below the cut-off, and the others."""
    counted, other = graph.counted, 1 - graph.counted
    swings = [max(line.steps) * line.points[counted] for line in graph.lines or ()]
    possible = graph.base[counted] + np.arange(
        sum(min(one, 0) for one in swings), sum(max(one, 0) for one in swings) + 1
    )
    scores = np.full((2, len(possible)), graph.base[other])
    scores[counted] = possible
    chances = graph.probabilities(scores)[:, counted]
    shares = np.divide(graph.frequencies, max(sum(graph.frequencies), 1e-300))
    least = np.minimum(1 - _SURE, shares / 5)  # a rare class's small chances matter
    turn = int(np.searchsorted(possible, graph.base[other] + graph.cutoff))
    first = max(min(int(np.searchsorted(chances, least[counted])), turn) - 1, 0)
    last = min(max(int(np.searchsorted(chances, 1 - least[other])), turn), len(possible) - 1)
    stride = max(1, math.ceil((last - first) / (most - 1)))
    below, above = range(min(turn - 1, last), first - 1, -stride), range(max(turn, first), last + 1, stride)
    return [[(int(possible[at]), percent(chances[at])) for at in side] for side in (below[::-1], above)]


def _totals(graph: Graph) -> list[str]:
    """The table from total to probability, with a bar where the prediction changes."""
    for most in range(_MOST_TOTALS, 1, -1):
        below, above = chosen_totals(graph, most)
        cells = [*below, *[("|", "|")] * bool(below and above), *above]
        title = f"{name(graph.classes[graph.counted])}, %"
        table = _grid("total", [str(total) for total, _ in cells], title, [chance for _, chance in cells])
        if len(table[0]) <= WIDTH:
            break
    return table


def _leads(graph: Graph) -> list[str]:
    """The table from a class's lead over another to its chance between the two."""
    reach = math.log(_SURE / (1 - _SURE)) / graph.scale
    leads = range(0, math.ceil(reach) + 1, math.ceil(reach / 10))
    chances = [percent(1 / (1 + math.exp(-graph.scale * lead))) for lead in leads]
    return _grid("lead over another class", list(map(str, leads)), "chance of the two, about %", chances)


def _grid(upper_title: str, upper: Sequence[str], lower_title: str, lower: Sequence[str]) -> list[str]:
    lower_title = lower_title if len(lower_title) <= _WIDEST_LABEL + 3 else "probability, %"
    widths = [max(len(one), len(other), 2) + 2 for one, other in zip(upper, lower, strict=True)]
    margin = max(len(upper_title), len(lower_title))
    return [
        title.ljust(margin) + "".join(map(str.rjust, cells, widths))
        for title, cells in ((upper_title, upper), (lower_title, lower))
    ]
