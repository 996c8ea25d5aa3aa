"""Train the masked model, watch it learn, and compare runs."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.model import masks
from tabstudio.model.settings import Pretraining
from tabstudio.relations import matrices
from tabstudio.storage import formats
from tabstudio.table.splits import CROSS_FIT_BELOW
from tabstudio.tasks.training import PretrainAndExplore, Trained
from tabstudio.ui import bases, charts, forms, layout, models, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.ui.models import ModelRun
from tabstudio.wording import duration
from tabstudio.workspace.stored_table import StoredTable

SETTINGS_TABS = {
    "Training": ("size", "epochs", "minutes", "max_rows", "seed"),
    "Masks": ("mask_rate", "sampling_share", *(f"{name}_masks" for name in masks.STRATEGIES)),
    "Network": ("fuse", "head", "readout", "unit", "attention_bias", "residual"),
    "Loss": None,  # all the rest
}
MASK_SAMPLE = 40  # rows, and columns at most
RUNS_COMPARED = 8


@st.cache_resource(show_spinner="Looking for a GPU")
def device_words(name: str) -> str:
    """Which device training will use, and how to get a faster one."""
    from tabstudio import device

    try:
        return f"Device: {device.describe(device.choose(name))}. {device.advice() or ''}"
    except InputError as error:
        return str(error)


def mask_sample(table: StoredTable, settings: Pretraining) -> None:
    """Which cells these settings hide."""
    names = table.learnable_names
    distinct_counts = [profile.distinct for profile in table.info.profiles if profile.name in names]
    sample = masks.sample_masks(settings, distinct_counts, MASK_SAMPLE)
    size = f"{MASK_SAMPLE} rows and {MASK_SAMPLE} columns" if len(names) > MASK_SAMPLE else f"{MASK_SAMPLE} rows"
    text.note(f"{size}, halfway through training. Coloured cells are hidden.")
    charts.show(grids.masks(sample.hidden[:, :MASK_SAMPLE], list(sample.strategies), names[:MASK_SAMPLE]), "mask")


def settings_form(table: StoredTable) -> Pretraining:
    """It starts from the last run's settings."""
    start = models.last_settings(table)
    tabs = dict(zip(SETTINGS_TABS, layout.settings_box().tabs(list(SETTINGS_TABS))))
    with st.expander("Start from other tables", icon=":material/stacks:"):
        base = bases.picker(table, start)
    chosen: dict[str, Any] = {"encoder": start.encoder, "start": base}
    for name, fields in SETTINGS_TABS.items():
        with tabs[name]:
            chosen |= forms.values(start, f"pretrain {table.id}", fields, skip=list(chosen))
    if not base:
        chosen["epochs"] = chosen["epochs"] or None  # only a start can do without training
    settings = Pretraining(**chosen)
    with tabs["Masks"]:
        mask_sample(table, settings)
    return settings


def offer_another_encoder(table: StoredTable, failed: ModelRun) -> None:
    """For a run whose sentence encoder could not be fetched."""
    chosen = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = st.text_input("A folder that holds a sentence encoder").strip() if state.may_use_paths() else ""
        if st.button("Use this folder", disabled=not folder):
            chosen = state.model_name(folder)
        if st.button("Train on learned embeddings alone", type="primary"):
            chosen = "none"
    if chosen:
        task = replace(failed.task, table=table.cells, settings=replace(failed.task.settings, encoder=chosen))
        failed.remove()
        running.start(task, table.use_encoder(chosen))


def result_charts(result: Trained) -> None:
    """How training went, and which columns the model explains best."""
    history = result.history
    if result.has(formats.START_OUTCOME):
        text.box(result.start.sentence)
    left, right = st.columns(2)
    with left:
        if len(history) > 1:
            charts.show(curves.learning(history), "learning")
        else:
            text.note("Nothing was trained on this table: the answers are the start's own.")
        if len(history) > 1 and "correlations" in history[0]:
            chart = curves.compared({"": history}, "correlations", "Sampled and real correlations agree")
            chart.update_layout(height=240).update_yaxes(tickformat=".0%", title_font_size=11)
            charts.show(chart, "correlations")
    with right:
        best = matrices.best_explained(result.relations)
        chart = grids.ranking(list(best.index), best, x="Share explained by the other columns", form=".0%")
        charts.show(chart, "explained")
    layout.link_onward("relations", "Next: see which columns explain which")


def comparison(runs: list[ModelRun]) -> None:
    """The newest runs' figures and curves."""
    compared = {models.run_name(run): run for run in runs[:RUNS_COMPARED]}
    lines = [
        {"Run": name, **run.result.figures, "Time": duration(run.saved_state().seconds)}
        for name, run in compared.items()
    ]
    st.dataframe(pd.DataFrame(lines), hide_index=True)
    histories = {name: run.result.history for name, run in compared.items()}
    charts.show(curves.compared(histories, "validation", "Validation loss"), "compared")
    text.note("Losses compare only between runs with the same columns, number head and Unit. The shares always do.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = models.pick_run(runs)
        st.button("Remove this run", on_click=run.remove)


def answer(table: StoredTable, run: ModelRun | None) -> str:
    """The page's first sentence."""
    if run is None:
        columns = len(table.learnable)
        return (
            f"The model learns the table by filling in hidden cells of its {columns} columns. That takes a few minutes."
        )
    return (
        f"The model explains {matrices.mean_explained(run.result.relations):.0%} of a column's uncertainty on "
        "average, on rows it never trained on. A constant guess explains none. Training took "
        f"{duration(run.saved_state().seconds)}."
    )


def show(table: StoredTable) -> None:
    """The result stands above the settings, which are read first."""
    answer_line, top = st.container(), st.container()
    settings = settings_form(table)
    cross_fit = table.size >= CROSS_FIT_BELOW or st.checkbox(
        "Cross-fit the relations",
        True,
        f"pretrain {table.id} cross fit",
        "The table is small, so training is repeated without each fifth of it, and every row judges the relations "
        "once. That takes about five times as long. Flag: `relations --no-cross-fit`",
        persist_state="session",
    )
    with top:
        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Pretrain again" if models.finished(table) else "Pretrain"
            running.start_button(
                label, table, PretrainAndExplore(table=table.cells, settings=settings, cross_fit=cross_fit)
            )
            device_line = st.empty()
        if len(table.learnable) <= masks.FEW_COLUMNS:
            few = len(table.learnable)
            text.note(f"With only {few} columns, each has little to learn from, so pretraining gains little.")
        run = running.latest(table, PretrainAndExplore, models.live_curve)
        newest = running.newest(table, PretrainAndExplore)
        if newest and newest.state().fault == "EncoderUnavailable":
            offer_another_encoder(table, newest)
        if run:
            result_charts(run.result)
    with answer_line:
        text.lead(answer(table, run))
    if run:
        with st.expander("Compare runs", icon=":material/compare_arrows:"):
            comparison(models.finished(table))
        running.command(run)
    with device_line.container():  # last, as it loads torch
        text.note(device_words(state.device()))


st.title("Pretrain")
show(state.learnable_table("Pretraining"))
