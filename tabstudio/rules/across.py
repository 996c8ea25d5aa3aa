"""What the rules have in common that tie the rows of an entity together."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tabstudio.rules.base import Family, Rule
from tabstudio.table.columns import Column
from tabstudio.table.table import Table


class AcrossRows(Rule):
    """A rule about the rows that share a value of `within`. No row can be checked alone."""

    family: ClassVar[Family] = "logic"
    spans_rows = True

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return self if column.name == self.scope and column.is_made_up else None

    @property
    def in_each(self) -> str:
        """The end of its sentence."""
        return f", within each {self.scope}" if self.scope else ""

    def groups(self, table: Table) -> np.ndarray:
        """A number for each row's entity, and -1 where the row has none."""
        return pd.factorize(table.rows[self.scope])[0] if self.scope else np.zeros(len(table), int)

    def in_sequence(self, table: Table, by: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that it covers, entity by entity and in time; their entities; and their moments, counted from 0."""
        groups = self.groups(table)
        times = table.numbers(by) if by else np.arange(len(table), dtype=float)
        rows = np.flatnonzero((groups >= 0) & ~np.isnan(times))
        rows = rows[::-1] if falls_within(groups[rows], times[rows]) else rows  # then those of one moment do too
        rows = rows[np.lexsort((times[rows], groups[rows]))]
        return rows, groups[rows], np.cumsum(starts(groups[rows]) | starts(times[rows])) - 1


def starts(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values begins."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def marked(count: int, rows: np.ndarray) -> np.ndarray:
    """True at these positions."""
    return np.isin(np.arange(count), rows)


def falls_within(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values mostly fall from one row of a group to its next."""
    steps = pd.Series(values).groupby(groups).diff()
    return bool((steps < 0).sum() > 4 * (steps > 0).sum())
