"""Showing a table, and handing one over."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.report.page import SYNTHETIC
from tabstudio.sources import export
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.ui import state, text
from tabstudio.workspace.runs import Run

IN_BROWSER = 2_000_000  # rows; a download is held in memory


def show_rows(table: Table, **how: Any) -> Any:
    dates = {c.name: st.column_config.DateColumn() for c in table.columns if c.kind == "date"}
    return st.dataframe(table.rows, column_config=dates, hide_index=True, placeholder="", **how)


def show_marked(table: Table, marks: pd.DataFrame) -> None:
    rows = export.text_rows(table).fillna("")
    colours = np.where(marks.reindex(columns=rows.columns, fill_value=False), f"background-color: {SYNTHETIC}55", "")
    st.dataframe(rows.style.apply(lambda _: colours, axis=None), hide_index=True)


def result(run: Run, label: str, name: str) -> None:
    table_download(label, name, lambda: run.batches("rows"), run.size("rows"), name)
    formula_notice(first := next(run.batches("rows", 500)))
    show_rows(first)


def add_to_workspace(batches: Callable[[], Iterator[Table]], name: str, key: str) -> None:
    if st.button("Add to the workspace as a new table", key=f"add {key}"):
        with st.spinner("Making the table", show_time=True):
            state.choose_table(state.workspace().tables.add_rows(batches(), name).id)
        st.switch_page("pages/data.py")


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:80] or "table"


def table_download(label: str, name: str, batches: Callable[[], Iterable[Table]], size: int, key: str) -> None:
    """`batches` is called only on a click."""
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        kinds = [".csv", ".xlsx", ".parquet"] if size <= export.XLSX_ROWS else [".csv", ".parquet"]
        kind = st.selectbox("Format", kinds, key=f"{key} format", label_visibility="collapsed", width=120)
        with st.popover("More"):
            escape = st.checkbox(
                "In CSV, put an apostrophe before text that a spreadsheet would run", True, key=f"{key} escape"
            )
            if state.may_use_paths():
                _save_to_path(batches, escape, key)

    def data() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            export.write(batches(), path := Path(folder) / f"table{kind}", escape=escape, as_read=True)
            return path.read_bytes()

    button.download_button(
        label,
        data,
        file_name(name) + kind,
        key=key,
        on_click="ignore",
        type="primary",
        icon=":material/download:",
        disabled=size > IN_BROWSER,
    )
    if size > IN_BROWSER:
        text.note("That is too many rows for a download. Save them to a path, under More.")


def formula_notice(preview: Table) -> None:
    if export.has_formulas(preview):
        text.note(
            "Some text here starts like a spreadsheet formula. In CSV it gets an apostrophe, unless you switch that "
            "off under More."
        )


def _save_to_path(batches: Callable[[], Iterable[Table]], escape: bool, key: str) -> None:
    path = st.text_input("Save to a path on this computer", key=f"{key} path", placeholder="~/table.csv")
    if st.button("Save", key=f"{key} save", disabled=not path.strip()):
        with text.errors_as_messages(), st.spinner("Writing"):
            if (target := Path(path.strip()).expanduser()).exists():
                raise InputError(f"{target} exists already. Choose another name.")
            export.write(batches(), target, escape=escape, as_read=True)
            text.box(f"Saved {target.resolve()}", "good")


def matrix_download(names: list[str], matrix: Any, name: str) -> None:
    def data() -> bytes:
        rows = pd.DataFrame(matrix, columns=names).astype(float)
        rows.insert(0, "", pd.Series(names, dtype="str"))
        with tempfile.TemporaryDirectory() as folder:
            export.write(
                Table(rows, (Column("", "text"), *(Column(n, "number") for n in names))), path := Path(folder) / "m.csv"
            )
            return path.read_bytes()

    st.download_button(
        "Download the matrix", data, f"{file_name(name)}.csv", on_click="ignore", icon=":material/download:"
    )
