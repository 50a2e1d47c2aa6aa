import datetime
import functools
import math
import re
import sqlite3
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import sqlglot

from dgp import CompactGraphClassifier, CompactGraphRegressor, DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.export.sql.dialects import DIALECTS
from dgp.graph.nodes import Terminal, Test
from tests.awkward import TEXTS, as_model, as_table, awkward_model, calendar_model, edge_rows
from tests.databases import ERRORS, Database, outputs
from tests.strategies import make_graph, mixed_table

CARDS = range(1, 24, 2)
PLAIN = [own for own in TEXTS if "${" not in own]  # Spark would take that for a variable


@functools.cache
def compact_model(n_classes):
    fitted = CompactGraphClassifier(max_tests=8, generations=2, random_state=0)
    return fitted.fit(*mixed_table(0, 600, n_classes)).model_


def sql_type(column, name=""):
    if column.kind == "date":
        return "DATETIME(6)" if name == "mysql" else "TIMESTAMP"
    return {str: "TEXT", bool: "BOOLEAN"}.get(type(next(iter(column.categories), 0)), "FLOAT8")


def check(database, model, rows, types=None, table="data"):
    columns = [(column.name, types or sql_type(column, database.name)) for column in model.columns]
    database.fill(columns, [list(row.values()) for row in rows], table)
    names, results = database.score(model, table=table)
    assert names[: len(columns) + 1] == ["id", *(name for name, _ in columns)]
    assert len({name.lower() for name in names}) == len(names)
    results, table = outputs(names, results), as_table(rows)
    assert [row[0] for row in results] == model.predict(table).tolist()
    if n_classes := len(getattr(model.scorer.target, "labels", ())):
        np.testing.assert_allclose(
            [row[1 : 1 + n_classes] for row in results], model.predict_proba(table), 1e-11, 1e-300
        )
        totals = (
            model.totals(table).reshape(len(rows), -1).tolist()
            if model.scorer.kind == "scorecard"
            else [[]] * len(rows)
        )
        assert [list(row[1 + n_classes :]) for row in results] == totals


def stump(column, cut, missing=0, points=1, scale=1.0, **changes):
    nodes = (Test(Question(0, cuts=(cut,), missing=missing), (None, 1)), Terminal((0, points)))
    graph = make_graph((column.name,), (column,), ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, 0), scale=scale)
    return as_model(replace(graph, **changes))


both_forms = pytest.mark.parametrize("max_votes", [None, 1], ids=["plain", "walked"])


def models_for(database, seeds, is_numeric=False):
    """MariaDB can have no column whose name ends in a space, or has an emoji."""
    names = [own for own in TEXTS if database.name != "mysql" or not (own.endswith(" ") or "🙂" in own)]
    return [awkward_model(seed, is_numeric, names) for seed in seeds]


def test_reasons_are_those_of_python(any_database):
    for at, model in enumerate(
        models_for(any_database, range(1, 30, 2)) + models_for(any_database, range(8), True)
    ):
        rows, label = (
            edge_rows(model.scorer, 30),
            [None, getattr(model.scorer.target, "labels", ["lower"])[0]][at % 2],
        )
        any_database.fill(
            [(own.name, sql_type(own, any_database.name)) for own in model.columns],
            [list(row.values()) for row in rows],
        )
        names, results = any_database.score(model, reasons=2, label=label)
        expected = model.reasons(as_table(rows), 2, label=label).astype(object)
        assert names[-6:] == expected.columns.tolist()
        for row, wanted in zip(
            results, expected.where(expected.notna(), None).to_numpy().tolist(), strict=True
        ):
            assert list(row[-6:]) == [
                pytest.approx(own, rel=1e-12) if isinstance(own, float) else own for own in wanted
            ]


