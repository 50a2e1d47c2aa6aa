"""Real databases to run queries on."""

import datetime
import os
import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pymysql
import pytest

ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)
_SERVERS = {"postgres": "DGP_POSTGRES", "mysql": "DGP_MARIADB"}
_CONNECT = {
    "sqlite": lambda _: sqlite3.connect(":memory:"),
    "duckdb": lambda _: duckdb.connect(config={"threads": 1}),
    "postgres": lambda address: psycopg.connect(address, autocommit=True),
    "mysql": lambda socket: pymysql.connect(
        unix_socket=socket, user="root", database="test", charset="utf8mb4"
    ),
}


def outputs(names, rows):
    """What a query's rows have after the table's own columns and the working ones."""
    first = max(at for at, name in enumerate(names) if name.startswith("dgp_")) + 1
    return [row[first:] for row in rows]


class Database:
    def __init__(self, name, connection, dialect=None):
        self.name, self.connection, self.dialect = name, connection, dialect

    def execute(self, *query):
        cursor = self.connection.cursor() if self.name == "mysql" else self.connection
        result = cursor.execute(*query)
        return cursor if self.name == "mysql" else result

    def fill(self, columns, rows, table="data"):
        """Make a table with an `id` and these columns, each given as its name and its type."""
        definitions = ", ".join(f"{self._quote(name)} {kind}" for name, kind in [("id", "INTEGER"), *columns])
        self.execute(f"DROP TABLE IF EXISTS {self._quote(table)}")
        charset = " CHARSET utf8mb4" * (self.name == "mysql")
        self.execute(f"CREATE TEMPORARY TABLE {self._quote(table)} ({definitions}){charset}")
        marks = ", ".join(["%s" if self.name in _SERVERS else "?"] * (len(columns) + 1))
        self.execute(
            f"INSERT INTO {self._quote(table)} VALUES {', '.join([f'({marks})'] * len(rows))}",
            [self._stored(cell) for number, row in enumerate(rows) for cell in (number, *row)],
        )

    def run(self, query):
        cursor = self.execute(query)
        return [column[0] for column in cursor.description], sorted(cursor.fetchall(), key=lambda row: row[0])

    def score(self, model, **settings):
        return self.run(model.export("sql", dialect=self.dialect, **settings))

    def _quote(self, name):
        mark = "`" if self.name == "mysql" else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def _stored(self, cell):
        return str(cell) if self.name == "sqlite" and isinstance(cell, datetime.date) else cell


def _connected(name, dialect):
    if name in _SERVERS and _SERVERS[name] not in os.environ:
        pytest.skip(f"there is no {name} server: set {_SERVERS[name]}")
    with closing(_CONNECT[name](os.environ.get(_SERVERS.get(name, "")))) as connection:
        yield Database(name, connection, dialect)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    """Each of those that run the default query."""
    yield from _connected(request.param, None)


@pytest.fixture(
    scope="module",
    params=[*((name, None) for name in list(_CONNECT)[:3]), *zip(_CONNECT, _CONNECT, strict=True)],
    ids=str,
)
def any_database(request):
    """Those, and also each database with its own dialect."""
    yield from _connected(*request.param)
