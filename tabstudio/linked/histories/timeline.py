"""When a parent's rows may happen."""

from dataclasses import dataclass

import numpy as np

from tabstudio.linked.calendars import NEAR, Calendar
from tabstudio.table.table import Table

NO_ANCHOR = -NEAR - 1.0  # a tick from which a wait is the activity since the period began


@dataclass(frozen=True)
class Timeline:
    """A calendar, and the parent's columns between which its rows lie."""

    calendar: Calendar
    after: dict[str, bool]  # by column, whether a row must come strictly later
    before: dict[str, bool]
    dates: list[str]  # of the parent, from which a row may count its age
    is_fixed: bool  # a series: its times are not drawn
    is_regular: bool  # nearly every row comes one tick after the last
    shortest_wait: float  # 1 where a parent has one row a tick at most
    reach: float  # the share of its remaining time that a long history fills

    def opening(self, context: Table) -> np.ndarray:
        """The tick that each parent's first row is measured from, and may not come before."""
        ticks = [self.calendar.ticks(context.numbers(name)) + self._is(strict) for name, strict in self.after.items()]
        latest = np.fmax.reduce([np.full(len(context), np.nan), *ticks])
        return np.where(np.isnan(latest), NO_ANCHOR, latest)

    def closing(self, context: Table) -> np.ndarray:
        """The last tick that each parent's rows may have."""
        ticks = [self.calendar.ticks(context.numbers(name)) - self._is(strict) for name, strict in self.before.items()]
        return np.fmin.reduce([np.full(len(context), self.calendar.last), *ticks])

    def _is(self, strict: bool) -> bool:
        """A time of day can keep two times of one tick apart."""
        return strict and not self.calendar.has_clock
