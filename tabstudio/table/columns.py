"""What a column is, and a table in memory."""

import difflib
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from tabstudio.errors import InputError

Kind = Literal["number", "whole number", "label", "yes/no", "date", "timestamp", "text", "identifier"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DAY = 86_400


@dataclass(frozen=True)
class Spelling:
    """How the file writes a column's cells."""

    decimal: Literal["point", "comma"] | None = None
    places: int | None = None  # set when every number has this many decimals
    dates: Literal["day-first", "month-first", "compact"] | None = None
    utc: bool = False
    merged: dict[str, str] = field(default_factory=dict)  # a label's rarer spelling -> its usual one


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    description: str = ""
    included: bool = True
    missing: tuple[str, ...] = ()
    spelling: Spelling = field(default_factory=Spelling)

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "whole number")

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    @property
    def is_label(self) -> bool:
        return self.kind in ("label", "yes/no")

    @property
    def is_ordered(self) -> bool:
        return self.is_number or self.is_time

    @property
    def meaning(self) -> str:
        return self.description.strip() or self.name.replace("_", " ")


@dataclass(frozen=True)
class Table:
    """Typed rows: float64 numbers, Int64 whole numbers, datetime64[us] times, and str for the rest."""

    rows: pd.DataFrame
    columns: tuple[Column, ...]

    @classmethod
    def blank(cls, columns: tuple[Column, ...], count: int = 0) -> "Table":
        rows = {
            c.name: from_numbers(np.full(count, np.nan), c) if c.is_ordered else pd.Series(None, range(count), "str")
            for c in columns
        }
        return cls(pd.DataFrame(rows), columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return any(column.name == name for column in self.columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        return find(self.columns, name)

    def take(self, positions: np.ndarray | slice) -> "Table":
        return Table(self.rows.iloc[positions].reset_index(drop=True), self.columns)

    def sample(self, size: int, seed: int = 0) -> "Table":
        """At most `size` rows, in their order."""
        if len(self) <= size:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False)))

    def select(self, columns: Iterable[Column]) -> "Table":
        columns = tuple(columns)
        return Table(self.rows[[column.name for column in columns]], columns)

    def included(self) -> "Table":
        return self.select(column for column in self.columns if column.included)

    def varied(self) -> "Table":
        """The columns that a model can learn from: included, neither text nor identifier, and not constant."""
        usable = (c for c in self.included().columns if c.is_label or c.is_ordered)
        return self.select(c for c in usable if self.rows[c.name].nunique(dropna=False) > 1)

    def with_column(self, column: Column, values: pd.Series | np.ndarray) -> "Table":
        """Replace the column of that name, or add it at the end."""
        rows = self.rows.copy(deep=False)
        rows[column.name] = values.array if isinstance(values, pd.Series) else values
        columns = {c.name: c for c in self.columns} | {column.name: column}
        return Table(rows, tuple(columns.values()))

    def fingerprint(self) -> str:
        return hashlib.sha256(row_hashes(self.rows).tobytes()).hexdigest()[:16]


def find(columns: Sequence[Column], name: str) -> Column:
    """The column of that name, or else the only one that differs from it in case or outer spaces alone."""
    for same in (str, lambda text: text.strip().casefold()):
        matches = [column for column in columns if same(column.name) == same(name)]
        if len(matches) == 1:
            return matches[0]
    names = [column.name for column in columns]
    close = difflib.get_close_matches(name, names, 1)
    hint = f'Did you mean "{close[0]}"?' if close else f"The columns are: {', '.join(names[:30])}."
    raise InputError(f'There is no column "{name}". {hint}')


def unused_name(name: str, taken: Iterable[str]) -> str:
    taken, candidate, count = set(taken), name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name} ({count})"
    return candidate


def row_hashes(rows: pd.DataFrame) -> np.ndarray:
    if rows.columns.empty:
        return np.zeros(len(rows), np.uint64)
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()


def as_numbers(values: pd.Series) -> np.ndarray:
    """Floats, with NaN for blanks and times as seconds since 1970."""
    if pd.api.types.is_datetime64_any_dtype(values):
        stamps = values.to_numpy("datetime64[us]")
        return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64) / 1e6)
    return values.to_numpy(dtype=float, na_value=np.nan)


def from_numbers(numbers: np.ndarray, column: Column) -> pd.Series:
    """The inverse of `as_numbers`, rounded to what the column's kind can hold."""
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    if column.is_time:
        seconds = np.round(numbers / DAY) * DAY if column.kind == "date" else numbers
        whole = np.floor(np.nan_to_num(seconds))
        micro = whole.astype(np.int64) * 10**6 + np.round((np.nan_to_num(seconds) - whole) * 1e6).astype(np.int64)
        return pd.Series(micro.astype("datetime64[us]")).mask(np.isnan(numbers))
    if column.kind == "whole number":
        return pd.Series(pd.arrays.IntegerArray(np.nan_to_num(numbers).round().astype(np.int64), np.isnan(numbers)))
    return pd.Series(numbers + 0.0)  # adding zero turns -0.0 into 0.0


def recast(table: Table, name: str, to_label: bool) -> Table:
    """Turn a column of numbers into labels, or labels that spell numbers into numbers."""
    column = table.column(name)
    values = table.rows[column.name]
    if to_label:
        whole = column.is_number and (values.dropna() % 1 == 0).all()
        return table.with_column(
            replace(column, kind="label"), (values.astype("Int64") if whole else values).astype("str")
        )
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if (stray := values[numbers.isna() & values.notna()]).size:
        raise InputError(f'"{name}" must hold numbers, and it holds "{stray.iloc[0]}".')
    return table.with_column(replace(column, kind="number"), numbers)


def as_target(table: Table, name: str, task: str = "auto") -> tuple[Table, Column]:
    """The table with column `name` in the kind that `task` needs, and that column."""
    column = table.column(name)
    if (task == "classification" and not column.is_label) or (task == "regression" and not column.is_ordered):
        table = recast(table, name, task == "classification")
    column = replace(table.column(name), included=True)
    if not (column.is_label or column.is_ordered):
        raise InputError(f'"{name}" is of kind {column.kind}. Choose another column, or correct its kind.')
    if table.rows[column.name].nunique() < 2:
        raise InputError(f'"{name}" has fewer than two different values, so there is nothing to predict.')
    return table.with_column(column, table.rows[column.name]), column
