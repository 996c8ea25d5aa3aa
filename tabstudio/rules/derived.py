"""What the rules have in common that compute one column from others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudio.rules.base import RepairContext, Rule
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY
from tabstudio.rules.transforms import Constant, Offer
from tabstudio.table.table import Table


class Derived(Rule):
    """`column` follows from the other columns. A kind of such a rule needs `describe` and `expected`."""

    family, remedy = "logic", "computed"

    @property
    def inputs(self) -> list[str]:
        """The columns that it is computed from."""
        return self.columns[1:]

    @property
    def helps_the_engine(self) -> bool:
        """Whether the engine should learn the column anyway, as an aid to learning the others."""
        return False

    def expected(self, table: Table) -> pd.Series:
        """The column in the form of `Table.values`, blank where the rule does not say."""
        raise NotImplementedError

    def broken(self, table: Table) -> np.ndarray:
        expected = self.expected(table)
        differs = expected.notna() & (expected != table.values(self.column))
        return table.recorded(self.column) & differs.to_numpy()

    def limit(self, limits: Limits) -> None:
        limits.derived.append(self.columns)

    def is_no_accident(self, table: Table) -> bool:
        """It holds where shuffling any one input would break it, so each input matters and zeros prove nothing."""
        return self.depends_on(table, *self.inputs)

    def depends_on(self, table: Table, *names: str) -> bool:
        """Whether far more rows break it once any one of these columns is shuffled."""
        covered = table.where(table.recorded(*self.columns)).take(slice(5_000))
        failures = self.broken(covered).sum()
        shuffle = np.random.default_rng(0).permutation(len(covered))
        for name in names:
            by_chance = self.broken(covered.with_column(covered.column(name), covered.rows[name].iloc[shuffle])).sum()
            if by_chance < 6 or failures > DIRTY * by_chance:
                return False
        return True

    def implied(self, table: Table, name: str) -> pd.Series | None:
        return self.expected(table) if name == self.column else None

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        """The engine still has to learn a column that has values where the rule gives none, or the reverse."""
        says_all = (self.expected(table).notna().to_numpy() == table.recorded(self.column)).all()
        yield Offer(
            "computes", self.column, self.inputs, Constant() if says_all and not self.helps_the_engine else None
        )

    def put_back(self, table: Table, wanted: np.ndarray) -> Table:
        expected = self.expected(table)
        return table.put(self.column, expected, wanted & expected.notna().to_numpy())

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        return table.put(self.column, self.expected(table), broken)
