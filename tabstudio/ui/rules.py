"""The rule editor: switch rules off, see the rows that break one, change it, or write a new one."""

import typing
from collections.abc import Callable, Sequence
from dataclasses import MISSING, replace
from functools import partial
from typing import Any, Protocol

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.rules.base import Family, NamesColumn, Rule
from tabstudio.rules.registry import RULES
from tabstudio.rules.ruleset import Finding, Rules
from tabstudio.settings import Option, options
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.ui import downloads, forms, layout, loading, running, state, text
from tabstudio.workspace.stored_table import StoredTable
from tabstudio.workspace.table_tasks import RefreshRules


class RuleKeeper(Protocol):
    """Where the edited rules are kept: with a stored table, or in the schema of an invented one."""

    @property
    def id(self) -> str:
        """Sets its widgets apart from those of another."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those that a rule can name."""

    def swap_rule(self, old: Rule | None, new: Rule | None) -> None:
        """`new` in the place of `old`. Without `new`, `old` is deleted."""

    def write_rule(self, new: Rule, old: Rule | None = None) -> None:
        """As `swap_rule`, but raises if the rule does not fit."""


def editor(table: StoredTable, rules: Rules) -> None:
    """The analyst's own rules come first."""
    families = typing.get_args(Family)
    listed = sorted(rules.rules, key=lambda rule: (rule.found, families.index(rule.family)))
    text.note("Synthetic rows obey each rule that is on. A rule that a few real rows break is offered, switched off.")
    rule_list(table, listed, RULES, partial(_exceptions, table))
    _whole_set_buttons(table, rules)
    for run in state.workspace().finished(table, RefreshRules)[:1]:
        running.command(run)


def rule_list(
    keeper: RuleKeeper,
    listed: list[Rule],
    kinds: Sequence[type[Rule]],
    show_exceptions: Callable[[Rule], None] | None = None,
) -> None:
    """The switches, and the forms to change or add a rule. `show_exceptions` is for rules that have real rows."""
    key = f"rules {keeper.id} {hash(tuple((str(rule), rule.enabled) for rule in listed))}"
    if listed:
        _switches(keeper, listed, key, has_real_rows=bool(show_exceptions))
        with st.expander("Change a rule, or see the rows that break it" if show_exceptions else "Change a rule"):
            places = range(len(listed))
            place = st.selectbox("Rule", places, None, format_func=lambda n: str(listed[n]), key=f"{key} open")
            if place is not None:
                _form(keeper, type(listed[place]), listed[place])
                if show_exceptions:
                    show_exceptions(listed[place])
    with st.expander("Add a rule"):
        by_title = {kind.title: kind for kind in kinds}
        _form(keeper, by_title[st.selectbox("Kind of rule", sorted(by_title))], None)


def findings(found: Sequence[Finding]) -> None:
    """What validation saw of each rule, the most broken first."""
    ordered = sorted(found, key=lambda finding: -finding.broken)
    lines = [(finding.rule, finding.family, finding.broken, finding.how, finding.left) for finding in ordered]
    st.dataframe(pd.DataFrame(lines, columns=["Rule", "Kind", "Cells broken", "Repair", "Left"]), hide_index=True)


def _switches(keeper: RuleKeeper, listed: list[Rule], key: str, has_real_rows: bool) -> None:
    lines = [(rule.enabled, str(rule), rule.family, rule.exceptions or None) for rule in listed]
    grid = pd.DataFrame(lines, columns=["On", "Rule", "Kind", "Real rows that break it"])

    def save() -> None:
        for place, changes in st.session_state[key]["edited_rows"].items():
            rule = listed[int(place)]
            keeper.swap_rule(rule, replace(rule, enabled=changes["On"]))

    st.data_editor(
        grid,
        key=key,
        hide_index=True,
        disabled=list(grid)[1:],
        column_order=None if has_real_rows else list(grid)[:2],
        on_change=save,
        placeholder="",
        column_config={
            "On": st.column_config.CheckboxColumn(width=50, pinned=not has_real_rows),
            "Rule": st.column_config.TextColumn(width=560),
            "Real rows that break it": st.column_config.NumberColumn(format="percent"),
        },
    )


def _form(keeper: RuleKeeper, kind: type[Rule], old: Rule | None) -> None:
    """The fields of a rule of this kind, to change `old` or to add one."""
    shown = [option for option in options(kind) if option.field.title]
    key = f"rule {keeper.id} {kind.title} {hash(str(old))}"
    values = {}
    for option, cell in zip(shown, layout.grid(len(shown), 3)):
        default = None if option.default is MISSING else option.default
        start = getattr(old, option.name) if old else default
        with cell:
            values[option.name] = _field(option, start, keeper.columns, f"{key} {option.name}")
    with st.container(horizontal=True):
        is_saved = st.button("Save the rule" if old else "Add the rule", key=f"{key} save")
        if old and st.button("Delete the rule"):
            keeper.swap_rule(old, None)
            st.rerun()
    if is_saved:
        with text.errors_as_messages():
            empty = [option.label for option in shown if values[option.name] is None and option.default is MISSING]
            if empty:
                raise InputError(f"Choose: {', '.join(empty)}.")
            keeper.write_rule(kind(**values), old)
            st.rerun()


def _field(option: Option, value: Any, columns: Sequence[Column], key: str) -> Any:
    label, marker = option.label, option.marker(NamesColumn)
    choices = [column.name for column in columns if marker.accepts(column)] if marker else list(option.choices)
    if marker and option.is_repeated:
        return tuple(st.multiselect(label, choices, [name for name in value or () if name in choices], key=key))
    if marker or choices:
        return st.selectbox(label, choices, choices.index(value) if value in choices else None, key=key)
    if option.is_repeated:
        return forms.lines(label, value or (), key=key, placeholder="One a line")
    if option.type is bool:
        return st.checkbox(label, value, key=key)
    if option.type is float:
        return st.number_input(label, value=None if value is None else float(value), format="%g", key=key)
    return st.text_input(label, value or "", key=key).strip() or None


@st.cache_resource(max_entries=1, show_spinner="Reading the rows")
def _real_rows(_table: StoredTable, version: str) -> Table:
    return _table.learning_rows()


def _exceptions(table: StoredTable, rule: Rule) -> None:
    with text.errors_as_messages():
        real = _real_rows(table, table.version)
        rule.check(real)
        broken = real.where(rule.broken(real))
        text.note(f"{len(broken):,} of {len(real):,} real rows break it.")
        if len(broken):
            downloads.show_rows(broken.take(slice(downloads.PREVIEW_ROWS)))


def _whole_set_buttons(table: StoredTable, rules: Rules) -> None:
    with st.container(horizontal=True):
        downloads.file_download("Export rules", documents.dumps(formats.RULES, rules), "rules.json", icon=None)
        with st.popover("Import rules"), text.errors_as_messages():
            file = loading.as_upload(st.file_uploader("A rules file"))
            if file and st.button("Replace the rules with these"):
                table.import_rules(file)
                st.rerun()
        if st.button("Find rules again", help="Your own rules and switches are kept, and deleted rules stay away."):
            running.start(RefreshRules(table=table.cells), table)
        if rules.deleted and st.button("Find deleted rules again"):
            table.change_rules(lambda now: replace(now, deleted=()))
            running.start(RefreshRules(table=table.cells), table)
    downloads.real_values_notice("A rules file")
