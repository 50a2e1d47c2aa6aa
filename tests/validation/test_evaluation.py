"""A frozen model on new rows, whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn import metrics

import dgp
from dgp.cli import main


def loans(n_rows, seed, shift=0.0, sharpness=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt": rng.integers(5, size=n_rows), "is_known": 1 * (rng.random(n_rows) < 0.93)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(91, size=n_rows), "D")
    odds = sharpness * (0.5 * frame["debt"] - 1.5 * frame["is_known"]) - 3 + shift
    return frame, pd.Series(np.where(rng.random(n_rows) < expit(odds), "bad", "good"), name="risk")


@pytest.fixture(scope="module")
def model():
    fitted = dgp.CompactGraphClassifier(scaling=(600, 50, 20), exclude="day", random_state=0)
    return fitted.fit(*loans(60_000, 0)).model_


def test_the_figures_equal_scikit_learns_and_scipys(model):
    frame, labels = loans(20_000, 1)
    found, chances, is_bad = model.evaluate(frame, labels), model.predict_proba(frame)[:, 0], labels == "bad"
    auc = metrics.roc_auc_score(is_bad, chances)
    expected = {"auc": auc, "gini": 2 * auc - 1, "brier": metrics.brier_score_loss(is_bad, chances)}
    expected["ks"] = ks_2samp(chances[is_bad], chances[~is_bad]).statistic
    assert {key: found.figures[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert (
        found.headline == "auc"
        and str(found).splitlines()[1].split()[0] == "AUC"
        and not found.looks_trained_on
    )

    bands = found.bands.query("column == 'is_known'")
    assert bands["observed"].tolist() == is_bad.groupby(frame["is_known"]).sum().tolist()
    assert bands["expected"].tolist() == pytest.approx(
        pd.Series(chances).groupby(frame["is_known"]).sum().tolist()
    )
    cutoff = found.ranges.iloc[1]
    is_flagged = model.totals(frame) <= cutoff["to"]
    assert cutoff[["flagged", "recall", "precision"]].tolist() == pytest.approx(
        [is_flagged.mean(), is_flagged[is_bad].mean(), is_bad[is_flagged].mean()]
    )


def test_calibration_finds_a_shift_and_a_flatter_slope(model):
    assert model.evaluate(*loans(200_000, 1, shift=0.7)).figures["intercept"] == pytest.approx(0.7, abs=0.06)
    assert model.evaluate(*loans(200_000, 1, sharpness=0.5)).figures["slope"] == pytest.approx(0.5, abs=0.06)


def test_the_interval_of_auc_holds_the_truth_as_often_as_it_says(model):
    truth = model.evaluate(*loans(400_000, 1)).figures["auc"]
    found = [model.evaluate(*loans(1500, seed)).figures for seed in range(2, 102)]
    assert 0.88 <= np.mean([own["auc_low"] < truth < own["auc_high"] for own in found]) <= 0.99


def test_a_flag_that_turns_over_and_the_total_have_moved(model):
    frame = loans(2000, 1)[0]
    assert model.evaluate(frame).drift["level"].tolist() == ["stable"] * 3
    drift = model.evaluate(frame.assign(is_known=0)).drift
    assert (
        drift.query("has_moved").index.tolist() == ["is_known", "total"] and drift.loc["is_known", "psi"] > 5
    )


def test_calibration_tells_tied_probabilities_apart(model):
    frame, labels = loans(5000, 1)
    flat = dgp.CompactGraphClassifier(random_state=0).fit(frame[["is_known"]], labels).model_
    rates = (labels == "bad").groupby(frame["is_known"]).transform("mean")
    even = np.where(np.random.default_rng(0).random(5000) < rates.mean(), "bad", "good")
    assert (
        flat.evaluate(frame, even).figures["calibration"]
        > 0.01
        > flat.evaluate(frame, labels).figures["calibration"]
    )


def test_a_constant_model_has_an_auc_of_a_half_in_folds():
    rng = np.random.default_rng(0)
    found = dgp.validate(
        dgp.CompactGraphClassifier(random_state=0), rng.random((103, 1)), np.arange(103) < 12, quick=True
    )
    assert found.trials[0].figures["majority class"]["auc"] == 0.5


def test_numbers_get_their_own_figures():
    frame, rng = loans(8000, 0)[0], np.random.default_rng(0)
    costs = rng.gamma(4, 25 * 1.5 ** frame["debt"])
    model = dgp.CompactGraphRegressor(loss="gamma", random_state=0).fit(frame[:4000], costs[:4000]).model_
    found, predicted = model.evaluate(frame[4000:], costs[4000:]), model.predict(frame[4000:])
    assert found.headline == "deviance" and found.figures["coverage"] == pytest.approx(0.8, abs=0.03)
    assert found.figures["deviance"] == pytest.approx(
        metrics.d2_tweedie_score(costs[4000:], predicted, power=2), rel=1e-5
    )
    assert found.ranges["actual"].sum() == pytest.approx(costs[4000:].sum())
    assert model.evaluate(frame[4000:], 2 * costs[4000:]).figures["actual_expected"] == pytest.approx(
        2, rel=0.03
    )


@pytest.mark.parametrize("has_labels", [False, True])
def test_the_command_gives_a_row_for_each_month(model, has_labels, tmp_path, capsys):
    frame, labels = loans(9000, 1)
    frame.loc[frame["day"] >= "2024-03-01", "debt"] = 4
    frame.assign(**{"risk": labels} if has_labels else {}).to_csv(tmp_path / "new.csv", index=False)
    model.save(tmp_path / "model.json")
    assert main(["check", str(tmp_path / "model.json"), str(tmp_path / "new.csv"), "--time", "day"]) == 0
    out = capsys.readouterr().out
    months = [line for line in out.splitlines() if line.strip().startswith("2024-")]
    assert ["debt, total" in line for line in months] == [False, False, True] and (
        "Gini" in out
    ) == has_labels


def test_a_direction_against_a_clear_trend_names_the_label():
    with pytest.warns(UserWarning, match="chance of 'good' only rise with 'debt'.*Did you mean -1"):
        dgp.CompactGraphClassifier(monotonic_cst={"debt": 1}).fit(*loans(3000, 0))
