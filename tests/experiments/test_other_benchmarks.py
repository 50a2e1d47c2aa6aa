import pandas as pd
import pytest

import dgp
from experiments import ablation, peer_benchmark, sei_benchmark
from experiments.speed import limit, plain, targets
from tests.strategies import mixed_table


@pytest.fixture
def arguments(tmp_path):
    frame, labels = mixed_table(0, 120)
    frame.assign(label=labels).to_csv(tmp_path / "table.csv", index=False)
    return ["--quick", "--jobs", "1", "--data-dir", str(tmp_path), "--out", str(tmp_path / "out")]


def test_the_peer_benchmark_measures_each_model(arguments, tmp_path):
    peer_benchmark.main([*arguments, "--models", "compact 8", "CART 16", "forest"])
    means = (
        pd.read_csv(tmp_path / "out/results.csv").groupby("model")[["accuracy", "tests", "log_loss"]].mean()
    )
    assert (means["accuracy"] > 0.75).all() and (means["log_loss"] > 0).all()
    assert means["tests"]["compact 8"] <= 8 < 100 < means["tests"]["forest"]
    assert (tmp_path / "out/accuracy_against_size.png").exists()


def test_the_sei_benchmark_ranks_sepal_width_near_the_bottom(arguments, tmp_path, capsys):
    sei_benchmark.main([*arguments, "--generations", "2", "--file", str(tmp_path / "table.csv")])
    printed = capsys.readouterr().out
    assert int(printed.split("feature 2 ranks ")[1].split()[0]) >= 13
    assert "table.csv" in printed and "sick terminals" in printed
    assert (tmp_path / "out/figure_2.png").exists()


def test_the_ablation_reports_each_change(arguments, tmp_path):
    ablation.main(arguments)
    means = pd.read_csv(tmp_path / "out/results.csv").groupby("model")[["accuracy", "log_loss"]].mean()
    assert set(means.index) == set(ablation.CHANGES) and (means["accuracy"] > 0.75).all()
    assert means["log_loss"]["no ladders"] != means["log_loss"]["nothing"] != means["log_loss"]["no teacher"]


def test_the_plain_yardstick_computes_the_same_accuracy():
    toolbox = dgp.make_toolbox(*mixed_table(0), random_state=0)  # equal classes, so both break ties alike
    answers, labels = plain.training_rows(toolbox)
    for graph in toolbox.population(n=5):
        assert plain.accuracy(*plain.arguments(graph), answers, labels, 2, 10) == toolbox.evaluate(graph)[0]


def test_the_speed_benchmark_reports_ratios():
    assert "plain numba loop" in targets.targets(quick=True)[1]
    assert "% of the store rate" in limit.limit(quick=True)[1]
