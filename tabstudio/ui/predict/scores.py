"""How a fine-tuned model did on held-out rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.explaining.assessment import Assessment
from tabstudio.explaining.segments import Drivers
from tabstudio.explaining.settings import Deciding
from tabstudio.explaining.thresholds import Ranking, with_threshold
from tabstudio.model import scoring
from tabstudio.report.model_page import MOST_DRIVERS, REAL_VALUES, render_model
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.flags import settings_words
from tabstudio.ui import charts, downloads, running, state, text
from tabstudio.ui.charts import curves, decisions, grids
from tabstudio.ui.predict import tuned
from tabstudio.wording import unused_name
from tabstudio.workspace.runs import Run

REPORT = "model-report.html"
MOST_ROWS_SHOWN = 1_000


def show(run: Run[Evaluate]) -> None:
    """The scores, the threshold, what matters, and the mistakes."""
    assessment = tuned.assessment(run)
    comparison = assessment.comparison
    text.lead(f"Predicting {comparison.target}. {comparison.verdict}")
    if comparison.about_unlabelled:
        text.box(f"{comparison.about_unlabelled} “Label next” lists the rows whose labels would help most.")
    if assessment.warning:
        text.box(assessment.warning, "warn")
    st.dataframe(comparison.grid())
    text.note(comparison.legend)
    report_line = st.container(horizontal=True, vertical_alignment="center")
    if assessment.labels:
        st.subheader("Which rows to act on", anchor=False)
    deciding = tuned.deciding(run)
    predicted = assessment.predictions.rows
    if ranking := assessment.ranking(deciding.label):
        _flagging(ranking, deciding)
        predicted = with_threshold(predicted, ranking.flagging(deciding))
    if assessment.drivers:
        _drivers(assessment.drivers)
    _mistakes(assessment, predicted, deciding, run.id)
    _weak_spots(assessment)
    with report_line:
        title = run.task.table.title
        downloads.file_download("Download the report", lambda: render_model(assessment, deciding, title), REPORT)
        text.note(REAL_VALUES)
    _compare_runs(run)
    running.command(run, replace(run.task, deciding=deciding, report=Path(REPORT)))


def _flagging(ranking: Ranking, deciding: Deciding) -> None:
    flagging, points = ranking.flagging(deciding), ranking.gains()
    costs = flagging.cost_sentence(*deciding.costs) if deciding.costs else ""
    text.box(f"{flagging.sentence} {costs}")
    left, right = st.columns(2)
    with left:
        text.note(f"Gains: the share of all that are “{flagging.label}” that the top of the list holds.")
        charts.show(decisions.gains(points, flagging), "gains")
    with right:
        text.note(f"Lift: how many times as common “{flagging.label}” is there as among all rows.")
        charts.show(decisions.lift(points, flagging), "lift")


def _drivers(drivers: Drivers) -> None:
    st.subheader("What matters", anchor=False)
    about = f"How far each column moves the {drivers.outcome} in a held-out row, on average."
    text.note(f"{about} This is the model's view, and not a cause.")
    shown = drivers.columns[:MOST_DRIVERS]
    left, right = st.columns([2, 3])
    with left:
        names, sizes = [driver.column for driver in shown], [driver.size for driver in shown]
        charts.show(grids.ranking(names, sizes, x=f"Mean effect, in {drivers.unit}"), "drivers")
    lines = [(driver.raises, driver.lowers) for driver in shown if driver.raises or driver.lowers]
    if lines:
        right.dataframe(pd.DataFrame(lines, columns=["Raises it most", "Lowers it most"]), hide_index=True)


def _mistakes(assessment: Assessment, predicted: pd.DataFrame, deciding: Deciding, key: str) -> None:
    st.subheader("Mistakes", anchor=False)
    truth = assessment.truth
    left, right = st.columns(2)
    with left:
        text.note("Calibration. On the dotted line, things happen as often as the model says.")
        charts.show(curves.calibration(scoring.calibration(truth, predicted, deciding.label)), "calibration")
    with right:
        pick = _picked_in_confusion if assessment.labels else _picked_in_residuals
        picked = pick(truth, predicted, key)[:MOST_ROWS_SHOWN]
    if len(picked):
        said = scoring.with_chances(truth, predicted) if assessment.labels else assessment.predictions.shown_rows()
        rows = pd.concat([said.add_prefix("model: "), assessment.held_out.shown_rows()], axis=1).iloc[picked]
        shares = {
            f"model: {name}": st.column_config.NumberColumn(format="percent") for name in said if "chance" in name
        }
        st.dataframe(rows, hide_index=True, column_config=shares, placeholder="")


def _picked_in_residuals(truth: pd.Series, predicted: pd.DataFrame, key: str) -> np.ndarray:
    """The errors of a number or a time, and the rows that the analyst drew around."""
    text.note("Errors. Draw around some points to see their rows.")
    return charts.lasso(curves.residuals(truth, predicted["prediction"]), f"residuals {key}")


def _picked_in_confusion(truth: pd.Series, predicted: pd.DataFrame, key: str) -> np.ndarray:
    """The confusion matrix of a label, and the rows of the cell that the analyst clicked."""
    counts = scoring.confusion_counts(truth, predicted)
    labels, top = list(counts.index), max(1, counts.max(axis=None))
    text.note("Real against predicted labels. Click a cell to see its rows.")
    chart = grids.heatmap(
        counts, labels, labels, charts.REAL, top=top, form=",.0f", x="Predicted", y="Real", height=380
    )
    cell = charts.click(chart, f"confusion {key}") or st.session_state.get(f"confusion {key}")
    if not cell:
        return np.empty(0, int)
    down, across = st.session_state[f"confusion {key}"] = cell
    text.note(f"Really {labels[down]}, and predicted as {labels[across]}.")
    return scoring.confusion_rows(truth, predicted, labels[down], labels[across])


def _weak_spots(assessment: Assessment) -> None:
    st.subheader("Where it does worst", anchor=False)
    text.note(assessment.about_weak_spots)
    if assessment.weak_spots:
        spots = pd.DataFrame(assessment.weak_spots, columns=["Group", "Rows", assessment.comparison.metric])
        st.dataframe(spots.round(3), hide_index=True)


def _compare_runs(newest: Run[Evaluate]) -> None:
    """The model's scores in each run for the same target, the oldest first."""
    scores: dict[str, dict[str, float]] = {}
    for run in reversed(state.workspace().finished(newest.table, Evaluate)):
        task = run.task
        if task.target == newest.task.target:
            words = [
                word for each in (task.evaluation, task.finetuning, task.pretraining) for word in settings_words(each)
            ]
            name = unused_name(" ".join(words) or "default settings", scores)
            scores[name] = run.result.comparison.scores[scoring.MODEL]
    if len(scores) > 1:
        with st.expander("Compare runs", icon=":material/compare_arrows:"):
            st.dataframe(pd.DataFrame(scores).T.round(4), placeholder="")
