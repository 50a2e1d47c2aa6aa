"""Table 3 of Mabu et al.: decision graphs beside a tree, an SVM and naive Bayes, by cross-validation."""

import argparse
import ast
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone

import dgp
from dgp.export.markup import COLOURS
from dgp.model import file
from dgp.plot.style import literal, new_figure, tidy
from experiments import peers, study
from experiments.datasets import PAPER_SETS, Dataset, as_in_uci, paper_sets
from experiments.folds import Job, make_jobs, make_parser, run_jobs
from experiments.significance import paired_table
from experiments.tables import by_dataset, markdown, publish

PRINTED = pd.DataFrame(
    {
        "paper's graph": [84.8, 82.2, 66.9, 94.4, 94.9],
        "paper's tree": [78.5, 71.2, 67.1, 93.8, 93.1],
        "paper's SVM": [83.8, 76.0, 66.5, 98.3, 97.7],
    },
    index=PAPER_SETS,
)
PROTOCOLS = {
    "in-fold": "Cuts are fitted inside each training fold. Hepatitis predicts DIE/LIVE; "
    "the paper's figures for it seem to be for another target.",
    "paper": "OPTIMISTIC: cuts come from the whole file, test rows included, as the paper's seem to. "
    "UCI's codes are read as numbers, and hepatitis predicts HISTOLOGY.",
}
FULL, QUICK = (10, 2000), (5, 300)  # folds and generations
_CURVES, _CURVE_POINTS = ("accuracy", "validation_accuracy", "sei", "size"), 100


def graphs_for(options: argparse.Namespace) -> dict[str, Any]:
    """The graphs to compare, by name."""
    common = {"generations": options.generations, "tournament_size": options.tournament_size}
    graphs = {
        f"graph ({name})": dgp.DecisionGraphClassifier(**common, fitness=name) for name in options.fitness
    }
    for function in options.customize:
        graphs[f"graph ({function.__name__})"] = dgp.DecisionGraphClassifier(
            **common, fitness=options.fitness[0], customize=function
        )
    graphs["compact graph"] = dgp.CompactGraphClassifier()
    if not (sweep := dict(options.set)):
        return graphs
    swept = {name: graph for name, graph in graphs.items() if sweep.keys() <= graph.get_params().keys()}
    if len(swept) > 1:  # the compact graph is swept only by settings of its own
        swept.pop("compact graph", None)
    if not swept:
        raise SystemExit(f"No estimator has the settings {', '.join(sweep)}.")
    return {
        ", ".join([*[name] * (len(swept) > 1), *map("{}={}".format, sweep, values, strict=True)]): clone(
            graph
        ).set_params(**dict(zip(sweep, values, strict=True)))
        for name, graph in swept.items()
        for values in product(*sweep.values())
    }


def jobs_for(name: str, dataset: Dataset, protocol: str, options: argparse.Namespace) -> Iterator[Job]:
    """Every model on every fold of one set."""
    models = graphs_for(options)
    if not options.set:
        models |= {
            "tree": peers.decision_tree(),
            "SVM": peers.linear_svm(),
            "naive Bayes": peers.naive_bayes(),
        }
    for_graphs = for_bayes = dataset
    if protocol == "paper":
        for_graphs, for_bayes = _cut_on_whole_file(dataset := as_in_uci(name, dataset))
    for seed, (model, estimator) in product(
        range(options.seed, options.seed + options.repeats), models.items()
    ):
        is_published = isinstance(estimator, dgp.DecisionGraphClassifier)
        table = for_graphs if is_published else for_bayes if model == "naive Bayes" else dataset
        yield from make_jobs(
            name,
            table,
            {model: estimator},
            options.folds,
            seed,
            protocol=protocol,
            is_first_seed=seed == options.seed,
        )


