"""Against a real server."""

import json
import traceback
from dataclasses import replace

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.sources import urls
from tabstudio.sources.databases import check_target, read_database, write_database
from tabstudio.sources.sql.postgresql import Postgres
from tabstudio.table.database import Links
from tabstudio.tasks.flags import command_of
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.synthesizing_databases import SynthesizeDatabase
from tabstudio.tasks.tables import Inspect
from tabstudio.workspace.databases import StoredDatabase
from tabstudio.workspace.table_tasks import AddTable
from tests import small_shop

COLUMNS = """
SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0 ORDER BY 1, attnum
"""
KEYS = """
SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = 'public'::regnamespace AND contype IN ('p', 'u', 'f') ORDER BY 1, 2
"""


@pytest.fixture(scope="module")
def shop_url(postgres, schema):
    return postgres.new(schema.format(binary="BYTEA", bytes=r"'\x00ff'"))


@pytest.fixture(scope="module")
def real(shop_url):
    return read_database(shop_url)


def test_a_copy_has_the_same_names_types_keys_and_rows(postgres, shop_url, real):
    target = postgres.new()
    links = replace(real.declared, lookups=("select",))
    assert write_database(real.tables, links, target, like=real) == []
    staff = 'SELECT id, boss, zip, "two  spaces :x", hired FROM "staff\'s list" ORDER BY id'
    for query in (COLUMNS, KEYS, staff, 'TABLE "select"', 'TABLE "order"', "TABLE line"):
        assert postgres.run(target, query) == postgres.run(shop_url, query)
    assert postgres.run(target, 'SELECT count(photo) FROM "staff\'s list"') == [(0,)]
    assert 'In "staff\'s list": Left binary values blank in "photo".' in map(str, real.notes)
    assert real.tables["staff's list"].rows["id"].tolist() == ["-9007199254740995", "3", "9007199254740993"]
    assert postgres.password not in repr(real)


def test_an_empty_table_stays_an_empty_table(postgres, shop_url, real, refused):
    assert (len(real.tables["nothing yet"]), real.tables["nothing yet"].names) == (0, ["id", "note", "seen"])
    target = postgres.new()
    write_database({"nothing yet": real.tables["nothing yet"]}, real.declared, target, like=real)
    assert postgres.run(target, 'SELECT count(*) FROM "nothing yet"') == [(0,)]
    assert refused("inspect --table 'nothing yet'", shop_url) == "tabstudio: The table has no rows."


def test_the_servers_own_types_and_a_cycle_of_tables_are_kept(postgres, tmp_path):
    source = postgres.new("""
        CREATE TYPE "my mood" AS ENUM ('ok', 'it''s 100%'); CREATE DOMAIN cents AS integer;
        CREATE TABLE team (id uuid PRIMARY KEY, lead int, mood "my mood", doc jsonb, tags text[], sum cents);
        CREATE TABLE member (
            id serial PRIMARY KEY, team uuid REFERENCES team, seen timestamptz, at time, took interval, ok boolean,
            big numeric(30, 10), pad char(4)
        );
        INSERT INTO team VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1, 'it''s 100%', '{"a": [1]}', '{x,"y z"}', 5);
        INSERT INTO member (team, seen, at, took, ok, big, pad)
            SELECT id, '2024-03-31 01:30:00.25+02', '01:30', '1 day 03:15', true, 1.5, 'ab' FROM team;
        ALTER TABLE team ADD FOREIGN KEY (lead) REFERENCES member;
        CREATE TABLE log (n int) PARTITION BY RANGE (n); CREATE TABLE log_1 PARTITION OF log DEFAULT
    """)
    real, target = read_database(source), postgres.new()
    assert list(real.tables) == ["team", "member", "log"]
    assert [column.kind for column in real.tables["member"].columns[2:5]] == ["timestamp", "time of day", "duration"]
    assert write_database(real.tables, real.declared, target, like=real) == []
    same_day = "SELECT id, team, seen, at, took, ok, big, pad FROM member"
    for query in (KEYS, "TABLE team", same_day):
        assert postgres.run(target, query) == postgres.run(source, query)
    assert set(postgres.run(source, COLUMNS)) - set(postgres.run(target, COLUMNS)) == {
        ("team", "sum", "cents", False),
        ("log_1", "n", "integer", False),
    }

    made_up = real.tables | {"team": real.tables["team"].put("doc", "Lorem ipsum")}
    (note,) = write_database(made_up, real.declared, postgres.new(), like=real)
    assert note == 'Wrote "team"."doc" as TEXT, as JSONB does not hold all of its values.'
    assert write_database(real.tables, real.declared, tmp_path / "copy.sqlite", like=real) == []
    (note,) = write_database(real.tables, real.declared, tmp_path / "copy.duckdb", like=real)
    assert "DuckDB allows no cycle of tables" in note


def test_sqlite_goes_to_the_nearest_types(postgres, shop_url, shop_database):
    target = postgres.new()
    assert write_database(shop_database.tables, shop_database.declared, target, like=shop_database) == []
    for query in (COLUMNS, KEYS, "TABLE line"):
        assert postgres.run(target, query) == postgres.run(shop_url, query)


