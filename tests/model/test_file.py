import copy
import datetime
import json
import math
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgp
from dgp.model import file, migration
from tests.awkward import as_table, awkward_model, edge_rows
from tests.strategies import mixed_table, seeds

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "model_v1.json"
VERSION_2, VERSION_3 = VERSION_1.with_name("model_v2.json"), VERSION_1.with_name("model_v3.json")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("file") / "model.json"


@given(seeds, st.booleans())
def test_a_model_comes_back_whole(path, seed, is_numeric):
    model = awkward_model(seed, is_numeric)
    model.save(path)
    for again in (dgp.load(path), pickle.loads(pickle.dumps(model))):
        assert repr((again.scorer, again.record)) == repr(
            (model.scorer, model.record)
        )  # unlike ==, 1 is not True


def test_a_fitted_model_and_its_estimator_come_back(path):
    frame, labels = mixed_table(0)
    fitted = dgp.DecisionGraphClassifier(generations=3, population_size=20, random_state=0).fit(frame, labels)
    fitted.model_.save(path)
    assert (dgp.load(path), dgp.load(path).record) == (fitted.model_, fitted.model_.record)
    assert (pickle.loads(pickle.dumps(fitted)).predict(frame) == dgp.load(path).predict(frame)).all()


def test_version_1_still_loads_in_a_light_process():
    program = f"""
import sys, dgp
rows = [dict(age=60, job="cook", joined="2019-12-31"), dict(age=None, job="pilot", joined="2020-01-01")]
print(*dgp.load({str(VERSION_1)!r}).predict(rows), *{{"matplotlib", "sklearn", "deap"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "leaves stays\n"


def test_version_1_keeps_its_printout():
    assert dgp.load(VERSION_1).rules() == VERSION_1.with_suffix(".txt").read_text().rstrip("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reformatting_does_no_harm(path, encoding):
    text = json.dumps(json.loads(VERSION_1.read_bytes()), indent="\t", sort_keys=True)
    path.write_text(text, encoding, newline="\r\n")
    assert dgp.load(path) == dgp.load(VERSION_1)


def test_a_formatter_may_write_whole_floats_as_integers(path):
    fields = json.loads(
        VERSION_3.read_bytes(),
        parse_float=lambda text: int(float(text)) if text.endswith(".0") else float(text),
    )
    path.write_text(json.dumps(fields))
    assert dgp.load(path).rules() == dgp.load(VERSION_3).rules()
    path.write_text(json.dumps(fields | {"start": [7]}))
    with pytest.raises(ValueError, match="changed after it was saved"):
        dgp.load(path)


def test_a_file_cut_off_anywhere_is_refused(path):
    content = VERSION_1.read_bytes().rstrip()
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut off"):
            dgp.load(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[" * 100_000, "not JSON"),
        (pickle.dumps({}), "not JSON"),
        (b"[1]", "not a dgp model"),
        (b'{"format": "dgp-model", "version": 4, "news": 1}', "needs a newer dgp"),
        (VERSION_1.read_bytes().replace(b"54.5", b"45.5"), "changed after it was saved"),
    ],
    ids=["deep", "pickle", "other", "newer", "edited"],
)
def test_other_files_are_refused(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"model.json cannot be loaded: .*{cause}"):
        dgp.load(path)


def test_an_oversized_file_is_refused(path):
    path.write_bytes(b"")
    os.truncate(path, 2**30)
    with pytest.raises(ValueError, match="limit of 64 MiB"):
        dgp.load(path)


def edits(document):
    """Copies of a document, each with one part replaced, dropped or doubled."""
    keys = document if isinstance(document, dict) else range(len(document))
    for key in keys:
        part = document[key]
        others = [None, -1, 0, 5, 2**40, 10**400, 1e300, math.nan, "age", [], [0], {}]
        for other in [*others, *(edits(part) if isinstance(part, list | dict) else [])]:
            edited = copy.copy(document)
            edited[key] = other
            yield edited
        edited = copy.copy(document)
        del edited[key]
        yield edited
    yield document + document if isinstance(document, list) else {**document, "more": 1}


@pytest.mark.slow
@pytest.mark.parametrize("source", [VERSION_1, VERSION_2, VERSION_3], ids=["nodes", "lines", "bands"])
def test_even_with_a_matching_checksum_a_file_is_refused_or_works(path, monkeypatch, source):
    monkeypatch.setattr(migration, "_checksum", lambda parsed: parsed.checksum)
    monkeypatch.setattr(file, "_checksum", lambda fields: fields.get("checksum"))
    outcomes = set()
    for edited in edits(json.loads(source.read_bytes())):
        path.write_text(json.dumps(edited))
        try:
            model = dgp.load(path)
        except ValueError as error:
            outcomes.add("refused")
            assert "cannot be loaded" in str(error)
            continue
        outcomes.add("works")
        rows = edge_rows(model.scorer, 6)
        assert model.predict(as_table(rows))[0] == model.explain(rows[0]).prediction
        assert all([model.rules(), model.export("sql"), model.export("dot")])
    assert outcomes == {"refused", "works"}


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = dgp.load(VERSION_1), tmp_path / "model.json"
    path.write_text("old")
    dated = dgp.Model(
        replace(
            model.scorer, target=replace(model.scorer.target, labels=(datetime.time.min, datetime.time.max))
        ),
        model.record,
    )
    with pytest.raises(ValueError, match="cannot be saved: its labels"):
        dated.save(path)

    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model.json"], "old")


@pytest.mark.parametrize(
    "labels",
    [
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
        pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True),
        pd.Index([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        pd.period_range("2020Q1", periods=2, freq="Q"),
        pd.cut([1, 7], [0, 2.5, np.inf]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_dates_and_intervals_are_saved_as_labels(path, labels):
    rows = np.arange(40.0)[:, None]
    model = (
        dgp.CompactGraphClassifier(teacher=None, scaling=(0, 1, 5))
        .fit(rows, pd.Series(labels.repeat(20)))
        .model_
    )
    model.save(path)
    assert dgp.load(path) == model and dgp.load(path).rules() == model.rules()
    assert (dgp.load(path).predict(rows) == model.predict(rows)).all()


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        dgp.load(VERSION_1).save(path)
    assert path.read_text() == "old"


def test_a_history_without_a_figure_is_still_json(path):
    model = dgp.load(VERSION_1)
    dgp.Model(model.scorer, replace(model.record, history={"fitness": (None, 1.0)})).save(path)
    assert json.loads(path.read_bytes())["record"]["history"] == {"fitness": [None, 1.0]}
    assert dgp.load(path).record.history["fitness"][0] is None
