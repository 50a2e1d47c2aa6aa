"""A row's main reasons, each as a subquery that ranks the columns' costs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dgp.data.questions import Question
from dgp.export.sql.plain import page_wins
from dgp.export.sql.terms import condition, literal
from dgp.graph.nodes import Graph
from dgp.graph.reasons import THOUSANDTHS, Reasons


def reason_outputs(reasons: Reasons, n: int) -> Iterator[str]:
    """Each reason's text, and then its points."""
    graph = reasons.graph
    rows = [
        f"SELECT {column} AS place, {_cost(reasons, column)} AS cost,\n"
        f"      {_by_branch(graph, bands.question, texts)} AS said"
        for column, (bands, texts) in enumerate(zip(reasons.bands, reasons.texts, strict=True))
    ] or ["SELECT 0 AS place, 0 AS cost, '' AS said"]
    costs = "(\n    " + "\n    UNION ALL ".join(rows) + "\n  ) AS r"
    for rank in range(n):
        for wanted in ("r.said", f"r.cost / {literal(float(THOUSANDTHS))}"):
            order = f"ORDER BY r.cost DESC, r.place LIMIT 1 OFFSET {rank}"
            yield f"(SELECT {wanted} FROM {costs} WHERE r.cost > 0 {order})"


def _cost(reasons: Reasons, column: int) -> str:
    graph, question = reasons.graph, reasons.bands[column].question

    def towards(label: int) -> str:
        products = (
            [
                _by_branch(graph, question, amounts[label].tolist()),
                *(_by_branch(graph, reasons.lines[at].question, reasons.lines[at].steps) for at in others),
            ]
            for amounts, others in reasons.terms[column]
        )
        return " + ".join(" * ".join(factors) for factors in products) or "0"

    if reasons.label is not None:
        return towards(reasons.label)
    *firsts, last = graph.preference
    cases = (f"WHEN {win} THEN {towards(label)}" for win, label in zip(page_wins(graph), firsts, strict=True))
    return f"CASE {' '.join(cases)} ELSE {towards(last)} END"


def _by_branch(graph: Graph, question: Question, results: Sequence[Any]) -> str:
    """The result for the branch that a row takes."""
    branches = defaultdict(list)
    for branch, result in enumerate(results):
        branches[result].append(branch)
    del branches[otherwise := results[question.missing]]
    column = graph.columns[question.column]
    cases = [
        f"WHEN {condition(column, question, own)} THEN {literal(result)}" for result, own in branches.items()
    ]
    return f"CASE {' '.join(cases)} ELSE {literal(otherwise)} END" if cases else literal(otherwise)
