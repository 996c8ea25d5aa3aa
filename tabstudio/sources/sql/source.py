"""One table or query of an SQL database, as the source of a table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.sources.base import Origin, Source
from tabstudio.sources.cells import LoadSummary, cell_fields
from tabstudio.sources.database import Database, limit_memory
from tabstudio.sources.reading import Reading, check_width
from tabstudio.sources.sql.base import READS_ONLY, Rows, SqlDatabase
from tabstudio.sources.sql.catalog import Field
from tabstudio.sources.sql.duck import Duck
from tabstudio.sources.sql.postgresql import Postgres
from tabstudio.sources.sql.servers import Server
from tabstudio.sources.sql.sqlite import Sqlite
from tabstudio.sources.sql.values import BINARY, cell_text
from tabstudio.table.kinds.clocks import Duration, TimeOfDay
from tabstudio.table.kinds.times import Timestamp
from tabstudio.table.kinds.words import Text
from tabstudio.table.spelling import Note
from tabstudio.wording import listed, unused_name

SQL_DATABASES: list[type[SqlDatabase]] = [Sqlite, Duck, Postgres, Server]  # earlier ones get the first look

_KINDS = {
    "text": Text.name,
    "timestamp": Timestamp.name,
    "zoned timestamp": Timestamp.name,
    "time": TimeOfDay.name,
    "interval": Duration.name,
}


def sql_database_of(origin: object) -> type[SqlDatabase] | None:
    """The one that recognises a file or a URL."""
    return next((database for database in SQL_DATABASES if database.recognises(origin)), None)


class SqlTables(Source[Path | str]):
    """`reading.table` or `reading.query` says what to read, unless there is only one table."""

    titles = ("a database (SQLite, DuckDB or a URL, with --table or --query)",)
    takes_queries = True

    def recognises(self, origin: Origin) -> bool:
        return sql_database_of(origin) is not None

    def load(self, database: Database, origin: Path | str, reading: Reading) -> LoadSummary:
        if reading.table and reading.query:
            raise InputError("Give --table or --query, not both.")
        opener = sql_database_of(origin)
        assert opener
        with opener.open(origin) as source:
            tables = source.table_names()
            names = [*tables, *source.other_names()]
            if reading.query:
                rows = source.query_rows(reading.query)
            else:
                rows = source.table_rows(reading.chosen_table(tables, names))
            return replace(store_cells(database, rows), sheets=names if reading.picks_from_database else [])


def store_cells(database: Database, rows: Rows) -> LoadSummary:
    """Create `cells` batch by batch, and say what the declared types add to them."""
    if not rows.fields:
        raise InputError(f"The query gives no table. {READS_ONLY}")
    check_width(len(rows.fields))
    limit_memory(database, len(rows.fields))
    stored, names = cell_fields(len(rows.fields)), _names(rows.fields)
    database.execute(f"CREATE TABLE cells ({', '.join(f'{name} VARCHAR' for name in stored)})")
    binary = {name for name, field in zip(names, rows.fields) if field.type.sort == "binary"}
    for columns in rows.batches:
        arrays = []
        for name, values in zip(names, columns):
            if not isinstance(values, pa.Array):
                if not set(map(type, values)).isdisjoint(BINARY):
                    binary.add(name)
                values = pa.array(map(cell_text, values), pa.string(), size=len(values))
            arrays.append(values)
        database.from_arrow(pa.table(arrays, stored)).insert_into("cells")

    blanked = listed(f'"{name}"' for name in names if name in binary)
    sorts = {name: field.type.sort for name, field in zip(names, rows.fields)}
    is_untyped = set(sorts.values()) == {"text"}  # as a CSV file is imported
    return LoadSummary(
        names,
        [Note(f"Left binary values blank in {blanked}.")] if binary else [],
        kinds={name: _KINDS[sort] for name, sort in sorts.items() if sort in _KINDS and not is_untyped},
        zones={name: "UTC" for name, sort in sorts.items() if sort == "zoned timestamp"},
    )


def _names(fields: Sequence[Field]) -> list[str]:
    """As they are, except that a query may give one twice."""
    names: list[str] = []
    for number, field in enumerate(fields, 1):
        names.append(unused_name(field.name or f"column {number}", names))
    return names
