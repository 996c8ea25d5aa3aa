"""Predict a column, rank and explain rows, try changes, fill blanks, and find surprising cells."""

from dataclasses import replace

import streamlit as st

from tabstudio.tasks.flags import settings_words
from tabstudio.ui import forms, layout, running, splits, state, text
from tabstudio.ui.predict import cells, lists, scores, tuned, what_if
from tabstudio.workspace.stored_table import StoredTable


def score(table: StoredTable) -> None:
    """Fine-tune for a column, and score on held-out rows."""
    key = f"evaluate {table.id}"
    left, right = st.columns([1, 2])
    with left:
        usual = tuned.usual_task(table, tuned.pick_target(table))
    with right:
        evaluation = splits.split(usual.evaluation, key, table, usual.target)
    with layout.settings_box():
        finetuning = forms.settings(usual.finetuning, key)
        evaluation = forms.settings(evaluation, key, only=["cross_fit"], across=1)
        words = " ".join(settings_words(usual.pretraining)) or "the defaults"
        text.note(
            "The model is pretrained anew, so that it never sees the targets it is scored on. That uses the settings "
            f"of the last pretraining that finished: {words}."
        )
    task = replace(usual, finetuning=finetuning, evaluation=evaluation)
    running.start_button("Fine-tune and score", table, task)
    run = tuned.latest(table, task.target)
    if run:
        running.earlier_settings(run, task)
        scores.show(run)


st.title("Predict")
views = {
    "Predict a column": score,
    "Ranked list": lists.own_rows,
    "Score a new file": lists.new_file,
    "Label next": lists.to_label,
    "What if": what_if.show,
    "Fill blanks": cells.fill,
    "Surprising cells": cells.surprising,
}
layout.tabs(views, "predict", state.learnable_table("Predicting"))
