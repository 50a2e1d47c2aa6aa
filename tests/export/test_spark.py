"""Spark's query, wherever pyspark is installed."""

import datetime

import pytest

from dgp.data.columns import Column
from tests.awkward import as_table, awkward_model, calendar_model, edge_rows
from tests.databases import outputs
from tests.export.test_sql import stump

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def score():
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "sql.session.timeZone": "Asia/Kolkata"}
    spark = builder.config(map={f"spark.{key}": own for key, own in settings.items()}).getOrCreate()

    def score(model, rows, kinds, **more):
        schema = ", ".join(
            f"`{column.name}` {kind}" for column, kind in zip(model.columns, kinds, strict=True)
        )
        spark.createDataFrame([tuple(row.values()) for row in rows], schema).createOrReplaceTempView("data")
        result = spark.sql(model.export("sql", dialect="spark", **more))
        return outputs(result.columns, result.collect())

    yield score
    spark.stop()


@pytest.mark.parametrize("seed", range(1, 12, 2))
def test_cards_give_predicts_answers_and_reasons(score, seed):
    model = awkward_model(seed, names=["a b", "it's", "größe", "select", "c", "d"])
    rows = [
        {name: float(cell) if type(cell) is int else cell for name, cell in row.items()}
        for row in edge_rows(model.scorer, 40)
    ]
    kinds = ["DOUBLE", "DOUBLE", "TIMESTAMP_NTZ", "STRING", "BOOLEAN", "DOUBLE"]
    found = score(model, rows, kinds, reasons=1)
    assert [row[0] for row in found] == model.predict(as_table(rows)).tolist()
    assert [row[-3] or "" for row in found] == model.reasons(as_table(rows), 1)["reason_1"].astype(
        object
    ).fillna("").tolist()


def test_text_is_not_compared_as_an_integer(score):
    found = score(stump(Column("x", "number"), 9.0), [{"x": x} for x in ("9", "9.5", "abc")], ["STRING"])
    assert [row[0] for row in found] == ["no", "yes", None]


def test_a_timestamp_does_not_depend_on_the_sessions_time_zone(score):
    model, rows, codes = calendar_model()
    instants = [{"day": row["day"] and row["day"].replace(tzinfo=datetime.UTC)} for row in rows]
    assert [row[0] for row in score(model, instants, ["TIMESTAMP"])] == codes
