"""The SEI paper's experiments, and what SEI as fitness does to a decision graph."""

import argparse
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import dgp
from dgp.data.files.problem import make_problem
from dgp.estimators.baselines import OneHot
from dgp.plot.style import new_figure
from experiments.datasets import from_folder, paper_sets
from experiments.folds import make_jobs, make_parser, run_jobs
from experiments.tables import by_dataset, markdown, publish

SUBSETS = {
    "-".join(str(i + 1) for i in subset): list(subset)
    for n in range(1, 5)
    for subset in combinations(range(4), n)
}
PRINTED = pd.DataFrame(
    {
        "leaves": [10, 9, 11, 11, 10, 15, 17, 18, 21, 13, 17, 17, 15, 13, 18],
        "error %": [64.7, 70.7, 26, 6, 67.3, 10.7, 8.7, 10.7, 9.3, 6, 4, 10, 6.7, 9.3, 6],
        "gain": [0.7451, 0.4043, 1.3434, 1.4151, 0.9507, 1.3743, 1.4294, 1.3766,
                 1.4237, 1.4301, 1.3357, 1.4032, 1.4527, 1.4819, 1.4826],
        "SEI": [1.0772, 0.38, 2.8417, 3.1669, 1.0142, 2.6538, 3.1762, 2.4794,
                2.5373, 4.6603, 2.8356, 2.7644, 3.1982, 4.3426, 4.1732],
    },
    index=list(SUBSETS),
)  # fmt: skip


def iris_tree(subset: str, seed: int, split: bool = False) -> tuple[Any, np.ndarray, np.ndarray]:
    """An HSOM tree on some iris features, and the rows to judge it on: all, or an unseen half."""
    iris = load_iris()
    rows, labels = iris.data[:, SUBSETS[subset]], iris.target_names[iris.target]
    parts = (
        train_test_split(rows, labels, test_size=0.5, stratify=labels, random_state=seed)
        if split
        else [rows, rows, labels, labels]
    )
    return dgp.HSOMTreeClassifier(random_state=seed).fit(parts[0], parts[2]), parts[1], parts[3]


def table_1(seeds: range) -> list[str]:
    def measure(subset: str, seed: int) -> dict[str, float]:
        seen, (tree, *unseen) = dgp.sei(*iris_tree(subset, seed)), iris_tree(subset, seed, split=True)
        return {
            "leaves": len(seen.leaves),
            "error %": 100 * seen.error_rate,
            "strict error %": 100 * seen.strict_error_rate,
            "gain": seen.information_gain,
            "SEI": seen.value,
            "test error %": 100 * (1 - tree.score(*unseen)),
        }

    ours = pd.DataFrame(
        {subset: pd.DataFrame(measure(subset, seed) for seed in seeds).mean() for subset in SUBSETS}
    ).T
    pairs = {name: name.removeprefix("strict ") for name in ours.columns[:-1]}
    agreement = ", ".join(
        f"{mine} {ours[mine].corr(PRINTED[theirs], 'spearman'):.2f}" for mine, theirs in pairs.items()
    )
    by_index, by_error = ours["SEI"].rank(ascending=False), ours["test error %"].rank(method="min")
    table = ours.join(PRINTED.add_prefix("paper's "))
    table = table.apply(lambda cells: cells.map("{:.2f}".format if cells.max() < 5 else "{:.1f}".format))
    return [
        f"## Table 1: HSOM trees on the feature subsets of iris, means over {len(seeds)} seeds",
        "Strict error also counts every sample of a confused leaf. Test error is from a half and half split.",
        markdown(table, "features"),
        f"Rank correlation with the printed values: {agreement}.",
        f"By SEI, features 3-4 rank {by_index['3-4']:.0f} of 15 (paper: 1) "
        f"and feature 2 ranks {by_index['2']:.0f} "
        f"(paper: 15). By test error they rank {by_error['3-4']:.0f} and {by_error['2']:.0f}.",
    ]


def figure_2(path: Path, seed: int) -> None:
    figure = new_figure(13, 6)
    for panel, subset in zip(figure.subplots(1, 2), ("1-2-3", "4"), strict=True):
        dgp.plot_leaves(dgp.sei(*iris_tree(subset, seed)), panel)
        panel.set_title(f"Features {subset}. {panel.get_title()}")
    figure.savefig(path, dpi=100)


def table_3(path: Path | None, seeds: range) -> list[str]:
    if path:
        problem = make_problem(dgp.read_table(path))
        frame, labels = problem.features, problem.labels
    else:
        frame, labels = load_digits(return_X_y=True, as_frame=True)
    rates = {}
    for seed in seeds:
        parts = train_test_split(frame, labels, test_size=0.2, stratify=labels, random_state=seed)
        for criterion in ("information_gain", "sei"):
            tree = make_pipeline(OneHot(), dgp.HSOMTreeClassifier(criterion, random_state=seed)).fit(
                *parts[::2]
            )
            for part, rows, truth in (("training", *parts[::2]), ("test", *parts[1::2])):
                right = 100 * (truth == tree.predict(rows))
                whole = pd.Series({"all": right.mean(), "leaves": len(dgp.sei(tree, rows, truth).leaves)})
                rates[seed, f"{criterion}, {part}"] = pd.concat(
                    [right.groupby(np.asarray(truth)).mean(), whole]
                )
    table = pd.DataFrame(rates).T.groupby(level=1, sort=False).mean().T
    return [
        f"## Table 3: recognition rates in % by branching criterion, means over {len(seeds)} splits",
        f"The paper's radar data is not public, so this is {path.name if path else 'the digits set'}.",
        markdown(table.round(1), "class"),
    ]


def describe(estimator: Any, job: Any) -> dict[str, Any]:
    frame, labels = job.training
    return {"tests": estimator.n_tests_, "sick": int(dgp.sei(estimator, frame, labels).leaves["sick"].sum())}


def sei_as_fitness(options: argparse.Namespace) -> list[str]:
    datasets = from_folder(options.data_dir) if options.data_dir else paper_sets()
    generations = options.generations or (50 if options.quick else 2000)
    graphs = {
        name: dgp.DecisionGraphClassifier(fitness=name, generations=generations)
        for name in ("accuracy", "sei")
    }
    jobs = [job for name in datasets for job in make_jobs(name, datasets[name], graphs, 5, options.seed)]
    results = run_jobs(jobs, describe, options)
    parts = [
        by_dataset(results, "accuracy", 100, overlap=0).add_prefix("test %, "),
        by_dataset(results, "tests", digits=0).add_prefix("tests, "),
        by_dataset(results, "sick").add_prefix("sick terminals, "),
    ]
    return [
        f"## Accuracy against SEI as fitness: 5 folds, {generations} generations",
        markdown(pd.concat(parts, axis=1)),
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser(__doc__, "sei")
    parser.add_argument("--file", type=Path, help="a table for Table 3, with its class last; default: digits")
    parser.add_argument("--generations", type=int, help="of the graphs; default: 2000")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    seeds = range(options.seed, options.seed + (1 if options.quick else 10))
    figure_2(options.out / "figure_2.png", options.seed)
    publish(table_1(seeds) + table_3(options.file, seeds) + sei_as_fitness(options), options.out)


if __name__ == "__main__":
    main()
