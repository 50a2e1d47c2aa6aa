import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import dgp
from tests.strategies import seeds

pytestmark = pytest.mark.filterwarnings("ignore:monotonic_cst lets")
LEVELS = ["low", "middle", "high", "top"]


def tangled(seed, n_rows=1500):
    """Effects that go both ways and depend on each other, so that every constraint binds."""
    rng = np.random.default_rng(seed)
    a, b, grade, flag = (rng.integers(size, size=n_rows) for size in (8, 8, 4, 2))
    odds = (
        2 * np.sin(a)
        + np.where((a > 3) | (flag > 0), 1, -1) * (b - 3.5) / 2
        + (grade - 2 * (grade == 2)) * (b > 2)
        + flag
    )
    frame = pd.DataFrame(
        {
            "a": np.where(rng.random(n_rows) < 0.05, np.nan, a),
            "b": b,
            "grade": pd.Categorical.from_codes(grade, LEVELS, ordered=True),
            "flag": flag > 0,
            "noise": rng.choice(list("xyz"), n_rows),
        }
    )
    return frame, rng.logistic(size=n_rows) < odds


def fit(table=None, **settings):
    return dgp.CompactGraphClassifier(
        **{"generations": 2, "teacher": None, "random_state": 0} | settings
    ).fit(*table or tangled(0))


AXES = {
    "a": [*np.arange(-1, 9, 0.5), np.nan],
    "b": [*np.arange(-1, 9, 0.5), np.nan],
    "grade": [*LEVELS, None],
    "flag": [False, True, None],
    "noise": list("xyz"),
}
EVERY_ROW = pd.DataFrame(itertools.product(*AXES.values()), columns=list(AXES))


def is_monotonic(model, directions):
    chances = model.predict_proba(EVERY_ROW)[:, 1].reshape(*map(len, AXES.values()))
    changes = {name: np.diff(np.delete(chances, -1, axis), axis=axis) for axis, name in enumerate(AXES)}
    return all((direction * changes[name] >= 0).all() for name, direction in directions.items())


@given(seeds)
@settings(max_examples=12)
def test_directions_hold_for_every_possible_row(seed):
    directions = dict(
        zip(["a", "b", "grade", "flag"], np.random.default_rng(seed).integers(-1, 2, 4).tolist(), strict=True)
    )
    cheap_tangles = dgp.Prices(condition=0, turn=0)
    fitted = fit(
        tangled(seed), monotonic_cst=directions, prices=cheap_tangles, scaling=[None, (50, 2, 2)][seed % 2]
    )
    for model in [*fitted.front_, fitted.model_.refit(*tangled(seed + 1, 200))]:
        assert is_monotonic(model, directions)


def test_those_directions_bind_and_still_allow_nesting():
    directions = {"a": 1, "b": 1, "grade": 1}
    assert not is_monotonic(fit().model_, directions)
    model = fit(monotonic_cst=[1, 1, 1, 0, 0]).model_
    assert is_monotonic(model, directions) and any(test.conditions for test in model.scorer.tests)
    assert "more a, b or grade never lowers the total" in " ".join(str(model).split())


@given(seeds)
@settings(max_examples=40)
def test_directions_hold_for_any_genes(seed):
    directions = {"a": 1, "b": -1, "grade": 1}
    toolbox = dgp.make_compact_toolbox(
        *tangled(0, 400), monotonic_cst=directions, teacher=None, max_tests=8, scaling=(0, 1, 1)
    )
    graph = toolbox.individual()
    graph.genes = np.random.default_rng(seed).integers(graph.limits)
    graph.connections[:, 0] //= 2
    assert is_monotonic(toolbox.freeze(graph), directions)


@pytest.mark.parametrize("teacher", [None, "blend"])
def test_required_columns_are_read_and_excluded_ones_are_not_even_needed(teacher):
    frame, labels = tangled(0)
    fitted = fit(
        (frame.assign(leak=labels, odd=1j), labels),
        require=["noise"],
        exclude=["leak", "odd", 1],
        max_tests=3,
        teacher=teacher,
    )
    for model in fitted.front_:
        assert model.importances["noise"] > 0 and not {"b", "leak"} & set(model.importances)
        model.predict(frame.drop(columns="b"))
    assert "Required: noise. Left out: leak, odd, b." in str(fitted.model_)


