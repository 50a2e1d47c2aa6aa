"""A page as a table, for a spreadsheet."""

from __future__ import annotations

import numpy as np

from dgp.data.columns import as_text
from dgp.data.extras import pd
from dgp.graph.nodes import Graph
from dgp.graph.phrases import Phrases, gate
from dgp.graph.record import Record
from dgp.graph.rules import decision


def sheet(graph: Graph, record: Record) -> pd.DataFrame:
    """Line 0 is the start. `attrs["notes"]` has the sentences that stand below the page."""
    if graph.lines is None:
        raise ValueError("Only a compact graph's page is a table; print the rules instead.")
    phrases, labels = Phrases(graph, record.traffic), [as_text(label) for label in graph.classes]
    texts = [
        f"{gate(line)}, and {text}" if line.after else text
        for line, text in zip(graph.lines, phrases.texts, strict=True)
    ]
    points = np.array([graph.base, *(line.points for line in graph.lines)])
    rows = np.array([np.sum(record.confusion, axis=1), *record.outcomes])
    with np.errstate(invalid="ignore"):
        rates = rows / rows.sum(axis=1, keepdims=True)
    scored = [graph.counted] if len(labels) <= 2 else range(len(labels))
    table = pd.DataFrame(
        {
            "condition": ["start", *(_as_text(text) for text in texts)],
            **{f"points for {labels[label]}": points[:, label] for label in scored},
            "most times": [1, *(max(line.steps) for line in graph.lines)],
            "rows": rows.sum(axis=1),
            "share of rows": rows.sum(axis=1) / rows[0].sum(),
            **{f"rate of {label}": rates[:, place] for place, label in enumerate(labels)},
        }
    ).rename_axis("line")
    if graph.is_numeric:
        amounts = graph.worth(points[:, 0])
        table.isetitem(1, amounts)
        table.isetitem(5, np.where(rows[:, 0], record.means, np.nan))
        table.columns = ["condition", "amount", *table.columns[2:5], f"mean of {labels[0]}"]
    table.attrs["notes"] = [decision(graph), *phrases.notes]
    return table


def _as_text(text: str) -> str:
    """A spreadsheet must not take a column's name for a formula."""
    return f"if {text}" if text[0] in "=+-@" else text
