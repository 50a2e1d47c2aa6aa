import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import tools
from sklearn.model_selection import GridSearchCV, cross_val_score

import dgp
from dgp.evolution import run
from dgp.evolution.breeding import Breeding
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0)
MAKERS = {
    "published": partial(dgp.DecisionGraphClassifier, population_size=30, random_state=0),
    "compact": partial(dgp.CompactGraphClassifier, max_tests=5, population_size=4, random_state=0),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def outcome(fitted):
    logbook = [{**entry, "time": None} for entry in fitted.logbook_]
    return (
        fitted.model_,
        logbook,
        [(graph.genes.tolist(), graph.fitness.values) for graph in fitted.hall_of_fame_],
    )


def interrupt_after(n_calls, toolbox):
    calls = iter(range(n_calls))

    def decorate(resample):
        def wrapper(elite):
            if next(calls, None) is None:
                signal.raise_signal(signal.SIGINT)
            return resample(elite)

        return wrapper

    toolbox.decorate("resample", decorate)


@pytest.mark.parametrize("more", [{}, {"random_state": None}, {"islands": 2, "migrate_every": 2}])
def test_a_finished_run_can_be_extended(make, tmp_path, more, monkeypatch):
    first = make(generations=4, checkpoint=tmp_path, **more).fit(FRAME, LABELS)
    bred, breed = [], run.next_population
    monkeypatch.setattr(run, "next_population", lambda *given: bred.append(1) or breed(*given))
    resumed = make(generations=7, checkpoint=tmp_path, time_limit=1e6, **more).fit(FRAME, LABELS)
    assert len(bred) == 3 * more.get("islands", 1)  # it did not start over
    if "random_state" not in more:
        assert outcome(resumed) == outcome(make(generations=7, **more).fit(FRAME, LABELS))
        assert outcome(make(generations=4, checkpoint=tmp_path, **more).fit(FRAME, LABELS)) == outcome(first)
    assert len(list(tmp_path.iterdir())) == 1


def test_operators_that_use_global_randomness_resume_exactly(tmp_path):
    def fit(generations, seed, folder):
        random.seed(seed)
        use_deaps = lambda toolbox: toolbox.register("select", tools.selTournament, tournsize=3)  # noqa: E731
        return MAKERS["published"](generations=generations, customize=use_deaps, checkpoint=folder).fit(
            FRAME, LABELS
        )

    fit(3, 0, tmp_path)
    assert outcome(fit(6, 1, tmp_path)) == outcome(fit(6, 0, None))


def test_runs_that_share_a_folder_never_resume_one_another(tmp_path):
    def penalised(price):
        return lambda counts, levels, confusion: confusion.trace() - price * len(levels)

    grid = {"fitness": ["sei", penalised(0), penalised(5)], "generations": [3, 1], "n_votes": [3, 4]}
    scores = [
        GridSearchCV(MAKERS["published"](checkpoint=folder), grid, cv=2, refit=False)
        .fit(FRAME, LABELS)
        .cv_results_["mean_test_score"]
        .tolist()
        for folder in (None, tmp_path, tmp_path)
    ]
    assert scores[0] == scores[1] == scores[2]
    assert len(list(tmp_path.iterdir())) == 3 * 2 * 2


def test_a_failed_write_costs_neither_the_old_file_nor_the_run(make, tmp_path, monkeypatch):
    make(generations=2, checkpoint=tmp_path).fit(FRAME, LABELS)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="No space"):
        assert len(make(generations=4, checkpoint=tmp_path).fit(FRAME, LABELS).logbook_) == 5
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_checkpoint_is_plain_arrays_and_damage_is_named(make, tmp_path):
    make(generations=1, checkpoint=tmp_path).fit(FRAME, LABELS)
    (path,) = tmp_path.iterdir()
    assert {array.dtype.kind for array in np.load(path, allow_pickle=False).values()} <= set("iuf")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        make(generations=2, checkpoint=tmp_path).fit(FRAME, LABELS)


KILLED = """
import sys
from dgp.evolution import checkpoint
from tests.evolution.test_long_runs import FRAME, LABELS, MAKERS
checkpoint.Checkpoint.save_if_due = lambda self, runs: (self.save(runs), print(flush=True))
MAKERS[sys.argv[1]](generations=10**6, checkpoint=sys.argv[2]).fit(FRAME, LABELS)
"""


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.slow
def test_a_run_killed_at_random_moments_resumes_exactly(name, tmp_path, request):
    rng = random.Random(0)
    for _ in range(3):
        command = [sys.executable, "-c", KILLED, name, str(tmp_path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=request.config.rootpath) as process:
            assert process.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))  # most of that time is spent writing
            process.kill()
    (path,) = tmp_path.glob("*.npz")
    generations = len(np.load(path)["0/logbook"]) + 2
    resumed = MAKERS[name](generations=generations, checkpoint=tmp_path).fit(FRAME, LABELS)
    assert list(tmp_path.glob("*.npz")) == [path]
    assert outcome(resumed) == outcome(MAKERS[name](generations=generations).fit(FRAME, LABELS))


