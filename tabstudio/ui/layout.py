"""Tabs, grids and links, as every page has them."""

from collections.abc import Callable, Mapping
from typing import Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tabstudio.ui import text


def tabs(views: Mapping[str, Callable[..., object]], key: str, *arguments: object) -> None:
    """Only the open tab's view is run, with `arguments`."""
    for tab, view in zip(st.tabs(list(views), key=f"tabs {key}", on_change="rerun"), views.values()):
        if tab.open:
            with tab, text.errors_as_messages():
                view(*arguments)


def grid(count: int, across: int, alignment: Literal["top", "bottom"] = "bottom") -> list[DeltaGenerator]:
    """At least `count` cells, line by line."""
    return [cell for _ in range(0, count, across) for cell in st.columns(across, vertical_alignment=alignment)]


def settings_box() -> DeltaGenerator:
    """For the choices that few analysts need."""
    return st.expander("Settings", icon=":material/tune:")


def link_onward(page: str, label: str) -> None:
    """To the page where the work goes on."""
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")


def grid_height(line_count: int) -> int | Literal["content"]:
    """A short grid is shown whole, and a long one scrolls."""
    return "content" if line_count <= 25 else 700
