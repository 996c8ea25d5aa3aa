from dataclasses import astuple

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.invention.outline import Field, Outline, load_outline
from tabstudio.language.settings import FIRST_USE, Asking
from tabstudio.rules.ruleset import Finding
from tabstudio.storage import documents, formats
from tabstudio.table.kinds import kind_names
from tabstudio.ui import downloads, forms, rules, running, state, text
from tabstudio.workspace.jobs import DraftSchema, Invent
from tabstudio.workspace.runs import Run

FILE = state.workspace().folder / "schema.json"
VALUES = "A range (1 to 100, or 2024-01-01 to 2024-12-31), labels (small, medium, large), or a pattern (ORD-#####)."


def stored() -> Outline:
    return load_outline(FILE) if FILE.exists() else Outline()


def put_in_the_grid(outline: Outline) -> None:
    outline.save(FILE)
    st.session_state.pop("schema", None)
    st.session_state["schemas"] = st.session_state.get("schemas", 0) + 1


def edited_schema(about: str) -> Outline:
    """The grid holds its edits as changes to the schema that it opened with. Each is saved as it is made."""
    key = f"schema {st.session_state.get('schemas', 0)}"
    if key not in st.session_state or "schema" not in st.session_state:
        st.session_state["schema"] = st.session_state["saved schema"] = stored()
    start = st.session_state["schema"]
    grid = st.data_editor(
        pd.DataFrame(map(astuple, start.fields), columns=["Column", "Kind", "Description", "Values"], dtype="str"),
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
    links = st.text_area(
        "Rules, one a line",
        "\n".join(start.rules),
        key=f"{key} rules",
        height=90,
        placeholder="ordered <= shipped\ntotal = quantity * price",
    )
    lines = grid.fillna({"Kind": "label"}).fillna("").itertuples(index=False)
    fields = tuple(Field(name.strip(), *rest) for name, *rest in lines if name.strip() or any(rest[1:]))
    outline = Outline(about, fields, tuple(line.strip() for line in links.splitlines() if line.strip()))
    if outline != st.session_state["saved schema"]:
        outline.save(FILE)
        st.session_state["saved schema"] = outline
    return outline


def is_valid(outline: Outline) -> bool:
    try:
        return bool(outline.fields and outline.checked_rules())
    except InputError as error:
        text.box(str(error), "warn", "The schema is not complete")
        return False


def result(run: Run, job: Invent) -> None:
    findings = run.get("findings", list[Finding])
    checked = [finding for finding in findings if finding.family != "privacy"]
    text.box(
        f"These {job.rows:,} rows say nothing about the world. They pass {len(checked)} rules, with "
        f"{sum(finding.left for finding in checked):,} cells left broken.",
        "warn",
        "Invented, not learned from data",
    )
    name = f"{job.outline.about[:40] or 'table'} (invented)"
    text.tabs(
        {
            "Rows": lambda: downloads.result(run, "Download the rows", name),
            "Validation": lambda: rules.findings(checked),
        },
        "invented",
    )
    with st.container(horizontal=True):
        downloads.add_to_workspace(lambda: run.batches("rows"), name, run.id)
        st.button("Remove these rows", on_click=run.remove)
    running.command(run)


st.title("Invent")
text.lead("Make up a table that does not exist yet. Describe it for a language model to draft, or fill in the grid.")
for draft in running.finished(None, DraftSchema)[::-1]:
    put_in_the_grid(draft.get("schema", Outline))
    draft.remove()
last = running.last_job(None, Invent)
asking = st.container()
with st.expander("Settings", icon=":material/tune:"):
    settings = forms.settings(last.settings if last else Asking(), "asking", across=3)
    text.note(f"{FIRST_USE} A small model makes slips, so check its draft.")
with asking, st.container(horizontal=True, vertical_alignment="bottom"):
    about = st.text_input(
        "The table", stored().about, placeholder="orders of a small online bookshop", key="about"
    ).strip()
    running.start_button("Draft the schema", None, DraftSchema(about, settings), primary=not stored().fields)
running.latest(None, DraftSchema)
outline = edited_schema(about)
is_ready = is_valid(outline)
with st.container(horizontal=True, vertical_alignment="bottom"):
    rows = st.number_input("Rows", 1, 10**9, last.rows if last else 1_000, key="invented rows", width=160)
    ways = ["written by the language model", "drawn evenly, with no model"]
    was_unaided = bool(last and last.unaided)
    way = st.selectbox("Seed rows", ways, int(was_unaided), key="seed rows", persist_state="session", width=270)
    running.start_button(
        "Invent the rows", None, Invent(outline, rows, settings, way != ways[0]), disabled=not is_ready
    )
    st.download_button("Export schema", documents.dumps(formats.OUTLINE, outline), "schema.json", on_click="ignore")
    with st.popover("Import schema"), text.errors_as_messages():
        if file := st.file_uploader("A schema file", key=f"import {st.session_state.get('schemas', 0)}"):
            put_in_the_grid(documents.loads(file.getvalue(), formats.OUTLINE, Outline, file.name))
            st.rerun()
if (run := running.latest(None, Invent)) and isinstance(run.order.job, Invent):
    result(run, run.order.job)
