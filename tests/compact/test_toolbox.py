"""The toolbox's operators, and that each of them matters."""

import math
import random

import numpy as np
import pytest
from deap import algorithms, tools

import dgp
from dgp.graph.lines import depths
from experiments.made_up import chessboard, clusters
from tests.strategies import mixed_table


def make(table=None, **settings):
    settings = {"max_tests": 6, "teacher": None, "random_state": 0} | settings
    return dgp.make_compact_toolbox(*(table or mixed_table(0, 500)), **settings)


def empty(toolbox):
    individual = toolbox.individual()
    individual.gates[:] = 0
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
        start = [empty(toolbox), empty(toolbox)]
        return dgp.evolve(toolbox, 2, population=start).logbook[-1]["fitness"]

    idle = make()
    idle.register("improve", lambda individual: (individual,))
    assert last_cost(make()) < 0.6 * last_cost(idle)


def test_mutation_drops_lines_and_adds_none():
    toolbox = make()
    parent = toolbox.individual()
    for _ in range(10):
        (child,) = toolbox.mutate(toolbox.clone(parent))
        assert toolbox.structure(child).keys() < toolbox.structure(parent).keys()


def test_crossover_hands_over_lines_with_those_that_lead_to_them():
    toolbox = make(chessboard(2, 600, 1, seed=0))
    donor = dgp.evolve(toolbox, 3).hall_of_fame[0]
    given = [toolbox.structure(toolbox.mate(empty(toolbox), toolbox.clone(donor))[0]) for _ in range(12)]
    assert set().union(*given) == set(toolbox.structure(donor))
    assert any(own.after for structure in given for own in structure)


def test_the_population_is_the_best_of_each_size_and_generations_improve_it():
    toolbox = make(clusters(1500, [0.25] * 4, seed=0), max_tests=8)
    result = dgp.evolve(toolbox, 6)
    assert [graph.n_tests for graph in result.population] == list(range(9))
    costs = result.logbook.select("fitness")
    assert costs == sorted(costs, reverse=True) and costs[-1] < 0.99 * costs[0]


@pytest.mark.parametrize("max_depth", [1, 2, 3])
def test_no_line_lies_deeper_than_allowed(max_depth):
    rows = np.random.default_rng(0).integers(2, size=(3000, 5))
    labels = (rows[:, 0] & rows[:, 1] & rows[:, 2]) ^ (np.random.default_rng(1).random(3000) < 0.2)
    lines = dgp.evolve(make((rows, labels), max_depth=max_depth, max_tests=10), 6).model.graph.lines
    assert max(depths([line.after for line in lines])) == max_depth


def test_a_shared_node_is_used_where_it_pays_unless_it_is_forbidden():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8000, 3))
    odds = np.where((rows[:, 0] > 0.5) | (rows[:, 1] > 0.5), 3 * rows[:, 2], 0) + (rows[:, :2] > 0.5).sum(
        axis=1
    )
    table = rows, rng.logistic(size=8000) < odds
    for prices, n_shared in [(dgp.Prices(), 1), (dgp.Prices(shared=math.inf), 0)]:
        lines = dgp.evolve(make(table, max_tests=3, prices=prices), 12).model.graph.lines
        assert sum(len(line.after) > 1 for line in lines) == n_shared


def test_a_ladder_says_in_one_line_what_steps_say_in_several():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 1500)
    table = age[:, None], rng.logistic(size=1500) < (age - 50) / 10
    (line,) = dgp.evolve(make(table)).model.graph.lines
    assert line.is_ladder and line.points[1] > 0
    assert dgp.evolve(make(table, prices=dgp.Prices(ladder=math.inf))).model.n_tests >= 3


@pytest.mark.parametrize("name", ["line", "reversal"])
def test_a_price_is_a_number_that_is_not_negative(name):
    with pytest.raises(ValueError, match=f"prices.{name}"):
        dgp.Prices(**{name: -1})


def test_the_toolbox_takes_stock_loops_own_operators_and_threads():
    wrapped = make()
    for name in ("mate", "improve"):
        wrapped.decorate(name, lambda operator: lambda *parents: operator(*parents))
    assert dgp.evolve(wrapped, 4).population == dgp.evolve(make(n_jobs=2), 4).population

    random.seed(0)
    toolbox, hall_of_fame = make(), tools.HallOfFame(1)
    toolbox.register(
        "mutate", tools.mutUniformInt, low=0, up=(toolbox.individual().limits - 1).tolist(), indpb=0.2
    )
    algorithms.eaSimple(toolbox.population(), toolbox, 0.5, 0.5, 5, halloffame=hall_of_fame, verbose=False)
    assert toolbox.measure(hall_of_fame[0])["accuracy"] > 0.85
