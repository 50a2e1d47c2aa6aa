"""The report: one page that needs no network, and holds totals but no rows."""

import base64
import io
import math
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from dgp.data.amounts import encode_amounts
from dgp.data.columns import Column, as_text, class_places
from dgp.export.cards import class_colours
from dgp.export.source import to_javascript
from dgp.graph.errors import r_squared
from dgp.graph.nodes import Graph, Test
from dgp.graph.predict import Predictor
from dgp.graph.record import Record
from dgp.graph.rules import headline
from dgp.graph.wording import bound, count, name, number
from dgp.plot.logbook import plot_logbook
from dgp.plot.picture import Picture

_MANY_CATEGORIES = 50  # more may be people's names or numbers, so the form offers only those that tests list


def report(predictor: Predictor, record: Record, rules: str, frame: Any, labels: Any) -> str:
    """The page. Its confusion matrix is of the given rows, or else of the training rows."""
    graph = predictor.graph
    if (frame is None) != (labels is None):
        raise ValueError("A report needs both the rows and their labels, or neither.")
    r2 = record.r2
    if graph.is_numeric and frame is not None:
        predictions = predictor.outcomes(*predictor.encode(frame))
        r2, confusion = (
            r_squared(predictions, encode_amounts(labels, len(predictions))),
            pd.DataFrame([[len(predictions)]]),
        )
    elif frame is None:
        confusion = pd.DataFrame(record.confusion, index=[*map(name, graph.classes)])
    else:
        confusion = _confusion(graph, predictor.winners(frame), labels)
    counts = confusion.to_numpy()
    importances = zip(record.importances, (name(column.name) for column in graph.columns), strict=True)
    template = jinja2.Template(
        files(__package__).joinpath("report.html").read_text("utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return template.render(
        headline=headline(graph, record),
        classes=list(zip(map(name, graph.classes), class_colours(graph), strict=True)),
        fields=[_field(graph, place, column) for place, column in enumerate(graph.columns)],
        picture=Picture(graph, record).svg,
        rules=rules,
        importances=sorted(importances, key=lambda pair: -pair[0]),
        confusion=list(zip(confusion.index, counts.tolist(), strict=True)),
        rows=count(int(counts.sum()), "training row" if frame is None else "given row"),
        of_training=frame is None,
        is_former=frame is None and not record.is_current,
        r2=r2,
        accuracy=counts.trace() / max(counts.sum(), 1),
        curves=_curves(record),
        script=to_javascript(graph),
    )


def _confusion(graph: Graph, winners: np.ndarray, labels: Any) -> pd.DataFrame:
    """(true label, predicted class). A label that the model does not know gets a row of its own."""
    names, n_classes = [*map(name, graph.classes)], len(graph.classes)
    counts = np.zeros((n_classes + 1, n_classes), int)  # the last row, at UNSEEN, is for unknown labels
    np.add.at(counts, (class_places(graph.classes, labels, len(winners)), winners), 1)
    return pd.DataFrame(counts, index=[*names, "(other labels)"])[: n_classes + counts[-1].any()]


def _field(graph: Graph, place: int, column: Column) -> dict[str, Any]:
    """A column's part of the form. It starts at a value from the rules, so it gives no row away."""
    tests = (node for node in graph.nodes if isinstance(node, Test))
    questions = [test.question for test in tests if test.question.column == place]
    categories = column.categories
    if len(categories) > _MANY_CATEGORIES:
        listed = {member for question in questions for group in question.groups for member in group}
        categories = tuple(categories[member] for member in sorted(listed))
    cuts = sorted(cut for question in questions for cut in question.cuts)
    start = cuts[len(cuts) // 2] if cuts else 0.0
    return {
        "column": column.name,
        "label": name(column.name),
        "kind": column.kind,
        "categories": [as_text(category) for category in categories],
        "shown": [
            name(column.words[bool(category)] if column.words else category) for category in categories
        ],
        "start": str(np.datetime64(math.floor(start) + 1, "s"))
        if column.kind == "date"
        else number(bound(start)[0]),
    }


def _curves(record: Record) -> str | None:
    """The learning curves, as a data URL."""
    history = record.history
    fields = [field for field in ("fitness", "accuracy", "r2", "size") if field in history]
    if not fields or len(history.get("gen", ())) < 2:
        return None
    logbook = [dict(zip(history, entry, strict=True)) for entry in zip(*history.values(), strict=True)]
    buffer = io.BytesIO()
    plot_logbook(logbook, fields).savefig(buffer, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
