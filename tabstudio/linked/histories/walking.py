"""Draw histories side by side, one row of each at a step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import days_of_month, months_of
from tabstudio.linked.histories import marks
from tabstudio.linked.histories.base import DrawnRows, Wanted, positions
from tabstudio.linked.histories.cells import NO_ROW, ORDER, Cells
from tabstudio.linked.histories.chain import Chain
from tabstudio.linked.histories.lanes import Lanes
from tabstudio.linked.histories.recurrence import due_ticks
from tabstudio.rules.across import starts

# A step costs nearly as much for one history as for a thousand. So a long history goes on from its first stretch in
# many stretches at once. A balance has to be followed further, as no stretch knows where the one before it will end.
STRETCH, SERIES_STRETCH, LEDGER_STRETCH = 200, 50, 1_500
_LANE = "‹lane›"


@dataclass
class Walk:
    """One drawing of the rows of some parents."""

    chain: Chain
    wanted: Wanted
    rng: np.random.Generator

    def __post_init__(self) -> None:
        wanted, self.timeline = self.wanted, self.wanted.timeline
        parents = np.repeat(np.arange(len(wanted.counts)), wanted.counts)
        self.cells = cells = Cells(len(parents))
        self.chain.put_context(cells, wanted.context, parents)
        cells[marks.PARENT], cells[marks.COUNT] = parents, wanted.counts[parents]
        cells[marks.POSITION] = positions(parents)
        cells[marks.REMAINING] = cells[marks.COUNT] - cells[marks.POSITION] - 1
        if self.timeline:
            cells[marks.OPENING] = self.timeline.opening(wanted.context)[parents]
            cells[marks.CLOSING] = cells[marks.LIMIT] = self.timeline.closing(wanted.context)[parents]
            if wanted.times is not None:
                cells[marks.TICK] = self.timeline.calendar.ticks(wanted.times)
        self.threads = parents if self.timeline else wanted.subjects[parents]
        self.is_timed = marks.START in self.chain.timing
        self.drawn_count = 0

    def rows(self) -> DrawnRows:
        """All of them."""
        is_series = self.timeline is not None and self.timeline.is_fixed
        stretch = LEDGER_STRETCH if self.chain.ledger else SERIES_STRETCH if is_series else STRETCH
        firsts = np.flatnonzero(starts(self.threads))
        ends = np.append(firsts[1:], len(self.threads))[: len(firsts)]
        lanes = Lanes.starting(firsts, np.minimum(ends, firsts + stretch), self.cells[marks.CLOSING][firsts])
        if self.is_timed:
            self._start(lanes)
        if self.chain.ledger:
            self._limits(firsts)
        self._run(lanes, is_cut=ends > lanes.stop)
        later = lanes.continued(ends, stretch, self.cells, self.timeline if self.is_timed else None)
        self._run(later, np.zeros(len(later.next), bool), first_number=len(firsts))
        return self._result()

    def _start(self, lanes: Lanes) -> None:
        assert self.timeline
        calendar, cells, rows = self.timeline.calendar, self.cells, lanes.next
        opening = cells[marks.OPENING][rows]
        earliest = np.maximum(opening, 0)
        latest = np.maximum(lanes.end - self.timeline.shortest_wait * cells[marks.REMAINING][rows], earliest)
        bounds = calendar.waits(opening, earliest, 0), calendar.waits(opening, latest, 0.999)
        self.chain.timing[marks.START].draw(cells, rows, self.rng, *bounds)
        lanes.pending = np.clip(calendar.after(opening, cells[marks.START][rows]), earliest, latest)
        if marks.SPAN in self.chain.timing:
            cells[marks.TICK][rows], cells[marks.ROOM][rows] = lanes.pending, lanes.end - lanes.pending
            self.chain.timing[marks.SPAN].draw(cells, rows, self.rng, high=cells[marks.ROOM][rows])
            lanes.end = np.minimum(lanes.end, lanes.pending + cells[marks.SPAN][rows])
            cells[marks.CLOSING] = lanes.end[starts(self.threads).cumsum() - 1]

    def _limits(self, firsts: np.ndarray) -> None:
        """Each account has its own, which keep its balance from wandering off."""
        cells, timing = self.cells, self.chain.timing
        timing[marks.CEILING].draw(cells, firsts, self.rng)
        timing[marks.FLOOR].draw(cells, firsts, self.rng, high=cells[marks.CEILING][firsts])
        for name in (marks.CEILING, marks.FLOOR):
            cells[name] = cells[name][firsts][starts(self.threads).cumsum() - 1]

    def _run(self, lanes: Lanes, is_cut: np.ndarray, first_number: int = 0) -> None:
        """A lane that `is_cut` stops with its last new row, and leaves its recurring ones to the next stretch."""
        cells = self.cells
        while len(active := lanes.active(is_cut)):
            sources, ticks = lanes.take_next(active)
            is_echo = sources != NO_ROW
            rows = lanes.next[active] - 1
            if is_echo.any():
                rows[is_echo] = self._echoes(sources[is_echo], lanes.last[active[is_echo]])
            cells.previous[rows], lanes.last[active] = lanes.last[active], rows
            cells[ORDER][rows], cells[_LANE][rows] = self.drawn_count + np.arange(len(rows)), first_number + active
            self.drawn_count += len(rows)
            if self.is_timed:
                cells[marks.TICK][rows] = ticks
            marks.mark(cells, rows, self.timeline)
            if marks.AGAIN in self.chain.timing:
                self._begin_streaks(rows[~is_echo])
                self._mark_running(lanes, active, rows)
            self._clock(rows, (cells[_LANE][cells.previous[rows]] < cells[_LANE][rows]) & (first_number > 0))
            self._fields(rows, is_echo)
            if self.is_timed:
                self._wait(lanes, active[~is_echo], rows[~is_echo])
            if marks.AGAIN in self.chain.timing:
                self._again(lanes, active, rows)

    def _echoes(self, sources: np.ndarray, previous: np.ndarray) -> np.ndarray:
        cells = self.cells
        kept = [*self.chain.context, *self.chain.repeated, *marks.OF_THE_PARENT, marks.DUE_DAY, marks.FIRST]
        rows = cells.added(sources, kept)
        cells.echoed[rows] = sources
        for name in (marks.STREAK, marks.DUE_MONTH):
            cells[name][rows] = cells[name][sources] + 1
        for name in (marks.POSITION, marks.REMAINING):
            cells[name][rows] = cells[name][previous]
        return rows

    def _begin_streaks(self, rows: np.ndarray) -> None:
        assert self.timeline
        cells, times = self.cells, self.timeline.calendar.times(self.cells[marks.TICK][rows])
        cells[marks.STREAK][rows], cells[marks.FIRST][rows] = 0, rows
        cells[marks.DUE_MONTH][rows], cells[marks.DUE_DAY][rows] = months_of(times), days_of_month(times)

    def _mark_running(self, lanes: Lanes, active: np.ndarray, rows: np.ndarray) -> None:
        is_running, sources = np.isfinite(lanes.due[active]), lanes.sources[active]
        moves = self.chain.moves(self.cells, sources.ravel()).reshape(sources.shape) if self.chain.ledger else 0
        self.cells[marks.RUNNING][rows] = is_running.sum(1)
        self.cells[marks.COMMITTED][rows] = (moves * is_running).sum(1)

    def _clock(self, rows: np.ndarray, begins_a_stretch: np.ndarray) -> None:
        """A later stretch begins at any time of day, and so does a row for which its day has run out."""
        cells, timing = self.cells, self.chain.timing
        if not self.timeline or marks.CLOCK not in timing:
            return
        calendar, is_same_day = self.timeline.calendar, (cells[marks.GAP][rows] == 0) & (marks.PAUSE in timing)
        timing[marks.CLOCK].draw(cells, rows[~is_same_day], self.rng)
        if is_same_day.any():
            later, before = rows[is_same_day], cells.read(marks.CLOCK, "previous", rows[is_same_day])
            timing[marks.PAUSE].draw(cells, later, self.rng, high=calendar.clocks[-1] - before)
            cells[marks.CLOCK][later] = before + cells[marks.PAUSE][later]
        loose = rows[begins_a_stretch | (cells[marks.CLOCK][rows] > calendar.clocks[-1])]
        cells[marks.CLOCK][loose] = calendar.any_clocks(len(loose), self.rng)

    def _fields(self, rows: np.ndarray, is_echo: np.ndarray) -> None:
        cells, ledger = self.cells, self.chain.ledger
        if ledger:
            cells[marks.BEFORE][rows] = np.nan_to_num(cells.read(marks.BALANCE, "previous", rows))
            if marks.BEFORE in self.chain.timing:
                firsts = rows[cells.previous[rows] == NO_ROW]
                self.chain.timing[marks.BEFORE].draw(cells, firsts, self.rng, ledger.low, ledger.high)
            marks.mark_leeway(cells, rows)
        for field in self.chain.fields:
            if ledger and field.name in ledger.amounts:
                most = self._most(field.name, rows, is_echo)
                field.draw(cells, rows, self.rng, high=most)
                is_fresh = cells[field.name][rows] != cells.read(field.name, "echoed", rows)
                fresh = rows[is_fresh]
                cells[field.name][fresh] = ledger.finished(
                    field.name, cells[field.name][fresh], most[is_fresh], self.rng
                )
            else:
                field.draw(cells, rows[~is_echo] if field.name in self.chain.repeated else rows, self.rng)
        if ledger:
            cells[marks.BALANCE][rows] = cells[marks.BEFORE][rows] + self.chain.moves(cells, rows)

    def _most(self, name: str, rows: np.ndarray, is_echo: np.ndarray) -> np.ndarray:
        """The largest amount that keeps within the account's limits. A recurring one may pass those."""
        assert self.chain.ledger
        cells, factors = self.cells, self.chain.factors(self.cells, name, rows)
        leeway = np.where(factors > 0, cells[marks.BELOW][rows], cells[marks.ABOVE][rows])
        return np.where(is_echo | (leeway <= 0), self.chain.ledger.most(cells[marks.BEFORE][rows], factors), leeway)

    def _wait(self, lanes: Lanes, active: np.ndarray, rows: np.ndarray) -> None:
        assert self.timeline
        cells, calendar, shortest = self.cells, self.timeline.calendar, self.timeline.shortest_wait
        goes_on = (cells[marks.REMAINING][rows] > 0) & (marks.WAIT in self.chain.timing)
        lanes.pending[active[~goes_on]] = np.inf
        if goes_on.any():
            active, rows = active[goes_on], rows[goes_on]
            ticks, still_to_come = cells[marks.TICK][rows], np.maximum(lanes.stop - lanes.next - 1, 0)[active]
            latest = np.maximum(lanes.end[active] - shortest * still_to_come, ticks + shortest)
            if marks.NEXT in self.chain.timing:
                self._next_sort(rows)
            self.chain.timing[marks.WAIT].draw(cells, rows, self.rng, high=calendar.waits(ticks, latest, 0.999))
            lanes.pending[active] = np.clip(calendar.after(ticks, cells[marks.WAIT][rows]), ticks + shortest, latest)
            if marks.NEXT_DAY in self.chain.timing:
                lanes.pending[active] = self._on_its_day(rows, lanes.pending[active], ticks + shortest, latest)

    def _on_its_day(self, rows: np.ndarray, ticks: np.ndarray, earliest: np.ndarray, latest: np.ndarray) -> np.ndarray:
        """Where the next row begins a recurring payment, it moves to the nearest day on which such a one is due."""
        assert self.timeline
        calendar, begins = self.timeline.calendar, np.flatnonzero(self.cells[marks.NEXT][rows] > 0)
        self.chain.timing[marks.NEXT_DAY].draw(self.cells, rows[begins], self.rng)
        months, days = months_of(calendar.times(ticks[begins])), self.cells[marks.NEXT_DAY][rows[begins]]
        options = np.array([due_ticks(calendar, months + later, days) for later in (-1, 0, 1)])
        is_open = (options >= earliest[begins]) & (options <= latest[begins])
        nearest = np.where(is_open, np.abs(options - ticks[begins]), np.inf).argmin(0)
        moved = ticks.copy()
        moved[begins] = np.where(is_open.any(0), options[nearest, np.arange(len(begins))], ticks[begins])
        return moved

    def _next_sort(self, rows: np.ndarray) -> None:
        """A history's new rows are neighbours in `cells`."""
        cells, is_first = self.cells, self.cells[marks.POSITION][rows] == 0
        for sort in range(1, marks.SORTS + 1):
            before = np.where(is_first, 0, np.nan_to_num(cells[marks.begun(sort)][rows - 1]))
            cells[marks.begun(sort)][rows] = np.maximum(before, cells[marks.BEGINS][rows] == sort)
        self.chain.timing[marks.NEXT].draw(cells, rows, self.rng)
        cells[marks.BEGINS][rows + 1] = cells[marks.NEXT][rows]

    def _again(self, lanes: Lanes, active: np.ndarray, rows: np.ndarray) -> None:
        assert self.timeline
        cells = self.cells
        ahead = lanes.pending[active] - cells[marks.TICK][rows]
        cells[marks.AHEAD][rows] = np.where(np.isfinite(ahead), ahead, np.nan)
        self.chain.timing[marks.AGAIN].draw(cells, rows, self.rng)
        due = due_ticks(self.timeline.calendar, cells[marks.DUE_MONTH][rows] + 1, cells[marks.DUE_DAY][rows])
        due = np.maximum(due + cells[marks.AGAIN][rows], cells[marks.TICK][rows])
        lanes.expect(active, rows, np.where(due <= cells[marks.CLOSING][rows], due, np.nan))

    def _result(self) -> DrawnRows:
        cells = self.cells
        rows = np.flatnonzero(~np.isnan(cells[ORDER]))
        rows = rows[np.lexsort([cells[name][rows] for name in (ORDER, _LANE, marks.PARENT)])]
        self._join_stretches(rows)
        times = self.wanted.times
        if self.timeline and self.is_timed:
            times = self.timeline.calendar.times(cells[marks.TICK][rows]) + np.nan_to_num(cells[marks.CLOCK][rows])
            in_time = np.lexsort((times, cells[marks.PARENT][rows]))
            rows, times = rows[in_time], times[in_time]
        places = np.full(len(cells.previous), NO_ROW)
        places[rows] = np.arange(len(rows))
        firsts = places[np.where(np.isnan(cells[marks.FIRST][rows]), rows, cells[marks.FIRST][rows]).astype(int)]
        balances = cells[marks.BALANCE][rows] if self.chain.ledger else None

        def again(some: np.ndarray, known: pd.DataFrame) -> pd.DataFrame:
            return self._drawn_again(rows[some], known)

        return DrawnRows(self._decoded(rows), cells[marks.PARENT][rows].astype(int), again, times, firsts, balances)

    def _join_stretches(self, rows: np.ndarray) -> None:
        """Each later stretch of a drifting number stepped from the end of the first, and now steps from its own."""
        cells = self.cells
        threads = (
            self.threads[np.minimum(rows, len(self.threads) - 1)] if not self.timeline else cells[marks.PARENT][rows]
        )
        seams = np.flatnonzero(starts(cells[_LANE][rows]) & ~starts(threads))
        for drift in (field.drift for field in self.chain.fields if field.drift and field.drift.base == "previous"):
            values, jumps = cells[drift.name], np.zeros(len(rows))
            jumps[seams] = np.nan_to_num(values[rows[seams - 1]] - values[cells.previous[rows[seams]]])
            shifts = pd.Series(jumps).groupby(threads).cumsum().to_numpy()
            values[rows] = np.where(shifts, drift.folded(values[rows] + shifts), values[rows])

    def _drawn_again(self, rows: np.ndarray, known: pd.DataFrame) -> pd.DataFrame:
        for field in self.chain.fields:
            field.draw(self.cells, rows, self.rng)
            if field.name in known:
                given = self.chain.codings[field.name].encode(known[field.name])
                self.cells[field.name][rows] = np.where(np.isnan(given), self.cells[field.name][rows], given)
        return self._decoded(rows)

    def _decoded(self, rows: np.ndarray) -> pd.DataFrame:
        names = (field.name for field in self.chain.fields)
        return pd.DataFrame(
            {name: self.chain.codings[name].decode(self.cells[name][rows]) for name in names}, range(len(rows))
        )
