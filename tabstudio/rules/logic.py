"""Logic rules, which tie the cells of one row together."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import Context, Rule, column_field, numbers, put, recorded
from tabstudio.rules.cells import SECONDS
from tabstudio.table.columns import as_text, parse_values
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table
from tabstudio.wording import listed


def texts(table: Table, name: str) -> pd.Series:
    return as_text(table.rows[name], table.column(name))


def keys(table: Table, name: str) -> pd.Series:
    """A column's cells as they compare with `parsed` text."""
    return pd.Series(numbers(table, name)) if table.column(name).is_ordered else table.rows[name]


def parsed(table: Table, name: str, words: list[str]) -> pd.Series:
    return parse_values(table.column(name), words)


@dataclass(frozen=True, kw_only=True)
class Order(Rule):
    title, family, remedy = "One column at most another", "logic", "clipped"
    rule: Literal["order"] = "order"
    column: str = column_field("Smaller or earlier column", "ordered")
    upper: str = column_field("Larger or later column", "ordered")
    strict: bool = False
    by_day: bool = False  # compare days only, for a date against a timestamp

    def __str__(self) -> str:
        return f"{self.column} {'<' if self.strict else '≤'} {self.upper}" + " (by day)" * self.by_day

    def check(self, table: Table) -> None:
        super().check(table)
        if table.column(self.column).is_time != table.column(self.upper).is_time:
            raise InputError(f"The rule “{self}” compares a time with a number.")

    def broken(self, table: Table) -> np.ndarray:
        low, high = (numbers(table, name) for name in (self.column, self.upper))
        if self.by_day:
            low, high = np.floor(low / DAY), np.floor(high / DAY)
        return low >= high if self.strict else low > high

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        moved, other, sign = (
            (self.column, self.upper, -1) if self.upper in context.fixed else (self.upper, self.column, 1)
        )
        limit = sign * numbers(table, other)
        if step := DAY if self.by_day else context.steps.get(moved):
            limit = (np.floor(limit / step + 1e-9) + 1 if self.strict else np.ceil(limit / step - 1e-9)) * step
        elif self.strict:
            limit = np.nextafter(limit, np.inf)
        return put(table, moved, broken, sign * limit)


@dataclass(frozen=True, kw_only=True)
class Derived(Rule):
    """`column` follows from the other columns."""

    family, remedy = "logic", "computed"

    @property
    def inputs(self) -> list[str]:
        return self.columns[1:]

    def expected(self, table: Table) -> pd.Series:
        """As `keys` gives it; blank where the rule does not say."""
        raise NotImplementedError

    def broken(self, table: Table) -> np.ndarray:
        expected = self.expected(table)
        return recorded(table, self.column) & (expected.notna() & (expected != keys(table, self.column))).to_numpy()

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        return put(table, self.column, broken, self.expected(table))


@dataclass(frozen=True, kw_only=True)
class Formula(Derived):
    """The sum of `terms` less `others`, or their product divided by `others`; times `factor`."""

    title = "Sum, difference, product or ratio"
    rule: Literal["formula"] = "formula"
    column: str = column_field("Result", "number")
    operation: Literal["sum", "product"] = "sum"
    terms: tuple[str, ...] = column_field("Columns to add or multiply", "number")
    others: tuple[str, ...] = column_field("Columns to subtract or divide by", "number", default=())
    factor: float = 1.0
    tolerance: float = 0.0  # for the rounding of the result

    def __post_init__(self) -> None:
        if not self.terms:
            raise InputError(f'The formula for "{self.column}" needs a column to add or multiply.')

    def __str__(self) -> str:
        join, against = (" + ", " − ") if self.operation == "sum" else (" × ", " ÷ ")
        text = against.join([join.join(self.terms), *self.others])
        if self.factor != 1:
            text = f"{self.factor:g} × " + (f"({text})" if self.operation == "sum" and len(self.inputs) > 1 else text)
        return f"{self.column} = {text}"

    def expected(self, table: Table) -> pd.Series:
        terms, others = ([numbers(table, name) for name in side] for side in (self.terms, self.others))
        with np.errstate(all="ignore"):
            value = sum(terms) - sum(others) if self.operation == "sum" else np.prod(terms, 0) / np.prod(others, 0)
        return pd.Series(np.where(np.isfinite(value), value * self.factor, np.nan))

    def broken(self, table: Table) -> np.ndarray:
        actual = numbers(table, self.column)
        return np.abs(self.expected(table).to_numpy() - actual) > self.tolerance + 1e-9 + 1e-12 * np.abs(actual)

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        free = [name for name in self.terms if name not in context.fixed]
        if self.column not in context.fixed or not free:
            return super().repair(table, broken, context)
        name = min(free, key=lambda term: context.steps.get(term, 0))
        term, actual, expected = numbers(table, name), numbers(table, self.column), self.expected(table).to_numpy()
        with np.errstate(all="ignore"):
            solved = term + (actual - expected) / self.factor if self.operation == "sum" else term * actual / expected
        return put(table, name, broken & np.isfinite(solved), solved)


