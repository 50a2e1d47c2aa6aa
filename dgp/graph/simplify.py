"""Taking out of a graph what no possible row can reach.

What can reach a node is tracked column by column, which errs on the side of keeping nodes. Whatever a row can
reach stays, so that a model has the size that the search measured.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dgp.data.columns import UNSEEN
from dgp.graph.nodes import Graph, Terminal, Test, relink


class _Arrival(NamedTuple):
    """What is known of every row that comes to a node for the first time."""

    cells: dict[int, int]  # for some columns, a bit for each stretch of values that the row may lie in
    passed: frozenset[int]  # nodes that it has been to


def simplify(graph: Graph) -> Graph:
    """The graph without unreachable nodes and unread columns."""
    graph = _renumber(graph)
    while (simpler := _renumber(_drop_impossible_branches(graph))) != graph:
        graph = simpler
    return drop_unread_columns(graph)


def skip_one_way_tests(graph: Graph) -> Graph:
    """The graph with just those reachable tests that have links to different nodes."""
    tests = [(number, node) for number, node in enumerate(graph.nodes) if isinstance(node, Test)]
    detours = {number: test.next[0] for number, test in tests if len(set(test.next)) == 1}
    return drop_unread_columns(_renumber(_redirect(graph, detours)))


def _branch_cells(graph: Graph) -> dict[int, list[int]]:
    """For each test, the stretches of its column's values that take each branch, as bits."""
    tests = {number: node.question for number, node in enumerate(graph.nodes) if isinstance(node, Test)}
    stand_ins: dict[int, set[float]] = defaultdict(set)
    for question in tests.values():
        beyond = UNSEEN if graph.columns[question.column].kind == "category" else math.inf
        stand_ins[question.column].update(question.cuts, *question.groups, [beyond])
    cells = {number: [0] * question.n_branches for number, question in tests.items()}
    for number, question in tests.items():
        for bit, value in enumerate([math.nan, *stand_ins[question.column]]):
            cells[number][question.branch(value)] |= 1 << bit
    return cells


def _arrivals(graph: Graph, branch_cells: dict[int, list[int]]) -> dict[int, _Arrival]:
    arrivals: dict[int, _Arrival] = {}
    waiting: dict[int, None] = {}

    def arrive(number: int | None, cells: dict[int, int], passed: frozenset[int]) -> None:
        if number is None or number in passed:
            return
        known = arrivals.get(number)
        if known:
            cells = {column: bits | cells[column] for column, bits in known.cells.items() if column in cells}
            passed &= known.passed
        if known != (cells, passed):
            arrivals[number], waiting[number] = _Arrival(cells, passed), None

    for position, root in enumerate(graph.roots):
        arrive(root, {}, frozenset(graph.roots[:position]))
    while waiting:
        number = next(iter(waiting))
        del waiting[number]
        node, (cells, passed) = graph.nodes[number], arrivals[number]
        passed |= {number}
        if isinstance(node, Test):
            column = node.question.column
            for link, bits in zip(node.next, branch_cells[number], strict=True):
                if possible := bits & cells.get(column, -1):
                    arrive(link, cells | {column: possible}, passed)
        elif not _is_last_vote(graph, passed):
            arrive(node.next, cells, passed)
    return arrivals


def _is_last_vote(graph: Graph, passed: frozenset[int]) -> bool:
    return graph.max_votes is not None and (
        sum(isinstance(graph.nodes[number], Terminal) for number in passed) >= graph.max_votes
    )


def _drop_impossible_branches(graph: Graph) -> Graph:
    """Cut links to nodes that a row has surely passed; let impossible branches copy a possible one."""
    branch_cells = _branch_cells(graph)
    nodes = list(graph.nodes)
    for number, (cells, passed) in _arrivals(graph, branch_cells).items():
        node, passed = nodes[number], passed | {number}
        links = [None if link in passed else link for link in node.links]
        if isinstance(node, Test):
            possible = [bits & cells.get(node.question.column, -1) for bits in branch_cells[number]]
            stand_in = next(link for link, bits in zip(links, possible, strict=True) if bits)
            links = [link if bits else stand_in for link, bits in zip(links, possible, strict=True)]
        elif _is_last_vote(graph, passed):
            links = [None]
        nodes[number] = relink(node, links)
    return replace(graph, nodes=tuple(nodes))


def _redirect(graph: Graph, detours: dict[int, int | None]) -> Graph:
    def follow(link: int | None) -> int | None:
        for _ in detours:
            if link is None or link not in detours:
                break
            link = detours[link]
        return None if link in detours else link  # a ring of detours leads nowhere

    if not detours:
        return graph
    roots = dict.fromkeys(map(follow, graph.roots))
    nodes = tuple(relink(node, [follow(link) for link in node.links]) for node in graph.nodes)
    return replace(graph, nodes=nodes, roots=tuple(root for root in roots if root is not None))


def _search(links: Sequence[Sequence[int | None]], starts: Sequence[int]) -> list[int]:
    """The nodes that the starts lead to, depth first."""
    found: dict[int, None] = {}
    stack: list[int | None] = [*reversed(starts)]
    while stack:
        number = stack.pop()
        if number is not None and number not in found:
            found[number] = None
            stack += reversed(links[number])
    return list(found)


def _renumber(graph: Graph) -> Graph:
    """Keep the reachable nodes, in the order in which a reader meets them."""
    order = _search([node.links for node in graph.nodes], graph.roots)
    numbers: dict[int | None, int] = {old: new for new, old in enumerate(order)}
    nodes = tuple(
        relink(graph.nodes[old], [numbers.get(link) for link in graph.nodes[old].links]) for old in order
    )
    return replace(graph, nodes=nodes, roots=tuple(dict.fromkeys(numbers[root] for root in graph.roots)))


def drop_unread_columns(graph: Graph) -> Graph:
    read = sorted({node.question.column for node in graph.nodes if isinstance(node, Test)})
    nodes = tuple(
        Test(replace(node.question, column=read.index(node.question.column)), node.next)
        if isinstance(node, Test)
        else node
        for node in graph.nodes
    )
    return replace(graph, nodes=nodes, columns=tuple(graph.columns[column] for column in read))
