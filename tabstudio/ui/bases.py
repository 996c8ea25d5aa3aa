"""Choose what a table's model starts from, and pretrain a base on several tables of the workspace."""

import streamlit as st

from tabstudio.model.settings import DEFAULT_ENCODER, Pretraining
from tabstudio.tasks.training import PretrainAndExplore, PretrainTogether
from tabstudio.ui import running, state, text
from tabstudio.workspace.stored_table import StoredTable

ABOUT = (
    "A short table gains most from the model of a table like it, such as last month's. Columns are matched by their "
    "descriptions and values. Pretraining is then done both ways, and the better model is kept. A base of unrelated "
    "tables helps only with almost no rows."
)


def picker(table: StoredTable, last: Pretraining) -> str | None:
    """The folder of the chosen base, or of another table's model."""
    text.note(ABOUT)
    left, right = st.columns(2, gap="large")
    with right:
        _new_base(table, last)
    running.latest(None, PretrainTogether)
    bases = {str(run.result.base): run for run in state.workspace().finished(None, PretrainTogether)}
    names = _models_of_others(table) | {
        folder: f"Base {len(bases) - place}: {', '.join(run.result.tables)}"
        for place, (folder, run) in enumerate(bases.items())
    }
    key = f"base {table.id} {len(names)}"
    st.session_state.setdefault(key, last.start if last.start in names else None)
    with left:
        folder = st.selectbox(
            "Start this table from",
            list(names),
            None,
            format_func=names.__getitem__,
            placeholder="nothing" if names else "pretrain another table first",
            key=key,
            persist_state="session",
        )
        if folder:
            text.note(
                "It sets the encoder and the network. With Epochs at 0, it answers with no training. If it has seen "
                "this table's rows, the scores will look better than they are."
            )
        if folder in bases:
            st.button("Remove this base", on_click=bases[folder].remove)
    if folder in bases:
        running.command(bases[folder])
    return folder


def _models_of_others(table: StoredTable) -> dict[str, str]:
    """The newest model of each other table: its name, by its folder."""
    workspace = state.workspace()
    others = (other for other in workspace.tables.all()[0] if other.id != table.id)
    return {
        str(run.result.model): f"The model of {other.name}"
        for other in others
        for run in workspace.finished(other, PretrainAndExplore)[:1]
    }


def _new_base(table: StoredTable, last: Pretraining) -> None:
    tables = {each.id: each for each in state.workspace().tables.all()[0]}
    others = [table_id for table_id in tables if table_id != table.id]
    chosen = st.multiselect(
        "Or make a base from several tables", list(tables), others, format_func=lambda key: tables[key].name
    )
    if len(chosen) < 2:
        st.button("Pretrain a base", disabled=True)
        text.note("A base needs at least two tables.")
        return
    first, *rest = (tables[table_id].cells for table_id in chosen)
    settings = Pretraining(encoder=DEFAULT_ENCODER if last.encoder == "none" else last.encoder)
    task = PretrainTogether(table=first, others=tuple(rest), settings=settings)
    running.start_button("Pretrain a base", None, task, primary=False)