@dataclass(frozen=True, kw_only=True)
class Duration(Derived):
    title = "Time between two dates"
    rule: Literal["duration"] = "duration"
    column: str = column_field("Result", "number")
    start: str = column_field("From", "time")
    end: str = column_field("To", "time")
    unit: Literal["years", "calendar years", "days", "hours", "minutes", "seconds"] = "days"

    def __str__(self) -> str:
        units = self.unit if self.unit == "calendar years" else f"whole {self.unit}"
        return f"{self.column} is the {units} from {self.start} to {self.end}"

    def expected(self, table: Table) -> pd.Series:
        start, end = table.rows[self.start].dt, table.rows[self.end].dt
        if not self.unit.endswith("years"):
            return pd.Series(
                np.floor((numbers(table, self.end) - numbers(table, self.start)) / SECONDS[self.unit[:-1]])
            )
        early = end.month * 32 + end.day < start.month * 32 + start.day
        return (end.year - start.year - early * (self.unit == "years")).astype(float)


Part = Literal["date", "year", "quarter", "month", "day", "weekday", "hour", "minute"]


def date_part(table: Table, name: str, part: str) -> pd.Series:
    if part == "date":
        return pd.Series(np.floor(numbers(table, name) / DAY) * DAY)
    return getattr(table.rows[name].dt, "day_of_week" if part == "weekday" else part).astype(float)


@dataclass(frozen=True, kw_only=True)
class DatePart(Derived):
    title = "Part of a date"
    rule: Literal["date part"] = "date part"
    date: str = column_field("Date", "time")
    part: Part = "month"
    names: dict[int, str] = field(default_factory=dict)  # how the column spells each value, unless as that number

    def __str__(self) -> str:
        same = len(set(self.names.values())) == len(self.names)
        return f"{self.column} {'is' if same else 'follows from'} the {self.part} of {self.date}"

    def expected(self, table: Table) -> pd.Series:
        part = date_part(table, self.date, self.part)
        if self.names:
            return part.map(
                parsed(table, self.column, list(self.names.values())).set_axis(list(map(float, self.names)))
            )
        return part if table.column(self.column).is_ordered else part.astype("Int64").astype("str")


@dataclass(frozen=True, kw_only=True)
class Determines(Derived):
    """Rows that share a value of `source` share the value of `column`: the one in `lookup`, if it is there."""

    title = "One column determines another"
    rule: Literal["determines"] = "determines"
    column: str = column_field("Determined column")
    source: str = column_field("Determining column")
    lookup: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.source} determines {self.column}"

    def known(self, table: Table) -> pd.Series:
        values = parsed(table, self.column, list(self.lookup.values()))
        return values.set_axis(parsed(table, self.source, list(self.lookup)))

    def expected(self, table: Table) -> pd.Series:
        source, known = keys(table, self.source), self.known(table)
        expected = source.map(known).astype(known.dtype)
        if self.column in table and (rest := expected.isna() & source.notna()).any():
            expected = expected.fillna(source[rest].map(commonest(source[rest], keys(table, self.column)[rest])))
        return expected

    def sources(self, table: Table, rows: np.ndarray, counts: dict[str, int], rng: np.random.Generator) -> pd.Series:
        """For `rows`, a source that gives the row's value, drawn by `counts`.

        One that is there already keeps its rank among those with one value: 9:40 becomes 14:40, and not 14:00.
        """
        known, sources, wanted = self.known(table).sort_index(), keys(table, self.source), keys(table, self.column)
        shares = pd.Series([counts.get(key, 1) for key in known.index], known.index)
        shares = shares / shares.groupby(known).transform("sum")
        ends = shares.groupby(known).cumsum()
        ranks = sources.map(ends).fillna(1) - rng.random(len(table)) * sources.map(shares).fillna(1)
        sources = sources.copy()
        for value, options in ends.groupby(known):
            here = rows & (wanted == value).to_numpy()
            sources[here] = options.index[np.searchsorted(options.to_numpy()[:-1], ranks[here])]
        return sources


def commonest(groups: pd.Series, values: pd.Series) -> pd.Series:
    """The most frequent value in each group."""
    pairs = pd.DataFrame({"group": groups, "value": values}).value_counts().reset_index()
    return pairs.drop_duplicates("group").set_index("group")["value"]


@dataclass(frozen=True, kw_only=True)
class BlankWhen(Rule):
    title, family, remedy = "Blank exactly when", "logic", "blanked, or set to the mean or mode"
    rule: Literal["blank when"] = "blank when"
    source: str = column_field("Depends on")
    values: tuple[str, ...] = ()
    when_blank: bool = False

    def __str__(self) -> str:
        cases = [listed(self.values)] * bool(self.values) + ["blank"] * self.when_blank
        return f"{self.column} is blank exactly when {self.source} is {' or '.join(cases) or 'nothing'}"

    def applies(self, table: Table) -> np.ndarray:
        source = keys(table, self.source)
        return (
            source.isin(parsed(table, self.source, list(self.values))) | (source.isna() & self.when_blank)
        ).to_numpy()

    def broken(self, table: Table) -> np.ndarray:
        return self.applies(table) == recorded(table, self.column)

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        applies = self.applies(table)
        table = put(table, self.column, broken & applies, None)
        return put(table, self.column, broken & ~applies, context.usual[self.column])
