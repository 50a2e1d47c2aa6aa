from dataclasses import replace

from hypothesis import given, settings

from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from dgp.graph.simplify import simplify
from tests import naive
from tests.strategies import every_row, random_graph, seeds

ROWS = every_row()
LOW, HIGH, OTHER = Question(0, (-1.5,)), Question(0, (0.0,)), Question(1, (0.0,))
X, Y = (1, 0, 0), (0, 1, 0)


def graph_of(*nodes, roots=(0,), max_votes=None):
    return replace(random_graph(0), nodes=nodes, roots=roots, start=(0, 0, 0), max_votes=max_votes)


@given(seeds)
@settings(max_examples=600)
def test_scores_are_unchanged_on_every_possible_row(seed):
    graph = random_graph(seed)
    simple = simplify(graph)
    read = [graph.columns.index(column) for column in simple.columns]
    assert [naive.scores(simple, row[read]) for row in ROWS] == [naive.scores(graph, row) for row in ROWS]
    assert simple.n_tests <= graph.n_tests
    assert simplify(simple) == simple


def test_a_branch_that_an_earlier_test_rules_out_goes():
    simple = simplify(graph_of(Test(LOW, (1, None)), Test(HIGH, (2, 3)), Terminal(X), Terminal(Y)))
    assert simple.nodes == (Test(LOW, (1, None)), Test(HIGH, (2, 2)), Terminal(X))


def test_nothing_is_kept_after_the_last_vote():
    graph = graph_of(Test(LOW, (1, None)), Terminal(X, 2), Test(OTHER, (3, None)), Terminal(Y), max_votes=1)
    assert simplify(graph).n_tests == 1
