"""Numbers add up, on made-up tables with a known truth."""

import warnings

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main


def fit(frame, y, exposure=None, **settings):
    return dgp.CompactGraphRegressor(random_state=0, **settings).fit(frame, y, exposure=exposure).model_


def table(kind, n_rows, seed=0):
    """The rows, their targets and their true means."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=n_rows),
            "b": rng.normal(size=n_rows),
            "plan": rng.choice(["basic", "plus"], n_rows, p=[0.92, 0.08]),
        }
    )
    level, is_plus = np.exp(0.7 * frame["a"] + 0.4 * frame["b"]), frame["plan"] == "plus"
    means, noise = {
        "lognormal": (150 * level, rng.lognormal(-0.5, 1, n_rows)),
        "rare claims": (20 * level, (rng.random(n_rows) < 0.01) * rng.gamma(1, 100, n_rows)),
        "costly group": (100 + 10 * frame["a"].clip(-3, 3) + 2000 * is_plus, rng.gamma(9, 1 / 9, n_rows)),
        "signed": (50 + 100 * frame["a"], 1),
    }[kind]
    return frame, means * noise + (kind == "signed") * rng.normal(0, 30, n_rows), means


@pytest.mark.filterwarnings("ignore:The target is")
@pytest.mark.parametrize("n_rows", [200, 3000, 15_000, 200_000, 1_000_000])
@pytest.mark.parametrize("kind", ["lognormal", "rare claims", "costly group", "signed"])
def test_predictions_add_up_in_all_and_in_each_band(kind, n_rows):
    frame, y, _ = table(kind, n_rows)
    model = fit(frame, y)
    predicted = model.predict(frame)
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.01)
    assert kind == "signed" or predicted.min() > 0
    for test in model.scorer.tests:
        bands = (y - predicted).groupby(test.bands(model.scorer.encode(frame)[0]))
        rounding = 0.02 * y.abs().groupby(bands.ngroup()).mean().to_numpy() + model.scorer.target.unit * (
            model.scorer.target.combine is np.add
        )
        assert (bands.mean().abs().to_numpy() <= 3 * bands.sem().to_numpy() + rounding)[
            bands.size() >= 100
        ].all()


@pytest.mark.parametrize("seed", range(8))
def test_effects_that_multiply_are_found_under_heavy_noise(seed):
    frame, y, means = table("lognormal", 2000, seed)
    model = fit(frame, y)
    assert {"a", "b"} <= set(model.importances) and np.corrcoef(np.log(means), np.log(model.predict(frame)))[
        0, 1
    ] > 0.85


def test_a_few_large_customers_get_their_own_amount():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"tier": np.where(np.arange(10_000) < 38, "enterprise", "small"), "seats": rng.integers(1, 9, 10_000)}
    )
    y = np.where(frame["tier"] == "small", 20 * frame["seats"], 50_000) * rng.gamma(25, 1 / 25, 10_000)
    predicted = fit(frame, y).predict(frame)
    assert predicted[:38].mean() == pytest.approx(y[:38].mean(), rel=0.03)
    assert np.median(np.abs(predicted[38:] / (20 * frame["seats"][38:]) - 1)) < 0.1


@pytest.mark.parametrize("n_rows", [3000, 200_000])
@pytest.mark.parametrize("loss", ["auto", "squared_error"])
def test_an_interval_holds_its_share_in_each_band(n_rows, loss):
    model, (frame, y, _) = (
        fit(*table("costly group", n_rows)[:2], loss=loss),
        table("costly group", 20_000, seed=1),
    )
    is_held = y.between(*model.predict_interval(frame).T)
    for groups in (frame["plan"], frame["a"] > 0):
        assert is_held.groupby(groups).mean().between(0.73, 0.87).all()


def test_the_interval_of_rare_claims_holds_the_prediction():
    frame, y, _ = table("rare claims", 15_000)
    model = fit(frame, y)
    (low, high), predicted = model.predict_interval(frame).T, model.predict(frame)
    assert ((low <= predicted) & (predicted <= high)).all() and y.between(low, high).mean() > 0.8


def test_a_likely_typing_error_is_named_and_a_long_tail_is_not(tmp_path, capsys):
    frame, y, _ = table("lognormal", 500)
    with warnings.catch_warnings(action="error"):
        fit(frame, y)
    y[41] = 1e11
    with pytest.warns(UserWarning, match=r"1e\+11 in row 41,"):
        fit(frame, y)
    frame.assign(y=y.mask(y.index == 3)).to_csv(tmp_path / "a.csv", index=False)
    assert main(["fit", str(tmp_path / "a.csv")]) == 0 and capsys.readouterr().err.count("in row 42,") == 1


@pytest.mark.parametrize(("is_product", "losses"), [(False, ["squared_error"]), (True, ["poisson", "gamma"])])
def test_auto_chooses_the_link_of_the_truth_and_says_so(is_product, losses):
    rng = np.random.default_rng(0)
    parts = rng.integers(1, 5, (2000, 3))
    model = fit(
        parts, (parts.prod(axis=1) if is_product else 5 * parts.sum(axis=1)) + rng.uniform(-0.9, 0.9, 2000)
    )
    assert model.scorer.target.family in losses and "did best on rows held out" in str(model)
    assert ("× " in str(model)) == is_product and model.n_tests == 3


def policies(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"young": rng.integers(2, size=n_rows), "zone": rng.choice(list("abc"), n_rows)})
    frame["years"] = rng.uniform(0.1, 1, n_rows) * np.where(frame["young"], 1, 4)  # so that counts mislead
    rates = 0.2 * np.where(frame["young"], 2, 1) * np.where(frame["zone"] == "a", 1.5, 1)
    return frame, pd.Series(rng.poisson(rates * frame["years"]), name="claims"), rates


def test_an_exposure_gives_rates_with_actual_against_expected(tmp_path, capsys):
    frame, claims, rates = policies(20_000)
    model = fit(frame, claims, "years")
    assert model.predict(frame) == pytest.approx(rates, rel=0.08) and "years" not in model.importances
    bands = model.to_frame().query("column == 'young'")
    assert bands["exposure"].tolist() == pytest.approx(frame.groupby("young")["years"].sum().tolist())
    assert bands["actual"].tolist() == pytest.approx(claims.groupby(frame["young"]).sum().tolist())
    assert bands["expected"].tolist() == pytest.approx(bands["actual"].tolist(), rel=0.01)
    assert model.refit(frame, 2 * claims).predict(frame) == pytest.approx(2 * rates, rel=0.08)

    frame.assign(claims=claims)[:3000].to_csv(tmp_path / "a.csv", index=False)
    assert main(["fit", str(tmp_path / "a.csv"), "--exposure", "years", "-o", str(tmp_path / "m.json")]) == 0
    out, figures = capsys.readouterr().out, dgp.load(tmp_path / "m.json").validation.trials[0].figures
    assert "for one unit of years" in out and "deviance explained" in out
    assert (
        0.02
        < figures["decision graph"]["deviance"]
        == pytest.approx(figures["poisson GLM"]["deviance"], abs=0.005)
    )
    assert main(["refit", str(tmp_path / "m.json"), str(tmp_path / "a.csv"), "--drop", "2"]) == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "gamma"}, "above 0"),
        ({"loss": "huber"}, "loss must be"),
        ({"exposure": "age"}, "exposure names"),
        ({"exposure": np.full(200, -1)}, "above 0"),
    ],
)
def test_what_cannot_be_fitted_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(*policies(200)[:2], **settings)


def test_real_claims_add_up_on_rows_held_out(shared_data):
    motor = pd.read_csv(shared_data / "claims" / "motor.csv.gz").drop(columns="claims")
    halves = np.arange(len(motor)) % 2 == 0
    predicted = sum(
        fit(motor[own].drop(columns="cost"), motor["cost"][own], "exposure").predict(motor[~own])
        @ motor["exposure"][~own]
        for own in (halves, ~halves)
    )
    assert predicted == pytest.approx(motor["cost"].sum(), rel=0.03)


@pytest.mark.parametrize("loss", ["auto", "poisson", "gamma"])
def test_a_target_that_varies_little_beside_its_size_keeps_its_tests(loss):
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(500, 2))
    years = 2003 + 20 * rows[:, 0] + rng.normal(size=500)
    fitted = dgp.CompactGraphRegressor(loss=loss, random_state=0).fit(rows, years)
    assert fitted.score(rows, years) > 0.93 and ("multiply" in str(fitted.model_)) == (loss != "auto")
    if loss != "auto":
        with pytest.raises(ValueError, match="varies too little"):
            fitted.fit(rows, years + 1e6)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_refitting_a_constant_model_on_its_own_rows_changes_nothing(loss):
    rows, years = np.zeros((60, 1)), 2000.0 + np.arange(60) % 11
    model = dgp.CompactGraphRegressor(loss=loss, random_state=0).fit(rows, years).model_
    assert model.predict(rows[:1]) == pytest.approx(years.mean(), abs=0.1)
    assert model.refit(rows, years).edits == () != model.refit(rows, years + 9).edits


@pytest.mark.parametrize("seed", range(3))
def test_a_remainder_that_is_often_zero_adds_up_and_does_not_multiply(seed):
    shares = (100 * np.random.default_rng(seed).dirichlet([0.3] * 8, 4000)).round()
    fitted = dgp.CompactGraphRegressor(random_state=0).fit(shares[:3000, 1:], shares[:3000, 0])
    assert fitted.model_.scorer.target.family == "squared_error"


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("seed", range(3))
def test_a_validated_interval_holds_the_zeros_of_rare_claims(loss, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(6, size=(12_000, 3))).add_prefix("x")
    costs = (rng.random(12_000) < 0.02 + 0.01 * frame["x0"] + 0.008 * frame["x1"]) * rng.gamma(2, 500, 12_000)
    fitted = dgp.CompactGraphRegressor(loss=loss, random_state=0).fit(frame, costs)
    for _ in range(2):
        assert fitted.n_tests_ and not fitted.model_.predict_interval(frame)[:, 0].any()
        dgp.validate(fitted, frame, costs, quick=True)
