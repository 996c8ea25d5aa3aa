"""A report on synthetic rows, as the parts of a page."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from tabstudio.report.database_figures import DatabaseReport, TableFigures
from tabstudio.report.figures import CAUTION, PairShares, Report
from tabstudio.report.history_figures import ABOUT_SPREADS, Histories
from tabstudio.report.versus import UNSEEN, ColumnShares, Versus
from tabstudio.ui import charts, layout, text
from tabstudio.ui.charts import grids
from tabstudio.ui.charts.paths import side_by_side

COLUMNS_A_PAGE = 24


def verdict(report: Report | DatabaseReport) -> None:
    """Realistic, valid and private, side by side."""
    for cell, part in zip(st.columns(3), report.verdict):
        with cell:
            text.box(part.text, "good" if part.is_good else "warn", part.heading)
    text.note(" ".join([report.caution if isinstance(report, Report) else CAUTION, *report.notes]))


def views(report: Report) -> dict[str, Callable[[], None]]:
    """The tabs that compare with the real rows."""
    first = {"Histories": partial(histories, report.histories)} if report.histories else {}
    tabs = {"Columns": columns, "Pairs": pairs, "Tests": tests, "Real values": real_values}
    return {**first, **{name: partial(view, report) for name, view in tabs.items()}}


def columns(report: Report | TableFigures) -> None:
    """Each column's real and synthetic shares."""
    text.bullets(departure.text for departure in report.departures)
    text.note("A gap is the share of rows that would have to move to match the training rows.")
    _bars(report.shapes, "Columns", report.reference if isinstance(report, Report) else UNSEEN)


def _bars(shapes: list[ColumnShares], label: str, reference: str) -> None:
    count, start = len(shapes), 0
    if count > COLUMNS_A_PAGE:
        starts = range(0, count, COLUMNS_A_PAGE)
        start = st.selectbox(label, starts, format_func=lambda n: f"{n + 1} to {min(n + COLUMNS_A_PAGE, count)}")
    shapes = shapes[start : start + COLUMNS_A_PAGE]
    for place, (shape, cell) in enumerate(zip(shapes, layout.grid(len(shapes), 3, "top"))):
        series = {"Real": (shape.real, charts.REAL), "Synthetic": (shape.synthetic, charts.SYNTHETIC)}
        chart = grids.paired_bars(shape.bands, series, height=290, showlegend=not place)
        with cell:
            text.box(_gap_words(shape.gap, reference), heading=shape.column)
            charts.show(chart.update_xaxes(tickfont_size=10), f"{label} {place}")


def histories(found: Histories) -> None:
    """Paths side by side, then counts, gaps and changes."""
    text.bullets([*(departure.text for departure in found.departures), *found.unjudged])
    if found.paths:
        places = range(len(found.paths))
        paths = found.paths[st.selectbox("Paths of", places, format_func=lambda place: found.paths[place].title)]
        charts.show(side_by_side(paths), "paths")
        text.note(paths.about)
    for heading, shapes in found.spreads.items():
        text.lead(heading)
        _bars(shapes, heading, "by chance")
    text.note(ABOUT_SPREADS if found.spreads else "Too few real subjects have rows for a chart that hides them.")


def pairs(report: Report) -> None:
    """The real and synthetic shares of one pair of columns."""

    def name(place: int) -> str:
        pair = report.joints[place]
        return f"{report.shapes[pair.first].column} and {report.shapes[pair.second].column}"

    place = st.selectbox("Pair, the worst first", range(len(report.joints)), format_func=name)
    if place is None:
        return
    pair = report.joints[place]
    text.note(_gap_words(pair.gap, report.reference))
    left, right = st.columns(2)
    with left:
        _pair_heatmap(report, pair, "Real", pair.real, charts.REAL)
    with right:
        _pair_heatmap(report, pair, "Synthetic", pair.synthetic, charts.SYNTHETIC)


def tests(report: Report) -> None:
    """The figures behind the verdicts."""
    evidence = report.evidence
    test_figures(report.tests, report.reference)
    if evidence is None:
        text.note(report.untested_because or "")
    elif evidence.giveaways:
        text.note("The columns that give synthetic rows away.")
        names, falls = list(evidence.giveaways), list(evidence.giveaways.values())
        charts.show(grids.ranking(names, falls, x="Fall in AUC when shuffled"), "giveaways")


def test_figures(lines: list[tuple[str, str, str]], reference: str = UNSEEN) -> None:
    """Nothing, if there are none."""
    if lines:
        frame = pd.DataFrame(lines, columns=["Test", "Synthetic rows", "Reference"])
        st.dataframe(frame, hide_index=True, height=layout.grid_height(len(lines)))
        text.note(f"A reference is what {reference} score, or what chance does. Brackets hold a 95% interval.")


def real_values(report: Report | TableFigures) -> None:
    """What each column was searched for, and what was found."""
    checks = report.checks
    if checks is None or not checks.exposures:
        text.note("This report has no counts of real values.")
        return
    text.note(f"Every cell was checked against all real rows, at the {checks.level} level. {checks.subjects}")
    ordered = sorted(checks.exposures, key=lambda exposure: -exposure.values)
    lines = [(each.column, f"{each.what}s", each.values, each.cells) for each in ordered]
    st.dataframe(pd.DataFrame(lines, columns=["Column", "Looked for", "Values found", "Cells"]), hide_index=True)


def _gap_words(gap: Versus | None, reference: str) -> str:
    return f"Gap {gap.synthetic:.1%}; {reference} {gap.real:.1%}." if gap else ""


def _pair_heatmap(report: Report, pair: PairShares, title: str, shares: list[list[float]], colour: str) -> None:
    down, across = report.shapes[pair.first], report.shapes[pair.second]
    chart = grids.heatmap(
        shares, down.bands, across.bands, colour, top=pair.largest, height=460, x=across.column, y=down.column
    )
    charts.show(chart.update_layout(title=title), title)
