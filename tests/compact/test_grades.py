"""Ordered labels share one column of points."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.cli import main

GRADES = ["poor", "fair", "good", "best"]


def wines(n_rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(2), columns=["alcohol", "acid", "noise"])
    return frame, np.digitize(2 * frame["alcohol"] - frame["acid"] + rng.logistic(size=n_rows), [-2, 0, 2])


def test_grades_print_in_their_order_and_rise_with_the_total():
    frame, codes = wines()
    labels = pd.Categorical.from_codes(codes, GRADES, ordered=True)
    fitted = dgp.CompactGraphClassifier(monotonic_cst={"acid": -1}, random_state=0).fit(frame, labels)
    model, (new, new_codes) = fitted.model_, wines(5000, 1)
    assert set(model.importances) == {"alcohol", "acid"} and "points" in model.to_frame()
    assert [line.split(",")[0] for line in str(model).splitlines() if ", about %" in line][:4] == GRADES
    shares = pd.DataFrame(model.predict_proba(new), columns=model.classes)[GRADES]
    assert shares.mean().tolist() == pytest.approx(np.bincount(new_codes) / 5000, abs=0.02)
    assert (np.diff(shares.cumsum(axis=1).groupby(model.totals(new)).mean(), axis=0) < 1e-9).all()
    assert "towards best" in model.reasons(new).attrs["meaning"]
    assert dgp.validate(fitted, frame, labels, quick=True).trials[0].own["accuracy"] > 0.5
    assert model.refit(new, np.take(GRADES, new_codes)).scorer.target.ranks == model.scorer.target.ranks


@pytest.mark.parametrize(
    ("labels", "flags", "n_totals", "said"),
    [
        ([3, 4, 5, 6], [], 1, "ordered grades"),
        ([4, 6, 3, 5], [], 4, "taken as codes"),
        ([3, 4, 5, 6], ["--task", "classes"], 4, "Target"),
        (GRADES, ["--order", "Quality=" + ",".join(GRADES)], 1, "'quality': poor"),
    ],
)
def test_the_command_tells_grades_from_codes(labels, flags, n_totals, said, tmp_path, capsys):
    frame, codes = wines(1000)
    frame.assign(quality=np.take(labels, codes)).to_csv(tmp_path / "a.csv", index=False)
    assert main(["fit", str(tmp_path / "a.csv"), *flags, "-o", str(tmp_path / "m.json")]) == 0
    assert said in capsys.readouterr().err and len(dgp.load(tmp_path / "m.json").scorer.start) == n_totals


def test_the_command_takes_counts_as_a_number(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"is_young": rng.integers(2, size=4000)})
    frame.assign(claims=rng.poisson(0.08 + 0.27 * frame["is_young"])).to_csv(tmp_path / "a.csv", index=False)
    assert main(["fit", str(tmp_path / "a.csv"), "-o", str(tmp_path / "m.json")]) == 0
    assert dgp.load(tmp_path / "m.json").predict([[0], [1]]) == pytest.approx([0.08, 0.35], abs=0.025)
