"""A report on a synthetic database, as the parts of a page."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from tabstudio.report.database_figures import ABOUT_INTEGRITY, ABOUT_RELATIONS, DatabaseReport, TableFigures
from tabstudio.ui import layout, report, rules, text


def show(figures: DatabaseReport) -> None:
    """The verdicts, and the figures behind them."""
    verdict(figures)
    tabs(figures)


def verdict(figures: DatabaseReport) -> None:
    """Realistic, valid and private, side by side."""
    report.verdict(figures)


def tabs(figures: DatabaseReport, **more: Callable[[DatabaseReport], None]) -> None:
    """One for each part of the report, and `more`."""
    views: dict[str, Callable[[DatabaseReport], None]] = {
        "Integrity": _integrity,
        "Children": lambda figures: report.histories(figures.histories),
        "Across links": _relations,
        "Columns": partial(_of_one_table, report.columns),
        "Tests": _tests,
        "Real values": partial(_of_one_table, report.real_values),
        "Validation": partial(_of_one_table, lambda table: rules.findings(table.findings)),
    }
    layout.tabs({**views, **more}, "database report", figures)


def _grid(lines: list, headings: list[str]) -> None:
    st.dataframe(pd.DataFrame(lines, columns=headings), hide_index=True, height=layout.grid_height(len(lines)))


def _integrity(figures: DatabaseReport) -> None:
    _grid(figures.contents, ["Table", "Real rows", "Rows here", "They are"])
    if figures.integrity:
        text.note(ABOUT_INTEGRITY)
        faults = sorted(figures.integrity, key=lambda fault: (-fault.synthetic, -fault.real))
        lines = [(fault.what, fault.where, fault.real, fault.synthetic) for fault in faults]
        _grid(lines, ["Looked for", "In", "Real rows", "Synthetic rows"])


def _relations(figures: DatabaseReport) -> None:
    if not figures.relations:
        text.note("No real column goes clearly with one of its parent's.")
        return
    text.note(ABOUT_RELATIONS)
    lines = [
        (
            each.child_column,
            each.parent_column,
            round(each.strength.real, 2),
            round(each.strength.synthetic, 2),
            each.is_lost,
            each.link,
        )
        for each in sorted(figures.relations, key=lambda each: not each.is_lost)
    ]
    _grid(lines, ["Child's column", "Parent's column", "Real", "Synthetic", "Lost", "Link"])


def _tests(figures: DatabaseReport) -> None:
    text.bullets([*figures.histories.unjudged, *figures.histories.untested])
    report.test_figures(figures.histories.tests)


def _of_one_table(view: Callable[[TableFigures], None], figures: DatabaseReport) -> None:
    tables = {table.name: table for table in figures.tables}
    name = st.selectbox("Table", list(tables), key="reported table", persist_state="session")
    if name in tables:
        view(tables[name])
    text.note(figures.kept)
