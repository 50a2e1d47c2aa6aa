"""The report's form and graph, used as a person would."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.data.wording import name
from tests.awkward import awkward_model, edge_rows
from tests.plot.cards import card_model
from tests.plot.test_picture import is_lit, parts

pytest.importorskip("pygraphviz")

ENTER = """(controls, values) => controls.forEach((control, i) => {
    control[control.options ? "selectedIndex" : "value"] = values[i];
    control.dispatchEvent(new Event("input", { bubbles: true }));
})"""


def entry(column, value):
    if column.kind == "category":
        return [None, *column.categories, "new" if isinstance(column.categories[0], str) else 4].index(value)
    return "" if value is None else repr(value) if column.kind == "number" else value.isoformat()


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 7])
def test_the_answer_the_steps_and_the_lit_walk_are_the_models(show, seed):
    model = awkward_model(seed)
    page, graph = show(model), model.scorer
    assert page.locator("#rules").text_content() == model.rules()
    assert page.locator("img").count() == 0  # though a name may spell one

    def texts(selector):
        return page.locator(selector).all_text_contents()

    for row in edge_rows(graph, 3):
        entries = [entry(column, row[column.name]) for column in model.columns]
        page.locator("form :is(input, select)").evaluate_all(ENTER, entries)
        expected = model.explain(row)
        assert texts("#prediction") == [name(model.predict(row).tolist()[0])]
        assert texts(".points, #total") == list(map(str, model.totals(row).ravel()))
        shares = [float(text[:-1]) / 100 for text in texts(".share")]
        assert np.allclose(shares, model.predict_proba(row)[0][graph.target.order], atol=6e-4)

        steps = expected.steps[1:]
        points = ["" if step.points is None else graph.vote(step.points) for step in steps]
        assert texts(":is(#steps tbody, #path) .votes")[-len(steps) :] == points
        if graph.kind == "scorecard":
            assert [text for text in texts("#steps tbody th") if text] == [step.rule for step in steps]
            assert len(texts("#card .applies")) == len(steps)
            assert page.locator("#graph").count() == any(test.conditions for test in graph.tests)
            if not page.locator("#graph").count():
                continue
        else:
            assert texts(".badge") == [str(place + 1) for place in range(len(steps))]
            assert texts("#path .note")[-1].startswith("Stop: ")

        ids = "parts => parts.map(part => part.id)"
        lit_in_python = {key for key, part in parts(model.plot(row=row)).items() if key and is_lit(part)}
        for kind in (".edge", "[id^=a_]"):
            drawn, lit = (set(page.locator(kind + state).evaluate_all(ids)) for state in ("", ".lit"))
            assert lit == drawn & lit_in_python
        assert lit


def test_typed_values_are_read_marked_or_refused(show):
    page = show(card_model())
    assert page.is_hidden("#prediction") and page.locator(".faded").count() == 0
    for field, text, total, remark in [
        (1, "0.5", "0", ""),
        (1, "0,5", None, "Cannot read “0,5”"),
        (1, "2+", None, "Cannot read"),
        (1, "1e999", None, "Cannot read"),
        (1, "n/a", "0", "Read as missing"),
        (1, "400", "3", "Outside the training range, 0 to 4."),
        (1, " 2 ", "3", ""),
        (2, "2024-01-01", "4", ""),
        (2, "2023-12-31 23:59", "3", ""),
        (2, "2024-02-30", None, "Cannot read"),
        (2, "1/2/2024", None, "Cannot read"),
        (2, "2031-01-01T10:00+02", "4", "Outside the training range"),
    ]:
        page.locator(f"#field-{field}").select_text()
        page.keyboard.insert_text(text)
        said = page.text_content(f"#remark-{field}")
        assert said.startswith(remark) and bool(said) == bool(remark), text
        assert (page.inner_text("#total") if page.is_visible("#prediction") else None) == total, text
    assert page.inner_text("#status").strip() == "Counted as missing: ward. Unlike any training row: seen."

    page.click("#field-1")
    page.mouse.wheel(0, -100)
    page.keyboard.press("ArrowUp")
    assert page.input_value("#field-1") == " 2 "
    page.click("text=Clear")
    page.wait_for_selector("#prediction", state="hidden", timeout=5000)


def test_the_answer_has_a_numbers_interval_and_a_flag_is_a_choice(show):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "vip": rng.integers(2, size=2000),
            "day": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(99, size=2000), "D"),
        }
    )
    model = (
        dgp.CompactGraphRegressor(require="day", random_state=0)
        .fit(frame, 500 + (1 + 9 * frame["vip"]) * rng.normal(100, 20, 2000))
        .model_
    )
    page = show(model)
    page.select_option("#field-1", "yes")
    low, high = model.predict_interval({"vip": 1, "day": None})[0]
    assert page.inner_text("#interval") == f"80% of true values lie from {low:,.0f} to {high:,.0f}."
    assert ":" not in page.evaluate("FORM.fields[1].range")


def test_a_number_is_predicted(show):
    page = show(card_model(("cost",)))
    page.fill("#field-1", "2")
    page.select_option("#field-3", "east")
    assert page.inner_text("#prediction") == page.inner_text("#total") == "5"


def test_the_graph_is_unfaded_zoomed_dragged_and_reached_by_keyboard(show):
    page = show(awkward_model(2), width=730)
    page.locator("form input").first.fill("n/a")
    assert page.locator(".faded").count() == 1
    page.uncheck("#fade")
    assert page.locator(".faded").count() == 0

    def box():
        return page.locator("#graph svg").bounding_box()

    page.keyboard.press("Tab")
    page.locator("#graph").evaluate("frame => frame.scrollIntoView()")
    first = box()
    page.keyboard.type("++")
    before = box()
    assert before["width"] == pytest.approx(1.4**2 * first["width"], abs=1)

    x, y = 100, page.locator("#graph").bounding_box()["y"] + 60
    page.mouse.dblclick(x, y)
    after = box()
    assert after["width"] > 1.3 * before["width"]
    for axis, side, pointer in (("x", "width", x), ("y", "height", y)):
        pointed_at = (pointer - before[axis]) / before[side]
        assert after[axis] + pointed_at * after[side] == pytest.approx(pointer, abs=3)

    page.mouse.down()
    page.mouse.move(x - 40, y - 30)
    page.mouse.up()
    page.mouse.move(x, y)
    assert (box()["x"], box()["y"]) == pytest.approx((after["x"] - 40, after["y"] - 30), abs=1)
    page.keyboard.press("0")
    assert box()["width"] <= 730
