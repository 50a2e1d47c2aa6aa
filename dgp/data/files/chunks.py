"""Reading a file piece by piece, with the types of a model's columns."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from dgp.data.columns import Column, as_text
from dgp.data.files.cells import Cells
from dgp.data.files.names import are_positional, name_matcher
from dgp.data.files.notation import Notation
from dgp.data.files.numbers import parse_number
from dgp.data.files.options import Options
from dgp.data.files.source import Source
from dgp.data.files.words import fold, is_present, matcher, no_category, truth


class Chunk(NamedTuple):
    """Some rows of a file: its `cells` as text under its own header, and the model's columns as `features`.

    The last chunk's `notes` tell of any title or footer that was skipped.
    """

    cells: pd.DataFrame
    features: pd.DataFrame
    notes: tuple[str, ...]


def read_chunks(
    path: str | PathLike[str], columns: Sequence[Column], *, fitted_on: Sequence[str] = (), **options: Any
) -> Iterator[Chunk]:
    """Yield every row in order, in at least one chunk, holding a few megabytes of the file at a time.

    A category takes the model's spelling; one that the model has not seen stays as it is typed.

    Args:
        path: A file that `read_table` would take, with the same `options`.
        columns: The columns that the model reads.
        fitted_on: The names of all the features in training. With them, a file with no header may
            leave the class column out wherever it stood, and one of any other width is refused.
    """
    names = [column.name for column in columns]
    source = Source(path, Options(**options), names)
    used = source.used_columns(source.blocks())
    places = _places(names, source, fitted_on)
    notation = Notation(source, source.blocks)
    header = [source.names[at] if source.header is None else source.header[at].strip() for at in used]
    finders = {column.name: _category_matcher(column, source.options.case) for column in columns}
    start = 0
    for table, rows in source.blocks(keep_empty=True):
        features = {}
        for column, at in zip(columns, places, strict=True):
            cells = Cells(column.name, table[at], rows, source.options.missing)
            if column.kind == "category":
                features[column.name] = _categories(cells, column, finders[column.name])
            else:
                features[column.name] = notation.read(cells, column.kind)
        index = pd.RangeIndex(start, start := start + len(rows))
        carried = table.select(used).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
        carried.index, carried.columns = index, header
        yield Chunk(carried, pd.DataFrame(features, index), tuple(source.notes))


def _places(names: list[str], source: Source, fitted_on: Sequence[str]) -> list[int]:
    """Where in the file each of the model's columns is."""
    present = source.names
    if source.header is None and are_positional(fitted_on):
        widths = (len(fitted_on), len(fitted_on) + 1)
        if len(present) not in widths:
            raise ValueError(
                f"The file has no header and {len(present)} columns, but the model was fitted on "
                f"{widths[0]}, or {widths[1]} with the class."
            )
        present = list(fitted_on) if len(present) == widths[0] else present
    places = list(map(name_matcher(present), names))
    for name, place in zip(names, places, strict=True):
        if place is None or (places.count(place) > 1 and present[place] != name):
            found = "has no header" if source.header is None else "has none of that name"
            raise ValueError(f"The model needs the column {name!r}, but the file {found}.")
    return [place for place in places if place is not None]


def _category_matcher(column: Column, case: str | None) -> Callable[[str], int | None]:
    def meaning(word: str) -> Hashable:  # Y is yes is 1, and 7.0 is 007
        meanings = (truth(word), parse_number(word, "."), parse_number(word, ","))
        return next((meaning for meaning in meanings if meaning is not None), word)

    names = list(map(as_text, column.categories))
    keys: list[Callable[[str], Hashable]] = [] if case == "keep" else [fold]
    if all(meaning(name) != name for name in names):
        keys.append(meaning)
    return matcher(names, *keys)


def _categories(cells: Cells, column: Column, find: Callable[[str], int | None]) -> pd.Categorical:
    missing = no_category([*map(as_text, column.categories), *cells.words])
    numeric = not any(isinstance(category, str) for category in column.categories)

    def category(word: str) -> Any:
        if (at := find(word)) is not None:
            return column.categories[at]
        return None if word in missing or (numeric and not is_present(word)) else word

    values = list(map(category, cells.words))
    return cells.spread(values, pd.Index([v for v in dict.fromkeys(values) if v is not None], dtype=object))
