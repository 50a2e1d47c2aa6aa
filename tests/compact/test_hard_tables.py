"""Tables on which a search is easily fooled."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate

import dgp
from experiments.made_up import table_of_size


def fit(*dataset, **settings):
    return dgp.CompactGraphClassifier(random_state=0, **settings).fit(*dataset)


def risks(n_rows, seed=0):
    """Three weak causes among noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 8)).round(2)).add_prefix("x")
    return frame, rng.logistic(size=n_rows) < frame["x0"] + (frame["x1"] > 0) - frame["x2"] / 2


@pytest.mark.parametrize(("n_rows", "rate"), [(3000, 0.01), (120_000, 0.001)])
def test_a_rare_class_keeps_its_true_rate(n_rows, rate):
    rng = np.random.default_rng(0)
    rows = rng.random((n_rows, 3))
    segment = rows[:, 0] < 2 * rate
    labels = rng.random(n_rows) < np.where(segment, 0.3, 0.4 * rate)
    chances = fit(rows, labels).predict_proba(rows)[:, 1]
    assert chances.mean() == pytest.approx(labels.mean(), rel=0.1)
    assert chances[segment].mean() > 0.1 and chances.max() < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_many_random_categories_are_left_out(seed):
    frame, labels = risks(800, seed)
    frame["zone"] = np.random.default_rng(seed + 9).integers(100, size=800).astype(str)
    assert "zone" not in fit(frame, labels).model_.importances


def test_a_thousand_telling_categories_are_all_used_and_print_as_a_group():
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=50_000)
    frame = pd.DataFrame({"shop": codes.astype(str)})
    labels = (rng.random(1000) < 0.5)[codes] ^ (rng.random(50_000) < 0.05)
    fitted = fit(frame[:40_000], labels[:40_000])
    assert fitted.score(frame[40_000:], labels[40_000:]) > 0.94
    assert fitted.n_tests_ == 1 and "group A" in str(fitted.model_) and "\nGroup A: " in str(fitted.model_)


def test_ten_thousand_categories_do_not_crowd_out_the_other_columns():
    frame, labels = table_of_size(110_000, 10, 2, 10_000)
    assert fit(frame[:100_000], labels[:100_000]).score(frame[100_000:], labels[100_000:]) > 0.87


@pytest.mark.parametrize("seed", range(3))
def test_two_columns_that_tell_nothing_alone_are_found_among_a_hundred(seed):
    rng = np.random.default_rng(seed)
    rows, pair = rng.normal(size=(1500, 100)), rng.choice(100, 2, replace=False)
    labels = (rows[:, pair].prod(axis=1) > 0) ^ (rng.random(1500) < 0.1)
    assert fit(rows[:1000], labels[:1000]).score(rows[1000:], labels[1000:]) > 0.83


