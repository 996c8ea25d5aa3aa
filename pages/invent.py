"""Make up a table from a description or a schema, with no data."""

from dataclasses import astuple, replace
from functools import partial

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.invention.outline import Field, Outline
from tabstudio.language.settings import FIRST_USE, NO_MODEL, Asking
from tabstudio.storage import documents, formats
from tabstudio.table.kinds import kind_names
from tabstudio.tasks.inventing import DraftSchema, Invent
from tabstudio.ui import downloads, forms, layout, rules, running, state, text
from tabstudio.workspace.runs import Run

VALUES = "A range (1 to 100, or 2024-01-01 to 2024-12-31), labels (small, medium, large), or a pattern (ORD-#####)."
BY_MODEL, EVENLY = "written by the language model", "drawn evenly, with no model"
# Keys of the session state.
OPENED, SAVED, FRESH_GRIDS = "schema", "saved schema", "schemas"


def put_in_the_grid(outline: Outline) -> None:
    """In place of the schema that is there."""
    state.workspace().keep_outline(outline)
    st.session_state.pop(OPENED, None)
    state.raise_count(FRESH_GRIDS)


def field_grid(fields: tuple[Field, ...], key: str) -> tuple[Field, ...]:
    """The fields as the analyst has edited them. Empty lines are left out."""
    grid = st.data_editor(
        pd.DataFrame(map(astuple, fields), columns=["Column", "Kind", "Description", "Values"], dtype="str"),
        key=key,
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
        height="content",
        column_config={
            "Column": st.column_config.TextColumn(width=150),
            "Kind": st.column_config.SelectboxColumn(options=kind_names(), required=True, default="label", width=120),
            "Description": st.column_config.TextColumn(width=280),
            "Values": st.column_config.TextColumn(width=290, help=VALUES),
        },
    )
    text.note(f"Add a column in the last line. Values: {VALUES}")
    lines = grid.fillna({"Kind": "label"}).fillna("").itertuples(index=False)
    edited = [Field(name.strip(), kind, description, values) for name, kind, description, values in lines]
    return tuple(field for field in edited if field.name or field.description or field.values)


def edited_schema(about: str) -> Outline:
    """The grid holds its edits as changes to the schema that it opened with. Each is saved as it is made."""
    key = f"schema {state.count(FRESH_GRIDS)}"
    if key not in st.session_state or OPENED not in st.session_state:
        st.session_state[OPENED] = st.session_state[SAVED] = state.workspace().outline()
    opened = st.session_state[OPENED]
    fields = field_grid(opened.fields, key)
    examples = "ordered <= shipped\ntotal = quantity * price"
    typed = st.text_area("Rules, one a line", "\n".join(opened.rules), 90, key=f"{key} rules", placeholder=examples)
    outline = Outline(about, fields, tuple(line.strip() for line in typed.splitlines() if line.strip()))
    if outline != st.session_state[SAVED]:
        state.workspace().keep_outline(outline)
        st.session_state[SAVED] = outline
    return outline


def is_ready(outline: Outline) -> bool:
    """If a schema that has columns is not, the page says why."""
    try:
        return bool(outline.fields and outline.checked_rules())
    except InputError as error:
        text.box(str(error), "warn", "The schema is not complete")
        return False


def description_and_settings(last: Invent | None) -> tuple[str, Asking]:
    """What the table is about, and the button that drafts its schema."""
    start = last.settings if last else Asking()
    if start.language_model == NO_MODEL:
        start = replace(start, language_model=Asking().language_model)
    line = st.container(horizontal=True, vertical_alignment="bottom")
    with layout.settings_box():
        settings = forms.settings(start, "asking", across=3)
        text.note(f"{FIRST_USE} A small model makes slips, so check its draft.")
    stored = state.workspace().outline()
    with line:
        about = st.text_input("The table", stored.about, placeholder="orders of a small online bookshop", key="about")
        task = DraftSchema(about=about.strip(), settings=settings)
        running.start_button("Draft the schema", None, task, primary=not stored.fields)
    running.latest(None, DraftSchema)
    return about.strip(), settings


def buttons(outline: Outline, settings: Asking, last: Invent | None, can_start: bool) -> None:
    """Invent the rows, or export or import the schema."""
    rows = st.number_input("Rows", 1, 10**9, last.rows if last else 1_000, key="invented rows", width=160)
    was_unaided = last is not None and last.settings.language_model == NO_MODEL
    ways = [BY_MODEL, EVENLY]
    if st.selectbox("Seed rows", ways, int(was_unaided), key="seed rows", persist_state="session", width=270) == EVENLY:
        settings = replace(settings, language_model=NO_MODEL)
    task = Invent(outline=outline, rows=rows, settings=settings)
    running.start_button("Invent the rows", None, task, disabled=not can_start)
    downloads.file_download("Export schema", documents.dumps(formats.OUTLINE, outline), "schema.json", icon=None)
    with st.popover("Import schema"), text.errors_as_messages():
        file = st.file_uploader("A schema file", key=f"import {state.count(FRESH_GRIDS)}")
        if file:
            put_in_the_grid(documents.loads(file.getvalue(), formats.OUTLINE, Outline, file.name))
            st.rerun()


def result(run: Run[Invent]) -> None:
    """The rows, under a warning."""
    rows, findings = run.result.rows, run.result.rule_findings
    text.box(
        f"These {len(rows):,} rows say nothing about the world. They pass {len(findings)} rules, with "
        f"{sum(finding.left for finding in findings):,} cells left broken.",
        "warn",
        "Invented, not learned from data",
    )
    about = run.task.outline.about if run.task.outline else ""
    name = f"{about[:40] or 'table'} (invented)"
    views = {
        "Rows": partial(downloads.offer_and_preview, rows, "Download the rows", name),
        "Validation": partial(rules.findings, findings),
    }
    layout.tabs(views, "invented")
    with st.container(horizontal=True):
        downloads.add_to_workspace(rows.batches, name, run.id)
        st.button("Remove these rows", on_click=run.remove)
    running.command(run)


def show() -> None:
    """A finished draft goes into the grid, and its run is removed."""
    text.lead(
        "Make up a table that does not exist yet. Describe it for a language model to draft, or fill in the grid."
    )
    for draft in reversed(state.workspace().finished(None, DraftSchema)):
        put_in_the_grid(draft.result.outline)
        draft.remove()
    last = running.last_task(None, Invent)
    about, settings = description_and_settings(last)
    outline = edited_schema(about)
    can_start = is_ready(outline)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        buttons(outline, settings, last, can_start)
    run = running.latest(None, Invent)
    if run:
        result(run)


st.title("Invent")
show()
