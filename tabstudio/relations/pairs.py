"""One pair of columns up close: the rows beside the model."""

from dataclasses import dataclass

import numpy as np

from tabstudio.model.encoding import Coder
from tabstudio.model.model import Model
from tabstudio.relations.dependence import coarse_chances
from tabstudio.table.bins import band_names, coarse_classes
from tabstudio.table.table import Table

NUMBER_BANDS = 10
LABEL_BANDS = 12


@dataclass(frozen=True)
class Pair:
    """Grids are (bands of the first column, bands of the second). Each row of `real` sums to 1."""

    first_bands: list[str]
    second_bands: list[str]
    counts: np.ndarray
    real: np.ndarray
    modelled: np.ndarray
    row_bands: np.ndarray  # (rows, 2): the cell of the grid that each row of the table is in

    def fullest_cell(self) -> tuple[int, int]:
        """The place in the grid that has the most rows."""
        first_band, second_band = np.unravel_index(self.counts.argmax(), self.counts.shape)
        return int(first_band), int(second_band)

    def rows_in(self, first_band: int, second_band: int) -> np.ndarray:
        """The positions of the table's rows behind one cell of the grid."""
        return np.flatnonzero((self.row_bands == (first_band, second_band)).all(1))


def chart_bands(coder: Coder) -> tuple[np.ndarray, list[str]]:
    """The band of each class, and the name of each band, few enough for a chart. The blank is last in both."""
    bands = coarse_classes(coder.bins, NUMBER_BANDS, LABEL_BANDS)
    return bands, band_names(coder.bins, bands, coder.column)


def open_pair(model: Model, table: Table, first: str, second: str) -> Pair:
    """How `second` is spread in each band of `first`, when the model sees `first` alone."""
    given = model.position(first)
    target = model.position(second)
    data = model.encode(table)
    given_bands, given_names = chart_bands(model.coders[given])
    target_bands, target_names = chart_bands(model.coders[target])
    # Only the bands that hold a row are kept.
    first_used, first_places = np.unique(given_bands[data.codes[:, given]], return_inverse=True)
    second_used, second_places = np.unique(target_bands[data.codes[:, target]], return_inverse=True)

    counts = np.zeros((len(first_used), len(second_used)))
    np.add.at(counts, (first_places, second_places), 1)
    prediction = model.predict_column(data, target, masked=np.arange(len(model.coders)) != given)
    expected_counts = np.zeros_like(counts)
    np.add.at(expected_counts, first_places, coarse_chances(prediction, target_bands)[:, second_used])
    totals = counts.sum(1, keepdims=True)
    return Pair(
        first_bands=[given_names[band] for band in first_used],
        second_bands=[target_names[band] for band in second_used],
        counts=counts,
        real=counts / totals,
        modelled=expected_counts / totals,
        row_bands=np.column_stack([first_places, second_places]),
    )
