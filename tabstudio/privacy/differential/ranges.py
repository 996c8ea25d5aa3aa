"""Find where numbers lie with no bounds given: count them on a fixed grid, and then more finely where many are."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import BINS
from tabstudio.privacy.differential.labels import SURE
from tabstudio.privacy.differential.variables import nearest_ranges

_ROUND_NUMBERS = np.array([float(f"{digit}e{power}") for power in range(-15, 19) for digit in (1, 2, 5)])
LARGEST = float(_ROUND_NUMBERS[-1])  # of the numbers that can be told apart
_NARROW = 100_000  # bounds that need no grid
_SURE_ON_THE_GRID = 4.2  # as it has hundreds of empty ranges, each of which could pass by chance
_FIRST_LOOK = 0.35  # of the share goes to the fixed grid
_CLOSER_LOOK, _CLOSER_LOOKS = 0.3, 4  # of what is left, and how often, while one range holds most of the rows
_CROWDED = 0.4
_MOST_PIECES = 50  # of a range, in one look
_A_PIECE = 5  # standard deviations of noise that each should hold
_AT_AN_END = 5  # pieces, at least


@dataclass(frozen=True)
class Range:
    """From `low` up to, but without, `high`."""

    low: float
    high: float
    count: float
    variance: float


@dataclass
class RangeSearch:
    """The `numbers` are counted in steps if they are `whole`. A row that is not to count is left out of them."""

    curator: Curator
    name: str
    numbers: np.ndarray  # NaN for a blank
    whole: bool
    blanks: Range = Range(np.nan, np.nan, 0.0, np.inf)

    def run(self, low: float, high: float, rows: float, share: float) -> list[Range]:
        """The ranges that hold something. `low` and `high` are public bounds, and there are about `rows` numbers."""
        if high - low <= _NARROW:
            ranges = [Range(low, high, rows, np.inf)]
        else:
            ranges, share = self._on_the_grid(low, high, _FIRST_LOOK * share), (1 - _FIRST_LOOK) * share
        for _ in range(_CLOSER_LOOKS):
            if not self._is_crowded(ranges):
                break
            ranges, share = self._finer(ranges, _CLOSER_LOOK * share), (1 - _CLOSER_LOOK) * share
        return self._finer(ranges, share)

    def _on_the_grid(self, low: float, high: float, share: float) -> list[Range]:
        """The grid is 1, 2, 5, 10, 20 and so on, on both sides of zero."""
        sizes = _ROUND_NUMBERS[(_ROUND_NUMBERS >= 1) | (not self.whole)]
        grid = np.concatenate([-sizes[::-1], [0], sizes])
        edges = np.unique(np.clip(grid, low, high))
        ranges = self._counted(list(pairwise(edges.tolist())), share)
        # Many columns are never negative, so a count below zero gets no credit from its neighbour.
        below, above = [each for each in ranges if each.low < 0], [each for each in ranges if each.low >= 0]
        return [*_believed(below, _SURE_ON_THE_GRID), *_believed(above, _SURE_ON_THE_GRID)]

    def _is_crowded(self, ranges: list[Range]) -> bool:
        wide = (each.count for each in ranges if each.high - each.low > self.whole)
        return max(wide, default=0) > _CROWDED * sum(each.count for each in ranges)

    def _finer(self, ranges: list[Range], share: float) -> list[Range]:
        """Each range in as many pieces as its rows can fill above the noise.

        One at an end is cut even if it is thin, as the numbers are likely to stop well before it does.
        """
        noise = self.curator.noise(share)
        cut = []
        for each in ranges:
            is_cut_anyway = _has_a_free_end(each, ranges) and each.count > SURE * noise
            cut.append(self._pieces(each, max(each.count / (_A_PIECE * noise), _AT_AN_END * is_cut_anyway)))
        counted = iter(self._counted([piece for pieces in cut for piece in pieces], share))
        families = [[next(counted) for _ in pieces] for pieces in cut]
        believed = _believed([piece for pieces in families for piece in pieces])
        finer = []
        for earlier, pieces in zip(ranges, families):
            again = sum(piece.count for piece in pieces)
            whole = _combined(earlier, again, len(pieces) * noise**2)
            kept = _with_thin_stretches(pieces, believed)
            if len(pieces) > 1 and kept:
                scale = max(whole.count, noise) / sum(piece.count for piece in kept)
                finer += [replace(piece, count=piece.count * scale) for piece in kept]
            elif kept or (whole.count > SURE * whole.variance**0.5 and again > noise) or np.isinf(earlier.variance):
                finer.append(whole)
        return finer

    def _pieces(self, whole: Range, count: float) -> list[tuple[float, float]]:
        """At most about `count`, cut at round numbers, as real bounds often are."""
        least = max((whole.high - whole.low) / np.clip(count, 1, _MOST_PIECES), self.whole)
        width = _ROUND_NUMBERS[min(np.searchsorted(_ROUND_NUMBERS, least * 0.75), len(_ROUND_NUMBERS) - 1)]
        if count < 2 or width * _MOST_PIECES * 2 < whole.high - whole.low:
            return [(whole.low, whole.high)]
        cuts = width * np.arange(np.floor(whole.low / width), np.ceil(whole.high / width))
        inner = cuts[(cuts > whole.low + width / 100) & (cuts < whole.high - width / 100)]
        return list(pairwise(np.unique([whole.low, *inner, whole.high]).tolist()))

    def _counted(self, ends: list[tuple[float, float]], share: float) -> list[Range]:
        """A number that is in no range counts in the nearest. The blanks are counted along with them."""
        cells = np.full(len(self.numbers), -1)
        if ends:
            lows, highs = np.array(ends).T
            cells = nearest_ranges(self.numbers, lows, highs - 1 if self.whole else np.nextafter(highs, lows))
        cells[np.isnan(self.numbers)] = len(ends)
        counts, noise = self.curator.count(cells, len(ends) + 1, share, BINS, self.name)
        self.blanks = _combined(self.blanks, float(counts[-1]), noise**2)
        return [Range(low, high, count, noise**2) for (low, high), count in zip(ends, counts.tolist())]


def _combined(earlier: Range, count: float, variance: float) -> Range:
    """With a second count of the same rows."""
    precision = 1 / earlier.variance + 1 / variance
    return Range(
        earlier.low, earlier.high, (earlier.count / earlier.variance + count / variance) / precision, 1 / precision
    )


def _believed(ranges: list[Range], sure: float = SURE) -> list[Range]:
    """Those that noise does not explain, and those that join on to them and are likely to hold something."""
    runs: list[list[Range]] = []
    for each in ranges:
        if each.count > each.variance**0.5:
            if not runs or runs[-1][-1].high != each.low:
                runs.append([])
            runs[-1].append(each)
    return [each for run in runs if _is_sure(run, sure) for each in run]


def _is_sure(run: list[Range], sure: float) -> bool:
    deviations = np.array([each.count / each.variance**0.5 for each in run])
    return bool(deviations.max() > sure or (deviations - 1).sum() > sure)


def _has_a_free_end(one: Range, ranges: list[Range]) -> bool:
    return all(each.high != one.low for each in ranges) or all(each.low != one.high for each in ranges)


def _with_thin_stretches(pieces: list[Range], believed: list[Range]) -> list[Range]:
    """Those that are believed. The others are joined, and stay if they then stand out, or only fill a gap."""
    kept = []
    for is_believed, run in groupby(pieces, believed.__contains__):
        own = list(run)
        joined = Range(own[0].low, own[-1].high, sum(each.count for each in own), sum(each.variance for each in own))
        is_a_gap = len(own) <= 3 and not _has_a_free_end(joined, believed)
        if is_believed:
            kept += own
        elif joined.count > (0 if is_a_gap else 2.5 * joined.variance**0.5):
            kept.append(joined)
    return kept
