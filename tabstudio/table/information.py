"""How much columns tell about each other, counted straight from the data."""

import numpy as np

from tabstudio.table.bins import coarse_classes, fit_bins
from tabstudio.table.table import Table


def entropy(classes: np.ndarray) -> float:
    counts = np.bincount(classes)
    shares = counts[counts > 0] / len(classes)
    return float(-(shares * np.log(shares)).sum())


def coarse_codes(table: Table, groups: int = 20) -> list[np.ndarray]:
    codes = []
    for column in table.columns:
        bins = fit_bins(column, table.rows[column.name], 4 * groups, 10 * groups)
        codes.append(coarse_classes(bins, groups)[bins.encode(table.rows[column.name])])
    return codes


def explained_shares(table: Table, seed: int = 0) -> np.ndarray:
    """[i, j] is the share of column j's entropy that column i removes.

    It is the gap between intact pairs of cells and pairs with one side shuffled, so chance scores zero.
    """
    count = len(table.columns)
    table = table.sample(int(np.clip(4e8 / count**2, 2_000, 50_000)), seed)
    codes = coarse_codes(table, int(np.clip(np.sqrt(len(table) / 5), 2, 20)))
    shuffle = np.random.default_rng(seed).permutation(len(table))
    entropies = np.array([max(entropy(column), 1e-9) for column in codes])
    information = np.diag(entropies)
    for i, first in enumerate(codes):
        shuffled, size = first[shuffle], first.max() + 1
        for j in range(i):
            base = codes[j] * size
            information[i, j] = information[j, i] = entropy(base + shuffled) - entropy(base + first)
    return np.clip(information / entropies, 0, 1)
