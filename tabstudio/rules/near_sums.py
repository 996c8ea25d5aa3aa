"""Columns that least squares says are close to a sum or a product of others, or to a constant less others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.rules.search import number_names
from tabstudio.table.table import Table

_MAX_TERMS = 12
_MAX_ROWS = 5_000
_CLEAR_WEIGHT = 4  # standard errors from zero


@dataclass(frozen=True)
class NearSum:
    """`column` is about the sum of `added` less the sum of `subtracted`."""

    column: str
    added: tuple[str, ...]
    subtracted: tuple[str, ...]


def numbers_of(table: Table, names: list[str]) -> pd.DataFrame:
    """Enough rows of these columns for least squares."""
    sample = table.sample(_MAX_ROWS)
    return pd.DataFrame({name: sample.numbers(name) for name in names})


def near_sums(table: Table) -> Iterator[NearSum]:
    """At most one for each column. A blank counts as zero."""
    return sums_among(numbers_of(table, number_names(table)).fillna(0))


def without_blanks(numbers: pd.DataFrame) -> pd.DataFrame:
    """The complete rows, once the columns with the most blanks are left out as far as enough of those need it."""
    enough = min(len(numbers) / 2, 30 + 3 * numbers.shape[1])
    fullest_first = numbers.isna().sum().sort_values(kind="stable").index
    complete_rows = numbers[fullest_first].notna().cummin(axis=1).sum()
    return numbers.drop(columns=complete_rows.index[complete_rows < enough]).dropna()


def sums_among(numbers: pd.DataFrame) -> Iterator[NearSum]:
    """At most one for each column. Among logarithms, these are products."""
    names = list(numbers.columns)
    if len(names) < 2:
        return
    values = (numbers - numbers.mean()).to_numpy()
    gram = values.T @ values
    for target, name in enumerate(names):
        weights = _whole_weights(gram, target, _forward_selection(gram, target))
        added = tuple(names[n] for n, weight in weights if weight == 1)
        if added:
            yield NearSum(name, added, tuple(names[n] for n, weight in weights if weight == -1))


def offsetting_sets(numbers: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    """Sets of columns in which each falls by about as much as any other rises.

    Each column is regressed on all others at once, as one of many equal parts says too little to be selected alone.
    """
    numbers = numbers.loc[:, numbers.nunique() > 1]
    spare_rows = len(numbers) - numbers.shape[1]
    if numbers.shape[1] < 2 or spare_rows < 5:
        return
    scales = numbers.std().to_numpy()
    precision = np.linalg.inv(np.corrcoef(numbers.to_numpy().T) + 1e-9 * np.eye(len(scales)))
    diagonal = np.diag(precision)
    weights = -precision / diagonal[:, None] * scales[:, None] / scales  # [target, column], and -1 on the diagonal
    explained = precision**2 / np.outer(diagonal, diagonal)
    is_member = (np.abs(weights + 1) < 0.4) & (explained * spare_rows > _CLEAR_WEIGHT**2 * (1 - explained))
    sets = (tuple(numbers.columns[members]) for members in is_member if members.sum() > 1)
    yield from dict.fromkeys(sets)


def _forward_selection(gram: np.ndarray, target: int) -> list[int]:
    """The few columns that explain nine tenths of the target's variance, or none."""
    chosen: list[int] = []
    # Of the Gram matrix with the chosen columns regressed out, only the diagonal and the target's row are needed.
    variances, with_target = np.diag(gram), gram[target]
    directions = np.empty((0, len(gram)))
    while len(chosen) < _MAX_TERMS and variances[target] > 1e-12 * gram[target, target]:
        gains = np.where(variances > 1e-9 * np.diag(gram), with_target**2 / np.maximum(variances, 1e-300), 0)
        gains[[target, *chosen]] = 0
        if not gains.max() > 0.01 * variances[target]:
            break
        best = int(gains.argmax())
        chosen.append(best)
        direction = (gram[best] - directions[:, best] @ directions) / np.sqrt(variances[best])
        directions = np.vstack([directions, direction])
        variances, with_target = variances - direction**2, with_target - direction[target] * direction
    return chosen if variances[target] < 0.1 * gram[target, target] else []


def _whole_weights(gram: np.ndarray, target: int, chosen: list[int]) -> list[tuple[int, float]]:
    """Columns in their order, with rounded weights.

    A multiple of a column fits as well as the column, so of such twins the one whose weight is nearest to one is taken.
    """
    if not chosen:
        return []
    variances, weights = np.diag(gram), []
    for column, weight in zip(chosen, np.linalg.lstsq(gram[np.ix_(chosen, chosen)], gram[chosen, target])[0]):
        twin_weights = weight * gram[column] / np.maximum(variances, 1e-300)
        is_twin = gram[column] ** 2 > 0.9999 * gram[column, column] * variances
        is_twin[target] = False
        twin = int(np.where(is_twin, np.abs(np.abs(twin_weights) - 1), np.inf).argmin())
        weights.append((twin, float(twin_weights[twin].round())))
    return sorted(weights)
