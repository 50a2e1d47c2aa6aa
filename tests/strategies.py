"""Random tables and frozen graphs, each made from a seed so that hypothesis can replay them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from dgp.data.columns import UNSEEN, Column
from dgp.data.questions import Question
from dgp.graph.lines import with_lines
from dgp.graph.nodes import Graph, Line, Terminal, Test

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
    return Graph(
        inputs=tuple(column.name for column in columns),
        columns=columns,
        classes=classes,
        frequencies=tuple(rng.integers(1, 4, len(classes)).astype(float).tolist()),
        nodes=tuple(nodes),
        roots=tuple(rng.integers(n_nodes, size=rng.integers(1, 5)).tolist()),
        base=points(),
        max_votes=None if rng.random() < 0.5 else int(rng.integers(1, 5)),
        scale=0.5,
    )


def random_page(seed, columns=COLUMNS, cuts=CUTS, classes=("x", "y", "z")):
    """Any page: ladders, and lines under a yes, under a no and under two lines."""
    rng = np.random.default_rng(seed)
    lines, depths = [], []
    for _ in range(rng.integers(1, 9)):
        question = random_question(rng, columns, cuts)
        n_values = question.otherwise + 1
        steps = rng.permutation(n_values).tolist() if n_values > 1 else [0]
        if columns[question.column].kind == "number" and rng.random() < 0.5:
            marks, upward = (rng.integers(-3, 3) + np.arange(rng.integers(2, 5))) * 2.5, rng.random() < 0.5
            question = Question(question.column, tuple(np.nextafter(marks, marks - upward).tolist()))
            steps = sorted(range(len(marks) + 1), reverse=not upward)
        steps.append(int(rng.integers(max(steps) + 1)) if max(steps) else 1)
        points = (rng.integers(-4, 5, len(classes)) * (rng.random(len(classes)) < 0.7)).tolist()
        points[0] *= len(classes) > 2
        open_lines = [place for place, line in enumerate(lines) if not line.is_ladder and depths[place] < 3]
        after = tuple(sorted(rng.permutation(open_lines)[: rng.choice([0, 1, 1, 2])].tolist()))
        depths.append(1 + max((depths[place] for place in after), default=0))
        question = replace(question, missing=question.otherwise + 1)
        lines.append(Line(question, tuple(steps), tuple(points), after, bool(after and rng.random() < 0.3)))
    base = rng.integers(0, 4, len(classes)) * ([1, 0] if len(classes) == 2 else 1)
    blank = replace(random_graph(seed, columns, cuts, classes), max_votes=None, base=tuple(base.tolist()))
    return with_lines(
        replace(blank, fractions=tuple(rng.random(len(classes)).round(2).clip(0, 0.99).tolist())), lines
    )


def every_row():
    """Encoded rows that take every combination of branches that COLUMNS and CUTS allow."""
    numbers = [*CUTS, 7.0, np.nan]
    return np.array(list(itertools.product(numbers, numbers, [0, 1, 2, 3, UNSEEN, np.nan])))


def decoded(rows):
    """Rows of COLUMNS as a user's frame."""
    names = {**dict(enumerate(COLUMNS[2].categories)), UNSEEN: "new"}
    return pd.DataFrame({"a": rows[:, 0], "b": rows[:, 1], "c": [names.get(code) for code in rows[:, 2]]})
