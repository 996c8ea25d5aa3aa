"""The list of stores, and reading and writing through the one that suits."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent
from tabstudio.sources import urls
from tabstudio.sources.databases.base import Delivery, ReadDatabase, Store
from tabstudio.sources.databases.folders import Archives, Folders
from tabstudio.sources.databases.reading import read_contents
from tabstudio.sources.databases.sheets import Sheets
from tabstudio.sources.databases.sql_stores import SqlStore
from tabstudio.sources.reading import Reading
from tabstudio.sources.sql.source import SQL_DATABASES
from tabstudio.storage.replacing import check_writable
from tabstudio.table.database import Database, Links
from tabstudio.table.edits import parse_edits
from tabstudio.table.table import Table
from tabstudio.wording import listed

# Earlier ones get the first look. A target that none of the others takes is a folder.
STORES: list[Store] = [*map(SqlStore, SQL_DATABASES), Sheets(), Archives(), Folders()]
_SORTS = "a folder, a .xlsx, .sqlite or .duckdb file, or a URL such as postgresql://user@host/database"


def is_database(source: str | Path, reading: Reading | None = None) -> bool:
    """Whether it is a folder, an SQL database without `table` or `query`, or a workbook with `all_sheets`."""
    reading = reading or Reading()
    return not reading.picks_from_database and any(store.reads(urls.locate(source), reading) for store in STORES)


def _store_to_read(origin: Path | str, reading: Reading) -> Store:
    for store in STORES:
        if store.reads(origin, reading):
            return store
    if not Path(origin).exists():
        raise InputError(f"There is no file or folder {urls.shown(origin)}.")
    raise InputError(f"{origin} is one table. A database is {_SORTS}. A workbook needs --all-sheets.")


def _store_to_write(target: Path | str) -> Store:
    for store in STORES:
        if store.writes(target):
            return store
    raise InputError(f"{target} would hold one table. Write a database to a .zip, {_SORTS}.")


def read_database(
    source: str | Path,
    reading: Reading | None = None,
    *,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    progress: Progress = silent,
) -> ReadDatabase:
    """All tables, with the keys that are declared. `columns` has the settings of `read` under each table's name.

    >>> _ = ts.write(orders, "orders.csv")
    >>> list(ts.read_database(".").tables)
    ['orders']
    """
    origin, reading = urls.locate(source), reading or Reading()
    if reading.picks_from_database:
        raise InputError("--table and --query give one table. Leave them out to read the whole database.")
    with _store_to_read(origin, reading).open(origin, reading) as contents:
        names = [part.name for part in contents.parts]
        edits = {_table_named(name, names): parse_edits(own) for name, own in (columns or {}).items()}
        database = read_contents(contents, reading, edits, progress)
    return replace(database, origin=origin.resolve() if isinstance(origin, Path) else urls.shown(origin))


def _table_named(name: str, names: list[str]) -> str:
    matches = [name] if name in names else [other for other in names if other.casefold() == name.casefold()]
    if not matches:
        raise InputError(
            f'There is no table "{name}". The column settings of a database go by table, as in '
            f'{{"{names[0]}": {{"COLUMN": {{"role": "key"}}}}}}. The tables are: {listed(names, 30)}.'
        )
    return matches[0]


def check_target(target: str | Path, source: str | Path) -> None:
    """Refuse, before any work, a target that the source's tables could not be written to."""
    origin, everything = urls.locate(source), Reading(all_sheets=True)
    with _store_to_read(origin, everything).open(origin, everything) as contents:
        names = [part.name for part in contents.parts]
    _check(urls.locate(target), names, origin, contents.identity)


def _check(target: Path | str, names: list[str], origin: Path | str | None, identity: object) -> Store:
    store = _store_to_write(target)
    if isinstance(target, Path):
        is_source = isinstance(origin, Path) and _is_within(target, origin)
    else:
        is_source = identity is not None and store.identity(target) == identity
    if is_source:
        raise InputError(f"{urls.shown(target)} is the source, which is never written to. Choose another --out.")
    store.check(target, names)
    if isinstance(target, Path):
        check_writable(target)
    return store


def _is_within(target: Path, origin: Path) -> bool:
    """Whether it is the origin, or lies in that folder, even through a link."""
    places = (target.resolve(), target.resolve().parent)
    return origin.exists() and any(place.exists() and place.samefile(origin) for place in places)


def write_database(
    tables: Mapping[str, Table], links: Links, target: str | Path, *, like: Database, escape: bool = True
) -> list[str]:
    """Write all tables or none, in the form of `like`. Returns notes on what could not be kept as it was there.

    >>> import os
    >>> os.mkdir("shop")
    >>> _ = ts.write(orders, "shop/orders.csv")
    >>> shop = ts.read_database("shop")
    >>> ts.write_database(shop.tables, ts.find_links(shop), "shop.sqlite", like=shop)
    []
    """
    real = like if isinstance(like, ReadDatabase) else ReadDatabase(like.tables, like.declared, like.unique)
    place = urls.locate(target)
    store = _check(place, list(tables), real.origin, real.identity)
    return list(store.write(Delivery(tables, links, real, escape), place))
