"""One of a row's own columns: drawn as it is, or as a step from the earlier rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.linked.histories.cells import Cells
from tabstudio.linked.histories.columns import ColumnModel

_FEWEST_STEPS = 40
_FEWEST_VALUES = 30
_CLOSE = 0.08  # in ranks from 0 to 1. A value unrelated to its base is a third away from it, on average
_MANY_ROWS = 5_000  # with fewer, bins are so coarse that a looser tie is better drawn as a step
_ZEROS = range(-4, 5)
_SPIKES = 0.3  # the share of the rows that the commonest fractional values may hold; steps would miss such prices


@dataclass(frozen=True)
class Drift:
    """A number that stays near the value before it, or near its mean so far. Bins are too coarse to follow that."""

    name: str
    base: Literal["previous", "mean", "alike"]
    is_ratio: bool
    low: float
    high: float
    is_whole: bool
    kind: str | None = None  # for "alike": the label that says what the number measures, as in a table of tests

    @classmethod
    def find(cls, cells: Cells, name: str, rows: np.ndarray, kind: str | None = None) -> "Drift | None":
        """None if the earlier rows say too little about the value."""
        values = pd.Series(cells[name][rows])
        known = values.dropna()
        shares, is_whole = known.value_counts(normalize=True), not (known % 1).any()
        if len(shares) < _FEWEST_VALUES or shares.head(1 if is_whole else 20).sum() > _SPIKES:
            return None
        plain = cls(name, "previous", False, known.min(), known.max(), is_whole)
        options = [plain, replace(plain, base="mean"), *([replace(plain, base="alike", kind=kind)] if kind else [])]
        error, drift = min(((each._error(cells, rows), each) for each in options), key=lambda pair: pair[0])
        if error > (_CLOSE if len(rows) > _MANY_ROWS else 2 * _CLOSE):
            return None
        sizes = (values - drift.bases(cells, rows)).abs()
        return replace(
            drift, is_ratio=bool(drift.low > 0 and sizes.nunique() > 1 and sizes.corr(values, "spearman") > 0.2)
        )

    def _error(self, cells: Cells, rows: np.ndarray) -> float:
        """How far a value is from its base on average, in ranks among the values of its kind."""
        pairs = pd.DataFrame({"value": cells[self.name][rows], "base": self.bases(cells, rows)}).dropna()
        if len(pairs) < _FEWEST_STEPS:
            return np.inf
        kinds = cells[self.kind][rows][pairs.index] if self.kind else np.zeros(len(pairs))
        ranks = pd.Series(pairs.to_numpy().ravel()).groupby(np.repeat(np.nan_to_num(kinds, nan=-1), 2)).rank(pct=True)
        return float(np.abs(np.diff(ranks.to_numpy().reshape(-1, 2))).mean())

    @property
    def step_name(self) -> str:
        """Of the cells that hold the steps."""
        return f"{self.name} ‹step›"

    def bases(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """Blank for a row that has nothing to step from."""
        return cells.read(self.name, self.base, rows, cells.last_alike(rows, self.kind))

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
    """`level` serves the rows that have no base to step from. Steps may keep near their own mean, as a meter's do."""

    level: ColumnModel
    drift: Drift | None = None
    step: "Field | None" = None
    roundness: ColumnModel | None = None  # of the number of zeros that a value ends in, as a sum in cash has two

    @classmethod
    def of(cls, name: str, columns: dict[str, ColumnModel], drifts: dict[str, Drift]) -> "Field":
        """From `Field.columns` and `Field.drifts`, by name."""
        drift = drifts.get(name)
        step = cls.of(drift.step_name, columns, drifts) if drift else None
        return cls(columns[name], drift, step, columns.get(zeros_name(name)))

    @property
    def name(self) -> str:
        """Of the column."""
        return self.level.coder.name

    @property
    def columns(self) -> list[ColumnModel]:
        """All its models."""
        return [self.level, *filter(None, [self.roundness]), *(self.step.columns if self.step else ())]

    @property
    def drifts(self) -> list[Drift]:
        """Its own, and that of its steps."""
        return [self.drift, *self.step.drifts] if self.drift and self.step else []

    def draw(
        self,
        cells: Cells,
        rows: np.ndarray,
        rng: np.random.Generator,
        low: np.ndarray | float = -np.inf,
        high: np.ndarray | float = np.inf,
    ) -> None:
        """Give the rows a value, between the bounds if it can be."""
        low, high = np.broadcast_to(low, len(rows)), np.broadcast_to(high, len(rows))
        if self.drift and self.step:
            drift, bases = self.drift, self.drift.bases(cells, rows)
            follows = ~np.isnan(bases)
            some, bases = rows[follows], bases[follows]
            bounds = (drift.steps(bases, np.clip(bound[follows], drift.low, drift.high)) for bound in (low, high))
            self.step.draw(cells, some, rng, *bounds)
            cells[self.name][some] = drift.values(bases, cells[drift.step_name][some])
            rows, low, high = rows[~follows], low[~follows], high[~follows]
        self.level.draw(cells, rows, rng, low, high)
        if self.roundness:
            self._round(self.roundness, cells, rows[self.level.is_from_a_range(cells, rows)], rng)

    def _round(self, roundness: ColumnModel, cells: Cells, rows: np.ndarray, rng: np.random.Generator) -> None:
        roundness.draw(cells, rows, rng)
        values, units = cells[self.name][rows], 10.0 ** cells[zeros_name(self.name)][rows]
        rounded, bins = (np.round(values / units) * units).round(-_ZEROS[0]), self.level.coder.bins
        is_in_range = (rounded >= bins.lows[0]) & (rounded <= bins.highs[-1])
        cells[self.name][rows] = np.where(
            is_in_range & (np.abs(rounded - values) < np.abs(values) / 4), rounded, values
        )
