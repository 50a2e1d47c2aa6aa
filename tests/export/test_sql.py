import datetime
import functools
import math
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import sqlglot

from dgp import CompactGraphClassifier, DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.export.sql.dialects import DIALECTS
from dgp.graph.nodes import Graph, Terminal, Test
from tests.awkward import as_model, as_table, awkward_model, edge_rows
from tests.databases import ERRORS, Database
from tests.strategies import mixed_table

PAGES = (1, 3, 5, 11, 15)  # seeds of pages; only one has eleven classes, whose query is long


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
    first = len(columns) + 1
    assert names[:first] == ["id", *(name for name, _ in columns)]
    assert len({name.lower() for name in names}) == len(names)
    totals = (
        model.totals(as_table(rows)).reshape(len(rows), -1)
        if model.graph.lines is not None
        else np.empty((len(rows), 0))
    )
    assert [list(row[first + 1 + len(model.classes) :]) for row in results] == totals.tolist()
    assert [row[first] for row in results] == model.predict(as_table(rows)).tolist()
    shares = np.array([row[first + 1 :][: len(model.classes)] for row in results])
    np.testing.assert_allclose(shares, model.predict_proba(as_table(rows)), rtol=1e-11, atol=1e-300)
    return names


def stump(column, cut, missing=0, points=1, **changes):
    nodes = (Test(Question(0, cuts=(cut,), missing=missing), (None, 1)), Terminal((0, points)))
    graph = Graph((column.name,), (column,), ("no", "yes"), (2.0, 1.0), nodes, (0,), (0, 0))
    return as_model(replace(graph, **changes))


both_forms = pytest.mark.parametrize("max_votes", [None, 1], ids=["plain", "walked"])


@pytest.mark.parametrize("seed", (1, 3, 5, 11, 15, 19))
def test_reasons_are_those_of_python(database, seed):
    model = awkward_model(seed)
    rows, settings = (
        edge_rows(model.graph, 30),
        {"label": model.graph.classes[0]} if seed % 4 == 1 or len(model.classes) > 4 else {},
    )
    database.fill(
        [(column.name, sql_type(column)) for column in model.columns], [list(row.values()) for row in rows]
    )
    names, results = database.run(model.export("sql", reasons=2, **settings))
    expected = model.reasons(as_table(rows), 2, **settings).astype(object)
    assert names[-4:] == expected.columns.tolist()
    assert [list(row[-4:]) for row in results] == expected.where(expected.notna(), None).to_numpy().tolist()


def test_random_models_give_predicts_answers(database):
    recursive = set()
    for seed in (*range(0, 16, 2), *PAGES):
        model = awkward_model(seed)
        check(database, model, edge_rows(model.graph, 60))
        recursive.add("RECURSIVE" in model.export("sql"))
    assert recursive == {False, True}


@pytest.mark.parametrize("branching", ["binary", "multiway"])
def test_a_graph_of_the_papers_size(database, branching):
    fitted = DecisionGraphClassifier(generations=2, population_size=20, branching=branching, random_state=0)
    model = fitted.fit(*mixed_table(0, n_classes=3)).model_
    check(database, model, edge_rows(model.graph, 200))
    assert len(model.export("sql")) < 300 * len(model.graph.nodes)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_compact_graph(database, n_classes):
    model = compact_model(n_classes)
    check(database, model, edge_rows(model.graph, 200))
    assert n_classes > 2 or "JOIN" not in model.export("sql")


def test_thresholds_are_read_as_exactly_the_same_floats(database):
    rng = np.random.default_rng(0)
    mantissas = [float(f"{x:.{n}g}") for n in (3, 9, 17) for x in rng.random(1500)]
    cuts = [float(f"{x}e{rng.integers(-40, 40)}") for x in mantissas if x > 1e-3] + [
        5e-324,
        1e308,
    ]
    values = ", ".join(
        f"({number}, {DIALECTS[None].write(DIALECTS[None].literal(cut))})" for number, cut in enumerate(cuts)
    )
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
        results = database.run(stump(Column("x", "number"), 10.0, missing).export("sql"))[1]
        assert [row[2] for row in results] == ["no", "yes", "yes", last]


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
    assert names == ["id", "x", "prediction", "probability_no", "probability_yes"]
    assert sorted(row[2] for row in results) == ["no", "yes", "yes"]


@both_forms
@pytest.mark.parametrize("name", ["prediction", "Probability_yes", "answers", "total", "s0", "m"])
@pytest.mark.parametrize("table", ["dgp_walks", "m", 'it\'s "a" table; --'])
def test_names_like_the_querys_own(database, name, table, max_votes):
    model = stump(Column(name, "number"), 1.0, max_votes=max_votes)
    check(database, model, [{name: 1.0}, {name: 2.0}], table=table)


@pytest.mark.parametrize("points", [-30_000, -34, 34, 30_000])
def test_far_apart_scores_do_not_underflow(database, points):
    check(database, stump(Column("x", "number"), 1.0, points=points, scale=20.0), [{"x": 1.0}, {"x": 2.0}])


@both_forms
def test_a_constant_model(database, max_votes):
    graph = Graph((), (), ("no", "yes"), (1.0, 2.0), (), (), (0, 0), max_votes)
    check(database, as_model(graph), [{}, {}])


@pytest.mark.parametrize("n_tests", [8, 64, 1100])
def test_a_ladder_of_shared_tests_stays_short(database, n_tests):
    rungs = [Test(Question(0, cuts=(float(n % 600),)), (n + 2, n + 1)) for n in range(n_tests)]
    nodes = (*rungs, Terminal((0, 1)), Terminal((1, 0)))
    model = stump(Column("x", "number"), 0.0, nodes=nodes)
    check(database, model, edge_rows(model.graph, 5))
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


def test_pages_give_predicts_answers_in_each_dialect(any_database):
    for seed in PAGES:
        model = awkward_model(seed)
        names = [column.name for column in model.columns] + [str(label) for label in model.classes]
        if any_database.name != "mysql" or not any(
            name.endswith(" ") or "🙂" in name for name in names
        ):  # it forbids these
            check(any_database, model, edge_rows(model.graph, 40))


@pytest.mark.parametrize("dialect", ["tsql", "snowflake", "bigquery", "spark"])
def test_the_other_dialects_parse_and_name_only_the_models_columns(dialect):
    for model in [compact_model(5), *map(awkward_model, (1, 3, 5, 15))]:
        if dialect == "spark" and any("${" in column.name for column in model.columns):
            continue
        assert dialect != "spark" or "${" not in model.export("sql", dialect=dialect)
        (query,) = sqlglot.parse(model.export("sql", dialect=dialect), dialect)
        read = {column.name for column in query.find_all(sqlglot.exp.Column)}
        assert read - {"*"} <= {column.name for column in model.columns}
        assert query.named_selects[1] == "prediction"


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
    assert [row[2] for row in database.score(stump(Column("x", "date"), 1_700_006_399.0))[1]] == [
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
        rows = edge_rows(model.graph, 9)
        any_database.fill(
            [(column.name, sql_type(column)) for column in model.columns], [row.values() for row in rows]
        )
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: any_database.connection)
        scored = pd.read_sql(model.export("sql", dialect=any_database.dialect), engine).sort_values("id")
        assert scored["prediction"].tolist() == model.predict(as_table(rows)).tolist()
