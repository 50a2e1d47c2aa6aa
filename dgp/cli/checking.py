"""The commands that judge or change a saved model: `check`, `report`, `refit`, `edit` and `decide`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import pandas as pd

from dgp.cli.arguments import reading_options
from dgp.cli.labelled import labelled_rows
from dgp.cli.output import deliver, results
from dgp.cli.using import chunks_of
from dgp.data.columns import Column, infer_column
from dgp.data.files import read_chunks, read_table
from dgp.data.files.names import name_matcher
from dgp.model import Model, load


def check(options: Namespace) -> None:
    model = load(options.model)
    read = {column.name for column in model.columns}
    more = [Column(options.time, "date")] if options.time and options.time not in read else []
    found = model.evaluate(*_rows(model, options, more), time=options.time)
    with results(options) as out:
        print(found, file=out)


def report(options: Namespace) -> None:
    model = load(options.model)
    page = model.report(None, *_rows(model, options), title=options.title)
    with results(options) as out:
        out.write(page)


def refit(options: Namespace) -> None:
    model = load(options.model)
    if not all(test.isdecimal() for test, _ in options.move):
        raise ValueError("--move takes a test's number and its new threshold, as 3=140.")
    changes = {name: getattr(options, name) for name in ("drop", "scaling", "all_points")}
    move = {int(test): threshold for test, threshold in options.move}
    deliver(model.refit(*_labelled(model, options), move=move, **changes), options)


def edit(options: Namespace) -> None:
    model = load(options.model)
    points = [Column(title, "number") for title in model.scorer.target.point_titles]
    sheet = {"sheet": "card"} if options.card.suffix.lower() == ".xlsx" else {}
    chunks = read_chunks(options.card, points, header=True, **sheet)
    card = pd.concat([chunk.cells.assign(**chunk.features) for chunk in chunks])
    card.index += 2  # as a spreadsheet numbers them
    added = set(card.get("column", ())) & set(model.scorer.inputs) - {column.name for column in model.columns}
    table = read_table(options.file, **reading_options(options)) if added and options.file else pd.DataFrame()
    more = [infer_column(name, table[name]) for name in added if name in table]
    deliver(model.edit(card, *_labelled(model, options, more)), options)


def decide(options: Namespace) -> None:
    model, costs, recall = load(options.model), options.costs, options.recall
    settings = {"costs": costs and dict(costs), "recall": recall and dict(recall), "cutoff": options.cutoff}
    deliver(model.decide(*_labelled(model, options), **settings), options)


def _rows(model: Model, options: Namespace, more: Sequence[Column] = ()) -> tuple[Any, Any]:
    """The rows of the command's file, and their labels if it has any."""
    if not options.file or options.target or _has_column(model, options, model.scorer.target.name):
        return _labelled(model, options, more)
    return pd.concat([chunk.features for chunk in chunks_of(model, options, more)]), None


def _has_column(model: Model, options: Namespace, name: str | None) -> bool:
    return name is not None and name_matcher(list(next(chunks_of(model, options)).cells))(name) is not None


def _labelled(model: Model, options: Namespace, more: Sequence[Column] = ()) -> tuple[Any, Any]:
    """The rows of the command's file that have a label, and their labels; None twice if there is no file."""
    if not options.file:
        return None, None
    target = options.target or model.scorer.target.name
    if target is None:
        raise ValueError("The model does not know its class column's name; give --target.")
    wanted = {getattr(model.scorer.target, "exposure", None), model.record.weight}
    wanted -= {column.name for column in model.columns}
    weights = [Column(name, "number") for name in wanted if name and _has_column(model, options, name)]
    columns, classes = [*model.columns, *more, *weights], getattr(model.scorer.target, "labels", ())
    frame, labels = labelled_rows(options, options.file, columns, target, classes, model.scorer.inputs)
    frame.attrs["source"] = options.file.name
    return frame, labels
