"""A graph as a scorecard: nested conditions, with a rule of its own for whatever is reached in two ways."""

from __future__ import annotations

import itertools
import string
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.record import Record
from dgp.graph.wording import condition, count, forks, has_one_score, name, number, vote, wrap

_DEEPEST = 15  # nodes in a row, after which a new rule starts
_PAGE, _CONDITIONS = 100, 72  # widths in characters


class _Line(NamedTuple):
    rule: str  # empty but for a rule's first line
    depth: int
    condition: str
    effect: str


def rule_names(graph: Graph) -> dict[int, str]:
    """The nodes at which a rule starts: roots by number, then shared nodes by letter."""
    names = {root: str(place) for place, root in enumerate(dict.fromkeys(graph.roots), 1)}
    ways_in = Counter(link for node in graph.nodes for link in set(node.links))
    letters = (
        word for n in itertools.count(1) for word in itertools.product(string.ascii_uppercase, repeat=n)
    )
    stack = [(root, 0) for root in reversed(names)]
    while stack:
        source, depth = stack.pop()
        for link in dict.fromkeys(graph.nodes[source].links):
            if link is not None and link not in names:
                if ways_in[link] > 1 or depth >= _DEEPEST:
                    names[link] = "".join(next(letters))
                stack.append((link, 0 if link in names else depth + 1))
    return names


def headline(graph: Graph, record: Record) -> str:
    """The model in one sentence."""
    subject = "" if record.target is None else f" for {name(record.target)}"
    if not graph.n_tests:
        return f"A constant model{subject}: it predicts {name(graph.classes[_constant(graph)])} for every row"
    return (
        f"A decision graph{subject}: {count(graph.n_tests, 'test')} on {count(len(graph.columns), 'column')}"
    )


def decision(graph: Graph) -> str:
    """How the totals become a prediction."""
    labels = [name(label) for label in graph.classes]
    if has_one_score(graph):
        least = 0 if graph.preference[0] else 1
        return f"A total of {least} or more predicts {labels[1]}; less predicts {labels[0]}."
    order = ", ".join(labels[label] for label in graph.preference)
    return f"The class with the most points wins; a tie goes to the first of {order}."


def rules(graph: Graph, record: Record) -> str:
    """The text from which a person can work out any row's prediction."""
    if not graph.n_tests:
        return headline(graph, record) + "."
    names, one_score = rule_names(graph), has_one_score(graph)
    lines = [_Line("", 0, "start with", vote(graph.classes, graph.base, one_score))] * any(graph.base)
    for head, rule in names.items():
        first, *rest = [*_lines(graph, names, one_score, head, 0)] or [_Line("", 0, "always", "")]
        lines += [first._replace(rule=f"{rule}."), *rest]
    sent_to = next((line for line in lines if line.rule == "A."), None)
    card = []
    for line, text in zip(lines, _typeset(lines), strict=True):
        card += ["", "Only when sent here:", text] if line is sent_to else [text]
    linked = any(link in names for node in graph.nodes for link in node.links)
    before = [f"{headline(graph, record)}.", *_instructions(graph, linked)]
    return "\n\n".join([_paragraph(before), "\n".join(card), _paragraph(_notes(graph, record, card))])


def _constant(graph: Graph) -> int:
    return max(graph.preference, key=graph.score([0.0] * len(graph.columns)).__getitem__)


def _lines(graph: Graph, names: dict[int, str], one_score: bool, head: int, depth: int) -> Iterator[_Line]:
    node = graph.nodes[head]
    ways = [("always", head)]
    if isinstance(node, Test):
        column = graph.columns[node.question.column]
        ways = [
            (f"if {condition(column, node.question, branches)}", link)
            for link, branches in forks(node).items()
            if link is not None
        ]
    for text, target in ways:
        effects, link = [], graph.nodes[target]
        following: int | None = target
        if isinstance(link, Terminal) and (link is node or target not in names):
            effects.append(vote(graph.classes, link.points, one_score))
            following = link.next
        if following in names:
            effects.append(f"go to {names[following]}")
        yield _Line("", depth, text, "; ".join(effects))
        if following is not None and following not in names:
            yield from _lines(graph, names, one_score, following, depth + 1)


def _typeset(lines: list[_Line]) -> Iterator[str]:
    margin = max(len(line.rule) for line in lines) + 1
    blocks = [
        wrap(line.condition, _CONDITIONS, line.rule.ljust(margin) + "    " * line.depth) for line in lines
    ]
    width = min(_CONDITIONS, max(len(row) for block in blocks for row in block))
    for line, (*rows, last) in zip(lines, blocks, strict=True):
        ending = f"{last} ".ljust(width + 1, ".") + f".. {line.effect}" if line.effect else f"{last}:"
        yield "\n".join([*rows, ending])


def _instructions(graph: Graph, linked: bool) -> Iterator[str]:
    whose = f"for {name(graph.classes[1])}" if has_one_score(graph) else "of each class"
    yield f"Take the numbered rules in order, and add up the points {whose}."
    if linked:
        yield 'Follow a "go to" unless that rule has been used; then carry on with the first unused number.'
    if graph.max_votes:
        yield f"Stop after {count(graph.max_votes, 'vote')}; a rule's line with points, even 0, is one vote."
    yield decision(graph)


def _notes(graph: Graph, record: Record, card: list[str]) -> Iterator[str]:
    yield 'A missing value meets only the conditions that say "is missing" or "or missing".'
    if any(" unseen" in text for text in card):
        yield '"unseen" is any category that training did not have.'
    if has_one_score(graph):
        yield f"The probability of {name(graph.classes[1])} is 1 / (1 + exp(-{number(graph.scale)} * total))."
    else:
        yield f"Probabilities are in proportion to exp({number(graph.scale)} * points)."
    predicted = [label for label, *rows in zip(graph.classes, *record.confusion, strict=True) if any(rows)]
    if len(predicted) == 1:
        yield f"On its training rows the model is constant: it predicts {name(predicted[0])} for all of them."


def _paragraph(sentences: Iterable[str]) -> str:
    return "\n".join(row for sentence in sentences for row in wrap(sentence, _PAGE))
