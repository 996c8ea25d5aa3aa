"""Widgets for a settings class, made from its fields."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from tabstudio.settings import Option, Settings
from tabstudio.table.columns import Column
from tabstudio.ui import state

S = TypeVar("S", bound=Settings)
_FOLDERS = ("encoder", "language_model")  # settings that may name a path


def widget(option: Option, value: Any, key: str, choices: list[str] | None = None) -> Any:
    common: dict[str, Any] = {"key": key, "help": f"{option.about} Flag: `{option.flag}`", "persist_state": "session"}
    empty = "none" if choices is not None else "automatic"
    if choices := choices or list(option.choices):
        index = choices.index(value) if value in choices else None
        return st.selectbox(
            option.label,
            choices,
            None if option.default is None and value is None else index,
            placeholder=empty,
            **common,
        )
    if option.type is bool:
        return st.checkbox(option.label, value, **common)
    if option.repeated:
        return tuple(
            st.multiselect(option.label, value, value, accept_new_options=True, placeholder=option.about, **common)
        )
    if option.type is str:
        locked = option.name in _FOLDERS and not state.may_use_paths()
        typed = st.text_input(option.label, value or "", placeholder=empty, disabled=locked, **common)
        typed = state.model_name(typed) if option.name in _FOLDERS else typed.strip()
        return value if locked else typed or option.default
    low, high = (None if side is None else option.type(side) for side in (option.low, option.high))
    # Only a widget that starts out empty can be emptied again.
    if option.default is None:
        st.session_state.setdefault(key, value)
    start = None if option.default is None else option.type(value)
    return st.number_input(option.label, low, high, start, placeholder=empty, **common)


def values(
    start: Settings,
    key: str,
    only: Collection[str] | None = None,
    skip: Collection[str] = (),
    choices: Mapping[str, list[str]] | None = None,
    across: int = 4,
) -> dict[str, Any]:
    """A grid of widgets that start at `start`. `choices` turns text fields, such as a column's name, into pickers."""
    options = [o for o in start.options() if (only is None or o.name in only) and o.name not in skip]
    cells = [cell for _ in range(0, len(options), across) for cell in st.columns(across, vertical_alignment="bottom")]
    chosen = {}
    for option, cell in zip(options, cells):
        with cell:
            chosen[option.name] = widget(
                option, getattr(start, option.name), f"{key} {option.name}", (choices or {}).get(option.name)
            )
    return chosen


def settings(start: S, key: str, **layout: Any) -> S:
    return type(start)(**vars(start) | values(start, key, **layout))


def split(start: S, key: str, columns: Sequence[Column]) -> S:
    """How rows are held out. The column is asked for only when it is needed, among those that suit."""
    left, right = st.columns(2)
    with left:
        chosen: dict[str, Any] = values(start, key, ["split"], across=1) | {"by": None}
    if chosen["split"] != "random":
        fitting = [c for c in columns if c.is_ordered or chosen["split"] == "group"]
        likeliest = ("date", "timestamp") if chosen["split"] == "time" else ("identifier", "label")
        names = [c.name for c in sorted(fitting, key=lambda c: c.kind not in likeliest)]
        earlier = vars(start)["by"]
        place, key = names.index(earlier) if earlier in names else 0, f"{key} by {chosen['split']}"
        chosen["by"] = right.selectbox("Split by", names, place, key=key, persist_state="session", help="Flag: `--by`")
    return type(start)(**vars(start) | chosen)
