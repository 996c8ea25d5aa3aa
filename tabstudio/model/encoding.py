"""Cells as the network's inputs, by statistics of the training rows alone."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Discriminator
from scipy.special import entr

from tabstudio.device import send
from tabstudio.table.bins import Bins, fit_bins
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column
from tabstudio.table.extremes import mean_and_deviation, tamed
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.table.table import Table

LABEL_CLASSES = 320
MANY_LABELS = 30
FARTHEST = 1e4  # standard deviations

# A cell is a class and its extras: the numbers that say what the class leaves out. These are their places.
RANK = 0  # for one of many labels, its target statistic
SCALED = 1  # for one of many labels, its frequency
_CYCLES_START = 2  # a time's sine and cosine in each of these cycles
_CYCLES = np.array([DAY, 7 * DAY, 365.2425 * DAY])
EXTRAS = _CYCLES_START + 2 * len(_CYCLES)


@dataclass(frozen=True)
class Cells:
    """Encoded rows on the network's device."""

    codes: torch.Tensor  # (rows, columns): the class; the column's `size` for a blank
    extras: torch.Tensor  # (rows, columns, extras)

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(self.codes[index], self.extras[index])


@dataclass(frozen=True)
class Encoded:
    """Encoded rows on the host."""

    codes: np.ndarray
    extras: np.ndarray
    known: np.ndarray  # False for an absent column and an unseen label, which are always masked

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> "Encoded":
        return Encoded(self.codes[index], self.extras[index], self.known[index])

    def to(self, device: torch.device) -> Cells:
        """The same rows as tensors."""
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
        """From the column's training values, with at most `bins` classes if it is ordered."""
        coder = cls(column, fit_bins(column, values, bins, LABEL_CLASSES))
        if column.is_label or values.isna().all():
            return coder
        center, scale = mean_and_deviation(tamed(as_numbers(values.dropna())))
        return replace(coder, center=center, scale=scale or 1.0)

    @property
    def size(self) -> int:
        """The number of classes, which is also the code of a blank."""
        return self.bins.size

    @property
    def entropy(self) -> float:
        """Of the classes and the blank in the training rows, in nats."""
        counts = np.array([*self.bins.counts, self.bins.blanks])
        return float(entr(counts / counts.sum()).sum())

    @property
    def has_many_labels(self) -> bool:
        """Whether the labels are too many to be learned from their classes alone."""
        return isinstance(self.bins, LabelBins) and len(self.bins.labels) > MANY_LABELS

    def scaled(self, numbers: np.ndarray | list[float]) -> np.ndarray:
        """In standard deviations from the column's mean, as far as the network's floats can take."""
        with np.errstate(over="ignore"):
            return np.clip((np.asarray(numbers) - self.center) / self.scale, -FARTHEST, FARTHEST)

    def encode(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Classes (rows,) and extras (rows, EXTRAS)."""
        extras = np.zeros((len(values), EXTRAS), np.float32)
        if isinstance(self.bins, NumberBins):
            numbers = as_numbers(values)
            extras[:, RANK] = standardised_ranks(self.bins, numbers)
            extras[:, SCALED] = self.scaled(numbers)
            if self.column.is_time:
                angles = 2 * np.pi * (numbers[:, None] % _CYCLES / _CYCLES)
                extras[:, _CYCLES_START:] = np.hstack([np.sin(angles), np.cos(angles)])
            elif period := self.column.type.period:  # so that 23:59 lies beside 00:01
                angles = 2 * np.pi * numbers / period
                extras[:, _CYCLES_START], extras[:, _CYCLES_START + len(_CYCLES)] = np.sin(angles), np.cos(angles)
            extras[np.isnan(numbers)] = 0
        elif self.has_many_labels:
            positions = self.bins.positions(values)  # -1 for a blank or an unseen label, which takes the last 0
            extras[:, SCALED] = np.log1p([*self.bins.label_counts, 0])[positions] / 4
            if self.target_statistics:
                extras[:, RANK] = np.array([*self.target_statistics, 0])[positions]
        return self.bins.encode(values), extras


def standardised_ranks(bins: NumberBins, numbers: np.ndarray) -> np.ndarray:
    """Ranks among the training values, with a mean of 0 and a variance of 1."""
    return (bins.rank(numbers) - 0.5) * 12**0.5


def extras_count(coders: tuple[Coder, ...]) -> int:
    """How many extras each cell has. A table without times does without their cycles."""
    return EXTRAS if any(coder.column.is_moment for coder in coders) else _CYCLES_START


def encode(coders: tuple[Coder, ...], table: Table) -> Encoded:
    """The table's cells, in the order of `coders`. It may lack some of their columns."""
    count = extras_count(coders)
    codes = np.full((len(table), len(coders)), UNKNOWN)
    extras = np.zeros((*codes.shape, count), np.float32)
    for position, coder in enumerate(coders):
        if coder.column.name in table:
            column_codes, column_extras = coder.encode(table.rows[coder.column.name])
            codes[:, position] = column_codes
            extras[:, position] = column_extras[:, :count]
    return Encoded(np.maximum(codes, 0), extras, codes != UNKNOWN)
