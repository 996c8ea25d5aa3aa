"""A column as it is known under differential privacy: a few cells, with a noisy count for each."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.steps import nearest_multiples
from tabstudio.table.bins.draws import draw_classes

POOL = "Other"
Part = Literal["label", "shape", "number", "day", "clock", "gap"]  # a timestamp is a day and a clock


@dataclass(frozen=True)
class Variable:
    """A cell is a label, or a range of numbers with both ends in it. After them comes the blank, if it is known.

    Neighbouring or rare cells share a class, and it is classes that are counted together with other columns.
    """

    column: str
    part: Part
    counts: list[float]
    blanks: float
    noise: float  # on a count, about
    labels: list[str] = field(default_factory=list)
    pool: str | None = None  # the label that stands for all which are not listed
    lows: list[float] = field(default_factory=list)
    highs: list[float] = field(default_factory=list)
    step: float = 0.0  # of the values in a range; 0 if they lie on no grid
    classes: list[int] = field(default_factory=list)  # of each cell
    after: str | None = None  # for a gap, the earlier column that it is measured from

    @property
    def has_blank(self) -> bool:
        """A variable of which nothing else is known has that cell alone."""
        return self.blanks > 0 or not self.counts

    @property
    def is_unknown(self) -> bool:
        """Whether no value is known, though the column is not known to be blank either."""
        return self.labels == [self.pool] or not (self.counts or self.blanks)

    @property
    def weights(self) -> np.ndarray:
        """The counts of all cells, none of them zero."""
        return np.maximum([*self.counts, *([self.blanks] if self.has_blank else [])], self.noise / 20)

    @property
    def size(self) -> int:
        """The number of classes."""
        return max(self.classes) + 1

    @property
    def ordered_classes(self) -> int:
        """How many of the classes lie on a line: all of a number's, but for the blank."""
        return self.size - self.has_blank if self.lows else 0

    def grouped(self, about: int) -> Self:
        """With classes, about so many for numbers."""
        counts = self.weights[: len(self.counts)]
        if self.part == "shape":
            classes = np.zeros(len(counts), int)
        elif self.lows:
            is_few = len(counts) <= 1.5 * about and self.lows == self.highs
            classes = np.arange(len(counts)) if is_few else _runs(counts, about)
        else:
            classes = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), 2 * about)
        blank = [classes.max(initial=-1) + 1] if self.has_blank else []
        return replace(self, classes=[int(number) for number in (*classes, *blank)])

    def encode(self, values: pd.Series) -> np.ndarray:
        """Each value's class. A value that has no cell takes the nearest, the pool, or the commonest."""
        usual = int(self.weights.argmax())
        if self.lows:
            cells = nearest_ranges(values.to_numpy(float), np.array(self.lows), np.array(self.highs))
        else:
            cells = pd.Index(self.labels, dtype="str").get_indexer(pd.Index(values.astype("str")))
            cells[cells < 0] = usual if self.pool is None else self.labels.index(self.pool)
        cells[values.isna().to_numpy()] = len(self.counts) if self.has_blank else usual
        return np.array(self.classes, np.int16)[cells]

    def draw(self, classes: np.ndarray, rng: np.random.Generator) -> pd.Series:
        """A value of each class."""
        chances = (np.array(self.classes) == np.arange(self.size)[:, None]) * self.weights
        cells = draw_classes(chances, classes, rng)
        if self.part in ("label", "shape"):
            return pd.Series(np.array([*self.labels, None], object)[cells], dtype="str")
        lows, highs = (np.append(ends, np.nan)[cells] for ends in (self.lows, self.highs))
        numbers = lows + rng.random(len(cells)) * (highs - lows + self.step) - self.step / 2
        if self.step:
            return pd.Series(np.clip(nearest_multiples(numbers, self.step), lows, highs))
        return pd.Series(_shortened(numbers, lows, highs))


def _shortened(numbers: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """With no more decimals than tell a thousand values of a range apart. An exact value stays as it is."""
    is_in_a_range = highs > lows
    places = np.ceil(np.log10(1_000 / np.where(is_in_a_range, highs - lows, 1)) - 1e-6)
    scales = 10.0 ** np.clip(places, 2, 20)
    short = np.floor(numbers * scales) / scales
    return np.where(is_in_a_range & (short >= lows), short, np.clip(numbers, lows, highs))


def nearest_ranges(numbers: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The place of the range that holds each number, or else lies nearest to it. The ranges are in order."""
    below = np.maximum(np.searchsorted(lows, numbers, side="right") - 1, 0)
    above = np.minimum(below + 1, len(lows) - 1)
    return np.where(lows[above] - numbers < numbers - highs[below], above, below)


def _runs(counts: np.ndarray, about: int) -> np.ndarray:
    """Neighbours in runs of about equal weight. A heavy cell stands alone, and leaves the others finer runs."""
    is_heavy = counts >= counts.sum() / about
    weight = max(counts[~is_heavy].sum() / max(about - is_heavy.sum(), 1), counts.sum() / (3 * about))
    runs, held = np.zeros(len(counts), int), 0.0
    for place, count in enumerate(counts):
        is_full = held + count / 2 > weight if not is_heavy[place] else True
        starts_anew = is_full and held > weight / 4
        runs[place] = runs[place - 1] + starts_anew if place else 0
        held = count if starts_anew else held + count
    if len(counts) and runs[-1] and held <= weight / 4:
        runs[runs == runs[-1]] -= 1
    return runs
