"""Adding a table: an upload, a path or a sample."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from tabstudio.errors import Ambiguous, explain
from tabstudio.sources.reading import Reading
from tabstudio.sources.samples import SAMPLES
from tabstudio.tasks.inputs import TableFile, Upload, default_name
from tabstudio.ui import forms, running, state, text
from tabstudio.workspace.runs import Run
from tabstudio.workspace.table_tasks import AddTable

PENDING, UPLOADS = "pending", "uploads"  # keys of the session state: the file that waits, and how many have


def as_upload(file: Any) -> Upload | None:
    """What a file uploader holds."""
    return Upload(file.name, file.getvalue()) if file else None


def sources() -> None:
    """The ways to give a table. A file waits for `pending`."""
    key = f"upload {state.count(UPLOADS)}"
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.file_uploader(
            "Upload a CSV, TSV, Excel or Parquet file",
            key=key,
            on_change=lambda: _queue(as_upload(st.session_state[key])),
        )
        if state.may_use_paths():
            with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
                path = st.text_input("Or give a path, which suits big files").strip().strip("\"'")
                if st.form_submit_button("Load") and path:
                    _queue(Path(path).expanduser())
    with right:
        st.caption("Or try a sample")
        with st.container(horizontal=True):
            clicked = [name for name, sample in SAMPLES.items() if st.button(name, help=sample.about)]
    for name in clicked:
        with st.spinner("Loading the sample"):
            table = state.workspace().tables.add_sample(name)
        _open(table.id)


def pending() -> None:
    """Follow the files that load in the background, and load the one that is waiting."""
    for run in state.workspace().runs(None, AddTable):
        _follow(run)
    if PENDING in st.session_state:
        _load(*st.session_state[PENDING])


def _queue(file: Path | Upload | None) -> None:
    if file:
        st.session_state[PENDING] = file, Reading()
        state.raise_count(UPLOADS)


def _open(table_id: str) -> None:
    st.session_state.pop(PENDING, None)
    state.open_table(table_id)


def _follow(run: Run[AddTable]) -> None:
    status, task = run.state().status, run.task
    if status == "done":
        table_id = run.result.table_id
        run.remove()
        _open(table_id)
    running.show(run)
    reading = _other_reading(task.table.reading, run.id) if status == "failed" else None
    if reading:
        run.remove()
        _load_in_background(task.table.path, reading)


def _load_in_background(path: Path, reading: Reading) -> None:
    workspace = state.workspace()
    workspace.start(AddTable(table=TableFile(path.resolve(), reading), workspace=workspace.folder), None)
    st.session_state.pop(PENDING, None)
    st.rerun()


def _load(file: Path | Upload, reading: Reading) -> None:
    """If the file cannot be read as it is, ask."""
    if isinstance(file, Path) and AddTable.is_slow(file):
        _load_in_background(file, reading)
    try:
        with st.spinner("Reading the file", show_time=True):
            table = state.workspace().tables.add(file, default_name(file.name), reading)
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        answer = _ask(error, message, file.name, reading)
        if answer:
            st.session_state[PENDING] = file, answer
            st.rerun()
    else:
        _open(table.id)


def _ask(error: Exception, message: str, name: str, reading: Reading) -> Reading | None:
    """Say what went wrong. Returns another way to read the file once the analyst has chosen one."""
    answers: dict[str, Reading] = {}
    if isinstance(error, Ambiguous):
        text.box(error.question, "warn", f"How should {name} be read?")
        for choice in error.choices:
            label = choice.capitalize() if error.option == "dates" else f"Decimal {choice}"
            change: dict[str, Any] = {error.option: choice}
            answers[label] = replace(reading, **change)
    else:
        text.box(message, "bad", f"{name} was not loaded")
    with st.container(horizontal=True):
        for label, answer in answers.items():
            if st.button(label, type="primary"):
                return answer
        st.button("Dismiss", on_click=st.session_state.pop, args=(PENDING, None))
    return _other_reading(reading, f"pending {state.count(UPLOADS)} {reading}")


def _other_reading(reading: Reading, key: str) -> Reading | None:
    with st.expander("Reading options"):
        chosen = forms.settings(reading, key)
        return chosen if st.button("Read it this way", key=f"again {key}") else None
