"""The databases of a workspace. Each is read from where it is; only uploads are kept here."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias, TypeVar

from tabstudio.errors import InputError
from tabstudio.linked.link_edits import load_links
from tabstudio.progress import silent
from tabstudio.sources import urls
from tabstudio.sources.databases import ReadDatabase, is_database
from tabstudio.sources.reading import Reading
from tabstudio.storage import documents, formats
from tabstudio.system import patiently
from tabstudio.table.columns import Role
from tabstudio.table.database import Links
from tabstudio.table.table import Table
from tabstudio.tasks.databases import NO_TABLES, DatabaseTask, read_source
from tabstudio.tasks.inputs import TableFile, Upload, default_name
from tabstudio.wording import listed, unused_name
from tabstudio.workspace.folder import edits_lock, new_folder

T = TypeVar("T", bound=DatabaseTask[Any])
Origin: TypeAlias = Path | str | Sequence[Upload]  # text is a URL
UPLOADS, LINKS = "files", Path(formats.LINKS.file_name)


@dataclass(frozen=True)
class DatabaseInfo:
    """Where a database is, and what the analyst has said about it."""

    name: str
    origin: str  # an absolute path, a URL without its password, or the place of the uploads in its folder
    reading: Reading
    roles: dict[str, dict[str, Role]] = field(default_factory=dict)  # by table and column
    links: Links | None = None  # once the analyst has changed those that are declared or found
    read_at: float = 0.0  # when the analyst last had it read again


@dataclass(frozen=True)
class StoredDatabase:
    """A database as it was when this was opened. Each change gives a new one."""

    folder: Path
    info: DatabaseInfo

    @classmethod
    def open(cls, folder: Path) -> "StoredDatabase":
        """The newest state of the database in `folder`."""
        return cls(folder, documents.load_in(folder, formats.DATABASE, DatabaseInfo))

    @property
    def id(self) -> str:
        """Its runs are named after it."""
        return self.folder.name

    @property
    def name(self) -> str:
        """As the analyst sees it."""
        return self.info.name

    @property
    def place(self) -> Path | str:
        """Its path or its URL."""
        return self.info.origin if urls.is_url(self.info.origin) else self.folder / self.info.origin

    @property
    def is_upload(self) -> bool:
        """Whether the workspace holds its files."""
        return isinstance(self.place, Path) and self.place.is_relative_to(self.folder)

    @property
    def changed_at(self) -> float:
        """When its files last changed, or the analyst last had it read again. A server does not say."""
        place, files = self.place, []
        if isinstance(place, Path) and place.exists() and not self.is_upload:
            files = [file for file in place.iterdir() if file.is_file()] if place.is_dir() else [place]
        times = [file.stat().st_mtime for file in files if file.suffix not in NO_TABLES]
        return max([self.info.read_at, *(moment for moment in times if moment <= time.time())])

    @property
    def cells_version(self) -> str:
        """Differs whenever it has to be read again, for a cache."""
        return repr((self.id, self.info.origin, self.info.reading, self.changed_at))

    @property
    def source(self) -> TableFile:
        """The database as a task takes it."""
        roles = self.info.roles
        columns = {table: {name: {"role": role} for name, role in own.items()} for table, own in roles.items()}
        return TableFile(self.place, self.info.reading, json.dumps(columns, ensure_ascii=False) if columns else None)

    def read(self) -> ReadDatabase:
        """All tables, without the analyst's roles."""
        return read_source(replace(self.source, columns=None), silent)

    def with_roles(self, database: ReadDatabase) -> ReadDatabase:
        """What `read` gave, with the roles that the analyst chose."""
        tables = dict(database.tables)
        for name, table in database.tables.items():
            roles = self.info.roles.get(name, {})
            tables[name] = Table(table.rows, tuple(replace(c, role=roles.get(c.name, c.role)) for c in table.columns))
        return replace(database, tables=tables)

    def prepared(self, task: T) -> tuple[T, dict[Path, bytes]]:
        """The task with the analyst's links, and the files to start it with."""
        if self.info.links is None:
            return task, {}
        return replace(task, links=LINKS), {LINKS: documents.dumps(formats.LINKS, self.info.links).encode()}

    def is_as_in(self, task: DatabaseTask[Any]) -> bool:
        """Whether a run's task had the roles and the links that it has now."""
        links = load_links(task.links) if task.links else None
        return task.table == self.source and links == self.info.links

    def change(self, change: Callable[[DatabaseInfo], DatabaseInfo]) -> "StoredDatabase":
        """Apply `change` to the newest state, so that edits from two tabs both survive."""
        with edits_lock(self.folder.parent):
            info = change(StoredDatabase.open(self.folder).info)
            documents.save_in(self.folder, formats.DATABASE, info)
        return StoredDatabase(self.folder, info)

    def rename(self, name: str) -> "StoredDatabase":
        """Its id and its runs stay."""
        if not name.strip():
            raise InputError("A database needs a name.")
        return self.change(lambda now: replace(now, name=name.strip()))

    def keep_links(self, links: Links) -> "StoredDatabase":
        """In place of those that are declared or found."""
        return self.change(lambda now: replace(now, links=links))

    def keep_role(self, table: str, column: str, role: Role) -> "StoredDatabase":
        """In place of the one that is guessed."""
        return self.change(
            lambda now: replace(now, roles=now.roles | {table: now.roles.get(table, {}) | {column: role}})
        )

    def forget_edits(self) -> "StoredDatabase":
        """Go back to the links that are declared or found, and to the roles that are guessed."""
        return self.change(lambda now: replace(now, roles={}, links=None))

    def read_again(self, reading: Reading) -> "StoredDatabase":
        """Mark what was read before as out of date."""
        return self.change(lambda now: replace(now, reading=reading, read_at=time.time()))


