import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dgp
from experiments import folds, peers, study, uci_benchmark
from experiments.datasets import as_in_uci, paper_sets
from experiments.made_up import noise
from experiments.significance import corrected_t_test
from tests.strategies import mixed_table


def run(out, *arguments):
    uci_benchmark.main(["--quick", "--generations", "2", "--jobs", "1", "--out", str(out), *arguments])
    return pd.read_csv(out / "results.csv")


@pytest.fixture
def data_dir(tmp_path):
    frame, labels = mixed_table(0, 100)
    frame.assign(label=labels).to_csv(tmp_path / "heart.csv", index=False)
    return str(tmp_path)


def test_a_stopped_run_keeps_its_folds_and_carries_on(tmp_path, data_dir, monkeypatch, capsys):
    real, ran = folds._run_job, []

    def stop_at_the_eighth(number, *job):
        ran.append(number)
        if len(ran) == 8:
            raise KeyboardInterrupt
        return real(number, *job)

    monkeypatch.setattr(folds, "_run_job", stop_at_the_eighth)
    with pytest.raises(SystemExit, match="7 finished"):
        run(tmp_path / "out", "--data-dir", data_dir)
    assert len(pd.read_csv(tmp_path / "out/results.csv")) == 7

    results = run(tmp_path / "out", "--data-dir", data_dir)
    assert ran == [*range(8), *range(7, len(results))]
    assert results.groupby("model")["accuracy"].mean().between(0.6, 1).all()
    assert (tmp_path / "out/curves_heart_in-fold.png").exists()
    printed = capsys.readouterr().out
    assert (tmp_path / "out/results.md").read_text(encoding="utf-8") in printed
    assert "quick run" in printed and "lacks them: sonar" in printed and "84.8" in printed


@pytest.mark.slow
def test_all_five_sets_run_with_no_network_and_leave_few_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(uci_benchmark, "QUICK", (2, 1))
    results = run(tmp_path, "--protocol", "paper", "--set", "population_size=8,20", "--repeats", "2")
    assert results.groupby(["dataset", "model"]).size().tolist() == [4] * 10
    printed = capsys.readouterr().out
    assert "OPTIMISTIC" in printed and "against the first" in printed
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 3 + 5 + 5 * 2
    zipfile.ZipFile(tmp_path / "hall_of_fame" / "sonar_paper_population_size=20.zip").extractall(tmp_path)
    assert dgp.load(tmp_path / "1.json").record.n_rows == 104


def without_crossover(toolbox):
    toolbox.mate.rate = 0


def test_a_researchers_toolbox_is_a_column_on_the_same_folds(tmp_path, data_dir, capsys):
    results = run(tmp_path, "--data-dir", data_dir, "--customize", f"{__name__}:without_crossover")
    by_model = results.groupby("model")["tests"].agg(list)
    assert (
        by_model["graph (without_crossover)"] != by_model["graph (accuracy)"]
        and "graph (recipe)" not in by_model
    )
    assert re.search(
        r"graph \(without_crossover\) .* ± ", capsys.readouterr().out.split("against the first")[1]
    )


def test_the_tree_is_pruned():
    (frame, flips), new = noise(600, 3, 0), noise(2000, 3, 1)[0]
    tree = peers.decision_tree().fit(frame, (frame.iloc[:, 0] > 0) ^ (flips * (frame.index % 5 == 0) > 0))
    assert len(set(tree[-1].apply(new.to_numpy()))) < tree[-1].tree_.node_count / 4
    assert np.mean(tree.predict(new) == (new.iloc[:, 0] > 0)) > 0.96


@pytest.mark.parametrize(
    ("name", "raw", "columns"),
    [("heart", "processed.cleveland.data", range(13)), ("hepatitis", "hepatitis.data", [*range(1, 19), 0])],
)
def test_the_papers_protocol_reads_ucis_own_codes(shared_data, name, raw, columns):
    expected = pd.read_csv(shared_data / "raw" / raw, header=None, na_values="?")[list(columns)]
    np.testing.assert_array_equal(as_in_uci(name, paper_sets()[name])[0], expected)


def test_the_paired_test_is_students_with_a_wider_error():
    gaps = pd.Series([1.0, 3, 2, -1, 4], pd.Index(["a"] * 5, name="dataset"))
    assert corrected_t_test(gaps, 0)[2] == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)
    assert corrected_t_test(gaps, 1 / 4)[1] == pytest.approx(gaps.sem() * 1.5)


def test_the_study_compares_every_recipe(tmp_path, data_dir):
    study.main(
        [
            "--quick",
            "--generations",
            "6",
            "--jobs",
            "1",
            "--data-dir",
            data_dir,
            "--out",
            str(tmp_path / "out"),
        ]
    )
    means = pd.read_csv(tmp_path / "out/results.csv").groupby("model")[["accuracy", "tests"]].mean()
    assert len(means) == len(study.RECIPES) + 1 and (means["accuracy"] > 0.65).all()
    assert means["tests"][study.BEST] < means["tests"]["the paper's"] / 2
