"""Correcting a database's links, keys, lookups and roles."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from tabstudio.linked.link_edits import with_key, with_link, with_lookup
from tabstudio.linked.link_finding import check_links
from tabstudio.table.columns import ROLES
from tabstudio.table.database import Link, Links
from tabstudio.table.roles.guessing import Guess
from tabstudio.tasks.databases import Linked
from tabstudio.ui import databases, downloads, layout, state, text
from tabstudio.wording import listed
from tabstudio.workspace.databases import StoredDatabase

EDITS, REMARK = "database edits", "database remark"  # keys of the session state
_PREVIEW_ROWS = 100


def _keep(stored: StoredDatabase, linked: Linked, links: Links, switched: str | None = None) -> None:
    """Store links that can hold, and say which lookups they turned into new tables."""
    check_links(linked.database, links)
    stored.keep_links(links)
    if along := [name for name in linked.links.lookups if name not in (*links.lookups, switched)]:
        st.session_state[REMARK] = f"Now made new too, as what they point to is: {listed(along, 30)}."
    state.raise_count(EDITS)
    st.rerun()


def remark() -> None:
    """On what the last change brought with it."""
    if REMARK in st.session_state:
        text.box(st.session_state.pop(REMARK), "warn")


def links(stored: StoredDatabase, linked: Linked) -> None:
    """A line for each link, and the form that corrects one."""
    lines = [
        (str(line.link), line.shape, line.orphans, line.blanks, line.childless, line.reason)
        for line in linked.description.links
    ]
    if lines:
        headings = ["Link", "Shape", "Orphans", "Blanks", "Childless parents", "Why"]
        st.dataframe(pd.DataFrame(lines, columns=headings), hide_index=True, height=layout.grid_height(len(lines)))
    key = f"{stored.id} {state.count(EDITS)}"
    with st.container(border=True):
        old = st.selectbox("Link to correct", linked.links.links, None, placeholder="a new link", key=f"link {key}")
        new = _picked_link(linked, old, f"{key} {old}")
        with st.container(horizontal=True):
            is_saved = st.button(
                "Save the link" if old else "Add the link", type="primary", disabled=new in (None, old)
            )
            is_removed = bool(old) and st.button("Remove the link")
        with text.errors_as_messages():
            if is_saved or is_removed:
                _keep(stored, linked, with_link(linked.links, old, new if is_saved else None))


def _picked_link(linked: Linked, old: Link | None, key: str) -> Link | None:
    left, middle, right, last = st.columns(4)
    names = list(linked.database.tables)
    child = left.selectbox("From table", names, names.index(old.child) if old else None, key=f"child {key}")
    with middle:
        start = old.columns if old and old.child == child else ()
        columns = _picked_columns("From columns", linked, child, start, key)
    parent = right.selectbox("To table", names, names.index(old.parent) if old else None, key=f"parent {key}")
    with last:
        start = old.parent_columns if old and old.parent == parent else linked.links.keys.get(parent or "", ())
        parent_columns = _picked_columns("To columns", linked, parent, start, key)
    return Link(child, columns, parent, parent_columns) if child and parent and columns and parent_columns else None


def _picked_columns(label: str, linked: Linked, table: str | None, start: tuple[str, ...], key: str) -> tuple[str, ...]:
    names = linked.database.tables[table].names if table else []
    return tuple(st.multiselect(label, names, start, key=f"{label} {key} {table}", disabled=not table))


def tables(stored: StoredDatabase, linked: Linked) -> None:
    """A line for each table; and for one of them, its switch, its key, its roles and its first rows."""
    lines = [(t.name, t.rows, ", ".join(t.key), t.part, t.reason) for t in linked.description.tables]
    grid = pd.DataFrame(lines, columns=["Table", "Rows", "Primary key", "Part", "Why"])
    st.dataframe(grid, hide_index=True, height=layout.grid_height(len(lines)))
    key = f"{stored.id} {state.count(EDITS)}"
    with st.container(border=True):
        left, middle, right = st.columns(3, vertical_alignment="bottom")
        name = left.selectbox("Table to correct", list(linked.database.tables), key=f"corrected {stored.id}")
        was_lookup, old_key = name in linked.links.lookups, linked.links.keys.get(name, ())
        with middle:
            new_key = _picked_columns("Primary key", linked, name, old_key, key)
        if new_key != old_key and middle.button("Save the key", type="primary"):
            with text.errors_as_messages():
                _keep(stored, linked, with_key(linked.links, name, new_key))
        if right.button("Make it new, as a subject" if was_lookup else "Keep it as it is, as a lookup"):
            with text.errors_as_messages():
                _keep(stored, linked, with_lookup(linked.links, name, not was_lookup), name)
        if was_lookup:
            text.note("It is a lookup, so its real rows are sent as they are, whatever the roles of its columns.")
        with text.errors_as_messages():
            _roles(stored, linked, name, key)
        downloads.show_rows(linked.database.tables[name].take(slice(_PREVIEW_ROWS)), height=250)


def _roles(stored: StoredDatabase, linked: Linked, name: str, key: str) -> None:
    table = linked.database.tables[name]
    pointers = {column: link.parent for link in linked.links.from_table(name) for column in link.columns}
    guesses = databases.guesses(stored, name)
    free = [column for column in table.columns if column.name not in pointers]
    lines = [(c.name, c.kind, guesses[c.name].role, _why(guesses[c.name])) for c in free]
    grid = pd.DataFrame(lines, columns=["Column", "Kind", "Role", "Why this role"])
    st.dataframe(grid, hide_index=True, height=layout.grid_height(len(lines)))
    if pointers:
        text.note(f"These follow their links, and need no role: {listed(pointers, 30)}.")
    if not free:
        return
    left, middle, _ = st.columns(3)
    column = left.selectbox("Column to correct", [c.name for c in free], key=f"column {stored.id} {name}")
    now = guesses[column].role
    role = middle.selectbox(
        "Role", ROLES, ROLES.index(now), key=f"role {key} {name} {column}", help="Flag: `--columns`"
    )
    if role != now:
        replace(table.column(column), role=role)  # refuses a role that its kind cannot have
        stored.keep_role(name, column, role)
        state.raise_count(EDITS)
        st.rerun()


def _why(guess: Guess) -> str:
    return guess.reason if guess.is_sure else f"{guess.reason} Taken to be so, to be safe."
