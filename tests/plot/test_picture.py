import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from dgp import DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.wording import name
from dgp.graph.nodes import Terminal, Test
from tests import naive
from tests.awkward import TEXTS, as_model, awkward_model, edge_rows
from tests.strategies import decoded, every_row, make_graph, mixed_table, random_card

pytest.importorskip("pygraphviz")


def parts(picture):
    """A picture's cards (n3), their cells (a_n3-n7) and its arrows (n3-n7), by id."""
    return {group.get("id"): group for group in ElementTree.fromstring(picture.svg).iterfind(".//{*}g")}


def words(element):
    return "".join(text.text for text in element.iterfind(".//{*}text"))


def stump(text="job"):
    question = Question(0, groups=((0,),))
    nodes = (Test(question, (1, 2)), Terminal((1, 0), 3), Test(question, (None, 3)), Terminal((0, 1)))
    columns = (Column(text, "category", (text, "other")),)
    return as_model(make_graph((text,), columns, (text, "other"), (2.0, 1.0), nodes, (0,), (0, 0)))


@pytest.mark.parametrize("seed", range(0, 24, 2))
def test_a_rows_walk_is_lit(seed):
    model = awkward_model(seed)
    graph, row = model.scorer, edge_rows(model.scorer, 1)[0]
    drawn = parts(model.plot(row=row))
    walk = naive.walk(*naive.from_graph(graph), model.explain(row).row, graph.max_votes)[2]
    followed = {f"n{source}-{'end' if target is None else f'n{target}'}" for source, target in walk}
    of_tests = {key for key in followed if isinstance(graph.nodes[int(key[1:].split("-")[0])], Test)}
    cells = {key[2:]: cell for key, cell in drawn.items() if key and key.startswith("a_") and "-" in key}
    assert {key for key, cell in cells.items() if is_lit(cell)} == of_tests
    for key, arrow in drawn.items():
        assert arrow.get("class") != "edge" or is_lit(arrow) == (key.split("~")[0] in followed)


@pytest.mark.parametrize("seed", range(10))
def test_a_card_followed_as_it_is_drawn_gives_the_models_totals(seed):
    model = as_model(random_card(seed, is_tidy=True))
    arrows = re.findall(r'n(\d+):"n\d+-(\d+)":e -> n(\d+)', model.export("dot"))
    drawn = {
        key[2:]: words(cell).replace("\N{MINUS SIGN}", "-")
        for key, cell in parts(model.plot()).items()
        if key and key.startswith("a_")
    }
    starts = dict(
        zip(
            model.scorer.target.labels if len(model.scorer.start) > 1 else [""],
            model.scorer.start,
            strict=True,
        )
    )
    for row in every_row()[::5]:
        totals, taken = dict(starts), set()
        for place, test in enumerate(model.scorer.tests):
            sources = {(int(source), int(band)) for source, band, target in arrows if int(target) == place}
            if not sources or sources & taken:
                taken.add((place, band := naive.branch(test.question, row[test.question.column])))
                for label, points in re.findall(r"([xyz]?)\s*([+-]\d+)", drawn[f"n{place}-{band}"]):
                    totals[label] += int(points)
        assert list(totals.values()) == naive.scores(model.scorer, row)
    lit = {
        key[2:]
        for key, cell in parts(model.plot(row=decoded(row[None]))).items()
        if key and key.startswith("a_") and is_lit(cell)
    }
    assert lit == {f"n{place}-{band}" for place, band in taken}


def is_lit(part):
    return any(shape.get("stroke") == "#1b2733" for shape in part.iter())


@pytest.mark.parametrize("text", [*TEXTS, "\\G \\E \\l \\\\", "a\0b"], ids=ascii)
def test_the_users_text_stays_text(text):
    card, spelled = words(parts(stump(text).plot())["n0"]), name(text)
    assert "".join(card.split()) == "".join(f"1 {spelled} is {spelled}? yes* {spelled} +1 no".split())


def test_more_rows_make_a_wider_arrow():
    model = stump()
    model.scorer = replace(model.scorer, traffic=((35, 5), (35,), (0, 5), (40,)))
    busy, quiet = (parts(model.plot())[key].find("{*}path").get("stroke-width") for key in ("n1-n3", "n0-n2"))
    assert float(busy) > 2 * float(quiet)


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
    constant = as_model(make_graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0)))
    assert "A constant model" in words(ElementTree.fromstring(constant.plot().svg))
    model = (
        DecisionGraphClassifier(generations=1, population_size=9, random_state=0).fit(*mixed_table(0)).model_
    )
    tests = {f"n{number}" for number, node in enumerate(model.scorer.nodes) if isinstance(node, Test)}
    assert len(tests) > 40
    drawn = parts(model.plot())
    assert tests <= drawn.keys()
    n_outcomes = sum(len(set(node.next)) for node in model.scorer.nodes if isinstance(node, Test))
    assert sum(key.startswith("a_") and "-" in key for key in filter(None, drawn)) == n_outcomes


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert stump().export("dot").startswith("digraph")
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        stump().plot()


def test_a_new_process_draws_without_a_warning(tmp_path):
    model = Path(__file__).parents[1] / "fixtures" / "model_v1.json"
    code = "import dgp, sys; dgp.load(sys.argv[1]).plot().save(sys.argv[2]); print('own', file=sys.stderr)"
    run = subprocess.run(
        [sys.executable, "-c", code, model, tmp_path / "a.png"], capture_output=True, text=True
    )
    assert run.stderr == "own\n"
