"""A task as a command line, in both directions."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from tabstudio.settings import Option, Settings, options
from tabstudio.sources.reading import Reading
from tabstudio.system import shell_line
from tabstudio.tasks import TASKS
from tabstudio.tasks.base import NoFlag, Task
from tabstudio.tasks.inputs import Attachments, TableFile
from tabstudio.tasks.paths import Writes

FILE, COLUMNS, WITH = "FILE", "--columns", "--with"
TABLE, OTHER_TABLES = "table", "others"  # the fields that those give


@dataclass(frozen=True)
class Argument:
    """Marks a field that is given by its place, and not by a flag."""

    name: str


@dataclass(frozen=True)
class Flag:
    """Sets a field of a task, or of one of its settings.

    Two settings can have a field of the same name, such as `seed`. Then `--seed` sets both, and the later one has a
    flag of its own as well, `--drawing-seed`, which `falls_back_on` the shared one.
    """

    name: str
    option: Option
    group: str | None = None  # the task's field that holds the settings
    falls_back_on: str | None = None


def _groups(task_class: type[Task[Any]]) -> dict[str, type[Settings]]:
    """The task's settings, by field. Those for reading belong to its table."""
    groups = {o.name: o.type for o in options(task_class) if isinstance(o.type, type) and issubclass(o.type, Settings)}
    return groups | {TABLE: Reading} if has_field(task_class, TABLE) else groups


def has_field(task_class: type[Task[Any]], name: str) -> bool:
    """Whether tasks of this class have it."""
    return any(option.name == name for option in options(task_class))


def flags_of(task_class: type[Task[Any]]) -> list[Flag]:
    """All but FILE, `--columns` and `--with`, which name tables."""
    groups, flags = _groups(task_class), []
    for option in options(task_class):
        if option.name not in (*groups, OTHER_TABLES) and not option.marker(NoFlag):
            argument = option.marker(Argument)
            flags.append(Flag(argument.name if argument else option.flag, option))
    for group, settings in groups.items():
        for option in options(settings):
            if any(flag.name == option.flag for flag in flags):
                flags.append(Flag(f"--{group}-{option.flag.removeprefix('--')}", option, group, option.flag))
            else:
                flags.append(Flag(option.flag, option, group))
    return flags


def file_of(given: Mapping[str, Any]) -> TableFile:
    """The FILE that these values of flags name, and how to read it."""
    reading = Reading(**{option.name: given[option.flag] for option in options(Reading) if option.flag in given})
    return TableFile(given[FILE], reading, given.get(COLUMNS))


def from_flags(task_class: type[Task[Any]], given: Mapping[str, Any]) -> Task[Any]:
    """The task that these values of flags ask for. A flag that was not given is absent."""
    given = task_class.implied_flags(given) | dict(given)
    values: dict[str | None, dict[str, Any]] = {group: {} for group in (None, *_groups(task_class))}
    for flag in flags_of(task_class):
        value = given.get(flag.name, given.get(flag.falls_back_on or "", MISSING))
        if value is not MISSING:
            values[flag.group][flag.option.name] = value
    fields = values[None]
    for group, settings in _groups(task_class).items():
        fields[group] = settings(**values[group])
    if TABLE in fields:
        reading = fields[TABLE]
        fields[TABLE] = TableFile(given[FILE], reading, given.get(COLUMNS))
        if WITH in given:
            fields[OTHER_TABLES] = [TableFile(path, reading, columns or None) for path, columns in given[WITH]]
    return task_class(**fields)


@dataclass(frozen=True)
class Command:
    """A command line, and the files that it needs in the folder where it is run."""

    words: list[str]  # after `tabstudio`
    attachments: Attachments

    def __str__(self) -> str:
        return shell_line(["tabstudio", *self.words])


def command_of(task: Task[Any], folder: Path | None = None) -> Command | None:
    """The command that does what the task does, if there is one. Files of the task's in `folder` are attached."""
    commands = [
        (listing.command or name, listing) for name, listing in TASKS.items() if listing.about or listing.command
    ]
    names = [name for kind in type(task).__mro__ for name, listing in commands if listing.lists(kind)]
    if not names:
        return None
    task, attachments = task.with_files()
    inputs = {use.path for use in task.inputs()}

    def beside_the_command(path: Path) -> Path:
        if folder is None or folder not in path.parents:
            return path
        if path in inputs:
            attachments[path.name] = path.read_bytes
        return Path(path.name)

    return Command([names[0], *_words(task.with_paths(beside_the_command))], attachments)


def _words(task: Any) -> Iterator[str]:
    if has_field(type(task), TABLE):
        yield _path_word(task.table.path)
        if task.table.columns:
            yield from (COLUMNS, task.table.columns)
    for other in getattr(task, OTHER_TABLES, ()):
        yield from (WITH, _path_word(other.path), *filter(None, [other.columns]))
    values: dict[str, Any] = {}
    for flag in flags_of(type(task)):
        value = values[flag.name] = _value(task, flag)
        if value != (values[flag.falls_back_on] if flag.falls_back_on else flag.option.default):
            yield from _flag_words(flag, value)


def _value(task: Any, flag: Flag) -> Any:
    holder = getattr(task, flag.group) if flag.group else task
    value = getattr(holder.reading if flag.group == TABLE else holder, flag.option.name)
    writes = flag.option.marker(Writes)
    return writes.example if writes and value is None else value


def _flag_words(flag: Flag, value: Any) -> Iterator[str]:
    if flag.option.type is bool:
        yield flag.name
        return
    for text in map(str, value if flag.option.is_repeated else [value]):
        if flag.option.marker(Argument):
            yield text
        elif text.startswith("-"):
            yield f"{flag.name}={text}"
        else:
            yield from (flag.name, text)


def settings_words(settings: Settings) -> list[str]:
    """The flags that give these settings."""
    changed = [option for option in options(type(settings)) if getattr(settings, option.name) != option.default]
    return [word for o in changed for word in _flag_words(Flag(o.flag, o), getattr(settings, o.name))]


def _path_word(path: Path | str) -> str:
    """A name that starts with a dash would be taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)
