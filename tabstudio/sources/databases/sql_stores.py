"""An SQLite file, a DuckDB file, or a server."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources import urls
from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database
from tabstudio.sources.databases.base import Contents, Delivery, Part, Store, refuse_existing
from tabstudio.sources.databases.constraints import new_tables
from tabstudio.sources.reading import Reading
from tabstudio.sources.sql.base import SqlDatabase
from tabstudio.sources.sql.source import sql_database_of, store_cells
from tabstudio.storage.replacing import check_file, replacing
from tabstudio.table.spelling import Note
from tabstudio.wording import listed


class SqlStore(Store):
    """New tables may join others that are there. They are written in one transaction."""

    def __init__(self, database: type[SqlDatabase]) -> None:
        self.database = database

    def reads(self, origin: Path | str, reading: Reading) -> bool:
        return self.database.recognises(origin)

    @contextmanager
    def open(self, origin: Path | str, reading: Reading) -> Iterator[Contents]:
        with self.database.open(origin) as source:
            parts = [Part(name, partial(_load, source, name), source.definition(name)) for name in source.table_names()]
            others = listed(source.other_names(), 12)
            note = f"Passed over views, and the tables of other schemas: {others}."
            if not parts:
                raise InputError(f"{urls.shown(origin)} has no tables. {note if others else ''}".strip())
            yield Contents(parts, [Note(note)] if others else [], source.identity())

    def writes(self, target: Path | str) -> bool:
        if found := sql_database_of(target):
            return found is self.database
        return isinstance(target, Path) and target.suffix.lower() in self.database.suffixes and not target.is_dir()

    def identity(self, origin: Path | str) -> object:
        with self.database.open(origin) as database:
            return database.identity()

    def check(self, target: Path | str, names: Sequence[str]) -> None:
        if isinstance(target, Path):
            check_file(target)
        if self.database.recognises(target):
            with self.database.open(target, to_write=True) as database:
                refuse_existing(names, [*database.table_names(), *database.other_names()], urls.shown(target))
                database.check_names(names)
                database.check_rights()
        elif Path(target).exists() and Path(target).stat().st_size:
            raise InputError(f"{target} exists, and is no {self.database.title} file. Choose another --out.")

    def write(self, delivery: Delivery, target: Path | str) -> Iterator[str]:
        with ExitStack() as stack:
            place = target if self.database.recognises(target) else stack.enter_context(replacing(Path(target)))
            database = stack.enter_context(self.database.open(place, to_write=True))
            database.check_names([name for table in delivery.tables.values() for name in table.names])
            tables, notes = new_tables(delivery, database)
            database.create(tables)
        yield from notes


def _load(source: SqlDatabase, name: str, database: Database) -> LoadSummary:
    return store_cells(database, source.table_rows(name))
