"""The classes of a column of numbers or times."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.extremes import is_far_out, mean_and_deviation, tamed, unit_of
from tabstudio.table.kinds.base import DAY, as_numbers

_POINTS_A_BIN = 48
_FEWEST_ROWS_A_BIN = 8
_FEWEST_ROWS_A_SPIKE = 5
_LONGEST_SPAN_WITH_CLOCK = 14 * DAY  # beyond this, bands are named by the day alone


@dataclass(frozen=True)
class NumberBins:
    """Quantile bins, finer in the tails. A frequent exact value has a bin to itself. A blank is class `size`."""

    edges: list[float]
    counts: list[int]
    means: list[float]  # in which a value that is far out counts as the nearest that is not
    points: list[list[float]]  # for each bin, evenly spaced quantiles of its values
    blanks: int
    type: Literal["numbers"] = "numbers"

    @classmethod
    def fit(cls, numbers: np.ndarray, at_most: int) -> Self:
        """About `at_most` bins, or one for each value if there are no more than that."""
        known = np.sort(numbers[~np.isnan(numbers)])
        blanks = len(numbers) - len(known)
        if not len(known):
            return cls(edges=[], counts=[0], means=[0.0], points=[[0.0]], blanks=blanks)
        _, first_rows, value_counts = np.unique(known, return_index=True, return_counts=True)
        far_out_ends = np.flatnonzero(np.diff(is_far_out(known))) + 1  # no bin reaches across the gap
        cuts = np.union1d(first_rows[_bin_starts(value_counts, at_most)], far_out_ends)
        bins = np.split(known, cuts[1:])
        points = [_quantile_points(values) for values in bins]
        return cls(
            edges=[_edge_between(lower, upper) for lower, upper in pairwise(points)],
            counts=[len(values) for values in bins],
            means=[_mean(values) for values in np.split(tamed(known), cuts[1:])],
            points=[quantiles.tolist() for quantiles in points],
            blanks=blanks,
        )

    @property
    def size(self) -> int:
        """The number of classes, not counting the blank's."""
        return len(self.counts)

    @cached_property
    def lows(self) -> np.ndarray:
        """The lowest training value in each bin."""
        return np.array([points[0] for points in self.points])

    @cached_property
    def highs(self) -> np.ndarray:
        """The highest training value in each bin."""
        return np.array([points[-1] for points in self.points])

    @cached_property
    def _all_points(self) -> np.ndarray:
        return np.concatenate(self.points)

    @cached_property
    def _point_counts(self) -> np.ndarray:
        return np.array([len(points) for points in self.points])

    def _middle_ranks(self) -> np.ndarray:
        """The share of training values below the middle of each bin."""
        counts = np.array(self.counts)
        return (counts.cumsum() - counts / 2) / max(counts.sum(), 1)

    def encode(self, values: pd.Series) -> np.ndarray:
        """The class of each of a column's values."""
        return self.classes(as_numbers(values))

    def classes(self, numbers: np.ndarray) -> np.ndarray:
        """As `encode`, for values that are floats already."""
        return np.where(np.isnan(numbers), self.size, np.searchsorted(self.edges, numbers, side="right"))

    def rank(self, numbers: np.ndarray) -> np.ndarray:
        """The share of training values below each number, from 0 to 1."""
        means = np.array(self.means)
        unit = unit_of(means)
        return np.interp(np.clip(numbers, means[0], means[-1]) / unit, means / unit, self._middle_ranks())

    def within(self, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The value that lies `shares` of the way through each class.

        A value that several rows hold is returned as it is. One that a single row holds is moved towards its
        neighbour, so that nobody's exact figure is given away.
        """
        points = self._all_points
        known = np.minimum(classes, self.size - 1)
        point_counts = self._point_counts[known]
        last = self._point_counts.cumsum()[known] - 1
        first = last - point_counts + 1

        place = np.minimum(shares, 1 - 1e-9) * point_counts
        here = first + place.astype(int)
        before = np.maximum(here - 1, first)
        after = np.minimum(here + 1, last)
        repeats_before = (before < here) & (points[before] == points[here])
        repeats_after = (after > here) & (points[after] == points[here])

        offset = place % 1 - 0.5
        neighbour = np.where(offset < 0, before, after)
        moved = points[here] + 2 * np.abs(offset) * (points[neighbour] / 2 - points[here] / 2)
        values = np.where(repeats_before | repeats_after, points[here], moved)
        return np.where(classes >= self.size, np.nan, values)

    def draw(self, classes: np.ndarray, column: Column, rng: np.random.Generator) -> pd.Series:
        """A value of each class, spread as the training values were."""
        return from_numbers(self.within(classes, rng.random(len(classes))), column)

    def group_classes(self, ranges: int, labels: int) -> np.ndarray:
        """For each class, its group among at most `ranges` of about equal weight."""
        quantiles = (self._middle_ranks() * ranges).astype(int)
        return np.unique_inverse(quantiles).inverse_indices

    def band_name(self, classes: np.ndarray, column: Column) -> str:
        """The range of values in these neighbouring classes, or for dates, where it starts."""
        low = self.lows[classes[0]]
        high = self.highs[classes[-1]]
        if column.is_time:
            span = self.highs[-1] - self.lows[0]
            shows_clock = column.type.has_clock and span <= _LONGEST_SPAN_WITH_CLOCK
            start = np.datetime64(int(low), "s").astype("datetime64[m]" if shows_clock else "datetime64[D]")
            return f"from {start}".replace("T", " ")
        if column.type.time_scale:
            ends = as_text(from_numbers(np.array([low, high]), column), column).tolist()
        else:
            ends = [_short(low), _short(high)]
        return " to ".join(dict.fromkeys(ends))


def _bin_starts(counts: np.ndarray, at_most: int) -> np.ndarray:
    """Positions, among the sorted distinct values, at which a bin starts. `counts` has the rows of each value."""
    if len(counts) <= at_most:
        return np.arange(len(counts))
    spikes = _spikes(counts, at_most)
    other_counts = counts.copy()
    other_counts[spikes] = 0
    cuts = _quantile_cuts(other_counts, at_most - 2 * len(spikes))  # a spike takes a bin, and cuts another in two
    starts = np.unique(np.concatenate([[0], cuts, spikes, spikes + 1]))
    return starts[starts < len(counts)]


def _spikes(counts: np.ndarray, at_most: int) -> np.ndarray:
    """The positions of the values that are frequent enough for a bin of their own, the most frequent first."""
    rows_a_bin = counts.sum() / at_most
    is_frequent = counts >= max(_FEWEST_ROWS_A_SPIKE, rows_a_bin / 3)
    # A value that is only as common as its neighbours, as on a coarse grid, needs no bin of its own.
    neighbours = pd.Series(counts).rolling(9, min_periods=1, center=True).median().to_numpy()
    stands_out = counts >= np.minimum(3 * neighbours, rows_a_bin)
    spikes = np.flatnonzero(is_frequent & stands_out)
    by_frequency = spikes[np.argsort(-counts[spikes], kind="stable")]
    return by_frequency[: at_most // 3]


def _quantile_cuts(counts: np.ndarray, at_most: int) -> np.ndarray:
    """Positions that cut the rows into bins of equal weight, and halve the two outer bins up to three times."""
    rows = counts.sum()
    bin_count = max(2, min(at_most, rows // _FEWEST_ROWS_A_BIN))
    tails = np.array([1 / 2, 1 / 4, 1 / 8]) / bin_count
    tails = tails[tails * rows >= _FEWEST_ROWS_A_BIN]
    shares = np.concatenate([np.arange(1, bin_count) / bin_count, tails, 1 - tails])
    return np.searchsorted(counts.cumsum(), shares * rows, side="right")


def _quantile_points(values: np.ndarray) -> np.ndarray:
    """Evenly spaced ones of a bin's sorted values, or just one if they are all the same."""
    if values[0] == values[-1]:
        return values[:1]
    positions = np.linspace(0, len(values) - 1, min(len(values), _POINTS_A_BIN))
    return values[positions.round().astype(int)]


def _mean(values: np.ndarray) -> float:
    """Of sorted values. Where they are all the same it is that very value, with no rounding error."""
    return float(values[0] if values[0] == values[-1] else mean_and_deviation(values)[0])


def _edge_between(lower: np.ndarray, upper: np.ndarray) -> float:
    """Where the upper of two neighbouring bins starts, given their points.

    An exact value keeps its bin to itself: an unseen value beside it goes to the neighbouring range.
    """
    just_above_lower = np.nextafter(lower[-1], np.inf)
    if len(lower) == 1 and len(upper) > 1:
        return float(just_above_lower)
    if len(upper) == 1 and len(lower) > 1:
        return float(upper[0])
    midpoint = lower[-1] / 2 + upper[0] / 2
    return float(max(midpoint, just_above_lower))


def _short(number: float) -> str:
    return f"{number:.0f}" if 1_000 <= abs(number) < 1e12 else f"{number:.4g}"
