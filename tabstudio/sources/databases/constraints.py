"""The tables to create in an SQL database. A constraint that it would refuse is left out with a note.

So rows that took an hour to draw are not lost to one repeated value, nor to a lookup's real orphan.
"""

from collections.abc import Mapping
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.sources.databases.base import Delivery
from tabstudio.sources.databases.column_types import Written, in_one_type, written_column
from tabstudio.sources.sql.base import NewTable, SqlDatabase
from tabstudio.sources.sql.catalog import Definition
from tabstudio.table.columns import Column
from tabstudio.table.database import ORPHAN, Link
from tabstudio.table.table import Table
from tabstudio.wording import counted

Names = tuple[str, ...]


def new_tables(delivery: Delivery, database: SqlDatabase) -> tuple[list[NewTable], list[str]]:
    """Parents first, and notes on all that differs from the source."""
    plan = _Plan(delivery, database)
    for link in plan.links:
        plan.declare(link)
    order = nx.topological_sort(plan.order) if nx.is_directed_acyclic_graph(plan.order) else delivery.tables
    return [plan.new_table(name) for name in order], plan.notes


class _Plan:
    """The columns and keys of every table, and the links that have been declared so far."""

    def __init__(self, delivery: Delivery, database: SqlDatabase) -> None:
        self.delivery, self.database = delivery, database
        self.links = [
            link
            for link in dict.fromkeys(delivery.links.links)
            if self._has(link.child, link.columns) and self._has(link.parent, link.parent_columns)
        ]
        self.columns = self._written_columns()
        self.notes = [note for column in self.columns.values() for note in column.notes]
        self.cells = {name: self._cells(name) for name in delivery.tables}
        self.keys = {name: self._primary_key(name) for name in delivery.tables}
        self.unique = {name: self._unique_keys(name) for name in delivery.tables}
        self.declared: list[Link] = []
        self.depths: dict[str, np.ndarray] = {}
        self.order: nx.DiGraph = nx.DiGraph()
        self.order.add_nodes_from(delivery.tables)

    def _has(self, table: str, names: Names) -> bool:
        """The analyst may have left out a column."""
        return table in self.delivery.tables and all(name in self.delivery.tables[table] for name in names)

    def _written_columns(self) -> dict[tuple[str, str], Written]:
        joined: nx.Graph = nx.Graph()
        for link in self.links:
            for parent_column, column in zip(link.parent_columns, link.columns):
                joined.add_edge((link.parent, parent_column), (link.child, column))
        columns = {}
        for table_name, table in self.delivery.tables.items():
            keys = [self.delivery.links.keys.get(table_name, ()), *self.delivery.like.unique.get(table_name, ())]
            for name in table.names:
                is_key = (table_name, name) in joined or any(name in key for key in keys)
                columns[table_name, name] = written_column(self.delivery, table_name, name, self.database, is_key)
        for group in nx.connected_components(joined):
            places = [place for place in joined if place in group]
            columns.update(zip(places, in_one_type([columns[place] for place in places], self.database)))
        return columns

    def _cells(self, table: str) -> Table:
        names = self.delivery.tables[table].names
        rows = pd.DataFrame({name: self.columns[table, name].texts.array for name in names})
        return Table(rows, tuple(Column(name, "label") for name in names))

    def _repeats(self, table: str, names: Names) -> int:
        return int(self.cells[table].rows[list(names)].dropna().duplicated().sum())

    def _primary_key(self, table: str) -> Names:
        key = self.delivery.links.keys.get(table, ())
        if not key or not self._has(table, key):
            return ()
        faults = self._repeats(table, key) + int((~self.cells[table].recorded(*key)).sum())
        if faults:
            self.notes.append(
                f'Left out the primary key of "{table}": it is blank or repeats in {counted(faults, "row")}.'
            )
        return () if faults else key

    def _unique_keys(self, table: str) -> list[Names]:
        kept = []
        for names in self.delivery.like.unique.get(table, ()):
            if not self._has(table, names) or names == self.keys[table]:
                continue
            if repeats := self._repeats(table, names):
                self.notes.append(
                    f'Left out UNIQUE ({", ".join(names)}) of "{table}": {counted(repeats, "row")} repeat.'
                )
            else:
                kept.append(names)
        return kept

    def declare(self, link: Link) -> None:
        """Add a foreign key, and make the parent's columns a key, unless the database would refuse it."""
        link = self._in_order_of_key(link)
        if obstacle := self._obstacle(link):
            self.notes.append(f"Left out the foreign key {link}: {obstacle}.")
            return
        self.declared.append(link)
        if link.parent_columns not in (self.keys[link.parent], *self.unique[link.parent]):
            self.unique[link.parent].append(link.parent_columns)
        if link.parent != link.child:
            self.order.add_edge(link.parent, link.child)

    def _in_order_of_key(self, link: Link) -> Link:
        key = self.keys[link.parent]
        if sorted(key) != sorted(link.parent_columns):
            return link
        return replace(link, columns=tuple(link.columns[link.parent_columns.index(n)] for n in key), parent_columns=key)

    def _obstacle(self, link: Link) -> str | None:
        if self._repeats(link.parent, link.parent_columns):
            return f'the values repeat in "{link.parent}"'
        if not self.database.checks_links:
            return None
        if orphans := int((self._parent_rows(link) == ORPHAN).sum()):
            return f"there is no parent for {counted(orphans, 'row')}"
        if self.database.allows_cycles:
            return None
        if link.parent != link.child:
            closes_cycle = nx.has_path(self.order, link.child, link.parent)
            return f"{self.database.title} allows no cycle of tables" if closes_cycle else None
        own = [other for other in self.declared if other.child == other.parent == link.child]
        depths = _depths({other: self._parent_rows(other) for other in (*own, link)})
        if depths is None:
            return f"{self.database.title} allows no cycle of rows"
        self.depths[link.child] = depths
        return None

    def _parent_rows(self, link: Link) -> np.ndarray:
        return link.parent_rows(self.cells[link.child], self.cells[link.parent])

    def new_table(self, name: str) -> NewTable:
        """With all that has been declared."""
        cells, fields = self.cells[name], []
        for column in cells.names:
            field = self.columns[name, column].field
            if field.is_required and not cells.recorded(column).all():
                self.notes.append(f'Left out NOT NULL of "{name}"."{column}", which has blanks.')
                field = replace(field, is_required=False)
            fields.append(field)
        links = tuple(link for link in self.declared if link.child == name)
        definition = Definition(name, tuple(fields), self.keys[name], tuple(self.unique[name]), links)
        return NewTable(definition, cells.rows, self.depths.get(name))


def _depths(parent_rows: Mapping[Link, np.ndarray]) -> np.ndarray | None:
    """For each row of a table that points to itself, the longest chain above it. None if rows form a cycle."""
    parents = np.column_stack(list(parent_rows.values()))
    depths = np.full(len(parents), -1)
    waiting, depth = np.arange(len(parents)), 0
    while len(waiting):
        above = parents[waiting]
        is_ready = ((above < 0) | (depths[np.maximum(above, 0)] >= 0)).all(axis=1)
        if not is_ready.any():
            return None
        depths[waiting[is_ready]] = depth
        waiting, depth = waiting[~is_ready], depth + 1
    return depths
