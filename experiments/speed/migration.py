"""What a migration costs, on local processes and on a Dask cluster."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec

import pandas as pd
from sklearn.datasets import load_breast_cancer

import dgp
from dgp.evolution.cluster import on_cluster
from dgp.evolution.logbook import Scribe
from dgp.evolution.run import Run
from dgp.evolution.toolbox import Toolbox
from experiments.speed.timing import duration, in_turns
from experiments.tables import markdown


@contextmanager
def _loopback_cluster() -> Iterator[str]:
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


def migration(quick: bool, scheduler: str | None) -> list[str]:
    generations = 4 if quick else 40
    toolbox = dgp.make_toolbox(*load_breast_cancer(return_X_y=True), random_state=0, n_jobs=2)

    def costs() -> dict[str, str]:
        found = {}
        for islands in (2, 8):
            runs = [
                partial(dgp.evolve, toolbox, generations, islands=islands, migrate_every=n)
                for n in (1, generations)
            ]
            always, never = in_turns(*runs, rounds=2)
            found[f"{islands} islands"] = duration((always - never) / (generations - 1))
        return found

    rows = {"local processes": costs()}
    if scheduler or find_spec("distributed"):
        with nullcontext(scheduler) if scheduler else _loopback_cluster() as address, on_cluster(address):
            rows["Dask"] = costs()
    run = Run()
    list(run.advance(toolbox, 1, Scribe(), Toolbox.first_generation))
    size = len(pickle.dumps(run)) / 1e6
    return [
        "## One migration, on two workers",
        markdown(pd.DataFrame(rows).T),
        f"An island travels as {size:.2f} MB each way.",
    ]
