"""Find foreign keys from names, and from values that are contained in a unique column."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from tabstudio.linked.key_names import (
    Match,
    column_names,
    is_a_variant,
    match,
    numbers_in,
    speaks_of_a_superior,
    word_set,
)
from tabstudio.linked.keys import WIDEST_KEY, KeyColumn, KeyedTable
from tabstudio.table.database import BLANK, Link
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading

# The share that must have a parent. The plainer the name, the more orphans it outweighs.
_LEAST_SHARE = {Match.TABLE: 0.5, Match.SAME: 0.8, Match.PART: 0.8, Match.ROLE: 0.9, Match.NONE: 0.9}
_BY_CHANCE = 1e-6  # below which contained values need no name to speak for them
_FOR_NONE = ("0", "-1")
_EXTENSIONS = word_set("profile detail details info extra extension ext setting attribute demographic")
_REASONS = {
    Match.TABLE: "Its name is that of the table, whose key holds its values.",
    Match.SAME: "It has the name of the key that holds its values.",
    Match.PART: "Its name points to the table, whose key holds its values.",
    Match.ROLE: "Its name says that it points to such a row, and this key holds its values best.",
    Match.NONE: "The key holds its values, which chance would not explain.",
}


@dataclass(frozen=True)
class Candidate:
    """A link that names and values allow."""

    link: Link
    match: Match
    rank: tuple[float, ...]  # among the candidates for the same columns

    @property
    def reason(self) -> str:
        """Why it is taken for a link."""
        return _REASONS[self.match]


def find_foreign_keys(tables: dict[str, KeyedTable], declared: tuple[Link, ...]) -> list[Candidate]:
    """The links of the columns that have no declared one."""
    taken = {(link.child, name) for link in declared for name in link.columns}
    pairs = [(child, parent) for child, parent in product(tables.values(), repeat=2) if len(parent.table)]
    singles = _best([found for pair in pairs for found in _single_links(*pair)])
    singles = [found for found in singles if (found.link.child, *found.link.columns) not in taken]
    known = [*declared, *(found.link for found in singles)]
    singles = [found for found in singles if not _is_a_copy(found.link, known, tables)]
    joined = {frozenset((link.child, link.parent)) for link in known}
    unjoined = [(child, parent) for child, parent in pairs if frozenset((child.name, parent.name)) not in joined]
    extensions = [found for pair in unjoined for found in _extensions(*pair)]
    composites = _best([found for pair in unjoined for found in _composite_links(*pair)])
    composites = [found for found in composites if not {(found.link.child, c) for c in found.link.columns} <= taken]
    found = [*singles, *extensions, *composites]
    links = [*declared, *(candidate.link for candidate in found)]
    return [candidate for candidate in found if not _is_implied(candidate.link, links)]


def _best(candidates: list[Candidate]) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda found: found.rank)
    best = {(found.link.child, frozenset(found.link.columns)): found for found in ranked}
    return [found for found in candidates if found in best.values()]


def _match(child: KeyedTable, column: KeyColumn, parent: KeyedTable, key: KeyColumn) -> Match:
    if column.is_time != key.is_time:
        return Match.NONE
    named = match(column.said, key.said, parent.words, is_own_table=child is parent, is_of_people=parent.is_of_people)
    # A bare "id" that repeats cannot be the row's own.
    is_anothers = column.name == key.name and not (column.said.stem or column.is_unique) and parent.key == (key.name,)
    return Match.SAME if is_anothers and len(column.counts) >= len(key.counts) / 2 else named


def _single_links(child: KeyedTable, parent: KeyedTable) -> Iterator[Candidate]:
    keys = [key for key in parent.columns.values() if key.is_unique and len(key.counts)]
    for column, key in product(child.columns.values(), keys):
        named = _match(child, column, parent, key)
        is_worth_a_look = column is not key and (named or _may_be_telling(column, key))
        if not is_worth_a_look or not _may_point(child, column, parent, key, named):
            continue
        is_held = key.counts.index.get_indexer(column.counts.index) >= 0
        if not _is_contained(column, key, is_held, named):
            continue
        is_above = column.is_unique and child is not parent and _standing(child, column) > _standing(parent, key)
        if is_above and (child.key == (column.name,) or named in (Match.NONE, Match.SAME)):
            continue
        is_numbered_alike = numbers_in(column.name) in ([], numbers_in(parent.name), numbers_in(key.name))
        by_name = named, is_numbered_alike, child is parent and speaks_of_a_superior(column.said)
        share = round(is_held.mean(), 1) if len(is_held) else 1
        # A name tells which table owns a key. Without one, the key that the values fill best is the likeliest.
        fit = is_held.sum() / len(key.counts) if named <= Match.PART else len(key.counts)
        rank = (*by_name, share, parent.key == (key.name,), parent.is_own(key), fit, *_standing(parent, key))
        yield Candidate(Link(child.name, (column.name,), parent.name, (key.name,)), named, rank)


def _may_be_telling(column: KeyColumn, key: KeyColumn) -> bool:
    """A quick look at whether the values alone could show a link."""
    return 3 <= len(column.counts) <= 1.25 * len(key.counts) and not key.counts_rows


def _may_point(child: KeyedTable, column: KeyColumn, parent: KeyedTable, key: KeyColumn, named: Match) -> bool:
    """Whether the two columns' names and places allow a link, whatever their values."""
    is_own_key = child.key == (column.name,)
    if is_own_key and (child is parent or column.said.names(child.words)):
        return False
    if is_own_key and named < Match.SAME and child.is_own(column) and not column.said.is_generic:
        return False
    if child is parent and column.is_complete and (column.is_unique or not speaks_of_a_superior(column.said)):
        return False  # a second number of the row's own, since no row would be at the top
    if column.is_time or key.is_time:
        return named >= Match.SAME and parent.key == (key.name,) and not column.is_unique
    if column.is_number and column.said.is_measure:
        return False
    if parent.key == (key.name,):
        is_of_nothing_known = named == Match.SAME and key.said.noun not in vocabulary.NOUNS and not parent.is_own(key)
        return not (is_of_nothing_known and column.counts_rows and key.counts_rows)
    if child is parent and not speaks_of_a_superior(column.said):
        return False
    if key.is_number:
        return key.is_named_as_key and (named == Match.SAME or parent.is_own(key))
    is_a_name = not vocabulary.NAMES.isdisjoint(key.said.words) and parent.is_own(key)
    is_asked_for = named == Match.TABLE or (named >= Match.PART and is_a_name)
    return key.is_named_as_key or "email" in key.said.words or is_asked_for


