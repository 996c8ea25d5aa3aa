"""What a kind of rule is given to find itself in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.rules.limits import Limits
from tabstudio.table.columns import Column
from tabstudio.table.roles.headings import Heading
from tabstudio.table.roles.vocabulary import ROW_NUMBERS
from tabstudio.table.table import Table
from tabstudio.table.times import time_names

DIRTY = 0.02  # the largest share of rows that may break a rule which is still offered
SURE = 12.0  # evidence, in nats, that rules out chance
MAX_NUMBERS = 80  # formulas and orders are sought among this many columns
SAMPLE = 20_000
_FEWEST_SUBJECTS = 5
_REPEATS = 5  # rows, for a column to group any
_ROWS_A_LABEL, _MAX_LABELS = 10, 3  # for columns of labels to be tried as entities


@dataclass
class RuleSearch:
    """The real rows with their roles, and what the rules that were found before and hold have said about them."""

    table: Table
    limits: Limits

    @cached_property
    def sample(self) -> Table:
        """Rows and columns in which to look for links. Here every key is of kind identifier, and nothing else is."""
        linkable = (column for column in self.table.columns if column.role in ("plain", "key"))
        sample = self.table.select(c for c in linkable if not self._numbers_the_rows(c)).sample(SAMPLE)
        for column in sample.columns:
            if column.role == "key":
                sample = sample.with_column(replace(column, kind="identifier"), sample.texts(column.name))
            elif not column.type.is_label and not column.is_ordered:
                sample = sample.with_column(replace(column, kind="label"), sample.rows[column.name])
        return sample.select(column for column in sample.columns if sample.rows[column.name].nunique(dropna=False) > 1)

    def _numbers_the_rows(self, column: Column) -> bool:
        """Whether it counts them, perhaps starting again now and then. That is a fact about the file alone."""
        if not column.is_number or column.role != "plain":
            return False
        steps = np.diff(self.table.numbers(column.name))
        return Heading(column.name).noun in ROW_NUMBERS and bool(len(steps) and np.mean(steps == 1) > 0.8)

    @cached_property
    def codes(self) -> dict[str, np.ndarray]:
        """The sample's values as numbers from 0, with -1 for a blank."""
        return {name: pd.factorize(self.sample.rows[name])[0] for name in self.sample.names}

    @cached_property
    def number_names(self) -> list[str]:
        """The sample's columns that arithmetic is tried on."""
        return number_names(self.sample)

    @cached_property
    def times(self) -> list[str]:
        """The columns that can put an entity's rows in order."""
        return time_names(self.table)

    @cached_property
    def entities(self) -> dict[str | None, Table]:
        """For each column that may tell entities apart, the coarsest first, the rows of some whole ones.

        Without a key that repeats, a table with a time may be one history, or a few with a label each.
        """
        counts = {column.name: self.table.rows[column.name].nunique() for column in self.table.columns}
        repeating = [c for c in self.table.columns if 1 < counts[c.name] <= self.table.rows[c.name].count() - _REPEATS]
        names: list[str | None] = [c.name for c in repeating if c.role == "key"]
        if self.times and not any(self.table.recorded(name).mean() > 0.9 for name in filter(None, names)):
            labels = [c.name for c in repeating if c.is_label and c.role == "plain"]
            names += [None, *[name for name in labels if counts[name] * _ROWS_A_LABEL <= len(self.table)][:_MAX_LABELS]]
        return {name: self._whole_entities(name) for name in sorted(names, key=lambda name: counts.get(name or "", 0))}

    def without_echoes(self, names: list[str]) -> "RuleSearch | None":
        """A search of these columns alone, in which no subject says the same thing twice. None if few do."""
        keys = (name for name in self.entities if name and self.table.column(name).is_made_up)
        key = next((name for name in keys if self.entities[name].rows[name].nunique() >= _FEWEST_SUBJECTS), None)
        if key is None or any(self.table.column(name).role == "key" for name in names):
            return None
        table = self.entities[key]
        is_echo = table.rows[[key, *names]].duplicated().to_numpy()
        table = table.select(map(table.column, names)).where(~is_echo)
        return RuleSearch(table, Limits(table)) if is_echo.mean() > 0.1 else None

    def _whole_entities(self, name: str | None) -> Table:
        if name is None:
            return self.table.take(slice(SAMPLE))
        codes = pd.factorize(self.table.rows[name])[0]
        rows = np.flatnonzero(codes >= 0)
        return self.table.take(np.sort(rows[np.argsort(codes[rows], kind="stable")][: _size_of_first(codes[rows])]))

    @property
    def derived_names(self) -> set[str]:
        """The columns that a rule computes."""
        return {names[0] for names in self.limits.derived}

    def recorded_columns(self) -> Iterator[tuple[Column, pd.Series]]:
        """Each column of the whole table that has values, with those values."""
        for column in self.table.columns:
            values = self.table.rows[column.name].dropna()
            if len(values):
                yield column, values

    def plain_columns(self) -> Iterator[tuple[Column, pd.Series]]:
        """Those of `recorded_columns` whose values a rule may hold."""
        return ((column, values) for column, values in self.recorded_columns() if column.role == "plain")


def number_names(table: Table) -> list[str]:
    """The first columns of numbers that have more than two values, or two of which one is a fraction."""
    numbers = (column.name for column in table.columns if column.is_number)
    counts = {name: table.rows[name].nunique() + bool(np.nansum(table.numbers(name) % 1)) for name in numbers}
    return [name for name, count in counts.items() if count > 2][:MAX_NUMBERS]


def _size_of_first(codes: np.ndarray) -> int:
    """The rows of the first groups that make up a sample."""
    ends = np.bincount(codes).cumsum()
    return int(ends[np.searchsorted(ends[:-1], SAMPLE)])
