"""From a table to something to learn: features, labels, and what was left out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgp.data.columns import as_text
from dgp.data.files.names import name_matcher
from dgp.data.files.options import MAX_CATEGORIES, either
from dgp.data.identifiers import identifies_rows, names_owners

_MAX_NUMERIC_CLASSES = 30
_OTHER_TARGET = "name another column in the target option"


@dataclass(frozen=True)
class Problem:
    """What to train on. `labels.name` is the target, and `left_out` gives each unused column's reason."""

    features: pd.DataFrame
    labels: pd.Series
    left_out: dict[str, str]
    n_unlabelled: int
    notes: tuple[str, ...]
    unused: pd.DataFrame  # the columns that are left out
    rows: np.ndarray  # the labelled rows' numbers in the table, from 1

    @property
    def is_numeric(self) -> bool:
        """Whether the target is a number rather than a class."""
        return self.labels.dtype.kind == "f"

    @property
    def may_be_grades(self) -> bool:
        """Whether the labels are a few consecutive whole numbers."""
        distinct = self.labels.unique()
        return self.labels.dtype.kind == "i" and 2 < len(distinct) > 0.8 * np.ptp(distinct) + 1

    def describe(self) -> list[str]:
        """Lines that tell the user what was read."""
        kinds: dict[str, list[str]] = {}
        for name, cells in self.features.items():
            kind = "O" if names_owners(name, cells) else cells.dtype.kind
            kind = {"b": "Yes/no", "M": "Dates", "O": "Categories"}.get(kind, "Numbers")
            kinds.setdefault(kind, []).append(name)
        sizes = self.labels.value_counts(sort=self.labels.dtype != "category")
        classes = (f"{label} ({size:,})" for label, size in sizes.items())
        span = self.is_numeric and f"numbers from {self.labels.min():,.6g} to {self.labels.max():,.6g}"
        reasons: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            reasons.setdefault(reason, []).append(name)
        return [
            f"Read {len(self.labels) + self.n_unlabelled:,} rows.",
            *self.notes,
            f"Target {self.labels.name!r}: {span or _some(list(classes))}.",
            *(f"{kind} ({len(names):,}): {_some(names)}." for kind, names in kinds.items()),
            *(f"Left out {', '.join(names)}: {reason}." for reason, names in reasons.items()),
            *[f"Left out {self.n_unlabelled:,} of the rows: no label."] * (self.n_unlabelled > 0),
        ]


