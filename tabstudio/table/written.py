"""A table that keeps the spelling of its file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.table import Table


@dataclass(frozen=True)
class WrittenTable(Table):
    """A typed file gets its values, and a text file the `cells` of those columns that have them."""

    cells: pd.DataFrame

    def texts(self, name: str, as_read: bool = False) -> pd.Series:
        return self.cells[name] if as_read and name in self.cells else super().texts(name, as_read)

    def text_rows(self, as_read: bool = False) -> pd.DataFrame:
        return pd.DataFrame({name: self.texts(name, as_read) for name in self.names})

    def take(self, positions: np.ndarray | slice) -> "WrittenTable":
        cells = self.cells.iloc[positions].reset_index(drop=True)
        return WrittenTable(super().take(positions).rows, self.columns, cells)

    def with_column(self, column: Column, values: pd.Series | np.ndarray) -> "WrittenTable":
        table = super().with_column(column, values)
        return WrittenTable(table.rows, table.columns, self.cells.drop(columns=column.name, errors="ignore"))

    def arranged(self, names: list[str]) -> "WrittenTable":
        """These columns, in that order."""
        table = self.select(map(self.column, names))
        return WrittenTable(table.rows, table.columns, self.cells[[name for name in names if name in self.cells]])
