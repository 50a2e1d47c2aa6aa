import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from dgp import DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.wording import name
from tests.awkward import as_model, awkward_model, edge_rows
from tests.plot.test_picture import is_lit, parts
from tests.strategies import mixed_table

pytest.importorskip("pygraphviz")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report. The page may ask for nothing but itself, and may raise no error."""
    page, faults, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))

    def show(model, **given):
        assert model.report(path, **given) == path.read_text("utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def fitted():
    small = {"n_roots": 4, "n_internal": 4, "n_terminals": 8, "population_size": 30}
    return (
        DecisionGraphClassifier(**small, generations=9, random_state=0)
        .fit(*mixed_table(0, n_classes=3))
        .model_
    )


def enter(control, column, value):
    if column.kind == "category":
        choices = [*column.categories, "new" if isinstance(column.categories[0], str) else 4, None]
        control.select_option(index=choices.index(value))
    elif value is None or column.kind == "number":
        control.fill("" if value is None else repr(value))
    else:
        control.fill(value.isoformat(timespec="seconds").removesuffix(":00"))


def matrix(page):
    return np.array(page.locator("#confusion td").all_inner_texts(), int).reshape(-1, 3).tolist()


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 7])
def test_changing_a_value_updates_the_prediction_and_the_lit_walk(show, seed):
    model = awkward_model(seed)
    page = show(model)
    assert page.locator("#rules").text_content() == model.rules()
    assert page.locator("img").count() == 0  # though a name may spell one
    for row in edge_rows(model.graph, 3):
        for place, column in enumerate(model.columns):
            enter(page.locator("form :is(input, select)").nth(place), column, row[column.name])
        expected = model.explain(row)
        assert page.locator("#prediction").text_content() == name(model.predict(row).tolist()[0])
        assert page.locator(".points").all_inner_texts() == list(map(str, expected.totals.values()))
        shares = [float(text[:-1]) / 100 for text in page.locator(".share").all_inner_texts()]
        assert np.allclose(shares, model.predict_proba(row)[0], atol=6e-4)
        ids = "parts => parts.map(part => part.id)"
        lit_in_python = {key for key, part in parts(model.plot(row=row)).items() if key and is_lit(part)}
        for kind in (".edge", "[id^=a_]"):
            drawn, lit = (set(page.locator(kind + state).evaluate_all(ids)) for state in ("", ".lit"))
            assert lit == drawn & lit_in_python
        assert lit


def test_the_confusion_matrix_says_which_rows_it_is_from(show, fitted):
    frame, labels = mixed_table(0, n_classes=3)
    page = show(fitted)
    assert "200 training rows" in page.inner_text("#confusion")
    assert matrix(page) == confusion_matrix(labels, fitted.predict(frame)).tolist()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    assert page.locator("#importances th").all_inner_texts() == sorted(
        fitted.importances, key=fitted.importances.get, reverse=True
    )

    frame, labels = mixed_table(1, 50, n_classes=4)  # the last class is new to the model
    page = show(fitted, frame=frame, labels=labels)
    assert "50 given rows" in page.inner_text("#confusion")
    assert matrix(page) == confusion_matrix(labels, fitted.predict(frame))[:, :3].tolist()


def test_a_constant_model(show):
    page = show(as_model(Graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0))))
    assert page.inner_text("h1").startswith("A constant model")
    assert page.inner_text("#prediction") == "yes"


def test_the_form_does_not_list_everyone_in_a_column_of_names():
    people = Column("person", "category", tuple(f"person {number:03}" for number in range(100)))
    nodes = (Test(Question(0, groups=((7,),)), (1, None)), Terminal((0, 1)))
    page = as_model(Graph(("person",), (people,), ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, 0))).report()
    assert [person for person in people.categories if person in page] == ["person 007"]


def test_the_page_holds_no_row(fitted):
    frame, labels = mixed_table(1, 20, n_classes=3)
    page = fitted.report(frame=frame.assign(colour="a private word"), labels=labels)
    assert "private" not in page
    assert not any(str(value)[:9] in page for value in frame["size"].dropna())


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "both"),
        (["class 0"], "2 rows and 1 label"),
        (["class 0", pd.NA], "missing"),
        ([0, 1], "None of"),
    ],
)
def test_bad_labels(fitted, labels, cause):
    with pytest.raises(ValueError, match=cause):
        fitted.report(frame=mixed_table(0)[0][:2], labels=labels)
