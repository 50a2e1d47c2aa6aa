"""Refitting and editing a model, on rows that are read and weighted as its training rows were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgp.data.columns import Column, derived_by_name, infer_column
from dgp.data.frames import Values, as_frame, take
from dgp.data.identifiers import by_row
from dgp.data.levels import with_levels
from dgp.data.rows import Rows, weigh
from dgp.data.scorer import Scorer
from dgp.data.target import Classes, make_scaling
from dgp.data.wording import count
from dgp.scorecard.card import Scorecard
from dgp.scorecard.changes import changes
from dgp.scorecard.editing import Edit
from dgp.scorecard.refitting import changed, with_all_points, with_blanks_filled
from dgp.validation.drift import make_profile
from dgp.validation.intervals import measure_errors
from dgp.validation.record import Record, make_record


class Given(NamedTuple):
    frame: Any
    labels: Any
    sample_weight: Any
    exposure: Any


class Labelled(NamedTuple):
    columns: dict[str, np.ndarray]  # encoded, by name
    rows: Rows
    source: str | None

    def values(self, scorer: Scorer) -> Values:
        return [self.columns[column.name] for column in scorer.columns]


def read_labelled(
    scorer: Scorer, record: Record, frame: Any, labels: Any, sample_weight: Any, exposure: Any
) -> Labelled:
    """Weights and an exposure come from the columns that training used, unless they are given."""
    (values, n_rows), frame = scorer.encode(frame), as_frame(frame)

    def setting(name: str, given: Any, column: str | None) -> Any:
        if given is None and column is not None and column not in frame:
            raise ValueError(
                f"The model was fitted with {name}={column!r}; give {name}, or rows with that column."
            )
        given = column if given is None else given
        return by_row(name, given, frame) if isinstance(given, str) else given

    truth, unit = scorer.target.encode(labels, n_rows), getattr(scorer.target, "exposure", None)
    if isinstance(scorer.target, Classes) and (truth < 0).any():
        raise ValueError(f"The label of row {truth.argmin()} is none of the model's classes.")
    if exposure is not None and unit is None:
        raise ValueError("This model was fitted without an exposure.")
    weights = setting("sample_weight", sample_weight, record.weight)
    rows = weigh(truth, weights, record.class_weight, setting("exposure", exposure, unit))
    kept = np.flatnonzero(rows.weights)
    columns = {column.name: cells[kept] for column, cells in zip(scorer.columns, values, strict=True)}
    return Labelled(columns, rows.take(kept), frame.attrs.get("source"))


def record_of(card: Scorecard, labelled: Labelled, former: Record) -> Record:
    """The record of a changed card on these rows. Held-out figures were of another model, and go."""
    values, rows = labelled.values(card), labelled.rows
    record = make_record(card, card.totals(values, len(rows.truth)), rows, partial(take, values))
    errors = None if isinstance(card.target, Classes) else measure_errors(card, values, rows)
    profiles = tuple(map(make_profile, card.columns, values, strict=True))
    return former.with_figures(record, source=labelled.source, errors=errors, profiles=profiles)


def refit(
    card: Scorecard,
    record: Record,
    rows: Given,
    drop: Sequence[int],
    move: Mapping[int, Any],
    scaling: Any,
    all_points: bool,
) -> tuple[Scorecard, Record]:
    """See `Model.refit`."""
    (new, blanks), scaling = changed(card, drop, move), make_scaling(scaling, card.target)
    labelled, target = read_labelled(new, record, *rows), new.target
    values, is_edited = labelled.values(new), bool(drop or move)
    if isinstance(target, Classes):
        target = target.with_scaling(scaling).with_frequencies(labelled.rows)
    if is_edited and not (all_points or scaling):
        new = replace(new, target=target)
        new = with_blanks_filled(new, blanks, values, labelled.rows, fits_start=True).compacted()
        edits = tuple(changes(card, new))
    elif is_edited or scaling or not new.has_seen(values, labelled.rows):
        n_rows = int(labelled.rows.copies.sum())
        edits = (*changes(card, new), f"All points were fitted again, to {count(n_rows, 'row')}.")
        new = with_all_points(new, values, labelled.rows, target)
        if not card.tests and new == card and n_rows == record.n_rows:
            return card, record  # it has no bands to know its own rows by
    else:
        return card, record
    return new, replace(record_of(new, labelled, record), edits=record.edits + edits)


def edit(card: Scorecard, record: Record, table: Any, rows: Given) -> tuple[Scorecard, Record]:
    """See `Model.edit`."""
    if (rows.frame is None) != (rows.labels is None):
        raise ValueError("Give both rows and their labels, or neither.")
    frame, table = pd.DataFrame() if rows.frame is None else as_frame(rows.frame), as_frame(table)
    named = map(str, table.get("column", pd.Series()).dropna().unique())
    offered = {name: _column(name, card, frame) for name in named}
    edited = Edit(card, table, {name: column for name, column in offered.items() if column})
    new, has_blanks = edited.card.compacted(), edited.fits_start or any(map(np.any, edited.blanks))
    if rows.frame is not None:
        values = (labelled := read_labelled(new, record, *rows)).values(new)
        if has_blanks:
            new = with_blanks_filled(new, edited.blanks, values, labelled.rows, edited.fits_start)
        else:
            new = new.counted(values, labelled.rows)
        figures = record_of(new, labelled, record)
    elif has_blanks:
        raise ValueError("Some points are blank; fill them in, or give labelled rows to fit them to.")
    elif _unworded(new) == _unworded(card):
        pairs = zip(new.tests, card.tests, strict=True)
        new, figures = new.with_tests(replace(test, tallies=old.tallies) for test, old in pairs), record
    else:
        new, figures = _without_predictions(new), _carried(card, new, record)
    return new, replace(figures, edits=record.edits + tuple(changes(card, new)))


def _column(name: str, card: Scorecard, frame: pd.DataFrame) -> Column | None:
    """The column of this name that an edit may add, if the rows or the name itself say what it is."""
    if name in frame:
        return with_levels(infer_column(name, frame[name]), frame[name])
    if name in card.inputs or not (column := derived_by_name(name)):
        return None
    known = {source.name: source for source in card.sources}
    return replace(column, inputs=tuple(known.get(source.name, source) for source in column.inputs))


def _unworded(card: Scorecard) -> Scorecard:
    return card.with_tests(replace(test, code="", reason="") for test in card.tests)


def _without_predictions(card: Scorecard) -> Scorecard:
    """What a number's bands expected is known no more."""
    kept = slice(None if isinstance(card.target, Classes) else 1)
    return card.with_tests(
        replace(test, tallies=tuple(replace(tally, observed=tally.observed[kept]) for tally in test.tallies))
        for test in card.tests
    )


def _carried(old: Scorecard, new: Scorecard, record: Record) -> Record:
    """What still holds of the training rows, for a card that has not met them."""
    shares = dict(zip(old.columns, record.importances, strict=True))
    profiles = dict(zip(old.columns, record.profiles, strict=False))
    whole = sum(shares.get(column, 0) for column in new.columns) or 1
    importances = tuple(shares.get(column, 0) / whole for column in new.columns)
    kept = tuple(map(profiles.__getitem__, new.columns)) if profiles.keys() >= set(new.columns) else ()
    figures = Record(record.n_rows, None, importances, record.confusion, is_current=False)
    return record.with_figures(figures, source=record.source, profiles=kept)
