import os
import random
import signal

import pytest
from deap import base, creator, tools
from joblib import parallel_config

import dgp
from dgp.cli import main
from dgp.evolution import islands
from dgp.evolution.logbook import Scribe
from dgp.evolution.run import Run
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0)
creator.create("IslandFitness", base.Fitness, weights=(1.0,))
creator.create("IslandGraph", dgp.DecisionGraph, fitness=creator.IslandFitness)


def published(n_jobs=1, customise=lambda toolbox: None):
    toolbox = dgp.make_toolbox(FRAME, LABELS, population_size=50, random_state=0, n_jobs=n_jobs)
    customise(toolbox)
    return toolbox


def outcome(toolbox, migrate_every=3):
    result = dgp.evolve(toolbox, 10, islands=3, migrate_every=migrate_every)
    assert [logbook.select("gen") for logbook in result.island_logbooks] == [list(range(11))] * 3
    return result.model, result.population, [logbook.select("fitness") for logbook in result.island_logbooks]


def test_migration_sends_the_best_to_replace_the_next_islands_worst():
    toolbox, runs = published(), [Run(), Run(), Run()]
    for run in runs:
        list(run.advance(toolbox, 0, Scribe(), type(toolbox).first_generation))
    before = [sorted(run.last.population, key=lambda graph: graph.fitness, reverse=True) for run in runs]
    islands._migrate(runs)
    for island, run in enumerate(runs):
        expected = [*before[island][:-1], before[island - 1][0]]
        assert sorted(map(list, run.last.population)) == sorted(map(list, expected))


def test_restarts_differ_from_each_other_and_from_islands():
    curves = outcome(published(), None)[2]
    assert curves[0] != curves[1] != curves[2]
    assert curves != outcome(published())[2]


@pytest.mark.slow
def test_processes_give_the_serial_result_even_with_a_users_operators():
    def customise(toolbox):
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.decorate("mutate", lambda mutate: lambda graph: mutate(*mutate(graph)))

    assert outcome(published(2, customise)) == outcome(published(1, customise))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as connected:
        yield connected


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(client, tmp_path):
    me, calls = os.getpid(), tmp_path / "calls"

    def die_once(toolbox):
        def decorate(resample):
            def wrapper(elite):
                if os.getpid() != me:
                    with calls.open("ab") as file:
                        file.write(b".")
                        file.flush()
                        if file.tell() == 14:  # after the first migration
                            os.kill(os.getpid(), signal.SIGKILL)
                return resample(elite)

            return wrapper

        toolbox.decorate("resample", decorate)

    with parallel_config("dask"):
        on_cluster = outcome(published(customise=die_once))
    assert on_cluster == outcome(published())
    assert calls.stat().st_size >= 14


@pytest.mark.slow
def test_losing_every_worker_that_holds_the_data_ends_no_run(client):
    def kill_all_once(generation):
        if (generation.number, generation.island) == (2, 0):
            client.amm.run_once()  # it drops spare copies of scattered data
            pids = client.run(os.getpid).values()
            for pid in pids:
                os.kill(pid, signal.SIGKILL)

    with parallel_config("dask"):
        on_cluster = dgp.evolve(published(), 4, islands=2, callback=kill_all_once)
    assert on_cluster.population == dgp.evolve(published(), 4, islands=2).population
    client.wait_for_workers(2)


def test_threads_give_the_serial_result_with_deaps_selection():
    def customise(toolbox):
        toolbox.register("select", tools.selTournament, tournsize=3)

    with parallel_config("threading"):
        on_threads = outcome(published(3, customise))
    assert on_threads == outcome(published(1, customise))


@pytest.mark.slow
def test_the_command_line_takes_a_scheduler(client, capsys):
    command = [
        "fit",
        "--example",
        "iris",
        "--max-tests",
        "3",
        "--generations",
        "2",
        "--islands",
        "2",
        "--jobs",
        "1",
    ]
    assert main(command) == 0
    local = capsys.readouterr().out
    with pytest.importorskip("distributed").get_task_stream(client) as tasks:
        assert main([*command, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == local
    assert len(tasks.data) >= 2 + 5


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_islands_take_created_classes_and_spare_the_global_generator(n_jobs):
    def customise(toolbox):
        toolbox.register("individual", tools.initIterate, creator.IslandGraph, toolbox.individual)

    before = random.getstate()
    assert outcome(published(n_jobs, customise))[0] == outcome(published())[0]
    assert random.getstate() == before