def make_problem(
    table: pd.DataFrame,
    target: str | int | None = None,
    keep: Collection[str] = (),
    task: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Problem:
    """Split a table from `read_table` into features and labels.

    `target` is a column's name in any letter case, or its position from 1; by default the last column.
    A column that was given a type other than text in the `types` option is never taken for an ID,
    and one in `keep` is never left out. `task` is "classes", "number", or None to go by the target.
    `roles` says of further columns why they are left out.
    """
    attrs = table.attrs
    notes, chosen = list(attrs.get("notes", ())), attrs.get("chosen", ())
    table = pd.DataFrame(dict(table.items()), copy=False)  # pandas would copy `attrs` at every step
    name = target_name(list(table.columns), target)
    labels = table.pop(name)
    labelled = labels.notna()
    if task is None and _is_continuous(labels[labelled]):
        task = "number"
        notes.append(f"The target {name!r} holds amounts or counts, so a number is predicted; see --task.")
    elif task is None and labels.dtype.kind in "fiu" and labels.nunique() > 5:
        notes.append(f"The values of {name!r} are taken as classes; for amounts, give --task number.")
    table, labels = table[labelled].reset_index(drop=True), labels[labelled].reset_index(drop=True)
    labels = _amounts(labels) if task == "number" else _classes(labels, attrs.get("answers", {}).get(name))
    left_out = {}
    for other, cells in table.drop(columns=list(keep), errors="ignore").items():
        reason = "row names" if other == attrs.get("unnamed") and cells.is_unique else None
        reason = reason or identifies_rows(other, cells, labels) or _unusable_words(cells)
        if reason := _useless(cells) or (None if other in chosen else reason):
            left_out[other] = reason
    left_out |= roles or {}
    features = table.drop(columns=list(left_out))
    if features.columns.empty:
        why = "".join(f"; {name!r}: {reason}" for name, reason in list(left_out.items())[:3])
        raise ValueError(f"Besides the target {name!r} the file has no column to learn from{why}.")
    features.attrs, rows = attrs | {"screened": True}, np.flatnonzero(labelled) + 1
    return Problem(features, labels, left_out, int((~labelled).sum()), tuple(notes), table[[*left_out]], rows)


def target_name(names: list[str], target: str | int | None) -> str:
    if target is None:
        return names[-1]
    if isinstance(target, str) and (position := name_matcher(names)(target)) is not None:
        return names[position]
    if str(target).isdecimal() and 1 <= int(target) <= len(names):
        return names[int(target) - 1]
    raise ValueError(
        f"There is no column {target!r}; set the target option to a position from 1 to {len(names)}, "
        f"or to {either(names)}."
    )


def _is_continuous(labels: pd.Series) -> bool:
    if labels.dtype.kind not in "fiu":
        return False
    distinct = labels.unique()
    most_classes = min(max(5, len(labels) / 2), _MAX_NUMERIC_CLASSES if (distinct % 1 == 0).all() else 10)
    return len(distinct) > most_classes or _are_counts(labels, distinct)


def _are_counts(labels: pd.Series, distinct: np.ndarray) -> bool:
    """Days or rings thin out to a tail, with each value about as common as the next. Class codes do not."""
    if not 2 < len(distinct) <= _MAX_NUMERIC_CLASSES:
        return False
    commonness = np.log(labels.value_counts().sort_index().to_numpy())
    if len(distinct) <= _MAX_NUMERIC_CLASSES / 2:  # so few are counts only if they start at none
        tail = commonness[commonness.argmax() :]
        thins_out = len(tail) > 2 and tail[0] - tail[-1] > np.log(20) and (np.diff(tail) <= np.log(2)).all()
        return bool(distinct.min() == 0 and thins_out)
    return bool(np.ptp(commonness) > np.log(10) and np.diff(commonness).var() < commonness.var() / 2)


def _amounts(labels: pd.Series) -> pd.Series:
    if labels.dtype.kind not in "fiu" or labels.empty:
        raise ValueError(f"The target {labels.name!r} does not hold numbers; {_OTHER_TARGET}.")
    return labels.astype(float)


def _classes(labels: pd.Series, answers: tuple[str, str] | None) -> pd.Series:
    """Labels as whole numbers, or as text in the file's own spelling."""
    distinct = labels.unique()
    kind, fault = labels.dtype.kind, None
    whole = kind in "fiu" and (distinct % 1 == 0).all()
    scattered = len(distinct) > max(5, len(labels) / 2)
    if len(distinct) < 2:
        fault = f"has only one class, {as_text(distinct[0])!r}" if len(distinct) else "is empty"
    elif kind == "M":
        fault = "holds dates, not classes"
    elif _is_text(labels) and scattered:
        fault = f"has {len(distinct):,} different values in {len(labels):,} rows, too many to be classes"
    if fault:
        raise ValueError(f"The target {labels.name!r} {fault}; {_OTHER_TARGET}.")
    if whole:
        return labels.astype(np.int64)
    spelling = dict(zip((False, True), answers, strict=True)) if answers else {}
    return labels.map({label: spelling.get(label, as_text(label)) for label in distinct}).astype(str)


def _useless(cells: pd.Series) -> str | None:
    if len(cells.array[:20].unique()) > 1 or len(cells.unique()) > 1:  # the first rows settle most
        return None
    return "empty" if cells.isna().all() else "the same in every row"


def _unusable_words(cells: pd.Series) -> str | None:
    if cells.dtype.kind == "O" and (n_distinct := cells.nunique()) > max(50, cells.count() / 2):
        return "an ID or a name, different in most rows"
    if cells.dtype.kind == "O" and n_distinct > MAX_CATEGORIES:
        return f"more than {MAX_CATEGORIES:,} categories"
    return "text" if _is_text(cells) else None


def _is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.CategoricalDtype)


def _some(items: list[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
