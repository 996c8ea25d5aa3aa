"""Rows that will share a made-up value, such as a customer's id, and that agree on all that it determines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.privacy.made_up import MadeUpColumn
from tabstudio.rules.base import Rule
from tabstudio.synthesis.dealing import without_repeats
from tabstudio.synthesis.sampling import keeps
from tabstudio.table.table import Table, row_hashes


@dataclass
class Grouping:
    """Forms the groups of one batch, key by key, so that no rule breaks that held before."""

    table: Table
    given: Table | None
    rules: Sequence[Rule]  # all that are in force
    row_rules: Sequence[Rule]  # those that each row obeys already
    pinned: set[str]  # columns whose cells must stay; what a key determines joins them
    rng: np.random.Generator
    groups: dict[str, np.ndarray] = field(default_factory=dict)  # by made-up column, each row's group

    def form(self, key: MadeUpColumn, names: list[str]) -> None:
        """Group the rows that need a value of `key`, in the real table's sizes as far as the rules allow.

        The groups serve the columns `names`: the key, and those that follow it.
        """
        rows = np.flatnonzero(self._is_waiting(key.column))
        sizes = key.draw_group_sizes(len(rows), self.rng)
        leaders = np.arange(len(self.table))  # the first row of each row's group
        if (sizes > 1).any():
            determined = (rule.column for rule in self.rules if rule.group_column in names)
            shared = list(dict.fromkeys([*determined, *key.traits]))
            rows, is_new_block = self._most_alike_together(self.rng.permutation(rows), shared)
            starts_group = is_new_block | np.isin(np.arange(len(rows)), sizes.cumsum())
            groups = starts_group.cumsum() - 1
            for values in self._never_twice(names):
                groups = without_repeats(groups, values[rows], is_new_block.cumsum(), bool(shared), self.rng)
            _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
            leaders[rows] = rows[first][numbers]
            leaders = self._agree(leaders, shared)
            self.pinned |= set(shared)
        self.groups |= dict.fromkeys(names, leaders)

    def _never_twice(self, names: list[str]) -> Iterator[np.ndarray]:
        """For each composite key with one of these columns in it, what its other columns hold in each row.

        A made-up column that has no groups yet sees to the key itself, later.
        """
        for rule in self.rules:
            others = [name for name in rule.unique_columns if name not in names]
            is_ready = all(name in self.groups or not self.table.column(name).is_made_up for name in others)
            if others and others != rule.unique_columns and is_ready:
                yield row_hashes(pd.DataFrame({name: self.groups.get(name, self.table.rows[name]) for name in others}))

    def _is_waiting(self, name: str) -> np.ndarray:
        """True for the cells of a made-up column that are to have a value, and were not given one."""
        return self.table.recorded(name) & ~self.given.recorded(name) if self.given else self.table.recorded(name)

    def _most_alike_together(self, rows: np.ndarray, shared: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows in an order in which neighbours have little to change, and where a group cannot go on.

        A group cannot span two values of a pinned column that it has to agree on.
        """
        lookups = nx.DiGraph([(rule.group_column, rule.column) for rule in self.row_rules if rule.group_column])
        implied = {name for source in shared if source in lookups for name in nx.descendants(lookups, source)}
        barriers = sorted(self.pinned & {*shared, *implied})
        # Neighbours in a column that runs in order stay neighbours, so the order survives.
        in_order = [rule.column for rule in self.rules if rule.ordering and rule.column in shared]
        by = list(dict.fromkeys([*barriers, *in_order, *shared]))
        if by:
            rows = rows[self.table.take(rows).rows.sort_values(by, kind="stable").index]
        blocks = row_hashes(self.table.rows[barriers].iloc[rows])
        return rows, np.append(True, blocks[1:] != blocks[:-1])

    def _agree(self, leaders: np.ndarray, shared: list[str]) -> np.ndarray:
        """Give each row its leader's cells of `shared`, and of further columns where a rule then needs it.

        The leader obeys the rules, so that ends. A row that would lose a pinned or given cell stays as it was, and
        leads a group of its own.
        """
        if not shared:
            return leaders
        before, of_leaders = self.table, self.table.take(leaders)
        table, taken = before, {name: np.zeros(len(before), bool) for name in before.names}
        wanted = dict.fromkeys(set(shared) - self.pinned, np.ones(len(before), bool))
        broken = np.zeros(len(before), bool)
        while any((rows & ~taken[name]).any() for name, rows in wanted.items()):
            for name, rows in wanted.items():
                table = table.put(name, of_leaders.values(name), rows)
                taken[name] |= rows
            wanted, broken = self._further_cells(table)
        if self.given:
            broken |= ~keeps(table, self.given)
        alone = np.flatnonzero(broken)
        self.table = table.with_rows(alone, before.take(alone))
        return np.where(broken, np.arange(len(leaders)), leaders)

    def _further_cells(self, table: Table) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """By column, the rows in which a broken rule names it; and the rows that break any rule."""
        cells: dict[str, np.ndarray] = {}
        any_broken = np.zeros(len(table), bool)
        for rule in self.row_rules:
            broken = rule.broken(table)
            if broken.any():
                any_broken |= broken
                for name in set(rule.columns) - self.pinned:
                    cells[name] = broken | cells.get(name, False)
        return cells, any_broken

    def reorder(self, order: np.ndarray) -> None:
        """Put the rows in another order."""
        self.table = self.table.take(order)
        self.groups = {key: groups[order] for key, groups in self.groups.items()}

    def fill(self, names: list[str], make_up: Callable[[Table], pd.DataFrame]) -> None:
        """Give each group the values that are made up for its first row, in order, so that serial numbers count up."""
        waiting = {name: self._is_waiting(name) for name in names}
        rows = np.flatnonzero(np.any(list(waiting.values()), 0))
        numbers = pd.factorize(self.groups[names[0]][rows])[0]
        values = make_up(self.table.take(rows[np.unique(numbers, return_index=True)[1]]))
        cells = values.iloc[numbers].set_axis(rows).reindex(range(len(self.table)))
        for name in names:
            column = cells[name].astype(float) if self.table.column(name).is_ordered else cells[name]
            self.table = self.table.put(name, column, waiting[name])
