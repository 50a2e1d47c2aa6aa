"""Models that 0.2.0 saved give the answers that 0.2.0 gave."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dgp

FOLDER = Path(__file__).parents[1] / "fixtures" / "v2"


@pytest.mark.parametrize("name", ["scaled", "classes", "number", "deep", "published"])
def test_the_answers_are_the_same_also_after_saving_again(name, tmp_path):
    answers = pd.DataFrame(
        map(json.loads, (FOLDER / f"{name}.answers.jsonl").read_text("utf-8").splitlines())
    )
    rows, opened = pd.DataFrame(answers["row"].tolist(), dtype=object), dgp.load(FOLDER / f"{name}.json")
    opened.save(tmp_path / "model.json")
    again = dgp.load(tmp_path / "model.json")
    assert (again, again.record, again.rules()) == (opened, opened.record, opened.rules())
    assert again.scorer.kind == ("decision graph" if name == "published" else "scorecard")
    assert again.predict(rows).tolist() == answers["predict"].tolist()
    assert again.totals(rows).tolist() == answers["totals"].tolist()
    found, wanted = (
        (again.predict_interval, "interval") if name == "number" else (again.predict_proba, "proba")
    )
    np.testing.assert_allclose(found(rows), answers[wanted].tolist(), 1e-9)


@pytest.mark.parametrize("name", ["scaled", "classes", "number"])
def test_the_figures_come_along(name):
    fields, model = json.loads((FOLDER / f"{name}.json").read_bytes()), dgp.load(FOLDER / f"{name}.json")
    roots = model.to_frame().query("test > 0 and condition == ''").groupby("test")["rows"].sum()
    assert set(roots) == {np.sum(fields["confusion"])}
    assert list(model.importances.values()) == [column["importance"] for column in fields["columns"]]
    assert (model.validation is not None) == ("validation" in fields)
    assert model.record.history.keys() == fields["history"].keys()
    if "leads" in fields:
        again = model.decide(
            costs=dict(zip(model.classes, model.scorer.target.decision.weights, strict=True))
            if "decision" in fields
            else None
        )
        assert np.array_equal(again.record.confusion, fields["confusion"])
    assert "<h2>The model</h2>" in model.report()
