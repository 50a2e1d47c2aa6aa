import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

import dgp
from dgp.compact import lesson, search
from dgp.graph.nodes import Terminal
from tests import naive
from tests.strategies import mixed_table, seeds


@pytest.fixture(scope="module", params=[2, 4])
def toolbox(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lesson, "N_ROWS", 0)  # real rows alone, which the oracle can walk
        return dgp.make_compact_toolbox(*mixed_table(0, 600, request.param), max_tests=7, random_state=0)


def random_genes(toolbox, rng):
    genes = rng.integers(toolbox.layout.limits, dtype=np.uint32)
    genes[2::4] //= 2
    return genes


def branches_taken(toolbox, genes):
    """For each training row, whether it takes each branch, by the oracle's walk."""
    individual = dgp.CompactGraph(genes, toolbox.layout, None)
    graph = toolbox._graph(individual)
    terminals = [number for number, node in enumerate(graph.nodes) if isinstance(node, Terminal)]
    rows = np.transpose(toolbox.values(graph))
    return np.array([np.isin(terminals, naive.walk(*naive.from_graph(graph), row, None)[0]) for row in rows])


@given(seeds)
@settings(max_examples=10)
def test_votes_are_as_good_as_a_plain_logistic_regression_on_every_branch(toolbox, seed):
    genes, training = random_genes(toolbox, np.random.default_rng(seed)), toolbox.training
    fit = toolbox.search.exact_fit(genes)
    taken = np.c_[branches_taken(toolbox, genes), np.ones(len(training.labels))]
    targets = np.eye(len(training.classes))[training.labels] * training.weights[:, None]

    def loss(votes):
        shares = log_softmax(taken @ votes.reshape(taken.shape[1], -1), axis=1)
        return -(targets * shares).sum(), (
            taken.T @ (np.exp(shares) * training.weights[:, None] - targets)
        ).ravel()

    ours = np.zeros((taken.shape[1], targets.shape[1]))
    ours[fit.branches] = fit.votes.T
    penalty = toolbox.search.lesson.ridge / 2 * (fit.votes[:, 1:] ** 2).sum()
    assert fit.loss == pytest.approx(loss(ours)[0] + penalty, rel=1e-3)
    assert loss(ours)[0] == pytest.approx(
        minimize(loss, ours.ravel(), jac=True, method="L-BFGS-B").fun, rel=0.01, abs=2
    )


@given(seeds, st.integers(-9, 9), st.integers(1, 7), st.booleans())
@settings(max_examples=200)
def test_any_parents_give_a_valid_child_within_its_size(toolbox, seed, shake, max_tests, crossed):
    rng = np.random.default_rng(seed)
    donor = toolbox.search.child(random_genes(toolbox, rng), rng) if seed % 2 else random_genes(toolbox, rng)
    child = toolbox.search.child(
        random_genes(toolbox, rng), rng, donor if crossed else None, shake, max_tests
    )
    size = toolbox.search.fit(child).size
    assert (child < toolbox.layout.limits).all()
    assert size <= max_tests
    assert not child[4 * size :].any()


def test_a_search_improves_random_graphs(toolbox):
    rng = np.random.default_rng(0)
    parents = [random_genes(toolbox, rng) for _ in range(20)]
    cost = toolbox.search.cost
    assert np.mean([cost(toolbox.search.child(genes, rng)) < cost(genes) for genes in parents]) > 0.9


def test_without_sharing_every_test_has_one_way_in(toolbox, monkeypatch):
    monkeypatch.setattr(search, "MERGE_PRICE", 100.0)
    rng, genes = np.random.default_rng(0), np.zeros(28, np.uint32)
    for _ in range(30):
        genes = toolbox.search.child(genes, rng, shake=2)
        assert np.count_nonzero(genes.reshape(-1, 4)[:, 1:]) == toolbox.search.fit(genes).size > 0
