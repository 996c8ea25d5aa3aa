"""The folder that outlives the browser tab and the process."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tabstudio.errors import InputError
from tabstudio.invention.outline import Outline
from tabstudio.storage import documents, formats
from tabstudio.storage.drafts import draft_folder
from tabstudio.system import patiently
from tabstudio.tasks.base import Task
from tabstudio.workspace import ALL_TASKS
from tabstudio.workspace.databases import Databases, StoredDatabase
from tabstudio.workspace.folder import DATABASES, RUNS, TABLES, new_id, prepare, remove_folder
from tabstudio.workspace.runs import Run, RunInfo, State
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.tables import Tables

T = TypeVar("T", bound=Task[Any])
NO_TABLE = "new"  # in place of a table's id, in the name of a run that belongs to none


class Workspace:
    """Tables and databases, their runs, and what the app remembers between visits."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = prepare(folder)
        self.tables = Tables(self.folder / TABLES)
        self.databases = Databases(self.folder / DATABASES)

    def runs(self, table: StoredTable | StoredDatabase | None, kind: type[T]) -> list[Run[T]]:
        """Newest first. With no table, the runs that belong to none."""
        return [run for run in self._runs_of(table.id if table else NO_TABLE) if issubclass(run.task_class, kind)]

    def finished(self, table: StoredTable | None, kind: type[T]) -> list[Run[T]]:
        """Those of `runs` that are done."""
        return [run for run in self.runs(table, kind) if run.saved_state().status == "done"]

    def _runs_of(self, table_id: str) -> list[Run[Any]]:
        """A run's folder is named after its table, so the runs of other tables are not opened."""
        runs = []
        for folder in sorted((self.folder / RUNS).glob(f"{table_id}-*"), reverse=True):
            with suppress(InputError, FileNotFoundError):
                runs.append(Run.open(folder))
        return runs

    def start(
        self,
        task: T,
        table: StoredTable | StoredDatabase | None,
        files: Mapping[Path, bytes] | None = None,
        cluster: str | None = None,
    ) -> Run[T]:
        """Run a task in the background. Its relative paths lie in the run's folder, where `files` are put."""
        folder = self.folder / RUNS / f"{table.id if table else NO_TABLE}-{new_id()}"

        def movable(path: Path) -> Path:
            return Path(os.path.relpath(path, folder)) if path.is_relative_to(self.folder) else path

        info = RunInfo(
            task_name=next(name for name, listing in ALL_TASKS.items() if listing.lists(type(task))),
            task=documents.plain(task.with_paths(movable)),
            table_id=table.id if table else None,
            table=table.info if isinstance(table, StoredTable) else None,
            started=time.time(),
            cluster=cluster if cluster and task.can_use_cluster else None,
        )
        with draft_folder(folder.parent) as draft:
            for path, data in (files or {}).items():
                (draft / path).write_bytes(data)
            documents.save_in(draft, formats.RUN_STATE, State())
            documents.save_in(draft, formats.RUN, info)
            patiently(draft.rename, folder)
        run = Run.open(folder)
        run.launch()
        return run

    def delete(self, table_id: str) -> None:
        """A table or a database. Its jobs are stopped, and its runs go with it."""
        for run in self._runs_of(table_id):
            run.remove()
        remove_folder(self.tables.folder / table_id)
        remove_folder(self.databases.folder / table_id)

    def last_table_id(self) -> str | None:
        """Of the table that the analyst last chose, which may be gone."""
        with suppress(InputError):
            return documents.load_in(self.folder, formats.LAST_TABLE, str)
        return None

    def remember_table(self, table_id: str) -> None:
        """For the next visit, if the disk allows."""
        with suppress(OSError):
            documents.save_in(self.folder, formats.LAST_TABLE, table_id)

    def outline(self) -> Outline:
        """The schema on the Invent page."""
        is_there = (self.folder / formats.OUTLINE.file_name).exists()
        return documents.load_in(self.folder, formats.OUTLINE, Outline) if is_there else Outline()

    def keep_outline(self, outline: Outline) -> None:
        """Replace the schema on the Invent page."""
        documents.save_in(self.folder, formats.OUTLINE, outline)
