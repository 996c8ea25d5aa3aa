"""The fine-tuned model of the chosen column, and the choices that every tab about it shares."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from tabstudio.explaining.assessment import Assessment
from tabstudio.explaining.settings import EVEN_ODDS, Deciding
from tabstudio.model.settings import Evaluation
from tabstudio.tasks.evaluating import Evaluate, Evaluated
from tabstudio.ui import models, running, splits, state, text
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable

SLIDER, COSTS = "A slider", "Two costs"


def pick_target(table: StoredTable) -> str:
    """It starts at the column that was last asked for."""
    last = running.last_task(table, Evaluate)
    return state.pick("Column to predict", table.learnable_names, "target", last.target if last else None)


def usual_task(table: StoredTable, target: str) -> Evaluate:
    """With the settings of the last runs that finished. Those of a cancelled one were not wanted."""
    first = Evaluate(table=table.cells, target=target, evaluation=splits.proposed_for(Evaluation(), table, target))
    last = running.last_finished_task(table, Evaluate) or first
    finetuning = last.finetuning if last.target == target else replace(last.finetuning, task="auto")
    pretraining = models.finished_settings(table)
    return replace(last, table=table.cells, target=target, pretraining=pretraining, finetuning=finetuning)


def latest(table: StoredTable, target: str) -> Run[Evaluate] | None:
    """As `running.latest`, among the runs for this target."""
    return running.latest(table, Evaluate, models.live_curve, lambda task: task.target == target)


def model_for(table: StoredTable) -> Run[Evaluate] | None:
    """A picker of the target, and its newest model. Without one, the tab says so and has the button."""
    with st.columns([1, 2])[0]:
        target = pick_target(table)
    run = next((run for run in state.workspace().finished(table, Evaluate) if run.task.target == target), None)
    if run is None:
        text.lead(f"This needs a model that is fine-tuned for {target}.")
        running.start_button("Fine-tune now", table, usual_task(table, target))
        latest(table, target)
        return None
    if run.is_stale(table):
        running.stale(
            "The table or its columns have changed since the model was trained. Fine-tune again under “Predict a "
            "column” to use the changes."
        )
    if warning := assessment(run).warning:
        text.box(warning, "warn")
    return run


def assessment(run: Run[Evaluate]) -> Assessment:
    """Of a run that is done."""
    return _assessment(run.folder)


@st.cache_resource(max_entries=3, show_spinner=False)
def _assessment(folder: Path) -> Assessment:
    return Evaluated(folder).assessment


def deciding(run: Run[Evaluate]) -> Deciding:
    """The label to look for and its threshold, which stay the same from tab to tab. A number has neither."""
    labels, usual = assessment(run).labels, assessment(run).outcome().label
    if not labels:
        return Deciding()
    key = f"deciding {run.table.id} {run.task.target}"
    first, second, third = st.columns([1, 1, 2])
    label = first.selectbox(
        "Label of interest",
        labels,
        labels.index(usual) if usual else None,
        key=f"{key} label",
        placeholder="choose one to flag rows",
        help="Whose chance is ranked, flagged and explained. Flag: `--label`",
        persist_state="session",
    )
    if label is None:
        return Deciding()
    way = second.segmented_control(
        "Threshold from", [SLIDER, COSTS], default=SLIDER, required=True, key=f"{key} way", persist_state="session"
    )
    with third:
        return replace(_threshold(key) if way == SLIDER else _costs(key), label=label)


def _threshold(key: str) -> Deciding:
    about = "Rows with at least this chance are flagged. Flag: `--threshold`"
    start = round(100 * EVEN_ODDS)
    percent = st.slider("Threshold", 0, 100, start, 1, "%d%%", f"{key} threshold", about, persist_state="session")
    return Deciding(threshold=percent / 100)


def _costs(key: str) -> Deciding:
    def cost(label: str, about: str) -> float:
        return st.number_input(label, 0.0, None, 1.0, 1.0, "%g", f"{key} {label}", about, persist_state="session")

    left, right = st.columns(2)
    with left:
        false_alarm = cost("Cost of a false alarm", "Of flagging a row in vain. Flag: `--false-alarm-cost`")
    with right:
        miss = cost("Cost of a miss", "Of not flagging a row that has the label. Flag: `--miss-cost`")
    chosen = Deciding(false_alarm_cost=false_alarm, miss_cost=miss)
    chosen.check()
    return chosen
