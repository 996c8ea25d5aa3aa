"""A task's class as a Click command."""

from dataclasses import MISSING
from pathlib import Path
from typing import Any

import click

from tabstudio.cli.terminal import ProgressInLines, tell
from tabstudio.cluster.connection import WARNING
from tabstudio.errors import InputError
from tabstudio.sources.registry import readable_formats
from tabstudio.sources.urls import is_url, location
from tabstudio.tasks import TASKS, Listing
from tabstudio.tasks.base import Task
from tabstudio.tasks.flags import (
    COLUMNS,
    FILE,
    OTHER_TABLES,
    TABLE,
    WITH,
    Argument,
    Flag,
    file_of,
    flags_of,
    from_flags,
    has_field,
)
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.running import run_and_show

RAY, WORKSPACE = "--ray", "--workspace"


class _PathOrUrl(click.Path):
    """A Path would lose one of a URL's two slashes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return location(value) if is_url(value) else super().convert(value, param, ctx)


_PATH = _PathOrUrl(path_type=Path, readable=False)


class TaskCommand(click.Command):
    """Its parameters come from the task's fields, so each default and each bound stands once."""

    def __init__(self, name: str, listing: Listing) -> None:
        self.task_class = listing.load()
        self.variants = [other.load() for other in TASKS.values() if other.command == name]
        params = [*_table_parameters(self.task_class), *map(_parameter, flags_of(self.task_class))]
        for flag in (flag for kind in self.variants for flag in flags_of(kind)):
            _add_to(params, flag)
        if self.task_class.can_use_cluster:
            about = "Send the rows to this Ray cluster, and do the work there."
            params.append(click.Option([RAY], metavar="ADDRESS", help=about))
        own = self.task_class.about_file or readable_formats()
        about_file = f" {FILE} is {own}." if has_field(self.task_class, TABLE) else ""
        about_file += "".join(f" For {kind.subject}, it is {kind.about_file}." for kind in self.variants)
        super().__init__(name, params=params, help=f"{listing.about}{about_file}")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _with_pairs(args) if has_field(self.task_class, OTHER_TABLES) else args)

    def task(self, ctx: click.Context) -> Task[Any]:
        """The task that the parsed words ask for."""
        given = {
            param.human_readable_name if isinstance(param, click.Argument) else param.opts[0]: ctx.params[param.name]
            for param in self.params
            if param.name and ctx.get_parameter_source(param.name) is click.ParameterSource.COMMANDLINE
        }
        if ctx.parent and ctx.parent.params["workspace"]:  # it may also stand before the command
            given.setdefault(WORKSPACE, ctx.parent.params["workspace"])
        return from_flags(self._task_class_for(given) if self.variants else self.task_class, given)

    def _task_class_for(self, given: dict[str, Any]) -> type[Task[Any]]:
        """The one that suits the FILE. A flag that only the others have is refused."""
        file, kinds = file_of(given), [*self.variants, self.task_class]
        if isinstance(file.path, Path) and not file.path.exists():
            raise InputError(f"There is no file {file.path}.")
        chosen = next(kind for kind in kinds if kind.suits(file))
        own = {flag.name: flag for flag in flags_of(chosen)}
        for kind in kinds:
            if unsuited := [flag.name for flag in flags_of(kind) if flag.name in given and flag.name not in own]:
                raise InputError(
                    f"{unsuited[0]} applies to {kind.subject}, and {file.path} is read as {chosen.subject}. Leave it "
                    f"out, or give {kind.subject}: {kind.about_file or readable_formats()}."
                )
        for flag in own.values():
            if _is_required(flag) and flag.name not in given:
                raise InputError(f"{flag.name} is needed. {flag.option.about}")
        return chosen

    def invoke(self, ctx: click.Context) -> int:
        task, cluster = self.task(ctx), ctx.params.get("ray")
        if cluster:
            tell(WARNING)
        progress = ctx.ensure_object(ProgressInLines)
        if has_field(type(task), TABLE):
            progress.expect("Reading the table")
        return run_and_show(task, progress, tell, cluster)


def _table_parameters(task_class: type[Task[Any]]) -> list[click.Parameter]:
    params: list[click.Parameter] = []
    if has_field(task_class, TABLE):
        about = "Kinds, descriptions and columns left out: a file, or JSON."
        params += [click.Argument([FILE.lower()], type=_PATH), click.Option([COLUMNS], metavar="JSON", help=about)]
    if has_field(task_class, OTHER_TABLES):
        about = "Another table, and its column settings if it has any. Repeat it for each."
        params.append(
            click.Option([WITH], type=(_PATH, str), multiple=True, required=True, metavar="FILE [JSON]", help=about)
        )
    return params


def _parameter(flag: Flag) -> click.Parameter:
    option = flag.option
    if option.marker(Argument):
        return click.Argument([flag.name.lower()], required=False)
    if option.type is bool:
        return click.Option([flag.name], is_flag=True, flag_value=not option.default, help=_help(flag))
    return click.Option(
        [flag.name],
        type=click.Choice(option.choices) if option.choices else {Path: _PATH}.get(option.type, option.type),
        multiple=option.is_repeated,
        required=_is_required(flag),
        help=_help(flag),
    )


def _add_to(params: list[click.Parameter], flag: Flag) -> None:
    """A flag of another task of the same command. If there is one of that name, it gets the other's help too."""
    shared = next((param for param in params if isinstance(param, click.Option) and flag.name in param.opts), None)
    if shared is None:
        params.append(_parameter(flag))
    elif _help(flag) not in (shared.help or ""):
        shared.help = f"{shared.help} {_help(flag)}"


def _is_required(flag: Flag) -> bool:
    writes = flag.option.marker(Writes)
    return flag.option.default is MISSING or bool(writes and writes.is_required)


def _help(flag: Flag) -> str:
    option = flag.option
    if flag.falls_back_on:
        return f"As {flag.falls_back_on}, for {flag.group} alone."
    about = f"{option.label}. {option.about}" if flag.group else option.about
    has_default = option.default and option.default is not MISSING and option.type is not bool
    return f"{about} Default: {option.default}." if has_default else about


def _with_pairs(words: list[str]) -> list[str]:
    """Click needs a fixed number of values, so a `--with FILE` that has no JSON after it gets an empty one."""
    words = [piece for word in words for piece in (word.split("=", 1) if word.startswith(f"{WITH}=") else [word])]
    paired = []
    for place, word in enumerate(words):
        paired.append(word)
        is_file = place > 0 and words[place - 1] == WITH
        if is_file and (place + 1 == len(words) or words[place + 1].startswith("-")):
            paired.append("")
    return paired
