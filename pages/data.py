from pathlib import Path
from typing import Literal

import pandas as pd
import streamlit as st

from tabstudio.report.page import REAL
from tabstudio.table.edits import Edit
from tabstudio.ui import downloads, forms, loading, state, text
from tabstudio.wording import counted
from tabstudio.workspace.tables import StoredTable, Upload


def offer_missing(table: StoredTable) -> None:
    """One click for a placeholder that would otherwise be typed in for each column."""
    for value in sorted({p.suspect for p in table.info.profiles if p.suspect}):
        columns = [c for c, p in zip(table.columns, table.info.profiles) if p.suspect == value]
        if st.button(
            f"Read {value} as missing in {counted(len(columns), 'column')}", help="Undo it on the Columns page."
        ):
            with st.spinner("Reading the columns again"):
                table.edit({c.name: Edit(missing=(*c.missing, value)) for c in columns})
            st.rerun()


def profile(table: StoredTable) -> None:
    offer_missing(table)
    size = table.info.schema.size
    lines = [
        (p.name, p.kind, p.blanks / size, p.distinct, p.histogram, "; ".join(p.warnings), p.summary)
        for p in table.info.profiles
    ]
    st.dataframe(
        pd.DataFrame(lines, columns=["Column", "Kind", "Blanks", "Distinct", "Histogram", "Warnings", "Values"]),
        hide_index=True,
        height="content" if len(lines) <= 25 else 700,
        column_config={
            "Kind": st.column_config.TextColumn(width=105),
            "Blanks": st.column_config.NumberColumn(format="percent", width=70),
            "Distinct": st.column_config.NumberColumn(format="localized", width=75),
            "Histogram": st.column_config.BarChartColumn(y_min=0, color=REAL, width=110),
            "Warnings": st.column_config.TextColumn(width=215),
            "Values": st.column_config.TextColumn(width=200),
        },
    )


def preview(table: StoredTable) -> None:
    with table.source() as source:
        downloads.show_rows(rows := source.slice(0, 500), height=520)
    text.note(f"The first {len(rows):,} rows, as they are understood.")
    downloads.table_download(
        "Download the clean table", table.info.name, table.batches, table.info.schema.size, "clean"
    )
    downloads.formula_notice(rows)


def reading(table: StoredTable) -> None:
    schema = table.info.schema
    sheets = {"sheet": schema.loaded.sheets} if schema.loaded.sheets else {}
    chosen = forms.settings(
        schema.reading, f"reading {table.info.cells}", skip=() if sheets else ("sheet",), choices=sheets
    )
    left, right = st.columns(2)
    upload = left.file_uploader("A newer copy of the file, if there is one", key=f"newer {table.info.cells}")
    path = right.text_input("Or its path").strip() if state.may_use_paths() else ""
    text.note("Descriptions, kinds and rules are kept. Earlier results stay, marked as stale.")
    file = Upload(upload.name, upload.getvalue()) if upload else Path(path).expanduser() if path else None
    is_allowed = state.may_use_paths() or not Path(table.info.origin or "").is_absolute()
    if st.button("Read again", type="primary", disabled=not (file or (table.origin and is_allowed))):
        with st.spinner("Reading the file", show_time=True):
            table.reload(file, chosen)
        st.rerun()


def filter_rows(table: StoredTable) -> None:
    conditions = []
    for number in range(20):
        name, op, value = st.columns([3, 1, 3])
        shown: Literal["visible", "collapsed"] = "visible" if number == 0 else "collapsed"
        column = name.selectbox(
            "Column", [c.name for c in table.columns], None, key=f"filter {table.id} {number}", label_visibility=shown
        )
        sign = op.selectbox(
            "Test", ["=", "!=", "<", "<=", ">", ">="], key=f"filter op {number}", label_visibility=shown
        )
        wanted = value.text_input("Value", key=f"filter value {number}", label_visibility=shown)
        if not (column and wanted.strip()):
            break
        conditions.append(f'"{column}" {sign} "{wanted.strip()}"')
    if st.button("Make a table of these rows", type="primary", disabled=not conditions):
        state.choose_table(state.workspace().tables.add_filtered(table, conditions, f"{table.info.name}, filtered").id)
        st.rerun()


def manage(table: StoredTable) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", table.info.name, key=f"name {table.id} {table.info.name}", width=400)
        with st.popover("Delete this table", icon=":material/delete:"):
            st.write("Its models and results are deleted too, and its jobs are stopped. Your own file is not touched.")
            st.button("Delete for good", type="primary", on_click=state.workspace().delete, args=(table.id,))
    if name.strip() != table.info.name:
        table.rename(name)
        st.rerun()


st.title("Data")
table = state.table_or_none()
with st.expander("Add another table", icon=":material/add:", key=f"add {table.id}") if table else st.container():
    loading.sources()
loading.pending()
if table:
    text.lead(f"{table.info.name} has {table.info.schema.size:,} rows and {len(table.columns)} columns.")
    text.bullets(note.text for note in table.info.schema.notes)
    with text.errors_as_messages(), table.source() as source:
        if len(set_aside := source.set_aside()):
            st.expander("Show the lines that were not read as rows").dataframe(set_aside, hide_index=True)
    views = {
        "Profile": profile,
        "Preview": preview,
        "Reading options": reading,
        "Filter rows": filter_rows,
        "Rename or delete": manage,
    }
    text.tabs(views, f"data {table.id}", table)
    st.page_link("pages/columns.py", label="Next: describe the columns", icon=":material/arrow_forward:")
