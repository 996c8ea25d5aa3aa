"""What will happen to each column in a synthetic table, and the questions about roles that are left to the analyst."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from tabstudio.privacy.levels import DIFFERENTIAL, PROMISES, Level
from tabstudio.privacy.outlook import Outlook, Treatment, outlook
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.columns import Role
from tabstudio.table.edits import Edit
from tabstudio.table.roles.guessing import Guess, guess_roles
from tabstudio.ui import layout, text
from tabstudio.workspace.stored_table import StoredTable

_ASKED_AT_ONCE = 4
_DIFFERENTIAL = "differential"


def guesses(table: StoredTable) -> dict[str, Guess]:
    """Each column's role, as synthesis would take it."""
    return _guesses(table, table.roles_version)


@st.cache_resource(max_entries=2, show_spinner="Looking at the columns")
def _guesses(_table: StoredTable, version: str) -> dict[str, Guess]:
    return guess_roles(_table.learning_rows())


def outlook_of(table: StoredTable, level: Level, pool_below: int) -> Outlook:
    """Under these settings."""
    return _outlook(table, table.roles_version, level, pool_below)


@st.cache_resource(max_entries=4, show_spinner="Looking at the columns")
def _outlook(_table: StoredTable, version: str, level: Level, pool_below: int) -> Outlook:
    return outlook(_table.learning_rows(), level, pool_below)


def choose_level(start: Level, key: str) -> Level:
    """The one choice about privacy."""
    return _choose(PROMISES, start, key)


def choose_level_or_noise(start: Fitting, key: str) -> Level | None:
    """The same with a third level, differential privacy, for which it returns None."""
    promises: dict[Any, str] = {**PROMISES, _DIFFERENTIAL: DIFFERENTIAL}
    chosen = _choose(promises, _DIFFERENTIAL if start.epsilon else start.privacy, key)
    return None if chosen == _DIFFERENTIAL else chosen


def _choose(promises: Mapping[Any, str], start: str, key: str) -> Any:
    levels = list(promises)
    return st.radio(
        "Privacy",
        levels,
        levels.index(start),
        format_func=str.capitalize,
        captions=list(promises.values()),
        horizontal=len(levels) < 3,
        key=f"{key} privacy",
        persist_state="session",
        help="Flag: `--privacy`, or `--epsilon`" if _DIFFERENTIAL in levels else "Flag: `--privacy`",
    )


def questions(table: StoredTable, ahead: Outlook) -> None:
    """One for each role that was guessed to be safe. An answer is kept as the column's role."""
    unsure = [treatment for treatment in ahead.treatments if not treatment.guess.is_sure]
    for treatment in unsure[:_ASKED_AT_ONCE]:
        words, buttons = st.columns([3, 2], vertical_alignment="center")
        with words:
            text.box(
                f"{treatment.guess.reason} They are replaced, to be safe.", "warn", f"Is {treatment.column} private?"
            )
        with buttons, st.container(horizontal=True):
            _answer(table, treatment, "Yes, replace it", treatment.guess.role)
            _answer(table, treatment, "No, it is no secret", "plain")


def _answer(table: StoredTable, treatment: Treatment, label: str, role: Role) -> None:
    key = f"role {table.id} {treatment.column} {role}"
    if st.button(label, key=key):
        table.edit({treatment.column: Edit(role=role)})
        st.rerun()


def treatments(ahead: Outlook) -> None:
    """A line for each column, those whose values are replaced first."""
    ordered = sorted(ahead.treatments, key=lambda treatment: treatment.guess.role == "plain")
    lines = [(each.column, each.guess.role, each.happens, each.guess.reason) for each in ordered]
    st.dataframe(
        pd.DataFrame(lines, columns=["Column", "Role", "In the synthetic table", "Why this role"]),
        hide_index=True,
        height=layout.grid_height(len(lines)),
    )
    text.note(" ".join([ahead.subjects, *ahead.warnings]))
    layout.link_onward("columns", "Change a role on the Columns page")
