"""Pretrain a base on several tables of the workspace, and choose one to start from."""

import streamlit as st

from tabstudio.model.settings import DEFAULT_ENCODER, Pretraining
from tabstudio.ui import running, state, text
from tabstudio.workspace.jobs import PretrainTogether
from tabstudio.workspace.tables import StoredTable

MEASURED = (
    "On the tables we measured, a base knew a little about an unseen table with no training at all (AUC 0.66), "
    "but with 32 rows or more, training from scratch did better."
)


def picker(table: StoredTable, last: Pretraining) -> str | None:
    """The folder of the chosen base."""
    text.note(f"A base is one network trained on several tables, which a new table can start from. {MEASURED}")
    names = {each.id: each.info.name for each in state.workspace().tables.all()[0]}
    left, right = st.columns(2, gap="large")
    with left:
        others = [key for key in names if key != table.id]
        chosen = st.multiselect("Tables to learn from", list(names), others, format_func=names.__getitem__)
        encoder = DEFAULT_ENCODER if last.encoder == "none" else last.encoder
        job = PretrainTogether(tuple(chosen), Pretraining(encoder=encoder))
        running.start_button("Pretrain a base", None, job, disabled=len(chosen) < 2, primary=False)
        if len(chosen) < 2:
            text.note("A base needs at least two tables.")
    running.latest(None, PretrainTogether)
    runs = {str(run.folder / "base"): run for run in running.finished(None, PretrainTogether)}
    with right:
        key, folders = f"base {table.id} {len(runs)}", list(runs)
        st.session_state.setdefault(key, last.start if last.start in runs else None)
        folder = st.selectbox(
            "Start this table from",
            folders,
            None,
            format_func=lambda path: (
                f"Base {len(runs) - folders.index(path)}: " + ", ".join(runs[path].get("tables", list[str]))
            ),
            placeholder="no base",
            key=key,
            persist_state="session",
        )
        if folder:
            text.note("The base sets the encoder and the network. With Epochs at 0, it answers with no training.")
            st.button("Remove this base", on_click=runs[folder].remove)
    return folder
