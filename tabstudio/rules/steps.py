"""Values that lie on a grid: decimals, multiples, and the resolution of a time."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

import numpy as np

from tabstudio.errors import InputError
from tabstudio.rules.base import NUMBER_COLUMN, NamesColumn, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table
from tabstudio.wording import counted

Unit = Literal[
    "year",
    "month",
    "day",
    "hour",
    "half hour",
    "quarter hour",
    "five minutes",
    "minute",
    "second",
    "tenth of a second",
    "hundredth of a second",
    "millisecond",
]
SECONDS: dict[str, float] = dict(
    zip(get_args(Unit), (366 * DAY, 31 * DAY, DAY, 3600, 1800, 900, 300, 60, 1, 0.1, 0.01, 0.001), strict=True)
)
_IN_SECONDS = NamesColumn(lambda column: column.type.time_scale is not None)
_DECIMAL_STEPS = [round(10.0**-places, places) for places in range(9)]
_STEPS = sorted({10_000, 1_000, 500, 100, 50, 25, 10, 5, 2, 0.5, 0.25, 0.05, *_DECIMAL_STEPS}, reverse=True)


def _places(step: float) -> int:
    return max(0, -int(Decimal(repr(step)).normalize().as_tuple().exponent))


def nearest_multiples(values: np.ndarray, step: float) -> np.ndarray:
    """With no more decimals than `step` has."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = np.round(np.round(values / step) * step, _places(step))
        return np.where(np.abs(values / step) < 2**53, nearest, values)  # beyond that, floats are coarser than it


class _OnGrid(Rule):
    family, remedy = "type", "rounded"

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """The values moved onto the grid."""
        raise NotImplementedError

    def broken(self, table: Table) -> np.ndarray:
        values = table.numbers(self.column)
        return np.abs(self.rounded(values) - values) > 0

    def snap(self, table: Table, name: str) -> Table:
        return table.put(name, self.rounded(table.numbers(name)))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        return table.put(self.column, self.rounded(table.numbers(self.column)), broken)


@frozen_by_keyword
class Step(_OnGrid):
    """Every number is a multiple of `step`."""

    title = "Decimals or steps"
    rule: Literal["step"] = "step"
    column: Annotated[str, NUMBER_COLUMN, labelled("Column")]
    step: Annotated[float, labelled("Step (1 for whole numbers, 0.01 for two decimals)")] = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.step < np.inf:
            raise InputError(f'The step of "{self.column}" must be above 0, not {self.step}.')

    def describe(self, show: ShowValue) -> str:
        places = _places(self.step)
        if self.step == 1:
            return f"{self.column} is a whole number"
        if self.step == round(10.0**-places, places):
            return f"{self.column} has at most {counted(places, 'decimal')}"
        return f"{self.column} is a multiple of {self.step:g}"

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return nearest_multiples(values, self.step)

    def limit(self, limits: Limits) -> None:
        limits.on_grid(self.column, self.step, self, self.rounded)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for column, values in search.plain_columns():
            if column.is_number and not column.type.time_scale:
                yield from cls._of_column(search.table, column.name, len(values), values.nunique())

    @classmethod
    def _of_column(cls, table: Table, name: str, cells: int, distinct: int) -> Iterator[Self]:
        """The coarsest step that holds, and a coarser one that nearly does."""
        has_offered = False
        for step in _STEPS:
            decimal = max(unit for unit in _DECIMAL_STEPS if (step / unit + 1e-9) % 1 < 1e-6)
            # Each distinct value is a multiple by chance once in step / decimal.
            is_chance = step != decimal and (distinct - 1) * np.log(step / decimal) < 10
            rule = cls(column=name, step=step)
            if is_chance or rule.broken(table.take(slice(200))).mean() > 0.1:
                continue
            broken = rule.broken(table)
            if not broken.any():
                yield rule
                return
            if not has_offered and broken.sum() <= DIRTY * cells and table.rows[name][broken].nunique() < distinct / 10:
                has_offered = True
                yield rule


@frozen_by_keyword
class Resolution(_OnGrid):
    """Every time is the start of a `unit`, and every duration a whole number of them."""

    title = "Resolution of a date or time"
    rule: Literal["resolution"] = "resolution"
    column: Annotated[str, _IN_SECONDS, labelled("Column")]
    unit: Annotated[Unit, labelled("Unit")] = "day"

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} is given to the {self.unit}"

    def rounded(self, values: np.ndarray) -> np.ndarray:
        step = SECONDS[self.unit]
        if step < 1:  # no float is exactly such a fraction, so rounding down would move those that are on the grid
            return nearest_multiples(values, step)
        if self.unit not in ("year", "month"):
            return np.floor(values / step) * step
        stamps = np.floor(np.nan_to_num(values)).astype(np.int64).astype("datetime64[s]")
        starts = stamps.astype(f"datetime64[{self.unit[0].upper()}]").astype("datetime64[s]").astype(np.int64)
        return np.where(np.isnan(values), np.nan, starts)

    def limit(self, limits: Limits) -> None:
        limits.on_grid(self.column, SECONDS[self.unit], self)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """The coarsest unit that holds. With few distinct times, only the kind's own unit is no accident."""
        for column, values in search.plain_columns():
            if not column.type.time_scale:
                continue
            for unit in _units_to_try(column, is_varied=values.nunique() >= 5):
                rule = cls(column=column.name, unit=unit)
                if not rule.broken(search.table).any():
                    yield rule
                    break


def _units_to_try(column: Column, is_varied: bool) -> list[Unit]:
    """The coarsest first."""
    if is_varied:
        coarsest = np.inf if column.is_time else DAY
    elif column.spelling.clock:
        coarsest = 1 if column.spelling.clock.endswith("ss") else 60
    else:
        coarsest = column.type.step or 1
    return [unit for unit in get_args(Unit) if SECONDS[unit] <= coarsest]
