"""How much columns tell about each other, counted straight from the data."""

import numpy as np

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
    codes = coarse_codes(sample, groups)
    shuffle = np.random.default_rng(seed).permutation(len(sample))
    entropies = np.array([max(entropy(column), 1e-9) for column in codes])
    information = np.diag(entropies)
    for i, intact in enumerate(codes):
        shuffled = intact[shuffle]
        group_count = intact.max() + 1
        for j in range(i):
            offsets = codes[j] * group_count  # adding column i's codes gives each pair a code of its own
            information[i, j] = information[j, i] = entropy(offsets + shuffled) - entropy(offsets + intact)
    return np.clip(information / entropies, 0, 1)
