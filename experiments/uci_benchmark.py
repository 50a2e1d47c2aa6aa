"""Table 3 of Mabu et al.: decision graphs beside a tree, an SVM and naive Bayes, by cross-validation."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

import dgp
from experiments import peers
from experiments.datasets import PAPER_SETS, Dataset, paper_sets
from experiments.folds import Job, make_jobs, make_parser, run_jobs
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
    "Hepatitis predicts HISTOLOGY.",
}
FULL, QUICK = (10, 2000), (5, 300)  # folds and generations


def jobs_for(name: str, dataset: Dataset, protocol: str, options: argparse.Namespace) -> Iterator[Job]:
    """Every model on every fold of one set. To try an operator of your own, add a graph with `customize=`."""
    n_folds, generations = QUICK if options.quick else FULL
    graph = {"generations": options.generations or generations, "tournament_size": options.tournament_size}
    graphs = {
        f"graph ({fitness})": dgp.DecisionGraphClassifier(fitness=fitness, **graph)
        for fitness in options.fitness
    }
    others = {
        "compact graph": dgp.CompactGraphClassifier(),
        "tree": peers.decision_tree(),
        "SVM": peers.linear_svm(),
    }
    for_graphs = for_bayes = dataset
    if protocol == "paper":
        dataset = _with_histology_as_target(dataset) if name == "hepatitis" else dataset
        for_graphs, for_bayes = _cut_on_whole_file(dataset)
    for table, models in (
        (for_graphs, graphs),
        (dataset, others),
        (for_bayes, {"naive Bayes": peers.naive_bayes()}),
    ):
        yield from make_jobs(name, table, models, n_folds, options.seed, protocol=protocol)


def _with_histology_as_target(dataset: Dataset) -> Dataset:
    frame, outcome = dataset
    return frame.drop(columns="HISTOLOGY").assign(outcome=outcome), frame["HISTOLOGY"]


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


def describe(estimator: Any, frame: pd.DataFrame, labels: pd.Series) -> dict[str, Any]:
    if not hasattr(estimator, "logbook_"):
        return {}
    logbook = list(estimator.logbook_)
    return {"tests": estimator.n_tests_, "logbook": logbook[:: max(1, len(logbook) // 200)]}


def report(results: pd.DataFrame, protocol: str, options: argparse.Namespace) -> list[str]:
    """One protocol's table; its learning curves go to files."""
    for name, runs in results.dropna(subset="logbook").groupby("dataset"):
        published = runs[runs["model"].str.startswith("graph")]
        logbooks = {model: list(folds["logbook"]) for model, folds in published.groupby("model")}
        dgp.plot_logbook(logbooks).savefig(options.out / f"logbook_{name}_{protocol}.png")
    printed = PRINTED.loc[results["dataset"].unique()]
    printed.loc["mean"] = printed.mean()
    table = by_dataset(results, "accuracy", 100, errors=True).join(printed.map("{:.1f}".format))
    return [
        f"## Test accuracy in %, ± standard error: {protocol} protocol",
        PROTOCOLS[protocol],
        markdown(table),
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser(__doc__, "uci")
    parser.add_argument(
        "--download", action="store_true", help="fetch heart, sonar and hepatitis from OpenML"
    )
    parser.add_argument(
        "--protocol", choices=[*PROTOCOLS, "both"], default="in-fold", help="'paper' is optimistic"
    )
    parser.add_argument(
        "--fitness", nargs="+", default=["accuracy", "sei"], choices=["accuracy", "sei", "balanced_accuracy"]
    )
    parser.add_argument("--generations", type=int)
    parser.add_argument("--tournament-size", type=int, default=dgp.DecisionGraphClassifier().tournament_size)
    options = parser.parse_args(arguments)

    datasets = paper_sets(options.data_dir, options.download)
    n_folds, generations = QUICK if options.quick else FULL
    notes = [f"{n_folds} folds, {options.generations or generations} generations, seed {options.seed}."]
    if options.quick:
        notes.append(f"This is a quick run: the paper has {FULL[0]} folds and {FULL[1]} generations.")
    if absent := [name for name in PAPER_SETS if name not in datasets]:
        notes.append(f"Not run: {', '.join(absent)}. Get them with --download, or give --data-dir DIR.")
    protocols = list(PROTOCOLS) if options.protocol == "both" else [options.protocol]
    jobs = [
        job
        for protocol in protocols
        for name in datasets
        for job in jobs_for(name, datasets[name], protocol, options)
    ]
    results = run_jobs(jobs, describe, options)
    tables = [
        part
        for protocol in protocols
        for part in report(results[results["protocol"] == protocol], protocol, options)
    ]
    publish([" ".join(notes), *tables], options.out)


if __name__ == "__main__":
    main()
