"""The rule editor: switch rules off, see the rows that break one, change it, or write a new one."""

import dataclasses
import typing
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.rules.base import Rule, accepts
from tabstudio.rules.conflicts import check_together
from tabstudio.rules.ruleset import RULE_TYPES, Finding, Rules
from tabstudio.storage import documents, formats
from tabstudio.table.table import Table
from tabstudio.ui import downloads, state, text
from tabstudio.workspace.jobs import FindRules
from tabstudio.workspace.tables import StoredTable

FAMILIES = ("logic", "monotonic", "range", "type")
_HIDDEN = ("rule", "enabled", "found", "exceptions", "lookup", "names")
_LABELS = {
    "low": "Lowest",
    "high": "Highest",
    "strict": "Never equal",
    "by_day": "Compare days only",
    "falling": "Never rises",
    "step": "Step (1 for whole numbers, 0.01 for two decimals)",
    "masks": "Masks (# a digit, @ a capital, ~ a small letter)",
    "values": "Has one of these values",
    "when_blank": "Or is blank",
    "tolerance": "Allowed rounding",
}


def _real_rows(table: StoredTable) -> Table:
    return _read(table, repr((table.id, table.info.cells, table.columns)))


@st.cache_resource(max_entries=1, show_spinner="Reading the rows")
def _read(_table: StoredTable, version: str) -> Table:
    return _table.learning_rows()


def _swap(table: StoredTable, old: Rule | None, new: Rule | None) -> None:
    """By value and on the newest file, so that a change made in another tab is kept."""

    def change(rules: Rules | None) -> Rules:
        now: list[Any] = list(rules.rules if rules else ())
        place = now.index(old) if old in now else len(now)
        now[place : place + 1] = [new] if new else []
        return Rules(tuple(now), rules.columns if rules else table.columns)

    table.change_rules(change)


def _field(field: dataclasses.Field, value: Any, rows: Table, key: str) -> Any:
    label, origin = (
        field.metadata.get("label") or _LABELS.get(field.name, field.name.capitalize()),
        typing.get_origin(field.type),
    )
    if "takes" in field.metadata:
        names = [name for name in rows.names if accepts(field.metadata["takes"], rows, name)]
        if origin is tuple:
            return tuple(st.multiselect(label, names, [name for name in value or () if name in names], key=key))
        return st.selectbox(label, names, names.index(value) if value in names else None, key=key)
    if origin is Literal:
        return st.selectbox(label, typing.get_args(field.type), typing.get_args(field.type).index(value), key=key)
    if origin is tuple:
        return tuple(
            st.multiselect(
                label, value or (), value, accept_new_options=True, placeholder="Type one, then Enter", key=key
            )
        )
    if field.type is bool:
        return st.checkbox(label, value, key=key)
    if field.type is float:
        return st.number_input(label, value=float(value), format="%g", key=key)
    return st.text_input(label, value or "", key=key).strip() or None


def _form(table: StoredTable, rules: Rules, kind: type[Rule], old: Rule | None, rows: Table) -> None:
    fields = [field for field in dataclasses.fields(kind) if field.name not in _HIDDEN]
    key, values = f"rule {table.id} {kind.title} {hash(str(old))}", {}
    for field, cell in zip(
        fields, [cell for _ in range(0, len(fields), 3) for cell in st.columns(3, vertical_alignment="bottom")]
    ):
        with cell:
            start = getattr(old, field.name) if old else None if field.default is dataclasses.MISSING else field.default
            values[field.name] = _field(field, start, rows, f"{key} {field.name}")
    with st.container(horizontal=True):
        save = st.button("Save the rule" if old else "Add the rule", key=f"{key} save")
        if old and st.button("Delete the rule"):
            _swap(table, old, None)
            st.rerun()
    if save:
        with text.errors_as_messages():
            if open_ := [
                f.metadata["label"] for f in fields if values[f.name] is None and f.default is dataclasses.MISSING
            ]:
                raise InputError(f"Choose: {', '.join(open_)}.")
            new = kind(**values)
            check_together(
                [*(rule for rule in rules.enabled if rule != old and set(rule.columns) <= set(rows.names)), new], rows
            )
            _swap(table, old, replace(new, exceptions=float(new.broken(_real_rows(table)).mean())))
            st.rerun()


def _switch(table: StoredTable, listed: list[Rule], key: str) -> None:
    for place, changes in st.session_state[key]["edited_rows"].items():
        _swap(table, listed[int(place)], replace(listed[int(place)], enabled=changes["On"]))


def editor(table: StoredTable, rules: Rules) -> None:
    listed: list[Rule] = sorted(rules.rules, key=lambda rule: (rule.found, FAMILIES.index(rule.family)))
    text.note("Synthetic rows obey each rule that is on. A rule that a few real rows break is offered, switched off.")
    grid = pd.DataFrame(
        [(rule.enabled, str(rule), rule.family, rule.exceptions or None) for rule in listed],
        columns=["On", "Rule", "Kind", "Real rows that break it"],
    )
    key = f"rules {table.id} {hash(tuple((str(rule), rule.enabled) for rule in listed))}"
    st.data_editor(
        grid,
        key=key,
        hide_index=True,
        disabled=list(grid)[1:],
        on_change=_switch,
        args=(table, listed, key),
        placeholder="",
        column_config={
            "On": st.column_config.CheckboxColumn(width=50),
            "Rule": st.column_config.TextColumn(width=560),
            "Real rows that break it": st.column_config.NumberColumn(format="percent"),
        },
    )
    rows = Table.blank(table.columns)  # the real ones are read only when they are needed
    with st.expander("Change a rule, or see the rows that break it"):
        if (
            place := st.selectbox(
                "Rule", range(len(listed)), None, format_func=lambda n: str(listed[n]), key=f"{key} open"
            )
        ) is not None:
            _form(table, rules, type(listed[place]), listed[place], rows)
            with text.errors_as_messages():
                listed[place].check(rows)
                broken = np.flatnonzero(listed[place].broken(real := _real_rows(table)))
                text.note(f"{len(broken):,} of {len(real):,} real rows break it.")
                if len(broken):
                    downloads.show_rows(real.take(broken[:500]))
    with st.expander("Add a rule"):
        kinds = {kind.title: kind for kind in RULE_TYPES}
        _form(table, rules, kinds[st.selectbox("Kind of rule", list(kinds))], None, rows)
    with st.container(horizontal=True):
        st.download_button("Export rules", documents.dumps(formats.RULES, rules), "rules.json", on_click="ignore")
        with st.popover("Import rules"), text.errors_as_messages():
            if (file := st.file_uploader("A rules file")) and st.button("Replace the rules with these"):
                imported = documents.loads(file.getvalue(), formats.RULES, Rules, file.name)
                check_together(imported.enabled, rows)
                table.change_rules(lambda _: replace(imported, columns=rules.columns))
                st.rerun()
        if st.button("Find rules again", help="Your own rules and switches are kept."):
            state.workspace().start(FindRules(), table)
            st.rerun()


def findings(found: list[Finding]) -> None:
    lines = [(f.rule, f.family, f.broken, f.how, f.left) for f in sorted(found, key=lambda f: -f.broken)]
    st.dataframe(pd.DataFrame(lines, columns=["Rule", "Kind", "Cells broken", "Repair", "Left"]), hide_index=True)
