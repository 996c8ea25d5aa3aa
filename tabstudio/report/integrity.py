"""Whether keys and links hold, counted on the tables themselves."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from tabstudio.report.database_figures import Fault
from tabstudio.table.database import ORPHAN, Database, Link, Links
from tabstudio.table.table import Table

Tables = Mapping[str, Table]


def measure_integrity(database: Database, links: Links, drawn: Tables) -> list[Fault]:
    """One for each check, also where nothing is wrong."""
    checks = []
    for link in links.links:
        checks.append((link.child, "Orphans", str(link), partial(_orphans, link)))
        if link.child == link.parent:
            checks.append((link.child, "Cycles", str(link), partial(_in_cycles, link)))
    for name, key in dict.fromkeys(_keys(database, links)):
        checks.append((name, "Repeated keys", f"{name} ({', '.join(key)})", partial(_repeats, name, key)))
    for name, key in links.keys.items():
        checks.append((name, "Blank keys", f"{name} ({', '.join(key)})", partial(_blanks, name, key)))
    return [Fault(table, what, where, count(database.tables), count(drawn)) for table, what, where, count in checks]


def _keys(database: Database, links: Links) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from links.keys.items()
    yield from ((link.parent, link.parent_columns) for link in links.links)
    yield from ((name, key) for name, keys in database.unique.items() for key in keys)


def _orphans(link: Link, tables: Tables) -> int:
    return int((link.parent_rows(tables[link.child], tables[link.parent]) == ORPHAN).sum())


def _in_cycles(link: Link, tables: Tables) -> int:
    """The rows from which going up never ends. Each round doubles the steps that are taken."""
    table = tables[link.child]
    above = np.append(link.parent_rows(table, table).clip(-1), -1)
    for _ in range(len(table).bit_length()):
        above = above[above]
    return int((above >= 0).sum())


def _repeats(name: str, key: tuple[str, ...], tables: Tables) -> int:
    return int((tables[name].rows.duplicated(list(key)) & tables[name].recorded(*key)).sum())


def _blanks(name: str, key: tuple[str, ...], tables: Tables) -> int:
    return int((~tables[name].recorded(*key)).sum())
