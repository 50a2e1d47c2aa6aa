import datetime
import functools
import math
import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import psycopg
import pytest

from dgp import CompactGraphClassifier, DecisionGraphClassifier
from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.export.sql.terms import literal
from dgp.graph.nodes import Graph, Terminal, Test
from tests.awkward import as_model, as_table, awkward_model, edge_rows
from tests.strategies import mixed_table


class Database:
    def __init__(self, name, connection):
        self.name, self.connection = name, connection

    def fill(self, columns, rows, table="data"):
        """Make a table with an `id` and these columns, each given as its name and its type."""
        definitions = ", ".join(f"{quote(name)} {kind}" for name, kind in [("id", "INTEGER"), *columns])
        self.connection.execute(f"DROP TABLE IF EXISTS {quote(table)}")
        self.connection.execute(f"CREATE TEMP TABLE {quote(table)} ({definitions})")
        marks = ", ".join(["%s" if self.name == "postgresql" else "?"] * (len(columns) + 1))
        self.connection.execute(
            f"INSERT INTO {quote(table)} VALUES {', '.join([f'({marks})'] * len(rows))}",
            [self._stored(cell) for number, row in enumerate(rows) for cell in (number, *row)],
        )

    def run(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], sorted(cursor.fetchall(), key=lambda row: row[0])

    def _stored(self, cell):
        return str(cell) if self.name == "sqlite" and isinstance(cell, datetime.date) else cell


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql" and "DGP_POSTGRES" not in os.environ:
        pytest.skip("there is no PostgreSQL server: set DGP_POSTGRES to a connection string")
    connect = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": lambda: duckdb.connect(config={"threads": 1}),
        "postgresql": lambda: psycopg.connect(os.environ["DGP_POSTGRES"], autocommit=True),
    }
    with closing(connect[request.param]()) as connection:
        yield Database(request.param, connection)


@functools.cache
def compact_model(n_classes):
    fitted = CompactGraphClassifier(max_tests=8, generations=2, random_state=0)
    return fitted.fit(*mixed_table(0, 600, n_classes)).model_


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def sql_type(column):
    if column.kind == "date":
        return "TIMESTAMP"
    return {str: "TEXT", bool: "BOOLEAN"}.get(type(next(iter(column.categories), 0)), "FLOAT8")


def check(database, model, rows, types=None, table="data"):
    columns = [(column.name, types or sql_type(column)) for column in model.columns]
    database.fill(columns, [list(row.values()) for row in rows], table)
    names, results = database.run(model.export("sql", table=table))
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


@pytest.mark.parametrize("seed", range(1, 24, 2))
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
    for seed in range(40):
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
        1.7976931348623157e308,
    ]
    values = ", ".join(f"({number}, {literal(cut)})" for number, cut in enumerate(cuts))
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
        database.connection.execute("SET TIME ZONE 'Asia/Kolkata'")
    check(database, model, [{"x": moment} for moment in moments], "TIMESTAMPTZ")


@both_forms
def test_a_column_that_the_table_lacks_is_an_error(database, max_votes):
    database.fill([("other", "FLOAT8")], [[1.0]])
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match="age"):
        database.run(stump(Column("age", "number"), 1.0, max_votes=max_votes).export("sql"))


@both_forms
def test_equal_rows_all_stay(database, max_votes):
    database.fill([("x", "FLOAT8")], [[2.0], [2.0], [0.0]])
    database.connection.execute("UPDATE data SET id = 0")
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


@pytest.mark.parametrize("n_tests", [8, 64, 1200])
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
