"""The commands that use a saved model on the rows of a file."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dgp.cli.arguments import reading_options
from dgp.cli.labelled import labelled_rows
from dgp.cli.output import deliver, results, tell
from dgp.cli.showing import draw
from dgp.data.columns import UNSEEN, Column
from dgp.data.files import Chunk, read_chunks, write_csv
from dgp.data.files.names import name_matcher
from dgp.data.target import Classes
from dgp.model import Model, load
from dgp.scorecard.card import Scorecard
from dgp.validation.drift import Drift


def _chunks(model: Model, options: Namespace) -> Iterator[Chunk]:
    return read_chunks(
        options.file,
        model.columns,
        fitted_on=model.scorer.inputs,
        target=model.scorer.target.name,
        **reading_options(options),
    )


def predict(options: Namespace) -> None:
    if options.output and options.output.suffix.lower() in (
        ".xlsx",
        ".xls",
        ".parquet",
        ".gz",
        ".arff",
        ".tsv",
    ):
        raise ValueError(
            f"Predictions are CSV, so name the output {options.output.stem.removesuffix('.csv')}.csv."
        )
    model = load(options.model)
    unseen: Counter[str] = Counter()
    closing: list[str] = []
    drift = Drift(model.scorer, model.record) if model.record.profiles else None

    def answered(chunk: Chunk) -> pd.DataFrame:
        added = {"prediction": model.predict(chunk.features)}
        if model.scorer.target.combine is np.multiply:  # without the noise of binary fractions
            added["prediction"] = np.char.mod("%.12g", added["prediction"]).astype(float)
        if model.record.errors:
            low, high = model.predict_interval(chunk.features).round(9).T
            added |= {_free("low", chunk.cells): low, _free("high", chunk.cells): high}
        if options.probabilities:
            shares = model.predict_proba(chunk.features).round(6)
            added |= {
                f"probability_{model.classes[at]}": shares[:, at]
                for at in model.scorer.target.of_classes("").order
            }
        if isinstance(model.scorer, Scorecard) and isinstance(model.scorer.target, Classes):
            totals = model.scorer.shown(model.scorer.apply(chunk.features, np.asarray))
            added |= {_free(name, chunk.cells): own for name, own in totals.items()}
        if options.reasons:
            reasons = model.reasons(chunk.features, options.reasons, label=options.reasons_for)
            added |= {_free(name, chunk.cells): cells.array for name, cells in reasons.items()}
        for column in model.columns:
            if column.kind == "category":
                unseen[column.name] += int((column.encode(chunk.features[column.name]) == UNSEEN).sum())
        if drift:
            drift.add(chunk.features)
        clashes = {name: f"{name} (input)" for name in added if name in chunk.cells}
        closing[:] = [*chunk.notes, *(f"The file's {old!r} is now {new!r}." for old, new in clashes.items())]
        closing.extend([reasons.attrs["meaning"]] if options.reasons else [])
        closing.append(f"Predicted {chunk.cells.index.stop:,} rows.")
        return pd.concat(
            [chunk.cells.rename(columns=clashes), pd.DataFrame(added, chunk.cells.index)], axis=1
        )

    with results(options) as out:
        write_csv(map(answered, _chunks(model, options)), out)
        where = ", ".join(f"{count:,} in {name}" for name, count in unseen.most_common() if count)
        tell(*closing, f"Values unseen in training: {where or 0}.")
        for name, moved in drift.table().query("has_moved").iterrows() if drift else ():
            tell(f"Warning: {name} has moved far from training (PSI {moved.psi:.2f}): {moved.how}.")


def _free(name: str, cells: pd.DataFrame) -> str:
    """A name that the file's own columns do not have."""
    return _free(f"{name}_2", cells) if name in cells else name


def refit(options: Namespace) -> None:
    model = load(options.model)
    if not all(test.isdecimal() for test, _ in options.move):
        raise ValueError("--move takes a test's number and its new threshold, as 3=140.")
    changes = {"drop": options.drop, "move": {int(test): threshold for test, threshold in options.move}}
    deliver(
        model.refit(
            *_labelled(model, options), **changes, scaling=options.scaling, all_points=options.all_points
        ),
        options,
    )


def decide(options: Namespace) -> None:
    model, costs, recall = load(options.model), options.costs, options.recall
    settings = {"costs": costs and dict(costs), "recall": recall and dict(recall), "cutoff": options.cutoff}
    deliver(model.decide(*_labelled(model, options), **settings), options)


def explain(options: Namespace) -> None:
    model = load(options.model)
    row = _find_row(model, options)
    draw(model, options, row)
    print(model.explain(row))


def _find_row(model: Model, options: Namespace) -> pd.DataFrame:
    for chunk in _chunks(model, options):
        if options.row - 1 in chunk.features.index:
            return chunk.features.loc[[options.row - 1]]
    raise ValueError(f"There is no row {options.row}; the file has rows 1 to {chunk.features.index.stop}.")


def report(options: Namespace) -> None:
    model = load(options.model)
    if options.file and not options.target and not _has_labels(model, options):
        rows = pd.concat([chunk.features for chunk in _chunks(model, options)]), None
    else:
        rows = _labelled(model, options)
    page = model.report(None, *rows, title=options.title)
    with results(options) as out:
        out.write(page)


def _has_labels(model: Model, options: Namespace) -> bool:
    names, target = list(next(_chunks(model, options)).cells), model.scorer.target.name
    return target is not None and name_matcher(names)(target) is not None


def _labelled(model: Model, options: Namespace) -> tuple[Any, Any]:
    """The rows of the command's file that have a label, and their labels; None twice if there is no file."""
    if not options.file:
        return None, None
    target = options.target or model.scorer.target.name
    if target is None:
        raise ValueError("The model does not know its class column's name; give --target.")
    classes, read = getattr(model.scorer.target, "labels", ()), {column.name for column in model.columns}
    needed = {
        getattr(model.scorer.target, "exposure", None),
        model.record.weight if options.command == "refit" else None,
    }
    columns = [*model.columns, *(Column(name, "number") for name in needed - read if name)]
    frame, labels = labelled_rows(options, options.file, columns, target, classes, model.scorer.inputs)
    frame.attrs["source"] = options.file.name
    return frame, labels