def test_the_query_is_short_and_holds_the_cards_own_points(shared_data):
    for name in ("paper/heart", "suite/segment", "regression/insurance"):
        table = pd.read_csv(shared_data / f"{name}.csv")
        make = CompactGraphRegressor if "regression" in name else CompactGraphClassifier
        model = make(random_state=0).fit(table.iloc[:, :-1], table.iloc[:, -1]).model_
        query, bands = model.export("sql"), model.to_frame().query("test > 0")
        assert query.count("\n") <= 2 * len(bands) + 40 and len(query) < 15_000
        assert len(re.findall(r"^  CASE.* -- \d+\. ", query, re.MULTILINE)) == model.n_tests
        if "points" in bands:
            given = re.findall(r"(?:THEN|ELSE) (-?\d+)(?:$| END AS dgp_points| -- )", query, re.MULTILINE)
            assert Counter(map(float, given)) >= Counter(bands["points"])
            assert model.export("sql", reasons=3).count("\n") <= query.count("\n") + 8 * model.n_tests + 30


def test_random_models_give_predicts_answers(database):
    recursive = set()
    for seed in range(40):
        model = awkward_model(seed)
        check(database, model, edge_rows(model.scorer, 60))
        recursive.add("RECURSIVE" in model.export("sql"))
    assert recursive == {False, True}


@pytest.mark.parametrize("branching", ["binary", "multiway"])
def test_a_graph_of_the_papers_size(database, branching):
    fitted = DecisionGraphClassifier(generations=2, population_size=20, branching=branching, random_state=0)
    model = fitted.fit(*mixed_table(0, n_classes=3)).model_
    check(database, model, edge_rows(model.scorer, 200))
    assert len(model.export("sql")) < 300 * len(model.scorer.nodes)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_compact_graph(database, n_classes):
    model = compact_model(n_classes)
    check(database, model, edge_rows(model.scorer, 200))
    assert "JOIN" not in model.export("sql")


def test_thresholds_are_read_as_exactly_the_same_floats(database):
    rng = np.random.default_rng(0)
    mantissas = [float(f"{x:.{n}g}") for n in (3, 9, 17) for x in rng.random(1500)]
    cuts = [float(f"{x}e{rng.integers(-40, 40)}") for x in mantissas if x > 1e-3] + [
        5e-324,
        1e308,
    ]
    values = ", ".join(f"({number}, {DIALECTS[None].real(cut)})" for number, cut in enumerate(cuts))
    assert [row[1] for row in database.run(f"VALUES {values}")[1]] == cuts


@both_forms
@pytest.mark.parametrize("missing", [0, 1])
def test_nan_is_missing(database, missing, max_votes):
    model = stump(Column("x", "number"), 1.0, missing, max_votes=max_votes)
    check(database, model, [{"x": x} for x in (math.nan, None, 1.0, 2.0)])


@pytest.mark.parametrize("kind", ["INTEGER", "DECIMAL(9, 1)"])
def test_other_number_types(database, kind):
    cells = [0, 1, None] if kind == "INTEGER" else [0.2, 0.3, 0.4]
    check(database, stump(Column("x", "number"), 0.3), [{"x": x} for x in cells], kind)


def test_a_csv_imported_into_sqlite_as_text():
    database = Database("sqlite", sqlite3.connect(":memory:"))
    database.fill([("x", "TEXT")], [["9"], ["10.5"], ["100"], [""]])
    for missing, last in enumerate(["no", "yes"]):
        results = outputs(*database.score(stump(Column("x", "number"), 10.0, missing)))
        assert [row[0] for row in results] == ["no", "yes", "yes", last]


@pytest.mark.parametrize("cut", [1_700_006_399.0, 1_700_049_599.0], ids=["midnight", "noon"])
def test_every_type_of_date(database, cut):
    model = stump(Column("x", "date"), cut)
    moments = [datetime.datetime.fromtimestamp(cut + step, datetime.UTC) for step in (-86_400, 0, 1, 86_400)]
    check(database, model, [{"x": moment.date()} for moment in moments], "DATE")
    check(database, model, [{"x": moment.isoformat()[:19]} for moment in moments], "TEXT")
    if database.name != "sqlite":
        database.execute("SET TIME ZONE 'Asia/Kolkata'")
    check(database, model, [{"x": moment} for moment in moments], "TIMESTAMPTZ")


