"""A report as one HTML file, with no script and nothing to fetch."""

import jinja2

from tabstudio.privacy.differential.guarantee import PUBLIC
from tabstudio.report.database_figures import ABOUT_INTEGRITY, ABOUT_RELATIONS, DatabaseReport
from tabstudio.report.figures import CAUTION, OUTSIDE, Report
from tabstudio.report.history_figures import ABOUT_SPREADS, Line

REAL, SYNTHETIC = "#2f7ed8", "#e8833a"
PAIRS_DRAWN = 150
_DASHES = ("none", "6 4", "1 4")


def render(report: Report | DatabaseReport, title: str) -> str:
    """The page, in which all text from the tables is escaped."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.globals.update(
        caution=report.caution if isinstance(report, Report) else CAUTION,
        public=PUBLIC,
        outside=OUTSIDE,
        about_integrity=ABOUT_INTEGRITY,
        about_relations=ABOUT_RELATIONS,
        about_spreads=ABOUT_SPREADS,
        real=REAL,
        synthetic=SYNTHETIC,
        drawn=PAIRS_DRAWN,
        dashes=_DASHES,
        outline=_outline,
    )
    template = templates.get_template("report.html" if isinstance(report, Report) else "database.html")
    return template.render(report=report, title=title)


def _outline(line: Line, span: tuple[float, float]) -> str:
    """An SVG path in a square of 100."""
    low, high = span
    points = [(place, value) for place, value in enumerate(line) if value is not None]
    pairs = [f"{100 * x / max(len(line) - 1, 1):.1f} {100 * (high - y) / (high - low):.1f}" for x, y in points]
    return f"M{'L'.join(pairs)}" if pairs else ""
