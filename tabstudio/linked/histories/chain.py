"""The models that make up one row of a history, in the order in which they are asked."""

from dataclasses import dataclass

import numpy as np

from tabstudio.linked.histories.cells import Cells
from tabstudio.linked.histories.coding import Coding
from tabstudio.linked.histories.columns import ColumnModel
from tabstudio.linked.histories.fields import Field
from tabstudio.linked.histories.ledger import Ledger
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Chain:
    """A row gets its time, then its fields, then the wait for the next row, and whether it recurs."""

    codings: dict[str, Coding]
    context: dict[str, tuple[str, str]]  # by the name of its cells: a column of the parent, and whose coding it has
    timing: dict[str, ColumnModel]  # by mark; only those that the real rows have
    fields: list[Field]
    repeated: list[str]  # the labels that a recurring row takes from last month's
    ledger: Ledger | None

    def put_context(self, cells: Cells, context: Table, parents: np.ndarray | slice) -> None:
        """Give the first rows their parents' cells."""
        for name, (column, coding) in self.context.items():
            cells[name] = self.codings[coding].encode(context.rows[column])[parents]

    def factors(self, cells: Cells, name: str, rows: np.ndarray) -> np.ndarray:
        """By which an amount counts towards the balance."""
        assert self.ledger
        factors = np.full(len(rows), self.ledger.amounts[name])
        if self.ledger.sign and self.ledger.amounts[name] > 0:
            labels = self.codings[self.ledger.sign].labels
            factors[np.isin(cells[self.ledger.sign][rows], np.flatnonzero(np.isin(labels, self.ledger.negative)))] = -1
        return factors

    def moves(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """What each row adds to the balance."""
        assert self.ledger
        return np.nansum([self.factors(cells, name, rows) * cells[name][rows] for name in self.ledger.amounts], 0)
