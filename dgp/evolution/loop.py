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

from dgp.evolution.base import Toolbox
from dgp.evolution.checkpoint import Checkpoint
from dgp.evolution.run import LOGBOOK_FIELDS, Run
from dgp.evolution.settings import require_number, require_whole
from dgp.evolution.workers import OutOfTime
from dgp.model import Model

_HISTORY_POINTS = 100


@dataclass(frozen=True)
class Result:
    """What a run leaves: its last population, its logbook, its hall of fame and the last elite's model."""

    population: list[Any]
    logbook: tools.Logbook
    hall_of_fame: tools.HallOfFame
    model: Model


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds the best model so far."""

    def __init__(self, result: Result | None = None) -> None:
        super().__init__()
        self.result = result


def evolve(
    toolbox: Toolbox,
    generations: int | None = None,
    *,
    population: Sequence[Any] | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Result:
    """Breed `generations` generations after the first, by the toolbox's operators.

    `population` replaces the random first generation. The search stops early after `time_limit` seconds.
    `checkpoint` is a folder: a run with the same data, settings and operators resumes from it, to exactly
    the result of an unbroken run. Ctrl-C raises a `KeyboardInterrupt` whose `result` is the best so far.
    """
    generations = toolbox.generations if generations is None else generations
    require_whole(0, generations=generations)
    require_number(0, math.inf, time_limit=time_limit or 0)
    start = None if population is None else [toolbox.clone(individual) for individual in population]
    store = (
        None
        if checkpoint is None
        else Checkpoint(checkpoint, toolbox, start and toolbox.layout.matrix(start))
    )
    runs = (store and store.load(generations)) or [Run()]
    interrupted = False
    toolbox.workers.deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    try:
        with tqdm(
            total=generations, initial=max(runs[0].number, 0), unit="gen", disable=not verbose, leave=False
        ) as bar:
            for _ in runs[0].advance(toolbox, generations, start):
                if verbose:
                    entry = runs[0].logbook[-1]
                    bar.set_postfix_str(
                        f"training accuracy {entry['accuracy']:.1%}, {entry['size']} tests", False
                    )
                    bar.update(runs[0].number - bar.n)
                if store:
                    store.save_if_due(runs)
    except OutOfTime:
        pass
    except KeyboardInterrupt:
        interrupted = True
    finally:
        toolbox.workers.deadline = math.inf
    if store:
        store.save(runs)
    result = _result(toolbox, runs[0])
    if interrupted:
        raise Interrupted(result)
    return result


def _result(toolbox: Toolbox, run: Run) -> Result:
    if run.last is None:  # stopped within the first generation
        list(run.advance(toolbox, 0, toolbox.population(n=2)))
    assert run.last is not None
    model = toolbox.freeze(run.last.leaders[0])
    shown = np.unique(np.linspace(0, run.number, _HISTORY_POINTS).round().astype(int)).tolist()
    # Times are left out, so that a seed fixes the model's file.
    fields = [name for name in LOGBOOK_FIELDS if name not in ("nevals", "time")]
    history = {name: tuple(float(f"{run.logbook[number][name]:.6g}") for number in shown) for name in fields}
    model = Model(model.graph, replace(model.record, history=history))
    return Result(list(run.last.population), run.logbook, run.hall_of_fame, model)
