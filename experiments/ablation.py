"""What each idea in the compact graph is worth: the default, with one thing changed at a time."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

import dgp
from experiments.datasets import from_folder, paper_sets
from experiments.folds import make_jobs, make_parser, run_jobs
from experiments.tables import markdown, publish

CHANGES: dict[str, dict[str, Any]] = {
    "nothing": {},
    "no teacher": {"teacher": None},
    "the forest alone as teacher": {"teacher": "forest"},
    "no ladders": {"prices": dgp.Prices(ladder=math.inf)},
    "no nesting": {"max_depth": 1},
    "no shared nodes": {"prices": dgp.Prices(shared=math.inf)},
    "no price but a line's": {"prices": dgp.Prices(**dict.fromkeys(vars(dgp.Prices()), 0) | {"line": 1})},
    "no crossover": {"crossover_share": 0},
    "no evolution after the first generation": {"generations": 0},
}


def main(arguments: Sequence[str] | None = None) -> None:
    options = make_parser(__doc__, "ablation").parse_args(arguments)
    datasets = from_folder(options.data_dir) if options.data_dir else paper_sets()
    models = {name: dgp.CompactGraphClassifier(**changes) for name, changes in CHANGES.items()}
    jobs = [
        job
        for name in datasets
        for job in make_jobs(name, datasets[name], models, 2 if options.quick else 5, options.seed)
    ]
    results = run_jobs(jobs, lambda graph, *_: {"tests": graph.n_tests_}, options)
    accuracy = 100 * results.pivot_table("accuracy", ["dataset", "fold"], "model")
    gaps, means = (
        accuracy.sub(accuracy["nothing"], axis=0),
        results.groupby("model")[["log_loss", "tests", "seconds"]].mean(),
    )
    table = pd.DataFrame(
        {
            "accuracy, %": accuracy.mean().map("{:.2f}".format),
            "change": gaps.mean().map("{:+.2f}".format) + gaps.sem().map(" ± {:.2f}".format),
            "log loss": means["log_loss"].map("{:.3f}".format),
            "tests": means["tests"].map("{:.1f}".format),
            "fit, s": means["seconds"].map("{:.2f}".format),
        }
    )
    publish(
        [
            f"## Means over {len(datasets)} sets, seed {options.seed}",
            markdown(table.loc[list(CHANGES)], "changed"),
        ],
        options.out,
    )


if __name__ == "__main__":
    main()
