"""Change columns in a group of rows, and see the predictions before and after."""

from dataclasses import replace

import numpy as np
import streamlit as st

from tabstudio.explaining.assessment import labels_of
from tabstudio.explaining.effect import CAUTION
from tabstudio.explaining.outcome import unit_of
from tabstudio.explaining.settings import Scenario
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.tasks.what_if import Changed, WhatIf
from tabstudio.ui import charts, downloads, forms, running, text
from tabstudio.ui.charts import decisions
from tabstudio.ui.predict import tuned
from tabstudio.workspace.stored_table import StoredTable

SET, SHIFT, SCALE = "Set to", "Shift by", "Shift by percent"
MOST_LABELS = 500  # on offer; any other can be typed
ROWS_CHARTED = 20_000


def show(table: StoredTable) -> None:
    """The form, and the newest result for the chosen target."""
    model = tuned.model_for(table)
    if model is None:
        return
    target, deciding = model.task.target, tuned.deciding(model)
    held_out = tuned.assessment(model).held_out
    inputs = [column for column in model.table.learnable if column.name != target]
    scenario = _scenario(inputs, held_out, f"what if {table.id} {target}")
    task = WhatIf(table=table.cells, model=model.result.model, target=target, scenario=scenario, deciding=deciding)
    running.start_button("Predict before and after", table, task, disabled=not (scenario.set or scenario.shift))
    run = running.latest(table, WhatIf, among=lambda earlier: earlier.target == target)
    if run is None:
        text.note(CAUTION)
        return
    running.earlier_settings(run, task)
    _result(run.result)
    running.command(run)


def _scenario(inputs: list[Column], examples: Table, key: str) -> Scenario:
    left, right = st.columns(2)
    with left:
        scenario = forms.settings(Scenario(), key, only=["where"], across=1)
    columns = {column.name: column for column in inputs}
    names = right.multiselect("Columns to change", list(columns), key=f"{key} columns", persist_state="session")
    for name in names:
        scenario = _with_change(scenario, columns[name], examples, f"{key} change {name}")
    return scenario


def _with_change(scenario: Scenario, column: Column, examples: Table, key: str) -> Scenario:
    """A line of widgets for one column. It changes nothing until it has a value."""
    name, unit = column.name, unit_of(column)[0]
    title, way_cell, value_cell = st.columns([2, 1, 1], vertical_alignment="bottom")
    with title:
        text.box(name)
    ways = [SET] if not column.is_ordered else [SHIFT, SET] if column.is_moment else [SHIFT, SCALE, SET]
    about = "Flags: `--set`, `--shift`"
    way = way_cell.selectbox("Change", ways, key=f"{key} way", help=about, persist_state="session")
    if way != SET:
        label = "Percent" if way == SCALE else unit.capitalize() or "Amount"
        amount = value_cell.number_input(
            label,
            value=None,
            step=1.0,
            format="%g",
            placeholder="such as -10",
            key=f"{key} by",
            persist_state="session",
        )
        if amount is None:
            return scenario
        signed = np.format_float_positional(amount, sign=True, trim="-")
        return replace(scenario, shift=(*scenario.shift, f"{name} {signed}{'%' if way == SCALE else ''}"))
    value: str | None
    if column.is_ordered:
        value = value_cell.text_input(
            "Value", placeholder=column.type.example, key=f"{key} to", persist_state="session"
        )
    else:
        labels = labels_of(examples, name)[:MOST_LABELS]
        value = value_cell.selectbox(
            "Value", labels, None, accept_new_options=True, key=f"{key} label", persist_state="session"
        )
    return replace(scenario, set=(*scenario.set, f"{name} = {value}")) if value and value.strip() else scenario


def _result(result: Changed) -> None:
    effect, rows = result.effect, result.rows.head(ROWS_CHARTED)
    text.lead(effect.sentence)
    if effect.warning:
        text.box(effect.warning, "warn", "Unlike real rows")
    text.box(CAUTION)
    shown = rows.rows
    charts.show(decisions.before_and_after(shown["before"], shown["after"], effect.outcome), "before and after")
    downloads.table_download("Download the rows", "what if", result.rows.batches, len(result.rows), "what if")
    form = "percent" if effect.outcome.target.is_label else "localized"
    figures = ("change",) if effect.outcome.target.type.time_scale else ("before", "after", "change")
    formats = {name: st.column_config.NumberColumn(format=form) for name in figures}
    preview = rows.take(slice(downloads.PREVIEW_ROWS)).shown_rows()
    st.dataframe(preview, hide_index=True, placeholder="", column_config=formats)
