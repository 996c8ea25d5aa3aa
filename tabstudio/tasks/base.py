"""What every task can do."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from tabstudio.errors import InputError
from tabstudio.model.settings import Pretraining
from tabstudio.progress import Progress
from tabstudio.settings import Device, Settings, frozen_by_keyword, options, setting
from tabstudio.sources import export
from tabstudio.sources.loading import LoadedTable
from tabstudio.sources.schema import Schema
from tabstudio.storage import documents
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit
from tabstudio.table.table import Table
from tabstudio.table.targets import far_out_remark
from tabstudio.tasks.inputs import Attachments, StoredCells, TableFile, TableInput
from tabstudio.tasks.paths import Reads, Use, Writes, check_apart
from tabstudio.tasks.results import Result, RowsResult
from tabstudio.wording import counted

R = TypeVar("R", bound=Result, covariant=True)
RR = TypeVar("RR", bound=RowsResult, covariant=True)

MAX_NETWORK_COLUMNS = 1_000  # attention costs the square of them

ModelPath = Annotated[Path, Reads()]
OptionalInput = Annotated[Path | None, Reads()]


def table_output(example: str | None) -> Writes:
    """Marks the `out` of a task that makes a table."""
    return Writes(example, is_table=True)


def out_setting() -> Any:
    """The field `out` of a task that makes a table."""
    return setting(None, "Output", f"A file that ends in one of {', '.join(export.output_suffixes())}.")


def required(label: str, about: str) -> Any:
    """A field with no default."""
    return setting(..., label, about)


def json_setting() -> bool:
    """The field of a task that can print its result for a program to read."""
    return setting(False, "JSON", "Print JSON.")


def print_json(content: object) -> None:
    """On one line of standard output."""
    print(json.dumps(documents.plain(content)))


@dataclass(frozen=True)
class NoFlag:
    """Marks a field that the command line does not set."""


@dataclass
class Context(Generic[R]):
    """What a step works with. It is open for as long as one process works on the task."""

    result: R
    progress: Progress
    tell: Callable[[str], None]  # gets remarks for the user of a command
    resources: ExitStack
    is_discreet: bool = False
    check_table: Callable[[Schema], None] = lambda schema: None
    _loaded: dict[int, LoadedTable] = field(default_factory=dict)

    def say(self, *lines: object) -> None:
        """Make remarks."""
        for line in lines:
            self.tell(str(line))

    def open(
        self, table: TableInput, like: Sequence[Column] = (), edits: Mapping[str, Edit] | None = None
    ) -> LoadedTable:
        """A table is read once, and what the reader did is said."""
        if id(table) not in self._loaded:
            self._loaded[id(table)] = self.resources.enter_context(table.open(like, edits))
            self.check_table(self._loaded[id(table)].schema)
            notes = self._loaded[id(table)].schema.notes
            self.say(*(note.without_cells if self.is_discreet else note for note in notes))
        return self._loaded[id(table)]

    def learning_rows(
        self, table: TableInput, like: Sequence[Column] = (), edits: Mapping[str, Edit] | None = None
    ) -> Table:
        """All rows, or of a very long table a sample, which is said."""
        loaded = self.open(table, like, edits)
        if loaded.schema.sampling_note:
            self.say(loaded.schema.sampling_note)
        rows = loaded.learning_rows()
        self.say(*filter(None, [far_out_remark(rows)]))
        return rows


Step = Callable[[Context[Any]], None]


@frozen_by_keyword
class Task(Generic[R]):
    """A frozen request. Its fields are its flags, and its steps string the library's calls together.

    An output goes to the path in its field. Where that is None, it is kept in the result.
    """

    title: ClassVar[str]  # of the work while it goes on
    result_class: ClassVar[type[Result]]
    subject: ClassVar[str] = "one table"  # what it works on
    about_file: ClassVar[str | None] = None  # what its FILE may be, if that is not one table
    is_quick: ClassVar[bool] = False  # in a workspace, it skips the queue
    can_use_cluster: ClassVar[bool] = False
    learns_from_a_sample: ClassVar[bool] = False  # of a very long table, which a page says before it is started
    reads_roles: ClassVar[bool] = False  # so that its result is stale once a role changes
    is_discreet: ClassVar[bool] = False  # what it makes is for sending, so its remarks quote no real cell

    @property
    def trains_a_network(self) -> bool:
        """Whether it does so on all the columns of its table."""
        return any(isinstance(value, Pretraining) for value in vars(self).values())

    def run(self, context: Context[R]) -> None:
        """The work, if it is one step."""
        raise NotImplementedError

    def steps(self) -> list[Step]:
        """Each runs in a process of its own, so that torch and LightGBM never meet. A stopped step is run again."""
        return [self.run]

    def show(self, context: Context[R]) -> int | None:
        """Print the result for the user of a command. An exit code other than 0 may be returned."""
        return None

    def check(self) -> None:
        """Refuse what can be known to fail without reading a table."""
        for writes, use in self.outputs():
            writes.check(use.path)
        check_apart(list(self.inputs()), [use for _, use in self.outputs()])

    def check_table(self, schema: Schema) -> None:
        """Refuse what can be known to fail once a table has been read, before any work on it."""
        width = sum(column.included and column.is_learnable for column in schema.columns)
        if self.trains_a_network and width > MAX_NETWORK_COLUMNS:
            raise InputError(
                f"A network is trained on at most {MAX_NETWORK_COLUMNS:,} columns, and this table has {width:,}. Leave "
                "some out, on the Columns page or with --columns."
            )

    def outputs(self) -> Iterator[tuple[Writes, Use]]:
        """Every path that the task was told to write."""
        for option in options(type(self)):
            writes, path = option.marker(Writes), getattr(self, option.name)
            if writes and path:
                yield writes, Use(path, option.flag)

    def inputs(self) -> Iterator[Use]:
        """Every path that the task reads."""
        for option in options(type(self)):
            path = getattr(self, option.name)
            if option.marker(Reads) and path:
                yield Use(path, f"what {option.flag} reads")

    @classmethod
    def suits(cls, file: TableFile) -> bool:
        """Whether this is the task for a file, among those that share a command."""
        return True

    @classmethod
    def implied_flags(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that depend on which flags were given."""
        return {}

    def with_files(self) -> tuple["Task[Any]", Attachments]:
        """The same task on files alone, as a command must have it, and the files that do not exist yet."""
        return self, {}

    @property
    def chosen_device(self) -> Device:
        """The first that is named by the task or by one of its settings."""
        holders = [self, *(value for value in vars(self).values() if isinstance(value, Settings))]
        devices: list[Device] = [getattr(holder, "device", "auto") for holder in holders]
        return next((device for device in devices if device != "auto"), "auto")

    def on_device(self, device: Device) -> Self:
        """The task with that device wherever it or its settings have one."""
        return _on_device(self, device)

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """The task with each of its paths changed, those of its tables too."""
        return _with_paths(self, change)


