"""Columns that tell rows apart, rather than describe them."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

_THINGS = (
    "row|record|case|sample|serial|s|sl|sr|account|customer|cust|client|patient|employee|emp|member|order|invoice|"
    "ticket|phone|user|applicant|application|loan|subject|person|policy|student"
)
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|ssn)|id .*|index|idx|key|no|nr|#|[pu]id|unnamed 0|index level \d|"
    rf"({_THINGS})( code)? ?(id|no|nr|num|number|#)"
)
_OWNER_NAME = re.compile(rf"(.* )?(id|uuid|guid|ssn)|[pu]id|({_THINGS})( code)? ?(id|no|nr|num|number|#)")
REPEATED_ID = "a repeated ID"
_MANY_OWNERS = 30  # fewer, such as the IDs of a few shops, are categories
_COUNTED = re.compile(
    r"\b(age|second|minute|hour|day|week|month|year|time|step|dose|size|count|rank|x\d*|t)s?\b"
)
_FEW_ROWS, _MANY_ROWS = 20, 100  # for numbers in order, and in any order


def name_words(name: object) -> str:
    """A name in lower case, with spaces between its words."""
    return re.sub(r"[^\w#]+|_+|(?<=[a-z])(?=[A-Z])", " ", str(name)).lower().strip()


def is_id_name(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def is_repeated_id(name: object, cells: pd.Series) -> bool:
    """Whether a column says whose row this is, where one customer or patient may have several."""
    if not _OWNER_NAME.fullmatch(name_words(name)) or cells.dtype.kind not in "fiuO":
        return False
    is_whole = cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all()
    return bool(is_whole and _MANY_OWNERS <= cells.nunique() < cells.count())


def by_row(setting: str, given: Any, frame: pd.DataFrame) -> pd.Series:
    """A setting that names a column, or has a value for each row."""
    if np.ndim(given) == 0:
        if given not in frame:
            raise ValueError(f"{setting} names {given!r}, which is not a column.")
        return frame[given]
    if np.shape(given) != (len(frame),):
        raise ValueError(f"{setting} must be a column's name, or have a value for each of the rows.")
    cells = pd.Series(given).reset_index(drop=True)
    return cells.rename(setting) if cells.name is None else cells


def group_columns(frame: pd.DataFrame, groups: Any, require: Collection[str]) -> list[pd.Series]:
    """What says whose row each is: the user's `groups`, or else the repeated IDs that are not required."""
    if groups is not None:
        return [by_row("groups", groups, frame)]
    named = (at for at, name in enumerate(frame.columns) if _OWNER_NAME.fullmatch(name_words(name)))
    columns = (frame.iloc[:, at] for at in named)
    return [
        cells for cells in columns if str(cells.name) not in require and is_repeated_id(cells.name, cells)
    ]


def part_of_groups(groups: Any, rows: np.ndarray) -> Any:
    """The `groups` of a fit on these rows."""
    return groups if np.ndim(groups) == 0 else pd.Series(groups).iloc[rows]


def identifies_rows(name: str, cells: pd.Series) -> str | None:
    """Why a column is no more than a label for each row, if it is."""
    if is_repeated_id(name, cells):
        return REPEATED_ID
    if cells.dtype.kind in "fiu":
        return _identifying_numbers(name, cells)
    if cells.dtype.kind != "O" or cells.head(1000).astype(str).nunique() <= min(len(cells), 1000) / 4:
        return None
    n_distinct, n_filled = cells.astype(str).nunique(), cells.count()
    if n_distinct <= max(4, n_filled / 2):
        return None
    if cells.dropna().head(200).astype(str).str.count(" ").mean() >= 3:
        return "free text"
    return (
        "an ID or a name, different in most rows" if is_id_name(name) or n_distinct > 0.9 * n_filled else None
    )


def _identifying_numbers(name: str, cells: pd.Series) -> str | None:
    """Measurements may all differ too, so numbers need the name of an ID, or must run through a range."""
    values = cells.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any() or (values[:_MANY_ROWS] % 1 > 0).any():
        return None
    if is_id_name(name) and (cells.dropna() % 1 == 0).all() and cells.nunique() > max(2, cells.count() / 2):
        return "an ID"
    fills_range = len(values) - 1 <= np.ptp(values) < 1.25 * len(values) and (values % 1 == 0).all()
    if not fills_range or _COUNTED.search(name_words(name)) or not cells.is_unique:
        return None
    is_in_order = cells.is_monotonic_increasing or cells.is_monotonic_decreasing
    return "the row number" if len(values) >= (_FEW_ROWS if is_in_order else _MANY_ROWS) else None
