"""Widgets for a settings class, made from its fields."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import streamlit as st

from tabstudio.settings import Option, Settings, options
from tabstudio.table.columns import Column
from tabstudio.table.splits import columns_to_split_by
from tabstudio.ui import layout, state

S = TypeVar("S", bound=Settings)
_MAY_NAME_A_FOLDER = ("encoder", "language_model")


def widget(option: Option, value: Any, key: str, choices: Sequence[str] | None = None, unpicked: str = "none") -> Any:
    """One that suits the option's type, and starts at `value`. `choices` turns a text field into a picker.

    While that is empty, it shows `unpicked`.
    """
    common: dict[str, Any] = {"key": key, "help": f"{option.about} Flag: `{option.flag}`", "persist_state": "session"}
    when_empty = "automatic" if choices is None else unpicked
    choices = choices or option.choices
    if choices:
        index = choices.index(value) if value in choices else None
        return st.selectbox(option.label, choices, index, placeholder=when_empty, **common)
    if option.type is bool:
        return st.checkbox(option.label, value, **common)
    if option.is_repeated:
        return lines(option.label, value, placeholder=f"{option.about}\nOne a line.", **common)
    if option.type is str:
        return _text_widget(option, value, common | {"placeholder": when_empty})
    return _number_widget(option, value, common | {"placeholder": when_empty})


def lines(label: str, values: Sequence[str], **how: Any) -> tuple[str, ...]:
    """Several typed values, one a line. Unlike a multiselect, it keeps text that is not confirmed with Enter."""
    by_line = {" ".join(str(value).splitlines()).strip(): value for value in values}
    typed = st.text_area(label, "\n".join(by_line), height="content", **how)
    return tuple(by_line.get(line, line) for line in map(str.strip, typed.splitlines()) if line)


def _text_widget(option: Option, value: str | None, common: dict[str, Any]) -> str | None:
    may_be_folder = option.name in _MAY_NAME_A_FOLDER
    is_locked = may_be_folder and not state.may_use_paths()
    typed = st.text_input(option.label, value or "", disabled=is_locked, **common).strip()
    if is_locked:
        return value
    if not typed:
        return option.default
    return state.model_name(typed) if may_be_folder else typed


def _number_widget(option: Option, value: float | None, common: dict[str, Any]) -> float | None:
    low, high = (None if bound is None else option.type(bound) for bound in option.bounds)
    if option.default is not None:
        return st.number_input(option.label, low, high, option.type(value), **common)
    # Only a widget that starts out empty can be emptied again.
    st.session_state.setdefault(common["key"], value)
    return st.number_input(option.label, low, high, None, **common)


def values(
    start: Settings,
    key: str,
    only: Collection[str] | None = None,
    skip: Collection[str] = (),
    choices: Mapping[str, Sequence[str]] | None = None,
    across: int = 4,
    unpicked: str = "none",
) -> dict[str, Any]:
    """A grid of widgets that start at `start`, and what is chosen in them, by field."""
    shown = [option for option in options(type(start)) if option.name not in (*skip, "device")]  # the sidebar has it
    if only is not None:
        shown = [option for option in shown if option.name in only]
    chosen = {}
    for option, cell in zip(shown, layout.grid(len(shown), across)):
        name = option.name
        with cell:
            chosen[name] = widget(option, getattr(start, name), f"{key} {name}", (choices or {}).get(name), unpicked)
    return chosen


def settings(start: S, key: str, **how: Any) -> S:
    """`start`, with what is chosen in the widgets of `values`."""
    return replace(start, **values(start, key, **how))


def split(start: S, key: str, columns: Sequence[Column]) -> S:
    """How rows are held out. The column is asked for only when it is needed, among those that suit."""
    left, right = st.columns(2)
    with left:
        chosen: dict[str, Any] = values(start, key, ["split"], across=1) | {"by": None}
    if chosen["split"] != "random":
        names, earlier = columns_to_split_by(columns, chosen["split"]), vars(start)["by"]
        place = names.index(earlier) if earlier in names else 0
        key = f"{key} by {chosen['split']}"
        chosen["by"] = right.selectbox("Split by", names, place, key=key, persist_state="session", help="Flag: `--by`")
    return replace(start, **chosen)
