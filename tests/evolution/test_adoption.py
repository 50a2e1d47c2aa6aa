"""Graphs that move from one table's toolbox to another's."""

import pickle
from functools import partial

import numpy as np
import pytest

import dgp
from tests.strategies import mixed_table

FRAME, LABELS = mixed_table(0, 900, 3)
MAKERS = {
    "binary": partial(dgp.make_toolbox, population_size=60, random_state=0),
    "multiway": partial(dgp.make_toolbox, population_size=60, branching="multiway", random_state=0),
    "compact": partial(dgp.make_compact_toolbox, max_tests=5, teacher=None, random_state=0),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def test_the_same_rows_in_other_columns_give_the_same_predictions(make):
    result, other = dgp.evolve(make(FRAME, LABELS), 5), make(FRAME.iloc[:, ::-1], LABELS)
    elite, model = pickle.loads(pickle.dumps(result.hall_of_fame[0])), result.hall_of_fame_models[0]
    for source in (elite, model):
        assert (other.freeze(other.adopt(source)).predict(FRAME) == model.predict(FRAME)).mean() > 0.99
    with pytest.raises(ValueError, match="adopt"):
        other.evaluate(elite)


def test_another_split_starts_where_the_first_ended(make):
    first = dgp.evolve(make(FRAME[:600], LABELS[:600]), 30)
    rows = FRAME[300:].iloc[:, ::-1].replace({"colour": {"blue": "teal"}}), LABELS[300:]
    for given in (
        {"population": first.hall_of_fame},
        {"seeds": first.model},
        {"seeds": first.hall_of_fame, "islands": 2},
    ):
        second = dgp.evolve(make(*rows), 0, **given)
        assert second.logbook[0]["accuracy"] > np.mean(first.model.predict(rows[0]) == rows[1]) - 0.02


def test_seeds_take_only_the_first_places():
    toolbox = MAKERS["binary"](FRAME, LABELS)
    seed = toolbox.individual()
    fitted = dgp.DecisionGraphClassifier(generations=0, seeds=[seed], callback=(seen := []).append)
    fitted.fit(FRAME, LABELS)
    assert len(seen[0].population) == 503 and seen[0].population.count(seed) == 1


def test_what_cannot_be_adopted_is_refused():
    published, compact = (MAKERS[name](FRAME, LABELS) for name in ("binary", "compact"))
    for toolbox, graph, cause in [
        (published, compact.individual(), "compact toolbox"),
        (compact, published.individual(), "Only a scorecard"),
        (MAKERS["binary"](FRAME, LABELS, n_terminals=5), published.individual(), "100 terminals"),
        (MAKERS["binary"](FRAME.add_prefix("x"), LABELS), published.individual(), "none of this table's"),
    ]:
        with pytest.raises(ValueError, match=cause):
            toolbox.adopt(graph)