@both_forms
def test_a_column_that_the_table_lacks_is_an_error(database, max_votes):
    database.fill([("other", "FLOAT8")], [[1.0]])
    with pytest.raises(ERRORS, match="age"):
        database.run(stump(Column("age", "number"), 1.0, max_votes=max_votes).export("sql"))


@both_forms
def test_equal_rows_all_stay(database, max_votes):
    database.fill([("x", "FLOAT8")], [[2.0], [2.0], [0.0]])
    database.execute("UPDATE data SET id = 0")
    names, results = database.run(stump(Column("x", "number"), 1.0, max_votes=max_votes).export("sql"))
    assert [own for own in names if not own.startswith("dgp_")] == [
        "id",
        "x",
        "prediction",
        "probability_no",
        "probability_yes",
    ]
    assert sorted(row[0] for row in outputs(names, results)) == ["no", "yes", "yes"]


@both_forms
@pytest.mark.parametrize(
    "name", ["prediction", "Probability_yes", "answers", "total", "dgp_total_no", "s0", "m"]
)
@pytest.mark.parametrize("table", ["dgp_walks", "dgp_values", "m", 'it\'s "a" table; --'])
def test_names_like_the_querys_own(database, name, table, max_votes):
    model = stump(Column(name, "number"), 1.0, max_votes=max_votes)
    check(database, model, [{name: 1.0}, {name: 2.0}], table=table)


@pytest.mark.parametrize("points", [-30_000, -34, 34, 30_000])
def test_far_apart_scores_do_not_underflow(database, points):
    check(database, stump(Column("x", "number"), 1.0, points=points, scale=20.0), [{"x": 1.0}, {"x": 2.0}])


@both_forms
def test_a_constant_model(database, max_votes):
    graph = make_graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0), max_votes)
    check(database, as_model(graph), [{}, {}])


@pytest.mark.parametrize("n_tests", [8, 64, 1100])
def test_a_ladder_of_shared_tests_stays_short(database, n_tests):
    rungs = [Test(Question(0, cuts=(float(n % 600),)), (n + 2, n + 1)) for n in range(n_tests)]
    nodes = (*rungs, Terminal((0, 1)), Terminal((1, 0)))
    model = stump(Column("x", "number"), 0.0, nodes=nodes)
    check(database, model, edge_rows(model.scorer, 5))
    assert len(model.export("sql")) < 100_000 + 300 * n_tests


def test_table_names():
    model = stump(Column("x", "number"), 1.0)
    assert 'FROM "main"."patients" AS t' in model.export("sql", table="main.patients")
    assert 'FROM "a.b" AS t' in model.export("SQL", table=("a.b",))
    for table, cause in [("", "empty"), ("a\0b", "NUL")]:
        with pytest.raises(ValueError, match=cause):
            model.export("sql", table=table)
    with pytest.raises(ValueError, match="choose from sql, python"):
        model.export("cobol")


def test_cards_and_acyclic_graphs_give_predicts_answers_in_each_dialect(any_database):
    graphs = [
        own for own in models_for(any_database, range(0, 40, 2)) if "RECURSIVE" not in own.export("sql")
    ]
    for model in [*models_for(any_database, CARDS), *models_for(any_database, range(12), True), *graphs]:
        check(any_database, model, edge_rows(model.scorer, 40))


def test_a_dates_weekday_month_and_hour(any_database):
    model, rows, _ = calendar_model()
    check(any_database, model, rows)
    check(any_database, model, [{"day": row["day"].date()} for row in rows[1:]], "DATE")


@pytest.mark.parametrize(
    "any_database",
    [("sqlite", None), *((own, own) for own in ("duckdb", "postgres", "mysql"))],
    indirect=True,
)
def test_numbers_in_a_column_of_text(any_database):
    check(
        any_database,
        stump(Column("x", "number"), 9.5),
        [{"x": x} for x in ("9", "9.7", " 10 ", "1e2", "", "NA")],
        "TEXT",
    )


