"""The report: one page that needs no network, and holds totals but no rows."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from dgp.data.extras import from_extra
from dgp.export.cards import class_colours
from dgp.export.source import to_javascript
from dgp.graph.drift import drift
from dgp.graph.nodes import Graph
from dgp.graph.page import points_title
from dgp.graph.predict import Predictor
from dgp.graph.record import Record
from dgp.graph.rules import headline
from dgp.graph.validation import GRAPH
from dgp.graph.wording import count, has_one_score, name, vote
from dgp.plot import form, scorecard
from dgp.plot.charts import line_chart
from dgp.plot.effects import effects
from dgp.plot.given import judge
from dgp.plot.picture import MAX_NODES, SHEET, Picture, overflow

with from_extra("plot"):
    import jinja2

_MOST_SHRINKING = 12 / 7  # on paper, a picture's 12-point text may go down to 7
_CURVES = {
    "fitness": ("fitness", "What the search judges candidates by: for a page, a loss that should fall."),
    "accuracy": ("training accuracy", "On the rows being learnt from, so it flatters the model."),
    "r2": ("training R²", "On the rows being learnt from, so it flatters the model."),
    "size": ("tests", "The size of the best candidate."),
}


def report(
    predictor: Predictor, record: Record, rules: str, frame: Any, labels: Any, title: str | None = None
) -> str:
    """The page. A `frame` is checked for drift, and with its `labels` the model is scored on it too."""
    if frame is None and labels is not None:
        raise ValueError("A report needs the rows that these labels belong to.")
    graph = predictor.graph
    picture = Picture(graph, record, bare=True).svg if graph.n_tests and len(graph.nodes) <= MAX_NODES else ""
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"name": name, "count": count, "percent": _percent}
    return templates.get_template("report.html").render(
        read=_read,
        chart=line_chart,
        title=title,
        headline=headline(graph, record),
        graph=graph,
        record=record,
        classes=list(map(name, graph.classes)),
        colours=class_colours(graph),
        validation=record.validation,
        own_name=GRAPH,
        card=scorecard.scorecard(graph, record),
        points_title=points_title(graph),
        has_one_score=has_one_score(graph),
        chances=scorecard.chances(graph),
        intervals=scorecard.intervals(record.errors),
        rules=rules,
        effects=effects(graph, record),
        given=None if labels is None else judge(predictor, record, frame, labels),
        has_frame=frame is not None,
        drift=drift(predictor, record, frame) if frame is not None and record.profiles else None,
        picture=picture,
        fits_paper=bool(picture) and overflow(picture, SHEET) <= _MOST_SHRINKING,
        curves=list(_curves(record)),
        form=_form(graph, record),
        script=to_javascript(graph),
    )


def _read(file: str) -> str:
    return files(__package__).joinpath(file).read_text("utf-8")


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}" if share == share else "–"


def _form(graph: Graph, record: Record) -> dict[str, Any]:
    """What the form's script is told."""
    has_start = graph.base[graph.counted] if has_one_score(graph) else any(graph.base)
    return {
        "fields": form.fields(graph, record),
        "steps": form.steps(graph, record),
        "start": vote(graph, graph.base) if has_start else "",
        "isPage": graph.lines is not None,
        "counted": graph.counted if has_one_score(graph) else None,
        "unit": list(map(float, graph.unit)),
    }


def _curves(record: Record) -> Iterator[tuple[str, str]]:
    """A chart and its caption for each of the search's curves."""
    generations = record.history.get("gen", ())
    for field, (title, caption) in _CURVES.items():
        if field in record.history and len(generations) > 1:
            points = list(zip(generations, record.history[field], strict=True))
            yield line_chart(points, "generation", title), caption
