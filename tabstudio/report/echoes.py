"""Whether a synthetic series is a new path, or repeats the ups and downs of a real one."""

from collections.abc import Iterator
from itertools import product
from operator import attrgetter

import numpy as np
import pandas as pd
from scipy import fft

from tabstudio.privacy.subjects import FEWEST_SUBJECTS
from tabstudio.report.history_figures import Echo
from tabstudio.report.panels import Panel, scales
from tabstudio.report.seasons import unexplained_changes

LAGS = (1, 4, 16)  # rows. Noise that drowns the change from one row to the next leaves that over many.
FEWEST_CHANGES = 20
MAX_SERIES, MAX_CROSSED = 500, 30
SURE, SURE_AT_ANY_SHIFT = 4, 5.5  # standard deviations; thousands of shifts and pairs are tried
HARMLESS, MARGIN = 0.3, 0.15  # correlations
_EXCESS = attrgetter("excess")


def has_ups_and_downs(panel: Panel, name: str) -> bool:
    """Unlike a counter, or a rate that is seldom set anew."""
    changes = pd.Series(panel.changes(panel.cells.numbers(name))).dropna().round(9)
    return changes.nunique() >= 5 and changes.value_counts(normalize=True).iloc[0] < 0.7


def loudest_echo(real: Panel, synthetic: Panel, names: list[str]) -> Echo | None:
    """In these columns, the one that is farthest past its limit, or nearest to it. None if the series are too short.

    A season that is taken out on the wrong scale leaves a trace in both, so an echo must show on every scale.
    """
    found = []
    for name, lag in product(names, LAGS):
        on_scales = [
            max(_echoes(real, synthetic, name, each, lag), key=_EXCESS, default=None)
            for each in scales(real, synthetic, name)
        ]
        if all(on_scales):
            found.append(min(filter(None, on_scales), key=_EXCESS))
    return max(found, key=_EXCESS, default=None)


def _echoes(
    real: Panel, synthetic: Panel, name: str, values: tuple[np.ndarray, np.ndarray], lag: int
) -> Iterator[Echo]:
    """That of all series together, each with its own counterpart, and the loudest between any two long ones."""
    first, second = real.wide(values[0]), synthetic.wide(values[1])
    shared = first.index.intersection(second.index)
    if 2 * len(shared) >= min(len(first), len(second)):
        first, second = first.loc[shared], second.loc[shared]
    length = min(len(first), len(second))
    if length < 4 or (lag > 1 and length < FEWEST_CHANGES * lag):
        return
    paired = first.columns.intersection(second.columns)[:MAX_SERIES]
    ours, theirs = (_surprises(real, side[paired], lag) for side in (first, second))
    if min(np.count_nonzero(ours), np.count_nonzero(theirs)) < FEWEST_CHANGES:
        return
    # What the calendar still explains comes back in the real series itself, some time later.
    itself = _correlations(ours, ours, together=True, overlap=0.45)[0]
    far = np.abs(np.arange(len(itself)) - len(itself) // 2) > lag
    floor = max(HARMLESS, itself[far].max(initial=0) + MARGIN)
    together = _correlations(ours, theirs, together=True)
    deviation = _deviation(together, int(np.count_nonzero(theirs)))
    yield _echo(name, together.max(), floor, SURE_AT_ANY_SHIFT * deviation)
    if ours.shape == theirs.shape:
        yield _echo(name, together[0, together.shape[1] // 2], floor, SURE * deviation)
    if len(paired) > 1 and length >= 3 * FEWEST_CHANGES:
        for place in range(min(len(paired), MAX_CROSSED)):
            crossed = _correlations(ours[:MAX_CROSSED], theirs[[place]], together=False)
            yield _echo(name, crossed.max(), floor, SURE_AT_ANY_SHIFT * _deviation(crossed, length))


def _echo(name: str, correlation: float, floor: float, chance: float) -> Echo:
    return Echo(name, float(min(correlation, 1)), float(max(floor, np.tanh(chance))))


def _deviation(correlations: np.ndarray, count: int) -> float:
    """Of a correlation of `count` values by chance. Nearly all of these (pairs, shifts) are chance."""
    return max(count**-0.5, 1.48 * np.median(np.abs(correlations)) if correlations.shape[1] > 20 else 0)


def _surprises(real: Panel, wide: pd.DataFrame, lag: int) -> np.ndarray:
    """(series, times): the changes that trend and season do not explain, as ranks around 0. A blank is 0."""
    left = unexplained_changes(real, wide, lag)
    if len(wide.columns) >= FEWEST_SUBJECTS:  # what so many share is none's own
        left = left.sub(left.median(axis=1), axis=0)
    ranks = left.mask(left.abs() <= 1e-9 * wide.abs().max()).rank(pct=True)
    return (ranks - ranks.mean()).fillna(0).to_numpy().T


def _correlations(first: np.ndarray, second: np.ndarray, together: bool, overlap: float = 2 / 3) -> np.ndarray:
    """(pairs, shifts), at each shift that leaves that share of the shorter to overlap. `together` pools the pairs."""
    size = first.shape[1] + second.shape[1] - 1

    def sums(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        fast = fft.next_fast_len(size, real=True)
        spectrum = fft.rfft(a, fast) * fft.rfft(b[:, ::-1], fast)
        return fft.irfft(spectrum.sum(0, keepdims=True) if together else spectrum, fast)[:, :size]

    ones = np.ones((1, first.shape[1])), np.ones((1, second.shape[1]))
    is_kept = sums(*ones)[0].round() >= overlap * min(first.shape[1], second.shape[1])
    energy = sums(first**2, ones[1]) * sums(ones[0], second**2)
    # A pair that overlaps in a few values alone would correlate by chance.
    return np.where(energy > 1, sums(first, second) / np.sqrt(np.maximum(energy, 1)), 0)[:, is_kept]
