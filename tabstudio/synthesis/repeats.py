"""A label that is often the very one of another column, as a shipping city is the billing city.

An engine would have to learn that for each label alone. So it is told which rows repeat, and later columns can depend
on that.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from tabstudio.rules.transforms import Part, label_part, part_name
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

FEW_LABELS = 8  # of which an engine does learn each pair
SAMPLED_ROWS, MIN_REPEATS = 5_000, 20
MIN_LIFT, MIN_EXCESS = 1.5, 0.02  # over the share of rows that would repeat by chance: as a factor, and on top of that
_PART = "repeats"


@dataclass(frozen=True)
class Repeat:
    """Of a column that repeats `source` in some rows."""

    source: str

    def part(self, column: Column, table: Table) -> Part:
        """Whether each row repeats."""
        return label_part(column, _PART, self.rows(column, table).astype(float))

    def applied(self, column: Column, drawn: Table, done: Table) -> Table:
        """Rows that were drawn to repeat do, and those that came to by chance exchange their labels."""
        repeats = _was_drawn(column, drawn) & done.recorded(self.source)
        by_chance = np.flatnonzero(self.rows(column, done) & ~repeats)
        donors = np.arange(len(done))
        donors[by_chance] = np.roll(by_chance, 1)
        exchanged = done.take(donors).values(column.name)
        return done.with_column(column, exchanged.mask(repeats, done.values(self.source)))

    def with_source(self, column: Column, drawn: Table, given: Table) -> Table:
        """The given cells, and the open source of each given label that was drawn to repeat."""
        is_owed = _was_drawn(column, drawn) & given.recorded(column.name) & ~given.recorded(self.source)
        return given.put(self.source, given.values(column.name), is_owed)

    def rows(self, column: Column, table: Table) -> np.ndarray:
        """True for each that repeats."""
        return (table.values(column.name) == table.values(self.source)).to_numpy()


def _was_drawn(column: Column, drawn: Table) -> np.ndarray:
    return (drawn.rows[part_name(column, _PART)] == "1").to_numpy()


def repeating_pairs(table: Table) -> Iterator[tuple[str, str]]:
    """Each as (column, source), the pair that repeats most first."""
    rows = table.sample(SAMPLED_ROWS).rows
    names = [column.name for column in table.columns if column.is_label and rows[column.name].nunique() > FEW_LABELS]
    if len(names) < 2:
        return
    codes, labels = pd.factorize(pd.concat([rows[name] for name in names]))
    columns = dict(zip(names, codes.reshape(len(names), -1)))
    repeats = {}
    for source, name in combinations(names, 2):
        count = np.count_nonzero((columns[source] == columns[name]) & (columns[name] >= 0))
        if count >= MIN_REPEATS:
            first, second = (np.bincount(columns[each] + 1, minlength=len(labels) + 1)[1:] for each in (source, name))
            if count > MIN_LIFT * (first @ second) / len(rows) + MIN_EXCESS * len(rows):
                repeats[name, source] = count
    yield from sorted(repeats, key=lambda pair: -repeats[pair])
