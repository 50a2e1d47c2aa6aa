"""The leaves of frozen graphs and of trees."""

import numpy as np

from dgp.data.frames import Values
from dgp.graph.nodes import Graph, Terminal
from dgp.graph.predict import Predictor
from dgp.kernels.index import Parameters
from dgp.kernels.score import MEASURES, NO_HITS, STRUCTURE, UNREACHED, new_sample, score_graphs
from dgp.structure.index import Leaves


def graph_leaves(
    predictor: Predictor, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """Each terminal is a leaf, at the level of its shortest path over the roots and links that rows use."""
    if predictor.graph.lines is not None:
        return _page_leaves(predictor.graph, values, labels, copies, n_classes)
    walker = predictor.walker
    order, shape = np.argsort(labels, kind="stable"), walker.shape
    answers = walker.answers([column[order] for column in values], len(labels))
    sample = new_sample(labels[order], copies[order], np.arange(n_classes))
    measures = np.empty((1, len(MEASURES)))
    details = score_graphs(
        walker.genes[None], shape, answers, sample, Parameters(1.0), STRUCTURE, measures, NO_HITS
    )
    levels = details.levels[shape.n_tests : -1]
    return Leaves(details.counts[:-1], levels, walker.terminals, details.counts[-1], sample.class_rows)


def _page_leaves(
    graph: Graph, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """The same without the kernels, whose compiling would take longer than a compact fit.

    A page's nodes lead only to earlier ones, so one pass from the last takes all rows through.
    """
    reached, has_voted = dict.fromkeys(graph.roots, np.ones(len(labels), bool)), np.zeros(len(labels), bool)
    levels, counts = dict.fromkeys(graph.roots, 0), {}
    for number, node in reversed(list(enumerate(graph.nodes))):
        rows = reached.pop(number, np.zeros(len(labels), bool))
        if isinstance(node, Terminal):
            voters = np.flatnonzero(rows)
            counts[number], has_voted = (
                np.bincount(labels[voters], copies[voters], n_classes),
                has_voted | rows,
            )
            continue
        branches = node.question.outcomes(values[node.question.column], range(len(node.next)))
        for branch, target in enumerate(node.next):
            if target is not None and (taking := rows & (branches == branch)).any():
                reached[target] = taking | reached.get(target, taking)
                levels[target] = min(levels[number] + 1, levels.get(target, UNREACHED))
    terminals = sorted(counts)
    return Leaves(
        np.reshape([counts[number] for number in terminals], (-1, n_classes)),
        np.array([levels.get(number, UNREACHED) for number in terminals], int),
        terminals,
        np.bincount(labels, copies * ~has_voted, n_classes),
        np.bincount(labels, copies, n_classes),
    )


def tree_leaves(reached: np.ndarray, depths: np.ndarray, labels: np.ndarray, n_classes: int) -> Leaves:
    """From the node that each row ends in, and each node's depth."""
    nodes, leaf = np.unique(reached, return_inverse=True)
    counts = np.bincount(leaf * n_classes + labels, minlength=len(nodes) * n_classes).reshape(-1, n_classes)
    return Leaves(counts, depths[nodes], nodes.tolist())
