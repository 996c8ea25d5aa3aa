"""See how a database's tables are linked, correct that, widen a table, and synthesize them all."""

from dataclasses import replace
from functools import partial

import streamlit as st

from tabstudio.errors import InputError
from tabstudio.linked.widening import relatives, widen
from tabstudio.sources import urls
from tabstudio.storage import documents, formats
from tabstudio.tasks.databases import Linked, Widen
from tabstudio.ui import (
    database_synthesis,
    databases,
    downloads,
    forms,
    layout,
    link_editor,
    loading,
    running,
    state,
    text,
)
from tabstudio.ui.charts.diagram import diagram
from tabstudio.wording import counted
from tabstudio.workspace.databases import LINKS, StoredDatabase

OF_ONE_TABLE = ("sheet", "stack_sheets", "all_sheets", "table", "query")  # reading options


def chosen_database() -> StoredDatabase | None:
    """The newest, until the analyst picks another."""
    workspace = state.workspace()
    stored, faults = workspace.databases.all()
    for database_id, fault in faults.items():
        text.box(fault, "bad")
        st.button("Delete the damaged database", key=database_id, on_click=workspace.delete, args=(database_id,))
    by_id = {database.id: database for database in stored}
    current = by_id.get(st.session_state.get(databases.DATABASE_ID, ""), stored[-1] if stored else None)
    if current and len(stored) > 1:
        key = f"database picker {current.id}"
        st.selectbox(
            "Database",
            list(by_id),
            list(by_id).index(current.id),
            format_func=lambda database_id: by_id[database_id].name,
            key=key,
            on_change=lambda: st.session_state.update({databases.DATABASE_ID: st.session_state[key]}),
            width=400,
        )
    return current


def make_table(stored: StoredDatabase, linked: Linked) -> None:
    """One table with what it takes from the others, for the pages that work on one."""
    text.note(
        "Give a table the columns of its parents, and counts and sums of its children. Relations, Predict and "
        "Features then work across tables."
    )
    left, right = st.columns([1, 2])
    name = left.selectbox(
        "Table to widen", list(linked.database.tables), key=f"widened {stored.id}", help="Flag: `--table`"
    )
    possible = relatives(linked.links, name)
    taken = right.multiselect(
        "Take from", possible, possible, key=f"taken {stored.id} {name} {possible}", help="Flag: `--take`"
    )
    real = linked.database.tables[name]
    if not len(real):
        raise InputError(f'"{name}" has no rows.')
    wide = widen(linked.database, linked.links, name, taken)
    downloads.add_to_workspace(lambda: iter([wide]), f"{name}, widened" if taken else name, "widened")
    text.note(f"{counted(len(wide), 'row')}, with {counted(len(wide.columns) - len(real.columns), 'new column')}.")
    downloads.show_rows(wide.take(slice(downloads.PREVIEW_ROWS)))
    if taken:
        source = replace(stored.source, reading=replace(stored.info.reading, table=name))
        running.task_command(*stored.prepared(Widen(table=source, take=() if taken == possible else tuple(taken))))


def source(stored: StoredDatabase, linked: Linked | None = None) -> None:
    """Rename it, read it again, go back to the links that were found, or delete it."""
    name = st.text_input("Name", stored.name, key=f"name {stored.id} {stored.name}", width=400)
    if name.strip() != stored.name:
        with text.errors_as_messages():
            stored.rename(name)
            st.rerun()
    if not stored.is_upload:
        text.note(f"It is read from {stored.place}, which is never written to.")
    reading = stored.info.reading
    with st.expander("Reading options"):
        reading = forms.settings(reading, f"reading {stored.id}", skip=OF_ONE_TABLE)
    with st.container(horizontal=True):
        if st.button("Read again"):
            stored.read_again(reading)
            st.rerun()
        if (stored.info.links or stored.info.roles) and st.button("Undo my changes to links and roles"):
            stored.forget_edits()
            state.raise_count(link_editor.EDITS)
            st.rerun()
        if linked:
            content = partial(documents.dumps, formats.LINKS, linked.links)
            downloads.file_download("Download the links", content, LINKS.name, help="For `--links`")
        with st.popover("Delete this database", icon=":material/delete:"):
            st.write("Its results are deleted too, and its jobs are stopped. Your own files are not touched.")
            st.button("Delete for good", type="primary", on_click=state.workspace().delete, args=(stored.id,))


def ask_for_password(stored: StoredDatabase) -> None:
    """It was forgotten when the app stopped."""
    with st.form("password", border=False, clear_on_submit=True):
        password = st.text_input("Password", type="password", width=400, help="It is never stored.")
        if st.form_submit_button("Connect", type="primary"):
            urls.remember_password(stored.info.origin, password)
            st.rerun()


def show(stored: StoredDatabase) -> None:
    """The diagram, and the tabs."""
    linked = None
    with text.errors_as_messages():
        linked = databases.linked(stored)
    if linked is None:
        if urls.is_url(stored.place) and state.may_use_paths():
            ask_for_password(stored)
        source(stored)
        return
    described = linked.description
    text.lead(f"{stored.name} has {described.summary}")
    st.graphviz_chart(diagram(described))
    text.note(
        f"{described.treatment} An arrow leads from a child to its parent, with a fork at the end that has many rows. "
        "It is dashed unless the database declares it."
    )
    if notes := linked.database.notes:
        with st.expander(f"What the reader did ({len(notes)})"):
            text.bullets(note.text for note in notes)
    link_editor.remark()
    if described.warnings:
        text.box(" ".join(described.warnings), "warn", "To check")
    views = {
        "Synthesize": database_synthesis.show,
        "Links": link_editor.links,
        "Tables and roles": link_editor.tables,
        "Make a table": make_table,
        "Source": source,
    }
    layout.tabs(views, f"database {stored.id}", stored, linked)


st.title("Database")
current = chosen_database()
if current is None:
    text.lead(
        "Load tables that point to each other, to see how they are linked and to make a synthetic copy of all of them "
        "that still joins."
    )
with st.expander("Add another database", icon=":material/add:", key=f"add {current.id}") if current else st.container():
    loading.database_sources()
loading.pending()
if current:
    show(current)
