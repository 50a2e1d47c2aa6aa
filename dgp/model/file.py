"""The model file: JSON with a test to a line, checked in full before any of it is used."""

import dataclasses
import hashlib
import json
import os
from typing import Any

import msgspec
from msgspec import Struct

from dgp.data.atomic import write_atomically
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.scorer import Scorer
from dgp.data.target import Classes, Number, number_target
from dgp.graph import nodes
from dgp.model import labels, migration
from dgp.model.checks import check
from dgp.scorecard.card import Scorecard, Steering, Test
from dgp.validation.record import Record

FORMAT, VERSION = "dgp-model", 3
MAX_BYTES = 64 * 2**20
_SPREAD = ("columns", "tests", "nodes", "record")


class _Node(Struct, omit_defaults=True):
    """A test, or without a question a terminal."""

    next: tuple[int | None, ...]
    rows: tuple[int, ...]
    question: Question | None = None
    points: tuple[int, ...] = ()

    def built(self) -> nodes.Node:
        if not self.question and len(self.next) != 1:
            raise ValueError("a terminal does not have one link")
        return (
            nodes.Test(self.question, self.next) if self.question else nodes.Terminal(self.points, *self.next)
        )


class _File(Struct, kw_only=True):
    """It has `classes` or a `number`; and a scorecard's `tests` or a graph's `nodes`."""

    classes: Classes | None = None
    label_kind: labels.Kind | None = None
    number: Number | None = None
    inputs: tuple[str, ...]
    columns: tuple[Column, ...]
    start: tuple[int | float, ...]
    tests: tuple[Test, ...] | None = None
    steering: Steering = Steering()
    nodes: tuple[_Node, ...] = ()
    roots: tuple[int, ...] = ()
    max_votes: int | None = None
    record: Record


def save(scorer: Scorer, record: Record, path: str | os.PathLike[str]) -> None:
    """Write the file, whole or not at all."""
    write_atomically(path, encode(scorer, record))


def encode(scorer: Scorer, record: Record) -> bytes:
    """The file's content, and only if it will load."""
    try:
        fields = {"format": FORMAT, "version": VERSION, **_plain(_describe(scorer, record))}
        content = _layout(fields | {"checksum": _checksum(fields)}).encode(errors="backslashreplace")
        _parse(content)
    except ValueError as error:
        raise ValueError(f"The model cannot be saved: {error}.") from None
    return content


def load(path: str | os.PathLike[str]) -> tuple[Scorer, Record]:
    """Read a file of any version that `save` has written."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        return _parse(content)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)} cannot be loaded: {error}.") from None


def _describe(scorer: Scorer, record: Record) -> _File:
    file = _File(inputs=scorer.inputs, columns=scorer.columns, start=scorer.start, record=record)
    if isinstance(scorer.target, Classes):
        file.label_kind = labels.kind_of(scorer.target.labels)
        file.classes = labels.as_texts(scorer.target, file.label_kind)
    elif isinstance(scorer.target, Number):
        file.number = scorer.target
    if isinstance(scorer, Scorecard):
        file.tests, file.steering = scorer.tests, scorer.steering
    elif isinstance(scorer, nodes.Graph):
        file.roots, file.max_votes = scorer.roots, scorer.max_votes
        file.nodes = tuple(
            _Node(node.links, rows, getattr(node, "question", None), getattr(node, "points", ()))
            for node, rows in zip(scorer.nodes, scorer.traffic, strict=True)
        )
    return file


def _build(file: _File) -> Scorer:
    shared: dict[str, Any] = {"inputs": file.inputs, "columns": file.columns, "start": file.start}
    if file.number and not file.classes and file.tests is not None:
        settings = dataclasses.asdict(file.number)
        return Scorecard(**shared, target=number_target(**settings), tests=file.tests, steering=file.steering)
    if file.number or not file.classes:
        raise ValueError("it does not have one target that suits it")
    if file.tests is not None:
        return Scorecard(**shared, target=file.classes, tests=file.tests, steering=file.steering)
    shared |= {"roots": file.roots, "max_votes": file.max_votes}
    shared["traffic"] = tuple(node.rows for node in file.nodes)
    return nodes.Graph(**shared, target=file.classes, nodes=tuple(node.built() for node in file.nodes))


def _plain(value: Any) -> Any:
    """As JSON's own types, without the fields that have their defaults."""
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Struct):
        fields: Any = msgspec.structs.fields(value)
    elif dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
    else:
        return value
    given = ((part.name, getattr(value, part.name), part.default) for part in fields)
    return {name: _plain(item) for name, item, default in given if item != default or name == "family"}


def _layout(fields: dict[str, Any]) -> str:
    line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def spread(key: str, value: Any) -> str:
        if key not in _SPREAD or not value:
            return line(value)
        if isinstance(value, dict):
            return "{\n    " + ",\n    ".join(line({name: value[name]})[1:-1] for name in value) + "\n  }"
        return "[\n    " + ",\n    ".join(map(line, value)) + "\n  ]"

    return "{\n" + ",\n".join(f'  "{key}": {spread(key, value)}' for key, value in fields.items()) + "\n}\n"


def _checksum(fields: dict[str, Any]) -> str:
    """Of the content and not of its spelling, so that a formatter that writes 1.0 as 1 does no harm."""
    content = json.loads(json.dumps(fields | {"checksum": ""}), parse_int=float)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _parse(content: bytes) -> tuple[Scorer, Record]:
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        fields = json.loads(content, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut off or is not JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError("it is not a dgp model")
    if type(version := fields.get("version")) is not int or version < 1:
        raise ValueError(f"there is no format version {version!r}")
    if version > VERSION:
        raise ValueError(
            f"its format version, {version}, needs a newer dgp; this one reads up to version {VERSION}"
        )
    if version < VERSION:
        scorer, record, label_kind = migration.convert(fields)
    elif fields.get("checksum") != _checksum(fields):
        raise ValueError(migration.CHANGED)
    else:
        file = msgspec.convert(fields, _File)
        scorer, record, label_kind = _build(file), file.record, file.label_kind
    check(scorer, record)
    if isinstance(scorer.target, Classes):
        scorer = dataclasses.replace(scorer, target=labels.from_texts(scorer.target, label_kind))
    return scorer, record


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")
