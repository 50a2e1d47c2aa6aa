"""What a scorecard and a graph have in common: from rows as users give them to totals of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from dgp.data.columns import Column, sources_of
from dgp.data.extras import pd
from dgp.data.frames import Values, as_frame, chunks, locate
from dgp.data.questions import Question
from dgp.data.rows import Rows
from dgp.data.target import Target

_FEW_ROWS = 4  # up to here, plain loops are over before any arrays are ready


class Step(NamedTuple):
    """A test that a row passed, and the points that followed; or points that came without a test."""

    rule: str  # as the printout names it
    column: str | None
    value: Any
    condition: str
    points: tuple[Any, ...] | None  # None: no vote was cast


@dataclass(frozen=True, kw_only=True)
class Scorer(ABC):
    """Gives each row its totals, which the `target` turns into a prediction."""

    inputs: tuple[str, ...]  # all the training table's column names, to find columns that come without names
    columns: tuple[Column, ...]  # those that questions refer to
    target: Target
    start: tuple[Any, ...]  # of each total

    kind: ClassVar[str]  # what the model is called
    part: ClassVar[str]  # what its printout numbers

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @property
    @abstractmethod
    def n_tests(self) -> int:
        """The model's size."""

    @property
    @abstractmethod
    def questions(self) -> list[Question]:
        """All that it asks."""

    @cached_property
    def sources(self) -> tuple[Column, ...]:
        """The inputs that its columns are read from."""
        return sources_of(self.columns)

    @property
    def least_total(self) -> float:
        """No row has less."""
        return -math.inf

    @abstractmethod
    def chunk_totals(self, values: Values, n_rows: int) -> np.ndarray:
        """The totals of a moderate number of encoded rows, as (totals, rows)."""

    @abstractmethod
    def steps(self, row: Sequence[float], cells: Sequence[Any]) -> Iterator[Step]:
        """How one encoded row gets its points. `cells` are its values as they were given."""

    @abstractmethod
    def row_totals(self, row: Sequence[float]) -> list[Any]:
        """One encoded row's totals."""

    @abstractmethod
    def counted(self, values: Values, rows: Rows) -> Self:
        """The same, with a count of what these rows do in each of its branches."""

    def named_categories(self, column: Column) -> set[int]:
        """Those of a column that some question tells from an unknown one."""
        asked = [question for question in self.questions if self.columns[question.column].name == column.name]
        groups = (
            group for one in asked for branch, group in enumerate(one.groups) if branch != one.otherwise
        )
        return set().union(*groups)

    def shown(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        """The totals as the printout adds them up, by name."""
        return dict(zip(self.target.total_titles, self.target.worth(totals), strict=True))

    def vote(self, points: Sequence[Any]) -> str:
        """Points in words, as "+3" or as "setosa +3, virginica -1"."""
        return self.target.votes(points)

    @property
    def spoken_target(self) -> Target:
        """The target of the totals that are `shown`."""
        return self.target

    def rule(self) -> str:
        """How the totals become a prediction, in words."""
        return self.spoken_target.rule(self.least_total)

    def totals(self, values: Values, n_rows: int) -> np.ndarray:
        """The totals of encoded rows, as (totals, rows)."""
        return np.hstack([self.chunk_totals(*chunk) for chunk in chunks(values, n_rows)])

    def apply(self, rows: Any, outcome: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of the user's rows' totals. The rows are on the last axis of both."""
        rows = self._locate(rows)[0]
        if 0 < len(rows) <= _FEW_ROWS:
            totals = [self.row_totals(self.encode_row(cells)) for cells in self.cells(rows)]
            return outcome(np.array(totals).T)
        found, first = np.empty(0), 0
        for chunk, size in chunks(*self._encode_sources(rows)):
            part = outcome(self.chunk_totals(self._read(chunk), size))
            found = found if first else np.empty((*part.shape[:-1], len(rows)), part.dtype)
            found[..., first : (first := first + size)] = part
        return found

    def encode(self, rows: Any) -> tuple[Values, int]:
        """The encoded columns that it reads, and the number of rows."""
        values, n_rows = self._encode_sources(rows)
        return self._read(values), n_rows

    def _encode_sources(self, rows: Any) -> tuple[Values, int]:
        rows, places = self._locate(rows)
        cells = [rows[:, place] if isinstance(rows, np.ndarray) else rows.iloc[:, place] for place in places]
        return list(map(Column.encode, self.sources, cells, strict=True)), len(rows)

    def _read(self, by_source: Sequence[Any]) -> list[Any]:
        """The columns' values, of one row or of many, once those of the sources are known to be finite."""
        by_name = {}
        for source, values in zip(self.sources, by_source, strict=True):
            if math.isinf(values) if isinstance(values, float | int) else np.isinf(values).any():
                raise source.refuse_infinity()
            by_name[source.name] = values
        return [column.read(by_name) for column in self.columns]

    def encode_row(self, cells: Sequence[Any]) -> list[float]:
        """One row's encoded columns, from its cells in the order of the sources."""
        return list(map(float, self._read(list(map(Column.encode_cell, self.sources, cells, strict=True)))))

    def cells(self, rows: Any) -> list[list[Any]]:
        """For each of a few rows, the cells that it reads."""
        rows, places = self._locate(rows)
        table = rows if isinstance(rows, np.ndarray) else rows.to_numpy(object)
        return [[row[place] for place in places] for row in table.tolist()]

    def one_row(self, row: Any) -> list[Any]:
        """The same of a dict, a Series, a list of cells, or a table of one row."""
        if isinstance(row, tuple) and hasattr(row, "_asdict"):  # from `itertuples`
            row = row._asdict()
        elif not isinstance(row, Mapping | pd.Series) and not hasattr(row, "columns") and np.ndim(row) == 1:
            row = row if any(isinstance(cell, Mapping) for cell in row) else [list(row)]
        rows = self.cells(row)
        if len(rows) != 1:
            raise ValueError(f"One row is needed, but there are {len(rows):,}.")
        return rows[0]

    def _locate(self, rows: Any) -> tuple[pd.DataFrame | np.ndarray, list[int]]:
        if type(rows) is np.ndarray and rows.shape[1:] == (len(self.inputs),) and rows.dtype.kind in "fiu":
            return rows, self._trained_places
        frame = rows.to_frame().T if isinstance(rows, pd.Series) else as_frame(rows)  # a Series is one row
        labels, places = vars(self).get("_last_places", (None, []))
        if labels != (given := frame.columns.tolist()):  # a service sends the same columns time after time
            places = locate([source.name for source in self.sources], frame, self.inputs)
            vars(self)["_last_places"] = (given, places)
        return frame, places

    @cached_property
    def _trained_places(self) -> list[int]:
        return [self.inputs.index(source.name) for source in self.sources]
