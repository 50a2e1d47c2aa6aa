import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from tests import naive
from tests.awkward import as_model, awkward_model, edge_rows
from tests.strategies import make_graph, seeds

MODEL = as_model(
    make_graph(
        inputs=("id", "age", "job"),
        columns=(Column("age", "number"), Column("job", "category", ("<b>", "cook"))),
        classes=("no", "yes"),
        frequencies=(2.0, 1.0),
        nodes=(
            Test(Question(0, cuts=(40.0,)), (None, 1)),
            Terminal((0, 5), 2),
            Test(Question(1, groups=((0,),), missing=1), (3, None)),
            Terminal((0, -1)),
        ),
        roots=(0,),
        start=(0, -2),
        scale=0.5,
    )
)
ROW = {"id": 7, "age": 40.000001, "job": "<b>"}


@given(seeds)
def test_the_steps_add_up_to_the_prediction(seed):
    model = awkward_model(seed)
    for row in edge_rows(model.scorer, 3):
        explanation, encoded = model.explain(row), model.scorer.encode_row(list(row.values()))
        frame, scores = explanation.to_frame(), naive.scores(model.scorer, encoded)
        if ranks := model.scorer.target.ranks:
            scores = [
                rank * scores[0] + own // 1
                for rank, own in zip(ranks, model.scorer.target.intercepts, strict=True)
            ]
        assert frame.filter(regex="^points_").sum().tolist() == scores == list(explanation.totals.values())
        assert frame.filter(regex="^total_").iloc[-1].tolist() == scores
        assert explanation.prediction == model.predict(row)[0]
        assert np.allclose(list(explanation.probabilities.values()), model.predict_proba(row)[0])
        tests = frame.dropna(subset="column")
        assert tests["value"].tolist() == [row[column] for column in tests["column"]]
        assert str(explanation).replace("\n", "").isprintable()


def test_the_text():
    assert str(MODEL.explain(ROW)).splitlines() == [
        "Prediction: yes (probability 0.731)",
        "",
        "rule  condition   value      points for yes",
        "      start                  -2",
        "1     age > 40    40.000001  +5",
        "1     job is <b>  <b>        -1",
        "      total                  +2",
        "",
        "A total of 1 or more predicts yes; less predicts no.",
    ]


def test_a_notebook_gets_a_table_with_text_kept_as_text():
    page = MODEL.explain(ROW)._repr_html_()
    assert "<td>job is &lt;b&gt;</td>" in page


def test_every_form_of_row():
    frame = pd.DataFrame([ROW])
    forms = [frame, frame.iloc[0], [ROW], [*ROW.values()], frame.to_numpy()[0], next(frame.itertuples())]
    assert {str(MODEL.explain(row)) for row in forms} == {str(MODEL.explain(ROW))}


@pytest.mark.parametrize(
    ("row", "cause"),
    [([ROW, ROW], "One row"), ({"age": 1}, "lacks: 'job'"), ({**ROW, "age": "old"}, "should hold numbers")],
)
def test_bad_rows(row, cause):
    with pytest.raises(ValueError, match=cause):
        MODEL.explain(row)
