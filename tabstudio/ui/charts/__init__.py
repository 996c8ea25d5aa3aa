"""Plotly figures. Blue always means real, and orange synthetic or predicted."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from plotly.colors import hex_to_rgb

from tabstudio.report.page import REAL, SYNTHETIC
from tabstudio.wording import unused_name

__all__ = [
    "ACCENT",
    "GREY",
    "PLUM",
    "REAL",
    "SYNTHETIC",
    "click",
    "figure",
    "labels",
    "lasso",
    "safe",
    "shades",
    "show",
]

ACCENT = "#14958a"
PLUM = "#b4569c"  # the opposite of ACCENT
GREY = "#8a939b"
_KEPT_ENDING = 8  # characters of a shortened name, as names often differ only at the end


def safe(text: object) -> str:
    """Plotly reads HTML in labels, links included, and %{...} in templates."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def labels(names: Iterable[object], length: int = 28) -> list[str]:
    """Short, safe and all different."""
    short: list[str] = []
    for name in map(str, names):
        short.append(unused_name(_shortened(name, length), short))
    return [safe(name) for name in short]


def _shortened(name: str, length: int) -> str:
    if len(name) <= length:
        return name
    return f"{name[: length - _KEPT_ENDING - 1]}…{name[-_KEPT_ENDING:]}"


def shades(colour: str) -> list[list[Any]]:
    """From clear to solid, which works on a light and a dark page alike."""
    red, green, blue = hex_to_rgb(colour)
    opacities = {0: 0.04, 0.25: 0.45, 1: 1}  # by share of the scale
    return [[share, f"rgba({red},{green},{blue},{opacity})"] for share, opacity in opacities.items()]


def figure(*traces: Any, x: str = "", y: str = "", height: int = 320, **layout: Any) -> go.Figure:
    """In the app's layout. `x` and `y` are the titles of the axes."""
    chart = go.Figure(traces).update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 34, "b": 10},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0},
        xaxis={"title": safe(x), "automargin": True},
        yaxis={"title": safe(y), "automargin": True},
    )
    return chart.update_layout(**layout)


def show(chart: go.Figure, key: str, select: str | None = None) -> list[Any]:
    """Draw the chart. With `select` (points or lasso), returns the `customdata` of what the analyst picked."""
    config = {"displaylogo": False, "showSendToCloud": False, "toImageButtonOptions": {"scale": 2}}
    if select is None:
        st.plotly_chart(chart, key=key, config=config)
        return []
    modes: Any = ["lasso", "box", "points"] if select == "lasso" else "points"
    event = st.plotly_chart(chart, key=key, config=config, on_select="rerun", selection_mode=modes)
    return [_as_list(point["customdata"]) for point in event.selection.points if point.get("customdata") is not None]


def click(chart: go.Figure, key: str) -> list[Any] | None:
    """Draw the chart. Returns the `customdata` of a point that was just clicked, also if it was the last one too.

    Plotly takes a click on a selected point for its release, so each click is answered with a chart that has none.
    """
    clicks = st.session_state.get(f"{key} clicks", 0)
    event = st.session_state.get(f"{key} {clicks}")
    points = event["selection"]["points"] if event else []
    clicked = next((_as_list(point["customdata"]) for point in points if point.get("customdata") is not None), None)
    if clicked:
        clicks = st.session_state[f"{key} clicks"] = clicks + 1
    show(chart, f"{key} {clicks}", "points")
    return clicked


def lasso(chart: go.Figure, key: str) -> np.ndarray:
    """Draw a chart of rows. Returns the positions of those that the analyst drew around."""
    return np.array([position for position, *_ in show(chart, key, "lasso")], int)


def _as_list(data: Any) -> list[Any]:
    """A point's `customdata` comes back from the browser as a list, or as a dictionary by index."""
    return list(data.values()) if isinstance(data, dict) else data
