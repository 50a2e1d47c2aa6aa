"""A graph that is no page, as rules: nested conditions, each with its points."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dgp.graph.errors import Errors
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, rule_names
from dgp.graph.record import Record
from dgp.graph.wording import amount, condition, count, grouped, has_one_score, name, number, vote, wrap

_PAGE, _CONDITIONS, _POINTS = 100, 72, 80  # widths in characters

Points = tuple[int, ...]


class _Line(NamedTuple):
    depth: int
    condition: str
    points: Points | None = None
    go_to: str | None = None
    rule: str = ""  # on a rule's first line


def headline(graph: Graph, record: Record) -> str:
    """The model in one sentence."""
    subject = "" if record.target is None else f" for {name(record.target)}"
    if not graph.n_tests:
        label = graph.classes[graph.winner(graph.score([]))]
        said = amount(graph, graph.base[0]) if graph.is_numeric else name(label)
        return f"A constant model{subject}: it predicts {said} for every row"
    size = f"{count(graph.n_tests, 'test')} on {count(len(graph.columns), 'column')}"
    return f"A decision graph{subject}: {size}"


def decision(graph: Graph) -> str:
    """How the totals become a prediction."""
    if graph.is_numeric:
        return "The total is the prediction" + ", or 0 if it is less" * _may_meet_floor(graph) + "."
    labels, counted = [name(label) for label in graph.classes], graph.counted
    if has_one_score(graph):
        least = graph.base[1 - counted] + graph.cutoff
        rule = f"A total of {least} or more predicts {labels[counted]}; less predicts {labels[1 - counted]}."
    elif graph.lines is not None:
        rule = "The most points win; of equals, the one named first."
    else:
        order = ", ".join(labels[label] for label in graph.preference)
        rule = f"The class with the most points wins; a tie goes to the first of {order}."
    if any(graph.bonus) and not has_one_score(graph):
        rule = f"To decide, first add {vote(graph, graph.bonus)}. {rule}"
    return " ".join([rule, *_grounds(graph, labels)])


def _may_meet_floor(graph: Graph) -> bool:
    return (
        graph.has_floor
        and graph.base[0] + sum(min(max(own.steps) * own.points[0], 0) for own in graph.lines or ()) < 0
    )


def accuracy(errors: Errors | None) -> Iterator[str]:
    """How far off a numeric model is, if that is known."""
    if errors:
        rows = "rows held out" if errors.is_held_out else "its own rows"
        yield f"On {rows}, half are within {grouped(errors.typical)}, and R² is {errors.r2:.2f}."


def _grounds(graph: Graph, labels: list[str]) -> Iterator[str]:
    if graph.decision is None:
        return
    if graph.decision.recall:
        label, share = graph.decision.recall
        rows = "rows held out" if graph.decision.basis == "held-out recall" else "the rows given for it"
        yield f"This is set to find {100 * share:.4g}% of {labels[label]} in {rows}."
    elif graph.decision.basis == "costs":
        costs = (
            f"{number(cost)} for a missed {label}"
            for label, cost in zip(labels, graph.decision.weights, strict=True)
        )
        yield f"This allows for costs of {', '.join(costs)}."
    else:
        yield "This cut-off was set by hand."


def rules(graph: Graph, record: Record) -> str:
    """The text from which a person can work out any row's prediction."""
    if not graph.n_tests:
        return " ".join([f"{headline(graph, record)}.", *accuracy(record.errors)])
    names = rule_names(graph)
    lines = [_Line(0, "start with", graph.base)] if any(graph.base) else []
    for head, rule in names.items():
        first, *rest = [*rule_lines(graph, names, head, 0)] or [_Line(0, "always")]
        lines += [first._replace(rule=f"{rule}."), *rest]
    before = _paragraph([f"{headline(graph, record)}.", *instructions(graph, lines)])
    return "\n\n".join([before, "\n".join(_card(graph, lines)), _paragraph(rule_notes(graph, record, lines))])


