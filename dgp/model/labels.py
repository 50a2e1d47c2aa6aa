"""Labels that JSON has no type for, as text and back."""

import datetime
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from dgp.data.columns import Scalar
from dgp.data.extras import pd
from dgp.data.target import Classes

Kind = Literal["datetime64", "timestamp", "date", "period", "interval"]


def _interval_text(label: pd.Interval) -> str:
    return json.dumps([np.asarray(label.left).item(), np.asarray(label.right).item(), label.closed])


def _kinds() -> dict[Kind, tuple[type, Callable[[Any], str], Callable[[str], Any]]]:
    """Each kind's type, and its ways to and from text."""
    return {
        "datetime64": (np.datetime64, str, np.datetime64),
        "timestamp": (datetime.datetime, str, pd.Timestamp),
        "date": (datetime.date, str, datetime.date.fromisoformat),
        "period": (
            pd.Period,
            lambda label: f"{label.freqstr} {label}",
            lambda text: pd.Period(*text.split(" ", 1)[::-1]),
        ),
        "interval": (pd.Interval, _interval_text, lambda text: pd.Interval(*json.loads(text))),
    }


def kind_of(classes: Sequence[Any]) -> Kind | None:
    if all(isinstance(label, Scalar) for label in classes):
        return None
    for kind, (kind_type, _, _) in _kinds().items():
        if all(isinstance(label, kind_type) for label in classes):
            return kind
    raise ValueError("its labels are not text, numbers, booleans, dates or intervals")


def as_texts(target: Classes, kind: Kind | None) -> Classes:
    return target if kind is None else _relabelled(target, _kinds()[kind][1], kind)


def from_texts(target: Classes, kind: Kind | None) -> Classes:
    return target if kind is None else _relabelled(target, _kinds()[kind][2], kind)


def _relabelled(target: Classes, change: Callable[[Any], Any], kind: Kind) -> Classes:
    try:
        scaling = target.scaling and replace(target.scaling, label=change(target.scaling.label))
        return replace(target, labels=tuple(map(change, target.labels)), scaling=scaling)
    except TypeError, OverflowError, RecursionError:
        raise ValueError(f"its labels are no plain {kind}s") from None
