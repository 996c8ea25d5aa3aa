"""Drawn rows as the tables of a database again: each foreign key takes its parent's new key."""

from collections.abc import Iterator

import numpy as np

from tabstudio.linked.copies import values_as
from tabstudio.linked.database_fit import DatabaseFit
from tabstudio.rules.ruleset import Finding
from tabstudio.table.database import BLANK, ORPHAN, Link
from tabstudio.table.table import Table
from tabstudio.wording import listed


def folded(fit: DatabaseFit, drawn: dict[str, Table], pointers: dict[Link, np.ndarray]) -> dict[str, Table]:
    """All tables, with the real names and columns. A column that was left out is blank."""
    tables = dict(fit.kept)
    waiting: dict[tuple[str, str], tuple[Link, str]] = {}  # by table and column: the link, and the parent's column
    for name, table in drawn.items():
        real = fit.tables[name]
        tables[name] = Table.blank(real.blank.columns, len(table))
        owner = fit.kinship.owners.get(name)
        for link in sorted(
            (link for link in pointers if link.child == name), key=lambda link: bool(owner and link == owner.link)
        ):
            sources = dict(zip(link.columns, link.parent_columns)) | _copies(fit, link)
            waiting |= {(name, column): (link, source) for column, source in sources.items()}
        for own in (own for own in real.blank.columns if own.name in table and (name, own.name) not in waiting):
            tables[name] = tables[name].with_column(own, table.rows[own.name])
    while waiting:
        # A parent's key may itself be a foreign key. Where keys wait for each other in a ring, one goes first.
        ready = [cell for cell, (link, source) in waiting.items() if (link.parent, source) not in waiting]
        for name, column in ready or list(waiting)[:1]:
            link, source = waiting.pop((name, column))
            rows = pointers[link]
            if link in fit.tables[name].tops:
                rows = np.where(rows == BLANK, np.arange(len(rows)), rows)
            values = values_as(tables[name].column(column), tables[link.parent], source, rows)
            tables[name] = tables[name].with_column(tables[name].column(column), values)
    return {name: tables[name] for name in fit.names}


def _copies(fit: DatabaseFit, link: Link) -> dict[str, str]:
    table = fit.tables[link.child]
    return table.copies.get(link) or next((each.copies for each in table.references if each.link == link), {})


def integrity(fit: DatabaseFit, name: str, tables: dict[str, Table]) -> Iterator[Finding]:
    """The rules that tie a finished table to the others."""
    table = tables[name]
    for key in fit.tables[name].keys:
        is_repeated = table.rows[list(key)].duplicated().to_numpy() & table.recorded(*key)
        yield _finding(f"the key {listed(key)} never repeats", key[0], is_repeated)
    for link in fit.links.from_table(name):
        parent, columns = tables[link.parent], listed(link.columns)
        rows = link.parent_rows(table, parent)
        yield _finding(f"{columns} points to a row of {link.parent}", link.columns[0], rows == ORPHAN)
        for column, source in _copies(fit, link).items():
            expected, values = values_as(table.column(column), parent, source, rows), table.rows[column]
            differs = (expected != values).fillna(True) & (expected.notna() | values.notna())
            yield _finding(f"{column} is the {source} of its row in {link.parent}", column, differs.to_numpy(bool))
    for child, (fewest, most) in fit.tables[name].most.items():
        owner = fit.kinship.owners[child]
        if not owner.is_reversed and (fewest or most == 1):
            rows = owner.link.parent_rows(tables[child], table)
            counts = np.bincount(rows[rows >= 0], minlength=len(table))
            amount = "at least" if most > 1 else "exactly" if fewest else "at most"
            is_broken = (counts < min(fewest, 1)) | ((counts > 1) & (most == 1))
            yield _finding(f"each row has {amount} one in {child}", "", is_broken)
    yield from _childless(fit, name, tables)


def _childless(fit: DatabaseFit, name: str, tables: dict[str, Table]) -> Iterator[Finding]:
    table, policy = tables[name], fit.policies[name]
    for info in (part.info for part in fit.parts if part.info.name == name):
        for child, count in info.counts.items():
            for each in (each for each in info.childless if each.count == count and each.column in table):
                rows = fit.kinship.owners[child].link.parent_rows(tables[child], table)
                is_broken = np.isin(np.arange(len(table)), rows) & table.texts(each.column).isin(each.labels).to_numpy()
                labels = listed(policy.show(table, each.column, label) for label in each.labels)
                yield _finding(f"a row whose {each.column} is {labels} has none in {child}", each.column, is_broken)


def _finding(sentence: str, column: str, is_broken: np.ndarray) -> Finding:
    count = int(is_broken.sum())
    return Finding(sentence, "logic", broken=count, left=count, column=column)
