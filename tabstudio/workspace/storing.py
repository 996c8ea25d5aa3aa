"""Read a table into a folder of the workspace."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from tabstudio.model.settings import DEFAULT_ENCODER
from tabstudio.progress import Progress
from tabstudio.sources import urls
from tabstudio.sources.database import Database, connect
from tabstudio.sources.loading import load
from tabstudio.sources.profile import Profile, profile
from tabstudio.sources.reading import Reading
from tabstudio.sources.schema import Schema
from tabstudio.storage import drafts
from tabstudio.system import patiently
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit
from tabstudio.tasks.inputs import Upload
from tabstudio.workspace.folder import new_id

Origin: TypeAlias = Path | str | Upload | pd.DataFrame  # text is the URL of a database
NO_FILE_NAME = "table.csv"  # of a table that came from no file


@dataclass(frozen=True)
class TableInfo:
    """Everything about a stored table except its cells and its rules."""

    name: str
    cells: str  # the DuckDB file; reading the table again makes a new one, and earlier runs keep theirs
    origin: str | None  # an absolute path, a URL without its password, or the name of the kept copy of an upload
    file_name: str
    schema: Schema
    profiles: tuple[Profile, ...]
    encoder: str = DEFAULT_ENCODER
    shelved: dict[str, Edit] = field(default_factory=dict)  # what was said of columns that only an earlier reading had


@contextmanager
def reading_into(
    folder: Path,
    origin: Origin,
    name: str,
    reading: Reading,
    edits: Mapping[str, Edit],
    like: Sequence[Column],
    progress: Progress,
) -> Iterator[TableInfo]:
    """Read a table into a new cells file in `folder`. What was written is removed again if the block fails."""
    with drafts.draft_folder(folder) as draft:
        cells, kept_copy = new_cells_path(draft), draft / f"upload-{new_id()}"
        readable: Path | str | pd.DataFrame
        match origin:
            case Upload():
                kept_copy.write_bytes(origin.data)
                readable, stored_origin, file_name = kept_copy, kept_copy.name, origin.name
            case Path():
                readable, stored_origin, file_name = origin, str(origin.resolve()), origin.name
            case str():
                readable, stored_origin, file_name = origin, urls.shown(origin), urls.last_name(origin)
            case _:
                readable, stored_origin, file_name = origin, "", NO_FILE_NAME
        progress(0, "Reading the file")
        with writing_cells(cells) as database:
            loaded = load(readable, reading, edits, like, database)
            progress(0.8, "Profiling the columns")
            profiles = tuple(profile(loaded))
        written = [patiently(file.rename, folder / file.name) for file in (cells, kept_copy) if file.exists()]
    try:
        yield TableInfo(name, cells.name, stored_origin or None, file_name, loaded.schema, profiles)
    except BaseException:
        for file in written:
            drafts.remove(file)
        raise


@contextmanager
def writing_cells(path: Path) -> Iterator[Database]:
    """A new DuckDB file, which is whole once the block ends well. Closing alone would hide a write that failed."""
    with closing(connect(path)) as database:
        yield database
        database.execute("CHECKPOINT")


def new_cells_path(folder: Path) -> Path:
    """For a DuckDB file in a table's folder."""
    return folder / f"cells-{new_id()}.duckdb"
