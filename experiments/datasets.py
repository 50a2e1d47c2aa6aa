"""Where the benchmarks get their tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from sklearn import datasets

Dataset = tuple[pd.DataFrame, pd.Series]

PAPER_SETS = ("heart", "sonar", "hepatitis", "wine", "breast_cancer")
_IN_SCIKIT_LEARN = {"wine": datasets.load_wine, "breast_cancer": datasets.load_breast_cancer}
_CODES: dict[str, dict[str, dict[str, int]]] = {  # by set and column; "" stands for the other columns
    "heart": {
        "": {"no": 0, "yes": 1},
        "sex": {"female": 0, "male": 1},
        "cp": {"typical_angina": 1, "atypical_angina": 2, "non_anginal": 3, "asymptomatic": 4},
        "restecg": {"normal": 0, "st_t_abnormality": 1, "lv_hypertrophy": 2},
        "slope": {"up": 1, "flat": 2, "down": 3},
        "thal": {"normal": 3, "fixed_defect": 6, "reversible_defect": 7},
    },
    "hepatitis": {
        "": {"yes": 1, "no": 2},
        "STEROID": {"no": 1, "yes": 2},
        "LIVER_BIG": {"no": 1, "yes": 2},
        "SEX": {"female": 1, "male": 2},
        "outcome": {"DIE": 1, "LIVE": 2},
    },
}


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


def paper_sets(folder: Path | None = None) -> dict[str, Dataset]:
    """The paper's five sets, or those of them that a folder holds."""
    if folder:
        return from_folder(folder, PAPER_SETS)
    found = from_folder(Path(__file__).parent / "data")
    found |= {name: load(return_X_y=True, as_frame=True) for name, load in _IN_SCIKIT_LEARN.items()}
    return {name: found[name] for name in PAPER_SETS}


def as_in_uci(name: str, dataset: Dataset) -> Dataset:
    """The set as WEKA reads UCI's file: its codes are numbers, and its last column is the class."""
    frame, labels = dataset
    if name == "hepatitis":
        frame, labels = frame.drop(columns="HISTOLOGY").assign(outcome=labels), frame["HISTOLOGY"]
    codes = _CODES.get(name, {})
    coded = {
        column: frame[column].map(codes.get(column, codes[""])).astype(float)
        for column in frame.select_dtypes(exclude="number")
        if codes
    }
    return frame.assign(**coded), labels
