"""A decision graph exported by dgp. It needs only Python's standard library.

`predict(row)` gives a label and `predict_proba(row)` each label's probability. A row maps column names to
values, with None or NaN for a missing one.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from datetime import date, datetime, timedelta, timezone
from typing import Any

MODEL: dict[str, Any] = {}

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone(timedelta()))
_GROUPS = [list(map(set, node.get("groups", []))) for node in MODEL.get("nodes", [])]


def predict(row: Any) -> Any:
    """The row's label."""
    points = scores(row)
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
    values = {name: _value(row, name, kind) for name, kind in MODEL["columns"]}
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


def _branch(test: dict[str, Any], groups: list[set[str]], value: Any) -> int:
    if value is None:
        return test["missing"]
    if groups:
        return next((i for i, group in enumerate(groups) if value in group), len(groups))
    return bisect_left(test["cuts"], value)


def _value(row: Any, name: str, kind: str) -> Any:
    """A category as text, a number as a float, a date as whole seconds since 1970, or None."""
    if name not in row:
        raise ValueError(f"The row lacks the column {name!r}.")
    cell = row[name]
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if kind == "category":
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    try:
        if kind == "number" and not math.isinf(number := float(cell)):
            return None if math.isnan(number) else number
        if kind == "date" and (isinstance(cell, (str, date)) or type(cell).__name__ == "datetime64"):
            moment = datetime.fromisoformat(str(cell))
            return (moment.replace(tzinfo=moment.tzinfo or _EPOCH.tzinfo) - _EPOCH) // timedelta(seconds=1)
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = "finite numbers" if kind == "number" else "dates (as text: YYYY-MM-DD)"
    raise ValueError(f"Column {name!r} should hold {wanted}, but it has {cell!r}.")
