"""How a graph divides into rules: trees that start at a root, or at a node that is reached in two ways."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from dgp.data.wording import letters

if TYPE_CHECKING:
    from dgp.graph.nodes import Graph, Test

_LONGEST = 15  # nodes in a row, after which a new rule starts


def forks(test: Test) -> dict[int | None, list[int]]:
    """Where a test leads, and by which branches."""
    branches: dict[int | None, list[int]] = {}
    for branch, link in enumerate(test.next):
        branches.setdefault(link, []).append(branch)
    return branches


def forward_order(graph: Graph) -> list[int] | None:
    """The nodes, each after all that lead to it; None if there is a cycle."""
    sorter = TopologicalSorter[int]()
    for number, node in enumerate(graph.nodes):
        sorter.add(number)
        for link in node.links:
            if link is not None:
                sorter.add(link, number)
    try:
        return list(sorter.static_order())
    except CycleError:
        return None


def rule_names(graph: Graph) -> dict[int, str]:
    """The nodes at which a rule starts: roots by number, then the others by letter."""
    names = {root: str(place) for place, root in enumerate(dict.fromkeys(graph.roots), 1)}
    ways_in = Counter(link for node in graph.nodes for link in set(node.links))
    heads, stack = set(names), [(root, 0) for root in names]
    while stack:
        source, depth = stack.pop()
        for link in set(graph.nodes[source].links):
            if link is not None and link not in heads:
                if ways_in[link] > 1 or depth == _LONGEST:
                    heads.add(link)
                stack.append((link, 0 if link in heads else depth + 1))
    lettered = [n for n in forward_order(graph) or sorted(heads) if n in heads and n not in names]
    return names | dict(zip(lettered, letters(), strict=False))
