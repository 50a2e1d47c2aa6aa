import pandas as pd
import pytest
from sklearn import datasets

from experiments import folds, uci_benchmark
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
    assert (tmp_path / "out/logbook_heart_in-fold.png").exists()
    printed = capsys.readouterr().out
    assert (tmp_path / "out/results.md").read_text(encoding="utf-8") in printed
    assert "quick run" in printed and "Not run: sonar" in printed and "84.8" in printed


def test_download_asks_openml_for_what_scikit_learn_lacks(tmp_path, monkeypatch, capsys):
    asked = []

    def stand_in(name, *, version, as_frame, return_X_y):
        asked.append(name)
        frame, labels = mixed_table(len(asked), 60)
        frame = frame.assign(HISTOLOGY=["no", "yes"] * 30).astype(
            {"colour": "category", "HISTOLOGY": "category"}
        )
        return frame, labels.astype("category")

    monkeypatch.setattr(datasets, "fetch_openml", stand_in)
    monkeypatch.setattr(uci_benchmark, "QUICK", (2, 1))
    results = run(tmp_path, "--download", "--protocol", "paper", "--fitness", "accuracy")
    assert asked == ["heart-c", "sonar", "hepatitis"]
    assert results["dataset"].nunique() == 5
    assert "OPTIMISTIC" in capsys.readouterr().out
