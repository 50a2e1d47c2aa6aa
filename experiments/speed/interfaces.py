"""Time and peak memory of every way into dgp, on tables of many shapes."""

import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from deap import algorithms
from tqdm import tqdm

import dgp
from dgp.estimators.baselines import OneHot
from experiments.made_up import table_of_size
from experiments.speed.timing import duration, run_python, seconds_and_bytes
from experiments.tables import markdown

SHAPES = {  # rows, columns, classes, categories
    "150": (150, 10, 2, 0),
    "5,000": (5000, 10, 2, 0),
    "100,000": (100_000, 10, 2, 0),
    "1,000,000": (1_000_000, 10, 2, 0),
    "5,000 x 1,000 columns": (5000, 1000, 2, 0),
    "100,000, 26 classes": (100_000, 10, 26, 0),
    "100,000, 10,000 categories": (100_000, 10, 2, 10_000),
}
GENERATIONS = 5  # of the published method, whose cost is the same in each


def _redraw_one_link(graph: Any) -> tuple[Any]:
    graph.connections[random.randrange(100), random.randrange(2)] = random.randrange(200)
    return (graph,)


def _calls(frame: pd.DataFrame, labels: pd.Series, folder: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    published = partial(dgp.DecisionGraphClassifier, generations=GENERATIONS, random_state=0)
    compact = partial(dgp.CompactGraphClassifier, random_state=0)
    own_operator = published(customize=lambda toolbox: toolbox.register("mutate", _redraw_one_link))
    toolbox, row = dgp.make_toolbox(frame, labels, random_state=0), frame.iloc[:1]
    for name, make in (("published", published), ("compact", compact)):
        fitted = make().fit(frame, labels)
        yield f"{name}: fit", partial(make().fit, frame, labels)
        yield f"{name}: predict", partial(fitted.predict, frame)
        yield f"{name}: predict_proba", partial(fitted.predict_proba, frame)
        yield f"{name}: one row", partial(fitted.predict, row)
    yield "fit with SEI", partial(published(fitness="sei").fit, frame, labels)
    yield "fit with lexicase", partial(published(selection="lexicase").fit, frame, labels)
    yield (
        "fit with NSGA-II",
        partial(published(fitness=("accuracy", "size"), selection="nsga2").fit, frame, labels),
    )
    yield "fit with validation rows", partial(published().fit, frame, labels, validation=(frame, labels))
    yield "fit with own mutation", partial(own_operator.fit, frame, labels)
    yield (
        "eaSimple",
        lambda: algorithms.eaSimple(toolbox.population(), toolbox, 0.4, 0.6, GENERATIONS, verbose=False),
    )
    yield "mdl_cuts", partial(dgp.mdl_cuts, frame.iloc[:, 0], labels)
    yield (
        "HSOM tree: fit",
        partial(dgp.HSOMTreeClassifier(random_state=0).fit, OneHot().fit_transform(frame), labels),
    )
    steered = compact(require=["column 5"], cuts={"column 4": [0, 0.5]}, costs={0: 3})
    yield "compact: steered fit", partial(steered.fit, frame, labels)
    yield (
        "numeric target: fit",
        partial(dgp.CompactGraphRegressor(random_state=0).fit, frame, labels + frame.iloc[:, 1]),
    )
    model = fitted.model_
    yield "reasons", partial(model.reasons, frame)
    yield "refit", partial(model.refit, frame, labels, drop=[model.n_tests])
    yield "edit", partial(model.edit, model.to_frame(), frame, labels)
    yield "evaluate", partial(model.evaluate, frame, labels)
    if not any(column.categories for column in model.columns):  # thousands would not fit in a cell
        yield "to_excel", partial(model.to_excel, folder / "card.xlsx")
    yield "decide by recall", partial(model.decide, frame, labels, recall={1: 0.9})
    yield "drift", partial(model.drift, frame)
    yield "report", partial(model.report, None, frame, labels)
    model.save(folder / "model.json")
    yield "sei", partial(dgp.sei, model, frame, labels)
    yield "explain", lambda: str(model.explain(row))
    yield "plot", partial(model.plot, folder / "graph.svg")
    for language in ("sql", "python", "javascript", "dot"):
        yield f"export {language}", partial(model.export, language)
    yield "load", partial(dgp.load, folder / "model.json")
    yield "read_table", partial(dgp.read_table, folder / "data.csv")
    yield "(pandas.read_csv)", partial(pd.read_csv, folder / "data.csv")


def _commands(folder: Path, with_evaluate: bool) -> Iterator[list[str]]:
    data, model = str(folder / "data.csv"), str(folder / "model.json")
    yield from (
        ["--help"],
        ["fit", data, "--task", "classes"],
        ["predict", model, data],
        ["refit", model, data],
        ["check", model, data],
        ["show", model],
        ["explain", model, data],
    )
    yield from (["export", model, "--to", "sql"], ["report", model])
    if with_evaluate:
        yield ["evaluate", data]


def interfaces(quick: bool) -> list[str]:
    times: dict[str, dict[str, str]] = {}
    peaks: dict[str, dict[str, str]] = {}
    for shape, size in tqdm(list(SHAPES.items())[: 1 if quick else None], "tables"):
        frame, labels = table_of_size(*size)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            frame.join(labels).to_csv(folder / "data.csv", index=False)
            found = {}
            for interface, call in _calls(frame, labels, folder):
                if size[0] == 150:  # the first table loads each kernel and library, for all later forks
                    call()
                found[interface] = seconds_and_bytes(call)
            # On larger tables, `evaluate` times little but scikit-learn's forest.
            for command in _commands(folder, with_evaluate=frame.size <= 50_000):
                found[f"`dgp {command[0]}`"] = run_python(["-m", "dgp", *command])[:2]
        times[shape] = {interface: duration(taken) for interface, (taken, _) in found.items()}
        peaks[shape] = {interface: f"{peak / 1e6:,.0f}" for interface, (_, peak) in found.items()}
    return [
        f"## Time, by rows (10 columns and 2 classes unless stated; "
        f"published fits are of {GENERATIONS} generations)",
        markdown(pd.DataFrame(times).fillna("")),
        "## Peak memory in MB: what a call adds, and all that a command takes",
        markdown(pd.DataFrame(peaks).fillna("")),
    ]
