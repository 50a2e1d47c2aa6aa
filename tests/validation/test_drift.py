import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": rng.lognormal(7, 1, n_rows).round(),
            "age": np.where(rng.random(n_rows) < 0.05, np.nan, rng.integers(18, 80, n_rows)),
            "job": rng.choice(["fixed", "none", "casual"], n_rows, p=[0.7, 0.1, 0.2]),
        }
    )


@pytest.fixture(scope="module")
def model():
    frame = loans(1000, 0)
    labels = 1 * (frame["amount"] > 1000) + (frame["age"] < 40) + (frame["job"] != "fixed") > 1
    return dgp.CompactGraphClassifier(generations=0, teacher=None, random_state=0).fit(frame, labels).model_


@pytest.mark.parametrize("n_rows", [1, 5, 30, 200, 5000])
def test_fresh_rows_of_the_same_kind_raise_no_alarm(model, n_rows):
    assert not any(model.drift(loans(n_rows, seed))["has_moved"].any() for seed in range(1, 21))


@pytest.mark.parametrize(
    "column, change, sign",
    [
        ("amount", lambda frame: frame["amount"] * 100, "outside the training range"),
        ("age", np.nan, "100% missing"),
        ("job", "retired", "100% unseen categories"),
        ("job", "none", "other shares"),
    ],
)
def test_only_the_column_that_moved_is_named(model, column, change, sign):
    moved = model.drift(loans(200, 1).assign(**{column: change})).drop("total").query("has_moved")
    assert moved.index.tolist() == [column] and sign in moved["how"].item()


def test_the_index_follows_its_definition(model):
    rows = loans(50_000, 1)
    rows.loc[:20_000, "job"] = "casual"
    before, now = ((frame["job"] == "fixed").value_counts(normalize=True) for frame in (loans(1000, 0), rows))
    assert model.drift(rows)["psi"]["job"] == pytest.approx(
        ((now - before) * np.log(now / before)).sum(), 0.01
    )


def test_the_command_warns_from_a_saved_model(model, tmp_path, capsys):
    model.save(saved := tmp_path / "m.json")
    for rows, is_warned in ((loans(300, 1), False), (loans(300, 1).eval("amount = amount * 100"), True)):
        rows.to_csv(path := tmp_path / "new.csv", index=False)
        assert main(["predict", str(saved), str(path)]) == 0
        assert ("amount has moved" in capsys.readouterr().err) == is_warned


def test_the_spread_of_the_total_counts_every_row_of_a_large_weighted_table():
    frame = loans(50_000, 0)
    amounts = np.log(frame["amount"]) + np.random.default_rng(0).normal(size=len(frame))
    weights = np.where(frame.index % 997 == 1, 1000 * (frame["amount"] > 3000), 0) + 1
    regressor = dgp.CompactGraphRegressor(generations=0, teacher=None, random_state=0)
    model = regressor.fit(frame, amounts, weights).model_
    assert sum(model.record.spread.rows) == weights.sum()
    assert model.drift(frame.loc[frame.index.repeat(weights)])["psi"]["total"] < 1e-6