def test_a_lost_connection_in_the_middle_of_a_write_leaves_nothing(postgres, real, monkeypatch):
    target, insert = postgres.new(), Postgres.insert
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"

    def insert_and_lose(server, table):
        insert(server, table)
        if table.definition.name == "order":
            postgres.run(target, f"SELECT pg_terminate_backend(pid, 10000) {others}")

    monkeypatch.setattr(Postgres, "insert", insert_and_lose)
    with pytest.raises(ts.InputError, match=r"The connection to .* was lost .* Nothing was written\.") as caught:
        write_database(real.tables, real.declared, target, like=real)
    assert postgres.tables(target) == set()
    assert postgres.password not in "".join(traceback.format_exception(caught.value))


def test_neither_the_source_nor_an_existing_table_is_written_to(postgres, shop_url, real):
    with pytest.raises(ts.InputError, match="is the source"):
        check_target(shop_url.replace("postgresql", "postgres") + "?application_name=other", shop_url)
    target = postgres.new("CREATE TABLE line (mine int); CREATE TABLE other (n int)")
    with pytest.raises(ts.InputError, match='already has "line"'):
        check_target(target, shop_url)
    with pytest.raises(ts.InputError, match='already has "line"'):
        write_database(real.tables, real.declared, target, like=real)
    assert postgres.tables(target) == {"line", "other"}
    with pytest.raises(ts.InputError, match="may not create tables"):
        check_target(postgres.new() + "?options=-cdefault_transaction_read_only=on", shop_url)
    with pytest.raises(ts.InputError, match="longer than the 63 bytes"):
        write_database({"x" * 64: real.tables["line"]}, Links(), target, like=real)


def test_a_wrong_password_is_refused_and_not_repeated(postgres, shop_url, shop_sqlite, refused, cli):
    wrong = shop_url.replace(postgres.password, "hunter2")
    message = refused("inspect --table line", wrong)
    assert "password authentication failed" in message
    assert "PGPASSWORD" in message
    assert "hunter2" not in message + cli("inspect", "a.csv", wrong)[2] + cli("inspect", "a.csv", f"--out={wrong}")[2]
    with pytest.raises(ts.InputError, match="password authentication failed") as caught:
        check_target(wrong, shop_sqlite)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM line RETURNING shop",
        "WITH gone AS (DELETE FROM line RETURNING shop) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM line",
        "SELECT * INTO copied FROM line",
        "SELECT wipe()",
    ],
)
def test_a_query_cannot_write(postgres, shop_url, query):
    postgres.run(shop_url, "CREATE OR REPLACE FUNCTION wipe() RETURNS int AS 'DELETE FROM line; SELECT 1' LANGUAGE sql")
    with pytest.raises(ts.InputError, match="read-only"):
        ts.read(shop_url, ts.Reading(query=query))
    assert postgres.run(shop_url, "SELECT count(*) FROM line") == [(4,)]


def test_a_long_query_is_read_in_batches(shop_url):
    query = 'SELECT n, n % 7 AS "n:x", (SELECT count(*) FROM pg_cursors) AS cursors FROM generate_series(1, 45000) n;'
    table = ts.read(shop_url, ts.Reading(query=query))
    assert ts.read(shop_url, ts.Reading(table="cheap")).rows["code"].tolist() == ["ab"]
    assert (len(table), table.rows["n:x"].sum()) == (45_000, (pd.RangeIndex(1, 45_001) % 7).to_numpy().sum())
    assert table.rows["cursors"].unique().tolist() == [1]


def test_a_run_gets_the_password_and_nothing_stores_it(postgres, shop_url, workspace, wait, succeeds, monkeypatch):
    run = workspace.start(
        AddTable(table=TableFile(shop_url, ts.Reading(table="line")), workspace=workspace.folder), None
    )
    assert wait(run).status == "done", run.state().message
    table = workspace.tables.get(run.result.table_id).reload(None, ts.Reading(table="order"))
    assert (table.name, table.size) == ("line", 3)
    for path in workspace.folder.rglob("*"):
        assert path.is_dir() or b"s3cr" not in path.read_bytes()

    bare = shop_url.replace(f":{postgres.password}", "")
    command = command_of(Inspect(table=table.cells, json=True))
    assert command.words == ["inspect", bare, "--json", "--table", "order"]
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    assert json.loads(succeeds("inspect --json --table order", f"{bare}?application_name=new").out)["rows"] == 3


def test_a_workspace_synthesizes_a_server_s_database_and_keeps_no_password(postgres, workspace, finished):
    rows = "INSERT INTO customers SELECT n, 'a' || n || '@example.com', 'home', 20 + n FROM generate_series(1, 30) n;"
    rows += "INSERT INTO orders SELECT n, 1 + n % 30, NULL, 1 + n % 4 FROM generate_series(1, 70) n"
    stored = workspace.databases.add(postgres.new(small_shop.SCHEMA + rows), ts.Reading(), StoredDatabase.read)
    target = postgres.new()
    run = finished(SynthesizeDatabase(table=stored.source, out=target, fitting=ts.Fitting(engine="copula")), stored)
    assert postgres.run(target, "SELECT count(*) FROM customers") == [(30,)]
    files = [path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file()]
    assert not any(b"s3cr" in content for content in [*files, str(run.command()).encode()])

    urls.remember_password(stored.place, "forgotten")
    with pytest.raises(ts.InputError, match="password"):
        stored.read()
    urls.remember_password(stored.place, postgres.password)
    assert len(stored.read().tables["orders"]) == 70
