import io
import sqlite3

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "debt": rng.integers(50, size=400),
            "total": rng.random(400),
            "grade": rng.choice(list("cab"), 400),
            "sex": rng.choice(list("mf"), 400),
        }
    )
    table["loan"] = np.where(
        rng.logistic(size=400) < table["debt"] / 10 - 4 + 2 * (table["grade"] == "c"), "bad", "good"
    )
    table.to_csv("loans.csv", index=False)
    steering = "--monotonic debt=-1 --order grade=c,b,a --monotonic grade=1 --require total --exclude sex"
    steering += " --cuts debt=10,20,30,40 --costs bad=4 --scaling 600,50,20"
    assert main(f"fit loans.csv {steering} --generations 1 -o model.json".split()) == 0
    return table


def test_every_setting_is_kept_and_holds_in_the_query(loans, capsys):
    model = dgp.load("model.json")
    assert model.scorer.steering.monotonic == (("debt", -1), ("grade", 1)) and set(model.importances) == {
        "debt",
        "grade",
        "total",
    }
    assert (model.scorer.target.decision.weights, model.scorer.target.scaling.label) == ((4, 1), "good")
    capsys.readouterr()
    assert main(["predict", "model.json", "loans.csv", "--reasons", "2"]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["export", "model.json", "--to", "sql", "--reasons", "2"]) == 0
    loans.to_sql("data", database := sqlite3.connect(":memory:"), index=False)
    queried = pd.read_sql(capsys.readouterr().out, database)
    pd.testing.assert_frame_equal(printed, queried[printed.columns])
    assert printed["total_2"].tolist() == model.totals(loans).tolist()


def test_a_saved_model_is_edited(loans):
    model = dgp.load("model.json")
    for command, expected in [
        ("decide model.json --cutoff 500", model.decide(cutoff=500)),
        (
            "decide model.json loans.csv --recall bad=0.8",
            model.decide(loans, loans["loan"], recall={"bad": 0.8}),
        ),
        ("refit model.json loans.csv --drop 2", model.refit(loans, loans["loan"], drop=[2])),
    ]:
        assert main([*command.split(), "-o", "new.json"]) == 0
        assert dgp.load("new.json") == expected != model
    assert main(["show", "model.json", "-o", "page.csv"]) == 0
    assert pd.read_csv("page.csv")["rows"].dropna().tolist() == model.to_frame()["rows"].tolist()


def test_export_names_the_columns_that_need_converting(tmp_path, capsys):
    rows = "".join(f"${row}.50,{row % 2},{row > 30 and row % 2 > 0}\n" for row in range(100))
    (table := tmp_path / "t.csv").write_text(f"price,odd,class\n{rows}")
    assert main(["fit", str(table), "--generations", "0", "-o", model := str(tmp_path / "m.json")]) == 0
    assert main(["export", model, "--to", "sql"]) == 0
    assert capsys.readouterr().err.endswith("wrote otherwise: price.\n")
