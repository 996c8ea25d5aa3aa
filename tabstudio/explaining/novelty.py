"""Which changed rows are unlike any real one, so that the model can only guess at them."""

from collections.abc import Iterator, Sequence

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
UNLIKELY = 0.002

Found = Iterator[tuple[str, np.ndarray]]  # why, and in which rows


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
    """The row has moved into a pair of bands that real rows avoid."""
    count = int(np.clip(np.sqrt(len(real) / ROWS_A_PAIR_OF_BANDS), 2, 12))
    own_real, own_before, own_after = _bands(name, count, real, before, after)
    for other in inputs:
        if other == name:
            continue
        other_real, other_before, other_after = _bands(other, count, real, before, after)
        seen = np.zeros((max(own_real.max(), own_after.max()) + 1, max(other_real.max(), other_after.max()) + 1))
        np.add.at(seen, (own_real, other_real), 1)
        expected = np.outer(seen.sum(1), seen.sum(0)) / len(real)
        is_avoided = (expected >= FEWEST_EXPECTED) & (seen <= RARE * expected)
        has_moved = (own_after != own_before) | (other_after != other_before)
        yield (
            f"real rows hardly ever have such a {name} with such a {other}",
            is_avoided[own_after, other_after] & has_moved,
        )


def _bands(name: str, count: int, real: Table, *others: Table) -> list[np.ndarray]:
    """Each row's band in each of the tables, by the real rows."""
    bins = fit_bins(real.column(name), real.rows[name], number_bins=4 * count, label_bins=320)
    bands = coarse_classes(bins, count, labels=320)
    return [bands[bins.encode(table.rows[name])] for table in (real, *others)]


def _unlikely(model: Model, before: Table, after: Table, name: str, inputs: Sequence[str]) -> Found:
    """Several columns together can rule out what no one of them does. The target is left out, as it may change too."""
    was, now = (cell_chances(model, table.select(map(table.column, inputs)), name) for table in (before, after))
    yield f"such a {name} is very unlikely given the rest of the row", (now < UNLIKELY) & (now < was / 2)
