"""What PostgreSQL has beyond any other server."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.sources.sql.base import NewTable
from tabstudio.sources.sql.catalog import Field, SqlType
from tabstudio.sources.sql.servers import Server, sa
from tabstudio.table.sql import literal

_CONNECT_SECONDS = "10"
_RELATIONS = (
    "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE NOT relispartition AND nspname !~ '^pg_|^information_schema$'"
)


class Postgres(Server):
    """The database is the tables of the current schema, which is `public` unless the URL sets a `search_path`."""

    title = "a PostgreSQL URL"
    driver_advice = 'Install it with `pip install "psycopg[binary]"`, or as the extra "postgresql".'
    password_advice = "Give the right password in the environment variable PGPASSWORD, in ~/.pgpass or in the URL."

    @classmethod
    def recognises(cls, origin: object) -> bool:
        return isinstance(origin, str) and bool(re.match(r"(?i)postgres(ql)?(\+\w+)?://", origin))

    @classmethod
    def _engine(cls, url: Any) -> Any:
        driver = url.drivername.partition("+")[2] or "psycopg"
        if driver.startswith("psycopg") and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
        return super()._engine(url.set(drivername=f"postgresql+{driver}"))

    def begin(self, to_write: bool) -> None:
        """All tables are read as they were at one moment, so that their links hold."""
        if not to_write:
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        for setting in ("TimeZone = 'UTC'", "DateStyle = 'ISO'", "standard_conforming_strings = on"):
            self.run(f"SET LOCAL {setting}")

    def identity(self) -> object:
        return tuple(self.run("SELECT pg_postmaster_start_time(), current_database()").one())

    def check_rights(self) -> None:
        query = "SELECT has_schema_privilege(current_schema(), 'CREATE'), current_setting('transaction_read_only')"
        if tuple(self.run(query).one()) != (True, "off"):
            raise InputError("This user may not create tables in the target's schema. Log in as one who may.")

    def table_names(self) -> list[str]:
        query = f"SELECT relname {_RELATIONS} AND relkind IN ('r', 'p') AND nspname = current_schema() ORDER BY c.oid"
        return list(self.run(query).scalars())

    def _places(self) -> dict[str, tuple[str | None, str]]:
        query = f"SELECT nspname, relname, nspname = current_schema() {_RELATIONS} AND relkind::text ~ '[rpvmf]'"
        return {name if is_here else f"{schema}.{name}": (schema, name) for schema, name, is_here in self.run(query)}

    def sql_type(self, reflected: Any) -> SqlType:
        """Another database lacks this one's own types, so an enum brings its labels, and a domain is what it holds."""
        if hasattr(reflected, "data_type"):
            return self.sql_type(reflected.data_type)
        if hasattr(reflected, "enums"):
            return SqlType("other", (), self.quote(reflected.name), self.dialect, tuple(reflected.enums))
        found, item = super().sql_type(reflected), getattr(reflected, "item_type", None)
        return replace(found, declared="TEXT[]") if hasattr(item, "enums") or hasattr(item, "data_type") else found

    def value_sql(self, field: Field) -> str:
        """The server's own text is what it takes back, and it has values that Python lacks, such as infinity."""
        value = super().value_sql(field)
        return value if field.type.sort == "interval" else f"{value}::text"

    def accepts(self, sql_type: SqlType, texts: pd.Series) -> bool:
        cells = texts.dropna().unique().tolist()
        if sql_type.labels:
            return set(cells) <= set(sql_type.labels)
        query = sa.text(f"SELECT count(CAST(cell AS {sql_type.declared})) FROM unnest(CAST(:cells AS text[])) cell")
        try:
            with self.connection.begin_nested():
                self.connection.execute(query, {"cells": cells})
        except (sa.exc.DataError, sa.exc.ProgrammingError):
            return False
        return True

    def create(self, tables: Sequence[NewTable]) -> None:
        types = {field.type for table in tables for field in table.definition.fields}
        for enum in (kind for kind in types if kind.labels and kind.dialect == self.dialect):
            if self.run(f"SELECT to_regtype({literal(enum.declared)})").scalar() is None:
                self.run(f"CREATE TYPE {enum.declared} AS ENUM ({', '.join(map(literal, enum.labels))})")
        super().create(tables)
