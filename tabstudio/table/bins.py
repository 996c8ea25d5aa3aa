"""Cut a column into numbered classes, and turn classes back into values."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.wording import unused_name

UNKNOWN = -1
_POINTS = 48


@dataclass(frozen=True)
class NumberBins:
    """Quantile bins, finer in the tails. A frequent exact value has a bin to itself. A blank is class `size`."""

    edges: list[float]
    counts: list[int]
    means: list[float]
    points: list[list[float]]  # for each bin, evenly spaced quantiles of its values
    blanks: int
    type: Literal["numbers"] = "numbers"

    @classmethod
    def fit(cls, numbers: np.ndarray, at_most: int) -> "NumberBins":
        known = np.sort(numbers[~np.isnan(numbers)])
        if not len(known):
            return cls([], [0], [0.0], [[0.0]], len(numbers))
        counts = np.unique(known, return_counts=True)[1]
        starts = _bin_starts(counts, at_most)
        bounds = np.append(np.append(0, counts.cumsum())[starts], len(known))
        parts = [known[a:b] for a, b in pairwise(bounds)]
        points = [
            part[:1]
            if part[0] == part[-1]
            else part[np.linspace(0, len(part) - 1, min(len(part), _POINTS)).round().astype(int)]
            for part in parts
        ]
        # An exact value keeps its bin to itself: an unseen value beside it goes to the neighbouring range.
        edges = [
            np.nextafter(a[-1], np.inf)
            if len(a) == 1 < len(b)
            else b[0]
            if len(b) == 1 < len(a)
            else max(a[-1] / 2 + b[0] / 2, np.nextafter(a[-1], np.inf))
            for a, b in pairwise(points)
        ]
        means = [float(part.mean()) if part[0] != part[-1] else float(part[0]) for part in parts]
        blanks = len(numbers) - len(known)
        return cls(list(map(float, edges)), list(map(len, parts)), means, [p.tolist() for p in points], blanks)

    @property
    def size(self) -> int:
        return len(self.counts)

    @cached_property
    def lows(self) -> np.ndarray:
        return np.array([points[0] for points in self.points])

    @cached_property
    def highs(self) -> np.ndarray:
        return np.array([points[-1] for points in self.points])

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lengths = np.array(list(map(len, self.points)))
        return np.concatenate(self.points), lengths.cumsum() - lengths, lengths

    def encode(self, values: pd.Series) -> np.ndarray:
        return self.classes(as_numbers(values))

    def classes(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(numbers), self.size, np.searchsorted(self.edges, numbers, side="right"))

    def rank(self, numbers: np.ndarray) -> np.ndarray:
        """The share of training values below each number, from 0 to 1."""
        counts = np.array(self.counts)
        return np.interp(numbers, self.means, (counts.cumsum() - counts / 2) / max(counts.sum(), 1))

    def within(self, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The value that lies `shares` of the way through each class.

        A value that several rows hold is returned as it is. One that a single row holds is moved towards its
        neighbour, so that nobody's exact figure is given away.
        """
        points, starts, lengths = self._flat
        known = np.minimum(classes, self.size - 1)
        first, last = starts[known], starts[known] + lengths[known] - 1
        place = np.minimum(shares, 1 - 1e-9) * lengths[known]
        here = first + place.astype(int)
        before, after = np.maximum(here - 1, first), np.minimum(here + 1, last)
        repeated = ((points[before] == points[here]) & (before < here)) | (
            (points[after] == points[here]) & (after > here)
        )
        step = place % 1 - 0.5
        moved = points[here] + np.abs(step) * (points[np.where(step < 0, before, after)] - points[here])
        return np.where(classes >= self.size, np.nan, np.where(repeated, points[here], moved))

    def draw(self, classes: np.ndarray, column: Column, rng: np.random.Generator) -> pd.Series:
        return from_numbers(self.within(classes, rng.random(len(classes))), column)


