"""WEKA's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice

import arff

from dgp.data.files.grid import Grid, Row, gather
from dgp.data.files.text import Opener, lines_of

_ATTRIBUTE = re.compile(r"""(?i)\s*(@attribute\s+(?:'.*?'|".*?"|[^\s{]+))\s*(?:(\{.*\})|(\w+))""")
_TYPES = {"numeric": "number", "real": "number", "integer": "number", "date": "date"}


def read_arff(opener: Opener) -> Grid:
    """The grid of an ARFF file, with its declared names and types."""
    header = next(_rows(opener))
    with opener() as file:
        declared = filter(None, map(_ATTRIBUTE.match, islice(file, header.number)))
        types = ["category" if found[2] else _TYPES.get(found[3].lower()) for found in declared]
    return Grid(
        lambda first, width: gather(islice(_rows(opener), 1, None), width),
        names=header.cells,
        types={position: kind for position, kind in enumerate(types) if kind},
    )


def _rows(opener: Opener) -> Iterator[Row]:
    """The names, as the row of `@data`, and then the data."""
    number = 0

    def lines() -> Iterator[str]:
        nonlocal number
        for line in lines_of(file):
            number += 1
            # liac-arff knows no dates and cuts an INTEGER's decimals off, so it is asked for text.
            if found := _ATTRIBUTE.match(line):
                line = f"{found[1]} {found[2] or 'string'}"
            yield line.replace("\t", " ") if line.lstrip().startswith("@") else line

    with opener() as file:
        try:
            content = arff.load(lines(), return_type=arff.DENSE_GEN)
            yield Row(number, [name for name, _ in content["attributes"]])
            for cells in content["data"]:
                yield Row(number, [cell or "" for cell in cells])
        except arff.ArffException as error:
            # Its messages break on a % in the data, but its class names are plain: BadNominalValue.
            fault = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
            raise ValueError(f"Row {number} is not valid ARFF: {fault}.") from None
