"""Each column, read once as `predict` reads it; and the conditions that its branches stand for."""

from collections.abc import Collection, Iterator

from dgp.data.columns import Column, as_text
from dgp.data.questions import Question
from dgp.data.reading import MISSING
from dgp.data.scorer import Scorer
from dgp.data.wording import bound, moment, runs
from dgp.export.sql.dialects import Dialect
from dgp.export.sql.query import Query, case, packed

_REFUSED = "1e308"  # in place of a number that cannot be read
_COMMON_GAPS = ("", "nan", "na", "n/a", "null", "?")  # a query refuses the rarer words for a gap
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")
_PARTS = {  # each formula may use the one before it
    "weekday": (
        "12 * {year} + {month} - 3",  # months, in years that start in March
        "floor({x} / 12) + floor({x} / 48) - floor({x} / 1200) + floor({x} / 4800)"  # years and leap days
        " + floor((153 * ({x} - 12 * floor({x} / 12)) + 2) / 5) + {day} + 1",  # days of this year
        "{x} - 7 * floor({x} / 7)",
    ),
    "month": ("{month} - 1",),
    "hour": ("coalesce({hour}, 0)",),
}


class Reader:
    """Adds the step that reads each column as a float, ISO text in UTC or a key; NULL if it is missing."""

    def __init__(self, query: Query, scorer: Scorer) -> None:
        self.dialect, self.columns = query.dialect, scorer.columns
        apart = (question for question in scorer.questions if question.missing != question.otherwise)
        self._minds_gaps = {self.columns[question.column] for question in apart}
        self._sources = {column: query.column(column.name) for column in scorer.sources}
        remark = f"each column, read once: NULL is a missing value, and {_REFUSED} one that cannot be read"
        read = [f"{self._read(column)} AS {name}" for column, name in self._sources.items()]
        query.step("values", remark, read)
        self.names = [self._sources.get(column) or self._derive(query, column) for column in self.columns]

    def _derive(self, query: Query, column: Column) -> str:
        """From the digits of the ISO text, by arithmetic that every database has."""
        text, name = self._sources[column.inputs[0]], ""
        spans = {"year": "1, 4", "month": "6, 2", "day": "9, 2", "hour": "12, 2"}
        digits = {
            key: self.dialect.real(f"nullif(substring({text}, {span}), '')") for key, span in spans.items()
        }
        for template in _PARTS[str(column.derivation)]:
            value, name = template.format(x=name, **digits), query.column(column.name)
            if_readable = case([(f"substring({text}, 5, 1) = '-'", value)])
            query.step(name.removeprefix("dgp_"), "", [f"{if_readable} AS {name}"])
        return name

    def unless_refused(self, expression: str) -> str:
        """NULL for a row with a value that cannot be read."""
        pairs = self._sources.items()
        numbers = [name for column, name in pairs if column.has_numbers]
        faults = [f"{_REFUSED} IN ({packed(numbers, ',', chr(10) + ' ' * 4)})"] if numbers else []
        faults += [f"substring({name}, 5, 1) <> '-'" for column, name in pairs if column.kind == "date"]
        return (
            f"CASE WHEN {' OR '.join(faults)} THEN NULL\n    ELSE {expression} END" if faults else expression
        )

    def _read(self, column: Column) -> str:
        dialect = self.dialect
        cell = f"t.{dialect.name(column.name)}"  # unqualified, SQLite would take an unknown name for a string
        text = dialect.text.format(x=cell)
        if column.kind == "category" and not column.has_numbers:
            return self._key(column, text)
        words = dict.fromkeys([*_COMMON_GAPS, *(word.lower() for word in column.reading.missing)])
        is_given = f"lower(trim({text})) NOT IN ({', '.join(map(dialect.literal, words))})"
        if column.kind == "date":
            iso = dialect.iso and f"coalesce({dialect.iso.format(x=cell)}, '?')"
            return case([(is_given, iso or _classic_date(f"trim({text})"))])
        value = number = dialect.number.format(x=cell)
        for gap in column.reading.missing_numbers:
            value = f"nullif({value}, {dialect.literal(gap)})"
        is_number, whens = dialect.is_number, []
        if column.reading.decimal == "," and dialect.is_classic:  # text such as 9.000 could be either
            # It takes no text, but in SQLite, where text ranks above all numbers.
            is_number = Dialect().is_number
            is_doubtful = (
                f"coalesce({cell}, NULL) > 1e308 AND length(ltrim(trim({text}), '+-0123456789')) = 4"
            )
            whens += [(f"{is_doubtful} AND {is_given}", _REFUSED)] * dialect.may_be_sqlite
        whens += [(is_number.format(x=cell, number=number, text=text), value), (is_given, _REFUSED)]
        return case(whens)

    def _key(self, column: Column, text: str) -> str:
        """A category in lower case; or, where that would meet another, a space and its position."""
        dialect, (*strict, loose) = self.dialect, column.keys
        key = f"lower(trim({text}))"
        whens = [
            (self._spells(form, spelling), f"' {at}'")
            for form, table in zip((text, f"trim({text})"), strict, strict=True)
            for spelling, at in table.items()
        ]
        if column in self._minds_gaps and (gaps := [word for word, at in loose.items() if at == MISSING]):
            listed = ", ".join(map(dialect.literal, gaps))
            whens.append((f"{dialect.exact.format(x=key)} IN ({listed})", "NULL"))
        return dialect.exact.format(x=case(whens, key))

    def _spells(self, text: str, spelling: str) -> str:
        literal = self.dialect.literal(spelling)
        if self.dialect.may_be_sqlite:  # no collation can be named, and `replace` heeds none
            return f"length({text}) = {len(spelling)} AND length(replace({text}, {literal}, '')) = 0"
        return f"{self.dialect.exact.format(x=text)} = {literal}"

    def takes(self, question: Question, branches: Collection[int]) -> str:
        """True where a row takes one of these branches, and elsewhere false or NULL."""
        name = self.names[question.column]
        present = [branch for branch in range(question.n_present) if branch in branches]
        if len(present) == question.n_present:
            ways = [f"{name} IS NOT NULL"]
        elif question.groups:
            ways = [self._is_among(question, present)] * bool(present)
        else:
            ways = [" AND ".join(self._bounds(question, *run)) for run in runs(present)]
        ways += [f"{name} IS NULL"] * (question.missing in branches)
        return ways[0] if len(ways) == 1 else f"({' OR '.join(ways)})"

    def _bounds(self, question: Question, first: int, last: int) -> Iterator[str]:
        name, is_date = self.names[question.column], self.columns[question.column].kind == "date"
        for at, signs in ((first - 1, (">", ">=")), (last, ("<=", "<"))):
            if 0 <= at < len(question.cuts):
                cut = question.cuts[at]
                edge, is_strict = (moment(cut // 1 + 1), True) if is_date else bound(cut)
                yield f"{name} {signs[is_strict]} {self.dialect.literal(edge)}"

    def _is_among(self, question: Question, branches: list[int]) -> str:
        is_negated = question.otherwise in branches
        listed = (group for branch, group in enumerate(question.groups) if (branch in branches) != is_negated)
        distinct = dict.fromkeys(_keys(self.columns[question.column], set().union(*listed)))
        keys = ", ".join(map(self.dialect.literal, distinct))
        return f"{self.names[question.column]} {'NOT ' * is_negated}IN ({keys})"


def _keys(column: Column, places: Collection[int]) -> Iterator[str | float]:
    if column.has_numbers or column.derivation:
        yield from (at if column.derivation else float(column.categories[at]) for at in sorted(places))
        return
    *strict, loose = column.keys
    yield from (f" {at}" for table in strict for at in table.values() if at in places)
    yield from (keys := [key for key, at in loose.items() if at in places])
    # Some databases lower only ASCII letters.
    for text in (*keys, *(as_text(column.categories[at]).strip(" ") for at in sorted(places))):
        cased = (form(text) for form in (str, str.upper, str.title, str.capitalize) if not text.isascii())
        yield from (
            spelling.translate(_ASCII_LOWER) for spelling in cased if loose.get(spelling.lower()) in places
        )


def _classic_date(text: str) -> str:
    """All date types are ISO as text. SQLite cannot subtract a zone, and gives a number, which is refused."""
    zone = f"ltrim(substr({text}, 11), ' T0123456789:.')"
    clock = f"substr({text}, 1, length({text}) - length({zone}))"
    in_utc = f"CAST(CAST({clock} AS TIMESTAMP) - CAST(ltrim({zone}, '+') || ':00' AS INTERVAL) AS TEXT)"
    whens = [
        (f"substr({text}, 8, 1) <> '-'", "'?'"),
        (f"trim({zone}, '+-0:Z ') = ''", f"replace({clock}, 'T', ' ')"),
        (f"substr({zone} || ':', 4, 1) = ':'", in_utc),
    ]
    return case(whens, "'?'")
