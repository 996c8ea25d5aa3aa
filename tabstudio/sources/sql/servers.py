"""Any database for which SQLAlchemy has a dialect and the computer has a driver."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import lazy_loader

from tabstudio.errors import InputError
from tabstudio.sources import urls
from tabstudio.sources.sql.base import READS_ONLY, NewTable, Rows, SqlDatabase, in_batches, rows_a_batch
from tabstudio.sources.sql.catalog import Definition, Field, SqlType
from tabstudio.sources.sql.values import driver_rows
from tabstudio.table.database import Link

sa = lazy_loader.load("sqlalchemy")  # which is slow to import, and which files do without


class Server(SqlDatabase):
    """No message of its has the password, and no error of the driver's is chained to one."""

    title = "a database URL"
    driver_advice = "Install its driver, as SQLAlchemy's documentation says."
    password_advice = "Put the password into the URL, as in user:password@host."

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.dialect = connection.dialect.name
        self.inspector = sa.inspect(connection)

    @classmethod
    def recognises(cls, origin: object) -> bool:
        return urls.is_url(origin)

    @classmethod
    def _engine(cls, url: Any) -> Any:
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)

    @classmethod
    def _connect(cls, url: str) -> Any:
        shown, secrets = urls.shown(url), urls.secrets_for(url)
        try:
            parameters = {name: value for name, value in secrets.items() if name}
            return cls._engine(sa.make_url(shown).set(password=secrets.get("")).update_query_dict(parameters)).connect()
        except sa.exc.NoSuchModuleError:
            message = f"{shown} is no database that TabStudio knows. Name a file, or postgresql://user@host/database."
        except ImportError as error:
            message = f"The driver for {shown} is missing ({error.name}). {cls.driver_advice}"
        except (sa.exc.ArgumentError, ValueError, TypeError):
            message = f"{shown} is not a URL such as postgresql://user@host:5432/database."
        except sa.exc.SQLAlchemyError as error:
            reason = _reason(error)
            advice = cls.password_advice if "password" in reason.lower() else "Check the URL, and that the server runs."
            message = f"Could not connect to {shown}: {reason}. {advice}"
        raise InputError(message)

    @classmethod
    @contextmanager
    def open(cls, origin: Path | str, to_write: bool = False) -> Iterator[Self]:
        connection, is_committing = cls._connect(str(origin)), False
        try:
            with connection, warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of unknown types
                server = cls(connection)
                server.begin(to_write)
                yield server
                if to_write:
                    is_committing = True
                    connection.commit()
        except sa.exc.SQLAlchemyError as error:
            shown, reason = urls.shown(origin), _reason(error)
            is_lost = getattr(error, "connection_invalidated", False)
            cause = f"The connection to {shown} was lost ({reason})." if is_lost else f"{shown} answered: {reason}."
            outcome = "It has all of the tables or none." if is_lost and is_committing else "Nothing was written."
            raise InputError(f"{cause} {outcome}" if to_write else cause) from None

    def begin(self, to_write: bool) -> None:
        """Start the transaction. One that reads is never committed."""

    def run(self, statement: str, **options: Any) -> Any:
        """SQL as it stands, in which a colon or a percent sign marks no parameter."""
        return self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True, **options})

    def identity(self) -> object:
        url = self.connection.engine.url
        return self.dialect, url.host, url.port, url.database

    def quote(self, name: str) -> str:
        preparer = self.connection.dialect.identifier_preparer
        escaped = name.replace(preparer.escape_quote, preparer.escape_to_quote)
        return f"{preparer.initial_quote}{escaped}{preparer.final_quote}"

    def check_names(self, names: Sequence[str]) -> None:
        most = self.connection.dialect.max_identifier_length
        for name in names:
            if len(name.encode()) > most:
                raise InputError(
                    f'The name "{name}" is longer than the {most} bytes that the server keeps. Shorten it.'
                )

    def table_names(self) -> list[str]:
        return sorted(self.inspector.get_table_names())

    def _places(self) -> dict[str, tuple[str | None, str]]:
        """The schema and the name of each table and view."""
        names = [*self.inspector.get_table_names(), *self.inspector.get_view_names()]
        return {name: (None, name) for name in names}

    def other_names(self) -> list[str]:
        return sorted(self._places().keys() - self.table_names())

    def sql_type(self, reflected: Any) -> SqlType:
        """Of a type that SQLAlchemy found. One that it does not know is text."""
        try:
            return SqlType.parse(reflected.compile(self.connection.dialect), self.dialect)
        except sa.exc.CompileError:
            return SqlType("text")

    def _fields(self, schema: str | None, name: str) -> tuple[Field, ...]:
        columns = self.inspector.get_columns(name, schema)
        return tuple(Field(column["name"], self.sql_type(column["type"]), not column["nullable"]) for column in columns)

    def definition(self, name: str) -> Definition:
        key = tuple(self.inspector.get_pk_constraint(name)["constrained_columns"])
        unique = [constraint["column_names"] for constraint in self.inspector.get_unique_constraints(name)]
        for index in self.inspector.get_indexes(name):
            is_partial = any(option.endswith("_where") for option in index.get("dialect_options", {}))
            if index["unique"] and all(index["column_names"]) and not is_partial:
                unique.append(index["column_names"])
        links = []
        for found in self.inspector.get_foreign_keys(name):
            parent = ".".join(filter(None, [found["referred_schema"], found["referred_table"]]))
            links.append(Link(name, tuple(found["constrained_columns"]), parent, tuple(found["referred_columns"])))
        return Definition(name, self._fields(None, name), key, tuple(dict.fromkeys(map(tuple, unique))), tuple(links))

    def value_sql(self, field: Field) -> str:
        """What is fetched for a column."""
        return "NULL" if field.type.sort == "binary" else self.quote(field.name)

    def table_rows(self, name: str) -> Rows:
        """A server keeps rows in no order, but a key of integers tells the one in which they were added."""
        schema, name = self._places()[name]
        fields = self._fields(schema, name)
        place = ".".join(map(self.quote, filter(None, [schema, name])))
        key = self.inspector.get_pk_constraint(name, schema)["constrained_columns"]
        counts_rows = key and all(field.type.sort == "integer" for field in fields if field.name in key)
        order = " ORDER BY " + ", ".join(f"t.{self.quote(column)}" for column in key) if counts_rows else ""
        result = self._stream(f"SELECT {', '.join(map(self.value_sql, fields))} FROM {place} t{order}")
        return Rows(fields, in_batches(result, len(fields)))

    def query_rows(self, query: str) -> Rows:
        """A server that has no read-only transactions refuses every query."""
        try:
            self.run("SET TRANSACTION READ ONLY")
            result = self._stream(query)
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise
            raise InputError(f"The query failed: {_reason(error)}. {READS_ONLY}") from None
        fields = list(map(Field, result.keys())) if result.returns_rows else []
        return Rows(fields, in_batches(result, len(fields)))

    def _stream(self, query: str) -> Any:
        return self.run(query, stream_results=True, max_row_buffer=rows_a_batch(1))

    def type_sql(self, sql_type: SqlType) -> str:
        """Where the dialects differ, SQLAlchemy knows the name."""
        differing = {
            "float": sa.Double(),
            "boolean": sa.Boolean(),
            "uuid": sa.Uuid(),
            "binary": sa.LargeBinary(),
            "timestamp": sa.DateTime(),
            "zoned timestamp": sa.DateTime(timezone=True),
        }
        if sql_type.dialect != self.dialect and sql_type.sort in differing:
            return differing[sql_type.sort].compile(self.connection.dialect)
        return super().type_sql(sql_type)

    def create(self, tables: Sequence[NewTable]) -> None:
        """The foreign keys come last, so that neither the tables nor their rows need an order."""
        for table in tables:
            self.run(self.create_sql(table.definition, links=()))
            self.insert(table)
        for table in tables:
            for link in table.definition.links:
                self.run(f"ALTER TABLE {self.quote(link.child)} ADD {self.link_sql(link)}")

    def insert(self, table: NewTable) -> None:
        """Fill a table."""
        keys = [f"c{position}" for position in range(len(table.definition.fields))]
        columns = (sa.Column(field.name, key=key, quote=True) for field, key in zip(table.definition.fields, keys))
        insert = sa.Table(table.definition.name, sa.MetaData(), *columns, quote=True).insert()
        for rows in driver_rows(table, self.dialect):
            self.connection.execute(insert, [dict(zip(keys, row)) for row in rows])


def _reason(error: Exception) -> str:
    """The driver's first line. Later ones quote the statement, or the rows."""
    lines = str(getattr(error, "orig", None) or error).strip().splitlines() or [type(error).__name__]
    return " ".join(lines[0].rpartition("FATAL:")[2].split()).rstrip(".")
