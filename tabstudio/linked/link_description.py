"""Keys, links and lookups in words and counts, for the analyst to check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabstudio.linked.link_finding import FoundLinks
from tabstudio.table.database import BLANK, ORPHAN, Database, Link, Links
from tabstudio.wording import counted, listed

Basis = Literal["declared", "found", "chosen"]
Part = Literal["subject", "under a subject", "lookup"]
_CHOSEN = "Chosen by you."


@dataclass(frozen=True)
class TableLine:
    """A table's place in the database."""

    name: str
    rows: int
    key: tuple[str, ...]
    key_basis: Basis | None
    part: Part
    reason: str  # why it is kept, or is made new
    pairs: tuple[str, ...]  # the tables that it joins, many to many

    def __str__(self) -> str:
        key = f"key {', '.join(self.key)} ({self.key_basis})" if self.key else "no key"
        pairs = f" It joins {' and '.join(self.pairs)}, many to many." if self.pairs else ""
        return f"{self.name}: {self.part}, {counted(self.rows, 'row')}, {key}. {self.reason}{pairs}"


@dataclass(frozen=True)
class LinkLine(Link):
    """A link, and how the real rows follow it."""

    basis: Basis
    reason: str
    shape: Literal["one to one", "one to many"]
    orphans: int  # rows that point to no parent
    blanks: int
    childless: int  # parents that no row points to

    @property
    def link(self) -> Link:
        """Without the counts."""
        return Link(self.child, self.columns, self.parent, self.parent_columns)

    def __str__(self) -> str:
        counts = {"orphan": self.orphans, "blank": self.blanks, "childless parent": self.childless}
        facts = [self.basis, self.shape, *(counted(number, noun) for noun, number in counts.items() if number)]
        return f"{self.link}: {', '.join(facts)}. {self.reason if self.basis == 'found' else ''}".strip()


@dataclass(frozen=True)
class Description:
    """What holds a database together. Its first three fields are those of a links file."""

    keys: dict[str, tuple[str, ...]]
    links: list[LinkLine]
    lookups: tuple[str, ...]
    tables: list[TableLine]
    warnings: list[str]

    @property
    def summary(self) -> str:
        """The numbers of tables, rows and links."""
        rows = counted(sum(table.rows for table in self.tables), "row")
        return f"{counted(len(self.tables), 'table')} with {rows}, and {counted(len(self.links), 'link')}."

    @property
    def treatment(self) -> str:
        """Which tables are made new, and which stay real."""
        new = listed((table.name for table in self.tables if table.part != "lookup"), len(self.tables))
        kept = listed(self.lookups, len(self.lookups))
        lookups = f"Lookups, kept as they are with their real rows: {kept}." if kept else "No table is kept as it is."
        return f"Made new: {new or 'none'}. {lookups}"


def describe_links(database: Database, links: Links, found: FoundLinks) -> Description:
    """`links` are those that were `found`, or an edited copy that has been checked."""
    lines = [_link_line(database, link, found) for link in links.links]
    tables = [_table_line(database, name, links, found) for name in database.tables]
    return Description(links.keys, lines, links.lookups, tables, list(_warnings(lines, links, found)))


def _link_line(database: Database, link: Link, found: FoundLinks) -> LinkLine:
    parent = database.tables[link.parent]
    rows = link.parent_rows(database.tables[link.child], parent)
    children = np.bincount(rows[rows >= 0], minlength=len(parent))
    is_found = link in found.link_reasons
    return LinkLine(
        **vars(link),
        basis="declared" if link in database.declared.links else "found" if is_found else "chosen",
        reason=found.link_reasons.get(link, _CHOSEN),
        shape="one to one" if children.max(initial=0) == 1 else "one to many",
        orphans=int((rows == ORPHAN).sum()),
        blanks=int((rows == BLANK).sum()),
        childless=int((children == 0).sum()),
    )


def _table_line(database: Database, name: str, links: Links, found: FoundLinks) -> TableLine:
    table, key, own = database.tables[name], links.keys.get(name, ()), links.from_table(name)
    bases: dict[tuple[str, ...] | None, Basis | None] = {
        found.links.keys.get(name): "found",
        database.declared.keys.get(name): "declared",
        (): None,
    }
    is_lookup = name in links.lookups
    has_new_parent = any(link.parent != name and link.parent not in links.lookups for link in own)
    is_under = has_new_parent and name not in found.of_people
    part: Part = "lookup" if is_lookup else "under a subject" if is_under else "subject"
    reason = found.table_reasons[name] if is_lookup == (name in found.links.lookups) else _CHOSEN
    pointers = {column for link in own for column in link.columns}
    is_a_pairing = len(own) == 2 and (pointers == set(key) or pointers | set(key) == set(table.names))
    pairs = tuple(link.parent for link in own) if is_a_pairing else ()
    return TableLine(name, len(table), key, bases.get(key, "chosen"), part, reason, pairs)


def _warnings(lines: list[LinkLine], links: Links, found: FoundLinks) -> Iterator[str]:
    for name in links.lookups:
        if name not in found.links.lookups:
            yield f'You keep the real rows of "{name}", which would have been made new. {found.table_reasons[name]}'
    for line in lines:
        if line.orphans:
            yield f"{line.link} has {counted(line.orphans, 'orphan')} in the real rows, which point to no parent."
    linked = {(link.child, name) for link in links.links for name in link.columns}
    yield from (note for place, note in found.near_misses.items() if place not in linked)
