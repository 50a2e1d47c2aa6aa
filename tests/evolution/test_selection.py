import random
from collections import Counter
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from deap import algorithms, tools
from hypothesis import given

import dgp
from dgp.evolution.individual import Fitness
from dgp.evolution.selection import Lexicase, Nsga2
from tests.strategies import mixed_table, seeds

TABLE = mixed_table(0)


def published(**settings):
    return dgp.make_toolbox(*TABLE, **{"population_size": 42, "random_state": 0} | settings)


def compact(**settings):
    return dgp.make_compact_toolbox(*TABLE, **{"max_tests": 4, "teacher": None, "random_state": 0} | settings)


@given(seeds)
def test_nsga2_chooses_as_deaps_does(seed):
    rng = np.random.default_rng(seed)
    weights = rng.choice([-1.0, 1.0], rng.integers(2, 5)).tolist()
    crowd = [
        SimpleNamespace(fitness=Fitness(values, weights))
        for values in rng.random((30, len(weights))).tolist()
    ]
    deaps = {id(one): one.fitness.crowding_dist for one in tools.selNSGA2(crowd, 30)}
    n_best = sum(map(len, tools.sortNondominated(crowd, 12)))
    expected = set(map(id, tools.selNSGA2(crowd, n_best)))
    assert set(map(id, Nsga2()(crowd, n_best))) == expected
    assert {id(one): one.fitness.crowding_dist for one in crowd} == pytest.approx(deaps)


def test_lexicase_chooses_as_often_as_all_orders_of_the_cases_would():
    hits = np.array(
        [[1, 1, 0, 0, 1], [1, 1, 0, 0, 1], [0, 1, 1, 0, 1], [1, 0, 1, 0, 0], [0, 0, 0, 0, 1]], bool
    )
    copies, expected = np.array([1, 2, 1, 1, 1]), np.zeros(len(hits))
    for order in permutations(np.repeat(range(5), copies)):
        left = np.ones(len(hits), bool)
        for case in order:
            left &= hits[:, case] == hits[left, case].max()
        expected += left / left.sum() / 720
    toolbox = SimpleNamespace(
        sample_hits=lambda _: hits, sample_copies=lambda: copies, stream=np.zeros(1, np.uint64)
    )
    chosen = Counter(Lexicase(toolbox)(range(5), 20_000))
    assert [chosen[place] / 20_000 for place in range(5)] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("make", [published, compact])
def test_hits_add_up_to_the_accuracy(make):
    toolbox = make()
    graphs = toolbox.population(n=5)
    accuracies = toolbox.hits(graphs).mean(axis=1)
    assert accuracies == pytest.approx([toolbox.measure(graph)["accuracy"] for graph in graphs])


def test_lexicase_alone_drives_a_run():
    toolbox = published(selection="lexicase", resample=False)
    toolbox.register("evaluate", lambda graph: (0,))
    first, last = (toolbox.hits(dgp.evolve(toolbox, n).population, TABLE).mean() for n in (0, 25))
    assert last > first + 0.01


@pytest.mark.parametrize("fitness", ["accuracy", ("accuracy", "size")])
def test_select_picks_parents_and_survive_survivors_whatever_the_objectives(fitness):
    asked = []

    def choose(name):
        return lambda individuals, k: (
            asked.append((name, len(individuals), k)) or tools.selRandom(individuals, k)
        )

    toolbox = published(fitness=fitness)
    toolbox.register("select", choose("select"))
    dgp.evolve(toolbox, 1)
    toolbox.register("survive", choose("survive"))
    dgp.evolve(toolbox, 1)
    assert asked == [("select", 42, 41), ("survive", 42, 21), ("select", 21, 21)]


@pytest.mark.parametrize("make", [published, compact])
@pytest.mark.parametrize("survive", [None, tools.selNSGA2])
@pytest.mark.parametrize("select", [tools.selTournamentDCD, tools.selRandom, tools.selNSGA2, "lexicase"])
def test_a_seed_fixes_a_run_with_any_selection_and_spares_the_global_generators(make, survive, select):
    def run(callers_seed):
        random.seed(callers_seed)
        toolbox, before = make(), (random.getstate(), np.random.get_state()[1].tolist())
        toolbox.register("select", toolbox.lexicase if select == "lexicase" else select)
        if survive:
            toolbox.register("survive", survive)
        population = dgp.evolve(toolbox, 3).population
        assert (random.getstate(), np.random.get_state()[1].tolist()) == before
        return population

    assert run(1) == run(2)


def test_crowded_tournaments_work_in_deaps_own_nsga2_loop():
    toolbox = published(fitness=("accuracy", "size"))
    toolbox.register("select", tools.selNSGA2)
    population, _ = algorithms.eaMuPlusLambda(
        toolbox.population(n=8), toolbox, 8, 8, 0.4, 0.6, 1, verbose=False
    )
    assert len(tools.selTournamentDCD(population, 8)) == 8


def test_no_seed_follows_numpys_global_one():
    def model(seed):
        np.random.seed(seed)
        return dgp.evolve(published(random_state=None, n_jobs=-2), 1).model

    assert model(0) == model(0) != model(1)
