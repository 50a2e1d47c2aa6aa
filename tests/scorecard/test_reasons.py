import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import dgp
from tests.awkward import as_model
from tests.strategies import decoded, every_row, random_card, random_graph, seeds

TABLE = decoded(every_row())


@given(seeds)
def test_the_reasons_for_and_against_add_up_to_the_lead_over_the_reference(seed):
    model = as_model(random_card(seed, classes=("x", "y"), is_tidy=True), TABLE)
    counted, totals = model.scorer.target.counted, model.totals(TABLE)
    for reference, usual in ((None, totals.mean()), (TABLE.iloc[7], totals[7])):
        towards, away = (
            model.reasons(TABLE, 6, label="xy"[at], reference=reference).filter(like="_points")
            for at in (counted, 1 - counted)
        )
        assert (towards.sum(axis=1) - away.sum(axis=1)).to_numpy() == pytest.approx(totals - usual, abs=0.01)
        assert (towards.fillna(0).diff(axis=1).fillna(0) <= 0).all(axis=None)


def loans(**settings):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"income": rng.integers(10, size=4000) * 10, "job": rng.choice(["none", "fixed"], 4000)}
    )
    is_bad = rng.logistic(size=4000) < 2 * (frame["job"] == "none") - frame["income"] / 20
    return dgp.CompactGraphClassifier(teacher=None, **settings).fit(
        frame, np.where(is_bad, "bad", "good")
    ).model_, frame


@pytest.mark.parametrize(
    "settings",
    [{}, {"scaling": (600, 50, 20)}, {"scaling": dgp.Scaling(600, 50, 20, "bad"), "costs": {"bad": 5}}],
)
def test_reasons_point_towards_bad_with_one_code_and_text_for_each_test(settings):
    model, frame = loans(**settings)
    reasons = model.reasons(pd.DataFrame({"income": [0, 90], "job": ["none", "fixed"]}, index=[5, 9]))
    assert (
        reasons.loc[5, "reason_1"].startswith("income is below")
        and reasons.loc[5, "reason_2"] == "job is none"
    )
    assert reasons.loc[9].isna().all() and "towards bad" in reasons.attrs["meaning"]
    found = model.reasons(frame, 2)
    pairs = {
        pair
        for rank in "12"
        for pair in found[[f"reason_{rank}_code", f"reason_{rank}"]].dropna().itertuples(False, None)
    }
    assert sorted(code for code, _ in pairs) == ["R01", "R02"]


def test_a_graph_has_no_bands():
    model = as_model(random_graph(0))
    for call in (model.to_frame, lambda: model.reasons({}), lambda: model.refit({}, [])):
        with pytest.raises(ValueError, match="Only a scorecard"):
            call()
