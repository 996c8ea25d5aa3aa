"""Heatmaps and bars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tabstudio.relations.matrices import ColumnMatrix
from tabstudio.ui.charts import ACCENT, GREY, PLUM, figure, labels, safe, shades

TEXT = "#000037"  # in a chart, Streamlit turns this into the theme's own text colour
OPACITY_UNDER_FIGURES = 0.72  # at most, so that they can be read in every cell, in either theme
MAX_CLICKABLE_CELLS = 3_600
MAX_COLUMNS_WITH_FIGURES = 16  # a wider heatmap has a colour bar instead
MAX_COLUMNS_WITH_LARGE_NAMES = 30
MAX_COLUMNS_WITH_GAPS = 60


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
    """Shades from zero, or if `signed` from `-top`, to `top`. `form` formats a value. A click gives [row, column]."""
    values = np.array(values, float)
    shown = values if greyed is None else np.where(greyed, np.nan, values)
    gap = 1 if len(columns) <= MAX_COLUMNS_WITH_GAPS else 0
    cell_style = {"xgap": gap, "ygap": gap, "hoverinfo": "skip"}
    traces = [_shaded_cells(shown, colour, top, form, signed).update(cell_style)]
    if greyed is not None:
        traces.append(_grey_cells(greyed).update(cell_style))
    traces.append(_cell_markers(values, shown, rows, columns, top, form))
    height = height or _heatmap_height(len(rows))
    chart = figure(*traces, height=height, hoverdistance=-1, hovermode="closest", **axes)
    return _with_names(chart, rows, columns)


def column_matrix(matrix: ColumnMatrix) -> go.Figure:
    """Cosines with their signs, or shares with grey where they may be noise."""
    values, names = matrix.off_diagonal, matrix.columns
    if matrix.below_floor is None:
        return heatmap(values, names, names, signed=True, form=".2f")
    # Many columns have a colour bar in place of figures, so weak links can take the whole scale.
    top = 1 if len(names) <= 16 else max(0.1, np.nanmax(values))
    return heatmap(values, names, names, greyed=matrix.below_floor, top=top)


def masks(hidden: np.ndarray, strategies: Sequence[str], columns: Sequence[str]) -> go.Figure:
    """Hidden cells in colour. Each run of rows is named once, by the strategy that masked it."""
    chart = heatmap(hidden.astype(float), strategies, columns, height=380)
    chart.data = chart.data[:1]  # without the markers that take clicks
    ticks = ["" if name == above else name for above, name in zip([None, *strategies], strategies)]
    return chart.update_traces(showscale=False).update_yaxes(ticktext=ticks)


def _shaded_cells(shown: np.ndarray, colour: str, top: float, form: str, signed: bool) -> go.Heatmap:
    diverging = [[0, PLUM], [0.5, "rgba(138,147,155,0.05)"], [1, colour]]
    has_figures = shown.shape[1] <= MAX_COLUMNS_WITH_FIGURES
    return go.Heatmap(
        z=shown,
        opacity=OPACITY_UNDER_FIGURES if has_figures else 1,
        zmin=-top if signed else 0,
        zmax=top,
        colorscale=diverging if signed else shades(colour),
        showscale=not has_figures,
        colorbar={"thickness": 10, "tickformat": form},
    )


def _grey_cells(greyed: np.ndarray) -> go.Heatmap:
    grey = "rgba(138,147,155,0.16)"
    return go.Heatmap(z=np.where(greyed, 1, np.nan), colorscale=[[0, grey], [1, grey]], showscale=False)


def _cell_markers(
    values: np.ndarray, shown: np.ndarray, rows: Sequence[str], columns: Sequence[str], top: float, form: str
) -> go.Scatter:
    """A click on a heatmap selects nothing, so invisible markers lie over its cells. They carry the figures too."""
    ys, xs = _largest_cells(values)
    is_written = np.isfinite(shown) & (np.abs(shown) >= 0.02 * top)
    return go.Scatter(
        x=xs.tolist(),
        y=ys.tolist(),
        customdata=np.column_stack([ys, xs]).tolist(),
        text=[format(shown[y, x], form) if is_written[y, x] else "" for y, x in zip(ys, xs)],
        hovertext=[f"{safe(rows[y])} → {safe(columns[x])}: {values[y, x]:{form}}" for y, x in zip(ys, xs)],
        hoverinfo="text",
        mode="markers+text" if len(columns) <= MAX_COLUMNS_WITH_FIGURES else "markers",
        marker={"opacity": 0, "size": 12},
        textfont={"size": 12, "color": TEXT},
        selected={"marker": {"opacity": 0}},
        unselected={"marker": {"opacity": 0}, "textfont": {"color": TEXT}},  # or a click would fade the figures
        showlegend=False,
    )


def _largest_cells(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows and the columns of the cells that can be clicked, in reading order."""
    sizes = np.nan_to_num(np.abs(values), nan=-1)
    largest_first = np.argsort(-sizes, axis=None, kind="stable")
    count = min(MAX_CLICKABLE_CELLS, np.isfinite(values).sum())
    return np.unravel_index(np.sort(largest_first[:count]), values.shape)


