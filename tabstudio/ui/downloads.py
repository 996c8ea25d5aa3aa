"""Showing a table, and handing one over."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.report.page import SYNTHETIC
from tabstudio.sources import export
from tabstudio.table.table import Table
from tabstudio.tasks.inputs import written_bytes
from tabstudio.tasks.results import KeptRows
from tabstudio.ui import state, text
from tabstudio.wording import holds_real_values

Batches = Callable[[], Iterator[Table]]  # called only on a click
IN_BROWSER = 2_000_000  # rows; a download is held in memory
PREVIEW_ROWS = 500
STYLED_CELLS = 50_000  # pandas styles them one at a time, and refuses more than 262,144


def show_rows(table: Table, **how: Any) -> None:
    """In a grid, with dates as dates."""
    dates = [column.name for column in table.columns if column.is_time and not column.type.has_clock]
    formats = {name: st.column_config.DateColumn() for name in dates}
    st.dataframe(table.shown_rows(), column_config=formats, hide_index=True, placeholder="", **how)


def show_marked(table: Table, marks: pd.DataFrame) -> None:
    """With colour behind the cells where `marks` is true. Of a wide table, only the first rows can have that."""
    shown = max(1, STYLED_CELLS // len(table.columns))
    if shown < len(table):
        text.note(f"The first {shown:,} rows are shown, as the table is wide.")
    rows = table.take(slice(shown)).text_rows(as_read=True).fillna("")
    is_marked = marks.iloc[:shown].reindex(columns=rows.columns, fill_value=False)
    colours = np.where(is_marked, f"background-color: {SYNTHETIC}55", "")
    st.dataframe(rows.style.apply(lambda _: colours, axis=None), hide_index=True)


def offer_and_preview(rows: KeptRows, label: str, name: str) -> None:
    """A download of all the rows, and a grid of the first."""
    table_download(label, name, rows.batches, len(rows), name)
    preview = rows.head(PREVIEW_ROWS)
    formula_notice(preview)
    show_rows(preview)


def add_to_workspace(batches: Batches, name: str, key: str) -> None:
    """A button that makes the rows a table of their own."""
    if st.button("Add to the workspace as a new table", key=f"add {key}"):
        with st.spinner("Making the table", show_time=True):
            table = state.workspace().tables.add_rows(batches(), name)
        state.open_table(table.id)


def file_name(name: str) -> str:
    """Without the characters that some system forbids."""
    return re.sub(r"[^\w.-]+", "_", name).strip("_.")[:80] or "table"


def file_download(label: str, data: Any, name: str, icon: str | None = ":material/download:", **how: Any) -> None:
    """`data` is the content, or a function that makes it on a click."""
    st.download_button(label, data, name, on_click="ignore", icon=icon, **how)


def real_values_notice(thing: str) -> None:
    """Beside the download of a recipe or of rules, which is easily taken for harmless."""
    text.note(holds_real_values(thing))


def rows_download(label: str, rows: Callable[[], Table], name: str) -> None:
    """A plain button for a small table, as CSV."""
    file_download(label, lambda: _content(iter([rows()]), ".csv"), f"{file_name(name)}.csv")


def table_download(label: str, name: str, batches: Batches, size: int, key: str) -> None:
    """A button for a table of `size` rows, with the choice of format beside it."""
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        suffixes = export.output_suffixes(size)
        suffix = st.selectbox("Format", suffixes, key=f"{key} format", label_visibility="collapsed", width=120)
        with st.popover("More"):
            escape = st.checkbox(
                "In CSV, put an apostrophe before text that a spreadsheet would run", True, key=f"{key} escape"
            )
            if state.may_use_paths():
                _save_to_path(batches, escape, key)
    with button:
        file_download(
            label,
            lambda: _content(batches(), suffix, escape),
            file_name(name) + suffix,
            key=key,
            type="primary",
            disabled=size > IN_BROWSER,
        )
    if size > IN_BROWSER:
        text.note("That is too many rows for a download. Save them to a path, under More.")


def formula_notice(preview: Table) -> None:
    """Say so if a download of these rows will differ from them."""
    if export.has_formulas(preview):
        text.note(
            "Some text here starts like a spreadsheet formula. In CSV it gets an apostrophe, unless you switch that "
            "off under More."
        )


def _content(batches: Iterator[Table], suffix: str, escape: bool = True) -> bytes:
    return export.for_excel(written_bytes(batches, suffix, escape), suffix)


def _save_to_path(batches: Batches, escape: bool, key: str) -> None:
    typed = st.text_input("Save to a path on this computer", key=f"{key} path", placeholder="~/table.csv").strip()
    if not st.button("Save", key=f"{key} save", disabled=not typed):
        return
    with text.errors_as_messages(), st.spinner("Writing"):
        path = Path(typed).expanduser()
        if path.exists():
            raise InputError(f"{path} exists already. Choose another name.")
        export.write(batches(), path, escape=escape, as_read=True)
        text.box(f"Saved {path.resolve()}", "good")
