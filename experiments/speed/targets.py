"""dgp against its baselines, each as a ratio of times taken within this run."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import dgp
from experiments import peers
from experiments.datasets import Dataset, paper_sets
from experiments.made_up import clusters, many_classes, table_of_size
from experiments.speed import plain
from experiments.speed.timing import duration, in_turns, run_python, seconds, seconds_and_bytes
from experiments.tables import markdown

Row = tuple[str, str, str, str]  # what, ours, the baseline, the ratio


def _faster(what: str, ours: float, theirs: float) -> Row:
    return what, duration(ours), duration(theirs), f"{theirs / ours:,.1f}x faster"


def _slower(what: str, ours: float, theirs: float) -> Row:
    return what, duration(ours), duration(theirs), f"{ours / theirs:.2f}x the time"


def _per_offspring(dataset: Dataset, generations: int, *settings: dict[str, Any]) -> list[float]:
    make = partial(dgp.DecisionGraphClassifier, generations=generations, random_state=0)
    fits = [partial(make(**own).fit, *dataset) for own in settings]
    return [taken / 503 / (generations + 1) for taken in in_turns(*fits, rounds=2)]


def _plain_ways(dataset: Dataset, generations: int) -> tuple[float, float]:
    """The time for each graph of a plain numba loop, and of a generation in plain Python and DEAP."""
    toolbox = dgp.make_toolbox(*dataset, random_state=0)
    graphs = dgp.evolve(toolbox, generations // 2).population
    answers, labels = plain.training_rows(toolbox)
    calls = [(*plain.arguments(graph), answers, labels, labels.max() + 1, 10) for graph in graphs[::5]]
    (loop,) = in_turns(lambda: [plain.compiled_accuracy(*call) for call in calls])
    python = seconds(partial(plain.plain_deap_generation, graphs[::10], answers, labels))
    return loop / len(calls), python / len(graphs[::10])


def _published(name: str, dataset: Dataset, generations: int) -> Iterator[Row]:
    one, two, sei = _per_offspring(dataset, generations, {}, {"n_jobs": 2}, {"fitness": "sei"})
    loop, python = _plain_ways(dataset, generations)
    yield _faster(f"{name}: whole fit per offspring / plain numba loop per graph", one, loop)
    yield _faster(f"{name}: the same / plain Python and DEAP", one, python)
    if find_spec("fracnetics"):
        yield _faster(f"{name}: the same / Fracnetics", one, _fracnetics_generation(*dataset) / 503)
    yield _faster(f"{name}: two threads / one", two, one)
    yield _slower(f"{name}: SEI / accuracy as fitness", sei, one)


def _own_fitness(frame: pd.DataFrame, labels: pd.Series, generations: int) -> Iterator[Row]:
    is_member = (frame.iloc[:, 1] > frame.iloc[:, 1].median()).to_numpy()

    def fair(votes: np.ndarray, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        chosen, group = votes[..., 1] > votes[..., 0], is_member[rows]
        gap = chosen[:, group].mean(axis=1) - chosen[:, ~group].mean(axis=1)
        return (chosen == truth).mean(axis=1) - abs(gap)

    choices = {"AUC": "auc", "Gini's index": "gini", "fairness in numpy": dgp.batch_fitness(fair)}
    settings = ({"fitness": fitness} for fitness in choices.values())
    stock, *others = _per_offspring((frame, labels), generations, {}, *settings)
    for name, taken in zip(choices, others, strict=True):
        yield _slower(f"breast cancer: {name} / accuracy as fitness", taken, stock)


def _small_sets() -> Iterator[Row]:
    for name, dataset in paper_sets().items():
        if name != "breast_cancer":
            what = f"{name}, {len(dataset[1])} rows: whole fit per offspring / plain numba loop"
            yield _faster(what, _per_offspring(dataset, 400, {})[0], _plain_ways(dataset, 400)[0])


def _many_classes() -> Iterator[Row]:
    fit = dgp.CompactGraphClassifier(random_state=0).fit
    (few, _), (many, peak) = (
        seconds_and_bytes(partial(fit, *many_classes(4000, n, seed=0))) for n in (20, 200)
    )
    yield _slower(f"compact fit, 4,000 rows: 200 classes, in {peak / 1e6:.0f} MB / 20 classes", many, few)


def _reading() -> Iterator[Row]:
    frame, labels = table_of_size(1_000_000, 10, 2, n_categories=100)
    with tempfile.TemporaryDirectory() as folder:
        paths = {n_rows: Path(folder, f"{n_rows}.csv") for n_rows in (1_000_000, 100_000)}
        for n_rows, path in paths.items():
            frame.join(labels)[:n_rows].to_csv(path, index=False)
        times = in_turns(*(partial(dgp.read_table, path) for path in paths.values()))
    yield _slower("read_table, 1,000,000 rows / 100,000", *times)


def _fracnetics_generation(frame: pd.DataFrame, labels: pd.Series) -> float:
    """503 networks of 100 judgment and 100 processing nodes, which make one decision a row."""
    import fracnetics

    rows, truth = np.ascontiguousarray(frame, np.float32), labels.to_numpy(np.int32)
    population = fracnetics.Population(
        0, 503, 100, rows.shape[1], 100, truth.max() + 1, False, False, [2] * rows.shape[1]
    )
    population.setAllNodeBoundaries(rows.min(axis=0).tolist(), rows.max(axis=0).tolist())

    def generation() -> None:
        population.accuracy(rows, truth, 10, 2)
        population.tournamentSelection(7, 3)
        population.crossover(0.1, "uniform")
        population.callEdgeMutation(0.02, 0.02)

    return seconds(generation, patience=2)


def _memory_over_generations(dataset: Dataset) -> Iterator[Row]:
    short, long = (
        seconds_and_bytes(partial(dgp.DecisionGraphClassifier(generations=n).fit, *dataset))[1]
        for n in (100, 1000)
    )
    yield (
        "memory of 1,000 generations / of 100",
        f"{long / 1e6:.1f} MB",
        f"{short / 1e6:.1f} MB",
        f"{long / short:.2f}x",
    )


def _large_table(n_rows: int) -> Iterator[Row]:
    (frame, labels), test = table_of_size(n_rows, 10, 2), table_of_size(100_000, 10, 2, seed=1)
    graph = dgp.CompactGraphClassifier(random_state=0)
    tree = DecisionTreeClassifier(max_leaf_nodes=17).fit(frame, labels)
    graph.fit(frame, labels)
    peak = seconds_and_bytes(partial(graph.fit, frame, labels))[1]
    size = frame.memory_usage().sum()
    if find_spec("lightgbm"):
        yield _faster(
            f"compact fit, {n_rows:,} rows / LightGBM",
            *in_turns(*(partial(own.fit, frame, labels) for own in (graph, peers.lightgbm()[-1])), rounds=2),
        )
    yield "its test accuracy / a 16-test CART's", f"{graph.score(*test):.1%}", f"{tree.score(*test):.1%}", ""
    yield "its memory / the table's", f"{peak / 1e6:.0f} MB", f"{size / 1e6:.0f} MB", f"{peak / size:.1f}x"
    for what, rows in ((f"compact predict, {n_rows:,} rows", frame), ("one row of a DataFrame", frame[:1])):
        yield _faster(
            f"{what} / scikit-learn's tree",
            *in_turns(partial(graph.predict, rows), partial(tree.predict, rows)),
        )
    array = frame[:5000].to_numpy()
    fitted = [model.fit(array, labels[:5000]) for model in (graph, tree)]
    yield _faster(
        "one row of an array / scikit-learn's tree",
        *in_turns(*(partial(model.predict, array[:1]) for model in fitted)),
    )


def _catching_up(name: str, dataset: Dataset) -> Iterator[Row]:
    """The time of the shortest search that is as accurate as the peer on the same test rows."""
    frame, unseen, labels, truth = train_test_split(
        *dataset, test_size=0.3, stratify=dataset[1], random_state=0
    )
    if not find_spec("pystreed"):
        return
    started, model = time.perf_counter(), peers.streed()
    model.fit(frame.reset_index(drop=True), labels.reset_index(drop=True))
    theirs, wanted = time.perf_counter() - started, np.mean(model.predict(unseen) == truth)
    for generations in (0, 3, 10, 30, 100):
        graph = dgp.CompactGraphClassifier(generations=generations, random_state=0)
        ours, reached = seconds(partial(graph.fit, frame, labels)), graph.score(unseen, truth)
        if reached >= wanted:
            break
    yield _faster(f"{name}: compact fit to {reached:.1%} / STreeD to {wanted:.1%}", ours, theirs)


def _first_fits() -> Iterator[Row]:
    for method in ("compact", "paper"):
        with tempfile.TemporaryDirectory() as cache:
            command = ["-m", "dgp", "fit", "--example", "iris", "--generations", "1", "--method", method]
            first, second = (run_python(command, os.environ | {"NUMBA_CACHE_DIR": cache}) for _ in range(2))
        said = f"{first[2].count('compiling')} message, then {second[2].count('compiling')}"
        yield (
            f"first `dgp fit --method {method}` / second",
            duration(first[0]),
            duration(second[0]),
            f"{duration(first[0] - second[0])} compiling; {said}",
        )


def targets(quick: bool) -> list[str]:
    cancer = load_breast_cancer(return_X_y=True, as_frame=True)
    rows = [*_published("breast cancer", cancer, 20 if quick else 400)]
    if not quick:
        five = clusters(5000, [0.2] * 5, seed=0)
        rows += [
            *_published("5,000 rows", five, 60),
            *_own_fitness(cancer[0], cancer[1], 100),
            *_small_sets(),
            *_memory_over_generations(cancer),
            *_large_table(1_000_000),
            *_many_classes(),
            *_reading(),
        ]
        rows += [*_catching_up("breast cancer", cancer), *_catching_up("5,000 rows", five), *_first_fits()]
    table = pd.DataFrame(rows, columns=["what", "dgp", "baseline", "ratio"]).set_index("what")
    absent = [module for module in ("fracnetics", "lightgbm", "pystreed") if not find_spec(module)]
    return [
        "## Ratios",
        markdown(table),
        *[f"Not installed, so left out: {', '.join(absent)}."] * bool(absent),
    ]
