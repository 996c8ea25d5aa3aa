"""The tasks that change a workspace's own tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.reading import Reading
from tabstudio.sources.sql.source import sql_database_of
from tabstudio.storage import formats
from tabstudio.tasks.base import Context, TableTask, Task
from tabstudio.tasks.inputs import Attachments, StoredCells, TableFile, read_edits
from tabstudio.tasks.results import Document, Result
from tabstudio.tasks.rules import FindRules, FoundRules
from tabstudio.wording import counted
from tabstudio.workspace.folder import TABLES, prepare
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.tables import Tables


class AddedTable(Result):
    """Which table was made."""

    table_id = Document(formats.ADDED_TABLE, str)


@frozen_by_keyword
class AddTable(TableTask[AddedTable]):
    """Read a file into a workspace, whose app may be running."""

    title, result_class, is_quick = "Loading", AddedTable, True
    table: TableFile
    name: str | None = setting(None, "Name", "The table's name.")
    workspace: Path | None = setting(None, "Workspace", "The workspace folder.")

    @staticmethod
    def is_slow(path: Path | str, reading: Reading) -> bool:
        """Whether the file is too big to wait for at a page, as a server's table may be. Listing tables is quick."""
        if sql_database_of(path) and not reading.picks_from_database:
            return False
        if isinstance(path, str):
            return True
        unpacking = 5 if path.suffix == ".gz" else 1
        return path.is_file() and path.stat().st_size * unpacking > 20 * 2**20

    def run(self, context: Context[AddedTable]) -> None:
        file, tables = self.table, Tables(prepare(self.workspace) / TABLES)
        added = tables.add(file.path, self.name or file.name, file.reading, read_edits(file.columns), context.progress)
        context.result.table_id = added.id
        context.say(*added.info.schema.notes, f'Added "{added.name}" with {counted(added.size, "row")}.')


@frozen_by_keyword
class RefreshRules(FindRules):
    """Find a stored table's rules, and keep them beside those that the analyst wrote."""

    table: StoredCells

    def with_files(self) -> tuple[Task[Any], Attachments]:
        return FindRules(table=self.table).with_files()

    def run(self, context: Context[FoundRules]) -> None:
        super().run(context)
        cells = self.table.cells
        found = replace(context.result.rules, found_on=cells.name)
        StoredTable.open(cells.parent).change_rules(found.keeping_choices_of)
