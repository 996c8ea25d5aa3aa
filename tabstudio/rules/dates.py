"""Columns that follow from dates and times: the time between two, and a part of one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from itertools import permutations, product
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.arithmetic import mostly_within
from tabstudio.rules.base import ANY_COLUMN, NUMBER_COLUMN, TIME_COLUMN, ShowValue, labelled
from tabstudio.rules.derived import Derived
from tabstudio.rules.limits import Limits
from tabstudio.rules.lookups import commonest, determines
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.rules.steps import SECONDS
from tabstudio.rules.transforms import Offer, Offset
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column, parse_values
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

DurationUnit = Literal["years", "calendar years", "days", "hours", "minutes", "seconds"]
Part = Literal["date", "time", "year", "quarter", "month", "day", "weekday", "hour", "minute"]
_MAX_TIMES = 12  # columns among which durations are sought
_MAX_BREAKS = 3
# Each with whether it is exact.
_DURATION_UNITS: list[tuple[DurationUnit, bool]] = [("seconds", True), ("seconds", False), ("minutes", False)]
_NUMBER_UNITS: list[tuple[DurationUnit, bool]] = [
    *((unit, False) for unit in get_args(DurationUnit)),
    *((unit, True) for unit in get_args(DurationUnit) if not unit.endswith("years")),
]
_PARTS_OF_A_CLOCK = ("hour", "minute")


@frozen_by_keyword
class Duration(Derived):
    """`column` is the time from `start` to `end`: a duration, or a number of `unit`s."""

    title = "Time between two dates or times"
    rule: Literal["duration"] = "duration"
    column: Annotated[str, NUMBER_COLUMN, labelled("Result")]
    start: Annotated[str, TIME_COLUMN, labelled("From")]
    end: Annotated[str, TIME_COLUMN, labelled("To")]
    unit: Annotated[DurationUnit, labelled("Unit")] = "days"
    exact: Annotated[bool, labelled("With fractions of the unit, to two decimals")] = False  # or else rounded down
    overnight: Annotated[bool, labelled("An earlier time of day is on the next day")] = False
    less: Annotated[str | None, NUMBER_COLUMN, labelled("Less a break (a duration, or minutes)")] = None

    def describe(self, show: ShowValue) -> str:
        units = self.unit if self.exact or self.unit == "calendar years" else f"whole {self.unit}"
        if self.exact and self.unit == "seconds":
            units = "time"
        remarks = [f"less {self.less}" if self.less else "", "also past midnight" if self.overnight else ""]
        return ", ".join([f"{self.column} is the {units} from {self.start} to {self.end}", *filter(None, remarks)])

    def check(self, table: Table) -> None:
        if self.start in table and self.end in table:
            start, end = table.column(self.start), table.column(self.end)
            if start.is_moment and end.is_moment and start.is_time != end.is_time:
                raise InputError(f"The rule “{self}” goes from a {start.kind} to a {end.kind}.")
            if start.type.period and self.unit.endswith("years"):
                raise InputError(f"The rule “{self}” counts years between times of day. Choose another unit.")
        super().check(table)

    def expected(self, table: Table) -> pd.Series:
        if self.unit.endswith("years"):
            return _years_between(table, self.start, self.end, self.unit)
        seconds = table.numbers(self.end) - table.numbers(self.start)
        if self.overnight:
            seconds = table.column(self.end).type.ahead(seconds)
        if self.less:
            seconds = seconds - table.numbers(self.less) * (1 if table.column(self.less).type.time_scale else 60)
        seconds, unit = seconds.round(6), SECONDS[self.unit.removesuffix("s")]
        if table.column(self.column).type.time_scale:
            return pd.Series(seconds if self.exact else np.floor(seconds / unit) * unit)
        return pd.Series((seconds / unit).round(2) if self.exact else np.floor(seconds / unit))

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        """Between times of day, which need have no order, the engine learns the gap in place of the end."""
        yield from super().take_out(table, limits)
        if table.column(self.end).type.period:
            offset = Offset.fit(table, self.end, [self.start], "max", limits.steps.get(self.end, 0))
            yield Offer.to_reshape(self.end, offset)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Of the ways in which a column follows from two times, the first of those that fit best."""
        sample, probe = search.sample, search.sample.sample(200)
        times = [column for column in sample.columns if column.is_moment][:_MAX_TIMES]
        numbers = [sample.column(name) for name in search.number_names]
        values = {column.name: probe.numbers(column.name) for column in numbers}
        # A duration is computed in one way and a number in another, so one column of each stands for all.
        groups = [[c.name for c in numbers if bool(c.type.time_scale) == is_duration] for is_duration in (True, False)]
        breaks = [column.name for column in sample.columns if _may_be_a_break(probe, column)][:_MAX_BREAKS]
        for (start, end), names in product(permutations(times, 2), filter(None, groups)):
            fitting: dict[str, list[Self]] = defaultdict(list)
            for way in cls._ways(sample.column(names[0]), start, end, breaks):
                expected = way.expected(probe).to_numpy()
                for name in names:
                    if name != way.less and mostly_within(np.abs(values[name] - expected)):
                        fitting[name].append(replace(way, column=name))
            sound = ([rule for rule in rules if rule.is_no_accident(sample)] for rules in fitting.values())
            best = [min(rules, key=lambda rule: rule.broken(sample).sum()) for rules in sound if rules]
            yield from (rule for rule in best if rule._has_a_short_break(sample))

    def _has_a_short_break(self, table: Table) -> bool:
        """Or none. A break is also the time less the work, which would say the same thing again."""
        if not self.less:
            return True
        rest, whole = self.expected(table).mean(), replace(self, less=None).expected(table).mean()
        return bool(rest >= whole / 2)

    @classmethod
    def _ways(cls, column: Column, start: Column, end: Column, breaks: list[str]) -> Iterator[Self]:
        """In which such a column could follow from the two, the simplest first."""
        if start.is_time != end.is_time:
            return
        plain = cls(column=column.name, start=start.name, end=end.name)
        has_hours = not (start.type.step and end.type.step)
        units = _DURATION_UNITS if column.type.time_scale else _NUMBER_UNITS
        for less, overnight, (unit, exact) in product([None, *breaks], (False, True), units):
            is_long = unit.endswith("years") or unit == "days"
            if (is_long and (less or not start.is_time)) or (overnight and start.is_time) or (less and not has_hours):
                continue
            yield replace(plain, unit=unit, exact=exact, overnight=overnight, less=less)


