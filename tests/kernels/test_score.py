import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgp.kernels.blocks import pack, unpack
from dgp.kernels.index import Parameters
from dgp.kernels.score import NO_HITS, STRUCTURE, VOTE, new_sample, score_graphs
from dgp.kernels.walk import Answers, Shape
from dgp.published.genome import DecisionGraph, graph_layout
from tests import naive
from tests.strategies import seeds


def check_against_oracle(seed, n_rows, n_classes, shape):
    rng = np.random.default_rng(seed)
    widths = rng.integers(1, shape.width + 1, 6)
    branches = rng.integers(widths, size=(n_rows, len(widths)))
    labels, copies = np.sort(rng.integers(n_classes, size=n_rows)), rng.choice([1, 1, 1, 2, 5], n_rows)
    members = [branches[:, q] == b for q, width in enumerate(widths) for b in range(width - 1)]
    sets = np.ascontiguousarray(pack(np.array([*members, labels < 0])).transpose(1, 0, 2))
    answers = Answers(np.cumsum([0, *widths - 1], dtype=np.uint32), sets, pack(np.ones(n_rows, bool)))
    frequencies = rng.integers(3, size=n_classes)
    sample = new_sample(labels, copies, np.argsort(-frequencies, kind="stable"))
    layout = graph_layout(shape, widths, ())
    population = rng.integers(layout.limits, size=(2, len(layout.limits)), dtype=np.uint32)

    measures = np.empty((2, 4))
    details = score_graphs(
        population, shape, answers, sample, Parameters(0.7), VOTE | STRUCTURE, measures, NO_HITS
    )

    graph = DecisionGraph(population[-1], layout)  # the last, so that leftovers of the first would show
    nodes = [
        ("test", lambda row, q=q: row[q], links[: widths[q]].tolist())
        for q, links in zip(graph.attributes, graph.connections, strict=True)
    ]
    nodes += [("terminal", link) for link in graph.terminal_connections.tolist()]
    rows, truth = np.repeat(branches, copies, axis=0).tolist(), np.repeat(labels, copies).tolist()
    walked = (graph.roots.tolist(), nodes, rows)
    confusion = np.array(naive.confusion(*walked, truth, frequencies, shape.n_votes))
    levels = naive.levels(*walked, shape.n_votes)
    present = confusion.sum(axis=1) > 0

    assert details.counts[:-1].tolist() == list(
        naive.class_counts(*walked, truth, n_classes, shape.n_votes).values()
    )
    assert details.confusion.tolist() == confusion.tolist()
    assert {node: details.levels[node] for node in levels} == levels
    assert copies[unpack(details.right, n_rows)].sum() == confusion.trace()
    assert measures[-1] == pytest.approx(
        [
            confusion.trace() / confusion.sum(),
            np.mean(confusion.diagonal()[present] / confusion.sum(axis=1)[present]),
            naive.graph_index(*walked, truth, n_classes, shape.n_votes, 0.7),
            sum(widths[graph.attributes[node]] - 1 for node in levels if node < shape.n_tests),
        ]
    )


@given(
    seeds,
    st.sampled_from([1, 2, 63, 64, 65, 511, 512, 513, 1025]),
    st.sampled_from([2, 3, 26]),
    st.builds(
        Shape,
        st.integers(1, 6),
        st.integers(1, 12),
        st.integers(1, 12),
        st.integers(1, 5),
        st.integers(1, 17),
    ),
)
@settings(max_examples=150)
def test_small_cyclic_graphs_agree_with_the_oracle(seed, n_rows, n_classes, shape):
    check_against_oracle(seed, n_rows, n_classes, shape)


@pytest.mark.parametrize(("seed", "width"), [(0, 2), (1, 2), (2, 4)])
def test_graphs_of_the_papers_size_agree_with_the_oracle(seed, width):
    check_against_oracle(seed, 600, 3, Shape(50, 100, 100, width, 10))
