import pandas as pd
import streamlit as st

from tabstudio.errors import explain
from tabstudio.language.settings import FIRST_USE, Asking
from tabstudio.model.settings import ENCODERS
from tabstudio.table.edits import Edit, decode_edits, encode_edits
from tabstudio.table.kinds import kind_names
from tabstudio.ui import forms, running, state, text
from tabstudio.workspace.jobs import Describe

st.title("Columns")
table = state.current_table()
round_ = st.session_state.setdefault("column edits", 0)
grid_key, import_key = f"columns {table.id} {round_}", f"import {table.id} {round_}"


def apply(edits: dict[str, Edit]) -> None:
    try:
        table.edit(edits)
    except Exception as error:
        st.session_state["column fault"] = explain(error) or str(error)
        st.session_state["column edits"] += 1


def save_grid() -> None:
    """Only the cells that changed since the last save, so that another tab's edits to other cells stand."""
    saved, edits = st.session_state.setdefault(f"saved {grid_key}", {}), {}
    for place, cells in st.session_state[grid_key]["edited_rows"].items():
        new = {
            name: value for name, value in cells.items() if (place, name) not in saved or saved[place, name] != value
        }
        saved |= {(place, name): value for name, value in new.items()}
        words = (word.strip() for word in (new.get("Means missing") or "").split(";"))
        edits[table.columns[int(place)].name] = Edit(
            kind=new.get("Kind"),
            description=(new["Description"] or "") if "Description" in new else None,
            included=new.get("Use"),
            missing=tuple(filter(None, words)) if "Means missing" in new else None,
        )
    apply(edits)


def drafts() -> None:
    """Nothing that a model wrote becomes a description until the analyst accepts it."""
    for run in running.runs(table, Describe)[:1]:
        if run.state().status != "done":
            return running.show(run)
        bare = {column.name for column in table.columns if not column.description}
        lines = [(True, name, draft) for name, draft in run.get("drafts", dict[str, str]).items() if name in bare]
        if not lines:
            return
        text.box(
            "A language model guessed these from names and values. Correct or untick any that are wrong.",
            "warn",
            "Model-written",
        )
        grid = st.data_editor(
            pd.DataFrame(lines, columns=["Accept", "Column", "Model-written draft"]),
            hide_index=True,
            disabled=["Column"],
            key=f"drafts {run.id} {len(lines)}",
            column_config={"Accept": st.column_config.CheckboxColumn(width=50), "Model-written draft": {"width": 560}},
        )
        with st.container(horizontal=True):
            if st.button("Accept the ticked drafts", type="primary"):
                apply(
                    {
                        name: Edit(description=draft or "")
                        for ticked, name, draft in grid.fillna("").to_numpy()
                        if ticked
                    }
                )
                st.session_state["column edits"] += 1
                run.remove()
                st.rerun()
            st.button("Discard them", on_click=run.remove)


def encoder() -> None:
    names, key = list(dict.fromkeys([*ENCODERS, table.info.encoder])), f"encoder {table.id} {table.info.encoder}"
    chosen = st.selectbox(
        "Sentence encoder",
        names,
        names.index(table.info.encoder),
        format_func=lambda name: f"{name.rpartition('/')[2]} ({ENCODERS[name]})" if name in ENCODERS else name,
        key=key,
        accept_new_options=state.may_use_paths(),
        help="It reads the descriptions. You can type another Hugging Face name, or a folder. Flag: `--encoder`",
    )
    if chosen and (name := state.model_name(chosen)) != table.info.encoder:
        table.use_encoder(name)
        st.rerun()


described = sum(bool(column.description) for column in table.columns)
text.lead(f"{described} of {len(table.columns)} columns have a description. A few plain words each are enough.")
text.note("Double-click a cell to change it. Edits are saved as you make them, and a kind can always be changed back.")
if fault := st.session_state.pop("column fault", None):
    text.box(fault, "bad", "Not saved")
drafts()
lines = [
    (c.included, c.name, c.kind, c.description, "; ".join(c.missing), p.summary)
    for c, p in zip(table.columns, table.info.profiles)
]
st.data_editor(
    pd.DataFrame(lines, columns=["Use", "Column", "Kind", "Description", "Means missing", "Values"]),
    key=grid_key,
    on_change=save_grid,
    hide_index=True,
    disabled=["Column", "Values"],
    height="content" if len(lines) <= 25 else 700,
    column_config={
        "Use": st.column_config.CheckboxColumn(width=50, help="A column that is not used is left out of every model."),
        "Column": st.column_config.TextColumn(width=150),
        "Kind": st.column_config.SelectboxColumn(options=kind_names(), required=True, width=115),
        "Description": st.column_config.TextColumn(width=330),
        "Means missing": st.column_config.TextColumn(width=110, help="Values to read as blank, such as -200; unknown"),
        "Values": st.column_config.TextColumn(width=170),
    },
)
for column, notes in zip(table.columns, table.info.schema.column_notes):
    for note in notes if column.name in table.info.schema.corrected else ():
        text.note(f'{note.text} in "{column.name}".')
buttons = st.container(horizontal=True, vertical_alignment="center")
with st.expander("Settings", icon=":material/tune:"):
    encoder()
    last = running.last_job(table, Describe)
    asking = forms.settings(last.settings if last else Asking(), "asking", only=["language_model"], across=1)
    text.note(f"The language model drafts descriptions. {FIRST_USE}")
with buttons:
    is_complete = all(column.description for column in table.columns if column.included)
    running.start_button("Draft the missing descriptions", table, Describe(asking), disabled=is_complete, primary=False)
    st.download_button(
        "Export descriptions", encode_edits(table.info.schema.edits()), "columns.json", on_click="ignore"
    )
    with st.popover("Import descriptions"), text.errors_as_messages():
        if file := st.file_uploader("An exported file, or JSON that maps names to descriptions", key=import_key):
            table.edit(decode_edits(file.getvalue()))
            st.session_state["column edits"] += 1
            st.rerun()
    st.page_link("pages/pretrain.py", label="Next: pretrain", icon=":material/arrow_forward:")
