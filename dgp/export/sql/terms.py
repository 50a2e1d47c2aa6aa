"""A column's reading in SQL: which branch a row of table `t` takes, and which rows cannot be read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlglot import exp

from dgp.data.columns import Column, as_text
from dgp.data.questions import Question
from dgp.data.reading import MISSING
from dgp.export.sql.dialects import Dialect, Sql, among, call, case, chain, negated, pair
from dgp.graph.wording import bound, moment

MAX_EXPONENT = 700  # PostgreSQL's exp raises an error where it would overflow or underflow
_LARGEST = 1e308
_COMMON_GAPS = ("", "nan", "na", "n/a", "null", "?")  # a query refuses the rarer words for a gap
_PLAIN_NUMBER = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)? *$"
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


def by_branch(dialect: Dialect, column: Column, question: Question, results: Sequence[Any]) -> Sql:
    """The result of the branch that a row takes. The first case that holds decides."""
    if_missing, otherwise = results[question.missing], results[question.otherwise]
    whens: list[tuple[Sql, Any]] = []
    if column.kind == "category":
        members: dict[Any, list[int]] = defaultdict(list)
        for group, result in zip(question.groups, results, strict=False):
            members[result] += group
        whens = [
            (_is_among(dialect, column, own), result)
            for result, own in members.items()
            if result != otherwise
        ]
    else:
        changes = [at for at in range(question.otherwise) if results[at] != results[at + 1]]
        whens = [(_at_most(dialect, column, question.cuts[at]), results[at]) for at in changes]
    can_be_mistaken = column.reading.missing or column.kind == "date"
    if if_missing != otherwise or (whens and can_be_mistaken):
        whens.insert(0, (_is_missing(dialect, column), if_missing))
    return case([(when, dialect.literal(result)) for when, result in whens], dialect.literal(otherwise))


def _loose(dialect: Dialect, column: Column) -> Sql:
    return call("lower", call("trim", dialect.as_text(dialect.cell(column.name))))


def _is_missing(dialect: Dialect, column: Column) -> Sql:
    def cell() -> Sql:
        return dialect.cell(column.name)

    ways = [exp.Is(this=cell(), expression=exp.Null())]
    if column.has_numbers:
        ways += [pair(exp.EQ, cell(), dialect.literal(number)) for number in column.reading.missing_numbers]
        if dialect.generator == "bigquery":
            ways.append(call("is_nan", cell()))
        elif dialect.has_infinity:  # NaN is above all numbers, and so is any text in SQLite
            ways.append(pair(exp.GT, cell(), dialect.literal(_LARGEST)))
    elif column.kind == "category":
        ways.append(_is_among(dialect, column, [MISSING]))
    elif dialect.is_classic:
        ways.append(_is_gap(dialect, column))
    return chain(exp.Or, ways)


def _is_gap(dialect: Dialect, column: Column) -> Sql:
    words = dict.fromkeys([*_COMMON_GAPS, *(word.lower() for word in column.reading.missing)])
    return among(_loose(dialect, column), list(map(dialect.literal, words)))


def _is_among(dialect: Dialect, column: Column, places: Collection[int]) -> Sql:
    if column.has_numbers:
        return chain(
            exp.Or,
            [
                pair(exp.EQ, dialect.cell(column.name), dialect.literal(float(column.categories[at])))
                for at in places
            ],
        )

    def text() -> Sql:
        return dialect.as_text(dialect.cell(column.name))

    forms: list[Callable[[], Sql]] = [text, lambda: call("trim", text()), lambda: _loose(dialect, column)]
    keys = [[key for key, at in table.items() if at in set(places)] for table in column.keys]
    # Some databases lower only ASCII letters.
    spellings = [*keys[-1], *(as_text(column.categories[at]).strip(" ") for at in places if at != MISSING)]
    cased = (
        form(text)
        for text in spellings
        if not text.isascii()
        for form in (str, str.upper, str.title, str.capitalize)
    )
    keys[-1] += [
        text.translate(_ASCII_LOWER) for text in cased if column.keys[-1].get(text.lower()) in places
    ]
    ways = []
    for form, own in zip(forms, keys, strict=True):
        if dialect.may_be_sqlite and form is not forms[-1]:
            ways += [_spells(dialect, form, key) for key in own]
        elif own:
            ways.append(among(dialect.exactly(form()), list(map(dialect.literal, dict.fromkeys(own)))))
    return chain(exp.Or, ways or [pair(exp.EQ, exp.convert(0), exp.convert(1))])


def _spells(dialect: Dialect, text: Callable[[], Sql], key: str) -> Sql:
    """Equality under any collation, without naming one: `replace` heeds none."""
    rest = call("replace", text(), dialect.literal(key), dialect.literal(""))
    lengths = [(text(), len(key)), (rest, 0)]
    return chain(exp.And, [pair(exp.EQ, call("length", own), exp.convert(n)) for own, n in lengths])


def _at_most(dialect: Dialect, column: Column, cut: float) -> Sql:
    cell = dialect.cell(column.name)
    if column.kind == "number":
        edge, is_strict = bound(cut)
        return pair(exp.LT if is_strict else exp.LTE, cell, dialect.literal(edge))
    start = moment(cut // 1 + 1)
    in_full = start + "0000-00-00 00:00:00"[len(start) :]
    if not dialect.is_classic:
        kind = {"mysql": "DATETIME", "tsql": "DATETIME2", "snowflake": "TIMESTAMP_NTZ"}.get(
            dialect.generator, "TIMESTAMP"
        )
        left, right = (
            exp.Cast(this=own, to=exp.DataType.build(kind, dialect.generator))
            for own in (cell, dialect.literal(in_full))
        )
        return pair(exp.LT, left, right)
    # ISO text sorts by time, and all date types share that form. With a zone, the database decides.
    text = call(
        "replace", call("trim", dialect.as_text(dialect.cell(column.name))), *map(dialect.literal, "T ")
    )
    by_database = chain(exp.And, [_has_zone(dialect, column), _is_typed(dialect, column)])
    return case(
        [(by_database, pair(exp.LT, cell, dialect.literal(in_full + "+00")))],
        pair(exp.LT, text, dialect.literal(start)),
    )


def _has_zone(dialect: Dialect, column: Column) -> Sql:
    """Whether a date ends in an offset that is not zero."""
    clock = call("substr", dialect.as_text(dialect.cell(column.name)), exp.convert(11))
    offset = call("ltrim", clock, dialect.literal(" T0123456789:."))
    return pair(exp.NEQ, call("trim", offset, dialect.literal("+-0:Z ")), dialect.literal(""))


def _is_typed(dialect: Dialect, column: Column) -> Sql:
    """As text, this bound sorts before all dates; as a date it lies after them."""
    return pair(exp.LT, dialect.cell(column.name), dialect.literal(" 9999-12-31"))


def unreadable(dialect: Dialect, column: Column) -> Sql | None:
    """True for a value that `predict` would refuse or might read otherwise; None if there can be none."""

    def cell() -> Sql:
        return dialect.cell(column.name)

    def text() -> Sql:
        return dialect.as_text(cell())

    if column.has_numbers and dialect.generator == "mysql":  # it would take any text for a number
        return pair(
            exp.EQ,
            call("regexp_instr", _loose(dialect, column), dialect.literal(_PLAIN_NUMBER)),
            exp.convert(0),
        )
    if column.has_numbers and dialect.has_infinity:
        faults = [
            negated(exp.Between(this=cell(), low=dialect.literal(-_LARGEST), high=dialect.literal(_LARGEST)))
        ]
        if column.reading.decimal == "," and dialect.may_be_sqlite:
            faults.append(_may_be_thousands(dialect, column))
    elif column.kind == "date" and dialect.is_classic:
        dashes = [call("substr", call("trim", text()), exp.convert(at), exp.convert(1)) for at in (5, 8)]
        faults = [pair(exp.NEQ, dash, dialect.literal("-")) for dash in dashes]
        faults.append(chain(exp.And, [_has_zone(dialect, column), negated(_is_typed(dialect, column))]))
    else:
        return None
    return chain(exp.And, [chain(exp.Or, faults), negated(_is_gap(dialect, column))])


def _may_be_thousands(dialect: Dialect, column: Column) -> Sql:
    """Text such as 9.000, which only SQLite compares with numbers. Out of its column it is above all."""
    text = call("trim", dialect.as_text(dialect.cell(column.name)))
    ending = call("ltrim", text, dialect.literal("+-0123456789"))
    is_text = pair(
        exp.GT, call("coalesce", dialect.cell(column.name), exp.Null()), exp.Literal.number("1e308")
    )
    return chain(exp.And, [is_text, pair(exp.EQ, call("length", ending), exp.convert(4))])
