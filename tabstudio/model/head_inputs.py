"""What the Transformer hands to a head: its representation of some rows, and which of their cells to predict."""

from dataclasses import dataclass

import numpy as np
import torch

from tabstudio.device import send


@dataclass(frozen=True)
class Representation:
    """What the Transformer made of some rows. A slot is a place in its input, which can hold any column."""

    cells: torch.Tensor  # (rows, 1 + slots, unit width); the first is the token that is always visible
    visible: torch.Tensor  # (rows, 1 + slots)
    unit: torch.Tensor  # (rows, unit width)
    queries: torch.Tensor  # (rows, slots, width); meaningful at masked slots


@dataclass(frozen=True)
class AskedCells:
    """The cells to predict, one column's after another's."""

    rows: torch.Tensor  # (cells,)
    slots: torch.Tensor  # (cells,)
    counts: dict[int, int]  # how many of them each column has, in their order

    @classmethod
    def marked(cls, is_asked: np.ndarray, columns: np.ndarray, device: torch.device) -> "AskedCells":
        """The True cells of `is_asked` (rows, slots). `columns` says which column is in each slot."""
        slots, rows = np.nonzero(is_asked.T)
        counts = {int(column): int(count) for column, count in zip(columns, is_asked.sum(0)) if count}
        return cls(send(rows, device), send(slots, device), counts)

    def by_column(self, values: torch.Tensor) -> dict[int, torch.Tensor]:
        """Split `values`, which has an entry for each cell."""
        return dict(zip(self.counts, values.split(list(self.counts.values()))))
