"""`evolve`: a run from start to model, with progress, a time limit, checkpoints and Ctrl-C."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from deap import tools
from tqdm import tqdm

from dgp.evolution.checkpoint import Checkpoint
from dgp.evolution.individual import Fitness, best_places
from dgp.evolution.islands import advance_islands
from dgp.evolution.operators import score
from dgp.evolution.run import LOGBOOK_FIELDS, Run
from dgp.evolution.settings import require_number, require_whole
from dgp.evolution.toolbox import Toolbox
from dgp.evolution.workers import OutOfTime
from dgp.model import Model

_HISTORY_POINTS = 100


@dataclass(frozen=True)
class Result:
    """What a run leaves: its last population, its logbook, its hall of fame and the last elite's model.

    With islands, these are of the island with the best elite, but the hall of fame is of all, and
    `island_logbooks` has each one's logbook.
    """

    population: list[Any]
    logbook: tools.Logbook
    hall_of_fame: tools.HallOfFame
    model: Model
    island_logbooks: list[tools.Logbook]

    def __repr__(self) -> str:
        return f"<Result of {len(self.logbook) - 1} generations: a model with {self.model.n_tests} tests>"


def evolve(
    toolbox: Toolbox,
    generations: int | None = None,
    *,
    population: Sequence[Any] | None = None,
    islands: int = 1,
    migrate_every: int | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Result:
    """Breed `generations` generations after the first, by the toolbox's operators.

    `population` replaces the random first generation. `islands` populations evolve side by side through
    joblib: as independent restarts, or passing their best round a ring every `migrate_every` generations.

    The search stops early after `time_limit` seconds. `checkpoint` is a folder: a run with the same data,
    settings and operators resumes from it, to exactly the result of an unbroken run. Ctrl-C ends the search
    and is raised as usual; the `KeyboardInterrupt` has a `result` with the best so far.
    """
    if not isinstance(toolbox, Toolbox):
        raise TypeError("evolve needs a toolbox from dgp.make_toolbox or dgp.make_compact_toolbox.")
    if migrate_every is not None and islands == 1:
        raise ValueError("migrate_every needs two islands or more.")
    generations = toolbox.generations if generations is None else generations
    require_whole(0, generations=generations)
    require_whole(1, islands=islands, migrate_every=1 if migrate_every is None else migrate_every)
    require_number(0, math.inf, time_limit=time_limit or 0)
    if population is not None and (islands > 1 or len(population) < 2):
        raise ValueError("population must hold two individuals or more, and islands make their own.")
    start = population and [toolbox.clone(individual) for individual in population]
    for individual in start or ():
        if type(individual.fitness) is Fitness:  # it may come from a run with other objectives
            individual.fitness = Fitness((), toolbox.weights)
    course = (islands, migrate_every, start and toolbox.layout.matrix(start))
    store = None if checkpoint is None else Checkpoint(checkpoint, toolbox, course)
    runs = (store and store.load(generations)) or [Run() for _ in range(islands)]
    if islands == 1:
        steps = runs[0].advance(toolbox, generations, start)
    else:
        steps = advance_islands(toolbox, runs, generations, migrate_every)

    in_step, interruption = list(runs), None  # islands that ran out of time differ in age, and are not saved
    toolbox.workers.deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    try:
        with tqdm(
            total=generations, initial=max(runs[0].number, 0), unit="gen", disable=not verbose, leave=False
        ) as bar:
            for _ in steps:
                in_step, entry = list(runs), runs[0].logbook[-1]
                bar.set_postfix_str(
                    f"training accuracy {entry['accuracy']:.1%}, {entry['size']} tests", False
                )
                bar.update(entry["gen"] - bar.n)
                if store:
                    store.save_if_due(in_step)
    except OutOfTime:
        pass
    except KeyboardInterrupt as caught:
        interruption = caught
    finally:
        steps.close()
        toolbox.workers.deadline = math.inf
    if store:
        store.save(in_step)
    result = _result(toolbox, runs)
    toolbox.workers.close()
    if interruption is not None:
        vars(interruption)["result"] = result
        raise interruption
    return result


def _result(toolbox: Toolbox, runs: list[Run]) -> Result:
    if all(run.last is None for run in runs):  # stopped within the first generation
        list(runs[0].advance(toolbox, 0, toolbox.population(n=2)))
    started = [(run, run.last) for run in runs if run.last is not None]
    winner, last = started[0]
    hall_of_fame = winner.hall_of_fame
    if len(started) > 1:
        elites = [toolbox.clone(last.leaders[0]) for _, last in started]
        score(elites, toolbox)
        winner, last = started[best_places(elites, 1)[0]]
        merged = Run()
        merged.honour([famous for run, _ in started for famous in run.hall_of_fame])
        hall_of_fame = merged.hall_of_fame
    model = toolbox.freeze(last.leaders[0])
    model = Model(model.graph, replace(model.record, history=_history(winner.logbook)))
    return Result(
        list(last.population), winner.logbook, hall_of_fame, model, [run.logbook for run, _ in started]
    )


def _history(logbook: tools.Logbook) -> dict[str, tuple[float, ...]]:
    """The logbook, thinned for the model's file, and without times so that a seed fixes that file."""
    shown = np.unique(np.linspace(0, len(logbook) - 1, _HISTORY_POINTS).round().astype(int)).tolist()
    fields = [name for name in LOGBOOK_FIELDS if name not in ("nevals", "time")]
    return {name: tuple(float(f"{logbook[number][name]:.6g}") for number in shown) for name in fields}
