"""SQLite files. Python's own driver gives their types as they were written, which SQLAlchemy would respell."""

import itertools
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from tabstudio.errors import DISK_FULL, InputError
from tabstudio.sources import files
from tabstudio.sources.sql.base import READS_ONLY, NewTable, Rows, SqlDatabase, in_batches
from tabstudio.sources.sql.catalog import Definition, Field, SqlType
from tabstudio.sources.sql.values import driver_rows
from tabstudio.table.database import Link


class Sqlite(SqlDatabase):
    """Any column may hold any value, and foreign keys are checked only when asked."""

    dialect, title = "sqlite", "SQLite"
    suffixes = (".sqlite", ".sqlite3", ".db")
    checks_links = False

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    def recognises(cls, origin: object) -> bool:
        return files.starts_with(origin, b"SQLite format 3\0")

    @classmethod
    @contextmanager
    def open(cls, origin: Path | str, to_write: bool = False) -> Iterator[Self]:
        uri = f"{Path(origin).resolve().as_uri()}?mode={'rwc' if to_write else 'ro'}"
        try:
            with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO create files
                connection.execute(f"PRAGMA query_only = {not to_write}")
                connection.execute("BEGIN")
                yield cls(connection)
                connection.commit()
        except sqlite3.Error as error:
            if "disk is full" in str(error):
                raise InputError(DISK_FULL) from error
            failure = "Nothing was written to the SQLite file" if to_write else "The SQLite file cannot be read"
            raise InputError(f"{failure}: {error}.") from error

    def _all(self, query: str, *values: object) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def _names(self, *types: str) -> list[str]:
        listed = "SELECT m.name, t.type FROM sqlite_master m JOIN pragma_table_list t USING (name) ORDER BY m.rowid"
        names = (name for name, kind in self._all(listed) if kind in types and not name.startswith("sqlite_"))
        return list(dict.fromkeys(names))

    def table_names(self) -> list[str]:
        return self._names("table")

    def other_names(self) -> list[str]:
        return self._names("view", "virtual")

    def _fields(self, name: str) -> tuple[Field, ...]:
        columns = self._all('SELECT name, type, "notnull" FROM pragma_table_xinfo(?) WHERE hidden != 1', name)
        return tuple(Field(name, SqlType.parse(kind, self.dialect), bool(needed)) for name, kind, needed in columns)

    def _key(self, name: str) -> tuple[str, ...]:
        return tuple(row[0] for row in self._all("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", name))

    def definition(self, name: str) -> Definition:
        indexes = self._all(
            "SELECT name FROM pragma_index_list(?) WHERE \"unique\" AND NOT partial AND origin != 'pk'", name
        )
        indexed = "SELECT name FROM pragma_index_info(?) ORDER BY seqno"
        unique = [tuple(row[0] for row in self._all(indexed, index)) for (index,) in reversed(indexes)]
        of_columns = tuple(names for names in unique if all(names))  # and not of expressions
        return Definition(name, self._fields(name), self._key(name), of_columns, tuple(self._links(name)))

    def _links(self, name: str) -> Iterator[Link]:
        """A foreign key may spell its parent in another case, and leave out the columns of the parent's key."""
        tables = {table.lower(): table for table in self.table_names()}
        parts = self._all('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY -id, seq', name)
        for _, group in itertools.groupby(parts, lambda part: part[0]):
            _, parents, columns, targets = zip(*group)
            parent = tables.get(parents[0].lower(), parents[0])
            spelled = {field.name.lower(): field.name for field in self._fields(parent)}
            named = tuple(spelled.get(target.lower(), target) for target in targets if target)
            yield Link(name, columns, parent, named or self._key(parent))

    def table_rows(self, name: str) -> Rows:
        fields = self._fields(name)
        values = ("NULL" if field.type.sort == "binary" else self.quote(field.name) for field in fields)
        cursor = self.connection.execute(f"SELECT {', '.join(values)} FROM {self.quote(name)}")
        return Rows(fields, in_batches(cursor, len(fields)))

    def query_rows(self, query: str) -> Rows:
        try:
            cursor = self.connection.execute(query)
        except sqlite3.Error as error:
            raise InputError(f"The query failed: {str(error).rstrip('.')}. {READS_ONLY}") from error
        fields = [Field(column[0]) for column in cursor.description or ()]
        return Rows(fields, in_batches(cursor, len(fields)))

    def integer_range(self, sql_type: SqlType) -> tuple[int, int]:
        """Whatever the type is called."""
        return -(2**63), 2**63

    def type_sql(self, sql_type: SqlType) -> str:
        """Under a name that it does not know, SQLite turns text that looks like a number into one."""
        if sql_type.dialect != self.dialect and sql_type.sort in ("uuid", "interval"):
            return "TEXT"
        name = super().type_sql(sql_type)
        return name if re.fullmatch(r"[\w ]*(\([\d, ]+\))?", name) else self.quote(name)

    def create(self, tables: Sequence[NewTable]) -> None:
        for table in tables:
            definition = table.definition
            self.connection.execute(self.create_sql(definition, definition.links))
            insert = f"INSERT INTO {self.quote(definition.name)} VALUES ({', '.join('?' * len(definition.fields))})"
            for rows in driver_rows(table, self.dialect):
                self.connection.executemany(insert, rows)
