import copy
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, base, creator, tools

import dgp
from dgp.kernels.blocks import unpack
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0)
creator.create("TwoGoals", base.Fitness, weights=(1.0, -1.0))
creator.create("OwnGraph", dgp.DecisionGraph, fitness=creator.TwoGoals, notes=list)


def make(**settings):
    return dgp.make_toolbox(FRAME, LABELS, **{"population_size": 40, "random_state": 0} | settings)


def counted(calls):
    def decorate(function):
        def wrapper(*args, **kwargs):
            calls.append(1)
            return function(*args, **kwargs)

        return wrapper

    return decorate


def test_new_graphs_follow_section_3_1():
    graphs = make().population(n=200)
    assert isinstance(make(), base.Toolbox)
    assert all(graph.roots.tolist() == list(range(50)) for graph in graphs)
    assert set(np.concatenate([graph.connections.ravel() for graph in graphs])) == set(range(200))
    assert set(np.concatenate([graph.terminal_connections for graph in graphs])) == set(range(100))


def test_mutation_redraws_each_gene_at_its_rate():
    toolbox = make()
    parent = toolbox.individual()
    changed = np.array([toolbox.mutate(toolbox.clone(parent))[0].genes != parent.genes for _ in range(3000)])
    expected = 0.02 * (1 - 1 / parent.limits)
    assert changed.mean() == pytest.approx(expected.mean(), rel=0.03)
    assert changed.mean(axis=0) == pytest.approx(expected, abs=0.012)


def test_crossover_swaps_whole_nodes_at_its_rate():
    toolbox, swapped = make(), []
    for _ in range(500):
        zeros, ones = toolbox.population(n=2)
        zeros[:], ones[:] = 0, 1
        zeros, ones = toolbox.mate(zeros, ones)
        assert (zeros.genes + ones.genes == 1).all()
        assert (zeros.connections == zeros.attributes[:, None]).all()
        swapped.append([zeros.roots.mean(), zeros.attributes.mean(), zeros.terminal_connections.mean()])
    assert np.mean(swapped, axis=0) == pytest.approx([0.1] * 3, abs=0.01)


def test_a_generation_is_3_elites_200_crossed_and_300_mutated():
    toolbox, mated, mutated = make(population_size=503), [], []
    toolbox.decorate("mate", counted(mated))
    toolbox.decorate("mutate", counted(mutated))
    assert len(dgp.evolve(toolbox, 1).population) == 503
    assert (len(mated), len(mutated)) == (100, 300)


def test_a_tenth_of_each_sample_is_rows_that_the_elite_got_wrong():
    toolbox = make()
    elite, sizes, hits = toolbox.individual(), set(), []
    accuracy = toolbox.measure(elite)["accuracy"]
    right = unpack(toolbox.scoring.inspect(elite)[1].right, len(toolbox.training.labels))
    toolbox.samples._sample = lambda copies: (sizes.add(copies.sum()), hits.append(copies[right].sum()))
    for _ in range(300):
        toolbox.resample(elite)
    assert sizes == {200}
    assert np.mean(hits) == pytest.approx(180 * accuracy, abs=1)


@pytest.mark.parametrize(
    "name", ["individual", "mate", "mutate", "select", "evaluate", "clone", "map", "breed", "resample"]
)
def test_a_decorated_operator_runs_and_leaves_the_result_alone(name):
    toolbox, calls = make(), []
    toolbox.decorate(name, counted(calls))
    assert dgp.evolve(toolbox, 4).population == dgp.evolve(make(), 4).population
    assert calls


def test_a_penalty_decorator_is_not_skipped():
    toolbox = make()
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda graph: False, -7.0))
    result = dgp.evolve(toolbox, 2)
    assert (
        set(result.logbook.select("fitness"))
        == {-7}
        == {best.fitness.values[0] for best in result.hall_of_fame}
    )


