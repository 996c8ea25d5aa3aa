"""Lay the real rows out with the marks that drawn rows will have."""

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import days_of_month, months_of
from tabstudio.linked.histories import marks
from tabstudio.linked.histories.base import Examples, positions
from tabstudio.linked.histories.cells import NO_ROW, Cells
from tabstudio.linked.histories.chain import Chain
from tabstudio.linked.histories.ledger import Ledger
from tabstudio.linked.histories.recurrence import due_ticks
from tabstudio.rules.across import starts
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import row_hashes


class Marking:
    """`cells` has the real rows. A history is the rows of one parent if they have times, else of one subject."""

    def __init__(self, examples: Examples, chain: Chain, rng: np.random.Generator) -> None:
        self.examples, self.chain, self.rng, self.timeline = examples, chain, rng, examples.timeline
        self.rows = np.arange(len(examples.parents))
        self.threads = examples.parents if self.timeline else examples.subjects
        self.echoes = np.full(len(self.rows), NO_ROW) if examples.echoes is None else examples.echoes
        self.is_new = self.echoes < 0
        self.can_recur = np.zeros(len(self.rows), bool)  # next month's date lies within the row's history
        self.cells = Cells(len(self.rows))
        self._put_cells()
        self._mark_places()
        if self.timeline and not self.timeline.is_fixed:
            self._mark_timing()
        if examples.ledger:
            self._mark_balances(examples.ledger)
        if not self.is_new.all():
            self._mark_running()
            self._mark_beginnings()

    def _put_cells(self) -> None:
        cells, own = self.cells, self.examples.own
        cells.previous[self.rows] = np.where(starts(self.threads), NO_ROW, self.rows - 1)
        cells.echoed[self.rows] = self.echoes
        self.chain.put_context(cells, self.examples.context, slice(None))
        for name in own.names:
            cells[name] = self.chain.codings[name].encode(own.rows[name])

    def _mark_places(self) -> None:
        cells, examples = self.cells, self.examples
        new = pd.Series(self.is_new).groupby(examples.parents)
        cells[marks.PARENT], cells[marks.COUNT] = examples.parents, new.transform("sum").to_numpy()
        cells[marks.POSITION] = new.cumsum().to_numpy() - 1
        cells[marks.REMAINING] = cells[marks.COUNT] - cells[marks.POSITION] - 1
        if self.timeline and examples.times is not None:
            cells[marks.TICK] = ticks = self.timeline.calendar.ticks(examples.times)
            cells[marks.OPENING] = self.timeline.opening(examples.context)
            cells[marks.CLOSING] = cells[marks.LIMIT] = self.timeline.closing(examples.context)
            if not self.is_new.all():
                cells[marks.CLOSING] = pd.Series(ticks).groupby(self.threads).transform("last").to_numpy()
        marks.mark(cells, self.rows, self.timeline)
        # What `mark` adds up from row to row.
        cells[marks.RANK] = positions(np.cumsum(starts(self.threads) | starts(cells[marks.MOMENT][self.rows])))
        cells[marks.ELAPSED] = cells[marks.TICK][self.rows] - cells[marks.TICK][self.rows - positions(self.threads)]

    def _mark_balances(self, ledger: Ledger) -> None:
        """As the amounts add up, since the real ones of a day may be in any order."""
        moves = self.chain.moves(self.cells, self.rows)
        balances = pd.Series(moves).groupby(self.threads).cumsum()
        if not ledger.from_zero:
            balances += (self.examples.balances - balances).groupby(self.threads).transform("first")
        self.cells[marks.BALANCE], self.cells[marks.BEFORE] = balances.to_numpy(), balances.to_numpy() - moves
        self._mark_limits(ledger, moves)

    def _mark_limits(self, ledger: Ledger, moves: np.ndarray) -> None:
        balances = np.clip(self.cells[marks.BALANCE][self.rows], ledger.low, ledger.high)
        after_falls = pd.Series(np.where(moves < 0, balances, np.nan)).groupby(self.threads).transform("min")
        by_thread = pd.Series(balances).groupby(self.threads)
        self.cells[marks.FLOOR] = after_falls.fillna(by_thread.transform("max")).to_numpy()
        self.cells[marks.CEILING] = by_thread.transform("max").to_numpy()
        marks.mark_leeway(self.cells, self.rows)

    def _mark_running(self) -> None:
        """A payment is running from the row after it up to the row before its repeat."""
        later = np.flatnonzero(~self.is_new)
        moves = self.chain.moves(self.cells, self.echoes[later]) if self.examples.ledger else np.zeros(len(later))
        for name, amounts in ((marks.RUNNING, np.ones(len(later))), (marks.COMMITTED, moves)):
            begun, ended = (np.bincount(rows, amounts, len(self.rows)) for rows in (self.echoes[later] + 1, later))
            self.cells[name] = np.cumsum(begun - ended).round(4)

    def _mark_timing(self) -> None:
        assert self.timeline and self.examples.times is not None
        calendar, times, ticks = self.timeline.calendar, self.examples.times, self.cells[marks.TICK][self.rows]
        following = pd.Series(np.where(self.is_new, ticks, np.nan)).groupby(self.threads).shift(-1)
        following = following.groupby(self.threads).bfill().to_numpy()
        self.cells[marks.START] = calendar.waits(
            self.cells[marks.OPENING][self.rows], ticks, self.rng.random(len(ticks))
        )
        self.cells[marks.WAIT] = np.where(
            self.is_new, calendar.waits(ticks, following, self.rng.random(len(ticks))), np.nan
        )
        self.cells[marks.AHEAD] = following - ticks
        if calendar.has_clock:
            self.cells[marks.CLOCK] = times % DAY
            self.cells[marks.PAUSE] = np.where(
                self.cells[marks.GAP][self.rows] == 0, np.abs(np.diff(times, prepend=0)), np.nan
            )
        if self.is_new.all():
            return
        months, days, streaks = months_of(times), days_of_month(times), np.zeros(len(ticks))
        later = np.flatnonzero(~self.is_new)
        for row, source in zip(later, self.echoes[later]):
            months[row], days[row], streaks[row] = months[source] + 1, days[source], streaks[source] + 1
        self.cells[marks.STREAK] = streaks
        self.cells[marks.SPAN] = self.cells[marks.CLOSING] - self.cells[marks.TICK]
        self.cells[marks.ROOM] = self.cells[marks.LIMIT] - self.cells[marks.TICK]
        self.can_recur = due_ticks(calendar, months + 1, days) <= self.cells[marks.CLOSING][self.rows]
        self.cells[marks.AGAIN][self.echoes[later]] = ticks[later] - due_ticks(calendar, months[later], days[later])

    def _mark_beginnings(self) -> None:
        """Which payment comes next is settled before the wait for it, as a fee waits for the end of the month."""
        again = ~np.isnan(self.cells[marks.AGAIN][self.rows])
        lasts = np.zeros(len(self.rows), bool)
        lasts[self.echoes[~self.is_new & (again | ~self.can_recur)]] = True
        new = np.flatnonzero(self.is_new)
        labels = [name for name in self.chain.repeated if len(self.chain.codings[name].labels) <= marks.SORTS]
        sorts = pd.Series(row_hashes(self.examples.own.rows[labels])[new]).astype("UInt64").where(lasts[new])
        numbers = sorts.value_counts().index[: marks.SORTS].get_indexer(pd.Index(sorts))
        begins = pd.Series(np.where(lasts[new], np.where(numbers < 0, marks.SORTS, numbers) + 1, 0))
        self.cells[marks.NEXT][new] = begins.groupby(self.threads[new]).shift(-1)
        assert self.examples.times is not None
        days = pd.Series(days_of_month(self.examples.times[new])).where(begins > 0)
        self.cells[marks.NEXT_DAY][new] = days.groupby(self.threads[new]).shift(-1)
        self.cells[marks.BEGINS][new] = begins = begins.mask(starts(self.threads[new]))
        for sort in range(1, marks.SORTS + 1):
            self.cells[marks.begun(sort)][new] = (begins == sort).groupby(self.threads[new]).cummax()
