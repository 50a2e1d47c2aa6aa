"""Scorecards beside small trees, risk scores, linear models, a forest and boosting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

import dgp
from dgp.estimators.baselines import forest, logistic_regression, regressors
from dgp.export.markup import COLOURS
from dgp.plot.style import new_figure
from experiments import peers
from experiments.datasets import from_folder, paper_sets
from experiments.folds import make_jobs, make_parser, run_jobs
from experiments.made_up import hard_cases
from experiments.tables import by_dataset, markdown, publish

MODELS: dict[str, Callable[[], Any]] = {
    **{f"compact {size}": partial(dgp.CompactGraphClassifier, size) for size in (8, 16, 32)},
    "CART 16": partial(peers.tuned_cart, 16),
    "CART 256": partial(peers.tuned_cart, 256),
    "FIGS 16": partial(peers.figs, 16),
    "STreeD": peers.streed,
    "FasterRisk 12": partial(peers.faster_risk, 12),
    "optbinning": peers.optbinning,
    "logistic": logistic_regression,
    "EBM": peers.ebm,
    "forest": forest,
    "LightGBM": peers.lightgbm,
}
REGRESSORS: dict[str, Callable[[], Any]] = {
    **{f"compact {size}": partial(dgp.CompactGraphRegressor, size) for size in (12, 20)},
    "linear": lambda: regressors(12)["linear model"],
    "CART 12": lambda: regressors(12)["decision tree"],
    "forest": lambda: regressors(12)["random forest"],
    "LightGBM": partial(peers.lightgbm, "LGBMRegressor"),
}
MEASURES = {  # title, factor, digits
    "r2": ("R², %", 100, 1),
    "coverage": ("within the 80 % interval, %", 100, 1),
    "accuracy": ("accuracy, %", 100, 1),
    "balanced_accuracy": ("balanced accuracy, %", 100, 1),
    "rarest_recall": ("recall of the rarest class, %", 100, 1),
    "auc": ("AUC, %", 100, 1),
    "log_loss": ("log loss", 1, 3),
    "tests": ("tests", 1, 1),
    "bands": ("bands", 1, 1),
    "lines": ("printed lines", 1, 1),
    "seconds": ("fit on one core, s", 1, 2),
}


def describe(estimator: Any, job: Any) -> dict[str, Any]:
    return peers.size(estimator)


def plot_accuracy_against_size(results: pd.DataFrame) -> Figure:
    by_model = results.groupby("model", sort=False)
    means = by_model[["tests", "accuracy"]].mean()[by_model.size() == by_model.size().max()]
    ours = means.index.str.startswith("compact")
    figure = new_figure(7, 4)
    panel = figure.add_subplot(xscale="log", xlabel="tests in the model", ylabel="mean test accuracy, %")
    panel.plot(means["tests"][ours], 100 * means["accuracy"][ours], "o-", color=COLOURS[0])
    panel.plot(means["tests"][~ours], 100 * means["accuracy"][~ours], "s", color=COLOURS[1])
    for name, tests, accuracy in means.itertuples():
        shift, side = (-7, "right") if name in means.index[ours][:-1] else (7, "left")
        panel.annotate(
            name, (tests, 100 * accuracy), (shift, -3), textcoords="offset points", ha=side, size=9
        )
    panel.margins(x=0.18)
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
    return figure


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser(__doc__, "peers")
    parser.add_argument(
        "--models", nargs="+", choices=MODELS | REGRESSORS, metavar="MODEL", help=", ".join(MODELS)
    )
    parser.add_argument("--hard-cases", action="store_true", help="run on many classes and rare classes")
    parser.add_argument(
        "--regression", action="store_true", help=f"numeric targets, with the models {', '.join(REGRESSORS)}"
    )
    options = parser.parse_args(arguments)
    if options.hard_cases:
        datasets = hard_cases(options.seed)
    else:
        datasets = from_folder(options.data_dir) if options.data_dir else paper_sets()
    try:
        known = REGRESSORS if options.regression else MODELS
        models = {name: known[name]() for name in options.models or known if name in known}
    except ImportError as error:
        raise SystemExit(str(error)) from None
    n_folds = 2 if options.quick else 5
    folds = KFold(n_folds, shuffle=True, random_state=options.seed) if options.regression else n_folds
    jobs = [
        job
        for name, dataset in datasets.items()
        for job in make_jobs(name, dataset, models, folds, options.seed)
        if dataset[1].nunique() == 2 or not job.names["model"].startswith(("FasterRisk", "optbinning"))
    ]
    results = run_jobs(jobs, describe, options)

    if not options.regression:
        plot_accuracy_against_size(results).savefig(options.out / "accuracy_against_size.png", dpi=130)
    tables = {
        title: by_dataset(results, name, factor, digits)
        for name, (title, factor, digits) in MEASURES.items()
        if name in results
    }
    summary = pd.DataFrame({title: table.loc["mean"] for title, table in tables.items()})
    if "forest" in models:
        seconds = results.pivot_table("seconds", "dataset", "model")
        summary["total time / forest's"] = (seconds.mean(skipna=False) / seconds["forest"].mean()).round(2)
        summary["mean of each set's ratio"] = seconds.div(seconds["forest"], axis=0).mean().round(1)
    sections = [
        f"## Means over {len(datasets)} sets: {n_folds} folds, seed {options.seed}",
        markdown(summary),
    ]
    publish(
        sections + [part for title, table in tables.items() for part in (f"## {title}", markdown(table))],
        options.out,
    )


if __name__ == "__main__":
    main()
