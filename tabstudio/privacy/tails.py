"""The ends of a column of numbers, where few subjects are, and the smooth shape that is drawn in their place."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.table.bins.draws import even_draws
from tabstudio.table.extremes import tamed

DOMINANCE = 5  # the farthest subject counts for at most this many times all the others in a tail
_REACHES = (3, 2, 1.5, 1)  # how far past the edge a value may lie, in multiples of the average's distance


@dataclass(frozen=True)
class Tail:
    """One end. Its figures are multiplied by `sign`, so that farther out is always larger."""

    sign: Literal[-1, 1]
    edge: float  # the tail is what lies past it: the rows of the five farthest subjects
    reached: float  # an extreme is a real value past it, which fewer than five subjects reach
    average: float  # of the tail
    bound: float  # nothing is drawn past it
    farthest: float
    withheld: float  # the share of the column's sum that the average leaves out, so as not to give one subject away

    @classmethod
    def fit(cls, numbers: np.ndarray, subjects: Subjects, sign: Literal[-1, 1]) -> "Tail | None":
        """None if five subjects reach the very end."""
        rows = np.flatnonzero(~np.isnan(numbers))
        if not len(rows):
            return None
        values, subjects = sign * numbers[rows], subjects.take(rows)
        reached, edge = np.min([_farthest_reached(values, codes) for codes in subjects.codes], axis=0)
        if values.max() <= reached:
            return None
        edge = max(edge, np.median(values))  # where there are too few values, the two tails meet in the middle
        in_tail = values > edge
        excesses = np.maximum(tamed(values), edge)[in_tail] - edge  # a code such as 1e39 is no size
        by_subject = [pd.Series(excesses).groupby(codes[in_tail]).sum() for codes in subjects.codes]
        excess = min(map(_without_dominance, by_subject))
        # Where fewer than five subjects are past the edge, those on it make up the number.
        count = in_tail.sum() + max(0, CROWD - min(map(len, by_subject)))
        average = edge + excess / count
        bounds = (edge + reach * (average - edge) for reach in _REACHES)
        bound = next((bound for bound in bounds if bound <= values.max()), average)
        lost = (values[in_tail] - average).sum() / np.abs(values).sum() if values.any() else 0
        return cls(sign, *map(float, (edge, reached, average, bound, values.max(), lost)))

    @property
    def gives_way(self) -> bool:
        """Whether the column's mean notably gives way to privacy."""
        return self.withheld > 0.02

    def is_extreme(self, numbers: np.ndarray) -> np.ndarray:
        """True where fewer than five subjects reach so far."""
        return self.sign * numbers > self.reached

    def is_out_of_bounds(self, numbers: np.ndarray) -> np.ndarray:
        """True for what must not be drawn, whatever it was computed from."""
        return self.sign * numbers > self.bound

    def smoothed(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With the values in the tail spread evenly around its average, so that their sum stays and their sizes go."""
        # Engines draw between real values, so the edge's own row reaches halfway to the next.
        start = (self.edge + max(self.edge, self.reached)) / 2
        rows = np.flatnonzero(self.sign * numbers > min(start, self.bound))
        spread = min(self.average - self.edge, self.bound - self.average)
        numbers = numbers.copy()
        numbers[rows] = self.sign * (self.average + spread * (2 * even_draws(np.zeros(len(rows)), rng) - 1))
        return numbers

    def squeezed(self, numbers: np.ndarray) -> np.ndarray:
        """With the tail pressed together, so that it ends at the bound. A path through it stays a path."""
        past = np.maximum(self.sign * numbers - self.edge, 0)
        room = max(self.bound - self.edge, 1e-300)
        return numbers - self.sign * (past - room * np.tanh(past / room))

    def clipped(self, numbers: np.ndarray) -> np.ndarray:
        """With each extreme moved in to a value that may be shown."""
        return np.where(self.is_extreme(numbers), self.sign * max(self.reached, self.edge), numbers)


def fit_tails(numbers: np.ndarray, subjects: Subjects) -> list[Tail]:
    """The low and the high one, where there are extremes."""
    return [tail for tail in (Tail.fit(numbers, subjects, -1), Tail.fit(numbers, subjects, 1)) if tail]


def _farthest_reached(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """The farthest value that five subjects reach, and that six do."""
    farthest = np.full(subjects.max() + 1 + CROWD + 1, -np.inf)
    np.maximum.at(farthest, subjects, values)
    return -np.partition(-farthest, [CROWD - 1, CROWD])[[CROWD - 1, CROWD]]


def _without_dominance(excesses: pd.Series) -> float:
    """Their sum, unless it is mostly one subject's, whose value could then be worked out from the average."""
    largest = excesses.max() if len(excesses) else 0
    others = excesses.sum() - largest
    return float(others + min(largest, DOMINANCE * others))
