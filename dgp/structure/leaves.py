"""The leaves of frozen models and of trees."""

import numpy as np

from dgp.data.frames import Values
from dgp.data.scorer import Scorer
from dgp.data.target import cross_table
from dgp.graph.nodes import Graph
from dgp.kernels.index import Parameters
from dgp.kernels.score import MEASURES, NO_HITS, STRUCTURE, new_sample, score_graphs
from dgp.scorecard.card import Scorecard
from dgp.structure.index import Leaves


def model_leaves(
    scorer: Scorer, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """The leaves that encoded rows reach."""
    if isinstance(scorer, Graph):
        return _graph_leaves(scorer, values, labels, copies, n_classes)
    assert isinstance(scorer, Scorecard)
    return _band_leaves(scorer, values, labels, copies, n_classes)


def _band_leaves(
    card: Scorecard, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """Each band of a scorecard is a leaf, one level below its test's conditions."""
    counts, levels, names = [np.empty((0, n_classes))], list[int](), list[str]()
    has_voted = np.zeros(len(labels), bool)
    for number, test in enumerate(card.tests, 1):
        bands = test.bands(values)
        counts.append(cross_table(bands, test.n_bands + 1, labels, n_classes, copies)[:-1])
        levels += [1 + len(test.conditions)] * test.n_bands
        names += [f"{number}.{band + 1}" for band in range(test.n_bands)]
        has_voted |= bands < test.n_bands
    never_cast, class_rows = (np.bincount(labels, rows, n_classes) for rows in (copies * ~has_voted, copies))
    return Leaves(np.vstack(counts), np.array(levels, int), names, never_cast, class_rows)


def _graph_leaves(
    graph: Graph, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """Each terminal is a leaf, at the level of its shortest path over the roots and links that rows use."""
    walker = graph.walker
    order, shape = np.argsort(labels, kind="stable"), walker.shape
    answers = walker.answers([column[order] for column in values], len(labels))
    sample = new_sample(labels[order], copies[order], np.arange(n_classes))
    measures = np.empty((1, len(MEASURES)))
    details = score_graphs(
        walker.genes[None], shape, answers, sample, Parameters(1.0), STRUCTURE, measures, NO_HITS
    )
    levels = details.levels[shape.n_tests : -1]
    return Leaves(details.counts[:-1], levels, walker.terminals, details.counts[-1], sample.class_rows)


def tree_leaves(reached: np.ndarray, depths: np.ndarray, labels: np.ndarray, n_classes: int) -> Leaves:
    """From the node that each row ends in, and each node's depth."""
    nodes, leaf = np.unique(reached, return_inverse=True)
    return Leaves(cross_table(leaf, len(nodes), labels, n_classes, None), depths[nodes], nodes.tolist())
