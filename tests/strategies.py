"""Random tables and frozen models, each made from a seed so that hypothesis can replay them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from dgp.data.columns import UNSEEN, Column
from dgp.data.questions import Question
from dgp.data.target import Classes, Number, Tariff
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.scorecard import card
from dgp.scorecard.bands import band_by, probes

seeds = st.integers(0, 2**32 - 1)
COLUMNS = (Column("a", "number"), Column("b", "number"), Column("c", "category", ("p", "q", "r", "s")))
CUTS = (-1.5, 0.0, 2e-5)


def mixed_table(seed, n_rows=200, n_classes=2):
    """Numbers with gaps, a category and noise; the label depends on the first two."""
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=n_rows), rng.choice(["red", "green", "blue", "grey"], n_rows)
    signal = size + (colour == "red") + rng.normal(scale=0.3, size=n_rows)
    labels = np.argsort(np.argsort(signal)) * n_classes // n_rows
    size[rng.random(n_rows) < 0.05] = np.nan
    frame = pd.DataFrame({"size": size, "colour": colour, "noise": rng.normal(size=n_rows)})
    return frame, pd.Series(labels).map("class {}".format)


def make_graph(inputs, columns, classes, frequencies, nodes, roots, start, max_votes=None, scale=1.0):
    target = Classes(name="target", labels=classes, frequencies=frequencies, scale=scale)
    return Graph(
        inputs=inputs,
        columns=columns,
        target=target,
        start=start,
        nodes=nodes,
        roots=roots,
        max_votes=max_votes,
    )


def random_question(rng, columns=COLUMNS, cuts=CUTS):
    column = int(rng.integers(len(columns)))
    if columns[column].kind == "category":
        branches = rng.integers(3, size=len(columns[column].categories))
        groups = tuple(filter(None, (tuple(np.flatnonzero(branches == b).tolist()) for b in range(2))))
        asked = {"groups": groups}
    else:
        usable = cuts if columns[column].kind == "number" else (-1.0, 1_600_000_019.0, 1_700_006_399.0)
        asked = {
            "cuts": tuple(sorted(rng.choice(usable, rng.choice([0, 1, 1, 1, 2]), replace=False).tolist()))
        }
    otherwise = len(*asked.values())
    return Question(column, **asked, missing=int(rng.integers(otherwise + 2)) if otherwise else 1)


def random_graph(seed, columns=COLUMNS, cuts=CUTS, classes=("x", "y", "z")):
    """Any graph at all: cycles, chains of terminals, repeated roots, with and without a cap on votes."""
    rng = np.random.default_rng(seed)
    n_nodes, acyclic = int(rng.integers(1, 16)), rng.random() < 0.4

    def link(source):
        targets = range(source + 1 if acyclic else 0, n_nodes)
        return int(rng.choice(targets)) if targets and rng.random() < 0.8 else None

    def points():
        return tuple((rng.integers(-1, 3, len(classes)) * (rng.random(len(classes)) < 0.4)).tolist())

    nodes = []
    for number in range(n_nodes):
        if rng.random() < 0.5:
            question = random_question(rng, columns, cuts)
            nodes.append(Test(question, tuple(link(number) for _ in range(question.n_branches))))
        else:
            nodes.append(Terminal(points(), link(number)))
    return make_graph(
        inputs=tuple(column.name for column in columns),
        columns=columns,
        classes=classes,
        frequencies=tuple(rng.integers(1, 4, len(classes)).astype(float).tolist()),
        nodes=tuple(nodes),
        roots=tuple(rng.integers(n_nodes, size=rng.integers(1, 5)).tolist()),
        start=points(),
        max_votes=None if rng.random() < 0.5 else int(rng.integers(1, 5)),
        scale=0.5,
    )


def random_bands(rng, columns, cuts):
    place = int(rng.integers(len(columns)))
    usable = cuts if columns[place].kind == "number" else (-1.0, 1_600_000_019.0, 1_700_006_399.0)
    values = probes(columns[place], [Question(place, tuple(sorted(usable)))])
    while True:
        keys = rng.integers(3, size=len(values)) * (rng.random(len(values)) < 0.7)
        question = band_by(place, columns[place], values, keys.tolist(), rng.random() < 0.3)[0]
        if question.n_branches > 1:
            return question


def random_card(seed, columns=COLUMNS, cuts=CUTS, classes=("x", "y", "z"), is_tidy=False):
    """Any card, for any target. Unless it `is_tidy`, a condition need not be another test's bands."""
    rng, n_classes = np.random.default_rng(seed), len(classes)
    if classes:
        target = Classes(
            name="target",
            labels=classes,
            frequencies=tuple(rng.integers(1, 4, n_classes).astype(float).tolist()),
            ranks=tuple(rng.permutation(n_classes).tolist())
            if n_classes == 2 or rng.random() < 0.4
            else None,
            scale=0.5,
        )
        intercepts = rng.uniform(-3, 3, n_classes) if target.ranks else rng.uniform(0, 0.99, n_classes)
        target = replace(target, intercepts=tuple(intercepts.round(2).tolist()))
    elif rng.random() < 0.4:
        target = Tariff(name="target", has_floor=True)
    else:
        target = Number(
            name="target", unit=float(rng.choice([0.01, 0.2, 1, 5000])), has_floor=bool(rng.random() < 0.5)
        )

    def points():
        if isinstance(target, Tariff):
            return (round(float(rng.lognormal(0, 0.5)), 2),)
        size = len(target.point_titles)
        return tuple((rng.integers(-4, 5, size) * (rng.random(size) < 0.8)).tolist())

    def some_bands(question):
        chosen = rng.permutation(question.n_branches)[: rng.integers(1, question.n_branches)]
        return card.Condition(question, tuple(sorted(chosen.tolist())))

    tests = []
    for _ in range(rng.integers(1, 7)):
        question, conditions = random_bands(rng, columns, cuts), ()
        if tests and rng.random() < 0.5:
            parent = tests[rng.integers(len(tests))]
            conditions = (*parent.conditions, some_bands(parent.question))
        elif not is_tidy and rng.random() < 0.2:
            conditions = tuple(
                some_bands(random_bands(rng, columns, cuts)) for _ in range(rng.integers(1, 3))
            )
        test = card.Test(question, tuple(points() for _ in range(question.n_branches)), conditions)
        taken = [(own.conditions, own.question.column) for own in tests]
        is_repeated = (conditions, question.column) in taken or len(
            {own.column for own in test.questions}
        ) <= len(conditions)
        tests += [] if is_tidy and is_repeated else [test]
    inputs = tuple(column.name for column in columns)
    return card.Scorecard(
        inputs=inputs, columns=columns, target=target, start=points(), tests=tuple(tests)
    ).with_codes()


def every_row():
    """Encoded rows that take every combination of branches that COLUMNS and CUTS allow."""
    numbers = [*CUTS, 7.0, np.nan]
    return np.array(list(itertools.product(numbers, numbers, [0, 1, 2, 3, UNSEEN, np.nan])))


def decoded(rows):
    """Rows of COLUMNS as a user's frame."""
    names = {**dict(enumerate(COLUMNS[2].categories)), UNSEEN: "new"}
    return pd.DataFrame({"a": rows[:, 0], "b": rows[:, 1], "c": [names.get(code) for code in rows[:, 2]]})
