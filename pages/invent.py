"""Make up a table from a ready schema, a description or the analyst's own schema, with no data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from tabstudio import hub
from tabstudio.errors import InputError
from tabstudio.invention.outline import Outline
from tabstudio.invention.ready import READY
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.model.settings import DEFAULT_ENCODER
from tabstudio.storage import documents, formats
from tabstudio.tasks.inventing import DraftSchema, Invent
from tabstudio.ui import downloads, forms, layout, rules, running, schema, state, text
from tabstudio.workspace.runs import Run

OFFERED = "offered schema"  # key of the session state


def same_but_for_the_sentence(first: Outline, second: Outline) -> bool:
    """Whether they give the same kind of rows."""
    return replace(first, about=second.about) == second


def offer(outline: Outline, dismiss: Callable[[], object], key: str) -> None:
    """Put a schema in the editor. If the analyst's own is there, ask first."""
    present = state.workspace().outline()
    is_taken = any(same_but_for_the_sentence(present, other) for other in (Outline(), outline, *READY.values()))
    is_refused = False
    if not is_taken:
        with st.container(border=True):
            question = "Replace the schema below with this one? To keep both, export yours first."
            text.box(question, "warn", outline.about or "Another schema")
            text.bullets(outline.lines())
            with st.container(horizontal=True):
                is_taken = st.button("Replace my schema", key=f"replace {key}")
                is_refused = st.button("Keep my schema", key=f"keep {key}")
    if is_taken:
        state.workspace().keep_outline(outline)
    if is_taken or is_refused:
        dismiss()
        st.rerun()


def ready_schemas() -> None:
    """A button for each, and one for a file."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Start from a ready schema", width="content")
        for name, outline in READY.items():
            if st.button(name.capitalize()):
                st.session_state[OFFERED] = outline
        with st.popover("Import schema"), text.errors_as_messages():
            if file := st.file_uploader("A schema file", key=f"import {state.count('imports')}"):
                st.session_state[OFFERED] = documents.loads(file.getvalue(), formats.OUTLINE, Outline, file.name)
                state.raise_count("imports")


def download_notices(*models: str) -> None:
    """Said before the button that would start a download is pressed."""
    if notices := list(filter(None, map(hub.download_notice, models))):
        text.note(" ".join(notices))


def description_and_settings(start: Outline, last: Invent | None) -> tuple[str, Asking]:
    """What the table is about, and the button that drafts its schema."""
    asking = last.settings if last else Asking()
    if asking.language_model == NO_MODEL:
        asking = replace(asking, language_model=Asking().language_model)
    top = st.container()
    with layout.settings_box():
        settings = forms.settings(asking, "asking", across=3)
        text.note("The language model runs on this computer, and the default needs 8 GB of memory.")
    with top:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            example = "orders of a small online bookshop"
            about = st.text_input("The table", start.about, placeholder=example, key=schema.key("about")).strip()
            running.start_button("Draft the schema", None, DraftSchema(about=about, settings=settings), primary=False)
        text.note("A language model drafts it from these words, in a few minutes. A draft often needs an edit.")
        download_notices(settings.language_model, DEFAULT_ENCODER)
    running.latest(None, DraftSchema)
    return about, settings


def is_ready(outline: Outline) -> bool:
    """If a schema that has columns is not, the page says why."""
    try:
        return bool(outline.fields and outline.checked_rules())
    except InputError as error:
        text.box(str(error), "warn", "The schema is not complete")
        return False


def buttons(outline: Outline, settings: Asking, last: Invent | None) -> None:
    """Invent the rows, or export the schema."""
    can_start = is_ready(outline)
    has_free_text = can_start and any(field.needs_texts for field in outline.fields)
    was_written = last is not None and last.settings.language_model != NO_MODEL
    label = "Have the language model write the free text, in place of filler words"
    if has_free_text and st.checkbox(label, was_written, key="written texts", persist_state="session"):
        download_notices(settings.language_model)
    else:
        settings = replace(settings, language_model=NO_MODEL)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        rows = st.number_input("Rows", 1, 10**9, last.rows if last else 1_000, key="invented rows", width=160)
        task = Invent(outline=outline, rows=rows, settings=settings)
        running.start_button("Invent the rows", None, task, disabled=not can_start)
        downloads.file_download("Export schema", documents.dumps(formats.OUTLINE, outline), "schema.json", icon=None)


def result(run: Run[Invent], outline: Outline) -> None:
    """The rows, under a warning. Those of another schema are put away."""
    followed = run.task.outline or Outline()
    if not same_but_for_the_sentence(followed, outline):
        text.note("The last rows are from an earlier schema. Invent the rows again to follow the one above.")
        if not st.toggle("Show the earlier rows", key=f"earlier {run.id}"):
            return
    rows, findings = run.result.rows, run.result.rule_findings
    text.box(
        f"These {len(rows):,} rows say nothing about the world. They pass {len(findings)} rules, with "
        f"{sum(finding.left for finding in findings):,} cells left broken.",
        "warn",
        "Invented, not learned from data",
    )
    if run.result.has(formats.INVENTION_NOTES):
        text.bullets(run.result.notes)
    name = f"{followed.about[:40] or 'table'} (invented)"
    views = {
        "Rows": partial(downloads.offer_and_preview, rows, "Download the rows", name),
        "Validation": partial(rules.findings, findings),
    }
    layout.tabs(views, "invented")
    with st.container(horizontal=True):
        downloads.add_to_workspace(rows.batches, name, run.id)
        st.button("Remove these rows", on_click=run.remove)
    running.command(run)


def show() -> None:
    """Offers are answered last, so that an edit made in the same moment counts as the analyst's work."""
    text.lead("Make up a table that does not exist yet. Take a ready schema, describe the table, or fill in the grid.")
    ready_schemas()
    start, last = schema.opened(), running.last_task(None, Invent)
    about, settings = description_and_settings(start, last)
    offers = st.container()
    outline = schema.editor(start, about)
    with offers:
        if OFFERED in st.session_state:
            offer(st.session_state[OFFERED], partial(st.session_state.pop, OFFERED), "chosen")
        for draft in state.workspace().finished(None, DraftSchema):
            offer(draft.result.outline, draft.remove, draft.id)
    buttons(outline, settings, last)
    if run := running.latest(None, Invent):
        result(run, outline)


st.title("Invent")
show()
