"""The editor of an invented table's schema: its columns, how they go together, and its rules."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.invention import tendencies
from tabstudio.invention.distributions import SKEWS
from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.invention.roles import ROLES
from tabstudio.rules.base import Rule
from tabstudio.rules.combinations import Combinations
from tabstudio.rules.registry import RULES
from tabstudio.table.columns import Column
from tabstudio.table.kinds import kind_names
from tabstudio.ui import layout, rules, state, text

VALUES = "A range (1 to 100, or 2024-01-01 to 2024-12-31), labels (small, medium, large), or a pattern (ORD-#####)."
TYPICAL = (
    "For a range, its middle value. For labels, a share for each (50, 30, 20); yes/no has yes first. For an "
    "identifier or a person, how many rows share one."
)
SKEW = "Right: mostly low, with a few high values. Left: the reverse. Bell: as many above as below."
ROLE = "Made-up people, places and companies. Choose the kind text, and leave the values empty."
TOGETHER = (
    "`a rises with b` or `a falls with b`; also `rises slightly with` and `rises strongly with`.\n\n"
    "`a depends on b: label = ...; label = ...`, each with a typical value, a range, some of the labels of `a`, or "
    "their shares (30%, 70%).\n\n`a is 1 to 5 days after b`, also in hours or minutes; `a is 2 to 10 above b`."
)
# Keys of the session state.
OPENED, SAVED, FRESH_GRIDS = "schema", "saved schema", "schemas"


def key(name: str) -> str:
    """For a widget that starts afresh with each schema that is put in."""
    return f"schema {state.count(FRESH_GRIDS)} {name}"


def opened() -> Outline:
    """The schema as the widgets first showed it. They hold the analyst's edits as changes to that.

    They start afresh if the schema was replaced, here or in another tab.
    """
    stored = state.workspace().outline()
    if replace(stored, rules=()) != st.session_state.get(SAVED) or key("grid") not in st.session_state:
        state.raise_count(FRESH_GRIDS)
        st.session_state[OPENED], st.session_state[SAVED] = stored, replace(stored, rules=())
    return st.session_state[OPENED]


def editor(start: Outline, about: str) -> Outline:
    """The schema as it is on screen. Each edit is saved as it is made."""
    columns_tab, tendencies_tab, rules_tab = st.tabs(["Columns", "How columns go together", "Rules"])
    with columns_tab:
        fields = _field_grid(start.fields)
    typed = tendencies_tab.text_area(
        "Tendencies, one a line",
        "\n".join(start.tendencies),
        "content",
        key=key("tendencies"),
        placeholder="\n".join(tendencies.EXAMPLES),
    )
    tendencies_tab.markdown(TOGETHER)
    edited = Outline(about, fields, (), tuple(filter(None, map(str.strip, typed.splitlines()))))
    outline = replace(edited, rules=state.workspace().outline().rules)
    if edited != st.session_state[SAVED]:
        state.workspace().keep_outline(outline)
        st.session_state[SAVED] = edited
    with rules_tab:
        _rule_editor(outline)
    return outline


def _field_grid(fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """Empty lines are left out."""
    config = {
        "Column": st.column_config.TextColumn(width=125),
        "Kind": st.column_config.SelectboxColumn(options=kind_names(), required=True, default="label", width=105),
        "Values": st.column_config.TextColumn(width=200, help=VALUES),
        "Typical or shares": st.column_config.TextColumn(width=130, help=TYPICAL),
        "Skew": st.column_config.SelectboxColumn(options=SKEWS, width=65, help=SKEW),
        "Blank %": st.column_config.NumberColumn(min_value=0, max_value=99, width=80),
        "Role": st.column_config.SelectboxColumn(options=ROLES, width=95, help=ROLE),
        "Description": st.column_config.TextColumn(width=200),
    }
    lines = list(map(_as_line, fields))
    types = dict.fromkeys(config, "str") | {"Blank %": "float"}
    grid = st.data_editor(
        pd.DataFrame(lines, columns=list(config)).astype(types),
        key=key("grid"),
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
        height=layout.grid_height(len(lines)),
        column_config=config,
    )
    text.note(f"Add a column in the last line. Values: {VALUES} A computed column needs none.")
    filled = grid.fillna(dict.fromkeys(config, "") | {"Kind": "label", "Blank %": 0})
    edited = (_as_field(*line) for line in filled.itertuples(index=False))
    return tuple(field for field in edited if field.name or field.description or field.values)


def _as_line(field: Field) -> tuple[Any, ...]:
    typical, blanks = field.shares or field.typical, round(100 * field.blanks, 8) or None
    return (
        field.name,
        field.kind,
        field.values,
        typical,
        field.skew or None,
        blanks,
        field.role or None,
        field.description,
    )


def _as_field(
    name: str, kind: str, values: str, typical: str, skew: str, blanks: float, role: str, about: str
) -> Field:
    field = Field(name.strip(), kind, about, values, skew=skew, blanks=round(blanks / 100, 10), role=role)
    has_shares = kind in kind_names() and field.is_listed
    return replace(field, shares=typical) if has_shares else replace(field, typical=typical)


@dataclass(frozen=True)
class _SchemaRules:
    """Keeps the rule editor's changes in the workspace's schema."""

    id: str
    columns: tuple[Column, ...]

    def swap_rule(self, old: Rule | None, new: Rule | None) -> None:
        state.workspace().keep_outline(state.workspace().outline().with_rule(new, old))

    def write_rule(self, new: Rule | str, old: Rule | None = None) -> None:
        outline = state.workspace().outline().with_rule(new, old)
        outline.checked_rules()
        state.workspace().keep_outline(outline)


def _rule_editor(outline: Outline) -> None:
    try:
        keeper = _SchemaRules(key("rules"), outline.columns)
    except InputError:
        text.note("The rules are shown once the columns are complete.")
        return
    listed = []
    for place, rule in enumerate(outline.rules):
        try:
            listed.append(outline.parsed(rule))
        except InputError as error:
            text.box(str(error), "warn", f"“{rule}” does not fit the columns")
            if st.button("Delete this rule", key=key(f"misfit {place}")):
                others = outline.rules[:place] + outline.rules[place + 1 :]
                state.workspace().keep_outline(replace(outline, rules=others))
                st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        examples = "Such as start <= end, or age > 17, or gross = net * 1.2"
        typed = st.text_input("Type a rule", key=key(f"typed {len(outline.rules)}"), placeholder=examples).strip()
        st.button("Add the typed rule")  # leaving the field adds it too
    if typed:
        with text.errors_as_messages():
            keeper.write_rule(typed)
            st.rerun()
    rules.rule_list(keeper, listed, [kind for kind in RULES if kind is not Combinations])
