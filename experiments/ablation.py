"""What each idea in the compact graph is worth: the default, with one thing changed at a time."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self
from unittest.mock import patch

import pandas as pd
from sklearn.base import BaseEstimator

import dgp
from experiments.datasets import from_folder, paper_sets
from experiments.folds import make_jobs, make_parser, run_jobs
from experiments.tables import markdown, publish

# Names with a dot are constants in `dgp.compact`; the others are the estimator's parameters.
CHANGES: dict[str, dict[str, Any]] = {
    "nothing": {},
    "no made-up rows": {"lesson.N_ROWS": 0},
    "no shared nodes": {"search.MERGE_PRICE": 100.0},
    "no price on shared nodes": {"search.MERGE_PRICE": 0.0},
    "no crossover": {"crossover_share": 0},
    "one line of descent, as many children": {"population_size": 2, "generations": 450},
    "blind draws of new tests": {"search.GUIDING_DRAWS": 1},
    "least squares alone as surrogate": {"search.BOLDNESS": (0.0,)},
    "log loss alone as fitness": {"lesson.ERROR_WEIGHT": 0.0},
    "no lift for rare classes": {"lesson.RARE_SHARE": 0.0},
    "no evolution after the first generation": {"generations": 0},
}


class Changed(BaseEstimator):
    """A compact graph that is fitted with some settings changed."""

    def __init__(self, changes: dict[str, Any], random_state: int | None = None) -> None:
        self.changes, self.random_state = changes, random_state

    def fit(self, X: Any, y: Any) -> Self:
        graph = dgp.CompactGraphClassifier(random_state=self.random_state)
        with ExitStack() as patches:
            for name, value in self.changes.items():
                if "." in name:
                    patches.enter_context(patch(f"dgp.compact.{name}", value))
                else:
                    graph.set_params(**{name: value})
            graph.fit(X, y)
        self.predict, self.predict_proba, self.classes_ = graph.predict, graph.predict_proba, graph.classes_
        return self


def main(arguments: Sequence[str] | None = None) -> None:
    options = make_parser(__doc__, "ablation").parse_args(arguments)
    datasets = from_folder(options.data_dir) if options.data_dir else paper_sets(None, download=False)
    models = {name: Changed(changes) for name, changes in CHANGES.items()}
    jobs = [
        job
        for name in datasets
        for job in make_jobs(name, datasets[name], models, 2 if options.quick else 5, options.seed)
    ]
    results = run_jobs(jobs, lambda *_: {}, options)
    accuracy = 100 * results.pivot_table("accuracy", ["dataset", "fold"], "model")
    gaps, means = (
        accuracy.sub(accuracy["nothing"], axis=0),
        results.groupby("model")[["log_loss", "seconds"]].mean(),
    )
    table = pd.DataFrame(
        {
            "accuracy, %": accuracy.mean().map("{:.2f}".format),
            "change": gaps.mean().map("{:+.2f}".format) + gaps.sem().map(" ± {:.2f}".format),
            "log loss": means["log_loss"].map("{:.3f}".format),
            "fit, s": means["seconds"].map("{:.2f}".format),
        }
    )
    publish(
        [
            f"## 16 tests, means over {len(datasets)} sets, seed {options.seed}",
            markdown(table.loc[list(CHANGES)], "changed"),
        ],
        options.out,
    )


if __name__ == "__main__":
    main()
