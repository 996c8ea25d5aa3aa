"""Series side by side, as a report compares them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.linked.structure import Structure
from tabstudio.report.tiers import Walk, level_codes
from tabstudio.synthesis.fitting import FEW_ROWS
from tabstudio.table.table import Table, row_hashes

STRETCHES = 60  # of time, which count as unrelated
DRIFTS = 0.3  # the correlation with an earlier row


@dataclass(frozen=True)
class Panel:
    """Rows series by series, and each in time. A synthetic series has the number of the real one that it stands for."""

    cells: Table
    series: np.ndarray
    time: str

    @classmethod
    def pair(cls, real: Table, synthetic: Table, structure: Structure) -> tuple["Panel", "Panel"]:
        """Series are paired by their labels. Under new keys, the lowest stands for the lowest, and so on."""
        time = structure.time
        assert time
        tables = [table.where(table.recorded(time)) for table in (real, synthetic)]
        keys = [name for level in structure.levels[:1] for name in level.keys]
        if any(real.column(name).is_made_up for name in keys):
            numbers = [_by_level(table, level_codes(table, structure)[0], time) for table in tables]
        else:
            hashes = np.concatenate([row_hashes(table.rows[keys]) for table in tables])
            numbers = np.split(pd.factorize(hashes)[0], [len(tables[0])])
        walks = [Walk.of(table, series, table.numbers(time)) for table, series in zip(tables, numbers)]
        first, second = (cls(table.take(walk.rows), walk.owners, time) for table, walk in zip(tables, walks))
        return first, second

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def times(self) -> np.ndarray:
        """As numbers."""
        return self.cells.numbers(self.time)

    @cached_property
    def walk(self) -> Walk:
        """Through all rows."""
        return Walk(np.arange(len(self)), self.series)

    @cached_property
    def sizes(self) -> pd.Series:
        """The rows of each series, the longest first."""
        return pd.Series(self.series).value_counts(sort=False).sort_values(ascending=False, kind="stable")

    @property
    def is_wide(self) -> bool:
        """Whether the series are so many that each can be one observation."""
        return len(self.sizes) >= FEW_ROWS

    def stretches(self, count: int = STRETCHES) -> np.ndarray:
        """For each row, which of `count` equal parts of the period it lies in."""
        places = np.unique_inverse(self.times).inverse_indices
        return places * count // (places.max(initial=0) + 1)

    def changes(self, values: np.ndarray, lag: int = 1) -> np.ndarray:
        """From `lag` rows earlier."""
        return pd.Series(values).groupby(self.series).diff(lag).to_numpy()

    def wide(self, values: np.ndarray) -> pd.DataFrame:
        """(times, series)."""
        return pd.Series(values).groupby([self.times, self.series]).mean().unstack()

    def counts_rows(self, name: str) -> bool:
        """Whether an ordered column takes the same step in every row."""
        return pd.Series(self.walk.changes(self.cells, name)).nunique() <= 1

    def drifts(self, name: str) -> bool:
        """Whether a row tends to be like the one before, or like that of a week before."""
        if not self.cells.column(name).is_ordered:
            codes = pd.factorize(self.cells.rows[name])[0]
            shuffled = codes[np.lexsort([np.random.default_rng(0).random(len(self)), self.series])]
            moves, by_chance = ((np.abs(self.changes(each)) > 0).sum() for each in (codes, shuffled))
            return bool(moves <= (1 - DRIFTS) * by_chance)
        ranks = pd.Series(self.cells.numbers(name)).groupby(self.series).rank(pct=True).to_numpy()
        by_chance = 2 * np.nan_to_num(pd.Series(ranks).groupby(self.series).var().mean())
        return any(pd.Series(self.changes(ranks, lag) ** 2).mean() <= (1 - DRIFTS) * by_chance for lag in (1, 7))


def _by_level(table: Table, codes: np.ndarray, time: str) -> np.ndarray:
    numbers = [column.name for column in table.columns if column.is_number and column.role == "plain"]
    name = next((name for name in numbers if name != time), time)
    levels = pd.Series(table.numbers(name)).groupby(codes).median().fillna(0)
    return levels.rank(method="first").to_numpy(int)[codes] - 1


def scales(real: Panel, synthetic: Panel, name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """A column of both as it is, and last, if it is all above 0, as logarithms: a price moves by a share of itself."""
    first, second = real.cells.numbers(name), synthetic.cells.numbers(name)
    if real.cells.column(name).is_number and not (first <= 0).any() and not (second <= 0).any():
        return [(first, second), (np.log(first), np.log(second))]
    return [(first, second)]
