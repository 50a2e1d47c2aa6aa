"""`dgp fit` and `dgp evaluate`."""

import sys
import time
from argparse import Namespace
from typing import Any

import pandas as pd
from sklearn import datasets
from tqdm import tqdm

from dgp.cli.arguments import reading_options
from dgp.cli.output import deliver, results, tell
from dgp.data.columns import as_text
from dgp.data.files import Problem, make_problem, read_table
from dgp.estimators import baselines
from dgp.estimators.classifiers import CompactGraphClassifier, DecisionGraphClassifier
from dgp.estimators.holdout import held_out, make_folds, summarise
from dgp.estimators.regressor import CompactGraphRegressor
from dgp.evolution.cluster import on_cluster
from dgp.evolution.settings import require_number, require_whole
from dgp.graph.errors import r_squared

_ONE_FOLD_FROM = 5000  # rows; a fifth of these measures accuracy well enough


class _Budget:
    """Shares a command's time limit among its fits."""

    def __init__(self, options: Namespace) -> None:
        require_number(0, float("inf"), time_limit=options.time_limit or 0)
        self.end = None if options.time_limit is None else options.started + options.time_limit

    def share(self, n_fits: int) -> float | None:
        return None if self.end is None else max(0.0, self.end - time.monotonic()) / n_fits


def fit(options: Namespace) -> None:
    budget, problem = _Budget(options), _read(options)
    graph = _graph(options, problem)
    # Slow fits are checked on one fold of the five.
    is_quick = (
        options.method == "compact" and options.time_limit is None and len(problem.labels) < _ONE_FOLD_FROM
    )
    folds = make_folds(problem.labels, 5, options.seed)[: None if is_quick else 1]
    with on_cluster(options.scheduler):
        tell("Fitting on all rows; Ctrl-C keeps the best model so far.")
        try:
            graph.set_params(
                time_limit=budget.share(1 if problem.is_numeric else 2), verbose=sys.stderr.isatty()
            ).fit(problem.features, problem.labels)
        finally:
            if hasattr(graph, "model_"):
                deliver(graph.model_, options)
        if problem.is_numeric:  # its page states its error
            return None
        if not folds:
            return print("\nThere are too few rows to measure accuracy.")
        outcomes = _cross_validate(
            "Measuring accuracy", graph.set_params(time_limit=budget.share(1)), problem, folds, options
        )
    found, common = summarise(outcomes), outcomes["truth"].value_counts(normalize=True).iloc[0]
    how = (
        f"{len(folds)}-fold cross-validation"
        if len(folds) > 1
        else f"a second fit, without {len(outcomes):,} rows"
    )
    if graph.costs or graph.recall:
        recalls = outcomes.groupby("truth")["right"].mean()
        print(
            "\nFound in rows not trained on: "
            + ", ".join(f"{share:.1%} of {label}" for label, share in recalls.items())
            + ".",
            end="",
        )
    return print(
        f"\nAccuracy on rows not trained on: {found['accuracy']:.1%} ± {found['error']:.1%} ({how}).\n"
        f"Balanced accuracy: {found['balanced']:.1%}. Always answering the most common class: {common:.1%}."
    )


def evaluate(options: Namespace) -> None:
    require_whole(2, folds=options.folds)
    budget, problem = _Budget(options), _read(options)
    graph = _graph(options, problem)
    folds = make_folds(
        problem.labels * 0 if problem.is_numeric else problem.labels, options.folds, options.seed
    )
    if not folds:
        raise ValueError("No class has two rows, so there is nothing to test on.")
    others = {
        "decision tree": baselines.small_tree(getattr(graph, "max_tests", 100)),
        "random forest": baselines.forest(options.jobs),
        "majority class": baselines.majority(),
    }
    if problem.is_numeric:
        others = baselines.regressors(graph.max_tests, options.jobs)
    with on_cluster(options.scheduler):
        found = {}
        for name, estimator in others.items():
            settings = {"random_state": options.seed, "class_weight": getattr(graph, "class_weight", None)}
            estimator.set_params(
                **{
                    key: settings[end]
                    for key in estimator.get_params()
                    if (end := key.rpartition("__")[2]) in settings
                }
            )
            found[name] = _cross_validate(name, estimator, problem, folds, options)
        graph.set_params(time_limit=budget.share(len(folds)))
        found = {
            "decision graph": _cross_validate("decision graph", graph, problem, folds, options),
            **found,
        }
    with results(options) as out:
        heading = "         R²  mean error" if problem.is_numeric else "   accuracy   balanced"
        print(f"{len(folds)}-fold cross-validation{heading}      tests", file=out)
        for name, outcomes in found.items():
            print(
                f"{name:<20}{_figures(outcomes, problem.is_numeric)}{outcomes['tests'].mean():>11,.0f}",
                file=out,
            )


