"""The model file: JSON with a node to a line, checked in full before a kernel sees any of it."""

import hashlib
import json
import math
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dgp.data.columns import Column, Kind, Scalar, as_text
from dgp.data.questions import Question
from dgp.data.reading import Reading
from dgp.graph import labels
from dgp.graph.atomic import write_atomically
from dgp.graph.bands import find_bands
from dgp.graph.deciding import MOST_ODDS
from dgp.graph.drift import Profile
from dgp.graph.errors import Errors
from dgp.graph.lines import MAX_DEPTH, depths, with_lines
from dgp.graph.nodes import MAX_SCALE, MAX_START, MIN_SCALE, Graph, Line, Terminal, Test
from dgp.graph.policy import Decision, Scaling, Steering
from dgp.graph.record import Record
from dgp.graph.validation import GRAPH, Validation

FORMAT, VERSION = "dgp-model", 2
MAX_BYTES = 64 * 2**20
MAX_NODES, MAX_TESTS, MAX_BRANCHES = 30_000, 100_000, 1000
MAX_LINES = 128
MAX_POINTS = 30_000  # so that the difference of two scores fits in 32 bits
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_AS_IN_GRAPH = (
    "classes",
    "frequencies",
    "inputs",
    "base",
    "scale",
    "max_votes",
    "fractions",
    "steering",
    "scaling",
    "decision",
    "has_floor",
)
_AS_IN_RECORD = ("is_current", "means", "r2", "errors", "validation", "profiles")

_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Share = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Points = tuple[Annotated[int, Meta(ge=-MAX_POINTS, le=MAX_POINTS)], ...]


class _Part(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Column(_Part):
    name: str
    kind: Kind
    importance: _Share
    categories: tuple[Scalar, ...] = ()
    ordered: bool = False
    words: tuple[str, ...] = ()
    bands: tuple[_Count, ...] = ()
    reading: dict[str, Any] = {}  # those of its fields that say something


class _Asking(_Part, kw_only=True):
    column: str
    cuts: tuple[_Finite, ...] = ()
    groups: tuple[Annotated[tuple[_Count, ...], Meta(min_length=1)], ...] = ()
    missing: _Count


class _Line(_Asking, kw_only=True):
    steps: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=100)], ...], Meta(min_length=2, max_length=MAX_BRANCHES)
    ]
    points: _Points
    after: Annotated[tuple[_Count, ...], Meta(max_length=2)] = ()
    negated: bool = False
    rows: tuple[_Count, ...]
    outcomes: tuple[_Count, ...]


class _Test(_Asking, tag_field="node", tag="test", kw_only=True):
    next: Annotated[tuple[_Count | None, ...], Meta(min_length=2, max_length=MAX_BRANCHES)]
    rows: tuple[_Count, ...]


class _Terminal(_Part, tag_field="node", tag="terminal"):
    points: _Points
    next: _Count | None
    rows: _Count


class _File(_Part, kw_only=True):
    """Version 2 only adds fields that have defaults, so version 1 reads and sums as it did."""

    format: str
    version: int
    target: str | None
    classes: Annotated[tuple[Scalar, ...], Meta(min_length=1, max_length=1000)]
    label_kind: labels.Kind | None = None
    frequencies: tuple[_Share, ...]
    inputs: tuple[str, ...]
    columns: tuple[_Column, ...]
    base: tuple[Annotated[int, Meta(ge=-MAX_START, le=MAX_START)], ...]
    has_floor: bool = False
    fractions: tuple[Annotated[float, Meta(ge=0, le=0.999)], ...] = ()
    scale: Annotated[float, Meta(ge=1e-150, le=1e150)]
    max_votes: Annotated[int, Meta(ge=1, le=MAX_NODES)] | None
    roots: Annotated[tuple[_Count, ...], Meta(max_length=MAX_NODES)]
    nodes: Annotated[tuple[_Test | _Terminal, ...], Meta(max_length=MAX_NODES)]
    lines: Annotated[tuple[_Line, ...], Meta(max_length=MAX_LINES)] | None = None
    steering: Steering = Steering()
    scaling: Scaling | None = None
    decision: Decision | None = None
    confusion: tuple[tuple[_Count, ...], ...]
    is_current: bool = True
    means: tuple[_Finite, ...] = ()
    r2: _Finite | None = None
    errors: Errors | None = None
    validation: Validation | None = None
    profiles: tuple[Profile, ...] = ()
    leads: tuple[tuple[Annotated[int, Meta(ge=-(2**31), lt=2**31)], _Count, _Count], ...] = ()
    history: dict[str, tuple[_Finite | None, ...]]
    checksum: str


