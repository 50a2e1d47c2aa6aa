"""Reading a whole file into a typed frame."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgp.data.files.cells import Cells
from dgp.data.files.grid import RowBatch
from dgp.data.files.inference import infer_type, type_of_words
from dgp.data.files.names import name_matcher
from dgp.data.files.notation import Notation
from dgp.data.files.options import Options, either
from dgp.data.files.source import Source
from dgp.data.reading import Reading, as_attribute
from dgp.data.words import truth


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
    _refuse_shifted_values(source, block)
    notation = Notation(source, lambda: [block])
    chosen = {_position(name, source.names): kind for name, kind in source.options.types.items()}
    answers, readings, notes = {}, dict[str, dict[str, Any]](), dict[int, str]()

    def read(at: int) -> tuple[str, Any]:
        cells = Cells(source.names[at], block.table[at], block.rows, source.options.missing)
        shown_as, declared = source.formats.get(at), source.types.get(at)
        is_declared = at not in chosen and declared == "category"
        kind = chosen.get(at) or (type_of_words(cells) if is_declared else declared)
        if (kind := kind or infer_type(cells, shown_as)) in ("number", "date"):
            values, readings[cells.name] = notation.read(cells, kind, shown_as)
            if cells.strays:
                notes[at], gaps = _strays(cells)
                readings[cells.name] |= {"has_strays": True, "missing": [*source.options.missing, *gaps]}
            return cells.name, _whole_if_possible(values) if kind == "number" else values
        if kind == "boolean" and not (is_declared and len(set(cells.words) - {""}) > 2):
            answers[cells.name] = _answers(cells)
            return cells.name, cells.as_booleans()
        if kind == "text":
            return cells.name, cells.as_text()
        case = source.options.case or ("keep" if is_declared else None)
        categories, aliases = cells.as_categories(case, is_declared)
        readings[cells.name] = {"aliases": list(aliases.items())} if aliases else {}
        return cells.name, categories

    # Arrow lets go of the interpreter's lock, which pays on long columns only.
    with ThreadPoolExecutor(pa.cpu_count() if len(block.rows) > 50_000 else 1) as pool:
        table = pd.DataFrame(dict(pool.map(read, source.used_columns([block]))), copy=False)
    usual = Reading(tuple(source.options.missing), n_columns=None if source.header else table.shape[1])
    table.attrs = {
        "notes": [*source.notes, *map(notes.get, sorted(notes))],
        "chosen": [source.names[at] for at, kind in chosen.items() if kind != "text"],
        "answers": answers,
        "source": Path(path).name,
        "readings": as_attribute(usual, readings),
        "unnamed": source.names[0] if source.header and not source.header[0].strip() else None,
    }
    return table


def _refuse_shifted_values(source: Source, block: RowBatch) -> None:
    named = [at for at, name in enumerate(source.header or ()) if name.strip()]
    beyond = [block.table[at] for at in source.used_columns([block]) if named and at > named[-1]]
    has_words = any(pc.any(pc.match_substring_regex(cells, "[^0-9 ]")).as_py() for cells in beyond)
    if beyond and source.separator == "," and not has_words:
        row = block.rows[pc.not_equal(beyond[0], "").to_numpy().argmax()]
        raise ValueError(
            f"Row {row} has digits beyond the last named column: decimal commas may have split its values. "
            "Save the file with semicolons or decimal points; or, if that is a real column, give it a name."
        )


def _position(name: str, names: list[str]) -> int:
    if (position := name_matcher(names)(name)) is None:
        raise ValueError(f"The types option or --exclude names {name!r}, which is not {either(names)}.")
    return position


def _strays(cells: Cells) -> tuple[str, list[str]]:
    """A note on a column's stray cells, and the commonest words among them, which a model keeps as gaps."""
    words = [cells.words[at] for at in sorted(cells.strays, key=lambda at: -cells.counts[at])]
    amount = f"{cells.counts[cells.strays].sum():,}, such as {either([word[:30] for word in words[:3]])}"
    gaps = [word for word in words if not any(map(str.isdigit, word))]
    return f"In {cells.name!r}, cells that are no numbers count as missing: {amount}.", gaps[:20]


def _whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    parts = numbers[:99], numbers  # the first settles most columns of decimals
    is_whole = all(((part == np.trunc(part)) & (np.abs(part) <= 2**53)).all() for part in parts)
    return numbers.astype(np.int64) if is_whole else numbers


def _answers(cells: Cells) -> tuple[str, ...]:
    """The column's commonest words for no and for yes."""
    usual = {truth(cells.words[at]): cells.words[at] for at in np.argsort(cells.counts, kind="stable")}
    return usual.get(False, "no"), usual.get(True, "yes")
