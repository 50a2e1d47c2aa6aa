"""WEKA's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import arff

from dgp.data.files.grid import Grid, Row, gather
from dgp.data.files.text import Opener, lines_of
from dgp.data.reading import LAST_YEAR

_ATTRIBUTE = re.compile(
    r"""(?i)\s*@attribute\s+(?:(['"])((?:\\.|.)*?)\1|([^\s{]+))\s*(?:(\{.*\})|(\w+)(.*))"""
)
_TYPES = {"numeric": "number", "real": "number", "integer": "number", "date": "date"}
_JAVA_DATE = (
    "yyyy=%Y yy=%y MMMM=%B MMM=%b MM=%m M=%m dd=%d d=%d HH=%H hh=%I mm=%M ss=%S SSS=%f a=%p Z=%z EEE=%a"
)


def read_arff(opener: Opener) -> Grid:
    """The grid of an ARFF file, with its declared names and types."""
    declared: list[re.Match[str]] = []
    next(_rows(opener, declared))
    types = ["category" if found[4] else _TYPES.get(found[5].lower()) for found in declared]
    return Grid(
        lambda first, width: gather(islice(_rows(opener, []), 1, None), width),
        names=[found[3] or re.sub(r"\\(.)", r"\1", found[2]) for found in declared],
        types={position: kind for position, kind in enumerate(types) if kind},
    )


def _rows(opener: Opener, declared: list[re.Match[str]]) -> Iterator[Row]:
    """An empty row once the attributes have been put in `declared`, and then the data."""
    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, line
        for number, line in enumerate(lines_of(file), 1):
            # liac-arff knows no dates and cuts an INTEGER's decimals off, so it is asked for text.
            if found := _ATTRIBUTE.match(line):
                declared.append(found)
                line = f"@attribute a{number} {found[4] or 'string'}"
            yield line.replace("\t", " ") if line.lstrip().startswith("@") else line.rstrip(", \n")

    with opener() as file:
        try:
            content = arff.load(lines(), return_type=arff.DENSE_GEN)
            yield Row(number, [])
            forms = [_date_form(found[6]) if (found[5] or "").lower() == "date" else "" for found in declared]
            for cells in content["data"]:
                pairs = zip(cells, forms, strict=True)
                texts = [_iso(cell, form, number) if form and cell else cell or "" for cell, form in pairs]
                yield Row(number, texts)
        except arff.ArffException as error:
            # Its messages break on a % in the data, but its class names are plain: BadNominalValue.
            fault = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
            fault += f", with {line.count(',') + 1} values for {len(declared)} attributes" * ("data" in fault)
            raise ValueError(f"Row {number} is not valid ARFF: {fault}.") from None


def _date_form(pattern: str) -> str:
    codes = dict(pair.split("=") for pair in _JAVA_DATE.split())
    pattern = re.sub(r"""^(['"])(.*)\1$""", r"\2", pattern.strip()).replace("\\", "")
    return re.sub(r"'(.*?)'|([a-zA-Z])\2*", lambda part: part[1] or codes.get(part[0], part[0]), pattern)


def _iso(cell: str, form: str, number: int) -> str:
    try:
        moment = datetime.strptime(cell, form)
    except ValueError:
        raise ValueError(f"Row {number}: {cell!r} is not a date of the declared format.") from None
    return moment.replace(year=moment.year - 100 * ("%y" in form and moment.year > LAST_YEAR)).isoformat()
