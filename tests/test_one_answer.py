"""One row gets one answer, or is refused, whichever way it comes in."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dgp
from dgp.cli import main
from tests.databases import ERRORS, outputs

REFUSED = None
GAP = "a gap"
# For each column: how training wrote it, and for other spellings the cell that they must be read as.
WRITTEN = {
    "city": ["Lyon", "Lyon", "LYON", "Lyon.", "Köln", "Oslo"],
    "branch": ["007", "012", "2", "more"],
    "weight": ["20 kg", "60 kg", "120 kg", "199 kg", "-999"],
    "price": ["5,00", "900,00", "9.000,00", "20.000,00"],
    "member": ["Yes", "no"],
}
MEANT = {
    "city": {
        "LYON": "Lyon",
        "lyon ": "Lyon",
        "Lyon.": "Lyon",
        "KÖLN": "Köln",
        " oslo": "Oslo",
        "N/A": GAP,
        "-999": GAP,
        "Bern": "new",
    },
    "branch": {"7": "007", "007": "007", "12.0": "012", "2.0": "2", "MORE": "more", "?": GAP, "3": "new"},
    "weight": {
        "150 kg": 150,
        "150": 150,
        "-999": GAP,
        "-999.0": GAP,
        "": GAP,
        "NA": GAP,
        "500 g": REFUSED,
        "150 lb": REFUSED,
        "inf": REFUSED,
        "90%": REFUSED,
    },
    "price": {
        "9.000": 9000,
        "9.000,00": 9000,
        "9": 9,
        "9,5": 9.5,
        "9.5": 9.5,
        "9000": 9000,
        "-inf": REFUSED,
        "2+": REFUSED,
    },
    "member": {"YES": True, "true": True, "1": True, "n": False, "0.0": False, "": GAP},
}
MAY_BE_REFUSED = {"150 kg", "9.000", "9.000,00", "9,5"}  # by an export


def command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        return out.getvalue() if main(list(map(str, words))) == 0 else REFUSED


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("interfaces"), np.random.default_rng(0)
    codes = {name: rng.integers(len(cells), size=3000) for name, cells in WRITTEN.items()}
    odds = (
        np.take([0, 0, 0, 0, 1.5, -1.5], codes["city"])
        + codes["branch"]
        - codes["weight"]
        + codes["price"]
        + codes["member"]
    )
    table = pd.DataFrame({name: np.take(WRITTEN[name], own) for name, own in codes.items()})
    table["class"] = np.where(rng.logistic(size=3000) < odds - 1.5, "high", "low")
    path = write(folder / "training.csv", table.to_dict("records"))
    assert command(
        "fit", path, "--missing=-999", "--generations", 0, "--time-limit", 999, "-o", folder / "model.json"
    )
    assert set(dgp.load(folder / "model.json").importances) == set(WRITTEN)
    return folder / "model.json"


def rows_and_chances(model):
    """Rows that differ from a usual one in one spelling, each with the chance that it must get."""
    usual = {"city": "Oslo", "branch": "2", "weight": "60", "price": "900", "member": "no"}
    for name, meanings in MEANT.items():
        for typed, meant in meanings.items():
            clean = usual | {name: None if meant == GAP else meant}
            yield usual | {name: typed}, REFUSED if meant is REFUSED else model.predict_proba(clean)[0, 0]


def check(answer, row, expected, may_refuse=MAY_BE_REFUSED):
    if answer is not REFUSED or not may_refuse & set(row.values()):
        assert answer == (expected and pytest.approx(expected, abs=1e-6)), row


def attempt(function):
    try:
        return function()
    except ValueError:
        return REFUSED


def test_the_command_and_python(saved, tmp_path):
    model, exported = dgp.load(saved), {}
    exec(model.export("python"), exported)
    for row, expected in rows_and_chances(model):
        printed = command("predict", saved, write(tmp_path / "row.csv", [row]), "--probabilities")
        check(printed and pd.read_csv(io.StringIO(printed))["probability_high"][0], row, expected, set())
        for rows in (row, pd.DataFrame([row] * 9)):
            check(attempt(lambda rows=rows: model.predict_proba(rows)[0, 0]), row, expected, set())
        check(
            attempt(lambda row=row: exported["predict_proba"](row)["high"]),
            row,
            expected,
            MAY_BE_REFUSED - {"150 kg"},
        )


def test_javascript(saved, node):
    rows, chances = zip(*rows_and_chances(model := dgp.load(saved)), strict=True)
    for row, expected, answer in zip(rows, chances, node([(model, rows)])[0], strict=True):
        check(
            REFUSED if isinstance(answer, str) else answer[1][0], row, expected, MAY_BE_REFUSED - {"150 kg"}
        )


def test_sql(saved, any_database):
    """Where the query takes no text for a number, the database's own cast reads the cell."""
    typed = (
        ["weight"] * (not any_database.dialect) + ["price"]
        if any_database.name in ("duckdb", "postgres")
        else []
    )
    for row, expected in rows_and_chances(model := dgp.load(saved)):
        if row["price"] == "9.000" and any_database.name != "sqlite":  # these have read it as 9 themselves
            continue
        kinds = [(name, "FLOAT8" if name in typed else "TEXT") for name in row]
        try:
            any_database.fill(kinds, [row.values()])
        except ERRORS:
            continue
        check(
            outputs(*any_database.score(model))[0][1],
            row,
            expected,
        )


@given(st.data())
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_mix_of_spellings_gets_one_answer_or_none(saved, database, tmp_path, data):
    def spelled(name):
        cases = st.sampled_from([str, str.upper, str.lower, " {} ".format])
        return st.builds(
            lambda text, case: case(text), st.sampled_from([*MEANT[name], *WRITTEN[name]]), cases
        )

    model, exported = dgp.load(saved), {}
    row = {name: data.draw(spelled(name)) for name in MEANT}
    row |= (
        {}
        if database.name == "sqlite"
        else {"weight": data.draw(st.sampled_from(["-999", "150", "inf"])), "price": "9"}
    )
    exec(model.export("python"), exported)
    printed = command("predict", saved, write(tmp_path / "row.csv", [row]))
    database.fill(
        [
            (name, "FLOAT8" if name in ("weight", "price") and database.name != "sqlite" else "TEXT")
            for name in row
        ],
        [row.values()],
    )
    totals = {
        attempt(lambda: model.totals(row)[0]),
        printed and pd.read_csv(io.StringIO(printed))["total"][0],
        attempt(lambda: exported["scores"](row)[1]),
        database.score(model)[1][0][-1],
    }
    assert totals <= {attempt(lambda: model.totals(row)[0]), REFUSED}
