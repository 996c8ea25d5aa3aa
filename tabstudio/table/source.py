"""A loaded table: text cells in DuckDB, and the columns that say how to read them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.table import parsing
from tabstudio.table.cells import Database, Loaded, connect, load_cells
from tabstudio.table.columns import Column, Table, find
from tabstudio.table.conditions import Condition
from tabstudio.table.edits import Edit, parse_edits
from tabstudio.table.kinds import Wish, decide_columns
from tabstudio.table.reading import Note, Reading


@dataclass(frozen=True)
class Schema:
    """Everything about a loaded table except its cells."""

    columns: tuple[Column, ...]
    size: int
    reading: Reading
    loaded: Loaded
    column_notes: tuple[tuple[Note, ...], ...]

    @property
    def notes(self) -> list[Note]:
        """What the reader did. The same thing done to several columns is said once."""
        names: dict[Note, list[str]] = {}
        for column, notes in zip(self.columns, self.column_notes):
            for note in notes:
                names.setdefault(note, []).append(f'"{column.name}"')
        listed = {note: ", ".join(n[:4]) + (f" and {len(n) - 4} more" if n[4:] else "") for note, n in names.items()}
        return [*self.loaded.notes, *(Note(f"{note.text} in {where}.", note.option) for note, where in listed.items())]


@dataclass(frozen=True)
class Source:
    database: Database
    schema: Schema

    def query(self, sql: str, *values: object) -> list[Any]:
        """Threads may share a Source, as each query has a cursor of its own."""
        with closing(self.database.cursor()) as cursor:
            return cursor.execute(sql, values).fetchall()

    def typed(self, column: Column, cell: str | None = None) -> str:
        """SQL for the column's value."""
        position = [c.name for c in self.schema.columns].index(column.name)
        return parsing.typed(cell or f"c{position}", column, self.schema.reading.exact_text)

    def _select(self, rows: str) -> str:
        return f"SELECT {', '.join(f'{self.typed(c)} AS v{n}' for n, c in enumerate(self.schema.columns))} FROM {rows}"

    def _table(self, arrow: pa.Table | pa.RecordBatch) -> Table:
        rows = arrow.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return Table(rows.set_axis([c.name for c in self.schema.columns], axis=1), self.schema.columns)

    def _fetch(self, rows: str) -> Table:
        with closing(self.database.cursor()) as cursor:
            return self._table(cursor.sql(self._select(rows)).to_arrow_table())

    def table(self, at_most: int | None = None) -> Table:
        """All rows, or a fixed sample of them in their order."""
        if at_most is None or self.schema.size <= at_most:
            return self._fetch("cells")
        chosen = f"SELECT rowid FROM cells ORDER BY hash(rowid) LIMIT {at_most:d}"
        return self._fetch(f"(FROM cells WHERE rowid IN ({chosen}) ORDER BY rowid)")

    def slice(self, start: int, count: int) -> Table:
        return self._fetch(f"(FROM cells LIMIT {count:d} OFFSET {start:d})")

    def batches(self, size: int = 200_000) -> Iterator[Table]:
        with closing(self.database.cursor()) as cursor:
            yield from map(self._table, cursor.sql(self._select("cells")).to_arrow_reader(size))

    def set_aside(self, at_most: int = 1000) -> pd.DataFrame:
        return pd.DataFrame(self.query("FROM set_aside LIMIT ?", at_most), columns=["why", "text"])

    def where(self, conditions: Sequence[Condition]) -> str:
        return " AND ".join(c.sql(self.typed(c.column)) for c in conditions) or "true"

    def edited(self, edits: Mapping[str, Edit]) -> "Source":
        """The cells stay as they were read, so a changed kind can always be changed back."""
        columns, notes = list(self.schema.columns), list(self.schema.column_notes)
        for name, edit in edits.items():
            old = new = find(self.schema.columns, name)
            position = self.schema.columns.index(old)
            wish = Wish(edit.kind or old.kind, old.missing if edit.missing is None else edit.missing, old.spelling)
            if (wish.kind, wish.missing) != (old.kind, old.missing):
                # A value declared missing can turn text into numbers, so then the kind is decided anew.
                wish = replace(wish, kind=None) if wish.kind == old.kind and not old.is_ordered else wish
                with closing(self.database.cursor()) as cursor:
                    wanted = [(position, old.name, wish)]
                    ((new, said),) = decide_columns(cursor, wanted, self.schema.reading, self.schema.loaded.separator)
                notes[position] = tuple(said)
            columns[position] = _described(new, old, edit)
        return Source(self.database, replace(self.schema, columns=tuple(columns), column_notes=tuple(notes)))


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
) -> Source:
    """Columns that are also in `like` are read as they were there."""
    database = database or connect()
    loaded = load_cells(database, source, reading)
    columns = [Column(name, "label") for name in loaded.names]
    edits = {find(columns, name).name: edit for name, edit in (edits or {}).items()}
    known = {}
    for column in like:
        with suppress(InputError):
            if (name := find(columns, column.name).name) == column.name or name not in (c.name for c in like):
                known[name] = column
    wishes = []
    for position, name in enumerate(loaded.names):
        edit, earlier = edits.get(name, Edit()), known.get(name)
        missing = edit.missing if edit.missing is not None else earlier.missing if earlier else ()
        wish = Wish(edit.kind, tuple(dict.fromkeys(missing + reading.missing)))
        if earlier:
            # A whole-number column of the earlier file must not round this file's 1.5.
            kind = "number" if earlier.kind == "whole number" and _has_fractions(database, position) else earlier.kind
            wish = replace(wish, kind=edit.kind or kind, spelling=earlier.spelling)
        wishes.append((position, earlier.name if earlier else name, wish))
    decided = decide_columns(database, wishes, reading, loaded.separator)
    final = tuple(
        _described(column, known.get(name, column), edits.get(name, Edit()))
        for name, (column, _) in zip(loaded.names, decided)
    )
    size = database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    return Source(database, Schema(final, size, reading, loaded, tuple(tuple(notes) for _, notes in decided)))


def _has_fractions(database: Database, position: int) -> bool:
    query = rf"SELECT bool_or(regexp_matches(c{position}, '[.,](\d{{0,1}}[1-9]|[1-9]0|\d{{4,}})\D*$')) FROM cells"
    return bool(database.execute(query).fetchall()[0][0])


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
