"""Columns that least squares says are close to a sum or difference of others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabstudio.rules.search import number_names
from tabstudio.table.table import Table

_MAX_TERMS = 12


@dataclass(frozen=True)
class NearSum:
    """`column` is about the sum of `added` less the sum of `subtracted`."""

    column: str
    added: tuple[str, ...]
    subtracted: tuple[str, ...]


def near_sums(table: Table) -> Iterator[NearSum]:
    """At most one for each column."""
    names = number_names(table)
    if len(names) < 2:
        return
    values = np.nan_to_num(np.column_stack([table.numbers(name) for name in names]))[:5_000]
    values = values - values.mean(0)
    gram = values.T @ values
    for target, name in enumerate(names):
        weights = _whole_weights(gram, target, _forward_selection(gram, target))
        added = tuple(names[n] for n, weight in weights if weight == 1)
        if added:
            yield NearSum(name, added, tuple(names[n] for n, weight in weights if weight == -1))


def _forward_selection(gram: np.ndarray, target: int) -> list[int]:
    """The few columns that explain nine tenths of the target's variance, or none."""
    chosen: list[int] = []
    rest = gram.copy()  # with the chosen columns regressed out
    while len(chosen) < _MAX_TERMS and rest[target, target] > 1e-12 * gram[target, target]:
        variances = np.diag(rest)
        gains = np.where(variances > 1e-9 * np.diag(gram), rest[target] ** 2 / np.maximum(variances, 1e-300), 0)
        gains[[target, *chosen]] = 0
        if gains.max() <= 0.01 * rest[target, target]:
            break
        best = int(gains.argmax())
        chosen.append(best)
        rest = rest - np.outer(rest[best], rest[best]) / rest[best, best]
    return chosen if rest[target, target] < 0.1 * gram[target, target] else []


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