def _may_be_a_break(table: Table, column: Column) -> bool:
    """Up to four hours, as a duration or in minutes."""
    if not column.is_number:
        return False
    minutes = table.values(column.name) / (60 if column.type.time_scale else 1)
    return bool(minutes.min() >= 0 and 5 <= minutes.max() <= 240 and (minutes.dropna() % 1 == 0).all())


def _years_between(table: Table, start: str, end: str, unit: DurationUnit) -> pd.Series:
    first, last = table.rows[start].dt, table.rows[end].dt
    years = (last.year - first.year).astype(float)
    is_before_anniversary = last.month * 32 + last.day < first.month * 32 + first.day
    return years - is_before_anniversary if unit == "years" else years


@frozen_by_keyword
class DatePart(Derived):
    """`column` is a part of `date`, such as its weekday, as a number or by name."""

    title = "Part of a date or time"
    rule: Literal["date part"] = "date part"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]
    date: Annotated[str, TIME_COLUMN, labelled("Date or time")]
    part: Annotated[Part, labelled("Part")] = "month"
    names: dict[int, str] = field(default_factory=dict)  # how the column spells each value, unless as that number

    def describe(self, show: ShowValue) -> str:
        is_one_to_one = len(set(self.names.values())) == len(self.names)
        return f"{self.column} {'is' if is_one_to_one else 'follows from'} the {self.part} of {self.date}"

    def check(self, table: Table) -> None:
        if self.date in table and table.column(self.date).type.period and self.part not in _PARTS_OF_A_CLOCK:
            raise InputError(f"The rule “{self}” needs a date, as a time of day has only an hour and a minute.")
        super().check(table)

    def expected(self, table: Table) -> pd.Series:
        parts, column = _date_part(table, self.date, self.part), table.column(self.column)
        if self.names:
            spelled = parse_values(column, list(self.names.values()))
            return parts.map(spelled.set_axis([float(part) for part in self.names]))
        return parts if column.is_ordered else parts.astype("Int64").astype("str")

    def completed(self, table: Table) -> Self:
        if self.names or self.part in ("date", "time") or self.broken(table).mean() <= DIRTY:
            return self
        names = commonest(_date_part(table, self.date, self.part), table.texts(self.column))
        return replace(self, names={int(part): name for part, name in names.sort_index().items()})

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, names={part: pool(label) for part, label in self.names.items()})

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Each column is explained by the first date and the coarsest part that fit."""
        unexplained = [column for column in search.sample.columns if not column.type.is_identifier]
        dates = [column for column in search.sample.columns if column.is_moment]
        for date, part in product(dates, get_args(Part)):
            if not date.is_time and part not in _PARTS_OF_A_CLOCK:
                continue
            parts = _date_part(search.sample, date.name, part)
            for column in [column for column in unexplained if column != date]:
                if part == "date":
                    fits = _is_day_of(search.sample, column, date, parts)
                elif part == "time":
                    fits = bool(column.type.period) and _mostly_equals(search.sample, column, parts)
                else:
                    fits = not column.is_moment and _follows_from(search.codes[column.name], parts)
                if fits:
                    unexplained.remove(column)
                    yield cls(column=column.name, date=date.name, part=part)


def _date_part(table: Table, name: str, part: str) -> pd.Series:
    if part == "date":
        return pd.Series(np.floor(table.numbers(name) / DAY) * DAY)
    if part == "time":
        return pd.Series((table.numbers(name) % DAY).round(6))
    if part in _PARTS_OF_A_CLOCK:
        minutes = table.numbers(name) % DAY // 60
        return pd.Series(minutes // 60 if part == "hour" else minutes % 60)
    return getattr(table.rows[name].dt, "day_of_week" if part == "weekday" else part).astype(float)


def _is_day_of(table: Table, column: Column, date: Column, days: pd.Series) -> bool:
    if not column.is_time or column.type.has_clock or not date.type.has_clock:
        return False
    return _mostly_equals(table, column, days)


def _mostly_equals(table: Table, column: Column, values: pd.Series) -> bool:
    return (values == table.values(column.name)).mean() >= 1 - DIRTY


def _follows_from(codes: np.ndarray, parts: pd.Series) -> bool:
    groups = pd.factorize(parts)[0]
    return codes.max() <= groups.max() and determines(groups, codes)
