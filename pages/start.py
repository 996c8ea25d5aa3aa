"""Where the work on a table stands, and what to do next."""

from typing import Any, NamedTuple

import streamlit as st

from tabstudio.tasks.base import Task
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.ui import loading, running, state, text
from tabstudio.workspace.stored_table import StoredTable


class Step(NamedTuple):
    """One line of the page."""

    page: str
    title: str
    is_done: bool
    sentence: str


def welcome() -> None:
    """For an empty workspace."""
    text.lead(
        "Load a table to see which columns explain which, predict and fill cells, find useful features, and export "
        "synthetic rows that obey its rules. Everything stays on this computer."
    )
    loading.sources()
    loading.pending()
    st.page_link("pages/invent.py", label="No data yet? Invent a table", icon=":material/lightbulb:")


def task_step(table: StoredTable, kind: type[Task[Any]], page: str, title: str, offer: str) -> Step:
    """Says how the newest run of a kind stands, or makes `offer` if there is none."""
    run = running.newest(table, kind)
    if run is None:
        return Step(page, title, False, offer)
    now = run.state()
    if now.status != "done":
        return Step(page, title, False, f"{kind.title}: {now.status}, at {now.done:.0%}.")
    if run.is_stale(table):
        return Step(page, title, False, f"Stale, as the table or its columns have changed. {run.result.summary}")
    return Step(page, title, True, run.result.summary)


def steps(table: StoredTable) -> list[Step]:
    """In the order in which most analysts take them."""
    described = f"{table.described_count} of {len(table.columns)} have a description. Check the kinds too."
    offer = "Train one model that can predict every column from the others."
    model = task_step(table, PretrainAndExplore, "pretrain", "Pretrain", offer)
    if model.is_done:
        model = model._replace(page="relations", title="See what explains what")
    return [
        Step("columns", "Describe the columns", bool(table.described_count), described),
        model,
        task_step(
            table, Evaluate, "predict", "Predict and fill", "Predict a column, fill blanks, and find surprising cells."
        ),
        task_step(table, SearchFeatures, "features", "Find features", "Search for new columns that help a prediction."),
        task_step(table, Synthesize, "synthesize", "Synthesize", "Export made-up rows that obey the table's rules."),
    ]


def overview(table: StoredTable) -> None:
    """A line for each step. The next one has the coloured button."""
    text.lead(table.summary)
    lines = describing, modelling, *_ = steps(table)
    to_do = [step for step in lines if not step.is_done]
    if modelling.is_done and describing in to_do:
        to_do.remove(describing)  # the analyst has chosen to do without
    for step in lines:
        button, words = st.container(border=True).columns([1, 3], vertical_alignment="center")
        icon = ":material/check_circle:" if step.is_done else ":material/arrow_forward:"
        if button.button(step.title, icon=icon, type="primary" if step in to_do[:1] else "secondary", width="stretch"):
            st.switch_page(f"pages/{step.page}.py")
        words.text(step.sentence)


st.title("Start")
current = state.table_or_none()
if current:
    overview(current)
else:
    welcome()
