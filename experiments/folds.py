"""Cross-validating many models on many tables: in parallel, and keeping each finished fold."""

import argparse
import inspect
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import dgp
from dgp.data.atomic import write_atomically
from dgp.evolution.cluster import Shared, on_cluster, sent_once
from experiments.datasets import Dataset

Describe = Callable[[Any, "Job"], dict[str, Any]]


class Job(NamedTuple):
    """One model on one fold."""

    names: dict[str, Any]  # the first columns of its row in results.csv
    estimator: Any
    dataset: Any  # a Dataset, or on its way to a cluster the key of one
    train: Any
    test: Any
    is_watched: bool = False  # whether a graph's logbook follows the test rows, on which nothing is chosen

    @property
    def training(self) -> Dataset:
        return self.dataset[0].iloc[self.train], self.dataset[1].iloc[self.train]


def make_parser(description: str | None, out: str) -> argparse.ArgumentParser:
    """The options that the cross-validated benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data-dir", type=Path, help="a folder of CSV files, each with its class last")
    parser.add_argument("--out", type=Path, default=Path("results", out), help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="a shorter run, whose figures are rougher")
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the models")
    parser.add_argument("--jobs", type=int, default=-1, help="folds at a time; default: one a core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the folds on this Dask cluster")
    return parser


def make_jobs(
    name: str, dataset: Dataset, models: Mapping[str, Any], folds: Any, seed: int, **more: Any
) -> Iterator[Job]:
    """A job for each model on each of so many stratified folds, or of a splitter's. Each has its own seed."""
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed) if isinstance(folds, int) else folds
    for fold, rows in enumerate(splitter.split(*dataset)):
        for model, estimator in models.items():
            own_seed = seed * splitter.get_n_splits() + fold
            seeds = {key: own_seed for key in estimator.get_params() if key.endswith("random_state")}
            names = {"dataset": name, "model": model, "seed": seed, "fold": fold, **more}
            yield Job(names, clone(estimator).set_params(**seeds), dataset, *rows)


def run_jobs(jobs: list[Job], describe: Describe, options: argparse.Namespace) -> pd.DataFrame:
    """Run the jobs that no earlier run of this very code has finished, and keep results.csv up to date.

    `describe` gives further columns. Under "files" it may give contents by path, where {} is the run's name.
    """
    options.out.mkdir(parents=True, exist_ok=True)
    journal = options.out / "folds.jsonl"
    sources = sorted(
        path for package in (dgp.__file__, __file__) for path in Path(package).parent.rglob("*.py")
    )
    code = joblib.hash([path.read_bytes() for path in sources])
    tables = {id(job.dataset): job.dataset for job in jobs}
    contents = {key: joblib.hash([part.to_csv() for part in dataset]) for key, dataset in tables.items()}
    keys = [
        joblib.hash((code, job.names, _identity(job.estimator), contents[id(job.dataset)], job.test))
        for job in jobs
    ]
    lines = journal.read_text("utf-8").splitlines(keepends=True) if journal.exists() else []
    kept = dict(
        json.loads(line) for line in lines if line.endswith("}]\n")
    )  # a stopped run may have cut one off
    rows = {number: kept[key] for number, key in enumerate(keys) if key in kept}

    def save_table() -> pd.DataFrame:
        table = pd.DataFrame([rows[number] for number in sorted(rows)])
        write_atomically(
            options.out / "results.csv",
            table.drop(columns=["curves", "is_first_seed"], errors="ignore").to_csv(index=False).encode(),
        )
        return table

    done = set(rows)
    try:
        with on_cluster(options.scheduler), sent_once(tables) as shared:
            # A cluster gets all tables ahead, and a local process only the one that it needs.
            calls = (
                joblib.delayed(_run_job)(
                    number,
                    job._replace(dataset=id(job.dataset) if options.scheduler else job.dataset),
                    shared if options.scheduler else None,
                    describe,
                )
                for number, job in enumerate(jobs)
                if number not in done
            )
            finished = joblib.Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(calls)
            for number, row in tqdm(finished, "folds", len(jobs), initial=len(rows), unit="fit"):
                for name, content in row.pop("files", {}).items():
                    (path := options.out / name.format(run_name(row))).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    write_atomically(path, content)
                rows[number] = row
                with journal.open("a", encoding="utf-8") as file:
                    file.write(f"\n{json.dumps([keys[number], row])}\n")
                save_table()
    except KeyboardInterrupt:
        raise SystemExit(
            f"Stopped. {len(rows)} finished fits are kept; the same command carries on."
        ) from None
    return save_table()


def _identity(estimator: Any) -> Any:
    """With the source of a researcher's own function, so that a change to it runs its folds again."""
    function = getattr(estimator, "customize", None)
    return estimator, function and Path(inspect.getfile(function)).read_bytes()


def run_name(row: Mapping[str, Any]) -> str:
    """A file name for one set and method."""
    parts = [row["dataset"], row.get("protocol", ""), row["model"]]
    return re.sub(r"[^\w=.+-]+", "_", " ".join(parts))


def _run_job(number: int, job: Job, tables: Shared | None, describe: Describe) -> tuple[int, dict[str, Any]]:
    names, estimator, dataset, train, test, is_watched = job
    (frame, labels), estimator = dataset if tables is None else tables.thing[dataset], clone(estimator)
    job, is_graph = job._replace(dataset=(frame, labels)), hasattr(estimator, "generations")
    watched = {"validation": (frame.iloc[test], labels.iloc[test])} if is_watched and is_graph else {}
    with threadpool_limits(1):
        started = time.thread_time()
        estimator.fit(frame.iloc[train], labels.iloc[train], **watched)
        seconds = time.thread_time() - started
    truth, predicted = labels.iloc[test], estimator.predict(frame.iloc[test])
    if is_regressor(estimator):
        row = names | {"r2": r2_score(truth, predicted), "seconds": seconds}
        if hasattr(estimator, "model_"):
            low, high = estimator.model_.predict_interval(frame.iloc[test]).T
            row["coverage"] = truth.between(low, high).mean()
        return number, row | describe(estimator, job)
    recalls = (truth == predicted).groupby(truth.to_numpy()).mean()
    row = names | {
        "accuracy": (truth == predicted).mean(),
        "balanced_accuracy": recalls.mean(),
        "rarest_recall": recalls.get(labels.value_counts().idxmin()),
        "seconds": seconds,
    }
    if hasattr(estimator, "predict_proba"):
        shares = estimator.predict_proba(frame.iloc[test])
        is_true = truth.to_numpy()[:, None] == estimator.classes_
        if shares.shape[1] == 2 and truth.nunique() == 2:
            row["auc"] = float(roc_auc_score(is_true[:, 1], shares[:, 1]))
        # A tree's zero probability would otherwise decide its whole mean.
        row["log_loss"] = float(-np.log((shares * is_true).sum(axis=1).clip(1e-3)).mean())
    return number, row | describe(estimator, job)