@pytest.mark.parametrize("n_classes", [4, 6, 8, 12, 26])
@pytest.mark.parametrize("kind", [float, str])
def test_one_column_can_name_many_classes(n_classes, kind):
    labels = np.repeat(np.arange(n_classes), 100)
    fitted = fit(frame := pd.DataFrame({"x": labels.astype(kind)}), labels)
    assert fitted.score(frame, labels) == 1
    assert max(map(len, str(model := fitted.model_).splitlines())) <= 100
    assert (model.edit(model.to_frame()).totals(frame) == model.totals(frame)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", range(200, 1200, 100))
def test_a_question_that_only_one_class_was_asked(n_rows):
    smokes = np.arange(n_rows) % 7 < 2
    frame = pd.DataFrame({"brand": pd.Series(np.arange(n_rows) % 3).astype(str).where(smokes)})
    assert fit(frame, smokes).score(frame, smokes) == 1


def test_with_one_total_no_column_hangs_under_itself():
    x = np.random.default_rng(0).uniform(size=(3000, 1))
    assert dgp.CompactGraphRegressor(random_state=0).fit(x, x[:, 0]).n_tests_ == 1


def test_a_faultless_teacher_is_no_fault():
    labels = np.repeat(np.arange(6), 3)
    frame = pd.DataFrame({"x": labels.astype(str), "z": np.arange(18) % 2})
    assert fit(frame, labels).score(frame, labels) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_every_band_holds_real_rows(seed):
    """Synthetic rows mix two real ones, and so pair a month with a day that it does not have."""
    days = pd.to_datetime(np.random.default_rng(seed).integers(5000, size=1500), unit="D")
    frame = pd.DataFrame({"month": days.month, "day": days.day_of_year})
    card = dgp.CompactGraphRegressor(random_state=0).fit(frame, days.day).model_.to_frame()
    assert len(card) > 20 and (card.query("test > 0")["rows"] > 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_rising_risk_never_falls(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 100, (600, 1))
    fitted = fit(x, rng.logistic(size=600) < (x[:, 0] - 50) / 25)
    assert (np.diff(fitted.predict_proba(np.arange(100.0)[:, None])[:, 1]) >= 0).all()
    assert 1 <= fitted.n_tests_ <= 3


def test_separate_classes_take_one_test_in_their_gap():
    x = np.r_[np.linspace(0, 10, 60), np.linspace(30, 40, 60)]
    assert fit(np.c_[x, 2 * x + 1], x > 20).model_.to_frame()["band"][0] in (
        "below 20",
        "below 40",
        "below 50",
    )


@pytest.mark.parametrize("inflation", ["whole weights", "copies"])
def test_weights_and_copies_are_no_more_evidence(inflation):
    (frame, labels), (new_frame, new_labels) = risks(500), risks(5000, 1)
    plain = fit(frame, labels)
    if inflation == "copies":
        inflated = fit(pd.concat([frame] * 3), np.tile(labels, 3))
    else:
        inflated = fit(frame, labels, np.random.default_rng(0).integers(900, 1100, 500))
    losses = [log_loss(new_labels, fitted.predict_proba(new_frame)) for fitted in (plain, inflated)]
    assert losses[1] < losses[0] + 0.015 and inflated.n_tests_ <= plain.n_tests_ + 2


def test_a_table_of_true_counts_shows_its_effect():
    frame = pd.DataFrame({"dose": np.repeat([0, 1], 6), "site": list("aabbcc") * 2})
    fitted = fit(frame, [0, 1] * 6, [500, 100] * 3 + [400, 200] * 3)
    assert fitted.predict_proba(frame)[[0, -1], 1] == pytest.approx([1 / 6, 1 / 3], abs=0.01)


@pytest.mark.parametrize("make", [fit, dgp.DecisionGraphClassifier(generations=20, random_state=0).fit])
def test_float32_moves_no_training_value_across_a_threshold(make):
    for frame, labels in (load_iris(return_X_y=True, as_frame=True), risks(3000)):
        fitted = make(frame, labels)
        assert (fitted.predict_proba(frame) == fitted.predict_proba(frame.astype(np.float32))).all()


@pytest.mark.parametrize("as_ranges", [False, True])
def test_levels_keep_their_order_also_one_that_training_lacks(as_ranges):
    rng = np.random.default_rng(0)
    levels = [f"{low}-{low + 4}" for low in range(975, 1025, 5)] if as_ranges else list("qwertyuiop")

    def table(places):
        cells = np.take(levels, places)
        return pd.DataFrame({"band": cells if as_ranges else pd.Categorical(cells, levels, ordered=True)})

    places = rng.choice([0, 1, 2, 3, 4, 5, 6, 8, 9], 3000)
    chances = fit(table(places), rng.logistic(size=3000) < places - 4.5).predict_proba(table(range(10)))[:, 1]
    assert (np.diff(chances) >= 0).all() and chances[7] > 0.8 > 0.2 > chances[2]


def test_a_rare_flag_survives_thinning():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(1_000_000), "flag": np.arange(1_000_000) % 19_000 == 0})
    labels = frame["flag"] | (rng.random(1_000_000) < 0.2 * frame["x"])
    assert fit(frame, labels).predict(frame[frame["flag"]]).all()


def test_one_merchants_fraud_is_found_among_half_a_million_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"merchant": rng.integers(2000, size=500_000).astype(str), "amount": rng.lognormal(3, 1, 500_000)}
    )
    is_bad = frame["merchant"] == "77"
    labels = rng.random(500_000) < np.where(is_bad, 0.69, 0.002 * (0.5 + (frame["amount"] > 20)))
    fitted = fit(frame, labels)
    assert fitted.predict_proba(frame[is_bad])[:, 1].mean() == pytest.approx(labels[is_bad].mean(), rel=0.1)
    assert fitted.predict(frame[is_bad]).mean() > 0.9


@pytest.mark.parametrize("n_rows", [29_000, 400_000])
def test_a_narrow_spike_is_found_at_any_size(n_rows):
    rng = np.random.default_rng(0)
    rows = rng.random((n_rows, 3))
    is_spike = np.abs(rows[:, 0] - 0.4321) < 100 / n_rows
    labels = rng.random(n_rows) < np.where(is_spike, 0.9, 0.05 + 0.1 * rows[:, 1])
    assert fit(rows, labels).predict_proba(rows[is_spike])[:, 1].mean() > 0.75


