from functools import partial

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import confusion_matrix, recall_score

import dgp
from experiments.made_up import clusters
from tests.awkward import as_table, awkward_model, edge_rows
from tests.strategies import seeds

FRAME, LABELS = clusters(9000, [0.75, 0.25], seed=0, separation=0.7)
TRAIN, TEST = (FRAME[:1500], LABELS[:1500]), (FRAME[1500:], LABELS[1500:])
MAKERS = [
    partial(dgp.CompactGraphClassifier, 6, generations=1, teacher=None, random_state=0),
    partial(dgp.DecisionGraphClassifier, population_size=30, generations=10, random_state=0),
]


@given(seeds)
def test_the_decision_has_the_least_expected_cost(seed):
    plain = awkward_model(seed)
    costs = np.random.default_rng(seed).uniform(0.1, 10, len(plain.classes))
    model, rows = (
        plain.decide(costs=dict(zip(plain.scorer.target.labels, costs, strict=True))),
        as_table(edge_rows(plain.scorer, 40)),
    )
    assert (model.predict_proba(rows) == plain.predict_proba(rows)).all()
    assert (
        model.predict(rows).tolist()
        == model.classes[(model.predict_proba(rows) * costs).argmax(axis=1)].tolist()
    )


@pytest.mark.parametrize("make", MAKERS)
def test_costs_lower_the_cost_and_are_kept_everywhere(make, tmp_path):
    plain, costly = make().fit(*TRAIN), make(costs={1: 5}).fit(*TRAIN)
    costs = [
        (confusion_matrix(TEST[1], own.predict(TEST[0])) * [[0, 1], [5, 0]]).sum() for own in (plain, costly)
    ]
    assert costs[1] < 0.9 * costs[0] and "5 for a missed 1" in " ".join(str(costly.model_).split())
    plain.model_.save(tmp_path / "model.json")
    changed = dgp.load(tmp_path / "model.json").decide(costs={"1": 5})
    assert (changed, changed.record) == (costly.model_, costly.model_.record)
    assert np.array_equal(changed.record.confusion, confusion_matrix(TRAIN[1], costly.predict(TRAIN[0])))
    assert changed.decide() == plain.model_
    for model in [*costly.hall_of_fame_models_, *getattr(costly, "front_", [])]:
        assert model.scorer.target.decision == changed.scorer.target.decision


def test_a_wanted_recall_holds_on_new_rows():
    """One fit's recall has a standard deviation of 0.02, so the mean of three is judged."""
    found = []
    for first in (0, 1500, 3000):
        fitted = MAKERS[0](recall={1: 0.9}).fit(FRAME[first : first + 1500], LABELS[first : first + 1500])
        found.append(recall_score(LABELS[4500:], fitted.predict(FRAME[4500:])))
    assert 0.87 < np.mean(found) < 0.94
    assert "90% of 1 in rows held out" in " ".join(str(fitted.model_).split())
    lower = fitted.model_.decide(*TEST, recall={1: 0.5})
    totals = lower.totals(TEST[0])[TEST[1] == 1]
    least = totals[lower.predict(TEST[0])[TEST[1] == 1] == 1].min()
    assert np.mean(totals > least) <= 0.5 <= np.mean(totals >= least)


@pytest.mark.parametrize("scaling", [None, (600, 50, 20)])
def test_a_cutoff_by_hand(scaling):
    model = MAKERS[0](scaling=scaling).fit(*TRAIN).model_
    totals = model.totals(TEST[0])
    for cutoff in np.unique(totals)[::3].tolist():
        changed = model.decide(cutoff=cutoff)
        assert ((changed.predict(TEST[0]) == (0 if scaling else 1)) == (totals >= cutoff)).all()
        assert f"A total of {cutoff} or more" in str(changed)


@pytest.mark.parametrize(("label", "place"), [(None, 0), (1, 1)])
def test_scaled_totals_are_the_odds(label, place, tmp_path):
    fitted = MAKERS[0](scaling=dgp.Scaling(600, 50, 20, label)).fit(*TRAIN)
    chances, model = fitted.predict_proba(TEST[0])[:, place], fitted.model_
    assert 600 + 20 * np.log2(chances / (1 - chances) / 50) == pytest.approx(model.totals(TEST[0]), abs=0.01)
    assert chances.mean() == pytest.approx(np.mean(TEST[1] == place), abs=0.02)
    assert f"Start at {model.to_frame().loc[0, 'points']}," in str(model)
    model.save(tmp_path / "model.json")
    assert dgp.load(tmp_path / "model.json") == model


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": {7: 2}}, "costs names 7"),
        ({"costs": {1: 0}}, "positive"),
        ({"costs": [1, 5]}, "costs must be a dict"),
        ({"recall": {1: 90}}, "recall must be"),
        ({"recall": {1: 0.9}, "costs": {1: 2}}, "not both"),
        ({"scaling": (600, -1, 20)}, "scaling needs"),
        ({"scaling": (600, 50, 20, "good")}, "scaling names 'good'"),
    ],
)
def test_impossible_decisions_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        MAKERS[0](**settings).fit(*TRAIN)
