"""A researcher's own fitness, operators and edits."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import dgp
from dgp.evolution import batch
from experiments.made_up import clusters
from tests import naive
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0, 700)
TRUTH = (LABELS == "class 1").to_numpy()
MAKERS = pytest.mark.parametrize("make", [dgp.make_toolbox, dgp.make_compact_toolbox])


def small(*table, **settings):
    sizes = {
        "n_roots": 5,
        "n_internal": 5,
        "n_terminals": 12,
        "n_votes": 5,
        "population_size": 40,
        "random_state": 0,
    }
    return dgp.make_toolbox(*table or (FRAME, LABELS), **sizes | settings)


@pytest.mark.parametrize("seed", range(5))
def test_with_two_objectives_the_model_is_the_fronts_best_on_the_first(seed):
    result = dgp.evolve(small(fitness=("accuracy", "size"), selection="nsga2", random_state=seed), 15)
    front = [(np.mean(model.predict(FRAME) == LABELS), model.n_tests) for model in result.hall_of_fame_models]
    assert np.allclose(front, [graph.fitness.values for graph in result.hall_of_fame])
    assert (np.mean(result.model.predict(FRAME) == LABELS), result.model.n_tests) == max(front)
    assert dgp.plot_front(result.hall_of_fame).axes[0].lines[0].get_xdata().tolist() == [
        size for _, size in sorted(front)
    ]


@MAKERS
@pytest.mark.parametrize("is_decorated", [False, True])
def test_rates_can_be_set_during_a_run(make, is_decorated):
    toolbox = make(FRAME, LABELS, random_state=0)
    if is_decorated:
        toolbox.decorate("mate", lambda mate: lambda *parents: mate(*parents))

    def n_changed(name, rate, n_parents):
        getattr(toolbox, name).rate = rate
        families = [toolbox.population(n_parents) for _ in range(20)]
        return sum(getattr(toolbox, name)(*map(toolbox.clone, own))[0] != own[0] for own in families)

    assert n_changed("mate", 0, 2) == n_changed("mutate", 0, 1) == 0
    assert (
        min(n_changed("mate", 0.9, 2), n_changed("mutate", 0.9, 1)) > 15 and toolbox.mutate_roots.rate == 0.9
    )
    with pytest.raises(ValueError, match="rate must be"):
        toolbox.mate.rate = 2
    with pytest.raises(AttributeError, match="no setting 'rat'"):
        toolbox.mate.rat = 0.5


def test_a_rate_that_is_set_gives_the_run_of_that_setting():
    changed = small()
    changed.mate.rate = 0.9
    assert dgp.evolve(changed, 5).population == dgp.evolve(small(crossover_rate=0.9), 5).population


@MAKERS
def test_views_stay_views_and_questions_are_read_only(make):
    toolbox = make(FRAME, LABELS, random_state=0)
    graph = toolbox.individual()
    attributes = graph.attributes
    toolbox.mate(*toolbox.mutate(graph), toolbox.individual())
    attributes[:] = 1
    assert (graph.attributes == 1).all()
    with pytest.raises(TypeError):
        toolbox.questions[0] = toolbox.questions[1]
    with pytest.raises(AttributeError):
        toolbox.questions = ()


@MAKERS
def test_votes_and_hits_are_in_the_tables_order(make):
    weights = 1 * (np.arange(700) % 9 > 0)
    toolbox = make(FRAME, LABELS, sample_weight=weights, random_state=0)
    graphs = toolbox.population(4)
    for graph, votes, hits in zip(graphs, toolbox.votes(graphs), toolbox.hits(graphs), strict=True):
        model = toolbox.freeze(graph)
        assert (hits == (model.predict(FRAME) == LABELS) * weights).all()
        lead = model.totals(FRAME) if model.totals(FRAME).ndim == 1 else np.diff(model.totals(FRAME))[:, 0]
        assert np.ptp((np.diff(votes)[:, 0] - lead)[weights > 0]) == 0 and not votes[weights == 0].any()


def accuracy(votes, labels, rows):
    assert (labels == TRUTH[rows]).all()
    return (votes.argmax(axis=2) == labels).mean(axis=1)


def test_a_batch_fitness_sees_each_sample_and_gives_the_stock_run(monkeypatch):
    monkeypatch.setattr(batch, "_MOST_VOTES", 10_000)
    registered = small()
    registered.register("evaluate", dgp.batch_fitness(accuracy))
    stock, *own = (
        dgp.evolve(toolbox, 8)
        for toolbox in (small(), small(fitness=dgp.batch_fitness(accuracy)), registered)
    )
    assert all(result.population == stock.population for result in own)


@MAKERS
def test_a_fairness_objective_narrows_the_gap_in_a_column_that_the_graph_cannot_read(make):
    is_woman = (FRAME["colour"] == "red").to_numpy() ^ (np.arange(700) % 10 == 0)

    def fair(votes, labels, rows):
        chosen = votes[..., 1] > votes[..., 0]
        gap = chosen[:, is_woman[rows]].mean(axis=1) - chosen[:, ~is_woman[rows]].mean(axis=1)
        return np.column_stack([(chosen == labels).mean(axis=1), np.abs(gap)])

    toolbox = make(
        FRAME,
        LABELS,
        fitness=dgp.batch_fitness(fair, weights=(1, -1)),
        selection="nsga2",
        population_size=8 if "compact" in make.__name__ else 60,
        random_state=0,
    )
    result = dgp.evolve(toolbox, 15)
    gaps = [
        abs(pd.Series(own.predict(FRAME) == "class 1").groupby(is_woman).mean().diff().iloc[1])
        for own in result.hall_of_fame_models
    ]
    assert gaps[0] > 0.2 and any(
        gap < gaps[0] / 2 and own.fitness.values[0] > 0.7
        for gap, own in zip(gaps, result.hall_of_fame, strict=True)
    )


def test_memory_is_bounded_and_a_wrong_shape_is_named():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60_000, 2))
    toolbox = small(
        rows, rows[:, 0] > 0, population_size=300, fitness=dgp.batch_fitness(lambda votes, *_: votes[:, 0, 0])
    )
    population = toolbox.population()
    toolbox.evaluate(population[0])
    tracemalloc.start()
    toolbox.map(toolbox.evaluate, population)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 60_000 * 2 * 4 / 5
    with pytest.raises(ValueError, match=r"shape \(40, 1\), not \(\)"):
        dgp.evolve(small(fitness=dgp.batch_fitness(lambda *_: 1)), 0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_auc_and_gini_follow_their_definitions(n_classes):
    frame, labels = mixed_table(0, 700, n_classes)
    toolbox, truth = small(frame, labels, fitness=("auc", "gini")), pd.factorize(labels, sort=True)[0]
    assert toolbox.individual().fitness.weights == (1, -1)
    for graph in toolbox.population(5):
        (votes,), scorer = toolbox.votes([graph]), toolbox.freeze(graph).scorer
        auc = np.mean(
            [
                roc_auc_score(truth == own, votes[:, own] - np.delete(votes, own, 1).max(axis=1))
                for own in range(n_classes)
            ]
        )
        rows = np.transpose(scorer.encode(frame)[0])
        counts = list(naive.class_counts(*naive.from_graph(scorer), rows, truth, n_classes, 5).values())
        counts = np.array([own for own in [*counts, np.bincount(truth, 5 - votes.sum(axis=1))] if sum(own)])
        gini = np.average(
            1 - ((counts / counts.sum(axis=1, keepdims=True)) ** 2).sum(axis=1), weights=counts.sum(axis=1)
        )
        assert toolbox.evaluate(graph) == pytest.approx((auc, gini))


@MAKERS
@pytest.mark.parametrize("fitness", ["auc", "gini"])
def test_they_make_accurate_models(make, fitness):
    frame, labels = clusters(500, [0.5, 0.5], seed=0)
    toolbox = make(frame, labels, fitness=fitness, random_state=0)
    assert (
        np.mean(dgp.evolve(toolbox, 1 if "compact" in make.__name__ else 30).model.predict(frame) == labels)
        > 0.8
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"branching": "multiway"},
        {"fitness": {"accuracy": 1, "size": -0.001}},
        {"n_roots": 50, "n_votes": 2},
    ],
    ids=str,
)
def test_size_is_one_measure(settings):
    toolbox = small(**settings)
    result = dgp.evolve(toolbox, 6)
    assert result.logbook[-1]["size"] == result.model.n_tests
    assert all(
        toolbox.measure(graph)["size"] == toolbox.freeze(graph).n_tests for graph in toolbox.population(30)
    )


def test_an_operator_may_give_new_individuals_or_ones_that_carry_more():
    def renewed(graph):
        return (toolbox.clone(stock(graph)[0]),)

    def aged(graph):
        graph.age = getattr(graph, "age", 0) + 1
        return stock(graph)

    for mutate in (renewed, aged):
        toolbox = small()
        stock = toolbox.mutate
        toolbox.register("mutate", mutate)
        population = dgp.evolve(toolbox, 6).population
        assert population == dgp.evolve(small(), 6).population
    assert max(getattr(graph, "age", 0) for graph in population) > 2


def test_an_individual_prints_under_its_genes_numbers():
    toolbox = small(cuts={"size": [-1, 0.5]})
    assert list(map(str, toolbox.questions["size"])) == ["size > -1", "size > 0.5"]
    graph = toolbox.individual()
    graph.roots[:], graph.terminal_connections[:] = 3, 3
    graph.attributes[3:5], graph.connections[3:5] = toolbox.questions["size"][1].position, [[10, 4], [12, 11]]
    lines, n_large = str(graph).splitlines()[2:], (FRAME["size"] > 0.5).sum()
    assert lines[3] == "*  3  size > 0.5?  no → 10, yes → 4  (700 rows)"
    assert lines[11] == f"* 11  vote class 1  then → 3  ({n_large} rows)" and lines[12].startswith(
        "  12  vote "
    )
    assert np.flatnonzero(graph.active).tolist() == [3, 4, 10, 11] and graph.subgraph(3) == [3, 10, 4, 12, 11]
    assert re.findall(r'id="n(\d+)"', graph.plot(busiest=2).dot) == ["3", "10"]
    assert len(sent := pickle.dumps(graph)) < 5000 and "*" not in str(pickle.loads(sent))
    assert pickle.loads(pickle.dumps(toolbox)).adopt(graph).active.sum() == 4
    with pytest.raises(KeyError, match="Did you mean 'size'"):
        toolbox.questions["sise"]


def test_quantiles_give_a_threshold_somewhere_to_go():
    assert len(small(cuts=10).questions["noise"]) == 9 and "noise" not in {
        own.column_name for own in small().questions
    }
    for cuts in (1, {"colour": [1]}, {"size": []}):
        with pytest.raises(ValueError, match="cuts"):
            small(cuts=cuts)


def test_a_card_prints_its_tests():
    toolbox = dgp.make_compact_toolbox(FRAME, LABELS, random_state=0)
    graph = dgp.evolve(toolbox).hall_of_fame[0]
    assert len(str(graph).splitlines()) == graph.active.sum() == graph.n_tests and "size: below" in str(graph)
