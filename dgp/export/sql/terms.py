"""Names, values and conditions in the SQL that SQLite, DuckDB and PostgreSQL have in common."""

import math
import sys
from collections.abc import Collection, Sequence
from fractions import Fraction

from dgp.data.columns import TRUTH, Column, Scalar
from dgp.data.questions import Question
from dgp.export.source import plain_labels
from dgp.graph.nodes import Graph
from dgp.graph.wording import bound, moment

MAX_EXPONENT = 700  # PostgreSQL's exp raises an error where it would overflow or underflow


def identifier(name: str) -> str:
    """A quoted name."""
    return _quoted(name, '"')


def literal(value: Scalar) -> str:
    """A constant of the value's own type."""
    if isinstance(value, str):
        return _quoted(value, "'")
    if isinstance(value, int):
        return str(value).upper()
    # SQLite can misread a short decimal that lies almost halfway between two floats.
    clear = abs(Fraction(repr(value)) - Fraction(value)) < Fraction(math.ulp(value)) * 49 / 100
    return f"CAST('{repr(value) if clear else format(value, '.18e')}' AS FLOAT8)"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, mark * 2) + mark


def choice(graph: Graph, wins: Sequence[str]) -> str:
    """The label of the first class whose condition holds, in the order in which classes take ties."""
    labels = plain_labels(graph)
    *firsts, last = (literal(labels[label]) for label in graph.preference)
    cases = [f"WHEN {win} THEN {label}" for win, label in zip(wins, firsts, strict=True)]
    return f"CASE {' '.join(cases)} ELSE {last} END"


def condition(column: Column, question: Question, branches: Collection[int]) -> str:
    """True for the rows of table `t` that take one of these branches; false or NULL for the others."""
    if question.missing in branches:
        others = [branch for branch in range(question.n_branches) if branch not in branches]
        return f"({condition(column, question, others)}) IS NOT TRUE" if others else "TRUE"
    cell = f"t.{identifier(column.name)}"  # unqualified, SQLite would take an unknown name for a string
    ways = [" AND ".join(_bounds(column, question, branch, cell)) for branch in branches]
    return ways[0] if len(ways) == 1 else f"({' OR '.join(ways)})"


def _bounds(column: Column, question: Question, branch: int, cell: str) -> list[str]:
    is_last = branch == question.otherwise
    if question.groups and not is_last:
        return [_among(column, cell, "IN", question.groups[branch])]
    if question.groups:
        listed = [place for group in question.groups for place in group]
        return [_among(column, cell, "NOT IN", listed), *[_present(column, cell)] * _holds_numbers(column)]
    above = [_compare(column, cell, question.cuts[branch - 1], above=True)] if branch else []
    below = _present(column, cell) if is_last else _compare(column, cell, question.cuts[branch], above=False)
    return [*above, below]


def _holds_numbers(column: Column) -> bool:
    return column.kind == "number" or any(type(x) in (int, float) for x in column.categories[:1])


def _present(column: Column, cell: str) -> str:
    if _holds_numbers(column):  # NaN is above all numbers, and so is the '' that SQLite imports from a CSV
        return f"{cell} <= {literal(sys.float_info.max)}"
    return f"CAST({cell} AS TEXT) <> ''" if column.kind == "date" else f"{cell} IS NOT NULL"


def _among(column: Column, cell: str, operator: str, places: Sequence[int]) -> str:
    categories = [column.categories[place] for place in places]
    text = cell if _holds_numbers(column) else f"CAST({cell} AS TEXT)"
    if isinstance(categories[0], bool):
        text, categories = (
            f"lower({text})",
            [word for word, meaning in TRUTH.items() if meaning in categories],
        )
    return f"{text} {operator} ({', '.join(map(literal, categories))})"


def _compare(column: Column, cell: str, cut: float, above: bool) -> str:
    if column.kind == "number":
        edge, is_strict = bound(cut)
        return f"{cell} {(('<=', '<'), ('>', '>='))[above][is_strict]} {literal(edge)}"
    # ISO text sorts by time and is the one form that all date types share. With a zone, the database decides.
    text, sign, start = f"CAST({cell} AS TEXT)", ">=" if above else "<", moment(cut // 1 + 1)
    in_full = start + "0000-00-00 00:00:00+00"[len(start) :]
    return (
        f"CASE WHEN {text} LIKE '% %+%' OR {text} LIKE '% %-%' THEN {cell} {sign} '{in_full}' "
        f"ELSE replace(NULLIF({text}, ''), 'T', ' ') {sign} '{start}' END"
    )
