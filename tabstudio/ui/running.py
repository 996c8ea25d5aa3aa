"""Starting tasks, following them, and finding their results."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from tabstudio import system
from tabstudio.sources.urls import is_url
from tabstudio.tasks.base import TableTask, Task
from tabstudio.tasks.flags import Command, command_of
from tabstudio.ui import downloads, state, text
from tabstudio.wording import duration
from tabstudio.workspace.runs import Run, State
from tabstudio.workspace.stored_table import StoredTable

T = TypeVar("T", bound=Task[Any])
LiveView = Callable[[State], object]  # draws what a run has reported so far


def newest(table: StoredTable | None, kind: type[T]) -> Run[T] | None:
    """Done or not. With no table, of the runs that belong to none."""
    return next(iter(state.workspace().runs(table, kind)), None)


def last_task(table: StoredTable | None, kind: type[T]) -> T | None:
    """The newest task of a kind, whose settings a form starts from."""
    run = newest(table, kind)
    return run.task if run else None


def last_finished_task(table: StoredTable, kind: type[T]) -> T | None:
    """The newest task of a kind that ran to its end."""
    return next((run.task for run in state.workspace().finished(table, kind)), None)


def start(task: Task[Any], table: StoredTable | None, files: Mapping[Path, bytes] | None = None) -> None:
    """Start the task, and draw the page again."""
    state.workspace().start(task.on_device(state.device()), table, files, state.cluster())
    st.rerun()


def start_button(
    label: str,
    table: StoredTable | None,
    task: Task[Any],
    files: Mapping[Path, bytes] | None = None,
    disabled: bool = False,
    primary: bool = True,
) -> None:
    """It is off while a task of the same kind is at work."""
    is_busy = any(run.state().is_active for run in state.workspace().runs(table, type(task))[:3])
    if st.button(label, type="primary" if primary else "secondary", disabled=is_busy or disabled):
        start(task, table, files)
    if task.can_use_cluster and state.cluster():
        text.note(f"This sends the rows to the cluster at {state.cluster()}.")
    if table and task.learns_from_a_sample and table.info.schema.sampling_note:
        text.note(table.info.schema.sampling_note)


def show(run: Run[Any], live: LiveView | None = None, retry: Callable[[], object] | None = None) -> None:
    """Progress and Cancel while a run is at work; what went wrong, and the way on, if it stopped.

    "Try again" calls `retry`, if there is one, and does not repeat the run as it was asked for.
    """
    now = run.state()
    if now.is_active:
        st.fragment(_follow, run_every=1)(run, live)
    elif now.status != "done":
        has_failed = now.status == "failed"
        message = now.message or f"It had got to {now.done:.0%}. What was finished is kept."
        text.box(message, "bad" if has_failed else "warn", f"{run.task_class.title}: {now.status}")
        with st.container(horizontal=True):
            # No callback, which would hold the choices of the page as it was last drawn.
            if st.button("Try again" if has_failed else "Resume", key=f"resume {run.id}"):
                go_on = retry if retry and has_failed else run.launch
                go_on()
                st.rerun()
            st.button("Remove", key=f"remove {run.id}", on_click=run.remove)


def _follow(run: Run[Any], live: LiveView | None) -> None:
    now = run.state()
    if not now.is_active:
        st.rerun()
    with st.container(border=True):
        words, button = st.columns([6, 1], vertical_alignment="center")
        with words:
            left = f", about {duration(now.seconds_left)} left" if now.seconds_left else ""
            text.note(f"{now.stage}{left}. You can leave this page or close the tab.")
            st.progress(min(now.done, 1.0))
        button.button("Cancel", key=f"cancel {run.id}", on_click=run.cancel)
        if live and now.curve:
            live(now)


def latest(
    table: StoredTable | None, kind: type[T], live: LiveView | None = None, among: Callable[[T], bool] | None = None
) -> Run[T] | None:
    """Show the newest run if it is not done. Return the newest that is, unless one is at work.

    Only the tasks that `among` accepts count, but any that is at work is shown, as it holds up the next.
    """
    runs = [run for run in state.workspace().runs(table, kind) if not among or among(run.task) or run.state().is_active]
    if not runs:
        return None
    is_active = runs[0].state().is_active
    show(runs[0], live)
    if is_active:
        return None
    run = next((run for run in runs if run.saved_state().status == "done"), None)
    if run and table and run.has_stale_source(table):
        stale("This result was made with a model from before the table or its columns changed.")
    elif run and table and run.is_stale(table):
        stale("The table or its columns have changed since this result was made. Run it again to bring it up to date.")
    return run


def earlier_settings(run: Run[TableTask[Any]], wanted: TableTask[Any]) -> None:
    """Say so if the run was asked for otherwise than the page now would. A change to the table is `stale`."""
    if replace(run.task, table=wanted.table).on_device("auto") != wanted.on_device("auto"):
        text.box(
            "This result is from earlier settings or an earlier model. Run it again to use the present ones.", "warn"
        )


def stale(why: str) -> None:
    """Warn that a result is not for the table as it is."""
    text.box(why, "warn", "Stale")


def command(run: Run[Any], task: Task[Any] | None = None) -> None:
    """The command line that gives the run's result, with the files that it needs.

    `task` is the run's own, with what the analyst has chosen since on the page.
    """
    _show_command(run.command(task), run.id)


def task_command(task: Task[Any], files: Mapping[Path, bytes]) -> None:
    """The command line of a task that the page does itself, with `files` beside it."""
    command = command_of(task)
    assert command
    command.attachments.update({path.name: partial(bytes, data) for path, data in files.items()})
    _show_command(command, task.title)


def _show_command(command: Command | None, key: str) -> None:
    if command is None:
        return
    with st.expander("The command that reproduces this", icon=":material/terminal:"):
        st.code(str(command), "powershell" if system.IS_WINDOWS else "bash", wrap_lines=True)
        if shell := system.shell_needed(command.words):
            st.caption(f"Run it in {shell}, as other shells read its quotes differently.")
        if any(map(is_url, command.words)):
            st.caption("The URL has no password. Set `PGPASSWORD` before you run it, or keep one in `~/.pgpass`.")
        if command.attachments:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption("Run it in a folder with", width="content")
                for name, data in command.attachments.items():
                    downloads.file_download(f"`{name}`", data, name, key=f"attached {key} {name}")
            if set(command.attachments) - {"columns.json", "schema.json", "links.json"}:
                downloads.real_values_notice("A file of rules or rows")
