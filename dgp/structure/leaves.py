"""The leaves of frozen models and of trees."""

import numpy as np

from dgp.data.frames import Values
from dgp.data.scorer import Scorer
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
    tests = [(test.bands(values), test.n_bands, len(test.conditions)) for test in scorer.tests]
    return band_leaves(tests, labels, copies, n_classes)


def band_leaves(
    tests: list[tuple[np.ndarray, int, int]], labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """Each band of a scorecard is a leaf, one level below its test's conditions.

    A test is given as each row's band, its number of bands, and its number of conditions.
    """
    counts = [np.empty((0, n_classes))]
    levels = list[int]()
    names = list[str]()
    has_voted = np.zeros(len(labels), bool)
    for number, (bands, n_bands, n_conditions) in enumerate(tests, 1):
        cells = np.bincount(bands.astype(np.intp) * n_classes + labels, copies, (n_bands + 1) * n_classes)
        counts.append(cells.reshape(-1, n_classes)[:n_bands].astype(float))
        levels += [1 + n_conditions] * n_bands
        names += [f"{number}.{band + 1}" for band in range(n_bands)]
        has_voted |= bands < n_bands
    never_cast, class_rows = (
        np.bincount(labels, counts, n_classes) for counts in (copies * ~has_voted, copies)
    )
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
    counts = np.bincount(leaf * n_classes + labels, minlength=len(nodes) * n_classes).reshape(-1, n_classes)
    return Leaves(counts, depths[nodes], nodes.tolist())
