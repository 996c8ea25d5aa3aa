"""Measure the rank correlations of a table's ordered columns, and give them back to drawn rows."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tabstudio.table.columns import from_numbers
from tabstudio.table.table import Table

JITTER = 1e-6  # breaks ties, and gives a constant column a correlation
MIN_ROWS_A_COLUMN = 10


def shrunk_correlations(scores: np.ndarray) -> np.ndarray:
    """The correlation matrix of (rows, columns), shrunk a little so that it can be inverted with few rows."""
    row_count, column_count = scores.shape
    shrinkage = min(0.5, 1e-4 + column_count / row_count / 4)
    return (1 - shrinkage) * np.atleast_2d(np.corrcoef(scores.T)) + shrinkage * np.eye(column_count)


def rank_correlations(table: Table) -> list[list[float]]:
    """The correlations of the ordered columns' normal scores. Empty if there are fewer than two such columns."""
    ordered = _ordered_columns(table)
    if len(ordered.columns) < 2:
        return []
    return shrunk_correlations(_normal_scores(ordered, np.random.default_rng(0))).tolist()


def restore_correlations(table: Table, wanted: list[list[float]], rng: np.random.Generator) -> Table:
    """Iman and Conover's method: reorder each ordered column's values until the rank correlations are `wanted`."""
    if not wanted or len(table) < MIN_ROWS_A_COLUMN * len(wanted):
        return table
    ordered = _ordered_columns(table)
    scores = _normal_scores(ordered, rng)
    uncorrelated = (scores / scores.std(0)) @ _matrix_power(shrunk_correlations(scores), -0.5)
    wanted_scores = uncorrelated @ _matrix_power(np.array(wanted), 0.5)
    for column, column_scores in zip(ordered.columns, wanted_scores.T):
        numbers = table.numbers(column.name).copy()
        known = np.flatnonzero(~np.isnan(numbers))
        lowest_score_first = known[column_scores[known].argsort()]
        numbers[lowest_score_first] = np.sort(numbers[known])
        table = table.with_column(column, from_numbers(numbers, column))
    return table


def _ordered_columns(table: Table) -> Table:
    return table.select(column for column in table.columns if column.is_ordered)


def _normal_scores(table: Table, rng: np.random.Generator) -> np.ndarray:
    """(rows, columns): the normal quantile of each cell's rank. A blank lies in the middle."""
    ranks = pd.DataFrame({name: table.numbers(name) for name in table.names}).rank()
    shares = (ranks / (ranks.count() + 1)).fillna(0.5).to_numpy(float)
    return ndtri(shares) + rng.normal(0, JITTER, shares.shape)


def _matrix_power(symmetric: np.ndarray, exponent: float) -> np.ndarray:
    eigenvalues, eigenvectors = np.linalg.eigh(symmetric)
    return (eigenvectors * eigenvalues**exponent) @ eigenvectors.T
