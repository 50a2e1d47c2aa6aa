"""Tables of results, as Markdown that also reads well in a terminal."""

from pathlib import Path

import pandas as pd
from tabulate import tabulate


def markdown(table: pd.DataFrame, corner: str = "") -> str:
    """The table, with its index as first column."""
    rows = [[corner, *table.columns], *table.itertuples()]
    cells = [[str(cell).replace("|", r"\|") for cell in row] for row in rows]
    sides = ["left"] + ["right"] * table.shape[1]
    return tabulate(cells, "firstrow", "pipe", disable_numparse=True, colalign=sides)


def by_dataset(
    results: pd.DataFrame, measure: str, factor: float = 1, digits: int = 1, overlap: float | None = None
) -> pd.DataFrame:
    """Each model's mean over folds on each set and over all sets.

    Standard errors are added if `overlap` is given: the ratio of test to training rows, which widens them.
    """
    folds = results.groupby(["dataset", "model"], sort=False)[measure]
    order = {"index": results["dataset"].unique(), "columns": results["model"].unique()}
    errors = (folds.var() * (1 / folds.size() + (overlap or 0))) ** 0.5
    means, spreads = (factor * part.unstack().reindex(**order) for part in (folds.mean(), errors))
    spreads.loc["mean"] = (spreads**2).sum() ** 0.5 / len(spreads)
    means.loc["mean"] = means.mean(skipna=False)
    text = means.map(lambda mean: "" if pd.isna(mean) else f"{mean:,.{digits}f}")
    return text + spreads.map(lambda spread: f" ± {spread:.{digits}f}") if overlap is not None else text


def publish(sections: list[str], out: Path) -> None:
    """Print the report and write it to results.md."""
    report = "\n\n".join(sections) + "\n"
    out.mkdir(parents=True, exist_ok=True)
    (out / "results.md").write_text(report, encoding="utf-8")
    print(f"{report}\nWritten to {out}")
