"""Rows as points, so that near ones can be found."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tabstudio.table.table import Table

_LABEL_WIDTH = 16
_ROWS_AT_ONCE = 500


def column_axes(table: Table, name: str, reference_rows: int) -> np.ndarray:
    """(rows, width): numbers as normal scores, which keep the tails apart, and each label in a direction of its own.

    The scores are those among the first `reference_rows`. Two different labels are about 1 apart.
    """
    values = table.values(name)
    if table.column(name).is_ordered:
        scores = ndtri(smooth_ranks(values, values[:reference_rows])) / 3
        return np.column_stack([np.nan_to_num(scores), values.isna()]) if values.hasnans else scores[:, None]
    codes, labels = pd.factorize(values, use_na_sentinel=False)
    is_few = len(labels) <= _LABEL_WIDTH
    directions = np.eye(len(labels)) if is_few else np.random.default_rng(0).normal(size=(len(labels), _LABEL_WIDTH))
    return (directions / np.linalg.norm(directions, axis=1, keepdims=True) / 2**0.5)[codes]


def smooth_ranks(values: pd.Series, among: pd.Series) -> np.ndarray:
    """From 0 to 1, and smooth between the values of `among`, so that slight noise stays slight."""
    distinct, counts = np.unique(among.dropna(), return_counts=True)
    if not len(distinct):
        return np.full(len(values), 0.5)
    return np.interp(values, distinct, (counts.cumsum() - counts / 2) / counts.sum())


def distances_between(points: np.ndarray, among: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For a few of `points` at a time, their distances to each of `among`."""
    lengths = (among**2).sum(1)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        squares = (points[rows] ** 2).sum(1, keepdims=True) - 2 * points[rows] @ among.T + lengths
        yield rows, np.sqrt(np.maximum(squares, 0))
