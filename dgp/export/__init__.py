"""A graph as source text in other languages."""

from collections.abc import Callable, Sequence

from dgp.export.dot import to_dot
from dgp.export.source import to_javascript, to_python
from dgp.export.sql import to_sql
from dgp.graph.nodes import Graph
from dgp.graph.record import Record


def export(graph: Graph, record: Record, language: str, table: str | Sequence[str]) -> str:
    """The graph in one of the languages."""
    writers: dict[str, Callable[[], str]] = {
        "sql": lambda: to_sql(graph, table),
        "python": lambda: to_python(graph),
        "javascript": lambda: to_javascript(graph),
        "dot": lambda: to_dot(graph, record),
    }
    if (writer := writers.get(str(language).lower())) is None:
        raise ValueError(f"There is no export to {language!r}; choose from {', '.join(writers)}.")
    return writer()
