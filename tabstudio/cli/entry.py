"""The group of commands, and errors as messages. A command's module is imported only when it is asked for."""

import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from tabstudio.cli.terminal import SIGNALLED, ProgressInLines, Stop, take_over_streams, tell
from tabstudio.errors import explain
from tabstudio.sources.urls import detach_password
from tabstudio.system import collect_seldom
from tabstudio.workspace import ALL_TASKS

BAD_INPUT = 2


class Commands(click.Group):
    """One for each task that has a line of help."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, listing in ALL_TASKS.items() if listing.about]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        from tabstudio.cli.commands import TaskCommand

        return TaskCommand(cmd_name, ALL_TASKS[cmd_name])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, ALL_TASKS[name].about or "") for name in self.list_commands(ctx)])


@click.command(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--port", type=int, help="The default is the first free one from 8501.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--workspace", type=click.Path(path_type=Path), metavar="DIR", help="The workspace folder.")
@click.option("--address", default="127.0.0.1", help="Where to listen. The app has no login.")
@click.pass_context
def tabstudio(ctx: click.Context, port: int | None, no_browser: bool, workspace: Path | None, address: str) -> None:
    """With no command, open the app."""
    if ctx.invoked_subcommand is None:
        from tabstudio.cli.serving import serve

        ctx.close()  # the server has no progress to tell, and answers signals itself
        serve(address, port, not no_browser, workspace)


def _without_password(word: str) -> str:
    """Before anything can quote the word, as a message about a misplaced one does."""
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return flag + equals + detach_password(value)


def main(words: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code. Without `words`, it takes over the process."""
    progress, stop = ProgressInLines(), Stop()
    is_own_process = words is None and sys.stdout is sys.__stdout__
    if is_own_process:
        take_over_streams()
        collect_seldom()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # results are UTF-8 whatever the locale
    words = [_without_password(word) for word in (sys.argv[1:] if words is None else words)]
    try:
        with tabstudio.make_context("tabstudio", words, obj=progress) as ctx:
            if is_own_process:
                ctx.with_resource(progress.ticking())
                ctx.with_resource(stop.listening())
            exit_code = tabstudio.invoke(ctx) or 0
            sys.stdout.flush()
        return exit_code
    except KeyboardInterrupt:
        return SIGNALLED + (stop.signal or signal.SIGINT)
    except Exception as error:
        return SIGNALLED + stop.signal if stop.signal else _report(error)


def _report(error: Exception) -> int:
    """Say what went wrong, and give the exit code. A fault of this program is raised again."""
    if isinstance(error, click.exceptions.Exit):
        return error.exit_code
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "tabstudio"
        tell(f"{command}: {' '.join(error.format_message().split())} See `{command} --help`.")
        return BAD_INPUT
    message = explain(error)
    if message is None:
        raise error
    tell(f"tabstudio: {message}")
    return BAD_INPUT
