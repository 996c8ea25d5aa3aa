"""Charts of series. That of a plain label may be shown, and those of subjects only as an average of at least five."""

import numpy as np
import pandas as pd

from tabstudio.privacy.policy import Policy
from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.report.history_figures import Line, Paths
from tabstudio.report.panels import Panel
from tabstudio.report.paths import MAX_CHARTS, as_line
from tabstudio.report.periods import fitting_period
from tabstudio.report.seasons import Cycle

MAX_LINES = 3
MAX_POINTS = 200


class SeriesCharts:
    """For a real panel that the policy has clipped."""

    def __init__(self, real: Panel, synthetic: Panel, keys: list[str], policy: Policy) -> None:
        self.real, self.synthetic, self.keys, self.policy = real, synthetic, keys, policy
        self.subjects = Subjects.of(real.cells)
        is_keyed = any(real.cells.column(name).is_made_up for name in keys)
        self.is_of_subjects = is_keyed or bool(self.subjects.markers)
        self.can_hide_subjects = not policy.weakness and (bool(self.subjects.markers) or not is_keyed)
        self._holders = Subjects([], [real.series, *self.subjects.codes]) if is_keyed else self.subjects
        self._is_withheld = bool(policy.weakness) and not is_keyed  # it may all be one person's

    def paths(self, names: list[str]) -> list[Paths]:
        """Of the first of these columns, period by period."""
        panels = self.real, self.synthetic
        steps, places = self._steps()
        if self.is_of_subjects:
            lines = {"average": [np.ones(len(panel), bool) for panel in panels]}
            about = "Each real point is the average of at least five subjects."
        else:
            lines = {
                self._name(each): [panel.series == each for panel in panels]
                for each in self.real.sizes.index[:MAX_LINES]
            }
            about = "The synthetic path is a new one, so it should move as the real one does, and not follow it."
        charts = []
        for name in names[:MAX_CHARTS]:
            real, drawn = (
                [self._line(panel, name, np.where(rows[side], places[side], -1), len(steps)) for rows in lines.values()]
                for side, panel in enumerate(panels)
            )
            charts.append(Paths(name, about, steps, list(lines), real, drawn))
        return _with_real_points(charts)

    def season(self, name: str, cycle: Cycle) -> list[Paths]:
        """One chart, or none if nothing real may be shown."""
        panels = self.real, self.synthetic
        real, drawn = (self._line(panel, name, cycle.places_of(panel), len(cycle.parts)) for panel in panels)
        about = "The average of all series and all times."
        return _with_real_points(
            [Paths(f"{name} by {cycle.name}", about, list(cycle.parts), ["average"], [real], [drawn])]
        )

    def _steps(self) -> tuple[list[str], list[np.ndarray]]:
        """The names of the periods that either side has, and each row's place among them."""
        times = np.append(self.real.times, self.synthetic.times)
        if self.real.cells.column(self.real.time).is_time:
            period = fitting_period(times, MAX_POINTS)
            numbers, places = np.unique_inverse(period.numbers(times))
            names = [period.name(number) for number in numbers]
        else:
            numbers, places = np.unique_inverse(times)
            width = -(-len(numbers) // MAX_POINTS)
            names, places = [f"{number:.10g}" for number in numbers[::width]], places // width
        return names, np.split(places, [len(self.real)])

    def _line(self, panel: Panel, name: str, points: np.ndarray, size: int) -> Line:
        values = panel.cells.numbers(name)
        means = pd.Series(values).groupby(points).mean().reindex(range(size))
        if panel is self.real and self.is_of_subjects:
            means = means.where(self._holders.holders(np.where(np.isnan(values), -1, points), size) >= CROWD)
        return [None] * size if panel is self.real and self._is_withheld else as_line(means)

    def _name(self, series: int) -> str:
        row = self.real.cells.take(np.flatnonzero(self.real.series == series)[:1])
        labels = (self.policy.show(row, name, row.texts(name).fillna("(blank)").iloc[0]) for name in self.keys)
        return ", ".join(labels) or "the series"


def _with_real_points(charts: list[Paths]) -> list[Paths]:
    return [chart for chart in charts if any(value is not None for line in chart.real for value in line)]
