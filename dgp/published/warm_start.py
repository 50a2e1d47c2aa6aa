"""Genes for a graph that was evolved on other rows, by what its questions mean."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.training import Training
from dgp.evolution.individual import Layout
from dgp.graph.nodes import Graph, Terminal
from dgp.model import Model
from dgp.published.genome import DecisionGraph, random_genes


class _Wiring(NamedTuple):
    """A graph as a genome has it. Tests count up from 0, and terminals down from -1."""

    columns: Sequence[Column]
    roots: list[int]
    tests: list[tuple[Question | None, list[int]]]
    terminals: list[int]


def translate(source: Any, layout: Layout, training: Training) -> np.ndarray:
    """Each test asks the nearest question on its column. Where there is none, all rows go the usual way."""
    if isinstance(source, Model) and isinstance(source.scorer, Graph):
        wiring = _of_model(source.scorer)
    elif isinstance(source, DecisionGraph):
        wiring = _of_individual(source)
    else:
        raise ValueError("A compact graph can only seed a compact toolbox.")
    shape = layout.shape
    sizes = {"roots": shape.n_roots, "tests": shape.n_tests, "terminals": shape.n_terminals}
    for name, room in sizes.items():
        if len(getattr(wiring, name)) > room:
            raise ValueError(
                f"The seed has {len(getattr(wiring, name))} {name}, and this toolbox's graphs {room}."
            )
    if wiring.columns and not {column.name for column in wiring.columns} & set(training.inputs):
        raise ValueError("The seed reads none of this table's columns.")

    @cache
    def nearest(question: Question | None) -> tuple[int, list[int]]:
        return _nearest(question, wiring.columns, layout, training) if question else (0, [0])

    graph = DecisionGraph(random_genes(layout, np.zeros(1, np.uint64)), layout)
    graph.roots[:] = wiring.roots[0]  # a root that comes again is passed over
    graph.roots[: len(wiring.roots)] = wiring.roots
    graph.terminal_connections[: len(wiring.terminals)] = wiring.terminals
    for place, (question, links) in enumerate(wiring.tests):
        graph.attributes[place], branches = nearest(question)
        targets = np.resize(np.take(links, branches), shape.width)
        graph.connections[place] = np.where(targets < 0, shape.n_tests - 1 - targets, targets)
    return graph.genes


def _of_individual(graph: DecisionGraph) -> _Wiring:
    n_tests = graph.layout.shape.n_tests
    links = np.where(graph.connections < n_tests, graph.connections, n_tests - 1 - graph.connections)
    questions = map(graph.layout.questions.__getitem__, graph.attributes)
    tests = list(zip(questions, links.tolist(), strict=True))
    return _Wiring(graph.layout.columns, graph.roots.tolist(), tests, graph.terminal_connections.tolist())


def _of_model(graph: Graph) -> _Wiring:
    """A genome has no link to nowhere: the first root, which every row has seen, serves for that."""
    terminals = [number for number, node in enumerate(graph.nodes) if isinstance(node, Terminal)]
    asking = {number: node for number, node in enumerate(graph.nodes) if not isinstance(node, Terminal)}
    # Only a test can be a root or follow a terminal, so some terminals get one that asks nothing.
    entries = {*graph.roots, *(graph.nodes[number].links[0] for number in terminals)}
    entered = [number for number in terminals if number in entries]
    as_test = {number: place for place, number in enumerate([*asking, *entered])}
    as_node = as_test | {number: -1 - place for place, number in enumerate(terminals)}
    roots = [as_test[root] for root in graph.roots] or [len(as_test)]

    def targets(links: Sequence[int | None], numbers: dict[Any, int]) -> list[int]:
        return [numbers.get(link, roots[0]) for link in links]

    tests: list[tuple[Question | None, list[int]]] = [
        *((node.question, targets(node.next, as_node)) for node in asking.values()),
        *((None, [as_node[number]]) for number in entered),
        *[(None, roots)] * (not graph.roots),
    ]
    return _Wiring(
        graph.columns, roots, tests, targets([graph.nodes[at].links[0] for at in terminals], as_test)
    )


def _nearest(
    old: Question, columns: Sequence[Column], layout: Layout, training: Training
) -> tuple[int, list[int]]:
    """The new question, and for each of its branches the old one that it stands for."""
    column, offers = columns[old.column], []
    for number, new in enumerate(layout.questions):
        other = layout.columns[new.column]
        if (other.name, other.kind) == (column.name, column.kind) and new.otherwise and old.otherwise:
            match = _match_groups(old, column, new, training) if old.groups else _match_cuts(old, new)
            offers.append((*match, number))
    _, branches, number = min(offers, default=(0, [old.missing], 0))
    return number, branches


def _match_cuts(old: Question, new: Question) -> tuple[float, list[int]]:
    """How far apart the cuts are. Each old cut moves to the nearest new one."""
    distances = np.abs(np.subtract.outer(old.cuts, new.cuts))
    moved = distances.argmin(axis=1)
    return distances.min(axis=1).sum(), [int((moved < branch).sum()) for branch in range(new.otherwise + 1)]


def _match_groups(
    old: Question, column: Column, new: Question, training: Training
) -> tuple[float, list[int]]:
    """The weight of the rows that would go another way."""
    values = training.code_values[new.column]
    as_old = column.recode(training.columns[new.column], values)
    shared = np.zeros((new.n_branches, old.n_branches))
    np.add.at(shared, (new.branches(values), old.branches(as_old)), training.code_weights[new.column])
    return shared.sum() - shared.max(axis=1).sum(), shared.argmax(axis=1).tolist()
