"""Synthesizing a whole database from its page, and handing it over."""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from tabstudio.errors import InputError
from tabstudio.linked.synthesizing import MAX_SCALE, ONE_TABLE_ONLY
from tabstudio.report.databases import render
from tabstudio.sources.databases import ReadDatabase, write_database
from tabstudio.storage.drafts import scratch_folder
from tabstudio.synthesis.settings import Drawing, Fitting, unused_settings
from tabstudio.tasks.databases import Linked
from tabstudio.tasks.synthesizing_databases import SynthesizeDatabase
from tabstudio.ui import database_report, downloads, forms, layout, loading, privacy, running, state, text
from tabstudio.workspace.databases import StoredDatabase
from tabstudio.workspace.runs import Run
from tabstudio.workspace.synthesizing import REPORT

_FORMATS = {"SQLite": ".sqlite", "DuckDB": ".duckdb", "Excel workbook": ".xlsx", "Zip, a file for each table": ".zip"}


def show(stored: StoredDatabase, linked: Linked) -> None:
    """The verdict stands above the form."""
    top = st.container()
    runs = state.workspace().runs(stored, SynthesizeDatabase)
    task = _chosen_task(stored, [run.task for run in runs])

    def start() -> None:
        prepared, files = stored.prepared(task)
        state.workspace().start(prepared.on_device(state.device()), stored, files, state.cluster())

    run = runs[0] if runs else None
    if st.button("Synthesize all tables", type="primary", disabled=bool(run and run.state().is_active)):
        start()
        st.rerun()
    if state.cluster():
        text.note(f"This sends the rows to the cluster at {state.cluster()}.")
    if run is None:
        return
    running.show(run, retry=start)
    if run.state().status == "done":
        with top:
            _warn_if_stale(stored, run, task)
            database_report.verdict(run.result.report)
        _result(stored, linked, run)


def _chosen_task(stored: StoredDatabase, earlier: list[SynthesizeDatabase]) -> SynthesizeDatabase:
    """The form starts from the last run's choices. Unless a seed is typed, each run gives new rows."""
    key = f"synthesize {stored.id}"
    fitting, drawing, scale = Fitting(), Drawing(), 1.0
    if earlier:
        fitting, drawing, scale = earlier[0].fitting, earlier[0].drawing, earlier[0].scale
    left, middle, right = st.columns([1, 1, 4])
    about = "2 makes twice as many subjects, with all that is under them. Flag: `--scale`"
    scale = left.number_input(
        "Scale", 0.01, MAX_SCALE, scale, 1.0, key=f"{key} scale", help=about, persist_state="session"
    )
    with middle:
        fitting = forms.settings(fitting, key, only=["engine"], across=1)
    with right:
        fitting = replace(fitting, privacy=privacy.choose_level(fitting.privacy, key))
    skipped = ["engine", "privacy", "seed", *ONE_TABLE_ONLY, *unused_settings(fitting.engine, writes_text=False)]
    with layout.settings_box():
        fitting, drawing = forms.settings(fitting, key, skip=skipped), forms.settings(drawing, key, skip=skipped)
        about = "The same seed gives the same rows. Flag: `--drawing-seed`"
        seed = st.number_input(
            "Seed", 0, 2**31 - 1, None, placeholder="new each time", key=f"{key} seed", help=about, width=250
        )
    used = {task.drawing.seed for task in earlier}
    drawing = replace(drawing, seed=next(n for n in itertools.count() if n not in used) if seed is None else seed)
    return SynthesizeDatabase(table=stored.source, fitting=fitting, drawing=drawing, scale=scale, report=REPORT)


def _warn_if_stale(stored: StoredDatabase, run: Run[SynthesizeDatabase], task: SynthesizeDatabase) -> None:
    made = run.task
    if not stored.is_as_in(made) or run.info.started < stored.changed_at:
        running.stale("The database, its links or its roles have changed since these tables were made.")
    if (made.scale, made.fitting, replace(made.drawing, seed=0)) != (
        task.scale,
        task.fitting,
        replace(task.drawing, seed=0),
    ):
        running.stale(
            f"These tables were made with other settings: scale {made.scale:g}, the {made.fitting.engine} engine, and "
            f"the {made.fitting.privacy} level."
        )


def _result(stored: StoredDatabase, linked: Linked, run: Run[SynthesizeDatabase]) -> None:
    report, name = run.result.report, downloads.file_name(f"{stored.name} synthetic")
    buttons = st.container(horizontal=True, vertical_alignment="center")
    button = buttons.container(width="content")
    start = _like_the_source(stored, linked.database)
    choice = buttons.selectbox("Format", list(_FORMATS), start, label_visibility="collapsed", width=240)
    with buttons:
        page = partial(render, report, stored.name)
        downloads.file_download("Download the report", page, "report.html", icon=":material/description:")
        with st.popover("More"):
            about = "In CSV, put an apostrophe before text that a spreadsheet would run"
            escape = st.checkbox(about, True, help="Flag: `--no-escape`")
            if state.may_use_paths():
                _save_to_place(linked.database, run, escape)
    with text.errors_as_messages():
        data, notes = _written(run, linked.database, run.id, _FORMATS[choice], escape)
        with button:
            downloads.file_download("Download all tables", data, name + _FORMATS[choice], type="primary")
        text.bullets(notes)
    database_report.tabs(report, Rows=lambda _: _rows(run))
    running.command(run)


def _like_the_source(stored: StoredDatabase, database: ReadDatabase) -> int:
    """The place of the format to start with."""
    suffixes, own = list(_FORMATS.values()), Path(stored.info.origin).suffix.lower()
    return suffixes.index(own if own in suffixes else ".sqlite" if database.definitions else ".zip")


@st.cache_resource(max_entries=1, show_spinner="Writing the tables")
def _written(
    _run: Run[SynthesizeDatabase], _like: ReadDatabase, run_id: str, suffix: str, escape: bool
) -> tuple[bytes, list[str]]:
    """Ahead of the click, so that the notes on what a format cannot hold are seen."""
    if sum(len(_run.result.rows(name)) for name in _run.result.names) > downloads.IN_BROWSER:
        raise InputError("That is too many rows for a download. Save them to a path, under More.")
    with scratch_folder() as folder:
        path = folder / f"database{suffix}"
        notes = write_database(_run.result.tables(), _run.result.links, path, like=_like, escape=escape)
        return path.read_bytes(), notes


def _save_to_place(like: ReadDatabase, run: Run[SynthesizeDatabase], escape: bool) -> None:
    with st.form("save database", border=False, clear_on_submit=True):  # so that no password stays on the screen
        typed = st.text_input("Save to a folder, a file or a database's URL", placeholder="~/synthetic.sqlite")
        place = loading.as_location(typed) if st.form_submit_button("Save") else None
    if place:
        with text.errors_as_messages(), st.spinner("Writing"):
            notes = write_database(run.result.tables(), run.result.links, place, like=like, escape=escape)
            text.box(" ".join([f"Saved {place}.", *notes]), "good")


def _rows(run: Run[SynthesizeDatabase]) -> None:
    lookups = run.result.links.lookups
    name = st.selectbox("Rows of", sorted(run.result.names, key=lambda name: name in lookups), width=400)
    if name in lookups:
        text.note("This is a lookup, so these rows are the real ones.")
    downloads.show_rows(run.result.rows(name).head(downloads.PREVIEW_ROWS))
