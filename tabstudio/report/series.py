"""Measure a synthetic series. It is a new path, so what counts is how it moves, and not where it is on a given day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.linked.structure import Structure
from tabstudio.privacy.policy import Policy
from tabstudio.report.departures import Departure
from tabstudio.report.detecting import Grouped, detect
from tabstudio.report.echoes import has_ups_and_downs, loudest_echo
from tabstudio.report.history_figures import Histories, Trait
from tabstudio.report.panels import Panel, scales
from tabstudio.report.seasons import Cycle, cycles_of, kept_season, unexplained_changes
from tabstudio.report.series_paths import SeriesCharts
from tabstudio.report.spreads import SAME_OR_NOT, Measured, spread, unit_of
from tabstudio.report.summaries import MAX_COLUMNS, as_table, features_of, number
from tabstudio.report.verdicts import FEWEST_FOR_A_DETECTOR
from tabstudio.report.versus import Versus
from tabstudio.synthesis.fitting import FEW_ROWS
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import counted

LAGS = (1, 7, 30)  # rows
SWING_OFF = 1.5  # times too large or too small, beyond chance
SEASON_OFF = 0.4  # of its strength, beyond chance
TOGETHER, TOGETHER_OFF = 0.3, 0.2  # correlations
MAX_TOGETHER = 12  # series
MOST_BY_CHANCE = 0.3  # of the rows; a value that is seldom set anew meets itself far more often
TENTHS = 10
FEWEST_MOVES = 6
STEADY = 2  # the mean rise of a trend, in standard deviations of its rises
TREND_OFF = 2.5  # times too weak or too strong


def has_paths(table: Table, structure: Structure) -> bool:
    """Whether its rows are a few long runs in time, each known by a plain label, and no crowd of entities."""
    if structure.is_series or not structure.levels:
        return structure.time is not None
    (level, *finer), time = structure.levels, structure.time
    return bool(time) and not finer and level.count < FEW_ROWS and not table.column(level.key).is_made_up


class SeriesComparison:
    """For tables with roles, the real one clipped. `compared` names the columns that are drawn and vary."""

    def __init__(
        self, real: Table, synthetic: Table, structure: Structure, compared: list[str], policy: Policy
    ) -> None:
        self.real, self.synthetic = Panel.pair(real, synthetic, structure)
        self.keys = [name for level in structure.levels for name in level.keys]
        own = [name for level in structure.levels for name in level.columns]
        names = [name for name in compared if name not in (*own, structure.time)]
        self.moving = names[:MAX_COLUMNS]
        self.drifting = [name for name in names if self.real.drifts(name)]
        # Under new keys, a few series draw their own columns anew, so those have other shares too.
        is_keyed = any(real.column(name).is_made_up for name in self.keys)
        self.meant_to_differ = [self.real.time, *self.drifting, *(own if is_keyed else [])]
        self.charts = SeriesCharts(self.real, self.synthetic, self.keys, policy)
        self.found = Histories(is_series=True)

    def measure(self) -> Histories:
        """All figures."""
        real, found = self.real, self.found
        if min(len(self.synthetic) - len(self.synthetic.sizes), len(real) - len(real.sizes)) < 2:
            reason = "The series are too short to have changes."
            return replace(found, unjudged=[reason], untested=[reason])
        for name in (real.time, *self.moving):
            self._spread(name)
        numbers = [name for name in self.moving if real.cells.column(name).is_number and not real.counts_rows(name)]
        for name in numbers:
            self._swing(name)
            self._noise(name)
            seasons = self._seasons(name)
            self._together(name)
            if name in self.drifting:
                self._level(name)
                self._trend(name, next((cycle for cycle in seasons if not cycle.is_short), None))
        moving = [name for name in numbers if has_ups_and_downs(real, name)]
        found.paths[:0] = self.charts.paths(moving or numbers)
        self._detect()
        echo = loudest_echo(real, self.synthetic, moving)
        if moving and not echo:
            found.untested.append("The series is too short to test whether it repeats the real one.")
        return replace(found, echo=echo)

    def copies_by_chance(self) -> float:
        """How often a new path meets the real one. No unseen row can, as it has its day to itself.

        It is how often the real one meets itself: at any two times, or a row or a cycle later.
        """
        cells = self.real.cells.rows[self.moving]
        codes = pd.factorize(row_hashes(cells))[0]
        counts = pd.Series(codes).groupby(self.real.series).value_counts()
        at_any_time = (counts * (counts - 1)).sum() / max((self.real.sizes * (self.real.sizes - 1)).sum(), 1)
        later = max((self.real.changes(codes, lag) == 0).mean() for lag in (1, 5, 7, 12, 24))
        return float(max(at_any_time, min(later, MOST_BY_CHANCE)))

    def _groups(self, panel: Panel) -> np.ndarray:
        return panel.series if self.real.is_wide else panel.stretches()

    def _changes(self, name: str) -> tuple[str, list[np.ndarray]]:
        """The end of a title, and the changes on both sides. Those of a drifting amount are in percent."""
        panels, column = (self.real, self.synthetic), self.real.cells.column(name)
        if column.is_ordered and name in self.drifting and len(on_scales := scales(*panels, name)) > 1:
            ratios = (np.expm1(panel.changes(logs)) for panel, logs in zip(panels, on_scales[-1]))
            return ", in percent", [(100 * each).round(9) for each in ratios]
        changes = [panel.walk.changes(panel.cells, name) for panel in panels]
        unit, size = unit_of(column, changes[0])
        return unit, [each / size for each in changes]

    def _spread(self, name: str) -> None:
        unit, changes = self._changes(name)
        real, drawn = (Measured(each, self._groups(panel)) for each, panel in zip(changes, (self.real, self.synthetic)))
        bands = () if self.real.cells.column(name).is_ordered else SAME_OR_NOT
        chart = spread(f"{name} from one row to the next{unit}", real, drawn, self.charts.subjects, bands)
        if chart:
            is_time = name == self.real.time
            if self.charts.can_hide_subjects:
                (self.found.gaps if is_time else self.found.changes).append(chart.shares)
            if chart.is_off:
                self.found.departures.append(chart.departure("their gaps" if is_time else name))

    def _note(self, name: str, about: str, value: Versus, is_off: bool, is_shown: bool = True) -> None:
        if is_shown or is_off:
            self.found.traits.append(Trait(about, value))
        if is_off:
            text = f"{about}: {value.synthetic:.2f}, and {value.real:.2f} in the real series."
            self.found.departures.append(Departure(name, text))

    def _swing(self, name: str) -> None:
        """The size of changes over a few rows and over many."""
        panels = self.real, self.synthetic
        shortest = min(panel.sizes.median() for panel in panels)
        for lag in (lag for lag in LAGS if lag == 1 or 8 * lag <= shortest):
            sizes = [
                [_size(panel.changes(side, lag)) for panel, side in zip(panels, each)] for each in scales(*panels, name)
            ]
            ratios = [drawn / real for real, drawn in sizes if real > 0]
            moves = (np.abs(self.real.changes(self.real.cells.numbers(name), lag)) > 0).mean() * min(map(len, panels))
            self._note_size(name, f"over {counted(lag, 'row')}", ratios, moves / lag, is_shown=lag == 1)

    def _noise(self, name: str) -> None:
        """What a strong season would hide among the sizes of changes."""
        panels = self.real, self.synthetic
        if not has_ups_and_downs(self.real, name) or not all(cycles_of(panel, rounds=4) for panel in panels):
            return
        ratios = []
        for values in scales(*panels, name):
            wides = (panel.wide(side) for panel, side in zip(panels, values))
            real, drawn = (_size(unexplained_changes(self.real, wide).to_numpy()) for wide in wides)
            ratios += [drawn / real] if real else []
        self._note_size(name, "that no season explains", ratios, min(map(len, panels)), is_shown=False)

    def _note_size(self, name: str, which: str, ratios: list[float], count: float, is_shown: bool) -> None:
        """`ratios` are those on each scale, of which the best counts. `count` is how many changes they rest on."""
        if ratios and count > FEWEST_MOVES:
            factors = np.abs(np.log(np.maximum(ratios, 1e-9)))
            is_off = factors.min() > np.log(SWING_OFF) + 2.5 / count**0.5
            self._note(
                name, f"The size of changes in {name} {which}", Versus(ratios[factors.argmin()], 1), is_off, is_shown
            )

    def _seasons(self, name: str) -> list[Cycle]:
        """Returns those in which the real column has a pattern."""
        found = []
        real, drawn = scales(self.real, self.synthetic, name)[-1]
        for cycle in cycles_of(self.real):
            is_long_enough = cycle in cycles_of(self.synthetic, rounds=0.95)
            if is_long_enough and (kept := kept_season(cycle, (self.real, real), (self.synthetic, drawn))):
                strength, error = kept
                is_off = abs(strength - 1) > SEASON_OFF + 2 * error
                self._note(name, f"The strength of the pattern of {name} by {cycle.name}", Versus(strength, 1), is_off)
                self.found.paths.extend(self.charts.season(name, cycle))
                found.append(cycle)
        return found

    def _together(self, name: str) -> None:
        """Over the pairs of series that move together, or against each other, on either side."""
        panels, series = (self.real, self.synthetic), self.real.sizes.index[:MAX_TOGETHER]
        values = scales(*panels, name)[-1]
        wides = [panel.wide(panel.changes(side)).reindex(columns=series) for panel, side in zip(panels, values)]
        pairs = np.triu_indices(len(series), 1)
        real, drawn = (wide.rank().corr(min_periods=20).fillna(0).to_numpy()[pairs] for wide in wides)
        chance = (2 / min(map(len, wides))) ** 0.5
        is_tied = np.maximum(np.abs(real), np.abs(drawn)) > max(TOGETHER, 3 * chance)
        if is_tied.any():
            signs = np.sign(np.where(np.abs(real) > TOGETHER, real, drawn))
            value = Versus(float((drawn * signs)[is_tied].mean()), float((real * signs)[is_tied].mean()))
            is_off = abs(value.synthetic - value.real) > TOGETHER_OFF + 2 * chance
            self._note(name, f"The correlation between series in the changes of {name}", value, is_off)

    def _level(self, name: str) -> None:
        """A drifting level may wander off, but no farther than the real one could."""
        panels = self.real, self.synthetic
        values = scales(*panels, name)[-1]
        real, drawn = (
            pd.Series(side).groupby([panel.stretches(TENTHS), panel.series]).mean().unstack()
            for panel, side in zip(panels, values)
        )
        drawn, steps = drawn.reindex(columns=real.columns), real.diff()
        spans = [np.ptp(panel.times) for panel in panels]
        reach = np.fmax(1.5 * (real.max() - real.min()), 6 * (steps**2).mean() ** 0.5) * max(1, spans[1] / spans[0])
        reach += pd.Series(values[0]).std() / 2
        if ((drawn.mean() - real.mean()).abs() > reach).mean() >= 1 / 3:
            self.found.departures.append(Departure(name, f"{name} lies farther from its real level than it can drift."))

    def _trend(self, name: str, year: Cycle | None) -> None:
        """A rise or a fall that is too steady for a drift. Beside a season, it shows from one year to the next."""
        panels = self.real, self.synthetic
        if not 0.8 < np.ptp(self.synthetic.times) / np.ptp(self.real.times) < 1.2:
            return
        rises = []
        for panel, values in zip(panels, scales(*panels, name)[-1]):
            periods = year.period.numbers(panel.times) if year else panel.stretches(TENTHS)
            means = pd.Series(values).groupby([periods, panel.series]).mean().unstack()
            earlier = means.set_axis(means.index + (len(year.parts) if year else 1))
            rises.append((means - earlier).mean(axis=1).dropna())
        real, drawn = rises
        if len(real) > 5 and len(drawn) and abs(real.mean()) > STEADY * real.std():
            kept = float(drawn.mean() / real.mean())
            self._note(
                name, f"The strength of the trend in {name}", Versus(kept, 1), not 1 / TREND_OFF < kept < TREND_OFF
            )

    def _detect(self) -> None:
        """On each row's changes and those before them, beside the columns that do not drift."""
        panels = self.real, self.synthetic
        if len(self.real) < FEW_ROWS or len(self.synthetic) < FEWEST_FOR_A_DETECTOR:
            sizes = f"{len(self.real):,} real and {len(self.synthetic):,} synthetic rows"
            self.found.unjudged.append(f"{sizes} are too few to train a detector on a series.")
            return
        changes = {name: self._changes(name)[1] for name in (self.real.time, *self.moving)}
        steady = [self.real.cells.column(name) for name in self.moving if name not in self.drifting]
        sides = []
        for side, panel in enumerate(panels):
            features = list(features_of(panel.cells.select(steady)))
            for name, both in changes.items():
                features.append(number(f"the change in {name}", both[side]))
                features.append(
                    number(f"the change before, in {name}", pd.Series(both[side]).groupby(panel.series).shift())
                )
            features += [number(cycle.name, cycle.places_of(panel)) for cycle in cycles_of(self.real) if cycle.is_short]
            if not self.real.is_wide:
                features.append(number("the series", panel.series))
            sides.append(Grouped(as_table(features, len(panel)), self._groups(panel)))
        self.found.detections.append(detect("the changes from row to row", *sides))


def _size(changes: np.ndarray) -> float:
    """The mean, with the few largest cut back."""
    sizes = np.abs(changes[~np.isnan(changes)])
    moves = sizes[sizes > 0]
    return float(sizes.clip(max=np.quantile(moves, 0.98)).mean()) if len(moves) else 0
