"""Fit, predict, check and export each kind of model. `.ci/run` runs this with warnings as errors."""

import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import sklearn

from dgp.cli import main

rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "size": rng.normal(size=600).round(2),
        "shop": rng.choice(list("abc"), 600),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(500, size=600), "D"),
    }
)
signal = table["size"] + (table["shop"] == "a") + (table["day"].dt.month > 6) + rng.normal(0, 0.5, 600)
jobs = [
    (np.where(signal > 1, "high", "low"), ""),
    (np.where(signal > 1, "high", "low"), "--method paper --generations 3"),
    (np.digitize(signal, [0, 1, 2]) + 1, ""),
    (np.exp(signal).round(2), "--loss gamma"),
]
with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
    assert main(["fit", "--example", "breast_cancer"]) == 0
    for target, flags in jobs:
        table.assign(target=target).to_csv("rows.csv", index=False)
        for command in (
            f"fit rows.csv -o model.json {flags}",
            "predict model.json rows.csv",
            "check model.json rows.csv --time day",
            *(f"export model.json --to {language}" for language in ("sql", "python", "javascript")),
        ):
            assert main(command.split()) == 0, command
print(f"No warning: Python {sys.version[:4]}, numpy {np.__version__}, scikit-learn {sklearn.__version__}.")
