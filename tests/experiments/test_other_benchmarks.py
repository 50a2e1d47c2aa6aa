import re
from importlib.util import find_spec

import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

import dgp
from experiments import ablation, peer_benchmark, peers, sei_benchmark
from experiments.datasets import from_folder
from experiments.speed import limit, plain, targets
from experiments.speed.timing import duration
from tests.strategies import mixed_table


def cells(report, title):
    """The cells of the first row of a table that has this title."""
    row = re.search(rf"^\| {re.escape(title)} +\|(.*)\|$", report, re.MULTILINE)[1]
    return [cell.strip() for cell in row.split("|")]


@pytest.fixture
def arguments(tmp_path):
    frame, labels = mixed_table(0, 120)
    frame.assign(label=labels).to_csv(tmp_path / "table.csv", index=False)
    return ["--quick", "--jobs", "1", "--data-dir", str(tmp_path), "--out", str(tmp_path / "out")]


def test_the_peer_benchmark_gives_what_a_plain_loop_over_folds_gives(arguments, tmp_path, capsys):
    peer_benchmark.main([*arguments, "--models", "compact 8", "forest"])
    results = pd.read_csv(tmp_path / "out/results.csv").set_index(["model", "fold"])
    frame, labels = from_folder(tmp_path)["table"]
    for fold, (train, test) in enumerate(
        StratifiedKFold(2, shuffle=True, random_state=0).split(frame, labels)
    ):
        graph = dgp.CompactGraphClassifier(8, random_state=fold).fit(frame.iloc[train], labels.iloc[train])
        truth, rows = labels.iloc[test], frame.iloc[test]
        expected = {
            "accuracy": graph.score(rows, truth),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, graph.predict(rows)),
            "auc": metrics.roc_auc_score(truth, graph.predict_proba(rows)[:, 1]),
            "log_loss": metrics.log_loss(truth, graph.predict_proba(rows)),
            "tests": graph.n_tests_,
        }
        assert results.loc[("compact 8", fold), list(expected)].to_dict() == pytest.approx(expected, 1e-3)
    assert results.loc["forest", "tests"].min() > 100
    printed = cells(capsys.readouterr().out, "compact 8")
    assert printed[0] == f"{100 * results.loc['compact 8', 'accuracy'].mean():.1f}"
    assert (tmp_path / "out/accuracy_against_size.png").exists()


@pytest.mark.slow
def test_the_sei_benchmark_finds_the_papers_rankings(arguments, tmp_path, capsys):
    sei_benchmark.main([*arguments, "--generations", "2", "--file", str(tmp_path / "table.csv")])
    printed = capsys.readouterr().out
    assert int(printed.split("feature 2 ranks ")[1].split()[0]) >= 13
    assert float(re.search(r"Rank correlation.* SEI (.*)\.", printed)[1]) > 0.6
    assert float(cells(printed, "3-4")[4]) == round(dgp.sei(*sei_benchmark.iris_tree("3-4", 0)).value, 2)
    assert min(map(float, cells(printed, "all"))) > 65
    means = pd.read_csv(tmp_path / "out/results.csv").groupby("model")["accuracy"].mean()
    assert [own.split()[0] for own in cells(printed, "mean")[:2]] == [f"{100 * own:.1f}" for own in means]
    assert means.min() > 0.65 and (tmp_path / "out/figure_2.png").exists()


def test_the_ablation_reports_each_change(arguments, tmp_path):
    ablation.main(arguments)
    means = pd.read_csv(tmp_path / "out/results.csv").groupby("model")[["accuracy", "log_loss"]].mean()
    assert set(means.index) == set(ablation.CHANGES) and (means["accuracy"] > 0.6).all()
    assert (
        means["log_loss"]["no price on a number"]
        != means["log_loss"]["nothing"]
        != means["log_loss"]["no teacher"]
    )


def test_the_plain_baseline_computes_the_same_accuracy():
    toolbox = dgp.make_toolbox(*mixed_table(0), random_state=0)  # equal classes, so both break ties alike
    answers, labels = plain.training_rows(toolbox)
    for graph in toolbox.population(n=5):
        assert plain.accuracy(*plain.arguments(graph), answers, labels, 2, 10) == toolbox.evaluate(graph)[0]


@pytest.mark.slow
def test_the_speed_benchmark_divides_each_time_by_its_own_work(monkeypatch):
    def in_turns(*jobs, rounds=3):
        for job in jobs:
            job()
        return [1.0, 0.5, 1.25][: len(jobs)]

    monkeypatch.setattr(targets, "in_turns", in_turns)
    monkeypatch.setattr(targets, "seconds", lambda job, patience=0: in_turns(job)[0])
    table, per_offspring = targets.targets(quick=True)[1], duration(1 / 503 / 21)
    loop = cells(table, "breast cancer: whole fit per offspring / plain numba loop per graph")
    assert loop == [per_offspring, duration(1 / 101), f"{503 * 21 / 101:.1f}x faster"]
    assert cells(table, "breast cancer: two threads / one")[1:] == [per_offspring, "2.0x faster"]
    assert cells(table, "breast cancer: SEI / accuracy as fitness")[2] == "1.25x the time"

    monkeypatch.setattr(limit, "in_turns", in_turns)
    stores, rate = re.search(r"most (.*) stores.* at (\d+)%", limit.limit(quick=True)[1]).groups()
    stores = int(stores.replace(",", ""))
    assert 10 * 2 * 50 < stores < 30 * 2 * 200  # sweeps, stores and nodes
    assert int(rate) == pytest.approx(100 * stores * 503 * 0.5 / 400_000, abs=1)


def test_optbinnings_scorecard_is_measured_in_tests_and_bands():
    pytest.importorskip("optbinning")
    frame, labels = mixed_table(0, 600)
    size = peers.size(peers.optbinning().fit(frame, labels))
    assert 2 <= size["tests"] <= 3 and size["bands"] > 2 * size["tests"]


@pytest.mark.skipif(not find_spec("imodels"), reason="the peers extra is not installed")
def test_figs_runs_beside_the_current_scikit_learn():
    frame, labels = mixed_table(0, 600)
    fitted = peers.figs(4).fit(frame, labels)
    assert peers.size(fitted)["tests"] == 4 and fitted.score(frame, labels) > 0.75
