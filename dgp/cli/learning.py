"""`dgp fit` and `dgp evaluate`."""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn import datasets

from dgp.cli.arguments import reading_options
from dgp.cli.labelled import labelled_rows
from dgp.cli.output import deliver, results, tell
from dgp.data.columns import Column, as_text, infer_column
from dgp.data.files import Problem, make_problem, read_table
from dgp.data.files.names import name_matcher
from dgp.data.files.problem import target_name
from dgp.data.identifiers import REPEATED_ID
from dgp.data.reading import readings_of
from dgp.estimators.classifiers import CompactGraphClassifier, DecisionGraphClassifier
from dgp.estimators.regressor import CompactGraphRegressor
from dgp.estimators.validating import TooFewRows, validate
from dgp.evolution.cluster import on_cluster
from dgp.evolution.settings import require_number, require_whole


class _Budget:
    """Shares a command's time limit among its fits."""

    def __init__(self, options: Namespace) -> None:
        require_number(0, float("inf"), time_limit=options.time_limit or 0)
        self.end = None if options.time_limit is None else options.started + options.time_limit

    def share(self, n_fits: int) -> float | None:
        return None if self.end is None else max(0.0, self.end - time.monotonic()) / n_fits


def fit(options: Namespace) -> None:
    budget, problem = _Budget(options), _read(options)
    graph, testing = _graph(options, problem), _testing(options, problem)
    with on_cluster(options.scheduler):
        tell("Fitting on all rows; Ctrl-C keeps the best model so far.")
        try:
            graph.set_params(time_limit=budget.share(2))
            graph.fit(problem.features, problem.labels, testing["sample_weight"], groups=testing["groups"])
            graph.set_params(time_limit=budget.share(1))
            found = str(validate(graph, problem.features, problem.labels, quick=True, **testing))
        except TooFewRows as error:
            found = str(error)
        finally:
            if hasattr(graph, "model_"):
                deliver(graph.model_, options)
    print(f"\n{found}")


def evaluate(options: Namespace) -> None:
    require_whole(2, folds=options.folds)
    budget, problem = _Budget(options), _read(options)
    graph, testing = _graph(options, problem), _testing(options, problem)
    with on_cluster(options.scheduler):
        graph.set_params(time_limit=budget.share(1))
        found = validate(graph, problem.features, problem.labels, folds=options.folds, **testing)
    with results(options) as out:
        print(found, file=out)


def _testing(options: Namespace, problem: Problem) -> dict[str, Any]:
    """The keywords for `validate`, checked before any fit."""

    def cells(name: str | None) -> pd.Series | None:
        return (
            None if name is None else (problem.features if name in problem.features else problem.unused)[name]
        )

    ids = [name for name, reason in problem.left_out.items() if reason == REPEATED_ID]
    group = options.group or min(ids, key=lambda name: problem.unused[name].nunique(), default=None)
    times, weights = cells(options.time), cells(options.weight)
    if times is not None and times.dtype.kind not in "Mfiu":
        raise ValueError(f"--time needs dates or numbers, but {options.time!r} holds neither.")
    if weights is not None and (weights.dtype.kind not in "fiu" or weights.isna().any()):
        raise ValueError(f"--weight needs a number in every row, but {options.weight!r} has none in some.")
    test = options.test and _test_rows(options, problem)
    return {"groups": cells(group), "time": times, "sample_weight": weights, "test": test}


def _test_rows(options: Namespace, problem: Problem) -> tuple[Any, ...]:
    """The test file's rows, labels and weights, read as the training file was."""
    readings = readings_of(problem.features.attrs, list(problem.features))
    columns = [
        replace(infer_column(name, cells), reading=reading)
        for (name, cells), reading in zip(problem.features.items(), readings, strict=True)
    ]
    columns += [Column(options.weight, "number")] if options.weight else []
    classes = () if problem.is_numeric else tuple(problem.labels.drop_duplicates().tolist())
    frame, labels = labelled_rows(options, options.test, columns, str(problem.labels.name), classes)
    return frame, labels, frame.pop(options.weight) if options.weight else None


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
    return graph.set_params(
        random_state=options.seed, n_jobs=options.jobs, verbose=sys.stderr.isatty(), **given
    )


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
    roles: dict[str, str] = {}
    target = target_name(list(table), options.target)
    for flag, role in (("group", "the groups"), ("weight", "the weights"), ("time", None)):
        if (given := getattr(options, flag)) is not None:
            if (place := name_matcher(list(table))(given)) is None or table.columns[place] == target:
                raise ValueError(f"--{flag} names {given!r}, which is not a column beside the target.")
            setattr(options, flag, table.columns[place])
            roles |= {table.columns[place]: role} if role else {}
    keep = [*(options.require or ()), *(options.exclude or ())]
    problem = make_problem(table, options.target, keep, options.task, roles)
    for name, levels in options.order or ():
        problem.features[name] = _ordered(problem.features, name, levels)
    tell(*problem.describe())
    return problem
