"""A run is a folder: what was asked, of which table, how far it got, and its result."""

import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import psutil

from tabstudio import system
from tabstudio.errors import InputError
from tabstudio.storage import documents, formats
from tabstudio.tasks.base import R, Task
from tabstudio.tasks.flags import Command, command_of
from tabstudio.workspace import ALL_TASKS
from tabstudio.workspace.folder import TABLES, remove_folder
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.storing import TableInfo

T = TypeVar("T", bound=Task[Any], covariant=True)
Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
LOG = "log.txt"
SECONDS_TO_START = 5  # for which a run without a process is taken to be starting


@dataclass(frozen=True)
class RunInfo:
    """What was asked. Paths inside the workspace are relative to the run's folder, so a workspace can be moved."""

    task_name: str
    task: dict[str, Any]
    table_id: str | None
    table: TableInfo | None  # as it was when the run was started
    started: float
    cluster: str | None = None  # the Ray address that the analyst gave


@dataclass(frozen=True)
class State:
    """How far a run has got."""

    status: Status = "queued"
    stage: str = "Starting"
    done: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    message: str = ""
    fault: str = ""  # the class of the error
    steps_done: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        """Whether it is waiting or at work."""
        return self.status in ("queued", "running")


@dataclass(frozen=True)
class Run(Generic[T]):
    """A task in a workspace."""

    folder: Path
    info: RunInfo

    @classmethod
    def open(cls, folder: Path) -> "Run[Any]":
        """The run in `folder`."""
        return cls(folder, documents.load_in(folder, formats.RUN, RunInfo))

    @property
    def id(self) -> str:
        """Starts with its table's."""
        return self.folder.name

    @property
    def task_class(self) -> type[Task[Any]]:
        """Known without reading the task."""
        return ALL_TASKS[self.info.task_name].load()

    @cached_property
    def task(self) -> T:
        """With its paths in full."""
        with documents.undamaged("run", self.folder):
            task: Any = self.task_class(**self.info.task)
        return task.with_paths(lambda path: Path(os.path.normpath(self.folder / path)))

    @property
    def result(self: "Run[Task[R]]") -> R:
        """Whole once the run is done."""
        return self.task_class.result_class(self.folder)  # type: ignore[return-value]

    @property
    def table(self) -> StoredTable:
        """As it was when the run was started."""
        assert self.info.table_id and self.info.table
        return StoredTable(self.folder.parents[1] / TABLES / self.info.table_id, self.info.table)

    def is_stale(self, table: StoredTable) -> bool:
        """Whether the table's cells or columns have changed since it, or a run that it builds on, was started."""
        if self.has_stale_source(table):
            return True
        if self.task.reads_roles:
            return self.table.version != table.version
        return self.table.model_version != table.model_version

    def has_stale_source(self, table: StoredTable) -> bool:
        """Whether it read a model or a fit of another run of the table, and that one is stale."""
        for folder in {use.path.parent for use in self.task.inputs()} - {self.folder}:
            if folder.parent == self.folder.parent and (folder / formats.RUN.file_name).exists():
                source = Run.open(folder)
                if source.info.table_id == table.id and source.is_stale(table):
                    return True
        return False

    def command(self, task: Task[Any] | None = None) -> Command | None:
        """What reproduces the result, if a command can. `task` stands in for its own."""
        command = command_of(task or self.task, self.folder)
        if command and self.info.cluster:
            command.words.extend(["--ray", self.info.cluster])
        return command

    def saved_state(self) -> State:
        """What the run last wrote, which still says "running" if it was killed."""
        try:
            return documents.load_in(self.folder, formats.RUN_STATE, State)
        except (InputError, FileNotFoundError) as error:
            return State("failed", message=str(error))

    def state(self) -> State:
        """A run that is active by its own word but has no process is interrupted."""
        is_claimed = (self.folder / formats.RUN_PROCESS.file_name).exists()
        is_alive = self.process() or (not is_claimed and time.time() - self.info.started < SECONDS_TO_START)
        state = self.saved_state()  # read second, so that a job which has just ended is not taken for a dead one
        return replace(state, status="interrupted") if state.is_active and not is_alive else state

    def update(self, **changes: Any) -> None:
        """Change some fields of its state."""
        documents.save_in(self.folder, formats.RUN_STATE, replace(self.saved_state(), **changes))

    def process(self) -> psutil.Process | None:
        """Its supervisor, if that is alive."""
        with suppress(psutil.Error, InputError):
            number, born = documents.load_in(self.folder, formats.RUN_PROCESS, tuple[int, float])
            process = system.living_process(number)
            # The number may since have gone to another program.
            if process and abs(process.create_time() - born) < 2:
                return process
        return None

    def claim(self, number: int) -> None:
        """Record the process id of its supervisor."""
        documents.save_in(self.folder, formats.RUN_PROCESS, (number, psutil.Process(number).create_time()))

    def launch(self) -> None:
        """Start the run, or go on with one that stopped, in a process that outlives this one."""
        if self.process():
            return
        self.update(status="queued", stage="Starting", message="", fault="", seconds_left=None)
        with (self.folder / LOG).open("ab") as log:
            words = [sys.executable, "-m", "tabstudio.workspace.worker", str(self.folder)]
            process = system.start_apart(words, log, Path(__file__).parents[2])
        self.claim(process.pid)
        threading.Thread(target=process.wait, daemon=True).start()

    def cancel(self) -> None:
        """Every file is replaced whole, so a job can simply be killed."""
        with suppress(psutil.NoSuchProcess):
            if supervisor := self.process():
                processes = [supervisor, *supervisor.children(recursive=True)]
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                psutil.wait_procs(processes, timeout=2)
        if self.saved_state().is_active:
            self.update(status="cancelled")

    def remove(self) -> None:
        """Stop it, and delete its folder."""
        self.cancel()
        remove_folder(self.folder)
