"""Search for features that help to predict a column, or score one of the analyst's own."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from tabstudio.features.findings import Findings, Ranked
from tabstudio.features.history_operators import OVER_EARLIER_ROWS
from tabstudio.features.operators import OPERATORS
from tabstudio.features.settings import Querying, Searching
from tabstudio.features.sql import to_sql
from tabstudio.features.sql.query import table_name
from tabstudio.storage import documents, formats
from tabstudio.table.edits import Edit
from tabstudio.tasks.features import FeatureTask, SearchFeatures, TryFeature
from tabstudio.ui import charts, downloads, forms, layout, running, splits, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable


def detail(feature: Ranked, key: str) -> None:
    """The target, and the errors that the feature could mend, over its ranges."""
    text.lead(f"{feature.sentence}.")
    bars = partial(grids.paired_bars, feature.bands, form="", x=feature.formula[:70])
    left, right = st.columns(2)
    with left:
        charts.show(bars({"": (feature.target, charts.REAL)}, y=feature.measure), f"{key} target")
    with right:
        charts.show(bars({"": (feature.errors, charts.ACCENT)}, y="Mean error without new features"), f"{key} errors")


def exports(table: StoredTable, run: Run[FeatureTask], places: Collection[int]) -> None:
    """The features at these places in the ranking: as a wider table, as a recipe and as SQL."""
    recipe, name = run.result.recipe(places), f"{table.name} with features"
    widened = partial(run.task.widened_table, recipe)
    with st.container(horizontal=True, vertical_alignment="center"):
        downloads.table_download("Download the widened table", name, widened, run.table.size, f"widened {run.id}")
        downloads.add_to_workspace(widened, name, run.id)
    with st.container(border=True):
        text.note("To add the features to new rows: a recipe for the transform command, or a query for your database.")
        choices, buttons = st.columns([3, 2], vertical_alignment="bottom")
        with choices:
            querying = forms.settings(Querying(), f"sql {table.id}", across=2)
        with buttons, st.container(horizontal=True), text.errors_as_messages():
            as_json = partial(documents.dumps, formats.RECIPE, recipe)
            downloads.file_download("Recipe", as_json, "recipe.json", key=f"recipe {run.id}")
            table_name(querying.sql_table)
            as_sql = partial(to_sql, recipe, querying.sql_table, querying.dialect)
            downloads.file_download("SQL", as_sql, "features.sql", key=f"sql {run.id}")
        for caution in recipe.cautions:
            text.box(caution, "warn")
        downloads.real_values_notice("A recipe, also as SQL,")


def ranking(table: StoredTable, run: Run[SearchFeatures], findings: Findings) -> None:
    """A grid in which features are ticked for export, and clicked to be seen. Ticks outlive a filter."""
    ticked = st.session_state.setdefault(f"ticked {run.id}", run.result.kept)
    wanted = st.text_input("Filter", placeholder="Filter by a column or a word", label_visibility="collapsed")
    places = findings.positions_matching(wanted)
    shown = [findings.ranked[place] for place in places]
    lines = [(f.formula, f.sentence, f.credit, f.effect, "kept" if f.kept else "") for f in shown]
    percent = partial(st.column_config.NumberColumn, format="percent")
    event = st.dataframe(
        pd.DataFrame(lines, columns=["Formula", "In words", "Credit", "Held-out effect", "Search"]),
        hide_index=True,
        key=f"ranked {run.id} {wanted}",
        on_select="rerun",
        selection_mode=["multi-row", "single-cell"],
        selection_default={"selection": {"rows": [line for line, place in enumerate(places) if place in ticked]}},
        column_config={
            "Formula": st.column_config.TextColumn(width=290),
            "In words": st.column_config.TextColumn(width=330),
            "Credit": percent(help="Its share of the attribution, beside the original columns."),
            "Held-out effect": percent(help="How much the held-out loss rises when it is shuffled."),
        },
    )
    ticked.difference_update(places)
    ticked.update(places[line] for line in event.selection.rows)
    if ticked:
        text.note(f"{len(ticked)} ticked for export. Click a feature to see it against the target.")
        exports(table, run, ticked)
    else:
        text.note("No feature is ticked, so there is nothing to download. Tick one to export it all the same.")
    if shown:
        clicked_line, _ = next(iter(event.selection.cells), (0, None))
        detail(shown[clicked_line], "detail")


def leaks(table: StoredTable, findings: Findings, task: SearchFeatures) -> None:
    """Warn of columns that give the target away, with one click to do without them."""
    for warning in findings.warnings:
        text.box(warning, "warn", "Probable leak")
    in_use = [name for name in table.learnable_names if name in findings.leaks]
    if in_use and st.button("Leave them out and search again", help="Tick Use on the Columns page to bring them back."):
        edited = table.edit(dict.fromkeys(in_use, Edit(included=False)))
        running.start(replace(task, table=edited.cells, target=findings.target), edited)


def search(table: StoredTable, target: str, settings: Searching) -> None:
    """Start a search, and show the newest."""
    task = SearchFeatures(table=table.cells, target=target, settings=settings)
    running.start_button("Search", table, task)
    run = running.latest(table, SearchFeatures)
    if run is None:
        text.note(
            "Thousands of formulas over the columns are tried. Only those that help LightGBM on held-out rows are kept."
        )
        return
    findings = run.result.findings
    text.lead(f"Predicting {findings.target}. {findings.verdict}")
    running.earlier_settings(run, task)
    leaks(table, findings, task)
    text.bullets(findings.notes)
    left, right = st.columns(2)
    with left:
        charts.show(curves.feature_curve(findings), "curve")
    with right:
        charts.show(curves.funnel(findings), "funnel")
    if findings.ranked:
        ranking(table, run, findings)
    running.command(run)


def build(table: StoredTable, target: str, settings: Searching) -> None:
    """Put a feature together from an operator and its columns, and score it."""
    first_cell, *column_cells = st.columns(3)
    operators = OPERATORS | (OVER_EARLIER_ROWS if settings.looks_back else {})
    operator = operators[first_cell.selectbox("Operator", list(operators), list(operators).index("divided by"))]
    may_take_target = operator.of_earlier_rows and settings.earlier_targets
    chosen = []
    for number, names in enumerate(operator.suitable_columns(table.learnable, None if may_take_target else target)):
        start = min(number, len(names) - 1) if names else None
        chosen.append(column_cells[number].selectbox(("First column", "Second column")[number], names, start))
    if all(chosen) and not operator.of_earlier_rows:
        text.note(operator.sentence.format(*chosen))
    columns = tuple(filter(None, chosen))
    task = TryFeature(table=table.cells, target=target, settings=settings, operator=operator.name, columns=columns)
    running.start_button("Score it", table, task, disabled=not all(chosen))
    run = running.latest(table, TryFeature)
    if run:
        findings = run.result.findings
        feature = findings.ranked[0]
        text.box(findings.verdict, "good" if feature.kept and findings.is_sure else "plain", feature.formula)
        detail(feature, "own")
        exports(table, run, [0])


def show(table: StoredTable) -> None:
    """The choices that both tabs share."""
    last, key = running.last_task(table, SearchFeatures), f"search {table.id}"
    left, right = st.columns([1, 2])
    with left:
        target = state.pick("Column to predict", table.learnable_names, "target", last.target if last else None)
    with right:
        start = last.settings if last else splits.proposed_for(Searching(), table, target)
        settings = splits.split(start, key, table, target)
    settings = splits.earlier_rows(settings, key, table)
    with layout.settings_box():
        settings = forms.settings(settings, key, skip=("split", "by", *splits.TIMELINE_FIELDS))
    layout.tabs({"Search": search, "Build your own": build}, "features", table, target, settings)


st.title("Features")
show(state.learnable_table("A search"))
