"""The leaves of frozen graphs and of trees."""

import numpy as np

from dgp.graph.predict import Predictor, Values
from dgp.kernels.index import Parameters
from dgp.kernels.score import MEASURES, NO_HITS, STRUCTURE, new_sample, score_graphs
from dgp.structure.index import Leaves


def graph_leaves(
    predictor: Predictor, values: Values, labels: np.ndarray, copies: np.ndarray, n_classes: int
) -> Leaves:
    """Each terminal is a leaf, at the level of its shortest path over the roots and links that rows use."""
    order, shape = np.argsort(labels, kind="stable"), predictor.shape
    answers = predictor.answers([column[order] for column in values], len(labels))
    sample = new_sample(labels[order], copies[order], np.arange(n_classes))
    measures = np.empty((1, len(MEASURES)))
    details = score_graphs(
        predictor.genes[None], shape, answers, sample, Parameters(1.0), STRUCTURE, measures, NO_HITS
    )
    levels = details.levels[shape.n_tests : -1]
    return Leaves(details.counts[:-1], levels, predictor.terminals, details.counts[-1], sample.class_rows)


def tree_leaves(reached: np.ndarray, depths: np.ndarray, labels: np.ndarray, n_classes: int) -> Leaves:
    """From the node that each row ends in, and each node's depth."""
    nodes, leaf = np.unique(reached, return_inverse=True)
    counts = np.bincount(leaf * n_classes + labels, minlength=len(nodes) * n_classes).reshape(-1, n_classes)
    return Leaves(counts, depths[nodes], nodes.tolist())
