"""Labels that few rows hold become one label."""

from dataclasses import dataclass
from functools import partial

from tabstudio.privacy.made_up import is_made_up
from tabstudio.rules.base import Rule
from tabstudio.table.table import Table

POOLED = "Other"


@dataclass(frozen=True)
class Pooling:
    """For each column that has rare labels, the labels that stay."""

    common: dict[str, frozenset[str]]

    @classmethod
    def fit(cls, table: Table, below: int) -> "Pooling":
        """A label is rare if fewer than `below` rows hold it. One of only two has nothing to be pooled with."""
        common = {}
        for column in table.columns:
            if below > 1 and column.is_label and not is_made_up(column, table.rows[column.name]):
                counts = table.rows[column.name].value_counts()
                if len(counts) > 2 and counts.min() < below:
                    common[column.name] = frozenset(counts.index[counts >= below])
        return cls(common)

    def label(self, name: str, label: str) -> str:
        """What stands for a label of the column `name`."""
        return label if label in self.common[name] else POOLED

    def table(self, table: Table) -> Table:
        """The table with its rare labels pooled."""
        for name, common in self.common.items():
            if name in table:
                table = table.put(name, POOLED, table.recorded(name) & ~table.rows[name].isin(common).to_numpy())
        return table

    def rule(self, rule: Rule) -> Rule:
        """The rule for the pooled table. It names no rare label."""
        for name in rule.columns:
            if name in self.common:
                rule = rule.pooled(name, partial(self.label, name))
        return rule
