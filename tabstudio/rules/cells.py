"""Type and range rules, which look at one column."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules import patterns as masks
from tabstudio.rules.base import Context, Rule, column_field, numbers, put, recorded
from tabstudio.table.columns import parse_value
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table
from tabstudio.wording import listed

Unit = Literal["year", "month", "day", "hour", "minute", "second"]
SECONDS = {"year": 366 * DAY, "month": 31 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True, kw_only=True)
class Step(Rule):
    title, family, remedy = "Decimals or steps", "type", "rounded"
    rule: Literal["step"] = "step"
    column: str = column_field("Column", "number")
    step: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.step < np.inf:
            raise InputError(f'The step of "{self.column}" must be above 0, not {self.step}.')

    @property
    def places(self) -> int:
        return max(0, -int(Decimal(repr(self.step)).normalize().as_tuple().exponent))

    def __str__(self) -> str:
        if self.step == 1:
            return f"{self.column} is a whole number"
        if self.step == round(10.0**-self.places, self.places):
            return f"{self.column} has at most {self.places} decimal{'s' * (self.places > 1)}"
        return f"{self.column} is a multiple of {self.step:g}"

    def snap(self, values: np.ndarray) -> np.ndarray:
        return np.round(np.round(values / self.step) * self.step, self.places)

    def broken(self, table: Table) -> np.ndarray:
        values = numbers(table, self.column)
        return np.abs(self.snap(values) - values) > 0

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        return put(table, self.column, broken, self.snap(numbers(table, self.column)))


@dataclass(frozen=True, kw_only=True)
class Resolution(Rule):
    title, family, remedy = "Date resolution", "type", "rounded"
    rule: Literal["resolution"] = "resolution"
    column: str = column_field("Column", "time")
    unit: Unit = "day"

    def __str__(self) -> str:
        return f"{self.column} is given to the {self.unit}"

    def snap(self, values: np.ndarray) -> np.ndarray:
        if self.unit not in ("year", "month"):
            return np.floor(values / SECONDS[self.unit]) * SECONDS[self.unit]
        stamps = np.nan_to_num(values).astype(np.int64).astype("datetime64[s]")
        starts = stamps.astype(f"datetime64[{self.unit[0].upper()}]").astype("datetime64[s]").astype(np.int64)
        return np.where(np.isnan(values), np.nan, starts)

    def broken(self, table: Table) -> np.ndarray:
        values = numbers(table, self.column)
        return self.snap(values) < values

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        return put(table, self.column, broken, self.snap(numbers(table, self.column)))


@dataclass(frozen=True, kw_only=True)
class Labels(Rule):
    title, family, remedy = "Known labels", "type", "set to the mode"
    rule: Literal["labels"] = "labels"
    column: str = column_field("Column", "text")
    labels: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column} is one of {listed(self.labels, 4)}"

    def broken(self, table: Table) -> np.ndarray:
        return recorded(table, self.column) & ~table.rows[self.column].isin(self.labels).to_numpy()

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        usual = context.usual[self.column]
        return put(table, self.column, broken, usual if usual in self.labels else next(iter(self.labels), None))


@dataclass(frozen=True, kw_only=True)
class Pattern(Rule):
    title, family, remedy = "Text pattern", "type", "replaced"
    rule: Literal["pattern"] = "pattern"
    column: str = column_field("Column", "text")
    masks: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.masks or not all(self.masks):
            raise InputError(f'The pattern of "{self.column}" needs a mask, such as ORD-####.')

    def __str__(self) -> str:
        return f"{self.column} looks like {' or '.join(self.masks)}"

    def broken(self, table: Table) -> np.ndarray:
        return ~table.rows[self.column].str.fullmatch("|".join(map(masks.regex, self.masks)), na=True).to_numpy(bool)


@dataclass(frozen=True, kw_only=True)
class Unique(Rule):
    title, family, remedy = "No repeats", "type", "replaced"
    rule: Literal["unique"] = "unique"

    def __str__(self) -> str:
        return f"{self.column} never repeats"

    def broken(self, table: Table) -> np.ndarray:
        return recorded(table, self.column) & table.rows[self.column].duplicated().to_numpy()


@dataclass(frozen=True, kw_only=True)
class Filled(Rule):
    title, family, remedy = "Never blank", "type", "set to the mean or mode"
    rule: Literal["filled"] = "filled"

    def __str__(self) -> str:
        return f"{self.column} is never blank"

    def broken(self, table: Table) -> np.ndarray:
        return ~recorded(table, self.column)

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        return put(table, self.column, broken, context.usual[self.column])


@dataclass(frozen=True, kw_only=True)
class Range(Rule):
    """The bounds are text, as an analyst types them: 0, 99.5 or 2024-12-31."""

    title, family, remedy = "Range", "range", "clipped"
    rule: Literal["range"] = "range"
    column: str = column_field("Column", "ordered")
    low: str | None = None
    high: str | None = None

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{self.column} is between {self.low} and {self.high}"
        if self.high is not None:
            return f"{self.column} is at most {self.high}"
        return f"{self.column} is {'never negative' if self.low == '0' else f'at least {self.low}'}"

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            raise InputError(f'The range of "{self.column}" needs a lowest or a highest value.')

    def bounds(self, table: Table) -> tuple[float, float]:
        column = table.column(self.column)
        low = -np.inf if self.low is None else float(parse_value(column, self.low))
        return low, np.inf if self.high is None else float(parse_value(column, self.high))

    def broken(self, table: Table) -> np.ndarray:
        values, (low, high) = numbers(table, self.column), self.bounds(table)
        return (values < low) | (values > high)

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        (low, high), step = self.bounds(table), context.steps.get(self.column)
        if step:
            grid = Step(column=self.column, step=step)
            low, high = grid.snap(np.array([np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9)]) * step)
        return put(table, self.column, broken, np.clip(numbers(table, self.column), low, high))


def distinct_text(values: pd.Series) -> tuple[str, ...]:
    return tuple(values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)
