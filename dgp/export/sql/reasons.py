"""A row's main reasons, each as a subquery that ranks the columns' costs."""

from collections.abc import Iterator
from functools import reduce

from sqlglot import exp

from dgp.export.sql.dialects import Sql, chain, pair
from dgp.export.sql.plain import Plain
from dgp.export.sql.terms import by_branch
from dgp.graph.reasons import Reasons


def reason_outputs(plain: Plain, reasons: Reasons, n: int) -> Iterator[Sql]:
    """Each reason's text, and then its points."""
    dialect, columns = plain.dialect, plain.graph.columns
    rows = [
        (place, _cost(plain, reasons, place), by_branch(dialect, columns[place], bands.question, texts))
        for place, (bands, texts) in enumerate(zip(reasons.bands, reasons.texts, strict=True))
    ] or [(0, exp.convert(0), dialect.literal(""))]
    selects: list[Sql] = [
        exp.select(exp.convert(place).as_("place"), cost.as_("cost"), said.as_("said"))
        for place, cost, said in rows
    ]
    costs = reduce(
        lambda above, below: exp.union(above, below, distinct=False, copy=False), selects
    ).subquery("r")
    points = exp.Div(
        this=exp.column("cost", "r"),
        expression=exp.cast(dialect.literal(reasons.per_unit), "DOUBLE"),
        typed=True,
    )
    for rank in range(n):
        for wanted in (exp.column("said", "r"), points.copy()):
            ranked = (
                exp.select(wanted)
                .where("r.cost > 0")
                .order_by("r.cost DESC", "r.place")
                .limit(1)
                .offset(rank)
            )
            yield exp.Subquery(this=ranked.from_(costs.copy(), copy=False))


def _cost(plain: Plain, reasons: Reasons, column: int) -> Sql:
    dialect, graph = plain.dialect, plain.graph

    def towards(label: int) -> Sql:
        products = []
        for amounts, others in reasons.terms[column]:
            product = by_branch(
                dialect, graph.columns[column], reasons.bands[column].question, amounts[label].tolist()
            )
            for line in (reasons.lines[at] for at in others):
                steps = by_branch(dialect, graph.columns[line.question.column], line.question, line.steps)
                product = pair(exp.Mul, product, steps)
            products.append(product)
        return chain(exp.Add, products or [exp.convert(0)])

    if reasons.label is not None:
        return towards(reasons.label)
    return plain.by_prediction(list(map(towards, range(len(graph.classes)))))
