from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import dgp
from dgp.graph.predict import Predictor
from dgp.graph.record import make_record
from tests.strategies import decoded, every_row, mixed_table, random_page, seeds

ROWS = every_row()[::3]


def with_record(graph):
    labels = np.arange(len(ROWS)) % len(graph.classes)
    return dgp.Model(graph, make_record(Predictor(graph), ROWS.T, labels, np.ones(len(ROWS), int), None))


@given(seeds)
@settings(max_examples=30)
def test_a_reasons_points_are_what_its_column_alone_changes(seed):
    model, table = with_record(random_page(seed)), decoded(ROWS)

    def lead(rows):
        return model.totals(rows) @ [1, -0.5, -0.5]

    for reference, others in ((None, table), (table.iloc[7], table[7:8])):
        reasons = model.reasons(table[::9], label="x", reference=reference)
        for place, found in reasons.iterrows():
            copies = table.loc[[place] * len(others)]
            costs = {
                name: lead(copies)[0] - lead(copies.assign(**{name: others[name].to_numpy()})).mean()
                for name in table
            }
            given = {text[0]: points for text, points in found.to_numpy().reshape(-1, 2) if points > 0.01}
            assert given == pytest.approx(
                {name: cost for name, cost in costs.items() if cost > 0.01}, abs=0.01
            )
            assert list(given.values()) == sorted(given.values(), reverse=True)


def test_reasons_are_for_the_rarer_class_and_in_the_pages_words():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"income": rng.integers(10, size=4000) * 10, "job": rng.choice(["none", "fixed"], 4000)}
    )
    is_bad = rng.logistic(size=4000) < 2 * (frame["job"] == "none") - frame["income"] / 20
    model = dgp.CompactGraphClassifier(teacher=None).fit(frame, np.where(is_bad, "bad", "good")).model_
    reasons = model.reasons(pd.DataFrame({"income": [40, 90], "job": ["none", "fixed"]}, index=[5, 9]))
    assert reasons.loc[5, "reason_1"] in ("job is none", "job is not fixed")
    assert reasons.loc[5, "reason_2"] in ("income < 50", "income <= 40")
    assert reasons.loc[9].isna().all() and "towards bad" in reasons.attrs["meaning"]


def test_the_table_of_a_page_counts_each_lines_rows_and_events():
    frame, labels = mixed_table(0, 500)
    frame = frame.rename(columns={"colour": "=cmd()"})
    model = dgp.CompactGraphClassifier(max_depth=1, random_state=0).fit(frame, labels).model_
    table = model.to_frame()
    steps = pd.concat(
        [
            model.explain(row).to_frame().assign(label=label)
            for row, label in zip(frame.to_dict("records"), labels, strict=True)
        ]
    )
    applied = steps[steps["points_class 1"] != 0].groupby("rule")["label"]
    assert table["rows"].tolist() == [500, *applied.size()]
    assert table["rate of class 1"][1:].tolist() == pytest.approx(
        applied.agg(lambda own: (own == "class 1").mean()).tolist()
    )
    assert table["condition"].str.contains("=cmd").any() and not table["condition"].str.startswith("=").any()


def test_other_graphs_have_neither():
    model = with_record(random_page(0))
    model.graph = replace(model.graph, lines=None)
    for call in (model.to_frame, lambda: model.reasons({}), lambda: model.refit({}, [])):
        with pytest.raises(ValueError, match="Only a compact graph"):
            call()
