"""Gains, lift, reasons, and predictions before and after a change."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.thresholds import Flagging
from tabstudio.ui.charts import ACCENT, GREY, PLUM, SYNTHETIC, figure, labels, safe

_DOTTED = {"dash": "dot", "color": GREY}


def _with_threshold(chart: go.Figure, flagging: Flagging, height: float | None) -> go.Figure:
    """A dot at the share of rows that are flagged."""
    if flagging.flagged and height is not None:
        marker = {"size": 11, "color": ACCENT}
        share = flagging.flagged / flagging.rows
        chart.add_scatter(x=[share], y=[height], mode="markers", marker=marker, name="Threshold")
    return chart.update_xaxes(tickformat=".0%", title="Share of rows, the highest chance first")


def gains(points: pd.DataFrame, flagging: Flagging) -> go.Figure:
    """How many of the rows with the label are found, going down the ranked list."""
    share, found, best = (np.append(0, points[name]) for name in ("share", "found", "best"))
    chart = figure(
        go.Scatter(x=share, y=found, mode="lines", name="Model", line_color=SYNTHETIC),
        go.Scatter(x=[0, 1], y=[0, 1], mode="lines", name="At random", line=_DOTTED),
        go.Scatter(x=share, y=best, mode="lines", name="Perfect", line={"width": 1, "color": GREY}),
        y="Share found",
    )
    return _with_threshold(chart, flagging, flagging.recall).update_yaxes(tickformat=".0%")


def lift(points: pd.DataFrame, flagging: Flagging) -> go.Figure:
    """How many times as common the label is at the top of the list as among all rows."""
    chart = figure(
        go.Scatter(x=points["share"], y=points["lift"], mode="lines", name="Model", line_color=SYNTHETIC),
        go.Scatter(x=[0, 1], y=[1, 1], mode="lines", name="At random", line=_DOTTED),
        y="Lift",
    )
    return _with_threshold(chart, flagging, flagging.lift).update_yaxes(rangemode="tozero", hoverformat=".1f")


def effects(changes: pd.Series, unit: str) -> go.Figure:
    """A bar for each cell: to the right if it raises the prediction, and to the left if it lowers it."""
    bars = go.Bar(
        y=labels(changes.index, 44),
        x=changes,
        orientation="h",
        marker_color=np.where(changes >= 0, ACCENT, PLUM),
        texttemplate="%{x:+,.3~r}",
        textposition="auto",
        hoverinfo="skip",
    )
    chart = figure(bars, x=f"Effect, in {unit}", height=110 + 30 * len(changes))
    return chart.update_yaxes(type="category", autorange="reversed")


def before_and_after(before: pd.Series, after: pd.Series, outcome: Outcome) -> go.Figure:
    """Two histograms of a group's predictions."""
    histograms = [
        go.Histogram(x=values, name=name, marker_color=colour, opacity=0.65, bingroup="both", nbinsx=40)
        for name, values, colour in (("Before", before, GREY), ("After", after, SYNTHETIC))
    ]
    chart = figure(*histograms, y="Rows", barmode="overlay")
    title = safe(outcome.name[0].upper() + outcome.name[1:])
    return chart.update_xaxes(title=title, tickformat=".0%" if outcome.target.is_label else None)