def _is_contained(column: KeyColumn, key: KeyColumn, is_held: np.ndarray, named: Match) -> bool:
    if not len(is_held):
        return named == Match.TABLE and column.is_named_as_key and key.is_named_as_key
    of_values, of_rows = is_held.mean(), np.average(is_held, weights=column.counts)
    least = _LEAST_SHARE[named]
    if named == Match.NONE:
        return (
            min(of_values, of_rows) >= least - 0.1 and of_rows >= least and _chance(column, key, is_held) < _BY_CHANCE
        )
    strays = list(column.counts.index[~is_held][:2])
    has_one_stray = len(strays) == 1 and is_held.sum() >= (1 if strays[0] in _FOR_NONE else 2)
    if max(of_values, of_rows) < least and not has_one_stray:
        return False
    return column.is_named_as_key or not column.is_number or not _may_count(column, key, named)


def _may_count(column: KeyColumn, key: KeyColumn, named: Match) -> bool:
    """Whether numbers under a name without "id" are as likely to be counts or ranks: "rooms", or "order"."""
    is_plural = not column.said.words or column.said.words[-1] != Heading(column.name).words[-1]
    if is_plural or (named == Match.PART and column.said.may_be_a_figure):
        return True
    highest = column.numbers.max()
    return named != Match.ROLE and highest <= len(key.counts) / 4 and highest <= 1.5 * len(column.counts)


def _chance(column: KeyColumn, key: KeyColumn, is_held: np.ndarray) -> float:
    """How likely a column that has nothing to do with the key would be to share this many values with it."""
    held = pd.Series(column.counts.index[is_held])
    if np.isnan(key.numbers).mean() > 0.5:
        return 0.0 if len(held) >= 3 and held.str.len().mean() >= 2 else 1.0
    keys, values = (np.unique(numbers[~np.isnan(numbers)]) for numbers in (key.numbers, column.numbers[is_held]))
    if len(keys) < 3 or len(values) < 3:
        return 1.0
    step = np.diff(keys).min()
    neighbours = np.concatenate([values - step, values + step])
    density = max(np.isin(neighbours, keys).mean(), 0.01)
    is_offset = keys[0] > 1000 and keys[0] % 100 > 1 and column.is_named_as_key and len(values) >= len(keys) / 2
    if is_offset and len(values) >= 20:
        return 0.0  # both count, but from the same odd start
    return 1.0 if density > 0.7 else float(density ** len(values))


def _standing(table: KeyedTable, *columns: KeyColumn) -> tuple[float, ...]:
    """Of two tables that each hold a key once, the higher is the parent."""
    names = tuple(column.name for column in columns)
    is_named = any(column.said.names(table.words) for column in columns)
    is_primary = set(names) == set(table.key)
    rows = int(table.table.recorded(*names).sum())
    first_by_name = [-ord(letter) for letter in table.name]
    return is_named, is_primary, rows, table.is_of_people, -len(table.words), len(table.table.columns), *first_by_name


