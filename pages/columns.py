"""Say what each column is: its kind, its role, its meaning, what stands for a blank, and whether to use it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from tabstudio.errors import explain
from tabstudio.language.settings import FIRST_USE, Asking
from tabstudio.model.settings import ENCODERS
from tabstudio.table.columns import ROLES
from tabstudio.table.edits import Edit, decode_edits, encode_edits
from tabstudio.table.kinds import kind_names
from tabstudio.tasks.tables import Describe
from tabstudio.ui import downloads, forms, layout, privacy, running, state, text
from tabstudio.wording import counted
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable

FRESH_GRIDS, FAULT, IMPORTED = "column edits", "column fault", "columns imported"  # keys of the session state
ABOUT_ROLES = "A synthetic table has the real labels of a plain column, and new values in place of all other roles'."


def apply(table: StoredTable, edits: Mapping[str, Edit]) -> None:
    """This runs before the page is drawn, so a refusal is kept for the page to show."""
    try:
        table.edit(edits)
    except Exception as error:
        st.session_state[FAULT] = explain(error) or str(error)
        state.raise_count(FRESH_GRIDS)


def edit_of(cells: Mapping[str, Any]) -> Edit:
    """What the changed cells of one line of the grid ask for. An emptied cell holds None."""
    description = missing = None
    if "Description" in cells:
        description = cells["Description"] or ""
    if "Means missing" in cells:
        words = (word.strip() for word in (cells["Means missing"] or "").split(";"))
        missing = tuple(word for word in words if word)
    return Edit(cells.get("Kind"), description, cells.get("Use"), missing, cells.get("Role"))


def save_grid(table: StoredTable, key: str) -> None:
    """Only the cells that changed since the last save, so that another tab's edits to other cells stand."""
    saved, edits = st.session_state.setdefault(f"saved {key}", {}), {}
    for place, cells in st.session_state[key]["edited_rows"].items():
        saved_cells = saved.setdefault(place, {})
        changed = dict(cells.items() - saved_cells.items())
        saved_cells.update(changed)
        edits[table.columns[int(place)].name] = edit_of(changed)
    apply(table, edits)


def grid(table: StoredTable) -> None:
    """A line for each column, and what came of each kind that the analyst chose."""
    key, schema = f"columns {table.id} {state.count(FRESH_GRIDS)}", table.info.schema
    guesses = privacy.guesses(table)
    lines = [
        {
            "Use": column.included,
            "Column": column.name,
            "Kind": column.kind,
            "Role": guesses[column.name].role,
            "Description": column.description,
            "Means missing": "; ".join(column.missing),
            "Values": profile.summary,
        }
        for column, profile in zip(table.columns, table.info.profiles)
    ]
    config = st.column_config
    st.data_editor(
        pd.DataFrame(lines),
        key=key,
        on_change=save_grid,
        args=(table, key),
        hide_index=True,
        disabled=["Column", "Values"],
        height=layout.grid_height(len(lines)),
        column_config={
            "Use": config.CheckboxColumn(width=50, help="A column that is not used is left out of every model."),
            "Column": config.TextColumn(width=150),
            "Kind": config.SelectboxColumn(options=kind_names(), required=True, width=115),
            "Role": config.SelectboxColumn(options=ROLES, required=True, width=85, help=ABOUT_ROLES),
            "Description": config.TextColumn(width=250),
            "Means missing": config.TextColumn(width=110, help="Values to read as blank, such as -200; unknown"),
            "Values": config.TextColumn(width=170),
        },
    )
    with st.expander("Why these roles"):
        text.bullets(f"{name}: {guess.role}. {guess.reason}" for name, guess in guesses.items())
    for column, notes in zip(table.columns, schema.column_notes):
        if column.name in schema.corrected:
            for note in notes:
                text.note(f'{note.text} in "{column.name}".')


