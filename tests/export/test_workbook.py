"""The workbook's formulas, as LibreOffice works them out."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pytest

from dgp.data.columns import Column
from tests.awkward import TEXTS, as_model, calendar_model, edge_rows
from tests.strategies import random_card

COLUMNS = (
    Column("=1+1", "number"),
    Column("when", "date"),
    Column("kind", "category", ("=cmd()", "AA", "Aa", "007", "*", *TEXTS[:3])),
    Column("is_new", "category", (False, True), words=("no", "yes")),
    Column("flag", "number", words=()),
)
CUTS = (-1.5, 0.0, 54.0, float(np.nextafter(1234.5, 0)))


def typed(column, cell):
    """A spreadsheet keeps 15 digits, and no microseconds."""
    if cell is None or column.kind == "category":
        return cell
    return cell.replace(microsecond=0) if column.kind == "date" else float(f"{cell:.12f}")


@pytest.mark.slow
def test_typed_rows_get_predicts_answers(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    cases = {}
    for seed in range(18):
        model = as_model(random_card(seed, COLUMNS, CUTS, [(), ("=no", "yes"), ("x", "y", "z")][seed % 3]))
        model = model.decide(costs={model.classes[0]: 3}) if seed % 3 and seed % 2 else model
        model.to_excel(tmp_path / "blank.xlsx")
        for at, row in enumerate(edge_rows(model.scorer, 3)):
            book = openpyxl.load_workbook(tmp_path / "blank.xlsx")
            assert not any(cell.data_type == "f" for cells in book["card"].rows for cell in cells)
            for place, column in enumerate(COLUMNS):
                cell = book["score"].cell(6 + place, 2)
                cell.value = row[column.name] = typed(column, row[column.name])
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
            card = model.to_frame()
            if at == 0 and "points" in card:  # the formulas must follow the card's cells
                card["points"] = card["points"].mask(card["test"] > 0, 2 * card["points"])
                for number, points in enumerate(card["points"], 2):
                    book["card"].cell(number, list(card).index("points") + 1).value = points
            book.save(tmp_path / (file := f"{seed}-{at}.xlsx"))
            cases[file] = model.edit(card), row
    calendar, rows, _ = calendar_model()
    calendar.to_excel(tmp_path / "blank.xlsx")
    for at, row in enumerate(rows[:8]):
        (book := openpyxl.load_workbook(tmp_path / "blank.xlsx"))["score"].cell(6, 2).value = row["day"]
        book.save(tmp_path / f"day-{at}.xlsx")
        cases[f"day-{at}.xlsx"] = calendar, row
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", "xlsx", "--outdir", "out", *cases],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    for file, (model, row) in cases.items():
        found = {
            cells[0]: cells[1:]
            for cells in openpyxl.load_workbook(tmp_path / "out" / file, data_only=True)["score"].values
        }
        assert model.columns[0].name in found
        totals = model.totals(row).ravel().tolist()
        assert list(found["total"][2 : 2 + len(totals)]) == pytest.approx(totals), file
        assert found["prediction"][0] == pytest.approx(model.predict(row).tolist()[0]), file
        for at, label in enumerate(getattr(model.scorer.target, "labels", ())):
            assert found[label][0] == pytest.approx(model.predict_proba(row)[0, at])
