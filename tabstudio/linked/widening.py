"""One table of a database, with the columns of its parents and the counts and sums of its children."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.linked.key_names import column_names
from tabstudio.linked.link_finding import check_table
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.database import Database, Link, Links
from tabstudio.table.kinds.numbers import Number, WholeNumber
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.guessing import guess_roles
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table
from tabstudio.wording import listed, unused_name

_FARTHEST = 3  # links that are followed, up or down
_SAMPLE = 20_000  # rows that roles are guessed from
_NOT_ADDED_UP = vocabulary.ORDINALS | vocabulary.AREAS


@dataclass(frozen=True)
class _Route:
    """Links that lead, all up or all down, from a table to a relative."""

    links: tuple[Link, ...]
    is_upward: bool

    @property
    def end(self) -> str:
        return self.links[-1].parent if self.is_upward else self.links[-1].child


def _routes(links: Links, name: str, is_upward: bool) -> Iterator[_Route]:
    """The shortest to each relative. Two links to one table, such as home and away, are two routes."""
    seen = {name}
    starts: list[tuple[str, tuple[Link, ...]]] = [(name, ())]
    for _ in range(_FARTHEST):
        routes = [
            _Route((*way, link), is_upward)
            for table, way in starts
            for link in (links.from_table(table) if is_upward else links.to_table(table))
        ]
        routes = [route for route in routes if route.end not in seen or len(route.links) == 1]
        yield from routes
        starts = [(route.end, route.links) for route in routes if route.end != name]
        seen |= {route.end for route in routes}


def relatives(links: Links, name: str) -> list[str]:
    """The tables that a table can take columns or sums from, those above it first."""
    return list(dict.fromkeys(route.end for is_upward in (True, False) for route in _routes(links, name, is_upward)))


def widen(database: Database, links: Links, name: str, sources: Collection[str] | None = None) -> Table:
    """The table's rows in their order, with what it can take from `sources`: by default, from all its relatives."""
    check_table(database, name)
    possible = relatives(links, name)
    for source in sources or ():
        if source not in possible:
            choice = f"Choose among {listed(possible, 30)}." if possible else "It has no links."
            raise InputError(f'"{source}" is neither above nor below "{name}". {choice}')
    routes = [*_routes(links, name, is_upward=True), *_routes(links, name, is_upward=False)]
    columns = list(database.tables[name].columns)
    values = dict(database.tables[name].rows.items())
    for route in routes:
        if sources is None or route.end in sources:
            take = _from_parent if route.is_upward else _from_children
            for column, cells in take(database, links, route, _title(route, routes)):
                columns.append(replace(column, name=unused_name(column.name, values), is_unnamed=False))
                values[columns[-1].name] = cells
    return Table(pd.DataFrame(values), tuple(columns))


def _title(route: _Route, routes: list[_Route]) -> str:
    """The relative's name, with the columns that tell this route from another to the same table."""
    others = [other for other in routes if other.end == route.end and other != route]
    telling = [link for link in route.links if any(link not in other.links for other in others)]
    if not others:
        return route.end
    word = "of" if route.is_upward else "by"
    return f"{route.end} {word} {' '.join((telling or route.links)[0].columns)}"


def _rows_above(database: Database, upward: tuple[Link, ...]) -> np.ndarray:
    """For each row of the lowest table, its row in the highest, or -1."""
    rows = np.arange(len(database.tables[upward[0].child]))
    for link in upward:
        parents = link.parent_rows(database.tables[link.child], database.tables[link.parent])
        rows = np.append(np.maximum(parents, -1), -1)[rows]
    return rows


def _from_parent(database: Database, links: Links, route: _Route, title: str) -> Iterator[tuple[Column, pd.Series]]:
    parent, rows = database.tables[route.end], _rows_above(database, route.links)
    guesses = {} if route.end in links.lookups else guess_roles(parent.sample(_SAMPLE))
    # Once they repeat under another name, personal values could pass for labels.
    private = {name: guess.role for name, guess in guesses.items() if guess.role != "plain"}
    for column in parent.columns:
        if column.name not in route.links[-1].parent_columns:
            cells = pd.Series(parent.rows[column.name].array.take(rows, allow_fill=True))
            yield replace(column, name=f"{title}.{column.name}", role=private.get(column.name, column.role)), cells


def _from_children(database: Database, links: Links, route: _Route, title: str) -> Iterator[tuple[Column, pd.Series]]:
    child, size = database.tables[route.end], len(database.tables[route.links[0].parent])
    rows = _rows_above(database, route.links[::-1])
    counts = np.bincount(rows[rows >= 0], minlength=size)
    column = Column(f"{title}.count", WholeNumber.name, f"Number of its rows in {route.end}")
    yield column, from_numbers(counts.astype(float), column)
    amounts = _amounts(child, links, route.end)
    for amount in amounts.columns:
        numbers = amounts.numbers(amount.name)
        sums = pd.Series(numbers).groupby(rows).sum(min_count=1).reindex(range(size)).to_numpy()
        sums = np.where(counts, sums, 0).round(10 if amount.spelling.places is None else amount.spelling.places)
        about = f"Sum of {amount.meaning} over its rows in {route.end}"
        column = Column(
            f"{title}.{amount.name} sum", amount.kind, about, spelling=Spelling(places=amount.spelling.places)
        )
        yield column, from_numbers(sums, column)


def _amounts(table: Table, links: Links, name: str) -> Table:
    """The numbers that can be added up: no keys, codes, years or coordinates."""
    keys = {*links.keys.get(name, ()), *(column for link in links.from_table(name) for column in link.columns)}
    for column in table.columns:
        if column.spelling.decimal and not column.is_ordered and table.rows[column.name].nunique() <= 2:
            as_number = replace(column, kind=Number.name)  # two prices, or 0 and 1, are read as yes/no
            table = table.with_column(as_number, pd.to_numeric(table.rows[column.name], errors="coerce").astype(float))
    numbers = table.select(c for c in table.included().columns if c.is_number and c.name not in keys)
    roles, said = guess_roles(numbers.sample(_SAMPLE)), column_names(table.names)

    def is_an_amount(column: Column) -> bool:
        own = said[column.name]
        is_a_code = (own.is_marked or own.noun in _NOT_ADDED_UP) and not own.is_measure
        return roles[column.name].role == "plain" and not is_a_code

    return numbers.select(filter(is_an_amount, numbers.columns))
