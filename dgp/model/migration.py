"""Model files of versions 1 and 2. A graph stays one, and a page becomes a card with the same totals."""

import hashlib
import json
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from dgp.data.columns import Column, Kind, Scalar
from dgp.data.questions import Question
from dgp.data.reading import Reading
from dgp.data.scorer import Scorer
from dgp.data.target import Classes, Decision, Number, Scaling
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.model import labels
from dgp.model.checks import Checks, column_checks, question_checks, require
from dgp.model.pages import Line, page_tests
from dgp.scorecard.card import MAX_POINTS, MAX_START, Scorecard, Steering
from dgp.validation.drift import Profile, total_profile
from dgp.validation.intervals import Errors
from dgp.validation.record import Record
from dgp.validation.results import Validation

CHANGED = "it was changed after it was saved (its checksum differs)"
_MAX_LINES = 128

_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Points = tuple[Annotated[int, Meta(ge=-MAX_POINTS, le=MAX_POINTS)], ...]


class _Part(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Column(_Part):
    name: str
    kind: Kind
    importance: float
    categories: tuple[Scalar, ...] = ()
    ordered: bool = False
    words: tuple[str, ...] = ()
    bands: tuple[_Count, ...] = ()
    reading: dict[str, Any] = {}

    def converted(self) -> Column:
        reading = msgspec.convert(self.reading, Reading)
        return Column(self.name, self.kind, self.categories, self.ordered, self.words, reading)


class _Asking(_Part, kw_only=True):
    column: str
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    missing: int


class _Line(_Asking, kw_only=True):
    steps: tuple[Annotated[int, Meta(ge=0, le=100)], ...]
    points: _Points
    after: Annotated[tuple[_Count, ...], Meta(max_length=2)] = ()
    negated: bool = False
    rows: tuple[_Count, ...]
    outcomes: tuple[_Count, ...]


class _Test(_Asking, tag_field="node", tag="test", kw_only=True):
    next: tuple[int | None, ...]
    rows: tuple[int, ...]


class _Terminal(_Part, tag_field="node", tag="terminal"):
    points: _Points
    next: int | None
    rows: int


class _Errors(_Part):
    typical: float
    r2: float
    edges: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]
    is_held_out: bool


class _File(_Part, kw_only=True):
    """Version 2 only added fields that have defaults, so version 1 reads and sums as it did."""

    format: str
    version: int
    target: str | None
    classes: Annotated[tuple[Scalar, ...], Meta(min_length=1)]
    label_kind: labels.Kind | None = None
    frequencies: tuple[float, ...]
    inputs: tuple[str, ...]
    columns: tuple[_Column, ...]
    base: tuple[Annotated[int, Meta(ge=-MAX_START, le=MAX_START)], ...]
    has_floor: bool = False
    fractions: tuple[float, ...] = ()
    scale: float
    max_votes: int | None
    roots: tuple[int, ...]
    nodes: tuple[_Test | _Terminal, ...]
    lines: Annotated[tuple[_Line, ...], Meta(max_length=_MAX_LINES)] | None = None
    steering: Steering = Steering()
    scaling: Scaling | None = None
    decision: Decision | None = None
    confusion: tuple[tuple[_Count, ...], ...]
    is_current: bool = True
    means: tuple[Annotated[float, Meta(ge=-1e150, le=1e150)], ...] = ()
    r2: float | None = None
    errors: _Errors | None = None
    validation: Validation | None = None
    profiles: tuple[Profile, ...] = ()
    leads: tuple[tuple[Annotated[int, Meta(ge=-(2**31), lt=2**31)], _Count, _Count], ...] = ()
    history: dict[str, tuple[float | None, ...]]
    checksum: str

    def question(self, part: _Asking) -> Question:
        places = {column.name: place for place, column in enumerate(self.columns)}
        return Question(places.get(part.column, -1), part.cuts, part.groups, part.missing)


