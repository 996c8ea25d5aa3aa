"""The tables of a workspace. A table's cells are written once; everything said about them is JSON beside them."""

import itertools
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pandas as pd
from filelock import FileLock

from tabstudio.errors import InputError
from tabstudio.model.settings import DEFAULT_ENCODER
from tabstudio.progress import Progress, silent
from tabstudio.sources.cells import connect, limit_memory
from tabstudio.sources.export import write
from tabstudio.sources.loading import LoadedTable, Schema, load
from tabstudio.sources.profile import Profile, profile, profile_column
from tabstudio.sources.reading import Reading
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.conditions import parse_condition
from tabstudio.table.edits import Edit
from tabstudio.table.table import Table
from tabstudio.wording import unused_name

if TYPE_CHECKING:
    from tabstudio.rules.ruleset import Rules

INFO, RULES = "table.json", "rules.json"


def new_id() -> str:
    """Sorts by the time it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(2)}"


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes


@dataclass(frozen=True)
class TableInfo:
    name: str
    cells: str  # the DuckDB file; reading the table again makes a new one, and earlier runs keep theirs
    origin: str | None  # an absolute path, or the name of the kept copy of an upload
    file_name: str
    schema: Schema
    profiles: tuple[Profile, ...]
    encoder: str = DEFAULT_ENCODER


@dataclass(frozen=True)
class StoredTable:
    folder: Path
    info: TableInfo

    @classmethod
    def open(cls, folder: Path) -> "StoredTable":
        if not (folder / INFO).exists():
            raise InputError("This table has been deleted.")
        return cls(folder, documents.load(folder / INFO, formats.TABLE, TableInfo))

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.info.schema.columns

    @property
    def origin(self) -> Path | None:
        return self.folder / self.info.origin if self.info.origin else None

    @contextmanager
    def source(self) -> Iterator[LoadedTable]:
        try:
            with closing(connect(self.folder / self.info.cells, read_only=True)) as database:
                limit_memory(database, len(self.columns))
                yield LoadedTable(database, self.info.schema)
        except (
            duckdb.IOException,
            duckdb.SerializationException,
            duckdb.CatalogException,
            duckdb.FatalException,
        ) as error:
            raise InputError(
                f'The stored cells of "{self.info.name}" are damaged. Read the file again on the Data page; its '
                f"descriptions and rules are kept. ({str(error)[:120]})"
            ) from error

    def learning_rows(self) -> Table:
        with self.source() as source:
            return source.learning_rows()

    def batches(self) -> Iterator[Table]:
        with self.source() as source:
            yield from source.batches()

    def _locked(self) -> FileLock:
        return FileLock(self.folder.parent / "edits.lock")

    def _change(self, change: Callable[["StoredTable"], TableInfo]) -> "StoredTable":
        """Apply `change` to the newest state, so that edits from two tabs both survive."""
        with self._locked():
            info = change(StoredTable.open(self.folder))
            documents.save(self.folder / INFO, formats.TABLE, info)
        return StoredTable(self.folder, info)

    def rename(self, name: str) -> "StoredTable":
        if not name.strip():
            raise InputError("A table needs a name.")
        return self._change(lambda now: replace(now.info, name=name.strip()))

    def use_encoder(self, encoder: str) -> "StoredTable":
        return self._change(lambda now: replace(now.info, encoder=encoder))

    def _edited(self, edits: Mapping[str, Edit]) -> TableInfo:
        with self.source() as source:
            edited = source.edited(edits)
            profiles = tuple(
                kept if (old.kind, old.missing) == (new.kind, new.missing) else profile_column(edited, position)
                for position, (old, new, kept) in enumerate(
                    zip(self.columns, edited.schema.columns, self.info.profiles)
                )
            )
        return replace(self.info, schema=edited.schema, profiles=profiles)

    def edit(self, edits: Mapping[str, Edit]) -> "StoredTable":
        return self._change(lambda now: now._edited(edits))

    def reload(self, file: Path | Upload | None, reading: Reading, progress: Progress = silent) -> "StoredTable":
        """Read a newer copy, or the same file with other options. Descriptions, kinds and rules are kept."""
        if (source := file or self.origin) is None:
            raise InputError("This table did not come from a file. Give a file to read.")
        with _writing(self.folder, source) as (cells, origin):
            # Other reading options should be free to change a kind, so only a newer copy is read as the old one was.
            like = self.columns if reading == self.info.schema.reading else ()
            fresh = _read(cells, self.info.name, origin, source, reading, {}, like, progress)
            fresh = fresh if file else replace(fresh, origin=self.info.origin, file_name=self.info.file_name)

            def change(now: StoredTable) -> TableInfo:
                said = now.info.schema.edits()
                kept = {column.name: said[column.name] for column in fresh.schema.columns if column.name in said}
                return StoredTable(self.folder, replace(fresh, name=now.info.name, encoder=now.info.encoder))._edited(
                    kept
                )

            return self._change(change)

    def rules(self) -> "Rules | None":
        from tabstudio.rules.ruleset import load_rules

        return load_rules(self.folder / RULES) if (self.folder / RULES).exists() else None

    def change_rules(self, change: Callable[["Rules | None"], "Rules"]) -> None:
        with self._locked():
            change(self.rules()).save(self.folder / RULES)


@contextmanager
def _writing(folder: Path, source: Path | Upload | pd.DataFrame) -> Iterator[tuple[Path, Path | None]]:
    """A new cells file, and the file to read it from. Both are removed again if reading fails."""
    cells, kept = folder / f"cells-{new_id()}.duckdb", folder / f"upload-{new_id()}"
    try:
        if isinstance(source, Upload):
            kept.write_bytes(source.data)
        yield cells, kept if isinstance(source, Upload) else source.resolve() if isinstance(source, Path) else None
    except BaseException:
        for leftover in (cells, cells.with_suffix(".duckdb.wal"), kept):
            leftover.unlink(missing_ok=True)
        raise


def _read(
    cells: Path,
    name: str,
    origin: Path | None,
    source: Path | Upload | pd.DataFrame,
    reading: Reading,
    edits: Mapping[str, Edit],
    like: Sequence[Column],
    progress: Progress,
) -> TableInfo:
    progress(0, "Reading the file")
    with closing(connect(cells)) as database:
        loaded = load(source if origin is None else origin, reading, edits, like, database)
        progress(0.8, "Profiling the columns")
        profiles = tuple(profile(loaded))
    kept = None if origin is None else origin.name if isinstance(source, Upload) else str(origin)
    return TableInfo(name, cells.name, kept, "table.csv" if origin is None else source.name, loaded.schema, profiles)


class Tables:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> tuple[list[StoredTable], dict[str, str]]:
        """The tables, oldest first, and for each that cannot be opened, why."""
        tables, faults = [], {}
        for path in sorted(self.folder.glob(f"[!.]*/{INFO}")):
            try:
                tables.append(StoredTable.open(path.parent))
            except InputError as error:
                faults[path.parent.name] = str(error)
        return tables, faults

    def get(self, table_id: str) -> StoredTable:
        return StoredTable.open(self.folder / table_id)

    @contextmanager
    def _new(self, name: str) -> Iterator[tuple[Path, str]]:
        """A folder is a table only once its JSON is there, which is written last."""
        folder = self.folder / new_id()
        folder.mkdir()
        try:
            yield folder, unused_name(name, (table.info.name for table in self.all()[0]))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def add(
        self,
        source: Path | Upload | pd.DataFrame,
        name: str,
        reading: Reading | None = None,
        edits: Mapping[str, Edit] | None = None,
        like: Sequence[Column] = (),
        progress: Progress = silent,
    ) -> StoredTable:
        with self._new(name) as (folder, name), _writing(folder, source) as (cells, origin):
            info = _read(cells, name, origin, source, reading or Reading(), edits or {}, like, progress)
            documents.save(folder / INFO, formats.TABLE, info)
        return StoredTable(folder, info)

    def add_rows(self, batches: Iterator[Table], name: str) -> StoredTable:
        """A table that TabStudio made, with its kinds and descriptions."""
        first = next(batches)
        edits = {
            c.name: Edit(c.kind if c.is_ordered or not c.spelling.decimal else None, c.description, c.included)
            for c in first.columns
        }
        with tempfile.TemporaryDirectory() as folder:
            write(itertools.chain([first], batches), path := Path(folder) / "table.parquet")
            return self.add(path, name, edits=edits)._change(lambda now: replace(now.info, origin=None))

    def add_filtered(self, table: StoredTable, conditions: Sequence[str], name: str) -> StoredTable:
        """The rows that meet every condition, with their cells as they were read."""
        parsed = [parse_condition(text, table.columns) for text in conditions]
        with self._new(name) as (folder, name), table.source() as source:
            cells = folder / f"cells-{new_id()}.duckdb"
            with closing(connect(cells)) as database:
                copy = source.filtered(parsed, database)
                info = TableInfo(name, cells.name, None, "table.csv", copy.schema, tuple(profile(copy)))
            if (table.folder / RULES).exists():
                shutil.copy(table.folder / RULES, folder / RULES)
            documents.save(folder / INFO, formats.TABLE, info)
        return StoredTable(folder, info)
