import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import dgp
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0)
PUBLISHED = partial(dgp.DecisionGraphClassifier, population_size=60, generations=30, random_state=0)
COMPACT = partial(dgp.CompactGraphClassifier, max_tests=5, population_size=4, generations=2, random_state=0)
MAKERS = {"compact": COMPACT, "published": PUBLISHED, "multiway": partial(PUBLISHED, branching="multiway")}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


@parametrize_with_checks([make() for name, make in MAKERS.items() if name != "multiway"])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked(make):
    check_dataframe_column_names_consistency("graph", make())


def test_it_works_in_a_pipeline_under_grid_search(make):
    pipeline = make_pipeline(FunctionTransformer(), make())
    search = GridSearchCV(
        pipeline, {f"{pipeline.steps[-1][0]}__generations": [1, 5]}, cv=2, error_score="raise"
    )
    assert search.fit(FRAME, LABELS).best_score_ > 0.75


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        ("no", "yes", "str"),
        ("no", "yes", object),
        ("no", "yes", "category"),
        (3, 7, "category"),
        (False, True, "boolean"),
        (False, True, object),
        (3, 7, "Int64"),
        (0.1, 0.2, "Float32"),
        (1e300, 1.1e300, float),
        ("2020-01-01", "2020-01-02", "datetime64[ns]"),
        ("2020-01-01 10:00", "2020-01-01 10:01", "datetime64[us, Asia/Tokyo]"),
        (pd.Timestamp("1620-01-01").date(), pd.Timestamp("2520-01-01").date(), object),
    ],
)
def test_any_kind_of_column_is_learned(make, low, high, dtype):
    frame = pd.DataFrame({"x": pd.Series([low] * 40 + [high] * 20 + [None] * 4, dtype=dtype), "empty": None})
    frame.index = frame.index * 3 + 5
    labels = ["low"] * 40 + ["high"] * 20 + ["low"] * 4
    fitted = make().fit(frame, labels)
    assert fitted.predict(frame).tolist() == labels
    assert [fitted.predict(frame.iloc[[row]])[0] for row in (0, 45, 63)] == ["low", "high", "low"]


@pytest.mark.parametrize("common", ["a", "b", "c"])
def test_unseen_and_missing_values_follow_most_rows(make, common):
    frame = pd.DataFrame({"x": [common] * 60 + ["a", "b", "c"] * 15})
    fitted = make().fit(frame, frame["x"])
    *seen, unseen, missing = fitted.predict(pd.DataFrame({"x": ["a", "b", "c", "new", None]}))
    assert (seen, missing) == ([*"abc"], common)
    assert unseen == common or make is COMPACT  # a page is taken at its word: "new" is in none of its lists


def test_a_column_of_many_categories_is_used(make):
    codes = np.r_[np.arange(2000), np.zeros(500, int), np.ones(500, int)]
    fitted = make().fit(frame := pd.DataFrame({"x": codes.astype(str)}), codes == 1)
    assert fitted.score(frame, codes == 1) == 1


@pytest.mark.parametrize(
    "classes", [(False, True), (-3, 9), (1.0, 2.0), ("é", "None"), pd.to_datetime(["2020", "2021"])]
)
def test_any_labels_come_back_as_they_went_in(make, classes):
    labels = pd.Series([classes[0]] * 30 + [classes[1]] * 30)
    rows = np.arange(60.0)[:, None]
    fitted = make().fit(rows, labels)
    assert (fitted.predict(rows) == labels).all()
    assert (fitted.model_.predict(rows) == labels).all()


@pytest.mark.parametrize("n_classes", [2, 6])
def test_probabilities_beat_the_priors_on_test_rows(make, n_classes):
    frame, labels = mixed_table(1, 1000, n_classes)
    fitted = make().fit(frame[:300], labels[:300])
    truth = labels[300:].to_numpy()[:, None] == fitted.classes_
    assert np.sum((fitted.predict_proba(frame[300:]) - truth) ** 2) < 0.9 * np.sum(
        (1 / n_classes - truth) ** 2
    )


