"""Make synthetic rows that obey the table's rules, see how good they are, and edit the rules."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tabstudio.linked.preview import preview
from tabstudio.privacy.outlook import Outlook
from tabstudio.report.figures import Report
from tabstudio.report.page import render
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.expected_time import expected_time
from tabstudio.synthesis.free_text import writable
from tabstudio.synthesis.settings import BUDGET, Drawing, Fitting, unused_settings
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table
from tabstudio.tasks.inputs import Upload
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.ui import (
    downloads,
    forms,
    guarantee,
    layout,
    loading,
    privacy,
    report,
    rules,
    running,
    state,
    structure,
    text,
)
from tabstudio.wording import listed
from tabstudio.workspace import synthesizing
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable

MEASURED = "In one test of one rule, 0.2% of its rows broke the rule in dependency order, and 42% in random order."
ABOUT_THE_PREVIEW = (
    "A rough sketch of the columns and their values, drawn from a small sample, each row alone. These rows are not "
    "checked for privacy, so do not send them. The finished ones will take their place."
)


@st.cache_resource(max_entries=2, show_spinner=False)
def first_rows(_table: StoredTable, version: str) -> Table:
    """Enough to tell what kind of values each column holds."""
    return _table.rows(0, 2_000)


def form_key(table: StoredTable) -> str:
    """What the keys of the form's widgets begin with."""
    return f"synthesize {table.id}"


def main_choices(table: StoredTable, task: Synthesize, key: str) -> Synthesize:
    """How many rows, by which engine, and which rows. Under differential privacy, the real number is no default."""
    labels, fitting = [column.name for column in table.learnable if column.is_label], task.fitting
    left, *middle, right, last = st.columns([2, 5, 2] if fitting.epsilon else [2, 2, 3, 2])
    with left:
        drawing = task.drawing if fitting.epsilon else replace(task.drawing, rows=task.drawing.rows or table.size)
        drawing = forms.settings(drawing, key, only=["rows"], across=1)
    for cell in middle:
        with cell:
            fitting = forms.settings(fitting, key, only=["engine"], across=1)
    with right:
        drawing = forms.settings(drawing, key, only=["where"], across=1)
    if labels:
        with last:
            drawing = forms.settings(drawing, key, only=["balance"], choices={"balance": labels}, across=1)
    return replace(task, fitting=fitting, drawing=drawing)


def chosen_seed(table: StoredTable, key: str) -> int:
    """The typed one, or else one that gives new rows."""
    about = "The same seed gives the same rows. Flag: `--drawing-seed`"
    seed = st.number_input(
        "Seed", 0, 2**31 - 1, None, placeholder="new each time", key=f"{key} seed", help=about, persist_state="session"
    )
    return synthesizing.fresh_seed(state.workspace(), table) if seed is None else seed


def chosen_target(table: StoredTable, key: str) -> str | None:
    """The column on which the report tests usefulness."""
    return st.selectbox(
        "Test usefulness on",
        table.learnable_names,
        None,
        placeholder="the last column",
        key=f"{key} target",
        persist_state="session",
    )


def further_choices(table: StoredTable, task: Synthesize, key: str) -> tuple[Synthesize, Upload | None]:
    """The settings that the chosen engine reads, the columns that the report tests, and a partial table."""
    unused = unused_settings(task.fitting.engine, task.write_text)
    fitting = forms.settings(task.fitting, key, skip=["engine", "privacy", "entity", "time", "seed", *BUDGET, *unused])
    drawing = forms.settings(task.drawing, key, skip=["rows", "where", "balance", "seed", *unused])
    first, left, middle, right = st.columns(4)
    with first:
        drawing = replace(drawing, seed=chosen_seed(table, key))
    with left:
        target = chosen_target(table, key)
    sensitive = middle.selectbox(
        "Sensitive column",
        [name for name in table.learnable_names if privacy.guesses(table)[name].role == "plain"],
        None,
        placeholder="none",
        key=f"{key} sensitive",
        persist_state="session",
        help="The report tests how well it can be guessed from the rest of a real row. Flag: `--sensitive`",
    )
    partial_table = loading.as_upload(right.file_uploader("Complete the rows of a partial table"))
    return replace(task, fitting=fitting, drawing=drawing, target=target, sensitive=sensitive), partial_table


