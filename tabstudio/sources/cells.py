"""The two DuckDB tables of a loaded table: `cells` holds its cells as text, and `set_aside` the rows that are no data.

Columns are stored as c0, c1, ..., so that no name an analyst chose ever becomes part of a query.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import duckdb
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.sources.database import Database, limit_memory, scalar
from tabstudio.sources.layout import Layout, Row, column_names, count_filled, fit_to_width
from tabstudio.sources.reading import LONG_CELL, MAX_CELL_LENGTH, check_width
from tabstudio.table.columns import Column
from tabstudio.table.spelling import Note

_CELLS_AN_INSERT = 1_000_000


@dataclass(frozen=True)
class LoadSummary:
    """What loading found, apart from the cells."""

    names: list[str] = field(default_factory=list)  # of the columns
    notes: list[Note] = field(default_factory=list)
    separator: str | None = None
    sheets: list[str] = field(default_factory=list)  # all the tables that the origin holds, if it names them
    unnamed: list[str] = field(default_factory=list)  # the columns whose cell of the header was empty
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row under the header
    kinds: dict[str, str] = field(default_factory=dict)  # by column, where a typed file says more than the cells do
    zones: dict[str, str] = field(default_factory=dict)  # likewise, the time zones

    def annotated(self, column: Column) -> Column:
        """With what the head of the file says about it."""
        unit = self.units.get(column.name)
        description = f"{column.meaning} ({unit})" if unit else column.description
        return replace(column, description=description, is_unnamed=column.name in self.unnamed)


def cell_fields(width: int) -> list[str]:
    """The names of the columns of `cells`."""
    return [f"c{position}" for position in range(width)]


def create_set_aside(database: Database) -> None:
    """Create the table `set_aside`, empty."""
    database.execute("CREATE TABLE set_aside (reason VARCHAR, text VARCHAR)")


def count_rows(database: Database) -> int:
    """Of `cells`."""
    return scalar(database, "SELECT count(*) FROM cells")


def longest_cells(database: Database) -> Sequence[int]:
    """For each column of `cells`, in bytes, which are quicker to count than characters."""
    return database.execute("SELECT coalesce(max(strlen(COLUMNS(*))), 0) FROM cells").fetchall()[0]


def check_lengths(database: Database, names: Sequence[str]) -> None:
    """Refuse a cell that is past the limit, whatever it was read from."""
    for name, cell, size in zip(names, cell_fields(len(names)), longest_cells(database)):
        in_characters = f"SELECT max(length(trim({cell}))) FROM cells"
        if size > MAX_CELL_LENGTH and scalar(database, in_characters) > MAX_CELL_LENGTH:
            raise InputError(f'{LONG_CELL} It is in "{name}". Shorten it, or export the table without that column.')


def store_relation(database: Database, relation: duckdb.DuckDBPyRelation, names: list[str]) -> LoadSummary:
    """Create `cells` from typed columns, which have no titles or footer to be found."""
    check_width(len(names))
    limit_memory(database, len(names))
    as_text = (f"#{number}::VARCHAR AS {name}" for number, name in enumerate(cell_fields(len(names)), 1))
    relation.project(", ".join(as_text)).create("cells")
    return LoadSummary(column_names(names))


def store_rows(database: Database, rows: Iterable[Row], layout: Layout, separator: str) -> None:
    """Create `cells` from a file's rows. One with too many cells is set aside, joined by `separator`."""
    width = layout.width
    database.execute(f"CREATE TABLE cells ({', '.join(f'{name} VARCHAR' for name in cell_fields(width))})")
    numbered_rows = itertools.islice(enumerate(rows, 1), layout.data_start, None)
    while batch := list(itertools.islice(numbered_rows, _CELLS_AN_INSERT // width + 1)):
        fitting, too_long = [], []
        for number, row in batch:
            if len(row) == width:
                fitting.append(row)
            elif count_filled(row[width:]):
                too_long.append([f"row {number:,} has {len(row)} cells, not {width}", separator.join(row)])
            else:
                fitting.append(fit_to_width(row, width))
        _insert(database, "cells", fitting)
        _insert(database, "set_aside", too_long)


def _insert(database: Database, table_name: str, rows: Sequence[Row]) -> None:
    if rows:
        arrays = [pa.array(cells, pa.string()) for cells in zip(*rows)]
        database.from_arrow(pa.table(arrays, cell_fields(len(arrays)))).insert_into(table_name)
