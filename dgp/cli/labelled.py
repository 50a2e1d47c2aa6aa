"""A file's labelled rows, read by the columns of a model or of another file."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dgp.cli.arguments import reading_options
from dgp.data.columns import Column
from dgp.data.files import read_chunks


def labelled_rows(
    options: Namespace,
    path: Path,
    columns: Sequence[Column],
    target: str,
    classes: tuple[Any, ...],
    fitted_on: Sequence[str] = (),
) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that have a label, and their labels. Without `classes` those are numbers."""
    labels = Column(target, "category", classes) if classes else Column(target, "number")
    chunks = read_chunks(
        path, [*columns, labels], fitted_on=fitted_on, target=target, **reading_options(options)
    )
    frame = pd.concat([chunk.features.astype({target: object}) for chunk in chunks]).dropna(subset=target)
    if frame.empty:
        raise ValueError(f"No row of {path} has a label in the column {target!r}.")
    return frame.drop(columns=target), frame[target]
