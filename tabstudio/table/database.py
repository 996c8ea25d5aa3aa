"""Several tables, and the keys by which they point to each other."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabstudio.table.table import Table

BLANK, ORPHAN = -1, -2  # in place of a parent's row


@dataclass(frozen=True)
class Link:
    """A foreign key: `columns` of `child` hold the `parent_columns` of one row of `parent`."""

    child: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.child} ({', '.join(self.columns)}) → {self.parent} ({', '.join(self.parent_columns)})"

    def parent_rows(self, child: Table, parent: Table) -> np.ndarray:
        """For each child row, the position of its parent, or else BLANK or ORPHAN."""
        keys = key_index(parent, self.parent_columns)
        firsts = np.flatnonzero(~keys.duplicated() & parent.recorded(*self.parent_columns))
        places = keys[firsts].get_indexer(key_index(child, self.columns))
        rows = np.append(firsts, ORPHAN)[places]
        return np.where(child.recorded(*self.columns), rows, BLANK)


def key_index(table: Table, names: tuple[str, ...]) -> pd.Index:
    """As text, since the two sides of a link may have been read as different kinds."""
    first, *others = (table.texts(name).fillna("") for name in names)
    return pd.Index(first.str.cat(others, sep="\x1f") if others else first)


@dataclass(frozen=True)
class Links:
    """What holds a database together."""

    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the primary key of each table that has one
    links: tuple[Link, ...] = ()
    lookups: tuple[str, ...] = ()  # the tables that are kept as they are; all others are made new

    def from_table(self, child: str) -> list[Link]:
        """The links by which a table points to its parents."""
        return [link for link in self.links if link.child == child]

    def to_table(self, parent: str) -> list[Link]:
        """The links by which its children point to a table."""
        return [link for link in self.links if link.parent == parent]


@dataclass(frozen=True)
class Database:
    """Tables by name, with the keys that their source declares."""

    tables: dict[str, Table]
    declared: Links = field(default_factory=Links)
    unique: dict[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)  # further declared keys, by table
