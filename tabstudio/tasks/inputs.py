"""The table that a task works on: a file to read, or cells that a workspace has read before."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from tabstudio.errors import InputError, explain
from tabstudio.settings import frozen
from tabstudio.sources import export
from tabstudio.sources.database import connect, limit_memory
from tabstudio.sources.folder_files import table_files
from tabstudio.sources.loading import LoadedTable, load
from tabstudio.sources.reading import Reading
from tabstudio.sources.schema import Schema
from tabstudio.sources.urls import Location, last_name
from tabstudio.storage.drafts import scratch_folder
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit, decode_edits, encode_edits, merge_edits
from tabstudio.table.table import Table

Attachments = dict[str, Callable[[], bytes]]  # files that a command needs beside it, by name
_DAMAGE = (duckdb.IOException, duckdb.SerializationException, duckdb.CatalogException, duckdb.FatalException)


def json_path(given: str | None) -> Path | None:
    """The file that column settings are in, unless they are the JSON itself."""
    return None if given is None or given.lstrip().startswith("{") else Path(given)


def read_edits(given: str | None) -> dict[str, Edit]:
    """Column settings from a JSON file, or from the JSON itself."""
    if not given:
        return {}
    path = json_path(given)
    return decode_edits(path.read_bytes() if path else given.encode())


def default_name(file_name: str) -> str:
    """What a table is called until the analyst renames it: the file's name without an ending such as .csv.gz."""
    return re.sub(r"(?i)(\.[a-z][a-z0-9]{0,7})??(\.gz)?$", "", file_name, count=1) or "table"


@frozen
class TableFile:
    """A file, or the URL of a database without its password, and how to read it."""

    path: Location
    reading: Reading = Reading()
    columns: str | None = None  # their settings: a JSON file, or the JSON itself

    @property
    def name(self) -> str:
        """Of the table."""
        return self.reading.table or default_name(last_name(self.path))

    @property
    def title(self) -> str:
        """Of a report about it."""
        return self.reading.table or last_name(self.path)

    @property
    def paths(self) -> list[Path]:
        """The files that it reads."""
        paths = [path for path in (self.path, json_path(self.columns)) if isinstance(path, Path)]
        return [*paths, *(file for path in paths if path.is_dir() for file in table_files(path).values())]

    @contextmanager
    def open(self, like: Sequence[Column] = (), edits: Mapping[str, Edit] | None = None) -> Iterator[LoadedTable]:
        """Columns that are also in `like` are read as they were there."""
        with closing(connect()) as database:
            yield load(self.path, self.reading, merge_edits(read_edits(self.columns), edits or {}), like, database)

    def as_file(self, number: int | None = None) -> tuple["TableFile", Attachments]:
        """What a command names in order to read the same table."""
        return self, {}


@frozen
class StoredCells:
    """A workspace's table, as it was when the task was made."""

    cells: Path  # the DuckDB file
    schema: Schema
    name: str
    file_name: str
    origin: Location | None  # the file or URL that it was read from; an upload is kept beside the cells

    @property
    def title(self) -> str:
        """Of a report about it."""
        return self.name

    @property
    def paths(self) -> list[Path]:
        """The files that it reads."""
        return [self.cells]

    @property
    def is_upload(self) -> bool:
        """Whether its origin is the workspace's own copy."""
        return isinstance(self.origin, Path) and self.origin.parent == self.cells.parent

    @contextmanager
    def open(self, like: Sequence[Column] = (), edits: Mapping[str, Edit] | None = None) -> Iterator[LoadedTable]:
        """Its kinds are settled, so `like` has no say."""
        try:
            with closing(connect(self.cells, read_only=True)) as database:
                limit_memory(database, len(self.schema.columns))
                loaded = LoadedTable(database, self.schema)
                yield loaded.edited(edits) if edits else loaded
        except _DAMAGE as error:
            if explain(error):  # such as a full disk
                raise
            raise InputError(
                f'The stored cells of "{self.name}" are damaged. Read the file again on the Data page; its '
                f"descriptions and rules are kept. ({str(error)[:120]})"
            ) from error

    def batches(self) -> Iterator[Table]:
        """All rows."""
        with self.open() as loaded:
            yield from loaded.batches()

    def as_file(self, number: int | None = None) -> tuple[TableFile, Attachments]:
        """What a command names in order to read the same table.

        That is the analyst's own file if there is one. One of several tables, which has a `number`, is written out
        anew, as a command reads all of its files in one way.
        """
        suffix = f"_{number}" if number else ""
        attachments: Attachments = {}
        path: Path | str
        if self.origin is None or number:
            path, reading = Path(f"table{suffix}.csv"), Reading(exact_text=self.schema.reading.exact_text)
            edits = edits_to_read_back(self.schema.columns)
            attachments[path.name] = lambda: written_bytes(self.batches(), ".csv")
        else:
            path, reading = Path(self.file_name) if self.is_upload else self.origin, self.schema.reading
            edits = self.schema.edits()
        if all(edit.is_empty for edit in edits.values()):
            return TableFile(path, reading), attachments
        columns = f"columns{suffix}.json"
        return TableFile(path, reading, columns), attachments | {columns: lambda: encode_edits(edits).encode()}


TableInput = TableFile | StoredCells


@dataclass(frozen=True)
class Upload:
    """A file from the browser."""

    name: str
    data: bytes

    def path_named(self, stem: str) -> Path:
        """A safe name for it, with its own ending."""
        ending = re.search(r"(\.\w{1,8}){1,2}$", self.name)
        return Path(stem + (ending[0] if ending else ""))


def edits_to_read_back(columns: Sequence[Column]) -> dict[str, Edit]:
    """Under which a table that TabStudio wrote has these columns again.

    Flags in digits are recognised anew, and so are ids and texts, whose kind would otherwise settle their role.
    """
    edits = {}
    for column in columns:
        is_found_again = (column.type.role and not column.role) or (column.spelling.decimal and not column.is_ordered)
        kind = None if is_found_again else column.kind
        edits[column.name] = Edit(kind, column.description, column.included, role=column.role)
    return edits


def written_bytes(batches: Iterator[Table], suffix: str, escape: bool = True) -> bytes:
    """The file that the rows make."""
    with scratch_folder() as folder:
        path = folder / f"table{suffix}"
        export.write(batches, path, escape=escape, as_read=True)
        return path.read_bytes()
