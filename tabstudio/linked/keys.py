"""The columns of a table that could be keys, and its primary key."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from tabstudio.linked.key_names import KeyName, Words, column_names, table_words
from tabstudio.table.database import Database
from tabstudio.table.roles import vocabulary
from tabstudio.table.table import Table

WIDEST_KEY = 4  # columns
_LEADING = 6  # columns, among which the parts of a key are looked for
_LONGEST_VALUE = 80  # letters, on average
_TELLING_COLLISIONS = 4  # that chance would give, for their absence to show a key


@dataclass(frozen=True)
class KeyColumn:
    """A column that could be a key or a part of one."""

    name: str
    said: KeyName
    place: int
    counts: pd.Series  # rows for each value, by its text
    is_complete: bool
    is_time: bool
    is_number: bool

    @cached_property
    def is_unique(self) -> bool:
        """Whether no value repeats. Blanks do not count."""
        return bool((self.counts == 1).all())

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values of `counts` as numbers, or NaN."""
        return pd.to_numeric(pd.Series(self.counts.index), errors="coerce").to_numpy(float)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it is 1, 2, 3 and so on, in any order."""
        return self.is_unique and bool(np.isin(self.numbers, np.arange(len(self.numbers) + 1)).all())

    @cached_property
    def is_named_as_key(self) -> bool:
        """Whether its name says id, number or code, or is that of an identifier such as an IBAN."""
        is_identifier = self.said.noun in vocabulary.KEYS | vocabulary.CLASSIFICATIONS
        return (self.said.is_marked or is_identifier) and not self.said.is_measure

    @cached_property
    def may_be_a_part(self) -> bool:
        """Whether it is the kind of column that keys of several columns are made of."""
        is_ordinal = self.said.noun in vocabulary.ORDINALS | vocabulary.ROW_NUMBERS
        is_a_noun = (self.said.noun in vocabulary.NOUNS or self.place < 2) and not self.said.is_measure
        return self.is_named_as_key or self.is_time or is_ordinal or is_a_noun


@dataclass(frozen=True)
class KeyedTable:
    """A table, with what the search for links asks about it."""

    name: str
    words: Words
    table: Table
    declared_key: tuple[str, ...]

    @cached_property
    def columns(self) -> dict[str, KeyColumn]:
        """Those that hold whole numbers, short texts or times."""
        said = column_names(self.table.names)
        found = {}
        for place, column in enumerate(self.table.columns):
            if column.is_number and np.nansum(self.table.numbers(column.name) % 1) > 0:
                continue
            counts = self.table.rows[column.name].value_counts(sort=False)
            values = Table(pd.DataFrame({column.name: counts.index}), (column,))
            counts.index = pd.Index(values.texts(column.name))
            if len(counts) and pd.Series(counts.index[:1000]).str.len().mean() > _LONGEST_VALUE:
                continue
            is_complete = counts.sum() == len(self.table)
            found[column.name] = KeyColumn(
                column.name, said[column.name], place, counts, is_complete, column.is_time, column.is_number
            )
        return found

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The primary key, or nothing."""
        return self.declared_key or self._single_key() or next(self._composite_keys(), ())

    @cached_property
    def is_of_people(self) -> bool:
        """Whether its name, its key or a column of first names says that its rows are people."""
        nouns = {*self.words[-1:], *(self.columns[name].said.noun for name in self.key[-1:] if name in self.columns)}
        has_names = any("first name" in " ".join(column.said.words) for column in self.columns.values())
        return has_names or not vocabulary.PEOPLE.isdisjoint(nouns)

    def is_own(self, column: KeyColumn) -> bool:
        """Whether a column's name is that of this table's own id."""
        return column.said.is_generic or column.said.names(self.words) or column.said.hints_at(self.words)

    def repeats(self, names: tuple[str, ...]) -> bool:
        """Whether two rows have the same values in these columns."""
        return bool(self.table.rows[list(names)].dropna().duplicated().any())

    def _single_key(self) -> tuple[str, ...]:
        def rank(column: KeyColumn) -> tuple[bool, ...]:
            is_named, said = column.is_named_as_key, column.said
            is_id = not vocabulary.IDS.isdisjoint(said.words)
            return is_named and said.names(self.words), is_id and not said.stem, is_named and self.is_own(column)

        unique = [column for column in self.columns.values() if column.is_unique and column.is_complete]
        named = [column for column in unique if any(rank(column)) or column.place < 2]
        named = [column for column in named if column.is_named_as_key]
        first = [column for column in unique if column.place == 0 and (column.is_time or not column.said.is_measure)]
        best = max(named or first, key=rank, default=None)
        return (best.name,) if best and (len(self.table) > 1 or any(rank(best))) else ()

    def _composite_keys(self) -> Iterator[tuple[str, ...]]:
        parts = [column for column in self.columns.values() if column.may_be_a_part and column.is_complete]
        parts = [column for column in parts if not column.is_unique][:_LEADING]
        for width in range(2, WIDEST_KEY + 1):
            for columns in sorted(combinations(parts, width), key=lambda columns: columns[-1].place):
                names = tuple(column.name for column in columns)
                if self._would_be_telling(columns) and not self.repeats(names):
                    yield names

    def _would_be_telling(self, columns: tuple[KeyColumn, ...]) -> bool:
        """Whether it would be more than luck if these columns never repeated together."""
        is_leading = columns[-1].place == len(columns) - 1
        if is_leading and all(column.is_named_as_key for column in columns):
            return True
        rows = len(self.table)
        same = np.prod([((column.counts / rows) ** 2).sum() for column in columns])
        is_keyed = is_leading or any(column.is_named_as_key for column in columns)
        return is_keyed and same * rows * (rows - 1) / 2 >= _TELLING_COLLISIONS


def keyed_tables(database: Database) -> dict[str, KeyedTable]:
    """By name."""
    words = table_words(database.tables)
    keys = database.declared.keys
    return {name: KeyedTable(name, words[name], table, keys.get(name, ())) for name, table in database.tables.items()}
