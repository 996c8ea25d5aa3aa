"""Lines and scatter plots."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import qualitative

from tabstudio.features.findings import Findings
from tabstudio.relations.matrices import Relations, strongest
from tabstudio.report.page import REAL, SYNTHETIC
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table
from tabstudio.ui.charts import ACCENT, GREY, figure, labels, safe

History = Sequence[Mapping[str, float]]


def _line(history: History, key: str, name: str, colour: str) -> go.Scatter:
    points = [point for point in history if key in point]
    return go.Scatter(
        x=[p["epoch"] for p in points],
        y=[p[key] for p in points],
        name=safe(name),
        mode="lines+markers",
        line_color=colour,
        marker_size=4,
    )


def learning(history: History) -> go.Figure:
    lines = _line(history, "training", "Training rows", GREY), _line(history, "validation", "Validation rows", ACCENT)
    return figure(*lines, x="Epoch", y="Loss on hidden cells")


def compared(histories: Mapping[str, History], key: str, y: str) -> go.Figure:
    colours = [ACCENT, *qualitative.Safe] * len(histories)
    return figure(
        *(_line(history, key, name, colour) for (name, history), colour in zip(histories.items(), colours)),
        x="Epoch",
        y=y,
    )


def network(relations: Relations, given_others: bool) -> go.Figure:
    links = strongest(relations, min(2 * len(relations.columns), 80), given_others)
    graph = nx.Graph([(i, j, {"length": 1.3 - share**0.5}) for i, j, share in links])
    distances = dict(nx.shortest_path_length(graph, weight="length"))
    apart = 1 + max((d for row in distances.values() for d in row.values()), default=0) / 2
    places = nx.kamada_kawai_layout(graph, {a: {b: distances[a].get(b, apart) for b in graph} for a in graph})
    lines = [
        go.Scatter(
            x=[places[i][0], places[j][0]],
            y=[places[i][1], places[j][1]],
            mode="lines",
            hoverinfo="skip",
            line={"width": 1 + 9 * share**0.7, "color": ACCENT},
            opacity=0.15 + 0.35 * share**0.5,
        )
        for i, j, share in links
    ]
    xs, ys = np.reshape(list(places.values()), (-1, 2)).T
    nodes = go.Scatter(
        x=xs,
        y=ys,
        mode="markers+text",
        text=labels(relations.columns[n] for n in places),
        textposition="top center",
        textfont={"size": 14, "weight": 600},
        marker={"size": 12, "color": GREY},
        hoverinfo="text",
        cliponaxis=False,
    )
    chart = figure(*lines, nodes, height=max(560, 14 * len(places)), showlegend=False)
    return chart.update_xaxes(visible=False).update_yaxes(visible=False)


def row_map(points: pd.DataFrame, rows: Table, name: str) -> go.Figure:
    """A selection gives [place in `points`]."""
    values, column = rows.rows[name], rows.column(name)

    def dots(chosen: np.ndarray, **how: object) -> go.Scatter:
        tips = [safe(f"row {row + 1:.0f}: {value}") for row, value in zip(points["row"][chosen], values[chosen])]
        return go.Scatter(
            x=points["x"][chosen],
            y=points["y"][chosen],
            customdata=np.flatnonzero(chosen)[:, None].tolist(),
            mode="markers",
            hovertext=tips,
            hoverinfo="text",
            **how,
        )

    if column.is_ordered:
        ends = {"tickvals": [0.02, 1], "ticktext": ["low", "high"], "thickness": 10}
        traces = [
            dots(
                np.ones(len(rows), bool),
                marker={
                    "color": pd.Series(as_numbers(values)).rank(pct=True),
                    "colorscale": "Viridis",
                    "colorbar": ends,
                },
            )
        ]
    else:
        groups = values.fillna("(blank)")
        groups = groups.where(groups.isin(groups.value_counts().index[:9]), "(others)")
        traces = [
            dots((groups == label).to_numpy(), name=safe(label), marker_color=colour)
            for label, colour in zip(groups.value_counts().index, qualitative.Bold)
        ]
    return (
        figure(*traces, height=500, dragmode="lasso", legend={"y": 0, "yanchor": "top"})
        .update_xaxes(visible=False)
        .update_yaxes(visible=False)
    )


def unit_tokens(tokens: Mapping[str, tuple[np.ndarray, str]]) -> go.Figure:
    """Their largest parts, sorted by the first token's values, so that an unchanged one lies exactly on it."""
    units = np.array([unit for unit, _ in tokens.values()])
    order = np.argsort(-np.abs(units).max(0))[:40]
    order = order[np.argsort(-units[0, order])]
    lines = (
        go.Scatter(y=unit[order], name=name, line={"color": colour, "width": width})
        for (name, (unit, colour)), width in zip(tokens.items(), (5, 1.5))
    )
    return figure(*lines, x="The Unit token's 40 largest parts").update_xaxes(showticklabels=False)


