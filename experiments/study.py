"""Recipes against the published method's overfitting, tried on samples as small as the paper's sets."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.model_selection import StratifiedShuffleSplit, train_test_split

import dgp
from experiments.datasets import from_folder, paper_sets
from experiments.folds import Job, make_jobs, make_parser, run_jobs
from experiments.significance import paired_table
from experiments.tables import markdown, publish

_TRAINING_ROWS, _TEST_ROWS = 250, 2000  # at most


class HeldOutElite(dgp.DecisionGraphClassifier):
    """The model is the elite that did best on a quarter of the rows, which no sample ever held."""

    def fit(self, X: Any, y: Any, *_: Any, **__: Any) -> Self:
        rows, held, labels, held_labels = train_test_split(X, y, stratify=y, random_state=self.random_state)
        elites: list[Any] = []
        self.set_params(callback=lambda generation: elites.append(generation.elite))
        super().fit(rows, labels, validation=(held, held_labels))
        scores = self.set_params(callback=None).logbook_.select("validation_accuracy")
        toolbox = dgp.make_toolbox(X, y, fitness=self.fitness)  # the votes are set on all rows
        self.model_ = toolbox.freeze(
            toolbox.adopt(elites[max(range(len(scores)), key=lambda at: (scores[at], at))])
        )
        self.n_tests_ = self.model_.n_tests
        return self


def with_size_pressure(price: float, **more: float) -> dict[str, Any]:
    return {"fitness": {"accuracy": 1, "size": -price, **more}}


RECIPES: dict[str, dict[str, Any]] = {
    "the paper's": {},
    "pruned": {"prune": True},
    "size 0.0003": with_size_pressure(0.0003),
    "size 0.001": with_size_pressure(0.001),
    "size 0.003": with_size_pressure(0.003),
    "lexicase": {"selection": "lexicase"},
    "SEI + accuracy": {"fitness": {"accuracy": 1, "sei": 1}},
    "SEI + accuracy, size 0.003": with_size_pressure(0.003, sei=1),
    "tournaments of 2, size 0.003": with_size_pressure(0.003) | {"tournament_size": 2},
    "30 votes, size 0.001": with_size_pressure(0.001) | {"n_votes": 30},
}
BEST = "size 0.0003"


def describe(graph: Any, job: Job) -> dict[str, Any]:
    return {"tests": graph.n_tests_, "training_accuracy": graph.score(*job.training)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser(__doc__, "study")
    parser.add_argument("--generations", type=int, default=300, help="default: %(default)s")
    options = parser.parse_args(arguments)
    datasets = from_folder(options.data_dir) if options.data_dir else paper_sets()
    models = {name: dgp.DecisionGraphClassifier(**settings) for name, settings in RECIPES.items()}
    models["elite chosen on held-out rows"] = HeldOutElite()
    for model in models.values():
        model.set_params(generations=options.generations)
    jobs: list[Job] = []
    for name, dataset in datasets.items():
        n_rows = len(dataset[1])
        n_training = min(_TRAINING_ROWS, n_rows * 3 // 4)
        sizes = {"train_size": n_training, "test_size": min(_TEST_ROWS, n_rows - n_training)}
        splitter = StratifiedShuffleSplit(2 if options.quick else 4, random_state=options.seed, **sizes)
        jobs += make_jobs(name, dataset, models, splitter, options.seed)
    table = paired_table(run_jobs(jobs, describe, options), 0)  # small samples of large sets hardly overlap
    title = f"## Means over {len(datasets)} sets, {options.generations} generations, seed {options.seed}"
    publish([title, markdown(table, "recipe")], options.out)


if __name__ == "__main__":
    main()
