"""The workspace, and the table that this browser tab is working on."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from tabstudio.settings import Device
from tabstudio.ui import layout, text
from tabstudio.workspace.access import is_loopback
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.workspace import Workspace

TABLE_ID, CLUSTER, DEVICE = "table id", "cluster", "device"  # keys of the session state


def workspace() -> Workspace:
    """The one that the app was started on."""
    return Workspace()


def device() -> Device:
    """Where networks run, on every page."""
    return st.session_state.get(DEVICE) or "auto"


def may_use_paths() -> bool:
    """Only when nobody else can reach the app."""
    return is_loopback(st.get_option("server.address"))


def model_name(typed: str) -> str:
    """A model's name as it is, and a model's folder in full: jobs run in another folder than the app."""
    name = typed.strip()
    with suppress(OSError, RuntimeError):  # a name that cannot be a path
        folder = Path(name).expanduser()
        if name and (folder / "config.json").is_file():
            return str(folder.resolve())
    return name


def choose_table(table_id: str) -> None:
    """For this tab, and for the next visit."""
    st.session_state[TABLE_ID] = table_id
    workspace().remember_table(table_id)


def open_table(table_id: str) -> None:
    """Choose a table, and go to its Data page."""
    choose_table(table_id)
    st.switch_page("pages/data.py")


def cluster() -> str | None:
    """Kept for this tab only, so that no rows leave the computer because of a choice made long ago."""
    return st.session_state.get(CLUSTER) if may_use_paths() else None


def table_or_none() -> StoredTable | None:
    """The table that is chosen in the sidebar."""
    table_id = st.session_state.get(TABLE_ID)
    return workspace().tables.get(table_id) if table_id else None


def current_table() -> StoredTable:
    """Stops the page, with the way on, if there is none."""
    table = table_or_none()
    if table:
        return table
    text.lead("This page needs a table.")
    if st.button("Load a table", type="primary"):
        st.switch_page("pages/data.py")
    st.stop()


def learnable_table(work: str) -> StoredTable:
    """The current table. Stops the page if it has too few columns for `work`."""
    table = current_table()
    if len(table.learnable) < 2:
        text.lead(f"{work} needs at least two columns of numbers, labels or dates that vary.")
        layout.link_onward("columns", "Check the kinds")
        st.stop()
    return table


def pick(label: str, names: list[str], key: str, default: str | None = None) -> str:
    """A choice that is still there after a visit to another page. The default is the last name."""
    index = names.index(default) if default in names else len(names) - 1
    return st.selectbox(label, names, index, key=f"{key} {st.session_state[TABLE_ID]}", persist_state="session")


def count(name: str) -> int:
    """A counter of this tab. A widget with the count in its key starts afresh when the count is raised."""
    return st.session_state.get(name, 0)


def raise_count(name: str) -> None:
    """Add one to `count`."""
    st.session_state[name] = count(name) + 1
