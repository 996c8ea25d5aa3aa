"""Pretrain a base on several tables of the workspace, and choose one to start from."""

import streamlit as st

from tabstudio.model.settings import DEFAULT_ENCODER, Pretraining
from tabstudio.tasks.training import PretrainTogether
from tabstudio.ui import running, state, text
from tabstudio.workspace.stored_table import StoredTable

MEASURED = (
    "On the tables we measured, a base knew a little about an unseen table with no training at all (AUC 0.66), "
    "but with 32 rows or more, training from scratch did better."
)


def picker(table: StoredTable, last: Pretraining) -> str | None:
    """The folder of the chosen base."""
    text.note(f"A base is one network trained on several tables, which a new table can start from. {MEASURED}")
    left, right = st.columns(2, gap="large")
    with left:
        _new_base(table, last)
    running.latest(None, PretrainTogether)
    runs = {str(run.result.base): run for run in state.workspace().finished(None, PretrainTogether)}
    names = {
        folder: f"Base {len(runs) - place}: {', '.join(run.result.tables)}"
        for place, (folder, run) in enumerate(runs.items())
    }
    key = f"base {table.id} {len(runs)}"
    st.session_state.setdefault(key, last.start if last.start in runs else None)
    with right:
        folder = st.selectbox(
            "Start this table from",
            list(runs),
            None,
            format_func=names.__getitem__,
            placeholder="no base",
            key=key,
            persist_state="session",
        )
        if folder:
            text.note("The base sets the encoder and the network. With Epochs at 0, it answers with no training.")
            st.button("Remove this base", on_click=runs[folder].remove)
    if folder:
        running.command(runs[folder])
    return folder


def _new_base(table: StoredTable, last: Pretraining) -> None:
    tables = {each.id: each for each in state.workspace().tables.all()[0]}
    others = [table_id for table_id in tables if table_id != table.id]
    chosen = st.multiselect("Tables to learn from", list(tables), others, format_func=lambda key: tables[key].name)
    if len(chosen) < 2:
        st.button("Pretrain a base", disabled=True)
        text.note("A base needs at least two tables.")
        return
    first, *rest = (tables[table_id].cells for table_id in chosen)
    settings = Pretraining(encoder=DEFAULT_ENCODER if last.encoder == "none" else last.encoder)
    task = PretrainTogether(table=first, others=tuple(rest), settings=settings)
    running.start_button("Pretrain a base", None, task, primary=False)
