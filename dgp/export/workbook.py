"""A workbook with the card, and a sheet whose formulas score a typed row from the card's own cells."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dgp.data.columns import Column, as_text
from dgp.data.extras import from_extra
from dgp.data.questions import Question
from dgp.data.reading import MISSING
from dgp.data.target import Classes
from dgp.data.wording import category_name, name, spoken_bound
from dgp.export.source import plain_labels
from dgp.scorecard.card import Scorecard
from dgp.scorecard.table import condition_of, to_frame

with from_extra("excel"):
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

CARD = "card"  # the sheet's name
_EPOCH, _DAY = 25_569, 86_400  # 1970 as a spreadsheet's day
_WIDEST, _LONGEST_CELL = 50, 32_767  # characters
_PARTS = {"weekday": "WEEKDAY({},2)", "month": "MONTH({})", "hour": "HOUR({})"}
_TYPED = PatternFill("solid", fgColor="FFF7D6")


class Formula(str):
    """All other text is written as text, whatever it starts with."""


def to_workbook(card: Scorecard, n_rows: int, headline: str) -> bytes:
    book = Workbook()
    book.active.title = "score"
    sheets = _Sheets(card, book.active, book.create_sheet(CARD), book.create_sheet("keys"))
    sheets.write_card(n_rows)
    sheets.write_score(headline)
    sheets.keys.sheet_state = "hidden"
    for sheet, first in ((sheets.score, 5), (sheets.table, 1)):
        for cells in sheet.iter_cols(min_row=first):
            widths = [len(cell.value) for cell in cells if cell.data_type == "s" and cell.value]
            width = max([12 if sheet is sheets.score else 7, *widths]) + 3
            sheet.column_dimensions[cells[0].column_letter].width = min(width, _WIDEST)
    sheets.score.column_dimensions["B"].width = max(sheets.table.column_dimensions["D"].width, 15)  # bands
    sheets.score.column_dimensions["C"].hidden = True  # the formulas' working
    book.save(content := io.BytesIO())
    return content.getvalue()


def _add(sheet: Any, values: Iterable[Any], is_bold: bool = False) -> int:
    """Append a row, and return its number."""
    sheet.append([None])
    row = sheet._current_row
    for place, value in enumerate(values, 1):
        cell = sheet.cell(row, place)
        if isinstance(value, Formula):
            cell.value = f"={value}"
        elif isinstance(value, str) and value:
            if len(value) > _LONGEST_CELL:
                raise ValueError(
                    "A band lists more categories than a workbook's cell can hold; use a CSV file."
                )
            cell.value, cell.data_type = ILLEGAL_CHARACTERS_RE.sub("?", value), "s"
        elif value == value and value != "":
            cell.value = value
        cell.font = Font("Calibri", 11, bold=is_bold)
    return row


def _edge(column: Column, cut: float) -> tuple[float, str]:
    """The value at which the band above a cut starts, and how another compares if it lies in that band."""
    edge, is_within = ((cut // 1 + 1) / _DAY + _EPOCH, True) if column.kind == "date" else spoken_bound(cut)
    return edge, ">=" if is_within else ">"


class _Sheets:
    def __init__(self, card: Scorecard, score: Any, table: Any, keys: Any) -> None:
        self.card, self.score, self.table, self.keys = card, score, table, keys
        self.values: dict[Column, str] = {}  # for each column, the cell with its value as it is read
        self.key_rows: dict[Column, list[int]] = {}  # the category that each key means

    def write_card(self, n_rows: int) -> None:
        card, frame = self.card, to_frame(self.card, n_rows)
        edges: list[Any] = [None] * (len(frame) - sum(test.n_bands for test in card.tests))
        self.has_start, self.firsts = bool(edges), []
        for test in card.tests:
            self.firsts.append(len(edges) + 2)
            starts = [_edge(card.column_of(test), cut)[0] for cut in test.question.cuts]
            edges += [None, *starts, *[None] * (test.n_bands - len(starts) - 1)]
        frame["edge"] = edges
        self.letters = {title: get_column_letter(at) for at, title in enumerate(frame, 1)}
        _add(self.table, frame, is_bold=True)
        dates = {column.name for column in card.columns if column.kind == "date"}
        styles = {title: "0.0%" for title in frame if title.startswith(("share", "rate of"))} | {"band": "@"}
        for values in frame.astype(object).itertuples(index=False):
            styles["edge"] = "yyyy-mm-dd" if values[1] in dates else "General"
            for title, cell in zip(frame, self.table[_add(self.table, values)], strict=True):
                cell.number_format = styles.get(title, "General")
        self.table.freeze_panes = "A2"

    def _cell(self, title: str, row: int, n_rows: int = 1) -> str:
        letter = self.letters[title]
        return f"{CARD}!${letter}${row}" + f":${letter}${row + n_rows - 1}" * (n_rows > 1)

    def write_score(self, headline: str) -> None:
        card, sheet, titles = self.card, self.score, self.card.target.point_titles
        _add(sheet, [headline], is_bold=True)
        _add(sheet, ["Type a row into the shaded cells. An empty one is a missing value."])
        _add(sheet, ["Changed points count at once. After changing bands, run dgp edit and export again."])
        _add(sheet, [])
        _add(sheet, ["column", "value", "read as"], is_bold=True)
        for column in dict.fromkeys([*card.sources, *card.columns]):
            row = sheet._current_row + 1
            _add(sheet, [name(column.name), None, Formula(self._read(column, f"B{row}"))])
            if not column.derivation:
                sheet.cell(row, 2).fill = _TYPED
                sheet.cell(row, 2).number_format = "yyyy-mm-dd" if column.kind == "date" else "General"
            self.values[column] = f"$C${row}"
        _add(sheet, [])
        _add(sheet, ["test", "band", "its place", *titles], is_bold=True)
        starts = [
            Formula(self._cell(title, 2)) if self.has_start else card.target.neutral for title in titles
        ]
        first = _add(sheet, ["start", None, None, *starts])
        for place, test in enumerate(card.tests):
            band, only_if = f"$C${first + 1 + place}", condition_of(card, test)
            idles = {"band": '"not asked"'} | dict.fromkeys(titles, card.target.neutral)
            ranges = {
                self._cell(title, self.firsts[place], test.n_bands): idle for title, idle in idles.items()
            }
            said, *points = (
                Formula(f"IF({band}=0,{idle},INDEX({at},{band}))") for at, idle in ranges.items()
            )
            title = f"{place + 1}. {name(card.column_of(test).name)}" + f", only if {only_if}" * bool(only_if)
            _add(sheet, [title, said, Formula(self._band(place, first + 1)), *points])
        letters, last = [get_column_letter(4 + at) for at in range(len(titles))], sheet._current_row
        combine = "PRODUCT" if card.target.combine is np.multiply else "SUM"
        totals = (Formula(f"{combine}({letter}{first}:{letter}{last})") for letter in letters)
        row = _add(sheet, ["total", None, None, *totals], is_bold=True)
        _add(sheet, [])
        self._write_prediction([f"${letter}${row}" for letter in letters])

    def _read(self, column: Column, cell: str) -> str:
        """A number; "missing"; or the row of a category's key, which is 0 for an unknown one."""
        if column.derivation:
            date = self.values[column.inputs[0]]
            return f'IF({date}="missing","missing",{_PARTS[column.derivation].format(date)})'
        if column.kind != "category":
            gaps = [f'TRIM({cell})=""', *(f"{cell}={number!r}" for number in column.reading.missing_numbers)]
            words = "".join(
                f'IF(LOWER({cell})="{word}",{at},' for at, word in enumerate(("no", "yes")) if column.words
            )
            other = f"{words}NA()" + "))" * bool(words)
            return f'IF(OR({",".join(gaps)}),"missing",IF(ISNUMBER({cell}),{cell},{other}))'
        *strict, loose = column.keys
        shown = [category_name(column, one) if column.words else as_text(one) for one in column.categories]
        start = self.keys._current_row + 1
        pairs = [*((key, at) for table in strict for key, at in table.items()), *loose.items()]
        self.key_rows[column] = [start, *(at for _, at in pairs)]
        for at, (key, _) in enumerate(pairs):
            _add(self.keys, [key, shown[at] if at < len(shown) else None])
        listed = f"keys!$B${start}:$B${start + max(len(shown), 1) - 1}"
        choices = DataValidation("list", listed, showErrorMessage=False)
        self.score.add_data_validation(choices)
        choices.add(cell)
        n_strict, found = len(pairs) - len(loose), "0"
        forms = (f"LOWER(TRIM({cell}))", n_strict, len(pairs)), (f"TRIM({cell})", 0, n_strict)
        for text, low, high in forms:
            keys = f"keys!$A${start + low}:$A${start + high - 1}"
            match = f"SUMPRODUCT(MAX(EXACT(TRIM({keys}),{text})*ROW({keys})))"
            found = found if high == low else match if found == "0" else f"IF({match}>0,{match},{found})"
        return found

    def _branch(self, question: Question, first_row: int | None = None) -> str:
        """From 1. A test's edges are in the card from its `first_row`."""
        value = self.values[column := self.card.columns[question.column]]
        if column.derivation and question.groups:
            branches = ",".join(str(1 + question.branch(at)) for at in range(len(column.categories)))
            return f'IF({value}="missing",{question.missing + 1},CHOOSE({value},{branches}))'
        if column.kind == "category":
            (start, *places), at = self.key_rows[column], self.keys.max_column + 1
            for row, place in enumerate(places, start):
                self.keys.cell(row, at, 1 + question.branch(np.nan if place == MISSING else place))
            keys = f"keys!${get_column_letter(at)}$1:${get_column_letter(at)}${start + len(places)}"
            return f"IF({value}=0,{question.otherwise + 1},INDEX({keys},{value}))"
        edges = [_edge(column, cut) for cut in question.cuts]
        steps = [
            f"+({value}{sign}{self._cell('edge', first_row + at) if first_row else repr(edge)})"
            for at, (edge, sign) in enumerate(edges, 1)
        ]
        return f'IF({value}="missing",{question.missing + 1},1{"".join(steps)})'

    def _band(self, place: int, first: int) -> str:
        """From 1, and 0 where the test does not count. The first test's is in the row `first`."""
        test, parent = self.card.tests[place], self.card.parent(place)
        asked: Sequence[tuple[str, Sequence[int]]]
        if parent:
            asked = [(f"$C${first + parent[0]}", parent[1])]
        else:
            asked = [(self._branch(condition.question), condition.branches) for condition in test.conditions]
        holds = ",".join(f"OR({','.join(f'{branch}={at + 1}' for at in among)})" for branch, among in asked)
        band = self._branch(test.question, self.firsts[place])
        return f"IF(AND({holds}),{band},0)" if asked else band

    def _write_prediction(self, totals: list[str]) -> None:
        target, sheet = self.card.target, self.score
        if not isinstance(target, Classes):
            amount = f"MAX({totals[0]},0)" if getattr(target, "has_floor", False) else totals[0]
            _add(sheet, ["prediction", Formula(amount)], is_bold=True)
            return
        first, size = sheet._current_row + 3, len(target.labels)
        labels, logits, merits = (f"${letter}${first}:${letter}${first + size - 1}" for letter in "ACD")
        _add(sheet, ["prediction", Formula(f"INDEX({labels},MATCH(MAX({merits}),{merits},0))")], is_bold=True)
        _add(sheet, ["class", "probability", "log odds", "points to decide"], is_bold=True)
        for row, at in enumerate(target.order, first):
            points = f"{target.ranks[at]}*{totals[0]}" if target.ranks else totals[at]
            share = f"EXP(C{row}-MAX({logits}))/SUMPRODUCT(EXP({logits}-MAX({logits})))"
            # The fraction breaks ties.
            bonus = target.bonus[at] - target.preference.index(at) / 10 ** len(str(size))
            log_odds = f"{target.scale!r}*{points}+{target.offsets.item(at)!r}"
            _add(sheet, [plain_labels(target)[at], *map(Formula, (share, log_odds, f"{points}+{bonus!r}"))])
            sheet.cell(row, 2).number_format, sheet.cell(row, 3).number_format = "0.0%", "0.00"
        _add(sheet, [self.card.rule()])