def _extensions(child: KeyedTable, parent: KeyedTable) -> Iterator[Candidate]:
    """One to one by a bare id, where only the table's name tells: "user_profiles" for "users"."""
    is_named = child.words[:-1] == parent.words and bool(parent.words) and child.words[-1] in _EXTENSIONS
    if is_named and len(child.key) == len(parent.key) == 1:
        link = Link(child.name, child.key, parent.name, parent.key)
        is_bare = column_names(child.key)[child.key[0]].is_generic
        if is_bare and _share_with_parent(link, child, parent) >= _LEAST_SHARE[Match.ROLE]:
            yield Candidate(link, Match.SAME, ())


def _share_with_parent(link: Link, child: KeyedTable, parent: KeyedTable) -> float:
    rows = link.parent_rows(child.table, parent.table)
    return float((rows >= 0).sum() / max((rows != BLANK).sum(), 1))


def _composite_links(child: KeyedTable, parent: KeyedTable) -> Iterator[Candidate]:
    namesakes = {name: _namesakes(child, parent, key) for name, key in parent.columns.items() if not key.is_unique}
    for names in _composite_keys(parent, [name for name, columns in namesakes.items() if columns]):
        keys = [parent.columns[name] for name in names]
        for columns in product(*(namesakes[name] for name in names)):
            link = Link(child.name, tuple(column.name for column in columns), parent.name, names)
            qualifiers = {
                frozenset(c.said.stem) - {*k.said.stem, *parent.words} for c, k in zip(columns, keys, strict=True)
            }
            is_itself = child is parent and link.columns == names
            if is_itself or len(set(link.columns)) < len(names) or len(qualifiers - {frozenset()}) > 1:
                continue
            is_below = (
                child is parent or child.repeats(link.columns) or _standing(child, *columns) < _standing(parent, *keys)
            )
            share = _share_with_parent(link, child, parent) if is_below else 0
            if share >= _LEAST_SHARE[Match.ROLE]:
                is_named = any(key.said.hints_at(parent.words) for key in keys)
                fit = 0 if link.columns == names else -len(parent.table)  # under other names, the tightest key
                yield Candidate(link, Match.SAME, (is_named, round(share, 1), fit, *_standing(parent, *keys)))


def _namesakes(child: KeyedTable, parent: KeyedTable, key: KeyColumn) -> list[KeyColumn]:
    """The child's columns that could stand for one part of the parent's key."""
    found = []
    is_own = parent.is_own(key) or (key.name,) == parent.key[-1:]
    for column in child.columns.values():
        is_its_own_id = not column.said.stem and column.said.words[:1] == ("id",) and column.name in child.key
        is_same = (column.name == key.name and not is_its_own_id) or is_a_variant(column.said, key.said)
        named = _match(child, column, parent, key) if is_own else Match.NONE
        if is_same or named >= Match.PART or (named and child is parent and speaks_of_a_superior(column.said)):
            found.append(column)
    return found


def _composite_keys(parent: KeyedTable, shared: list[str]) -> Iterator[tuple[str, ...]]:
    """Its primary key, or else the fewest ids among the `shared` columns that tell its rows apart."""
    if len(parent.key) > 1 and set(parent.key) <= set(shared):
        yield parent.key
        return
    columns = [parent.columns[name] for name in shared]
    parts = [column for column in columns if column.may_be_a_part and not column.is_time][: WIDEST_KEY + 2]
    for width in range(2, WIDEST_KEY + 1):
        for chosen in combinations(parts, width):
            names = tuple(column.name for column in chosen)
            is_its_own = any(column.is_named_as_key and parent.is_own(column) for column in chosen)
            if is_its_own and not parent.repeats(names):
                yield names
                return


def _is_a_copy(link: Link, links: list[Link], tables: dict[str, KeyedTable]) -> bool:
    """Whether the column only repeats something of the parent that its primary key points to."""
    child, parent = tables[link.child], tables[link.parent]
    if link.parent_columns == parent.key:
        return False
    rows = link.parent_rows(child.table, parent.table)
    for other in links:
        if (other.child, other.parent, other.parent_columns) == (link.child, link.parent, parent.key):
            agrees = (other.parent_rows(child.table, parent.table) == rows)[rows >= 0]
            if len(agrees) and agrees.mean() > 0.8:
                return True
    return False


def _is_implied(link: Link, links: list[Link]) -> bool:
    """Whether a wider link already leads there: to an order, by way of its line."""
    for wider in links:
        if wider.child == link.child != wider.parent and set(link.columns) < set(wider.columns):
            through = dict(zip(wider.columns, wider.parent_columns, strict=True))
            onward = tuple(through[name] for name in link.columns)
            if Link(wider.parent, onward, link.parent, link.parent_columns) in links:
                return True
    return False
