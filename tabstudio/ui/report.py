"""A report on synthetic rows, as the parts of a page."""

import pandas as pd
import streamlit as st

from tabstudio.report.figures import CAUTION, PairShares, Report
from tabstudio.report.versus import Versus
from tabstudio.ui import charts, layout, text
from tabstudio.ui.charts import grids

COLUMNS_A_PAGE = 24


def verdict(report: Report) -> None:
    """Realistic, valid and private, side by side."""
    for cell, part in zip(st.columns(3), report.verdict):
        with cell:
            text.box(part.text, "good" if part.is_good else "warn", part.heading)
    text.note(" ".join([CAUTION, *report.notes]))


def columns(report: Report) -> None:
    """Each column's real and synthetic shares."""
    count, start = len(report.shapes), 0
    if count > COLUMNS_A_PAGE:
        starts = range(0, count, COLUMNS_A_PAGE)
        start = st.selectbox("Columns", starts, format_func=lambda n: f"{n + 1} to {min(n + COLUMNS_A_PAGE, count)}")
    shapes = report.shapes[start : start + COLUMNS_A_PAGE]
    text.bullets(departure.text for departure in report.departures)
    text.note("A gap is the share of rows that would have to move to match the training rows.")
    for shape, cell in zip(shapes, layout.grid(len(shapes), 3, "top")):
        series = {"Real": (shape.real, charts.REAL), "Synthetic": (shape.synthetic, charts.SYNTHETIC)}
        chart = grids.paired_bars(shape.bands, series, height=290, showlegend=shape is shapes[0])
        with cell:
            text.box(_gap_words(shape.gap), heading=shape.column)
            charts.show(chart.update_xaxes(tickfont_size=10), f"shape {shape.column}")


def pairs(report: Report) -> None:
    """The real and synthetic shares of one pair of columns."""

    def name(place: int) -> str:
        pair = report.joints[place]
        return f"{report.shapes[pair.first].column} and {report.shapes[pair.second].column}"

    place = st.selectbox("Pair, the worst first", range(len(report.joints)), format_func=name)
    if place is None:
        return
    pair = report.joints[place]
    text.note(_gap_words(pair.gap))
    left, right = st.columns(2)
    with left:
        _pair_heatmap(report, pair, "Real", pair.real, charts.REAL)
    with right:
        _pair_heatmap(report, pair, "Synthetic", pair.synthetic, charts.SYNTHETIC)


def tests(report: Report) -> None:
    """The figures behind the verdicts."""
    evidence = report.evidence
    if evidence is None:
        text.note(report.untested_because or "")
        return
    st.dataframe(pd.DataFrame(evidence.tests, columns=["Test", "Synthetic rows", "Reference"]), hide_index=True)
    text.note("A reference is what unseen real rows score, or what chance does. Brackets hold a 95% interval.")
    if evidence.giveaways:
        text.note("The columns that give synthetic rows away.")
        names, falls = list(evidence.giveaways), list(evidence.giveaways.values())
        charts.show(grids.ranking(names, falls, x="Fall in AUC when shuffled"), "giveaways")


def real_values(report: Report) -> None:
    """What each column was searched for, and what was found."""
    checks = report.checks
    if checks is None or not checks.exposures:
        text.note("This report has no counts of real values.")
        return
    text.note(f"Every cell was checked against all real rows, at the {checks.level} level. {checks.subjects}")
    ordered = sorted(checks.exposures, key=lambda exposure: -exposure.values)
    lines = [(each.column, f"{each.what}s", each.values, each.cells) for each in ordered]
    st.dataframe(pd.DataFrame(lines, columns=["Column", "Looked for", "Values found", "Cells"]), hide_index=True)


def _gap_words(gap: Versus | None) -> str:
    return f"Gap {gap.synthetic:.1%}; unseen real rows {gap.real:.1%}." if gap else ""


def _pair_heatmap(report: Report, pair: PairShares, title: str, shares: list[list[float]], colour: str) -> None:
    down, across = report.shapes[pair.first], report.shapes[pair.second]
    chart = grids.heatmap(
        shares, down.bands, across.bands, colour, top=pair.largest, height=460, x=across.column, y=down.column
    )
    charts.show(chart.update_layout(title=title), title)
