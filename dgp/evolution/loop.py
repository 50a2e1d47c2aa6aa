"""`evolve`: a run from start to model, with progress, a time limit, checkpoints and Ctrl-C."""

import math
import os
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from deap import tools
from tqdm import tqdm

from dgp.data.numerals import significant
from dgp.data.settings import require_number, require_whole
from dgp.evolution.checkpoint import Checkpoint
from dgp.evolution.individual import Individual, best_places
from dgp.evolution.islands import advance_islands
from dgp.evolution.logbook import Entry, Scribe, as_logbook
from dgp.evolution.operators import score
from dgp.evolution.run import Generation, Run
from dgp.evolution.toolbox import Toolbox
from dgp.evolution.workers import OutOfTime
from dgp.model import Model

_HISTORY = "gen fitness mean_fitness accuracy sei size validation_accuracy r2 validation_r2"
_HISTORY_POINTS = 100

Callback = Callable[[Generation], object]


class Models(Sequence[Model]):
    """Models that are frozen when first asked for. It pickles as a list, without the training rows."""

    def __init__(self, freeze: Callable[[Any], Model], individuals: Sequence[Any]) -> None:
        self._freeze, self._items = freeze, list(individuals)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        if not isinstance(self._items[index], Model):
            self._items[index] = self._freeze(self._items[index])
        return self._items[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def __repr__(self) -> str:
        return repr(self[:])


@dataclass(frozen=True)
class Result:
    """What a run leaves: its last population, its logbook, its hall of fame and the last elite's model.

    With several objectives, that model is of the graph with the best first one on all training rows.

    With islands, these are of the island with the best elite, but the hall of fame is of all, and
    `island_logbooks` has each one's logbook.
    """

    population: list[Any]
    logbook: tools.Logbook
    hall_of_fame: tools.HallOfFame
    model: Model
    island_logbooks: list[tools.Logbook]
    hall_of_fame_models: Sequence[Model]

    def __repr__(self) -> str:
        return f"<Result of {len(self.logbook) - 1} generations: a model with {self.model.n_tests} tests>"


def evolve(
    toolbox: Toolbox,
    generations: int | None = None,
    *,
    population: Sequence[Any] | None = None,
    seeds: Any = None,
    stats: tools.Statistics | tools.MultiStatistics | None = None,
    halloffame: tools.HallOfFame | None = None,
    callback: Callback | None = None,
    validation: tuple[Any, Any] | None = None,
    islands: int = 1,
    migrate_every: int | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Result:
    """Breed `generations` generations after the first, by the toolbox's operators.

    Ctrl-C ends the search and is raised as usual; the `KeyboardInterrupt` has a `result`, the best so far.

    Parameters
    ----------
    toolbox : from `dgp.make_toolbox` or `dgp.make_compact_toolbox`.
    generations : by default, as many as its estimator runs.
    population, seeds : the first generation, or only its first members. Both may hold models, and
        individuals of other toolboxes.
    stats, halloffame : as in DEAP's algorithms.
    callback : is given each `Generation`, and stops the run by returning true.
    validation : a `(frame, labels)` pair. The logbook then has the elite's `validation_accuracy`.
    islands, migrate_every : populations that evolve side by side through joblib, as independent restarts or
        passing their best round a ring after so many generations.
    time_limit : seconds, after which the search stops early.
    checkpoint : a folder. A run with the same data, settings and operators resumes from it, to exactly the
        result of an unbroken run.
    verbose : whether to show a progress bar.

    Returns
    -------
    A `Result`, with the last `population`, the `logbook`, the `hall_of_fame` and the elite's `model`.
    """
    if not isinstance(toolbox, Toolbox):
        raise TypeError("evolve needs a toolbox from dgp.make_toolbox or dgp.make_compact_toolbox.")
    if migrate_every is not None and islands == 1:
        raise ValueError("migrate_every needs two islands or more.")
    generations = toolbox.generations if generations is None else generations
    require_whole(0, generations=generations)
    require_whole(1, islands=islands, migrate_every=1 if migrate_every is None else migrate_every)
    require_number(0, math.inf, time_limit=time_limit or 0)
    _check_watchers(stats, halloffame, callback, validation)
    start, first_genes = _start(toolbox, population, seeds, islands)
    scribe = Scribe(stats, None if validation is None else toolbox.validator(*validation))
    runs = [Run(halloffame if islands == 1 else _emptied(halloffame)) for _ in range(islands)]
    store = None
    if checkpoint is not None:
        watchers = (stats, _emptied(halloffame), validation)
        more = [watchers] * any(watcher is not None for watcher in watchers) + [True] * (seeds is not None)
        store = Checkpoint(checkpoint, toolbox, (islands, migrate_every, first_genes), *more)
        store.resume(runs, generations)
    if runs[0].was_stopped and _stops(callback, runs):  # as it would have in an unbroken run
        generations = runs[0].number
    if islands == 1:
        steps = runs[0].advance(toolbox, generations, scribe, start)
    else:
        is_watched = callback is not None
        steps = advance_islands(toolbox, runs, generations, scribe, start, migrate_every, is_watched)

    in_step, interruption = list(runs), None  # islands that ran out of time differ in age, and are not saved
    toolbox.workers.deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    bar = tqdm(
        total=generations, initial=max(runs[0].number, 0), unit="gen", disable=not verbose, leave=False
    )
    try:
        with bar:
            for _ in steps:
                in_step = list(runs)
                if verbose:
                    bar.set_postfix_str(_progress(runs[0].entries[-1]), False)
                    bar.update(runs[0].number - bar.n)
                if _stops(callback, runs):
                    break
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
    result = _result(toolbox, runs, scribe, halloffame)
    toolbox.workers.close()
    if interruption is not None:
        vars(interruption)["result"] = result
        raise interruption
    toolbox.check(result.model)
    return result


def _check_watchers(stats: Any, halloffame: Any, callback: Any, validation: Any) -> None:
    def check(name: str, given: Any, is_right: bool, wanted: str) -> None:
        if given is not None and not is_right:
            raise ValueError(f"{name} must be {wanted}; got a {type(given).__name__}.")

    is_pair = isinstance(validation, tuple | list) and len(validation) == 2
    is_hall = isinstance(halloffame, tools.HallOfFame)
    check("stats", stats, hasattr(stats, "compile"), "a deap.tools.Statistics or MultiStatistics")
    check("halloffame", halloffame, is_hall, "a deap.tools.HallOfFame or ParetoFront")
    check("callback", callback, callable(callback), "a function that takes a generation")
    check("validation", validation, is_pair, "(frame, labels)")


def _start(
    toolbox: Toolbox, population: Any, seeds: Any, islands: int
) -> tuple[Callable[[Toolbox], Sequence[Any]], np.ndarray | None]:
    """A function that makes the first generation, and the genes that were given for it."""
    if population is not None and (seeds is not None or islands > 1 or len(population) < 2):
        raise ValueError("population must hold two graphs or more, and goes with neither seeds nor islands.")
    given = population or ([seeds] if isinstance(seeds, Model | Individual) else seeds or [])
    adopted = [toolbox.adopt(graph) for graph in given]
    genes = toolbox.layout.matrix(adopted) if adopted else None
    return (lambda island: island.first_generation(adopted) if population is None else adopted), genes


def _emptied(hall: tools.HallOfFame | None) -> tools.HallOfFame | None:
    if (hall := deepcopy(hall)) is not None:
        hall.clear()
    return hall


def _stops(callback: Callback | None, runs: list[Run]) -> bool:
    """Show each island's last generation to the callback."""
    lasts = [run.last._replace(island=island) for island, run in enumerate(runs) if callback and run.last]
    runs[0].was_stopped = callback is not None and any(list(map(callback, lasts)))
    return runs[0].was_stopped


def _progress(entry: Entry) -> str:
    fit = f"R² {entry['r2']:.3f}" if "r2" in entry else f"accuracy {entry.get('accuracy', math.nan):.1%}"
    return f"training {fit}, {entry.get('size', '?')} tests"


def _result(toolbox: Toolbox, runs: list[Run], scribe: Scribe, halloffame: tools.HallOfFame | None) -> Result:
    if all(run.last is None for run in runs):  # stopped within the first generation
        list(runs[0].advance(toolbox, 0, scribe, lambda island: island.population(n=2)))
    started = [(run, run.last) for run in runs if run.last is not None]
    place, hall_of_fame = 0, started[0][0].hall_of_fame
    with toolbox.seeded_globals(0):
        if len(runs) > 1:
            elites = [toolbox.clone(last.elite) for _, last in started]
            score(elites, toolbox)
            place, merged = best_places(elites, 1)[0], Run(halloffame)
            merged.honour([famous for run, _ in started for famous in run.hall_of_fame])
            hall_of_fame = merged.hall_of_fame
        winner, last = started[place]
        elite = last.elite
        if len(elite.fitness.weights) > 1:  # the elite of one sample need not even be on the front
            everyone = (*hall_of_fame, *last.population)
            rivals = [toolbox.clone(graph) for graph in everyone if graph.layout.key == elite.layout.key]
            score(rivals, toolbox)
            elite = rivals[best_places(rivals, 1)[0]]
        model = toolbox.freeze(elite)
    model = Model(model.scorer, replace(model.record, history=_history(winner.entries)))
    logbooks = [as_logbook(run.entries) for run, _ in started]
    models = Models(lambda famous: toolbox.freeze(toolbox.adopt(famous)), hall_of_fame)
    return Result(list(last.population), logbooks[place], hall_of_fame, model, logbooks, models)


def _history(entries: list[Entry]) -> dict[str, tuple[float | None, ...]]:
    """The logbook, thinned for the model's file, and without times so that a seed fixes that file."""
    shown = np.unique(np.linspace(0, len(entries) - 1, _HISTORY_POINTS).round().astype(int)).tolist()
    fields = [name for name in _HISTORY.split() if name in entries[0]]
    history = {}
    for name in fields:
        values = (entries[number][name] for number in shown)
        history[name] = tuple(significant(value, 6) if math.isfinite(value) else None for value in values)
    return history
