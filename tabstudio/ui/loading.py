"""Adding a table or a database: an upload, a path, a URL or a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streamlit as st

from tabstudio.errors import Ambiguous, WhichTable, explain
from tabstudio.sources import urls
from tabstudio.sources.reading import Reading
from tabstudio.sources.samples import SAMPLES
from tabstudio.tasks.inputs import TableFile, Upload, default_name
from tabstudio.ui import databases, forms, layout, running, state, text
from tabstudio.wording import counted, listed
from tabstudio.workspace.databases import Origin
from tabstudio.workspace.runs import Run
from tabstudio.workspace.table_tasks import AddTable

PENDING, UPLOADS = "pending", "uploads"  # keys of the session state: the file that waits, and how many have
_OF_FILES = ("sheet", "stack_sheets", "all_sheets", "encoding", "separator", "skip", "header", "footer", "units")
ABOUT_URLS = (
    "Such as `postgresql://user:password@host/database`. It is only read. The password is kept in memory until the app "
    "stops, and never stored. You can leave it out if the app was started with `PGPASSWORD` set."
)


@dataclass(frozen=True)
class _Whole:
    """Something that waits to be loaded as a database, and not as one table."""

    origin: Origin

    @property
    def name(self) -> str:
        if isinstance(self.origin, Path | str):
            return urls.last_name(self.origin)
        return listed((upload.name for upload in self.origin), 3)


def as_upload(file: Any) -> Upload | None:
    """What a file uploader holds."""
    return Upload(file.name, file.getvalue()) if file else None


def as_location(typed: str) -> Path | str | None:
    """A path, or a URL without its password."""
    typed = typed.strip().strip("\"'")
    place = urls.location(typed) if typed else None
    return place.expanduser() if isinstance(place, Path) else place


def sources() -> None:
    """The ways to give a table. A file waits for `pending`."""
    key = f"upload {state.count(UPLOADS)}"
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.file_uploader(
            "Upload a CSV, TSV, Excel, Parquet, SQLite or DuckDB file",
            key=key,
            on_change=lambda: _queue(as_upload(st.session_state[key])),
        )
        if state.may_use_paths():
            form = st.form("path", border=False, clear_on_submit=True)  # so that no password stays on the screen
            with form, st.container(horizontal=True, vertical_alignment="bottom"):
                typed = st.text_input("Or give a path, which suits big files, or a database's URL", help=ABOUT_URLS)
                if st.form_submit_button("Load"):
                    _queue(as_location(typed))
    with right:
        st.caption("Or try a sample")
        with st.container(horizontal=True):
            clicked = [name for name, sample in SAMPLES.items() if st.button(name, help=sample.about)]
        layout.link_onward("database", "Several linked tables? Load a database")
    for name in clicked:
        with st.spinner("Loading the sample"):
            table = state.workspace().tables.add_sample(name)
        _open(table.id)


def database_sources() -> None:
    """The ways to give a whole database, which then waits for `pending`."""
    left, right = st.columns(2, gap="large")
    files = left.file_uploader(
        "Upload an SQLite or DuckDB file, a workbook, or a file for each table",
        accept_multiple_files=True,
        key=f"database upload {state.count(UPLOADS)}",
    )
    origin: Origin | None = None
    if files and left.button(f"Load {counted(len(files), 'file')}", type="primary"):
        origin = [Upload(file.name, file.getvalue()) for file in files]
    if state.may_use_paths():
        form = right.form("database path", border=False, clear_on_submit=True)
        with form, st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Or give the path of a folder or a file, or a URL", help=ABOUT_URLS)
            origin = as_location(typed) if st.form_submit_button("Load") else origin
    if origin:
        _queue(_Whole(origin))


def pending() -> None:
    """Follow the files that load in the background, and load the one that is waiting."""
    for run in state.workspace().runs(None, AddTable):
        _follow(run)
    if PENDING in st.session_state:
        _load(*st.session_state[PENDING])


def _queue(file: Path | str | Upload | _Whole | None) -> None:
    if isinstance(file, Path) and file.is_dir():
        file = _Whole(file)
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


def _load_in_background(path: Path | str, reading: Reading) -> None:
    workspace = state.workspace()
    place = path.resolve() if isinstance(path, Path) else path
    workspace.start(AddTable(table=TableFile(place, reading), workspace=workspace.folder), None)
    st.session_state.pop(PENDING, None)
    st.rerun()


def _load(file: Path | str | Upload | _Whole, reading: Reading) -> None:
    """If the file cannot be read as it is, ask."""
    if isinstance(file, Path | str) and AddTable.is_slow(file, reading):
        _load_in_background(file, reading)
    name = urls.last_name(file) if isinstance(file, Path | str) else file.name
    try:
        if isinstance(file, _Whole):
            databases.add(file.origin, reading)
            del st.session_state[PENDING]
            st.switch_page("pages/database.py")
        with st.spinner("Reading the file", show_time=True):
            table = state.workspace().tables.add(file, reading.table or default_name(name), reading)
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        answer = _ask(error, message, name, reading)
        if answer:
            st.session_state[PENDING] = file, answer
            st.rerun()
    else:
        _open(table.id)


def _ask(error: Exception, message: str, name: str, reading: Reading) -> Reading | None:
    """Say what went wrong. Returns another way to read the file once the analyst has chosen one."""
    if isinstance(error, WhichTable):
        return _which_table(name, error.names, reading)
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


def _which_table(name: str, tables: list[str], reading: Reading) -> Reading | None:
    with st.container(border=True):
        text.lead(f"{name} is a database. Open all of it, or load one table.")
        st.button("Open the whole database", type="primary", on_click=_open_whole)
        left, right = st.columns([2, 3])
        table = left.selectbox("Table", tables)
        query = right.text_area("Or a query, which can only read", placeholder="SELECT * FROM ...", height=68).strip()
        with st.container(horizontal=True):
            is_chosen = st.button("Load the query's rows" if query else "Load this table")
            st.button("Dismiss", on_click=st.session_state.pop, args=(PENDING, None))
    return replace(reading, table=None if query else table, query=query or None) if is_chosen else None


def _open_whole() -> None:
    file, reading = st.session_state[PENDING]
    st.session_state[PENDING] = _Whole([file] if isinstance(file, Upload) else file), reading


def reading_form(reading: Reading, key: str, names: Sequence[str] | None = None) -> Reading:
    """The options that suit one table. `names` are those of the sheets or tables beside it, if they are known."""
    if reading.picks_from_database:
        chosen = forms.settings(reading, key, skip=_OF_FILES, choices={"table": names or ()})
        if chosen.query and chosen.query != reading.query:
            return replace(chosen, table=None)
        return replace(chosen, query=None) if chosen.table else chosen
    skip = ["table", "query", "all_sheets"]
    if names:
        return forms.settings(reading, key, skip=skip, choices={"sheet": names}, unpicked="automatic")
    return forms.settings(reading, key, skip=skip if names is None else [*skip, "sheet", "stack_sheets"])


def _other_reading(reading: Reading, key: str) -> Reading | None:
    with st.expander("Reading options", expanded=reading.picks_from_database):
        chosen = reading_form(reading, key)
        return chosen if st.button("Read it this way", key=f"again {key}") else None
