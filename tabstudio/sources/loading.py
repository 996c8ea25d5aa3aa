"""A loaded table: text cells in DuckDB, and the columns that say how to read them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.sources import files
from tabstudio.sources.base import Origin
from tabstudio.sources.cells import LoadSummary, check_lengths, count_rows, create_set_aside
from tabstudio.sources.counts import CellCounts
from tabstudio.sources.database import Database, connect
from tabstudio.sources.detection import Decision, decide_columns
from tabstudio.sources.folder_files import table_files
from tabstudio.sources.reading import Reading
from tabstudio.sources.registry import source_to_read
from tabstudio.sources.schema import Schema
from tabstudio.sources.wishes import (
    described,
    earlier_by_name,
    edits_by_name,
    unused_descriptions,
    wish_for,
    with_missing_of_file,
)
from tabstudio.table import sql
from tabstudio.table.columns import Column, find_column
from tabstudio.table.conditions import Condition
from tabstudio.table.edits import Edit, parse_edits
from tabstudio.table.kinds.survey import Wish
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table

CELLS_A_BATCH = 2_000_000
_ONLY_A_HEADER = "The table has a header but no rows. If its only line is data, pass --header no."


class UnreadableCells(NamedTuple):
    """The cells of one column that its kind turns into blanks."""

    rule: str  # what should hold
    cell_count: int
    rows: list[int]  # the first few, counted from 1
    column: str
    examples: list[str]


def from_arrow(arrow: pa.Table | pa.RecordBatch, columns: tuple[Column, ...]) -> Table:
    """Typed values from DuckDB, in the order of `columns`."""
    rows = arrow.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return Table(rows.set_axis([column.name for column in columns], axis=1), columns)


@dataclass(frozen=True)
class LoadedTable:
    """A table of any length, whose cells become values as they are fetched."""

    database: Database
    schema: Schema
    counts: CellCounts | None = None  # of every column, while they are still there from loading

    def query(self, text: str, *values: object) -> list[Any]:
        """The rows of an SQL query. Threads may share a LoadedTable, as each query has a cursor of its own."""
        with closing(self.database.cursor()) as cursor:
            return cursor.execute(text, values).fetchall()

    def typed(self, column: Column, cell: str | None = None) -> str:
        """SQL for the column's value, read from its field of `cells` or from the SQL `cell`."""
        if cell is None:
            names = [other.name for other in self.schema.columns]
            cell = f"c{names.index(column.name)}"
        if column.name in self.schema.plain:
            return column.type.cast_sql(cell)
        value = column.type.read_sql(cell, column.spelling, self.schema.reading.exact_text)
        if column.missing:
            return f"CASE WHEN NOT {column.type.missing_sql(cell, column.missing, column.spelling)} THEN {value} END"
        return value

    def _select_sql(self, rows: str, columns: Sequence[Column]) -> str:
        values = ", ".join(f"{self.typed(column)} AS v{position}" for position, column in enumerate(columns))
        return f"SELECT {values} FROM {rows}"

    def _fetch(self, rows: str, columns: tuple[Column, ...]) -> Table:
        with closing(self.database.cursor()) as cursor:
            return from_arrow(cursor.sql(self._select_sql(rows, columns)).to_arrow_table(), columns)

    def _arrow_batches(self, size: int) -> Iterator[pa.RecordBatch]:
        with closing(self.database.cursor()) as cursor:
            yield from cursor.sql(self._select_sql("cells", self.schema.columns)).to_arrow_reader(size)

    def table(self, columns: Sequence[Column] = ()) -> Table:
        """All rows, of all columns or of some."""
        return self._fetch("cells", tuple(columns) or self.schema.columns)

    def slice(self, start: int, count: int) -> Table:
        """Up to `count` rows, from position `start` on."""
        return self._fetch(f"(FROM cells LIMIT {count:d} OFFSET {start:d})", self.schema.columns)

    def batches(self) -> Iterator[Table]:
        """All rows, a few at a time."""
        size = CELLS_A_BATCH // max(20, len(self.schema.columns))
        return (from_arrow(batch, self.schema.columns) for batch in self._arrow_batches(size))

    def learning_places(self) -> np.ndarray:
        """The positions of `learning_rows`: one at random from each of as many equal stretches of the table."""
        starts = np.arange(self.schema.learning_size + 1) * self.schema.size // self.schema.learning_size
        return np.random.default_rng(0).integers(starts[:-1], starts[1:])

    def learning_rows(self) -> Table:
        """All rows, or a fixed sample of a very long table, in their order."""
        if not self.schema.sampling_note:
            return self.table()
        positions = self.learning_places()
        parts = []
        batch_start = 0
        for batch in self._arrow_batches(CELLS_A_BATCH // len(self.schema.columns)):
            first, end = np.searchsorted(positions, [batch_start, batch_start + len(batch)])
            parts.append(batch.take(positions[first:end] - batch_start))
            batch_start += len(batch)
        return from_arrow(pa.Table.from_batches(parts), self.schema.columns)

    def set_aside(self, at_most: int = 1000) -> pd.DataFrame:
        """The file's lines that are not rows of the table, and why."""
        return pd.DataFrame(self.query("FROM set_aside LIMIT ?", at_most), columns=["why", "text"])

    def is_unreadable_sql(self, position: int) -> str:
        """Whether the cell of that column holds something, and is read as a blank all the same."""
        column = self.schema.columns[position]
        means_blank = sql.one_of(sql.trimmed(f"c{position}"), sql.BLANK_WORDS + column.missing)
        is_unread = f"({self.typed(replace(column, missing=()))}) IS NULL"
        return f"CASE WHEN {is_unread} THEN coalesce(NOT {means_blank}, false) ELSE false END"

    def unreadable(self) -> Iterator[UnreadableCells]:
        """One for each column that has such cells."""
        for position, column in enumerate(self.schema.columns):
            numbered = f"(SELECT c{position}, row_number() OVER () AS n FROM cells)"
            figures = f"count(*), min(n, 10), arg_min(c{position}, n, 10)"
            query = f"SELECT {figures} FROM {numbered} WHERE {self.is_unreadable_sql(position)}"
            count, rows, cells = self.query(query)[0]
            if count:
                yield UnreadableCells(
                    f"{column.name} holds a {column.kind}", count, rows, column.name, list(dict.fromkeys(cells))
                )

    def filtered(self, conditions: Sequence[Condition], database: Database) -> "LoadedTable":
        """Copy the rows that meet every condition into `database`."""
        where = " AND ".join(condition.sql(self.typed(condition.column)) for condition in conditions) or "true"
        with closing(self.database.cursor()) as cursor:
            database.from_arrow(cursor.sql(f"FROM cells WHERE {where}").to_arrow_reader()).create("cells")
        create_set_aside(database)
        size = count_rows(database)
        in_words = " and ".join(map(str, conditions))
        if not size:
            raise InputError(f"No row meets {in_words}.")
        note = Note(f"Kept the {size:,} of {self.schema.size:,} rows where {in_words}.")
        summary = replace(self.schema.loaded, notes=[note], sheets=[])
        no_notes = tuple(() for _ in self.schema.columns)
        return LoadedTable(database, replace(self.schema, size=size, loaded=summary, column_notes=no_notes))

    def edited(self, edits: Mapping[str, Edit]) -> "LoadedTable":
        """The table with other columns. The cells stay as they were read, so a changed kind can be changed back."""
        columns, notes = list(self.schema.columns), list(self.schema.column_notes)
        corrected, plain = set(self.schema.corrected), set(self.schema.plain)
        former_spellings = dict(self.schema.former_spellings)
        for name, edit in edits.items():
            old = find_column(self.schema.columns, name)
            position = self.schema.columns.index(old)
            if edit.kind:
                corrected.add(old.name)
            decision = self._decide_again(position, edit, is_corrected=old.name in corrected)
            columns[position] = described(decision.column, old, edit)
            notes[position] = decision.notes
            if decision.column.is_ordered:
                former_spellings.pop(old.name, None)
            elif old.is_ordered or old.spelling.decimal:
                former_spellings[old.name] = old.spelling
            if decision.is_plain:
                plain.add(old.name)
            else:
                plain.discard(old.name)
        schema = replace(
            self.schema,
            columns=tuple(columns),
            column_notes=tuple(notes),
            corrected=tuple(sorted(corrected)),
            plain=tuple(sorted(plain)),
            former_spellings=former_spellings,
        )
        return LoadedTable(self.database, schema)

    def _decide_again(self, position: int, edit: Edit, is_corrected: bool) -> Decision:
        """How a column is read after the edit. Its cells are looked at only if its kind or missing values change."""
        schema = self.schema
        column = schema.columns[position]
        kind = edit.kind or column.kind
        missing = column.missing if edit.missing is None else with_missing_of_file(edit.missing, schema.reading)
        if kind == column.kind and missing == column.missing:
            return Decision(column, schema.column_notes[position], column.name in schema.plain)
        # A value declared missing can turn text into numbers, so a kind that nobody chose is decided anew.
        wish = Wish(kind if is_corrected else None, missing, schema.former_spellings.get(column.name, column.spelling))
        counts = CellCounts(self.database, [position])
        return decide_columns(counts, [(position, column.name, wish)], schema.reading, schema.loaded, schema.columns)[0]


def load(
    origin: Origin,
    reading: Reading,
    edits: Mapping[str, Edit] | None = None,
    like: Sequence[Column] = (),
    database: Database | None = None,
) -> LoadedTable:
    """Store the origin's cells and decide its columns. Those that are also in `like` are read as they were there."""
    database = database or connect()
    create_set_aside(database)
    summary = load_cells(database, origin, reading)
    if not count_rows(database):
        raise InputError("The table has no rows." if reading.picks_from_database else _ONLY_A_HEADER)
    return decide(database, summary, reading, edits, like)


def decide(
    database: Database,
    summary: LoadSummary,
    reading: Reading,
    edits: Mapping[str, Edit] | None = None,
    like: Sequence[Column] = (),
) -> LoadedTable:
    """Decide the columns of cells that have been stored."""
    check_lengths(database, summary.names)
    size = count_rows(database)
    summary = replace(summary, notes=[*summary.notes, *unused_descriptions(summary.names, edits or {})])
    edits = edits_by_name(summary.names, edits or {})
    earlier_columns = earlier_by_name(summary.names, like)
    wishes = []
    for position, name in enumerate(summary.names):
        earlier = earlier_columns.get(name)
        wish = wish_for(edits.get(name, Edit()), earlier, reading)
        wishes.append((position, earlier.name if earlier else name, wish))
    counts = CellCounts(database, range(len(wishes)))
    decisions = decide_columns(counts, wishes, reading, summary)

    columns = tuple(
        described(column, earlier_columns.get(name, column), edits.get(name, Edit()))
        for name, column in zip(summary.names, (summary.annotated(decision.column) for decision in decisions))
    )
    notes = tuple(decision.notes for decision in decisions)
    corrected = tuple(name for name, edit in edits.items() if edit.kind)
    plain = tuple(decision.column.name for decision in decisions if decision.is_plain)
    return LoadedTable(database, Schema(columns, size, reading, summary, notes, corrected, plain), counts)


def load_cells(database: Database, origin: Origin, reading: Reading) -> LoadSummary:
    """Create `cells`, in a database that has `set_aside`."""
    if reading.all_sheets:
        raise InputError("--all-sheets makes a database of a workbook, and this takes one table. Name it with --sheet.")
    if reading.table and isinstance(origin, str | Path) and Path(origin).is_dir():
        paths = table_files(Path(origin))
        origin, reading = paths[reading.chosen_table(list(paths), list(paths))], replace(reading, table=None)
    with files.prepared(origin) as prepared:
        source = source_to_read(prepared)
        if reading.picks_from_database and not source.takes_queries:
            raise InputError("--table and --query are for an SQLite or DuckDB file, or a URL. A workbook has --sheet.")
        return source.load(database, prepared, reading)


def read(
    source: str | Path | pd.DataFrame,
    reading: Reading | None = None,
    *,
    columns: Mapping[str, Any] | None = None,
    like: Sequence[Column] = (),
) -> Table:
    """Read a file, a DataFrame, or the table or query of a database that `reading` names.

    `columns` maps names to descriptions or settings; `like` is a model's columns.

    >>> table = ts.read(pd.DataFrame({"price": ["$1,200.50", "$7", "$3"]}), columns={"price": "Price of one item"})
    >>> table.column("price").kind, table.rows["price"].tolist()
    ('number', [1200.5, 7.0, 3.0])
    """
    return load(source, reading or Reading(), parse_edits(columns or {}), like).table()
