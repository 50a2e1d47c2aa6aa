"""A query as a chain of steps, each of which adds named columns to those before it."""

import re
from collections.abc import Iterable, Sequence
from itertools import batched

from dgp.export.sql.dialects import Dialect

_NAME_BYTES = 63  # PostgreSQL cuts longer names short
_HIDDEN_COLUMNS = {"oid", "rowid", "_rowid_", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}
_WIDTH, _FEW_COLUMNS = 160, 6
_LONGEST_CHAIN = 100  # SQLite and DuckDB limit the depth of an expression


class Query:
    """Each step reads the one before it as `t`. Its working columns start with `dgp_`."""

    def __init__(self, dialect: Dialect, table: Sequence[str], inputs: Sequence[str]) -> None:
        self.dialect, self.source = dialect, ".".join(map(dialect.name, table))
        # A step's name must not hide the user's table.
        self.prefix = "own_" if table[-1].lower().startswith("dgp_") else "dgp_"
        self.waiting = list[str]()  # columns for the next step, whichever that is
        self._taken, self._steps, self._outputs = {name.lower() for name in inputs}, list[str](), list[str]()
        # A table's hidden column must not stand in for one that is lacking.
        if dialect.is_classic and self._taken & _HIDDEN_COLUMNS:
            self.step("rows", "", [])

    def column(self, wanted: str) -> str:
        """The name of a new working column."""
        return self._free("dgp_" + re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")[:30])

    def _free(self, wanted: str) -> str:
        """A name that differs from all others, even when cut short and with case ignored."""
        name, number = _shortened(wanted, ""), 1
        while name.lower() in self._taken:
            name = _shortened(wanted, f"_{(number := number + 1)}")
        self._taken.add(name.lower())
        return name

    def step(self, title: str, remark: str, columns: Sequence[str], join: str = "") -> None:
        """Add these columns, each given as `expression AS name`."""
        columns, self.waiting = [*columns, *self.waiting], []
        before, after = self.dialect.fence
        opening = f"{self.prefix}{title} AS {before}(SELECT t.*{',' * bool(columns)}{comment(remark)}"
        self._steps.append(f"{opening}{_listed(columns)}\nFROM {self.source} AS t{join}{after})")
        self.source = self.prefix + title

    def output(self, name: str, expression: str) -> None:
        """Add a column to the result."""
        name = re.sub(self.dialect.forbids, "_", name)
        self._outputs.append(f"{expression} AS {self.dialect.name(self._free(name))}")

    def text(self, remarks: Iterable[str]) -> str:
        heading = "".join(f"{comment(remark).lstrip()}\n" for remark in remarks)
        steps = ",\n".join(self._steps)
        return f"{heading}WITH {steps}\nSELECT t.*,{_listed(self._outputs)}\nFROM {self.source} AS t\n"


def _listed(columns: Sequence[str]) -> str:
    """A line for each column, unless there are many short ones."""
    return "\n  " + (packed(columns, ",", "\n  ") if len(columns) > _FEW_COLUMNS else ",\n  ".join(columns))


def _shortened(name: str, suffix: str) -> str:
    return name.encode(errors="replace")[: _NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix


def comment(text: str) -> str:
    """For the end of a line, and without any mark that a database or a driver would act on."""
    spelled = re.sub("['\"]", "", text).replace("%", " per cent").replace(";", ",")
    plain = re.sub(r"[^\w .,:<>=+*/()&×-]|:(?! )", "_", spelled)
    return f" -- {plain}" if text else ""


def packed(parts: Iterable[str], joint: str, newline: str) -> str:
    """Parts with a `joint` between them, as many to a line as fit."""
    first, *rest = parts
    pieces, width = [first], len(first) + len(newline)
    for part in rest:
        fits = width + len(part) + 2 <= _WIDTH and "\n" not in pieces[-1].lstrip(joint + newline) + part
        pieces.append(joint + (" " if fits else newline) + part)
        width = len(part) + (width + 2 if fits else len(newline))
    return "".join(pieces)


def chain(parts: Sequence[str], operator: str) -> str:
    """A sum or the like. A long one comes in brackets."""
    while len(parts) > _LONGEST_CHAIN:
        parts = [f"({chain(some, operator)})" for some in batched(parts, _LONGEST_CHAIN, strict=False)]
    return packed(parts, f" {operator}", "\n    ")


def case(whens: Iterable[tuple[str, str]], otherwise: str | None = None, subject: str = "") -> str:
    branches = [f"WHEN {when} THEN {then}" for when, then in whens]
    if not branches:
        return otherwise or "NULL"
    return " ".join(filter(None, ["CASE", subject, *branches, otherwise and f"ELSE {otherwise}", "END"]))


def plus(expression: str, amount: str) -> str:
    """As in `total - 3`."""
    if amount == "0":
        return expression
    return f"{expression} - {amount[1:]}" if amount[0] == "-" else f"{expression} + {amount}"
