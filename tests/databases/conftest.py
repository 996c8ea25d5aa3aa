import itertools
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tabstudio.sources.databases import read_database
from tests.processes import free_port

# With awkward names, a table that points to itself, a key of two columns, and an empty table.
SCHEMA = """
CREATE TABLE "select" (code VARCHAR(3) PRIMARY KEY, "a ""b"" 100%" TEXT NOT NULL, price NUMERIC(6,2));
CREATE TABLE "staff's list" (
    id BIGINT PRIMARY KEY, boss BIGINT REFERENCES "staff's list" (id), zip TEXT, "two  spaces :x" VARCHAR(8),
    hired TIMESTAMP NOT NULL, photo {binary}, UNIQUE (zip)
);
CREATE TABLE "order" (
    shop INTEGER, "group" INTEGER, seller BIGINT REFERENCES "staff's list" (id), day DATE, PRIMARY KEY (shop, "group")
);
CREATE TABLE line (
    shop INTEGER, "group" INTEGER, code VARCHAR(3) REFERENCES "select" (code), amount DOUBLE PRECISION,
    FOREIGN KEY (shop, "group") REFERENCES "order" (shop, "group")
);
CREATE TABLE "nothing yet" (id INTEGER PRIMARY KEY, note TEXT, seen DATE);
CREATE VIEW cheap AS SELECT code FROM "select" WHERE price < 2;
INSERT INTO "select" VALUES ('ab', 'x ', 1.5), ('AB', '', 2.25), ('Ab', '=1+1', 3);
INSERT INTO "staff's list" VALUES (9007199254740993, NULL, '12345', 'Ann', '2020-01-01 00:00:00', {bytes});
INSERT INTO "staff's list" VALUES (-9007199254740995, 9007199254740993, '54321', 'Bo', '2021-02-03 00:00:00', NULL);
INSERT INTO "staff's list" VALUES (3, -9007199254740995, '99999', NULL, '2022-03-04 00:00:00', NULL);
INSERT INTO "order" VALUES (1, 1, 3, '2024-01-31'), (1, 2, NULL, '2024-02-01'), (2, 1, 9007199254740993, NULL);
INSERT INTO line VALUES (1, 1, 'ab', 0.1), (1, 1, 'ab', 2), (2, 1, 'AB', 1e-7), (1, 2, NULL, NULL);
"""


@pytest.fixture(scope="session")
def schema():
    return SCHEMA


@pytest.fixture
def sqlite_file(tmp_path):
    def make(script, name="real.sqlite"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def shop_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("databases") / "shop.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCHEMA.format(binary="BLOB", bytes="x'00ff'"))
    return path


@pytest.fixture(scope="session")
def shop_database(shop_sqlite):
    return read_database(shop_sqlite)


class Postgres:
    """A server of the tests' own."""

    password = "s3cr/et@:#?x"  # unescaped, as people type it

    def __init__(self, port):
        self.port, self.numbers = port, itertools.count()

    def connect(self, name):
        import psycopg

        login = {"host": "127.0.0.1", "port": self.port, "user": "analyst", "password": self.password}
        return psycopg.connect(dbname=name, autocommit=True, **login)

    def run(self, url, script):
        with self.connect(url.rpartition("/")[2]) as connection:
            cursor = connection.execute(script)
            return cursor.fetchall() if cursor.description else None

    def new(self, script=None):
        """The URL of a new database, with the password."""
        name = f"shop{next(self.numbers)}"
        self.run("postgres", f"CREATE DATABASE {name}")
        if script:
            self.run(name, script)
        return f"postgresql://analyst:{self.password}@127.0.0.1:{self.port}/{name}"

    def tables(self, url):
        return {name for (name,) in self.run(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        reason = "PostgreSQL's server is not installed. On Debian: apt-get install postgresql"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return Path(found).parent


@pytest.fixture(scope="session")
def postgres():
    programs = _programs()
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            subprocess.run([programs / program, "-D", "data", *words], cwd=folder, user=user, check=True)

        Path(folder, "password").write_text(Postgres.password)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb", "-U", "analyst", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-EUTF8"
        )
        with Path(folder, "data", "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nfsync = off\n"
            )
        run("pg_ctl", "-l", "log", "--wait", "start")
        yield Postgres(port)
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(autouse=True)
def no_remembered_passwords():
    yield
    for name in [name for name in os.environ if name.startswith("TABSTUDIO_LOGIN_")]:
        del os.environ[name]
