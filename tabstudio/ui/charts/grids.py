"""Heatmaps and bars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tabstudio.ui.charts import ACCENT, GREY, figure, labels, safe, shades

TEXT = "#6b747c"  # legible on a light and a dark page
CLICKABLE = 3_600


def heatmap(
    values: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    colour: str = ACCENT,
    *,
    top: float = 1,
    form: str = ".0%",
    greyed: np.ndarray | None = None,
    signed: bool = False,
    height: int | None = None,
    **axes: Any,
) -> go.Figure:
    """A click gives [row, column]."""
    values = np.array(values, float)
    shown = values if greyed is None else np.where(greyed, np.nan, values)
    scale = [[0, "#b4569c"], [0.5, "rgba(138,147,155,0.05)"], [1, colour]] if signed else shades(colour)
    gap = 1 if len(columns) <= 60 else 0
    traces = [
        go.Heatmap(
            z=shown,
            zmin=-top if signed else 0,
            zmax=top,
            colorscale=scale,
            xgap=gap,
            ygap=gap,
            hoverinfo="skip",
            showscale=values.shape[1] > 16,
            colorbar={"thickness": 10, "tickformat": form},
        )
    ]
    if greyed is not None:
        grey = [[0, "rgba(138,147,155,0.16)"], [1, "rgba(138,147,155,0.16)"]]
        traces.append(
            go.Heatmap(
                z=np.where(greyed, 1, np.nan), colorscale=grey, showscale=False, xgap=gap, ygap=gap, hoverinfo="skip"
            )
        )
    # A click on a heatmap selects nothing, so invisible markers lie over its cells.
    cells = np.argsort(-np.nan_to_num(np.abs(values), nan=-1), axis=None, kind="stable")[
        : min(CLICKABLE, np.isfinite(values).sum())
    ]
    ys, xs = np.unravel_index(np.sort(cells), values.shape)
    words = [format(value, form) if np.isfinite(value) and abs(value) >= 0.02 * top else "" for value in shown[ys, xs]]
    tips = [f"{safe(rows[y])} → {safe(columns[x])}: {values[y, x]:{form}}" for y, x in zip(ys, xs)]
    traces.append(
        go.Scatter(
            x=xs.tolist(),
            y=ys.tolist(),
            customdata=np.column_stack([ys, xs]).tolist(),
            text=words,
            hovertext=tips,
            hoverinfo="text",
            mode="markers+text" if len(columns) <= 16 else "markers",
            marker={"opacity": 0, "size": 12},
            textfont={"size": 11, "color": np.where(np.abs(values[ys, xs]) > 0.4 * top, "white", TEXT).tolist()},
            selected={"marker": {"opacity": 0}},
            unselected={"marker": {"opacity": 0}},
            showlegend=False,
        )
    )
    height = height or int(
        np.clip(150 + 26 * len(rows), 300, 640) if len(rows) <= 40 else min(150 + 12 * len(rows), 2_000)
    )
    chart = figure(*traces, height=height, hoverdistance=-1, hovermode="closest", **axes)
    bare = {"showgrid": False, "zeroline": False, "tickfont": {"size": 12 if len(columns) <= 30 else 9}}
    chart.update_xaxes(
        tickvals=list(range(len(columns))),
        ticktext=labels(columns, 22),
        range=[-0.5, len(columns) - 0.5],
        tickangle=-40 if len(columns) <= 30 else -90,
        **bare,
    )
    return chart.update_yaxes(
        tickvals=list(range(len(rows))), ticktext=labels(rows), range=[len(rows) - 0.5, -0.5], **bare
    )


def paired_bars(
    bands: Sequence[str], series: Mapping[str, tuple[Any, str]], form: str = ".0%", **axes: Any
) -> go.Figure:
    """`series` maps each name to its values and colour."""
    bars = (
        go.Bar(x=labels(bands, 22), y=list(values), name=safe(name), marker_color=colour)
        for name, (values, colour) in series.items()
    )
    return figure(*bars, barmode="group", **axes).update_xaxes(type="category").update_yaxes(tickformat=form)


def ranking(names: Sequence[str], values: Any, errors: Any = None, x: str = "", form: str = "") -> go.Figure:
    values = np.asarray(values)
    bars = go.Bar(
        y=labels(names, 36),
        x=values,
        orientation="h",
        marker_color=np.where(values >= 0, ACCENT, GREY),
        error_x={"array": errors, "color": GREY} if errors is not None else None,
    )
    return (
        figure(bars, x=x, height=110 + 24 * len(names))
        .update_yaxes(type="category", autorange="reversed")
        .update_xaxes(tickformat=form)
    )
