"""What ties a table's rows together, as a sentence and a diagram, and the choices that change it."""

import html
from collections.abc import Iterable, Iterator
from dataclasses import replace

import streamlit as st

from tabstudio.errors import InputError
from tabstudio.linked.finding import find_structure
from tabstudio.linked.structure import Structure
from tabstudio.synthesis.settings import NONE, Fitting
from tabstudio.table.roles.guessing import with_roles
from tabstudio.ui import privacy, text
from tabstudio.wording import counted, listed
from tabstudio.workspace.stored_table import StoredTable

_AUTOMATIC = ""
_SHOWN_COLUMNS = 10  # of a box


@st.cache_resource(max_entries=8, show_spinner="Looking for rows that belong together")
def _structure(_table: StoredTable, version: str, entity: str | None, time: str | None) -> Structure | None:
    return find_structure(with_roles(_table.learning_rows().included(), privacy.guesses(_table)), entity, time)


def choose(table: StoredTable, fitting: Fitting, key: str, is_open: bool) -> tuple[Fitting, bool]:
    """Show the structure. Returns `fitting` with the analyst's entity and time, and whether these can serve."""
    found, headline = _structure(table, table.roles_version, None, None), st.container()
    is_open = is_open and bool(found)
    with st.expander("How the rows belong together", expanded=is_open, icon=":material/account_tree:"):
        picture, (left, right) = st.container(), st.columns(2)
        included = [column for column in table.columns if column.included]
        with left:
            names = [column.name for column in included]
            entity = _pick("Entity", names, fitting.entity, found.entity if found else None, "draw each row alone", key)
        with right:
            names = [column.name for column in included if column.is_ordered]
            time = _pick("Time", names, fitting.time, found.time if found else None, "the rows are in no order", key)
    fitting = replace(fitting, entity=entity, time=time)
    try:
        structure = _structure(table, table.roles_version, entity, time)
    except InputError as error:
        with headline:
            text.box(str(error), "bad")
        return fitting, False
    with headline:
        _headline(structure, found, table.size)
    with picture:
        if structure:
            st.html(diagram(structure, [column.name for column in included]))
        else:
            text.note("Each row is drawn alone. If several rows are one customer's, say, choose that column.")
    return fitting, True


def _pick(label: str, names: list[str], start: str | None, found: str | None, without: str, key: str) -> str | None:
    words = {_AUTOMATIC: f"Automatic (found: {found or NONE})", NONE: f"None: {without}"}
    words |= {name: name for name in names}
    choices = list(words)
    chosen = st.selectbox(
        label,
        choices,
        choices.index(start) if start in words else 0,
        format_func=words.__getitem__,
        key=f"{key} {label.lower()}",
        persist_state="session",
        help=f"Flag: `--{label.lower()}`",
    )
    return chosen or None


def _headline(structure: Structure | None, found: Structure | None, size: int) -> None:
    if structure:
        sampled = f" This is of a sample of {structure.rows:,} rows." if structure.rows < size else ""
        text.box(" ".join(_details(structure)) + sampled, heading=f"{structure.sentence}.")
    elif found:
        text.box(f"The real table has a structure, which these rows will not keep. {found.sentence}.", "warn")


def _details(structure: Structure) -> Iterator[str]:
    if structure.time:
        yield f"Time is {structure.time}: {structure.rhythm}."
    if structure.is_series:
        yield "Each series is drawn as a new path."
    elif structure.levels:
        yield f"Each {structure.levels[0].noun} is drawn whole."
    if structure.lookups:
        yield f"Looked up, and kept real: {listed(lookup.key for lookup in structure.lookups)}."


def diagram(structure: Structure, names: list[str]) -> str:
    """HTML: a box for each level with its columns, then one for the rows, and under them one for each lookup."""
    looked_up = {name for lookup in structure.lookups for name in lookup.columns}
    taken = looked_up | {name for level in structure.levels for name in level.columns}
    parts = []
    for level in structure.levels:
        own = [name for name in level.columns if name not in looked_up]
        parts.append(_box(counted(level.count, level.noun), own, structure.time))
        sizes = f"{level.fewest:,} to {level.most:,}" if level.fewest < level.most else f"{level.most:,}"
        parts.append(f'<div class="ts-arrow">each has<br>{sizes}</div>')
    own = [name for name in names if name not in taken]
    parts.append(_box(counted(structure.rows, structure.row_noun), own, structure.time))
    lookups = [
        _box(f"Looked up by {lookup.key} ({lookup.count:,})", lookup.columns, None, "ts-lookup")
        for lookup in structure.lookups
    ]
    return "".join(f'<div class="ts-levels">{"".join(line)}</div>' for line in (parts, lookups) if line)


def _box(title: str, names: Iterable[str], time: str | None, style: str = "") -> str:
    """The time comes first in a box that is too small for all its columns."""
    names = list(names)
    if len(names) > _SHOWN_COLUMNS + 1:
        names.sort(key=lambda name: name != time)
        names[_SHOWN_COLUMNS:] = [f"and {len(names) - _SHOWN_COLUMNS} more"]
    chips = (
        f'<span class="ts-marked">{html.escape(name)} (time)</span>'
        if name == time
        else f"<span>{html.escape(name)}</span>"
        for name in names
    )
    return f'<div class="ts-level {style}"><b>{html.escape(title)}</b>{"".join(chips)}</div>'
