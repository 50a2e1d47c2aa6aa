import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from dgp.graph.nodes import Test
from dgp.graph.predict import Predictor
from tests import naive
from tests.strategies import decoded, every_row, random_graph, seeds

ROWS = every_row()
FRAME = decoded(ROWS)


@given(seeds)
def test_the_kernel_and_the_plain_walk_agree_with_the_oracle(seed):
    graph = random_graph(seed)
    predictor = Predictor(graph)
    expected = [naive.scores(graph, row) for row in ROWS]
    winners = [naive.winner(scores, graph.frequencies) for scores in expected]
    assert predictor.scores(*predictor.encode(FRAME)).T.tolist() == expected
    assert [graph.score(row) for row in ROWS.tolist()] == expected
    assert predictor.winners(FRAME).tolist() == winners
    assert predictor.probabilities(FRAME).argmax(axis=1).tolist() == winners
    for start in (0, 77, 147):
        assert predictor.winners(FRAME[start : start + 3]).tolist() == winners[start : start + 3]
        assert np.allclose(
            predictor.probabilities(FRAME[start:][:3]), predictor.probabilities(FRAME)[start:][:3]
        )


@given(seeds)
def test_traffic_counts_the_rows_on_each_branch(seed):
    graph = random_graph(seed)
    expected = [[0] * len(node.links) for node in graph.nodes]
    for row in ROWS.tolist():
        for node, branch in graph.walk(row):
            expected[node][branch] += 2
    assert list(map(list, Predictor(graph).walker.traffic(list(ROWS.T), np.full(len(ROWS), 2)))) == expected


@pytest.fixture
def predictor():
    graphs = map(random_graph, range(100))
    return Predictor(
        next(graph for graph in graphs if sum(isinstance(node, Test) for node in graph.nodes) > 5)
    )


def test_long_tables_are_walked_in_chunks(predictor):
    repeats = 1000
    assert (
        predictor.winners(pd.concat([FRAME] * repeats)) == np.tile(predictor.winners(FRAME), repeats)
    ).all()


def test_columns_are_found_by_name_or_place(predictor):
    expected = predictor.probabilities(FRAME)
    for rows in (
        FRAME[["c", "b", "a"]].assign(more=1),
        FRAME.to_dict("records"),
        FRAME.to_numpy(),
        FRAME.values.tolist(),
    ):
        assert (predictor.probabilities(rows) == expected).all()
    assert predictor.winners(FRAME[:0]).shape == (0,)


@pytest.mark.parametrize("n_rows", [1, 100])
def test_bad_rows_are_refused_by_name(predictor, n_rows):
    for frame, message in [
        (FRAME.drop(columns="b"), "lacks: 'b'"),
        (FRAME.assign(a=np.inf), "'a' has an infinite"),
        (FRAME.assign(a="high"), "'a' should hold numbers, but it has 'high'"),
        (FRAME.to_numpy()[:, :2], "has 2 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            predictor.winners(frame[:n_rows])
