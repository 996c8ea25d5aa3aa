"""Labels across an entity's rows: a state that never goes back, and a label that exactly one row has."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.rules.across import AcrossRows, marked, starts
from tabstudio.rules.base import ANY_COLUMN, ORDERED_COLUMN, TEXT_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table

_MAX_STATES = 15


def _short_lists(table: Table, within: str) -> list[str]:
    """The columns with a few labels."""
    labels = (c.name for c in table.columns if c.is_label and c.role == "plain" and c.name != within)
    return [name for name in labels if 1 < table.rows[name].nunique() <= _MAX_STATES]


@frozen_by_keyword
class Progression(AcrossRows):
    """As `by` rises, `column` never returns to an earlier one of `states`."""

    title, family, remedy = "A state that never goes back", "monotonic", "reordered"
    rule: Literal["progression"] = "progression"
    column: Annotated[str, TEXT_COLUMN, labelled("Column")]
    states: Annotated[tuple[str, ...], labelled("Its states, in order")]
    within: Annotated[str, ANY_COLUMN, labelled("Within each")]
    by: Annotated[str | None, ORDERED_COLUMN, labelled("In the order of (or down the rows)")] = None

    def describe(self, show: ShowValue) -> str:
        states = " → ".join(show(self.column, state) for state in self.states)
        return f"{self.column} never goes back ({states}){self.in_each}"

    @property
    def scope(self) -> str:
        return self.within

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        """The label that stands for the rare states may come at any time."""
        return replace(self, states=tuple(s for s in self.states if pool(s) == s)) if name == self.column else self

    def _ranked(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that have one of the states, in order; their entities; and the place of each one's state."""
        rows, groups, moments = self.in_sequence(table, self.by)
        ranks = pd.Index(list(dict.fromkeys(self.states)), dtype="str").get_indexer(table.rows[self.column])[rows]
        order = np.lexsort((ranks, moments))
        order = order[ranks[order] >= 0]
        return rows[order], groups[order], ranks[order]

    def broken(self, table: Table) -> np.ndarray:
        rows, groups, ranks = self._ranked(table)
        return marked(len(table), rows[(np.diff(ranks, prepend=0) < 0) & ~starts(groups)])

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """Each entity's own states are put in order, so their shares stay."""
        rows, groups, ranks = self._ranked(table)
        sources = np.arange(len(table))
        sources[rows] = rows[np.lexsort((ranks, groups))]
        return table.with_column(table.column(self.column), table.rows[self.column].iloc[sources])

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        explained = set()
        for within, table in search.entities.items():
            for name in _short_lists(table, within) if within and search.times else ():
                assert within
                for by in search.times[:2] if name not in explained else ():
                    if rule := cls(column=name, states=(), within=within, by=by)._with_states(table):
                        explained.add(name)
                        yield rule
                        break

    def _with_states(self, table: Table) -> Self | None:
        """In the order that nearly all changes of state go."""
        rows, groups, moments = self.in_sequence(table, self.by)
        labels = table.rows[self.column].iloc[rows].reset_index(drop=True)
        pairs = pd.DataFrame({"before": labels.shift(), "after": labels})[~starts(groups) & starts(moments)].dropna()
        changes = pairs[pairs["before"] != pairs["after"]].value_counts()
        forward = nx.DiGraph([pair for pair, count in changes.items() if count > changes.get(pair[::-1], 0)])
        if changes.sum() < 2 * SURE or not nx.is_directed_acyclic_graph(forward):
            return None
        rule = replace(self, states=tuple(nx.lexicographical_topological_sort(forward)))
        return rule if len(rule.states) > 1 and rule.broken(table).sum() <= DIRTY * changes.sum() else None


@frozen_by_keyword
class OneEach(AcrossRows):
    """Of the rows that share a value of `within`, exactly one has `value`."""

    title, remedy = "Exactly one row in each group has a value", "replaced"
    rule: Literal["one each"] = "one each"
    column: Annotated[str, TEXT_COLUMN, labelled("Column")]
    value: Annotated[str, labelled("Is")]
    within: Annotated[str, ANY_COLUMN, labelled("In exactly one row of each")]

    def describe(self, show: ShowValue) -> str:
        return f"each {self.within} has exactly one row whose {self.column} is {show(self.column, self.value)}"

    @property
    def scope(self) -> str:
        return self.within

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, value=pool(self.value)) if name == self.column else self

    def leads(self, table: Table) -> np.ndarray:
        return (table.rows[self.column] == self.value).to_numpy(bool)

    def _should_have_it(self, table: Table) -> np.ndarray:
        """The first row of each group that has the value, or else its first row."""
        groups = self.groups(table)
        order = np.lexsort((~self.leads(table), groups))
        return np.where(groups < 0, self.leads(table), marked(len(table), order[starts(groups[order])]))

    def broken(self, table: Table) -> np.ndarray:
        return table.recorded(self.column) & (self.leads(table) != self._should_have_it(table))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """A row that loses the value takes the label of some row that never had it."""
        has_it = self.leads(table)
        others = table.rows[self.column][~has_it].dropna()
        if len(others):
            labels = others.sample(len(table), replace=True, random_state=0).to_numpy()
            table = table.put(self.column, labels, broken & has_it)
        return table.put(self.column, self.value, broken & ~has_it)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for within, table in search.entities.items():
            for name in _short_lists(table, within) if within else ():
                assert within
                counts = table.rows[name].value_counts()
                entities = table.rows[within].nunique()
                for value in counts.index[(counts - entities).abs() <= DIRTY * entities][:2]:
                    rule = cls(column=name, value=value, within=within)
                    shuffled = table.with_column(table.column(name), table.rows[name].sample(frac=1, random_state=0))
                    by_chance = rule.broken(shuffled).sum()
                    if by_chance >= SURE and rule.broken(table).sum() <= DIRTY * by_chance:
                        yield rule
