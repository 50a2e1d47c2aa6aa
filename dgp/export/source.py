"""Python and JavaScript: the model as a table, set into a short program that reads it."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from dgp.data.columns import Column, Scalar
from dgp.data.questions import Question
from dgp.data.reading import MISSING
from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.data.words import NO_VALUE
from dgp.graph.nodes import Graph, Node, Terminal
from dgp.scorecard.bands import labels
from dgp.scorecard.card import Scorecard, Test

_MODULE_END = "export { classes, predict, predictProba, walk };\n"


def to_python(scorer: Scorer) -> str:
    """A module with `predict(row)` and `predict_proba(row)`. It is ASCII, so any encoding can hold it."""
    return _fill("runtime.py", "MODEL: dict[str, Any] = ", _table(scorer), ascii)


def to_javascript(scorer: Scorer, as_module: bool = False) -> str:
    """A script with `predict(row)` and `predictProba(row)`, which is safe inside a page's script element."""
    table = _table(scorer)  # JavaScript would round the labels beyond 2**53
    table["classes"] = [str(x) if isinstance(x, int) and abs(x) > 2**53 else x for x in table["classes"]]
    script = _fill(
        "runtime.js", "const MODEL = ", table, lambda value: json.dumps(value).replace("<", "\\u003c")
    )
    return script.rpartition("if (typeof module")[0] + _MODULE_END if as_module else script


def plain_labels(target: Classes) -> list[Scalar]:
    """The labels, as text where no other language has their type."""
    return [label if isinstance(label, Scalar) else str(label) for label in target.labels]


def _table(scorer: Scorer) -> dict[str, Any]:
    target: Any = scorer.target
    if isinstance(target, Classes):
        outcome: dict[str, Any] = {
            "classes": plain_labels(target),
            "ranks": target.ranks and list(target.ranks),
            "scale": target.scale,
            "offsets": target.offsets.tolist(),
            "bonus": target.bonus,
            "preference": target.preference,
        }
    else:
        outcome = {"classes": [], "unit": list(target.ratio), "has_floor": target.has_floor}
    if isinstance(scorer, Graph):
        nodes = [_node(scorer, node) for node in scorer.nodes]
        parts: dict[str, Any] = {"max_votes": scorer.max_votes, "roots": list(scorer.roots), "nodes": nodes}
    else:
        assert isinstance(scorer, Scorecard)
        tests = [_test(scorer, test) for test in scorer.tests]
        parts = {"multiplies": target.combine is np.multiply, "tests": tests}
    parts["columns"] = [_reading(scorer, source) for source in scorer.sources]
    parts["derived"] = [
        {"name": column.name, "formula": column.derivation, "of": [source.name for source in column.inputs]}
        for column in scorer.columns
        if column.derivation
    ]
    return {"start": list(scorer.start), **parts, **outcome, "gaps": sorted(NO_VALUE)}


def _question(scorer: Scorer, question: Question) -> dict[str, Any]:
    groups = {"groups": list(map(list, question.groups)), "otherwise": question.otherwise}
    asked = groups if question.groups else {"cuts": list(question.cuts)}
    return {"column": scorer.columns[question.column].name, **asked, "missing": question.missing}


def _node(graph: Graph, node: Node) -> dict[str, Any]:
    if isinstance(node, Terminal):
        return {"points": list(node.points), "next": node.next}
    return {**_question(graph, node.question), "next": list(node.next)}


def _test(card: Scorecard, test: Test) -> dict[str, Any]:
    said = labels(card.column_of(test), test.question)
    only_if = [_question(card, one.question) | {"among": list(one.branches)} for one in test.conditions]
    bands = [{"band": band, "points": list(points)} for band, points in zip(said, test.points, strict=True)]
    return _question(card, test.question) | {"only_if": only_if, "bands": bands}


def _reading(scorer: Scorer, column: Column) -> dict[str, Any]:
    """How a column is read. Of its categories, only those that differ from an unknown one are named."""
    reading = column.reading
    fields = {"name": column.name, "kind": column.kind, "numbers": column.has_numbers}
    if column.kind != "category":
        gaps = {"gaps": sorted(reading.gaps - NO_VALUE), "missing": reading.missing_numbers}
        return fields | gaps | {"unit": reading.unit or "", "decimal": reading.decimal or "."}
    listed = scorer.named_categories(column)
    keys = [
        [[key, None if at == MISSING else at] for key, at in table.items() if at in listed or at == MISSING]
        for table in column.keys
    ]
    return fields | {"keys": keys}


def _fill(runtime: str, assignment: str, table: dict[str, Any], literal: Callable[[Any], str]) -> str:
    def spread(value: Any, indent: str) -> str:
        """Tables have a line for each row."""
        inner = indent + "    "
        if isinstance(value, dict) and (value is table or "bands" in value):
            lines = (f"{inner}{literal(key)}: {spread(item, inner)},\n" for key, item in value.items())
            return "{\n" + "".join(lines) + indent + "}"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + "".join(f"{inner}{spread(item, inner)},\n" for item in value) + indent + "]"
        return literal(value)

    template = files(__package__).joinpath(runtime).read_text("utf-8")
    return template.replace(assignment + "{}", assignment + spread(table, ""), 1)