def private_task(table: StoredTable, start: Synthesize, above: DeltaGenerator, key: str) -> Synthesize:
    """The choices under differential privacy. The main ones go `above`."""
    task = replace(start, fitting=guarantee.choose(table, start.fitting, key), spending=guarantee.spending(table).path)
    with above:
        task = main_choices(table, task, key)
    with layout.settings_box():
        fitting, (left, right) = guarantee.further_choices(task.fitting, key), st.columns(2)
        with left:
            drawing = replace(task.drawing, seed=chosen_seed(table, key))
        with right:
            return replace(task, fitting=fitting, drawing=drawing, target=chosen_target(table, key))


def chosen_task(table: StoredTable, found: Rules | None) -> tuple[Synthesize, Upload | None, bool]:
    """The form starts from the last choices at its level. Also returns whether the entity and the time can serve."""
    tasks, key = [run.task for run in state.workspace().runs(table, Synthesize)], form_key(table)
    above = st.container()
    level = privacy.choose_level_or_noise(tasks[0].fitting if tasks else Fitting(), key)
    last = next((task for task in tasks if (task.fitting.epsilon is None) == (level is not None)), None)
    fitting, drawing = (last.fitting, last.drawing) if last else (Fitting(), Drawing())
    task = Synthesize(table=table.cells, fitting=fitting, drawing=drawing)
    if level is None:
        return private_task(table, task, above, f"private {key}"), None, True
    with above:
        fitting, can_serve = structure.choose(table, replace(fitting, privacy=level), key, is_open=not tasks)
        task = main_choices(table, replace(task, fitting=fitting), key)
    sample = with_roles(first_rows(table, table.version), privacy.guesses(table))
    if writable(sample, found):
        write_text = st.checkbox(
            "Have a language model write the free text",
            bool(last and last.write_text),
            key=f"{key} text",
            persist_state="session",
            help="Otherwise free text becomes filler words. Flag: `--write-text`",
        )
        task = replace(task, write_text=write_text)
    with layout.settings_box():
        task, partial_table = further_choices(table, task, key)
    if st.session_state[f"{key} seed"] is not None:
        text.note("The seed is fixed, so the same choices give the same rows. For new rows, empty it under Settings.")
    expected = expected_time(sample, table.size, task.fitting, task.drawing.rows or table.size, task.write_text)
    if expected:
        text.note(f"{expected} {MEASURED}" if task.fitting.engine == "language" else expected)
    return task, partial_table, can_serve


def rules_ahead(found: Rules, ahead: Outlook) -> None:
    """Before the first run: what the rows will obey."""
    links = [ahead.word(rule) for rule in found.enabled if rule.family in ("logic", "monotonic")]
    ending = ", such as:" if links else " about types and ranges."
    text.lead(f"The rows will obey {len(found.enabled)} rules{ending}")
    text.bullets(links[:8])
    offers = [str(ahead.word(rule)) for rule in found.rules if not rule.enabled and rule.family == "logic"]
    if offers:
        text.note(f"Switched off under Rules, as a few real rows break them: {listed(offers, 4)}.")


@st.cache_resource(max_entries=2, show_spinner=False)
def preview_of(_table: StoredTable, _task: Synthesize, run_id: str) -> Table | None:
    """Made once for each run."""
    rows = with_roles(_table.learning_rows().included(), privacy.guesses(_table))
    return preview(rows, _task.fitting, _task.drawing, _table.rules())


def first_look(table: StoredTable, run: Run[Synthesize]) -> None:
    """Rows to look at while a run is at work."""
    if not run.task.complete and (rows := preview_of(table, run.task, run.id)):
        text.box(ABOUT_THE_PREVIEW, heading="Preview")
        downloads.show_rows(rows)


def advice(figures: Report, key: str) -> None:
    """If another engine does better, a button that chooses it in the form and starts it."""

    def switch(engine: str) -> None:
        st.session_state[f"{key} engine"] = engine
        st.session_state[f"{key} at once"] = True

    if figures.advice and figures.better_engine:
        words, button = st.columns([4, 1], vertical_alignment="center")
        with words:
            text.box(figures.advice, "warn")
        engine = figures.better_engine.engine
        button.button(f"Generate with {engine}", on_click=switch, args=(engine,))


