"""What comes back in a series each day, week or year."""

import calendar
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import f

from tabstudio.report.panels import Panel
from tabstudio.report.periods import Period
from tabstudio.table.kinds.base import DAY

CHANCE = 0.001
NEIGHBOURS = 9  # in the same part of a cycle, whose median is the expected change
WEAKEST = 0.15  # of the variance of changes


@dataclass(frozen=True)
class Cycle:
    """Periods that come round, such as the months of a year."""

    name: str
    period: Period
    parts: tuple[str, ...]
    seconds: float  # of one of them, about
    lead: int = 0  # how many of `parts` come before the one in which 1970 starts

    @property
    def is_short(self) -> bool:
        """Whether it comes round within a week."""
        return self.seconds <= DAY

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """Of these periods, among `parts`."""
        return (numbers + self.lead) % len(self.parts)

    def places_of(self, panel: Panel) -> np.ndarray:
        """Of each row."""
        return self.places(self.period.numbers(panel.times))


CYCLES = (
    Cycle("hour", Period("m", 60), tuple(f"{hour:02d}:00" for hour in range(24)), 3_600),
    Cycle("weekday", Period("D"), tuple(calendar.day_abbr), DAY, lead=3),
    Cycle("month", Period("M"), tuple(calendar.month_abbr[1:]), 30 * DAY),
)


def cycles_of(panel: Panel, rounds: float = 1.95) -> list[Cycle]:
    """Those that the times are fine enough to show, and go round so often. The shortest is first."""
    times = np.unique(panel.times)
    if not panel.cells.column(panel.time).is_time or len(times) < 2:
        return []
    step, span = np.median(np.diff(times)), times[-1] - times[0]
    return [each for each in CYCLES if step <= 4 * each.seconds and span >= rounds * len(each.parts) * each.seconds]


def kept_season(
    cycle: Cycle, real: tuple[Panel, np.ndarray], synthetic: tuple[Panel, np.ndarray]
) -> tuple[float, float] | None:
    """How strong the real season is in the synthetic values, where 1 is as strong, and the error of that.

    None if the real ones have none. It is measured on changes, in which a drift does not look like a season.
    """
    changes, drawn = _changes(cycle, *real), _changes(cycle, *synthetic)
    cells = changes.groupby(level=[0, 1])
    means, count = cells.transform("mean"), cells.ngroups
    series = changes.index.get_level_values(0).nunique()
    if count <= series or len(changes) <= count or len(drawn) < 2 or not changes.var():
        return None
    between, within = (means**2).sum() / (count - series), ((changes - means) ** 2).sum() / (len(changes) - count)
    strength = (between - within) * (count - series) / len(changes)
    # Series that move together share their luck, so they count as one.
    chance = f.sf(between / max(within, 1e-12 * between), count / series - 1, (len(changes) - count) / series)
    if strength < WEAKEST * changes.var() or chance > CHANCE:
        return None
    expected = cells.mean().reindex(drawn.index).fillna(0).to_numpy()
    error = ((drawn - expected).var() / (strength * len(drawn) / series)) ** 0.5
    return float((drawn * expected).mean() / strength), float(min(error, 0.1))


def unexplained_changes(real: Panel, wide: pd.DataFrame, lag: int = 1) -> pd.DataFrame:
    """(times, series): changes, less those that the trend and the real panel's cycles make."""
    changes, slots = wide.diff(lag), np.zeros(len(wide), int)
    for cycle in cycles_of(real, rounds=2.5):
        finer = slots * len(cycle.parts) + cycle.places(cycle.period.numbers(wide.index.to_numpy()))
        if slots.any() and (not cycle.is_short or len(wide) < 4 * len(np.unique(finer))):
            break
        slots = finer
    expected = changes.groupby(slots).transform(lambda each: each.rolling(NEIGHBOURS, 1, center=True).median())
    return changes - expected


def _changes(cycle: Cycle, panel: Panel, values: np.ndarray) -> pd.Series:
    """From each period's mean to the next, less the series' average change, by series and by part of the cycle."""
    means = pd.Series(values).groupby([panel.series, cycle.period.numbers(panel.times)]).mean().dropna()
    changes = means.groupby(level=0).diff().dropna()
    changes -= changes.groupby(level=0).transform("mean")
    series, periods = (changes.index.get_level_values(level).to_numpy(int) for level in (0, 1))
    return changes.set_axis(pd.MultiIndex.from_arrays([series, cycle.places(periods)]))
