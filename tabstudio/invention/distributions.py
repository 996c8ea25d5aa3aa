"""How a column's values are distributed. Each turns normal scores into values, so that columns can go together."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from tabstudio.rules.steps import nearest_multiples

SKEWS = ("right", "left", "bell")  # a long tail of high values, one of low values, or neither
Bound: TypeAlias = np.ndarray | float


@dataclass(frozen=True)
class Shares:
    """Labels, of which the later ones count as higher."""

    labels: tuple[str, ...]
    weights: np.ndarray

    def values(self, scores: np.ndarray, low: Bound = -np.inf, high: Bound = np.inf) -> np.ndarray:
        """A label for each score. Labels have no bounds."""
        ends = self.weights.cumsum() / self.weights.sum()
        return np.array(self.labels, object)[np.searchsorted(ends[:-1], ndtr(scores), side="right")]


@dataclass(frozen=True)
class Spread:
    """Multiples of `step` from `low` to `high`.

    They are even, unless there is a typical value or a skew. Then they are logit-normal, which stays within its ends,
    has its median where it is put, and is like a log-normal when that is near the low end.
    """

    low: float
    high: float
    step: float
    typical: float | None = None
    skew: str = ""

    def values(self, scores: np.ndarray, low: Bound = -np.inf, high: Bound = np.inf) -> np.ndarray:
        """A value for each score, from the part of the distribution that lies between each row's `low` and `high`."""
        first = math.ceil(self.low / self.step - 1e-9) * self.step
        last = max(first, math.floor(self.high / self.step + 1e-9) * self.step)
        low, high = np.clip(low, first, last), np.clip(high, first, last)
        start, end = self._share_below(low - self.step / 2), self._share_below(high + self.step / 2)
        values = self._quantile(start + ndtr(scores) * (end - start))
        return nearest_multiples(np.clip(values, low, high), float(self.step))

    @property
    def _is_even(self) -> bool:
        return self.typical is None and not self.skew

    @property
    def _median(self) -> float:
        """With a skew alone: near the geometric mean of the ends, as amounts of money and time mostly are."""
        if self.typical is not None:
            return self.typical
        place = 1 / (1 + math.sqrt(self.high / self.low)) if self.low > 0 else 0.2
        place = min(max(place, 0.03), 0.33)
        return self.low + (self.high - self.low) * {"right": place, "left": 0.75, "bell": 0.5}[self.skew]

    @property
    def _ends(self) -> tuple[float, float]:
        """Before rounding. A skew shortens the side that would go against it."""
        low, high = self.low - self.step / 2, self.high + self.step / 2
        if not self.skew:
            return low, high
        below, above = self._median - low, high - self._median
        if self.skew == "bell":
            below = above = min(below, above)
        elif self.skew == "right":
            below = min(below, above / 2)
        else:
            above = min(above, below / 2)
        return self._median - below, self._median + above

    @property
    def _normal(self) -> tuple[float, float]:
        """The mean and the deviation on the logit scale. About one value in 700 is in the far fifth of the range."""
        low, high = self._ends
        mean = float(logit((self._median - low) / (high - low)))
        return mean, float(np.clip((abs(mean) + logit(0.8)) / 3, 0.65, 1.6))

    def _quantile(self, shares: np.ndarray) -> np.ndarray:
        low, high = self._ends
        if not self._is_even:
            mean, deviation = self._normal
            shares = expit(mean + deviation * ndtri(shares))
        return low + (high - low) * shares

    def _share_below(self, values: Bound) -> np.ndarray:
        low, high = self._ends
        places = np.clip((values - low) / (high - low), 0, 1)
        if self._is_even:
            return places
        mean, deviation = self._normal
        return ndtr((logit(places) - mean) / deviation)


Distribution = Shares | Spread
