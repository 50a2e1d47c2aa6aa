import io
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0)
QUICK = ["--generations", "1", "--max-tests", "4", "--jobs", "1"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    FRAME.assign(id=range(1000, 1200), outcome=LABELS).to_csv(folder / "data.csv", index=False)
    assert main(["fit", str(folder / "data.csv"), "-o", str(folder / "model.json"), *QUICK]) == 0
    return folder


@pytest.fixture
def run(files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("data.csv", "model.json"):
        Path(name).write_bytes((files / name).read_bytes())

    def call(command, *more, status=0):
        try:
            assert main([*command.split(), *more]) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return call


def test_fit_says_what_it_read_and_prints_rules_and_accuracy(run):
    out, err = run("fit data.csv -o new.json", *QUICK)
    assert all(
        part in err for part in ("200 rows", "Target 'outcome'", "Categories (1): colour", "id: an ID")
    )
    assert out.startswith(dgp.load("new.json").rules())
    assert "5-fold cross-validation" in out
    assert Path("new.json").read_bytes() == Path("model.json").read_bytes()


def test_the_printed_accuracy_is_of_unseen_rows(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.choice(["up", "down"], (200, 30))).add_prefix("coin ")
    noise.to_csv("noise.csv", index=False)
    out = run("fit noise.csv --method paper --generations 400 -o noise.json").out
    measured = float(out.split("\ndecision graph")[1].split("%")[0])
    assert measured + 10 < 100 * dgp.load("noise.json").record.history["accuracy"][-1]


def test_evaluate_sets_the_graph_beside_four_others(run):
    rows = run("evaluate --example iris --folds 2", *QUICK).out.splitlines()[2:7]
    accuracies = {row[:20].strip(): float(row[20:].split("%")[0]) for row in rows}
    assert accuracies.pop("majority class") == 33.3
    assert len(accuracies) == 4 and min(accuracies.values()) > 88


def test_predict_keeps_rows_and_columns_and_counts_unseen_values(run):
    Path("new.csv").write_text(
        "note;COLOUR;noise;size;prediction\n=1+1;Red;0,5;3,5;a\n007;pink;;-3;b\n;;;;\nx;red;1;2;c\n"
    )
    out, err = run("predict model.json new.csv --probabilities")
    table = pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)
    assert table["note"].tolist() == ["'=1+1", "007", "", "x"]
    assert table["prediction (input)"].tolist() == ["a", "b", "", "c"]
    assert table["prediction"][[0, 1, 3]].tolist() == ["class 1", "class 0", "class 1"]
    assert float(table["probability_class 1"][0]) > 0.8
    assert "4 rows" in err and "1 in colour" in err


def test_show_explain_export_and_report_agree_with_the_model(run):
    pytest.importorskip("pygraphviz")
    model = dgp.load("model.json")
    assert run("show model.json -o graph.png").out == model.rules() + "\n"
    assert run("explain model.json data.csv --row 3 -o walk.svg").out == f"{model.explain(FRAME.iloc[2])}\n"
    assert Path("graph.png").read_bytes()[1:4] == b"PNG" and "<svg" in Path("walk.svg").read_text()
    run("export model.json -o model.sql --table people")
    database = sqlite3.connect(":memory:")
    FRAME.to_sql("people", database, index=False)
    assert (
        pd.read_sql(Path("model.sql").read_text(), database)["prediction"].tolist()
        == model.predict(FRAME).tolist()
    )
    assert run("report model.json data.csv").out == model.report(frame=FRAME, labels=LABELS)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit absent.csv", "No such file"),
        ("fit .", "folder"),
        ("fit", "required"),
        ("fit data.csv --target nothing", "no column 'nothing'"),
        ("fit data.csv --target size --method paper", "continuous"),
        ("fit data.csv --max-tests 0", "max_tests"),
        ("fit data.csv --max-tests many", "invalid int"),
        ("fit data.csv --seed -1", "seed"),
        ("fit data.csv --time-limit -1", "time_limit"),
        ("fit data.csv --types size", "COLUMN=VALUE"),
        ("fit data.csv --checkpoint model.json", "model.json"),
        ("fit data.csv -o ./data.csv", "input"),
        ("fit data.csv -o nowhere/model.json", "no such folder"),
        ("evaluate data.csv --folds 1", "folds"),
        ("predict data.csv model.json", "cannot be loaded"),
        ("predict model.json data.csv -o data.csv", "input"),
        ("export model.json --to sql -o model.json", "input"),
        ("export model.json", "--to"),
        ("predict model.json data.csv -o out.xlsx", "out.csv"),
        ("evaluate data.csv --max-tests 0", "max_tests"),
        ("explain model.json data.csv --row 201", "rows 1 to 200"),
        ("show model.json -o graph.bmp", "svg"),
        ("report model.json data.csv --target size", "size"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_no_file(run, capsys, command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    try:
        status = main(command.split())
    except SystemExit as stop:
        status = stop.code
    out, err = capsys.readouterr()
    assert status in (1, 2) and not out
    assert err.splitlines()[-1].startswith("dgp") and cause in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_of_yes_and_no_deploys_on_the_files_own_words(run):
    table = pd.DataFrame({"x0": ["Yes", "No", "No"] * 20, "x1": range(60, 120), "y": list("abb") * 20})
    table.to_csv("words.csv", index=False)
    run("fit words.csv -o words.json", *QUICK)
    model, exported, database = dgp.load("words.json"), {}, sqlite3.connect(":memory:")
    exec(model.export("python"), exported)
    table.to_sql("data", database)
    assert model.predict(table).tolist() == table["y"].tolist()
    assert [exported["predict"](row) for row in table.to_dict("records")] == table["y"].tolist()
    for scored in (
        pd.read_sql(model.export("sql"), database),
        pd.read_csv(io.StringIO(run("predict words.json words.csv").out)),
    ):
        assert (scored["prediction"] == scored["y"]).all()


def test_a_constant_model_is_explained(run):
    pd.DataFrame({"x": list("ab") * 30, "y": list("ppqqpp") * 10}).to_csv("flat.csv", index=False)
    assert "constant model" in run("fit flat.csv -o flat.json", *QUICK).out
    assert "Prediction: p" in run("explain flat.json flat.csv").out


def test_a_failed_predict_leaves_the_old_output(run):
    Path("out.csv").write_text("old")
    Path("bad.csv").write_text("size,colour,noise\n1,red,1\nbig,red,1\n")
    assert "'big'" in run("predict model.json bad.csv -o out.csv", status=1).err
    assert Path("out.csv").read_text() == "old"


def test_help_imports_nothing_heavy():
    code = "import sys, dgp.cli; dgp.cli.make_parser().format_help();"
    code += "print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_ctrl_c_saves_the_best_model_so_far(run):
    command = [
        sys.executable,
        "-m",
        "dgp",
        "fit",
        "data.csv",
        "--generations",
        "1000000",
        "--checkpoint",
        "runs",
        "-o",
        "cut.json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(Path().glob("runs/*.npz")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 130 and "Traceback" not in err
    assert out == dgp.load("cut.json").rules() + "\n"


def test_every_raw_file_fits_as_it_is(run, shared_data):
    for path in sorted((shared_data / "raw").iterdir()):
        target = ["--target", "1"] if path.name in ("hepatitis.data", "wine.arff") else []
        run("fit -o raw.json --method paper --generations 3", str(path), *target)
        predicted = pd.read_csv(io.StringIO(run("predict raw.json", str(path)).out))
        assert (predicted["prediction"] == predicted.iloc[:, 0 if target else -2]).mean() == pytest.approx(
            dgp.load("raw.json").record.history["accuracy"][-1]
        )


def test_a_read_only_output_is_noticed_before_the_fit(run):
    Path("model.json").chmod(0o444)
    assert run("fit data.csv -o model.json", status=1).err == "dgp fit: model.json: It is read-only.\n"


def test_sigterm_leaves_no_draft(run, monkeypatch):
    before = set(Path().iterdir())
    monkeypatch.setattr("dgp.data.scorer.Scorer.totals", lambda *_: signal.raise_signal(signal.SIGTERM))
    run("predict model.json data.csv -o out.csv", status=143)
    assert set(Path().iterdir()) == before


def test_a_closed_pipe_on_windows_ends_quietly(run):
    code = (
        "import sys, dgp.cli; sys.stdout.flush = lambda: exec('del sys.stdout.flush; raise OSError(22, 0)');"
    )
    stopped = subprocess.run(
        [sys.executable, "-c", code + "sys.exit(dgp.cli.main(['show', 'model.json']))"], capture_output=True
    )
    assert (stopped.returncode, stopped.stderr) == (141, b"")