def _bin_starts(counts: np.ndarray, at_most: int) -> np.ndarray:
    """Positions, among the sorted distinct values, at which a bin starts."""
    if len(counts) <= at_most:
        return np.arange(len(counts))
    # A value that is only as common as its neighbours, as on a coarse grid, needs no bin of its own.
    around = pd.Series(counts).rolling(9, min_periods=1, center=True).median().to_numpy()
    is_spike = (counts >= max(5, counts.sum() / at_most / 3)) & (
        counts >= np.minimum(3 * around, counts.sum() / at_most)
    )
    frequent = np.argsort(-counts * is_spike, kind="stable")[: min(at_most // 3, is_spike.sum())]
    rest = counts.copy()
    rest[frequent] = 0
    number = max(2, min(at_most - 2 * len(frequent), rest.sum() // 8))
    tails = np.array([1 / 2, 1 / 4, 1 / 8]) / number
    tails = tails[tails * rest.sum() >= 8]
    shares = np.concatenate([np.arange(1, number) / number, tails, 1 - tails])
    cuts = np.searchsorted(rest.cumsum(), shares * rest.sum(), side="right")
    starts = np.unique(np.concatenate([[0], cuts, frequent, frequent + 1]))
    return starts[starts < len(counts)]


@dataclass(frozen=True)
class LabelBins:
    """A class for each frequent label. Where there are too many, the rarer ones share classes by hash."""

    labels: list[str]
    label_counts: list[int]
    label_classes: list[int]
    blanks: int
    type: Literal["labels"] = "labels"

    @classmethod
    def fit(cls, values: pd.Series, at_most: int) -> "LabelBins":
        counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        labels = counts.index.tolist()
        own = len(labels) if len(labels) <= at_most else at_most * 3 // 4
        hashes = [zlib.crc32(label.encode()) % (at_most - own) for label in labels[own:]]
        shared = own + np.unique(hashes, return_inverse=True)[1]
        blanks = int(values.isna().sum())
        if not labels:
            return cls([""], [0], [0], blanks)
        return cls(labels, counts.tolist(), [*range(own), *shared.tolist()], blanks)

    @cached_property
    def size(self) -> int:
        return max(self.label_classes) + 1

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.label_classes, self.label_counts).astype(int).tolist()

    def positions(self, values: pd.Series) -> np.ndarray:
        """Each value's place in `labels`, in any letter case if need be; UNKNOWN for blanks and unseen labels."""
        codes, seen = pd.factorize(values)
        exact, folded = self._places
        places = [exact.get(label, folded.get(str(label).casefold(), UNKNOWN)) for label in seen.tolist()]
        return np.array([*places, UNKNOWN])[codes]

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[str, int]]:
        exact = {label: n for n, label in enumerate(self.labels)}
        return exact, {label.casefold(): n for label, n in reversed(exact.items())}

    def encode(self, values: pd.Series) -> np.ndarray:
        return np.where(values.isna(), self.size, np.array([*self.label_classes, UNKNOWN])[self.positions(values)])

    def label_chances(self, chances: np.ndarray) -> np.ndarray:
        """From (rows, classes) to (rows, labels)."""
        shares = np.array(self.label_counts) / np.maximum(self.counts, 1)[self.label_classes]
        return chances[:, self.label_classes] * shares

    def draw(self, classes: np.ndarray, column: Column, rng: np.random.Generator) -> pd.Series:
        order = np.argsort(self.label_classes, kind="stable")
        ends, counts = np.array(self.label_counts)[order].cumsum(), np.array(self.counts)
        known = np.minimum(classes, self.size - 1)
        place = (counts.cumsum() - counts)[known] + rng.random(len(classes)) * counts[known]
        chosen = order[np.minimum(np.searchsorted(ends, place, side="right"), len(order) - 1)]
        return pd.Series(pd.array(self.labels, "str").take(np.where(classes < self.size, chosen, -1), allow_fill=True))


Bins = NumberBins | LabelBins


def fit_bins(column: Column, values: pd.Series, number_bins: int, label_bins: int) -> Bins:
    return NumberBins.fit(as_numbers(values), number_bins) if column.is_ordered else LabelBins.fit(values, label_bins)


def coarse_classes(bins: Bins, groups: int = 20, labels: int | None = None) -> np.ndarray:
    """For each class, the blank last, a wider group: about `groups` ranges of equal weight, or the first `labels`."""
    counts = np.array(bins.counts)
    if isinstance(bins, LabelBins):
        merged = np.minimum(np.arange(bins.size), 5 * groups if labels is None else labels)
    else:
        merged = np.unique(
            ((counts.cumsum() - counts / 2) / max(counts.sum(), 1) * groups).astype(int), return_inverse=True
        )[1]
    return np.append(merged, merged[-1] + 1)


def band_names(bins: Bins, groups: np.ndarray, column: Column) -> list[str]:
    """A name for each group of `coarse_classes`."""
    names: list[str] = []
    for group in range(groups[-1]):
        classes = np.flatnonzero(groups == group)
        if isinstance(bins, LabelBins):
            labels = np.flatnonzero(np.isin(bins.label_classes, classes))
            name = bins.labels[labels[0]] if len(labels) == 1 else f"({len(labels):,} others)"
        elif column.is_time:
            is_long = column.kind == "date" or bins.highs[-1] - bins.lows[0] > 14 * DAY
            start = np.datetime64(int(bins.lows[classes[0]]), "s").astype("M8[D]" if is_long else "M8[m]")
            name = f"from {start}".replace("T", " ")
        else:
            name = " to ".join(dict.fromkeys(map(_short, (bins.lows[classes[0]], bins.highs[classes[-1]]))))
        names.append(unused_name(name, names))
    return [*names, unused_name("(blank)", names)]


def _short(number: float) -> str:
    return f"{number:.0f}" if 1_000 <= abs(number) < 1e12 else f"{number:.4g}"


def even_draws(keys: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uniform draw for each row, spread evenly over rows with neighbouring keys.

    Each draw is still uniform, but shares in the result come out close to their expected values.
    """
    order = np.lexsort((rng.random(len(keys)), keys))
    # A new random shift every 256 rows keeps the draws of different columns independent.
    shifts = np.repeat(rng.random(len(keys) // 256 + 1), 256)[: len(keys)]
    draws = np.empty(len(keys))
    draws[order] = (shifts + np.arange(len(keys)) * (5**0.5 - 1) / 2) % 1
    return draws


def draw_classes(chances: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each entry of `places`, a class drawn from that row of `chances`, which need not sum to 1."""
    totals = chances.cumsum(1, dtype=float)
    totals /= np.maximum(totals[:, -1:], 1e-300)
    draws = even_draws(totals.sum(1)[places], rng)
    flat = (totals + np.arange(len(totals))[:, None]).ravel()
    return np.minimum(
        np.searchsorted(flat, draws + places, side="right") - places * totals.shape[1], totals.shape[1] - 1
    )
