"""A scorecard from its edited table of bands."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from dgp.data.columns import Column, as_text
from dgp.data.target import Number, Tariff
from dgp.data.words import truth
from dgp.scorecard.bands import ANY_OTHER, MISSING, labels, marked, probes
from dgp.scorecard.card import MAX_POINTS, MAX_START, MAX_TESTS, Condition, Scorecard, Tally, Test
from dgp.scorecard.parsing import Entry, is_interval, listed, parse_bands
from dgp.scorecard.refitting import Blanks
from dgp.scorecard.table import START, condition_of

_TEXTS = ("test", "column", "condition", "band", "marked", "reason_code", "reason")
_FEW_BANDS = 9  # of more, only neighbours may be named in a condition
_FINEST = 1e-12  # of a number's unit


class Edit:
    """Reads a table against the card that it came from. The user's rows offer the `new_columns`."""

    def __init__(self, card: Scorecard, table: pd.DataFrame, new_columns: Mapping[str, Column]) -> None:
        self.former, self.new_columns, titles = card, new_columns, card.target.point_titles
        if lacking := [title for title in ("test", "column", "band", *titles) if title not in table]:
            raise ValueError(f"The card lacks the column {lacking[0]!r}.")
        texts = table.reindex(columns=_TEXTS).astype(object).map(_text).reset_index(drop=True)
        texts["row"] = table.index
        texts["points"] = list(map(self._numbers, table.index, table[titles].to_numpy(object), strict=True))
        is_start = (texts["column"] == "") & (texts["band"].str.lower() == START)
        starts = texts["points"][is_start].tolist()
        texts = texts[~is_start & (texts["band"] + texts["column"] != "")]
        self.card = replace(card, tests=(), target=self._with_unit([*starts, *texts["points"]]))
        self.blanks: Blanks = []
        # A row that was inserted may leave its test and column to the row above.
        keys = (
            texts[["test", "column"]].mask(texts["test"] + texts["column"] == "", axis=0).ffill().fillna("")
        )
        for (number, name), rows in texts.groupby([keys["test"], keys["column"]], sort=False):
            self._add(number, name, rows)
        self.fits_start = bool(np.isnan(starts).any()) if starts else any(map(np.any, self.blanks))
        given = starts[0] if starts and not self.fits_start else card.target.worth(np.array(card.start))
        self.card = replace(self.card, start=self._points("of the start", given, MAX_START)).with_codes()
        self.card.check_required()

    def _numbers(self, row: object, cells: Sequence[Any]) -> list[float]:
        try:
            return [float(text.removeprefix("×")) if (text := _text(cell)) else math.nan for cell in cells]
        except ValueError:
            raise ValueError(f"Row {row}: points must be numbers, or blank to have them fitted.") from None

    def _with_unit(self, points: Sequence[Sequence[float]]) -> Any:
        """A number's unit becomes finer, if the amounts ask for that."""
        target = self.former.target
        if type(target) is not Number:
            return target
        amounts = [Decimal(f"{amount:.12g}") for (amount,) in points if math.isfinite(amount)]
        unit = Decimal(repr(target.unit))
        while any(amount / unit % 1 for amount in amounts) and unit > _FINEST * target.unit:
            unit /= 10
        return replace(target, unit=float(unit))

    def _points(self, row: object, given: Sequence[float], most: int) -> tuple[Any, ...]:
        target = self.card.target
        if isinstance(target, Tariff):
            if not (math.isnan(given[0]) or 1e-12 < given[0] < 1e12):
                raise ValueError(f"Row {row}: a factor must be above 0.")
            return (1.0 if math.isnan(given[0]) else float(given[0]),)
        points = np.nan_to_num(given, posinf=np.inf, neginf=np.inf) / target.worth(1)
        if not (np.abs(points) <= most).all():
            raise ValueError(f"Row {row}: the points are too large, or have too many digits.")
        if not np.allclose(points, points.round(), 0, 1e-6):
            raise ValueError(f"Row {row}: points must be whole numbers.")
        return tuple(points.round().astype(int).tolist())

    def _add(self, number: str, name: str, rows: pd.DataFrame) -> None:
        entries = list(map(_entry, rows["row"], rows["band"], rows["marked"], strict=True))
        if self.card.n_tests >= max(MAX_TESTS, self.former.n_tests):
            raise entries[0].fault(f"a card may have {MAX_TESTS} tests at most")
        place, olds = self._place(name, entries), self.former.tests
        column, code = self.card.columns[place], _first(rows["reason_code"])
        same = (test for at, test in enumerate(olds, 1) if (test.code == code if code else str(at) == number))
        old = next((test for test in same if test.question.column == place), None)
        marks: list[Any] = [at for at, entry in enumerate(entries) if entry.is_marked] or [None]
        is_kept = old and [entry.band for entry in entries] == labels(column, old.question)
        if old and is_kept and marks == [marked(column, old.question)]:
            question, order = old.question, list(range(len(entries)))
        else:
            known_cuts = [cut for question in self.former.questions for cut in question.cuts]
            question, order = parse_bands(place, column, entries, known_cuts)
        given, entries = np.array(rows["points"].tolist())[order], [entries[at] for at in order]
        most = MAX_START // MAX_TESTS if isinstance(self.card.target, Number) else MAX_POINTS
        points = tuple(self._points(entry.row, own, most) for entry, own in zip(entries, given, strict=True))
        code = code or (old.code if old else "")
        conditions = self._conditions(_first(rows["condition"]), entries[0])
        if code and code in [test.code for test in self.card.tests]:
            raise entries[0].fault(f"another test has the reason code {code!r}")
        test = Test(question, points, conditions, code, _first(rows["reason"]))
        test = replace(test, tallies=_carried(old, test, column)) if old else test
        self._check(test, entries, np.isnan(given[:, 0]))
        self.card = self.card.with_tests([*self.card.tests, test])
        self.blanks.append(np.isnan(given).T)

    def _place(self, name: str, entries: Sequence[Entry]) -> int:
        """A column that the card has not read yet is added."""
        if name not in (names := [column.name.strip() for column in self.card.columns]):
            sources = {source.name for source in self.new_columns.get(name, Column(name, "number")).sources}
            if not sources <= set(self.card.inputs) - set(self.card.steering.exclude):
                raise entries[0].fault(f"the model was fitted without a column {name!r}")
            bands = [entry.band for entry in entries if entry.band.lower() not in (MISSING, ANY_OTHER)]
            categories = tuple(dict.fromkeys(item for band in bands for item in listed(band)))
            guess = Column(name, "category", categories)
            if all(map(is_interval, bands)):
                guess = Column(name, "date" if any("before" in band for band in bands) else "number")
            self.card = replace(self.card, columns=(*self.card.columns, self.new_columns.get(name, guess)))
        return [*names, name].index(name)

    def _conditions(self, text: str, entry: Entry) -> tuple[Condition, ...]:
        """Some bands of an earlier test, in the card's words; or a condition that it already had."""
        if not (wanted := text.lower().removeprefix("only if ").rstrip(":")):
            return ()
        formers = {condition_of(self.former, test).lower(): test.conditions for test in self.former.tests}
        parents = [test for test in self.card.tests if self.card.column_of(test).name.lower() in wanted]
        for conditions in (choice for parent in parents for choice in _choices(parent)):
            trial = Test(conditions[-1].question, (), conditions)
            if condition_of(self.card.with_tests([*self.card.tests, trial]), trial).lower() == wanted:
                kept = formers.get(wanted, ())
                is_same = len(kept) == len(conditions) and all(
                    map(self._are_alike, kept, conditions, strict=True)
                )
                return kept if is_same else conditions
        if wanted not in formers:
            raise entry.fault(
                f"the condition {text!r} names no bands of an earlier test; write it as in 'age is below 30'"
            )
        return formers[wanted]

    def _are_alike(self, one: Condition, other: Condition) -> bool:
        if one.question.column != other.question.column:
            return False
        values = probes(self.card.column_of(one), [one.question, other.question])
        return np.array_equal(one.holds(values), other.holds(values))

    def _check(self, test: Test, entries: Sequence[Entry], is_blank: np.ndarray) -> None:
        steering, question, column = self.card.steering, test.question, self.card.column_of(test)
        directions, edges = dict(steering.monotonic), dict(steering.cuts).get(column.name, ())
        is_new = all(test.conditions != former.conditions for former in self.former.tests)
        for asked in map(self.card.column_of, test.conditions if is_new else ()):
            if asked.name in directions:
                raise entries[0].fault(f"{asked.name!r} must be monotonic, so no test may hang under it")
        if direction := directions.get(column.name):
            in_order = question.branches(probes(column, [question])[: -1 - bool(question.groups)])
            levels = [direction * self.card.target.link(points[0]) for points in test.points]
            for lower, upper in pairwise(in_order[~is_blank[in_order]]):
                if levels[upper] < levels[lower]:
                    raise entries[upper].fault(
                        f"these points go against the monotonic constraint on {column.name!r}"
                    )
        is_date = column.kind == "date"
        for entry, cut in zip(entries[1:], question.cuts if edges else (), strict=False):
            if not np.isclose(edges, cut + is_date, 0 if is_date else 1e-6, 1e-300).any():
                raise entry.fault(f"this band does not start at one of the given cuts of {column.name!r}")


