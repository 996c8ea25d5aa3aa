"""A run is a folder: what was asked, of which table, how far it got, and its results."""

import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet
from pydantic import Discriminator

from tabstudio.errors import InputError
from tabstudio.storage import documents, formats
from tabstudio.storage.replacing import replacing
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.workspace.jobs import AnyJob
from tabstudio.workspace.tables import RULES, StoredTable, TableInfo

T = TypeVar("T")
Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
ORDER, STATE, PROCESS, INPUT = "run.json", "state.json", "process.json", "input"


@dataclass(frozen=True)
class Order:
    job: Annotated[AnyJob, Discriminator("job")]
    table_id: str | None
    table: TableInfo | None  # as it was when the run was started
    started: float
    cluster: str | None = None  # the Ray address that the analyst gave


@dataclass(frozen=True)
class State:
    status: Status = "queued"
    stage: str = "Starting"
    done: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    message: str = ""
    fault: str = ""  # the class of the error
    stages_done: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")


@dataclass(frozen=True)
class Run:
    folder: Path
    order: Order

    @classmethod
    def open(cls, folder: Path) -> "Run":
        return cls(folder, documents.load(folder / ORDER, formats.RUN, Order))

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def table(self) -> StoredTable:
        assert self.order.table_id and self.order.table
        return StoredTable(self.folder.parents[1] / "tables" / self.order.table_id, self.order.table)

    def is_stale(self, table: StoredTable) -> bool:
        return (self.table.columns, self.table.info.cells) != (table.columns, table.info.cells)

    def has_rules_of(self, table: StoredTable) -> bool:
        ours, theirs = (
            path.read_bytes() if path.exists() else b"" for path in (self.folder / RULES, table.folder / RULES)
        )
        return ours == theirs

    def command(self) -> str:
        """What reproduces the result."""
        words = self.order.job.command() + (["--ray", self.order.cluster] if self.order.cluster else [])
        if (info := self.order.table) is None:
            return shlex.join(["tabstudio", *words])
        model = self.folder.parent / str(getattr(self.order.job, "model", "")) / "model"
        edited = any(e.kind or e.description or e.missing or not e.included for e in info.schema.edits().values())
        if "FILE" in words:
            words += [*info.schema.reading.flags(), *["--columns", "columns.json"] * edited]
        paths = {
            "FILE": info.origin if info.origin and Path(info.origin).is_absolute() else f"./{info.file_name}",
            "MODEL": str(model),
        }
        return shlex.join(["tabstudio", *(paths.get(word, word) for word in words)])

    def _process(self) -> psutil.Process | None:
        with suppress(psutil.Error, InputError):
            number, born = documents.load(self.folder / PROCESS, formats.RUN_PROCESS, tuple[int, float])
            process = psutil.Process(number)
            # The number may since have gone to another program.
            if abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def claim(self, number: int) -> None:
        documents.save(self.folder / PROCESS, formats.RUN_PROCESS, (number, psutil.Process(number).create_time()))

    def saved_state(self) -> State:
        try:
            return documents.load(self.folder / STATE, formats.RUN_STATE, State)
        except (InputError, FileNotFoundError) as error:
            return State("failed", message=str(error))

    def state(self) -> State:
        is_alive = self._process() or (not (self.folder / PROCESS).exists() and time.time() - self.order.started < 5)
        state = self.saved_state()  # read second, so that a job which has just ended is not taken for a dead one
        return replace(state, status="interrupted") if state.is_active and not is_alive else state

    def update(self, **changes: Any) -> None:
        documents.save(self.folder / STATE, formats.RUN_STATE, replace(self.saved_state(), **changes))

    def launch(self) -> None:
        """Start the run, or go on with one that stopped, in a process that outlives this one."""
        if self._process():
            return
        self.update(status="queued", stage="Starting", message="", fault="", seconds_left=None)
        with (self.folder / "log.txt").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "tabstudio.workspace.worker", str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=Path(__file__).parents[2],
                start_new_session=True,
            )
        self.claim(process.pid)
        threading.Thread(target=process.wait, daemon=True).start()

    def cancel(self) -> None:
        """Every file is replaced whole, so a job can simply be killed."""
        with suppress(psutil.NoSuchProcess):
            if process := self._process():
                family = [process, *process.children(recursive=True)]
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                psutil.wait_procs(family, timeout=2)
        if self.saved_state().is_active:
            self.update(status="cancelled")

    def remove(self) -> None:
        self.cancel()
        remove_folder(self.folder)

    def put(self, name: str, result: object) -> None:
        documents.save(self.folder / f"{name}.json", name, result)

    def get(self, name: str, shape: type[T]) -> T:
        return documents.load(self.folder / f"{name}.json", name, shape)

    def put_rows(self, name: str, tables: Table | Iterable[Table]) -> None:
        batches = iter([tables] if isinstance(tables, Table) else tables)
        first = next(batches)
        arrow = pa.Table.from_pandas(first.rows, preserve_index=False)
        with (
            replacing(self.folder / f"{name}.parquet") as draft,
            pyarrow.parquet.ParquetWriter(draft, arrow.schema) as writer,
        ):
            writer.write_table(arrow)
            for table in batches:
                writer.write_table(pa.Table.from_pandas(table.rows, arrow.schema, preserve_index=False))
        self.put(f"{name} columns", first.columns)

    def batches(self, name: str, size: int = 100_000) -> Iterator[Table]:
        columns = self.get(f"{name} columns", tuple[Column, ...])
        with documents.undamaged("result", self.folder / f"{name}.parquet"):
            for batch in pyarrow.parquet.ParquetFile(self.folder / f"{name}.parquet").iter_batches(size):
                yield Table(batch.to_pandas(), columns)

    def size(self, name: str) -> int:
        with documents.undamaged("result", self.folder / f"{name}.parquet"):
            return pyarrow.parquet.read_metadata(self.folder / f"{name}.parquet").num_rows

    def rows(self, name: str) -> Table:
        tables = list(self.batches(name))
        return Table(pd.concat([table.rows for table in tables], ignore_index=True), tables[0].columns)


def remove_folder(folder: Path) -> None:
    """Hidden first, so that a half-removed thing is never seen."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")), ignore_errors=True)