def save(graph: Graph, record: Record, path: str | os.PathLike[str]) -> None:
    """Write the file, whole or not at all."""
    write_atomically(path, encode(graph, record))


def encode(graph: Graph, record: Record) -> bytes:
    """The file's content, and only if it will load."""
    try:
        kind = labels.kind_of(graph.classes)
        file = msgspec.convert(msgspec.to_builtins(_describe(labels.as_texts(graph, kind), record)), _File)
        file.label_kind = kind
        file.checksum = _checksum(file)
        content = _layout(msgspec.to_builtins(file)).encode(errors="backslashreplace")
        _parse(content)
    except ValueError as error:
        raise ValueError(f"The model cannot be saved: {error}.") from None
    return content


def load(path: str | os.PathLike[str]) -> tuple[Graph, Record]:
    """Read a file that `save` wrote."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        return _parse(content)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)} cannot be loaded: {error}.") from None


def _describe(graph: Graph, record: Record) -> _File:
    def asking(question: Question) -> dict[str, Any]:
        name = graph.columns[question.column].name
        return {"column": name, "cuts": question.cuts, "groups": question.groups, "missing": question.missing}

    nodes, lines = [], None
    if graph.lines is None:
        nodes = [
            _Test(**asking(node.question), next=node.next, rows=rows)
            if isinstance(node, Test)
            else _Terminal(node.points, node.next, rows[0])
            for node, rows in zip(graph.nodes, record.traffic, strict=True)
        ]
    else:
        lines = tuple(
            _Line(
                **asking(line.question),
                steps=line.steps,
                points=line.points,
                after=line.after,
                negated=line.negated,
                rows=rows,
                outcomes=outcomes,
            )
            for line, rows, outcomes in zip(graph.lines, record.traffic, record.outcomes, strict=True)
        )
    columns = [
        _Column(
            column.name,
            column.kind,
            importance,
            column.categories,
            column.ordered,
            column.words,
            bands,
            _said(column.reading),
        )
        for column, importance, bands in zip(
            graph.columns, record.importances, record.bands or [()] * len(graph.columns), strict=True
        )
    ]
    history = {
        field: tuple(value if math.isfinite(value) else None for value in values)
        for field, values in record.history.items()
    }
    return _File(
        format=FORMAT,
        version=VERSION,
        target=record.target,
        columns=tuple(columns),
        roots=graph.roots if lines is None else (),
        nodes=tuple(nodes),
        lines=lines,
        confusion=record.confusion,
        **{field: getattr(record, field) for field in _AS_IN_RECORD},
        leads=tuple((lead, first, second) for lead, first, second in record.leads),
        history=history,
        checksum="",
        **{field: getattr(graph, field) for field in _AS_IN_GRAPH},
    )


def _said(reading: Reading) -> dict[str, Any]:
    usual = msgspec.to_builtins(Reading())
    return {name: value for name, value in msgspec.to_builtins(reading).items() if value != usual[name]}


def _layout(fields: dict[str, Any]) -> str:
    line = json.JSONEncoder(ensure_ascii=False).encode

    def spread(key: str, value: Any) -> str:
        if key == "history" and value:
            return "{\n    " + ",\n    ".join(line({name: value[name]})[1:-1] for name in value) + "\n  }"
        if key in ("columns", "nodes", "lines", "profiles", "confusion") and value:
            return "[\n    " + ",\n    ".join(map(line, value)) + "\n  ]"
        return line(value)

    return "{\n" + ",\n".join(f'  "{key}": {spread(key, value)}' for key, value in fields.items()) + "\n}\n"


def _checksum(file: _File) -> str:
    """Of the content and not of its spelling, so that a formatter or a change of line ends does no harm."""
    fields = msgspec.to_builtins(msgspec.structs.replace(file, checksum=""))
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def _parse(content: bytes) -> tuple[Graph, Record]:
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut off or is not JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError("it is not a dgp model")
    if type(version := fields.get("version")) is int and version > VERSION:
        raise ValueError(
            f"its format version, {version}, needs a newer dgp; this one reads up to version {VERSION}"
        )
    file = msgspec.convert(fields, _File)
    for holds, fault in _checks(file):
        if not holds:
            raise ValueError(fault)
    graph, record = _build(file)
    for column, rows in enumerate(record.bands):
        if len(rows) != find_bands(graph, column).question.n_branches:
            raise ValueError(f"column {graph.columns[column].name!r} does not have a count for each band")
    return labels.from_texts(graph, file.label_kind), record


def _checks(file: _File) -> Iterator[tuple[bool, str]]:
    """What types cannot say. Each check may rely on those before it."""
    n_classes, columns = len(file.classes), {column.name: column for column in file.columns}
    yield file.version in (1, VERSION), f"there is no format version {file.version}"
    yield _are_values(file.classes), "its classes are not distinct values of one type"
    per_class = [file.frequencies, file.base, file.confusion, *file.confusion, file.fractions or file.base]
    yield (
        all(len(part) == n_classes for part in per_class),
        "base, frequencies or confusion do not fit its classes",
    )
    yield len(set(file.inputs)) == len(file.inputs), "an input is named twice"
    yield len(columns) == len(file.columns), "a column is named twice"
    yield columns.keys() <= set(file.inputs), "a column is not among its inputs"
    for column in file.columns:
        fitting = _are_values(column.categories) if column.kind == "category" else not column.categories
        yield fitting, f"column {column.name!r} has categories that repeat or do not fit its kind"
        yield (
            len(column.words) in (0, 2),
            f"column {column.name!r} does not have one word for no and one for yes",
        )
    yield all(root < len(file.nodes) for root in file.roots), "a root is not one of its nodes"
    for number, node in enumerate(file.nodes):
        links = node.next if isinstance(node, _Test) else [node.next]
        yield all(link is None or link < len(file.nodes) for link in links), f"node {number} links to no node"
        if isinstance(node, _Terminal):
            yield len(node.points) == n_classes, f"node {number} does not have points for each class"
            continue
        yield from _question_checks(node, f"node {number}", columns, node.next, node.rows)
    yield from _policy_checks(file)
    yield from _held_out_checks(file)
    if file.lines is not None:
        yield from _page_checks(file, file.lines, columns)
    n_tests = sum(len(node.next) - 1 for node in file.nodes if isinstance(node, _Test))
    yield n_tests <= MAX_TESTS, f"it has more than the limit of {MAX_TESTS:,} tests"
    yield len({len(values) for values in file.history.values()}) <= 1, "its history's fields differ in length"
    yield file.checksum == _checksum(file), "it was changed after it was saved (its checksum differs)"


def _policy_checks(file: _File) -> Iterator[tuple[bool, str]]:
    n_classes, scaling, decision = len(file.classes), file.scaling, file.decision
    yield (
        (n_classes == 2 or not (scaling or file.leads)) and (n_classes <= 2 or not file.steering.monotonic),
        "it has more than two classes",
    )
    if n_classes > 1:
        is_modest = MIN_SCALE <= file.scale <= MAX_SCALE and max(map(abs, file.base)) <= MAX_POINTS
        yield is_modest and file.errors is None, "its scale or its base does not suit classes"
    else:
        is_page = file.lines is not None and len(file.means) == len(file.lines) + 1 and not decision
        yield is_page, "it has one class, but is no page for a numeric target"
        yield (
            not file.errors or len(file.errors.intervals) == len(file.errors.edges) + 1,
            "it lacks an interval",
        )
    if scaling:
        yield (
            file.lines is not None and scaling.label in file.classes,
            "its scaling is for no class of a page",
        )
        sizes = (abs(scaling.points) + 1, scaling.odds, scaling.double)
        yield all(0 < size < math.inf for size in sizes), "its scaling is impossible"
    if decision:
        weights = decision.weights
        yield (
            len(weights) == n_classes and all(0 < own < math.inf for own in weights),
            "its decision lacks a weight",
        )
        yield max(weights) <= min(weights) * math.exp(MOST_ODDS + 1), "its decision's weights differ too much"
        yield not decision.recall or 0 <= decision.recall[0] < n_classes, "its decision names no class"


def _held_out_checks(file: _File) -> Iterator[tuple[bool, str]]:
    are_whole = all(len(own.rows) == own.n_bands and min(own.rows) >= 0 for own in file.profiles)
    yield len(file.profiles) in (0, len(file.columns)) and are_whole, "its profiles do not fit its columns"
    if found := file.validation:
        n_classes = len(file.classes)
        widths = ((found.confusion, n_classes), (found.calibration, 3), (found.roc, 2), (found.cutoffs, 4))
        yield (
            {GRAPH in trial.figures for trial in found.trials} == {True}
            and found.label in (None, *range(n_classes))
            and len(found.confusion) in (0, n_classes)
            and all(len(row) == width for table, width in widths for row in table),
            "its held-out figures are not whole",
        )


def _question_checks(
    part: _Asking, what: str, columns: dict[str, _Column], *by_branch: Sequence[Any]
) -> Iterator[tuple[bool, str]]:
    yield part.column in columns, f"{what} tests a column that is not listed"
    yield _can_ask(part, columns[part.column]), f"{what} has cuts or groups that do not fit its column"
    otherwise = len(part.cuts) + len(part.groups)
    matched = {max(otherwise, part.missing) + 1} == set(map(len, by_branch)) and part.missing <= otherwise + 1
    yield matched, f"{what} does not have one link and one count of rows for each branch"


def _page_checks(
    file: _File, lines: Sequence[_Line], columns: dict[str, _Column]
) -> Iterator[tuple[bool, str]]:
    yield not (file.nodes or file.roots or file.max_votes), "it has both lines and nodes"
    other = 0 if file.scaling is None else 1 - file.classes.index(file.scaling.label)
    for number, line in enumerate(lines):
        what = f"line {number + 1}"
        yield from _question_checks(line, what, columns, line.steps, line.rows)
        yield line.missing > len(line.cuts) + len(line.groups), f"{what} has no branch for missing values"
        yield bool(line.after) or not line.negated, f"{what} is negated but lies under no line"
        yield len(line.points) == len(line.outcomes) == len(file.classes), f"{what} does not fit the classes"
        yield len(line.points) != 2 or not line.points[other], f"{what} has points for the wrong class"
        yield (
            max(line.steps) > 0 and max(line.steps) * max(map(abs, line.points)) <= MAX_POINTS,
            f"{what} counts no step or too many points",
        )
        yield (
            all(earlier < number and max(lines[earlier].steps) == 1 for earlier in line.after),
            f"{what} does not lie under earlier yes/no lines",
        )
    yield (
        max(depths([line.after for line in lines]), default=0) <= MAX_DEPTH,
        f"a line is more than {MAX_DEPTH} questions deep",
    )


def _are_values(values: Sequence[Scalar]) -> bool:
    kinds = {float if type(value) is int else type(value) for value in values}
    finite = all(math.isfinite(value) for value in values if isinstance(value, float))
    return len(kinds) <= 1 and finite and len(set(map(as_text, values))) == len(values)


def _can_ask(test: _Asking, column: _Column) -> bool:
    if column.kind == "category":
        members = [place for group in test.groups for place in group]
        known = all(place < len(column.categories) for place in members)
        return not test.cuts and known and len(set(members)) == len(members)
    in_range = column.kind == "number" or all(_YEAR_1 <= cut + 1 < _YEAR_10000 for cut in test.cuts)
    return not test.groups and in_range and all(low < high for low, high in pairwise(test.cuts))


def _build(file: _File) -> tuple[Graph, Record]:
    places = {column.name: place for place, column in enumerate(file.columns)}

    def question(part: _Asking) -> Question:
        return Question(places[part.column], part.cuts, part.groups, part.missing)

    graph = Graph(
        roots=file.roots,
        columns=tuple(
            Column(
                column.name,
                column.kind,
                column.categories,
                column.ordered,
                column.words,
                msgspec.convert(column.reading, Reading),
            )
            for column in file.columns
        ),
        nodes=tuple(
            Test(question(node), node.next) if isinstance(node, _Test) else Terminal(node.points, node.next)
            for node in file.nodes
        ),
        **{field: getattr(file, field) for field in _AS_IN_GRAPH},
    )
    history = {
        field: tuple(math.nan if value is None else value for value in values)
        for field, values in file.history.items()
    }
    traffic = tuple(node.rows if isinstance(node, _Test) else (node.rows,) for node in file.nodes)
    if file.lines is not None:
        lines = [
            Line(question(line), line.steps, line.points, line.after, line.negated) for line in file.lines
        ]
        graph, traffic = with_lines(graph, lines), tuple(line.rows for line in file.lines)
    importances = tuple(column.importance for column in file.columns)
    outcomes = tuple(line.outcomes for line in file.lines or ())
    bands = tuple(column.bands for column in file.columns if file.lines is not None)
    return graph, Record(
        file.target,
        traffic,
        file.confusion,
        importances,
        history,
        outcomes,
        bands,
        file.leads,
        **{field: getattr(file, field) for field in _AS_IN_RECORD},
    )