def _heatmap_height(row_count: int) -> int:
    if row_count <= 40:
        return int(np.clip(150 + 26 * row_count, 300, 640))
    return min(150 + 12 * row_count, 2_000)


def _with_names(chart: go.Figure, rows: Sequence[str], columns: Sequence[str]) -> go.Figure:
    """Name a heatmap's rows from the top down, and its columns."""
    has_room = len(columns) <= MAX_COLUMNS_WITH_LARGE_NAMES
    style = {"showgrid": False, "zeroline": False, "tickfont": {"size": 12 if has_room else 9}}
    chart.update_xaxes(
        tickvals=list(range(len(columns))),
        ticktext=labels(columns, 22),
        range=[-0.5, len(columns) - 0.5],
        tickangle=-40 if has_room else -90,
        **style,
    )
    chart.update_yaxes(tickvals=list(range(len(rows))), ticktext=labels(rows), range=[len(rows) - 0.5, -0.5], **style)
    return chart


def paired_bars(
    bands: Sequence[str], series: Mapping[str, tuple[Any, str]], form: str = ".0%", **axes: Any
) -> go.Figure:
    """A bar for each series in each band. `series` maps each name to its values and colour."""
    bars = [
        go.Bar(x=labels(bands, 22), y=list(values), name=safe(name), marker_color=colour)
        for name, (values, colour) in series.items()
    ]
    chart = figure(*bars, barmode="group", **axes)
    return chart.update_xaxes(type="category").update_yaxes(tickformat=form)


def intervals(spans: Mapping[str, tuple[Sequence[float], Sequence[str], str]], x: str) -> go.Figure:
    """A bar for each name, from its low to its high. `spans` has those with the middle, as numbers and as words."""
    traces = []
    for name, ((low, middle, high), words, colour) in spans.items():
        style = {"y": [safe(name)] * 3, "showlegend": False, "hoverinfo": "skip", "cliponaxis": False}
        bar = go.Scatter(x=[low, high], mode="lines", line={"color": colour, "width": 14}, opacity=0.55, **style)
        figures = go.Scatter(
            x=[low, middle, high],
            mode="markers+text",
            marker={"color": colour, "size": [0, 18, 0], "symbol": "diamond", "opacity": 1},
            text=[f"{safe(words[0])}  ", safe(words[1]), f"  {safe(words[2])}"],
            textposition=["middle left", "top center", "middle right"],
            textfont={"color": TEXT},
            **style,
        )
        traces += [bar, figures]
    ends = [number for numbers, _, _ in spans.values() for number in numbers]
    margin = 0.2 * (max(ends) - min(ends)) or 1
    chart = figure(*traces, x=x, height=190)
    chart.update_xaxes(range=[min(ends) - margin, max(ends) + margin], showticklabels=False, zeroline=False)
    return chart.update_yaxes(type="category", range=[len(spans) - 0.5, -0.7], showgrid=False)


def ranking(names: Sequence[str], values: Any, errors: Any = None, x: str = "", form: str = "") -> go.Figure:
    """Horizontal bars from the top down, grey where they are negative."""
    values = np.asarray(values)
    bars = go.Bar(
        y=labels(names, 36),
        x=values,
        orientation="h",
        marker_color=np.where(values >= 0, ACCENT, GREY),
        error_x={"array": errors, "color": GREY} if errors is not None else None,
    )
    chart = figure(bars, x=x, height=110 + 24 * len(names))
    return chart.update_yaxes(type="category", autorange="reversed").update_xaxes(tickformat=form)
