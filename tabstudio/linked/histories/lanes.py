"""The histories that are being drawn, each with its next new row and the payments that are due."""

from dataclasses import dataclass

import numpy as np

from tabstudio.linked.calendars import months_of
from tabstudio.linked.histories import marks
from tabstudio.linked.histories.base import positions
from tabstudio.linked.histories.cells import NO_ROW, Cells
from tabstudio.linked.histories.recurrence import due_ticks
from tabstudio.linked.histories.timeline import Timeline


@dataclass
class Lanes:
    """A lane is a history, or a stretch of a long one. Its new rows are laid out in `Cells` from the start."""

    next: np.ndarray  # of its new rows
    stop: np.ndarray
    last: np.ndarray  # the row that was drawn last
    pending: np.ndarray  # the tick of the next new row
    end: np.ndarray  # its last tick
    due: np.ndarray  # (lanes, slots): the ticks of payments that will recur, infinite for a free slot
    sources: np.ndarray  # and the rows that they repeat

    @classmethod
    def starting(cls, firsts: np.ndarray, stop: np.ndarray, end: np.ndarray) -> "Lanes":
        """With no row drawn. An `end` that is blank is none."""
        count = len(firsts)
        slots = np.full((count, 1), np.inf), np.full((count, 1), NO_ROW)
        end = np.nan_to_num(end, nan=np.finfo(float).max)
        return cls(firsts.copy(), stop, np.full(count, NO_ROW), np.full(count, -np.inf), end, *slots)

    def _new_ticks(self, lanes: np.ndarray | slice) -> np.ndarray:
        return np.where(self.next[lanes] < self.stop[lanes], self.pending[lanes], np.inf)

    def active(self, is_cut: np.ndarray) -> np.ndarray:
        """The lanes that have another row before their end."""
        has_new = self._new_ticks(slice(None)) <= self.end
        return np.flatnonzero(has_new | ((self.due.min(1) <= self.end) & ~is_cut))

    def take_next(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each lane's next row, the one that it repeats if any, and its tick. What is due comes first."""
        slots = self.due[lanes].argmin(1)
        due, new = self.due[lanes, slots], self._new_ticks(lanes)
        is_echo = due <= new
        self.due[lanes[is_echo], slots[is_echo]] = np.inf
        self.next[lanes[~is_echo]] += 1
        return np.where(is_echo, self.sources[lanes, slots], NO_ROW), np.minimum(due, new)

    def expect(self, lanes: np.ndarray, rows: np.ndarray, ticks: np.ndarray) -> None:
        """The rows recur at these ticks, unless those are blank."""
        recurs = ~np.isnan(ticks)
        lanes = lanes[recurs]
        if np.isfinite(self.due[lanes].max(1)).any():
            self.due = np.pad(self.due, ((0, 0), (0, 1)), constant_values=np.inf)
            self.sources = np.pad(self.sources, ((0, 0), (0, 1)), constant_values=NO_ROW)
        slots = self.due[lanes].argmax(1)
        self.due[lanes, slots], self.sources[lanes, slots] = ticks[recurs], rows[recurs]

    def continued(self, ends: np.ndarray, stretch: int, cells: Cells, timeline: Timeline | None) -> "Lanes":
        """The stretches that make up the rest of each history, which all go on from where its first one stopped."""
        left = np.where(self.next == self.stop, ends - self.stop, 0)
        of = np.repeat(np.arange(len(left)), -(-left // stretch))
        skipped = positions(of) * stretch
        firsts = self.stop[of] + skipped
        later = Lanes.starting(firsts, np.minimum(firsts + stretch, ends[of]), self.end[of])
        later.last = self.last[of]
        if timeline and len(of):
            is_last = later.stop == ends[of]
            later.pending = self._tick_after(of, skipped / left[of], skipped, cells, timeline)
            # Stretches may overlap a little, unless that would repeat a time or a payment.
            if timeline.shortest_wait or np.isfinite(self.due).any():
                later.end = np.where(is_last, later.end, np.roll(later.pending, -1) - timeline.shortest_wait)
            later.due, later.sources = self.due[of], self.sources[of]
            later._move_payments(cells, timeline, skipped > 0)
        return later

    def _tick_after(
        self, lanes: np.ndarray, shares: np.ndarray, rows: np.ndarray, cells: Cells, timeline: Timeline
    ) -> np.ndarray:
        """At which so many of a lane's remaining rows, which are that share of them, will have gone by."""
        calendar, start = timeline.calendar, self.pending[lanes]
        if timeline.is_regular:
            return start + rows
        activity = timeline.reach * (calendar.busy(self.end[lanes] + 1) - calendar.busy(start))
        return np.maximum(calendar.at_activity(calendar.busy(start) + shares * activity), start)

    def _move_payments(self, cells: Cells, timeline: Timeline, is_moved: np.ndarray) -> None:
        """On to their first date in each lane's own time."""
        lanes, slots = np.nonzero(np.isfinite(self.due) & is_moved[:, None])
        rows = self.sources[lanes, slots] = cells.copies(self.sources[lanes, slots])
        calendar, days = timeline.calendar, cells[marks.DUE_DAY][rows]
        months = months_of(calendar.times(self.pending[lanes]))
        months += due_ticks(calendar, months, days) <= self.pending[lanes] - timeline.shortest_wait
        cells[marks.DUE_MONTH][rows] = months - 1
        self.due[lanes, slots] = due_ticks(calendar, months, days)
