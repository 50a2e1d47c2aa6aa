"""Polars and Arrow tables give what the same pandas frame gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dgp

RNG = np.random.default_rng(0)
N = 400
LEVELS = ["calm", "windy", "gale"]
FRAME = pd.DataFrame(
    {
        "size": np.where(RNG.random(N) < 0.1, np.nan, RNG.normal(size=N)),
        "count": pd.array(np.where(RNG.random(N) < 0.1, None, RNG.integers(5, size=N)), "Int64"),
        "town": RNG.choice(["Lyon", "Oslo", "Rome", None], N),
        "wind": pd.Categorical(RNG.choice(LEVELS, N), LEVELS, ordered=True),
        "paid": pd.array(RNG.choice([True, False, None], N), "boolean"),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=N), "D"),
    }
)
AMOUNTS = (
    FRAME["size"].fillna(1)
    + FRAME["count"].fillna(0).astype(int) / 2
    + (FRAME["town"] == "Oslo") * 2
    + FRAME["wind"].cat.codes
    + FRAME["paid"].fillna(False).astype(int) * 2
    + (FRAME["day"] > "2021-01-01") * 2
).rename("amount")
LABELS = pd.Series(np.where(AMOUNTS.median() < AMOUNTS, "high", "low"), name="level")
WEIGHTS = pd.Series(RNG.integers(1, 3, N), name="weight")


def as_polars(thing):
    if isinstance(thing, pd.Series):
        return pl.from_pandas(thing)
    return (
        pl.from_pandas(thing)
        .cast({"wind": pl.String, "day": pl.Date, "count": pl.Int128})
        .cast({"wind": pl.Enum(LEVELS)})
    )


def as_arrow(thing):
    if isinstance(thing, pd.Series):
        return pa.chunked_array([pa.array(thing)])
    return pa.Table.from_pandas(thing, preserve_index=False).replace_schema_metadata()


@pytest.mark.parametrize("convert", [as_polars, as_arrow])
@pytest.mark.parametrize(
    ("make", "target"),
    [
        (dgp.CompactGraphClassifier, LABELS),
        (dgp.CompactGraphRegressor, AMOUNTS),
        (dgp.DecisionGraphClassifier, LABELS),
    ],
)
def test_they_fit_and_predict_alike(convert, make, target):
    named = target.rename(None) if convert is as_arrow else target  # Arrow's arrays have no name
    frame = FRAME if convert is as_arrow else FRAME.astype({"wind": str})  # an Enum says nothing of order
    expected = make(generations=0, random_state=0).fit(frame, named, WEIGHTS)
    table = convert(FRAME)
    fitted = make(generations=0, random_state=0).fit(table, convert(target), convert(WEIGHTS))
    assert len(fitted.model_.columns) >= 4 and fitted.model_ == expected.model_
    assert fitted.model_.scorer.target.name == named.name
    assert fitted.feature_names_in_.tolist() == list(FRAME)
    for rows in (slice(None), slice(3, 4)):
        assert fitted.predict(table[rows]).tolist() == expected.predict(FRAME[rows]).tolist()
    assert fitted.score(table, convert(target)) == expected.score(FRAME, target)
    assert fitted.model_.explain(table[3:4]).totals == expected.model_.explain(FRAME[3:4]).totals
    assert fitted.model_.drift(table).equals(expected.model_.drift(FRAME))


@pytest.mark.parametrize("convert", [as_polars, as_arrow])
def test_the_other_ways_in_take_them(convert):
    graph = dgp.CompactGraphClassifier(3, generations=0, teacher=None, random_state=0)
    model = graph.fit(FRAME, LABELS).model_

    def results(rows, labels, groups):
        return [
            str(dgp.validate(graph, rows, labels, groups=groups, test=(rows, labels), folds=2, quick=True)),
            model.refit(rows, labels, drop=[1]),
            model.decide(rows, labels, recall={"high": 0.95}),
            model.reasons(rows).to_csv(),
            dgp.sei(model, rows, labels).value,
            dgp.evolve(
                dgp.make_toolbox(rows, labels, random_state=0), 0, validation=(rows, labels)
            ).model.scorer.nodes,
        ]

    given = (FRAME, LABELS, pd.Series(np.arange(N) // 2, name="groups"))
    assert results(*map(convert, given)) == results(*given)


def test_a_lazy_frame_is_refused_with_its_remedy():
    with pytest.raises(TypeError, match=r"collect\(\)"):
        dgp.CompactGraphClassifier().fit(as_polars(FRAME).lazy(), LABELS)
