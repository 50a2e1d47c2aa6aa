"""Reading a whole file into a typed frame."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dgp.data.files.cells import Cells
from dgp.data.files.grid import RowBatch
from dgp.data.files.inference import infer_type, type_of_words
from dgp.data.files.names import name_matcher
from dgp.data.files.notation import Notation
from dgp.data.files.options import Options, either
from dgp.data.files.source import Source
from dgp.data.files.words import truth


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read CSV, TSV, aligned text, ARFF (any of them gzipped), xlsx or Parquet into a typed frame.

    Columns come out as numbers, dates, booleans, categories or text. Without a header they are called
    `column_1`, `column_2` and so on. `frame.attrs["notes"]` tells of any title or footer that was skipped.

    Args:
        path: The file. Its content decides the format, whatever its extension.
        **options: `encoding`, `separator`, `header`, `skip`, `sheet`, `decimal`, `dates`, `case`, `types`
            and `missing`, as `dgp.data.files.Options` describes them. A file that needs one says so.

    Raises:
        ValueError: The file is ambiguous or faulty; the message gives the row, the value and the remedy.
    """
    source = Source(path, Options(**options))
    tables, numbers = zip(*source.blocks(), strict=True)
    block = RowBatch(pa.concat_tables(tables), np.concatenate(numbers))
    if not len(block.rows):
        raise ValueError("The file has column names but no rows.")
    notation = Notation(source, lambda: [block])
    chosen = {_position(name, source.names): kind for name, kind in source.options.types.items()}
    answers = {}

    def read(at: int) -> tuple[str, Any]:
        cells = Cells(source.names[at], block.table[at], block.rows, source.options.missing)
        kind, case = chosen.get(at) or source.types.get(at) or infer_type(cells), source.options.case
        if at not in chosen and source.types.get(at) == "category":  # declared, so its spellings are meant
            kind, case = type_of_words(cells), case or "keep"
        match kind:
            case "number":
                return cells.name, _whole_if_possible(notation.read(cells, kind))
            case "date":
                return cells.name, notation.read(cells, kind)
            case "boolean":
                answers[cells.name] = _answers(cells)
                return cells.name, cells.as_booleans()
            case "category":
                return cells.name, cells.as_categories(case)
        return cells.name, cells.as_text()

    # Arrow lets go of the interpreter's lock, which pays on long columns only.
    with ThreadPoolExecutor(pa.cpu_count() if len(block.rows) > 50_000 else 1) as pool:
        table = pd.DataFrame(dict(pool.map(read, source.used_columns([block]))), copy=False)
    table.attrs = {"notes": source.notes, "chosen": [source.names[at] for at in chosen], "answers": answers}
    return table


def _position(name: str, names: list[str]) -> int:
    if (position := name_matcher(names)(name)) is None:
        raise ValueError(f"The types option names {name!r}, which is not one of {either(names)}.")
    return position


def _whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    whole = all(
        ((part == np.trunc(part)) & (np.abs(part) <= 2**53)).all() for part in (numbers[:99], numbers)
    )
    return numbers.astype(np.int64) if whole else numbers


def _answers(cells: Cells) -> tuple[str, ...]:
    """The column's commonest words for no and for yes."""
    usual = {truth(cells.words[at]): cells.words[at] for at in np.argsort(cells.counts, kind="stable")}
    return usual.get(False, "no"), usual.get(True, "yes")
