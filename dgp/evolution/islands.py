"""Several populations, evolved through joblib on processes or a cluster, with or without migration."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
from deap import tools
from joblib import Parallel, delayed

from dgp.evolution.cluster import Parcel, Shared, sent_once
from dgp.evolution.individual import best_places
from dgp.evolution.logbook import Scribe
from dgp.evolution.run import Run, Steps
from dgp.evolution.toolbox import Toolbox
from dgp.evolution.workers import OutOfTime
from dgp.kernels.rng import generator

_MIGRANT_SHARE = 0.02


def advance_islands(
    toolbox: Toolbox,
    runs: list[Run],
    until: int,
    scribe: Scribe,
    start: Callable[[Toolbox], Sequence[Any]],
    migrate_every: int | None,
    is_watched: bool,
) -> Steps:
    """Evolve `runs` up to generation `until`, replacing them and yielding each time that all are back.

    They come back to migrate, now and then to be saved and shown, and after each generation if watched.
    """
    seeds = generator(toolbox.stream).integers(2**63, size=len(runs)).tolist()
    stride = migrate_every or -(-toolbox.generations // 10)
    with (
        sent_once(Parcel((toolbox, scribe, start), share_arrays=True)) as shared,
        Parallel(toolbox.workers.n_jobs, batch_size=1, mmap_mode="c") as parallel,
    ):
        while (number := runs[0].number) < until:
            toolbox.workers.check_time()
            stop = number + 1 if is_watched else min(until, (max(number, 0) // stride + 1) * stride)
            leaving = [_without_history(run) for run in runs]
            if migrate_every and number > 0 and number % migrate_every == 0:
                _migrate(leaving)
            deadline = time.time() + toolbox.workers.deadline - time.monotonic()  # machines share this clock
            parcels = (Parcel(run, share_arrays=False) for run in leaving)
            tasks = [
                delayed(_stretch)(shared, *task, stop, deadline) for task in zip(parcels, seeds, strict=True)
            ]
            back = [done.unpack() for done in parallel(tasks)]
            for old, new in zip(runs, back, strict=True):
                new.entries[:0] = old.entries[:-1]
            runs[:] = back
            if any(run.number < stop for run in runs):
                raise OutOfTime
            yield


def _without_history(run: Run) -> Run:
    light = copy(run)
    light.entries = run.entries[-1:]
    return light


def _stretch(shared: Shared, run_parcel: Parcel, seed: int, until: int, deadline: float) -> Parcel:
    """One island's generations between two migrations. It changes no argument, so it can be run again."""
    (toolbox, scribe, start), run = shared.thing.unpack(), run_parcel.unpack()
    toolbox.workers.n_jobs, toolbox.workers.deadline = 1, time.monotonic() + deadline - time.time()
    toolbox.stream[0] = seed
    with suppress(OutOfTime):
        for _ in run.advance(toolbox, until, scribe, start):
            pass
    return Parcel(run, share_arrays=False)


def _migrate(runs: Sequence[Run]) -> None:
    """Copies of each island's best take the places of the next island's worst."""
    lasts = [run.last for run in runs if run.last is not None]
    populations = [list(last.population) for last in lasts]
    count = max(1, round(_MIGRANT_SHARE * len(populations[0])))
    # `migRing` searches by comparing genes, so it is shown only the individuals concerned.
    places = [
        np.roll(best_places(last.population, len(last.population)), count)[: 2 * count] for last in lasts
    ]
    ends = [
        [population[place] for place in where] for population, where in zip(populations, places, strict=True)
    ]
    tools.migRing(ends, count, tools.selBest, tools.selWorst)
    for run, last, population, where, individuals in zip(runs, lasts, populations, places, ends, strict=True):
        for place, individual in zip(where, individuals, strict=True):
            population[place] = individual
        run.last = last._replace(population=population)
