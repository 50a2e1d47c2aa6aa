import math
import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.wording import condition, name
from dgp.graph.nodes import Terminal, Test
from tests.awkward import CUTS, TEXTS, as_model, as_table, awkward_model, edge_rows
from tests.strategies import make_graph, random_graph, seeds

CITIES = Column("city", "category", tuple(f"c{number}" for number in range(10_000)))
COLUMNS = (Column("a", "number"), Column("b", "date"), Column("c", "category", tuple("pqrstuvwxyz")))


def holds(text, row):
    """What a reader takes a condition to mean."""
    if text in ("always", "otherwise"):
        return True
    column, said = text.removeprefix("if ").split(" ", 1)
    value = row[column]
    if value is None:
        return said == "is missing" or said.endswith("(or missing)")
    said = said.removesuffix(" (or missing)")
    if said.endswith(" missing"):
        return said == "is not missing"
    if column == "c":
        words = re.findall(r"\w+", said)
        return (value in words) != (words[1] in ("not", "neither", "none"))

    def within(bound):
        sign, edge = re.fullmatch("(>|<=|is before|is on or after) (.*)", bound).groups()
        edge = float(edge) if column == "a" else pd.Timestamp(edge)
        return {">": value > edge, "<=": value <= edge, "is before": value < edge}.get(sign, value >= edge)

    return any(all(map(within, part.split(" and "))) for part in re.split(" or (?!after)", said))


def with_a_pencil(printout, row, classes):
    """Follow the printout, knowing nothing else of the model."""
    if constant := re.search("it predicts (.*) for every row", printout):
        return constant[1]
    card = re.sub(r"\n +(?!if |always|otherwise|start|points| |x +y|no +yes)", " ", printout)
    pattern = r"^((?:(\w+)\.)? +)((?:if |always|otherwise|start).*?)(?::| \.{2,} (.*))$"
    lines = re.findall(pattern, card, re.MULTILINE)
    heading = printout.split("\n\n")[1].splitlines()[0].split()
    starts = {rule: place for place, (_, rule, _, _) in enumerate(lines) if rule}
    cap = int(found[1]) if (found := re.search(r"Stop after (\d+)", printout)) else math.inf
    totals, used, votes = dict.fromkeys(classes, 0), set(), 0

    def add(points):
        for place, (label, amount) in enumerate(re.findall(r"(?:([a-z]+) )?([+-]?\d+)", points)):
            totals[label or (classes[1] if heading == ["points"] else heading[place])] += int(amount)

    def follow(rule):
        nonlocal votes
        used.add(rule)
        depth = len(lines[starts[rule]][0])
        for indent, other, text, effect in lines[starts[rule] :]:
            if other not in ("", rule) or len(indent) < depth:
                break
            if len(indent) == depth and holds(text, row):
                points, _, target = effect.partition("go to ")
                add(points)
                votes, depth = votes + bool(points), depth + 4
                if target or votes == cap:
                    return target
        return None

    add(lines[0][3] if lines[0][2] == "start with" else "")
    for rule in filter(str.isdigit, starts):
        while rule and rule not in used and votes < cap:
            rule = follow(rule)
    if sum_rule := re.search(r"A total of (\d) or more predicts (\w+); less predicts (\w+)", printout):
        return sum_rule[2] if totals[sum_rule[2]] >= int(sum_rule[1]) else sum_rule[3]
    return max(re.search(r"the first of (.*)\.", printout)[1].split(", "), key=totals.get)


def one_sum(graph):
    """The same graph with the first of two classes at no points, as the compact method has it."""
    nodes = [
        replace(n, points=(0, n.points[1] - n.points[0])) if isinstance(n, Terminal) else n
        for n in graph.nodes
    ]
    return replace(graph, nodes=tuple(nodes), start=(0, graph.start[1]))


@given(seeds)
def test_the_printout_and_a_pencil_give_the_models_answer(seed):
    for graph in (
        random_graph(seed, COLUMNS, CUTS),
        one_sum(random_graph(seed, COLUMNS, CUTS, ("no", "yes"))),
    ):
        model, rows = as_model(graph), edge_rows(graph, 30)
        answers = [with_a_pencil(str(model), row, graph.target.labels) for row in rows]
        assert answers == model.predict(as_table(rows)).tolist()


def test_a_long_chain_is_split_into_rules():
    nodes = (*(Test(Question(0, cuts=(-float(n),)), (n + 1, None)) for n in range(2000)), Terminal((0, 1)))
    model = as_model(make_graph(("a",), COLUMNS[:1], ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, 0)))
    assert max(map(len, model.rules().splitlines())) < 120
    assert [with_a_pencil(model.rules(), {"a": a}, ("no", "yes")) for a in (-1999, -1998)] == ["yes", "no"]


def test_a_scorecard():
    nodes = (
        Test(Question(0, cuts=(2e-5,), missing=1), (1, 2)),
        Terminal((0, -4)),
        Test(Question(1, groups=((0, 1),), missing=1), (3, None)),
        Terminal((0, 12)),
    )
    graph = make_graph(("a", "c"), COLUMNS[::2], ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, -1), scale=0.25)
    assert as_model(graph).rules().split("\n\n")[1].splitlines() == [
        "                         points",
        "   start with ..........     -1",
        "1. if a <= 2e-05 .......     -4",
        "   otherwise:",
        "       if c is p or q ..    +12",
    ]


def test_a_constant_model_is_said_to_be_one():
    graph = make_graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0))
    assert str(as_model(graph)) == "A constant model for target: it predicts yes for every row."
    nodes = (Test(Question(0, cuts=(1.0,)), (1, None)), Terminal((0, 1)))
    assert "is constant" in str(
        as_model(replace(graph, inputs=("a",), columns=COLUMNS[:1], nodes=nodes, roots=(0,)))
    )


@pytest.mark.parametrize(
    ("column", "question", "texts"),
    [
        (
            CITIES,
            Question(0, groups=(tuple(range(1, 10_000)),), missing=1),
            ["city is neither c0 nor unseen", "city is c0 or unseen (or missing)"],
        ),
        (COLUMNS[0], Question(0, missing=1), ["a is not missing", "a is missing"]),
        (
            COLUMNS[1],
            Question(0, cuts=(86_399.0, 90_059.0), missing=3),
            [
                "b is before 1970-01-02",
                "b is on or after 1970-01-02 and is before 1970-01-02 01:01",
                "b is on or after 1970-01-02 01:01",
                "b is missing",
            ],
        ),
    ],
)
def test_conditions(column, question, texts):
    assert [condition(column, question, [branch]) for branch in range(len(texts))] == texts


def test_names_are_quoted_only_where_they_could_be_misread():
    assert list(map(name, ["<=50K", "New York", "größe", 2.0, True])) == [
        "<=50K",
        "New York",
        "größe",
        "2",
        "True",
    ]
    for text in ["", " a", "missing", "unseen", "a, b", "a or b", "not a", "a\nb", "'a'"]:
        assert name(text) == repr(text)
    assert len(set(map(name, TEXTS))) == len(TEXTS)


@given(seeds)
def test_no_name_adds_a_line_or_a_control_character(seed):
    assert awkward_model(seed).rules().replace("\n", "").isprintable()