def _cut_on_whole_file(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """The set with a yes/no column for each cut, and with a nominal column for each column's intervals."""
    frame, labels = dataset
    intervals = peers.Intervals().fit(frame, labels)
    answers = {
        f"{name} <= {cut}": (frame[name] <= cut).astype("boolean").mask(frame[name].isna())
        for name, cuts in intervals.cuts_.items()
        for cut in cuts
    }
    binarised = pd.concat([frame.drop(columns=list(intervals.cuts_)), pd.DataFrame(answers)], axis=1)
    return (binarised, labels), (intervals.transform(frame).astype(str), labels)


def describe(estimator: Any, job: Job) -> dict[str, Any]:
    """Each run's curves go into its row of the results, and the first fold's hall of fame into a file."""
    if not hasattr(estimator, "logbook_"):
        return {}
    entries = pd.DataFrame(estimator.logbook_)
    shown = entries.iloc[np.unique(np.linspace(0, len(entries) - 1, _CURVE_POINTS).round().astype(int))]
    found = study.describe(estimator, job) | {"curves": shown.filter(["gen", *_CURVES]).to_dict("list")}
    if job.names["fold"] or not job.names["is_first_seed"]:
        return found
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for rank, model in enumerate(estimator.hall_of_fame_models_, 1):
            archive.writestr(f"{rank}.json", file.encode(model.scorer, model.record))
    return found | {"files": {"hall_of_fame/{}.zip": content.getvalue()}}


def plot_curves(runs: pd.DataFrame, title: str) -> Figure:
    """Means over the folds: training and test accuracy, and beside them SEI and size on their own axes."""
    figure = new_figure(12, 3.9)
    accuracy, sei, size = figure.subplots(1, 3, width_ratios=[3, 2, 2])
    for (model, own), colour in zip(runs.groupby("model", sort=False), cycle(COLOURS), strict=False):
        means = pd.concat(map(pd.DataFrame, own["curves"])).groupby("gen").mean()
        accuracy.plot(100 * means["accuracy"], color=colour, label=f"{literal(model)}, training")
        accuracy.plot(100 * means["validation_accuracy"], "--", color=colour, label=f"{literal(model)}, test")
        sei.plot(means["sei"], color=colour)
        size.plot(means["size"], color=colour)
    for panel, label in zip(
        (accuracy, sei, size), ("accuracy of the elite, %", "its SEI", "its tests"), strict=True
    ):
        panel.set(xlabel="generation", ylabel=label)
        tidy(panel)
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def report(results: pd.DataFrame, protocol: str, options: argparse.Namespace) -> list[str]:
    """One protocol's tables; its learning curves go to files."""
    graphs = results.dropna(subset="tests")
    drawn = graphs if options.set else graphs[graphs["model"] != "compact graph"]
    for name, runs in drawn.groupby("dataset"):
        title = f"{name}: means over {options.repeats * options.folds} folds, {protocol} protocol"
        plot_curves(runs, title).savefig(options.out / f"curves_{name}_{protocol}.png")
    printed = PRINTED.loc[results["dataset"].unique()]
    printed.loc["mean"] = printed.mean()
    overlap = 1 / (options.folds - 1)
    table = by_dataset(results, "accuracy", 100, overlap=overlap).join(printed.map("{:.1f}".format))
    return [
        f"## Test accuracy in %, ± standard error: {protocol} protocol",
        PROTOCOLS[protocol],
        markdown(table),
        "Means over the sets. Errors and p-values allow for overlapping folds, as Nadeau and Bengio's do.",
        markdown(paired_table(graphs, overlap)),
    ]


def _function(text: str) -> Any:
    module, _, name = text.partition(":")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise argparse.ArgumentTypeError(
            f"{text!r} names no MODULE:FUNCTION that can be imported ({error})"
        ) from None


def _sweep(text: str) -> tuple[str, list[Any]]:
    """NAME=V1,V2, where a value is a Python literal or else a word."""
    name, equals, values = text.partition("=")
    if not equals or not values:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=V1,V2")
    with suppress(ValueError, SyntaxError):
        return name, ast.literal_eval(f"[{values}]")
    return name, [_literal(word) for word in values.split(",")]


def _literal(word: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(word)
    return word


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser(__doc__, "uci")
    add = parser.add_argument
    add("--protocol", choices=[*PROTOCOLS, "both"], default="in-fold", help="'paper' is optimistic")
    add(
        "--fitness",
        nargs="+",
        choices=["accuracy", "sei", "balanced_accuracy", "auc", "gini"],
        help="default: accuracy, and unless sweeping also sei",
    )
    add(
        "--customize",
        type=_function,
        action="append",
        default=[],
        metavar="MODULE:FUNCTION",
        help="adds a column for the toolbox as this function changes it; may be repeated",
    )
    add("--generations", type=int)
    add("--tournament-size", type=int, default=dgp.DecisionGraphClassifier().tournament_size)
    add(
        "--repeats", type=int, default=1, metavar="N", help="of the cross-validation, each with the next seed"
    )
    add(
        "--set",
        type=_sweep,
        action="append",
        default=[],
        metavar="NAME=V1,V2",
        help="sweep an estimator's setting; may be repeated",
    )
    options = parser.parse_args(arguments)
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    options.folds, generations = QUICK if options.quick else FULL
    options.generations = generations if options.generations is None else options.generations
    options.fitness = options.fitness or (["accuracy"] if options.set else ["accuracy", "sei"])

    datasets = paper_sets(options.data_dir)
    notes = [
        f"{options.repeats} × {options.folds} folds from seed {options.seed}.",
        f"{options.generations} generations.",
    ]
    if options.quick:
        notes.append(f"This is a quick run: the paper has {FULL[0]} folds and {FULL[1]} generations.")
    if absent := [name for name in PAPER_SETS if name not in datasets]:
        notes.append(f"Not run, as {options.data_dir} lacks them: {', '.join(absent)}.")
    protocols = list(PROTOCOLS) if options.protocol == "both" else [options.protocol]
    jobs = [
        job
        for protocol in protocols
        for name in datasets
        for job in jobs_for(name, datasets[name], protocol, options)
    ]
    results = run_jobs([job._replace(is_watched=True) for job in jobs], describe, options)
    tables = [
        part
        for protocol in protocols
        for part in report(results[results["protocol"] == protocol], protocol, options)
    ]
    publish([" ".join(notes), *tables], options.out)


if __name__ == "__main__":
    main()
