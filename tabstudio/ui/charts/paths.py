"""Real paths beside synthetic ones."""

import plotly.graph_objects as go

from tabstudio.report.history_figures import Paths
from tabstudio.ui.charts import REAL, SYNTHETIC, figure, labels, safe

_DASHES = ("solid", "dash", "dot")


def side_by_side(paths: Paths) -> go.Figure:
    """Two panels on one scale."""
    chart = figure(y=paths.title, height=380).set_subplots(
        1, 2, shared_yaxes=True, horizontal_spacing=0.03, subplot_titles=["Real", "Synthetic"]
    )
    steps = list(map(safe, paths.steps))
    for panel, lines, colour in ((1, paths.real, REAL), (2, paths.synthetic, SYNTHETIC)):
        for line, name, dash in zip(lines, labels(paths.names), _DASHES):
            style = {"color": colour, "dash": dash}
            trace = go.Scatter(x=steps, y=line, name=name, mode="lines", line=style, connectgaps=True, legendgroup=name)
            chart.add_trace(trace.update(showlegend=panel == 1 and len(lines) > 1), 1, panel)
    chart.update_layout(legend={"y": -0.12, "yanchor": "top"})
    return chart.update_xaxes(type="category", nticks=7, tickangle=0)
