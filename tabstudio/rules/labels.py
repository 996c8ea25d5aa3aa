"""The labels that a column may hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np

from tabstudio.rules.base import TEXT_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table
from tabstudio.wording import listed


@frozen_by_keyword
class Labels(Rule):
    """Every value is one of `labels`."""

    title, family, remedy = "Known labels", "type", "set to the mode"
    rule: Literal["labels"] = "labels"
    column: Annotated[str, TEXT_COLUMN, labelled("Column")]
    labels: Annotated[tuple[str, ...], labelled("Labels")]

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} is one of {listed((show(self.column, label) for label in self.labels), 4)}"

    def broken(self, table: Table) -> np.ndarray:
        return table.recorded(self.column) & ~table.rows[self.column].isin(self.labels).to_numpy()

    def limit(self, limits: Limits) -> None:
        limits.one_of(self.column, self.labels, self)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """The commonest label comes first."""
        for column, values in search.plain_columns():
            if column.is_label:
                counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
                yield cls(column=column.name, labels=tuple(counts.index))

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, labels=tuple(dict.fromkeys(map(pool, self.labels))))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        usual = context.usual[self.column]
        return table.put(self.column, usual if usual in self.labels else next(iter(self.labels), None), broken)