def _figures(outcomes: pd.DataFrame, is_numeric: bool) -> str:
    if is_numeric:
        predicted, truth = outcomes["predicted"].to_numpy(), outcomes["truth"].to_numpy()
        return f"{r_squared(predicted, truth):>14.3f}{float(f'{abs(predicted - truth).mean():.3g}'):>12,g}"
    row = summarise(outcomes)
    return f"{row['accuracy']:.1%} ± {row['error']:.1%}".rjust(14) + f"{row['balanced']:>11.1%}"


def _cross_validate(
    title: str, estimator: Any, problem: Problem, folds: list[Any], options: Namespace
) -> pd.DataFrame:
    if "verbose" in estimator.get_params():
        estimator.set_params(verbose=len(folds) == 1 and sys.stderr.isatty())
    outcomes = held_out(estimator, problem.features, problem.labels, folds)
    return pd.concat(tqdm(outcomes, title, len(folds), unit="fold", leave=False, disable=None))


def _graph(options: Namespace, problem: Problem) -> Any:
    require_whole(0, seed=options.seed)
    require_whole(
        1,
        max_tests=1 if options.max_tests is None else options.max_tests,
        jobs=abs(options.jobs),
    )
    if problem.is_numeric and options.method == "paper":
        raise ValueError("The target is continuous, and --method paper is for classes; see --task.")
    makers = {"compact": CompactGraphRegressor if problem.is_numeric else CompactGraphClassifier}
    graph = makers.get(options.method, DecisionGraphClassifier)()
    names = ("max_tests", "max_depth", "generations", "checkpoint", "islands", "migrate_every")
    given = {name: getattr(options, name) for name in (*names, "require", "exclude", "scaling")}
    given |= {
        name: getattr(options, name) and dict(getattr(options, name))
        for name in ("monotonic_cst", "cuts", "costs", "recall")
    }
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"class_weight": "balanced"} if options.balanced else {}
    for name in given.keys() - graph.get_params().keys():
        use = "classes" if problem.is_numeric else "--method compact"
        flag = {"monotonic_cst": "monotonic", "class_weight": "balanced"}.get(name, name.replace("_", "-"))
        raise ValueError(f"--{flag} is for {use}.")
    return graph.set_params(random_state=options.seed, n_jobs=options.jobs, **given)


def _ordered(features: pd.DataFrame, name: str, levels: list[str]) -> pd.Categorical:
    if name not in features:
        raise ValueError(f"--order names {name!r}, which is not a column that the model may read.")
    cells = features[name].astype(object).map(as_text, na_action="ignore")
    if unlisted := sorted(set(cells.dropna()) - set(levels)):
        raise ValueError(f"--order must list every category of {name!r}, and lacks {unlisted[0]!r}.")
    return pd.Categorical(cells, levels, ordered=True)


def _read(options: Namespace) -> Problem:
    if options.example:
        example = getattr(datasets, f"load_{options.example}")(as_frame=True)
        table = example.data.assign(**{"class": pd.Categorical(example.target_names[example.target])})
    else:
        table = read_table(options.file, **reading_options(options))
    problem = make_problem(
        table, options.target, [*(options.require or ()), *(options.exclude or ())], options.task
    )
    for name, levels in options.order or ():
        problem.features[name] = _ordered(problem.features, name, levels)
    tell(*problem.describe())
    return problem