@pytest.mark.parametrize(
    "run",
    [
        lambda *a, **k: algorithms.eaSimple(*a, 0.5, 0.5, 15, **k),
        lambda *a, **k: algorithms.eaMuPlusLambda(*a, 40, 80, 0.4, 0.6, 15, **k),
        lambda *a, **k: algorithms.eaMuCommaLambda(*a, 40, 80, 0.4, 0.6, 15, **k),
    ],
)
def test_stock_algorithms_improve_the_population(run):
    random.seed(0)
    toolbox, hall_of_fame = make(), tools.HallOfFame(3)
    statistics = tools.Statistics(lambda graph: graph.fitness.values[0])
    statistics.register("mean", np.mean)
    _, logbook = run(toolbox.population(), toolbox, stats=statistics, halloffame=hall_of_fame, verbose=False)
    assert logbook[-1]["mean"] > logbook[0]["mean"]
    assert (toolbox.freeze(hall_of_fame[0]).predict(FRAME) == LABELS).mean() == hall_of_fame[
        0
    ].fitness.values[0]
    assert len(dgp.plot_logbook(logbook).axes) == 1


def test_nsga2_trades_accuracy_for_size_with_the_users_own_classes():
    random.seed(0)
    toolbox = dgp.make_toolbox(
        *mixed_table(0, 400, 4), fitness=("accuracy", "size"), population_size=40, random_state=0
    )
    front = tools.ParetoFront()
    toolbox.register("individual", tools.initIterate, creator.OwnGraph, toolbox.individual)
    toolbox.register("select", tools.selNSGA2, nd="log")
    algorithms.eaMuPlusLambda(
        toolbox.population(), toolbox, 40, 80, 0.4, 0.6, 20, halloffame=front, verbose=False
    )
    assert len({graph.fitness.values for graph in front}) > 1
    for graph in [*front, *dgp.evolve(toolbox, 2).population]:
        assert (type(graph), type(graph.fitness), graph.notes) == (creator.OwnGraph, creator.TwoGoals, [])
    assert front[0].fitness.values == tuple(map(toolbox.measure(front[0]).get, ["accuracy", "size"]))


def test_stock_operators_work_on_the_genes():
    toolbox = make()
    first, second = toolbox.population(n=2)
    total = first.genes + second.genes
    tools.cxTwoPoint(first, second)
    assert (first.genes + second.genes == total).all()
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=(first.limits - 1).tolist(), indpb=0.02)
    toolbox.register("select", tools.selTournament, tournsize=3)
    assert dgp.evolve(toolbox, 3).logbook[-1]["accuracy"] > 0.7


def test_a_process_pool_as_map_gives_the_same_run():
    toolbox = make()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        toolbox.register("map", pool.map)
        assert dgp.evolve(toolbox, 3).model == dgp.evolve(make(), 3).model


def test_individuals_and_toolboxes_copy_and_pickle():
    toolbox = make()
    graph = toolbox.individual()
    graph.fitness.values = toolbox.evaluate(graph)
    for twin in (copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert (twin, twin.fitness.values) == (graph, graph.fitness.values)
        twin[0] += 1
        assert twin != graph
    assert dgp.evolve(pickle.loads(pickle.dumps(toolbox)), 2).model == dgp.evolve(toolbox, 2).model


@pytest.mark.parametrize(
    "spoil",
    [
        lambda graph: graph.roots.fill(100),
        lambda graph: graph.attributes.fill(10_000),
        lambda graph: graph.connections.fill(-1),
        lambda graph: graph.terminal_connections.fill(150),
        lambda graph: setattr(graph, "genes", graph.genes[:-1]),
        lambda graph: setattr(graph, "genes", graph.genes + 0.5),
        lambda graph: setattr(graph, "genes", graph.genes.astype(np.int64) + 2**32),
    ],
)
def test_a_malformed_genome_raises(spoil):
    toolbox = make()
    toolbox.register("mutate", lambda graph: (spoil(graph), graph)[1:])
    with pytest.raises(ValueError, match="Malformed genome"):
        dgp.evolve(toolbox, 1)


def test_a_fitness_function_gets_counts_levels_and_confusion():
    def accuracy(counts, levels, confusion):
        assert counts.shape == (len(levels), 2)
        assert levels.min() >= 1
        return confusion.trace() / confusion.sum()

    assert dgp.evolve(make(fitness=accuracy), 3).population == dgp.evolve(make(), 3).population
    with pytest.raises(ValueError, match="NaN"):
        dgp.evolve(make(fitness=lambda *_: np.nan), 1)


@pytest.mark.parametrize("fitness", ["accuracy", "sei", "balanced_accuracy"])
def test_on_fixed_data_the_best_never_falls(fitness):
    result = dgp.evolve(make(resample=False, fitness=fitness), 20)
    best = result.logbook.select("fitness")
    assert best == sorted(best)
    assert result.hall_of_fame[0].fitness.values == (best[-1],)
    assert min(result.logbook.select("sei")) > 0 < min(result.logbook.select("size"))


def test_the_hall_of_fame_is_scored_on_all_rows():
    toolbox = make()
    for graph in dgp.evolve(toolbox, 10).hall_of_fame:
        assert graph.fitness.values[0] == (toolbox.freeze(graph).predict(FRAME) == LABELS).mean()


def test_a_seed_fixes_the_run_in_any_threads_and_leaves_global_state_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda n_jobs: dgp.evolve(make(n_jobs=n_jobs), 10).model, [1, 2, 3]))
    assert models[0] == models[1] == models[2] != dgp.evolve(make(random_state=1), 10).model
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_nsga2_in_evolve_keeps_a_pareto_front():
    toolbox = make(fitness=("accuracy", "size"))
    toolbox.register("select", tools.selNSGA2)
    result = dgp.evolve(toolbox, 30)
    accuracies, sizes = zip(*(graph.fitness.values for graph in result.hall_of_fame), strict=True)
    assert list(accuracies) == sorted(set(accuracies), reverse=True) and list(sizes) == sorted(
        set(sizes), reverse=True
    )
    assert len(result.population) == 40
    assert sizes[-1] < min(graph.fitness.values[1] for graph in dgp.evolve(toolbox, 0).population) - 5


