"""A graph as rules: nested conditions, each with its points."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from wcwidth import ljust, rjust, width

from dgp.data.wording import condition, count, name, number, wrap
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, rule_names

_CONDITIONS, _POINTS = 72, 80  # widths in characters

Points = tuple[int, ...]


class Line(NamedTuple):
    depth: int
    condition: str
    points: Points | None = None
    go_to: str | None = None
    rule: str = ""  # on a rule's first line


def outline(graph: Graph) -> list[Line]:
    """The start, and the lines of each rule."""
    names = rule_names(graph)
    lines = [Line(0, "start with", graph.start)] if any(graph.start) else []
    for head, rule in names.items():
        first, *rest = [*_rule_lines(graph, names, head, 0)] or [Line(0, "always")]
        lines += [first._replace(rule=f"{rule}."), *rest]
    return lines


def rules(graph: Graph, headline: str, remarks: Iterable[str]) -> str:
    """The text from which a person can work out any row's prediction."""
    lines = outline(graph)
    before = _paragraph([f"{headline}.", *instructions(graph, lines)])
    after = _paragraph([*rule_notes(graph, lines), *remarks])
    return "\n\n".join([before, "\n".join(_card(graph, lines)), after])


def _rule_lines(graph: Graph, names: dict[int, str], head: int, depth: int) -> Iterator[Line]:
    for text, target in _ways(graph, head):
        node = graph.nodes[target]
        points: Points | None = None
        link: int | None = target
        if isinstance(node, Terminal) and (target not in names or target == head):
            points, link = node.points, node.next
        yield Line(depth, text, points, None if link is None else names.get(link))
        if link is not None and link not in names:
            yield from _rule_lines(graph, names, link, depth + 1)


def _ways(graph: Graph, head: int) -> list[tuple[str, int]]:
    """The conditions that lead anywhere from a test, and where to. A terminal is its own one way."""
    node = graph.nodes[head]
    if not isinstance(node, Test):
        return [("always", head)]
    column, outcomes = graph.columns[node.question.column], forks(node)
    ways = [
        (f"if {condition(column, node.question, branches)}", link)
        for link, branches in outcomes.items()
        if link is not None
    ]
    return [ways[0], ("otherwise", ways[1][1])] if len(ways) == len(outcomes) == 2 else ways


def _card(graph: Graph, lines: list[Line]) -> Iterator[str]:
    margin = max(len(line.rule) for line in lines) + 1
    blocks = [
        wrap(line.condition, _CONDITIONS, line.rule.ljust(margin) + "    " * line.depth) for line in lines
    ]
    size = min(_CONDITIONS, max(width(row) for block in blocks for row in block))
    heading, show = _points_format(graph, [line.points for line in lines if line.points is not None])
    yield " " * (size + 4) + heading.rstrip()
    for line, (*rows, last) in zip(lines, blocks, strict=True):
        if line.rule == "A.":
            yield from ["", "Only when sent here:"]
        yield from rows
        leader, go_to = ljust(f"{last} ", size + 1, ".") + "..", f" go to {line.go_to}" if line.go_to else ""
        if line.points is not None:
            yield f"{leader} {ljust(show(line.points), width(heading))} {go_to}".rstrip()
        else:
            yield leader + "." * (width(heading) + 2) + go_to if go_to else f"{last}:"


def _points_format(graph: Graph, votes: list[Points]) -> tuple[str, Callable[[Points], str]]:
    """A heading, and how to write points under it. Classes get columns if those fit and will be filled."""
    if graph.has_one_total:
        return "points", lambda points: graph.vote(points).rjust(len("points"))
    widest = max((len(f"{amount:+}") for points in votes for amount in points), default=0)
    labels = [rjust(name(label), widest) for label in graph.target.labels]
    if graph.max_votes or width("  ".join(labels)) > _POINTS:
        widest = max((width(graph.vote(points)) for points in votes), default=0)
        return "points".ljust(min(widest, 24)), graph.vote
    return "  ".join(labels), lambda points: "  ".join(
        (f"{amount:+}" if amount else "0").rjust(width(label))
        for label, amount in zip(labels, points, strict=True)
    )


def instructions(graph: Graph, lines: list[Line]) -> Iterator[str]:
    whose = f"for {name(graph.target.labels[1])}" if graph.has_one_total else "of each class"
    yield f"Take the numbered rules in order, and add up the points {whose}."
    if any(line.go_to for line in lines):
        yield 'At "go to", take that rule and then come back. Skip any rule that you have taken before.'
    if graph.max_votes:
        yield f"Stop after {count(graph.max_votes, 'vote')}; a rule's line with points, even 0, is one vote."
    yield graph.rule()


def rule_notes(graph: Graph, lines: list[Line]) -> Iterator[str]:
    yield 'A missing value meets an "if" only where it says "is missing" or "or missing".'
    if any(" unseen" in line.condition for line in lines):
        yield '"unseen" is any category that training did not have.'
    if graph.has_one_total:
        label, scale = name(graph.target.labels[1]), number(graph.target.scale)
        yield f"The probability of {label} is 1 / (1 + exp(-{scale} * total))."
    else:
        yield f"Probabilities are in proportion to exp({number(graph.target.scale)} * points)."


def _paragraph(sentences: Iterable[str]) -> str:
    return "\n".join(row for sentence in sentences for row in wrap(sentence))
