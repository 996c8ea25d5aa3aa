"""The workspace, and the table that this browser tab is working on."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from tabstudio.cluster.connection import WARNING, reachable
from tabstudio.errors import InputError
from tabstudio.server import NO_LOGIN, is_loopback
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.ui import text
from tabstudio.wording import unused_name
from tabstudio.workspace.tables import StoredTable
from tabstudio.workspace.workspace import Workspace

LAST_TABLE = "last-table.json"


def workspace() -> Workspace:
    return Workspace()


def may_use_paths() -> bool:
    """Only when nobody else can reach the app."""
    return is_loopback(st.get_option("server.address"))


def model_name(typed: str) -> str:
    """A model's name as it is, and a model's folder in full: jobs run in another folder than the app."""
    with suppress(OSError, RuntimeError):  # a name that cannot be a path
        if (name := typed.strip()) and (Path(name).expanduser() / "config.json").is_file():
            return str(Path(name).expanduser().resolve())
    return name


def choose_table(table_id: str) -> None:
    st.session_state["table id"] = table_id
    with suppress(OSError):
        documents.save(workspace().folder / LAST_TABLE, formats.LAST_TABLE, table_id)


def sidebar() -> None:
    tables, faults = workspace().tables.all()
    names: dict[str, str] = {}
    for table in tables:
        names[table.id] = unused_name(table.info.name, names.values())
    if "table id" not in st.session_state:
        with suppress(InputError):
            st.session_state["table id"] = documents.load(workspace().folder / LAST_TABLE, formats.LAST_TABLE, str)
    if st.session_state.get("table id") not in names:
        st.session_state["table id"] = tables[-1].id if tables else None
    if tables:
        current = st.session_state["table id"]
        key = f"picker {current} {hash(tuple(names.values()))}"
        st.selectbox(
            "Table",
            list(names),
            list(names).index(current),
            format_func=names.__getitem__,
            key=key,
            on_change=lambda: choose_table(st.session_state[key]),
        )
    for table_id, fault in faults.items():
        text.box(fault, "bad")
        st.button("Delete the damaged table", key=f"fault {table_id}", on_click=workspace().delete, args=(table_id,))
    if may_use_paths():
        _cluster_field()
    else:
        text.box(NO_LOGIN, "warn")


def cluster() -> str | None:
    """Kept for this tab only, so that no rows leave the computer because of a choice made long ago."""
    return st.session_state.get("cluster") if may_use_paths() else None


def _cluster_field() -> None:
    with st.expander("Run on a cluster", icon=":material/lan:"):
        text.note(f"Training, search and sampling can run on Ray. {WARNING}")
        address = st.text_input("Ray address", placeholder="ray://HOST:10001", key="ray address").strip()
        if address != st.session_state.get("cluster", "") or not address:
            st.session_state["cluster"] = ""
            with text.errors_as_messages():
                st.session_state["cluster"] = address and reachable(address) and address


def table_or_none() -> StoredTable | None:
    table_id = st.session_state.get("table id")
    return workspace().tables.get(table_id) if table_id else None


def current_table() -> StoredTable:
    """Stops the page, with the way on, if there is none."""
    if table := table_or_none():
        return table
    text.lead("This page needs a table.")
    if st.button("Load a table", type="primary"):
        st.switch_page("pages/data.py")
    st.stop()


def learnable(table: StoredTable) -> list[Column]:
    """The columns that models use."""
    pairs = zip(table.columns, table.info.profiles)
    return [c for c, p in pairs if c.included and (c.is_label or c.is_ordered) and p.distinct + bool(p.blanks) > 1]


def pick(label: str, names: list[str], key: str, default: str | None = None) -> str:
    """A choice that is still there after a visit to another page. The default is the last name."""
    index = names.index(default) if default in names else len(names) - 1
    return st.selectbox(label, names, index, key=f"{key} {st.session_state['table id']}", persist_state="session")
