"""An ID is a category, a group or nothing, alike in Python and on the command line."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

import dgp
from dgp.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:The column")


def card():
    return dgp.CompactGraphClassifier(generations=0, random_state=0)


@pytest.fixture
def command(tmp_path, capsys):
    def command(frame, labels):
        frame.assign(label=labels).to_csv(tmp_path / "data.csv", index=False)
        assert (
            main(["fit", str(tmp_path / "data.csv"), "-o", str(tmp_path / "m.json"), "--generations", "0"])
            == 0
        )
        return dgp.load(tmp_path / "m.json"), "".join(capsys.readouterr())

    return command


@pytest.mark.parametrize("spell", [int, "S{}".format])
def test_an_id_with_many_rows_for_each_value_is_a_category(command, spell):
    rng = np.random.default_rng(0)
    store, effects = rng.integers(40, size=6000), rng.normal(0, 1.5, 40)
    frame = pd.DataFrame({"store_id": map(spell, store.tolist()), "noise": rng.normal(size=6000)})
    labels = effects[store] + rng.logistic(size=6000) > 0
    as_shop = card().fit(shops := pd.DataFrame({"shop": store.astype(str)}), labels).score(shops, labels)
    for model in (card().fit(frame, labels).model_, command(frame, labels)[0]):
        assert np.mean(model.predict(frame).astype(str) == labels.astype(str)) > as_shop - 0.01 > 0.65


def test_unless_the_labels_are_constant_within_it():
    rng = np.random.default_rng(0)
    patient = np.arange(20).repeat(100)
    frame = pd.DataFrame({"patient_id": patient, "a": rng.normal(size=2000), "b": rng.normal(size=2000)})
    with pytest.warns(UserWarning, match="'patient_id' is left out.*count as groups"):
        assert not card().fit(frame, rng.integers(2, size=20)[patient]).n_tests_


@pytest.mark.parametrize("n_products", [50, 150])
def test_rows_are_grouped_by_the_id_within_which_they_are_most_alike(command, n_products):
    rng = np.random.default_rng(1)
    customer = np.arange(300).repeat(6)
    frame = pd.DataFrame(rng.normal(size=(300, 5))[customer]).add_prefix("trait ")
    frame = frame.assign(
        product_id=rng.integers(n_products, size=1800), customer_id=customer, spent=rng.random(1800)
    )
    labels = rng.integers(2, size=300)[customer]
    fitted = card().fit(frame, labels)
    found, (model, said) = dgp.validate(fitted, frame, labels, quick=True), command(frame, labels)
    assert fitted.n_tests_ <= 3 and model.n_tests == fitted.n_tests_
    assert np.abs(fitted.predict_proba(frame) - 0.5).mean() < 0.12
    for text in (str(found), said):
        assert "same customer_id stayed" in text and "same product_id" not in text
    assert found.trials[0].n_rows == 1800


@pytest.mark.parametrize("is_routing", [False, True])
def test_a_unique_id_hides_no_copies(is_routing):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.arange(150).repeat(4))
    frame = pd.DataFrame(rng.normal(size=(150, 4))[rows]).add_prefix("noise ").assign(id=range(600))
    with config_context(enable_metadata_routing=is_routing):
        found = dgp.validate(card(), frame, rng.integers(2, size=150)[rows], folds=3)
    assert found.trials[0].figures["random forest"]["accuracy"] < 0.65
