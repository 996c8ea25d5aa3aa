"""A table in memory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column, as_text, find_column, from_numbers
from tabstudio.table.kinds.base import as_numbers

_COLUMNS_A_BLOCK = 64
_CHEAP_TO_COPY = 20_000  # rows


@dataclass(frozen=True)
class Table:
    """Typed rows: float64 numbers, Int64 whole numbers, datetime64[us] times, and str for the rest.

    Times of day and durations are float64 seconds.

    >>> rows = pd.DataFrame({"price": [9.5, 12.0]})
    >>> len(ts.Table(rows, (ts.Column("price", "number"),)))
    2
    """

    rows: pd.DataFrame
    columns: tuple[Column, ...]

    @classmethod
    def blank(cls, columns: tuple[Column, ...], count: int = 0) -> "Table":
        """`count` rows with no value in them."""
        return cls(pd.DataFrame({column.name: column.type.blanks(count) for column in columns}), columns)

    @classmethod
    def concat(cls, tables: Iterable["Table"]) -> "Table":
        """One table under another. There must be at least one."""
        tables = list(tables)
        return cls(pd.concat([table.rows for table in tables], ignore_index=True), tables[0].columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self._columns_by_name

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def names(self) -> list[str]:
        """Of the columns."""
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        """The column of that name, in any letter case."""
        return self._columns_by_name.get(name) or find_column(self.columns, name)

    def numbers(self, name: str) -> np.ndarray:
        """An ordered column as floats, with NaN for blanks."""
        return as_numbers(self.rows[name])

    def values(self, name: str) -> pd.Series:
        """An ordered column as floats, and any other as text: the form that `put` and `parse_values` have."""
        return pd.Series(self.numbers(name)) if self.column(name).is_ordered else self.rows[name]

    def texts(self, name: str, as_read: bool = False) -> pd.Series:
        """A column as it is written to a file."""
        return as_text(self.rows[name], self.column(name), as_read)

    def text_rows(self, as_read: bool = False) -> pd.DataFrame:
        """Every column as it is written to a file."""
        return pd.DataFrame({c.name: as_text(self.rows[c.name], c, as_read) for c in self.columns})

    def shown_rows(self) -> pd.DataFrame:
        """`rows` for a person to read: times of day and durations, which are held as seconds, are text."""
        rows = self.rows.copy(deep=False)
        for column in self.columns:
            if column.type.time_scale and not column.is_time:
                rows[column.name] = self.texts(column.name)
        return rows

    def recorded(self, *names: str) -> np.ndarray:
        """True for the rows that have a value in each of these columns."""
        return np.all([np.ones(len(self), bool), *(~self.rows[name].array.isna() for name in names)], 0)

    def take(self, positions: np.ndarray | slice) -> "Table":
        """The rows at these positions, in that order."""
        return Table(self.rows.iloc[positions].reset_index(drop=True), self.columns)

    def where(self, is_kept: np.ndarray | pd.Series) -> "Table":
        """The rows that are marked True."""
        return self.take(np.flatnonzero(is_kept))

    def sample(self, size: int, seed: int = 0) -> "Table":
        """At most `size` rows, in their order."""
        if len(self) <= size:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False)))

    def select(self, columns: Iterable[Column]) -> "Table":
        """These columns, in that order."""
        columns = tuple(columns)
        return Table(self.rows[[column.name for column in columns]], columns)

    def included(self) -> "Table":
        """Without the columns that the analyst left out."""
        return self.select(column for column in self.columns if column.included)

    def varied(self) -> "Table":
        """The columns that a model can learn from: included, of a learnable kind, and not constant."""
        usable = (column for column in self.columns if column.included and column.is_learnable)
        return self.select(column for column in usable if self.rows[column.name].nunique(dropna=False) > 1)

    def with_column(self, column: Column, values: pd.Series | np.ndarray) -> "Table":
        """Replace the column of that name, or add it at the end."""
        cells = values.array if isinstance(values, pd.Series) else values
        if column.name in self.rows or self.rows.columns.empty:
            rows = self.rows.copy(deep=False)
            rows[column.name] = cells
        else:  # pandas warns of many columns that are added by assignment
            rows = pd.concat([self.rows, pd.DataFrame({column.name: cells}, self.rows.index)], axis=1)
        columns = self._columns_by_name | {column.name: column}
        # pandas keeps each changed column in a block of its own, and pays for every block at every later change.
        is_due = len(columns) > _COLUMNS_A_BLOCK and (list(columns).index(column.name) + 1) % _COLUMNS_A_BLOCK == 0
        return Table(rows.copy() if is_due and len(rows) <= _CHEAP_TO_COPY else rows, tuple(columns.values()))

    def put(self, name: str, values: Any, where: np.ndarray | bool = True) -> "Table":
        """Set a column's cells to `values`, in the form of `Table.values`: one for all, one a row, or None."""
        column = self.column(name)
        if column.is_ordered:
            numbers = np.where(where, np.nan if values is None else values, self.numbers(name))
            return self.with_column(column, from_numbers(numbers, column))
        texts = pd.Series(values, self.rows.index, dtype="str")
        return self.with_column(column, self.rows[name].mask(np.broadcast_to(where, len(self)), texts))

    def with_rows(self, positions: np.ndarray, others: "Table") -> "Table":
        """`others` in place of the rows at `positions`."""
        places = np.arange(len(self))
        places[positions] = len(self) + np.arange(len(positions))
        return Table.concat([self, others]).take(places)

    def fingerprint(self) -> str:
        """Equal for tables with the same cells in the same order."""
        return hashlib.sha256(row_hashes(self.rows).tobytes()).hexdigest()[:16]


def row_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Eight bytes that stand for each row."""
    if rows.columns.empty:
        return np.zeros(len(rows), np.uint64)
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()
