"""A task's class as a Click command."""

import sys
import time
from dataclasses import MISSING
from pathlib import Path
from typing import Any

import click

from tabstudio.cluster.connection import WARNING
from tabstudio.sources.registry import readable_formats
from tabstudio.sources.urls import is_url, location
from tabstudio.tasks import Listing
from tabstudio.tasks.base import Task
from tabstudio.tasks.flags import (
    COLUMNS,
    FILE,
    OTHER_TABLES,
    TABLE,
    WITH,
    Argument,
    Flag,
    flags_of,
    from_flags,
    has_field,
)
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.running import run_and_show

RAY, WORKSPACE = "--ray", "--workspace"
SECONDS_BETWEEN_LINES = 5


class _PathOrUrl(click.Path):
    """A Path would lose one of a URL's two slashes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return location(value) if is_url(value) else super().convert(value, param, ctx)


_PATH = _PathOrUrl(path_type=Path, readable=False)


def tell(line: str) -> None:
    """Remarks and progress go to standard error, as results may go to standard output."""
    print(line, file=sys.stderr)


class ProgressInLines:
    """A line for each stage, and another every few seconds."""

    def __init__(self) -> None:
        self._stage, self._told_at = "", 0.0

    def __call__(self, done: float, stage: str, /, **figures: float) -> None:
        if stage != self._stage or time.monotonic() - self._told_at > SECONDS_BETWEEN_LINES:
            self._stage, self._told_at = stage, time.monotonic()
            tell(f"{done:4.0%} {stage}")


class TaskCommand(click.Command):
    """Its parameters come from the task's fields, so each default and each bound stands once."""

    def __init__(self, name: str, listing: Listing) -> None:
        self.task_class = listing.load()
        params = [*_table_parameters(self.task_class), *map(_parameter, flags_of(self.task_class))]
        if self.task_class.can_use_cluster:
            about = "Send the rows to this Ray cluster, and do the work there."
            params.append(click.Option([RAY], metavar="ADDRESS", help=about))
        about_file = f" {FILE} is {readable_formats()}." if has_field(self.task_class, TABLE) else ""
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
        return from_flags(self.task_class, given)

    def invoke(self, ctx: click.Context) -> int:
        task, cluster = self.task(ctx), ctx.params.get("ray")
        if cluster:
            tell(WARNING)
        return run_and_show(task, ProgressInLines(), tell, cluster)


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
    writes = option.marker(Writes)
    return click.Option(
        [flag.name],
        type=click.Choice(option.choices) if option.choices else {Path: _PATH}.get(option.type, option.type),
        multiple=option.is_repeated,
        required=option.default is MISSING or bool(writes and writes.is_required),
        help=_help(flag),
    )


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
