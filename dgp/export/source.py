"""Python and JavaScript: the graph as a table, set into a short program that walks it."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from dgp.data.columns import Column, Scalar
from dgp.data.reading import MISSING
from dgp.data.words import NO_VALUE
from dgp.graph.nodes import Graph, Node, Terminal, Test

_MODULE_END = "export { classes, predict, predictProba, walk };\n"


def to_python(graph: Graph) -> str:
    """A module with `predict(row)` and `predict_proba(row)`. It is ASCII, so any encoding can hold it."""
    return _fill("runtime.py", "MODEL: dict[str, Any] = ", _table(graph, plain_labels(graph)), ascii)


def to_javascript(graph: Graph, as_module: bool = False) -> str:
    """A script with `predict(row)` and `predictProba(row)`, which is safe inside a page's script element."""
    # JavaScript would round the labels beyond 2**53.
    labels = [str(x) if isinstance(x, int) and abs(x) > 2**53 else x for x in plain_labels(graph)]
    script = _fill("runtime.js", "const MODEL = ", _table(graph, labels), _javascript)
    return script.rpartition("if (typeof module")[0] + _MODULE_END if as_module else script


def plain_labels(graph: Graph) -> list[Scalar]:
    """The labels, as text where no other language has their type."""
    return [label if isinstance(label, Scalar) else str(label) for label in graph.classes]


def _table(graph: Graph, labels: list[Scalar]) -> dict[str, Any]:
    def describe(node: Node) -> dict[str, Any]:
        if isinstance(node, Terminal):
            return {"points": list(node.points), "next": node.next}
        question, column = node.question, graph.columns[node.question.column]
        groups = list(map(list, question.groups))
        asked = {"groups": groups} if groups else {"cuts": list(question.cuts)}
        return {"column": column.name, **asked, "missing": question.missing, "next": list(node.next)}

    return {
        "classes": labels,
        "preference": graph.preference,
        "bonus": graph.bonus,
        "unit": list(map(float, graph.unit)) if graph.is_numeric else None,
        "has_floor": graph.has_floor,
        "ties": graph.tie_offsets.tolist(),
        "scale": graph.scale,
        "base": list(graph.base),
        "max_votes": graph.max_votes,
        "roots": list(graph.roots),
        "columns": [_reading(graph, place, column) for place, column in enumerate(graph.columns)],
        "gaps": sorted(NO_VALUE),
        "nodes": list(map(describe, graph.nodes)),
    }


def _reading(graph: Graph, place: int, column: Column) -> dict[str, Any]:
    """How a column is read. Of its categories, only those that a test lists are named."""
    reading, own = column.reading, {"name": column.name, "kind": column.kind, "numbers": column.has_numbers}
    if column.kind != "category":
        gaps = {"gaps": sorted(reading.gaps - NO_VALUE), "missing": reading.missing_numbers}
        return own | gaps | {"unit": reading.unit or "", "decimal": reading.decimal or "."}
    questions = [node.question for node in graph.nodes if isinstance(node, Test)]
    listed = {
        at for question in questions if question.column == place for group in question.groups for at in group
    }
    keys = [
        [[key, None if at == MISSING else at] for key, at in table.items() if at in listed or at == MISSING]
        for table in column.keys
    ]
    return own | {"keys": keys}


def _fill(runtime: str, assignment: str, table: dict[str, Any], literal: Callable[[Any], str]) -> str:
    def spread(key: str, value: Any) -> str:
        if key in ("columns", "nodes"):
            return "[\n" + "".join(f"        {literal(item)},\n" for item in value) + "    ]"
        return literal(value)

    fields = "".join(f"    {literal(key)}: {spread(key, value)},\n" for key, value in table.items())
    template = files(__package__).joinpath(runtime).read_text("utf-8")
    return template.replace(assignment + "{}", assignment + "{\n" + fields + "}", 1)


def _javascript(value: Any) -> str:
    return json.dumps(value).replace("<", "\\u003c")
