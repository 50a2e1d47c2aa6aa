"""A sheet of a workbook."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl import load_workbook
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from dgp.data.files.grid import HEAD_ROWS, Grid, Row, gather
from dgp.data.files.options import either
from dgp.data.files.text import open_bytes


def read_workbook(path: Path, sheet_name: str | None) -> Grid:
    """The grid of the named sheet, or else of the one visible sheet that holds a table."""
    try:
        with open_bytes(path) as file:
            sheet = _choose(CalamineWorkbook.from_filelike(file), sheet_name)
    except CalamineError:
        raise ValueError("The file is not a workbook, or is damaged or locked with a password.") from None

    def rows(first: int) -> Iterator[Row]:
        for number, cells in islice(enumerate(sheet.iter_rows(), 1), first - 1, None):
            yield Row(number, list(map(_spell, cells)))

    head = list(islice(rows(1), HEAD_ROWS))
    return Grid(lambda first, width: gather(rows(first), width), head, formats=_formats(path, sheet))


def _formats(path: Path, sheet: CalamineSheet) -> dict[int, str]:
    """How the first rows' numbers are shown, which calamine does not tell."""
    not_xlsx, shown = (OSError, KeyError, BadZipFile), {}
    with open_bytes(path) as file, suppress(*not_xlsx), warnings.catch_warnings(action="ignore"):
        rows = load_workbook(file, read_only=True, data_only=True)[sheet.name].iter_rows(max_row=HEAD_ROWS)
        numbers = (cell for row in rows for cell in row if cell.data_type == "n" and cell.value)
        for column, style in {cell.column: cell.number_format for cell in numbers}.items():
            if re.search("%|yy", style := re.sub(r'".*?"|\\.|\[.*?\]', "", style), re.I):
                shown[column - 1 - (sheet.start or (0, 0))[1]] = "%" if "%" in style else "date"
    return shown


def _choose(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [name for name in book.sheet_names if name.casefold() == str(wanted).casefold()]
    if not names:
        raise ValueError(f"There is no sheet {wanted!r}; set the sheet option to {either(book.sheet_names)}.")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
    if len(tables) > 1:
        choices = either([sheet.name for sheet in tables])
        raise ValueError(f"The workbook has several tables; set the sheet option to {choices}.")
    sheet = max(tables or sheets, key=lambda sheet: sheet.height)
    if not sheet.height:
        raise ValueError("The file has no rows.")
    return sheet


def _spell(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
