"""The lowest and the highest value of a column."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np

from tabstudio.errors import InputError
from tabstudio.rules.base import ORDERED_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import RuleSearch
from tabstudio.rules.steps import nearest_multiples
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import as_text, from_numbers, parse_value
from tabstudio.table.table import Table


@frozen_by_keyword
class Range(Rule):
    """The bounds are text, as an analyst types them: 0, 99.5, 13:08 or 2024-12-31."""

    title, family, remedy = "Range", "range", "clipped"
    rule: Literal["range"] = "range"
    column: Annotated[str, ORDERED_COLUMN, labelled("Column")]
    low: Annotated[str | None, labelled("Lowest")] = None
    high: Annotated[str | None, labelled("Highest")] = None

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            raise InputError(f'The range of "{self.column}" needs a lowest or a highest value.')

    def describe(self, show: ShowValue) -> str:
        low, high = (None if bound is None else show(self.column, bound) for bound in (self.low, self.high))
        if low is None:
            return f"{self.column} is at most {high}"
        if high is not None:
            return f"{self.column} is between {low} and {high}"
        return f"{self.column} is never negative" if low == "0" else f"{self.column} is at least {low}"

    def bounds(self, table: Table) -> tuple[float, float]:
        """As numbers, infinite where a side is open."""
        column = table.column(self.column)
        low = -np.inf if self.low is None else float(parse_value(column, self.low))
        high = np.inf if self.high is None else float(parse_value(column, self.high))
        return low, high

    def broken(self, table: Table) -> np.ndarray:
        values = table.numbers(self.column)
        low, high = self.bounds(table)
        return (values < low) | (values > high)

    def limit(self, limits: Limits) -> None:
        limits.between(self.column, *self.bounds(limits.table), self)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for column, _ in search.plain_columns():
            if column.is_ordered:
                values = search.table.numbers(column.name)
                low, high = as_text(from_numbers(np.array([np.nanmin(values), np.nanmax(values)]), column), column)
                yield cls(column=column.name, low=low, high=high)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        low, high = self.bounds(table)
        if step := context.steps.get(self.column):
            inner_steps = np.array([np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9)])
            low, high = nearest_multiples(inner_steps * step, step)
        return table.put(self.column, np.clip(table.numbers(self.column), low, high), broken)
