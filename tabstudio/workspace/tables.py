"""The tables of a workspace, and the ways in which one is added."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent
from tabstudio.sources.export import write
from tabstudio.sources.profile import profile
from tabstudio.sources.reading import Reading
from tabstudio.sources.samples import SAMPLES
from tabstudio.storage import documents, formats
from tabstudio.storage.drafts import scratch_folder
from tabstudio.system import patiently
from tabstudio.table.conditions import parse_condition
from tabstudio.table.edits import Edit, parse_edits
from tabstudio.table.table import Table
from tabstudio.tasks.inputs import edits_to_read_back
from tabstudio.wording import unused_name
from tabstudio.workspace.folder import edits_lock, new_folder
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.storing import NO_FILE_NAME, Origin, TableInfo, new_cells_path, reading_into, writing_cells


class Tables:
    """A folder with a folder for each table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> tuple[list[StoredTable], dict[str, str]]:
        """The tables, oldest first, and for each that cannot be opened, why."""
        tables, faults = [], {}
        for path in sorted(self.folder.glob(f"[!.]*/{formats.TABLE.file_name}")):
            try:
                tables.append(StoredTable.open(path.parent))
            except InputError as error:
                faults[path.parent.name] = str(error)
        return tables, faults

    def get(self, table_id: str) -> StoredTable:
        """The newest state of one table."""
        return StoredTable.open(self.folder / table_id)

    def _admit(self, folder: Path, info: TableInfo) -> StoredTable:
        """Make a finished `new_folder` a table, under a name that no other has."""
        with edits_lock(self.folder):
            info = replace(info, name=unused_name(info.name, (table.name for table in self.all()[0])))
            documents.save_in(folder, formats.TABLE, info)
            return StoredTable(patiently(folder.rename, self.folder / folder.name), info)

    def add(
        self,
        origin: Origin,
        name: str,
        reading: Reading | None = None,
        edits: Mapping[str, Edit] | None = None,
        progress: Progress = silent,
    ) -> StoredTable:
        """From a path, a URL, an upload or a DataFrame."""
        with (
            new_folder(self.folder) as folder,
            reading_into(folder, origin, name, reading or Reading(), edits or {}, (), progress) as info,
        ):
            return self._admit(folder, info)

    def add_sample(self, name: str) -> StoredTable:
        """One of SAMPLES, with its descriptions."""
        return self.add(SAMPLES[name].rows(), name, edits=parse_edits(SAMPLES[name].descriptions))

    def add_rows(self, batches: Iterator[Table], name: str) -> StoredTable:
        """A table that TabStudio made, with its kinds and descriptions."""
        first = next(batches)
        with scratch_folder() as folder:
            path = folder / "table.parquet"
            write(itertools.chain([first], batches), path)
            table = self.add(path, name, edits=edits_to_read_back(first.columns))
        return table.change(lambda now: replace(now.info, origin=None))

    def add_filtered(self, table: StoredTable, conditions: Sequence[str], name: str) -> StoredTable:
        """The rows that meet every condition, with their cells as they were read, and the analyst's own rules."""
        parsed = [parse_condition(text, table.columns) for text in conditions]
        with new_folder(self.folder) as folder, table.cells.open() as loaded:
            cells = new_cells_path(folder)
            with writing_cells(cells) as database:
                copy = loaded.filtered(parsed, database)
                info = TableInfo(name, cells.name, None, NO_FILE_NAME, copy.schema, tuple(profile(copy)))
            if rules := table.stored_rules():
                documents.save_in(folder, formats.RULES, rules)
            return self._admit(folder, info)
