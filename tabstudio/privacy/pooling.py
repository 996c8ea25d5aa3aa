"""Labels that few hold become one label."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from tabstudio.privacy.levels import Level
from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.rules.base import Rule
from tabstudio.table.table import Table

POOLED = "Other"


@dataclass(frozen=True)
class Pooling:
    """For each column that has rare labels, the labels that stay, and the one that stands in for the others."""

    common: dict[str, frozenset[str]]
    stand_ins: dict[str, str]

    @classmethod
    def fit(cls, table: Table, below: int, level: Level) -> "Pooling":
        """A label is rare if fewer than `below` rows hold it, or under `strict`, fewer than five subjects.

        A pool of fewer than five subjects would be a rare label itself, so it joins the commonest one.
        """
        common, stand_ins = {}, {}
        subjects = Subjects.of(table) if level == "strict" else None
        for column in table.columns:
            if not column.is_label or column.role != "plain" or not (subjects or below > 1):
                continue
            name, values = column.name, table.rows[column.name]
            counts = values.value_counts()
            is_rare = (counts < below) & (len(counts) > 2)  # one of only two has nothing to be pooled with
            if subjects:
                is_rare |= subjects.holders_by_value(values).reindex(counts.index) < CROWD
            if is_rare.any():
                common[name] = frozenset(counts.index[~is_rare])
                in_pool = values.isin([*counts.index[is_rare], POOLED])
                is_exposed = subjects and common[name] and _holders(subjects, in_pool) < CROWD
                stand_ins[name] = counts.index[~is_rare][0] if is_exposed else POOLED
        return cls(common, stand_ins)

    def label(self, name: str, label: str) -> str:
        """What stands for a label of the column `name`."""
        return label if label in self.common[name] else self.stand_ins[name]

    def table(self, table: Table) -> Table:
        """The table with its rare labels pooled."""
        for name, common in self.common.items():
            if name in table:
                is_rare = table.recorded(name) & ~table.rows[name].isin(common).to_numpy()
                table = table.put(name, self.stand_ins[name], is_rare)
        return table

    def rule(self, rule: Rule) -> Rule:
        """The rule for the pooled table. It names no rare label."""
        for name in rule.columns:
            if name in self.common:
                rule = rule.pooled(name, partial(self.label, name))
        return rule


def _holders(subjects: Subjects, is_held: pd.Series) -> int:
    return int(subjects.holders_by_value(is_held)[True])
