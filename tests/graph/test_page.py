import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from dgp.data.columns import Column
from dgp.data.cuts import cut_at
from dgp.data.questions import Question
from dgp.graph.lines import answer, with_lines
from dgp.graph.nodes import Graph, Line
from dgp.graph.predict import Predictor
from dgp.graph.wording import spoken_bound
from dgp.structure.leaves import graph_leaves
from tests.awkward import as_model, as_table, awkward_model, edge_rows
from tests.strategies import every_row, random_page, seeds

COLUMNS = (Column("a", "number"), Column("b", "number"), Column("c", "category", tuple("pqrstuvwxyz")))
TIMES = {"once": 1, "twice": 2}


def holds(said, value, groups):
    """What a reader takes "> 3", "is not p or q" or "group A" to mean."""
    if said == "is not missing" or said == "is missing":
        return said != "is missing"
    if isinstance(value, str):
        named = groups[found[1]] if (found := re.search(r"group (\w)", said)) else said
        return (value in re.findall(r"\w+", named)) != bool(re.match("(is )?not ", said))
    return any(
        eval(" and ".join(f"{value!r} {side}" for side in part.split(" and "))) for part in said.split(" or ")
    )


def count_steps(text, points, row, if_missing, groups):
    """How many times a line counts its points, which for two classes are those of one step."""

    def as_steps(amount):
        return TIMES.get(amount) or (
            int(amount.split()[0]) if "times" in amount else int(amount) / (points or 1)
        )

    column, said = re.fullmatch(r"(\w):? (.*)", text).groups()
    said, note = re.fullmatch(r"(.*?)(?: \((or|.* if) missing\))?", said).groups()
    if (value := row[column]) is None:
        if note:
            return 1 if note == "or" else as_steps(note.removesuffix(" if"))
        return 1 if said == "is missing" or if_missing == "" else as_steps(if_missing or "0")
    if even := re.search(r"each full (\S+) (above|below) (\S+), up to (\d+)", said):
        stride = float(even[1]) * (1 if even[2] == "above" else -1)
        marks = (float(even[3]) + stride * np.arange(1, int(even[4]) + 1)).round(9)
        return np.count_nonzero(value >= marks if stride > 0 else value <= marks)
    if text[1] == ":":
        rungs = (rung.split(" for ") for rung in said.split("; "))
        return sum(as_steps(amount) for amount, members in rungs if holds(members, value, groups))
    return int(holds(said, value, groups))


