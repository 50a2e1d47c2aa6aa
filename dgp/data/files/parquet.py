"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from dgp.data.files.grid import BLOCK_CELLS, Grid, RowBatch, make_table


def read_parquet(path: Path) -> Grid:
    """The grid of a Parquet file, with its declared names and types."""
    schema = parquet.read_schema(path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(schema)), key=lambda at: schema[at].name not in index)  # not last, as a class is

    def blocks(first: int, width: int) -> Iterator[RowBatch]:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(BLOCK_CELLS // width):
                columns = [_spell(batch[at]) for at in order]
                yield RowBatch(make_table(columns), np.arange(first, first + len(batch)))
                first += len(batch)

    types = {place: kind for place, at in enumerate(order) if (kind := _declared(schema[at].type))}
    return Grid(blocks, names=[schema[at].name for at in order], types=types)


def _declared(stored: pa.DataType) -> str | None:
    if pa.types.is_dictionary(stored):
        return "category"
    return "number" if pa.types.is_integer(stored) or pa.types.is_floating(stored) else None


def _spell(cells: pa.Array) -> pa.Array:
    """Cells as text from which they can be read back exactly, moments in UTC."""
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us"), safe=False)
    try:
        return cells.cast(pa.string()).fill_null("")
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # lists, records and raw bytes
        return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
