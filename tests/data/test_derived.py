"""A new kind of derived column needs only its entry, and a formula in each export. A ratio shows that."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.data.derived import DERIVATIONS, Derivation

FRAME = pd.DataFrame(
    np.random.default_rng(0).lognormal(size=(800, 2)).round(2) + 0.1, columns=["debt", "pay"]
)
LABELS = (FRAME["debt"] / FRAME["pay"] >= 2).rename("late")


@pytest.fixture
def model(monkeypatch):
    ratio = Derivation("{} over {}", "number", np.divide, lambda _, below: (below > 0).all())
    monkeypatch.setitem(DERIVATIONS, "ratio", ratio)
    return dgp.CompactGraphClassifier(1, teacher=None, random_state=0).fit(FRAME, LABELS).model_


def test_it_is_found_and_read_from_both_inputs(model):
    assert (model.predict(FRAME[["pay", "debt"]]) == LABELS).mean() > 0.99
    assert model.importances == {"debt": 0.5, "pay": 0.5}
    assert model.predict([{"debt": 90, "pay": 10}, {"debt": 90, "pay": 100}]).tolist() == [True, False]
    assert " over " in str(model.explain(FRAME.iloc[0]))
    with pytest.raises(ValueError, match="'pay' has an infinite value"):
        model.predict(FRAME.assign(pay=np.inf))


def test_it_is_saved_edited_and_checked(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert dgp.load(tmp_path / "model.json") == model
    assert not model.evaluate(FRAME, LABELS).drift["has_moved"].any()
    (name,) = {"debt over pay", "pay over debt"} - set(model.to_frame()["column"])
    added = pd.DataFrame({"test": 2, "column": name, "band": ["below 1 *", "1 or more"], "points": [0, 7]})
    edited = model.edit(pd.concat([model.to_frame(), added], ignore_index=True))
    above, below = name.split(" over ")
    assert (edited.totals(FRAME) - model.totals(FRAME) == 7 * (FRAME[above] >= FRAME[below])).all()


def test_the_python_export_lacks_only_the_formula(model):
    exec(model.export("python"), program := {})
    program["_FORMULAS"]["ratio"] = lambda above, below: above / below
    assert list(map(program["predict"], FRAME.to_dict("records"))) == model.predict(FRAME).tolist()