def _on_device(holder: Any, device: Device) -> Any:
    changes = {name: _on_device(value, device) for name, value in vars(holder).items() if isinstance(value, Settings)}
    return replace(holder, **changes, **({"device": device} if hasattr(holder, "device") else {}))


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    match value:
        case Path():
            return change(value)
        case tuple():
            return tuple(_with_paths(item, change) for item in value)
        case Task() | TableFile() | StoredCells():
            return replace(value, **{name: _with_paths(item, change) for name, item in vars(value).items()})
    return value


@frozen_by_keyword
class TableTask(Task[R]):
    """A task on one table."""

    table: TableInput

    def inputs(self) -> Iterator[Use]:
        yield from (Use(path, "the file being read") for path in self.table.paths)
        yield from super().inputs()

    def with_files(self) -> tuple[Task[Any], Attachments]:
        table, attachments = self.table.as_file()
        return replace(self, table=table), attachments


@frozen_by_keyword
class MakesRows(Task[RR]):
    """A task that makes a table. Each declares `out` anew, to give it an example."""

    out: Annotated[Path | None, table_output(None)] = out_setting()
    escape: bool = setting(True, "Escape formulas", "In CSV, leave text that a spreadsheet would run as it is.")

    def check(self) -> None:
        super().check()
        self._check_room(None)

    def check_table(self, schema: Schema) -> None:
        super().check_table(schema)
        self._check_room(schema.size)

    def rows_made(self, size: int | None) -> int | None:
        """How many rows it makes of a table of `size`, which is None until it is read. None if only the work tells."""
        return None

    def _check_room(self, size: int | None) -> None:
        if self.out:
            export.check_output(self.out, self.rows_made(size))

    def write_rows(self, context: Context[RR], rows: Table | Iterable[Table]) -> None:
        """To `out`, or else into the result."""
        if self.out:
            self.export(context, rows)
        else:
            context.result.rows.write(rows)

    def export(self, context: Context[RR], rows: Table | Iterable[Table], as_read: bool = True) -> None:
        """To `out`, or else to standard output."""
        escaped = export.write(rows, self.out, escape=self.escape, as_read=as_read)
        if escaped:
            context.say(
                f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run. (--no-escape)"
            )

    def show(self, context: Context[RR]) -> int | None:
        if not self.out:
            self.export(context, context.result.rows.batches())
        return None
