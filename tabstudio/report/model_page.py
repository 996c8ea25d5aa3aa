"""A report on a model as one HTML file, with no script and nothing to fetch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jinja2
import numpy as np

from tabstudio.explaining.assessment import Assessment
from tabstudio.explaining.outcome import short, value_in_words
from tabstudio.explaining.segments import FEWEST_ROWS
from tabstudio.explaining.settings import Deciding
from tabstudio.explaining.thresholds import Flagging, Ranking
from tabstudio.model import scoring
from tabstudio.report.page import REAL, SYNTHETIC
from tabstudio.table.kinds.base import as_numbers

REAL_VALUES = (
    "The report holds no row of the table. Its real values are the names of the columns, the target's label of "
    f"interest and its averages, and the labels and range ends of groups of at least {FEWEST_ROWS} rows. It names no "
    "id, personal detail or location."
)
MOST_DRIVERS = 15


class Plot(NamedTuple):
    """A line in a unit square, to be drawn beside the diagonal."""

    points: list[tuple[float, float, str]]  # across, up, and what the point says
    ticks: list[str]  # of both axes: the start, the middle and the end
    across: str
    up: str
    mark: tuple[float, float] | None = None


def templates() -> jinja2.Environment:
    """In which all text from a table is escaped."""
    return jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)


def render_model(assessment: Assessment, deciding: Deciding, title: str) -> str:
    """The score beside its references, what matters, the calibration, and where the model does worst."""
    ranking = assessment.ranking(deciding.label)
    flagging = ranking.flagging(deciding) if ranking else None
    return (
        templates()
        .get_template("model.html")
        .render(
            title=title,
            assessment=assessment,
            comparison=assessment.comparison,
            grid=assessment.comparison.grid(),
            most_drivers=MOST_DRIVERS,
            flagging=flagging,
            costs=deciding.costs,
            gains=_gains(ranking, flagging) if ranking and flagging else None,
            tenths=ranking.tenths() if ranking else None,
            calibration=_calibration(assessment, deciding),
            real_values=REAL_VALUES,
            short=short,
            real=REAL,
            predicted=SYNTHETIC,
        )
    )


def _plot(across: np.ndarray, up: np.ndarray, ends: Sequence[float], words: Callable[[float], str], *axes: str) -> Plot:
    low, high = ends
    span = (high - low) or 1
    points = [((x - low) / span, (y - low) / span, f"{words(x)}: {words(y)}") for x, y in zip(across, up)]
    return Plot(points, [words(tick) for tick in (low, (low + high) / 2, high)], axes[0], axes[1])


def _gains(ranking: Ranking, flagging: Flagging) -> Plot:
    gains = ranking.gains()
    shares, found = np.append(0, gains["share"]), np.append(0, gains["found"])
    plot = _plot(shares, found, (0, 1), "{:.0%}".format, "Share of rows, from the top", "Share found")
    return plot._replace(mark=(flagging.flagged / flagging.rows, flagging.recall or 0))


def _calibration(assessment: Assessment, deciding: Deciding) -> Plot:
    outcome = assessment.outcome(deciding.label)
    bands = scoring.calibration(assessment.truth, assessment.predictions.rows, outcome.label)
    said, seen = as_numbers(bands["said"]), as_numbers(bands["seen"])
    if outcome.target.is_label:
        return _plot(said, seen, (0, 1), "{:.0%}".format, "Predicted chance", "Real share")
    ends = min(*said, *seen), max(*said, *seen)
    return _plot(said, seen, ends, lambda number: value_in_words(number, outcome.target), "Predicted", "Real mean")
