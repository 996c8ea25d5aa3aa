"""Adding a table: an upload, a path or a sample."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from tabstudio.errors import Ambiguous, explain
from tabstudio.sources.reading import Reading
from tabstudio.sources.samples import SAMPLES
from tabstudio.table.edits import parse_edits
from tabstudio.ui import forms, running, state, text
from tabstudio.workspace.jobs import Load
from tabstudio.workspace.tables import Upload

AS_A_JOB = 20 * 2**20  # bytes


def _opened(table_id: str) -> None:
    st.session_state.pop("pending", None)
    state.choose_table(table_id)
    st.switch_page("pages/data.py")


def _await(source: Path | Upload) -> None:
    st.session_state["pending"] = source, Reading()
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1


def sources() -> None:
    key = f"upload {st.session_state.get('uploads', 0)}"
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.file_uploader(
            "Upload a CSV, TSV, Excel or Parquet file",
            key=key,
            on_change=lambda: _await(Upload(st.session_state[key].name, st.session_state[key].getvalue())),
        )
        if state.may_use_paths():
            with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
                path = st.text_input("Or give a path, which suits big files").strip().strip("\"'")
                if st.form_submit_button("Load") and path:
                    _await(Path(path).expanduser())
    with right:
        st.caption("Or try a sample")
        with st.container(horizontal=True):
            clicked = [name for name, sample in SAMPLES.items() if st.button(name, help=sample.about)]
    for name in clicked:
        with st.spinner("Loading the sample"):
            table = state.workspace().tables.add(
                SAMPLES[name].rows(), name, edits=parse_edits(SAMPLES[name].descriptions)
            )
        _opened(table.id)


def pending() -> None:
    """Load the file that is waiting. If it cannot be read as it is, ask."""
    for run in state.workspace().runs(None, Load):
        now, job = run.state(), run.order.job
        if now.status == "done":
            table_id = run.get("table", str)
            run.remove()
            _opened(table_id)
        running.show(run)
        if now.status == "failed" and isinstance(job, Load) and (reading := _other_reading(job.reading, run.id)):
            run.remove()
            state.workspace().start(replace(job, reading=reading), None)
            st.rerun()
    if "pending" not in st.session_state:
        return
    source, reading = st.session_state["pending"]
    name = source.name.split(".")[0] or "table"
    if (
        isinstance(source, Path)
        and source.is_file()
        and source.stat().st_size * (5 if source.suffix == ".gz" else 1) > AS_A_JOB
    ):
        state.workspace().start(Load(str(source.resolve()), name, reading), None)
        del st.session_state["pending"]
        st.rerun()
    try:
        with st.spinner("Reading the file", show_time=True):
            table = state.workspace().tables.add(source, name, reading)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        if answer := _ask(error, message, source.name, reading):
            st.session_state["pending"] = source, answer
            st.rerun()
    else:
        _opened(table.id)


def _ask(error: Exception, message: str, name: str, reading: Reading) -> Reading | None:
    text.box(
        *(
            (error.question, "warn", f"How should {name} be read?")
            if isinstance(error, Ambiguous)
            else (message, "bad", f"{name} was not loaded")
        )
    )
    with st.container(horizontal=True):
        if isinstance(error, Ambiguous):
            for choice in error.choices:
                if st.button(choice.capitalize() if error.option == "dates" else f"Decimal {choice}", type="primary"):
                    answer: dict[str, Any] = {error.option: choice}
                    return replace(reading, **answer)
        st.button("Dismiss", on_click=st.session_state.pop, args=("pending", None))
    return _other_reading(reading, f"pending {st.session_state['uploads']} {reading}")


def _other_reading(reading: Reading, key: str) -> Reading | None:
    with st.expander("Reading options"):
        chosen = forms.settings(reading, key)
        return chosen if st.button("Read it this way", key=f"again {key}") else None