def test_given_cuts_are_a_columns_only_thresholds():
    model = fit(cuts={"b": [2, 3.5, 6, 99]}).model_
    chances = model.predict_proba(EVERY_ROW)[:, 1].reshape(*map(len, AXES.values()))
    moves = np.abs(np.diff(chances[:, :-1], axis=1)).max(axis=(0, 2, 3, 4)) > 0
    assert set() < set(np.array(AXES["b"][1:-1])[moves]) <= {2, 3.5, 6}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": {"gade": 1}}, "monotonic_cst names 'gade'.*Did you mean 'grade'"),
        ({"monotonic_cst": {"noise": 1}}, "no order"),
        ({"monotonic_cst": {"a": 2}}, "1, -1 or 0"),
        ({"require": ["z"]}, "require names 'z'"),
        ({"exclude": "z"}, "exclude names 'z'"),
        ({"require": ["a"], "exclude": ["a"]}, "both"),
        ({"require": ["a", "b"], "max_tests": 1}, "max_tests is 1"),
        (
            {"require": ["flag"], "monotonic_cst": {"flag": -1}, "max_depth": 1},
            "require cannot be met: no test of 'flag'",
        ),
        ({"cuts": {"noise": [1]}}, "'noise' holds categories"),
        ({"cuts": {"b": [50]}}, "cuts of 'b'"),
        ({"cuts": {"b": ["many"]}}, "cuts: Column 'b'"),
    ],
)
def test_a_setting_that_cannot_be_met_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(**settings)


@pytest.fixture(scope="module")
def simple():
    def table(seed, shift=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "age": rng.integers(20, 80, 3000),
                "pulse": rng.integers(50, 150, 3000),
                "smokes": rng.random(3000) < 0.3,
            }
        )
        odds = frame["age"] // 10 - 5 + 1.5 * (frame["pulse"] > 120) + 0.8 * frame["smokes"] + shift
        return frame, rng.logistic(size=3000) < odds

    model = fit(table(0), costs={True: 2}).model_
    numbers = dict(model.to_frame()[["column", "test"]].to_numpy())
    assert len(numbers) == model.n_tests == 3
    return model, numbers, table


def test_a_refit_recalibrates_and_keeps_questions_and_costs(simple):
    model, _, table = simple
    frame, labels = table(1, shift=-2)
    again = model.refit(frame, labels)
    assert all(
        set(new.cuts) <= set(old.cuts)
        for new, old in zip(again.scorer.questions, model.scorer.questions, strict=True)
    )
    assert again.predict_proba(frame)[:, 1].mean() == pytest.approx(labels.mean(), abs=0.002)
    assert np.sum(again.record.confusion, axis=1).tolist() == np.bincount(labels).tolist()
    assert again.scorer.target.decision == model.scorer.target.decision


def test_a_refit_on_the_same_rows_changes_nothing(simple):
    model, _, table = simple
    assert model.refit(*table(0)) == model != model.refit(*table(1))


def test_a_refit_drops_tests_and_moves_thresholds_and_leaves_the_others_alone(simple):
    model, numbers, table = simple
    changes = {"drop": [numbers["smokes"]], "move": {numbers["pulse"]: 105.5}}
    edited, kept = model.refit(*table(0), **changes), ["band", "points", "reason_code"]
    assert list(edited.importances) == ["age", "pulse"] and "105.5 or more" in str(edited)
    ages = [
        own.to_frame().query("column == 'age'")[kept].to_numpy().tolist()
        for own in (model, edited, model.refit(*table(1), **changes, all_points=True))
    ]
    assert ages[0] == ages[1] != ages[2]
    assert (
        edited.to_frame().query("column == 'pulse'")["points"].max()
        < model.to_frame().query("column == 'pulse'")["points"].max()
    )
    assert edited.predict_proba(table(0)[0])[:, 1].mean() == pytest.approx(table(0)[1].mean(), abs=0.002)
    for edit, cause in (({"drop": [4]}, "no test 4"), ({"move": {numbers["smokes"]: 1}}, "no threshold")):
        with pytest.raises(ValueError, match=cause):
            model.refit(*table(0), **edit)


def test_a_refit_remembers_class_weights_and_the_column_of_weights(simple):
    table = simple[2]
    (frame, labels), (new, new_labels) = table(0, shift=-4), table(1, shift=-4)
    balanced = fit((frame, labels), class_weight="balanced").model_
    assert balanced.refit(new, new_labels).predict(new)[new_labels].mean() > 0.7
    weighted = fit((frame, labels, pd.Series(1 + 9.5 * labels, name="stake"))).model_
    assert (
        weighted.refit(new.assign(stake=1 + 9.5 * new_labels), new_labels).predict(new)[new_labels].mean()
        > 0.7
    )
    with pytest.raises(ValueError, match="sample_weight='stake'"):
        weighted.refit(new, new_labels)
