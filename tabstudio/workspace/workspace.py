"""The folder that outlives the browser tab and the process."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.storage import documents, formats
from tabstudio.workspace.folder import prepare
from tabstudio.workspace.jobs import AnyJob, Job, Synthesize
from tabstudio.workspace.runs import INPUT, ORDER, STATE, Order, Run, State, remove_folder
from tabstudio.workspace.tables import RULES, StoredTable, Tables, new_id


class Workspace:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = prepare(folder)
        self.tables = Tables(self.folder / "tables")

    def run(self, run_id: str) -> Run:
        if not (self.folder / "runs" / run_id).exists():
            raise InputError("The run that this one builds on has been removed. Start it anew.")
        return Run.open(self.folder / "runs" / run_id)

    def runs(self, table_id: str | None, kind: type[Job] = Job) -> list[Run]:
        """Newest first. A run's folder is named after its table, so the runs of other tables are not opened."""
        runs = []
        for folder in sorted((self.folder / "runs").glob(f"{table_id or 'new'}-*"), reverse=True):
            with suppress(InputError, FileNotFoundError):
                runs.append(Run.open(folder))
        return [run for run in runs if isinstance(run.order.job, kind)]

    def start(
        self, job: AnyJob, table: StoredTable | None, data: bytes | None = None, cluster: str | None = None
    ) -> Run:
        """`data` is a file for the job to read. The run keeps its own copy of the table's columns and rules."""
        folder = self.folder / "runs" / f"{table.id if table else 'new'}-{new_id()}"
        with storage.replacing_folder(folder, ORDER) as draft:
            if data is not None:
                (draft / INPUT).write_bytes(data)
            if table and (table.folder / RULES).exists():
                shutil.copy(table.folder / RULES, draft / RULES)
            documents.save(draft / STATE, formats.RUN_STATE, State())
            documents.save(
                draft / ORDER,
                "run",
                Order(
                    job,
                    table.id if table else None,
                    table.info if table else None,
                    time.time(),
                    cluster if job.can_use_cluster else None,
                ),
            )
        run = Run.open(folder)
        run.launch()
        return run

    def reusable_fit(self, table: StoredTable, job: Synthesize) -> str | None:
        """An earlier run that fitted the very synthesizer which `job` needs."""
        for run in self.runs(table.id, Synthesize):
            earlier = run.order.job
            is_alike = isinstance(earlier, Synthesize) and (earlier.fitting, earlier.model) == (job.fitting, job.model)
            if (
                is_alike
                and (run.folder / "synthesizer").exists()
                and not run.is_stale(table)
                and run.has_rules_of(table)
            ):
                return run.id
        return None

    def delete(self, table_id: str) -> None:
        """The table's jobs are stopped, and its runs go with it."""
        for run in self.runs(table_id):
            run.remove()
        remove_folder(self.tables.folder / table_id)
