"""One pair of columns up close: the rows beside the model."""

from dataclasses import dataclass

import numpy as np

from tabstudio.model.model import Model
from tabstudio.relations.dependence import coarse_chances
from tabstudio.table.bins import band_names, coarse_classes
from tabstudio.table.table import Table

BANDS = 10


@dataclass(frozen=True)
class Pair:
    """Grids are (bands of the first column, bands of the second), and each of their rows sums to 1."""

    first_bands: list[str]
    second_bands: list[str]
    counts: np.ndarray
    real: np.ndarray
    modelled: np.ndarray
    row_bands: np.ndarray  # (rows, 2)


def open_pair(model: Model, table: Table, first: str, second: str) -> Pair:
    """How `second` is spread in each band of `first`, when the model sees `first` alone."""
    i, j, data = model.position(first), model.position(second), model.encode(table)
    groups = [coarse_classes(model.coders[n].bins, BANDS, BANDS + 2) for n in (i, j)]
    a, b = groups[0][data.codes[:, i]], groups[1][data.codes[:, j]]
    counts, modelled = np.zeros((2, groups[0][-1] + 1, groups[1][-1] + 1))
    np.add.at(counts, (a, b), 1)
    np.add.at(modelled, a, coarse_chances(model.ask_column(data, j, np.arange(len(model.coders)) != i), groups[1]))
    used = [np.flatnonzero(counts.sum(1)), np.flatnonzero(counts.sum(0))]
    names = [
        np.array(band_names(model.coders[n].bins, g, model.coders[n].column))[u]
        for n, g, u in zip((i, j), groups, used)
    ]
    totals, grid = counts.sum(1)[used[0], None], np.ix_(*used)
    rows = np.column_stack([np.searchsorted(used[0], a), np.searchsorted(used[1], b)])
    return Pair(
        names[0].tolist(), names[1].tolist(), counts[grid], counts[grid] / totals, modelled[grid] / totals, rows
    )
