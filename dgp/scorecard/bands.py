"""A column's bands: making them from what each stretch of its values gets, and saying them in words."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from dgp.data.columns import UNSEEN, Column
from dgp.data.numerals import HOURS
from dgp.data.questions import Question
from dgp.data.wording import category_name, clock, either, moment, name, number, runs, spoken_bound

MISSING, ANY_OTHER, ANY_VALUE = "missing", "any other", "any value"
_FEW = 3  # categories that are named one by one, where there is a shorter way
_BRIEF = 8  # categories in a sentence


def joint_cuts(questions: Sequence[Question]) -> list[float]:
    return sorted({cut for question in questions for cut in question.cuts})


def probes(column: Column, questions: Sequence[Question]) -> np.ndarray:
    """An encoded value from each stretch that these questions tell apart.

    Those are the intervals between all their cuts, or each category and then an unseen one. The last is
    missing.
    """
    if column.kind == "category":
        return np.array([*range(len(column.categories)), UNSEEN, np.nan])
    return np.array([*joint_cuts(questions), np.inf, np.nan])


def band_by(
    place: int,
    column: Column,
    values: np.ndarray,
    keys: Sequence[Hashable],
    keeps_missing: bool = False,
    order: Callable[[Any], Any] | None = None,
) -> tuple[Question, list[Any]]:
    """The question whose bands join the `probes` with equal keys, and each band's key.

    Where the column has an order, only neighbours join. Missing values join the band of unseen ones, or of a
    number the first with their key, unless `keeps_missing` gives them their own. Bands of other categories
    stand in the `order` of their keys.
    """
    *present, of_missing = keys
    if column.kind != "category":
        ends = [at for at in range(len(present) - 1) if present[at] != present[at + 1]]
        by_band = [*(present[at] for at in ends), present[-1]]
        missing = by_band.index(of_missing) if of_missing in by_band and not keeps_missing else len(by_band)
        question = Question(place, tuple(values[ends].tolist()), missing=missing)
    else:
        *known, of_unseen = present
        groups = [
            (key, [at for at, _ in run]) for key, run in groupby(enumerate(known), lambda pair: pair[1])
        ]
        if not column.ordered:
            members: dict[Hashable, list[int]] = {}
            for key, run in groups:
                members.setdefault(key, []).extend(run)
            groups = [(key, members[key]) for key in (sorted(members, key=order) if order else members)]
        groups += [] if of_unseen in known else [(of_unseen, [])]
        by_band = [key for key, _ in groups]
        unlisted = by_band.index(of_unseen)
        missing = unlisted if of_missing == of_unseen and not keeps_missing else len(by_band)
        question = Question(place, (), tuple(tuple(run) for _, run in groups), missing, unlisted)
    return question, by_band + [of_missing] * (missing == len(by_band))


def marked(column: Column, question: Question) -> int | None:
    """The band that unknown categories take, and missing values too unless they have their own."""
    if column.kind == "category":
        return question.otherwise
    return question.missing if question.missing < question.n_present else None


def labels(column: Column, question: Question) -> list[str]:
    """Each band's values."""
    found = [_values(column, question, [band]) for band in range(question.n_present)]
    is_unordered = column.kind == "category" and not column.ordered
    if is_unordered and not 0 < len(question.groups[question.otherwise]) <= _FEW:
        found[question.otherwise] = ANY_OTHER
    return (found if len(found) > 1 else [ANY_VALUE]) + [MISSING] * (question.missing == question.n_present)


def describe(
    column: Column,
    question: Question,
    branches: Collection[int],
    names_missing: bool = True,
    is_brief: bool = False,
) -> str:
    """What is true of the rows in these bands, as in "age is below 54 or missing".

    If it `is_brief`, a long list of categories is cut short.
    """
    present = [band for band in range(question.n_present) if band in branches]
    has_missing = question.missing in branches and (names_missing or not present)
    subject, or_missing = name(column.name), ", or missing" * has_missing
    if len(present) in (0, question.n_present):
        return f"{subject} is {'not ' * bool(present)}missing"
    if column.kind != "category":
        return f"{subject} is {_values(column, question, present)}{or_missing}"
    n_named = sum(len(question.groups[band]) for band in present)
    has_unknown = question.otherwise in present
    if not column.ordered and has_unknown and (not n_named or 2 * n_named > len(column.categories) + 1):
        others = [band for band in range(question.n_present) if band not in present]
        return f"{subject} is not {_values(column, question, others, is_brief, 'or')}{or_missing}"
    listed = _values(column, question, present, is_brief, "or")
    if has_unknown and (names_missing or not question.groups[question.otherwise]):
        return f"{subject} is {f'{listed}, or ' * bool(listed)}{'missing or ' * has_missing}unknown"
    return f"{subject} is {listed}{or_missing}"


def _values(
    column: Column, question: Question, bands: Sequence[int], is_brief: bool = False, joint: str = ""
) -> str:
    if column.kind != "category":
        edges = [None, *question.cuts, None]
        return ", or ".join(interval(column, edges[first], edges[last + 1]) for first, last in runs(bands))
    places = sorted(place for band in bands for place in question.groups[band])
    names = [_quoted(column, place) for place in places]
    if column.ordered and _FEW < len(places) == places[-1] + 1 - places[0]:
        if places[0] == 0 or places[-1] == len(column.categories) - 1:
            return f"{names[-1]} or below" if places[0] == 0 else f"{names[0]} or above"
        return f"{names[0]} to {names[-1]}"
    if is_brief and len(names) > _BRIEF:
        names[_BRIEF - 1 :] = [f"one of {len(names) - _BRIEF + 1:,} more"]
    return either(names, joint) if joint and names else ", ".join(names) or ANY_OTHER * (not joint)


def _quoted(column: Column, place: int) -> str:
    """A category must not read as one of the card's own words."""
    text = category_name(column, column.categories[place])
    return repr(text) if text in (ANY_OTHER, ANY_VALUE, "unknown") or text.endswith("*") else text


def interval(column: Column, low: float | None, high: float | None) -> str:
    """The values above one cut, and up to another."""
    if column.kind == "date":
        first, last = (None if cut is None else moment(cut // 1 + 1) for cut in (low, high))
        if first and last:
            return f"{first} to before {last}"
        return f"{first} or later" if first else f"before {last}"
    if column.words and (low is None) != (high is None) and 0 <= (high if low is None else low) < 1:  # type: ignore[operator]
        return name(column.words[high is None])
    (start, includes_start), (end, excludes_end) = (spoken_bound(cut or 0.0) for cut in (low, high))
    said = clock if column.reading.unit == HOURS else number
    lower, upper = "above " * (not includes_start) + said(start), "below " * excludes_end + said(end)
    if low is None:
        return upper + " or less" * (not excludes_end)
    return lower + " or more" * includes_start if high is None else f"{lower} to {upper}"
