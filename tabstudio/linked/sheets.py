"""The real rows of one part, and the order in which they are learned."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import Calendar
from tabstudio.linked.finding import REGULAR, regularity
from tabstudio.linked.histories.recurrence import find_echoes
from tabstudio.linked.histories.timeline import Timeline
from tabstudio.linked.parts import Descent
from tabstudio.privacy.policy import Policy
from tabstudio.rules.across import falls_within, starts
from tabstudio.rules.base import Rule
from tabstudio.rules.orders import Order
from tabstudio.rules.ruleset import limits_of
from tabstudio.table.table import Table, row_hashes

NO_PARENT = -1
_MAX_DATES = 3


@dataclass(frozen=True)
class Sheet:
    """A part before it is fitted. Its rows are in the order of the file."""

    name: str
    table: Table  # its own columns with their roles, and its labels pooled
    rules: list[Rule]  # about those, and those of its context
    policy: Policy
    real: dict[str, np.ndarray]  # hashes of the values that must not appear
    subjects: np.ndarray
    is_learned: np.ndarray
    descent: Descent | None = None
    parents: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    time: str | None = None
    is_series: bool = False


def widened(table: Table, context: Table, parents: np.ndarray) -> Table:
    """Each row beside its parent's context, which is blank for a row that has none."""
    rows = context.rows.reindex(parents).reset_index(drop=True)
    return Table(pd.concat([rows, table.rows], axis=1), (*context.columns, *table.columns))


@dataclass(frozen=True)
class Arrangement:
    """A child part's rows: subject by subject, parent by parent, and in the order of time."""

    order: np.ndarray
    parents: np.ndarray  # in that order, as all below. A row with no parent has a number of its own
    timeline: Timeline | None
    times: np.ndarray | None  # a blank time is that of a neighbour
    echoes: np.ndarray | None
    runs_back: bool

    @classmethod
    def of(cls, sheet: Sheet, table: Table, parent_order: np.ndarray, follows: bool) -> Self:
        """`table` has the context too. Only an engine that `follows` histories can let rows recur."""
        assert sheet.descent
        places = np.append(np.argsort(parent_order), NO_PARENT)[sheet.parents]
        parents = np.where(places < 0, len(parent_order) + np.arange(len(places)), places)
        rules = [rule for rule in sheet.rules if rule.scope in sheet.descent.scopes]
        counters = [table.numbers(rule.column) for rule in rules if rule.numbered(parents) is not None]
        times = _times(table, sheet.time, parents) if sheet.time else None
        along = times if times is not None else next(iter(counters), None)
        runs_back = along is not None and falls_within(parents, along)
        ties = np.arange(len(parents)) * (-1 if runs_back else 1)
        keys = [ties, *(~rule.leads(table) for rule in rules), *([] if times is not None else counters[:1])]
        if times is None or sheet.time is None:
            order = np.lexsort([*keys, parents])
            return cls(order, parents[order], None, None, None, runs_back)
        order = np.lexsort([*keys, times, parents])
        timeline = _timeline(sheet, table, parents[order], times[order])
        may_recur = follows and not (timeline.is_regular or timeline.is_fixed)
        echoes = _echoes(sheet, table, timeline.calendar, parents, times) if may_recur else None
        if echoes is not None:
            order = np.lexsort([*keys, echoes < 0, times, parents])
            echoes = np.append(np.argsort(order), -1)[echoes[order]]
            echoes[echoes >= np.arange(len(echoes))] = -1
        return cls(order, parents[order], timeline, times[order], echoes, runs_back)

    def counts(self, parent_order: np.ndarray) -> np.ndarray:
        """For each parent in the order of the file, its rows without those that recur."""
        new = self.parents if self.echoes is None else self.parents[self.echoes < 0]
        return np.bincount(new, minlength=len(parent_order))[np.argsort(parent_order)]


def _times(table: Table, name: str, parents: np.ndarray) -> np.ndarray:
    times = table.values(name).groupby(parents).ffill().groupby(parents).bfill()
    return times.ffill().bfill().to_numpy()


def _timeline(sheet: Sheet, table: Table, parents: np.ndarray, times: np.ndarray) -> Timeline:
    assert sheet.time
    calendar = Calendar.fit(times, table.column(sheet.time).is_time)
    ticks, is_first = calendar.ticks(times), starts(parents)
    orders = [rule for rule in sheet.rules if isinstance(rule, Order) and rule.enabled]
    after = {rule.column: rule.strict for rule in orders if rule.upper == sheet.time and rule.column not in sheet.table}
    before = {rule.upper: rule.strict for rule in orders if rule.column == sheet.time and rule.upper not in sheet.table}
    dates = [c.name for c in table.columns if c.is_time and c.name not in sheet.table and calendar.unit != "number"]
    is_regular = regularity(ticks, parents) >= REGULAR
    is_once_a_tick = is_regular or (np.diff(ticks)[~is_first[1:]] > 0).all()
    firsts, lasts = ticks[is_first], ticks[np.roll(is_first, -1)]
    filled, left = (calendar.busy(ends + 1) - calendar.busy(firsts) for ends in (lasts, np.array(calendar.last)))
    reaches = filled / left
    reach = np.average(reaches, weights=np.diff(np.append(np.flatnonzero(is_first), len(ticks))) ** 2.0)
    return Timeline(
        calendar, after, before, dates[:_MAX_DATES], sheet.is_series, is_regular, float(is_once_a_tick), float(reach)
    )


def _echoes(
    sheet: Sheet, table: Table, calendar: Calendar, parents: np.ndarray, times: np.ndarray
) -> np.ndarray | None:
    """Rows are alike if they agree in every label that does not follow from their time."""
    rules = [rule for rule in sheet.rules if rule.enabled]
    of_time = {names[0] for names in limits_of(rules, table).derived if sheet.time in names}
    across = {rule.column for rule in rules if rule.spans_rows}
    own = [c for c in sheet.table.columns if c.role == "plain" and c.name not in {sheet.time, *of_time, *across}]
    labels = table.rows[[column.name for column in own if column.is_label]].assign(**{"‹parent›": parents})
    labels = labels.join(table.rows[[column.name for column in sheet.table.columns if column.is_made_up]].isna())
    numbers = sorted((c.name for c in own if c.is_number), key=lambda name: -table.rows[name].nunique())
    amounts = table.numbers(numbers[0]) if numbers else np.zeros(len(table))
    return find_echoes(calendar, times, pd.factorize(row_hashes(labels))[0], amounts)