def with_a_pencil(printout, row, classes):
    """Each class's total, from one reading of the page and nothing else."""
    table, notes = printout.split("rows\n", 1)[1].split("\n\n")
    notes = " ".join(notes.split())
    groups = dict(re.findall(r"Group (\w): (.*?)\.", notes))
    footnote = re.findall(r"(\d+)(?: \((.*?)\))?", notes.partition("; but line")[2])
    if_missing = {number: re.sub(r"×(\d+)", r"\1 times", amount) for number, amount in footnote}
    starts = re.search(r"Start with (.*?)\.", " ".join(printout.split()))
    totals = {
        label: int(start)
        for start, label in re.findall(r"(\d+) for (\w+)", starts[1] if starts else "0 for yes")
    }
    applies, path = {}, []
    for entry in re.findall(r"^\d.*?%$", table, re.MULTILINE | re.DOTALL):
        number, indent, rest = re.fullmatch(r"(\d)  ( *)(.*?) +[\d.]+%", entry, re.DOTALL).groups()
        text, points = re.fullmatch(r"(.*?)\s\s+((?:0 to )?[+-]?\d+|[xyz] [+-].*)", rest, re.DOTALL).groups()
        text, path = " ".join(text.split()), [*path[: len(indent) // 4], number]
        is_asked = True
        if indent:
            is_asked, text = applies[path[-2]], text.removeprefix("and ")
        elif text.startswith(("line", "neither")):
            gate, text = text.split(", and ", 1)
            is_asked = any(applies[named] for named in re.findall(r"\d", gate)) != (
                "not" in gate or "nor" in gate
            )
        if len(classes) > 2:
            votes = {label: int(amount) for label, amount in re.findall(r"(\w) ([+-]\d+)", points)}
        else:
            votes = {"yes": int(re.search(r": ([+-]?\d+) for", text)[1] if "to" in points else points)}
        steps = is_asked and count_steps(text, votes.get("yes"), row, if_missing.get(number), groups)
        applies[number] = steps > 0
        totals = {label: total + steps * votes.get(label, 0) for label, total in totals.items()}
    return totals


@given(seeds)
def test_one_reading_with_a_pencil_gives_the_models_answer(seed):
    for classes in (("x", "y", "z"), ("no", "yes")):
        graph = random_page(seed, COLUMNS, classes=classes)
        model, rows = as_model(graph), edge_rows(graph, 30)
        if seed % 2:  # as if training had no gaps
            traffic = tuple((*line[:-1], 0) for line in model.record.traffic)
            model.record = replace(model.record, traffic=traffic)
        printout = str(model)
        for row, label in zip(rows, model.predict(as_table(rows)), strict=True):
            totals = with_a_pencil(printout, row, classes)
            assert totals.items() <= model.explain(row).totals.items()
            if least := re.search(r"A total of (-?\d+) or more predicts yes", printout):
                assert label == ("yes" if totals["yes"] >= int(least[1]) else "no")
            else:
                assert label == max(totals, key=totals.get)


@given(seeds)
def test_a_pages_nodes_score_as_its_lines_do(seed):
    graph, rows = random_page(seed), every_row()
    answers = answer(graph.lines, rows.T)
    totals = graph.base + sum(
        np.outer(steps, line.points) for line, (_, steps) in zip(graph.lines, answers, strict=True)
    )
    assert totals.tolist() == [graph.score(row) for row in rows.tolist()]
    for way in (Predictor(graph), Predictor(graph).walker):
        assert way.scores(list(rows.T), len(rows)).T.tolist() == totals.tolist()


@given(seeds)
def test_a_pages_leaves_are_those_that_the_kernel_finds(seed):
    graph, rng = random_page(seed), np.random.default_rng(seed)
    rows = rng.choice(every_row(), 20)
    labelled = (list(rows.T), rng.integers(3, size=20), rng.integers(1, 4, 20), 3)
    added, walked = (graph_leaves(Predictor(own), *labelled) for own in (graph, replace(graph, lines=None)))
    for mine, expected in zip(added, walked, strict=True):
        assert np.array_equal(mine, expected)


@given(seeds)
def test_no_line_is_wider_than_the_page(seed):
    assert max(map(len, awkward_model(seed | 1).rules().splitlines())) <= 100


def test_a_page():
    columns = (
        Column("smoker", "category", (False, True), words=("nein", "ja")),
        Column("pulse", "number"),
        Column("grade", "category", tuple("FEDCBA"), ordered=True),
    )
    lines = [
        Line(Question(0, groups=((1,),), missing=2), (1, 0, 0), (0, 3)),
        Line(Question(2, groups=((2, 3, 4, 5),), missing=2), (1, 0, 0), (0, 2), after=(0,)),
        Line(Question(1, cuts=(110.0, 130.0, 150.0), missing=4), (3, 2, 1, 0, 1), (0, 1)),
    ]
    blank = Graph(
        ("smoker", "pulse", "grade"), columns, ("well", "ill"), (1, 1), (), (), (4, 0), fractions=(0.5, 0)
    )
    model = as_model(with_lines(blank, lines))
    model.record = replace(model.record, traffic=((10, 30, 0), (4, 6, 0), (5, 5, 10, 20, 0)))
    assert str(model).splitlines() == [
        "A decision graph for target: 3 tests on 3 columns. Add the points of each line that applies.",
        "                                                  points for ill  rows",
        "1  smoker is ja                                               +3   25%",
        "2      and grade is D or above                                +2   10%",
        "3  pulse: +1 for each full 20 below 170, up to 3 times   0 to +3   50%",
        "",
        "total    0   1   2   3   4   |   5   6   7   8",
        "ill, %   1   3   8  18  38   |  62  82  92  97",
        "A total of 5 or more predicts ill; less predicts well.",
        "The levels of grade, from the lowest: F, E, D, C, B, A.",
        "Skip a line whose value is missing; but line 3 (+1) counts even then.",
    ]


@pytest.mark.parametrize("edge", [0.1, 0.7, -2.3, 1234.56, 5.0])
def test_a_cut_that_is_moved_for_float32_reads_as_its_round_number(edge):
    assert spoken_bound(float(cut_at(edge, False, edge, edge + 1))) == (edge, False)
    assert spoken_bound(float(cut_at(edge, True, edge - 1, edge))) == (edge, True)


def test_an_explanation_names_no_group_that_the_page_lacks():
    column = Column("thal", "category", ("fixed_defect", "normal", "reversible_defect"))
    line = Line(Question(0, (), ((0,), (2,)), 3), (1, 2, 0, 0), (0, 2))
    blank = Graph(
        columns=(column,),
        inputs=("thal",),
        classes=(0, 1),
        frequencies=(1, 1),
        nodes=(),
        roots=(),
        base=(0, 0),
    )
    said = str(as_model(with_lines(blank, [line])).explain({"thal": "normal"}))
    assert "thal is not fixed_defect or reversible_defect" in said


def test_labels_that_are_numbers_stand_apart_from_points():
    printout = " ".join(as_model(random_page(1, classes=(10, 20, 30))).rules().split())
    assert re.search(r"Start with \d+ for class \d0, ", printout) and re.search(r"class \d0 [+-]\d", printout)
