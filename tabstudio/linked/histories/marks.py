"""The cells that say where a row stands in its history. Real and drawn rows get them in the same way."""

import numpy as np

from tabstudio.linked.calendars import day_in_month, months_of
from tabstudio.linked.histories.cells import Cells
from tabstudio.linked.histories.timeline import Timeline
from tabstudio.table.kinds.base import DAY

PARENT, COUNT, POSITION, REMAINING = "‹parent›", "‹count›", "‹position›", "‹remaining›"  # of rows that do not recur
OPENING, CLOSING = "‹opening›", "‹closing›"
LIMIT, ROOM = "‹limit›", "‹room›"  # the latest that `CLOSING` may be, and the ticks from the first row to that
TICK, GAP, ELAPSED, AGE, LEFT, PACE, AHEAD = "‹tick›", "‹gap›", "‹elapsed›", "‹age›", "‹left›", "‹pace›", "‹ahead›"
BEGINS = "‹begins›"  # what the new row before it had as `NEXT`
TO_MONTH_END = "‹to month end›"
MOMENT = "‹moment›"  # rows that share it happen together
RANK = "‹rank›"  # among the rows of its moment
STREAK, DUE_MONTH, DUE_DAY, FIRST = "‹streak›", "‹due month›", "‹due day›", "‹first›"  # of a recurring payment
BALANCE, BEFORE = "‹balance›", "‹balance before›"
FLOOR, CEILING = (
    "‹floor›",
    "‹ceiling›",
)  # the lowest that a history's balance falls to, and the highest that it rises to
ABOVE, BELOW = "‹above the floor›", "‹below the ceiling›"  # before the row
RUNNING, COMMITTED = "‹running›", "‹committed›"  # payments that are going to recur, and what they add to the balance

# These are drawn.
START, WAIT = "‹start›", "‹wait›"  # up to the first row, and up to the next that does not recur
SPAN = "‹span›"  # up to the last row, which is where recurring payments stop
CLOCK, PAUSE = "‹clock›", "‹pause›"  # the time of day, or on the same day the time since the row before
NEXT = "‹next›"  # the sort of recurring payment that the next new row begins, from 1, or else 0
NEXT_DAY = "‹next day›"  # the day of the month on which it begins
AGAIN = "‹again›"  # by how many ticks next month's payment is late; blank if there is none

OF_THE_PARENT = (PARENT, COUNT, OPENING, CLOSING, FLOOR, CEILING)
LABELS = (AGAIN, NEXT, NEXT_DAY, BEGINS)
_YEAR = 365.25 * DAY
SORTS = 10  # of recurring payment that are told apart
PHASES = ("‹month›", "‹weekday›", "‹day›", "‹hour›")


def mark(cells: Cells, rows: np.ndarray, timeline: Timeline | None) -> None:
    """From each row's tick and from the row before it. `ELAPSED` and `RANK` need that one to be marked already."""
    previous = cells.previous[rows]
    if timeline:
        calendar, ticks = timeline.calendar, cells[TICK][rows]
        cells[GAP][rows] = ticks - cells[TICK][previous]
        cells[AGE][rows] = ticks - cells[OPENING][rows]
        cells[LEFT][rows] = calendar.waits(ticks, cells[CLOSING][rows], 1)
        cells[PACE][rows] = cells[LEFT][rows] / (cells[REMAINING][rows] + 1)
        for name, values in calendar.phases(ticks).items():
            cells[f"‹{name}›"][rows] = values
        for name in timeline.dates:
            cells[years_since(name)][rows] = (calendar.times(ticks) - cells[name][rows] + DAY / 2) // _YEAR
        if calendar.is_daily:
            month_ends = day_in_month(months_of(calendar.times(ticks)), 31)
            cells[TO_MONTH_END][rows] = calendar.ticks(month_ends * DAY) - ticks
        cells[ELAPSED][rows] = np.nan_to_num(cells[ELAPSED][previous] + cells[GAP][rows])
    cells[MOMENT][rows] = cells[TICK if timeline else PARENT][rows]
    cells[RANK][rows] = np.where(cells[MOMENT][rows] == cells[MOMENT][previous], cells[RANK][previous] + 1, 0)


def mark_leeway(cells: Cells, rows: np.ndarray) -> None:
    """From the balance before each row."""
    cells[ABOVE][rows] = cells[BEFORE][rows] - cells[FLOOR][rows]
    cells[BELOW][rows] = cells[CEILING][rows] - cells[BEFORE][rows]


def years_since(date: str) -> str:
    """Of the mark that has the whole years since a date of the parent."""
    return f"‹years since {date}›"


def begun(sort: int) -> str:
    """Of the mark that says whether a history has had a recurring payment of that sort."""
    return f"‹begun {sort}›"
