"""A decision graph exported by dgp. It needs only Python's standard library.

`predict(row)` gives a label and `predict_proba(row)` each label's probability. A row maps column names to
values, with None or NaN for a missing one.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

MODEL: dict[str, Any] = {}

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone(timedelta()))
_GROUPS = [list(map(set, node.get("groups", []))) for node in MODEL.get("nodes", [])]
_KEYS = {own["name"]: list(map(dict, own.get("keys", []))) for own in MODEL.get("columns", [])}
_NUMBER = re.compile(r" *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}([eE].*)?")


def predict(row: Any) -> Any:
    """The row's label, or its number."""
    points = scores(row)
    if MODEL["unit"]:
        return (max(points[0], 0) if MODEL["has_floor"] else points[0]) * MODEL["unit"][0] / MODEL["unit"][1]
    return MODEL["classes"][max(MODEL["preference"], key=lambda i: points[i] + MODEL["bonus"][i])]


def predict_proba(row: Any) -> dict[Any, float]:
    """Each label's probability."""
    points = scores(row)
    best = max(points)
    odds = [math.exp((own - best) * MODEL["scale"] + MODEL["ties"][i]) for i, own in enumerate(points)]
    total = sum(odds)
    return {label: odds[i] / total for i, label in enumerate(MODEL["classes"])}


def scores(row: Any) -> list[int]:
    """Each class's points. From each root in turn, the row follows links until it meets a node again."""
    values = {column["name"]: _value(row, column) for column in MODEL["columns"]}
    points, seen, votes = list(MODEL["base"]), {None}, 0
    for number in MODEL["roots"]:
        while number not in seen and votes != MODEL["max_votes"]:
            seen.add(number)
            node = MODEL["nodes"][number]
            if "points" in node:
                for label, amount in enumerate(node["points"]):
                    points[label] += amount
                votes, number = votes + 1, node["next"]
            else:
                number = node["next"][_branch(node, _GROUPS[number], values[node["column"]])]
    return points


def _branch(test: dict[str, Any], groups: list[set[int]], value: Any) -> int:
    if value is None:
        return test["missing"]
    if groups:
        return next((i for i, group in enumerate(groups) if value in group), len(groups))
    return bisect_left(test["cuts"], value)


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
