"""What every SQL database can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tabstudio.sources.sql.catalog import Definition, Field, Sort, SqlType
from tabstudio.table.database import Link

CELLS_A_BATCH = 200_000
READS_ONLY = "The database is opened read-only, for one query such as SELECT * FROM orders."

_TYPE_NAMES: dict[Sort, str] = {
    "float": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "uuid": "UUID",
    "binary": "BLOB",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "zoned timestamp": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
    "interval": "INTERVAL",
}


@dataclass(frozen=True)
class Rows:
    """What a table or a query gives."""

    fields: Sequence[Field]
    batches: Iterator[Sequence[Sequence[Any]]]  # each is a list of columns


@dataclass(frozen=True)
class NewTable:
    """A table to create, with cells that its types and keys allow."""

    definition: Definition
    cells: pd.DataFrame  # as text, in the order of the fields
    depths: np.ndarray | None = None  # of each row, if the table points to itself: how many rows stand above it


class SqlDatabase(ABC):
    """An open connection, in one transaction."""

    dialect: str
    title: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()  # of its files
    checks_links: ClassVar[bool] = True  # so that none can be declared that has an orphan
    allows_cycles: ClassVar[bool] = True  # of foreign keys, between tables or between rows

    @classmethod
    @abstractmethod
    def recognises(cls, origin: object) -> bool:
        """Whether the origin is such a database."""

    @classmethod
    @abstractmethod
    def open(cls, origin: Path | str, to_write: bool = False) -> AbstractContextManager[Self]:
        """Read-only, or else with a commit if the block ends well. The database's errors become InputErrors."""

    @abstractmethod
    def table_names(self) -> list[str]:
        """Without views, and without the database's own tables."""

    @abstractmethod
    def other_names(self) -> list[str]:
        """What else `table_rows` reads: views, and the tables of other schemas as "schema.table"."""

    @abstractmethod
    def definition(self, name: str) -> Definition:
        """Of one of `table_names`."""

    @abstractmethod
    def table_rows(self, name: str) -> Rows:
        """Of a table or a view. A binary column is not fetched."""

    @abstractmethod
    def query_rows(self, query: str) -> Rows:
        """Of the analyst's own query."""

    @abstractmethod
    def create(self, tables: Sequence[NewTable]) -> None:
        """Create and fill tables. Parents come before their children, as far as cycles allow."""

    def identity(self) -> object:
        """Equal for two connections to one database on a server, however its URL is spelled."""
        return None

    def check_names(self, names: Sequence[str]) -> None:  # noqa: B027
        """Refuse a name that the database would not keep."""

    def check_rights(self) -> None:  # noqa: B027
        """Refuse a database in which this user cannot create tables."""

    def integer_range(self, sql_type: SqlType) -> tuple[int, int]:
        """The lowest value of an integer type, and the first that is too high."""
        (bits,) = sql_type.sizes
        return -(2 ** (bits - 1)), 2 ** (bits - 1)

    def accepts(self, sql_type: SqlType, texts: pd.Series) -> bool:
        """Whether a type of the database's own, such as JSON, takes all these cells."""
        return True

    def quote(self, name: str) -> str:
        """Any text as a name."""
        return '"' + name.replace('"', '""') + '"'

    def type_sql(self, sql_type: SqlType) -> str:
        """As it was declared, if that was in this dialect, or else the nearest type."""
        if sql_type.dialect == self.dialect:
            return sql_type.declared
        sizes = ",".join(map(str, sql_type.sizes))
        if sql_type.sort == "integer":
            return {"16": "SMALLINT", "32": "INTEGER"}.get(sizes, "BIGINT")
        if sql_type.sort == "decimal":
            return f"NUMERIC({sizes})" if sizes else "NUMERIC"
        return _TYPE_NAMES.get(sql_type.sort, f"VARCHAR({sizes})" if sizes else "TEXT")

    def create_sql(self, definition: Definition, links: Sequence[Link]) -> str:
        """CREATE TABLE, with its keys and these links."""
        lines = [
            f"{self.quote(field.name)} {self.type_sql(field.type)}{' NOT NULL' if field.is_required else ''}"
            for field in definition.fields
        ]
        if definition.key:
            lines.append(f"PRIMARY KEY ({self.names_sql(definition.key)})")
        lines += [f"UNIQUE ({self.names_sql(names)})" for names in definition.unique]
        lines += [self.link_sql(link) for link in links]
        return f"CREATE TABLE {self.quote(definition.name)} (\n  " + ",\n  ".join(lines) + "\n)"

    def link_sql(self, link: Link) -> str:
        """A foreign key."""
        parent = f"{self.quote(link.parent)} ({self.names_sql(link.parent_columns)})"
        return f"FOREIGN KEY ({self.names_sql(link.columns)}) REFERENCES {parent}"

    def names_sql(self, names: Sequence[str]) -> str:
        """A list of names."""
        return ", ".join(map(self.quote, names))


def rows_a_batch(width: int) -> int:
    """How many rows are fetched or inserted at once."""
    return CELLS_A_BATCH // max(width, 10)


def in_batches(cursor: Any, width: int) -> Iterator[Sequence[Sequence[Any]]]:
    """A cursor's rows, a few at a time, as columns."""
    while rows := cursor.fetchmany(rows_a_batch(width)):
        yield list(zip(*rows))
