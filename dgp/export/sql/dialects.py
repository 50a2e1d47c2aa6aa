"""The databases, and the few things that sqlglot leaves to say about each."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from sqlglot import exp

from dgp.data.columns import Scalar

Sql = Any  # a sqlglot expression


class Dialect(NamedTuple):
    """The default is what SQLite, DuckDB and PostgreSQL have in common."""

    generator: str = "postgres"  # sqlglot's name
    is_classic: bool = True  # one of those three, with recursive queries and dates as ISO text
    folds_names: bool = True  # takes `t` and `T` for one column
    has_infinity: bool = True
    exact: str | None = None  # the collation that tells all texts apart, where one must be named
    percent: str | None = None  # the function that spells a %, which some drivers take for a placeholder
    may_be_sqlite: bool = False

    def write(self, tree: Sql, pretty: bool = False) -> str:
        return tree.sql(self.generator, pretty=pretty, copy=False, max_text_width=160)

    def name(self, text: str) -> Sql:
        """A quoted name."""
        if self.percent == "chr" and "%" in _checked(text):  # PostgreSQL's escapes
            escaped = exp.to_identifier(
                text.replace("\\", "\\\\").replace("%", "\\0025").replace("\n", "\\000A"), quoted=True
            )
            return exp.var(f"U&{self.write(escaped)}")
        return exp.to_identifier(_checked(text), quoted=True)

    def cell(self, column: str) -> Sql:
        """A column of table `t`. Unqualified, SQLite would take an unknown name for a string."""
        if self.generator == "spark" and "${" in column:
            raise ValueError(f"Spark would take a part of the name {column!r} for a variable.")
        return exp.Column(this=self.name(column), table=exp.to_identifier("t"))

    def literal(self, value: Scalar) -> Sql:
        """A constant of the value's own type."""
        if isinstance(value, str):
            return self._string(_checked(value))
        if isinstance(value, int):
            return exp.convert(value)
        # SQLite can misread a short decimal that lies almost halfway between two floats.
        clear = abs(Fraction(repr(value)) - Fraction(value)) < Fraction(math.ulp(value)) * 49 / 100
        digits = repr(value).removesuffix(".0") if clear else format(value, ".18e")
        is_small = value.is_integer() and abs(value) < 2**24
        if (
            is_small and not self.may_be_sqlite
        ):  # there, only a cast makes a column's text compare as a number
            return exp.Literal.number(digits)
        kind = (
            exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="FLOAT8")
            if self.is_classic
            else exp.DataType(this=exp.DataType.Type.DOUBLE)
        )
        return exp.Cast(this=exp.Literal.number(digits) if is_small else exp.Literal.string(digits), to=kind)

    def _string(self, text: str) -> Sql:
        if self.generator == "tsql":
            return exp.National(this=text)
        if self.generator == "spark" and "${" in text:  # it would put a variable's value there
            return call("concat", *map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", text)))
        if not (self.percent and "%" in text):
            return exp.Literal.string(text)
        first, *rest = map(exp.Literal.string, text.split("%"))
        return call(
            "concat", first, *(part for own in rest for part in (call(self.percent, exp.convert(37)), own))
        )

    def as_text(self, cell: Sql) -> Sql:
        kind = (
            exp.DataType.build("NVARCHAR(MAX)", "tsql")
            if self.generator == "tsql"
            else exp.DataType(this=exp.DataType.Type.TEXT)
        )
        return exp.Cast(this=cell, to=kind)

    def exactly(self, text: Sql) -> Sql:
        """Text that is compared letter for letter, whatever its column's collation."""
        if self.generator == "mysql":
            return exp.Cast(this=text, to=exp.DataType(this=exp.DataType.Type.BINARY))
        return exp.Collate(this=text, expression=exp.var(self.exact)) if self.exact else text


DIALECTS: dict[str | None, Dialect] = {
    None: Dialect(may_be_sqlite=True),
    "sqlite": Dialect("sqlite", may_be_sqlite=True),
    "duckdb": Dialect("duckdb", exact='"C"'),
    "postgres": Dialect(folds_names=False, exact='"C"', percent="chr"),
    "mysql": Dialect("mysql", False, has_infinity=False, percent="char"),
    "tsql": Dialect("tsql", False, has_infinity=False, exact="Latin1_General_100_BIN2"),
    "snowflake": Dialect("snowflake", False, folds_names=False),
    "bigquery": Dialect("bigquery", False),
    "spark": Dialect("spark", False),
}
_OTHER_NAMES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "databricks": "spark",
}


def find_dialect(name: str | None) -> Dialect:
    key = name and str(name).lower().replace(" ", "")
    if (dialect := DIALECTS.get(_OTHER_NAMES.get(key or "", key))) is None:
        raise ValueError(f"There is no dialect {name!r}; choose from {', '.join(filter(None, DIALECTS))}.")
    return dialect


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return text


# sqlglot's own builders copy their operands, which takes time in the square of a query's length.


def call(function: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=list(arguments))


def pair(operator: Any, left: Sql, right: Sql) -> Sql:
    return operator(this=left, expression=right)


def chain(operator: Any, parts: list[Sql]) -> Sql:
    """In brackets; a long one in several, because SQLite and DuckDB limit the depth of an expression."""
    while len(parts) > 100:
        parts = [chain(operator, parts[start : start + 100]) for start in range(0, len(parts), 100)]
    return parts[0] if len(parts) == 1 else exp.Paren(this=reduce(lambda a, b: pair(operator, a, b), parts))


def among(value: Sql, options: list[Sql]) -> Sql:
    return exp.In(this=value, expressions=options)


def negated(condition: Sql) -> Sql:
    return exp.Not(this=exp.Paren(this=condition))


def case(whens: list[tuple[Sql, Sql]], otherwise: Sql | None) -> Sql:
    if not whens:
        return exp.Null() if otherwise is None else otherwise
    return exp.Case(ifs=[exp.If(this=when, true=then) for when, then in whens], default=otherwise)
