"""Choices that start from a table's entities and time: how rows are held out, and which rows are earlier."""

from dataclasses import replace
from typing import Any, TypeVar

import streamlit as st

from tabstudio.features.settings import NO_ENTITY, Searching
from tabstudio.settings import Settings
from tabstudio.table.splits import columns_to_split_by
from tabstudio.tasks.splitting import ROWS_TO_LOOK_AT, ProposedSplit, propose_split, propose_timeline
from tabstudio.ui import forms, text
from tabstudio.workspace.stored_table import StoredTable

S = TypeVar("S", bound=Settings)
TIMELINE_FIELDS = ("earlier_rows", "entity", "time", "earlier_targets")


@st.cache_data(max_entries=32, show_spinner="Looking for entities and time")
def _proposed_split(_table: StoredTable, version: str, target: str) -> ProposedSplit | None:
    """Here and below, `version` is for the cache."""
    return propose_split(_table.rows(0, ROWS_TO_LOOK_AT), target)


@st.cache_data(max_entries=8, show_spinner="Looking for entities and time")
def _proposed_timeline(_table: StoredTable, version: str) -> tuple[tuple[str, ...], str | None]:
    return propose_timeline(_table.rows(0, ROWS_TO_LOOK_AT))


def proposed_for(default: S, table: StoredTable, target: str) -> S:
    """The settings for a table's first run: with the split that it suggests, if any."""
    proposed = _proposed_split(table, table.roles_version, target)
    suggested: dict[str, Any] = {"split": proposed.split, "by": proposed.by} if proposed else {}
    return replace(default, **suggested)


def split(start: S, key: str, table: StoredTable, target: str) -> S:
    """`forms.split`, with the reason for the split that the table suggests, or a warning if it is left at random."""
    proposed = _proposed_split(table, table.roles_version, target)
    if proposed is None:
        return forms.split(start, key, table.columns)
    chosen = forms.split(start, f"{key} {proposed.by}", table.columns)
    if vars(chosen)["split"] == "random":
        text.box(f'{proposed.reason} Hold out by {proposed.split}, on "{proposed.by}".', "warn")
    elif vars(chosen)["by"] == proposed.by:
        text.note(f"Proposed for this table. {proposed.reason} {proposed.alternative}")
    return chosen


def earlier_rows(start: Searching, key: str, table: StoredTable) -> Searching:
    """Whether a search looks back, and then along which columns."""
    off = replace(start, earlier_rows=False, entity=(), time=None, earlier_targets=False)
    if not forms.values(start, key, ["earlier_rows"], across=1)["earlier_rows"]:
        return off
    names, times = [column.name for column in table.columns], columns_to_split_by(table.columns, "time")
    if not times:
        text.box("No column holds dates or numbers that could say which rows are earlier.", "warn")
        return off
    entity, time = (start.entity, start.time) if start.time else _proposed_timeline(table, table.roles_version)
    left, middle, right = st.columns(3, vertical_alignment="bottom")
    chosen = left.multiselect(
        "Entity",
        names,
        [name for name in entity if name in names],
        key=f"{key} entity",
        persist_state="session",
        placeholder="none: the table is one history",
        help="Whose row it is. Flag: `--entity`",
    )
    with middle:
        when = forms.values(replace(start, time=time), key, ["time"], choices={"time": times}, across=1)
    with right:
        targets = forms.values(start, key, ["earlier_targets"], across=1)
    return replace(start, earlier_rows=True, entity=tuple(chosen) or (NO_ENTITY,), **when, **targets)
