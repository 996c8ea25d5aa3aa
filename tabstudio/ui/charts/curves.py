"""Lines and scatter plots."""

import itertools
from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import qualitative

from tabstudio.features.findings import Findings
from tabstudio.relations.matrices import Relations, strongest
from tabstudio.report.page import REAL, SYNTHETIC
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.table.table import Table
from tabstudio.ui.charts import ACCENT, GREY, PLUM, figure, labels, safe

History = Sequence[Mapping[str, float]]

MAX_LINKS = 80
MAX_COLOURED_LABELS = 9
MAX_RESIDUALS = 3_000
UNIT_PARTS = 40


def _history_line(history: History, key: str, name: str, colour: str) -> go.Scatter:
    points = [point for point in history if key in point]
    return go.Scatter(
        x=[point["epoch"] for point in points],
        y=[point[key] for point in points],
        name=safe(name),
        mode="lines+markers",
        line_color=colour,
        marker_size=4,
    )


def _without_axes(chart: go.Figure) -> go.Figure:
    return chart.update_xaxes(visible=False).update_yaxes(visible=False)


def learning(history: History) -> go.Figure:
    """The training and the validation loss, by epoch."""
    training = _history_line(history, "training", "Training rows", GREY)
    validation = _history_line(history, "validation", "Validation rows", ACCENT)
    return figure(training, validation, x="Epoch", y="Loss on hidden cells")


def compared(histories: Mapping[str, History], key: str, y: str) -> go.Figure:
    """The figure `key` of each named history, by epoch."""
    colours = itertools.cycle([ACCENT, *qualitative.Safe])
    lines = [_history_line(history, key, name, next(colours)) for name, history in histories.items()]
    return figure(*lines, x="Epoch", y=y)


def network(relations: Relations, given_others: bool) -> go.Figure:
    """The columns with their strongest links. A stronger link is shorter and thicker."""
    links = strongest(relations, min(2 * len(relations.columns), MAX_LINKS), given_others)
    graph = nx.Graph([(first, second, {"length": 1.3 - share**0.5}) for first, second, share in links])
    places = _layout(graph)
    lines = [_link_line(places[first], places[second], share) for first, second, share in links]
    xs, ys = np.reshape(list(places.values()), (-1, 2)).T
    nodes = go.Scatter(
        x=xs,
        y=ys,
        mode="markers+text",
        text=labels(relations.columns[node] for node in places),
        textposition="top center",
        textfont={"size": 14, "weight": 600},
        marker={"size": 12, "color": GREY},
        hoverinfo="text",
        cliponaxis=False,
    )
    return _without_axes(figure(*lines, nodes, height=max(560, 14 * len(places)), showlegend=False))


def _layout(graph: nx.Graph) -> dict[int, np.ndarray]:
    """Each node's (x, y). Nodes with no path between them get a finite distance, so that they stay in view."""
    paths = dict(nx.shortest_path_length(graph, weight="length"))
    longest = max((length for lengths in paths.values() for length in lengths.values()), default=0)
    unconnected = 1 + longest / 2
    distances = {start: {end: paths[start].get(end, unconnected) for end in graph} for start in graph}
    return nx.kamada_kawai_layout(graph, distances)


def _link_line(start: np.ndarray, end: np.ndarray, share: float) -> go.Scatter:
    return go.Scatter(
        x=[start[0], end[0]],
        y=[start[1], end[1]],
        mode="lines",
        hoverinfo="skip",
        line={"width": 1 + 9 * share**0.7, "color": ACCENT},
        opacity=0.15 + 0.35 * share**0.5,
    )


def row_map(points: pd.DataFrame, rows: Table, name: str) -> go.Figure:
    """A dot for each row, coloured by the column `name`. A selection gives [place in `points`]."""
    values = rows.rows[name]
    is_ordered = rows.column(name).is_ordered
    traces = [_dots_by_rank(points, values, rows.shown_rows()[name])] if is_ordered else _dots_by_label(points, values)
    return _without_axes(figure(*traces, height=500, dragmode="lasso", legend={"y": 0, "yanchor": "top"}))


def _dots_by_rank(points: pd.DataFrame, values: pd.Series, shown: pd.Series) -> go.Scatter:
    marker = {
        "color": pd.Series(as_numbers(values)).rank(pct=True),
        "colorscale": "Viridis",
        "colorbar": {"tickvals": [0.02, 1], "ticktext": ["low", "high"], "thickness": 10},
    }
    return _dots(points, shown, np.ones(len(values), bool), marker=marker)


def _dots_by_label(points: pd.DataFrame, values: pd.Series) -> list[go.Scatter]:
    groups = values.fillna("(blank)")
    commonest = groups.value_counts().index[:MAX_COLOURED_LABELS]
    groups = groups.where(groups.isin(commonest), "(others)")
    return [
        _dots(points, values, (groups == label).to_numpy(), name=safe(label), marker_color=colour)
        for label, colour in zip(groups.value_counts().index, qualitative.Bold)
    ]


