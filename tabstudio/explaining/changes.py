"""The changes of a what-if: a column is set to one value, or shifted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabstudio.errors import InputError
from tabstudio.explaining.outcome import unit_of
from tabstudio.explaining.settings import Scenario
from tabstudio.table.columns import Column, find_column, from_numbers
from tabstudio.table.conditions import parse_condition
from tabstudio.table.table import Table

_SHIFT = re.compile(r"(?s)(?P<name>.+?)\s*(?P<sign>[-+])=?\s*(?P<amount>\d+\.?\d*|\.\d+)\s*(?P<percent>%?)")


@dataclass(frozen=True)
class Change:
    """Each cell of the column becomes `value`, or with none, `factor` times itself plus `step`."""

    column: Column
    words: str
    value: float | str | None = None
    factor: float = 1.0
    step: float = 0.0

    def applied(self, table: Table) -> Table:
        """A blank that is shifted stays blank. A whole number may become a fraction."""
        name = self.column.name
        if not self.column.is_ordered:
            return table.put(name, self.value)
        numbers = (
            table.numbers(name) * self.factor + self.step if self.value is None else np.full(len(table), self.value)
        )
        column = self.column
        if column.type.finer and column.type.step and (numbers % column.type.step > 0).any():
            column = replace(column, kind=column.type.finer)
        return table.with_column(column, from_numbers(numbers if column.type.time_scale else numbers.round(10), column))


def parse_changes(scenario: Scenario, columns: Sequence[Column]) -> list[Change]:
    """At least one, and at most one for each column."""
    changes = [*(_set(text, columns) for text in scenario.set), *(_shift(text, columns) for text in scenario.shift)]
    if not changes:
        raise InputError('Name a change, as in --set "plan = premium" or --shift "price -10%".')
    names = [change.column.name for change in changes]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'"{name}" is changed twice. Keep one of the changes.')
    return changes


def _set(text: str, columns: Sequence[Column]) -> Change:
    condition = parse_condition(text, columns) if "=" in text else None
    if condition is None or condition.op != "=":
        raise InputError(f'"{text}" sets nothing. Write COLUMN = VALUE.')
    return Change(condition.column, f"{condition.column.name} set to {condition.text}", condition.value)


def _shift(text: str, columns: Sequence[Column]) -> Change:
    match = _SHIFT.fullmatch(text.strip())
    if not match:
        raise InputError(f'"{text}" shifts nothing. Write a column and an amount, as in price +5 or price -10%.')
    column, amount = find_column(columns, match["name"]), float(match["sign"] + match["amount"])
    if not column.is_ordered:
        raise InputError(f'"{column.name}" is of kind {column.kind}, so it cannot be shifted. Set it to a value.')
    unit, size = unit_of(column)
    words = f"{column.name} {'lowered' if amount < 0 else 'raised'} by {match['amount']}"
    if not match["percent"]:
        return Change(column, f"{words} {unit}".strip(), step=amount * size)
    if column.is_moment:
        raise InputError(f'"{column.name}" cannot be shifted by a share of itself. Give the amount in {unit}.')
    return Change(column, f"{words}%", factor=1 + amount / 100)
