import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, recall_score
from sklearn.tree import DecisionTreeClassifier

import dgp
from dgp.compact.search import _with_conditions_placed
from experiments.made_up import chessboard, clusters, noise, with_rare_class
from tests.strategies import mixed_table


def fit(*dataset, **settings):
    return dgp.CompactGraphClassifier(random_state=0, **settings).fit(*dataset)


@pytest.mark.parametrize(("n_squares", "n_rows", "most_tests"), [(2, 600, 6), (3, 2000, 12)])
def test_xor_and_a_chessboard_are_found_among_noise(n_squares, n_rows, most_tests):
    fitted = fit(*chessboard(n_squares, n_rows, 12, seed=0))
    assert fitted.score(*chessboard(n_squares, 2000, 12, seed=1)) > 0.94
    assert fitted.n_tests_ <= most_tests
    assert fitted.feature_importances_[:2].sum() > 0.95


@pytest.mark.parametrize("n_rows", [100, 1500, 15_000])
def test_pure_noise_gives_a_constant_model(n_rows):
    assert fit(*noise(n_rows, 10, seed=0), generations=20).n_tests_ == 0


def test_a_simple_rule_takes_few_tests_at_round_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 60, 900), "city": rng.choice(list("abcdefgh"), 900)})
    model = fit(frame, (frame["age"] > 40) & frame["city"].isin(list("bdg"))).model_
    assert model.n_tests == 2
    assert {"b, d, g", "41 or more"} <= set(model.to_frame()["band"])


@pytest.mark.parametrize("missing_is_high", [False, True])
def test_the_branch_of_missing_values_is_learned(missing_is_high):
    values = np.r_[np.arange(300.0) // 10, [np.nan] * 40]
    labels = np.where(np.isnan(values), missing_is_high, values > 22)
    fitted = fit(values[:, None], labels, max_tests=1, generations=5)
    assert fitted.score(values[:, None], labels) == 1


def test_a_rare_class_is_recalled_as_well_as_by_cart():
    frame, labels = clusters(13_000, [0.6, 0.38, 0.02], seed=0)
    models = (
        fit(frame[:3000], labels[:3000]),
        DecisionTreeClassifier(max_leaf_nodes=17, random_state=0).fit(frame[:3000], labels[:3000]),
    )
    ours, carts = (
        recall_score(labels[3000:], model.predict(frame[3000:]), average=None)[2] for model in models
    )
    assert ours >= carts


def test_a_class_of_two_rows_is_kept():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    assert (fit(*with_rare_class((frame, labels), 0, 2)).predict(frame[:50]) == 0).mean() > 0.5


def test_probabilities_are_calibrated_and_points_are_small():
    frame, labels = mixed_table(0, 10_600, 3)
    fitted = fit(frame[:600], labels[:600])
    shares = fitted.predict_proba(frame[600:])
    assert shares.max(axis=1).mean() == pytest.approx(fitted.score(frame[600:], labels[600:]), abs=0.04)
    assert log_loss(labels[600:], shares) < 0.6
    assert fitted.model_.to_frame().filter(like="points").max(axis=None) <= 40


def test_the_front_grows_in_size_and_accuracy():
    frame, labels = clusters(3000, [0.25] * 4, seed=0)
    fitted = fit(frame[:1500], labels[:1500], max_tests=10, generations=10)
    assert [model.n_tests for model in fitted.front_] == list(range(1, 11))
    assert fitted.front_[-1] is fitted.model_
    on_training, on_test = (
        line.get_ydata() for line in dgp.plot_front(fitted.front_, frame[1500:], labels[1500:]).axes[0].lines
    )
    assert (
        pytest.approx(on_training[-1], abs=1e-6)
        == fitted.score(frame[:1500], labels[:1500])
        == fitted.logbook_[-1]["accuracy"]
    )
    assert on_test[0] < on_test[3] < on_test[-1]


def test_the_teacher_helps_a_small_table():
    losses = {"blend": 0, None: 0}
    for seed in range(4):
        frame, labels = clusters(3150, [0.5, 0.5], seed, separation=1)
        for teacher in losses:
            fitted = fit(frame[:150], labels[:150], teacher=teacher)
            losses[teacher] += log_loss(labels[150:], fitted.predict_proba(frame[150:]))
    assert losses["blend"] < 0.95 * losses[None]


def test_setosa_takes_one_test():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    assert fit(frame, labels == 0).n_tests_ == 1


@pytest.mark.parametrize(
    "teacher",
    [LogisticRegression(), GradientBoostingClassifier(n_estimators=20), RidgeClassifier()],
    ids=repr,
)
def test_any_estimator_can_teach(teacher):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2300, 10)))  # so many small effects are more than a pilot finds
    labels = frame.sum(axis=1) + rng.normal(size=2300) > 0
    taught = fit(frame[:300], labels[:300], teacher=teacher)
    assert taught.score(frame[300:], labels[300:]) > 0.7 and not hasattr(teacher, "classes_")
    assert taught.model_ != fit(frame[:300], labels[:300], teacher=None).model_


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_whole_points_keep_the_loss(n_classes, seed, monkeypatch):
    frame, labels = mixed_table(seed, 600, n_classes)
    rounded = fit(frame, labels, generations=0).model_
    monkeypatch.setattr("dgp.scorecard.points._ROUNDING_LOSS", 0)
    fine = fit(frame, labels, generations=0).model_
    largest = [np.abs(np.hstack(model.scorer.tables)).max() for model in (rounded, fine)]
    assert largest[0] <= 30 and largest[1] > 90
    assert log_loss(labels, rounded.predict_proba(frame)) < 1.02 * log_loss(labels, fine.predict_proba(frame))


