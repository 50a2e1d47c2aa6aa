"""Columns that tell rows apart, rather than describe them."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgp.data.columns import factorize, infer_column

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
_FEW_OWNERS, _MANY_OWNERS = 8, 30  # the IDs of fewer are categories: always, and unless they fix the label
_MANY_ROWS_EACH = 30  # so many for each value make an ID a category
_CONSTANT = 0.9  # the likeness of labels that are as good as fixed by an ID
_COMPARED = 50  # columns
_COUNTED = re.compile(
    r"\b(age|second|minute|hour|day|week|month|year|time|step|dose|size|count|rank|x\d*|t)s?\b"
)
_FEW_ROWS, _MANY_ROWS = 20, 100  # for numbers in order, and in any order


def name_words(name: object) -> str:
    """A name in lower case, with spaces between its words."""
    return re.sub(r"[^\w#]+|_+|(?<=[a-z])(?=[A-Z])", " ", str(name)).lower().strip()


def is_id_name(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def names_owners(name: object, cells: pd.Series) -> bool:
    """Whether a column says whose row this is, where one customer or shop has several."""
    if not _OWNER_NAME.fullmatch(name_words(name)) or cells.dtype.kind not in "fiuO":
        return False
    is_whole = cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all()
    return bool(is_whole and cells.nunique() < cells.count())


def is_repeated_id(name: object, cells: pd.Series, labels: Any) -> bool:
    """Whether a model could only learn such owners by heart. Otherwise they are plain categories."""
    if not names_owners(name, cells) or (n_owners := cells.nunique()) <= _FEW_OWNERS:
        return False
    has_few_rows = n_owners >= _MANY_OWNERS and cells.count() < _MANY_ROWS_EACH * n_owners
    return has_few_rows or likeness(cells, labels) > _CONSTANT


def likeness(owners: pd.Series, cells: Any) -> float:
    """The intraclass correlation: 1 if each owner's cells are equal, and about 0 by chance."""
    keys, codes = factorize(owners)[0], factorize(pd.Series(cells))[0]
    if pd.Series(cells).dtype.kind == "f":
        codes = pd.Series(cells).rank().fillna(0).to_numpy()
    keys, codes = keys[keys >= 0], codes[keys >= 0]
    means = np.bincount(keys, codes) / np.bincount(keys)
    within = ((codes - means[keys]) ** 2).sum() / (len(keys) - len(means))
    return float(1 - within / codes.var(ddof=1)) if codes.var() else 0.0


def most_alike(ids: list[pd.Series], frame: pd.DataFrame, labels: Any) -> pd.Series | None:
    """Of several repeated IDs, the one within which the labels and the other columns agree most."""
    if len(ids) < 2:
        return ids[0] if ids else None
    others = [cells for name, cells in frame.iloc[:, :_COMPARED].items() if not is_id_name(name)]

    def agreement(owners: pd.Series) -> float:
        return likeness(owners, labels) + float(np.mean([likeness(owners, cells) for cells in others] or 0))

    return max(ids, key=agreement)


class Screening(NamedTuple):
    """What the IDs of a table mean for learning from it."""

    left_out: dict[int, str]  # by position, with the reason
    owners: pd.Series | None  # whose row each is


def screen(frame: pd.DataFrame, labels: Any, groups: Any, require: Collection[str]) -> Screening:
    """Find the IDs that are not required. Without the user's `groups`, a repeated ID stands in.

    Nothing more is left out of a table whose columns `dgp.data.files` has already judged.
    """
    chosen, is_screened = {*require, *frame.attrs.get("chosen", ())}, frame.attrs.get("screened")
    frame = pd.DataFrame(frame, copy=False)  # without `attrs`, which pandas would copy at every step
    reasons = {
        place: why
        for place, name in enumerate(map(str, frame.columns))
        if name not in chosen
        and (not is_screened or is_id_name(name))
        and (why := identifies_rows(name, frame.iloc[:, place], labels))
    }
    ids = [frame.iloc[:, place] for place, why in reasons.items() if why == REPEATED_ID]
    owners = most_alike(ids, frame, labels) if groups is None else by_row("groups", groups, frame)
    return Screening({} if is_screened or len(frame) < _FEW_ROWS else reasons, owners)


def by_row(setting: str, given: Any, frame: pd.DataFrame) -> Any:
    """The cells of a setting that names a column, or has a value for each row; None if it is not given."""
    if given is None:
        return None
    if np.ndim(given) == 0:
        if given not in frame:
            raise ValueError(f"{setting} names {given!r}, which is not a column.")
        return frame[given]
    if np.shape(given) != (len(frame),):
        raise ValueError(f"{setting} must be a column's name, or have a value for each of the rows.")
    cells = pd.Series(given).reset_index(drop=True)
    return cells.rename(setting) if cells.name is None else cells


def part_of_groups(groups: Any, rows: np.ndarray) -> Any:
    """The `groups` of a fit on these rows."""
    return groups if np.ndim(groups) == 0 else pd.Series(groups).iloc[rows]


def identifies_rows(name: str, cells: pd.Series, labels: Any) -> str | None:
    """Why a column is no more than a label for each row, if it is."""
    if is_repeated_id(name, cells, labels):
        return REPEATED_ID
    if cells.dtype.kind in "fiu":
        return _identifying_numbers(name, cells)
    if cells.dtype.kind != "O" or cells.head(1000).astype(str).nunique() <= min(len(cells), 1000) / 4:
        return None
    n_distinct, n_filled = cells.astype(str).nunique(), cells.count()
    if n_distinct <= max(4, n_filled / 2) or infer_column(name, cells).kind != "category":
        return None
    if cells.dropna().head(200).astype(str).str.count(" ").mean() >= 3:
        return "free text"
    is_id = is_id_name(name) or n_distinct > 0.9 * n_filled
    return "an ID or a name, different in most rows" if is_id else None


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
