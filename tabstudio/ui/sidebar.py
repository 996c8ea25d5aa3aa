"""The choice of table, device and cluster, beside every page."""

import streamlit as st

from tabstudio.cluster.connection import WARNING, reachable
from tabstudio.ui import state, text
from tabstudio.wording import unused_name
from tabstudio.workspace.access import NO_LOGIN
from tabstudio.workspace.stored_table import StoredTable

DEVICES = {"auto": "Automatic", "cuda": "NVIDIA GPU", "mps": "Apple GPU", "cpu": "CPU"}


def show() -> None:
    """Also settles which table the page is about."""
    workspace = state.workspace()
    tables, faults = workspace.tables.all()
    _table_picker(tables)
    for table_id, fault in faults.items():
        text.box(fault, "bad")
        st.button("Delete the damaged table", key=f"fault {table_id}", on_click=workspace.delete, args=(table_id,))
    _device_picker()
    if state.may_use_paths():
        _cluster_field()
    else:
        text.box(NO_LOGIN, "warn")


def _table_picker(tables: list[StoredTable]) -> None:
    names: dict[str, str] = {}
    for table in tables:
        names[table.id] = unused_name(table.name, names.values())
    current = st.session_state.get(state.TABLE_ID) or state.workspace().last_table_id()
    if current not in names:
        current = tables[-1].id if tables else None
    st.session_state[state.TABLE_ID] = current
    if current is None:
        return
    key = f"picker {current} {hash(tuple(names.values()))}"
    st.selectbox(
        "Table",
        list(names),
        list(names).index(current),
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: state.choose_table(st.session_state[key]),
    )


def _device_picker() -> None:
    about = "Where networks are trained and run, on every page. Choose the CPU if the GPU fails. Flag: `--device`"
    st.selectbox("Device", list(DEVICES), format_func=DEVICES.__getitem__, key=state.DEVICE, help=about)


def _cluster_field() -> None:
    with st.expander("Run on a cluster", icon=":material/lan:"):
        text.note(f"Training, search and sampling can run on Ray. {WARNING}")
        address = st.text_input("Ray address", placeholder="ray://HOST:10001", key="ray address").strip()
        if address == st.session_state.get(state.CLUSTER):
            return
        st.session_state[state.CLUSTER] = None
        with text.errors_as_messages():
            if address and reachable(address):
                st.session_state[state.CLUSTER] = address