def audit(changes: pd.DataFrame, tolerance: float) -> go.Figure:
    bars = [
        go.Histogram(
            x=np.log10(rows["change"].clip(1e-9)),
            name=str(name),
            marker_color=colour,
            xbins={"start": -9.25, "size": 0.25},
            opacity=0.75,
        )
        for (name, rows), colour in zip(changes.groupby("experiment", sort=False), (ACCENT, "#b4569c", GREY))
    ]
    chart = figure(*bars, x="Change in the Unit token", y="Passes", barmode="overlay")
    chart.update_xaxes(
        tickvals=list(range(-8, 1, 2)), ticktext=["1e-8", "1e-6", "1e-4", "0.01", "1"], range=[-9.4, 0.6]
    )
    return chart.add_vline(
        np.log10(tolerance),
        line_dash="dot",
        line_color=GREY,
        annotation_text=" CHANGED from here",
        annotation_position="top right",
    )


def calibration(bands: pd.DataFrame) -> go.Figure:
    ends = [bands.min(axis=None), bands.max(axis=None)]
    ideal = go.Scatter(x=ends, y=ends, mode="lines", line={"dash": "dot", "color": GREY}, name="Perfect")
    return figure(
        ideal,
        go.Scatter(x=bands["said"], y=bands["seen"], name="Model", line_color=SYNTHETIC),
        x="Predicted",
        y="Real",
        height=380,
    )


def residuals(truth: pd.Series, predicted: pd.Series) -> go.Figure:
    """A selection gives [row]."""
    errors = (as_numbers(truth) - as_numbers(predicted)) / (86_400 if truth.dtype.kind == "M" else 1)
    rows = np.arange(min(len(truth), 3_000))
    dots = go.Scatter(
        x=predicted.iloc[rows],
        y=errors[rows],
        customdata=rows[:, None].tolist(),
        mode="markers",
        marker={"color": REAL, "opacity": 0.45, "size": 5},
    )
    return figure(dots, x="Predicted", y="Real minus predicted", height=380, dragmode="lasso").add_hline(
        0, line_color=GREY
    )


def feature_curve(findings: Findings) -> go.Figure:
    curve = findings.curve
    line = go.Scatter(
        x=[p.count for p in curve],
        y=[p.score for p in curve],
        error_y={"array": [p.error for p in curve], "color": GREY},
        line_color=ACCENT,
        mode="lines+markers",
    )
    chart = figure(line, x="Features added", y=f"Held-out {findings.metric}").update_xaxes(
        tickvals=[p.count for p in curve]
    )
    return chart.add_hline(findings.before, line_dash="dot", line_color=GREY)


def funnel(findings: Findings) -> go.Figure:
    counts = [stage.count for stage in findings.funnel]
    bars = go.Bar(
        y=list(range(len(counts))),
        x=counts,
        text=[f"{n:,}" for n in counts],
        textposition="outside",
        cliponaxis=False,
        orientation="h",
        marker_color=ACCENT,
        hoverinfo="skip",
    )
    chart = figure(bars, x="Candidates").update_xaxes(range=[0, 1.12 * max(*counts, 1)])
    return chart.update_yaxes(
        tickvals=list(range(len(counts))), ticktext=[stage.name for stage in findings.funnel], autorange="reversed"
    )
