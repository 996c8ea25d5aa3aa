"""Times as whole ticks on a calendar: years, months, open days, or a fixed step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.table.kinds.base import DAY

NEAR = 35  # ticks. A wait of up to this is kept as it is, and a longer one is measured in activity
_MAX_KNOTS, _CLOCKS = 4_000, 97
_DAYS_FOR_A_WEEK = 30  # different days, before a weekday that none falls on counts as closed
_ALL_WEEK = "1111111"
_NAMES = {("month", 1): "monthly", ("month", 3): "quarterly", ("month", 12): "yearly", ("day", 7): "weekly"}
_CLOCK_NAMES = {1: "every second", 60: "every minute", 3_600: "hourly"}


@dataclass(frozen=True)
class Calendar:
    """Tick 0 is the first real time. The real period and its busy days are public."""

    unit: Literal["number", "second", "day", "month"]
    step: float  # units in a tick
    origin: float  # in units
    open_days: str  # from Monday, 1 for a weekday that has rows
    day_of_month: int  # on which a month's time falls; 31 is its last
    has_clock: bool  # rows of one tick have times of day
    knots: list[float]  # ticks, and the share of rows before each
    activity: list[float]
    clocks: list[float]  # evenly spaced quantiles of the time of day

    @classmethod
    def fit(cls, times: np.ndarray, is_time: bool) -> "Calendar":
        """`times` are on the scale of `as_numbers`."""
        times = times[~np.isnan(times)]
        grid = cls._grid(np.unique(times), is_time)
        ticks = grid.ticks(times)
        knots = np.unique(np.linspace(0, ticks.max() + 1, _MAX_KNOTS).round())
        counts = np.histogram(ticks, knots)[0].astype(float)
        if grid.is_daily and len(counts) == ticks.max() + 1:
            counts = _smoothed(counts, grid.weekdays(knots[:-1]))
        counts += 1e-3 * counts.mean()
        activity = np.append(0, counts.cumsum() / counts.sum())
        clocks = np.quantile(times % DAY, np.linspace(0, 1, _CLOCKS)).tolist() if grid.has_clock else []
        return replace(grid, knots=knots.tolist(), activity=activity.tolist(), clocks=clocks)

    @classmethod
    def _grid(cls, times: np.ndarray, is_time: bool) -> "Calendar":
        def on(unit: str, units: np.ndarray, week: str = _ALL_WEEK, day: int = 1, has_clock: bool = False) -> Calendar:
            return cls(unit, _common_step(units), float(units[0]), week, day, has_clock, [], [], [])  # type: ignore[arg-type]

        if not is_time:
            return on("number", times)
        stamps = pd.DatetimeIndex(times.astype("datetime64[s]"))
        has_clock = bool((times % DAY).any())
        step = _common_step(times)
        if has_clock and (np.diff(times) == step).mean() > 0.8:
            return on("second", times)
        if not has_clock and len(times) > 2 and (stamps.is_month_end.all() or stamps.day.nunique() == 1):
            return on("month", months_of(times), day=31 if stamps.is_month_end.all() else stamps.day[0])
        days = np.unique(times // DAY)
        is_telling = len(days) >= _DAYS_FOR_A_WEEK and _common_step(days) == 1
        week = "".join("1" if day in stamps.day_of_week or not is_telling else "0" for day in range(7))
        return on("day", _open_days(days, week), week, has_clock=has_clock)

    @property
    def is_daily(self) -> bool:
        """Whether a tick is one open day."""
        return self.unit == "day" and self.step == 1

    @property
    def last(self) -> float:
        """The tick of the last real time."""
        return self.knots[-1] - 1

    def stretched(self, factor: float) -> "Calendar":
        """With a period that many times as long, which is evenly busy beyond the real one."""
        if factor <= 1:
            return self
        activity = [share / factor for share in self.activity]
        return replace(self, knots=[*self.knots, float(np.ceil(self.knots[-1] * factor))], activity=[*activity, 1.0])

    @property
    def name(self) -> str:
        """Of the rhythm that has a row at every tick."""
        if self.is_daily:
            return {_ALL_WEEK: "daily", "1111100": "weekdays only"}.get(self.open_days, "on fixed weekdays")
        if self.unit == "number":
            return f"in steps of {self.step:g}"
        named = _CLOCK_NAMES.get(int(self.step)) if self.unit == "second" else _NAMES.get((self.unit, int(self.step)))
        return named or f"every {self.step:g} {self.unit}s"

    def ticks(self, times: np.ndarray) -> np.ndarray:
        """The tick that each time falls in. A closed day counts as the next open one."""
        known = np.nan_to_num(times)
        if self.unit == "month":
            known = months_of(known)
        elif self.unit == "day":
            known = _open_days(known // DAY, self.open_days)
        return np.where(np.isnan(times), np.nan, np.floor((known - self.origin) / self.step + 1e-9))

    def times(self, ticks: np.ndarray) -> np.ndarray:
        """The start of each tick."""
        units = self.origin + self.step * np.nan_to_num(ticks)
        if self.unit == "month":
            units = day_in_month(units, self.day_of_month) * DAY
        elif self.unit == "day":
            days = np.busday_offset(np.datetime64(0, "D"), units.astype(int), "forward", self.open_days)
            units = days.astype(float) * DAY
        return np.where(np.isnan(ticks), np.nan, units)

    def any_clocks(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Times of day, spread as the real ones are."""
        return np.interp(rng.random(count), np.linspace(0, 1, len(self.clocks)), self.clocks)

    def weekdays(self, ticks: np.ndarray) -> np.ndarray:
        """0 is Monday."""
        return (self.times(ticks) // DAY + 3) % 7

    def phases(self, ticks: np.ndarray) -> dict[str, np.ndarray]:
        """Where each tick lies in the day, the week, the month and the year, as far as ticks are shorter than those."""
        if self.unit == "number":
            return {}
        times = self.times(ticks)
        months = months_of(np.nan_to_num(times))
        phases = {"month": months % 12}
        if self.unit != "month":
            phases |= {"weekday": (times // DAY + 3) % 7, "day": days_of_month(np.nan_to_num(times))}
        return phases | {"hour": times % DAY / 3_600} if self.unit == "second" else phases

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Ticks, and the activity before each in ticks of average business."""
        return np.array(self.knots), np.array(self.activity) * self.knots[-1]

    def busy(self, ticks: np.ndarray) -> np.ndarray:
        """The activity before each tick."""
        return np.interp(ticks, *self._curve)

    def at_activity(self, activity: np.ndarray) -> np.ndarray:
        """The inverse of `busy`."""
        knots, curve = self._curve
        return np.minimum(np.floor(np.interp(activity, curve, knots)), self.last)

    def waits(self, start: np.ndarray, end: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        """From `start` to `shares` of the way through the tick `end`.

        Measured in activity, a long wait ends on a busy day as often as a real one does.
        """
        far = NEAR + 1 + self.busy(end + shares) - self.busy(start + NEAR + 1)
        return np.where(end - start <= NEAR, end - start, far)

    def after(self, start: np.ndarray, waits: np.ndarray) -> np.ndarray:
        """The inverse of `waits`."""
        far = self.at_activity(self.busy(start + NEAR + 1) + waits - NEAR - 1)
        return np.where(waits < NEAR + 1, start + np.minimum(np.round(waits), NEAR), far)


def day_in_month(months: np.ndarray, days: np.ndarray | int) -> np.ndarray:
    """In days since 1970: that day of each month since 1970, or its last if it is shorter."""
    starts = months.astype(int).astype("datetime64[M]")
    first, following = (month.astype("datetime64[D]").astype(float) for month in (starts, starts + 1))
    return np.minimum(first + days, following) - 1


def days_of_month(times: np.ndarray) -> np.ndarray:
    """The last of a month counts as 31."""
    months, days = months_of(times), times // DAY
    return np.where(days == day_in_month(months, 31), 31, days - day_in_month(months, 1) + 1)


def months_of(times: np.ndarray) -> np.ndarray:
    """Since 1970."""
    return times.astype(np.int64).astype("datetime64[s]").astype("datetime64[M]").astype(float)


def _open_days(days: np.ndarray, week: str) -> np.ndarray:
    """How many lie between 1970 and each day."""
    first = np.busday_offset(np.datetime64(0, "D"), 0, "forward", week)
    rolled = np.busday_offset(days.astype(int).astype("datetime64[D]"), 0, "forward", week)
    return np.busday_count(first, rolled, week).astype(float)


def _common_step(values: np.ndarray) -> float:
    """Of sorted values."""
    gaps = np.diff(values)
    if not len(gaps) or (gaps % 1).any():
        return float(np.round(gaps.min(), 9)) if len(gaps) else 1.0
    return float(np.gcd.reduce(gaps.astype(np.int64))) or 1.0


def _smoothed(counts: np.ndarray, weekdays: np.ndarray) -> np.ndarray:
    """Quiet days lean on their week and their weekday, so that new rows are not bound to the real rows' days."""
    by_weekday = pd.Series(counts).groupby(weekdays).transform("mean").to_numpy() / counts.mean()
    expected = pd.Series(counts).rolling(15, min_periods=1, center=True).mean().to_numpy() * by_weekday
    spread = max(np.mean((counts - expected) ** 2) - counts.mean(), 0)  # beyond that of chance
    return expected + (counts - expected) * spread / (spread + counts.mean())
