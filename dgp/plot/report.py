"""The report: one page that needs no network, and holds totals but no rows."""

import math
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from dgp.data.extras import from_extra
from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.data.wording import count, either, name
from dgp.export.markup import class_colours
from dgp.export.source import to_javascript
from dgp.graph.nodes import Graph
from dgp.plot.charts import line_chart
from dgp.plot.form import form
from dgp.plot.picture import MAX_NODES, SHEET, count_nodes, draw, overflow
from dgp.plot.rules import rules_of
from dgp.scorecard.card import Scorecard
from dgp.scorecard.printing import sheet_of
from dgp.text.printout import closing_table, headline, printout, remarks
from dgp.validation.evaluation import evaluate
from dgp.validation.record import Record
from dgp.validation.results import GRAPH

with from_extra("plot"):
    import jinja2

_MOST_SHRINKING = 12 / 7  # on paper, a picture's 12-point text may go down to 7
_FEW_GENERATIONS = 3  # so few make no curve
_CURVES = {
    "fitness": ("fitness", "What the search judges candidates by: for a scorecard, a loss that should fall."),
    "accuracy": ("training accuracy", "On the rows being learnt from, so it flatters the model."),
    "r2": ("training R²", "On the rows being learnt from, so it flatters the model."),
    "size": ("tests", "The size of the best candidate."),
}


def report(scorer: Scorer, record: Record, frame: Any, labels: Any, title: str | None = None) -> str:
    """The page. A `frame` is checked for drift, and with its `labels` the model is scored on it too."""
    if frame is None and labels is not None:
        raise ValueError("A report needs the rows that these labels belong to.")
    card, target = scorer if isinstance(scorer, Scorecard) else None, scorer.target
    # A flat card is its own picture.
    is_drawn = any(test.conditions for test in card.tests) if card else scorer.n_tests > 0
    picture = draw(scorer, record, bare=True).svg if is_drawn and count_nodes(scorer) <= MAX_NODES else ""
    classes = list(map(name, target.labels)) if isinstance(target, Classes) else []
    given = None if frame is None else evaluate(scorer, record, frame, labels, None, None, None)
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read), undefined=jinja2.StrictUndefined, autoescape=True
    )
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters |= {"name": name, "count": count, "percent": _percent, "either": either}
    templates.filters["at"] = lambda place, among: among[place]
    importances = zip((column.name for column in scorer.columns), record.importances, strict=True)
    return templates.get_template("report.html").render(
        read=_read,
        chart=line_chart,
        title=title,
        headline=headline(scorer, record),
        scorer=scorer,
        record=record,
        classes=classes,
        order=getattr(target, "order", []),
        colours=class_colours(len(classes)),
        validation=record.validation,
        own_name=GRAPH,
        sheet=card and card.tests and sheet_of(card, record.n_rows),
        lookup=card and closing_table(card, record),
        rules=isinstance(scorer, Graph) and scorer.n_tests and rules_of(scorer),
        remarks=list(remarks(scorer, record)),
        points_title=scorer.spoken_target.points_heading,
        printout=printout(scorer, record),
        importances=sorted(importances, key=lambda pair: -pair[1]),
        given=given,
        drift=given and given.drift,
        cutoff_total=lambda share: _cutoff_total(scorer, record, share),
        picture=picture,
        fits_paper=bool(picture) and overflow(picture, SHEET) <= _MOST_SHRINKING,
        curves=list(_curves(record)),
        form=form(scorer, record),
        script=to_javascript(scorer),
    )


def _cutoff_total(scorer: Scorer, record: Record, share: float) -> str:
    """The totals of a scorecard at which the class of the held-out figures has at least this probability."""
    target, label = scorer.spoken_target.of_classes("cut-off"), getattr(record.validation, "label", None)
    if not target.ranks or label is None:
        return ""
    log_odds = math.log(share / (1 - share))
    points = (log_odds - target.offsets[label] + target.offsets[1 - label]) / target.scale
    return f"{math.ceil(points)} or more" if label == target.counted else f"{math.floor(-points)} or less"


def _read(file: str) -> str:
    return files(__package__).joinpath(file).read_text("utf-8")


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}" if share == share else "–"


def _curves(record: Record) -> Iterator[tuple[str, str]]:
    """A chart and its caption for each of the search's curves."""
    generations = record.history.get("gen", ())
    for field, (title, caption) in _CURVES.items():
        if field in record.history and len(generations) > _FEW_GENERATIONS:
            points = np.array([generations, record.history[field]], float).T.tolist()
            yield line_chart(points, "generation", title), caption
