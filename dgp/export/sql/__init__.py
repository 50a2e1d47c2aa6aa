"""One SELECT that adds a prediction and probabilities to a table, in steps that a person can review."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.export.sql.cards import card_totals
from dgp.export.sql.dialects import Dialect, find_dialect
from dgp.export.sql.graphs import graph_totals
from dgp.export.sql.outcomes import Outcomes
from dgp.export.sql.query import Query, case
from dgp.export.sql.reading import Reader
from dgp.export.sql.reasons import add_reasons
from dgp.graph.nodes import Graph, Terminal
from dgp.scorecard.card import Scorecard
from dgp.scorecard.reasons import Reasons


def to_sql(
    scorer: Scorer,
    headline: str,
    table: str | Sequence[str],
    dialect_name: str | None,
    reasons: Reasons | None,
) -> str:
    """The query for a table, which is named as `name`, `schema.name`, or a tuple of such parts."""
    dialect, target = find_dialect(dialect_name), scorer.target
    _check_names(scorer, dialect)
    query = Query(dialect, _table_parts(table), scorer.inputs)
    reader, join, bands = Reader(query, scorer), "", list[str]()
    # Many totals share the check.
    if zero := len(scorer.start) > 1 and scorer.n_tests and query.column("zero"):
        query.waiting.append(f"{reader.unless_refused('0')} AS {zero}")
    if isinstance(scorer, Graph):
        sums, join = graph_totals(query, reader, scorer)
        votes: list[Any] = [[node.points] for node in scorer.nodes if isinstance(node, Terminal)]
    else:
        assert isinstance(scorer, Scorecard)
        sums, bands = card_totals(query, reader, scorer, needs_bands=reasons is not None)
        votes = [list(test.points) for test in scorer.tests]
    totals = list(map(query.column, target.total_titles))
    sums = [f"{zero} + {added}" if zero else reader.unless_refused(added) for added in sums]
    named = [f"{added} AS {total}" for added, total in zip(sums, totals, strict=True)]
    query.step("totals", "NULL if a value cannot be read", named, join)

    by_prediction = None
    if isinstance(target, Classes):
        most = sum(np.abs(points).max() for points in ([scorer.start], *votes))
        (outcomes := Outcomes(query, target, totals, most * max(len(target.ranks or ()), 2))).add()
        by_prediction = outcomes.by_prediction
        if isinstance(scorer, Scorecard):
            for title, total in zip(target.total_titles, totals, strict=True):
                query.output(title, total)
    else:
        has_floor = getattr(target, "has_floor", False) and scorer.least_total < 0
        query.output("prediction", case([(f"{totals[0]} < 0", "0")] * has_floor, totals[0]))
    if reasons:
        add_reasons(query, reasons, bands, totals[0], by_prediction)
    return query.text([f"{headline}.", scorer.rule(), *([reasons.meaning] if reasons else [])])


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    if isinstance(table, str):
        table = table.split(".") if re.fullmatch(r"\w+(\.\w+)+", table) else [table]
    if not table or not all(table):
        raise ValueError("The table's name is empty.")
    return table


def _check_names(scorer: Scorer, dialect: Dialect) -> None:
    counts = Counter(name.lower() for name in scorer.inputs)
    for column in scorer.sources:
        if dialect.folds_names and counts[column.name.lower()] > 1:
            raise ValueError(
                f"The column {column.name!r} differs from another only in letter case, which most databases "
                "ignore. Rename it and fit again, or export for the dialect postgres."
            )