def result(table: StoredTable, run: Run[Synthesize], figures: Report, task: Synthesize) -> None:
    """The downloads, and the report's tabs. `task` is what the form asks for now."""
    made, asked = run.task.fitting, task.fitting
    if made.epsilon and (made.epsilon, made.delta) != (asked.epsilon, asked.delta):
        running.stale(f"These rows were made with epsilon {made.epsilon:g} and delta {made.budget[1]:g}.")
    elif (made.privacy, made.epsilon) != (asked.privacy, asked.epsilon):
        running.stale(f"These rows were made at the {made.privacy} level. Generate again.")
    if (made.entity, made.time, made.entity_rows) != (asked.entity, asked.time, asked.entity_rows):
        running.stale("These rows were made with another choice of entity or time. Generate again.")
    if not synthesizing.has_rules_of(run, table):
        running.stale("The rules have changed since these rows were made.")
    rows = run.result.rows
    with st.container(horizontal=True):
        with st.container(width="content"):
            downloads.table_download(
                "Download the rows", f"{table.name} synthetic", rows.batches, len(rows), "synthetic"
            )
        page = partial(render, figures.without_comparisons() if figures.guarantee else figures, table.name)
        downloads.file_download("Download the report", page, "report.html", icon=":material/description:")
        if figures.guarantee:
            guarantee.offer(run, table.name)
    first = rows.head(downloads.PREVIEW_ROWS)
    downloads.formula_notice(first)
    views = guarantee.views(figures) if figures.guarantee else report.views(figures)
    views |= {
        "Validation": partial(rules.findings, figures.findings),
        "Rows": partial(downloads.show_rows, first),
    }
    layout.tabs(views, "report")
    if figures.guarantee:
        text.note(guarantee.ABOUT_THE_COMMAND)
    running.command(run)


def finished_run(table: StoredTable, retry: Callable[[], None]) -> Run[Synthesize] | None:
    """The newest run, if it is done. An earlier run's verdicts would be taken for those of one that stopped."""
    run = running.newest(table, Synthesize)
    if run is None or run.state().status == "done":
        return running.latest(table, Synthesize)
    running.show(run, retry=retry)
    if run.state().is_active:
        first_look(table, run)
    earlier = state.workspace().finished(table, Synthesize)
    if earlier and not run.state().is_active and st.button("Go back to the last rows that were made"):
        for stopped in takewhile(lambda other: other.id != earlier[0].id, state.workspace().runs(table, Synthesize)):
            stopped.remove()
        st.rerun()
    return None


def generate(table: StoredTable, found: Rules | None) -> None:
    """The verdict stands above the form."""
    top = st.container()
    task, partial_table, can_serve = chosen_task(table, found)
    task, files = synthesizing.prepared(state.workspace(), table, task, partial_table)
    ahead = privacy.outlook_of(table, task.fitting.privacy, task.fitting.pool_below)
    privacy.questions(table, ahead)
    if task.fitting.epsilon:
        can_serve = guarantee.ahead(table, task, found)
    key, can_start = form_key(table), found is not None and can_serve
    if st.session_state.pop(f"{key} at once", False) and can_start:
        running.start(task, table, files)
    running.start_button("Generate", table, task, files, disabled=not can_start)
    run = finished_run(table, retry=partial(running.start, task, table, files))
    is_first = running.newest(table, Synthesize) is None
    with st.expander("What happens to each column", expanded=is_first, icon=":material/shield:"):
        privacy.treatments(guarantee.outlook(ahead) if task.fitting.epsilon else ahead)
    if run:
        figures = run.result.report
        with top:
            report.verdict(figures)
            if not task.fitting.epsilon:
                advice(figures, key)
        result(table, run, figures, task)
    elif found and is_first and not task.fitting.epsilon:
        rules_ahead(found, ahead)


def edit_rules(table: StoredTable, found: Rules | None) -> None:
    """Nothing, while they are being found."""
    if found:
        rules.editor(table, found)


def show(table: StoredTable) -> None:
    """Rules are found without being asked for."""
    search = synthesizing.unfinished_rule_search(state.workspace(), table)
    if search:
        running.show(search)
    layout.tabs({"Generate": generate, "Rules": edit_rules}, "synthesize", table, None if search else table.rules())


st.title("Synthesize")
show(state.current_table())