def _text(cell: Any) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    text = "" if pd.isna(cell) else as_text(cell).strip()
    return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") and text.count("'") % 2 else text


def _entry(row: object, band: str, mark: str) -> Entry:
    is_marked = band.endswith(" *") or truth(mark) is True or mark in ("*", "x")
    return Entry(row, band.removesuffix(" *"), is_marked)


def _first(cells: pd.Series) -> str:
    return next(filter(None, cells), "")


def _choices(parent: Test) -> Iterator[tuple[Condition, ...]]:
    """The conditions that some of a test's bands stand for."""
    bands = range(parent.n_bands)
    chosen = (choice for size in bands[1:] for choice in combinations(bands, size))
    runs = (tuple(bands[low:high]) for low, high in combinations(range(len(bands) + 1), 2))
    for choice in chosen if len(bands) <= _FEW_BANDS else runs:
        yield (*parent.conditions, Condition(parent.question, choice))


def _carried(old: Test, new: Test, column: Column) -> tuple[Tally, ...]:
    """The training rows of bands that are as they were, or are merged. Otherwise they are not known."""
    values = probes(column, [old.question, new.question])
    # Training had no unknown category.
    values = np.delete(values, -2) if column.kind == "category" else values
    pairs = set(zip(*(test.question.branches(values).tolist() for test in (old, new)), strict=True))
    if not old.tallies or old.conditions != new.conditions or len(dict(pairs)) < len(pairs):
        return ()
    return tuple(
        _joined([old.tallies[at] for at, to in sorted(pairs) if to == band]) for band in range(new.n_bands)
    )


def _joined(tallies: Sequence[Tally]) -> Tally:
    observed = map(sum, zip(*(tally.observed for tally in tallies if tally.mass), strict=False))
    return Tally(sum(one.rows for one in tallies), sum((one.mass for one in tallies), 0.0), tuple(observed))
