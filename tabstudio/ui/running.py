"""Starting jobs, following them, and finding their results."""

import datetime
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

import tabstudio
from tabstudio.model.settings import Pretraining
from tabstudio.ui import state, text
from tabstudio.wording import duration
from tabstudio.workspace.jobs import AnyJob, Job, Pretrain, Surprises
from tabstudio.workspace.runs import Run, State
from tabstudio.workspace.tables import StoredTable

if TYPE_CHECKING:
    from tabstudio.model.model import Model


def run_name(run: Run) -> str:
    flags = " ".join(getattr(run.order.job, "settings", Pretraining()).flags()) or "default settings"
    flags = re.sub(r"--start .*?/base\b", "from a base", flags)
    return f"{datetime.datetime.fromtimestamp(run.order.started):%d %b %H:%M:%S}, {flags}"


def runs(table: StoredTable | None, kind: type[Job]) -> list[Run]:
    """Newest first. With no table, the runs that belong to none."""
    return state.workspace().runs(table.id if table else None, kind)


def finished(table: StoredTable | None, kind: type[Job]) -> list[Run]:
    return [run for run in runs(table, kind) if run.saved_state().status == "done"]


def last_job(table: StoredTable | None, kind: type[Job]) -> Any:
    """The newest job of a kind, whose settings a form starts from."""
    return next((run.order.job for run in runs(table, kind)), None)


def start_button(
    label: str,
    table: StoredTable | None,
    job: AnyJob,
    data: bytes | None = None,
    disabled: bool = False,
    primary: bool = True,
) -> None:
    busy = any(run.state().is_active for run in runs(table, type(job))[:3])
    if st.button(label, type="primary" if primary else "secondary", disabled=busy or disabled):
        state.workspace().start(job, table, data, state.cluster())
        st.rerun()
    if job.can_use_cluster and state.cluster():
        text.note(f"This sends the rows to the cluster at {state.cluster()}.")
    if table and not job.is_quick and (sampling := table.info.schema.sampling_note) and not isinstance(job, Surprises):
        text.note(sampling)


def show(run: Run, live: Callable[[State], object] | None = None) -> None:
    """Progress and Cancel while a run is at work; what went wrong, and the way on, if it stopped."""
    now = run.state()
    if now.is_active:
        st.fragment(_follow, run_every=1)(run, live)
    elif now.status != "done":
        stopped = f"It had got to {now.done:.0%}. What was finished is kept."
        text.box(
            now.message or stopped, "bad" if now.status == "failed" else "warn", f"{run.order.job.title}: {now.status}"
        )
        with st.container(horizontal=True):
            st.button("Try again" if now.status == "failed" else "Resume", key=f"resume {run.id}", on_click=run.launch)
            st.button("Remove", key=f"remove {run.id}", on_click=run.remove)


def _follow(run: Run, live: Callable[[State], object] | None) -> None:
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


def latest(table: StoredTable | None, kind: type[Job], live: Callable[[State], object] | None = None) -> Run | None:
    """Show the newest run if it is not done. Return the newest that is, unless one is at work."""
    for newest in runs(table, kind)[:1]:
        is_active = newest.state().is_active
        show(newest, live)
        if is_active:
            return None
    run = next(iter(finished(table, kind)), None)
    if run and table and run.is_stale(table):
        text.box(
            "The table or its columns have changed since this result was made. Run it again to bring it up to date.",
            "warn",
            "Stale",
        )
    return run


def pretraining(table: StoredTable) -> Pretraining:
    """The last settings, with the encoder that the table has now."""
    last = last_job(table, Pretrain)
    return replace(last.settings if last else Pretraining(), encoder=table.info.encoder)


def pretrained(table: StoredTable) -> Run:
    """The newest model. Without one, the page says so, has the button, and stops."""
    for run in finished(table, Pretrain):
        if run.is_stale(table):
            text.box(
                "The table or its columns have changed since the model was trained. Pretrain again to use the changes.",
                "warn",
                "Stale",
            )
        return run
    text.lead("This page needs a pretrained model of the table.")
    start_button("Pretrain now", table, Pretrain(pretraining(table)))
    latest(table, Pretrain)
    st.stop()


def model(run: Run) -> "Model":
    return _model(run.folder / "model")


@st.cache_resource(max_entries=3, show_spinner="Loading the model")
def _model(folder: Path) -> "Model":
    return tabstudio.load_model(folder, "cpu")


def command(run: Run) -> None:
    with st.expander("The command that reproduces this", icon=":material/terminal:"):
        st.code(line := run.command(), "bash", wrap_lines=True)
        for file, where in (
            ("columns.json", "on the Columns page"),
            ("--rules", "under Rules"),
            ("schema.json", "above"),
        ):
            if file in line:
                st.caption(f"Export {'rules.json' if file == '--rules' else file} {where}.")
