"""Which format a file is in, going by its content, and the formats that libraries read."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dgp.data.files.delimited import Opener, read_delimited
from dgp.data.files.grid import BLOCK_CELLS, HEAD_ROWS, Block, Grid, Row, gather, make_table
from dgp.data.files.options import Options, either
from dgp.data.files.text import find_encoding, lines_of, open_bytes, open_text

_HEAD_CHARACTERS = 1 << 18
_ARFF = re.compile(r"\s*(%.*\n\s*)*+(@relation|\Z)", re.IGNORECASE)
_ARFF_TYPE = re.compile(r"""(@attribute +(?:'.*?'|".*?"|[^\s{]+)) *(?:(\{.*\})|(\w+))""", re.IGNORECASE)
_NOT_A_TABLE = re.compile(r'\s*(\[\s*)?\{\s*"|\s*<(!doctype|html|\?xml)|%PDF|[^\n]*[\0-\x08]', re.IGNORECASE)


def read_grid(path: Path, options: Options) -> Grid:
    """The cells of a file in any format."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file.")
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _workbook(path, options.sheet)
    opener = partial(open_text, path, options.encoding or find_encoding(path))
    with opener() as file:
        head, size = list(islice(lines_of(file), options.skip or 0)), 0
        for count, line in enumerate(islice(lines_of(file), HEAD_ROWS)):
            head.append(line)
            if (size := size + len(line)) > _HEAD_CHARACTERS and count > 20:
                break
    start = "".join(head)
    if not start.strip():
        raise ValueError("The file is empty.")
    if _NOT_A_TABLE.match(start):
        raise ValueError(
            "The file is not a table in CSV, TSV, aligned text, ARFF, xlsx or Parquet, or it needs the encoding option."
        )
    return _arff(opener) if _ARFF.match(start) else read_delimited(opener, head, options)


def _arff(opener: Opener) -> Grid:
    import arff

    def lines(file: Any, numbers: list[int]) -> Iterator[str]:
        # liac-arff knows no dates and cuts an INTEGER's decimals off, so it is asked for text.
        for numbers[0], line in enumerate(lines_of(file), 1):
            if line.lstrip().startswith("@"):
                line = line.replace("\t", " ")
                if found := _ARFF_TYPE.search(line):
                    declared.append("category" if found[2] else found[3].lower())
                    line = f"{found[1]} {found[2] or 'string'}"
            yield line

    def rows() -> Iterator[Row]:
        with opener() as file:
            at = [0]
            try:
                content = arff.load(lines(file, at), return_type=arff.DENSE_GEN)
                yield Row(0, [name for name, _ in content["attributes"]])
                for cells in content["data"]:
                    yield Row(at[0], [cell or "" for cell in cells])
            except (arff.ArffException, ValueError) as error:
                fault = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
                raise ValueError(f"Row {at[0]} is not valid ARFF: {fault}.") from None

    declared: list[str] = []
    names = next(rows()).cells
    kinds = {
        "numeric": "number",
        "real": "number",
        "integer": "number",
        "category": "category",
        "date": "date",
    }
    types = {position: kinds[kind] for position, kind in enumerate(declared) if kind in kinds}
    return Grid(lambda first, width: gather(islice(rows(), 1, None), width), names=names, types=types)


def _workbook(path: Path, wanted: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open_bytes(path) as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is None:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
        elif not (names := [name for name in book.sheet_names if name.casefold() == wanted.casefold()]):
            raise ValueError(
                f"There is no sheet {wanted!r}; set the sheet option to {either(book.sheet_names)}."
            )
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError:
        raise ValueError("The file is not a workbook, or is damaged or locked with a password.") from None
    if len(tables := [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]) > 1:
        raise ValueError(f"The workbook has several tables; set the sheet option to {either(tables)}.")
    if not any(sheet.height for sheet in sheets):
        raise ValueError("The file is empty.")
    sheet = max(sheets, key=lambda sheet: (sheet.name in tables, sheet.height))

    def spell(cell: Any) -> str:
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    def rows(first: int) -> Iterator[Row]:
        for number, cells in islice(enumerate(sheet.iter_rows(), 1), first - 1, None):
            yield Row(number, list(map(spell, cells)))

    return Grid(lambda first, width: gather(rows(first), width), list(islice(rows(1), HEAD_ROWS)))


def _parquet(path: Path) -> Grid:
    from pyarrow import parquet

    schema = parquet.read_schema(path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = sorted(schema, key=lambda field: field.name not in index)  # pandas writes its index last

    def spell(cells: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.timestamp("us"), safe=False)
        try:
            return cells.cast(pa.string()).fill_null("")
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
            return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())

    def blocks(first: int, width: int) -> Iterator[Block]:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(BLOCK_CELLS // width):
                table = make_table([spell(batch[field.name]) for field in fields])
                yield Block(table, np.arange(first, first + len(table)))
                first += len(table)

    kinds = {
        pa.types.is_dictionary: "category",
        pa.types.is_integer: "number",
        pa.types.is_floating: "number",
    }
    types = {at: kind for at, field in enumerate(fields) for fits, kind in kinds.items() if fits(field.type)}
    return Grid(blocks, names=[field.name for field in fields], types=types)
