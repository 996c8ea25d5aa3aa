"""A loaded table: text cells in DuckDB, and the columns that say how to read them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.sources.cells import Database, Loaded, connect, load_cells
from tabstudio.sources.counts import CellCounts
from tabstudio.sources.detection import decide_columns
from tabstudio.sources.reading import Reading
from tabstudio.table import sql
from tabstudio.table.columns import Column, find_column
from tabstudio.table.conditions import Condition
from tabstudio.table.edits import Edit, parse_edits
from tabstudio.table.kinds.survey import Wish
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table

MAX_LEARNING_ROWS, MAX_LEARNING_CELLS = 1_000_000, 40_000_000
CELLS_A_BATCH = 2_000_000


@dataclass(frozen=True)
class Schema:
    """Everything about a loaded table except its cells."""

    columns: tuple[Column, ...]
    size: int
    reading: Reading
    loaded: Loaded
    column_notes: tuple[tuple[Note, ...], ...]
    corrected: tuple[str, ...] = ()  # the columns whose kind the analyst chose
    plain: tuple[str, ...] = ()  # the columns that a bare cast reads correctly

    @property
    def learning_size(self) -> int:
        """How many rows a job holds in memory. A longer table is sampled."""
        return min(self.size, MAX_LEARNING_ROWS, MAX_LEARNING_CELLS // len(self.columns))

    @property
    def sampling_note(self) -> str | None:
        is_sampled = self.learning_size < self.size
        return f"Reading a sample of {self.learning_size:,} of the {self.size:,} rows." if is_sampled else None

    def edits(self) -> dict[str, Edit]:
        """All that the analyst has said about the columns."""
        return {
            c.name: Edit(
                c.kind if c.name in self.corrected else None,
                c.description,
                c.included,
                tuple(value for value in c.missing if value not in self.reading.missing),
            )
            for c in self.columns
        }

    @property
    def notes(self) -> list[Note]:
        """What the reader did. The same thing done to several columns is said once."""
        names: dict[Note, list[str]] = {}
        for column, notes in zip(self.columns, self.column_notes):
            for note in notes:
                names.setdefault(note, []).append(f'"{column.name}"')
        listed = {note: ", ".join(n[:4]) + (f" and {len(n) - 4} more" if n[4:] else "") for note, n in names.items()}
        return [*self.loaded.notes, *(Note(f"{note.text} in {where}.", note.option) for note, where in listed.items())]


def from_arrow(arrow: pa.Table | pa.RecordBatch, columns: tuple[Column, ...]) -> Table:
    rows = arrow.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return Table(rows.set_axis([column.name for column in columns], axis=1), columns)


@dataclass(frozen=True)
class LoadedTable:
    database: Database
    schema: Schema
    census: CellCounts | None = None  # of every column, while it is still there from loading

    def query(self, text: str, *values: object) -> list[Any]:
        """Threads may share a LoadedTable, as each query has a cursor of its own."""
        with closing(self.database.cursor()) as cursor:
            return cursor.execute(text, values).fetchall()

    def typed(self, column: Column, cell: str | None = None) -> str:
        """SQL for the column's value."""
        cell = cell or f"c{[c.name for c in self.schema.columns].index(column.name)}"
        if column.name in self.schema.plain:
            return column.type.cast_sql(cell)
        value = column.type.read_sql(cell, column.spelling, self.schema.reading.exact_text)
        if column.missing:
            return f"CASE WHEN NOT {column.type.missing_sql(cell, column.missing, column.spelling)} THEN {value} END"
        return value

    def _select(self, rows: str, columns: Sequence[Column]) -> str:
        return f"SELECT {', '.join(f'{self.typed(c)} AS v{n}' for n, c in enumerate(columns))} FROM {rows}"

    def _fetch(self, rows: str, columns: Sequence[Column] = ()) -> Table:
        columns = tuple(columns) or self.schema.columns
        with closing(self.database.cursor()) as cursor:
            return from_arrow(cursor.sql(self._select(rows, columns)).to_arrow_table(), columns)

    def table(self, columns: Sequence[Column] = ()) -> Table:
        """All rows, of all columns or of some."""
        return self._fetch("cells", columns)

    def slice(self, start: int, count: int) -> Table:
        return self._fetch(f"(FROM cells LIMIT {count:d} OFFSET {start:d})")

    def learning_places(self) -> np.ndarray:
        """The rows of `learning_rows`: one at random from each of as many equal stretches of the table."""
        starts = np.arange(self.schema.learning_size + 1) * self.schema.size // self.schema.learning_size
        return np.random.default_rng(0).integers(starts[:-1], starts[1:])

    def learning_rows(self) -> Table:
        """All rows, or a fixed sample of a very long table, in their order."""
        if not self.schema.sampling_note:
            return self.table()
        places, parts, done = self.learning_places(), [], 0
        for batch in self._arrow_batches(CELLS_A_BATCH // len(self.schema.columns)):
            parts.append(batch.take(places[slice(*np.searchsorted(places, [done, done + len(batch)]))] - done))
            done += len(batch)
        return from_arrow(pa.Table.from_batches(parts), self.schema.columns)

    def _arrow_batches(self, size: int) -> Iterator[pa.RecordBatch]:
        with closing(self.database.cursor()) as cursor:
            yield from cursor.sql(self._select("cells", self.schema.columns)).to_arrow_reader(size)

    def batches(self) -> Iterator[Table]:
        size = CELLS_A_BATCH // max(20, len(self.schema.columns))
        return (from_arrow(batch, self.schema.columns) for batch in self._arrow_batches(size))

    def set_aside(self, at_most: int = 1000) -> pd.DataFrame:
        return pd.DataFrame(self.query("FROM set_aside LIMIT ?", at_most), columns=["why", "text"])

    def unreadable(self) -> Iterator[tuple[str, int, list[int]]]:
        """For each column with cells that its kind turns into blanks: what should hold, their count, and some rows."""
        for position, column in enumerate(self.schema.columns):
            cell, value = sql.trimmed(f"c{position}"), self.typed(replace(column, missing=()))
            lost = f"{value} IS NULL AND NOT {sql.one_of(cell, sql.BLANK_WORDS + column.missing)}"
            numbered = f"(SELECT c{position}, row_number() OVER () AS n FROM cells)"
            count, rows = self.query(f"SELECT count(*), min(n, 10) FROM {numbered} WHERE {lost}")[0]
            if count:
                yield f"{column.name} holds a {column.kind}", count, rows

    def filtered(self, conditions: Sequence[Condition], database: Database) -> "LoadedTable":
        """Copy the rows that meet every condition into `database`."""
        where = " AND ".join(c.sql(self.typed(c.column)) for c in conditions) or "true"
        with closing(self.database.cursor()) as cursor:
            database.from_arrow(cursor.sql(f"FROM cells WHERE {where}").to_arrow_reader()).create("cells")
        database.execute("CREATE TABLE set_aside (reason VARCHAR, text VARCHAR)")
        if not (size := database.execute("SELECT count(*) FROM cells").fetchall()[0][0]):
            raise InputError(f"No row meets {' and '.join(map(str, conditions))}.")
        notes = [Note(f"Kept the {size:,} of {self.schema.size:,} rows where {' and '.join(map(str, conditions))}.")]
        loaded = replace(self.schema.loaded, notes=notes, sheets=[])
        return LoadedTable(
            database, replace(self.schema, size=size, loaded=loaded, column_notes=((),) * len(self.schema.columns))
        )

    def edited(self, edits: Mapping[str, Edit]) -> "LoadedTable":
        """The cells stay as they were read, so a changed kind can always be changed back."""
        schema = self.schema
        columns, notes, corrected = list(schema.columns), list(schema.column_notes), set(schema.corrected)
        plain = set(schema.plain)
        for name, edit in edits.items():
            old = new = find_column(schema.columns, name)
            position = schema.columns.index(old)
            missing = (
                old.missing if edit.missing is None else tuple(dict.fromkeys(edit.missing + schema.reading.missing))
            )
            corrected |= {old.name} if edit.kind else set()
            if (edit.kind or old.kind, missing) != (old.kind, old.missing):
                # A value declared missing can turn text into numbers, so a kind that nobody chose is decided anew.
                wish = Wish(edit.kind or (old.kind if old.name in corrected else None), missing, old.spelling)
                census = CellCounts(self.database, [position])
                (found,) = decide_columns(census, [(position, old.name, wish)], schema.reading, schema.loaded.separator)
                new, notes[position] = found.column, found.notes
                plain = plain | {old.name} if found.is_plain else plain - {old.name}
            columns[position] = _described(new, old, edit)
        schema = replace(schema, columns=tuple(columns), column_notes=tuple(notes), corrected=tuple(sorted(corrected)))
        return LoadedTable(self.database, replace(schema, plain=tuple(sorted(plain))))


def _described(column: Column, earlier: Column, edit: Edit) -> Column:
    return replace(
        column,
        description=earlier.description if edit.description is None else edit.description,
        included=earlier.included if edit.included is None else edit.included,
    )


def load(
    source: Path | pd.DataFrame,
    reading: Reading,
    edits: Mapping[str, Edit] | None = None,
    like: Sequence[Column] = (),
    database: Database | None = None,
) -> LoadedTable:
    """Columns that are also in `like` are read as they were there."""
    database = database or connect()
    loaded = load_cells(database, source, reading)
    columns = [Column(name, "label") for name in loaded.names]
    edits = {find_column(columns, name).name: edit for name, edit in (edits or {}).items()}
    known = {}
    for column in like:
        with suppress(InputError):
            if (name := find_column(columns, column.name).name) == column.name or name not in (c.name for c in like):
                known[name] = column
    wishes = []
    for position, name in enumerate(loaded.names):
        edit, earlier = edits.get(name, Edit()), known.get(name)
        missing = edit.missing if edit.missing is not None else earlier.missing if earlier else ()
        wish = Wish(edit.kind, tuple(dict.fromkeys(missing + reading.missing)))
        if earlier:
            wish = replace(wish, kind=edit.kind or earlier.kind, spelling=earlier.spelling, is_inherited=not edit.kind)
        wishes.append((position, earlier.name if earlier else name, wish))
    census = CellCounts(database, range(len(wishes)))
    decided = decide_columns(census, wishes, reading, loaded.separator)
    final = tuple(
        _described(found.column, known.get(name, found.column), edits.get(name, Edit()))
        for name, found in zip(loaded.names, decided)
    )
    size = database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    corrected = tuple(name for name, edit in edits.items() if edit.kind)
    notes, plain = tuple(found.notes for found in decided), tuple(d.column.name for d in decided if d.is_plain)
    return LoadedTable(database, Schema(final, size, reading, loaded, notes, corrected, plain), census)


def read(
    source: str | Path | pd.DataFrame,
    reading: Reading | None = None,
    *,
    columns: Mapping[str, Any] | None = None,
    like: Sequence[Column] = (),
) -> Table:
    """Read a file or a DataFrame. `columns` maps names to descriptions or settings; `like` is a model's columns."""
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    return load(source, reading or Reading(), parse_edits(columns or {}), like).table()
