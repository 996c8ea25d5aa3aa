"""The keys, links and lookups of a database: declared, found, or edited by the analyst."""

import difflib
from dataclasses import dataclass, replace

from tabstudio.errors import InputError
from tabstudio.linked.foreign_keys import find_foreign_keys
from tabstudio.linked.keys import KeyedTable, keyed_tables
from tabstudio.linked.lookup_tables import treatments
from tabstudio.table.database import Database, Link, Links
from tabstudio.wording import counted, listed


@dataclass(frozen=True)
class FoundLinks:
    """Links, and what speaks for each choice."""

    links: Links
    link_reasons: dict[Link, str]
    table_reasons: dict[str, str]  # why it is a lookup, or is made new
    of_people: set[str]  # the tables whose rows are people
    near_misses: dict[tuple[str, str], str]  # why a column is no link, by table and column


def find_links(database: Database) -> Links:
    """The keys and links that are declared, those that names and values show, and which tables are lookups.

    >>> _ = ts.write(orders, "orders.csv")
    >>> orders.rows[["city"]].drop_duplicates().to_csv("cities.csv", index=False)
    >>> links = ts.find_links(ts.read_database("."))
    >>> print(*links.links, links.lookups)
    orders (city) → cities (city) ('cities',)
    """
    return search_links(database).links


def search_links(database: Database) -> FoundLinks:
    """`find_links`, with the reasons."""
    tables = keyed_tables(database)
    declared = database.declared.links
    reasons = dict.fromkeys(declared, "Declared.")
    reasons |= {found.link: found.reason for found in find_foreign_keys(tables, declared)}
    links = Links({name: table.key for name, table in tables.items() if table.key}, tuple(reasons))
    treated = treatments(tables, links)
    links = replace(links, lookups=tuple(name for name, treatment in treated.items() if treatment.is_lookup))
    table_reasons = {name: treatment.reason for name, treatment in treated.items()}
    of_people = {name for name, table in tables.items() if table.is_of_people}
    return FoundLinks(links, reasons, table_reasons, of_people, _near_misses(tables, links))


def _near_misses(tables: dict[str, KeyedTable], links: Links) -> dict[tuple[str, str], str]:
    """Columns that have another table's name and are still no link, so that this does not pass unseen."""
    notes = {}
    for child in tables.values():
        linked = {name for link in links.from_table(child.name) for name in link.columns}
        for column in child.columns.values():
            parent = next((other for other in (child, *tables.values()) if column.said.names(other.words)), child)
            if parent is child or column.name in linked or not column.is_named_as_key or not len(column.counts):
                continue
            own = [key for key in parent.columns.values() if key.is_named_as_key and parent.is_own(key)]
            repeating = [key.name for key in own if not key.is_unique]
            cause = f'"{repeating[0]}" repeats there' if repeating else "too few of its values are found there"
            note = f'"{column.name}" of "{child.name}" is not linked to "{parent.name}", as {cause}.'
            notes[child.name, column.name] = note
    return notes


def check_links(database: Database, links: Links) -> None:
    """Refuse links that the database cannot have."""
    for name in links.lookups:
        check_table(database, name)
    for name, key in links.keys.items():
        _check_key(database, name, key, "its primary key")
        blanks = int((~database.tables[name].recorded(*key)).sum())
        if blanks and key != database.declared.keys.get(name):
            raise InputError(
                f'{listed(key)} of "{name}" is blank in {counted(blanks, "row")}, so it cannot be its primary key. '
                "Choose other columns, or none."
            )
    for link in links.links:
        _check_link(database, link)
        if links.links.count(link) > 1:
            raise InputError(f"The link {link} is listed twice. Remove one.")
        if link.child in links.lookups and link.parent not in links.lookups:
            raise InputError(
                f'"{link.child}" cannot be kept as a lookup, as it points to "{link.parent}", which is made new and '
                f'gets other keys. Make "{link.child}" new too, or keep both, or remove the link.'
            )


def table_named(database: Database, name: str) -> str:
    """The name as the database spells it, which may be in another letter case."""
    loose = [other for other in database.tables if other.casefold() == name.casefold()]
    name = loose[0] if len(loose) == 1 else name
    check_table(database, name)
    return name


def check_table(database: Database, name: str) -> None:
    """Refuse a name that no table has."""
    if name not in database.tables:
        close = difflib.get_close_matches(name, database.tables, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"The tables are: {listed(database.tables, 30)}."
        raise InputError(f'There is no table "{name}". {hint}')


def _check_columns(database: Database, name: str, columns: tuple[str, ...]) -> None:
    check_table(database, name)
    table = database.tables[name]
    if not columns or len(set(columns)) < len(columns):
        raise InputError(f'A key of "{name}" needs one column or more, each named once.')
    for column in columns:
        if column not in table:
            close = difflib.get_close_matches(column, table.names, 1)
            hint = f'Did you mean "{close[0]}"?' if close else f"Its columns are: {listed(table.names, 30)}."
            raise InputError(f'"{name}" has no column "{column}". {hint}')


def _check_key(database: Database, name: str, key: tuple[str, ...], purpose: str) -> None:
    _check_columns(database, name, key)
    repeats = int(database.tables[name].rows[list(key)].dropna().duplicated().sum())
    if repeats:
        raise InputError(
            f'{listed(key)} of "{name}" repeats in {counted(repeats, "row")}, so it cannot be {purpose}. Choose '
            "columns that tell its rows apart."
        )


def _check_link(database: Database, link: Link) -> None:
    _check_columns(database, link.child, link.columns)
    if len(link.columns) != len(link.parent_columns):
        raise InputError(f"The link {link} needs as many columns on one side as on the other.")
    _check_key(database, link.parent, link.parent_columns, f'what "{link.child}" points to')
    if (link.child, link.columns) == (link.parent, link.parent_columns):
        raise InputError(f"The link {link} leads from a column to itself. Choose the column that points to it.")
    child = database.tables[link.child]
    is_unmet = not (link.parent_rows(child, database.tables[link.parent]) >= 0).any()
    if is_unmet and child.recorded(*link.columns).any() and link not in database.declared.links:
        raise InputError(f"No row finds its parent by the link {link}. Choose columns that hold the same values.")
