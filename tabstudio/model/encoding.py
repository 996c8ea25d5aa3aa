"""Cells as the network's inputs, by statistics of the training rows alone."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Discriminator

from tabstudio.device import send
from tabstudio.table.bins import UNKNOWN, Bins, LabelBins, NumberBins, fit_bins
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.table.table import Table

LABEL_CLASSES = 320
MANY_LABELS = 30
RANK, SCALED = 0, 1  # places among a cell's extras; labels have their target statistic and their frequency there
_CYCLES = np.array([DAY, 7 * DAY, 365.2425 * DAY])
EXTRAS = 2 + 2 * len(_CYCLES)


@dataclass(frozen=True)
class Cells:
    codes: torch.Tensor  # (rows, columns): the class; the column's `size` for a blank
    extras: torch.Tensor  # (rows, columns, extras): what the class leaves out

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(self.codes[index], self.extras[index])


@dataclass(frozen=True)
class Encoded:
    """On the host. `known` is False for an absent column and an unseen label, which are always masked."""

    codes: np.ndarray
    extras: np.ndarray
    known: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> "Encoded":
        return Encoded(self.codes[index], self.extras[index], self.known[index])

    def to(self, device: torch.device) -> Cells:
        return Cells(send(self.codes, device), send(self.extras, device))


@dataclass(frozen=True)
class Coder:
    """One column's way in and out of the network."""

    column: Column
    bins: Annotated[Bins, Discriminator("type")]
    center: float = 0.0
    scale: float = 1.0
    target_statistics: list[float] = field(default_factory=list)  # one a label, set by fine-tuning

    @classmethod
    def fit(cls, column: Column, values: pd.Series, bins: int) -> "Coder":
        coder = cls(column, fit_bins(column, values, bins, LABEL_CLASSES))
        if column.is_label or values.isna().all():
            return coder
        numbers = as_numbers(values.dropna())
        return replace(coder, center=float(numbers.mean()), scale=float(numbers.std()) or 1.0)

    @property
    def size(self) -> int:
        return self.bins.size

    @property
    def has_many_labels(self) -> bool:
        return isinstance(self.bins, LabelBins) and len(self.bins.labels) > MANY_LABELS

    def scaled(self, numbers: np.ndarray | list[float]) -> np.ndarray:
        return (np.asarray(numbers) - self.center) / self.scale

    def encode(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Classes (rows,) and extras (rows, 8)."""
        extras = np.zeros((len(values), EXTRAS), np.float32)
        if isinstance(self.bins, NumberBins):
            numbers = as_numbers(values)
            extras[:, RANK] = (self.bins.rank(numbers) - 0.5) * 12**0.5
            extras[:, SCALED] = np.clip(self.scaled(numbers), -1e4, 1e4)
            if self.column.is_time:
                angles = 2 * np.pi * (numbers[:, None] % _CYCLES / _CYCLES)
                extras[:, 2:] = np.hstack([np.sin(angles), np.cos(angles)])
            extras[np.isnan(numbers)] = 0
        elif self.has_many_labels:
            positions = self.bins.positions(values)
            extras[:, SCALED] = np.log1p([*self.bins.label_counts, 0])[positions] / 4
            if self.target_statistics:
                extras[:, RANK] = np.array([*self.target_statistics, 0])[positions]
        return self.bins.encode(values), extras


def extras_count(coders: tuple[Coder, ...]) -> int:
    return EXTRAS if any(coder.column.is_time for coder in coders) else 2


def encode(coders: tuple[Coder, ...], table: Table) -> Encoded:
    count = extras_count(coders)
    codes = np.full((len(table), len(coders)), UNKNOWN)
    extras = np.zeros((*codes.shape, count), np.float32)
    for position, coder in enumerate(coders):
        if coder.column.name in table:
            codes[:, position], more = coder.encode(table.rows[coder.column.name])
            extras[:, position] = more[:, :count]
    return Encoded(np.maximum(codes, 0), extras, codes != UNKNOWN)
