"""The database that this browser tab is working on, read once and kept in memory."""

import streamlit as st

from tabstudio.errors import InputError
from tabstudio.linked.link_finding import FoundLinks, search_links
from tabstudio.sources.databases import ReadDatabase
from tabstudio.sources.reading import Reading
from tabstudio.table.roles.guessing import Guess, guess_roles
from tabstudio.tasks.databases import Linked
from tabstudio.ui import state
from tabstudio.workspace.databases import Origin, StoredDatabase

DATABASE_ID = "database id"  # a key of the session state


def add(origin: Origin, reading: Reading) -> None:
    """Keep a database in the workspace, and choose it for this tab."""
    st.session_state[DATABASE_ID] = state.workspace().databases.add(origin, reading, read).id


def read(stored: StoredDatabase) -> ReadDatabase:
    """With the roles that the analyst chose."""
    if not (stored.is_upload or state.may_use_paths()):
        raise InputError("This database is read by its path or URL, which is off while others can reach the app.")
    return stored.with_roles(_read(stored, stored.cells_version))


@st.cache_resource(max_entries=2, show_spinner="Reading the tables")
def _read(_stored: StoredDatabase, version: str) -> ReadDatabase:
    return _stored.read()


def linked(stored: StoredDatabase) -> Linked:
    """With the analyst's links, or else those that are declared or found."""
    return _linked(stored, read(stored), repr((stored.cells_version, stored.info)))


@st.cache_resource(max_entries=2, show_spinner="Checking the links")
def _linked(_stored: StoredDatabase, _database: ReadDatabase, version: str) -> Linked:
    found = _found(_database, repr((_stored.cells_version, _stored.info.roles)))
    return Linked.of(_database, _stored.info.links, found)


@st.cache_resource(max_entries=2, show_spinner="Finding the links")
def _found(_database: ReadDatabase, version: str) -> FoundLinks:
    return search_links(_database)


def guesses(stored: StoredDatabase, name: str) -> dict[str, Guess]:
    """The role of each column of a table."""
    return _guesses(stored, name, repr((stored.cells_version, stored.info.roles.get(name))))


@st.cache_resource(max_entries=20, show_spinner="Looking at the columns")
def _guesses(_stored: StoredDatabase, name: str, version: str) -> dict[str, Guess]:
    return guess_roles(read(_stored).tables[name])
