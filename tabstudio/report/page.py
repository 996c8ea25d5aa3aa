"""The report as one HTML file, with no script and nothing to fetch."""

import jinja2

from tabstudio.report.figures import CAUTION, Report

REAL, SYNTHETIC = "#2f7ed8", "#e8833a"
PAIRS_DRAWN = 150


def render(report: Report, title: str) -> str:
    """The page, in which all text from the table is escaped."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    return templates.get_template("report.html").render(
        report=report, title=title, caution=CAUTION, real=REAL, synthetic=SYNTHETIC, drawn=PAIRS_DRAWN
    )
