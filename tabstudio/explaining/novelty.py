"""Which changed rows are unlike any real one, so that the model can only guess at them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.explaining.outcome import value_in_words
from tabstudio.model.inference import cell_chances
from tabstudio.model.model import Model
from tabstudio.table.bins import coarse_classes, fit_bins
from tabstudio.table.table import Table

ROWS_A_PAIR_OF_BANDS = 12
FEWEST_EXPECTED = 5  # rows in a pair of bands, for their absence to mean something
RARE = 0.01  # of the rows that a pair of bands would have, were the two columns unrelated
LEEWAY = 0.05  # of a range
UNLIKELY = 0.002

Found = Iterator[tuple[str, np.ndarray]]  # why, and in which rows


class _Bands(NamedTuple):
    """Each row's band of one column."""

    real: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @property
    def band_count(self) -> int:
        return max(self.real.max(), self.after.max()) + 1


def why_unlike(
    model: Model, real: Table, before: Table, after: Table, changed: Sequence[str], target: str
) -> pd.Series:
    """For each row of `after`, the first reason why no real row is like it, or a blank. `before` is among `real`."""
    inputs = [name for name in model.names if name in real and name != target]
    why = pd.Series(None, after.rows.index, "str")
    for name in changed:
        for words, is_unlike in (
            *_out_of_range(real, after, name),
            *_never_together(real, before, after, name, inputs),
            *_unlikely(model, before, after, name, inputs),
        ):
            why = why.mask(why.isna() & is_unlike, words)
    return why


def _out_of_range(real: Table, after: Table, name: str) -> Found:
    column = real.column(name)
    if column.is_ordered and real.recorded(name).any():
        low, high = np.nanmin(real.numbers(name)), np.nanmax(real.numbers(name))
        words = f"{name} is outside its real range, {value_in_words(low, column)} to {value_in_words(high, column)}"
        yield words, (after.numbers(name) < low) | (after.numbers(name) > high)


def _never_together(real: Table, before: Table, after: Table, name: str, inputs: Sequence[str]) -> Found:
    """The row has moved to where real rows hardly are, by its own column and one other."""
    count = int(np.clip(np.sqrt(len(real) / ROWS_A_PAIR_OF_BANDS), 2, 12))
    own = _bands(name, count, real, before, after)
    for other_name in inputs:
        if other_name != name:
            other = _bands(other_name, count, real, before, after)
            is_unlike = _in_an_avoided_pair(own, other)
            if real.column(name).is_ordered:
                is_unlike |= _beyond_its_peers(real.numbers(name), after.numbers(name), other)
            yield f"real rows hardly ever have such a {name} with such a {other_name}", is_unlike


def _in_an_avoided_pair(own: _Bands, other: _Bands) -> np.ndarray:
    seen = np.zeros((own.band_count, other.band_count))
    np.add.at(seen, (own.real, other.real), 1)
    expected = np.outer(seen.sum(1), seen.sum(0)) / len(own.real)
    is_avoided = (expected >= FEWEST_EXPECTED) & (seen <= RARE * expected)
    has_moved = (own.after != own.before) | (other.after != other.before)
    return is_avoided[own.after, other.after] & has_moved


def _beyond_its_peers(real: np.ndarray, after: np.ndarray, peers: _Bands) -> np.ndarray:
    """Clearly outside the range of the real rows in its band of another column, where that range is no accident."""
    is_beyond = np.zeros(len(after), bool)
    for band in np.unique(peers.after):
        values = real[(peers.real == band) & ~np.isnan(real)]
        for sign in (1, -1) if len(values) else ():
            end = (sign * values).max()
            if len(values) * np.mean(sign * real > end) >= 2 * FEWEST_EXPECTED:
                is_beyond |= (peers.after == band) & (sign * after > end + LEEWAY * np.ptp(values))
    return is_beyond


def _bands(name: str, count: int, real: Table, before: Table, after: Table) -> _Bands:
    """About `count` of equal weight in the real rows, or one for each label."""
    bins = fit_bins(real.column(name), real.rows[name], number_bins=4 * count, label_bins=320)
    bands = coarse_classes(bins, count, labels=320)
    return _Bands(*(bands[bins.encode(table.rows[name])] for table in (real, before, after)))


def _unlikely(model: Model, before: Table, after: Table, name: str, inputs: Sequence[str]) -> Found:
    """Several columns together can rule out what no one of them does. The target is left out, as it may change too."""
    was, now = (cell_chances(model, table.select(map(table.column, inputs)), name) for table in (before, after))
    yield f"such a {name} is very unlikely given the rest of the row", (now < UNLIKELY) & (now < was / 2)
