"""Predict a column, fill blanks, and find surprising cells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.model import scoring
from tabstudio.model.settings import Evaluation, Finetuning, Imputing
from tabstudio.sources.reading import Reading
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.flags import settings_words
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.predicting import FindSurprises, Impute, Predict
from tabstudio.ui import charts, downloads, forms, layout, loading, models, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.wording import listed, unused_name
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable


def picked_in_residuals(truth: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """The errors of a number or a time, and the rows that the analyst drew around."""
    text.note("Errors. Draw around some points to see their rows.")
    return charts.lasso(curves.residuals(truth, predicted["prediction"]), "residuals")


def picked_in_confusion(truth: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """The confusion matrix of a label, and the rows of the cell that the analyst clicked."""
    counts = scoring.confusion_counts(truth, predicted)
    labels, top = list(counts.index), max(1, counts.max(axis=None))
    text.note("Real against predicted labels. Click a cell to see its rows.")
    chart = grids.heatmap(
        counts, labels, labels, charts.REAL, top=top, form=",.0f", x="Predicted", y="Real", height=380
    )
    clicks = charts.show(chart, "confusion", "points")
    if not clicks:
        return np.empty(0, int)
    down, across = clicks[0]
    return scoring.confusion_rows(truth, predicted, labels[down], labels[across])


def score_grid(scores: Mapping[str, Mapping[str, float]]) -> None:
    """A line for each name."""
    st.dataframe(pd.DataFrame(scores).T.round(4), placeholder="")


def compare_runs(runs: list[Run[Evaluate]]) -> None:
    """The model's scores in each, the oldest first."""
    scores: dict[str, dict[str, float]] = {}
    for run in reversed(runs):
        task = run.task
        words = [task.target, *map(" ".join, map(settings_words, (task.evaluation, task.finetuning, task.pretraining)))]
        scores[unused_name(" ".join(filter(None, words)), scores)] = run.result.comparison.scores["Model"]
    with st.expander("Compare runs", icon=":material/compare_arrows:"):
        score_grid(scores)


def held_out_result(run: Run[Evaluate]) -> None:
    """The scores, the calibration, and the mistakes."""
    comparison, held_out = run.result.comparison, run.result.held_out.table()
    truth, predicted = held_out.rows[comparison.target], run.result.predictions.table().rows
    text.lead(f"Predicting {comparison.target}. {comparison.verdict}")
    score_grid(comparison.scores)
    left, right = st.columns(2)
    with left:
        text.note("Calibration. On the dotted line, things happen as often as the model says.")
        charts.show(curves.calibration(scoring.calibration(truth, predicted)), "calibration")
    with right:
        pick = picked_in_confusion if held_out.column(comparison.target).is_label else picked_in_residuals
        picked = pick(truth, predicted)
    if len(picked):
        shown = run.result.predictions.table().shown_rows()
        side_by_side = pd.concat([shown.iloc[:, :3].add_prefix("model: "), held_out.shown_rows()], axis=1)
        st.dataframe(side_by_side.iloc[picked[:1000]], hide_index=True)


def score(table: StoredTable) -> None:
    """Fine-tune for a column, and score on held-out rows."""
    last, key = running.last_task(table, Evaluate), f"evaluate {table.id}"
    left, right = st.columns([1, 2])
    with left:
        target = state.pick("Column to predict", table.learnable_names, "target", last.target if last else None)
    with right:
        evaluation = forms.split(last.evaluation if last else Evaluation(), key, table.columns)
    with layout.settings_box():
        finetuning = forms.settings(last.finetuning if last else Finetuning(), key)
        text.note(
            "The model is pretrained anew, with the Pretrain page's last settings, so that it never sees the rows "
            "it is scored on."
        )
    pretraining = models.last_settings(table)
    task = Evaluate(
        table=table.cells, target=target, pretraining=pretraining, finetuning=finetuning, evaluation=evaluation
    )
    running.start_button("Fine-tune and score", table, task)
    run = running.latest(table, Evaluate, models.live_curve)
    if run is None:
        return
    held_out_result(run)
    finished = state.workspace().finished(table, Evaluate)
    if len(finished) > 1:
        compare_runs(finished)
    running.command(run)


def new_file(table: StoredTable) -> None:
    """Predict for other rows, with the newest fine-tuned model."""
    tuned = next(iter(state.workspace().finished(table, Evaluate)), None)
    if tuned is None:
        text.lead("Fine-tune a model under “Predict a column” first.")
        return
    text.note(f"Predicts {tuned.result.comparison.target}. Columns may be in any order, absent or extra.")
    file = loading.as_upload(st.file_uploader("A file of new rows"))
    with st.expander("Reading options"):
        reading = forms.settings(Reading(missing=table.info.schema.reading.missing), f"new file {table.id}")
    if file:
        path = file.path_named("new_rows")
        task = Predict(table=TableFile(path, reading), model=tuned.result.model, keep_columns=True)
        running.start_button("Predict", table, task, {path: file.data})
    else:
        st.button("Predict", type="primary", disabled=True)
    run = running.latest(table, Predict)
    if run is None:
        return
    if run.result.absent:
        text.box(f"Predicted without {', '.join(run.result.absent)}, which the file does not have.", "warn")
    downloads.offer_and_preview(run.result.rows, "Download the predictions", "predictions")
    running.command(run)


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
    settings = forms.settings(last.settings if last else Imputing(), f"impute {table.id}", across=3)
    running.start_button("Fill the blanks", table, Impute(table=table.cells, model=model, settings=settings))
    run = running.latest(table, Impute)
    if run is None:
        return
    rows, name = run.result.rows, f"{table.name} filled"
    with answer:
        text.lead(f"Filled {counts_in_words(run.result.counts) or 'no cell'}.")
    for remark in run.result.remarks:
        text.note(remark)
    downloads.table_download("Download the filled table", name, rows.batches, len(rows), "filled")
    downloads.add_to_workspace(rows.batches, name, run.id)
    text.note("Some of the rows, with their filled cells marked. Recorded cells are untouched.")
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


st.title("Predict")
views = {"Predict a column": score, "Score a new file": new_file, "Fill blanks": fill, "Surprising cells": surprising}
layout.tabs(views, "predict", state.learnable_table("Predicting"))
