"""Where the benchmarks get their tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from sklearn import datasets

Dataset = tuple[pd.DataFrame, pd.Series]

PAPER_SETS = ("heart", "sonar", "hepatitis", "wine", "breast_cancer")
_BUNDLED = {"wine": datasets.load_wine, "breast_cancer": datasets.load_breast_cancer}
_ON_OPENML = {"heart": "heart-c", "sonar": "sonar", "hepatitis": "hepatitis"}


def from_folder(folder: Path, names: Sequence[str] | None = None) -> dict[str, Dataset]:
    """The CSV files of a folder, or the named ones. Each has a header, and its class last."""
    paths = {
        path.name.split(".")[0]: path for path in sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
    }
    chosen = [name for name in names or paths if name in paths]
    if not chosen:
        raise SystemExit(
            f"{folder} holds no file named {' or '.join(f'{name}.csv' for name in names or '*')}."
        )
    tables = {name: pd.read_csv(paths[name], keep_default_na=False, na_values=["", "?"]) for name in chosen}
    return {name: (table.iloc[:, :-1], table.iloc[:, -1]) for name, table in tables.items()}


def paper_sets(folder: Path | None, download: bool) -> dict[str, Dataset]:
    """Those of the paper's five sets that can be had: from a folder, from OpenML, or from scikit-learn."""
    found = from_folder(folder, PAPER_SETS) if folder else {}
    for name in PAPER_SETS:
        if name not in found and name in _BUNDLED and not folder:
            found[name] = _BUNDLED[name](return_X_y=True, as_frame=True)
        elif name not in found and name in _ON_OPENML and download:
            try:
                found[name] = datasets.fetch_openml(
                    _ON_OPENML[name], version=1, as_frame=True, return_X_y=True
                )
            except OSError as error:
                raise SystemExit(
                    f"Could not download {name} from OpenML ({error}); try --data-dir."
                ) from None
    return {name: found[name] for name in PAPER_SETS if name in found}