def drafts(table: StoredTable, run: Run[Describe]) -> None:
    """Nothing that a model wrote becomes a description until the analyst accepts it."""
    if run.state().status != "done":
        running.show(run)
        return
    undescribed = {column.name for column in table.columns if not column.description}
    lines = [(True, name, draft) for name, draft in run.result.drafts.items() if name in undescribed]
    if not lines:
        return
    warning = "A language model guessed these from names and values. Correct or untick any that are wrong."
    text.box(warning, "warn", "Model-written")
    checked = st.data_editor(
        pd.DataFrame(lines, columns=["Accept", "Column", "Model-written draft"]),
        hide_index=True,
        disabled=["Column"],
        key=f"drafts {run.id} {len(lines)}",
        column_config={"Accept": st.column_config.CheckboxColumn(width=50), "Model-written draft": {"width": 560}},
    )
    with st.container(horizontal=True):
        if st.button("Accept the ticked drafts", type="primary"):
            ticked = checked[checked["Accept"]].fillna("")
            apply(table, {name: Edit(description=draft) for _, name, draft in ticked.to_numpy()})
            state.raise_count(FRESH_GRIDS)
            run.remove()
            st.rerun()
        st.button("Discard them", on_click=run.remove)
    running.command(run)


def encoder(table: StoredTable) -> None:
    """The choice is kept with the table."""
    names = list(dict.fromkeys([*ENCODERS, table.info.encoder]))
    chosen = st.selectbox(
        "Sentence encoder",
        names,
        names.index(table.info.encoder),
        format_func=lambda name: f"{name.rpartition('/')[2]} ({ENCODERS[name]})" if name in ENCODERS else name,
        key=f"encoder {table.id} {table.info.encoder}",
        accept_new_options=state.may_use_paths(),
        help="It reads the descriptions. You can type another Hugging Face name, or a folder. Flag: `--encoder`",
    )
    if chosen and state.model_name(chosen) != table.info.encoder:
        table.use_encoder(state.model_name(chosen))
        st.rerun()


def buttons(table: StoredTable, asking: Asking) -> None:
    """Draft, export, import and go on."""
    task = Describe(table=table.cells, settings=asking)
    is_complete = all(column.description for column in table.columns if column.included)
    running.start_button("Draft the missing descriptions", table, task, disabled=is_complete, primary=False)
    downloads.file_download("Export descriptions", encode_edits(table.info.schema.edits()), "columns.json", icon=None)
    with st.popover("Import descriptions"), text.errors_as_messages():
        key = f"import {table.id} {state.count(FRESH_GRIDS)}"
        file = st.file_uploader("An exported file, or JSON that maps names to descriptions", key=key)
        if file:
            edits = decode_edits(file.getvalue())
            st.session_state[IMPORTED] = len(edits), table.import_edits(edits)
            state.raise_count(FRESH_GRIDS)
            st.rerun()
    layout.link_onward("pretrain", "Next: pretrain")


def import_outcome(given: int, unknown: list[str]) -> None:
    """How many of the file's names are columns, and which are not."""
    heading = f"Imported {given - len(unknown)} of {counted(given, 'description')}"
    if unknown:
        names = ", ".join(f'"{name}"' for name in unknown)
        text.box(f"The table has no column named {names}.", "warn", heading)
    else:
        text.box(f"{heading}.", "good")


def show(table: StoredTable) -> None:
    """The page."""
    described = f"{table.described_count} of {len(table.columns)} columns have a description."
    text.lead(f"{described} A few plain words each are enough.")
    text.note(
        "Double-click a cell to change it. Edits are saved as you make them, and a kind can always be changed back."
    )
    if FAULT in st.session_state:
        text.box(st.session_state.pop(FAULT), "bad", "Not saved")
    if IMPORTED in st.session_state:
        import_outcome(*st.session_state.pop(IMPORTED))
    run = running.newest(table, Describe)
    if run:
        drafts(table, run)
    grid(table)
    button_line = st.container(horizontal=True, vertical_alignment="center")
    with layout.settings_box():
        encoder(table)
        asking = forms.settings(run.task.settings if run else Asking(), "asking", only=["language_model"], across=1)
        text.note(f"The language model drafts descriptions. {FIRST_USE}")
    with button_line:
        buttons(table, asking)


st.title("Columns")
show(state.current_table())
