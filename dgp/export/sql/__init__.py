"""One SELECT that adds a prediction and probabilities to a table's columns.

A graph without cycles or a cap becomes plain sums of CASEs. With no portable way to name a part of an
expression, those repeat themselves. Every other graph is a table that a recursive query walks.
"""

import re
from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from dgp.data.columns import as_text
from dgp.export.sql.dialects import Dialect, Sql, case, chain, find_dialect
from dgp.export.sql.plain import Plain
from dgp.export.sql.reasons import reason_outputs
from dgp.export.sql.terms import unreadable
from dgp.export.sql.walked import walked_outputs
from dgp.graph.nodes import Graph
from dgp.graph.reasons import Reasons
from dgp.graph.wording import total_names

_NAME_BYTES = 63  # PostgreSQL cuts longer names short
_HIDDEN_COLUMNS = {"oid", "rowid", "_rowid_", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}


def to_sql(
    graph: Graph, table: str | Sequence[str], dialect_name: str | None, reasons: tuple[Reasons, int] | None
) -> str:
    """The query for a table, which is named as `name`, `schema.name`, or a tuple of such parts."""
    dialect, parts = find_dialect(dialect_name), _table_parts(table)
    _check_names(graph, dialect)
    prefix = "own_" if parts[-1].lower().startswith("dgp_") else "dgp_"  # must not hide the user's table
    plain, (preface, source) = Plain(dialect, graph), _source(graph, dialect, parts, prefix)
    if plain.is_possible():
        outputs = plain.outputs()
    elif dialect.is_classic:
        outputs, source = walked_outputs(dialect, graph, source, prefix)
    else:
        raise ValueError(
            "This graph has cycles or is very large, so its SQL needs SQLite, DuckDB or PostgreSQL."
        )

    names, comment = ["prediction", *(f"probability_{as_text(label)}" for label in graph.classes)], ""
    if graph.is_numeric:
        names = names[:1]
    elif graph.lines is not None:
        outputs, names = [*outputs, *plain.totals()], [*names, *total_names(graph)]
    if reasons:
        if not dialect.is_classic:
            raise ValueError("Reasons in SQL need SQLite, DuckDB or PostgreSQL.")
        outputs += reason_outputs(plain, *reasons)
        names += [f"reason_{rank + 1}{end}" for rank in range(reasons[1]) for end in ("", "_points")]
        comment = f"-- {reasons[0].meaning.replace('%', ' per cent')}\n"
    names = [name.replace("${", "$_{") if dialect.generator == "spark" else name for name in names]
    columns = [
        dialect.write(
            exp.Alias(this=_unless_refused(graph, dialect, output), alias=dialect.name(name)), pretty=True
        )
        for output, name in zip(outputs, _distinct(names, graph), strict=True)
    ]
    return f"{comment}{preface}SELECT " + ",\n\n".join(["t.*", *columns]) + f"\nFROM {source}\n"


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    if isinstance(table, str):
        table = table.split(".") if re.fullmatch(r"\w+(\.\w+)+", table) else [table]
    if not table or not all(table):
        raise ValueError("The table's name is empty.")
    return table


def _source(graph: Graph, dialect: Dialect, parts: Sequence[str], prefix: str) -> tuple[str, str]:
    """What precedes SELECT, and follows FROM. Through WITH, no hidden column stands in for a lacking one."""
    table = ".".join(dialect.write(dialect.name(part)) for part in parts)
    if dialect.is_classic and any(column.name.lower() in _HIDDEN_COLUMNS for column in graph.columns):
        return f"WITH {prefix}rows AS (SELECT * FROM {table})\n", f"{prefix}rows AS t"
    return "", f"{table} AS t"


def _check_names(graph: Graph, dialect: Dialect) -> None:
    counts = Counter(name.lower() for name in graph.inputs)
    for column in graph.columns:
        if dialect.folds_names and counts[column.name.lower()] > 1:
            raise ValueError(
                f"The column {column.name!r} differs from another only in letter case, which most databases "
                "ignore. Rename it and fit again, or export for the dialect postgres or snowflake."
            )


def _unless_refused(graph: Graph, dialect: Dialect, output: Sql) -> Sql:
    """NULL for a row with a value that cannot be read."""
    faults = [fault for column in graph.columns if (fault := unreadable(dialect, column)) is not None]
    return case([(chain(exp.Or, faults), exp.Null())], output) if faults else output


def _distinct(wanted_names: list[str], graph: Graph) -> list[str]:
    """Names that differ from each other and from the inputs, even when cut short and with case ignored."""
    taken, names = {name.lower() for name in graph.inputs}, []
    for wanted in wanted_names:
        name, number = _shortened(wanted, ""), 1
        while name.lower() in taken:
            number += 1
            name = _shortened(wanted, f"_{number}")
        taken.add(name.lower())
        names.append(name)
    return names


def _shortened(name: str, suffix: str) -> str:
    return name.encode()[: _NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix
