"""Models and rows that are hard on every output: odd names, every kind of column, values beside each cut."""

import datetime
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from dgp.data.columns import Column, derived
from dgp.data.questions import Question
from dgp.data.rows import weigh
from dgp.data.target import Decision, Number
from dgp.model import Model
from dgp.scorecard.card import Scorecard, Test
from dgp.validation.record import make_record
from tests.strategies import random_card, random_graph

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


def awkward_model(seed, is_numeric=False, names=TEXTS):
    """Any graph, or for an odd seed or a number any card, on columns of every kind."""
    rng = np.random.default_rng(seed)
    kinds = [
        ("number",),
        ("number",),
        ("date",),
        ("category", ("", "1", *TEXTS[seed % 3 :: 3])),
        ("category", (False, True)),
        ("category", (1e-7, 1, 2.5, 30)),
    ]
    names = rng.choice(names, len(kinds), replace=False).tolist()
    columns = tuple(Column(name, *kind) for name, kind in zip(names, kinds, strict=True))
    if is_numeric:
        return as_model(random_card(seed, columns, CUTS, ()))
    scorer = (random_card if seed % 2 else random_graph)(
        seed, columns, CUTS, LABELS[rng.integers(len(LABELS))]
    )
    costs = Decision(tuple(rng.choice([1.0, 2.0, 7.5], len(scorer.target.labels)).tolist()), "costs")
    return as_model(replace(scorer, target=replace(scorer.target, decision=costs if seed % 3 == 0 else None)))


def calendar_model():
    """A card whose total spells a date's weekday, month and third of the day; rows; and their totals."""
    day = Column("day", "date")
    columns = tuple(derived(part, [day]) for part in ("weekday", "month", "hour"))
    questions = [
        Question(at, groups=tuple((own,) for own in range(n)), unlisted=0) for at, n in enumerate((7, 12))
    ]
    questions.append(Question(2, cuts=(7.0, 15.0)))
    tests = tuple(
        Test(own, tuple((band * worth,) for band in range(own.n_branches)))
        for own, worth in zip(questions, (1, 1000, 10), strict=True)
    )
    card = Scorecard(inputs=("day",), columns=columns, target=Number(name="code"), start=(0,), tests=tests)
    seconds = np.random.default_rng(0).integers(-2e9, 7e9, 300).tolist()
    moments = [_EPOCH + datetime.timedelta(seconds=own) for own in seconds]
    moments += [
        datetime.datetime(year, 3, 1) - datetime.timedelta(seconds=s)
        for year in (1904, 2000, 2100)
        for s in (0, 1)
    ]
    rows = [{"day": own} for own in (None, *moments)]
    codes = [own.weekday() + 1000 * (own.month - 1) + 10 * (own.hour // 8) for own in moments]
    return as_model(card.with_codes(), as_table(rows)), rows, [0, *codes]


def as_model(scorer, table=None):
    """A graph or a card, with the record of some rows."""
    values, n_rows = scorer.encode(as_table(edge_rows(scorer, 40)) if table is None else table)
    n_classes = len(getattr(scorer.target, "labels", ()))
    rows = weigh(np.arange(n_rows) % n_classes if n_classes else np.arange(n_rows, dtype=float))
    record = make_record(
        scorer, scorer.totals(values, n_rows), rows, lambda drawn: [own[drawn] for own in values]
    )
    return Model(scorer.counted(values, rows), record)


def edge_rows(graph, n_rows):
    """Dicts of values on and beside each cut, of every category, unseen and missing."""
    rng = np.random.default_rng(0)
    choices = {column.name: [None, *_values(graph, place)] for place, column in enumerate(graph.columns)}
    return [{name: cells[rng.integers(len(cells))] for name, cells in choices.items()} for _ in range(n_rows)]


def as_table(rows):
    return pd.DataFrame(rows, index=range(len(rows)), dtype=object)


def _values(graph, place):
    column = graph.columns[place]
    cuts = [cut for question in graph.questions if question.column == place for cut in question.cuts] or [0.0]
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
