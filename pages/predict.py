import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.model import scoring
from tabstudio.model.settings import Evaluation, Finetuning, Imputing
from tabstudio.sources.reading import Reading
from tabstudio.ui import charts, downloads, forms, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.wording import listed
from tabstudio.workspace.jobs import Evaluate, Impute, Predict, Surprises
from tabstudio.workspace.runs import Run


def mistakes(truth: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """A confusion matrix or a residual plot, and the rows picked in it."""
    if "low" in predicted:
        text.note("Errors. Draw around some points to see their rows.")
        return np.array(
            [data[0] for data in charts.show(curves.residuals(truth, predicted["prediction"]), "residuals", "lasso")],
            int,
        )
    labels = list(truth.value_counts().index[:20])
    counts = pd.crosstab(truth, predicted["prediction"]).reindex(index=labels, columns=labels, fill_value=0)
    text.note("Real against predicted labels. Click a cell to see its rows.")
    chart = grids.heatmap(
        counts,
        labels,
        labels,
        charts.REAL,
        top=max(1, counts.max(axis=None)),
        form=",.0f",
        x="Predicted",
        y="Real",
        height=380,
    )
    for real, said in charts.show(chart, "confusion", "points"):
        return np.flatnonzero((truth == labels[real]) & (predicted["prediction"] == labels[said]))
    return np.empty(0, int)


def held_out_result(run: Run) -> None:
    comparison, rows, predicted = (
        run.get("comparison", scoring.Comparison),
        run.rows("held out"),
        run.rows("predictions"),
    )
    text.lead(f"Predicting {comparison.target}. {comparison.verdict}")
    st.dataframe(pd.DataFrame(comparison.scores).T.round(4), placeholder="")
    truth = rows.rows[comparison.target]
    left, right = st.columns(2)
    with left:
        text.note("Calibration. On the dotted line, things happen as often as the model says.")
        charts.show(curves.calibration(scoring.calibration(truth, predicted.rows)), "calibration")
    with right:
        picked = mistakes(truth, predicted.rows)
    if len(picked):
        st.dataframe(
            pd.concat([predicted.rows.iloc[:, :3].add_prefix("model: "), rows.rows], axis=1).iloc[picked[:1000]],
            hide_index=True,
        )
    if others := running.finished(table, Evaluate)[1:]:
        with st.expander("Compare runs", icon=":material/compare_arrows:"):
            scores = {
                " ".join(r.order.job.command()[2:]): r.get("comparison", scoring.Comparison).scores["Model"]
                for r in [*others[::-1], run]
            }
            st.dataframe(pd.DataFrame(scores).T.round(4), placeholder="")
    running.command(run)


def score() -> None:
    last = running.last_job(table, Evaluate)
    key = f"evaluate {table.id}"
    left, right = st.columns([1, 2])
    with left:
        target = state.pick("Column to predict", names, "target", last and last.target)
    with right:
        evaluation = forms.split(last.evaluation if last else Evaluation(), key, table.columns)
    with st.expander("Settings", icon=":material/tune:"):
        finetuning = forms.settings(last.finetuning if last else Finetuning(), key)
        text.note(
            "The model is pretrained anew, with the Pretrain page's last settings, so that it never sees the rows "
            "it is scored on."
        )
    running.start_button(
        "Fine-tune and score",
        table,
        Evaluate(target, running.pretraining(table), finetuning, evaluation),
    )
    if run := running.latest(table, Evaluate, lambda now: charts.show(curves.learning(now.curve), "live")):
        held_out_result(run)


def new_file() -> None:
    if not (tuned := running.finished(table, Evaluate)):
        text.lead("Fine-tune a model under “Predict a column” first.")
        return
    text.note(
        f"Predicts {tuned[0].get('comparison', scoring.Comparison).target}. Columns may be in any order, absent or "
        "extra."
    )
    file = st.file_uploader("A file of new rows")
    with st.expander("Reading options"):
        reading = forms.settings(Reading(missing=table.info.schema.reading.missing), f"new file {table.id}")
    running.start_button(
        "Predict",
        table,
        Predict(tuned[0].id, file.name if file else "", reading),
        file.getvalue() if file else None,
        not file,
    )
    if run := running.latest(table, Predict):
        if absent := run.get("absent", list[str]):
            text.box(f"Predicted without {', '.join(absent)}, which the file does not have.", "warn")
        downloads.result(run, "Download the predictions", "predictions")
        running.command(run)


def counts_in_words(counts: dict[str, int]) -> str:
    return listed(f"{count:,} in {name}" for name, count in counts.items())


def fill() -> None:
    model, last = running.pretrained(table), running.last_job(table, Impute)
    if not (blanks := {p.name: p.blanks for p in table.info.profiles if p.name in names and p.blanks}):
        text.lead("The columns that the model knows have no blanks.")
        return
    answer = st.empty()
    with answer:
        text.lead(f"There are blanks to fill: {counts_in_words(blanks)}.")
    settings = forms.settings(last.settings if last else Imputing(), f"impute {table.id}", across=3)
    running.start_button("Fill the blanks", table, Impute(model.id, settings))
    if run := running.latest(table, Impute):
        with answer:
            text.lead(f"Filled {counts_in_words(run.get('counts', dict[str, int]))}.")
        rows, marks = next(run.batches("rows")), run.rows("marks").rows.astype(bool)
        shown = np.flatnonzero(marks[: len(rows)].any(axis=1))[:200]
        downloads.table_download(
            "Download the filled table",
            f"{table.info.name} filled",
            lambda: run.batches("rows"),
            table.info.schema.size,
            "filled",
        )
        downloads.add_to_workspace(lambda: run.batches("rows"), f"{table.info.name} filled", run.id)
        text.note("Some of the rows, with their filled cells marked. Recorded cells are untouched.")
        downloads.show_marked(rows.take(shown), marks.iloc[shown])
        running.command(run)


def surprising() -> None:
    running.start_button("Find surprising cells", table, Surprises(running.pretrained(table).id))
    if run := running.latest(table, Surprises):
        cells = run.rows("rows").rows
        top = cells.iloc[0]
        text.lead(
            f"The most surprising cell is {top['column']} in row {top['row']:,}: it holds {top['value']}, where "
            f"{top['expected']} was expected."
        )
        searched = run.get("searched", int)
        cut = f" of the first {searched:,} rows" * (searched < run.table.info.schema.size)
        text.note(
            f"Each cell{cut} was hidden in turn. Chance is how often a value so unusual should occur. Select a line to "
            "see its row."
        )
        picked = st.dataframe(
            cells,
            hide_index=True,
            on_select="rerun",
            selection_mode="single-row",
            column_config={"chance": st.column_config.NumberColumn(format="%.1e")},
        )
        with run.table.source() as source:
            downloads.show_rows(source.slice(int(cells["row"].iloc[(picked.selection.rows or [0])[0]]) - 1, 1))
        downloads.table_download(
            "Download the list", "surprising cells", lambda: run.batches("rows"), len(cells), "cells"
        )
        running.command(run)


st.title("Predict")
table = state.current_table()
if len(names := [column.name for column in state.learnable(table)]) < 2:
    text.lead("Predicting needs at least two columns of numbers, labels or dates that vary.")
    st.stop()
text.tabs(
    {"Predict a column": score, "Score a new file": new_file, "Fill blanks": fill, "Surprising cells": surprising},
    "predict",
)
