"""SQLite and DuckDB files."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

import tabstudio as ts
from tabstudio.sources.database import connect
from tabstudio.sources.databases import check_target, is_database, read_database, write_database
from tabstudio.sources.sql.duck import Duck
from tabstudio.sources.sql.servers import Server
from tabstudio.sources.sql.source import store_cells
from tabstudio.sources.sql.sqlite import Sqlite
from tabstudio.sources.urls import split_secrets
from tabstudio.table.database import Link

STAFF = "staff's list"


def ask(path, query):
    with closing(sqlite3.connect(path) if path.suffix == ".sqlite" else duckdb.connect(path)) as connection:
        return connection.execute(query).fetchall()


def written(real, target, **tables):
    return write_database(real.tables | tables, real.declared, target, like=real)


@pytest.fixture(scope="module")
def shop_duckdb(tmp_path_factory, schema):
    path = tmp_path_factory.mktemp("duck") / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(schema.format(binary="BLOB", bytes=r"'\x00'::BLOB"))
    return path


def test_declared_keys_and_types_are_read(shop_database):
    real = shop_database
    assert list(real.tables) == ["select", STAFF, "order", "line", "nothing yet"]
    assert real.declared.keys["order"] == ("shop", "group")
    assert real.unique == {STAFF: (("zip",),)}
    assert Link("line", ("shop", "group"), "order", ("shop", "group")) in real.declared.links
    staff = real.tables[STAFF]
    assert staff.rows["id"].tolist() == ["9007199254740993", "-9007199254740995", "3"]
    assert (staff.column("zip").is_ordered, staff.column("hired").kind) == (False, "timestamp")
    assert real.tables["line"].rows["code"].dropna().tolist() == ["ab", "ab", "AB"]
    assert not staff.recorded("photo").any()
    assert "Passed over views, and the tables of other schemas: cheap." in map(str, real.notes)


@pytest.mark.parametrize("source", ["shop_sqlite", "shop_duckdb"])
@pytest.mark.parametrize("suffix", [".sqlite", ".duckdb"])
def test_a_copy_has_the_same_keys_and_rows(source, suffix, request, tmp_path, shop_database):
    source, target = request.getfixturevalue(source), tmp_path / f"copy{suffix}"
    real = shop_database if source.suffix == ".sqlite" else read_database(source)
    bosses_last = real.tables[STAFF].take([2, 1, 0])
    links = replace(real.declared, lookups=("select",))
    assert write_database(real.tables | {STAFF: bosses_last}, links, target, like=real) == []
    with (Sqlite if suffix == ".sqlite" else Duck).open(target) as copy:
        for name, definition in real.definitions.items():
            new = copy.definition(name)
            assert (new.key, new.unique, set(new.links)) == (definition.key, definition.unique, set(definition.links))
            assert [(f.name, f.type.sort) for f in new.fields] == [(f.name, f.type.sort) for f in definition.fields]
            assert source.suffix != suffix or new.fields == definition.fields
    for query in ("SELECT * FROM line", 'SELECT id, boss, zip FROM "staff\'s list" ORDER BY 1'):
        assert ask(target, query) == ask(source, query)
    assert ask(target, 'SELECT code, "a ""b"" 100%" FROM "select"') == [("ab", "x "), ("AB", ""), ("Ab", "=1+1")]


def test_a_foreign_key_may_leave_out_its_parents_columns(sqlite_file):
    real = read_database(
        sqlite_file("""
        CREATE TABLE Parent (Id INTEGER PRIMARY KEY AUTOINCREMENT);
        CREATE TABLE child (p REFERENCES PARENT, q REFERENCES gone (id)); INSERT INTO Parent VALUES (1)""")
    )
    assert list(real.tables) == ["Parent", "child"]
    assert real.declared.links == (Link("child", ("p",), "Parent", ("Id",)),)
    assert "whose parent is not among the tables" in str(real.notes[0])


def test_sqlite_dates_keep_their_spelling(sqlite_file, tmp_path):
    cells = ("2024-01-31T09:05:00", "2024-01-31 00:00:00.000", "1/31/2024", "2024-01-31", 20240131, 1706691900)
    path = sqlite_file(f"""
        CREATE TABLE t (a DATETIME, b TEXT, c DATE, d DATETIME, "date" INTEGER, f TIMESTAMP);
        INSERT INTO t VALUES {cells}""")
    real = read_database(path)
    later = real.tables["t"]
    for name in later.names:
        later = later.put(name, later.numbers(name) + 2 * 86_400)
    assert written(real, tmp_path / "copy.sqlite", t=later) == []
    assert ask(tmp_path / "copy.sqlite", "SELECT * FROM t") == [
        ("2024-02-02T09:05:00", "2024-02-02 00:00:00.000", "2/2/2024", "2024-02-02", 20240202, 1706864700)
    ]


def test_what_a_declaration_would_refuse_does_not_lose_the_work(shop_database, tmp_path):
    real, target = shop_database, tmp_path / "copy.duckdb"
    staff = real.tables[STAFF].put("two  spaces :x", "Maximiliane").put("zip", "1").put("hired", None)
    line = real.tables["line"].put("code", "orphan")
    assert written(real, target, line=line, **{STAFF: staff}) == [
        f'Cut 3 values of "{STAFF}"."two  spaces :x" to its 8 characters.',
        'Wrote "line"."code" as TEXT, as VARCHAR(3) does not hold all of its values.',
        f'Left out UNIQUE (zip) of "{STAFF}": 2 rows repeat.',
        "Left out the foreign key line (code) → select (code): there is no parent for 4 rows.",
        f'Left out NOT NULL of "{STAFF}"."hired", which has blanks.',
    ]
    assert ask(target, 'SELECT DISTINCT "two  spaces :x" FROM "staff\'s list"') == [("Maximili",)]


@pytest.mark.parametrize("suffix", [".sqlite", ".duckdb"])
def test_a_failed_write_leaves_nothing(shop_database, tmp_path, suffix):
    real, old = shop_database, tmp_path / f"old{suffix}"
    ask(old, "CREATE TABLE mine (n INTEGER)")
    line = real.tables["line"]
    tables = real.tables | {"LINE": line}  # which is the same name to both databases
    for target in (old, tmp_path / f"new{suffix}"):
        with pytest.raises(ts.InputError, match="Nothing was written"):
            write_database(tables, real.declared, target, like=real)
    assert list(tmp_path.iterdir()) == [old]
    assert ask(old, "SELECT name FROM sqlite_master") == [("mine",)]
    written(real, old)
    assert ask(old, "SELECT count(*) FROM line") == [(4,)]


def test_targets_that_are_refused_before_any_work(shop_sqlite, sqlite_file, tmp_path):
    (tmp_path / "link.db").symlink_to(shop_sqlite)
    (tmp_path / "notes.db").write_text("mine")
    refusals = {
        tmp_path / "link.db": "is the source",
        f"sqlite:///{shop_sqlite}": "is the source",
        sqlite_file("CREATE TABLE LINE (n)"): 'already has "line"',
        tmp_path / "notes.db": "is no SQLite file",
        tmp_path / "one.csv": "would hold one table",
        tmp_path / "absent" / "new.sqlite": "does not exist",
        "postgresql+pg8000://me:hunter2@/shop?unix_sock=absent": "driver for .*me@/shop.* is missing",
    }
    for target, message in refusals.items():
        with pytest.raises(ts.InputError, match=message):
            check_target(target, shop_sqlite)


@pytest.mark.parametrize("source", ["shop_sqlite", "shop_duckdb"])
def test_a_command_takes_a_table_or_a_query(source, request, succeeds, refused, tmp_path):
    source = request.getfixturevalue(source)
    before = source.read_bytes()
    assert is_database(source)
    assert not is_database(source, ts.Reading(table="line"))
    assert succeeds("inspect --table LINE", source).out.startswith("4 rows, 4 columns")
    assert ts.read(source, ts.Reading(table="cheap")).rows["code"].tolist() == ["ab"]
    joined = ts.read(source, ts.Reading(query='SELECT l.code, s.code, price FROM line l, "select" s WHERE price > 2.5'))
    assert (joined.names, joined.rows["price"].sum()) == (["code", "code (2)", "price"], 12)
    assert "Name one with --table, or give a --query. It has: " in refused("inspect", source)
    for query in (
        "DELETE FROM line",
        "SELECT 1; DROP TABLE line",
        "VACUUM INTO 'x'",
        "COPY line TO 'x'",
        "ATTACH 'x' AS x",
    ):
        assert "read-only" in refused("inspect --query", query, source)
    assert source.read_bytes() == before
    assert not (tmp_path / "x").exists()


def test_a_query_is_not_ignored_for_a_file(shop_file, refused):
    assert "--table and --query are for" in refused("inspect shop.csv --query 'SELECT 1'")


def test_any_dialect_of_sqlalchemy_serves(shop_database, tmp_path):
    """SQLite stands in for a server with no class of its own."""
    written(shop_database, tmp_path / "copy.sqlite")
    with Server.open(f"sqlite:///{tmp_path}/copy.sqlite") as server, closing(connect()) as cells:
        assert set(server.definition("line").links) == set(shop_database.definitions["line"].links)
        assert store_cells(cells, server.table_rows("select")).names == shop_database.tables["select"].names
        assert cells.execute("SELECT c0 FROM cells").fetchall() == [("ab",), ("AB",), ("Ab",)]


@pytest.mark.parametrize(
    ("url", "bare", "secrets"),
    [
        ("postgresql://me:p%40ss@host:5432/shop", "postgresql://me@host:5432/shop", {"": "p@ss"}),
        ("postgresql://me:a@b/c?d&token=e@host/shop", "postgresql://me@host/shop", {"": "a@b/c?d&token=e"}),
        ("postgresql://me@host:1/shop?password=a@b&x=1", "postgresql://me@host:1/shop?x=1", {"password": "a@b"}),
        ("postgresql://host:1/shop?user=a@b", "postgresql://host:1/shop?user=a@b", {}),
        ("postgresql://me@firm:pw@host/shop?x=1", "postgresql://me@firm@host/shop?x=1", {"": "pw"}),
        ("postgresql:/me:pw@host/shop", "postgresql:/me@host/shop", {"": "pw"}),
    ],
)
def test_a_password_is_found_however_it_is_typed(url, bare, secrets):
    assert split_secrets(url) == (bare, secrets)
