"""What the report says."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import dgp
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from tests.awkward import as_model
from tests.plot.cards import card_model, labels, table, validated
from tests.strategies import make_graph, mixed_table

pytest.importorskip("pygraphviz")


@pytest.fixture(scope="module")
def fitted():
    small = {"n_roots": 4, "n_internal": 4, "n_terminals": 8, "population_size": 30}
    estimator = dgp.DecisionGraphClassifier(**small, generations=9, random_state=0)
    return estimator.fit(*mixed_table(0, n_classes=3)).model_


def rows(page, selector):
    cells = "rows => rows.map(row => [...row.children].map(cell => cell.innerText.trim()))"
    return page.locator(selector).evaluate_all(cells)


def test_it_opens_with_the_title_the_held_out_figures_and_the_page(show):
    page = show(validated(card_model()), title="Who <i>falls</i> ill", frame=table(1), labels=labels())
    assert page.inner_text("h1") == page.title() == "Who <i>falls</i> ill"
    assert page.locator("section").evaluate_all("all => all.map(one => one.id).join(' ')") == (
        "held-out model calibration roc cutoffs confusion effects stability given drift try picture"
    )
    assert page.locator(".trial .figure").all_inner_texts() == ["accuracy 82.5% ± 2.0%"] * 2
    for words in ("logistic regression", "the latest rows", "<b>dose</b> may be a leak"):
        assert words in page.inner_text("#held-out")
    assert "whether a row is well or ill, going by dose, " in page.inner_text("header")
    assert [row[:3] for row in rows(page, "#card tbody tr")] == [
        ["1", "dose"],
        ["", "1 or less *", "0"],
        ["", "above 1", "3"],
        ["2", "ward, only if dose is above 1"],
        ["", "east", "2"],
        ["", "west *", "0"],
        ["3", "seen"],
        ["", "before 2024-01-01 *", "0"],
        ["", "2024-01-01 or later", "1"],
    ]
    assert dict(rows(page, "#lookup tbody tr"))["4"] == "88"
    assert page.inner_text(
        "#lookup .turn th"
    ) == "3" and "A total of 3 or more predicts ill" in page.inner_text("#model")
    assert rows(page, "#cutoffs tbody tr") == [["50%", "3 or more", "40.0%", "77.0%", "83.0%"]]
    assert rows(page, "#stability tr")[0][:2] == ["dose", "40%"]
    assert page.get_attribute("#roc polyline", "points") == "58.0,208.0 110.0,64.0 318.0,28.0"


def test_without_validation_it_says_so_and_gives_no_training_figure(show, fitted):
    page = show(fitted)
    assert "No held-out figure was measured" in page.inner_text("#held-out")
    assert "%" not in page.inner_text("#held-out")
    assert page.locator("section").last.get_attribute("id") == "search"
    assert page.locator("#effects th").all_inner_texts() == sorted(
        fitted.importances, key=fitted.importances.get, reverse=True
    )


def test_given_rows_are_scored_with_a_caveat(show, fitted):
    frame, truth = mixed_table(1, 50, n_classes=4)  # the last class is new to the model
    page = show(fitted, frame=frame, labels=truth)
    said, counts = page.inner_text("#given"), page.locator("#given .matrix td").all_inner_texts()
    assert "50 given rows" in said and "only if none of them was trained on" in said
    assert (
        np.array(counts, int).tolist()
        == confusion_matrix(truth, fitted.predict(frame))[:, :3].ravel().tolist()
    )


@pytest.mark.parametrize("classes", [("well", "ill"), ("state",)])
def test_the_training_table_is_recognised(classes):
    model, truth = card_model(classes), labels() if len(classes) > 1 else np.arange(300.0)
    assert "these look like the training rows" in model.report(frame=table(), labels=truth)
    assert "look like the training rows" not in model.report(frame=table(1), labels=truth)


def test_rows_without_labels_are_checked_for_drift(show):
    page = show(card_model(), frame=table(1).assign(dose=lambda own: own["dose"] * 100))
    assert page.locator("#drift .moved th").all_inner_texts()[0] == "dose"
    assert "differ from training in dose" in page.inner_text("#held-out")
    assert page.locator("#given").count() == 0


def test_a_file_of_the_first_version(show):
    model = dgp.load(Path(__file__).parents[1] / "fixtures" / "model_v1.json")
    page = show(model, frame=pd.DataFrame({column.name: [None] for column in model.columns}))
    assert page.locator("#lines tbody tr").count() >= len(set(model.scorer.roots))
    assert "cannot be measured" in page.inner_text("#drift")


def test_a_constant_model(show):
    page = show(as_model(make_graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0))))
    assert page.inner_text("h1").startswith("A constant model")
    assert page.inner_text("#prediction") == "yes"


def test_the_form_does_not_list_everyone_in_a_column_of_names():
    people = Column("person", "category", tuple(f"person {number:03}" for number in range(100)))
    nodes = (Test(Question(0, groups=((7,),)), (1, None)), Terminal((0, 1)))
    page = as_model(
        make_graph(("person",), (people,), ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, 0))
    ).report()
    assert [person for person in people.categories if person in page] == ["person 007"]


def test_the_page_holds_no_row(fitted):
    frame, truth = mixed_table(1, 20, n_classes=3)
    page = fitted.report(frame=frame.assign(colour="a private word"), labels=truth)
    assert "private" not in page
    assert not any(str(value)[:9] in page for value in frame["size"].dropna())


@pytest.mark.parametrize(
    ("truth", "cause"),
    [(["class 0"], "2 rows and 1 label"), (["class 0", pd.NA], "missing"), ([0, 1], "None of")],
)
def test_bad_labels(fitted, truth, cause):
    with pytest.raises(ValueError, match=cause):
        fitted.report(frame=mixed_table(0)[0][:2], labels=truth)


def test_labels_need_their_rows(fitted):
    with pytest.raises(ValueError, match="needs the rows"):
        fitted.report(labels=["class 0"])
