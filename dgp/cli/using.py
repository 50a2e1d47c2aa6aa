"""`dgp predict` and `dgp explain`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dgp.cli.arguments import reading_options
from dgp.cli.output import results, tell
from dgp.cli.showing import draw
from dgp.data.columns import UNSEEN, Column
from dgp.data.files import Chunk, read_chunks, write_csv
from dgp.data.target import Classes
from dgp.model import Model, load
from dgp.scorecard.card import Scorecard
from dgp.validation.drift import TOTAL, Drift

_NOT_CSV = (".xlsx", ".xls", ".parquet", ".gz", ".arff", ".tsv")


def chunks_of(model: Model, options: Namespace, more: Sequence[Column] = ()) -> Iterator[Chunk]:
    columns, inputs, target = [*model.columns, *more], model.scorer.inputs, model.scorer.target.name
    return read_chunks(options.file, columns, fitted_on=inputs, target=target, **reading_options(options))


def predict(options: Namespace) -> None:
    if options.output and options.output.suffix.lower() in _NOT_CSV:
        raise ValueError(
            f"Predictions are CSV, so name the output {options.output.stem.removesuffix('.csv')}.csv."
        )
    model = load(options.model)
    unseen: Counter[str] = Counter()
    closing: list[str] = []
    scorer = model.scorer
    drift = Drift(scorer, model.record) if Drift.is_possible(scorer, model.record) else None

    def answered(chunk: Chunk) -> pd.DataFrame:
        values, n_rows = scorer.encode(chunk.features)
        totals = scorer.totals(values, n_rows)
        added = {"prediction": scorer.target.predict(totals)}
        if scorer.target.combine is np.multiply:  # without the noise of binary fractions
            added["prediction"] = np.char.mod("%.12g", added["prediction"]).astype(float)
        if model.record.errors:
            low, high = model.predict_interval(chunk.features).round(9).T
            added |= {_free("low", chunk.cells): low, _free("high", chunk.cells): high}
        if options.probabilities:
            classes = scorer.target.of_classes("probabilities")
            shares = classes.expected(totals).round(6)
            added |= {f"probability_{model.classes[at]}": shares[at] for at in classes.order}
        if isinstance(scorer, Scorecard) and isinstance(scorer.target, Classes):
            added |= {_free(name, chunk.cells): points for name, points in scorer.shown(totals).items()}
        if options.reasons:
            reasons = model.reasons(chunk.features, options.reasons, label=options.reasons_for)
            added |= {_free(name, chunk.cells): cells.array for name, cells in reasons.items()}
        for column in model.columns:
            if column.kind == "category":
                unseen[column.name] += int((column.encode(chunk.features[column.name]) == UNSEEN).sum())
        if drift:
            drift.count(values, totals)
        clashes = {name: f"{name} (input)" for name in added if name in chunk.cells}
        closing[:] = [*chunk.notes, *(f"The file's {old!r} is now {new!r}." for old, new in clashes.items())]
        closing.extend([reasons.attrs["meaning"]] if options.reasons else [])
        closing.append(f"Predicted {chunk.cells.index.stop:,} rows.")
        answers = pd.DataFrame(added, chunk.cells.index)
        return pd.concat([chunk.cells.rename(columns=clashes), answers], axis=1)

    with results(options) as out:
        write_csv(map(answered, chunks_of(model, options)), out)
        where = ", ".join(f"{count:,} in {name}" for name, count in unseen.most_common() if count)
        tell(*closing, f"Values unseen in training: {where or 0}.")
        for name, shift in drift.table().iterrows() if drift else ():
            if shift.has_moved and name != TOTAL:
                tell(f"Warning: {name} has moved far from training (PSI {shift.psi:.2f}): {shift.how}.")


def _free(name: str, cells: pd.DataFrame) -> str:
    """A name that the file's own columns do not have."""
    return _free(f"{name}_2", cells) if name in cells else name


def explain(options: Namespace) -> None:
    model = load(options.model)
    row = _find_row(model, options)
    draw(model, options, row)
    print(model.explain(row))


def _find_row(model: Model, options: Namespace) -> pd.DataFrame:
    for chunk in chunks_of(model, options):
        if options.row - 1 in chunk.features.index:
            return chunk.features.loc[[options.row - 1]]
    raise ValueError(f"There is no row {options.row}; the file has rows 1 to {chunk.features.index.stop}.")
