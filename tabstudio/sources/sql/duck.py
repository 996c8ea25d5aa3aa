"""DuckDB files."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import duckdb
import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError, explain
from tabstudio.sources import files
from tabstudio.sources.cells import cell_fields
from tabstudio.sources.database import Database, connect, scalar
from tabstudio.sources.sql.base import READS_ONLY, NewTable, Rows, SqlDatabase, rows_a_batch
from tabstudio.sources.sql.catalog import Definition, Field, SqlType
from tabstudio.table.database import Link

_HERE = "database_name = current_database()"
_OF_TABLE = f"{_HERE} AND schema_name = 'main' AND table_name = ?"
_MAX_DIGITS = 38
_INTEGERS = {
    "TINYINT": (-(2**7), 2**7),
    "HUGEINT": (-(2**127), 2**127),
    "UTINYINT": (0, 2**8),
    "USMALLINT": (0, 2**16),
    "UINTEGER": (0, 2**32),
    "UBIGINT": (0, 2**64),
    "UHUGEINT": (0, 2**128),
}


class Duck(SqlDatabase):
    """A foreign key is declared with its table and checked with each row, so parents must come first."""

    dialect, title = "duckdb", "DuckDB"
    suffixes = (".duckdb", ".ddb")
    allows_cycles = False

    def __init__(self, connection: Database) -> None:
        self.connection = connection

    @classmethod
    def recognises(cls, origin: object) -> bool:
        if not files.is_file(origin):
            return False
        with origin.open("rb") as file:
            head = file.read(20)
        return head[8:12] == b"DUCK" and b"\0" in head[12:]

    @classmethod
    @contextmanager
    def open(cls, origin: Path | str, to_write: bool = False) -> Iterator[Self]:
        try:
            with closing(connect(Path(origin), read_only=not to_write, is_confined=True)) as connection:
                connection.begin()
                yield cls(connection)
                connection.commit()
        except duckdb.Error as error:
            failure = "Nothing was written to the DuckDB file" if to_write else "The DuckDB file cannot be read"
            raise InputError(explain(error) or f"{failure}: {_first_line(error)}.") from error

    def _all(self, query: str, *values: object) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def table_names(self) -> list[str]:
        query = f"SELECT table_name FROM duckdb_tables() WHERE {_HERE} AND schema_name = 'main' ORDER BY 1"
        return [name for (name,) in self._all(query)]

    def _places(self) -> dict[str, str]:
        """The SQL for each table and view."""
        query = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = current_database()"
        )
        catalog = self.quote(scalar(self.connection, "SELECT current_database()"))
        return {
            name if schema == "main" else f"{schema}.{name}": f"{catalog}.{self.quote(schema)}.{self.quote(name)}"
            for schema, name in self._all(query)
        }

    def other_names(self) -> list[str]:
        return sorted(self._places().keys() - self.table_names())

    def definition(self, name: str) -> Definition:
        columns = self._all(
            f"SELECT column_name, data_type, is_nullable FROM duckdb_columns() WHERE {_OF_TABLE} ORDER BY column_index",
            name,
        )
        fields = tuple(Field(column, SqlType.parse(kind, self.dialect), not free) for column, kind, free in columns)
        constraints = self._all(
            "SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names "
            f"FROM duckdb_constraints() WHERE {_OF_TABLE} ORDER BY constraint_index",
            name,
        )
        key: tuple[str, ...] = ()
        unique, links = [], []
        for kind, names, parent, parent_names in constraints:
            if kind == "PRIMARY KEY":
                key = tuple(names)
            elif kind == "UNIQUE":
                unique.append(tuple(names))
            elif kind == "FOREIGN KEY":
                links.append(Link(name, tuple(names), parent, tuple(parent_names)))
        return Definition(name, fields, key, tuple(unique), tuple(links))

    def table_rows(self, name: str) -> Rows:
        return self.query_rows(f"FROM {self._places()[name]}")

    def query_rows(self, query: str) -> Rows:
        try:
            if len(self.connection.extract_statements(query)) != 1:
                raise InputError(f"The query must be one statement. {READS_ONLY}")
            relation = self.connection.sql(query)
        except duckdb.Error as error:
            raise InputError(f"The query failed: {_first_line(error)}. {READS_ONLY}") from error
        if relation is None:
            return Rows((), iter(()))
        types = [SqlType.parse(str(kind), self.dialect) for kind in relation.types]
        texts = ", ".join(f"{_text_sql(f'#{place + 1}', kind)} AS c{place}" for place, kind in enumerate(types))
        reader = relation.project(texts).to_arrow_reader(rows_a_batch(len(types)))
        return Rows(list(map(Field, relation.columns, types)), (batch.columns for batch in reader))

    def accepts(self, sql_type: SqlType, texts: pd.Series) -> bool:
        cells = self.connection.from_arrow(pa.table({"cell": pa.array(texts.dropna(), pa.string())}))
        return not cells.filter(f"try_cast(cell AS {sql_type.declared}) IS NULL").limit(1).fetchall()

    def integer_range(self, sql_type: SqlType) -> tuple[int, int]:
        own = _INTEGERS.get(sql_type.declared) if sql_type.dialect == self.dialect else None
        return own or super().integer_range(sql_type)

    def type_sql(self, sql_type: SqlType) -> str:
        """A decimal of no stated size would be rounded to three places."""
        is_unbounded = sql_type.sort == "decimal" and not (sql_type.sizes and sql_type.sizes[0] <= _MAX_DIGITS)
        return "DOUBLE" if is_unbounded else super().type_sql(sql_type)

    def create(self, tables: Sequence[NewTable]) -> None:
        view = f"rows_{secrets.token_hex(8)}"  # which is no table's name
        for table in tables:
            definition = table.definition
            self.connection.execute(self.create_sql(definition, definition.links))
            generations = [rows for _, rows in table.cells.groupby(table.depths)] if table.depths is not None else []
            for rows in generations or [table.cells]:
                arrays = [pa.array(texts, pa.string()) for _, texts in rows.items()]
                self.connection.register(view, pa.table(arrays, cell_fields(len(arrays))))
                self.connection.execute(f"INSERT INTO {self.quote(definition.name)} FROM {view}")


def _text_sql(value: str, sql_type: SqlType) -> str:
    """A duration goes in hours, never in days."""
    if sql_type.sort == "binary":
        return "NULL::VARCHAR"
    return f"to_microseconds(epoch_us({value}))::VARCHAR" if sql_type.sort == "interval" else f"{value}::VARCHAR"


def _first_line(error: Exception) -> str:
    return str(error).splitlines()[0].rstrip(".!")
