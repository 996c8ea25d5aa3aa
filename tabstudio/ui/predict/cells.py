"""Fill blanks, and find surprising cells, with the pretrained model."""

from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

from tabstudio.model.settings import Imputing
from tabstudio.tasks.filling import FindSurprises, Impute
from tabstudio.ui import downloads, forms, models, running, text
from tabstudio.wording import listed
from tabstudio.workspace.stored_table import StoredTable


def counts_in_words(counts: Mapping[str, int]) -> str:
    """Such as "3 in age and 12 in city"."""
    return listed(f"{count:,} in {name}" for name, count in counts.items())


def fill(table: StoredTable) -> None:
    """Fill the blanks with the newest pretrained model."""
    model = models.pretrained(table).result.model
    if not table.blanks_to_fill:
        text.lead("The columns that the model knows have no blanks.")
        return
    answer = st.empty()
    with answer:
        text.lead(f"There are blanks to fill: {counts_in_words(table.blanks_to_fill)}.")
    last = running.last_task(table, Impute)
    settings, key, names = last.settings if last else Imputing(), f"impute {table.id}", list(table.blanks_to_fill)
    start = [name for name in names if name in settings.fill] or names
    chosen = st.multiselect(
        "Columns to fill", names, start, key=f"{key} fill", help="Flag: `--fill`", persist_state="session"
    )
    settings = forms.settings(settings, key, skip=["fill"])
    settings = replace(settings, fill=tuple(chosen) if len(chosen) < len(names) else ())
    task = Impute(table=table.cells, model=model, settings=settings)
    running.start_button("Fill the blanks", table, task, disabled=not chosen)
    run = running.latest(table, Impute)
    if run is None:
        return
    running.earlier_settings(run, task)
    rows, name = run.result.rows, f"{table.name} filled"
    with answer:
        text.lead(f"Filled {counts_in_words(run.result.counts) or 'no cell'}.")
    for remark in run.result.remarks:
        text.note(remark)
    downloads.table_download("Download the filled table", name, rows.batches, len(rows), "filled")
    downloads.add_to_workspace(rows.batches, name, run.id)
    text.note("Some of the rows, with their filled cells marked. Recorded cells stay as the file has them.")
    downloads.show_marked(*run.result.examples(200))
    running.command(run)


def surprising(table: StoredTable) -> None:
    """The cells that the newest pretrained model least expects."""
    model, first_rows = models.pretrained(table).result.model, FindSurprises.rows_to_wait_for(table.info.schema)
    task = FindSurprises(table=table.cells, model=model, first_rows=first_rows)
    running.start_button("Find surprising cells", table, task)
    run = running.latest(table, FindSurprises)
    if run is None:
        return
    running.earlier_settings(run, task)
    cells, searched = run.result.rows.table().rows, run.result.searched
    top = cells.iloc[0]
    text.lead(
        f"The most surprising cell is {top['column']} in row {top['row']:,}: it holds {top['value']}, where "
        f"{top['expected']} was expected."
    )
    which = f"Each cell of the first {searched:,} rows" if searched < run.table.size else "Each cell"
    text.note(
        f"{which} was hidden in turn. Chance is how often a value so unusual should occur. Select a line to see its "
        "row."
    )
    event = st.dataframe(
        cells,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        column_config={"chance": st.column_config.NumberColumn(format="%.1e")},
    )
    line = next(iter(event.selection.rows), 0)
    downloads.show_rows(run.table.rows(int(cells["row"].iloc[line]) - 1, 1))
    downloads.table_download("Download the list", "surprising cells", run.result.rows.batches, len(cells), "cells")
    running.command(run)
