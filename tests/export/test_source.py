import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import dgp
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from tests.awkward import as_model, as_table, awkward_model, calendar_model, edge_rows
from tests.strategies import make_graph, seeds

# "late" if the number is above 1 and the date is in 2020 or after.
LATE = as_model(
    make_graph(
        inputs=("x", "when"),
        columns=(Column("x", "number"), Column("when", "date")),
        classes=("early", "late"),
        frequencies=(2.0, 1.0),
        nodes=(
            Test(Question(0, cuts=(1.0,)), (None, 1)),
            Test(Question(1, cuts=(1_577_836_799.0,)), (None, 2)),
            Terminal((0, 1)),
        ),
        roots=(0,),
        start=(0, 0),
    )
)
DATES = ["2020-01-01", "2019-12-31 23:59:59.9", "2020-01-01T01:00+02:00", "2019-12-31T23:00:00-01", None]
SPELLED = [{"x": x, "when": when} for x in ("1.5", " 1e0 ", True) for when in DATES]
BAD = [
    {"x": 2},
    *({"x": x, "when": None} for x in ("1,5x", "abc", "inf", "0x10")),
    *({"x": 2, "when": when} for when in ("01/02/2020", "2020-02-30", 20200101)),
]


def python_module(model):
    namespace = {}
    exec(model.export("python").encode("ascii"), namespace)
    return namespace


@given(seeds)
def test_python_gives_predicts_answers(seed):
    model = awkward_model(seed)
    module, rows = python_module(model), edge_rows(model.scorer, 60)
    labels = model.predict(as_table(rows)).tolist()
    assert [repr(module["predict"](row)) for row in rows] == list(map(repr, labels))
    shares = [[module["predict_proba"](row)[label] for label in model.scorer.target.labels] for row in rows]
    np.testing.assert_allclose(shares, model.predict_proba(as_table(rows)), rtol=1e-12)


def test_both_give_predicts_numbers(node):
    jobs = [
        (model, edge_rows(model.scorer, 40))
        for model in (awkward_model(seed, is_numeric=True) for seed in range(30))
    ]
    for (model, rows), results in zip(jobs, node(jobs), strict=True):
        predict = python_module(model)["predict"]
        assert (
            list(map(predict, rows)) == [own[0] for own in results] == model.predict(as_table(rows)).tolist()
        )


def test_javascript_gives_predicts_answers(node):
    jobs = [(model, edge_rows(model.scorer, 60)) for model in map(awkward_model, range(60))]
    for (model, rows), results in zip([*jobs, (LATE, SPELLED)], node([*jobs, (LATE, SPELLED)]), strict=True):
        labels, shares = zip(*results, strict=True)
        assert list(labels) == model.predict(as_table(rows)).tolist()
        np.testing.assert_allclose(shares, model.predict_proba(as_table(rows)), rtol=1e-12)


def test_a_dates_weekday_month_and_hour(node, tmp_path):
    model, rows, codes = calendar_model()
    model.save(tmp_path / "model.json")
    assert dgp.load(tmp_path / "model.json").predict(as_table(rows)).tolist() == codes
    assert [model.predict(row)[0] for row in rows] == codes
    assert (
        list(map(python_module(model)["predict"], rows))
        == [own[0] for own in node([(model, rows)])[0]]
        == codes
    )


def test_python_takes_cells_as_pandas_and_text_files_give_them():
    cells = [pd.NaT, pd.NA, np.nan, pd.Timestamp("2020-01-01", tz="Asia/Tokyo"), np.datetime64("2020-01-01")]
    rows = [*SPELLED, *({"x": np.float32(2), "when": cell} for cell in [*cells, datetime.date(2020, 1, 1)])]
    predict = python_module(LATE)["predict"]
    assert [predict(row) for row in rows] == [LATE.predict(row)[0] for row in rows]


@pytest.mark.parametrize("row", BAD, ids=str)
def test_python_refuses_what_predict_refuses(row):
    for predict in (LATE.predict, python_module(LATE)["predict"]):
        with pytest.raises(ValueError, match="'x'|'when'"):
            predict(row)


def test_javascript_refuses_what_predict_refuses(node):
    for message in node([(LATE, BAD)])[0]:
        assert "should hold" in message or "lacks" in message


def test_python_runs_with_no_installed_package(tmp_path):
    (tmp_path / "model.py").write_text(
        LATE.export("python") + "print(predict({'x': 2, 'when': '2021-01-01'}))"
    )
    assert subprocess.check_output([sys.executable, "-IS", tmp_path / "model.py"], text=True) == "late\n"


def test_the_module_is_imported_in_a_package_of_modules(node, tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "model.js").write_text(LATE.export("esm"))
    (tmp_path / "main.js").write_text(
        'import { predict } from "./model.js"; console.log(predict({x: 2, when: "2021-01-01"}));'
    )
    assert subprocess.check_output(["node", tmp_path / "main.js"], text=True) == "late\n"
