"""A small graph as expressions of one row, which a database can stream, filter and show to a person."""

from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter

from dgp.export.sql.terms import MAX_EXPONENT, choice, condition, literal
from dgp.graph.nodes import Graph, Terminal
from dgp.graph.outline import forks, forward_order

_MAX_TESTS, _MAX_LENGTH = 64, 100_000  # characters
_TERM_LENGTH = 40  # what a vote's term takes besides its condition

_Term = list[tuple[str, tuple[int, ...]]]  # conditions that exclude each other, each with its points


def plain_outputs(graph: Graph) -> list[str] | None:
    """The prediction and the probabilities; None for a graph that this form does not suit."""
    if graph.max_votes or graph.n_tests > _MAX_TESTS:
        return None
    if (terms := _terminal_terms(graph) if graph.lines is None else _line_terms(graph)) is None:
        return None
    votes = [vote for term in terms for vote in term]
    order, n_classes = graph.preference, len(graph.classes)
    n_leads = n_classes * (n_classes - 1) * 3 // 2
    length = n_leads * (_TERM_LENGTH + sum(len(when) + _TERM_LENGTH for when, _ in votes))
    widest_lead = sum(
        max(max(points) - min(points) for _, points in term) for term in [[("", graph.base)], *terms]
    )
    if length > _MAX_LENGTH or widest_lead * graph.scale > MAX_EXPONENT:
        return None

    def odds(one: int, other: int) -> str:
        tie = graph.tie_offsets[one] - graph.tie_offsets[other]
        return f"exp({literal(graph.scale)} * {_lead(graph, terms, one, other)} + {tie:.16e})"

    shares = [
        f"1 / (1 + {' + '.join(odds(other, one) for other in order if other != one)})"
        for one in range(n_classes)
    ]
    return [choice(graph, _wins(graph, terms)), *shares]


def page_totals(graph: Graph) -> list[str]:
    """The total of a page for two classes, or else each class's."""
    labels = [graph.counted] if len(graph.classes) == 2 else range(len(graph.classes))
    return [_sum(graph.base, _line_terms(graph), itemgetter(label)) for label in labels]


def page_wins(graph: Graph) -> list[str]:
    """For each class in order of preference but the last, whether it wins if none before it has."""
    return _wins(graph, _line_terms(graph))


def _wins(graph: Graph, terms: list[_Term]) -> list[str]:
    order, bonus = graph.preference, graph.bonus
    return [
        " AND ".join(
            f"{_lead(graph, terms, one, other)} >= {bonus[other] - bonus[one]}" for other in order[place:]
        )
        for place, one in enumerate(order[:-1], 1)
    ]


def _lead(graph: Graph, terms: list[_Term], one: int, other: int) -> str:
    return _sum(graph.base, terms, lambda points: points[one] - points[other])


def _sum(base: tuple[int, ...], terms: list[_Term], amount: Callable[[tuple[int, ...]], int]) -> str:
    cases = (
        [f"WHEN {when} THEN {amount(points)}" for when, points in term if amount(points)] for term in terms
    )
    summands = [f"\n    + CASE {' '.join(own)} ELSE 0 END" for own in cases if own]
    return f"({amount(base)}{''.join(summands)}\n  )"


def _line_terms(graph: Graph) -> list[_Term]:
    """A term for each line of a page, with a case for each number of steps."""
    applies: list[str] = []
    terms = []
    for line in graph.lines or ():
        met = " OR ".join(applies[earlier] for earlier in line.after)
        gate = f"({met}){' IS NOT TRUE' * line.negated} AND " if line.after else ""
        branches = {
            steps: [at for at, own in enumerate(line.steps) if own == steps]
            for steps in sorted(set(line.steps) - {0})
        }
        column = graph.columns[line.question.column]
        applies.append(gate + condition(column, line.question, sum(branches.values(), [])))
        terms.append(
            [
                (
                    gate + condition(column, line.question, own),
                    tuple(steps * amount for amount in line.points),
                )
                for steps, own in branches.items()
            ]
        )
    return terms


def _terminal_terms(graph: Graph) -> list[_Term] | None:
    """Each terminal's condition and points; None if there is a cycle or a condition grows too long."""
    if (order := forward_order(graph)) is None:
        return None
    ways_in: dict[int | None, list[str]] = defaultdict(list, {root: ["TRUE"] for root in graph.roots})
    votes = {}
    for number in filter(ways_in.__contains__, order):
        # With the longest first, brackets nest to the left, of which SQLite's parser takes more.
        node, ways = graph.nodes[number], sorted(ways_in[number], key=len, reverse=True)
        when = ways[-1] if len(ways) == 1 or "TRUE" in ways else f"({' OR '.join(ways)})"
        if len(when) > _MAX_LENGTH:
            return None
        if isinstance(node, Terminal):
            votes[number] = when, node.points
            ways_in[node.next].append(when)
            continue
        for link, branches in forks(node).items():
            met = condition(graph.columns[node.question.column], node.question, branches)
            ways_in[link].append(met if when == "TRUE" else f"{when} AND {met}")
    return [[votes[number]] for number in sorted(votes)]