@pytest.mark.parametrize("dialect", ["tsql", "snowflake", "bigquery", "spark"])
def test_the_other_dialects_parse_and_name_only_the_models_columns(dialect):
    for model in [
        compact_model(5),
        calendar_model()[0],
        *(awkward_model(seed, names=PLAIN) for seed in CARDS),
    ]:
        assert dialect != "spark" or "${" not in model.export("sql", dialect=dialect)
        (query,) = sqlglot.parse(model.export("sql", dialect=dialect, reasons=2), dialect)
        read = {column.name for column in query.find_all(sqlglot.exp.Column) if column.table}
        stored = str.upper if dialect == "snowflake" else str  # as it keeps an ordinary table's names
        assert read - {"*"} == {
            stored(own.name) if own.name.isidentifier() and own.name.isascii() else own.name
            for own in model.columns
        }
        assert query.named_selects[1] == stored("prediction")
        assert dialect != "bigquery" or all(re.fullmatch(r"\w+", own) for own in query.named_selects[1:])
        assert dialect != "tsql" or not query.find(sqlglot.exp.Boolean)


def test_a_graph_with_a_cap_is_refused_where_it_cannot_be_walked():
    with pytest.raises(ValueError, match="needs SQLite"):
        stump(Column("x", "number"), 1.0, max_votes=1).export("sql", dialect="spark")


def is_first(column):
    nodes = (Test(Question(0, groups=((0,),), missing=1), (1, None)), Terminal((0, 1)))
    return stump(column, 0.0, nodes=nodes)


def test_a_columns_collation_and_padding_change_nothing(any_database):
    kinds = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "TEXT COLLATE NOCASE",
        "postgres": "char(4)",
        "mysql": "CHAR(4)",
    }
    for categories in [("AA", "Aa"), ("ab  ", "abcd"), ("e", "é")]:
        rows = [{"x": x} for x in (*categories, "aa", "AB", "É")]
        check(any_database, is_first(Column("x", "category", categories)), rows, kinds[any_database.name])


def test_a_hidden_column_does_not_stand_in_for_a_lacking_one(database):
    database.fill([("other", "FLOAT8")], [[1.0]])
    for name in ("oid", "rowid", "xmin"):
        with pytest.raises(ERRORS, match=name):
            database.score(stump(Column(name, "number"), 1.0))


def test_names_that_differ_only_in_case_are_refused_where_case_is_ignored():
    model = stump(Column("T", "number"), 1.0, inputs=("t", "T"))
    with pytest.raises(ValueError, match="only in letter case"):
        model.export("sql")
    assert 't."T"' in model.export("sql", dialect="postgres")


def test_unix_time_and_text_in_other_zones_are_refused():
    database = Database("sqlite", sqlite3.connect(":memory:"))
    database.fill(
        [("x", "TIMESTAMP")], [[1_500_000_000], ["2023-11-15 01:00:00+02:00"], ["2023-11-15T00:00:00+00:00"]]
    )
    assert [row[0] for row in outputs(*database.score(stump(Column("x", "date"), 1_700_006_399.0)))] == [
        None,
        None,
        "yes",
    ]


@pytest.mark.parametrize("any_database", [("postgres", None), ("postgres", "postgres")], indirect=True)
def test_pandas_reads_the_query_through_sqlalchemy(any_database):
    word = "5%" if any_database.dialect else "5"
    for model in (
        is_first(Column(word, "category", (word, "b"))),
        stump(Column("x", "date"), 0.0, max_votes=1),
    ):
        rows = edge_rows(model.scorer, 9)
        any_database.fill(
            [(column.name, sql_type(column)) for column in model.columns], [row.values() for row in rows]
        )
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: any_database.connection)
        scored = pd.read_sql(model.export("sql", dialect=any_database.dialect), engine).sort_values("id")
        assert scored["prediction"].tolist() == model.predict(as_table(rows)).tolist()
