"""What each idea in the scorecard's search is worth: the default, with one thing changed at a time."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

import dgp
from experiments.datasets import from_folder, paper_sets
from experiments.folds import make_jobs, make_parser, run_jobs
from experiments.peers import size
from experiments.tables import markdown, publish

CHANGES: dict[str, dict[str, Any]] = {
    "nothing": {},
    "no teacher": {"teacher": None},
    "the forest alone as teacher": {"teacher": "forest"},
    "no conditions": {"max_depth": 1},
    "two conditions at most": {"max_depth": 3},
    "no turns": {"prices": dgp.Prices(turn=math.inf)},
    **{f"no price on a {part}": {"prices": dgp.Prices(**{part: 0})} for part in vars(dgp.Prices())},
    "no crossover": {"crossover_share": 0},
    "no evolution after the first generation": {"generations": 0},
    "four generations": {"generations": 4},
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
    results = run_jobs(jobs, lambda graph, *_: size(graph), options)
    accuracy = 100 * results.pivot_table("accuracy", ["dataset", "fold"], "model")
    gaps = accuracy.sub(accuracy["nothing"], axis=0)
    means = results.groupby("model")[["log_loss", "tests", "bands", "seconds"]].mean()
    table = pd.DataFrame(
        {
            "accuracy, %": accuracy.mean().map("{:.2f}".format),
            "change": gaps.mean().map("{:+.2f}".format) + gaps.sem().map(" ± {:.2f}".format),
            "log loss": means["log_loss"].map("{:.3f}".format),
            "tests": means["tests"].map("{:.1f}".format),
            "bands": means["bands"].map("{:.0f}".format),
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
