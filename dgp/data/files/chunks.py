"""Reading a file piece by piece, with the types of a model's columns."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from dgp.data.columns import UNSEEN, Column
from dgp.data.files.cells import Cells
from dgp.data.files.names import are_positional, name_columns, name_matcher
from dgp.data.files.notation import Notation
from dgp.data.files.options import Options
from dgp.data.files.source import Source


class Chunk(NamedTuple):
    """Some rows of a file: its `cells` as text under its own header, and the model's columns as `features`.

    The last chunk's `notes` tell of any title or footer that was skipped.
    """

    cells: pd.DataFrame
    features: pd.DataFrame
    notes: tuple[str, ...]


def read_chunks(
    path: str | PathLike[str],
    columns: Sequence[Column],
    *,
    fitted_on: Sequence[str] = (),
    target: str | None = None,
    **options: Any,
) -> Iterator[Chunk]:
    """Yield every row in order, in at least one chunk, holding a few megabytes of the file at a time.

    A category takes the model's spelling; one that the model has not seen stays as it is typed.

    Args:
        path: A file that `read_table` would take, with the same `options`.
        columns: The columns that the model reads. Each says how its values are read.
        fitted_on, target: The names of all the features and of the class in training. With them, a file
            with no header may leave the class column out, and one of any other width is refused.
    """
    source = Source(path, Options(**options), [column.name for column in columns] or fitted_on[:1])
    used = source.used_columns(source.blocks())
    places = _places(columns, source, fitted_on, target)
    notation = Notation(source, source.blocks)
    header = [source.names[at] if source.header is None else source.header[at].strip() for at in used]
    start = 0
    for table, rows in source.blocks(keep_empty=True):
        features = {}
        for column, at in zip(columns, places, strict=True):
            cells = Cells(column.name, table[at], rows, (*source.options.missing, *column.reading.missing))
            if column.kind == "category":
                features[column.name] = _categories(cells, column)
            else:
                shown_as = source.formats.get(at)
                features[column.name], _ = notation.read(cells, column.kind, shown_as, column.reading)
        index = pd.RangeIndex(start, start := start + len(rows))
        carried = table.select(used).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
        carried.index, carried.columns = index, header
        yield Chunk(carried, pd.DataFrame(features, index), tuple(source.notes))


def _places(
    columns: Sequence[Column], source: Source, fitted_on: Sequence[str], target: str | None
) -> list[int]:
    """Where in the file each of the model's columns is."""
    names, present = [column.name for column in columns], source.names
    if source.header is None and are_positional(fitted_on):
        width = max((column.reading.n_columns or 0 for column in columns), default=0) or len(fitted_on) + 1
        whole = [*fitted_on, ""] if fitted_on[0] == "x0" else name_columns([""] * width)
        features = [name for name in whole if name != target]
        layouts = {len(layout): layout for layout in (features, list(fitted_on), whole)}
        if len(present) not in layouts:
            raise ValueError(
                f"The file has no header and {len(present)} columns, but the model was fitted on "
                f"{len(fitted_on)} of {len(whole)}, the class among those."
            )
        present = layouts[len(present)]
    places = list(map(name_matcher(present), names))
    for name, place in zip(names, places, strict=True):
        if place is None or (places.count(place) > 1 and present[place] != name):
            found = "has no header" if source.header is None else "has none of that name"
            raise ValueError(f"The model needs the column {name!r}, but the file {found}.")
    return [place for place in places if place is not None]


def _categories(cells: Cells, column: Column) -> pd.Categorical:
    places = map(column.encode_cell, cells.spellings)
    values = [
        column.categories[int(place)] if place >= 0 else word if place == UNSEEN else None
        for word, place in zip(cells.spellings, places, strict=True)
    ]
    return cells.spread(values, pd.Index([v for v in dict.fromkeys(values) if v is not None], dtype=object))
