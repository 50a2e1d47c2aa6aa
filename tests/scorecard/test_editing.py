"""Editing a card as a table, also after a trip through a spreadsheet."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import dgp
from dgp.cli import main
from dgp.scorecard.bands import labels, marked, probes
from dgp.scorecard.parsing import Entry, parse_bands
from tests.awkward import as_table, awkward_model, edge_rows
from tests.strategies import seeds


def loans(seed=0, n_rows=6000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, n_rows),
            "job": rng.choice(["none", "casual", "fixed", "a, b"], n_rows),
            "debt": rng.integers(-5, 5, n_rows) * 1.0,
            "region": rng.choice(["north", "south"], n_rows),
        }
    )
    odds = (
        1.0 * (frame["age"] < 30)
        + (frame["age"] < 50)
        + frame["job"].map({"none": 2, "casual": 1}).fillna(0)
        + 1.5 * (frame["debt"] >= -2)
    )
    return frame, pd.Series(np.where(rng.logistic(size=n_rows) < odds - 4, "bad", "good"), name="risk")


@pytest.fixture(scope="module")
def model():
    settings = {
        "cuts": {"age": [30, 40, 50, 60]},
        "monotonic_cst": {"debt": -1},
        "require": "job",
        "scaling": (600, 50, 20),
    }
    fitted = dgp.CompactGraphClassifier(
        3, max_depth=1, teacher=None, prices=dgp.Prices(number=3), random_state=0, **settings
    )
    return fitted.fit(*loans()).model_


def at(card, band):
    (row,) = card.index[card["band"] == band]
    return row


def changed(card, band, /, **cells):
    card = card.astype(object)
    card.loc[at(card, band), list(cells)] = list(cells.values())
    return card


@given(seeds, st.booleans())
@example(6347, False)  # a condition holds for a band that names no category
def test_an_untouched_table_gives_the_same_model(seed, is_numeric):
    model = awkward_model(seed | 1, is_numeric)
    again, rows = model.edit(model.to_frame()), as_table(edge_rows(model.scorer, 40))
    assert again.totals(rows).tolist() == model.totals(rows).tolist() and again.edits == ()


@given(seeds)
def test_printed_bands_parse_to_the_same_branches(seed):
    card = awkward_model(seed | 1).scorer
    for question in card.questions:
        column = card.columns[question.column]
        entries = [
            Entry(0, text, band == marked(column, question))
            for band, text in enumerate(labels(column, question))
        ]
        parsed, order = parse_bands(question.column, column, entries, question.cuts)
        values = probes(column, [question, parsed])
        assert np.take(order, parsed.branches(values)).tolist() == question.branches(values).tolist()


def test_points_bands_and_the_mark_change_and_all_else_stays(model, tmp_path):
    card = changed(model.to_frame(), "none", points=-7, reason="No steady job")
    card = changed(
        changed(card, "below 30", band="below 40", marked=True),
        "30 to below 50",
        band="40 to below 50",
        marked=False,
    )
    card.loc[at(card, "50 or more"), "marked"] = False
    edited, points = model.edit(card), model.to_frame().set_index("band")["points"]
    rows = pd.DataFrame({"age": [35, 45, None, 70], "job": ["fixed", "none", "fixed", "fixed"], "debt": 0})
    usual = model.totals(rows.assign(age=[25, 45, 25, 70]))
    assert (edited.totals(rows) - usual).tolist() == [0, -7 - points["none"], 0, 0]
    assert edited.scorer.target == model.scorer.target and edited.validation is None
    assert "No steady job" in edited.reasons(rows).loc[1].tolist()
    edited.save(tmp_path / "model.json")
    assert len(dgp.load(tmp_path / "model.json").edits) == 3 and "none (-7)" in edited.report()


def test_merged_bands_keep_their_rows_and_regrouped_ones_need_rows(model):
    card = model.to_frame()
    merged = model.edit(changed(card, "casual", band="casual, none").drop(index=at(card, "none")))
    assert (
        merged.to_frame().set_index("band").loc["casual, none", "rows"]
        == loans()[0]["job"].isin(["casual", "none"]).sum()
    )
    card = changed(changed(card, "casual", band="casual, 'a, b'"), "'a, b', fixed", band="FIXED")
    assert model.edit(card).to_frame().query("column == 'job'")["rows"].isna().all()
    assert model.edit(card, *loans()).to_frame().query("column == 'job'")["rows"].sum() == 6000


def test_blank_points_are_fitted_and_the_others_held(model):
    card, (frame, labels) = model.to_frame(), loans(1, 30_000)
    edited = model.edit(changed(card, "casual", points=np.nan), frame, labels).to_frame()
    assert edited["points"].tolist() == pytest.approx(card["points"].tolist(), abs=5)
    assert edited["points"].drop(at(card, "casual")).equals(card["points"].drop(at(card, "casual")))

    labels = labels.mask(
        (frame["region"] == "south") & (frame["job"] == "none") & (frame.index % 2 == 0), "bad"
    )
    added = pd.DataFrame(
        {
            "test": 9,
            "column": "region",
            "condition": "job is none",
            "band": ["north", "south"],
            "marked": [True, False],
        }
    )
    edited = model.edit(pd.concat([card, added], ignore_index=True), frame, labels)
    *held, north, south = edited.to_frame()["points"]
    assert held == card["points"].tolist() and abs(north) <= 5 and south < -30
    assert edited.edits[0].startswith("Added a test of region if job is none")
    with pytest.raises(ValueError, match="blank"):
        model.edit(changed(card, "casual", points=np.nan))


def test_a_test_is_dropped_and_a_blank_start_recalibrates(model):
    (frame, labels), card = loans(), model.to_frame().query("column != 'debt'")
    assert model.edit(card).predict_proba(frame)[:, 0].mean() > 1.2 * (labels == "bad").mean()
    edited = model.edit(changed(card, "start", points=np.nan), frame, labels)
    assert edited.predict_proba(frame)[:, 0].mean() == pytest.approx((labels == "bad").mean(), abs=0.005)
    assert edited.edits[0] == "Dropped the test of debt." and edited.predict(
        frame.drop(columns="debt")
    ).shape == (6000,)


@pytest.mark.parametrize(
    ("band", "cells", "cause"),
    [
        ("50 or more", {"band": "40 or more"}, "overlaps"),
        ("50 or more", {"band": "60 or more"}, "no band holds the values 50 to below 60"),
        ("50 or more", {"band": "old"}, "no band of 'age'"),
        ("50 or more", {"points": 1.5}, "whole"),
        ("50 or more", {"points": "many"}, "must be numbers"),
        ("none", {"band": "pilot"}, "no category 'pilot'"),
        ("-2 or more", {"points": 999}, "monotonic constraint on 'debt'"),
        ("below -2", {"condition": "age is young"}, "names no bands"),
        ("start", {"test": 7, "column": "height", "band": "below 2"}, "without a column 'height'"),
    ],
)
def test_a_fault_names_its_row(model, band, cells, cause):
    card = model.to_frame()
    with pytest.raises(ValueError, match=f"Row {at(card, band)}: .*{cause}"):
        model.edit(changed(card, band, **cells))


def test_the_other_constraints_and_marks_are_checked(model):
    card = model.to_frame()
    for table, cause in [
        (card.query("column != 'job'"), "'job' is required"),
        (
            changed(changed(card, "below 30", band="below 33"), "30 to below 50", band="33 to below 50"),
            "given cuts",
        ),
        (card.assign(marked=False), "exactly one band must be marked"),
        (changed(card, "none", band="none, casual"), "casual is also in row"),
        (card.drop(columns="points"), "lacks the column 'points'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.edit(table)


def test_a_numbers_amounts_may_be_finer_than_its_unit():
    frame = loans()[0]
    model = (
        dgp.CompactGraphRegressor(loss="squared_error", random_state=0)
        .fit(frame, 500 + 1000.0 * (frame["age"] >= 50))
        .model_
    )
    card = model.to_frame()
    assert (
        model.edit(card.assign(points=card["points"] - 0.25 * (card["band"] == "50 or more")))
        .predict(frame)
        .max()
        == 1499.75
    )


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_the_command_takes_the_card_back_from_a_spreadsheet(model, ending, tmp_path, monkeypatch, capsys):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    assert main(["show" if ending == "csv" else "export", "model.json", "-o", f"card.{ending}"]) == 0
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", ending, "--outdir", "saved", f"card.{ending}"],
        check=True,
        capture_output=True,
    )
    assert (
        main(["edit", "model.json", f"saved/card.{ending}", "-o", "same.json"]) == 0
        and dgp.load("same.json") == model
    )

    def edit(band, points, *more):
        row = at(card := model.to_frame(), band) + 2
        if ending == "csv":
            changed(pd.read_csv("saved/card.csv"), band, points=points).to_csv(
                "new.csv", sep=";", index=False
            )
        else:
            (book := openpyxl.load_workbook("saved/card.xlsx", data_only=True))["card"].cell(
                row, list(card).index("points") + 1
            ).value = points
            book.save("new.xlsx")
        return main(["edit", "model.json", f"new.{ending}", *more, "-o", "new.json"]), row

    assert edit("none", -7)[0] == 0 and dgp.load("new.json") == model.edit(
        changed(model.to_frame(), "none", points=-7)
    )
    status, row = edit("50 or more", 0.5)
    assert status == 1 and f"Row {row}: " in capsys.readouterr().err
    pd.concat(loans(), axis=1).to_csv("loans.csv", index=False)
    assert edit("casual", None, "loans.csv")[0] == 0
