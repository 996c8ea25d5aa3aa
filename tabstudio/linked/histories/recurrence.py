"""Payments that recur each month: rows that repeat the labels of one from a month before."""

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import Calendar, day_in_month, days_of_month, months_of
from tabstudio.table.kinds.base import DAY

SLACK = 3  # ticks by which a payment of the same amount may be early or late
_LEAST_SHARES = np.array([0.03, 0.01])  # of the rows recur beyond chance: with any amount, or with the same
_FEWEST = 10
_CONTROL = 11  # days off, at which rows pair up by chance alone


def due_ticks(calendar: Calendar, months: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Of these days of these months, or of the next open day."""
    return calendar.ticks(day_in_month(months, days) * DAY)


def find_echoes(calendar: Calendar, times: np.ndarray, kinds: np.ndarray, amounts: np.ndarray) -> np.ndarray | None:
    """For each row the one that it repeats, or -1. None if no more rows recur than chance would have it.

    Rows of one kind have the same parent and labels.
    """
    if not calendar.is_daily:
        return None
    rows = pd.DataFrame({"kind": kinds, "amount": np.nan_to_num(amounts), "tick": calendar.ticks(times)})
    rows = rows.assign(row=rows.index, month=months_of(times), day=days_of_month(times))
    recurring, *by_chance = (_followed(calendar, rows, days_off) for days_off in (0, -_CONTROL, _CONTROL))
    by_chance = np.max(by_chance, 0)
    if (recurring - by_chance < np.maximum(_LEAST_SHARES * len(rows), _FEWEST + 3 * np.sqrt(by_chance))).all():
        return None
    echoes, waiting = np.full(len(rows), -1), rows[:0]
    for month, arrived in rows.groupby("month"):
        # A row keeps the month and the day of the payment that it repeats, even if it was late.
        waiting = waiting[waiting["month"] >= month - 2]
        due = waiting.assign(due=due_ticks(calendar, waiting["month"].to_numpy() + 1, waiting["day"].to_numpy()))
        pairs = _paired(due, arrived)
        echoes[pairs["row"]] = pairs["source"]
        arrived = arrived.copy()
        arrived.loc[pairs["row"], ["month", "day"]] = (waiting.loc[pairs["source"], ["month", "day"]] + [1, 0]).values
        waiting = pd.concat([waiting.drop(pairs["source"]), arrived])
    return echoes


def _followed(calendar: Calendar, rows: pd.DataFrame, days_off: int) -> np.ndarray:
    """How many rows are paired with one a month later, and how many of those have its amount."""
    due = due_ticks(calendar, rows["month"].to_numpy() + 1, rows["day"].to_numpy()) + days_off
    pairs, amounts = _paired(rows.assign(due=due), rows), rows["amount"].to_numpy()
    return np.array([len(pairs), (amounts[pairs["source"]] == amounts[pairs["row"]]).sum()])


def _paired(waiting: pd.DataFrame, arrived: pd.DataFrame) -> pd.DataFrame:
    """Each `source` with at most one `row`: the same amount on the day, then any amount, then the same one nearby."""
    found = []
    nearby = [(["kind", "amount"], sign * days) for days in range(1, SLACK + 1) for sign in (1, -1)]
    for alike, late in [(["kind", "amount"], 0), (["kind"], 0), *nearby]:
        sources = waiting.assign(tick=waiting["due"] + late).rename(columns={"row": "source"})
        on = [*alike, "tick"]
        sides = (side.sort_values("amount", kind="stable") for side in (sources, arrived))
        left, right = (side.assign(rank=side.groupby(on).cumcount()) for side in sides)
        pairs = left[[*on, "rank", "source"]].merge(right[[*on, "rank", "row"]])
        found.append(pairs[["source", "row"]])
        waiting, arrived = waiting.drop(pairs["source"]), arrived.drop(pairs["row"])
    return pd.concat(found)
