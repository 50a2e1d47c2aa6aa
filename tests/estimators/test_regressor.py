import io
import math
import re
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import dgp
from dgp.cli import main

MAKE = partial(dgp.CompactGraphRegressor, generations=1, random_state=0)


def houses(n_rows, seed=0, unit=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.integers(40, 200, n_rows),
            "town": rng.choice(list("abc"), n_rows),
            "noise": rng.random(n_rows).round(2),
        }
    )
    price = 900 * frame["area"] + (frame["town"] == "a") * (18_000 + 30_000 * (frame["area"] > 120)) - 30_000
    return frame, (unit * price * rng.lognormal(0, 0.12, n_rows)).rename("price")


@pytest.fixture(scope="module", params=[(1, "squared_error"), (1e-7, "squared_error"), (1, "gamma")], ids=str)
def fitted(request):
    unit, loss = request.param
    return MAKE(loss=loss).fit(*houses(1500, unit=unit), validation=houses(300, 1, unit)), unit


@parametrize_with_checks([dgp.CompactGraphRegressor(5, generations=0, population_size=2, random_state=0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_accurate_and_its_interval_holds(fitted):
    (frame, prices), model = houses(5000, 2, fitted[1]), fitted[0].model_
    low, high = model.predict_interval(frame).T
    assert fitted[0].score(frame, prices) > 0.9 and model.importances.get("noise", 0) < 0.02
    assert prices.between(low, high).mean() == pytest.approx(0.8, abs=0.04)
    assert model.record.errors.typical == pytest.approx(
        np.median(abs(prices - model.predict(frame))), rel=0.2
    )
    assert fitted[0].logbook_[-1]["validation_r2"] == pytest.approx(
        fitted[0].score(*houses(300, 1, fitted[1]))
    )


def test_the_printed_amounts_add_up_exactly(fitted):
    model = fitted[0].model_
    for row in houses(20, 3)[0].to_dict("records"):
        *lines, total = str(model.explain(row)).split("\n\n")[1].splitlines()[1:]
        amounts = [found[1] for line in lines if (found := re.search(r" ([+-]?[\d,.]+)$", line))]
        total = (math.prod if fitted[0].loss == "gamma" else sum)(
            Decimal(own.replace(",", "")) for own in amounts
        )
        assert float(max(0, total)) == pytest.approx(
            model.predict(row)[0], rel=1e-15 * (fitted[0].loss == "gamma"), abs=0
        )


def test_it_neither_extrapolates_nor_goes_below_zero(fitted):
    far = fitted[0].model_.predict(pd.DataFrame({"area": [-1e6, 40, 199, 1e6], "town": "b", "noise": 0.5}))
    assert 0 <= far[0] == far[1] < far[2] == far[3]
    x = np.random.default_rng(0).integers(2, size=(500, 3))
    assert MAKE(max_depth=1, loss="squared_error").fit(x, 100.0 * (x.sum(axis=1) > 1)).predict(x).min() == 0


def test_noise_gives_a_constant():
    rng = np.random.default_rng(0)
    model = MAKE().fit(rng.random((300, 5)), target := rng.normal(50, 5, 300)).model_
    assert model.n_tests == 0 and model.predict(np.zeros((1, 5)))[0] == pytest.approx(target.mean(), abs=0.01)


def test_the_file_and_all_exports_give_the_same_numbers(fitted, tmp_path, any_database, node):
    model, frame, exported = fitted[0].model_, houses(40, 4)[0], {}
    model.save(tmp_path / "model.json")
    again, rows, expected = (
        dgp.load(tmp_path / "model.json"),
        frame.to_dict("records"),
        model.predict(frame).tolist(),
    )
    assert (again, again.record) == (model, model.record)
    exec(model.export("python"), exported)
    any_database.fill(
        [("area", "INTEGER"), ("town", "TEXT"), ("noise", "FLOAT8")], [row.values() for row in rows]
    )
    assert (
        [exported["predict"](row) for row in rows]
        == [answer[0] for answer in node([(model, rows)])[0]]
        == expected
    )
    assert [row[-1] for row in any_database.score(model)[1]] == expected


def test_steering_refitting_and_reasons():
    frame, prices = houses(1500)
    model = MAKE(monotonic_cst={"area": -1}, require=["noise"]).fit(frame, prices).model_
    assert (np.diff(model.predict(pd.DataFrame({"area": range(250), "town": "a", "noise": 0.5}))) <= 0).all()
    assert "noise" in model.importances
    model = MAKE(loss="squared_error", max_depth=1).fit(frame, prices).model_
    assert model.refit(frame, 2 * prices).predict(frame).mean() == pytest.approx(2 * prices.mean(), rel=0.01)
    row, usual = {"area": 50, "town": "b", "noise": 0}, {"area": 190, "town": "b", "noise": 0}
    reason = model.reasons(row, 1, label="lower", reference=usual).iloc[0]
    assert reason["reason_1_points"] == pytest.approx(model.predict(usual)[0] - model.predict(row)[0])


def test_the_front_the_pictures_and_a_checkpoint(fitted, tmp_path):
    estimator = fitted[0]
    scores = dgp.plot_front(estimator.front_).axes[0].lines[0].get_ydata()
    assert scores[0] < scores[-1] == pytest.approx(estimator.logbook_[-1]["r2"], abs=1e-3)
    assert "Start at" in estimator.model_.plot().svg and "R² is" in estimator.model_.report()
    for unit in (1, 3):
        resumed = [MAKE(generations=n, checkpoint=tmp_path).fit(*houses(300, unit=unit)) for n in (1, 2)][-1]
        assert resumed.model_ == MAKE(generations=2).fit(*houses(300, unit=unit)).model_


def test_what_is_only_for_classes_says_so(fitted):
    for call in (
        fitted[0].model_.predict_proba,
        lambda rows: dgp.sei(fitted[0], rows, [1.5, 2.5]),
        lambda _: fitted[0].model_.decide(),
    ):
        with pytest.raises(ValueError, match="predicts a number"):
            call(houses(2)[0])


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame, prices = houses(300)
    frame.assign(price=prices).to_csv("houses.csv", index=False)
    assert main(["fit", "houses.csv", "--generations", "0", "-o", "model.json"]) == 0
    out, err = capsys.readouterr()
    assert "a number is predicted" in err and "On rows held out" in out
    assert main(["predict", "model.json", "houses.csv"]) == 0
    scored = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert scored["prediction"].tolist() == pytest.approx(dgp.load("model.json").predict(frame), rel=1e-11)
    assert 0.7 < prices.between(scored["low"], scored["high"]).mean() < 0.95
    assert main(["evaluate", "houses.csv", "--generations", "0", "--folds", "2", "--jobs", "1"]) == 0
    rows = capsys.readouterr().out.splitlines()[2:6]
    assert len(rows) == 4 and all(float(re.search(r" (0\.\d+) ", row)[1]) > 0.75 for row in rows)
    assert main(["refit", "model.json", "houses.csv"]) == 0 and main(["fit", "houses.csv", "--balanced"]) == 1