def rule_lines(graph: Graph, names: dict[int, str], head: int, depth: int) -> Iterator[_Line]:
    for text, target in _ways(graph, head):
        node = graph.nodes[target]
        points: Points | None = None
        link: int | None = target
        if isinstance(node, Terminal) and (target not in names or target == head):
            points, link = node.points, node.next
        yield _Line(depth, text, points, None if link is None else names.get(link))
        if link is not None and link not in names:
            yield from rule_lines(graph, names, link, depth + 1)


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


def _card(graph: Graph, lines: list[_Line]) -> Iterator[str]:
    margin = max(len(line.rule) for line in lines) + 1
    blocks = [
        wrap(line.condition, _CONDITIONS, line.rule.ljust(margin) + "    " * line.depth) for line in lines
    ]
    width = min(_CONDITIONS, max(len(row) for block in blocks for row in block))
    heading, show = _points_format(graph, [line.points for line in lines if line.points is not None])
    yield " " * (width + 4) + heading.rstrip()
    for line, (*rows, last) in zip(lines, blocks, strict=True):
        if line.rule == "A.":
            yield from ["", "Only when sent here:"]
        yield from rows
        leader, go_to = f"{last} ".ljust(width + 1, ".") + "..", f" go to {line.go_to}" if line.go_to else ""
        if line.points is not None:
            yield f"{leader} {show(line.points).ljust(len(heading))} {go_to}".rstrip()
        else:
            yield leader + "." * (len(heading) + 2) + go_to if go_to else f"{last}:"


def _points_format(graph: Graph, votes: list[Points]) -> tuple[str, Callable[[Points], str]]:
    """A heading, and how to write points under it. Classes get columns if those fit and will be filled."""
    if has_one_score(graph):
        return "points", lambda points: vote(graph, points).rjust(len("points"))
    widest = max((len(f"{own:+}") for points in votes for own in points), default=0)
    labels = [name(label).rjust(widest) for label in graph.classes]
    if graph.max_votes or len("  ".join(labels)) > _POINTS:
        widest = max((len(vote(graph, points)) for points in votes), default=0)
        return "points".ljust(min(widest, 24)), lambda points: vote(graph, points)
    return "  ".join(labels), lambda points: "  ".join(
        (f"{own:+}" if own else "0").rjust(len(label)) for label, own in zip(labels, points, strict=True)
    )


def instructions(graph: Graph, lines: list[_Line]) -> Iterator[str]:
    whose = f"for {name(graph.classes[1])}" if has_one_score(graph) else "of each class"
    yield f"Take the numbered rules in order, and add up the points {whose}."
    if any(line.go_to for line in lines):
        yield 'At "go to", take that rule and then come back. Skip any rule that you have taken before.'
    if graph.max_votes:
        yield f"Stop after {count(graph.max_votes, 'vote')}; a rule's line with points, even 0, is one vote."
    yield decision(graph)


def rule_notes(graph: Graph, record: Record, lines: list[_Line]) -> Iterator[str]:
    yield 'A missing value meets an "if" only where it says "is missing" or "or missing".'
    if any(" unseen" in line.condition for line in lines):
        yield '"unseen" is any category that training did not have.'
    if has_one_score(graph):
        yield f"The probability of {name(graph.classes[1])} is 1 / (1 + exp(-{number(graph.scale)} * total))."
    else:
        yield f"Probabilities are in proportion to exp({number(graph.scale)} * points)."
    yield from constant_note(graph, record)


def constant_note(graph: Graph, record: Record) -> Iterator[str]:
    """A warning, if all training rows get the same label."""
    predicted = [label for label, *rows in zip(graph.classes, *record.confusion, strict=True) if any(rows)]
    if len(predicted) == 1 and record.is_current:
        yield f"On its training rows the model is constant: it predicts {name(predicted[0])} for all of them."


def _paragraph(sentences: Iterable[str]) -> str:
    return "\n".join(row for sentence in sentences for row in wrap(sentence, _PAGE))
