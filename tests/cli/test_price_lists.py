"""Price lists and sales files as people keep them, through `dgp fit` and `dgp predict`."""

import io

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main

N = 600


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Gives the model, its predictions for the file, and all that the fit said."""
    monkeypatch.chdir(tmp_path)

    def fit(columns, *flags):
        pd.DataFrame(columns).to_csv("data.csv", index=False)
        assert main(["fit", "data.csv", "-o", "model.json", *flags]) == 0
        said = " ".join("".join(capsys.readouterr()).split())
        assert main(["predict", "model.json", "data.csv"]) == 0
        return dgp.load("model.json"), pd.read_csv(io.StringIO(capsys.readouterr().out))["prediction"], said

    return fit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_units_and_a_currency(fit, rng):
    engine, power = rng.integers(800, 3000, N), rng.uniform(60, 200, N).round(2)
    price = (4 * engine + 90 * power).round()
    model, predicted, said = fit(
        {
            "engine": [f"{own} CC" for own in engine],
            "power": [f"{own} bhp" for own in power],
            "price": [f"R${own:,.0f}" for own in price],
        }
    )
    assert {column.kind for column in model.columns} == {"number"} and "Warning" not in said
    assert np.corrcoef(predicted, price)[0, 1] > 0.98
    with pytest.raises(ValueError, match="is in kW"):
        model.predict({"engine": "998 CC", "power": "70 kW"})


def test_clock_times_and_durations_are_ordered(fit, rng):
    leaves, takes = rng.integers(24 * 60, size=(2, N))
    fare = 50 + 40 * (leaves >= 17 * 60) + 30 * (takes >= 8 * 60) + rng.normal(size=N)
    model, predicted, _ = fit(
        {
            "leaves": [f"{own // 60:02}:{own % 60:02}" for own in leaves],
            "takes": [f"{own // 60}h {own % 60}m" for own in takes],
            "fare": fare,
        }
    )
    assert {"17:00 or more", "8:00 or more"} <= set(model.to_frame()["band"])
    assert np.corrcoef(predicted, fare)[0, 1] > 0.98


@pytest.mark.parametrize("flags", [(), ("--types", "size=number")])
def test_stray_cells_are_missing_and_the_model_remembers(fit, rng, flags):
    size = rng.integers(30, 200, N)
    cells = [f"{own} - {own + 20}" if at < 20 else str(own) for at, own in enumerate(size)]
    model, predicted, said = fit({"size": cells, "price": 3000.0 * size}, *flags)
    assert "count as missing: 20, such as '" in said
    gap = model.predict({"size": None})[0]
    assert set(predicted[:20]) == {gap} == set(model.predict([{"size": "ask us"}]))
    assert np.corrcoef(predicted[20:], size[20:])[0, 1] > 0.97


def test_a_column_that_is_left_out_is_no_reason_to_refuse(fit, rng):
    rooms = rng.integers(1, 6, N)
    weights = [f"{at} {'kg' if at % 3 else 'lb'}" for at in range(N)]
    model, *_ = fit({"weight": weights, "rooms": rooms, "rent": 900.5 * rooms}, "--exclude", "weight")
    assert list(model.importances) == ["rooms"]
    assert main(["fit", "data.csv"]) == 1


def test_a_dates_weekday_month_and_hour_are_found(fit, rng):
    at = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500 * 86_400, size=2000), "s")
    sold = (
        200
        + 150 * (at.day_of_week > 4)
        + 80 * (at.month == 12)
        + 50 * (at.hour >= 18)
        + rng.normal(0, 5, 2000)
    )
    model, predicted, _ = fit({"at": at, "sold": sold})
    assert {"Saturday, Sunday", "December", "18 or more"} <= set(model.to_frame()["band"])
    assert np.corrcoef(predicted, sold)[0, 1] > 0.99 and list(model.importances) == ["at"]
    assert "weekday of at" in str(model.explain({"at": "2024-06-01"}))
    assert model.edit(model.to_frame()) == model


def test_a_few_dear_fares_are_no_leak_and_a_new_carrier_gets_a_usual_one(fit, rng):
    fares = {"Alder": 70, "Birch": 80, "Cedar": 120, "Fir": 170, "Private": 3000}
    carrier, hours = rng.choice(list(fares), 2000, p=[0.3, 0.3, 0.2, 0.19, 0.01]), rng.integers(1, 9, 2000)
    fare = pd.Series(carrier).map(fares) + 8 * hours + rng.normal(0, 15, 2000)
    model, predicted, said = fit({"carrier": carrier, "hours": hours, "fare": fare.round()})
    assert "leak" not in said and np.corrcoef(predicted, fare)[0, 1] > 0.998
    assert 100 < model.predict({"carrier": "Yew", "hours": 4})[0] < 210


def test_values_that_decimal_commas_have_shifted_are_refused(tmp_path, capsys):
    (tmp_path / "sales.csv").write_text(
        "price,sold,,\n" + "".join(f"{at},5,{at % 7},25\n" for at in range(50))
    )
    assert main(["fit", str(tmp_path / "sales.csv"), "--target", "sold"]) == 1
    assert "decimal commas" in capsys.readouterr().err


def test_a_warning_is_printed_once(fit, rng):
    debt = rng.normal(size=N)
    *_, said = fit({"debt": debt, "age": rng.normal(size=N), "bad": debt > 0}, "--monotonic", "debt=-1")
    assert said.count("monotonic_cst lets") == 1
