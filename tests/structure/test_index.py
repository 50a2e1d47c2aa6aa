import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import dgp
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from dgp.structure.index import safe_lopsided
from tests import naive
from tests.strategies import decoded, every_row, make_graph, random_graph, seeds


def model_of(nodes, n_columns=1, n_classes=2, max_votes=1):
    columns = tuple(Column(f"x{i}", "number") for i in range(n_columns))
    names, ones = tuple(column.name for column in columns), (1,) * n_classes
    return dgp.Model(
        make_graph(names, columns, tuple(range(n_classes)), ones, tuple(nodes), (0,), ones, max_votes), None
    )


@pytest.mark.parametrize(
    ("counts", "levels", "value"),
    [
        ([(50, 0, 0), (0, 50, 0), (0, 0, 50)], [1, 1, 1], 4.004166023946434),
        ([(50, 0, 0), (0, 49, 5), (0, 1, 45)], [1, 2, 2], 2.394299463940907),
        ([(50, 0, 0), (0, 50, 50)], [1, 1], 1.3063480885689365),
    ],
)
def test_worked_values(counts, levels, value):
    assert dgp.sei_from_leaves(counts, levels).value == pytest.approx(value, rel=1e-14)


@given(
    st.lists(st.tuples(st.tuples(*[st.integers(0, 10)] * 3), st.integers(0, 9)), min_size=1, max_size=8),
    st.sampled_from([0.55, 0.7, 0.9, 1.0]),
    st.floats(0, 3),
    st.floats(-2, 4),
)
def test_any_leaves_agree_with_the_oracle(leaves, lopsided, kappa, transition):
    counts, levels = zip(*leaves, strict=True)
    assume(np.any(counts))
    result = dgp.sei_from_leaves(counts, levels, lopsided, kappa, transition)
    assert result.value == pytest.approx(naive.index(leaves, lopsided, kappa=kappa, transition=transition))
    assert sum(result.saliency.values()) == pytest.approx(1)
    assert result.leaves["contribution"].sum() == pytest.approx(sum(result.information.values()))


def test_the_report_on_leaves():
    result = dgp.sei_from_leaves([(4, 0), (7, 3), (0, 0), (3, 3)], [1, 2, 2, 2])
    assert result.leaves.drop(columns="contribution").reset_index().values.tolist() == [
        [0, 1, 4, 0, 4, "pure", True],
        [1, 2, 7, 3, 10, "lopsided", False],
        [3, 2, 3, 3, 6, "confused", False],
    ]
    assert (result.error_rate, result.strict_error_rate) == pytest.approx((6 / 20, 9 / 20))
    assert result.information_gain == pytest.approx(0.88129 / 2 - 0.3, abs=1e-5)
    marked = [
        text.get_text() for text in dgp.plot_leaves(result).axes[0].texts if text.get_style() == "italic"
    ]
    assert marked == ["4 / 0  sick"]


@given(seeds)
def test_any_graph_agrees_with_the_oracle(seed):
    graph, rows = random_graph(seed), every_row()
    labels = (np.nan_to_num(rows[:, 0]) > 0) + (np.random.default_rng(seed).random(len(rows)) < 0.1).astype(
        int
    )
    expected = naive.graph_index(*naive.from_graph(graph), rows, labels.tolist(), 3, graph.max_votes, 0.7)
    assert dgp.sei(dgp.Model(graph, None), decoded(rows), labels).value == pytest.approx(expected)


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_a_tree_shaped_graph_has_the_trees_index(depth):
    rows, labels = load_iris(return_X_y=True)
    rows = rows.astype(np.float32)  # as scikit-learn's trees see them
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(rows, labels)
    parts = (tree.tree_.feature, tree.tree_.threshold, tree.tree_.children_left, tree.tree_.children_right)
    nodes = [
        Test(Question(column, (cut,)), (left, right)) if left > 0 else Terminal((1, 0, 0))
        for column, cut, left, right in zip(*parts, strict=True)
    ]
    of_tree = dgp.sei(tree, rows, labels)
    assert of_tree.leaves["level"].agg(["min", "max"]).tolist() == [1, depth]
    assert dgp.sei(model_of(nodes, 4, 3), rows, labels).leaves.equals(of_tree.leaves)


def test_voting_only_on_the_easiest_class_does_not_score_the_maximum():
    rows = np.arange(90.0)[:, None]
    shy = model_of([Test(Question(0, (29.5,)), (1, None)), Terminal((1, 0, 0))], n_classes=3)
    result = dgp.sei(shy, rows, np.arange(90) // 30)
    assert result.value == pytest.approx(1.3063480885689365)
    assert result.leaves.loc["never cast", "kind"] == "confused"


def test_a_constant_model_does_not_beat_a_useful_split_on_skewed_classes():
    constant, split = [(32, 123)], [(22, 18), (10, 105)]

    def margin(lopsided):
        return (
            dgp.sei_from_leaves(split, [1, 1], lopsided).value
            - dgp.sei_from_leaves(constant, [1], lopsided).value
        )

    assert margin(0.7) < 0 < margin(safe_lopsided(np.array(constant[0])))


@pytest.mark.parametrize(
    "arguments", [([1, 2], [1]), ([[1, -2]], [1]), ([[0, 0]], [1]), ([[1, 2]], [1.5]), ([[1, 2]], [1], 0.5)]
)
def test_impossible_leaves_are_refused(arguments):
    with pytest.raises(ValueError, match="must"):
        dgp.sei_from_leaves(*arguments)
