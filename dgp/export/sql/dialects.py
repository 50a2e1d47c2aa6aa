"""The databases, and how each of them spells names, constants and the few functions that differ."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from dgp.data.columns import Scalar

_PLAIN_NUMBER = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"
_IS_FINITE = "{number} BETWEEN -1e308 AND 1e308"
_GREATEST = "GREATEST({values})"
_LIGHT_DIGITS = 15  # so many pass through a database's decimal type without harm


class Dialect(NamedTuple):
    """The default is what SQLite, DuckDB and PostgreSQL have in common. Templates take a column as `{x}`."""

    quotes: str = '""'
    escapes: str = ""  # the characters that take a backslash in a string
    text: str = "CAST({x} AS TEXT)"
    exact: str = "{x}"  # text that is compared letter for letter, whatever its column's collation
    double: str = "FLOAT8"
    number: str = "CAST({x} AS FLOAT8)"
    # In SQLite, only a cast makes a column's text compare as a number.
    is_number: str = "{x} BETWEEN CAST(-1e308 AS FLOAT8) AND CAST(1e308 AS FLOAT8)"
    iso: str | None = None  # a date as ISO text in UTC; None where a plain cast gives ISO text
    greatest: str = "(WITH m (v) AS (VALUES {rows}) SELECT max(v) FROM m)"
    fence: tuple[str, str] = ("", "")  # around a step, so that its columns are computed once
    percent: str | None = None  # the call that spells a %, which some drivers take for a placeholder
    folds_names: bool = True  # takes `t` and `T` for one column
    may_be_sqlite: bool = False
    has_variables: bool = False  # it would put a value in the place of ${name}
    forbids: str = "\0"  # a pattern, in a new column's name
    has_capitals: bool = False  # it keeps a name that needs no quotes in upper case
    national: str = ""  # what marks a string as Unicode

    @property
    def is_classic(self) -> bool:
        """One of those three, which have the recursive queries that a graph needs."""
        return self.iso is None

    def name(self, text: str) -> str:
        """A quoted name."""
        if self.has_variables and "${" in text:
            raise ValueError(f"Spark would take a part of the name {text!r} for a variable.")
        if self.is_classic and self.percent and "%" in text:  # PostgreSQL's escapes
            return "U&" + self.name(text.replace("\\", "\\\\").replace("%", "\\0025").replace("\n", "\\000A"))
        text = text.upper() if self.has_capitals and re.fullmatch("[A-Za-z_][A-Za-z0-9_$]*", text) else text
        opening, closing = self.quotes[0], self.quotes[1]
        if "`" in self.escapes:
            return opening + _checked(_escaped(text, self.escapes + closing)) + closing
        return opening + _checked(text.replace(closing, 2 * closing)) + closing

    def literal(self, value: Scalar) -> str:
        """A constant."""
        if isinstance(value, str):
            return self._string(_checked(value))
        if isinstance(value, bool):
            return f"CAST({value:d} AS BIT)" if self.national else str(value).upper()
        if isinstance(value, int):
            return str(value)
        digits = repr(value).removesuffix(".0")
        # SQLite can misread a short decimal that lies almost halfway between two floats.
        if abs(Fraction(digits) - Fraction(value)) >= Fraction(math.ulp(value)) * 49 / 100:
            return format(value, ".18e")
        return digits if len(digits) <= _LIGHT_DIGITS or "e" in digits else f"{digits}e0"

    def real(self, value: float | str) -> str:
        """A constant or an expression, as a float."""
        return f"CAST({value if isinstance(value, str) else self.literal(float(value))} AS {self.double})"

    def largest(self, values: Sequence[str]) -> str:
        rows = ", ".join(f"({value})" for value in values)
        return self.greatest.format(values=", ".join(values), rows=rows) if len(values) > 1 else values[0]

    def _string(self, text: str) -> str:
        if self.has_variables and "${" in text:
            return f"concat({', '.join(map(self._string, re.split(r'(?<=[$])(?=[{])', text)))})"
        if self.percent and "%" in text:
            return f"concat({f', {self.percent}, '.join(map(self._string, text.split('%')))})"
        text = _escaped(text, self.escapes)
        return f"{self.national}'" + (text if "'" in self.escapes else text.replace("'", "''")) + "'"


def _escaped(text: str, characters: str) -> str:
    return text.translate({ord(char): "\\" + {"\n": "n", "\r": "r"}.get(char, char) for char in characters})


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return text


_DEFAULT = Dialect(may_be_sqlite=True, fence=("MATERIALIZED ", ""))
DIALECTS: dict[str | None, Dialect] = {
    None: _DEFAULT,
    "sqlite": _DEFAULT._replace(fence=("", " LIMIT -1 OFFSET 0")),
    "duckdb": Dialect(
        exact='{x} COLLATE "C"', number="TRY_CAST({x} AS FLOAT8)", is_number=_IS_FINITE, greatest=_GREATEST
    ),
    "postgres": Dialect(
        exact='{x} COLLATE "C"',
        is_number=f"{{text}} ~ {_PLAIN_NUMBER}",
        greatest=_GREATEST,
        fence=("", " OFFSET 0"),
        percent="chr(37)",
        folds_names=False,
    ),
    "mysql": Dialect(
        "``",
        "\\",
        "CAST({x} AS CHAR)",
        "CAST({x} AS BINARY)",
        "DOUBLE",
        "CAST({x} AS DOUBLE)",
        f"{{text}} REGEXP {_PLAIN_NUMBER}",  # it would take any text for a number
        "CAST(CAST({x} AS DATETIME(6)) AS CHAR)",
        _GREATEST,
        ("", " LIMIT 18446744073709551615"),
        percent="char(37 USING utf8mb4)",
        forbids=r"[\0\U00010000-\U0010ffff]|\s$",
    ),
    "tsql": Dialect(
        "[]",
        "",
        "CAST({x} AS NVARCHAR(MAX))",
        "{x} COLLATE Latin1_General_100_BIN2",
        "FLOAT",
        "TRY_CAST({x} AS FLOAT)",
        "{number} IS NOT NULL AND {text} <> ''",  # it would take no text for 0
        "CONVERT(VARCHAR(19), SWITCHOFFSET(TRY_CAST({x} AS DATETIMEOFFSET), 0), 120)",
        "(SELECT max(v) FROM (VALUES {rows}) AS m (v))",
        national="N",
    ),
    "snowflake": Dialect(
        escapes="\\",
        double="DOUBLE",
        number="CAST({x} AS DOUBLE)",
        is_number=_IS_FINITE,
        iso="TO_VARCHAR(CAST({x} AS TIMESTAMP_NTZ), 'YYYY-MM-DD HH24:MI:SS')",
        greatest=_GREATEST,
        has_capitals=True,
    ),
    "bigquery": Dialect(
        "``",
        "\\'`\n\r",
        "CAST({x} AS STRING)",
        double="FLOAT64",
        number="SAFE_CAST({x} AS FLOAT64)",
        is_number=_IS_FINITE,
        iso="CAST(SAFE_CAST({x} AS TIMESTAMP) AS STRING)",
        greatest=_GREATEST,
        forbids=r"\W",
    ),
    "spark": Dialect(
        "``",
        "\\'",
        "CAST({x} AS STRING)",
        double="DOUBLE",
        number="TRY_CAST({x} AS DOUBLE)",
        is_number=_IS_FINITE,
        # Its TIMESTAMP is an instant, which a plain cast would show in the connection's time zone.
        iso="CAST(CASE WHEN typeof({x}) = 'timestamp' THEN TIMESTAMP_NTZ '1970-01-01' + "
        "make_dt_interval(0, 0, 0, unix_seconds(CAST({x} AS TIMESTAMP))) "
        "ELSE TRY_CAST({x} AS TIMESTAMP_NTZ) END AS STRING)",
        greatest=_GREATEST,
        has_variables=True,
        forbids="[$]",
    ),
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