@pytest.mark.slow
def test_a_very_wide_table_takes_little_memory():
    rows = np.random.default_rng(0).normal(size=(200, 5000))
    fit(rows[:, :3], rows[:, 0] > 0)  # compiling is not what is measured
    tracemalloc.start()
    fitted = fit(rows, rows[:, 4321] > 0, generations=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitted.feature_importances_[4321] == 1 and peak < 20 * rows.nbytes


def test_rows_that_recur_by_nature_count_in_full():
    rows = np.random.default_rng(0).integers(2, size=(3000, 5))
    labels = (rows[:, 0] & rows[:, 1] & rows[:, 2]) ^ rows[:, 3]
    assert fit(rows, labels).score(rows, labels) == 1


def visits(n_customers, n_visits, strength, seed):
    """Each customer has one label, which only the first column tells anything of."""
    rng = np.random.default_rng(seed)
    traits = pd.DataFrame(rng.normal(size=(n_customers, 5))).add_prefix("trait ")
    labels = strength * traits["trait 0"] + rng.logistic(size=n_customers) > 0
    owners = np.arange(n_customers).repeat(n_visits)
    return traits.iloc[owners].assign(spent=rng.normal(size=len(owners))), labels.iloc[owners], owners


@pytest.mark.filterwarnings("ignore:The column")
@pytest.mark.parametrize("strength", [0, 2])
def test_a_customers_rows_are_not_learned_by_heart(strength):
    graph, by_heart, grouped = dgp.CompactGraphClassifier(generations=0, random_state=0), [], []
    for seed in range(4):
        frame, labels, owners = visits(200, 6, strength, seed)
        by_heart.append(graph.fit(frame, labels).n_tests_)
        model = graph.fit(frame, labels, groups=owners).model_
        assert graph.fit(frame.assign(customer_id=owners), labels).model_.importances == model.importances
        assert not strength or model.importances["trait 0"] > 0.7
        grouped.append(model.n_tests)
    assert min(by_heart) > 5 and sum(grouped) <= (12 if strength else 3)


def test_few_customers_are_not_learned_by_heart_either():
    tables = [visits(30, 12, 0, seed) for seed in range(8)]
    graph = dgp.CompactGraphClassifier(random_state=0)
    assert sum(graph.fit(frame, labels, groups=owners).n_tests_ for frame, labels, owners in tables) <= 2


def test_noise_of_five_classes_seldom_gets_a_test():
    rngs = map(np.random.default_rng, range(50))
    assert sum(fit(rng.normal(size=(600, 10)), rng.integers(5, size=600)).n_tests_ > 0 for rng in rngs) <= 6


def test_a_column_that_names_the_groups_is_left_out_and_routing_brings_them():
    frame, labels, owners = visits(60, 12, 0, seed=0)
    graph = dgp.CompactGraphClassifier(generations=0, teacher=None, random_state=0)
    assert not graph.fit(frame.assign(home=owners.astype(str)), labels, groups="home").n_tests_
    assert (
        "home"
        not in dgp.make_toolbox(frame.assign(home=owners), labels, groups="home").training.columns[-1].name
    )
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            graph, frame, labels, cv=GroupKFold(2), params={"groups": owners}, return_estimator=True
        )
    alone = cross_validate(graph, frame, labels, cv=GroupKFold(2), groups=owners, return_estimator=True)
    routed, unrouted = (sum(fitted.n_tests_ for fitted in own["estimator"]) for own in (found, alone))
    assert routed <= 1 < unrouted


def test_groups_do_not_undo_the_correction_for_heavy_weights():
    graph, sizes = dgp.CompactGraphClassifier(generations=0, random_state=0), []
    for rng in map(np.random.default_rng, range(8)):
        noise = rng.normal(size=(400, 5)), rng.integers(2, size=400)
        sizes.append(graph.fit(*noise, rng.integers(1, 40, 400), groups=rng.integers(30, size=400)).n_tests_)
    assert sizes.count(0) >= 6 and max(sizes) <= 3


def test_groups_with_their_own_rates_do_not_hide_what_differs_within_them():
    rng = np.random.default_rng(0)
    frame, hospitals = pd.DataFrame(rng.normal(size=(3000, 4))).add_prefix("x"), rng.integers(15, size=3000)
    labels = frame.sum(axis=1) / 2 + rng.normal(size=15)[hospitals] + rng.logistic(size=3000) > 0
    graph = dgp.CompactGraphClassifier(generations=1, random_state=0).fit(frame, labels, groups=hospitals)
    assert len(graph.model_.columns) == 4


def test_hundreds_of_classes_are_counted_rightly():
    labels = np.append(np.arange(300), [300, 301] * 150)
    frame = pd.DataFrame({"x": (labels == 301) * 1.0})
    model = (
        dgp.CompactGraphClassifier(2, generations=0, teacher=None, random_state=0).fit(frame, labels).model_
    )
    assert model.predict(frame[-2:]).tolist() == [300, 301]
    assert [tally.observed[301] for tally in model.scorer.tests[0].tallies] == [0, 150]


def test_a_large_tables_bands_count_every_row_with_its_weight():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40_000, 3)), columns=list("abc"))
    frame["kind"] = rng.choice(["p", "q", "r", None], len(frame))
    odds = frame["a"] + frame["b"] * (frame["c"] > 0) + (frame["kind"] == "q")
    labels, weights = odds + rng.logistic(size=len(frame)) > 0, rng.integers(1, 4, len(frame))
    model = dgp.CompactGraphClassifier(generations=0, random_state=0).fit(frame, labels, weights).model_
    counted = model.evaluate(frame, labels, sample_weight=weights)
    bands = model.to_frame().query("test > 0")
    assert bands["condition"].any() and bands["rows"].tolist() == counted.bands["rows"].tolist()
    assert counted.confusion == list(map(list, model.record.confusion))
    assert counted.figures["actual_expected"] == pytest.approx(1, abs=0.002)
