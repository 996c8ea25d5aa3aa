"""One of a row's own columns: drawn as it is, or as a step from the earlier rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.linked.histories.cells import Cells, Source
from tabstudio.linked.histories.columns import ColumnModel

_FEWEST_STEPS = 40
_FEWEST_VALUES = 30
_CLOSE = 0.08  # in ranks from 0 to 1. A value unrelated to its base is a third away from it, on average
_ZEROS = range(-4, 5)
_SPIKES = 0.3  # the share of the rows that the commonest fractional values may hold; steps would miss such prices


@dataclass(frozen=True)
class Drift:
    """A number that stays near the value before it, or near its mean so far. Bins are too coarse to follow that."""

    name: str
    base: Literal["previous", "mean"]
    is_ratio: bool
    low: float
    high: float
    is_whole: bool

    @classmethod
    def find(cls, cells: Cells, name: str, rows: np.ndarray) -> "Drift | None":
        """None if the earlier rows say too little about the value."""
        values = cells[name][rows]
        known = np.sort(values[~np.isnan(values)])
        counts = pd.Series(known).value_counts(normalize=True)
        is_whole = not (known % 1).any()
        if len(counts) < _FEWEST_VALUES or (counts.head(20).sum() > _SPIKES and not is_whole):
            return None
        sources: tuple[Source, ...] = ("previous", "mean")
        bases = np.array([cells.read(name, source, rows) for source in sources])
        follows = ~np.isnan(bases).any(0) & ~np.isnan(values)
        if follows.sum() < _FEWEST_STEPS or counts.iloc[0] > _SPIKES:
            return None
        values, bases = values[follows], bases[:, follows]
        errors = np.abs(np.searchsorted(known, bases) - np.searchsorted(known, values)).mean(1) / len(known)
        if errors.min() > _CLOSE:
            return None
        sizes = pd.Series(np.abs(values - bases[errors.argmin()]))
        is_ratio = known[0] > 0 and sizes.nunique() > 1 and sizes.corr(pd.Series(values), "spearman") > 0.2
        return cls(name, "mean" if errors.argmin() else "previous", bool(is_ratio), known[0], known[-1], is_whole)

    @property
    def step_name(self) -> str:
        """Of the cells that hold the steps."""
        return f"{self.name} ‹step›"

    def bases(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """Blank for a row that has nothing to step from."""
        return cells.read(self.name, self.base, rows)

    def steps(self, bases: np.ndarray, values: np.ndarray | float) -> np.ndarray:
        """From the bases to the values."""
        return np.log(values / bases) if self.is_ratio else np.round(values - bases, 9)

    def values(self, bases: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The inverse of `steps`."""
        values = np.clip(bases * np.exp(steps) if self.is_ratio else bases + steps, self.low, self.high)
        return np.round(values) if self.is_whole else values

    def folded(self, values: np.ndarray) -> np.ndarray:
        """A path that leaves the real range is mirrored back into it."""
        width = self.high - self.low
        return self.high - np.abs((values - self.low) % (2 * width) - width)


def zeros_name(name: str) -> str:
    """Of the cells that say how round a column's values are."""
    return f"{name} ‹zeros›"


def zeros_of(values: np.ndarray) -> np.ndarray:
    """The highest power of ten that each is a multiple of."""
    multiples = np.array([values / 10.0**zeros for zeros in _ZEROS])
    return _ZEROS[0] - 1.0 + (np.abs(multiples - multiples.round()) < 1e-6).cumprod(0).sum(0)


def has_round_values(values: np.ndarray) -> bool:
    """Whether far more of them end in a zero than the tenth that chance would give."""
    zeros = zeros_of(values)
    return len(values) >= _FEWEST_STEPS and zeros.min() >= _ZEROS[0] and (zeros > np.quantile(zeros, 0.05)).mean() > 0.3


@dataclass(frozen=True)
class Field:
    """`level` serves the rows that have no base to step from."""

    level: ColumnModel
    drift: Drift | None = None
    step: ColumnModel | None = None
    roundness: ColumnModel | None = None  # of the number of zeros that a value ends in, as a sum in cash has two

    @property
    def name(self) -> str:
        """Of the column."""
        return self.level.coder.name

    def draw(self, cells: Cells, rows: np.ndarray, rng: np.random.Generator, most: np.ndarray | None = None) -> None:
        """Give the rows a value, of at most `most` if it can be."""
        most = np.full(len(rows), np.inf) if most is None else most
        if self.drift and self.step:
            drift, bases = self.drift, self.drift.bases(cells, rows)
            follows = ~np.isnan(bases)
            some, bases = rows[follows], bases[follows]
            highest = np.clip(most[follows], drift.low, drift.high)
            self.step.draw(cells, some, rng, drift.steps(bases, drift.low), drift.steps(bases, highest))
            cells[self.name][some] = drift.values(bases, cells[drift.step_name][some])
            rows, most = rows[~follows], most[~follows]
        self.level.draw(cells, rows, rng, high=most)
        if self.roundness:
            rows = rows[self.level.is_from_a_range(cells, rows)]
            self.roundness.draw(cells, rows, rng)
            values, units = cells[self.name][rows], 10.0 ** cells[zeros_name(self.name)][rows]
            rounded, bins = (np.round(values / units) * units).round(-_ZEROS[0]), self.level.coder.bins
            is_near = (
                (np.abs(rounded - values) < np.abs(values) / 4)
                & (rounded >= bins.lows[0])
                & (rounded <= bins.highs[-1])
            )
            cells[self.name][rows] = np.where(is_near, rounded, values)
