"""The report can be read on a phone and on paper."""

import pytest

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.nodes import Terminal, Test
from tests.awkward import as_model
from tests.plot.cards import card_model, labels, table, validated
from tests.strategies import make_graph

pytest.importorskip("pygraphviz")

A4 = 680  # pixels between the margins
LONG = tuple(
    f"{word}_of_the_applicant_at_the_time_of_the_first_application" for word in ("age", "day", "home")
)
SEVEN = ("brickface", "cement", "foliage", "grass", "path", "sky", LONG[0])

# The visible texts that are off the page, too small, or squeezed to a few letters a line. On a screen the
# graph scrolls in its own frame. Its cards' main text counts, not the small shares beside it.
FAULTS = """([width, least]) => [...document.body.querySelectorAll("*")].filter((element) => {
    const text = [...element.childNodes].map((node) => node.nodeType === 3 ? node.data : "").join("").trim();
    if (!text || !element.checkVisibility()) return false;
    const box = element.getBoundingClientRect(), size = parseFloat(getComputedStyle(element).fontSize);
    const inGraph = element.closest("#graph");
    if (inGraph && size < 12) return false;
    const mayScroll = element.closest("#graph, .scrolls") && matchMedia("screen").matches;
    const isOff = (box.right > width + 1 || box.left < -1) && !mayScroll;
    const isSqueezed = element.matches("th, td") && text.length > 8 && box.width < 4 * size;
    return isOff || isSqueezed || size * (element.getScreenCTM?.().a ?? 1) < least;
}).map((element) => element.outerHTML + element.closest("table")?.id)"""


def large_published_model(size=16):
    tests = [Test(Question(0, (float(cut),)), (None, size + cut)) for cut in range(size)]
    nodes = (*tests, *[Terminal(tuple(range(7)))] * size)
    columns = (Column(LONG[0], "number"),)
    return as_model(make_graph(LONG[:1], columns, SEVEN, (1.0,) * 7, nodes, tuple(range(size)), (0,) * 7))


@pytest.mark.parametrize(
    "classes", [("well", LONG[1]), SEVEN, tuple("abcdefghijklmnop"), ("cost",), None], ids=str
)
def test_all_text_is_on_the_page_and_large_enough(show, classes):
    if classes is None:
        page = show(large_published_model(), width=390)
    else:
        truth = labels(classes) if len(classes) > 1 else range(300)
        model = validated(card_model(classes, LONG))
        page = show(model, width=390, frame=table(1, LONG), labels=list(truth), title=LONG[2])
    page.locator("form input").first.fill("n/a")
    assert page.is_visible("#steps, #path")
    assert page.evaluate(FAULTS, [390, 11.5]) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4, "height": 1000})
    assert page.evaluate(FAULTS, [A4, 9]) == []
    assert page.is_visible("#graph") != page.is_visible("text=too large to read on paper")
    assert page.is_hidden("#zoom-in")
