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
from dgp.data.identifiers import REPEATED_ID, most_alike
from dgp.data.reading import readings_of
from dgp.data.settings import require_number, require_whole
from dgp.estimators.classifiers import CompactGraphClassifier, DecisionGraphClassifier
from dgp.estimators.ordering import are_grades
from dgp.estimators.regressor import CompactGraphRegressor
from dgp.estimators.validating import TooFewRows, validate
from dgp.evolution.cluster import on_cluster

# Flags that name a column, and why that is then left out.
_ROLES = {"group": "the groups", "weight": "the weights", "exposure": "the exposure", "time": None}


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
            given = {name: testing[name] for name in testing.keys() - {"time", "test"}}
            graph.fit(problem.features, problem.labels.set_axis(problem.rows), **given)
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
        table = problem.features if name in problem.features else problem.unused
        return None if name is None else table[name]

    ids = [problem.unused[name] for name, reason in problem.left_out.items() if reason == REPEATED_ID]
    groups = cells(options.group) if options.group else most_alike(ids, problem.features, problem.labels)
    times, weights = cells(options.time), cells(options.weight)
    if times is not None and times.dtype.kind not in "Mfiu":
        raise ValueError(f"--time needs dates or numbers, but {options.time!r} holds neither.")
    for flag in ("weight", "exposure"):
        given = cells(getattr(options, flag))
        if given is not None and (given.dtype.kind not in "fiu" or given.isna().any()):
            raise ValueError(f"--{flag} needs a number in every row, but {given.name!r} has none in some.")
    exposure = {"exposure": cells(options.exposure)} if options.exposure else {}
    test = options.test and _test_rows(options, problem)
    return {"groups": groups, "time": times, "sample_weight": weights, "test": test} | exposure


def _test_rows(options: Namespace, problem: Problem) -> tuple[Any, ...]:
    """The test file's rows, labels, weights and exposure, read as the training file was."""
    readings = readings_of(problem.features.attrs, list(problem.features))
    columns = [
        replace(infer_column(name, cells), reading=reading)
        for (name, cells), reading in zip(problem.features.items(), readings, strict=True)
    ]
    columns += [Column(name, "number") for name in (options.weight, options.exposure) if name]
    classes = () if problem.is_numeric else tuple(problem.labels.drop_duplicates().tolist())
    frame, labels = labelled_rows(options, options.test, columns, str(problem.labels.name), classes)
    return frame, labels, *(name and frame.pop(name) for name in (options.weight, options.exposure))


def _graph(options: Namespace, problem: Problem) -> Any:
    require_whole(0, seed=options.seed)
    require_whole(1, max_tests=1 if options.max_tests is None else options.max_tests, jobs=abs(options.jobs))
    if problem.is_numeric and options.method == "paper":
        raise ValueError("The target is continuous, and --method paper is for classes; see --task.")
    makers = {"compact": CompactGraphRegressor if problem.is_numeric else CompactGraphClassifier}
    graph = makers.get(options.method, DecisionGraphClassifier)()
    names = ("max_tests", "max_depth", "generations", "checkpoint", "islands", "migrate_every")
    given = {name: getattr(options, name) for name in (*names, "require", "exclude", "scaling", "loss")}
    for name in ("monotonic_cst", "cuts", "costs", "recall"):
        given[name] = getattr(options, name) and dict(getattr(options, name))
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"class_weight": "balanced"} if options.balanced else {}
    for name in given.keys() - graph.get_params().keys():
        use = "a numeric target" if name == "loss" else "--method compact"
        flag = {"monotonic_cst": "monotonic", "class_weight": "balanced"}.get(name, name.replace("_", "-"))
        raise ValueError(f"--{flag} is for {'classes' if problem.is_numeric else use}.")
    given |= {"random_state": options.seed, "n_jobs": options.jobs, "verbose": sys.stderr.isatty()}
    return graph.set_params(**given)


def _ordered(cells: pd.Series, levels: list[str]) -> pd.Series:
    texts = cells.astype(object).map(as_text, na_action="ignore")
    if unlisted := sorted(set(texts.dropna()) - set(levels)):
        raise ValueError(f"--order must list every category of {cells.name!r}, and lacks {unlisted[0]!r}.")
    return texts.astype(pd.CategoricalDtype(levels, ordered=True))


def _with_grades(problem: Problem, options: Namespace) -> Problem:
    labels, notes = problem.labels, [note for note in problem.notes if "taken as classes" not in note]
    taken_as = "codes: an order fits them badly"
    if are_grades(problem.features, labels, problem.unused.get(options.group)):
        taken_as = "ordered grades; see --task"
        labels = labels.astype(pd.CategoricalDtype(sorted(labels.unique()), ordered=True))
    notes.append(f"The values of {labels.name!r} are taken as {taken_as}.")
    return replace(problem, labels=labels, notes=tuple(notes))


def _read(options: Namespace) -> Problem:
    if options.example:
        example = getattr(datasets, f"load_{options.example}")(as_frame=True)
        table = example.data.assign(**{"class": pd.Categorical(example.target_names[example.target])})
    else:
        reading = reading_options(options)
        unread = set(options.exclude or ()) - {options.time, options.weight, options.exposure}
        reading["types"] = dict.fromkeys(unread, "text") | reading["types"]
        table = read_table(options.file, **reading)
    roles: dict[str, str] = {}
    target = target_name(list(table), options.target)
    for flag, role in _ROLES.items():
        if (given := getattr(options, flag)) is not None:
            if (place := name_matcher(list(table))(given)) is None or table.columns[place] == target:
                raise ValueError(f"--{flag} names {given!r}, which is not a column beside the target.")
            setattr(options, flag, table.columns[place])
            roles |= {table.columns[place]: role} if role else {}
    keep = [*(options.require or ()), *(options.exclude or ())]
    is_target = name_matcher([target])
    orders = {target if is_target(name) == 0 else name: levels for name, levels in options.order or ()}
    if (options.exposure or options.loss) and (options.task == "classes" or target in orders):
        raise ValueError("--exposure and --loss are for a numeric target.")
    implied = "number" if options.exposure or options.loss else "classes" if target in orders else None
    task = options.task or implied
    problem = make_problem(table, options.target, keep, task, roles)
    for name in orders.keys() - {target}:
        if name not in problem.features:
            raise ValueError(f"--order names {name!r}, which is not a column that the model may read.")
        problem.features[name] = _ordered(problem.features[name], orders[name])
    if target in orders:
        problem = replace(problem, labels=_ordered(problem.labels, orders[target]))
    elif task is None and options.method == "compact" and problem.may_be_grades:
        problem = _with_grades(problem, options)
    tell(*problem.describe())
    return problem
