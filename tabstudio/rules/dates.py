"""Columns that follow from dates: the time between two, and a part of one."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from itertools import permutations, product
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pandas as pd

from tabstudio.rules.arithmetic import mostly_within
from tabstudio.rules.base import ANY_COLUMN, NUMBER_COLUMN, TIME_COLUMN, ShowValue, labelled
from tabstudio.rules.derived import Derived
from tabstudio.rules.lookups import commonest, determines
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.rules.steps import SECONDS
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column, parse_values
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

DurationUnit = Literal["years", "calendar years", "days", "hours", "minutes", "seconds"]
Part = Literal["date", "year", "quarter", "month", "day", "weekday", "hour", "minute"]
_MAX_TIMES = 12  # columns among which durations are sought


@frozen_by_keyword
class Duration(Derived):
    """`column` is the time from `start` to `end`, rounded down."""

    title = "Time between two dates"
    rule: Literal["duration"] = "duration"
    column: Annotated[str, NUMBER_COLUMN, labelled("Result")]
    start: Annotated[str, TIME_COLUMN, labelled("From")]
    end: Annotated[str, TIME_COLUMN, labelled("To")]
    unit: Annotated[DurationUnit, labelled("Unit")] = "days"

    def describe(self, show: ShowValue) -> str:
        units = self.unit if self.unit == "calendar years" else f"whole {self.unit}"
        return f"{self.column} is the {units} from {self.start} to {self.end}"

    def expected(self, table: Table) -> pd.Series:
        return _time_between(table, self.start, self.end, self.unit)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        times = [column.name for column in search.sample.columns if column.is_time][:_MAX_TIMES]
        probe = search.sample.sample(200)
        for (start, end), unit in product(permutations(times, 2), get_args(DurationUnit)):
            expected = _time_between(probe, start, end, unit).to_numpy()
            for name in search.number_names:
                if mostly_within(np.abs(probe.numbers(name) - expected)):
                    rule = cls(column=name, start=start, end=end, unit=unit)
                    if rule.is_no_accident(search.sample):
                        yield rule


def _time_between(table: Table, start: str, end: str, unit: DurationUnit) -> pd.Series:
    if not unit.endswith("years"):
        return pd.Series(np.floor((table.numbers(end) - table.numbers(start)) / SECONDS[unit.removesuffix("s")]))
    first, last = table.rows[start].dt, table.rows[end].dt
    years = (last.year - first.year).astype(float)
    is_before_anniversary = last.month * 32 + last.day < first.month * 32 + first.day
    return years - is_before_anniversary if unit == "years" else years


@frozen_by_keyword
class DatePart(Derived):
    """`column` is a part of `date`, such as its weekday, as a number or by name."""

    title = "Part of a date"
    rule: Literal["date part"] = "date part"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]
    date: Annotated[str, TIME_COLUMN, labelled("Date")]
    part: Annotated[Part, labelled("Part")] = "month"
    names: dict[int, str] = field(default_factory=dict)  # how the column spells each value, unless as that number

    def describe(self, show: ShowValue) -> str:
        is_one_to_one = len(set(self.names.values())) == len(self.names)
        return f"{self.column} {'is' if is_one_to_one else 'follows from'} the {self.part} of {self.date}"

    def expected(self, table: Table) -> pd.Series:
        parts, column = _date_part(table, self.date, self.part), table.column(self.column)
        if self.names:
            spelled = parse_values(column, list(self.names.values()))
            return parts.map(spelled.set_axis([float(part) for part in self.names]))
        return parts if column.is_ordered else parts.astype("Int64").astype("str")

    def completed(self, table: Table) -> Self:
        if self.names or self.part == "date" or self.broken(table).mean() <= DIRTY:
            return self
        names = commonest(_date_part(table, self.date, self.part), table.texts(self.column))
        return replace(self, names={int(part): name for part, name in names.sort_index().items()})

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, names={part: pool(label) for part, label in self.names.items()})

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Each column is explained by the first date and the coarsest part that fit."""
        unexplained = [column for column in search.sample.columns if not column.type.is_identifier]
        dates = [column for column in search.sample.columns if column.is_time]
        for date, part in product(dates, get_args(Part)):
            parts = _date_part(search.sample, date.name, part)
            for column in [column for column in unexplained if column != date]:
                if part == "date":
                    fits = _is_day_of(search.sample, column, date, parts)
                else:
                    fits = not column.is_time and _follows_from(search.codes[column.name], parts)
                if fits:
                    unexplained.remove(column)
                    yield cls(column=column.name, date=date.name, part=part)


def _date_part(table: Table, name: str, part: str) -> pd.Series:
    if part == "date":
        return pd.Series(np.floor(table.numbers(name) / DAY) * DAY)
    return getattr(table.rows[name].dt, "day_of_week" if part == "weekday" else part).astype(float)


def _is_day_of(table: Table, column: Column, date: Column, days: pd.Series) -> bool:
    if not column.is_time or column.type.has_clock or not date.type.has_clock:
        return False
    return (days == table.values(column.name)).mean() >= 1 - DIRTY


def _follows_from(codes: np.ndarray, parts: pd.Series) -> bool:
    groups = pd.factorize(parts)[0]
    return codes.max() <= groups.max() and determines(groups, codes)