def test_ctrl_c_keeps_the_best_model_and_leaves_no_thread(make):
    threads = threading.active_count()
    stopped = make(generations=100, n_jobs=2, customize=partial(interrupt_after, 3))
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(FRAME, LABELS)
    assert outcome(stopped) == outcome(make(generations=3).fit(FRAME, LABELS))
    assert threading.active_count() <= threads + 1  # tqdm's monitor


def test_ctrl_c_stops_cross_validation(make):
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(make(generations=5, customize=partial(interrupt_after, 2)), FRAME, LABELS)


@pytest.mark.parametrize(("time_limit", "islands"), [(0, 1), (0.3, 1), (0, 2), (0.3, 2)])
def test_a_time_limit_ends_an_endless_run_with_a_model(make, time_limit, islands):
    fitted = make(generations=10**9, time_limit=time_limit, islands=islands).fit(FRAME, LABELS)
    assert fitted.n_tests_ > 0 and fitted.score(FRAME, LABELS) > 0.7


def test_the_time_limit_is_heeded_within_a_generation(monkeypatch):
    now = [0.0]

    def slow(counts, levels, confusion):
        now[0] += 1
        return confusion.trace()

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    dgp.DecisionGraphClassifier(fitness=slow, time_limit=700).fit(FRAME, LABELS)
    assert 650 < now[0] <= 700


class Settings:
    price = 0.0
    costs = pd.DataFrame({"cost": [1.0]})


@pytest.mark.parametrize(("name", "value"), [("price", 0.5), ("costs", pd.DataFrame({"cost": [2.0]}))])
def test_a_value_hidden_behind_a_fitness_makes_another_run(tmp_path, monkeypatch, name, value):
    def fitness(counts, levels, confusion):
        return sum(right * Settings.costs["cost"][0] - Settings.price for right in confusion.diagonal())

    for _ in range(2):
        MAKERS["published"](fitness=fitness, generations=1, checkpoint=tmp_path).fit(FRAME, LABELS)
        monkeypatch.setattr(Settings, name, value)
    assert len(list(tmp_path.iterdir())) == 2


PRESSED = """
import os, random, signal, sys, threading, dgp
from tests.evolution.test_long_runs import FRAME, LABELS
for make in (dgp.make_toolbox, dgp.make_compact_toolbox):
    toolbox = make(FRAME, LABELS, random_state=0)
    dgp.evolve(toolbox, 1)
    for _ in range(25):
        try:
            threading.Timer(random.uniform(0.01, 0.03), os.kill, (os.getpid(), signal.SIGINT)).start()
            dgp.evolve(toolbox, 10**9, time_limit=2)  # Python drops a press that lands in a finaliser
        except KeyboardInterrupt as stop:
            print(hasattr(stop, "result"))
"""


@pytest.mark.slow
def test_ctrl_c_inside_a_kernel_is_survived(request):
    printed = subprocess.check_output(
        [sys.executable, "-c", PRESSED], text=True, cwd=request.config.rootpath, timeout=200
    )
    assert printed.count("True") >= 40  # a press may come before the search


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[1].glob("fixtures/checkpoint_v1/*")), ids=lambda file: file.name
)
def test_a_published_run_resumes_from_a_checkpoint_of_format_1(tmp_path, file):
    """Each file was written on another version of Python."""
    shutil.copy(file, tmp_path)
    settings = {"n_roots": 3, "n_internal": 3, "n_terminals": 6, "population_size": 6, "generations": 4}
    resumed, unbroken = (
        dgp.DecisionGraphClassifier(**settings, random_state=0, checkpoint=folder).fit(*mixed_table(0))
        for folder in (tmp_path, None)
    )
    assert len(list(tmp_path.iterdir())) == 1  # another search would have made a file of its own
    assert resumed.model_ == unbroken.model_


def test_a_changed_setting_of_a_built_in_operator_makes_another_run(tmp_path):
    changes = [
        lambda toolbox: None,
        lambda toolbox: toolbox.register("breed", Breeding(toolbox, 0.5, 0.4)),
        lambda toolbox: toolbox.register("breed", Breeding(toolbox, 0.2, 0.4)),
        lambda toolbox: setattr(toolbox.select.func, "size", 2),
        lambda toolbox: setattr(toolbox.mutate_roots.func, "rate", 0.020001),
        lambda toolbox: toolbox.unregister("mutate_roots"),
    ]
    for change in changes:
        MAKERS["published"](generations=1, customize=change, checkpoint=tmp_path).fit(FRAME, LABELS)
    assert len(list(tmp_path.iterdir())) == len(changes)
