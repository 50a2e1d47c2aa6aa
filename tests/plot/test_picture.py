import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from dgp import DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.wording import name
from tests import naive
from tests.awkward import TEXTS, as_model, awkward_model, edge_rows
from tests.strategies import mixed_table

pytest.importorskip("pygraphviz")


def parts(picture, kind):
    """The nodes or edges of a picture, by id."""
    groups = ElementTree.fromstring(picture.svg).iterfind(".//{*}g")
    return {group.get("id"): group for group in groups if group.get("class") == kind}


def words(element):
    return "".join(text.text for text in element.iterfind(".//{*}text"))


def stump(text="job", groups=((0,),)):
    nodes = (Test(Question(0, groups=groups), (1, 2)), Terminal((1, 0)), Terminal((0, 1)))
    columns = (Column(text, "category", (text, "other")),)
    return as_model(Graph((text,), columns, (text, "other"), (2.0, 1.0), nodes, (0,), (0, 0)))


@pytest.mark.parametrize("seed", range(12))
def test_every_node_and_link_is_drawn_and_a_rows_walk_is_lit(seed):
    model = awkward_model(seed)
    graph, row = model.graph, edge_rows(model.graph, 1)[0]
    picture = model.plot(row=row)
    links = {f"n{n}-n{link}" for n, node in enumerate(graph.nodes) for link in node.links if link is not None}
    assert parts(picture, "node").keys() == {f"n{number}" for number in range(len(graph.nodes))}
    assert parts(picture, "edge").keys() == links
    encoded = model.predictor.encode_row(list(row.values()))
    followed = naive.walk(*naive.from_graph(graph), encoded, graph.max_votes)[2]
    lit = {
        key for key, edge in parts(picture, "edge").items() if edge.find("{*}path").get("stroke") == "#1b2733"
    }
    assert lit == {f"n{source}-n{target}" for source, target in followed if target is not None}


@pytest.mark.parametrize("text", [*TEXTS, "\\G \\E \\l \\\\", "a\0b"], ids=ascii)
def test_the_users_text_stays_text(text):
    nodes = parts(stump(text).plot(), "node")
    spelled = "".join(name(text).split())
    assert "".join(words(nodes["n0"]).split()) == f"1{spelled}is{spelled}?"
    assert "".join(words(nodes["n1"]).split()) == f"{spelled}+1"


def test_more_rows_make_a_wider_arrow():
    model = stump()
    model.record = replace(model.record, traffic=((35, 5), (35,), (5,)))
    edges = parts(model.plot(), "edge")
    busy, quiet = (float(edges[key].find("{*}path").get("stroke-width")) for key in ("n0-n1", "n0-n2"))
    assert busy > 2 * quiet


def test_files_are_made_without_a_dot_program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    picture = stump().plot(tmp_path / "a.PNG")
    picture.save(tmp_path / "a.pdf")
    picture.save(str(tmp_path / "a.svg"))
    assert imread(tmp_path / "a.PNG").std() > 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a.svg").read_text("utf-8") == picture.svg
    with pytest.raises(ValueError, match=".svg, .png or .pdf"):
        picture.save(tmp_path / "a.txt")


def test_a_notebook_shows_it():
    from IPython.core.formatters import DisplayFormatter

    picture = stump().plot({"job": "other"})
    assert DisplayFormatter().format(picture)[0]["image/svg+xml"] == picture.svg


def test_a_constant_model_and_one_of_the_papers_size():
    constant = as_model(Graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0)))
    assert "A constant model" in words(ElementTree.fromstring(constant.plot().svg))
    model = (
        DecisionGraphClassifier(generations=1, population_size=9, random_state=0).fit(*mixed_table(0)).model_
    )
    assert len(parts(model.plot(), "node")) == len(model.graph.nodes) > 100


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert stump().export("dot").startswith("digraph")
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        stump().plot()