def test_a_condition_never_holds_for_nearly_all_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    toolbox = dgp.make_compact_toolbox(frame, frame.sum(axis=1) + rng.logistic(size=3000) > 0, random_state=0)
    graph = toolbox.individual()
    graph.genes[:] = 0
    graph.roots[:2], graph.attributes[1], graph.cuts[:2, :2] = 1, 1, [[2, 16], [10, 22]]
    graph.connections[1] = 1, 1, 2
    needless = toolbox.fit(graph.genes)
    assert any(split.path for split in needless.structure)
    assert not any(split.path for split in _with_conditions_placed(toolbox.objective, needless).structure)


def test_a_flag_reads_as_no_and_yes_and_rare_gaps_take_the_marked_band():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"flag": rng.integers(2, size=2000), "few": rng.normal(size=2000), "many": rng.normal(size=2000)}
    )
    labels = rng.logistic(size=2000) < frame.sum(axis=1)
    frame.loc[:2, "few"] = frame.loc[:300, "many"] = np.nan
    bands = fit(frame, labels).model_.to_frame().groupby("column")["band"].agg(list)
    assert bands["flag"] == ["no", "yes"] and "missing" in bands["many"] and "missing" not in bands["few"]


def test_an_unknown_category_gets_a_typical_amount():
    rng = np.random.default_rng(0)
    fares = pd.Series([120, 180, 260, 400, 560, 750, 980], list("abcdefg")).sample(
        1500, replace=True, random_state=0
    )
    model = (
        dgp.CompactGraphRegressor(random_state=0)
        .fit(pd.DataFrame({"carrier": fares.index}), fares + rng.normal(0, 10, 1500))
        .model_
    )
    assert model.n_tests == 1 and model.predict([["new"], [None]]) == pytest.approx([400, 400], abs=10)


def test_the_front_survives_pickling_and_follows_a_new_fit():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((300, 3)).round(1))
    graph = dgp.CompactGraphClassifier(3, generations=1, teacher=None, random_state=0)
    assert not hasattr(graph, "front_")
    graph.fit(rows, rows.sum(axis=1) > 1.5)
    assert pickle.loads(pickle.dumps(graph)).front_ == graph.front_ and len(graph.front_) == 3
    assert graph.fit(rows, rows[0] > 0.5).front_ == [graph.model_]
