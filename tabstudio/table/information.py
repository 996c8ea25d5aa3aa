"""How much columns tell about each other, counted straight from the data."""

import numpy as np
from scipy.special import entr

from tabstudio.table.bins import coarse_classes, fit_bins
from tabstudio.table.table import Table

_PAIRS_OF_CELLS = 4e8  # to count in all, so that a wider table is judged on fewer rows
_ROWS_A_PAIR_OF_GROUPS = 5


def entropy(classes: np.ndarray) -> float:
    """In nats, of classes that are numbered from zero."""
    counts = np.bincount(classes)
    shares = counts[counts > 0] / len(classes)
    return float(-(shares * np.log(shares)).sum())


def coarse_codes(table: Table, groups: int = 20) -> list[np.ndarray]:
    """For each column, each row's group of `coarse_classes`."""
    codes = []
    for column in table.columns:
        values = table.rows[column.name]
        bins = fit_bins(column, values, number_bins=4 * groups, label_bins=10 * groups)
        codes.append(coarse_classes(bins, groups)[bins.encode(values)])
    return codes


def explained_shares(table: Table, seed: int = 0) -> np.ndarray:
    """[i, j] is the share of column j's entropy that column i removes.

    It is the gap between intact pairs of cells and pairs with one side shuffled, so chance scores zero.
    """
    sample_size = int(np.clip(_PAIRS_OF_CELLS / len(table.columns) ** 2, 2_000, 50_000))
    sample = table.sample(sample_size, seed)
    groups = int(np.clip(np.sqrt(len(sample) / _ROWS_A_PAIR_OF_GROUPS), 2, 20))
    codes = np.array(coarse_codes(sample, groups))  # (columns, rows)
    shuffle = np.random.default_rng(seed).permutation(len(sample))
    entropies = np.array([max(entropy(column), 1e-9) for column in codes])
    information = np.diag(entropies)
    group_count = codes.max(initial=0) + 1
    # Adding a column's codes gives each pair of groups, with each other column, a place of its own.
    offsets = (codes + group_count * np.arange(len(codes))[:, None]) * group_count

    def joint_entropies(column: np.ndarray, others: int) -> np.ndarray:
        counts = np.bincount((offsets[:others] + column).ravel(), minlength=others * group_count**2)
        return entr(counts.reshape(others, -1) / len(column)).sum(1)

    for i, intact in enumerate(codes[1:], 1):
        information[i, :i] = information[:i, i] = joint_entropies(intact[shuffle], i) - joint_entropies(intact, i)
    return np.clip(information / entropies, 0, 1)
