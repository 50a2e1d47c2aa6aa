"""A graph as source text in other languages."""

from collections.abc import Callable, Sequence

from dgp.export.dot import to_dot
from dgp.export.source import to_javascript, to_python
from dgp.graph.nodes import Graph
from dgp.graph.reasons import Reasons
from dgp.graph.record import Record


def export(
    graph: Graph,
    record: Record,
    language: str,
    table: str | Sequence[str],
    dialect: str | None,
    reasons: tuple[Reasons, int] | None,
) -> str:
    """The graph in one of the languages. SQL may give so many reasons."""
    if str(language).lower() == "sql":
        from dgp.export.sql import to_sql  # sqlglot is slow to import

        return to_sql(graph, table, dialect, reasons)
    writers: dict[str, Callable[[], str]] = {
        "python": lambda: to_python(graph),
        "javascript": lambda: to_javascript(graph),
        "esm": lambda: to_javascript(graph, as_module=True),
        "dot": lambda: to_dot(graph, record),
    }
    if (writer := writers.get(str(language).lower())) is None:
        raise ValueError(f"There is no export to {language!r}; choose from sql, {', '.join(writers)}.")
    if reasons or dialect:
        raise ValueError("Only the SQL export takes reasons and a dialect.")
    return writer()
