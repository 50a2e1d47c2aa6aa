"""A model exported by dgp. It needs only Python's standard library.

`predict(row)` gives a label and `predict_proba(row)` each label's probability. A row maps column names to
values, with None or NaN for a missing one. Each test's band reaches up to and includes its cut, or holds the
categories in its group, which `columns` numbers.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from operator import add, mul
from typing import Any

MODEL: dict[str, Any] = {}

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone(timedelta()))
_FORMULAS: dict[str, Any] = {
    "weekday": lambda seconds: (seconds // 86_400 + 3) % 7,
    "month": lambda seconds: (_EPOCH + timedelta(seconds=seconds)).month - 1,
    "hour": lambda seconds: seconds // 3600 % 24,
}
_KEYS = {column["name"]: list(map(dict, column.get("keys", []))) for column in MODEL.get("columns", [])}
_NUMBER = re.compile(r" *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}([eE].*)?")


def predict(row: Any) -> Any:
    """The row's label, or its number."""
    points = scores(row)
    if not MODEL["classes"]:
        return (max(points[0], 0) if MODEL["has_floor"] else points[0]) * MODEL["unit"][0] / MODEL["unit"][1]
    return MODEL["classes"][max(MODEL["preference"], key=lambda i: points[i] + MODEL["bonus"][i])]


def predict_proba(row: Any) -> dict[Any, float]:
    """Each label's probability."""
    logits = [points * MODEL["scale"] + MODEL["offsets"][i] for i, points in enumerate(scores(row))]
    best = max(logits)
    odds = [math.exp(logit - best) for logit in logits]
    total = sum(odds)
    return {label: odds[i] / total for i, label in enumerate(MODEL["classes"])}


def scores(row: Any) -> list[Any]:
    """Each class's points, or a number's total. A shared total counts times each class's rank."""
    values, totals = {column["name"]: _value(row, column) for column in MODEL["columns"]}, MODEL["start"]
    for column in MODEL["derived"]:
        given = [values[name] for name in column["of"]]
        values[column["name"]] = None if None in given else _FORMULAS[column["formula"]](*given)
    for points in _bands(values) if "tests" in MODEL else _votes(values):
        totals = list(map(mul if MODEL.get("multiplies") else add, totals, points))
    return [rank * totals[0] for rank in MODEL["ranks"]] if MODEL.get("ranks") else list(totals)


def _bands(values: dict[str, Any]) -> Iterator[list[Any]]:
    """A scorecard: the points of the row's band in each test."""
    for test in MODEL["tests"]:
        if all(_branch(condition, values) in condition["among"] for condition in test["only_if"]):
            yield test["bands"][_branch(test, values)]["points"]


def _votes(values: dict[str, Any]) -> Iterator[list[int]]:
    """A graph: from each root in turn, the row follows links until it meets a node again."""
    seen, votes = {None}, 0
    for number in MODEL["roots"]:
        while number not in seen and votes != MODEL["max_votes"]:
            seen.add(number)
            node = MODEL["nodes"][number]
            if "points" in node:
                yield node["points"]
                votes, number = votes + 1, node["next"]
            else:
                number = node["next"][_branch(node, values)]


def _branch(question: dict[str, Any], values: dict[str, Any]) -> int:
    if (value := values[question["column"]]) is None:
        return question["missing"]
    if "cuts" in question:
        return bisect_left(question["cuts"], value)
    return next((i for i, group in enumerate(question["groups"]) if value in group), question["otherwise"])


def _value(row: Any, column: dict[str, Any]) -> Any:
    """A category as its number, a number as a float, a date as whole seconds since 1970, or None."""
    name, kind = column["name"], column["kind"]
    if name not in row:
        raise ValueError(f"The row lacks the column {name!r}.")
    cell = row[name]
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if kind == "category":
        return _category(cell, column)
    if isinstance(cell, str) and (cell := cell.strip()).lower() in MODEL["gaps"] + column["gaps"]:
        return None
    try:
        if kind == "number" and math.isfinite(number := _number(cell, column)):
            return None if number in column["missing"] else number
        if kind == "date" and (isinstance(cell, (str, date)) or type(cell).__name__ == "datetime64"):
            moment = datetime.fromisoformat(str(cell))
            return (moment.replace(tzinfo=moment.tzinfo or _EPOCH.tzinfo) - _EPOCH) // timedelta(seconds=1)
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = "finite numbers" if kind == "number" else "dates (as text: YYYY-MM-DD)"
    raise ValueError(f"Column {name!r} should hold {wanted}, but it has {cell!r}.")


def _number(cell: Any, column: dict[str, Any]) -> float:
    """Text must be a plain number, perhaps in training's unit. After decimal commas, 9.000 is refused."""
    if not isinstance(cell, str):
        return float(cell)
    text = cell.removeprefix(column["unit"]).removesuffix(column["unit"]).strip()
    is_doubtful = column["decimal"] == "," and _THOUSANDS.fullmatch(text)
    return float(text) if _NUMBER.fullmatch(text) and not is_doubtful else math.nan


def _category(cell: Any, column: dict[str, Any]) -> Any:
    """The tables are for the text as it is, without spaces around it, and also in lower case."""
    tables = _KEYS[column["name"]]
    is_numeral = column["numbers"] and _NUMBER.fullmatch(str(cell)) and str(cell) not in tables[-1]
    if is_numeral or isinstance(cell, Decimal) or "float" in type(cell).__name__:
        cell = int(float(cell)) if float(cell).is_integer() else float(cell)
    keys = str(cell), str(cell).strip(" "), str(cell).strip(" ").lower()
    return next((table[key] for table, key in zip(tables, keys, strict=True) if key in table), -1)