def convert(fields: dict[str, Any]) -> tuple[Scorer, Record, labels.Kind | None]:
    """The model of a parsed file, and the type of its labels."""
    file = msgspec.convert(fields, _File)
    if file.checksum != _checksum(file):
        raise ValueError(CHANGED)
    columns = tuple(column.converted() for column in file.columns)
    require(column_checks(file.inputs, columns))
    require(_checks(file, columns))
    n_rows, is_numeric = sum(map(sum, file.confusion)), len(file.classes) == 1
    record = Record(
        n_rows,
        (file.r2 or 0.0) if is_numeric else round(int(np.trace(file.confusion)) / max(n_rows, 1), 6),
        tuple(column.importance for column in file.columns),
        () if is_numeric else file.confusion,
        file.leads,
        file.is_current,
        history=file.history,
        errors=Errors(**msgspec.structs.asdict(file.errors)) if file.errors else None,
        validation=file.validation,
        profiles=file.profiles,
    )
    scorer = _graph(file, columns) if file.lines is None else _card(file, columns)
    if file.leads:
        leads, *rows = np.transpose(file.leads)
        ranks = getattr(scorer.target, "ranks", None) or (0, 0)
        # The other class's start is its intercept now.
        leads = leads + file.base[0] * ranks[1] - file.base[-1] * ranks[0]
        spread = total_profile((-leads if ranks[0] else leads)[None], np.sum(rows, axis=0))
        rows_by_lead = tuple(map(tuple, np.transpose([leads, *rows]).tolist()))
        record = replace(record, leads=rows_by_lead, spread=spread)
    return scorer, record, file.label_kind


def _checksum(file: _File) -> str:
    fields = msgspec.to_builtins(msgspec.structs.replace(file, checksum=""))
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def _checks(file: _File, columns: tuple[Column, ...]) -> Checks:
    """What the conversion relies on."""
    lines, n_classes = file.lines or (), len(file.classes)
    per_class = [file.base, file.confusion, *file.confusion, file.fractions or file.base]
    per_class += [part for line in lines for part in (line.points, line.outcomes)]
    yield all(len(part) == n_classes for part in per_class), "its points or figures do not fit its classes"
    yield n_classes > 1 or len(file.means) == len(lines) + 1, "it has one class, but is no page for a number"
    yield not file.scaling or file.scaling.label in file.classes, "its scaling is for no class"
    for number, line in enumerate(lines):
        yield from question_checks(file.question(line), columns, f"line {number + 1}", line.steps, line.rows)
        is_under = all(earlier < number for earlier in line.after)
        yield is_under, f"line {number + 1} does not lie under earlier lines"


def _classes(file: _File) -> Classes:
    return Classes(
        name=file.target,
        labels=file.classes,
        frequencies=file.frequencies,
        scale=file.scale,
        intercepts=file.fractions,
        scaling=file.scaling,
        decision=file.decision,
    )


def _graph(file: _File, columns: tuple[Column, ...]) -> Graph:
    return Graph(
        inputs=file.inputs,
        columns=columns,
        target=_classes(file),
        start=file.base,
        nodes=tuple(
            Test(file.question(node), node.next)
            if isinstance(node, _Test)
            else Terminal(node.points, node.next)
            for node in file.nodes
        ),
        roots=file.roots,
        max_votes=file.max_votes,
        traffic=tuple(node.rows if isinstance(node, _Test) else (node.rows,) for node in file.nodes),
    )


def _card(file: _File, columns: tuple[Column, ...]) -> Scorecard:
    classes, kept = _classes(file), slice(None)
    target: Classes | Number = classes
    by_class = np.sum(file.confusion, axis=1)
    observed: list[Any] = [by_class, *(line.outcomes for line in file.lines or ())]
    if len(file.classes) == 1:
        target = Number(name=file.target, unit=file.scale, has_floor=file.has_floor)
        observed = [[mean * n_rows] for mean, (n_rows,) in zip(file.means, observed, strict=True)]
    elif len(file.classes) == 2:  # the other class never got points
        counted = file.classes.index(file.scaling.label) if file.scaling else 1
        intercepts = np.add(file.fractions or 0.0, np.multiply(file.base, [counted, 1 - counted]))
        target = replace(classes, ranks=(1 - counted, counted), intercepts=tuple(intercepts.tolist()))
        kept = slice(counted, counted + 1)
    lines = [
        Line(file.question(one), one.steps, one.points[kept], one.after, one.negated, one.rows, tuple(rates))
        for one, rates in zip(file.lines or (), observed[1:], strict=True)
    ]
    tests, start = page_tests(lines, columns, tuple(observed[0])), file.base[kept]
    card = Scorecard(inputs=file.inputs, columns=columns, target=target, start=start, tests=tests)
    return replace(card, steering=file.steering).with_codes()
