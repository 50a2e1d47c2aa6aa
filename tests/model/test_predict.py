import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import naive
from tests.awkward import as_model
from tests.strategies import decoded, every_row, random_card, random_graph, seeds

ROWS = every_row()
FRAME = decoded(ROWS)


@given(seeds)
def test_the_kernel_and_the_plain_walk_agree_with_the_oracle(seed):
    graph = random_graph(seed)
    model, expected = as_model(graph), [naive.scores(graph, row) for row in ROWS]
    winners = [naive.winner(scores, graph.target.frequencies) for scores in expected]
    assert model.totals(FRAME).tolist() == [graph.row_totals(row) for row in ROWS.tolist()] == expected
    assert model.predict(FRAME).tolist() == model.classes[winners].tolist()
    assert model.predict_proba(FRAME).argmax(axis=1).tolist() == winners
    for start in (0, 77, 147):
        assert model.predict(FRAME[start:][:3]).tolist() == model.classes[winners[start:][:3]].tolist()
        assert np.allclose(model.predict_proba(FRAME[start:][:3]), model.predict_proba(FRAME)[start:][:3])


@given(seeds, st.sampled_from([(), ("x", "y"), ("x", "y", "z")]))
def test_a_card_agrees_with_the_oracle(seed, classes):
    card = random_card(seed, classes=classes)
    expected, model = [naive.scores(card, row) for row in ROWS], as_model(card)
    assert (
        card.apply(FRAME, np.asarray).T.tolist()
        == [card.row_totals(row) for row in ROWS.tolist()]
        == expected
    )
    assert card.least_total <= np.min(expected, axis=0)[0] + 1e-9
    if classes:
        assert (model.predict(FRAME) == model.classes[model.predict_proba(FRAME).argmax(axis=1)]).all()


@given(seeds)
def test_traffic_counts_the_rows_on_each_branch(seed):
    graph = random_graph(seed)
    expected = [[0] * len(node.links) for node in graph.nodes]
    for row in ROWS.tolist():
        for node, branch in graph.walk(row):
            expected[node][branch] += 2
    assert list(map(list, graph.walker.traffic(list(ROWS.T), np.full(len(ROWS), 2)))) == expected


@pytest.fixture(params=[random_graph, random_card])
def model(request):
    scorers = map(request.param, range(100))
    return as_model(next(own for own in scorers if len({question.column for question in own.questions}) == 3))


def test_long_tables_are_walked_in_chunks(model):
    repeats = 1000
    assert (model.predict(pd.concat([FRAME] * repeats)) == np.tile(model.predict(FRAME), repeats)).all()


def test_columns_are_found_by_name_or_place(model):
    expected = model.predict_proba(FRAME)
    for rows in (
        FRAME[["c", "b", "a"]].assign(more=1),
        FRAME.to_dict("records"),
        FRAME.to_numpy(),
        FRAME.values.tolist(),
    ):
        assert (model.predict_proba(rows) == expected).all()
    assert model.predict(FRAME[:0]).shape == (0,)


@pytest.mark.parametrize("n_rows", [1, 100])
def test_bad_rows_are_refused_by_name(model, n_rows):
    for frame, message in [
        (FRAME.drop(columns="b"), "lacks: 'b'"),
        (FRAME.assign(a=np.inf), "'a' has an infinite"),
        (FRAME.assign(a="high"), "'a' should hold numbers, but it has 'high'"),
        (FRAME.to_numpy()[:, :2], "has 2 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(frame[:n_rows])