def test_a_decorator_on_breed_may_edit_the_children():
    def one_root(breed):
        def wrapper(population):
            children = breed(population) + []
            for child in children:
                child.roots[:] = 0
            return children

        return wrapper

    toolbox = make()
    toolbox.decorate("breed", one_root)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    assert not any(graph.roots.any() for graph in dgp.evolve(toolbox, 2).population)


def test_a_given_population_takes_the_new_toolboxs_objective():
    sizes = dgp.evolve(make(fitness="size"), 10, population=dgp.evolve(make(), 2).population).logbook.select(
        "size"
    )
    assert sizes[-1] < sizes[0]


def changed_shares(toolbox):
    """Of the roots, the attributes and the two kinds of connection."""
    parent = toolbox.individual()
    children = [toolbox.mutate(toolbox.clone(parent))[0] for _ in range(300)]
    views = ("roots", "attributes", "connections", "terminal_connections")
    return [np.mean([getattr(child, view) != getattr(parent, view) for child in children]) for view in views]


def test_each_kind_of_gene_has_its_own_mutation_and_rate():
    toolbox = make(root_mutation_rate=0.3, attribute_mutation_rate=0, mutation_rate=0.1)
    assert changed_shares(toolbox) == pytest.approx([0.3, 0, 0.1, 0.1], rel=0.07)
    toolbox.decorate("mutate_roots", counted(calls := []))
    toolbox.unregister("mutate_connections")
    assert changed_shares(toolbox) == pytest.approx([0.3, 0, 0, 0], rel=0.07)
    dgp.evolve(toolbox, 1)
    assert len(calls) == 300 + 23


def test_uniform_mutation_takes_the_limits():
    toolbox = make()
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=toolbox.individual().limits - 1, indpb=0.5)
    assert changed_shares(toolbox)[0] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("branching", ["binary", "multiway"])
def test_the_size_objective_is_the_size_of_the_model(branching):
    table = mixed_table(0, 700, 4)
    toolbox = dgp.make_toolbox(
        *table,
        fitness=("accuracy", "size"),
        branching=branching,
        selection="nsga2",
        population_size=40,
        random_state=0,
    )
    for graph in [*toolbox.population(n=10), *dgp.evolve(toolbox, 40).hall_of_fame]:
        model = toolbox.freeze(graph)
        assert toolbox.evaluate(graph) == ((model.predict(table[0]) == table[1]).mean(), model.n_tests)


def test_a_dict_of_factors_is_a_weighted_sum():
    toolbox = make(fitness={"accuracy": 2, "size": -0.01})
    measures = toolbox.measure(graph := toolbox.individual())
    assert toolbox.evaluate(graph) == pytest.approx([2 * measures["accuracy"] - 0.01 * measures["size"]])


def test_class_weights_may_name_text_that_looks_like_numbers():
    toolbox = dgp.make_toolbox(FRAME, LABELS.str[-1], class_weight={"0": 1, "1": 5})
    assert toolbox.training.class_weights == pytest.approx([200 / 6, 1000 / 6])
