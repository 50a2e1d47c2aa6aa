"""Cross-validating many models on many tables: in parallel, and keeping each finished fold."""

import argparse
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import dgp
from dgp.evolution.cluster import on_cluster, sent_once
from dgp.graph.atomic import write_atomically
from experiments.datasets import Dataset

Describe = Callable[[Any, pd.DataFrame, pd.Series], dict[str, Any]]


class Job(NamedTuple):
    """One model on one fold."""

    names: dict[str, Any]  # the first columns of its row in results.csv
    estimator: Any
    dataset: Dataset
    train: Any
    test: Any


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
    name: str, dataset: Dataset, models: Mapping[str, Any], n_folds: int, seed: int, **more: Any
) -> Iterator[Job]:
    """A job for each model on each stratified fold. Each fold's models get a seed of their own."""
    for fold, rows in enumerate(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(*dataset)):
        for model, estimator in models.items():
            seeds = {
                key: seed * n_folds + fold for key in estimator.get_params() if key.endswith("random_state")
            }
            names = {"dataset": name, "model": model, "fold": fold, **more}
            yield Job(names, clone(estimator).set_params(**seeds), dataset, *rows)


def run_jobs(jobs: list[Job], describe: Describe, options: argparse.Namespace) -> pd.DataFrame:
    """Run the jobs that no earlier run of this very code has finished, and keep results.csv up to date."""
    folder = options.out / "folds"
    folder.mkdir(parents=True, exist_ok=True)
    sources = sorted(
        path for package in (dgp.__file__, __file__) for path in Path(package).parent.rglob("*.py")
    )
    code = joblib.hash([path.read_bytes() for path in sources])
    tables = {id(job.dataset): job.dataset for job in jobs}
    contents = {key: joblib.hash([part.to_csv() for part in dataset]) for key, dataset in tables.items()}
    paths = [
        folder / f"{joblib.hash((code, job.names, job.estimator, contents[id(job.dataset)], job.test))}.json"
        for job in jobs
    ]
    rows = {number: json.loads(path.read_bytes()) for number, path in enumerate(paths) if path.exists()}

    def save_table() -> pd.DataFrame:
        table = pd.DataFrame([rows[number] for number in sorted(rows)])
        flat = table.drop(columns="logbook", errors="ignore")
        write_atomically(options.out / "results.csv", flat.to_csv(index=False).encode())
        return table

    calls = [
        joblib.delayed(_run_job)(
            number, job.names, job.estimator, *job.dataset, job.train, job.test, describe
        )
        for number, job in enumerate(jobs)
        if number not in rows
    ]
    try:
        with (
            on_cluster(options.scheduler),
            sent_once(*(part for dataset in tables.values() for part in dataset)),
        ):
            finished = joblib.Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(calls)
            for number, row in tqdm(finished, "folds", len(jobs), initial=len(rows), unit="fit"):
                rows[number] = row
                write_atomically(paths[number], json.dumps(row).encode())
                save_table()
    except KeyboardInterrupt:
        raise SystemExit(
            f"Stopped. {len(rows)} finished fits are kept; the same command carries on."
        ) from None
    return save_table()


def _run_job(
    number: int,
    names: dict[str, Any],
    estimator: Any,
    frame: pd.DataFrame,
    labels: pd.Series,
    train: Any,
    test: Any,
    describe: Describe,
) -> tuple[int, dict[str, Any]]:
    with threadpool_limits(1):
        started = time.thread_time()
        estimator.fit(frame.iloc[train], labels.iloc[train])
        seconds = time.thread_time() - started
    truth, predicted = labels.iloc[test], estimator.predict(frame.iloc[test])
    recalls = (truth == predicted).groupby(truth.to_numpy()).mean()
    row = names | {
        "accuracy": (truth == predicted).mean(),
        "balanced_accuracy": recalls.mean(),
        "rarest_recall": recalls.get(labels.value_counts().idxmin()),
        "seconds": seconds,
    }
    if hasattr(estimator, "predict_proba"):
        shares, is_true = (
            estimator.predict_proba(frame.iloc[test]),
            truth.to_numpy()[:, None] == estimator.classes_,
        )
        if shares.shape[1] == 2 and truth.nunique() == 2:
            row["auc"] = float(roc_auc_score(is_true[:, 1], shares[:, 1]))
        # A tree's zero probability would otherwise decide its whole mean.
        row["log_loss"] = float(-np.log((shares * is_true).sum(axis=1).clip(1e-3)).mean())
    return number, row | describe(estimator, frame.iloc[train], labels.iloc[train])