def _dots(points: pd.DataFrame, values: pd.Series, is_shown: np.ndarray, **style: object) -> go.Scatter:
    shown = points[is_shown]
    return go.Scatter(
        x=shown["x"],
        y=shown["y"],
        customdata=np.flatnonzero(is_shown)[:, None].tolist(),
        mode="markers",
        hovertext=[safe(f"row {row + 1:.0f}: {value}") for row, value in zip(shown["row"], values[is_shown])],
        hoverinfo="text",
        **style,
    )


def unit_tokens(tokens: Mapping[str, tuple[np.ndarray, str]]) -> go.Figure:
    """Their largest parts, sorted by the first token's values, so that an unchanged one lies exactly on it."""
    units = np.array([unit for unit, _ in tokens.values()])  # (tokens, width)
    largest = np.argsort(-np.abs(units).max(0))[:UNIT_PARTS]
    order = largest[np.argsort(-units[0, largest])]
    widths = (5, 1.5)  # the first line shows from under the second
    lines = [
        go.Scatter(y=unit[order], name=name, line={"color": colour, "width": width})
        for (name, (unit, colour)), width in zip(tokens.items(), widths)
    ]
    return figure(*lines, x=f"The Unit token's {UNIT_PARTS} largest parts").update_xaxes(showticklabels=False)


def audit(changes: pd.DataFrame, tolerance: float) -> go.Figure:
    """For each experiment, a histogram of how far the Unit token moved, on a log scale."""
    experiments = changes.groupby("experiment", sort=False)
    histograms = [
        go.Histogram(
            x=np.log10(passes["change"].clip(1e-9)),
            name=str(name),
            marker_color=colour,
            xbins={"start": -9.25, "size": 0.25},
            opacity=0.75,
        )
        for (name, passes), colour in zip(experiments, (ACCENT, PLUM, GREY))
    ]
    chart = figure(*histograms, x="Change in the Unit token", y="Passes", barmode="overlay")
    chart.update_xaxes(tickvals=[-8, -6, -4, -2, 0], ticktext=["1e-8", "1e-6", "1e-4", "0.01", "1"], range=[-9.4, 0.6])
    return chart.add_vline(
        np.log10(tolerance),
        line_dash="dot",
        line_color=GREY,
        annotation_text=" CHANGED from here",
        annotation_position="top right",
    )


def calibration(bands: pd.DataFrame) -> go.Figure:
    """In each band of predictions, what was predicted against what was real."""
    ends = [bands.min(axis=None), bands.max(axis=None)]
    perfect = go.Scatter(x=ends, y=ends, mode="lines", line={"dash": "dot", "color": GREY}, name="Perfect")
    model = go.Scatter(x=bands["said"], y=bands["seen"], name="Model", line_color=SYNTHETIC)
    return figure(perfect, model, x="Predicted", y="Real", height=380)


def residuals(truth: pd.Series, predicted: pd.Series) -> go.Figure:
    """The errors against the predictions; those of times are in days. A selection gives [row]."""
    errors = as_numbers(truth) - as_numbers(predicted)
    if pd.api.types.is_datetime64_any_dtype(truth):
        errors = errors / DAY
    rows = np.arange(min(len(truth), MAX_RESIDUALS))
    dots = go.Scatter(
        x=predicted.iloc[rows],
        y=errors[rows],
        customdata=rows[:, None].tolist(),
        mode="markers",
        marker={"color": REAL, "opacity": 0.45, "size": 5},
    )
    chart = figure(dots, x="Predicted", y="Real minus predicted", height=380, dragmode="lasso")
    return chart.add_hline(0, line_color=GREY)


def feature_curve(findings: Findings) -> go.Figure:
    """The held-out score as features are added, beside the score without any."""
    counts = [point.count for point in findings.curve]
    line = go.Scatter(
        x=counts,
        y=[point.score for point in findings.curve],
        error_y={"array": [point.error for point in findings.curve], "color": GREY},
        line_color=ACCENT,
        mode="lines+markers",
    )
    chart = figure(line, x="Features added", y=f"Held-out {findings.metric}")
    chart.update_xaxes(tickvals=counts)
    return chart.add_hline(findings.before, line_dash="dot", line_color=GREY)


def funnel(findings: Findings) -> go.Figure:
    """How many candidates each stage of a feature search left."""
    names = [stage.name for stage in findings.funnel]
    counts = [stage.count for stage in findings.funnel]
    places = list(range(len(counts)))
    bars = go.Bar(
        y=places,
        x=counts,
        text=[f"{count:,}" for count in counts],
        textposition="outside",
        cliponaxis=False,
        orientation="h",
        marker_color=ACCENT,
        hoverinfo="skip",
    )
    chart = figure(bars, x="Candidates")
    chart.update_xaxes(range=[0, 1.12 * max(*counts, 1)])  # with room for the longest bar's figure
    return chart.update_yaxes(tickvals=places, ticktext=names, autorange="reversed")
