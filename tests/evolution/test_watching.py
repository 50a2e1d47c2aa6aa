"""Statistics, halls of fame, callbacks and validation rows, for both kinds of graph."""

import pickle
from functools import partial

import numpy as np
import pytest
from deap import tools

import dgp
from tests.strategies import mixed_table

TABLE, HELD = mixed_table(0, 200, 3), mixed_table(1, 700, 3)
KINDS = {
    "published": (dgp.make_toolbox, dgp.DecisionGraphClassifier, {"population_size": 30}),
    "pruned": (
        dgp.make_toolbox,
        dgp.DecisionGraphClassifier,
        {"population_size": 30, "prune": True, "branching": "multiway"},
    ),
    "compact": (dgp.make_compact_toolbox, dgp.CompactGraphClassifier, {"max_tests": 4, "teacher": None}),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def make(kind):
    return partial(kind[0], *TABLE, random_state=0, **kind[2])


def statistics():
    both = tools.MultiStatistics(
        fitness=tools.Statistics(lambda graph: graph.fitness.values),
        size=tools.Statistics(lambda graph: graph.genes.sum()),
    )
    both.register("mean", np.mean, axis=0)
    return both


@pytest.mark.parametrize("islands", [1, 2])
def test_statistics_are_logged_in_chapters(make, islands):
    result = dgp.evolve(make(), 3, stats=statistics(), islands=islands)
    logbook = result.logbook
    assert np.ravel(logbook.chapters["fitness"].select("mean")) == pytest.approx(
        logbook.select("mean_fitness")
    )
    assert logbook.chapters["size"][-1]["mean"] == np.mean([graph.genes.sum() for graph in result.population])
    assert "mean" in str(logbook) and len(dgp.plot_logbook(logbook, ["fitness.mean", "size"]).axes) == 2


def test_plain_statistics_and_every_measure_are_logged(make):
    toolbox, plain = make(), tools.Statistics(len)
    plain.register("longest", max)
    toolbox.decorate("measure", lambda measure: lambda graph: measure(graph) | {"first": int(graph[0])})
    elites = []
    logbook = dgp.evolve(toolbox, 2, stats=plain, callback=lambda now: elites.append(now.elite)).logbook
    assert logbook.select("first", "longest") == ([elite[0] for elite in elites], [len(elites[0])] * 3)
    plain.register("size", max)
    with pytest.raises(ValueError, match="'size' already"):
        dgp.evolve(toolbox, 0, stats=plain)


@pytest.mark.parametrize("islands", [1, 2])
def test_a_callback_sees_each_generation_and_stops_the_run(make, islands):
    seen = []

    def callback(generation):
        seen.append((generation.number, generation.island))
        assert generation.elite.fitness == max(graph.fitness for graph in generation.population)
        return generation.entry["gen"] == 2

    stopped = dgp.evolve(make(), 50, callback=callback, islands=islands)
    assert seen == [(number, island) for number in range(3) for island in range(islands)]
    assert stopped.population == dgp.evolve(make(), 2, islands=islands).population


def test_validation_accuracy_is_that_of_each_elites_model(make):
    toolbox, elites = make(), []
    logbook = dgp.evolve(toolbox, 5, validation=HELD, callback=lambda now: elites.append(now.elite)).logbook
    hits = [toolbox.freeze(elite).predict(HELD[0]) == HELD[1] for elite in elites]
    assert logbook.select("validation_accuracy") == [own.mean() for own in hits]
    assert (toolbox.hits(elites, HELD) == hits).all()
    assert "Elite's validation accuracy" in [panel.get_title() for panel in dgp.plot_logbook(logbook).axes]


@pytest.mark.parametrize("islands", [1, 2])
def test_the_users_hall_of_fame_is_filled(make, islands):
    hall = tools.HallOfFame(2)
    assert dgp.evolve(make(), 3, halloffame=hall, islands=islands).hall_of_fame is hall
    usual = dgp.evolve(make(), 3, islands=islands).hall_of_fame
    assert [graph.fitness for graph in hall] == [graph.fitness for graph in usual[:2]]


def test_all_of_it_resumes_from_a_checkpoint(make, tmp_path):
    def run(generations, checkpoint):
        watchers = {"stats": statistics(), "validation": HELD, "halloffame": tools.HallOfFame(4)}
        result = dgp.evolve(
            make(), generations, callback=lambda now: now.number == 4, checkpoint=checkpoint, **watchers
        )
        return (
            [entry | {"time": 0} for entry in result.logbook],
            repr(result.logbook.chapters["fitness"][:]),
            list(result.hall_of_fame),
        )

    run(2, tmp_path)
    assert run(9, tmp_path) == run(9, tmp_path) == run(9, None)
    assert len(list(tmp_path.iterdir())) == 1


def test_an_estimator_takes_the_same_and_gives_its_hall_of_fame_as_models(kind):
    hall, seen = tools.HallOfFame(3), []
    fitted = kind[1](
        generations=2, stats=statistics(), halloffame=hall, callback=seen.append, random_state=0, **kind[2]
    )
    fitted.fit(*TABLE, validation=HELD)
    assert fitted.logbook_[-1]["validation_accuracy"] == fitted.score(*HELD)
    assert (len(seen), len(hall), len(fitted.hall_of_fame_models_)) == (3, 0, 3)
    toolbox = kind[0](*TABLE, random_state=0, **kind[2])
    assert pickle.loads(pickle.dumps(fitted.hall_of_fame_models_)) == list(
        map(toolbox.freeze, fitted.hall_of_fame_)
    )


@pytest.mark.parametrize("name", ["stats", "halloffame", "callback", "validation"])
def test_a_wrong_watcher_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        dgp.evolve(dgp.make_toolbox(*TABLE), 0, **{name: 5})