class Databases:
    """A folder with a folder for each database."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> tuple[list[StoredDatabase], dict[str, str]]:
        """The databases, oldest first, and for each that cannot be opened, why."""
        databases, faults = [], {}
        for path in sorted(self.folder.glob(f"[!.]*/{formats.DATABASE.file_name}")):
            try:
                databases.append(StoredDatabase.open(path.parent))
            except InputError as error:
                faults[path.parent.name] = str(error)
        return databases, faults

    def add(self, origin: Origin, reading: Reading, read: Callable[[StoredDatabase], object]) -> StoredDatabase:
        """From a path, a URL or uploads. It is kept only if `read` can read it."""
        with new_folder(self.folder) as folder:
            place = urls.location(origin) if isinstance(origin, Path | str) else _keep(origin, folder / UPLOADS)
            place = place.resolve() if isinstance(place, Path) else place
            reading = replace(reading, all_sheets=not is_database(place, replace(reading, all_sheets=False)))
            is_upload = isinstance(place, Path) and place.is_relative_to(folder)
            files = [urls.last_name(place)] if isinstance(origin, Path | str) else [upload.name for upload in origin]
            stored = Path(place).relative_to(folder).as_posix() if is_upload else str(place)
            info = DatabaseInfo(listed(map(default_name, files), 2), stored, reading)
            read(StoredDatabase(folder, info))
            with edits_lock(self.folder):
                info = replace(info, name=unused_name(info.name, (other.name for other in self.all()[0])))
                documents.save_in(folder, formats.DATABASE, info)
                return StoredDatabase(patiently(folder.rename, self.folder / folder.name), info)


def _keep(uploads: Sequence[Upload], folder: Path) -> Path:
    """The one file that is a database or a workbook, or else the folder of all."""
    folder.mkdir()
    for upload in uploads:
        path = folder / (PureWindowsPath(upload.name).name.lstrip(".") or "table")
        if path.exists():
            raise InputError(f"Two of the files are named {path.name}. Rename one of them.")
        path.write_bytes(upload.data)
        if len(uploads) > 1 and is_database(path):
            raise InputError(f"{path.name} is a whole database. Upload it by itself.")
    return path if len(uploads) == 1 and is_database(path, Reading(all_sheets=True)) else folder
