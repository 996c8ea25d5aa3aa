"""Load a table, see how it was read, and read it again in another way."""

from pathlib import Path
from typing import Literal

import pandas as pd
import streamlit as st

from tabstudio.tasks.inputs import Upload
from tabstudio.ui import charts, downloads, layout, loading, state, text
from tabstudio.wording import counted
from tabstudio.workspace.stored_table import StoredTable

MOST_CONDITIONS = 20


def offer_missing(table: StoredTable) -> None:
    """One click for a placeholder that would otherwise be typed in for each column."""
    for value, edits in table.missing_value_offers.items():
        label = f"Read {value} as missing in {counted(len(edits), 'column')}"
        if st.button(label, help="Undo it on the Columns page."):
            with st.spinner("Reading the columns again"):
                table.edit(edits)
            st.rerun()


def profile(table: StoredTable) -> None:
    """A line for each column."""
    offer_missing(table)
    lines = [
        (p.name, p.kind, p.blanks / table.size, p.distinct, p.histogram, "; ".join(p.warnings), p.summary)
        for p in table.info.profiles
    ]
    st.dataframe(
        pd.DataFrame(lines, columns=["Column", "Kind", "Blanks", "Distinct", "Histogram", "Warnings", "Values"]),
        hide_index=True,
        height=layout.grid_height(len(lines)),
        column_config={
            "Kind": st.column_config.TextColumn(width=105),
            "Blanks": st.column_config.NumberColumn(format="percent", width=70),
            "Distinct": st.column_config.NumberColumn(format="localized", width=75),
            "Histogram": st.column_config.BarChartColumn(y_min=0, color=charts.REAL, width=110),
            "Warnings": st.column_config.TextColumn(width=215),
            "Values": st.column_config.TextColumn(width=200),
        },
    )


def preview(table: StoredTable) -> None:
    """The first rows, and all of them as a download."""
    rows = table.rows(0, downloads.PREVIEW_ROWS)
    downloads.show_rows(rows, height=520)
    text.note(f"The first {len(rows):,} rows, as they are understood.")
    downloads.table_download("Download the clean table", table.name, table.cells.batches, table.size, "clean")
    downloads.formula_notice(rows)


def newer_copy(table: StoredTable) -> Path | str | Upload | None:
    """An upload, or else a path or a URL."""
    left, right = st.columns(2)
    upload = left.file_uploader("A newer copy of the file, if there is one", key=f"newer {table.info.cells}")
    key = f"newer place {table.info.cells}"
    typed = right.text_input("Or its path or URL", help=loading.ABOUT_URLS, key=key) if state.may_use_paths() else ""
    if upload:
        return loading.as_upload(upload)
    return loading.as_location(typed)


def reading(table: StoredTable) -> None:
    """Read the same file with other options, or a newer copy."""
    schema, key = table.info.schema, f"reading {table.info.cells}"
    chosen = loading.reading_form(schema.reading, key, schema.loaded.sheets)
    file = newer_copy(table)
    text.note("Descriptions, kinds and your own rules are kept. Earlier results stay, marked as stale.")
    can_read_origin = table.info.origin is not None and (state.may_use_paths() or table.cells.is_upload)
    if st.button("Read again", type="primary", disabled=not (file or can_read_origin)):
        with st.spinner("Reading the file", show_time=True):
            table.reload(file, chosen)
        st.rerun()


def condition_line(table: StoredTable, number: int) -> str | None:
    """Three widgets, and the condition once they are filled in."""
    labels: Literal["visible", "collapsed"] = "collapsed" if number else "visible"
    names, signs = [column.name for column in table.columns], ["=", "!=", "<", "<=", ">", ">="]
    left, middle, right = st.columns([3, 1, 3])
    column = left.selectbox("Column", names, None, key=f"filter {table.id} {number}", label_visibility=labels)
    sign = middle.selectbox("Test", signs, key=f"filter op {number}", label_visibility=labels)
    value = right.text_input("Value", key=f"filter value {number}", label_visibility=labels).strip()
    return f'"{column}" {sign} "{value}"' if column and value else None


def filter_rows(table: StoredTable) -> None:
    """Each condition that is filled in opens a line for another."""
    conditions = []
    for number in range(MOST_CONDITIONS):
        condition = condition_line(table, number)
        if condition is None:
            break
        conditions.append(condition)
    if st.button("Make a table of these rows", type="primary", disabled=not conditions):
        filtered = state.workspace().tables.add_filtered(table, conditions, f"{table.name}, filtered")
        state.choose_table(filtered.id)
        st.rerun()


def rename_or_delete(table: StoredTable) -> None:
    """Deleting takes two clicks."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", table.name, key=f"name {table.id} {table.name}", width=400)
        with st.popover("Delete this table", icon=":material/delete:"):
            st.write("Its models and results are deleted too, and its jobs are stopped. Your own file is not touched.")
            st.button("Delete for good", type="primary", on_click=state.workspace().delete, args=(table.id,))
    if name.strip() != table.name:
        table.rename(name)
        st.rerun()


def show(table: StoredTable) -> None:
    """What the reader did, and the tabs."""
    text.lead(table.summary)
    text.bullets(note.text for note in table.info.schema.notes)
    with text.errors_as_messages():
        set_aside = table.set_aside()
        if len(set_aside):
            st.expander("Show the lines that were not read as rows").dataframe(set_aside, hide_index=True)
    views = {
        "Profile": profile,
        "Preview": preview,
        "Reading options": reading,
        "Filter rows": filter_rows,
        "Rename or delete": rename_or_delete,
    }
    layout.tabs(views, f"data {table.id}", table)
    layout.link_onward("columns", "Next: describe the columns")


st.title("Data")
current = state.table_or_none()
with st.expander("Add another table", icon=":material/add:", key=f"add {current.id}") if current else st.container():
    loading.sources()
loading.pending()
if current:
    show(current)
