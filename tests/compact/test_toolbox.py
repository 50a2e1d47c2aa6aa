"""The toolbox's operators, and that each of them matters."""

import math
import random

import numpy as np
import pytest
from deap import algorithms, tools
from hypothesis import given

import dgp
from experiments.made_up import chessboard, clusters
from tests.strategies import mixed_table, seeds


def make(table=None, **settings):
    settings = {"max_tests": 6, "teacher": None, "random_state": 0} | settings
    return dgp.make_compact_toolbox(*(table or mixed_table(0, 500)), **settings)


def empty(toolbox):
    individual = toolbox.individual()
    individual.roots[:] = 0
    return individual


@pytest.mark.parametrize(("price", "sizes"), [(0, range(2, 7)), (0.15, [1]), (1, [0])])
def test_the_registered_fitness_decides(price, sizes):
    toolbox = make()
    cost = toolbox.evaluate
    toolbox.register("evaluate", lambda graph: (cost(graph)[0] + price * graph.n_tests,))
    assert dgp.evolve(toolbox, 2).model.n_tests in sizes
    assert toolbox.improve(empty(toolbox))[0].n_tests in sizes


def test_improve_is_an_operator_of_its_own():
    def last_cost(toolbox):
        return dgp.evolve(toolbox, 1, population=[empty(toolbox), empty(toolbox)]).logbook[-1]["fitness"]

    idle = make()
    idle.register("improve", lambda individual: (individual,))
    assert last_cost(make()) < 0.6 * last_cost(idle)


def test_a_population_is_of_distinct_cards():
    toolbox = make(clusters(500, [0.5, 0.5], seed=0))
    assert len(set(map(toolbox.structure, toolbox.population(30)))) == 30


@pytest.mark.parametrize("fitness", ["cost", "accuracy", "sei"])
def test_deaps_own_loop_improves_each_fitness(fitness):
    toolbox, stats = (
        make(clusters(400, [0.5, 0.5], seed=1, separation=1), fitness=fitness),
        tools.Statistics(lambda own: own.fitness.wvalues[0]),
    )
    stats.register("mean", np.mean)
    means = algorithms.eaSimple(toolbox.population(20), toolbox, 0.5, 0.8, 12, stats, verbose=False)[
        1
    ].select("mean")
    assert means[-1] > means[0] + 0.05 * abs(means[0])


@pytest.mark.parametrize("kind", ["attribute", "connection", "root"])
def test_each_mutation_changes_its_own_kind_at_its_own_rate(kind):
    def children(rate):
        toolbox = make(clusters(500, [0.5, 0.5], seed=0), mutation_rate=0, **{f"{kind}_mutation_rate": rate})
        parent = empty(toolbox)
        parent.roots[:3], parent.attributes[:3], parent.cuts[:3, 0], parent.connections[:] = (
            1,
            [0, 1, 2],
            9,
            0,
        )
        return toolbox.structure(parent), [
            toolbox.structure(toolbox.mutate(toolbox.clone(parent))[0]) for _ in range(200)
        ]

    parent, found = children(0.1)
    assert 0.15 < np.mean([child != parent for child in found]) < 0.45 and set(children(0)[1]) == {parent}
    assert any(split.path for child in found for split in child) == (kind == "connection")
    assert any(len(child) > 3 for child in found) == (kind == "root")
    assert any({split.column for split in child} - {0, 1, 2} for child in found) == (kind != "connection")


def test_crossover_exchanges_tests_with_those_under_them():
    toolbox = make(chessboard(2, 600, 1, seed=0), crossover_rate=0.5)
    donor = dgp.evolve(toolbox, 3).hall_of_fame[0]
    pairs = [
        list(map(toolbox.structure, toolbox.mate(empty(toolbox), toolbox.clone(donor)))) for _ in range(12)
    ]
    assert all(sorted(one + other) == list(toolbox.structure(donor)) for one, other in pairs)
    assert any(split.path for taken, _ in pairs for split in taken) and not all(taken for taken, _ in pairs)


def test_generations_improve_the_first():
    costs = dgp.evolve(make(clusters(1500, [0.25] * 4, seed=0), max_tests=8), 8).logbook.select("fitness")
    assert costs == sorted(costs, reverse=True) and costs[-1] < 0.99 * costs[0]


@pytest.mark.parametrize("max_depth", [1, 2, 3])
def test_no_test_lies_deeper_than_allowed(max_depth):
    rows = np.random.default_rng(0).integers(2, size=(3000, 5))
    labels = (rows[:, 0] & rows[:, 1] & rows[:, 2]) ^ (np.random.default_rng(1).random(3000) < 0.2)
    card = dgp.evolve(make((rows, labels), max_depth=max_depth, max_tests=10), 6).model.scorer
    assert 1 + max(len(test.conditions) for test in card.tests) == max_depth


def test_each_price_rules_out_its_part():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-2, 2, (4000, 3))
    table = rows, rng.logistic(size=4000) < 2 * np.cos(2 * rows[:, 0]) + 2 * (rows[:, 1] > 0) * rows[:, 2]

    def parts(**prices):
        tests = dgp.evolve(make(table, prices=dgp.Prices(**prices))).model.scorer.tests
        n_turns = sum(len(set(np.sign(np.diff(np.ravel(test.points))))) > 1 for test in tests)
        return {
            "test": len(tests),
            "number": sum(test.n_bands - 1 for test in tests),
            "condition": sum(len(test.conditions) for test in tests),
            "turn": n_turns,
        }

    for name, amount in parts().items():
        assert amount > 0 == parts(**{name: math.inf})[name]
    with pytest.raises(ValueError, match="prices.turn"):
        dgp.Prices(turn=-1)


@pytest.fixture(scope="module", params=[2, 4])
def toolbox(request):
    return make(mixed_table(0, 300, request.param), max_depth=3)


@given(seeds)
def test_any_genes_are_a_tidy_card(toolbox, seed):
    graph = toolbox.individual()
    graph.genes[:] = np.random.default_rng(seed).integers(graph.limits)
    graph.connections[:, 0] //= 2
    card = toolbox.freeze(graph).scorer
    assert np.isfinite(toolbox.evaluate(graph)).all() and card.n_tests <= graph.n_tests
    for place, test in enumerate(card.tests):
        present = test.points[: test.question.n_present]
        assert 2 <= test.n_bands <= 8 and all(
            one != other for one, other in zip(present, present[1:], strict=False)
        )
        assert np.min(test.points) == 0 or not card.parent(place)


def test_the_toolbox_takes_own_operators_and_threads():
    wrapped = make()
    for name in ("mate", "improve"):
        wrapped.decorate(name, lambda operator: lambda *parents: operator(*parents))
    assert dgp.evolve(wrapped, 4).population == dgp.evolve(make(n_jobs=2), 4).population

    random.seed(0)
    toolbox, hall_of_fame = make(), tools.HallOfFame(1)
    toolbox.register(
        "mutate", tools.mutUniformInt, low=0, up=(toolbox.individual().limits - 1).tolist(), indpb=0.05
    )
    algorithms.eaSimple(toolbox.population(20), toolbox, 0.5, 0.5, 5, halloffame=hall_of_fame, verbose=False)
    assert toolbox.measure(hall_of_fame[0])["accuracy"] > 0.85
