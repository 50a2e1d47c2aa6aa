"""Models and rows that are hard on every output: odd names, every kind of column, values beside each cut."""

import datetime
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from dgp.data.columns import Column
from dgp.graph.nodes import Test
from dgp.graph.policy import Decision
from dgp.graph.predict import Predictor
from dgp.graph.record import make_record
from dgp.model import Model
from tests.strategies import random_graph, random_page

TEXTS = (
    "it's",
    'say "hi"',
    "a]b[c(d)",
    "-- /* */ # //",
    "select",
    "</script><img src=x onerror=alert(1)><!--",
    "größe 大小 🙂",
    "back\\slash \\N \\",
    "two\nlines\u2028",
    "{0} %s ${x} {{ y }} $a$ &amp;",
    "__proto__",
    "constructor",
    " padded ",
    "missing",
    "a, b or c",
    "answers",
    "label",
    "t",
)
LABELS = (("no", "yes"), (False, True), (-1, 0, 7), (1.0, 2.0), ("a", "A", "ü" * 70, "ü" * 71), TEXTS[:11])
CUTS = (-1e300, -1.5, 0.0, 2e-5, 0.1 + 0.2, 54.0, 1234.5678, 2.0**53, 1e-200)
_EPOCH = datetime.datetime(1970, 1, 1)


def awkward_model(seed):
    """Any graph or page, on columns of every kind."""
    rng = np.random.default_rng(seed)
    kinds = [
        ("number",),
        ("number",),
        ("date",),
        ("category", ("", "1", *TEXTS[seed % 3 :: 3])),
        ("category", (False, True)),
        ("category", (1e-7, 1, 2.5, 30)),
    ]
    names = rng.choice(TEXTS, len(kinds), replace=False).tolist()
    columns = tuple(Column(name, *kind) for name, kind in zip(names, kinds, strict=True))
    make = random_page if seed % 2 else random_graph
    graph = make(seed, columns, CUTS, LABELS[rng.integers(len(LABELS))])
    costs = Decision(tuple(rng.choice([1.0, 2.0, 7.5], len(graph.classes)).tolist()), "costs")
    return as_model(replace(graph, decision=costs if seed % 3 == 0 else None))


def as_model(graph):
    """A graph, with the record of some rows."""
    predictor = Predictor(graph)
    values, n_rows = predictor.encode(as_table(edge_rows(graph, 40)))
    labels = np.arange(n_rows) % len(graph.classes)
    return Model(graph, make_record(predictor, values, labels, np.ones(n_rows, int), "target"))


def edge_rows(graph, n_rows):
    """Dicts of values on and beside each cut, of every category, unseen and missing."""
    rng = np.random.default_rng(0)
    choices = {column.name: [None, *_values(graph, place)] for place, column in enumerate(graph.columns)}
    return [{name: cells[rng.integers(len(cells))] for name, cells in choices.items()} for _ in range(n_rows)]


def as_table(rows):
    return pd.DataFrame(rows, index=range(len(rows)), dtype=object)


def _values(graph, place):
    column = graph.columns[place]
    questions = [node.question for node in graph.nodes if isinstance(node, Test)]
    cuts = [cut for question in questions if question.column == place for cut in question.cuts] or [0.0]
    if column.kind == "number":
        return [
            x for cut in cuts for x in (math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf))
        ]
    if column.kind == "date":
        steps = (-86_399, 0, 0.999, 1, 2, 86_401)
        return [_EPOCH + datetime.timedelta(seconds=cut + step) for cut in cuts for step in steps]
    first = column.categories[0] if column.categories else ""
    return [
        *column.categories,
        *([] if isinstance(first, bool) else ["new" if isinstance(first, str) else 4]),
    ]
