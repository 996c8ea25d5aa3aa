"""What each link of a database is to the drawing: the one that rows hang under, a second parent, or a lookup."""

from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np

from tabstudio.linked.finding import FEW_ENTITIES
from tabstudio.linked.keys import keyed_tables
from tabstudio.linked.sheets import NO_PARENT
from tabstudio.table.database import Database, Link, Links
from tabstudio.table.roles import vocabulary

_MOSTLY = 0.5  # of its rows must have the parent that a table hangs under


@dataclass(frozen=True)
class Owner:
    """The link by which a table's rows are drawn under those of another."""

    link: Link
    is_reversed: bool = False  # the other table holds the foreign key, and each of its rows points to a row of its own

    @property
    def table(self) -> str:
        """The one above."""
        return self.link.child if self.is_reversed else self.link.parent


@dataclass(frozen=True)
class Kinship:
    """The tables that are made new, as trees."""

    order: list[str]  # each after its owner
    owners: dict[str, Owner]
    matched: list[Link]  # to a second parent, which may be in the same table
    references: list[Link]  # to a lookup

    @classmethod
    def of(cls, database: Database, links: Links, pointers: dict[Link, np.ndarray]) -> Self:
        """`pointers` has each link's `parent_rows`. A line hangs under its order, and not under its product."""
        tables = {name: table for name, table in database.tables.items() if name not in links.lookups and len(table)}
        inner = [link for link in links.links if link.child in tables and link.parent not in links.lookups]
        keyed = keyed_tables(database)
        of_people = {name for name, table in keyed.items() if table.is_of_people}
        of_things = {name for name, table in keyed.items() if not vocabulary.THINGS.isdisjoint(table.words[-1:])}

        def can_own(link: Link) -> bool:
            # Customers are subjects in their own right, and do not belong to the few employees who serve them.
            is_lesser = link.child in of_people and len(database.tables[link.parent]) < FEW_ENTITIES
            return link.child != link.parent and (pointers[link] >= 0).mean() > _MOSTLY and not is_lesser

        def is_one_each(link: Link) -> bool:
            return np.array_equal(np.sort(pointers[link]), np.arange(len(tables[link.parent])))

        def rank(link: Link) -> tuple[bool, bool, int]:
            return is_one_each(link), link.parent in of_things, -len(tables[link.parent])

        options = sorted(filter(can_own, inner), key=rank)
        trees, owners = nx.DiGraph(), {}
        trees.add_nodes_from(tables)
        offers = [(link.child, Owner(link)) for link in options]
        offers += [(link.parent, Owner(link, is_reversed=True)) for link in options if is_one_each(link)]
        for name, owner in offers:
            if name not in owners and not nx.has_path(trees, name, owner.table):
                trees.add_edge(owner.table, name)
                owners[name] = owner
        used = [owner.link for owner in owners.values()]
        order = list(nx.lexicographical_topological_sort(trees, list(tables).index))
        references = [link for link in links.links if link.child in tables and link.parent in links.lookups]
        return cls(order, owners, [link for link in inner if link not in used], references)

    @property
    def roots(self) -> list[str]:
        """The tables whose rows are subjects."""
        return [name for name in self.order if name not in self.owners]

    def lineage(self, name: str) -> list[str]:
        """The table, and those above it."""
        return [name, *self.lineage(self.owners[name].table)] if name in self.owners else [name]

    def tree(self, root: str) -> list[str]:
        """The table, and all under it."""
        return [name for name in self.order if self.lineage(name)[-1] == root]

    def parents(self, name: str, pointers: dict[Link, np.ndarray]) -> np.ndarray:
        """For each real row of a table that has an owner, the row that it hangs under."""
        owner = self.owners[name]
        return np.argsort(pointers[owner.link]) if owner.is_reversed else np.maximum(pointers[owner.link], NO_PARENT)

    def ancestors(self, name: str, ancestor: str, parents: dict[str, np.ndarray], count: int) -> np.ndarray:
        """For each of a table's `count` rows, the row of `ancestor` that it is under, by way of these `parents`."""
        rows = np.arange(count)
        for each in self.lineage(name)[: self.lineage(name).index(ancestor)]:
            rows = np.append(parents[each], NO_PARENT)[rows]
        return rows
