"""Numbers that count an entity's rows, as line numbers do."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.across import AcrossRows
from tabstudio.rules.base import ANY_COLUMN, NUMBER_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table


@frozen_by_keyword
class Counter(AcrossRows):
    """Within each value of `within`, `column` is `start`, `start + step` and so on, with none left out."""

    title, remedy = "Counts up within each group", "renumbered"
    rule: Literal["counter"] = "counter"
    column: Annotated[str, NUMBER_COLUMN, labelled("Column")]
    within: Annotated[str, ANY_COLUMN, labelled("Within each")]
    start: Annotated[float, labelled("Starts at")] = 1.0
    step: Annotated[float, labelled("In steps of")] = 1.0
    repeats: Annotated[bool, labelled("Several rows may share a number")] = False

    def describe(self, show: ShowValue) -> str:
        steps = "" if self.step == 1 else f" in steps of {self.step:g}"
        return f"{self.column} counts from {self.start:g}{steps}{self.in_each}"

    @property
    def scope(self) -> str:
        return self.within

    def _expected(self, table: Table) -> np.ndarray:
        """Blank for a group in which a number is missing."""
        groups, values = self.groups(table), table.values(self.column)
        ranks = values.groupby(groups).rank("dense" if self.repeats else "first")
        is_open = values.isna().groupby(groups).transform("any") | (groups < 0)
        return (self.start + self.step * (ranks - 1)).mask(is_open).to_numpy()

    def broken(self, table: Table) -> np.ndarray:
        return np.abs(self._expected(table) - table.numbers(self.column)) > 0

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        return table.put(self.column, self._expected(table), broken)

    def numbered(self, positions: np.ndarray) -> np.ndarray | None:
        return self.start + self.step * positions

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Each column within the finest key that it counts in."""
        counted: set[str] = set()
        for within, table in reversed(search.entities.items()):
            for column in table.columns:
                if within and column.is_number and column.role == "plain" and column.name not in {within, *counted}:
                    rule = cls._of_column(table, column.name, within)
                    if rule:
                        counted.add(column.name)
                        yield rule

    @classmethod
    def _of_column(cls, table: Table, name: str, within: str) -> Self | None:
        values = np.unique(table.values(name).dropna())
        if len(values) < 2 or values[1] % 1 or values[0] not in (0, values[1] - values[0]):
            return None
        has_repeats = pd.DataFrame({0: table.rows[within], 1: table.rows[name]}).dropna().duplicated().mean() > DIRTY
        rule = cls(column=name, within=within, start=values[0], step=values[1] - values[0])
        rule = replace(rule, repeats=bool(has_repeats))
        failures = rule.broken(table).sum()
        if failures > DIRTY * len(table):
            return None
        shuffled = table.put(name, np.random.default_rng(0).permutation(table.numbers(name)))
        by_chance = rule.broken(shuffled).sum()
        return rule if by_chance >= SURE and failures <= 2 * DIRTY * by_chance else None
