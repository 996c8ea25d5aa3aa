"""The rule that compares rows with each other."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.rules.base import Context, Rule, column_field, numbers, put, recorded
from tabstudio.table.table import Table


@dataclass(frozen=True, kw_only=True)
class Monotonic(Rule):
    title, family, remedy = "Never falls, or never rises", "monotonic", "reordered"
    rule: Literal["monotonic"] = "monotonic"
    column: str = column_field("Column", "ordered")
    by: str | None = column_field("As this column rises (or down the rows)", "ordered", default=None)
    within: str | None = column_field("Within each", default=None)
    falling: bool = False

    def __str__(self) -> str:
        along = f"as {self.by} rises" if self.by else "down the rows"
        group = f", within each {self.within}" if self.within else ""
        return f"{self.column} never {'rises' if self.falling else 'falls'} {along}{group}"

    @property
    def sign(self) -> int:
        return -1 if self.falling else 1

    def sequence(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that the rule covers, in its order, with their groups and their values, which should rise."""
        rows = np.flatnonzero(recorded(table, *self.columns))
        groups = pd.factorize(table.rows[self.within])[0][rows] if self.within else np.zeros(len(rows), int)
        values = self.sign * numbers(table, self.column)[rows]
        order = np.lexsort((values, numbers(table, self.by)[rows], groups) if self.by else (groups,))
        return rows[order], groups[order], values[order]

    def broken(self, table: Table) -> np.ndarray:
        rows, groups, values = self.sequence(table)
        broken = np.zeros(len(table), bool)
        broken[rows[1:]] = (np.diff(values) < 0) & (np.diff(groups) == 0)
        return broken

    def repair(self, table: Table, broken: np.ndarray, context: Context) -> Table:
        rows, groups, values = self.sequence(table)
        new = numbers(table, self.column).copy()
        new[rows] = self.sign * values[np.lexsort((values, groups))]
        return put(table, self.column, np.ones(len(table), bool), new)
