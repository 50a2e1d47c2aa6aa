"""One SELECT that adds a prediction and probabilities to a table's columns.

A small graph without cycles or a cap becomes plain sums of CASEs. With no portable way to name a part of an
expression, those repeat themselves, so every other graph is a table that a recursive query walks.
"""

import re
from collections.abc import Sequence

from dgp.data.columns import as_text
from dgp.export.sql.plain import page_totals, plain_outputs
from dgp.export.sql.reasons import reason_outputs
from dgp.export.sql.terms import identifier
from dgp.export.sql.walked import walked_outputs
from dgp.graph.nodes import Graph
from dgp.graph.reasons import Reasons
from dgp.graph.wording import total_names

_NAME_BYTES = 63  # PostgreSQL cuts longer names short


def to_sql(graph: Graph, table: str | Sequence[str], reasons: tuple[Reasons, int] | None) -> str:
    """The query for a table, which is named as `name`, `schema.name`, or a tuple of such parts."""
    if isinstance(table, str):
        table = table.split(".") if re.fullmatch(r"\w+(\.\w+)+", table) else [table]
    if not table or not all(table):
        raise ValueError("The table's name is empty.")
    source = f"{'.'.join(map(identifier, table))} AS t"
    if (outputs := plain_outputs(graph)) is None:
        # The query's own tables must not hide the user's.
        prefix = "own_" if table[-1].lower().startswith("dgp_") else "dgp_"
        outputs, source = walked_outputs(graph, source, prefix)
    names, comment = ["prediction", *(f"probability_{as_text(label)}" for label in graph.classes)], ""
    if graph.lines is not None:
        outputs, names = [*outputs, *page_totals(graph)], [*names, *total_names(graph)]
    if reasons:
        outputs += reason_outputs(*reasons)
        names += [f"reason_{rank + 1}{end}" for rank in range(reasons[1]) for end in ("", "_points")]
        comment = f"-- {reasons[0].meaning}\n"
    named = [f"{output} AS {name}" for output, name in zip(outputs, _distinct(names, graph), strict=True)]
    return f"{comment}SELECT\n  " + ",\n  ".join(["t.*", *named]) + f"\nFROM {source}\n"


def _distinct(wanted_names: list[str], graph: Graph) -> list[str]:
    """Names that differ from each other and from the inputs, even when cut short and with case ignored."""
    taken, names = {name.lower() for name in graph.inputs}, []
    for wanted in wanted_names:
        name, number = _shortened(wanted, ""), 1
        while name.lower() in taken:
            number += 1
            name = _shortened(wanted, f"_{number}")
        taken.add(name.lower())
        names.append(identifier(name))
    return names


def _shortened(name: str, suffix: str) -> str:
    return name.encode()[: _NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix
