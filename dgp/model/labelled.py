"""New labelled rows, read and weighted as a model's training rows were."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from dgp.data.frames import Values, as_frame
from dgp.data.identifiers import by_row
from dgp.data.rows import Rows, weigh
from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.scorecard.card import Scorecard
from dgp.validation.drift import make_profile
from dgp.validation.intervals import measure_errors
from dgp.validation.record import Record, make_record


class Labelled(NamedTuple):
    columns: dict[str, np.ndarray]  # encoded, by name
    rows: Rows
    source: str | None

    def values(self, scorer: Scorer) -> Values:
        return [self.columns[column.name] for column in scorer.columns]


def read_labelled(
    scorer: Scorer, record: Record, frame: Any, labels: Any, sample_weight: Any, exposure: Any
) -> Labelled:
    """Weights and an exposure that training took from a column are taken from it again, unless they are given."""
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
    rows = weigh(
        truth,
        setting("sample_weight", sample_weight, record.weight),
        record.class_weight,
        setting("exposure", exposure, unit),
    )
    kept = np.flatnonzero(rows.weights)
    columns = {column.name: own[kept] for column, own in zip(scorer.columns, values, strict=True)}
    return Labelled(columns, rows.take(kept), frame.attrs.get("source"))


def record_of(card: Scorecard, labelled: Labelled, former: Record) -> Record:
    """The record of a changed card on these rows. Held-out figures were of another model, and go."""
    values, rows = labelled.values(card), labelled.rows
    record = make_record(
        card, card.totals(values, len(rows.truth)), rows, lambda drawn: [own[drawn] for own in values]
    )
    return former.with_figures(
        record,
        source=labelled.source,
        errors=None if isinstance(card.target, Classes) else measure_errors(card, values, rows),
        profiles=tuple(map(make_profile, card.columns, values)),
    )
