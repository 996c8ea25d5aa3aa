"""The pretrained model of a table, for the pages that need one."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

import tabstudio
from tabstudio.model.settings import Pretraining
from tabstudio.tasks.flags import settings_words
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.ui import charts, running, state, text
from tabstudio.ui.charts import curves
from tabstudio.workspace.runs import Run, State
from tabstudio.workspace.stored_table import StoredTable

if TYPE_CHECKING:
    from tabstudio.model.model import Model

ModelRun = Run[PretrainAndExplore]


def last_settings(table: StoredTable) -> Pretraining:
    """Those of the last pretraining, with the encoder that the table has now."""
    last = running.last_task(table, PretrainAndExplore)
    return replace(last.settings if last else Pretraining(), encoder=table.info.encoder)


def finished_settings(table: StoredTable) -> Pretraining:
    """As `last_settings`, for where they cannot be changed: those of a run that was stopped do not count."""
    last = running.last_finished_task(table, PretrainAndExplore)
    settings = replace(last.settings if last else Pretraining(), encoder=table.info.encoder)
    if settings.start and not Path(settings.start).exists():  # it went with its table or its run
        return replace(settings, start=None, epochs=settings.epochs or None)
    return settings


def finished(table: StoredTable) -> list[ModelRun]:
    """Newest first."""
    return state.workspace().finished(table, PretrainAndExplore)


def pretrained(table: StoredTable) -> ModelRun:
    """The newest model. Without one, the page says so, has the button, and stops."""
    runs = finished(table)
    if not runs:
        text.lead("This page needs a pretrained model of the table.")
        task = PretrainAndExplore(table=table.cells, settings=finished_settings(table))
        running.start_button("Pretrain now", table, task)
        running.latest(table, PretrainAndExplore)
        st.stop()
    if runs[0].is_stale(table):
        running.stale(
            "The table or its columns have changed since the model was trained. Pretrain again to use the changes."
        )
    return runs[0]


def load(run: ModelRun) -> "Model":
    """On the CPU, which answers a page's small questions soonest."""
    return _load(run.result.model)


@st.cache_resource(max_entries=3, show_spinner="Loading the model")
def _load(folder: Path) -> "Model":
    return tabstudio.load_model(folder, "cpu")


def run_name(run: ModelRun) -> str:
    """When it was started, and how."""
    settings = run.task.settings
    words = settings_words(replace(settings, start=None, epochs=settings.epochs or None))
    if settings.start:
        words.append("with a start" if settings.epochs != 0 else "a start, untrained")
    started = datetime.datetime.fromtimestamp(run.info.started)
    return f"{started:%d %b %H:%M:%S}, {' '.join(words) or 'default settings'}"


def pick_run(runs: list[ModelRun], start: int = 0, key: str | None = None) -> ModelRun:
    """A picker that starts at the run in that place."""
    return runs[st.selectbox("Run", range(len(runs)), start, format_func=lambda place: run_name(runs[place]), key=key)]


def live_curve(now: State) -> None:
    """The losses so far."""
    charts.show(curves.learning(now.curve), "live")