def test_weights_move_the_decision(make):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 2))
    rare = rows[:, 0] + rng.normal(size=1500) > 2.2
    recall = [
        recall_score(rare, make(class_weight=by_class).fit(rows, rare, by_row).predict(rows))
        for by_class, by_row in [
            (None, None),
            ("balanced", None),
            ({True: 15}, None),
            (None, (1 + 14 * rare) / 1e4),
        ]
    ]
    assert recall[0] + 0.15 < min(recall[1:])


def test_xor_is_learned_although_no_column_tells_anything_alone(make):
    rows = np.random.default_rng(0).uniform(-1, 1, (1200, 2))
    labels = rows[:, 0] * rows[:, 1] > 0
    assert make().fit(rows[:600], labels[:600]).score(rows[600:], labels[600:]) > 0.9


def test_constant_columns_give_the_majority_class(make):
    fitted = make().fit(np.ones((30, 2)), [0] * 10 + [1] * 20)
    assert (fitted.n_tests_, fitted.predict([[5, 5]]).tolist()) == (0, [1])


def test_a_fit_is_customised_shows_progress_and_pickles(make, capsys):
    fitted = make(verbose=True, customize=report_size_7).fit(FRAME, LABELS)
    assert "gen" in capsys.readouterr().err
    assert set(fitted.logbook_.select("size")) == {7}
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(FRAME) == fitted.predict_proba(FRAME)).all()
    assert fitted.feature_importances_.argmax() == 0


def report_size_7(toolbox):
    toolbox.decorate("measure", lambda measure: lambda graph: measure(graph) | {"size": 7})


@pytest.mark.parametrize(
    ("frame", "labels", "message"),
    [
        (FRAME, ["a"] * 200, "only one class"),
        (FRAME[:0], LABELS[:0], "no rows"),
        (FRAME, LABELS.mask(LABELS.index == 7), "missing .* row 7"),
        (FRAME, [*LABELS[1:], np.nan], "missing"),
        (FRAME, LABELS[1:], "200 rows but 199 labels"),
        (FRAME, FRAME["noise"], "continuous"),
        (FRAME, [1, "a"] * 100, "mix text"),
        (FRAME.assign(noise=np.inf), LABELS, "'noise' has an infinite"),
        (FRAME.assign(noise=[*FRAME["noise"][1:], "?"]), LABELS, "'noise' holds numbers but also '\\?'"),
        (FRAME.set_axis(["a", "b", "a"], axis=1), LABELS, "named 'a'"),
    ],
)
def test_bad_data_is_refused_with_its_cause(make, frame, labels, message):
    with pytest.raises(ValueError, match=message):
        make().fit(frame, labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[
            (name, 0)
            for name in ("n_roots", "n_terminals", "n_votes", "tournament_size", "max_tests", "n_jobs")
        ],
        *[
            (name, -1)
            for name in ("n_internal", "generations", "mutation_rate", "time_limit", "random_state")
        ],
        *[(name, "many") for name in ("fitness", "branching", "resample", "population_size", "class_weight")],
        ("crossover_rate", np.nan),
        ("generations", 2.5),
    ],
)
def test_impossible_settings_are_refused_by_name(name, value):
    for make in MAKERS.values():
        if name in make().get_params():
            with pytest.raises(ValueError, match=name):
                make(**{name: value}).fit(FRAME, LABELS)


@pytest.mark.parametrize("names", [["x1", "x0"], [0, 1], [1, 0], ["b", "a"]])
def test_a_model_finds_its_columns_in_any_order(names):
    frame = FRAME[["size", "noise"]].set_axis(names, axis=1)
    model = PUBLISHED().fit(frame, LABELS).model_
    assert (model.predict(frame.to_numpy()) == model.predict(frame)).all()
    assert model.predict(frame.iloc[7]) == model.predict(frame)[7]
    if names != [1, 0]:  # reversed, these are the labels of a frame that has no names
        assert (model.predict(frame.iloc[:, ::-1]) == model.predict(frame)).all()


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_a_seed(generator):
    first, again, other = (
        dgp.DecisionGraphClassifier(generations=0, random_state=generator(seed)).fit(*mixed_table(0)).model_
        for seed in (0, 0, 1)
    )
    assert first == again != other
