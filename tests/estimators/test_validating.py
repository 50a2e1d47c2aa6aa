"""The held-out figures can be trusted."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer

import dgp
from dgp.cli import main
from dgp.estimators.splits import find_units, latest_rows, make_folds
from dgp.validation.metrics import Outcomes, figures, tables


def quick(kind=dgp.CompactGraphClassifier, **settings):
    plain = {"teacher": None} if kind is dgp.CompactGraphClassifier else {}
    return kind(generations=0, random_state=0, **plain | settings)


def noise(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=list("abcd")), rng


def test_copies_of_noise_do_not_flatter_a_forest():
    frame, rng = noise(100)
    rows = np.r_[np.tile(np.arange(100), 3), 0]
    found = dgp.validate(quick(), frame.iloc[rows], rng.integers(2, size=100)[rows], folds=3)
    assert found.trials[0].figures["random forest"]["accuracy"] < 0.65
    assert found.trials[0].own["error"] > 0.04  # of 100 rows, not of 300
    assert "201 of the rows repeat" in str(found)


@pytest.mark.parametrize("is_full_design", [False, True])
def test_rows_that_recur_by_nature_are_no_copies(is_full_design):
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))
    rows = np.arange(400) % 16 if is_full_design else np.random.default_rng(0).integers(16, size=400)
    units = find_units(pd.DataFrame(patterns[rows]), patterns[rows].sum(axis=1) % 2, None)
    assert units.n_copies == 0 and units.numbers.max() == 399


def test_yes_no_rows_that_were_saved_three_times_are_copies():
    rng = np.random.default_rng(0)
    frame, labels = pd.DataFrame(rng.integers(2, size=(100, 6))), rng.integers(2, size=100)
    assert find_units(pd.concat([frame] * 3), np.tile(labels, 3), None).n_copies == 200


def test_folds_keep_units_whole_and_test_each_row_once():
    rng = np.random.default_rng(0)
    frame, groups = noise(200)[0], pd.Series(rng.integers(40, size=200)).mask(np.arange(200) < 9)
    labels = rng.integers(3, size=200)
    units = find_units(frame, labels, groups).numbers
    assert units.max() + 1 == groups.nunique() + 9
    folds = make_folds(labels, 5, 0, units)
    assert sorted(np.concatenate(folds)) == list(range(200))
    assert sum(groups[fold].nunique() for fold in folds) == groups.nunique()


def customers():
    frame, rng = noise(60)
    table = frame.assign(customer_id=np.arange(60) * 7 + 1000, y=rng.choice(["no", "yes"], 60))
    return table.loc[table.index.repeat(8)].assign(day=rng.normal(size=480)).reset_index(drop=True)


def test_a_repeated_id_is_left_out_and_keeps_its_rows_together():
    table = customers()
    labels, graph = table.pop("y"), quick()
    with pytest.warns(UserWarning, match="repeated ID"):
        graph.fit(table, labels)
    found = dgp.validate(graph, table, labels, folds=3)
    assert "customer_id" not in graph.model_.importances
    assert found.trials[0].figures["random forest"]["accuracy"] < 0.7
    assert "same customer_id" in str(found)


@pytest.mark.parametrize("column, flags", [("customer_id", []), ("household", ["--group", "Household"])])
def test_the_command_keeps_groups_together(tmp_path, capsys, column, flags):
    customers().rename(columns={"customer_id": column}).to_csv(path := tmp_path / "t.csv", index=False)
    assert main(["evaluate", str(path), "--target", "y", "--generations", "0", "--folds", "2", *flags]) == 0
    out, err = capsys.readouterr()
    forest = next(line for line in out.splitlines() if line.startswith("random forest"))
    assert float(forest.split()[2].strip("%")) < 70 and f"Left out {column}" in err


def test_a_model_that_reads_a_date_is_tested_on_the_latest_rows():
    frame, _ = noise(600)
    frame["when"] = pd.date_range("2020-01-01", periods=600)
    found = dgp.validate(quick(), frame, np.arange(600) >= 480 - 400 * (frame["a"] > 1), quick=True)
    shuffled, later = found.trials
    assert shuffled.own["accuracy"] > 0.9 > 0.5 > later.own["accuracy"]
    assert (
        later.n_rows == 120
        and f"latest rows, with an accuracy of {later.own['accuracy']:.1%}" in found.warnings[0]
    )


def test_no_moment_is_both_earlier_and_later():
    earlier, later = latest_rows(pd.Series([1, 2, np.nan, 3, 3, 3, 3]))
    assert (earlier.tolist(), later.tolist()) == ([0, 1], [3, 4, 5, 6])


@pytest.mark.parametrize("is_by_gaps", [False, True])
def test_a_column_that_gives_the_target_away_is_named(is_by_gaps):
    frame, rng = noise(300)
    labels = frame["a"] + rng.normal(size=300) > 0
    assert not dgp.validate(quick(), frame, labels, quick=True).warnings
    frame["refund"] = frame["b"].where(labels) if is_by_gaps else labels * 10 + frame["b"]
    (warning,) = dgp.validate(quick(), frame, labels, quick=True).warnings
    assert warning.startswith("refund alone")


def test_the_figures_equal_scikit_learns():
    rng = np.random.default_rng(0)
    chances, weights = rng.uniform(0.05, 0.95, 4000), rng.uniform(1, 3, 4000)
    truth, predicted = (rng.random(4000) < chances).astype(int), (chances > 0.4).astype(int)
    outcomes = Outcomes(
        truth, predicted, np.c_[1 - chances, chances], weights, np.arange(4000), np.ones(4000), np.zeros(4000)
    )
    found, by = figures(outcomes, np.array([1, 5])), {"sample_weight": weights}
    missed = metrics.confusion_matrix(truth, predicted, normalize="all", **by)
    assert [found[key] for key in ("accuracy", "balanced", "auc", "log_loss", "cost")] == pytest.approx(
        [
            metrics.accuracy_score(truth, predicted, **by),
            metrics.balanced_accuracy_score(truth, predicted, **by),
            metrics.roc_auc_score(truth, chances, **by),
            metrics.log_loss(truth, chances, **by),
            missed[0, 1] + 5 * missed[1, 0],
        ],
        abs=1e-5,
    )
    timid = outcomes._replace(chances=outcomes.chances / 2 + 0.25)
    assert found["calibration"] < 0.03 < 0.09 < figures(timid, None)["calibration"]
    row = next(row for row in tables(outcomes, 1)["cutoffs"] if row[0] == 0.4)
    wanted = metrics.recall_score(truth, predicted, **by), metrics.precision_score(truth, predicted, **by)
    assert row[2:] == pytest.approx(wanted, abs=1e-3)


def test_the_figures_are_stored_with_the_model(tmp_path):
    frame, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    graph = quick(costs={0: 5}, max_tests=3).fit(frame[:400], labels[:400])
    found = dgp.validate(graph, frame[:400], labels[:400], test=(frame[400:], labels[400:]), quick=True)
    assert found.trials[0].own["accuracy"] == pytest.approx(graph.score(frame[400:], labels[400:]), abs=1e-5)
    assert "cost" in found.trials[0].figures["logistic regression"] and found.label == 0
    assert found.stability.keys() == graph.model_.importances.keys() and max(found.stability.values()) > 0
    graph.model_.save(path := tmp_path / "m.json")
    assert dgp.load(path).validation == found
    assert "cut-off has been changed" in str(graph.model_.decide().validation)
    assert graph.model_.refit(frame, labels).validation is None
    again = dgp.validate(graph, frame[:400], labels[:400], test=(frame[:99], labels[:99]), quick=True)
    assert "100% of the test rows are also training rows" in str(again)


def test_a_numeric_pages_error_is_that_of_the_validation():
    frame, rng = noise(300)
    frame["year"], amounts = np.arange(300) // 30, 10 * frame["a"] + rng.normal(size=300)
    amounts[240:] += 50
    graph = quick(dgp.CompactGraphRegressor, exclude=["year"]).fit(frame, amounts)
    found = dgp.validate(graph, frame, amounts, time="year", quick=True)
    assert found.trials[0].own["r2"] < 0 and graph.model_.record.errors.typical > 40


def test_the_command_takes_weights_and_a_test_file(tmp_path, capsys):
    frame, _ = noise(400)
    is_heavy = np.arange(400) % 4 == 0  # the heavy quarter follows the opposite rule
    table = frame.assign(w=np.where(is_heavy, 60, 1), y=np.where((frame["a"] > 0) ^ is_heavy, "up", "down"))
    table[:300].to_csv(train := tmp_path / "train.csv", index=False)
    table[300:].iloc[:, ::-1].to_csv(test := tmp_path / "test.csv", index=False, sep=";")
    model = tmp_path / "m.json"
    flags = ["--weight", "w", "--test", str(test), "--generations", "0", "--max-tests", "1", "-o", str(model)]
    assert main(["fit", str(train), *flags]) == 0
    first = dgp.load(model).validation.trials[0]
    assert first.n_rows == 100 and first.own["accuracy"] > 0.8
    assert (dgp.load(model).predict(table) == table["y"]).mean() < 0.4
    for flag in ("--group", "--time", "--weight"):
        assert main(["fit", str(train), flag, "nowhere"]) == 1
        assert f"{flag} names 'nowhere'" in capsys.readouterr().err


def test_groups_reach_every_fit_of_the_command(tmp_path, monkeypatch):
    customers().rename(columns={"customer_id": "household"}).to_csv(path := tmp_path / "t.csv", index=False)
    given, fit = [], dgp.CompactGraphClassifier.fit

    def noting_fit(self, *arguments, groups=None, **more):
        given.append(set(pd.Series(groups).value_counts()))
        return fit(self.set_params(teacher=None), *arguments, groups=groups, **more)

    monkeypatch.setattr(dgp.CompactGraphClassifier, "fit", noting_fit)
    flags = [
        "--target",
        "y",
        "--group",
        "household",
        "--recall",
        "yes=0.9",
        "--generations",
        "0",
        "--max-tests",
        "1",
    ]
    assert main(["fit", str(path), *flags]) == 0
    assert (
        given == [{8}] * 36
    )  # whole households in the fit, its five folds, and the five inner folds of each
